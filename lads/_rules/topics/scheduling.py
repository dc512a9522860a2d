"""Pods that no node takes, and claims that no volume binds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lads._kube.names import by_likeness, is_same_name, is_slip, slip_for
from lads._kube.pods import Container, containers, replicas
from lads._rules.history import change_of, revisions
from lads._rules.registry import explains
from lads._rules.snapshot import Failure, Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, proven_if
from lads._values.incidents import Symptom
from lads._values.objects import MEBIBYTE, FieldPath, Ref, Resource, format_quantity, leaves, parse_quantity

# A number with a unit that is a thousand times too large, and what was meant.
_UNIT_SLIPS = {"cpu": (r"^(\d{2,})$", r"\1m"), "memory": (r"^(\d{2,})G(i?)$", r"\1M\2")}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@explains("unschedulable")
def too_large(failure: Failure) -> Iterator[Finding]:
    lacking = re.search(r"Insufficient ([\w./-]*\w)", failure.symptom.detail)
    if not lacking:
        return
    resource = lacking[1]
    container = max(containers(failure.workload), key=lambda each: each.amount("requests", resource))
    sizes = (parse_quantity(node.get("status", "allocatable", resource)) for node in failure.graph.of_kind("Node"))
    largest = max(filter(None, sizes), default=0.0)
    fields = [
        field for side in ("requests", "limits") if failure.value(field := container.field("resources", side, resource))
    ]
    candidates = list(_smaller(failure, container, fields, largest)) if fields and resource in _UNIT_SLIPS else []
    facts = [f"the largest node has {format_quantity(resource, largest)} of {resource}"] if largest else []
    facts += [candidate.origin for candidate in candidates if candidate.strength == "proven"]
    summary = f"no node has the {resource} that container {container.name} asks for"
    finding = failure.finding(
        "request-too-large", summary, candidates, facts=facts, suspects=map(Suspect, fields), needs_evidence=True
    )
    reason = f"nothing shows that it needs less {resource} than it asks for: the cluster lacks room"
    yield finding if candidates else finding.abstaining(reason, "kubectl describe nodes", layer="cluster")


def _about(values: Mapping[ObjectField, object], origin: str, strength: Strength = "likely") -> Candidate:
    amounts = {field: parse_quantity(value) or 0 for field, value in values.items()}
    return Candidate.setting(
        values, origin, strength, [Leeway(field, amount, 4 * amount) for field, amount in amounts.items()]
    )


def _smaller(
    failure: Failure, container: Container, fields: Sequence[ObjectField], largest: float
) -> Iterator[Candidate]:
    """From the last revision, from a slip of the unit, or from a twin that runs the same image."""
    resource = str(fields[0].path[-1])
    asked = container.amount("requests", resource)
    changes = [change for field in fields if (change := change_of(failure.graph, failure.workload, field))]
    if changes and (parse_quantity(changes[0].old) or asked) < asked:
        yield _about({change.field: change.old for change in changes}, changes[0].fact, proven_if(changes[0].worked))

    same_image = (each for each in failure.snapshot.siblings(container) if each.image == container.image)
    twins = [each for each in same_image if 0 < each.amount("requests", resource) < asked]
    slip, meant = _UNIT_SLIPS[resource]
    mended = {field: re.sub(slip, meant, text) for field in fields if re.match(slip, text := str(failure.value(field)))}
    if asked > largest and (amount := parse_quantity(mended.get(fields[0]))):
        if twin := next(
            (each for each in twins if amount / 4 <= each.amount("requests", resource) <= amount * 4), None
        ):
            yield _about(mended, _runs_with(twin, resource), proven_if(twin.amount("requests", resource) == amount))
        elif resource == "cpu" or amount >= 64 * MEBIBYTE:
            yield _about(mended, "the same number, in the unit that such a number usually has")
    for twin in twins[:1]:
        yield _about(
            {fields[0]: format_quantity(resource, twin.amount("requests", resource))}, _runs_with(twin, resource)
        )


def _runs_with(twin: Container, resource: str) -> str:
    values = (f"{side} {value}" for side in ("requests", "limits") if (value := twin.get("resources", side, resource)))
    return f"{twin.workload.ref} runs the same image with {resource} {', '.join(values)}"


@dataclass(frozen=True)
class _Demand:
    """A label that a node must have. In a nodeSelector, the key and the value are one field."""

    key: str
    key_field: ObjectField
    value_field: ObjectField


@explains("unschedulable")
def no_matching_node(failure: Failure) -> Iterator[Finding]:
    if "node affinity/selector" not in failure.symptom.detail:
        return
    labels = list(
        dict.fromkeys((key, str(value)) for node in failure.graph.of_kind("Node") for key, value in node.labels.items())
    )
    unmet = [each for each in _demands(failure) if (each.key, str(failure.value(each.value_field))) not in labels]
    candidates = [candidate for demand in unmet if (candidate := _nearest_label(failure, demand, labels))]
    facts = [f"node labels: {', '.join(map('='.join, labels[:12]))}"] if labels else []
    finding = failure.finding(
        "no-matching-node", "no node has the labels that the pod asks for", candidates, facts=facts, needs_evidence=True
    )
    reason = "no node has anything like those labels, and where a pod may run is a choice that lads does not undo"
    yield finding if candidates else finding.abstaining(reason, "kubectl get nodes --show-labels", layer="cluster")


def _demands(failure: Failure) -> Iterator[_Demand]:
    for key in failure.workload.map(*failure.pod_field("nodeSelector").path):
        yield _Demand(key, failure.pod_field("nodeSelector", key), failure.pod_field("nodeSelector", key))
    affinity = failure.pod_field("affinity", "nodeAffinity", _REQUIRED)
    for path, key in leaves(failure.value(affinity), affinity.path):
        if path[-1] == "key" and failure.workload.get(*path[:-1], "operator") == "In":
            yield _Demand(str(key), failure.field(*path), failure.field(*path[:-1], "values", 0))


def _nearest_label(failure: Failure, demand: _Demand, labels: Sequence[tuple[str, str]]) -> Candidate | None:
    wanted = str(failure.value(demand.value_field))
    values = [value for key, value in labels if key == demand.key]
    keys = [key for key, value in labels if value == wanted]
    if change := change_of(failure.graph, failure.workload, demand.value_field):
        return change.rollback
    if value := slip_for(wanted, values):
        strength = proven_if(is_same_name(wanted, value), "guess")
        return Candidate.setting({demand.value_field: value}, f"a node has the label {demand.key}={value}", strength)
    if key := slip_for(demand.key, keys) or next(iter(by_likeness(demand.key, keys, 0.6)), None):
        edit = Edit("rename" if demand.key_field == demand.value_field else "set", demand.key_field, key)
        # Kubernetes has moved its own labels from one of its domains to another.
        old, new = (re.sub(r"^[\w.-]*kubernetes\.io/", "kubernetes.io/", each) for each in (demand.key, key))
        return Candidate((edit,), f"a node has the label {key}={wanted}", proven_if(is_same_name(old, new), "guess"))
    if len(values) == 1:
        return Candidate.setting(
            {demand.value_field: values[0]}, f"every node with that label has {demand.key}={values[0]}", "guess"
        )
    return None


@explains("unschedulable")
def untolerated_taint(failure: Failure) -> Iterator[Finding]:
    """A toleration that nearly matches a taint was meant for it."""
    if not re.search("taint|were unschedulable|no nodes available", failure.symptom.detail):
        return
    taints = [taint for node in failure.graph.of_kind("Node") for _, taint in node.items("spec", "taints")]
    values = {
        failure.field(*path, part): taint[part]
        for path, toleration in failure.workload.items(*failure.pod_field("tolerations").path)
        for taint in taints
        if taint.get("key") == toleration.get("key") or is_slip(str(taint.get("key")), str(toleration.get("key")))
        for part in ("key", "value", "effect")
        if part in taint and toleration.get(part, taint[part]) != taint[part]
    }
    # Another key or value lets the pod onto nodes that are kept for somebody else.
    is_same = all(
        field.path[-1] == "effect" or is_same_name(str(failure.value(field)), str(new)) for field, new in values.items()
    )
    strength = proven_if(is_same, "guess")
    candidates = [Candidate.setting(values, "the taint that the nodes carry", strength)] if values else []
    finding = failure.finding("node-taint", "the nodes repel the pod", candidates)
    reason = "the nodes are tainted or cordoned against this pod, which is their owner's decision"
    yield finding if candidates else finding.abstaining(reason, "kubectl describe nodes", layer="cluster")


@explains("unschedulable")
def blocked_rollout(failure: Failure) -> Iterator[Finding]:
    """The old pods keep the new one off every node, and none of them may go before it is Ready."""
    workload, wanted = failure.workload, replicas(failure.workload)
    live, place = failure.graph.live.get(workload.ref), ("spec", "strategy", "rollingUpdate")
    spare = str(workload.get(*place, "maxUnavailable", default="25%"))
    if (
        workload.kind == "Deployment"
        and workload.get("spec", "strategy", "type") != "Recreate"
        and re.search("anti-affinity|free ports", failure.symptom.detail)
        and (spare == "0" or (spare.endswith("%") and wanted * float(spare[:-1] or 0) < 100))
        and any(is_ready for _, is_ready in revisions(failure.graph, workload)[:-1])
        and live
        and live.get("status", "readyReplicas") == wanted
    ):
        origin = f"all {wanted} of its pods fit, so the update goes on if one old pod may leave first"
        candidate = Candidate.setting({failure.field(*place, "maxUnavailable"): 1}, origin, "proven")
        yield failure.finding("blocked-rollout", "its old pods keep the new one out", [candidate], facts=[origin])


@explains("unschedulable")
def host_port_taken(failure: Failure) -> Iterator[Finding]:
    ports = (path for each in containers(failure.workload) for path, port in each.items("ports") if "hostPort" in port)
    edits = tuple(Edit("remove", failure.field(*path, "hostPort")) for path in ports)
    if edits and "free ports" in failure.symptom.detail:
        candidate = Candidate(edits, "a node gives a host port to only one pod")
        yield failure.finding("host-port-taken", "its host port is taken on every node", [candidate])


@explains("unschedulable")
def too_few_nodes(failure: Failure) -> Iterator[Finding]:
    required, preferred = (failure.pod_field("affinity", "podAntiAffinity", key) for key in (_REQUIRED, _PREFERRED))
    terms = [term for _, term in failure.workload.items(*required.path)]
    if terms and "anti-affinity" in failure.symptom.detail:
        edits = (
            *(Edit("add", preferred, {"weight": 100, "podAffinityTerm": term}) for term in terms),
            Edit("remove", required),
        )
        candidate = Candidate(edits, "there are fewer nodes than pods, so spreading can only be preferred")
        yield failure.finding(
            "too-few-nodes", "its pods may not share a node, and the nodes are too few", [candidate], narrow=False
        )


def claim_source(snapshot: Snapshot, claim: Ref) -> tuple[Resource, FieldPath] | None:
    """The object in the sources that holds this claim's spec: itself, or the StatefulSet that stamps it out."""
    if claim in snapshot.graph.sources:
        return snapshot.graph.sources[claim], ("spec",)
    for item in snapshot.graph.editable(snapshot.graph.of_kind("StatefulSet", claim.namespace)):
        for path, _ in item.items("spec", "volumeClaimTemplates"):
            if claim.name.startswith(f"{item.get(*path, 'metadata', 'name')}-{item.name}-"):
                return item, (*path, "spec")
    return None


