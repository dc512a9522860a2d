"""Refusing an edit that gets to green by cheating, and weighing the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lads._checks.policy import Level, Rule, words_changed
from lads._graph.graph import Graph
from lads._graph.pods import containers
from lads._graph.references import references
from lads._sources.changes import ValueChange, value_changes, without_shifts
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.incidents import Evidence
from lads._values.paths import ABSENT, starts_with

_SECRET_NAME = re.compile(r"password|passwd|token|secret|api_?key|credential", re.IGNORECASE)
_SETTING = re.compile(r"\.env\[[^]]+\]\.value$|^data\.")
_MISSHAPEN = ("unknown-field", "wrong-type", "removed-api")


@dataclass(frozen=True)
class Concern:
    level: Level
    why: str


@dataclass(frozen=True)
class EditUnderReview:
    before: Workspace
    after: Workspace
    finding: Finding
    evidence: Evidence
    by_model: bool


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
            Concern("medium" if is_respelling and rule.risk == "high" else rule.risk, f"{rule.why} ({_short(change)})")
            for rule in policy
            if rule.matches(change, by_model=edit.by_model)
        )
    found += _owned_by_an_autoscaler(edit, changes)
    if edit.by_model:
        found += (*_made_up(edit, changes), *_astray(edit.finding, changes), *_redirected(edit, changes))
        found += _of_another_workload(edit, changes)
    found += (
        Concern("high", f"{layer} also shapes the objects, and could not be rendered")
        for layer in edit.after.unresolved_layers
    )
    found += (Concern("high", f"it also changes {other}") for other in edit.after.other_environments_changed())
    return list({concern.why.partition(" (")[0]: concern for concern in reversed(found)}.values())[::-1]


def _short(change: ValueChange) -> str:
    return f"{change.field.ref} {change.label.rpartition('template.spec.')[2]}"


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


def _made_up(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """A program may start on any value at all, so a run cannot vouch for one that came from nowhere."""
    evidence = edit.evidence
    texts = [str(item.body) for item in (*edit.before.objects, *evidence.objects)]
    known = "\n".join((*texts, *(log.text for log in evidence.logs), *edit.finding.evidence)).lower()
    for change in (change for change in changes if isinstance(change.new, str)):
        is_new = [
            word
            for word in re.findall(r"[a-z][a-z0-9]+", change.new.lower())
            if word not in known and word not in ("true", "false", "svc", "cluster", "local")
        ]
        if change.label.endswith(".image") and f"'{change.new.lower()}'" not in known:
            yield Concern("forbidden", f"the image {change.new} is not known from anywhere, and a tag is never guessed")
        elif (
            _SETTING.search(change.label)
            and _SECRET_NAME.search(change.label)
            and change.new.lower() != str(change.old).lower()
            and not change.new.startswith("/")
        ):
            yield Concern("forbidden", f"a secret is never made up ({_short(change)})")
        elif (
            _SETTING.search(change.label)
            and "\n" not in change.new
            and (is_new or (change.old is ABSENT and change.new.lower() not in known))
        ):
            yield Concern("high", f"nothing in the evidence gives this value ({_short(change)})")
        elif re.search(r"\.env\[[^]]+\]\.name$", change.label) and change.new.lower() not in known:
            yield Concern("high", f"nothing in the evidence shows that the program reads {change.new}")


def _astray(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """When the fault is known, an edit somewhere else can only be hiding it."""
    places = [(suspect.target, suspect.op) for suspect in finding.suspects if isinstance(suspect.target, ObjectField)]
    for change in changes if finding.narrow and places else ():
        if not any(
            place.ref == change.field.ref
            and starts_with(change.field.path, place.path[:-1] if op == "rename" else place.path)
            for place, op in places
        ):
            yield Concern("high", f"it changes a field that has no part in the fault ({_short(change)})")


def _redirected(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Anything that listens answers a trial's request, so a run cannot show that the right thing does."""
    services = {item.ref: item for item in edit.before.objects if item.kind == "Service"}
    for change in (each for each in changes if each.field.ref in services):
        ports = services[change.field.ref].items("spec", "ports")
        taken = [port.get("targetPort", port.get("port")) for path, port in ports if path != change.field.path[:-1]]
        if change.field.path[-1] == "targetPort" and change.new in taken:
            yield Concern("high", f"it sends a port's requests to what serves another port ({_short(change)})")
        elif change.field.path[:2] == ("spec", "selector") and change.old is not ABSENT and not edit.finding.narrow:
            yield Concern("high", f"it sends the Service's requests to other pods ({_short(change)})")


def _of_another_workload(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Loosening a server's limit quiets its client for as long as a trial lasts, whether or not that is the cure."""
    target = next((item for item in edit.before.objects if item.ref == edit.finding.target), None)
    if target and containers(target) and edit.finding.layer == "unknown":
        own = {target.ref, *(reference.target for reference in references(target))}
        for change in (each for each in changes if each.field.ref not in own and each.old is not ABSENT):
            yield Concern("high", f"it changes the settings of another workload ({_short(change)})")
