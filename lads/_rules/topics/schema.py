"""Fields, values and API versions that the API server refuses. Each is rewritten so that it means what it meant."""

import base64
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from lads._kube.names import by_likeness, host_of, is_same_name, is_slip, slip_for
from lads._kube.pods import pod_labels
from lads._rules.registry import repairs
from lads._rules.settings import backends, field_of, mounted_volumes, target_ports
from lads._rules.snapshot import InvalidField
from lads._rules.topics.manifests import merged_containers
from lads._sources.workspace import Workspace
from lads._values.edits import Edit, ObjectField, edited
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Suspect, likely_if, proven_if
from lads._values.objects import ABSENT, FieldPath, Json, Resource, leaves, parse_quantity, starts_with

_MOVE_DISTANCE = 4
_UNFILLED = re.compile(r"\$[{(A-Z]|\{\{|<.+>|__\w+__|%\w+%|(?i:change.?me|replace|placeholder|todo|\byour\W)")
"""A placeholder that a pipeline or a person was to fill in. In a valid form it would only hide that."""
_BYTE_UNITS = {f"{prefix}{rest}": f"{prefix.upper()}i" for prefix in "kmgt" for rest in ("", "b", "i", "ib")}
_CPU_UNITS = {**dict.fromkeys(("core", "cores", "cpu", "vcpu"), ""), **dict.fromkeys(("m", "millicores"), "m")}
_OLD_METRIC_TARGETS = {
    "targetAverageUtilization": ("Utilization", "averageUtilization"),
    "targetAverageValue": ("AverageValue", "averageValue"),
}


def _is_valid(invalid: InvalidField, path: FieldPath, *edits: Edit) -> bool:
    """Whether the edits leave nothing wrong at or under `path`, the place that they fill."""
    body = invalid.item.body
    try:
        for edit in edits:
            assert isinstance(edit.target, ObjectField)
            body = edited(body, edit.target.path, edit)
    except EditError:
        return False
    return not any(starts_with(each.path, path) for each in invalid.snapshot.validate(Resource(invalid.item.ref, body)))


def _if_it_passes(invalid: InvalidField, origin: str, *edits: Edit) -> Iterator[Finding]:
    snapshot, code = invalid.snapshot, invalid.violation.code
    after, before = snapshot.applied(*edits), sum(each.code == code for each in snapshot.violations)
    if after and sum(each.code == code for each in snapshot.judge(after)) < before:
        yield invalid.finding(Candidate(edits, origin, "proven"))


@repairs("unknown-field")
def unknown_field(invalid: InvalidField) -> Iterator[Finding]:
    item, field, (*parent, key) = invalid.item, invalid.field, invalid.path
    free = [name for name in invalid.allowed if name not in item.map(*parent)]
    if slip := slip_for(str(key), free):
        cures = [Candidate.of(Edit("rename", field, slip), f"{slip} is the field's name in the API", "proven")]
    else:
        homes = [home for home in _homes(invalid) if item.get(*home, default=ABSENT) is ABSENT][:4]
        moves = {home: (Edit("set", field_of(item, *home), invalid.value), Edit("remove", field)) for home in homes}
        valid = [edits for home, edits in moves.items() if _is_valid(invalid, home, *edits)]
        origin = f"the API has {key} at another level"
        cures = [Candidate(edits, origin, proven_if(len(valid) == 1, "guess")) for edits in valid]
    for name in [] if cures else by_likeness(str(key), free, 0.6)[:2]:
        if _is_valid(invalid, (*parent, name), edit := Edit("rename", field, name)):
            cures.append(Candidate.of(edit, f"{name} is the nearest field that takes this value", "guess"))
    yield invalid.finding(*cures, suspects=[Suspect(field, "rename")], narrow=bool(slip))


def _homes(invalid: InvalidField) -> list[FieldPath]:
    """The nearest places in the object where the API has a field of this name."""
    item, parent, key = invalid.item, invalid.path[:-1], invalid.path[-1]

    def children(place: FieldPath) -> tuple[str, ...]:
        field = invalid.snapshot.schemas.field(item.api_version, item.kind, place)
        return field.children if field and "array" not in field.types else ()

    def distance(place: FieldPath) -> int:
        shared = max(depth for depth in range(len(place) + 1) if place[:depth] == parent[:depth])
        return sum(isinstance(step, str) for step in (*place[shared:], *parent[shared:]))

    others = [leaf for leaf, _ in leaves(item.body) if not starts_with(leaf, invalid.path)]
    present = {leaf[:depth] for leaf in (*others, invalid.path) for depth in range(len(leaf))}
    near = [place for place in present if distance(place) <= _MOVE_DISTANCE and place[:1] != ("status",)]
    unwritten = [
        (*place, name) for place in near for name in ("securityContext", "resources") if name in children(place)
    ]
    homes = {place for place in (*near, *unwritten) if key in children(place)}
    nearest = min(map(distance, homes), default=0)
    return sorted(((*place, key) for place in homes if distance(place) == nearest), key=str)


