"""Workloads that fail, and whether the cause lies where no edit reaches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.neighbours import waited_on
from lads._kube.pods import owner
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.logs import lines_of, quote, quoted, troubles
from lads._rules.registry import PROBED, RUNNING, Clue, explains, scans
from lads._rules.snapshot import Failure
from lads._rules.topics.calls import failing_dependency
from lads._rules.topics.permissions import not_admitted, pod_amount, refused_request
from lads._rules.topics.references import lacks_object, not_found
from lads._rules.topics.scheduling import INSUFFICIENT, largest_node, nodes_and_claims
from lads._rules.unexplained import linked_settings
from lads._values.findings import Finding, Layer
from lads._values.incidents import Log, Symptom, SymptomCode
from lads._values.objects import Ref, Resource, multimap

_TOLD_BY_LOGS = ("crashing", *PROBED)
_LOGGED_PODS = 2
_READINGS: dict[SymptomCode, tuple[Layer, str]] = {
    "pods-refused": ("manifest", "cannot create its pods"),
    "unschedulable": ("manifest", "has pods that no node takes"),
    "image-pull": ("manifest", "cannot pull its image"),
    "container-config": ("manifest", "has a container that cannot be set up"),
    "mount-failed": ("cluster", "cannot mount a volume"),
    "start-failed": ("manifest", "has a command that cannot be started"),
    "out-of-memory": ("manifest", "runs out of memory"),
    "liveness-killed": ("unknown", "is restarted by a failing probe"),
    "crashing": ("application", "keeps failing"),
    "evicted": ("manifest", "has pods that were evicted"),
    "not-ready": ("unknown", "has pods that are not Ready"),
}
_NO_REGISTRY = re.compile(r"dial tcp|i/o timeout|no such host|toomanyrequests|\b(?:429|50[0-4]) [A-Z]")
_CODE_DEFECT = re.compile(
    r"\b(?:ZeroDivision|Type|Index|Attribute|Name|Syntax|Indentation|Import|ModuleNotFound|Assertion|Recursion|"
    r"Reference|UnboundLocal|NotImplemented)Error\b|"
    r"NullPointerException|IndexOutOfBounds|panic: runtime error|[Ss]egmentation fault"
)
_KERNEL_SETTING = re.compile(r"\b(?:vm|fs|kernel)\.[a-z_.]{4,}|exec format error|Illegal instruction")
_CREDENTIAL = re.compile(
    r"authentication failed|invalid (?:\w+ )?(?:password|credentials|token|api.?key)|"
    r"(?:certificate|token|licen[sc]e|key) (?:has |is )?(?:expired|revoked)",
    re.IGNORECASE,
)
_DAMAGED_DATA = re.compile(r"corrupt|checksum (?:mismatch|fail|error)", re.IGNORECASE)


@explains(*RUNNING, by=Clue.OUTSIDE)
def outside_the_manifests(failure: Failure) -> Iterator[Finding]:
    has_variable = any(each.kind == "variable" for each in linked_settings(failure))
    for line in reversed(failure.errors[-4:-1]):
        if _KERNEL_SETTING.search(line):
            finding = failure.finding("node-setting", "the node does not meet its needs", log=[line])
            reason = "it needs something of the node itself, which a pod could only change with privileged access"
            yield finding.abstaining(reason, "Ask the owner of the nodes to change them.", layer="cluster")
        elif _DAMAGED_DATA.search(line) and failure.container.get("volumeMounts"):
            finding = failure.finding("stored-data", "its stored data is unreadable", log=[line])
            reason = "it cannot read its stored data, and an edit that lets it start would drop that data"
            step = "Back up the volume, then repair, upgrade or restore the data."
            yield finding.abstaining(reason, step, layer="application")
        elif _CREDENTIAL.search(line):
            finding = failure.finding("bad-credential", "its credential is refused", log=[line])
            reason = "a credential is wrong or has run out, and only its owner can supply a new one"
            yield finding.abstaining(reason, "Renew the credential in its Secret.", layer="dependency")
        elif _CODE_DEFECT.search(line) and not has_variable and "NoneType" not in line:
            finding = failure.finding("application-bug", "the application crashes in its own code", log=[line])
            reason = "it dies of an error in its own code, and no setting is named in it"
            step = f"Give the trace to its developers: {failure.command('logs', '--previous')}"
            yield finding.abstaining(reason, step, layer="application")


@scans(by=Clue.STATUS)
def failing_workloads(cluster: ClusterState) -> Iterator[Alarm]:
    """Logs are read for at most two sick pods of a workload."""
    pods = {each: Ref("Pod", each.pod, each.ref.namespace) for each in cluster.symptoms}
    sick = multimap((each.ref, pod) for each, pod in pods.items() if each.code in _TOLD_BY_LOGS)
    logs = cluster.read_logs(pod for refs in sick.values() for pod in cluster.graph.existing(refs)[:_LOGGED_PODS])
    # Not being Ready is what every other trouble comes to, so it speaks for a workload last.
    for symptom in sorted(cluster.symptoms, key=lambda each: (each.doubtful, each.code == "not-ready")):
        item, pod = cluster.graph.get(symptom.ref), cluster.graph.get(pods[symptom])
        if pod is None and item and item.is_custom and symptom.code == "not-ready":
            yield _of_a_custom_resource(cluster, item, symptom.detail)
        elif symptom.code != "claim-pending":
            yield _of_a_workload(cluster, symptom, pod, logs.get(pods[symptom], ()))


def _of_a_workload(cluster: ClusterState, symptom: Symptom, pod: Resource | None, logs: Sequence[Log]) -> Alarm:
    own = sorted((log for log in logs if symptom.container in (log.container, "")), key=lambda log: not log.previous)
    lines = [line for log in own for line in lines_of(log.text)]
    layer, predicate = _READINGS.get(symptom.code, ("unknown", "does not work as it should"))
    layer = _other_layer(cluster.graph, symptom, pod) or layer
    detail = quote(symptom.detail) + (", and has only just been restarted" if symptom.doubtful else "")
    telling = troubles(lines, 2) or (lines[-1:] if symptom.code == "crashing" else [])
    finding = Finding(symptom.ref, symptom.code, f"{symptom.ref} {predicate}", (detail, *quoted(telling)), layer=layer)
    if pod and symptom.code in _TOLD_BY_LOGS:
        alarm = refused_request(cluster.graph, finding, own) or failing_dependency(cluster, finding, pod, lines)
    else:
        alarm = _blocked(cluster, finding, symptom.detail) or Alarm(finding, nodes_and_claims(cluster, symptom, pod))
    # An operator that makes bare pods is their workload.
    if pod and pod.ref == symptom.ref and not alarm.shared and (operator := owner(pod)):
        return replace(alarm, shared=Finding(operator, symptom.code, f"{operator} {predicate}", layer=layer))
    return alarm


def _other_layer(graph: Graph, symptom: Symptom, pod: Resource | None) -> Layer | None:
    """Where the message shows that the manifest is not at fault."""
    if symptom.code == "image-pull" and _NO_REGISTRY.search(symptom.detail):
        return "dependency"
    if symptom.code == "evicted" and "limit" not in symptom.detail:
        return "cluster"
    if symptom.code == "unschedulable" and pod and (scarce := INSUFFICIENT.findall(symptom.detail)):
        return "cluster" if all(pod_amount(pod, name) <= largest_node(graph, name) for name in scarce) else None
    return None


def _of_a_custom_resource(cluster: ClusterState, item: Resource, message: str) -> Alarm:
    graph, summary = cluster.graph, f"{item.ref} reports that it does not work"
    finding = Finding(item.ref, "not-ready", summary, (quote(message),), layer="unknown")
    for ref in (each.target for each in references(item) if not each.optional):
        if cluster.lacks(ref) and ref not in graph.makers and (ref.name in message or graph.everywhere(ref.kind)):
            return lacks_object(item.ref, ref, *finding.evidence)
    return Alarm(finding, tuple(waited_on(graph, item, message)))


@scans(by=Clue.STATUS)
def refused_jobs(cluster: ClusterState) -> Iterator[Alarm]:
    """A CronJob keeps no condition, so its last word on making a Job counts."""
    for schedule in cluster.graph.everywhere("CronJob"):
        tries = [each for each in cluster.events(schedule.ref) if each.reason in ("FailedCreate", "SuccessfulCreate")]
        last_run = str(schedule.get("status", "lastScheduleTime", default=""))
        if tries and tries[-1].warning and tries[-1].last_seen > last_run and not schedule.get("spec", "suspend"):
            message = tries[-1].message
            finding = Finding(schedule.ref, "jobs-refused", f"{schedule.ref} cannot create its Jobs", (quote(message),))
            yield _blocked(cluster, finding, message) or Alarm(finding)


def _blocked(cluster: ClusterState, finding: Finding, message: str) -> Alarm | None:
    """Refusals whose message names the object in the way."""
    return not_found(cluster.graph, finding, message) or not_admitted(cluster.graph, finding, message)
