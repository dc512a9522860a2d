"""Logs and pasted text, as terminals and log shippers leave them."""

import re

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]"
)
_KUBELET_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3,9}(?:Z|[+-]\d\d:\d\d) ", re.MULTILINE)
_ALARMS = ("error", "fatal", "panic", "exception", "fail", "denied", "refused")
_TAIL_LINES = 2000
_ALARM_LINES = 200
_LINE_CHARACTERS = 4000


def plain(text: str) -> str:
    """Without colour codes, other control characters, halves of characters or the timestamps that kubectl adds."""
    return _KUBELET_STAMP.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def without_escapes(text: str) -> str:
    """For a whole payload, which a tool may have coloured for a terminal."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def essentials(text: str) -> tuple[str, bool]:
    """The end of a log, and the last errors before it. The flag says whether anything was left out."""
    lines = text.splitlines()
    earlier, tail = lines[:-_TAIL_LINES], lines[-_TAIL_LINES:]
    alarms = [line for line in earlier if any(map(line[:_LINE_CHARACTERS].lower().__contains__, _ALARMS))]
    kept = [*alarms[-_ALARM_LINES:], *tail]
    short = [line if len(line) <= _LINE_CHARACTERS else line[:_LINE_CHARACTERS].rpartition(" ")[0] for line in kept]
    return plain("\n".join(short)), bool(earlier) or short != kept


def shortened(text: str, title: str, notes: list[str]) -> str:
    """The essentials, with a note if anything was left out."""
    kept, was_cut = essentials(text)
    if was_cut:
        notes.append(f"{title} was cut to its end and its last errors.")
    return kept
