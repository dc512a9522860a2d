"""Titles in the form of Conventional Commits. They become commit messages, so only plain values are quoted."""

import re
from collections.abc import Sequence

from lads._deliver.pulls.proposal import Mend, Proposal
from lads._sources.changes import ValueChange
from lads._values.objects import ABSENT, parse_quantity

_QUOTABLE = re.compile(r"[\w./:=+-]{1,40}", re.ASCII)
_REFERENCE = re.compile(r"://|www\.|[A-Z]{2}\w*-\d|\bgh-\d")
_LONGEST = 150


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60].strip("-") or "x"


def commit_title(proposal: Proposal, mend: Mend) -> str:
    name = mend.target.name.rpartition("/")[2]
    return f"fix({slug(proposal.place_of(mend.target))}/{slug(name)}): {_deed(mend)}"[:_LONGEST]


def pull_title(proposal: Proposal) -> str:
    first, *others = proposal.mends
    return commit_title(proposal, first) + (f", and {len(others)} more" if others else "")


def _deed(mend: Mend) -> str:
    if mend.target.kind == "File" or not mend.changes:
        return f"mend {slug(mend.cause.fault)}"
    if whole := list(mend.whole_objects.items()):
        return " and ".join(f"{verb} {slug(ref.kind)} {slug(ref.name)}" for ref, verb in whole[:2])
    gone = [each for each in mend.changes if each.new is ABSENT]
    come = [each for each in mend.changes if each.old is ABSENT]
    if gone and [each.old for each in gone] == [each.new for each in come]:
        return _move(gone[0], come[0])
    return _phrase(_telling(mend.changes))


def _move(gone: ValueChange, come: ValueChange) -> str:
    old, new = gone.field.path, come.field.path
    keys = [(was, now) for was, now in zip(old, new, strict=False) if was != now]
    if len(old) == len(new) and len(keys) == 1 and all(map(_quoted, keys[0])):
        return f"rename {keys[0][0]} to {keys[0][1]}"
    return f"move {_field(gone)}"


def _telling(changes: Sequence[ValueChange]) -> ValueChange:
    """A request only follows its limit, and a new list item's name says less than its value."""
    return min(changes, key=lambda each: (each.old is ABSENT, "requests" in each.field.path))


def _phrase(change: ValueChange) -> str:
    field, old, new = _field(change), _quoted(change.old), _quoted(change.new)
    if change.new is ABSENT:
        return f"remove {field}"
    if not (old and new):
        return f"set {field} to {new}" if new else f"{'set' if change.old is ABSENT else 'change'} {field}"
    was, now = parse_quantity(change.old), parse_quantity(change.new)
    is_amount = re.search(r"limit|request|seconds|threshold|replicas", field, re.IGNORECASE)
    verb = ("raise" if now > was else "lower") if is_amount and was and now and was != now else "change"
    return f"{verb} {field} from {old} to {new}"


def _field(change: ValueChange) -> str:
    keys = [step for step in change.field.path if isinstance(step, str)]
    if keys[-3:-1] in (["resources", "limits"], ["resources", "requests"]):
        words = [keys[-1], keys[-2].removesuffix("s")]
    elif variable := re.search(r"\benv\[([^\]]+)\]", change.label):
        words = [variable[1], *(key for key in keys[-1:] if key != "value")]
    else:
        holders = [key for key in keys[:-1] if key.endswith("Probe") or key in ("selector", "nodeSelector", "ports")]
        words = [*(key.removesuffix("s") for key in holders[-1:]), *keys[-1:]]
    return " ".join(filter(None, map(_quoted, words))) or "a field"


def _quoted(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if value is not None and _QUOTABLE.fullmatch(text) and not _REFERENCE.search(text) else ""
