"""The files under the root: read once, changed in memory, and written all or none. Nothing outside is reached."""

import contextlib
import os
import posixpath
import re
import secrets
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import BaseFileLock

from lads._clients.git import unignored_files
from lads._sources.splice import rewrite, splice, through_anchors
from lads._sources.text import decode, encode_like, is_text
from lads._sources.yaml_documents import Document, documents, maps_of
from lads._values.edits import Edit, SourceField
from lads._values.errors import EditError, InputError, ServiceError
from lads._values.objects import Json, Location
from lads._values.results import Violation

MAX_FILE_BYTES = 16_000_000
MAX_FILES = 50_000

_IMAGE_POLICY = re.compile(r"#.*\"\$imagepolicy\"")
_SKIPPED_FOLDER = re.compile(r"(^|/)(\.[^/]*|node_modules)$")

# The shell waits on a pipe that only lads holds, so it goes on however lads ends. The last number that it was sent
# is how many writes to take back.
_GUARD = """
trap '' HUP INT TERM
begun=0; while read -r count; do begun=$count; done
status=0
while [ $# -gt 0 ]; do
  if [ "$begun" -gt 0 ]; then
    case $1 in
      create) [ ! -e "$2" ] || rm -f "$2" ;;
      delete) [ ! -e "$3" ] || mv -f "$3" "$2" ;;
      change) cmp -s "$3" "$2" || cat "$3" > "$2" ;;
    esac && rm -f "$3" || status=1
  else
    rm -f "$3"
  fi
  begun=$((begun - 1)); shift 3
done
exit $status
"""


