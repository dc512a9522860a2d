"""Refusing an edit that gets to green by cheating, and weighing the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._checks.guesses import doubts
from lads._checks.policy import Rule, words_changed
from lads._checks.review import Concern, EditUnderReview, short
from lads._graph.graph import Graph
from lads._graph.references import references
from lads._sources.changes import ValueChange, value_changes, without_shifts
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.paths import ABSENT, starts_with

_MISSHAPEN = ("unknown-field", "wrong-type", "removed-api")


def concerns(edit: EditUnderReview, policy: Sequence[Rule]) -> list[Concern]:
    changes = value_changes(edit.before.objects, edit.after.objects)
    found: list[Concern] = []
    if edit.before.violations:
        # What did not parse was never rendered, so its objects look new. The text shows what really changed.
        old = {item.ref for item in edit.before.objects}
        changes = [change for change in changes if change.field.ref in old]
        found += _reworded(edit)
    is_respelling = _is_respelling(edit, changes)
    if edit.finding.fault == "lingering-sidecar" and not edit.by_model:
        changes = list(map(_as_a_container, changes))
    changes = _without_moves(without_shifts(changes, across_objects=is_respelling), edit.finding)
    changes = changes if edit.by_model else _without_the_excluded(changes, edit.finding)
    for change in changes:
        found += (
            Concern("medium" if is_respelling and rule.risk == "high" else rule.risk, f"{rule.why} ({short(change)})")
            for rule in policy
            if rule.matches(change, by_model=edit.by_model)
        )
    found += _owned_by_an_autoscaler(edit, changes)
    if edit.by_model:
        found += doubts(edit, changes)
    found += (
        Concern("high", f"{layer} also shapes the objects, and could not be rendered")
        for layer in edit.after.unresolved_layers
    )
    found += (Concern("high", f"it also changes {other}") for other in edit.after.other_environments_changed())
    return list({concern.why.partition(" (")[0]: concern for concern in reversed(found)}.values())[::-1]


def _as_a_container(change: ValueChange) -> ValueChange:
    """A container that becomes a sidecar keeps its limits and probes, though it moves to another list."""
    return replace(change, label=change.label.replace(".initContainers[", ".containers["))


def _is_respelling(edit: EditUnderReview, changes: Sequence[ValueChange]) -> bool:
    """Whether code only gave a key its right name, so that every value is one that the user wrote."""
    old, new = (
        Counter(str(value) for value in side if value is not ABSENT)
        for side in ([each.old for each in changes], [each.new for each in changes])
    )
    return not edit.by_model and edit.finding.fault in ("unknown-field", "missing-field") and old == new


def _without_moves(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A value that only leaves a place where the API has no use for it, and turns up in a right one, is not removed."""
    places = [each for each in finding.violations if each.code in _MISSHAPEN]
    arrived = Counter(str(change.new).lower() for change in changes if change.new is not ABSENT)

    def has_moved(change: ValueChange) -> bool:
        was_misplaced = any(
            each.ref == change.field.ref and starts_with(change.field.path, each.path) for each in places
        )
        return was_misplaced and change.new is ABSENT and arrived[str(change.old).lower()] > 0

    return [change for change in changes if not has_moved(change)]


def _without_the_excluded(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A probe that has two handlers, and may have only one, is not removed when it loses one."""
    pairs = (each for each in finding.violations if each.code == "conflicting-fields")
    places = [(each.ref, (*each.path[:-1], key)) for each in pairs for key in each.allowed]

    def is_excluded(field: ObjectField) -> bool:
        return any(field.ref == ref and starts_with(field.path, path) for ref, path in places)

    return [each for each in changes if not (each.new is ABSENT and "Probe" in each.label and is_excluded(each.field))]


def _reworded(edit: EditUnderReview) -> Iterator[Concern]:
    for file in edit.after.changed_files:
        old, new = (re.sub(r"[-.]", " ", side.text(file)) for side in (edit.before, edit.after))
        if words_changed(old, new) > (edit.finding.fault == "render-failed") * 2:
            yield Concern("high", f"it changes the words of {file}, and not only its syntax")


def _owned_by_an_autoscaler(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    for change in (
        change for change in changes if change.field.path == ("spec", "replicas") and str(change.old) != str(change.new)
    ):
        scalers = Graph(edit.after.objects, edit.evidence.objects).of_kind(
            "HorizontalPodAutoscaler", change.field.ref.namespace
        )
        if any(reference.target == change.field.ref for scaler in scalers for reference in references(scaler)):
            yield Concern("forbidden", f"an autoscaler owns the replicas of {change.field.ref}")