@repairs("wrong-type")
def wrong_type(invalid: InvalidField) -> Iterator[Finding]:
    origin = f"the same value, as the {' or '.join(invalid.allowed)} that the API takes"
    for value in _conversions(invalid):
        if _is_valid(invalid, invalid.path, edit := Edit("set", invalid.field, value)):
            yield invalid.finding(Candidate.of(edit, origin, "proven"), needs_evidence=True)


def _conversions(invalid: InvalidField) -> Iterator[Any]:
    value, types, key = invalid.value, invalid.allowed, invalid.path[-1]
    if "string" in types and isinstance(value, bool | int | float):
        # YAML reads `yes` as true, `0755` as 493 and `1.10` as 1.1. The string that was meant is the one typed.
        pattern = rf"{re.escape(key)}[\"']?:\s+([\w.:+-]+)" if isinstance(key, str) else r"^\s*- ([\w.:+-]+)\s*$"
        typed = re.search(pattern, invalid.snapshot.source_line(invalid.field).split(" #")[0])
        yield typed[1] if typed else str(value).lower()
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
        yield {name: each for entry in value for name, each in entry.items()}
    if "object" in types and isinstance(value, str | int):
        yield from ({"name": value}, {"containerPort": value})
        if pair := re.fullmatch(r"(\w+)=(.*)", str(value)):
            yield {"name": pair[1], "value": pair[2]}


@repairs("unknown-kind", "bad-enum", "unknown-volume")
def nearest_allowed(invalid: InvalidField) -> Iterator[Finding]:
    value, allowed, code = str(invalid.item.get(*invalid.path, default="")), invalid.allowed, invalid.violation.code
    if code == "unknown-volume":
        # A volume that another mount uses is no stand-in for one that was never written.
        spare = [name for name in allowed if name not in mounted_volumes(invalid.item)]
        meant = next((name for name in allowed if is_same_name(value, name)), spare[0] if len(spare) == 1 else None)
    else:
        meant = slip_for(value, allowed) or (allowed[0] if len(allowed) == 1 and code != "unknown-kind" else None)
    options = [meant] if meant else by_likeness(value, allowed, 0.9 * (code == "unknown-kind"))[:2]
    # Either restart policy that a Job takes will do. Elsewhere, the choice changes what the object does.
    any_will_do = invalid.path[-1] == "restartPolicy"
    origin, strength = f"Kubernetes takes only {', '.join(allowed)} there", proven_if(meant, likely_if(any_will_do))
    cures = (Candidate.setting({invalid.field: name}, origin, strength) for name in options)
    yield invalid.finding(*cures, needs_evidence=not any_will_do)


@repairs("missing-field")
def missing_field(invalid: InvalidField) -> Iterator[Finding]:
    item, parent, key = invalid.item, invalid.path[:-1], invalid.path[-1]

    def filled(value: object, origin: str) -> Finding:
        return invalid.finding(Candidate.setting({invalid.field: value}, origin, "proven"))

    if not parent and (slip := next((name for name in item.body if is_slip(str(name), str(key))), None)):
        edit = Edit("rename", field_of(item, slip), key)
        yield invalid.finding(Candidate.of(edit, f"{key} is the field's name in the API", "proven"))
    elif key == "image":
        yield invalid.finding(*merged_containers(invalid.snapshot, item))
    elif invalid.path == ("spec", "selector") and pod_labels(item):
        yield filled(
            {"matchLabels": pod_labels(item)}, "the pods' own labels, which older API versions took by default"
        )
    elif key == "pathType":
        yield filled("ImplementationSpecific", "what older API versions took by default")
    elif key == "name" and item.kind == "Service":
        named = (port for each in backends(invalid.graph, item) for port in each.ports if "name" in port)
        names = (
            port["name"] for port in named if target_ports(item).get(parent) in (port["name"], port["containerPort"])
        )
        name = next(names, f"port-{item.get(*parent, 'port')}")
        yield filled(name, "each of a Service's several ports needs a name")