@dataclass(frozen=True, eq=False)
class Tree:
    """Paths are POSIX, relative to the root and free of links. Each file is read from disk once, for all versions.

    `inline` files came with the incident. If all the sources did, the tree is `sealed`, and lists nothing from disk.
    A change to None is a deletion.
    """

    root: Path
    inline: Mapping[str, bytes] = field(default_factory=dict)
    sealed: bool = False
    changes: Mapping[str, bytes | None] = field(default_factory=dict)
    originals: dict[str, bytes | None] = field(default_factory=dict)

    def resolve(self, path: str, folder: str = ".") -> str:
        if path in self.inline:
            return path
        try:
            target = Path(os.path.realpath(self.root / folder / path))
        except ValueError as error:
            raise InputError(f"{path!r} is not a path") from error
        if not target.is_relative_to(self.root):
            raise InputError(f"{joined(folder, path)} leads outside {self.root}, and lads reads nothing there")
        return target.relative_to(self.root).as_posix()

    def is_folder(self, path: str) -> bool:
        if any(file != path and is_inside(file, path) for file in self._unwritten()):
            return True
        return os.path.isdir(self.root / path)  # noqa: PTH112 (pathlib raises on a name that is too long)

    def is_file(self, path: str) -> bool:
        if path in self.changes:
            return self.changes[path] is not None
        if path in self.inline or self.originals.get(path) is not None:
            return True
        return path not in self.originals and os.path.isfile(self.root / path)  # noqa: PTH113

    def exists(self, path: str) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def walk(self, folder: str, strict: bool = True) -> Iterator[str]:
        """The files in a folder, by the names that they have there. Hidden folders are passed over.

        Unless `strict`, so is whatever cannot be read, leads outside the root or is past the limit.
        """
        pending: list[tuple[str, tuple[str, ...]]] = [(folder, ())]
        count = 0
        while pending and count <= MAX_FILES:
            current, above = pending.pop()
            try:
                real = self.resolve(current)
                paths = [] if real in above else [joined(current, name) for name in self._names(real)]
            except InputError:
                if strict:
                    raise
                continue
            count += len(paths)
            yield from filter(self.is_file, paths)
            folders = (path for path in reversed(paths) if not _SKIPPED_FOLDER.search(path) and self.is_folder(path))
            pending += [(path, (*above, real)) for path in folders]
        if strict and count > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files, which is the limit. Name a smaller folder")

    def _unwritten(self) -> list[str]:
        return [*self.inline, *(file for file, data in self.changes.items() if data is not None)]

    def _names(self, folder: str) -> list[str]:
        inside = (file for file in self._unwritten() if is_inside(file, folder))
        names = {posixpath.relpath(file, folder).partition("/")[0] for file in inside}
        if names and (self.sealed or not (self.root / folder).is_dir()):
            return sorted(names)
        try:
            return sorted(names.union(path.name for path in (self.root / folder).iterdir()))
        except OSError as error:
            raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error

    def original(self, file: str) -> bytes | None:
        if file in self.inline:
            return self.inline[file]
        if file not in self.originals:
            data = self.start_of(file) if self.is_file(file) and file not in self.changes else None
            if data and len(data) > MAX_FILE_BYTES:
                raise InputError(f"{file} is over {MAX_FILE_BYTES // 1_000_000} MB, which is the limit")
            self.originals[file] = data
        return self.originals[file]

    def data(self, file: str) -> bytes:
        data = self.changes[file] if file in self.changes else self.original(file)
        if data is None:
            raise InputError(f"there is no file {file}")
        return data

    def text(self, file: str) -> str:
        return decode(self.data(file), file)

    def mentions(self, file: str, words: Iterable[str]) -> bool:
        """A quick look at the bytes, which keeps nothing and minds neither size nor encoding."""
        data = self.start_of(file).replace(b"\0", b"")
        return any(word.encode() in data for word in words)

    def documents(self, file: str) -> list[Document]:
        return documents(self.text(file), file)

    def maps(self, file: str) -> list[Json]:
        return maps_of(self.text(file), file)

    def violations(self, file: str) -> list[Violation]:
        return [violation for document in self.documents(file) for violation in document.violations()]

    def free_name(self, folder: str, stem: str) -> str:
        """A YAML file name that is not taken. An object's name may hold any character, so few are kept."""
        stem = re.sub(r"[^a-z0-9]+", "-", stem.lower()).strip("-")[:100]
        names = (joined(folder, f"{stem}{f'-{n}' if n > 1 else ''}.yaml") for n in range(1, MAX_FILES))
        return next(name for name in names if not (self.is_file(name) or os.path.lexists(self.root / name)))

    def touches(self, paths: Iterable[str]) -> bool:
        """Whether one of these files, or a file in one of these folders, is changed."""
        return any(is_inside(file, path) for path in paths for file in self.changes)

    def with_text(self, file: str, text: str | None) -> "Tree":
        original = self.original(file)
        current = self.text(file) if self.is_file(file) else ""
        self.check_not_owned(Location(file))
        if _marked_lines(current) - _marked_lines(text or ""):
            raise EditError(f"that line of {file} is owned by Flux image automation, and is never edited")
        if "\0" in (text or ""):
            raise EditError(f"the text of {file} cannot hold a NUL character")
        changes = {**self.changes, file: None if text is None else encode_like(original or b"", text)}
        if changes[file] == original:
            del changes[file]
        return replace(self, changes=changes)

    def with_edit(self, place: SourceField, edit: Edit) -> "Tree":
        return self.with_text(place.file, splice(self.text(place.file), place, edit))

    def with_data(self, file: str, document: int, data: Any) -> "Tree":
        return self.with_text(file, rewrite(self.text(file), file, document, data))

    def with_anchors_of(self, earlier: "Tree") -> "Tree":
        """What has changed since `earlier` inside an anchor is changed there, so no user keeps the old value."""
        tree = self
        for file in filter(is_yaml, self.changes):
            if self.is_file(file) and earlier.is_file(file) and "&" in (old := earlier.text(file)):
                tree = tree.with_text(file, through_anchors(old, self.text(file), file))
        return tree

    def check_not_owned(self, place: Location | None) -> None:
        if not (place and self.is_file(place.file)):
            return
        text = self.text(place.file)
        if is_encrypted(text):
            raise EditError(f"{place.file} is encrypted with SOPS, and is never edited")
        if place.line and _IMAGE_POLICY.search(text.split("\n")[place.line - 1]):
            raise EditError(f"{place} is owned by Flux image automation, and is never edited")

    def start_of(self, file: str) -> bytes:
        """Up to just past the limit on size. Nothing is kept."""
        if file in self.changes or file in self.inline or file in self.originals:
            return self.data(file)
        try:
            with (self.root / self.resolve(file)).open("rb") as stream:
                return stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from error


Way = Callable[[], Tree]
"""One way to make an edit, worked out only if it is tried. It may raise an EditError."""


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def folder_of(file: str) -> str:
    return posixpath.dirname(file) or "."


def is_inside(path: str, *folders: str) -> bool:
    return any(folder in (".", path) or path.startswith(folder + "/") for folder in folders)


def folders_with(files: Iterable[str], *names: str) -> list[str]:
    return list(dict.fromkeys(folder_of(file) for file in files if posixpath.basename(file) in names))


