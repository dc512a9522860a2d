"""What is wrong now, by a cluster's status and by measurements. A Warning event alone is history, and no symptom."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import median

from lads._kube.graph import Graph
from lads._kube.kinds import references, row_of
from lads._kube.pods import ROLLED_OUT, is_rolled_out, owner, replicas, root_of
from lads._kube.status import (
    Condition,
    condition,
    conditions,
    failing,
    is_observed,
    is_pod_up,
    latest_time,
    pod_symptoms,
)
from lads._values.incidents import Event, Evidence, Load, Measurements, Replies, Symptom, SymptomCode
from lads._values.objects import MEBIBYTE, Ref, Resource, format_quantity, lookup

_CONTROLLERS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
TOO_FEW_READY = "only "

FROM_COUNTERS: tuple[SymptomCode, ...] = ("cpu-saturated", "memory-saturated", "io-saturated")
MEASURED: tuple[SymptomCode, ...] = (*FROM_COUNTERS, "slow")
LATE_SECONDS = 0.5
HEAVY_IO = 10 * MEBIBYTE

_THROTTLED = 0.25
# A program that works in short bursts is often throttled while it uses next to nothing.
_CPU_WHEN_THROTTLED = 0.7
_FULL = 0.9
_IO_WAIT = 0.4
_LATE_SHARE = 0.15


def symptoms(evidence: Evidence, sources: Sequence[Resource] = ()) -> list[Symptom]:
    """One symptom for each root object, container and kind of trouble, however many pods share it.

    Given the sources, a pod that names no owner, or an operator, is put down to its object there.
    """
    graph = Graph(sources, evidence.objects)
    live = graph.live
    events: dict[Ref, list[Event]] = defaultdict(list)
    for event in sorted(evidence.events, key=lambda event: event.last_seen):
        events[event.about].append(event)
    now, past_jobs = latest_time(evidence), _past_jobs(evidence.objects)

    found: list[Symptom] = []
    for pod in (item for item in evidence.objects if item.kind == "Pod" and owner(item) not in past_jobs):
        root = graph.root(pod)
        found += (each for each in pod_symptoms(pod, root, events[pod.ref], now) if not _is_replaced(pod, each, live))
    controllers = [item for item in evidence.objects if item.kind in _CONTROLLERS and not item.is_custom]
    controllers = [item for item in controllers if item.ref not in past_jobs]
    found += (each for item in controllers for each in _refusals(item, root_of(item, live), events[item.ref]))
    sick = {symptom.ref for symptom in found}
    found += (each for item in controllers if root_of(item, live) not in sick for each in _shortfall(item, live))
    found += (each for each in _bad_conditions(graph) if each.ref not in sick)
    found += _pending_claims(evidence.objects, events)
    found += _empty_services(evidence.objects)
    found += _measured_symptoms(evidence.measurements) if evidence.measurements else ()

    unique: dict[tuple[Ref, str, str], Symptom] = {}
    for symptom in sorted(found, key=lambda symptom: symptom.doubtful):
        unique.setdefault((symptom.ref, symptom.code, symptom.container), symptom)
    return list(unique.values())


def is_well(graph: Graph, ref: Ref) -> bool:
    """Whether the live objects give positive evidence that it works. No status, or an old one, is no evidence."""
    item = graph.live.get(ref)
    pods = [pod for pod in graph.of_kind("Pod", ref.namespace) if pod.ref in graph.live and graph.root(pod) == ref]
    written = item or graph.sources.get(ref)
    if written and written.kind == "Service" and not written.is_custom:
        behind = graph.behind(written)
        return bool(behind) and all(is_well(graph, each.ref) for each in behind)
    if item is None or not item.map("status"):
        return bool(pods) and all(map(is_pod_up, pods))
    if not is_observed(item, item.get("status", "observedGeneration")) or failing(item):
        return False
    if item.is_custom or item.kind not in _OWN_SIGNS:
        said = conditions(item)
        return bool(said) and all(each.is_good and each.is_current for each in said)
    return _OWN_SIGNS[item.kind](graph, item)


def _is_routed(graph: Graph, ingress: Resource) -> bool:
    backends = (each.target for each in references(ingress) if each.target.kind == "Service")
    return bool(ingress.get("status", "loadBalancer", "ingress")) and all(is_well(graph, each) for each in backends)


def _last_run_succeeded(graph: Graph, schedule: Resource) -> bool:
    succeeded = schedule.get("status", "lastSuccessfulTime")
    return bool(succeeded) and str(succeeded) >= str(schedule.get("status", "lastScheduleTime", default=""))


_OWN_SIGNS: dict[str, Callable[[Graph, Resource], bool]] = {
    **dict.fromkeys(ROLLED_OUT, lambda _, item: replicas(item) > 0 and is_rolled_out(item)),
    "ReplicaSet": lambda _, item: replicas(item) > 0 and is_available(item),
    "Pod": lambda _, item: is_pod_up(item),
    "Job": lambda _, item: bool(condition(item, "Complete") or item.get("status", "succeeded")),
    "CronJob": _last_run_succeeded,
    "Ingress": _is_routed,
    "HorizontalPodAutoscaler": lambda _, item: bool(condition(item, "ScalingActive")),
}


def is_available(workload: Resource) -> bool:
    """Whether a live controller has all the ready pods that it wants."""
    if workload.kind == "DaemonSet":
        return bool(workload.get("status", "numberReady") == workload.get("status", "desiredNumberScheduled"))
    return bool((workload.get("status", "readyReplicas") or 0) >= replicas(workload))


def _past_jobs(objects: Sequence[Resource]) -> set[Ref]:
    """Jobs that completed, and a CronJob's runs before the latest one that completed."""
    jobs = [item for item in objects if item.kind == "Job"]
    jobs.sort(key=lambda job: str(job.get("metadata", "creationTimestamp")))
    past: set[Ref] = set()
    recovered: set[Ref] = set()
    for job in reversed(jobs):
        if condition(job, "Complete") or owner(job) in recovered:
            past.add(job.ref)
            recovered.add(owner(job) or job.ref)
    return past


