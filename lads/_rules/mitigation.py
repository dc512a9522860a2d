"""With the cluster itself in view: where it has drifted from the sources, and when to scale, restart or roll back."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.health import MEASURED, may_be_starving
from lads._kube.kinds import references
from lads._kube.pods import ROLLED_OUT, containers, owner, replicas, restart, spec_path
from lads._kube.status import condition, seconds
from lads._rules.logs import is_failed_call, quote
from lads._rules.registry import PROBED
from lads._rules.settings import field_of, whole
from lads._rules.snapshot import RolloutChange, Snapshot, changes
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Handling, Leeway, suspects_of
from lads._values.objects import ABSENT, FieldPath, Ref, Resource, dotted, leaves, lookup, parse_quantity

_HOSTNAME = "kubernetes.io/hostname"


def unless_drifted(snapshot: Snapshot, finding: Finding) -> Finding:
    """If the sources already differ from the cluster on a suspect field, the evidence is not about them."""
    written, live = snapshot.graph.sources.get(finding.target), snapshot.graph.live.get(finding.target)
    if not (written and live) or snapshot.workspace.changed_files or snapshot.current is not snapshot.incident.evidence:
        return finding
    suspects = [each.target.path for each in finding.suspects if isinstance(each.target, ObjectField)]
    facts = [
        f"{dotted(path, written.body)} is {written.get(*path)} in the sources, and {live.get(*path)} on the cluster"
        for path in _drift(written, live)
        if path in suspects or finding.layer == "unknown"
    ]
    if not facts:
        return finding
    summary, evidence = "what fails on the cluster is not what the sources say", (*finding.evidence[:1], *facts[:3])
    drift = replace(finding, fault="drift", summary=summary, evidence=evidence, layer="cluster", rivals=())
    reason = "the sources already differ from the cluster, so they may hold the fix"
    return drift.handled(abstention=reason, next_steps=("Apply or sync the sources, and look again.",))


def _drift(written: Resource, live: Resource) -> Iterator[FieldPath]:
    """Only values that both have, under list items of the same name: the server and its webhooks add much."""
    start = spec_path(written) if written.runs_pods else ("spec",)
    for path, value in leaves(written.map(*start), start):
        actual, amount = live.get(*path, default=ABSENT), parse_quantity(value)
        is_same = value == actual or (amount is not None and amount == parse_quantity(actual))
        names = ((*path[:end], "name") for end in range(len(path) - 1))
        is_same_item = all(written.get(*name) == live.get(*name) for name in names)
        if actual is not ABSENT and value not in ({}, [], None) and is_same_item and not is_same:
            yield path


def with_actions(snapshot: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
    if snapshot.incident.evidence.measurements is None:
        return list(findings)
    return [_with_action(snapshot, finding) for finding in _starved_as_one(findings)]


def _starved_as_one(findings: Sequence[Finding]) -> list[Finding]:
    """Longer timeouts for its probes would only hide that a container is short of CPU."""
    left = list(findings)
    for starved in (each for each in findings if any(symptom.code == "cpu-saturated" for symptom in each.symptoms)):
        own = (each for each in left if each.target == starved.target and each.symptoms and not each.violations)
        probes = [each for each in own if all(map(may_be_starving, each.symptoms))]
        joined = replace(starved, symptoms=(*starved.symptoms, *(one for each in probes for one in each.symptoms)))
        left = [joined if each is starved else each for each in left if each not in probes]
    return left


def _with_action(snapshot: Snapshot, finding: Finding) -> Finding:
    workload = snapshot.graph.sources.get(finding.target)
    if workload is None or workload.kind not in ROLLED_OUT or finding.fault == "drift":
        return finding
    if any(each.code in PROBED for each in finding.symptoms):
        finding = _borrowed_program(snapshot, finding, workload) or finding
    if finding.is_provable:
        return finding
    if finding.fault == "scaled-to-zero":
        return _scaled_up(snapshot, finding, workload)
    if not finding.symptoms or any(each.code in (*MEASURED, "logs-errors") for each in finding.symptoms):
        return finding
    if failure := _failed_pod(snapshot, finding, workload):
        return failure
    changed, abstains = changes(snapshot.graph, workload), finding.handling.abstention
    # While pods of the last revision are still Ready, the rollout is what broke it.
    has_worked = any(each.worked for each in changed)
    rollbacks = [roll_back(changed)] if changed and (has_worked or finding.layer == "unknown") else []
    unpinning = list(_unpinned(snapshot.graph, workload)) if finding.fault == "no-matching-node" else []
    # A rollout that waits for something to be created is not the fault.
    if abstains and not (unpinning or (has_worked and finding.layer != "dependency")):
        return finding
    # Where the rollout changed several things, a rule's own edit loses less of it.
    is_small = has_worked and len(changed) == 1
    offers = (*(rollbacks if is_small else ()), *unpinning, *finding.handling.candidates, *rollbacks)
    candidates = tuple(each for at, each in enumerate(offers) if all(each.edits != one.edits for one in offers[:at]))
    suspects = finding.suspects or suspects_of([*rollbacks, *unpinning] if abstains else [])
    return replace(finding, suspects=suspects).handled(candidates=candidates, abstention="")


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
    finding = replace(finding, evidence=(*finding.evidence, *complaints[-1:]), handling=Handling(needs_evidence=True))
    return finding.offering(scale(workload, 1, "its Service is in use, and has no pods"))


def _unpinned(graph: Graph, workload: Resource) -> Iterator[Candidate]:
    """A label says what kind of node a pod needs. The name of a node that is gone says nothing any more."""
    path = (*spec_path(workload), "nodeSelector")
    selector, nodes = workload.map(*path), graph.of_kind("Node")
    name = selector.get(_HOSTNAME)
    if name and nodes and all(node.labels.get(_HOSTNAME) != name for node in nodes) and is_stateless(workload):
        field = ObjectField(workload.ref, path if len(selector) == 1 else (*path, _HOSTNAME))
        yield Candidate.of(Edit("remove", field), f"it is pinned to the node {name}, which does not exist")


def _failed_pod(snapshot: Snapshot, finding: Finding, workload: Resource) -> Finding | None:
    symptom, live = finding.symptoms[0], {item.ref: item for item in snapshot.current.objects}
    pod = live.get(Ref("Pod", symptom.pod, workload.ref.namespace))
    if pod is None:
        return None
    node = snapshot.graph.live.get(Ref("Node", str(pod.get("spec", "nodeName"))))
    if node and node.get("status", "conditions") and not condition(node, "Ready"):
        summary = f"its pod is on {node.ref}, which is not Ready"
        down = replace(finding, fault="node-not-ready", summary=summary, rivals=())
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
    summary, evidence = (
        f"the pod {pod.name} has failed, and its template has not changed",
        (*finding.evidence[:1], fact),
    )
    failed = Finding(workload.ref, "pod-failure", summary, evidence, layer="application", symptoms=finding.symptoms)
    step = "Find out why the pod failed: a restart ends the symptom only."
    candidate = restarting(workload, "a new pod starts from the template")
    return failed.handled(candidates=(candidate,), next_steps=(step,), needs_evidence=True)


def _swapped_image(pod: Resource, maker: Resource | None) -> str:
    """A ReplicaSet's template is the very one that the pod came from. A webhook may have changed the registry."""
    meant = {each.name: each for each in containers(maker)} if maker and maker.kind == "ReplicaSet" else {}
    swapped = (each for each in containers(pod) if each.name in meant and each.program != meant[each.name].program)
    return next((f"it runs {each.image}, and its template says {meant[each.name].image}" for each in swapped), "")


