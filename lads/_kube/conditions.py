"""What the status of an object of any kind says of it, by the conventions that controllers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lads._values.objects import Resource
from lads._values.paths import Json, lookup

_GOOD = {
    "Accepted", "Admitted", "Attached", "Available", "Complete", "Established", "Healthy", "Programmed", "Ready",
    "Reconciled", "Released", "ResolvedRefs", "Succeeded", "Synced", "Valid",
}  # fmt: skip
_BAD_ENDINGS = ("Conflicted", "Degraded", "Denied", "Error", "Failed", "Failure", "InvalidSpec", "Stalled")
# Where controllers that keep no conditions say the same in a word.
_WORDS = (("health", "status"), ("operationState", "phase"), ("phase",), ("state",))
_GOOD_WORDS = {"active", "available", "bound", "healthy", "ready", "running", "succeeded"}
_BAD_WORDS = {"degraded", "error", "errored", "failed", "invalid", "missing"}
_DEPTH = 3


@dataclass(frozen=True)
class Condition:
    """`is_good` is None while the controller does not know. `is_current` is false if it judged an older spec."""

    text: str
    is_good: bool | None
    is_current: bool = True
    since: str = ""


def condition(item: Resource, kind: str, status: str = "True") -> Json | None:
    listed = (found for _, found in item.items("status", "conditions"))
    return next((found for found in listed if found.get("type") == kind and found.get("status") == status), None)


def conditions(item: Resource) -> list[Condition]:
    """Those that bear on its health, nested ones too, such as a route's for each of its parents."""
    status, is_current = item.map("status"), is_observed(item, item.get("status", "observedGeneration"))
    found = [each for written in _listed(status, _DEPTH) if (each := _read(item, written, is_current))]
    for path in _WORDS:
        word = str(lookup(status, path)).lower()
        if word in _GOOD_WORDS | _BAD_WORDS:
            why = lookup(status, (*path[:-1], "message")) or lookup(status, (*path[:-1], "reason"))
            text = f"its {'.'.join(path)} is {lookup(status, path)}" + (f": {why}" if why else "")
            found.append(Condition(text, word in _GOOD_WORDS, is_current))
    return found


def failing(item: Resource) -> list[Condition]:
    """Nothing for an object that was stopped on purpose."""
    is_stopped = item.get("spec", "suspend") is True or item.get("spec", "paused") is True or condition(item, "Paused")
    return [] if is_stopped else [each for each in conditions(item) if each.is_good is False]


def is_observed(item: Resource, observed: object) -> bool:
    """Flux keeps -1 there until its first success, and Argo Rollouts keeps the number as text."""
    generation = item.get("metadata", "generation")
    return not (isinstance(generation, int) and str(observed).isdigit() and int(str(observed)) < generation)


def _listed(status: Any, depth: int) -> Iterator[Json]:
    for key, value in status.items() if isinstance(status, dict) and depth else ():
        for each in value if isinstance(value, list) else [value]:
            if key == "conditions" and isinstance(each, dict):
                yield each
            elif key != "history":
                yield from _listed(each, depth - 1)


def _read(item: Resource, written: Json, is_current: bool) -> Condition | None:
    # Argo CD lists only the conditions that hold, and gives them no status.
    kind, status, reason = str(written.get("type")), str(written.get("status", "True")), written.get("reason")
    is_good: bool | None
    if kind in _GOOD:
        is_good = {"True": True, "False": False}.get(status)
    elif (kind.endswith(_BAD_ENDINGS) and status == "True") or reason == "ProgressDeadlineExceeded":
        is_good = False
    else:
        return None
    text = f"{kind} is {status}" + (f" ({reason})" if reason else "")
    text += f": {written['message']}" if written.get("message") else ""
    is_current = is_observed(item, written["observedGeneration"]) if "observedGeneration" in written else is_current
    return Condition(text, is_good, is_current, str(written.get("lastTransitionTime") or ""))