def _is_replaced(pod: Resource, symptom: Symptom, live: Mapping[Ref, Resource]) -> bool:
    """A dead pod lingers after its controller has made another. Only an eviction for its own limits will recur."""
    if pod.get("status", "phase") != "Failed" or symptom.ref.kind not in ROLLED_OUT:
        return False
    parent = live.get(owner(pod) or pod.ref)
    recurs = symptom.code == "evicted" and "limit" in symptom.detail and not (parent and replicas(parent) == 0)
    return not recurs and symptom.ref in live and is_available(live[symptom.ref])


def _refusals(item: Resource, root: Ref, events: Sequence[Event]) -> Iterator[Symptom]:
    if item.kind in ("Deployment", "ReplicaSet"):
        failure = condition(item, "ReplicaFailure")
        if failure and replicas(item) > 0:
            yield Symptom(root, "pods-refused", str(failure.get("message")))
        return
    # Other controllers keep no condition for this, so their last word on creating pods counts.
    attempts = [event for event in events if event.reason in ("FailedCreate", "SuccessfulCreate")]
    failed = [each for each in attempts if each.reason == "FailedCreate" and each.last_seen == attempts[-1].last_seen]
    if failed and (not item.get("status", "active") if item.kind == "Job" else not is_available(item)):
        yield Symptom(root, "pods-refused", failed[-1].message)


def _shortfall(item: Resource, live: Mapping[Ref, Resource]) -> Iterator[Symptom]:
    """Trouble that shows on a controller when none of its pods explains it."""
    if item.kind == "Job":
        if failure := condition(item, "Failed"):
            yield Symptom(root_of(item, live), "crashing", f"{failure.get('reason')}: {failure.get('message')}")
    elif (stuck := condition(item, "Progressing", "False")) and not item.get("spec", "paused"):
        yield Symptom(item.ref, "not-ready", f"its rollout is stuck ({stuck.get('reason')}): {stuck.get('message')}")
    elif item.map("status") and not owner(item) and not is_available(item):
        ready = item.get("status", "readyReplicas") or item.get("status", "numberReady") or 0
        yield Symptom(item.ref, "not-ready", f"{TOO_FEW_READY}{ready} of its pods are Ready")


def _bad_conditions(graph: Graph) -> Iterator[Symptom]:
    """Of custom resources. What a controller made for one, such as a Certificate's request, adds to its account."""
    told: dict[Ref, list[Condition]] = defaultdict(list)
    for item in sorted((each for each in graph.live.values() if each.is_custom), key=lambda each: bool(owner(each))):
        top = item
        for _ in range(4):
            parent = graph.live.get(owner(top) or top.ref, top)
            top = parent if parent.is_custom and conditions(parent) and not row_of(top).deploys else top
        if top is item or failing(top):
            told[top.ref] += failing(item)
    for ref, bad in told.items():
        if bad:
            detail = "; ".join(list(dict.fromkeys(each.text for each in bad))[:3])
            is_old = not any(each.is_current for each in bad)
            yield Symptom(ref, "not-ready", detail + " (its controller has not yet seen the last change)" * is_old)


def _pending_claims(objects: Sequence[Resource], events: Mapping[Ref, list[Event]]) -> Iterator[Symptom]:
    for claim in objects:
        if claim.kind == "PersistentVolumeClaim" and claim.get("status", "phase") in ("Pending", "Lost"):
            last = events[claim.ref][-1] if events[claim.ref] else None
            if not last or last.reason != "WaitForFirstConsumer":
                yield Symptom(claim.ref, "claim-pending", last.message if last else "the claim is not bound")


def served_by(item: Resource) -> Ref | None:
    """The Service of an EndpointSlice."""
    name = item.labels.get("kubernetes.io/service-name") if item.kind == "EndpointSlice" else None
    return Ref("Service", str(name), item.ref.namespace) if name else None


