"""A cluster at one moment, and the symptoms that are faults now: not of a starting pod, a past run or a dead node."""

from collections import defaultdict
from dataclasses import dataclass, replace

from lads._kube.graph import Graph, selects
from lads._kube.health import TOO_FEW_READY, symptoms
from lads._kube.pods import Container, containers, owner, replicas, root_of
from lads._kube.status import condition, failing, pod_symptoms, seconds
from lads._values.incidents import Event, Evidence, Symptom
from lads._values.objects import Ref, Resource, lookup

SETTLING_SECONDS = 60
_STATUS_LAG_SECONDS = 5
_BINDING_SECONDS = 15
_SLOW_SECONDS = 300
_RECENT_SECONDS = 3600
_ENDED = ("completionTime", "completionTimestamp", "finishedAt")


class View:
    """`namespace` is the one that was read, or empty for all. `now` is in Unix seconds."""

    def __init__(self, evidence: Evidence, namespace: str, now: float) -> None:
        self.evidence, self.namespace, self.now = evidence, namespace, now
        self.graph = Graph((), evidence.objects)
        self._events: dict[Ref, list[Event]] = defaultdict(list)
        for event in sorted(evidence.events, key=lambda event: event.last_seen):
            self._events[event.about].append(event)
        self._pods: dict[Ref, list[Resource]] = defaultdict(list)
        self._by_label: dict[tuple[str, str, str], list[Resource]] = defaultdict(list)
        for pod in self.graph.everywhere("Pod"):
            if pod.get("status", "phase") not in ("Succeeded", "Failed"):
                self._pods[self.root(pod)].append(pod)
                for key, value in pod.labels.items():
                    self._by_label[pod.ref.namespace, key, value].append(pod)
        self._endpoints: dict[Ref, list[bool]] = defaultdict(list)
        for item in self.graph.everywhere("EndpointSlice"):
            service = Ref("Service", str(item.labels.get("kubernetes.io/service-name")), item.ref.namespace)
            self._endpoints[service] += (
                lookup(endpoint, ("conditions", "ready")) is not False for _, endpoint in item.items("endpoints")
            )

    def root(self, item: Resource) -> Ref:
        return root_of(item, self.graph.live)

    def events(self, ref: Ref) -> list[Event]:
        """Oldest first."""
        return self._events.get(ref, [])

    def pods(self, workload: Ref) -> list[Resource]:
        """Those that have not ended."""
        return self._pods.get(workload, [])

    def selected(self, service: Resource) -> list[Resource]:
        selector = service.map("spec", "selector")
        holders = [self._by_label.get((service.ref.namespace, key, value), []) for key, value in selector.items()]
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

    def is_ready(self, pod: Resource) -> bool:
        return (
            bool(condition(pod, "Ready")) and not pod.get("metadata", "deletionTimestamp") and not self.dead_node(pod)
        )

    def is_down(self, service: Resource) -> bool:
        if service.get("spec", "type") == "ExternalName":
            return False
        if service.map("spec", "selector") and self.sees("Pod"):
            return not any(map(self.is_ready, self.selected(service)))
        return service.ref in self._endpoints and not any(self._endpoints[service.ref])


@dataclass(frozen=True)
class Present:
    symptoms: tuple[Symptom, ...]
    starting: tuple[Ref, ...]


