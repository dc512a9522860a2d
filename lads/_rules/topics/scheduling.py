"""Pods that no node takes or may leave, nodes that are down, and claims that no volume binds."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import matches, references
from lads._kube.names import by_likeness, is_same_name, is_slip, slip_for
from lads._kube.pods import Container, containers, owner, pod_labels, replicas
from lads._kube.status import condition
from lads._rules.cluster import SETTLING_SECONDS, Alarm, ClusterState
from lads._rules.logs import quote
from lads._rules.registry import Clue, explains, scans
from lads._rules.settings import field_of
from lads._rules.snapshot import Failure, change_of, revisions
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, proven_if, suspects_of
from lads._values.incidents import Symptom
from lads._values.objects import (
    MEBIBYTE,
    FieldPath,
    Json,
    Ref,
    Resource,
    format_quantity,
    leaves,
    multimap,
    parse_quantity,
)

SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
DESCRIBE_NODES = "kubectl describe nodes"
INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
# A number with a unit that is a thousand times too large, and what was meant.
_UNIT_SLIPS = {"cpu": (r"^(\d{2,})$", r"\1m"), "memory": (r"^(\d{2,})G(i?)$", r"\1M\2")}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_HEALTH_TAINT = re.compile(r"node\.kubernetes\.io/(?:unreachable|not-ready|network-unavailable|\w+-pressure)")


def largest_node(graph: Graph, resource: str) -> float:
    sizes = (parse_quantity(node.get("status", "allocatable", resource)) or 0 for node in graph.of_kind("Node"))
    return max(sizes, default=0)


@explains("unschedulable")
def request_too_large(failure: Failure) -> Iterator[Finding]:
    if not (lacking := INSUFFICIENT.search(failure.detail)):
        return
    resource, largest = lacking[1], largest_node(failure.graph, lacking[1])
    container = max(containers(failure.workload), key=lambda each: each.amount("requests", resource))
    fields = list(
        filter(failure.value, (container.field("resources", side, resource) for side in ("requests", "limits")))
    )
    cures = list(_smaller(failure, container, fields, largest)) if fields and resource in _UNIT_SLIPS else []
    facts = [f"the largest node has {format_quantity(resource, largest)} of {resource}"] if largest else []
    facts += [each.origin for each in cures if each.strength == "proven"]
    summary, suspects = f"no node has the {resource} that container {container.name} asks for", map(Suspect, fields)
    finding = failure.finding("request-too-large", summary, *cures, facts=facts, suspects=suspects, needs_evidence=True)
    reason = f"nothing shows that it needs less {resource} than it asks for: the cluster lacks room"
    yield finding if cures else finding.abstaining(reason, DESCRIBE_NODES, layer="cluster")


def _smaller(failure: Failure, container: Container, fields: list[ObjectField], largest: float) -> Iterator[Candidate]:
    """From the last revision, from a slip of the unit, or from a twin that runs the same image."""
    resource = str(fields[0].path[-1])
    asked = container.amount("requests", resource)
    changed = [change for field in fields if (change := change_of(failure.graph, field))]
    if changed and (parse_quantity(changed[0].old) or asked) < asked:
        yield _about({change.field: change.old for change in changed}, changed[0].fact, proven_if(changed[0].worked))

    same_image = (each for each in failure.snapshot.siblings(container) if each.image == container.image)
    twins = [(need, each) for each in same_image if 0 < (need := each.amount("requests", resource)) < asked]
    slip, meant = _UNIT_SLIPS[resource]
    mended = {field: re.sub(slip, meant, text) for field in fields if re.match(slip, text := str(failure.value(field)))}
    if asked > largest and (amount := parse_quantity(mended.get(fields[0]))):
        if near := [(need, twin) for need, twin in twins if amount / 4 <= need <= amount * 4]:
            yield _about(mended, _runs_with(near[0][1], resource), proven_if(near[0][0] == amount))
        elif resource == "cpu" or amount >= 64 * MEBIBYTE:
            yield _about(mended, "the same number, in the unit that such a number usually has")
    for need, twin in twins[:1]:
        yield _about({fields[0]: format_quantity(resource, need)}, _runs_with(twin, resource))


def _about(values: Mapping[ObjectField, object], origin: str, strength: Strength = "likely") -> Candidate:
    amounts = {field: parse_quantity(value) or 0 for field, value in values.items()}
    leeway = [Leeway(field, amount, 4 * amount) for field, amount in amounts.items()]
    return Candidate.setting(values, origin, strength, leeway)


def _runs_with(twin: Container, resource: str) -> str:
    values = (f"{side} {value}" for side in ("requests", "limits") if (value := twin.get("resources", side, resource)))
    return f"{twin.workload.ref} runs the same image with {resource} {', '.join(values)}"


@explains("unschedulable")
def no_matching_node(failure: Failure) -> Iterator[Finding]:
    if "node affinity/selector" not in failure.detail:
        return
    nodes = failure.graph.of_kind("Node")
    labels = list(dict.fromkeys((key, str(value)) for node in nodes for key, value in node.labels.items()))
    cures = [cure for demand in _demands(failure) if (cure := _nearest_label(failure, *demand, labels))]
    facts = [f"node labels: {', '.join(map('='.join, labels[:12]))}"] if labels else []
    summary = "no node has the labels that the pod asks for"
    finding = failure.finding("no-matching-node", summary, *cures, facts=facts, needs_evidence=True)
    reason = "no node has anything like those labels, and where a pod may run is a choice that lads does not undo"
    yield finding if cures else finding.abstaining(reason, "kubectl get nodes --show-labels", layer="cluster")


def _demands(failure: Failure) -> Iterator[tuple[str, ObjectField, ObjectField]]:
    """Each label that a node must have: its key, and the fields of key and value, which in a nodeSelector are one."""
    for key in failure.workload.map(*failure.pod_field("nodeSelector").path):
        yield key, failure.pod_field("nodeSelector", key), failure.pod_field("nodeSelector", key)
    affinity = failure.pod_field("affinity", "nodeAffinity", _REQUIRED)
    for path, key in leaves(failure.value(affinity), affinity.path):
        if path[-1] == "key" and failure.workload.get(*path[:-1], "operator") == "In":
            yield str(key), failure.field(*path), failure.field(*path[:-1], "values", 0)


def _nearest_label(
    failure: Failure, key: str, key_field: ObjectField, field: ObjectField, labels: list[tuple[str, str]]
) -> Candidate | None:
    wanted = str(failure.value(field))
    values, keys = [value for name, value in labels if name == key], [name for name, value in labels if value == wanted]
    if wanted in values:
        return None
    if change := change_of(failure.graph, field):
        return change.rollback
    if value := slip_for(wanted, values):
        strength = proven_if(is_same_name(wanted, value), "guess")
        return Candidate.setting({field: value}, f"a node has the label {key}={value}", strength)
    if other := slip_for(key, keys) or next(iter(by_likeness(key, keys, 0.6)), None):
        edit = Edit("rename" if key_field == field else "set", key_field, other)
        # Kubernetes has moved its own labels from one of its domains to another.
        old, new = (re.sub(r"^[\w.-]*kubernetes\.io/", "kubernetes.io/", each) for each in (key, other))
        return Candidate.of(edit, f"a node has the label {other}={wanted}", proven_if(is_same_name(old, new), "guess"))
    if len(values) == 1:
        return Candidate.setting({field: values[0]}, f"every node with that label has {key}={values[0]}", "guess")
    return None


@explains("unschedulable")
def untolerated_taint(failure: Failure) -> Iterator[Finding]:
    """A toleration that nearly matches a taint was meant for it."""
    if not re.search("taint|were unschedulable|no nodes available", failure.detail):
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
    named = (field for field in values if field.path[-1] != "effect")
    is_same = all(is_same_name(str(failure.value(field)), str(values[field])) for field in named)
    cure = Candidate.setting(values, "the taint that the nodes carry", proven_if(is_same, "guess"))
    finding = failure.finding("node-taint", "the nodes repel the pod")
    reason = "the nodes are tainted or cordoned against this pod, which is their owner's decision"
    yield finding.offering(cure) if values else finding.abstaining(reason, DESCRIBE_NODES, layer="cluster")


@explains("unschedulable")
def blocked_rollout(failure: Failure) -> Iterator[Finding]:
    """The old pods keep the new one off every node, and none of them may go before it is Ready."""
    workload, wanted, live = failure.workload, replicas(failure.workload), failure.graph.live.get(failure.workload.ref)
    is_rolling = workload.kind == "Deployment" and workload.get("spec", "strategy", "type") != "Recreate"
    if not (is_rolling and live and re.search("anti-affinity|free ports", failure.detail)):
        return
    field = failure.field("spec", "strategy", "rollingUpdate", "maxUnavailable")
    spare = str(workload.get(*field.path, default="25%"))
    none_may_go = spare == "0" or (spare.endswith("%") and wanted * float(spare[:-1] or 0) < 100)
    has_old_pods = any(is_ready for _, is_ready in revisions(failure.graph, workload)[:-1])
    if none_may_go and has_old_pods and live.get("status", "readyReplicas") == wanted:
        origin = f"all {wanted} of its pods fit, so the update goes on if one old pod may leave first"
        cure = Candidate.setting({field: 1}, origin, "proven")
        yield failure.finding("blocked-rollout", "its old pods keep the new one out", cure, facts=[origin])


@explains("unschedulable")
def host_port_taken(failure: Failure) -> Iterator[Finding]:
    ports = (path for each in containers(failure.workload) for path, port in each.items("ports") if "hostPort" in port)
    edits = [Edit("remove", failure.field(*path, "hostPort")) for path in ports]
    if edits and "free ports" in failure.detail:
        cure = Candidate.of(edits, "a node gives a host port to only one pod")
        yield failure.finding("host-port-taken", "its host port is taken on every node", cure)


@explains("unschedulable")
def too_few_nodes(failure: Failure) -> Iterator[Finding]:
    required, preferred = (failure.pod_field("affinity", "podAntiAffinity", key) for key in (_REQUIRED, _PREFERRED))
    terms = [{"weight": 100, "podAffinityTerm": term} for _, term in failure.workload.items(*required.path)]
    if terms and "anti-affinity" in failure.detail:
        edits = (*(Edit("add", preferred, term) for term in terms), Edit("remove", required))
        cure = Candidate(edits, "there are fewer nodes than pods, so spreading can only be preferred")
        summary = "its pods may not share a node, and the nodes are too few"
        yield failure.finding("too-few-nodes", summary, cure, narrow=False)


@scans()
def troubled_nodes(cluster: ClusterState) -> Iterator[Alarm]:
    pods = ((root, pod) for root, own in cluster.pods.items() for pod in own)
    stranded = multimap((node.ref, root) for root, pod in pods if (node := cluster.dead_node(pod)))
    for node in filter(_troubles, cluster.graph.of_kind("Node")):
        ref, bad, affected = node.ref, _troubles(node), tuple(sorted(set(stranded.get(node.ref, ()))))
        facts = (f"{each['type']} is {each['status']}: {each.get('message') or each.get('reason')}" for each in bad)
        fault, summary = "node-not-ready", f"{ref} is not Ready"
        if condition(node, "Ready"):
            fault, summary = "node-pressure", f"{ref} reports {', '.join(each['type'] for each in bad)}"
        finding = Finding(ref, fault, summary, tuple(map(quote, facts)), layer="cluster", affected=affected)
        is_joining = cluster.age(node) < SETTLING_SECONDS and all(each.kind == "DaemonSet" for each in affected)
        yield Alarm(finding, quiet=is_joining or (bool(cluster.namespace) and not affected))
        for workload in affected:
            yield Alarm(Finding(workload, fault, f"{workload} has pods on {ref}", layer="cluster"), (ref,), quiet=True)


def _troubles(node: Resource) -> list[Json]:
    found = (condition(node, "Ready", "False"), condition(node, "Ready", "Unknown"))
    return [each for each in (*found, *(condition(node, kind) for kind in _PRESSURES)) if each]


def nodes_and_claims(cluster: ClusterState, symptom: Symptom, pod: Resource | None) -> tuple[Ref, ...]:
    """Those whose trouble would explain why a pod was evicted, finds no place, or cannot mount a volume."""
    nodes = cluster.graph.of_kind("Node")
    troubled = [node.ref for node in nodes if _troubles(node)] if symptom.code in ("evicted", "unschedulable") else []
    if symptom.code == "evicted":
        is_own_doing = "limit" in symptom.detail
        return tuple(ref for ref in troubled if pod and ref.name == pod.get("spec", "nodeName") and not is_own_doing)
    needs = references(pod) if pod and symptom.code in ("unschedulable", "mount-failed") else ()
    claims = [each.target for each in needs if each.target.kind == "PersistentVolumeClaim"]
    lost = [node.ref for node in map(cluster.dead_node, cluster.pods.get(symptom.ref, ())) if node and troubled]
    reasons = re.split(r", (?=\d)", symptom.detail.partition("available: ")[2])
    has_no_other_reason = all(map(_HEALTH_TAINT.search, reasons)) or len(troubled) == len(nodes)
    return (*claims, *(lost or (troubled if has_no_other_reason else ())))


@scans(by=Clue.TIMING)
def disruption_budgets(cluster: ClusterState) -> Iterator[Alarm]:
    """A budget that an operator made is left alone: it blocks evictions on purpose, and moves the pod itself."""
    graph = cluster.graph
    for budget in (
        each for each in graph.everywhere("PodDisruptionBudget") if cluster.sees_workloads and not owner(each)
    ):
        ref, selector = budget.ref, budget.get("spec", "selector")
        workloads = graph.workloads(ref.namespace) if selector is not None else []
        pods = [pod for item in workloads for pod in cluster.pods.get(item.ref, ()) if matches(selector, pod.labels)]
        templates = [item for item in workloads if matches(selector, pod_labels(item))]
        scaled = {item.ref: replicas(item) for item in templates if item.kind in SCALABLE}
        expected = sum(scaled.values()) + sum(graph.root(pod) not in scaled for pod in pods)
        key = "minAvailable" if "minAvailable" in budget.map("spec") else "maxUnavailable"
        written = budget.get("spec", key, default=1)
        if not pods and not templates:
            fact = f"no pod or workload matches {selector}"
            yield Alarm(Finding(ref, "selects-nothing", f"{ref} selects no pods", (fact,)))
        elif pods:
            count = math.ceil(int(written[:-1]) * expected / 100) if isinstance(written, str) else written
            if count >= expected if key == "minAvailable" else count == 0:
                summary = f"{ref} allows no eviction even when every pod is healthy, so a drain never ends"
                yield Alarm(Finding(ref, "blocks-evictions", summary, (f"{key} is {written}, of {expected} pods",)))


def _claim_template(workloads: Iterable[Resource], claim: Ref) -> tuple[Resource, FieldPath] | None:
    """The StatefulSet that stamps this claim out, and the place of its spec there."""
    for item in workloads:
        for path, _ in item.items("spec", "volumeClaimTemplates"):
            if re.fullmatch(re.escape(f"{item.get(*path, 'metadata', 'name')}-{item.name}-") + r"\d+", claim.name):
                return item, (*path, "spec")
    return None


def claim_source(graph: Graph, claim: Ref) -> tuple[Resource, FieldPath] | None:
    """The object in the sources that holds this claim's spec, and its place."""
    if claim in graph.sources:
        return graph.sources[claim], ("spec",)
    return _claim_template(graph.editable(graph.of_kind("StatefulSet", claim.namespace)), claim)