def folders_above(path: str) -> list[str]:
    """The nearest comes first, and the root last."""
    return [str(folder) for folder in PurePosixPath(path).parents]


def is_yaml(file: str) -> bool:
    """Editors and macOS leave hidden copies beside the real files."""
    return file.lower().endswith((".yaml", ".yml", ".json")) and not posixpath.basename(file).startswith(".")


def is_encrypted(text: str) -> bool:
    return "ENC[AES256_GCM," in text


def _marked_lines(text: str) -> Counter[str]:
    lines = text.split("\n") if "$imagepolicy" in text else []
    return Counter(line for line in lines if _IMAGE_POLICY.search(line))


def visible_files(tree: Tree) -> Iterator[str]:
    """What Git does not ignore. Outside Git nothing tells which hidden files are private, so all are passed over."""
    names: list[str] = []
    if not tree.sealed:
        with contextlib.suppress(InputError, ServiceError):
            names = unignored_files(tree.root)[:MAX_FILES]
    names = names or [name for name in tree.walk(".", strict=False) if not posixpath.basename(name).startswith(".")]
    return (name for name in names if is_text_file(tree, name))


def is_text_file(tree: Tree, file: str) -> bool:
    with contextlib.suppress(InputError):
        if tree.resolve(file) == file and tree.is_file(file):
            return len(data := tree.start_of(file)) <= MAX_FILE_BYTES and is_text(data)
    return False


@dataclass(frozen=True)
class _Write:
    target: Path
    backup: Path
    old: bytes | None
    new: bytes | None

    @property
    def kind(self) -> str:
        return "create" if self.old is None else "delete" if self.new is None else "change"

    def prepare(self) -> None:
        if self.old is not None and self.new is not None:
            self.target.open("r+b").close()
            _put(self.backup, self.old, os.O_CREAT | os.O_EXCL, 0o600)

    def make(self) -> None:
        if self.new is None:
            self.target.rename(self.backup)
        elif self.old is None:
            self.target.parent.mkdir(parents=True, exist_ok=True)
            _put(self.target, self.new, os.O_CREAT | os.O_EXCL)
        else:
            _put(self.target, self.new, os.O_NOFOLLOW)


def save(tree: Tree, lock: BaseFileLock) -> None:
    """Writes all the changes or none, even if lads is killed half way.

    A file is written in place, which is the only way to keep its owner, ACL, attributes and hard links on every system.
    """
    for file in sorted(tree.changes):
        if file in tree.inline or (tree.sealed and tree.original(file) is None):
            raise InputError(f"{file} came inside the incident, so there is no file to write. Use the diff")
    writes = [
        _Write(path := tree.root / file, path.with_name(f".lads-{secrets.token_hex(6)}.old"), tree.original(file), data)
        for file, data in tree.changes.items()
    ]
    try:
        with lock, _uninterrupted(), _guarded(writes) as on_failure_undo:
            for write in writes:
                _check_unchanged(tree, write)
                write.prepare()
            for count, write in enumerate(writes, 1):
                _check_unchanged(tree, write)
                on_failure_undo(count)
                write.make()
            on_failure_undo(0)
    except OSError as error:
        raise ServiceError(f"cannot write {', '.join(tree.changes)}: {error.strerror}. No file was changed") from error


def _check_unchanged(tree: Tree, write: _Write) -> None:
    file = write.target.relative_to(tree.root).as_posix()
    if tree.resolve(file) != file or (write.target.read_bytes() if write.target.exists() else None) != write.old:
        raise InputError(f"{file} has changed since lads read it. No file was changed; run again")


def _put(path: Path, data: bytes, flags: int, mode: int = 0o666) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | flags, mode), "wb") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())


@contextlib.contextmanager
def _guarded(writes: Sequence[_Write]) -> Iterator[Callable[[int], object]]:
    arguments = [str(word) for write in writes for word in (write.kind, write.target, write.backup)]
    guard = subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "lads", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"},
        start_new_session=True,
    )
    pipe = guard.stdin
    assert pipe
    try:
        yield lambda count: pipe.write(b"%d\n" % count)
    finally:
        guard.communicate()
        if guard.returncode:
            kept = "; ".join(f"{write.target} in {write.backup.name}" for write in writes if write.backup.exists())
            raise ServiceError(f"writing failed half way and could not be undone. The old text is beside each: {kept}")


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
