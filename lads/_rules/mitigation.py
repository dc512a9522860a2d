"""Actions for a finding when the cluster itself is in view: resize, scale, restart and roll back."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.health import MEASURED, may_be_starving
from lads._kube.kinds import references
from lads._kube.pods import ROLLED_OUT, Container, containers, owner, replicas, spec_path
from lads._kube.pods import restart as restart_edit
from lads._kube.status import condition, seconds
from lads._rules.history import Change, changes
from lads._rules.logs import is_failed_call, quote
from lads._rules.settings import whole
from lads._rules.snapshot import Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Suspect
from lads._values.objects import ABSENT, MEBIBYTE, Ref, Resource, format_quantity

_FROM_A_PROBE = ("not-ready", "liveness-killed")
_HOSTNAME = "kubernetes.io/hostname"
_STEPS = {"cpu": 0.01, "memory": 16 * MEBIBYTE}


def with_actions(snapshot: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
    if snapshot.incident.evidence.measurements is None:
        return list(findings)
    return [_with_action(snapshot, finding) for finding in _starved_as_one(findings)]


def _starved_as_one(findings: Sequence[Finding]) -> list[Finding]:
    """Longer timeouts for its probes would only hide that a container is short of CPU."""
    left = list(findings)
    for starved in (each for each in findings if any(symptom.code == "cpu-saturated" for symptom in each.symptoms)):
        probes = [
            each
            for each in left
            if each.target == starved.target and each.symptoms and not each.violations
            if all(map(may_be_starving, each.symptoms))
        ]
        joined = replace(starved, symptoms=(*starved.symptoms, *(one for each in probes for one in each.symptoms)))
        left = [joined if each is starved else each for each in left if each not in probes]
    return left


def _with_action(snapshot: Snapshot, finding: Finding) -> Finding:
    workload = snapshot.graph.sources.get(finding.target)
    if workload is None or workload.kind not in ROLLED_OUT or finding.fault == "drift":
        return finding
    if any(each.code in _FROM_A_PROBE for each in finding.symptoms):
        finding = borrowed_program(snapshot, finding, workload) or finding
    if finding.is_provable:
        return finding
    if finding.fault == "scaled-to-zero":
        return _scaled_up(snapshot, finding, workload)
    if not finding.symptoms or any(each.code in (*MEASURED, "logs-errors") for each in finding.symptoms):
        return finding
    if failure := failed_pod(snapshot, finding, workload):
        return failure
    changed = changes(snapshot.graph, workload)
    # While pods of the last revision are still Ready, the rollout is what broke it.
    has_worked = any(each.worked for each in changed)
    rollbacks = list(roll_back(changed)) if has_worked or finding.layer == "unknown" else []
    unpinning = list(_unpinned(snapshot, finding, workload))
    # A rollout that waits for something to be created is not the fault.
    if finding.handling.abstention and not (unpinning or (has_worked and finding.layer != "dependency")):
        return finding
    # Where the rollout changed several things, a rule's own edit loses less of it.
    is_small = has_worked and len(changed) == 1
    candidates = (*(rollbacks if is_small else ()), *unpinning, *finding.handling.candidates, *rollbacks)
    first = [*rollbacks, *unpinning] if finding.handling.abstention else []
    distinct = tuple(each for at, each in enumerate(candidates) if all(each.edits != x.edits for x in candidates[:at]))
    suspects = finding.suspects or tuple(Suspect(edit.target, edit.op) for each in first for edit in each.edits)
    return replace(finding, suspects=suspects).handled(candidates=distinct, abstention="")


def _scaled_up(snapshot: Snapshot, finding: Finding, workload: Resource) -> Finding:
    """Zero may be meant. It is a fault if somebody reports this workload, or its callers fail."""
    services = snapshot.graph.in_front_of(workload)
    complaints = [
        f"{caller.ref} log: {quote(line)}"
        for caller in snapshot.graph.workloads(workload.ref.namespace)
        for container in containers(caller)
        for line in snapshot.log(container)[-10:]
        if is_failed_call(line) and any(whole(service.name).search(line) for service in services)
    ]
    if not complaints and not {workload.ref, *(each.ref for each in services)} & set(snapshot.incident.reported):
        return finding
    candidate = scale(workload, 1, "its Service is in use, and has no pods")
    return replace(
        finding, evidence=(*finding.evidence, *complaints[-1:]), suspects=(Suspect(candidate.edits[0].target),)
    ).handled(candidates=(candidate,), needs_evidence=True, abstention="", next_steps=())


def _unpinned(snapshot: Snapshot, finding: Finding, workload: Resource) -> Iterator[Candidate]:
    """A label says what kind of node a pod needs. The name of a node that is gone says nothing any more."""
    path = (*spec_path(workload), "nodeSelector")
    selector, nodes = workload.map(*path), snapshot.graph.of_kind("Node")
    name = selector.get(_HOSTNAME)
    is_gone = name and nodes and all(node.labels.get(_HOSTNAME) != name for node in nodes)
    if finding.fault == "no-matching-node" and is_gone and is_stateless(workload):
        field = ObjectField(workload.ref, path if len(selector) == 1 else (*path, _HOSTNAME))
        yield Candidate((Edit("remove", field),), f"it is pinned to the node {name}, which does not exist")


def failed_pod(snapshot: Snapshot, finding: Finding, workload: Resource) -> Finding | None:
    symptom, live = finding.symptoms[0], {item.ref: item for item in snapshot.current.objects}
    pod = live.get(Ref("Pod", symptom.pod, workload.ref.namespace))
    if pod is None:
        return None
    node = snapshot.graph.live.get(Ref("Node", str(pod.get("spec", "nodeName"))))
    if node and node.get("status", "conditions") and not condition(node, "Ready"):
        down = replace(
            finding, fault="node-not-ready", summary=f"its pod is on {node.ref}, which is not Ready", rivals=()
        )
        return down.abstaining("the cause is the node", f"kubectl describe node {node.name}", layer="cluster")
    twins = [item for item in live.values() if item.kind == "Pod" and owner(item) == owner(pod) and item is not pod]
    # Where all of the pods stopped together, or one cannot reach another service, the cause is something shared.
    is_alone = not twins or any(condition(twin, "Ready") for twin in twins)
    complains = any(is_failed_call(line) for each in containers(workload) for line in snapshot.log(each, pod.name)[-5:])
    fact = _swapped_image(pod, live.get(owner(pod) or pod.ref))
    if not fact and symptom.code == "not-ready" and is_alone and not complains:
        fact = _hang(pod)
    if not fact:
        return None
    return Finding(
        workload.ref,
        "pod-failure",
        f"the pod {pod.name} has failed, and its template has not changed",
        (*finding.evidence[:1], fact),
        layer="application",
        symptoms=finding.symptoms,
    ).handled(
        candidates=(restart(workload, "a new pod starts from the template"),),
        needs_evidence=True,
        next_steps=("Find out why the pod failed: a restart ends the symptom only.",),
    )


def _swapped_image(pod: Resource, maker: Resource | None) -> str:
    """A ReplicaSet's template is the very one that the pod came from. A webhook may have changed the registry."""
    meant = {each.name: each for each in containers(maker)} if maker and maker.kind == "ReplicaSet" else {}
    swapped = (each for each in containers(pod) if each.name in meant and each.program != meant[each.name].program)
    return next((f"it runs {each.image}, and its template says {meant[each.name].image}" for each in swapped), "")


