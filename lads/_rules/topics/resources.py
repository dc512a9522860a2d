"""Containers that run short of memory, CPU, disk or time, and autoscalers that cannot help.

Use that is out of line with a pod's own past or with its twins is a runaway, which a restart ends. Steady use is
demand, which needs room. Demand cannot be read off a container that is held at its limit, so no size is proven.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product

from lads._kube.health import HEAVY_IO, LATE_SECONDS, is_unusual
from lads._kube.kinds import references
from lads._kube.pods import Container, containers, replicas, volumes
from lads._kube.status import condition
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.logs import progress_of, quote, shape
from lads._rules.mitigation import is_stateless, restarting, roll_back, scale
from lads._rules.registry import Clue, explains, scans
from lads._rules.snapshot import Failure, change_of, changes, revisions
from lads._rules.topics.files import empty_volume_at
from lads._rules.topics.references import lacks_object
from lads._rules.topics.scheduling import DESCRIBE_NODES, SCALABLE
from lads._values.edits import ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, likely_if
from lads._values.incidents import Load, Measurements
from lads._values.objects import MEBIBYTE, Ref, format_quantity, lookup, multimap, parse_quantity

_SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?) ?([MG])(?:i?B|i)\b", re.IGNORECASE)
_HEAP = re.compile(r"(?:-Xm[xs]|maxmemory[ =]|max-old-space-size=)(\d+) ?([mg]?)", re.IGNORECASE)
_FILLS_MEMORY = re.compile(r"-Xm[sx]|RAMPercentage|GOMEMLIMIT|maxmemory|max-old-space-size")
_USAGE = re.compile(r"(?:rss|heap|mem|resident|alloc)[\w ]{0,12}?[=: ]+(\d+)", re.IGNORECASE)
_LIMIT = ("resources", "limits", "memory")
_AT_START_SECONDS = 5
_LEAST_DEADLINE_SECONDS = 60
_ROUNDING = 32 * MEBIBYTE
_RESIZE_STEPS = {"cpu": 0.01, "memory": 16 * MEBIBYTE}
_GROWING = 0.05
_BUSY_NODE = 0.9


@explains("start-failed", "out-of-memory", "crashing", "not-ready")
def memory_unit(failure: Failure) -> Iterator[Finding]:
    """`128m` is a tenth of a byte and `128` is 128 bytes. No process starts in that."""
    pod = containers(failure.workload)
    fields = (each.field("resources", side, "memory") for each in pod for side in ("limits", "requests"))
    meant = {
        each: f"{tiny[1]}Mi" for each in fields if (tiny := re.fullmatch(r"(\d{1,5})m?", str(failure.value(each))))
    }
    if any("limits" in field.path for field in meant):
        cure = Candidate.setting(meant, "the same number, in mebibytes", "proven")
        fact = "memory with no unit is in bytes, and with m in thousandths of a byte"
        yield failure.finding("memory-unit", "its memory limit is a few bytes", cure, facts=[fact], needs_evidence=True)


@explains("out-of-memory")
def out_of_memory(failure: Failure) -> Iterator[Finding]:
    name, killed = failure.container.name, f"container {failure.container.name} is OOMKilled"
    # A LimitRange may have given the running pod a limit that is not written.
    running = containers(failure.live_pod) if failure.live_pod else []
    limits = (each.get(*_LIMIT) for each in (failure.container, *running) if each.name == name)
    if not (limit := parse_quantity(next(filter(None, limits), None))):
        reason = "it has no memory limit, so the node itself ran out"
        yield failure.finding("node-out-of-memory", killed).abstaining(reason, "kubectl top nodes", layer="cluster")
    elif (climb := _steady_climb(failure.log)) or _was_raised_in_vain(failure):
        reason = "its memory grows without bound, so a higher limit would only put off the kill"
        steps = ("Take a heap profile of the application.", failure.command("logs", "--previous"))
        yield failure.finding("memory-leak", killed, log=climb).abstaining(reason, *steps, layer="application")
    else:
        (heap, heap_fact), (logged, logged_fact) = _heap_size(failure, limit), _logged_size(failure, limit)
        summary = f"container {name} needs more memory than its limit of {format_quantity('memory', limit)}"
        log, facts = [] if logged else failure.log[-2:], filter(None, (heap_fact, logged_fact))
        cures = _higher_limits(failure, limit, heap, logged)
        yield failure.finding("out-of-memory", summary, *cures, log=log, facts=facts, needs_evidence=True)


def _higher_limits(failure: Failure, limit: float, heap: float, logged: float) -> Iterator[Candidate]:
    """No amount is the only right one, so only the limit of a revision that works is proven."""
    field = failure.container.field(*_LIMIT)

    def rounded(amount: float) -> dict[ObjectField, str]:
        return {field: format_quantity("memory", math.ceil(amount / _ROUNDING) * _ROUNDING)}

    def above(need: float, source: str, strength: Strength) -> Candidate:
        origin = f"room above the {format_quantity('memory', need)} that {source} names"
        leeway = [Leeway(field, need * 1.1 + 16 * MEBIBYTE, need * 6)]
        return Candidate.setting(rounded(need * 1.5 + _ROUNDING), origin, strength, leeway)

    if (change := change_of(failure.graph, field)) and (parse_quantity(change.old) or 0) > max(limit, heap):
        yield change.rollback
    if heap:
        yield above(heap, "its heap setting", "likely")
        return
    # A short trial can bear out a larger limit only if the old one was hit at once. Slow growth would outlast it.
    strength = likely_if(failure.last_run_seconds <= _AT_START_SECONDS)
    for times in (2, 4, 8):
        origin = f"{times} times the limit at which it is killed"
        yield Candidate.setting(rounded(limit * times), origin, strength, [Leeway(field, limit * 1.5, limit * 8)])
    if logged:
        yield above(logged, "its log", "guess")


def _steady_climb(log: Sequence[str]) -> list[str]:
    """The first and last of a run of like lines whose memory figure only rises, with no end in sight."""
    figures = ((int(usage[1]), line) for line in log if (usage := _USAGE.search(line)) and not progress_of(line))
    for points in multimap((shape(line), (figure, line)) for figure, line in figures).values():
        rises = sum(later > earlier for (earlier, _), (later, _) in pairwise(points))
        if rises >= 5 and rises >= 0.8 * (len(points) - 1):
            return [min(points)[1], max(points)[1]]
    return []


def _was_raised_in_vain(failure: Failure) -> bool:
    place = (*failure.container.path[-2:], *_LIMIT)
    limits = [parse_quantity(lookup(spec, place)) or 0 for spec, _ in revisions(failure.graph, failure.workload)]
    return len(limits) >= 3 and 0 < limits[-3] < limits[-2] < limits[-1]


def _logged_size(failure: Failure, limit: float) -> tuple[float, str]:
    sizes = ((_bytes(*size), line) for line in failure.log[-20:] for size in _SIZE.findall(line))
    own = ((size, line) for size, line in sizes if size != limit or "limit" not in line.lower())
    return _largest([(size / (progress_of(line) or 1), f"log: {line}") for size, line in own], limit)


def _heap_size(failure: Failure, limit: float) -> tuple[float, str]:
    sizes = ((each, size) for each in failure.settings for size in _HEAP.finditer(each.value))
    return _largest([(_bytes(*size.groups()), f"{each.name} has {size[0]}") for each, size in sizes], limit)


def _largest(named: Sequence[tuple[float, str]], limit: float) -> tuple[float, str]:
    """Of the sizes near or above the limit, each with its quote."""
    return max(((size, fact) for size, fact in named if 0.8 * limit <= size <= 32 * limit), default=(0.0, ""))


def _bytes(number: str, unit: str) -> float:
    return float(number) * MEBIBYTE * (1024 if unit.lower() == "g" else 1)


@explains("crashing")
def small_shared_memory(failure: Failure) -> Iterator[Finding]:
    """A container's /dev/shm holds 64 MiB, unless a volume is mounted there."""
    lines = [
        line for line in failure.errors_with("(?i)/dev/shm|shared memory") if re.search("(?i)space|insufficient", line)
    ]
    if lines and not any(mount.holds("/dev/shm") for mount in failure.mounts):
        origin = "a memory-backed emptyDir at /dev/shm lifts the runtime's cap of 64 MiB, up to the memory limit"
        cure = Candidate(empty_volume_at(failure, "/dev/shm", {"medium": "Memory"}), origin, "proven")
        yield failure.finding("shared-memory", "it outgrows /dev/shm", cure, log=lines[-1:], narrow=False)