def unbound_claim(graph: Graph, symptom: Symptom) -> Finding:
    finding = Finding(symptom.ref, "claim-unbound", f"{symptom.ref} finds no volume", (symptom.detail,))
    source = claim_source(graph, symptom.ref)
    free = (each for each in graph.of_kind("PersistentVolume") if not each.get("spec", "claimRef"))
    if source and (cures := [cure for volume in free if (cure := _fit(*source, volume))]):
        finding = replace(finding, target=source[0].ref, evidence=(symptom.detail, cures[0].origin))
        return replace(finding, suspects=suspects_of(cures[:1])).offering(*cures[:2], needs_evidence=True)
    reason = "no free volume comes close to the claim, and nothing provisions one"
    return finding.abstaining(reason, "kubectl get storageclass,persistentvolume", layer="cluster")


def _fit(holder: Resource, spec: FieldPath, volume: Resource) -> Candidate | None:
    """The one thing that keeps the claim from this volume."""
    wanted: dict[FieldPath, object] = {}
    strength: Strength = "likely"
    written, offered = holder.get(*spec, "storageClassName") or "", volume.get("spec", "storageClassName") or ""
    if written != offered:
        wanted["storageClassName",], strength = offered, proven_if(is_same_name(str(written), offered), "guess")
    if not set(holder.get(*spec, "accessModes") or ()) <= set(modes := volume.get("spec", "accessModes") or []):
        wanted["accessModes",] = modes[:1]
    size = volume.get("spec", "capacity", "storage")
    if (parse_quantity(holder.get(*spec, "resources", "requests", "storage")) or 0) > (parse_quantity(size) or 0):
        wanted["resources", "requests", "storage"] = size
    if len(wanted) != 1:
        return None
    [(path, value)] = wanted.items()
    origin = f"{volume.ref} is free, and fits but for its {path[-1]}: {value}"
    return Candidate.setting({field_of(holder, *spec, *path): value}, origin, strength)