def unbound_claim(snapshot: Snapshot, symptom: Symptom) -> Finding:
    summary = f"{symptom.ref} finds no volume"
    found = claim_source(snapshot, symptom.ref)
    free = [each for each in snapshot.graph.of_kind("PersistentVolume") if not each.get("spec", "claimRef")]
    candidates = [each for volume in free if found and (each := _fit(*found, volume))]
    if not found or not candidates:
        reason = "no free volume comes close to the claim, and nothing provisions one"
        steps = ("kubectl get storageclass,persistentvolume",)
        return Finding(symptom.ref, "claim-unbound", summary, (symptom.detail,), layer="cluster").handled(
            abstention=reason, next_steps=steps
        )
    suspects = tuple(Suspect(edit.target) for edit in candidates[0].edits)
    evidence = (symptom.detail, candidates[0].origin)
    return Finding(found[0].ref, "claim-unbound", summary, evidence, suspects).handled(
        candidates=tuple(candidates[:2]), needs_evidence=True
    )


def _fit(holder: Resource, spec: FieldPath, volume: Resource) -> Candidate | None:
    """The one thing that keeps the claim from this volume."""
    wanted: dict[FieldPath, object] = {}
    if (holder.get(*spec, "storageClassName") or "") != (offered := volume.get("spec", "storageClassName") or ""):
        wanted["storageClassName",] = offered
    if not set(holder.get(*spec, "accessModes") or ()) <= set(modes := volume.get("spec", "accessModes") or []):
        wanted["accessModes",] = modes[:1]
    size = volume.get("spec", "capacity", "storage")
    if (parse_quantity(holder.get(*spec, "resources", "requests", "storage")) or 0) > (parse_quantity(size) or 0):
        wanted["resources", "requests", "storage"] = size
    if len(wanted) != 1:
        return None
    [(path, value)] = wanted.items()
    origin = f"{volume.ref} is free, and fits but for its {path[-1]}: {value}"
    return Candidate(
        (Edit("set", ObjectField(holder.ref, (*spec, *path)), value),),
        origin,
        proven_if(is_same_name(str(holder.get(*spec, *path)), offered), "guess")
        if path == ("storageClassName",)
        else "likely",
    )
