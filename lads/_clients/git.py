"""Git: reading the user's checkout, fetching a remote repository, and a clone of lads' own to push from.

A repository's config can name programs: filters, text converters, a file monitor, a signature checker, a pager, and
the transport of a partial clone. So a checkout is never asked to compare its working tree, and what is left of those
is switched off. The GIT_ variables are dropped too, since a hook that runs lads points them at its own repository.
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from email.utils import parseaddr
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lads._clients.cache import Cache
from lads._clients.network import without_credentials
from lads._clients.programs import environment_without, run_program
from lads._values.errors import InputError, LadsError, ServiceError
from lads._values.objects import Location

_HISTORY_SECONDS, _LOCAL_SECONDS, _REMOTE_SECONDS = 10, 120, 900
_DEPTH = 50
_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|\w[\w.-]*@\w[\w.-]*:\S+")
_PLAIN_FILES = (b"100644", b"100755")
_SWITCHED_OFF = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "core.autocrlf=false")
_LOCAL = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
_REMOTE = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
_OWN_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_INHERITED = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_HELPER = '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" "$LADS_GIT_USER" "$LADS_GIT_PASSWORD"; }; f'
_CLONE_CONFIG = (("core.hooksPath", os.devnull), ("core.fsmonitor", "false"), ("gc.autoDetach", "false"))


@dataclass(frozen=True)
class Checkout:
    """`folder` is where in the repository lads looks. `branches` are the current one, its upstream and the default."""

    folder: str = ""
    remotes: tuple[str, ...] = field(default=(), repr=False)
    branches: tuple[str, ...] = ()


def checkout_at(folder: Path) -> Checkout:
    """Empty outside Git."""
    with contextlib.suppress(LadsError):
        inner = _text(folder, "rev-parse", "--show-prefix").strip("/")
        remotes = (line.split()[1] for line in _text(folder, "remote", "-v").splitlines() if "(" in line)
        shown = "%(if)%(HEAD)%(then)%(refname:lstrip=2) %(upstream:lstrip=3)%(end) %(symref:lstrip=3)"
        branches = _text(folder, "for-each-ref", f"--format={shown}", "refs/heads", "refs/remotes/*/HEAD")
        return Checkout(inner, tuple(remotes), () if inner else tuple(branches.split()))
    return Checkout()


def commit_of(repo: Path, revision: str) -> str | None:
    """None if there is no such commit."""
    _local(repo, "rev-parse", "--git-dir")
    with contextlib.suppress(InputError):
        return _text(repo, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return None


def files_at(repo: Path, commit: str) -> dict[str, bytes]:
    """The files under `repo`, which may be a folder inside a repository. Links and submodules are left out."""
    entries = [entry.split(b"\t", 1) for entry in _local(repo, "ls-tree", "-rz", commit).split(b"\0") if entry]
    blobs = {os.fsdecode(name): facts.split()[2] for facts, name in entries if facts.startswith(_PLAIN_FILES)}
    stream, files, position = _local(repo, "cat-file", "--batch", given=b"\n".join(blobs.values())), {}, 0
    for name in blobs:
        start = stream.index(b"\n", position) + 1
        size = int(stream[position:start].split()[2])
        files[name], position = stream[start : start + size], start + size + 1
    return {name: data for name, data in files.items() if not {"..", ".git"} & set(name.split("/"))}


def unignored_files(folder: Path) -> list[str]:
    return sorted(set(_names(_local(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))))


def changed_since(repo: Path, revision: str) -> list[str]:
    """What a branch has added, changed or deleted since it left `revision`, committed or not."""
    if not (commit := commit_of(repo, revision)):
        raise InputError(f"{repo} has no commit {revision}. A shallow clone may lack it")
    try:
        base = _text(repo, "merge-base", commit, "HEAD")
    except InputError as error:
        raise InputError(f"{revision} and HEAD share no commit here. A shallow clone needs more history") from error
    old = files_at(repo, base)
    files = {name for name in unignored_files(repo) if (repo / name).is_file() and not (repo / name).is_symlink()}
    same = {name for name in files & old.keys() if _lines((repo / name).read_bytes()) == _lines(old[name])}
    return sorted((files | old.keys()) - same)


def apply_diff(folder: Path, diff: str) -> None:
    _local(folder, "apply", "-", given=diff.encode(errors="surrogateescape"), ceiling=str(folder.parent))


def last_commit(root: Path, location: Location, learn: Callable[[str], None] = lambda _: None) -> str | None:
    """As in `3f2a9c1 2025-03-14 Lower the limit`. None outside Git, for an uncommitted line, or if Git cannot tell.

    `learn` is given the file as it was before, since a subject may quote a secret that the commit took out.
    """
    with contextlib.suppress(LadsError, OSError, ValueError):
        if commit := _blame(root, location):
            parents, line = _describe(root, commit)
            # The oldest commit of a shallow clone is blamed for everything before it too.
            if parents or _text(root, "rev-parse", "--is-shallow-repository") != "true":
                learn(_text_before(root, commit, location.file))
                return line
    return None


def last_change(root: Path, files: Sequence[str]) -> tuple[str, dict[str, str]] | None:
    """The newest commit that touched any of these files, and the text before it of each that it changed.

    None outside Git, and for a commit with nothing known before it.
    """
    with contextlib.suppress(LadsError, ValueError):
        if files and (commit := _newest_commit(root, *files)):
            parents, line = _describe(root, commit)
            if parents:
                pair = (f"{commit}^", commit)
                changed = _local(root, "diff-tree", "-r", "-z", "--name-only", "--relative", *pair, "--", *files)
                return line, {file: _text_before(root, commit, file) for file in _names(changed)}
    return None


def _newest_commit(root: Path, *files: str) -> str:
    return _local(root, "rev-list", "-1", "HEAD", "--", *files, seconds=_HISTORY_SECONDS).decode().strip()


def _describe(root: Path, commit: str) -> tuple[str, str]:
    shown = _local(root, "log", "-1", "--no-patch", "--format=%P%n%h %as %s", commit, "--").decode(errors="replace")
    parents, _, line = shown.partition("\n")
    return parents, "".join(filter(str.isprintable, line))


def _text_before(root: Path, commit: str, file: str) -> str:
    with contextlib.suppress(InputError):
        data = _local(root, "cat-file", "blob", f"{commit}^:./{file}")
        return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")
    return ""


def _blame(root: Path, location: Location) -> str | None:
    committed = _lines(_local(root, "cat-file", "blob", f"HEAD:./{location.file}"))
    current = _lines((root / location.file).read_bytes())
    if location.line is None:
        return _newest_commit(root, location.file) if committed == current else None
    for old, new, size in SequenceMatcher(None, committed, current, autojunk=len(current) > 2000).get_matching_blocks():
        if new < location.line <= new + size:
            line = location.line - new + old
            blame = ("blame", "--porcelain", "--no-textconv", f"-L{line},{line}", "HEAD", "--", location.file)
            return _local(root, *blame, seconds=_HISTORY_SECONDS).partition(b" ")[0].decode()
    return None


def _lines(data: bytes) -> list[bytes]:
    return [line.rstrip(b"\r") for line in data.split(b"\n")]


def _names(listed: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listed.split(b"\0") if name]


def _text(folder: Path, *arguments: str) -> str:
    return os.fsdecode(_local(folder, *arguments)).rstrip("\n")


def _local(
    folder: Path, *arguments: str, given: bytes = b"", seconds: int = _LOCAL_SECONDS, ceiling: str = ""
) -> bytes:
    env = environment_without("GIT_") | _LOCAL | {"GIT_CEILING_DIRECTORIES": ceiling}
    done = run_program(["git", "-C", folder, "--no-pager", *_SWITCHED_OFF, *arguments], seconds, given, env=env)
    if done.returncode:
        raise InputError(f"{folder}: {done.stderr.decode(errors='replace').strip().removeprefix('fatal: ')}")
    return done.stdout


def is_git_url(text: str) -> bool:
    return _URL.fullmatch(text) is not None


@contextlib.contextmanager
def checkout(cache: Cache, url: str) -> Iterator[Path]:
    """The newest files of the default branch. They are deleted afterwards, as nothing has redacted them."""
    with _scratch(cache, url) as folder:
        _download(url, "clone", "--quiet", "--depth=1", "--no-tags", "--", url, folder)
        yield Path(folder)


@contextlib.contextmanager
def fetched(cache: Cache, url: str, revision: str) -> Iterator[Path]:
    """A bare repository whose FETCH_HEAD is that revision. No redirect is followed, so no other host is asked."""
    with _scratch(cache, url) as folder:
        _download(url, "init", "--quiet", "--bare", "--template=", folder)
        options = (f"--git-dir={folder}", "-c", "http.followRedirects=false")
        _download(url, *options, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision)
        yield Path(folder)


def _scratch(cache: Cache, url: str) -> tempfile.TemporaryDirectory[str]:
    if cache.offline and not url.startswith("file://"):
        raise InputError(f"--offline forbids cloning {without_credentials(url)}. Add a folder that holds a copy")
    cache.progress(f"Cloning {without_credentials(url)}")
    return tempfile.TemporaryDirectory(dir=cache.folder("scratch"))


def _download(url: str, *arguments: str) -> None:
    done = run_program(["git", *arguments], _REMOTE_SECONDS, env=environment_without(*_OWN_REPOSITORY) | _REMOTE)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise ServiceError(f"could not clone {without_credentials(url)}: {without_credentials(reason)}")


@dataclass(frozen=True)
class GitOrigin:
    """`folder` is where in the repository the sources are. `branch` is the one that the user has checked out."""

    url: str = field(repr=False)
    folder: str = ""
    branch: str = ""


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    message: str


def origin_of(checkout: Path, *, or_itself: bool = False) -> GitOrigin:
    """Only reads the checkout. With `or_itself`, one that has no origin stands for it."""
    try:
        top, folder = _git(checkout, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
        is_alone = or_itself and "origin" not in _git(checkout, "remote").split()
        url = top if is_alone else _git(checkout, "remote", "get-url", "--push", "origin").strip()
    except ServiceError as error:
        raise InputError(f"--repo {checkout} must be a Git checkout with a remote named origin: {error}") from error
    is_remote = is_git_url(url) or ":" in url.partition("/")[0]
    branch = _git(checkout, "branch", "--show-current").strip()
    return GitOrigin(url if is_remote else str(Path(top, url)), folder.rstrip("/"), branch)


class Clone:
    """Its files are the committed bytes: no hook, filter or line-ending conversion runs.

    A password reaches Git through the environment, for one host, and is never part of a command line.
    """

    def __init__(
        self, path: Path, origin: GitOrigin, login: Callable[[], tuple[str, str]] | None, ca_file: Path | None = None
    ) -> None:
        """`login` gives a user and a password, which may change. One in the origin's address wins."""
        self.path, self.origin = path, origin
        self._login: Callable[[], tuple[str, str]] | None = None
        config, url = list(_CLONE_CONFIG), origin.url
        self._env = {"GIT_SSL_CAINFO": str(ca_file.resolve())} if ca_file else {}
        if url.startswith(("http://", "https://")):
            url, address = without_credentials(url), urlsplit(url)
            written = (unquote(address.username or ""), unquote(address.password or ""))
            self._login = (lambda: written) if address.password or (address.username and not login) else login
            if self._login:
                helper = f"credential.{address.scheme}://{urlsplit(url).netloc}.helper"
                config += [(helper, ""), (helper, _HELPER)]
        config += [("remote.origin.url", url)]
        self._env["GIT_CONFIG_COUNT"] = str(len(config))
        for index, (key, value) in enumerate(config):
            self._env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self._git("init", "--quiet", "--template=")
        (path / ".git/info").mkdir(exist_ok=True)
        (path / ".git/info/attributes").write_text("* -text -filter -ident -working-tree-encoding\n")

    @property
    def root(self) -> Path:
        return (self.path / self.origin.folder).resolve()

    def default_branch(self) -> str:
        first = self._git("ls-remote", "--symref", "origin", "HEAD").partition("\t")[0]
        return first.removeprefix("ref: refs/heads/") if first.startswith("ref: ") else self.origin.branch or "main"

    def fetch(self, branch: str) -> str:
        """The origin's newest commit of a branch."""
        self._git("fetch", "--quiet", "--no-tags", f"--depth={_DEPTH}", "origin", f"refs/heads/{branch}")
        return self._git("rev-parse", "FETCH_HEAD").strip()

    def check_out(self, commit: str) -> None:
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        if not (self.root.is_dir() and self.root.is_relative_to(self.path.resolve())):
            raise InputError(f"the base branch of origin has no folder {self.origin.folder}. Push it first")

    def tip(self, branch: str) -> Commit | None:
        """Of a branch on the origin."""
        if f"\trefs/heads/{branch}\n" not in self._git("ls-remote", "origin", f"refs/heads/{branch}"):
            return None
        name = self.fetch(branch)
        header, _, message = self._git("cat-file", "commit", name).partition("\n\n")
        fields = [line.split(" ", 1) for line in header.split("\n")]
        return Commit(name, fields[0][1], tuple(each[1] for each in fields if each[0] == "parent"), message)

    def tree_with(self, base: str, diff: str) -> str:
        """The diff's paths are relative to the sources' folder. No file changes."""
        index = {"GIT_INDEX_FILE": str(self.path.resolve() / ".git/edited-index")}
        folder = [f"--directory={self.origin.folder}"] if self.origin.folder else []
        self._git("read-tree", base, **index)
        self._git("apply", "--cached", "--whitespace=nowarn", *folder, given=diff, **index)
        return self._git("write-tree", **index).strip()

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each file that differs between two trees, with the names of its old and new content."""
        parts = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
        return dict(zip(parts[1::2], parts[:-1:2], strict=True))

    def commit(self, tree: str, parent: str, message: str, author: str) -> str:
        name, email = parseaddr(author)
        identity = {"NAME": name or email, "EMAIL": email}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        return self._git("commit-tree", "-p", parent, tree, given=message, **env).strip()

    def push(self, branch: str, commit: str | None, replacing: Commit | None) -> None:
        """None deletes the branch. It fails if anyone has pushed there since `replacing` was read."""
        lease = f"--force-with-lease=refs/heads/{branch}:{replacing.id if replacing else ''}"
        self._git("push", "--quiet", "--no-follow-tags", lease, "origin", f"{commit or ''}:refs/heads/{branch}")

    def _git(self, *arguments: str, given: str = "", **variables: str) -> str:
        login = dict(zip(("LADS_GIT_USER", "LADS_GIT_PASSWORD"), self._login(), strict=True)) if self._login else {}
        return _git(self.path, *arguments, given=given, **self._env, **login, **variables)


def _git(folder: Path, *arguments: str, given: str = "", **variables: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    env = environment_without("GIT_", "LADS_") | inherited | _REMOTE | {"LC_ALL": "C"} | variables
    argv = ["git", "-C", str(folder), *arguments]
    done = run_program(argv, _REMOTE_SECONDS, given.encode(errors="surrogateescape"), env=env)
    if done.returncode:
        said = without_credentials(" ".join(done.stderr.decode(errors="replace").split()))
        if "could not read Username" in said:
            said += ". The token is given to Git only if origin has the same host as --forge-url"
        if password := variables.get("LADS_GIT_PASSWORD"):
            said = said.replace(password, "<token>")
        raise ServiceError(f"git {arguments[0]} failed: {said[:500]}")
    return done.stdout.decode(errors="surrogateescape")