@scans(by=Clue.STATUS)
def pending_claims(cluster: ClusterState) -> Iterator[Alarm]:
    for symptom in (each for each in cluster.symptoms if each.code == "claim-pending"):
        ref, claim = symptom.ref, cluster.graph.live[symptom.ref]
        wanted = Ref("StorageClass", claim.get("spec", "storageClassName") or "")
        if claim.get("status", "phase") == "Pending" and _waits_by_design(cluster, claim, cluster.graph.get(wanted)):
            continue
        own = Finding(ref, "claim-unbound", f"{ref} is not bound", (quote(symptom.detail),), layer="cluster")
        shared = None
        if wanted.name and cluster.lacks(wanted):
            shared = Finding(wanted, "missing-object", f"{wanted} does not exist", layer="cluster")
            own = replace(own, summary=f"{own.summary}: {shared.summary}", layer="manifest")
        elif found := _claim_template(cluster.graph.of_kind("StatefulSet", ref.namespace), ref):
            shared = Finding(found[0].ref, own.fault, f"the claims of {found[0].ref} are not bound", layer="cluster")
        yield Alarm(own, shared=shared)


def _waits_by_design(cluster: ClusterState, claim: Resource, storage_class: Resource | None) -> bool:
    last = next(reversed(cluster.events(claim.ref)), None)
    if last and (last.warning or last.reason == "FailedBinding"):
        return False
    binds_late = storage_class is not None and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
    has_node = claim.get("metadata", "annotations", "volume.kubernetes.io/selected-node")
    is_waiting = (binds_late and not has_node) or (last is not None and last.reason == "WaitForPodScheduled")
    return is_waiting or cluster.age(claim) < SETTLING_SECONDS
