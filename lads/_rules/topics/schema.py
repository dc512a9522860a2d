"""Fields that the API does not have, lacks or types otherwise, and API versions that are gone."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lads._kube.names import by_likeness, is_same_name, is_slip, slip_for
from lads._kube.pods import containers, pod_labels
from lads._rules.registry import repairs
from lads._rules.snapshot import Snapshot
from lads._rules.topics.kustomize import merged_containers
from lads._rules.topics.values import superfluous_field
from lads._values.edits import Edit, ObjectField, edited
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Suspect, likely_if, proven_if
from lads._values.objects import ABSENT, FieldPath, Json, Resource, leaves, starts_with
from lads._values.results import Violation

_MOVE_DISTANCE = 4


def _cures(snapshot: Snapshot, item: Resource, edits: tuple[Edit, ...], path: FieldPath) -> bool:
    """Whether the edits leave nothing wrong at or under `path`, the place that they fill."""
    try:
        body = item.body
        for edit in edits:
            assert isinstance(edit.target, ObjectField)
            body = edited(body, edit.target.path, edit)
    except EditError:
        return False
    return not any(starts_with(each.path, path) for each in snapshot.validate(Resource(item.ref, body)))


@repairs("unknown-field")
def unknown_field(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, (*parent, key) = ObjectField(item.ref, violation.path), violation.path
    free = [name for name in violation.allowed if name not in item.map(*parent)]
    value, candidates = item.get(*field.path), []
    slip = slip_for(str(key), free)
    for name in [slip] if slip else ():
        candidates.append(Candidate((Edit("rename", field, name),), f"{name} is the field's name in the API", "proven"))
    homes = (
        []
        if slip
        else [home for home in _homes(snapshot, item, violation.path) if item.get(*home, default=ABSENT) is ABSENT]
    )
    moves = {home: (Edit("set", ObjectField(item.ref, home), value), Edit("remove", field)) for home in homes[:4]}
    moves = {home: edits for home, edits in moves.items() if _cures(snapshot, item, edits, home)}
    for edits in moves.values():
        candidates.append(
            Candidate(edits, f"the API has {key} at another level", "proven" if len(moves) == 1 else "guess")
        )
    for name in by_likeness(str(key), free, 0.6)[:2] if not candidates else ():
        if _cures(snapshot, item, (Edit("rename", field, name),), (*parent, name)):
            candidates.append(
                Candidate((Edit("rename", field, name),), f"{name} is the nearest field that takes this value", "guess")
            )
    suspects = (Suspect(field, "rename"),)
    return replace(finding, suspects=suspects).handled(candidates=tuple(candidates), narrow=bool(slip))


def _homes(snapshot: Snapshot, item: Resource, path: FieldPath) -> list[FieldPath]:
    """The nearest places in the object where the API has a field of this name."""
    *parent, key = path

    def children(place: FieldPath) -> tuple[str, ...]:
        field = snapshot.schemas.field(item.api_version, item.kind, place)
        return field.children if field and "array" not in field.types else ()

    def distance(place: FieldPath) -> int:
        shared = next(
            (depth for depth, (a, b) in enumerate(zip(place, parent, strict=False)) if a != b),
            min(len(place), len(parent)),
        )
        return sum(isinstance(step, str) for step in (*place[shared:], *parent[shared:]))

    present = {
        leaf[:depth] for leaf, _ in leaves(item.body) if not starts_with(leaf, path) for depth in range(len(leaf))
    }
    present |= {tuple(parent[:depth]) for depth in range(len(parent) + 1)}
    near = [place for place in present if distance(place) <= _MOVE_DISTANCE and place[:1] != ("status",)]
    unwritten = [
        (*place, name) for place in near for name in ("securityContext", "resources") if name in children(place)
    ]
    homes = {place for place in (*near, *unwritten) if key in children(place)}
    nearest = min(map(distance, homes), default=0)
    return sorted(((*place, key) for place in homes if distance(place) == nearest), key=str)


@repairs("wrong-type")
def wrong_type(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, value = ObjectField(item.ref, violation.path), item.get(*violation.path)
    for converted in _conversions(snapshot, field, value, violation.allowed):
        edits = (Edit("set", field, converted),)
        if _cures(snapshot, item, edits, field.path):
            origin = f"the same value, as the {' or '.join(violation.allowed)} that the API takes"
            return finding.handled(candidates=(Candidate(edits, origin, "proven"),), needs_evidence=True)
    return finding


def _conversions(snapshot: Snapshot, field: ObjectField, value: Any, types: tuple[str, ...]) -> Iterator[Any]:
    if "string" in types and isinstance(value, bool | int | float):
        yield _as_written(snapshot, field, value)
    if isinstance(value, str):
        if {"integer", "number"} & set(types) and (number := re.fullmatch(r"([1-9]\d*|0)s?", value.strip())):
            yield int(number[1])
        if "boolean" in types and value.lower() in ("true", "false"):
            yield value.lower() == "true"
    if "array" in types and not (isinstance(value, str) and " " in value):
        yield [value]
        if isinstance(value, dict):
            yield [{"name": name, "value": each} for name, each in value.items()]
    if "object" in types and isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        yield {key: each for entry in value for key, each in entry.items()}
    if "object" in types and isinstance(value, str | int):
        yield from ({"name": value}, {"containerPort": value})
        if pair := re.fullmatch(r"(\w+)=(.*)", str(value)):
            yield {"name": pair[1], "value": pair[2]}


def _as_written(snapshot: Snapshot, field: ObjectField, value: bool | float) -> str:
    """YAML reads `yes` as true, `0755` as 493 and `1.10` as 1.1. The string that was meant is the one typed."""
    place = snapshot.workspace.locate(field.ref, field.path)
    if place and place.line and place.file in snapshot.workspace.files:
        line = snapshot.workspace.text(place.file).splitlines()[place.line - 1].split(" #")[0]
        key = field.path[-1]
        typed = re.search(
            rf"{re.escape(key)}[\"']?:\s+([\w.:+-]+)" if isinstance(key, str) else r"^\s*- ([\w.:+-]+)\s*$", line
        )
        if typed:
            return typed[1]
    return str(value).lower()


@repairs("unknown-kind", "bad-enum", "unknown-volume")
def nearest_allowed(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, value = ObjectField(item.ref, violation.path), str(item.get(*violation.path, default=""))
    allowed = list(violation.allowed)
    if violation.code == "unknown-volume":
        # A volume that another mount uses is no stand-in for one that was never written.
        mounted = {mount.get("name") for each in containers(item) for _, mount in each.items("volumeMounts")}
        spare = [name for name in allowed if name not in mounted]
        meant = next((name for name in allowed if is_same_name(value, name)), spare[0] if len(spare) == 1 else None)
    else:
        is_the_only_choice = len(allowed) == 1 and violation.code != "unknown-kind"
        meant = slip_for(value, allowed) or (allowed[0] if is_the_only_choice else None)
    options = [meant] if meant else by_likeness(value, allowed, 0.9 * (violation.code == "unknown-kind"))[:2]
    origin = f"Kubernetes takes only {', '.join(violation.allowed)} there"
    strength = proven_if(meant, likely_if(field.path[-1] == "restartPolicy"))
    candidates = tuple(Candidate((Edit("set", field, name),), origin, strength) for name in options)
    # Either restart policy that a Job takes will do. Elsewhere, the choice changes what the object does.
    return finding.handled(candidates=candidates, needs_evidence=field.path[-1] != "restartPolicy")


@repairs("missing-field")
def missing_field(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, key = ObjectField(item.ref, violation.path), violation.path[-1]
    value: Any = None
    misspelt = [name for name in item.map(*field.path[:-1]) if is_slip(str(name), str(key)) and len(field.path) == 1]
    for name in misspelt:
        edit = Edit("rename", ObjectField(item.ref, (name,)), key)
        return finding.handled(candidates=(Candidate((edit,), f"{key} is the field's name in the API", "proven"),))
    if key == "image":
        return finding.handled(candidates=tuple(merged_containers(snapshot, item)))
    if field.path == ("spec", "selector") and pod_labels(item):
        value, origin = (
            {"matchLabels": pod_labels(item)},
            "the pods' own labels, which older API versions took by default",
        )
    elif key == "pathType":
        value, origin = "ImplementationSpecific", "what older API versions took by default"
    elif key == "name" and item.kind == "Service":
        port = item.map(*field.path[:-1])
        declared = [
            each
            for workload in snapshot.graph.behind(item)
            for container in containers(workload)
            for each in container.ports
        ]
        target = port.get("targetPort", port.get("port"))
        named = (
            each["name"] for each in declared if "name" in each and target in (each["name"], each["containerPort"])
        )
        value, origin = next(named, f"port-{port.get('port')}"), "each of a Service's several ports needs a name"
    if value is None:
        return finding
    return finding.handled(candidates=(Candidate((Edit("set", field, value),), origin, "proven"),))


@repairs("conflicting-fields")
def conflicting_fields(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    if not violation.allowed:
        return superfluous_field(snapshot, item, violation, finding)
    pair = [ObjectField(item.ref, (*violation.path[:-1], key)) for key in violation.allowed]
    older = [each for each in pair if not _is_laid_on_top(snapshot, each)]
    live = snapshot.graph.live.get(item.ref)
    if len(older) != 1 and live:
        older = [each for each in pair if live.get(*each.path) is not None]
    suspects = tuple(Suspect(each, "remove") for each in pair)
    if len(older) != 1:
        return replace(finding, suspects=suspects).handled(needs_evidence=True)
    origin = f"{older[0].path[-1]} is the earlier of the two, which the other was to replace"
    candidate = Candidate((Edit("remove", older[0]),), origin, "proven")
    return replace(finding, suspects=suspects).handled(candidates=(candidate,), needs_evidence=True)


def _is_laid_on_top(snapshot: Snapshot, field: ObjectField) -> bool:
    """Whether a patch, or a values file other than the chart's own, sets it."""
    workspace = snapshot.workspace
    if any(each.ref == field.ref and starts_with(each.path, field.path) for each in workspace.overrides()):
        return True
    place = workspace.locate(field.ref, field.path)
    name = posixpath.basename(place.file) if place else ""
    is_values = bool(place and place.file in workspace.files and "apiVersion:" not in workspace.text(place.file))
    return is_values and name != "values.yaml"


