"""Which commit last changed a line or a file.

A repository's config can name programs: filters, text converters, a file monitor, a signature checker, a pager, and
the transport of a partial clone. So Git is only asked about committed objects, never about the working tree, and
what is left of those is switched off.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from lads._values.objects import Location

_SECONDS = 10
_UNTOLD = (OSError, ValueError, subprocess.SubprocessError)
_GIT = ("git", "--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


def last_commit(root: Path, location: Location, learn: Callable[[str], None] = lambda _: None) -> str | None:
    """As in `3f2a9c1 2025-03-14 Lower the limit`. None outside Git, for an uncommitted line, or if Git cannot tell.

    `learn` is given the file as it was before, since a subject may quote a secret that the commit took out.
    """
    with contextlib.suppress(*_UNTOLD):
        if commit := _blamed(root, location):
            parents, line = _described(root, commit)
            # The oldest commit of a shallow clone is blamed for everything before it too.
            if parents or _git(root, "rev-parse", "--is-shallow-repository").strip() != b"true":
                learn(_text_before(root, commit, location.file))
                return line
    return None


def last_change(root: Path, files: Sequence[str]) -> tuple[str, dict[str, str]] | None:
    """The newest commit that touched any of these files, and the text before it of each that it changed.

    None outside Git, and for a commit with nothing known before it.
    """
    with contextlib.suppress(*_UNTOLD):
        if files and (commit := _git(root, "rev-list", "-1", "HEAD", "--", *files).decode().strip()):
            parents, line = _described(root, commit)
            if parents:
                pair = (f"{commit}^", commit)
                names = _git(root, "diff-tree", "-r", "-z", "--name-only", "--relative", *pair, "--", *files)
                changed = [os.fsdecode(name) for name in names.split(b"\0") if name]
                return line, {file: _text_before(root, commit, file) for file in changed}
    return None


def _described(root: Path, commit: str) -> tuple[str, str]:
    shown = _git(root, "log", "-1", "--no-patch", "--format=%P%n%h %as %s", commit, "--").decode(errors="replace")
    parents, _, line = shown.partition("\n")
    return parents, "".join(filter(str.isprintable, line))


def _text_before(root: Path, commit: str, file: str) -> str:
    try:
        data = _git(root, "cat-file", "blob", f"{commit}^:./{file}")
    except subprocess.CalledProcessError:
        return ""
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")


def _blamed(root: Path, location: Location) -> str | None:
    committed = _lines(_git(root, "cat-file", "blob", f"HEAD:./{location.file}"))
    current = _lines((root / location.file).read_bytes())
    if location.line is None:
        newest = _git(root, "rev-list", "-1", "HEAD", "--", location.file).decode().strip()
        return newest if committed == current else None
    for old, new, size in SequenceMatcher(None, committed, current, autojunk=len(current) > 2000).get_matching_blocks():
        if new < location.line <= new + size:
            line = location.line - new + old
            blame = _git(root, "blame", "--porcelain", "--no-textconv", f"-L{line},{line}", "HEAD", "--", location.file)
            return blame.partition(b" ")[0].decode()
    return None


def _lines(data: bytes) -> list[bytes]:
    return [line.rstrip(b"\r") for line in data.split(b"\n")]


def _git(root: Path, *arguments: str) -> bytes:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _ENVIRONMENT
    return subprocess.run(
        [*_GIT, *arguments],
        cwd=root,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    ).stdout