@repairs("conflicting-fields")
def conflicting_fields(invalid: InvalidField) -> Iterator[Finding]:
    item, path = invalid.item, invalid.path
    if not invalid.allowed:
        # A strategy's type, or a toleration's operator, leaves it with no use.
        if path[-2:] == ("strategy", "rollingUpdate") or (path[-3:-2], path[-1]) == (("tolerations",), "value"):
            yield from _if_it_passes(invalid, f"{path[-1]} has no use there", Edit("remove", invalid.field))
        return
    pair = [field_of(item, *path[:-1], key) for key in invalid.allowed]
    older = [each for each in pair if not _is_laid_on_top(invalid.snapshot.workspace, each)]
    if len(older) != 1 and (live := invalid.graph.live.get(item.ref)):
        older = [each for each in pair if live.get(*each.path) is not None]
    finding = invalid.finding(suspects=(Suspect(each, "remove") for each in pair), needs_evidence=True)
    if len(older) == 1:
        origin = f"{older[0].path[-1]} is the earlier of the two, which the other was to replace"
        finding = finding.offering(Candidate.of(Edit("remove", older[0]), origin, "proven"))
    yield finding


def _is_laid_on_top(workspace: Workspace, field: ObjectField) -> bool:
    """Whether a patch, or a values file other than the chart's own, sets it."""
    if any(each.ref == field.ref and starts_with(each.path, field.path) for each in workspace.overrides()):
        return True
    file = place.file if (place := workspace.locate(field.ref, field.path)) else ""
    is_values = file in workspace.files and "apiVersion:" not in workspace.text(file)
    return is_values and posixpath.basename(file) != "values.yaml"


@repairs("removed-api")
def removed_api(invalid: InvalidField) -> Iterator[Finding]:
    item = invalid.item
    if not invalid.allowed:
        reason = f"{item.kind} was removed from Kubernetes, and nothing takes the same fields"
        step = "Read the Kubernetes deprecation guide for what replaces it."
        yield invalid.finding().abstaining(reason, step, layer="manifest")
        return
    edits = (Edit("set", field_of(item, "apiVersion"), invalid.allowed[0]), *_reshaped(item))
    # In policy/v1 an empty selector matches every pod of the namespace, where it used to match none.
    flips = item.kind == "PodDisruptionBudget" and item.get("spec", "selector") == {}
    origin = f"{invalid.allowed[0]} is the version that serves {item.kind}"
    yield invalid.finding(Candidate(edits, origin, "guess" if flips else "proven"), needs_evidence=flips)


def _reshaped(item: Resource) -> Iterator[Edit]:
    at = partial(field_of, item)
    if item.kind in ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet") and not item.get("spec", "selector"):
        yield Edit("set", at("spec", "selector"), {"matchLabels": pod_labels(item)})
    elif item.kind == "Ingress":
        if "serviceName" in item.map("spec", "backend"):
            yield Edit("set", at("spec", "backend"), _backend(item.map("spec", "backend")))
            yield Edit("rename", at("spec", "backend"), "defaultBackend")
        for path, route in (
            each for rule, _ in item.items("spec", "rules") for each in item.items(*rule, "http", "paths")
        ):
            if "serviceName" in item.map(*path, "backend"):
                yield Edit("set", at(*path, "backend"), _backend(route["backend"]))
            if "pathType" not in route:
                yield Edit("set", at(*path, "pathType"), "ImplementationSpecific")
    elif item.kind == "HorizontalPodAutoscaler":
        for path, metric in item.items("spec", "metrics"):
            for old, (kind, new) in _OLD_METRIC_TARGETS.items():
                if old in item.map(*path, "resource"):
                    yield Edit("set", at(*path, "resource", "target"), {"type": kind, new: metric["resource"][old]})
                    yield Edit("remove", at(*path, "resource", old))


def _backend(old: Json) -> Json:
    port = old.get("servicePort")
    return {"service": {"name": old["serviceName"], "port": {"number" if isinstance(port, int) else "name": port}}}


@repairs("bad-name")
def bad_name(invalid: InvalidField) -> Iterator[Finding]:
    """From the least change to the most. Which words of a long name to drop is left to the model."""
    name = str(invalid.value)
    if invalid.path == ("metadata", "namespace") or _UNFILLED.search(name):
        return
    dashed = re.sub(r"[^\w.-]+", "-", name).strip("-_.")
    lowered = re.sub(r"[_-]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", dashed)).lower()
    spellings = [host_of(name)] if invalid.path[-1] == "host" else [dashed, lowered, lowered.replace(".", "-")]
    for each in dict.fromkeys(each for each in spellings if each and each != name):
        yield from _if_it_passes(invalid, "the same name, as Kubernetes spells one", Edit("set", invalid.field, each))


@repairs("bad-path")
def bad_path(invalid: InvalidField) -> Iterator[Finding]:
    path = str(invalid.value or "")
    edit = Edit("set", invalid.field, path.lstrip("/") if invalid.path[-1] == "subPath" else f"/{path}")
    yield from _if_it_passes(invalid, "the same path, with the start that this field takes", edit)


