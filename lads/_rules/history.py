"""What changed since a workload's last working revision, and where the cluster differs from the sources."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from lads._kube.graph import Graph
from lads._kube.pods import spec_path
from lads._rules.snapshot import Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, proven_if
from lads._values.objects import ABSENT, FieldPath, Json, Resource, differences, dotted, leaves, parse_quantity


@dataclass(frozen=True)
class Change:
    """`worked` means that pods of the older revision are Ready now."""

    field: ObjectField
    label: str
    old: Any
    new: Any
    worked: bool

    @property
    def undo(self) -> Edit:
        return Edit("remove", self.field) if self.old is ABSENT else Edit("set", self.field, self.old)

    @property
    def rollback(self) -> Candidate:
        return Candidate((self.undo,), self.fact, proven_if(self.worked))

    @property
    def fact(self) -> str:
        revision = "the previous revision, which still runs," if self.worked else "the previous revision"
        return f"{revision} has {self.label}: {self.old}"


def revisions(graph: Graph, workload: Resource) -> list[tuple[Json, bool]]:
    """The pod specs that the cluster remembers, oldest first, each with whether it has a Ready pod."""
    numbered = []
    for item in graph.owned.get(workload.ref, ()):
        number = str(item.get("metadata", "annotations", "deployment.kubernetes.io/revision"))
        if item.kind == "ReplicaSet" and number.isdigit():
            numbered.append(
                (int(number), item.map("spec", "template", "spec"), bool(item.get("status", "readyReplicas")))
            )
        elif item.kind == "ControllerRevision":
            numbered.append((int(item.get("revision", default=0)), item.map("data", "spec", "template", "spec"), False))
    return [(spec, ready) for _, spec, ready in sorted(numbered, key=lambda entry: entry[0])]


def changes(graph: Graph, workload: Resource) -> list[Change]:
    """Between two live revisions, since both carry the server's defaults. Only what the sources still say counts."""
    *older, (newest, _) = revisions(graph, workload) or [({}, False)]
    if not older:
        return []
    before, worked = next((revision for revision in reversed(older) if revision[1]), older[-1])
    found = []
    for path, old, new in differences(before, newest):
        field = ObjectField(workload.ref, ("spec", "template", "spec", *path))
        written = workload.get(*field.path, default=ABSENT)
        if written == new or (isinstance(new, dict | list) and written is not ABSENT):
            found.append(Change(field, dotted(path, before if new is ABSENT else newest), old, new, worked))
    return found


def change_of(graph: Graph, workload: Resource, field: ObjectField) -> Change | None:
    return next(
        (change for change in changes(graph, workload) if change.field == field and change.old is not ABSENT), None
    )


def unless_drifted(snapshot: Snapshot, finding: Finding) -> Finding:
    """If the sources already differ from the cluster on a suspect field, the evidence is not about them."""
    written, live = snapshot.graph.sources.get(finding.target), snapshot.graph.live.get(finding.target)
    if (
        written is None
        or live is None
        or snapshot.workspace.changed_files
        or snapshot.current is not snapshot.incident.evidence
    ):
        return finding
    suspects = [each.target.path for each in finding.suspects if isinstance(each.target, ObjectField)]
    drifted = [path for path in _differences(written, live) if path in suspects or finding.layer == "unknown"]
    if not drifted:
        return finding
    facts = (
        f"{dotted(path, written.body)} is {written.get(*path)} in the sources, and {live.get(*path)} on the cluster"
        for path in drifted[:3]
    )
    return replace(
        finding,
        fault="drift",
        summary="what fails on the cluster is not what the sources say",
        evidence=(*finding.evidence[:1], *facts),
        layer="cluster",
        rivals=(),
    ).handled(
        abstention="the sources already differ from the cluster, so they may hold the fix",
        next_steps=("Apply or sync the sources, and look again.",),
    )


def _differences(written: Resource, live: Resource) -> Iterator[FieldPath]:
    """Only values that both have, under list items of the same name: the server and its webhooks add much."""
    start = spec_path(written) if written.template_path is not None else ("spec",)
    for path, value in leaves(written.map(*start), start):
        actual = live.get(*path, default=ABSENT)
        is_same_item = all(
            written.get(*path[:end], "name") == live.get(*path[:end], "name") for end in range(len(path) - 1)
        )
        is_same_amount = parse_quantity(value) is not None and parse_quantity(value) == parse_quantity(actual)
        if (
            actual is not ABSENT
            and value not in ({}, [], None)
            and is_same_item
            and value != actual
            and not is_same_amount
        ):
            yield path
