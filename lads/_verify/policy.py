"""The risk policy: rules as data, which a team can add to and never take from."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, get_args

from lads._sources.changes import ValueChange
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.objects import ABSENT, parse_quantity

FORMAT = 1
Level = Literal["medium", "high", "forbidden"]
Author = Literal["code", "small-model", "large-model"]
"""Only a large model's edit is reviewed."""

_AUTHORS: dict[str, tuple[Author, ...]] = {
    "": ("code", "small-model", "large-model"),
    "model": ("small-model", "large-model"),
    "small-model": ("small-model",),
    "unreviewed": ("code", "small-model"),
}
_CHANGES = {"added", "removed", "changed", "raised", "lowered"}


@dataclass(frozen=True)
class Concern:
    level: Level
    why: str


@dataclass(frozen=True)
class PolicyRule:
    why: str
    risk: Level
    kinds: Sequence[str] = ()
    path: str = ""
    change: Sequence[str] = ()
    to: str = ""
    words: int = 0
    by: str = ""
    adds: str = ""
    gains: str = ""
    loses: str = ""

    def matches_settings(self, old: str, new: str, author: Author) -> bool:
        """Of all the settings of one object or file, as text."""

        def growth(pattern: str) -> int:
            before, after = (len(re.findall(pattern, side, re.MULTILINE | re.IGNORECASE)) for side in (old, new))
            return after - before

        is_met = (bool(self.gains) and growth(self.gains) > 0) or (bool(self.loses) and growth(self.loses) < 0)
        return author in _AUTHORS[self.by] and is_met

    def matches(self, change: ValueChange, author: Author) -> bool:
        is_set_to = change.new is not ABSENT and re.fullmatch(self.to, str(change.new).lower(), re.DOTALL)
        return (
            author in _AUTHORS[self.by]
            and not (self.gains or self.loses)
            and (not self.kinds or change.field.ref.kind in self.kinds)
            and bool(re.search(self.path, change.label))
            and (not self.change or bool(_ways(change) & set(self.change)))
            and (not self.to or bool(is_set_to))
            and (not self.words or words_changed(change.old, change.new) > self.words)
            and (not self.adds or self._occurrences(change.new) > self._occurrences(change.old))
        )

    def _occurrences(self, value: Any) -> int:
        return 0 if value is ABSENT else len(re.findall(self.adds, str(value).lower()))


def _ways(change: ValueChange) -> set[str]:
    if change.old is ABSENT or change.new is ABSENT or change.new in ({}, [], None):
        return {"added" if change.old is ABSENT else "removed"}
    old, new = parse_quantity(change.old), parse_quantity(change.new)
    if old is None or new is None or old == new:
        return {"changed"}
    return {"changed", "raised" if new > old else "lowered"}


def words_changed(old: Any, new: Any) -> int:
    before, after = (re.findall(r"[\w./-]+", "" if side is ABSENT else str(side)) for side in (old, new))
    return sum(max(len(was), len(now)) for was, now in replaced(before, after))


def replaced(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    """The runs that differ. Matching is quadratic, so the common ends go first, and a long rest is matched roughly."""
    for _ in ("start", "end"):
        same = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
        old, new = old[same:][::-1], new[same:][::-1]
    steps = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes()
    return [(old[start:end], new[first:last]) for step, start, end, first, last in steps if step != "equal"]


def read_policy(files: Sequence[Path]) -> list[PolicyRule]:
    rules = []
    for file in files:
        try:
            documents = load_documents(decode(file.read_bytes(), str(file)), str(file))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        policy = documents[0] if len(documents) == 1 and isinstance(documents[0], dict) else {}
        if policy.get("format") != FORMAT or not isinstance(policy.get("rules"), list):
            raise InputError(f"{file}: a risk policy has `format: {FORMAT}` and a list of `rules`")
        rules += [_rule(entry, f"{file}: rule {number}") for number, entry in enumerate(policy["rules"], start=1)]
    return rules


def _rule(entry: Any, where: str) -> PolicyRule:
    try:
        lists = {key: [entry[key]] for key in ("kinds", "change") if isinstance(entry.get(key), str)}
        text = {"to": str(entry["to"]).lower()} if isinstance(entry.get("to"), bool | int) else {}
        rule = PolicyRule(**{**entry, **lists, **text})
        for pattern in (rule.path, rule.to, rule.adds, rule.gains, rule.loses):
            re.compile(pattern)
    except (AttributeError, TypeError, re.error) as error:
        raise InputError(f"{where} is not valid: {str(error).removeprefix('PolicyRule.__init__() ')}") from error
    if rule.risk not in get_args(Level) or not set(rule.change) <= _CHANGES or rule.by not in tuple(_AUTHORS):
        raise InputError(
            f"{where}: `risk` is medium, high or forbidden, `by` is model, small-model or unreviewed, "
            f"and `change` is of {', '.join(sorted(_CHANGES))}"
        )
    return rule
