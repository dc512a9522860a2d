"""A cluster at one moment, with no sources to go by: what is a fault now, and how alarms lead to their causes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lads._kube.graph import Graph, selects
from lads._kube.health import TOO_FEW_READY, symptoms
from lads._kube.pods import containers, owner, replicas
from lads._kube.status import condition, failing, pod_symptoms, seconds
from lads._values.findings import Finding
from lads._values.incidents import Event, Evidence, Log, Symptom
from lads._values.objects import Json, Ref, Resource, lookup, multimap

LogReader = Callable[[Iterable[Resource]], Mapping[Ref, Sequence[Log]]]
SETTLING_SECONDS = 60
_STATUS_LAG_SECONDS = 5
_BINDING_SECONDS = 15
_SLOW_SECONDS = 300
_RECENT_SECONDS = 3600
_QUOTED_VICTIMS = 3
_WORKLOAD_KINDS = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "CronJob")


class ClusterState:
    """`namespace` is the one that was read, or empty for all. `now` is in Unix seconds.

    `starting` are the workloads whose pods are not Ready, but too young for that to be one of the `symptoms`.
    """

    def __init__(self, evidence: Evidence, namespace: str, now: float, read_logs: LogReader = lambda _: {}) -> None:
        self.evidence, self.namespace, self.now, self.read_logs = evidence, namespace, now, read_logs
        self.graph = Graph((), evidence.objects)
        self._events = multimap((each.about, each) for each in sorted(evidence.events, key=lambda each: each.last_seen))
        pods = [
            pod for pod in self.graph.everywhere("Pod") if pod.get("status", "phase") not in ("Succeeded", "Failed")
        ]
        self.pods = multimap((self.graph.root(pod), pod) for pod in pods)
        """Those of each workload that have not ended."""
        self._by_label = multimap(((pod.ref.namespace, *label), pod) for pod in pods for label in pod.labels.items())
        self._slices = multimap(
            (Ref("Service", str(item.labels.get("kubernetes.io/service-name")), item.ref.namespace), item)
            for item in self.graph.everywhere("EndpointSlice")
        )
        self.symptoms, self.starting = _current_symptoms(self)
        self.sees_workloads = self.sees(*_WORKLOAD_KINDS)

    def events(self, ref: Ref) -> list[Event]:
        """Oldest first."""
        return self._events.get(ref, [])

    def selected(self, service: Resource) -> list[Resource]:
        selector = service.map("spec", "selector")
        holders = [self._by_label.get((service.ref.namespace, *label), []) for label in selector.items()]
        return [pod for pod in min(holders, key=len, default=[]) if selects(selector, pod.labels)]

    def sees(self, *kinds: str) -> bool:
        return self.evidence.not_seen.isdisjoint(kinds)

    def lacks(self, ref: Ref) -> bool:
        """Unseen is not missing."""
        in_scope = not self.namespace or ref.namespace in (self.namespace, "")
        return in_scope and self.sees(ref.kind) and self.graph.get(ref) is None

    def age(self, item: Resource) -> float:
        return self.now - (seconds(item.get("status", "startTime") or item.get("metadata", "creationTimestamp")) or 0)

    def dead_node(self, pod: Resource) -> Resource | None:
        """The pod's node, if it is not Ready. What such a pod's status says is only its last word."""
        node = self.graph.get(Ref("Node", str(pod.get("spec", "nodeName"))))
        return node if node and not condition(node, "Ready") else None

    def is_leaving(self, pod: Resource) -> bool:
        return bool(pod.get("metadata", "deletionTimestamp") or self.dead_node(pod))

    def is_ready(self, pod: Resource) -> bool:
        return bool(condition(pod, "Ready")) and not self.is_leaving(pod)

    def is_down(self, service: Resource) -> bool:
        if service.get("spec", "type") == "ExternalName":
            return False
        if service.map("spec", "selector") and self.sees("Pod"):
            return not any(map(self.is_ready, self.selected(service)))
        slices = self._slices.get(service.ref, [])
        ready = (
            lookup(endpoint, ("conditions", "ready")) for each in slices for _, endpoint in each.items("endpoints")
        )
        return bool(slices) and all(each is False for each in ready)


def _current_symptoms(cluster: ClusterState) -> tuple[list[Symptom], tuple[Ref, ...]]:
    """Not those of a starting pod, a past run or a dead node."""
    graph = cluster.graph
    past = {job.ref for job in graph.everywhere("Job") if _is_past(graph, job)}
    sick, starting = [], set()
    for pod in (each for each in graph.everywhere("Pod") if owner(each) not in past and not cluster.dead_node(each)):
        found = pod_symptoms(pod, graph.root(pod), cluster.events(pod.ref), cluster.now - _STATUS_LAG_SECONDS)
        # One restart, with the container up since, is history.
        own = [symptom for symptom in found if not symptom.doubtful or _restarts(pod) > 1]
        if own and all(cluster.age(pod) < _grace_period(cluster, pod, symptom) for symptom in own):
            starting.add(graph.root(pod))
        elif own:
            sick.append(pod)
    others = (item for item in cluster.evidence.objects if item.kind != "Pod" and item.ref not in past)
    current = symptoms(replace(cluster.evidence, objects=(*others, *sick)))
    faults = [each for each in current if each.code != "no-endpoints" and not _is_lag(cluster, each, starting)]
    settling = {each.ref for each in faults if _is_settling(cluster, each)}
    faults = [each for each in faults if each.ref not in settling and not _is_an_old_run(cluster, each.ref)]
    return faults, tuple(sorted((starting | settling) - {each.ref for each in faults}))


def _is_past(graph: Graph, job: Resource) -> bool:
    """A CronJob may keep its failed runs and none that succeeded since. A suspended one was stopped on purpose."""
    schedule = graph.get(owner(job) or job.ref) or job
    succeeded = seconds(schedule.get("status", "lastSuccessfulTime")) or 0
    created = seconds(job.get("metadata", "creationTimestamp")) or 0
    return not job.get("status", "active") and (bool(schedule.get("spec", "suspend")) or succeeded > created)


def _restarts(pod: Resource) -> int:
    return sum(status.get("restartCount", 0) for _, status in pod.items("status", "containerStatuses"))


def _grace_period(cluster: ClusterState, pod: Resource, symptom: Symptom) -> float:
    """For how many seconds of a pod's life this symptom is a normal part of starting."""
    reasons = [event.reason for event in cluster.events(pod.ref)]
    if symptom.code == "unschedulable":
        if "TriggeredScaleUp" in reasons:
            return _SLOW_SECONDS
        return _BINDING_SECONDS if "unbound immediate" in symptom.detail else 0
    if symptom.code != "not-ready" or _restarts(pod):
        return 0
    if reasons.count("Pulling") > reasons.count("Pulled"):
        return _SLOW_SECONDS
    probes = (filter(None, (each.get("startupProbe"), each.get("readinessProbe"))) for each in containers(pod))
    waits = (sum(delay + period * failures for delay, period, failures in map(probe_timing, own)) for own in probes)
    return max(waits, default=0) + (0 if "Unhealthy" in reasons else SETTLING_SECONDS)