def _hang(pod: Resource) -> str:
    """A pod that never got Ready has been not Ready since before its containers started."""
    stopped = seconds((condition(pod, "Ready", "False") or {}).get("lastTransitionTime")) or 0
    listed = pod.items("status", "containerStatuses")
    starts = [seconds(lookup(status, ("state", "running", "startedAt"))) or 0 for _, status in listed]
    if starts and all(0 < start < stopped - 2 for start in starts):
        return f"it was Ready, and stopped being so {stopped - max(starts):.0f} s after its start"
    return ""


def _borrowed_program(snapshot: Snapshot, finding: Finding, workload: Resource) -> Finding | None:
    """Where one image holds a program for each service, each is named for the workload that runs it."""
    for container in containers(workload):
        program = str(container.get("command", 0) or "")
        name = posixpath.basename(program)
        twins = (each for each in snapshot.siblings(container) if each.image == container.image)
        owners = [
            each for each in twins if each.workload.name == name and each.get("command") == container.get("command")
        ]
        if owners and name not in workload.name:
            values = {container.field("command", 0): program.removesuffix(name) + workload.name}
            summary = f"container {container.name} runs another service's program"
            evidence = (*finding.evidence[:2], f"{program} is the program of {owners[0].workload.ref}")
            wrong = Finding(workload.ref, "wrong-program", summary, evidence, symptoms=finding.symptoms)
            wrong = replace(wrong, violations=finding.violations)
            return wrong.offering(Candidate.setting(values, "the program of its own name"), needs_evidence=True)
    return None


def scale(workload: Resource, count: int, why: str) -> Candidate:
    field = field_of(workload, "spec", "replicas")
    return Candidate.setting({field: count}, f"scale: {why}", leeway=[Leeway(field, replicas(workload) + 1, 2 * count)])


def restarting(workload: Resource, why: str) -> Candidate:
    return Candidate.of(restart(workload), f"restart: {why}")


def roll_back(changed: Sequence[RolloutChange]) -> Candidate:
    """Removals come last and from the end, so that none moves the list item that another edit names."""
    kept = [each for each in changed if each.old is not ABSENT]
    added = [each for each in reversed(changed) if each.old is ABSENT]
    labels = ", ".join(each.label for each in changed[:4])
    return Candidate.of((each.undo for each in (*kept, *added)), f"roll back: the last rollout changed {labels}")


def is_stateless(workload: Resource) -> bool:
    kinds = {each.target.kind for each in references(workload)}
    return workload.kind == "Deployment" and "PersistentVolumeClaim" not in kinds