def current_symptoms(view: View) -> Present:
    past = {job.ref for job in view.graph.everywhere("Job") if _is_past(view, job)}
    sick, starting = [], set()
    for pod in view.graph.everywhere("Pod"):
        if owner(pod) in past or view.dead_node(pod):
            continue
        root = view.root(pod)
        found = pod_symptoms(pod, root, view.events(pod.ref), view.now - _STATUS_LAG_SECONDS)
        # One restart, with the container up since, is history.
        own = [symptom for symptom in found if not symptom.doubtful or _restarts(pod) > 1]
        if own and all(view.age(pod) < _patience(view, pod, symptom) for symptom in own):
            starting.add(root)
        elif own:
            sick.append(pod)
    others = (item for item in view.evidence.objects if item.kind != "Pod" and item.ref not in past)
    current = symptoms(replace(view.evidence, objects=(*others, *sick)))
    faults = [
        each
        for each in current
        if each.code != "no-endpoints" and not (_is_shortfall(each) and _is_excused(view, each.ref, starting))
    ]
    settling = {each.ref for each in faults if _is_settling(view, each)}
    faults = [each for each in faults if each.ref not in settling and not _is_an_old_run(view, each.ref)]
    starting |= settling
    return Present(tuple(faults), tuple(sorted(starting - {each.ref for each in faults})))


def _is_past(view: View, job: Resource) -> bool:
    """A CronJob may keep its failed runs and none that succeeded since. A suspended one was stopped on purpose."""
    schedule = view.graph.get(owner(job) or job.ref) or job
    succeeded = seconds(schedule.get("status", "lastSuccessfulTime")) or 0
    created = seconds(job.get("metadata", "creationTimestamp")) or 0
    return not job.get("status", "active") and (bool(schedule.get("spec", "suspend")) or succeeded > created)


def _restarts(pod: Resource) -> int:
    return sum(status.get("restartCount", 0) for _, status in pod.items("status", "containerStatuses"))


def _patience(view: View, pod: Resource, symptom: Symptom) -> float:
    """For how many seconds of a pod's life this symptom is a normal part of starting."""
    reasons = [event.reason for event in view.events(pod.ref)]
    if symptom.code == "unschedulable":
        if "TriggeredScaleUp" in reasons:
            return _SLOW_SECONDS
        return _BINDING_SECONDS if "unbound immediate" in symptom.detail else 0
    if symptom.code != "not-ready" or _restarts(pod):
        return 0
    if reasons.count("Pulling") > reasons.count("Pulled"):
        return _SLOW_SECONDS
    return max(map(_probe_seconds, containers(pod)), default=0) + (0 if "Unhealthy" in reasons else SETTLING_SECONDS)


def _probe_seconds(container: Container) -> int:
    probes = filter(None, (container.get("startupProbe"), container.get("readinessProbe")))
    return sum(
        lookup(probe, ("initialDelaySeconds",), 0)
        + lookup(probe, ("periodSeconds",), 10) * lookup(probe, ("failureThreshold",), 3)
        for probe in probes
    )


def _is_shortfall(symptom: Symptom) -> bool:
    return symptom.code == "not-ready" and not symptom.pod and symptom.detail.startswith(TOO_FEW_READY)


def _is_an_old_run(view: View, ref: Ref) -> bool:
    """A failed workflow, pipeline or backup is kept long after its end."""
    item = view.graph.get(ref)
    ends = (seconds(item.get("status", key)) for key in _ENDED if item and item.is_custom)
    return any(end and view.now - end > _RECENT_SECONDS for end in ends)


def _is_settling(view: View, symptom: Symptom) -> bool:
    """A custom resource is not Ready for a moment whenever it is made or changed."""
    item = view.graph.get(symptom.ref)
    bad = failing(item) if item and item.is_custom and not symptom.pod else []
    ages = [view.now - since if (since := seconds(each.since)) else view.age(item) for each in bad if item]
    return bool(ages) and max(ages) < SETTLING_SECONDS


def _is_excused(view: View, ref: Ref, starting: set[Ref]) -> bool:
    """A controller's count of ready pods lags, and is low whenever a pod comes or goes."""
    workload, pods = view.graph.live[ref], view.pods(ref)
    is_moving = any(pod.get("metadata", "deletionTimestamp") or view.dead_node(pod) for pod in pods)
    wanted = workload.get("status", "desiredNumberScheduled", default=replicas(workload))
    is_whole = sum(map(view.is_ready, pods)) >= wanted
    return ref in starting or is_moving or is_whole or view.age(workload) < SETTLING_SECONDS
