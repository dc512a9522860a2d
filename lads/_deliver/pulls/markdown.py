"""Text from logs, manifests and models, in a form that a forge takes for nothing but text.

Code spans stop Markdown. They do not stop GitLab from reading closing keywords, nor any forge once a squash merge has
made the body a commit message. So mentions and references are also broken with a zero-width space.
"""

import re
import unicodedata
from collections.abc import Iterable

_ACTIVE = re.compile(
    r"(?<!\w)@(?=\w)|<(?=!-- lads:)"
    r"|(?:[#!]|\bGH-|/(?:issues|pulls?|merge_requests|work_items)/(?:incident/)?|\[issue:)(?=\d)"
    r"|\b(?:clos|fix|resolv|implement)(?=\w*:?\s+(?:issues?\s+)?[A-Z]\w+-\d)",
    re.IGNORECASE,
)
_HARMLESS = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9 ,.;()'\"/=+-]|:(?=[ \d])(?!\S*:))*")
_LONGEST = 500


def defused(text: str) -> str:
    """Control and direction marks go too, since they could make a line look like another."""
    visible = "".join(each for each in text if each in "\n\t" or not unicodedata.category(each).startswith("C"))
    return _ACTIVE.sub("\\g<0>\u200b", visible)


def code(text: str) -> str:
    line = _one_line(text).replace("|", "¦") or " "
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def prose(text: str) -> str:
    """Plain words stay plain. Anything that could be markup makes the whole of it code."""
    line = _one_line(text)
    return line if not line or (_HARMLESS.fullmatch(line) and "www." not in line.lower()) else code(text)


def block(lines: Iterable[str], language: str = "text") -> str:
    """A line that begins with a slash would be a quick action to GitLab, or a command to a chat bot."""
    shown = (defused(part)[:_LONGEST] for line in lines for part in line.splitlines())
    body = "\n".join(re.sub(r"^(\s*)(?=/|```|~~~)", "\\1\u200b", line) for line in shown)
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _one_line(text: str) -> str:
    line = " ".join(defused(" ".join(text.split())).split())
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