def probe_timing(probe: Json) -> tuple[int, int, int]:
    """Its first delay, its period, and how often it may fail."""
    return probe.get("initialDelaySeconds") or 0, probe.get("periodSeconds") or 10, probe.get("failureThreshold") or 3


def _is_lag(cluster: ClusterState, symptom: Symptom, starting: set[Ref]) -> bool:
    """A controller's count of ready pods lags, and is low whenever a pod comes or goes."""
    if symptom.code != "not-ready" or symptom.pod or not symptom.detail.startswith(TOO_FEW_READY):
        return False
    workload, pods = cluster.graph.live[symptom.ref], cluster.pods.get(symptom.ref, [])
    wanted = workload.get("status", "desiredNumberScheduled", default=replicas(workload))
    is_new = symptom.ref in starting or cluster.age(workload) < SETTLING_SECONDS
    return is_new or any(map(cluster.is_leaving, pods)) or sum(map(cluster.is_ready, pods)) >= wanted


def _is_settling(cluster: ClusterState, symptom: Symptom) -> bool:
    """A custom resource is not Ready for a moment whenever it is made or changed."""
    item = cluster.graph.get(symptom.ref)
    bad = failing(item) if item and item.is_custom and not symptom.pod else []
    ages = [cluster.now - since if (since := seconds(each.since)) else cluster.age(item) for each in bad if item]
    return bool(ages) and max(ages) < SETTLING_SECONDS