@repairs("removed-api")
def migration(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    if not violation.allowed:
        return finding.handled(
            abstention=f"{item.kind} was removed from Kubernetes, and nothing takes the same fields",
            next_steps=("Read the Kubernetes deprecation guide for what replaces it.",),
        )
    field, successor = ObjectField(item.ref, ("apiVersion",)), violation.allowed[0]
    edits = (Edit("set", field, successor), *_reshaped(item))
    # In policy/v1 an empty selector matches every pod of the namespace, where it used to match none.
    flips = item.kind == "PodDisruptionBudget" and item.get("spec", "selector") == {}
    candidate = Candidate(edits, f"{successor} is the version that serves {item.kind}", "guess" if flips else "proven")
    return finding.handled(candidates=(candidate,), needs_evidence=flips)


def _reshaped(item: Resource) -> Iterator[Edit]:
    def put(path: FieldPath, value: object) -> Edit:
        return Edit("set", ObjectField(item.ref, path), value)

    if item.kind in ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet") and not item.get("spec", "selector"):
        yield put(("spec", "selector"), {"matchLabels": pod_labels(item)})
    if item.kind == "Ingress":
        if "serviceName" in item.map("spec", "backend"):
            yield put(("spec", "backend"), _backend(item.map("spec", "backend")))
            yield Edit("rename", ObjectField(item.ref, ("spec", "backend")), "defaultBackend")
        for rule, _ in item.items("spec", "rules"):
            for path, route in item.items(*rule, "http", "paths"):
                if "serviceName" in item.map(*path, "backend"):
                    yield put((*path, "backend"), _backend(route["backend"]))
                if "pathType" not in route:
                    yield put((*path, "pathType"), "ImplementationSpecific")
    for path, metric in item.items("spec", "metrics") if item.kind == "HorizontalPodAutoscaler" else ():
        for old, new, kind in (
            ("targetAverageUtilization", "averageUtilization", "Utilization"),
            ("targetAverageValue", "averageValue", "AverageValue"),
        ):
            if old in item.map(*path, "resource"):
                yield put((*path, "resource", "target"), {"type": kind, new: metric["resource"][old]})
                yield Edit("remove", ObjectField(item.ref, (*path, "resource", old)))


def _backend(old: Json) -> Json:
    port = old.get("servicePort")
    return {"service": {"name": old["serviceName"], "port": {"number" if isinstance(port, int) else "name": port}}}