@explains("evicted", "crashing")
def out_of_space(failure: Failure) -> Iterator[Finding]:
    workload, detail, log = failure.workload, failure.detail, failure.errors_with("(?i)no space left")[-1:]
    named = (path for name, (path, _) in volumes(workload).items() if log or f'"{name}"' in detail)
    fields = [failure.field(*path, "emptyDir", "sizeLimit") for path in named]
    if "ephemeral" in detail and "limit" in detail:
        fields += [each.field("resources", "limits", "ephemeral-storage") for each in containers(workload)]
    sizes = {field: max(size, MEBIBYTE) for field in fields if (size := parse_quantity(failure.value(field)))}
    cures = []
    for (field, size), times in product(sizes.items(), (4, 16)):
        # The kubelet evicts on a slow cycle, so a short trial says nothing about an eviction.
        values = {field: format_quantity("storage", size * times)}
        cures.append(Candidate.setting(values, f"{times} times the size that it outgrew", likely_if(log)))
    if cures:
        yield failure.finding("out-of-space", "it outgrows its scratch space", *cures, log=log, needs_evidence=True)
    elif failure.symptom.code == "evicted":
        reason = "the node evicted it under pressure, and no field of the pod caused that"
        yield failure.finding("evicted", "its pod was evicted").abstaining(reason, DESCRIBE_NODES, layer="cluster")