def _is_an_old_run(cluster: ClusterState, ref: Ref) -> bool:
    """A failed workflow, pipeline or backup is kept long after its end."""
    item, keys = cluster.graph.get(ref), ("completionTime", "completionTimestamp", "finishedAt")
    ends = (seconds(item.get("status", key)) for key in keys if item and item.is_custom)
    return any(end and cluster.now - end > _RECENT_SECONDS for end in ends)


@dataclass(frozen=True)
class Alarm:
    """What is wrong with one object, taken alone.

    If an object in `upstream` has an alarm too, this one is only its echo.
    `shared` is the cause instead once a second alarm names it: one workload that misses a ConfigMap may have
    mistyped its name, but for several it is the ConfigMap that is missing.
    A `quiet` alarm, such as a workload scaled to zero, is no fault unless something else suffers from it.
    """

    finding: Finding
    upstream: tuple[Ref, ...] = ()
    shared: Finding | None = None
    quiet: bool = False


def correlate(alarms: Iterable[Alarm]) -> list[Finding]:
    """One finding for each root cause, the widest first."""
    by_object = {ref: _as_one(own) for ref, own in multimap((each.finding.target, each) for each in alarms).items()}
    sharers = Counter(alarm.shared.target for alarm in by_object.values() if alarm.shared)
    for ref, alarm in list(by_object.items()):
        if alarm.shared and sharers[alarm.shared.target] > 1:
            by_object.setdefault(alarm.shared.target, Alarm(alarm.shared, quiet=True))
            by_object[ref] = replace(alarm, upstream=(*alarm.upstream, alarm.shared.target))
    groups = multimap((_origin(ref, by_object), alarm) for ref, alarm in by_object.items())
    loud = (root for root, group in groups.items() if not all(alarm.quiet for alarm in group))
    causes = (_with_victims(by_object[root].finding, groups[root]) for root in loud)
    return sorted(causes, key=lambda cause: (-len(cause.affected), cause.target.namespace, cause.target))


def _as_one(alarms: Sequence[Alarm]) -> Alarm:
    """An object's first alarm that is not quiet speaks for it."""
    loud = [alarm for alarm in alarms if not alarm.quiet] or alarms[:1]
    evidence = tuple(dict.fromkeys(line for alarm in loud for line in alarm.finding.evidence))
    return replace(loud[0], finding=replace(loud[0].finding, evidence=evidence))


def _origin(ref: Ref, alarms: Mapping[Ref, Alarm]) -> Ref:
    path: list[Ref] = []
    while ref not in path:
        path.append(ref)
        known = [other for other in alarms[ref].upstream if other in alarms]
        ref = min(known, key=lambda other: alarms[other].quiet, default=ref)
    # Workloads that wait on each other are one cause, wherever the circle is entered.
    return min(path[path.index(ref) :], key=lambda each: (each.kind == "Service", each))


def _with_victims(cause: Finding, group: Sequence[Alarm]) -> Finding:
    victims = (alarm.finding for alarm in group if alarm.finding.target != cause.target and not alarm.quiet)
    quotes = [f"{each.target}: {each.evidence[-1]}" for each in victims if each.evidence]
    affected = {ref for alarm in group for ref in (alarm.finding.target, *alarm.finding.affected)} - {cause.target}
    return replace(cause, evidence=(*cause.evidence, *quotes[:_QUOTED_VICTIMS]), affected=tuple(sorted(affected)))