def _empty_services(objects: Sequence[Resource]) -> Iterator[Symptom]:
    served: dict[Ref, bool] = {}
    for item in objects:
        if ref := served_by(item):
            ready = (lookup(endpoint, ("conditions", "ready")) is not False for _, endpoint in item.items("endpoints"))
            served[ref] = served.get(ref, False) or any(ready)
        elif item.kind == "Endpoints":
            ref = Ref("Service", item.name, item.ref.namespace)
            served[ref] = served.get(ref, False) or any(subset.get("addresses") for _, subset in item.items("subsets"))
    for service in objects:
        if service.kind == "Service" and service.map("spec", "selector") and served.get(service.ref) is False:
            yield Symptom(service.ref, "no-endpoints", f"{service.ref} has no ready endpoints")


def _measured_symptoms(measurements: Measurements) -> list[Symptom]:
    """A pod that lacks a resource answers late too, which is no fault of its own."""
    found = [symptom for load in measurements.loads if (symptom := _saturation(load, measurements.loads))]
    saturated = {symptom.ref for symptom in found}
    unanswered = (each for replies in measurements.replies for each in _unanswered(replies))
    return found + [each for each in unanswered if each.ref not in saturated]


def _saturation(load: Load, loads: Sequence[Load]) -> Symptom | None:
    """A saturated pod is usually Ready, and has no event. I/O comes first, since it uses CPU too."""

    def symptom(code: SymptomCode, words: str) -> Symptom:
        return Symptom(load.workload, code, f"container {load.container} {words}", load.container, load.pod)

    if (load.io_wait or 0) >= _IO_WAIT or (is_unusual(load, loads, "io") and (load.io or 0) >= HEAVY_IO):
        wait = f", and waits for the disk {load.io_wait:.0%} of the time" if load.io_wait else ""
        return symptom("io-saturated", f"reads and writes {(load.io or 0) / MEBIBYTE:.0f} MiB a second{wait}")
    if load.cpu_limit and load.cpu >= load.cpu_limit * (_FULL if load.throttled is None else _CPU_WHEN_THROTTLED):
        used = f"uses {format_quantity('cpu', load.cpu)} of its CPU limit of {format_quantity('cpu', load.cpu_limit)}"
        if load.throttled is None:
            return symptom("cpu-saturated", used)
        if load.throttled >= _THROTTLED:
            return symptom("cpu-saturated", f"{used}, and is throttled in {load.throttled:.0%} of periods")
    if load.memory_limit and load.memory >= _FULL * load.memory_limit:
        used, limit = (format_quantity("memory", amount) for amount in (load.memory, load.memory_limit))
        return symptom("memory-saturated", f"holds {used} of its memory limit of {limit}")
    return None


def may_be_starving(symptom: Symptom) -> bool:
    """A container that is short of CPU misses its probes too."""
    is_late = any(words in symptom.detail.lower() for words in ("timeout", "timed out", "deadline exceeded"))
    return is_late and symptom.code in ("not-ready", "liveness-killed")


def is_unusual(load: Load, loads: Sequence[Load], resource: str) -> bool:
    """Whether it uses over twice as much as it did before, or as another pod of its workload does."""
    twins = (each for each in loads if (each.workload, each.container) == (load.workload, load.container))
    usual = [getattr(load, f"earlier_{resource}", None), *(getattr(each, resource) for each in twins)]
    return any(amount is not None and (getattr(load, resource) or 0) > 2 * amount for amount in usual)


def is_inconclusive(replies: Replies) -> bool:
    """Many answers were late, but so were those of the API server, through which they came."""
    return bool(replies.pod) and _are_many(_late(replies)[0], replies) and not any(_unanswered(replies))


def _late(replies: Replies) -> tuple[int, int]:
    """How many of the requests were late, and how many of the bare ones."""
    late, stalls = (sum(each >= LATE_SECONDS for each in times) for times in (replies.delays, replies.noise))
    return late + replies.lost, stalls


def _are_many(late: int, replies: Replies) -> bool:
    return late >= max(3, _LATE_SHARE * replies.sent)


def _unanswered(replies: Replies) -> Iterator[Symptom]:
    """Where nothing at all comes back, a firewall may be keeping the API server out."""
    if not replies.pod:
        if replies.refused and not replies.delays:
            detail = f"{replies.subject} port {replies.port} refuses connections, although its pods are Ready"
            yield Symptom(replies.subject, "unreachable", detail)
        return
    late, stalls = _late(replies)
    is_always_late = late == replies.sent >= 5 and 2 * stalls < late
    if replies.delays and (is_always_late or _are_many(late - 2 * stalls, replies)):
        detail = (
            f"{late} of {replies.sent} requests for {replies.path} took over {LATE_SECONDS} s "
            f"(fastest {min(replies.delays):.2f} s, median {median(replies.delays):.2f} s, {replies.lost} unanswered)"
        )
        yield Symptom(replies.subject, "slow", detail, pod=replies.pod)
