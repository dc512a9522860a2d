"""A diff that must apply cannot hold placeholders, so its context stops short of a secret."""

import re
from collections.abc import Iterator
from itertools import takewhile

from lads._evidence.redaction.redactor import Redactor

_HUNK = re.compile(
    r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:[ +\\].*\n|-(?!-- .*\n\+\+\+ .*\n@@ ).*\n)+)", re.M
)
_LINE = re.compile(r".*\n(?:\\.*\n)?")


def without_secret_context(diff: str, redactor: Redactor) -> str:
    """A secret stays only on a changed line, or on the one line after it, without which `git apply` refuses a hunk."""
    pairs = zip(diff.split("\n"), redactor.redact(diff).split("\n"), strict=True)
    secret = {line for line, hidden in pairs if line != hidden and line.startswith(" ")}
    return _HUNK.sub(lambda hunk: "".join(_split(hunk, secret)), diff) if secret else diff


def _split(hunk: re.Match[str], secret: set[str]) -> Iterator[str]:
    lines = _LINE.findall(hunk[5])
    cuts = [
        at for at, line in enumerate(lines) if line.split("\n")[0] in secret and (at == 0 or lines[at - 1][0] == " ")
    ]
    if not cuts:
        yield hunk[0]
        return
    for before, last in zip([-1, *cuts], [*cuts, len(lines)], strict=True):
        first = before + 1
        leading, trailing = _context(lines[first:last]), _context(lines[first:last][::-1])
        if leading == last - first:
            continue
        if last < len(lines):
            first += max(0, leading - trailing)  # `patch` takes less context after than before for the file's end
        old, new = (
            _range(int(hunk[group]), lines[:first], lines[first:last], other) for group, other in ((1, "+"), (3, "-"))
        )
        yield f"@@ -{old} +{new} @@\n{''.join(lines[first:last])}"


def _context(lines: list[str]) -> int:
    return len(list(takewhile(lambda line: line[0] == " ", lines)))


def _range(start: int, skipped: list[str], kept: list[str], other_side: str) -> str:
    offset, count = (sum(line[0] != other_side for line in lines) for lines in (skipped, kept))
    return f"{start + offset - (count == 0)},{count}"