def _hang(pod: Resource) -> str:
    """A pod that never got Ready has been not Ready since before its containers started."""
    stopped = seconds((condition(pod, "Ready", "False") or {}).get("lastTransitionTime")) or 0
    statuses = [status for _, status in pod.items("status", "containerStatuses")]
    starts = [seconds(status.get("state", {}).get("running", {}).get("startedAt")) for status in statuses]
    if starts and all(start and start + 2 < stopped for start in starts):
        return f"it was Ready, and stopped being so {stopped - max(filter(None, starts)):.0f} s after its start"
    return ""


def borrowed_program(snapshot: Snapshot, finding: Finding, workload: Resource) -> Finding | None:
    """Where one image holds a program for each service, each is named for the workload that runs it."""
    for container in containers(workload):
        program = str(container.get("command", 0) or "")
        name = posixpath.basename(program)
        owners = (
            other
            for other in snapshot.siblings(container)
            if (other.workload.name, other.image, other.get("command"))
            == (name, container.image, container.get("command"))
        )
        if name not in workload.name and (other := next(owners, None)):
            field, fact = container.field("command", 0), f"{program} is the program of {other.workload.ref}"
            own = Candidate.setting({field: program.removesuffix(name) + workload.name}, "the program of its own name")
            return replace(
                finding,
                fault="wrong-program",
                summary=f"container {container.name} runs another service's program",
                evidence=(*finding.evidence[:2], fact),
                suspects=(Suspect(field),),
                layer="manifest",
                rivals=(),
            ).handled(candidates=(own,), narrow=True, needs_evidence=True, abstention="")
    return None


def resize(container: Container, resource: str, limit: float, times: float) -> Candidate:
    """A request that equals the limit goes up with it, since that makes the pod's class of service."""
    amount = format_quantity(resource, math.ceil(round(limit * times / _STEPS[resource], 6)) * _STEPS[resource])
    is_tied = container.get("resources", "requests", resource) and container.amount("requests", resource) == limit
    fields = [container.field("resources", side, resource) for side in ("limits", "requests")[: 1 + bool(is_tied)]]
    leeway = [Leeway(field, limit * 1.25, limit * 8) for field in fields]
    return Candidate.setting(dict.fromkeys(fields, amount), f"resize: {times:g} times the limit", leeway=leeway)


def scale_out(graph: Graph, workload: Resource) -> Iterator[Candidate]:
    """More pods help only where a Service shares requests among them, and no autoscaler or volume is in the way."""
    scalers = graph.of_kind("HorizontalPodAutoscaler", workload.ref.namespace)
    is_autoscaled = any(each.target == workload.ref for scaler in scalers for each in references(scaler))
    if is_stateless(workload) and graph.in_front_of(workload) and not is_autoscaled:
        now = replicas(workload)
        yield scale(workload, now + math.ceil(now / 2), "more pods share its requests")


def scale(workload: Resource, count: int, why: str) -> Candidate:
    field = ObjectField(workload.ref, ("spec", "replicas"))
    return Candidate.setting({field: count}, f"scale: {why}", leeway=[Leeway(field, replicas(workload) + 1, 2 * count)])


def restart(workload: Resource, why: str) -> Candidate:
    return Candidate((restart_edit(workload),), f"restart: {why}")


def roll_back(changes: Sequence[Change]) -> Iterator[Candidate]:
    """Removals come last and from the end, so that none moves the list item that another edit names."""
    if changes:
        kept = [each for each in changes if each.old is not ABSENT]
        added = [each for each in reversed(changes) if each.old is ABSENT]
        labels = ", ".join(each.label for each in changes[:4])
        yield Candidate(tuple(each.undo for each in (*kept, *added)), f"roll back: the last rollout changed {labels}")


def is_stateless(workload: Resource) -> bool:
    return workload.kind == "Deployment" and all(
        each.target.kind != "PersistentVolumeClaim" for each in references(workload)
    )