@repairs("out-of-range")
def out_of_range(invalid: InvalidField) -> Iterator[Finding]:
    if len(invalid.allowed) == 1:
        edit = Edit("set", invalid.field, int(invalid.allowed[0]))
        yield from _if_it_passes(invalid, "the only value that Kubernetes takes there", edit)
    elif invalid.path[-1] in ("mode", "defaultMode") and re.fullmatch(r"[0-7]{3}", written := str(invalid.value)):
        edit = Edit("set", invalid.field, int(written, 8))
        yield from _if_it_passes(invalid, f"{written} is read as decimal, and the octal mode was meant", edit)


@repairs("bad-schedule")
def bad_schedule(invalid: InvalidField) -> Iterator[Finding]:
    """Quartz and Spring begin with the seconds and may end with the year, and Unix cron has a Sunday at 7 too."""
    parts = str(invalid.value).split()
    if len(parts) == 7 and parts[-1] == "*":
        parts.pop()
    # Quartz counts the days of the week from 1 and Spring from 0, and nothing says which a number is.
    if len(parts) == 6 and parts[0].isdigit() and not re.search(r"\d", parts[-1]):
        parts.pop(0)
    if len(parts) == 5:
        parts[4] = re.sub(r"\b([1-6])-7\b", r"\1-6,0", re.sub(r"(?<![\d/-])7\b", "0", parts[4]))
        edit = Edit("set", invalid.field, " ".join(parts))
        yield from _if_it_passes(invalid, "the same times, in the five fields that Kubernetes takes", edit)


@repairs("bad-base64")
def plain_secret(invalid: InvalidField) -> Iterator[Finding]:
    """Plain text under `data`. A word such as admin123 is valid base64 by chance, and is plain text all the same."""
    item, data = invalid.item, invalid.item.map("data")
    plain = {key: value for key, value in data.items() if not _encodes_text(str(value))}
    if item.kind != "Secret" or invalid.path[0] != "data" or invalid.path[-1] not in plain:
        return
    # A long run of base64's letters is a damaged encoding, or one of binary data, and only its owner knows which.
    if any(
        _UNFILLED.search(each) or re.fullmatch(r"[A-Za-z0-9+/\s]{40,}=*", each) for each in map(str, plain.values())
    ):
        return
    if len(plain) == len(data) and item.get("stringData") is None:
        edits = [Edit("rename", field_of(item, "data"), "stringData")]
    else:
        edits = [Edit("set", field_of(item, "stringData", key), value) for key, value in plain.items()]
        edits += [Edit("remove", field_of(item, "data", key)) for key in plain]
    yield from _if_it_passes(invalid, "stringData takes the text as it is", *edits)


def _encodes_text(value: str) -> bool:
    try:
        text = base64.b64decode(value.strip() + "==").decode()
    except ValueError:
        return False
    return bool(re.fullmatch(r"[A-Za-z0-9+/\s]*=*", value.strip())) and "".join(text.split()).isprintable()


@repairs("bad-quantity")
def bad_quantity(invalid: InvalidField) -> Iterator[Finding]:
    written = re.fullmatch(r"([\d.]+)\s*([a-z]+)", str(invalid.value).strip().lower())
    units = _CPU_UNITS if str(invalid.path[-1]).endswith("cpu") else _BYTE_UNITS
    if written and written[2] in units:
        values = {invalid.field: written[1] + units[written[2]]}
        cure = Candidate.setting(values, "the same amount, in a unit that Kubernetes knows", "proven")
        yield invalid.finding(cure, needs_evidence=True)


@repairs("request-above-limit")
def request_above_limit(invalid: InvalidField) -> Iterator[Finding]:
    *resources, _, name = invalid.path
    request, limit = invalid.field, field_of(invalid.item, *resources, "limits", name)
    asked, allowed = invalid.value, invalid.item.get(*limit.path)
    slips = {request: re.sub(r"Gi$", "Mi", str(asked)), limit: re.sub(r"(?<=\d)m?$", "Mi", str(allowed))}
    cures = []
    for field, value in ({request: f"{asked}m"} if name == "cpu" else slips).items():
        low, high = map(parse_quantity, (value, allowed) if field is request else (asked, value))
        if low and high and high / 16 <= low <= high:
            cures.append(Candidate.setting({field: value}, "the same number in the unit that its partner uses"))
    cures.append(Candidate.setting({limit: asked}, "a limit may not be below the request"))
    cures.append(Candidate.setting({request: allowed}, "a request may not be above the limit"))
    yield invalid.finding(*cures, suspects=(Suspect(request), Suspect(limit)))