@explains("crashing", by=Clue.TIMING)
def short_deadline(failure: Failure) -> Iterator[Finding]:
    """A Job that hangs ends the same way, so only a run can confirm that more time helps."""
    job = ("spec", "jobTemplate", "spec") if failure.workload.kind == "CronJob" else ("spec",)
    field = failure.field(*job, "activeDeadlineSeconds")
    if "DeadlineExceeded" in failure.detail and isinstance(allowed := failure.value(field), int):
        longer = max(4 * allowed, _LEAST_DEADLINE_SECONDS)
        cure = Candidate.setting({field: longer}, f"it was stopped after {allowed} s, and this gives it {longer}")
        yield failure.finding("short-deadline", "it is stopped at its deadline", cure, log=failure.log[-2:])


@explains("cpu-saturated")
def cpu_saturation(failure: Failure) -> Iterator[Finding]:
    graph, workload = failure.graph, failure.workload
    scalers = graph.of_kind("HorizontalPodAutoscaler", failure.namespace)
    is_autoscaled = any(each.target == workload.ref for scaler in scalers for each in references(scaler))
    for load, loads in _measured(failure):
        room = [_resize(failure.container, "cpu", load.cpu_limit, times) for times in (2, 4)]
        # More pods help only where a Service shares requests among them, and no autoscaler or volume is in the way.
        if is_stateless(workload) and graph.in_front_of(workload) and not is_autoscaled:
            room.append(scale(workload, math.ceil(1.5 * replicas(workload)), "more pods share its requests"))
        facts = [f"until now it used {format_quantity('cpu', load.earlier_cpu)}"] if load.earlier_cpu else []
        yield _short_of(failure, "cpu", load.cpu_limit, room, facts, is_runaway=is_unusual(load, loads, "cpu"))


@explains("memory-saturated")
def memory_saturation(failure: Failure) -> Iterator[Finding]:
    for load, loads in _measured(failure):
        room = [_resize(failure.container, "memory", load.memory_limit, times) for times in (1.5, 3)]
        growth = load.memory_growth or 0
        is_growing = growth > _GROWING * load.memory_limit
        facts = [f"it grew by {format_quantity('memory', growth)} in {load.seconds:.0f} s"] if is_growing else []
        is_runaway = is_growing or is_unusual(load, loads, "memory")
        finding = _short_of(failure, "memory", load.memory_limit, room, facts, is_runaway=is_runaway)
        is_meant = any(_FILLS_MEMORY.search(f"{each.name}={each.value}") for each in failure.settings)
        if is_meant and not is_runaway and finding.fault == "memory-saturation":
            reason = "its runtime is told to hold about that much, and its use is steady"
            finding = finding.abstaining(reason, "Read the runtime's own figures for its heap.", layer="application")
        yield finding


@explains("io-saturated")
def io_saturation(failure: Failure) -> Iterator[Finding]:
    """Kubernetes has no limit on I/O, so there is nothing to resize."""
    for load, loads in _measured(failure):
        summary = f"container {load.container} is bound by disk I/O"
        if (load.io or 0) < HEAVY_IO:
            reason = "it waits for the disk and uses little of it, so the cause is the node or its storage"
            yield failure.finding("slow-disk", summary).abstaining(reason, DESCRIBE_NODES, layer="cluster")
        elif is_unusual(load, loads, "io") and is_stateless(failure.workload):
            cure = restarting(failure.workload, "its I/O is far above its usual")
            yield failure.finding("io-saturation", summary, cure, suspects=(), needs_evidence=True)
        else:
            reason = "the I/O may be its real work, which a restart would only interrupt"
            step = "Give it a faster volume, or find out what it reads and writes."
            yield failure.finding("io-saturation", summary).abstaining(reason, step, layer="application")


def _measured(failure: Failure) -> list[tuple[Load, Sequence[Load]]]:
    loads, own = (failure.snapshot.current.measurements or Measurements()).loads, failure.container.name
    return [(each, loads) for each in loads if (each.pod, each.container) == (failure.symptom.pod, own)]


