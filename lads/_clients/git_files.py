"""Git, for what a local repository holds and where it is from, and for applying a diff."""

import contextlib
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from lads._values.errors import InputError, ServiceError

_SECONDS = 120
_PLAIN_FILES = (b"100644", b"100755")


@dataclass(frozen=True)
class Checkout:
    """`folder` is where in the repository lads looks. `branches` are the current one, its upstream and the default."""

    folder: str = ""
    remotes: tuple[str, ...] = field(default=(), repr=False)
    branches: tuple[str, ...] = ()


def checkout_at(folder: Path) -> Checkout:
    """Empty outside Git."""
    with contextlib.suppress(InputError, ServiceError):
        inner = os.fsdecode(_git(folder, "rev-parse", "--show-prefix")).strip("/\n")
        remotes = (line.split()[1] for line in os.fsdecode(_git(folder, "remote", "-v")).splitlines() if "(" in line)
        shown = "%(if)%(HEAD)%(then)%(refname:lstrip=2) %(upstream:lstrip=3)%(end) %(symref:lstrip=3)"
        branches = _git(folder, "for-each-ref", f"--format={shown}", "refs/heads", "refs/remotes/*/HEAD")
        return Checkout(inner, tuple(remotes), () if inner else tuple(os.fsdecode(branches).split()))
    return Checkout()


def commit_of(repo: Path, revision: str) -> str | None:
    """None if there is no such commit."""
    _git(repo, "rev-parse", "--git-dir")
    try:
        return _git(repo, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except InputError:
        return None


def files_at(repo: Path, commit: str) -> dict[str, bytes]:
    """The files under `repo`, which may be a folder inside a repository. Links and submodules are left out."""
    entries = [entry.split(b"\t", 1) for entry in _git(repo, "ls-tree", "-rz", commit).split(b"\0") if entry]
    blobs = {os.fsdecode(name): facts.split()[2] for facts, name in entries if facts.startswith(_PLAIN_FILES)}
    stream, files, position = _git(repo, "cat-file", "--batch", given=b"\n".join(blobs.values())), {}, 0
    for name in blobs:
        start = stream.index(b"\n", position) + 1
        size = int(stream[position:start].split()[2])
        files[name], position = stream[start : start + size], start + size + 1
    return {name: data for name, data in files.items() if not {"..", ".git"} & set(name.split("/"))}


def unignored_files(folder: Path) -> list[str]:
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted({os.fsdecode(name) for name in listed.split(b"\0") if name})


def changed_since(repo: Path, revision: str) -> list[str]:
    """What a branch has added, changed or deleted since it left `revision`, committed or not."""
    if not (commit := commit_of(repo, revision)):
        raise InputError(f"{repo} has no commit {revision}. A shallow clone may lack it")
    try:
        base = _git(repo, "merge-base", commit, "HEAD").decode().strip()
    except InputError as error:
        raise InputError(f"{revision} and HEAD share no commit here. A shallow clone needs more history") from error
    # `git diff` would run the filters that the repository's config names, so the contents are compared here.
    old, names = files_at(repo, base), unignored_files(repo)
    files = (name for name in names if (repo / name).is_file() and not (repo / name).is_symlink())
    same = {name: _lines((repo / name).read_bytes()) == _lines(old[name]) if name in old else False for name in files}
    return sorted(name for name in {*old, *same} if not same.get(name))


def _lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def apply_diff(folder: Path, diff: str) -> None:
    _git(folder, "apply", "-", given=diff.encode(errors="surrogateescape"), GIT_CEILING_DIRECTORIES=str(folder.parent))


def _git(folder: Path, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment = {**kept, **variables, "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
    argv = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", "-c", "core.autocrlf=false", *arguments]
    try:
        run = subprocess.run(argv, input=given, env=environment, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ServiceError(f"git could not be run: {error}") from error
    if run.returncode:
        raise InputError(f"{folder}: {run.stderr.decode(errors='replace').strip().removeprefix('fatal: ')}")
    return run.stdout