def _resize(container: Container, resource: str, limit: float, times: float) -> Candidate:
    """A request that equals the limit goes up with it, since that makes the pod's class of service."""
    step = _RESIZE_STEPS[resource]
    amount = format_quantity(resource, math.ceil(round(limit * times / step, 6)) * step)
    is_tied = container.get("resources", "requests", resource) and container.amount("requests", resource) == limit
    fields = [container.field("resources", side, resource) for side in ("limits", "requests")[: 1 + bool(is_tied)]]
    leeway = [Leeway(field, limit * 1.25, limit * 8) for field in fields]
    return Candidate.setting(dict.fromkeys(fields, amount), f"resize: {times:g} times the limit", leeway=leeway)


def _short_of(
    failure: Failure, resource: str, limit: float, room: list[Candidate], facts: list[str], *, is_runaway: bool
) -> Finding:
    container, name = failure.container, {"cpu": "CPU"}.get(resource, resource)
    field = container.field("resources", "limits", resource)
    fault, summary = f"{resource}-saturation", f"container {container.name} is at its {name} limit"
    if (cut := change_of(failure.graph, field)) and (parse_quantity(cut.old) or 0) > limit:
        fault, summary = "bad-resources", f"the last rollout cut the {name} limit of container {container.name} too far"
        resized = [each for each in changes(failure.graph, failure.workload) if "resources" in each.field.path]
        room, facts = [roll_back(resized), *room], [cut.fact]
    elif is_runaway:
        room = [restarting(failure.workload, f"its use of {name} is far above its usual"), *room]
    finding = failure.finding(fault, summary, *room, facts=facts, suspects=[Suspect(field)], needs_evidence=True)
    return finding.handled(next_steps=("Find out what used it up: a restart ends the symptom only.",) * is_runaway)


@explains("slow")
def late_answers(failure: Failure) -> Iterator[Finding]:
    """A lost packet costs one request a second or more, and leaves the others fast. A slow path slows them all."""
    measured, pod = failure.snapshot.current.measurements or Measurements(), failure.symptom.pod
    node = str(failure.live_pod.get("spec", "nodeName")) if failure.live_pod else ""
    delays = sorted(delay for each in measured.replies if each.pod == pod for delay in each.delays)
    is_within_limits = any(load.pod == pod for load in measured.loads)
    facts = ["it is within its limits of CPU and memory" if is_within_limits else "its use of resources is unknown"]
    if (busy := dict(measured.busy_nodes).get(node, 0)) >= _BUSY_NODE:
        fault, summary = "node-saturation", "it answers late on a node that has no CPU to spare"
        reason, facts = "the cause is the node", [*facts, f"Node/{node} uses {busy:.0%} of its cores"]
    elif delays and delays[len(delays) // 4] < LATE_SECONDS / 5:
        fault, summary = "packet-loss", "some requests stall and others are fast, as when packets are lost"
        reason = "the likely cause is the network, which no action on the workload mends"
    else:
        fault, summary = "network-delay", "its requests are slow throughout"
        reason = "the time goes in the network, or in something that it waits on"
    steps = (f"kubectl describe node {node}", "Check the network plugin, and any traffic shaping on that node.")
    yield failure.finding(fault, summary, facts=facts).abstaining(reason, *steps, layer="cluster")


@scans(by=Clue.TIMING)
def stuck_autoscalers(cluster: ClusterState) -> Iterator[Alarm]:
    for scaler in cluster.graph.everywhere("HorizontalPodAutoscaler"):
        named = scaler.map("spec", "scaleTargetRef")
        target = Ref(named["kind"], named["name"], scaler.ref.namespace)
        failure = condition(scaler, "AbleToScale", "False") or condition(scaler, "ScalingActive", "False")
        message = str(failure.get("message")) if failure else f"its scaleTargetRef is {target}"
        finding = Finding(scaler.ref, "cannot-scale", f"{scaler.ref} cannot scale {target}", (quote(message),))
        if target.kind in SCALABLE and cluster.lacks(target):
            yield lacks_object(scaler.ref, target, quote(message))
        elif not failure or failure.get("reason") == "ScalingDisabled" or target in cluster.starting:
            continue
        elif "unable to fetch metrics from resource metrics API" in message:
            api = Ref("APIService", "v1beta1.metrics.k8s.io")
            shared = Finding(api, finding.fault, "the resource metrics API does not answer", layer="cluster")
            yield Alarm(replace(finding, layer="cluster"), shared=shared)
        else:
            # Pods that are not Ready have no metrics.
            yield Alarm(finding, () if any(map(cluster.is_ready, cluster.pods.get(target, ()))) else (target,))
