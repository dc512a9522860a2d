"""Measuring some workloads of a live cluster, and the Services in front of them. It only reads.

What containers use comes from two readings of the kubelets' counters, or else from the Metrics API.
Requests are timed through the API server, so lads starts nothing on the cluster.
"""

import contextlib
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.graph import Graph
from lads._kube.health import is_inconclusive
from lads._kube.pods import ROLLED_OUT, SERVER_ERRORS, Container, containers, http_path, probed_path, root_of
from lads._kube.status import condition
from lads._values.errors import OutOfTimeError, ServiceError
from lads._values.incidents import Evidence, Load, Measurements, Replies
from lads._values.objects import Ref, Resource, lookup, parse_quantity
from lads._values.runtime import Deadline

_PODS_OF_A_WORKLOAD = 4
_AT_ONCE = 12

_Pods = Mapping[Ref, Sequence[Resource]]

_TO_A_POD, _TO_A_SERVICE = 40, 3
_ANSWER_SECONDS = 4
_MOST_TIMING_SECONDS = 15

_LINE = re.compile(r"^(?:container_)?(\w+)\{(.*)\} ([-+.\deE]+)(?: (\d+))?$", re.MULTILINE)
_CGROUP = re.compile(r'\bid="(/|[^"]*?([0-9a-f]{64})[^"]*)"')
_NODE = "/"
_CPU = "cpu_usage_seconds_total"
_IO = ("fs_reads_bytes_total", "fs_writes_bytes_total")
# A kubelet renews a container's counters every 10 to 20 seconds.
_LEAST_SECONDS, _MOST_SECONDS, _POLL_SECONDS = 5, 30, 3


def measure(
    cluster: Cluster, evidence: Evidence, subjects: Collection[Ref], deadline: Deadline, *, counters: bool
) -> Measurements:
    """Without `counters` it only asks the Services, which takes a second. With them it takes 10 to 30."""
    graph = Graph((), evidence.objects)
    meant = (graph.behind(item) if item.kind == "Service" else [item] for item in graph.existing(subjects))
    workloads = {item.ref: item for items in meant for item in items if item.kind in ROLLED_OUT}
    running = [item for item in evidence.objects if item.kind == "Pod" and _is_running(item)]
    pods = {ref: [pod for pod in running if root_of(pod, graph.live) == ref][:_PODS_OF_A_WORKLOAD] for ref in workloads}
    ready = {ref: [pod for pod in own if condition(pod, "Ready")] for ref, own in pods.items()}
    services = {each.ref: each for ref, item in workloads.items() if ready[ref] for each in graph.in_front_of(item)}
    requests = [each for service in services.values() for each in _service_requests(graph, service)]
    requests += (each for ref in ready if counters for pod in ready[ref] for each in _pod_requests(ref, pod))
    with ThreadPoolExecutor(1) as aside:
        timed = aside.submit(_timed, cluster, requests)
        counted = _counted(cluster, pods, deadline) if counters and any(pods.values()) else Measurements()
    return replace(counted, replies=timed.result().replies, gaps=(*counted.gaps, *timed.result().gaps))


def _is_running(pod: Resource) -> bool:
    is_up = any("running" in status.get("state", {}) for _, status in pod.items("status", "containerStatuses"))
    return is_up and bool(pod.get("status", "podIP")) and not pod.get("metadata", "deletionTimestamp")


def _timed(cluster: Cluster, requests: Sequence[Replies]) -> Measurements:
    def send(request: Replies) -> Replies | None:
        with contextlib.suppress(ApiRefusal):
            return _send(cluster, request)
        return None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        results = list(pool.map(send, requests))
    replies = tuple(each for each in results if each and each.sent > each.lost)
    if any(map(is_inconclusive, replies)):
        gap = "Some answers were late, but the API server was too unsteady to tell whether the pods were the cause."
        return Measurements(replies=replies, gaps=(gap,))
    if len(replies) == len(results):
        return Measurements(replies=replies)
    why = "the context may not get pods/proxy or services/proxy" if None in results else "none came back"
    return Measurements(replies=replies, gaps=(f"Some requests could not be timed: {why}.",))


def _counted(cluster: Cluster, pods: _Pods, deadline: Deadline) -> Measurements:
    nodes = sorted({str(pod.get("spec", "nodeName")) for own in pods.values() for pod in own})
    try:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            results = list(pool.map(lambda node: _from_kubelet(cluster, node, pods, deadline), nodes))
    except OutOfTimeError:
        raise
    except ServiceError as error:
        is_forbidden = isinstance(error, ApiRefusal) and error.status == 403
        why = "The context may not get nodes/proxy" if is_forbidden else "A kubelet does not answer"
        found: list[Load] = []
        with contextlib.suppress(ApiRefusal):
            found += from_metrics_api(cluster, pods)
        what = "Throttling and I/O were" if found else "With no Metrics API either, CPU, memory and I/O were"
        return Measurements(tuple(found), gaps=(f"{why}. {what} not measured.",))
    loads = tuple(load for own, _ in results for load in own)
    busy = tuple((node, share) for node, (_, share) in zip(nodes, results, strict=True) if share is not None)
    return Measurements(loads, busy_nodes=busy, gaps=() if loads else ("The kubelet gave no counters in time.",))


def _pod_requests(workload: Ref, pod: Resource) -> Iterator[Replies]:
    """Only what the pod's own probe asks for is known to be harmless."""
    serving = containers(pod)
    numbers = (each.port_number(pod.get(*field.path)) for each in serving for field in each.probe_ports())
    for number in filter(None, numbers):
        if path := probed_path(number, serving):
            yield Replies(workload, pod.name, number, path)
            return


def _service_requests(graph: Graph, service: Resource) -> Iterator[Replies]:
    serving = [each for item in graph.behind(service) for each in containers(item)]
    for _, port in service.items("spec", "ports"):
        if port.get("protocol", "TCP") == "TCP" and (path := http_path(port, serving)):
            yield Replies(service.ref, "", port["port"], path)


def _send(cluster: Cluster, replies: Replies) -> Replies:
    """Raises ApiRefusal if the context may not send them."""
    kind, name = ("Pod", replies.pod) if replies.pod else ("Service", replies.subject.name)
    namespace = replies.subject.namespace
    ends = time.monotonic() + _MOST_TIMING_SECONDS
    bare: list[float] = []
    taken: list[float] = []
    errors = refused = 0
    while len(bare) < (_TO_A_POD if replies.pod else _TO_A_SERVICE) and time.monotonic() < ends:
        began = time.monotonic()
        cluster.get_raw("/version")
        sent = time.monotonic()
        bare.append(sent - began)
        try:
            status = cluster.status_of(kind, name, namespace, replies.port, replies.path, _ANSWER_SECONDS)
        except ServiceError as error:
            if isinstance(error, ApiRefusal) and error.status in (401, 403):
                raise
            refused += isinstance(error, ApiRefusal) and "connection refused" in error.message
        else:
            taken.append(time.monotonic() - sent)
            errors += status in SERVER_ERRORS
        time.sleep(0.15)
    delays, noise = (tuple(max(0.0, each - min(bare)) for each in times) for times in (taken, bare))
    lost = len(bare) - len(taken) - refused
    return replace(replies, delays=delays, errors=errors, refused=refused, lost=lost, noise=noise)


@dataclass
class _Counters:
    """One container's counters by name, each summed over devices."""

    values: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    at: float = 0.0


def read_counters(text: str) -> dict[str, _Counters]:
    """By container ID, and under / for the node. A restarted container's old counters linger under its old ID."""
    readings: dict[str, _Counters] = defaultdict(_Counters)
    for name, labels, value, stamp in _LINE.findall(text):
        if name == "machine_cpu_cores":
            readings[_NODE].values[name] = float(value)
        elif cgroup := _CGROUP.search(labels):
            reading = readings[cgroup[2] or _NODE]
            reading.values[name] += float(value)
            reading.at = int(stamp or 0) / 1000 if name == _CPU else reading.at
    return readings


def _from_kubelet(cluster: Cluster, node: str, pods: _Pods, deadline: Deadline) -> tuple[list[Load], float | None]:
    """The loads of the pods on one node, and the share of its cores that is in use."""
    running = {
        str(status["containerID"]).rpartition("/")[2]: (workload, container)
        for workload, own in pods.items()
        for pod in own
        if pod.get("spec", "nodeName") == node
        for container in containers(pod)
        for _, status in pod.items("status", "containerStatuses")
        if status["name"] == container.name and status.get("containerID")
    }
    path, ends = f"/api/v1/nodes/{quote(node, safe='')}/proxy/metrics/cadvisor", time.monotonic() + _MOST_SECONDS
    first: dict[str, _Counters] = {}
    while True:
        last = {key: each for key, each in read_counters(cluster.get_raw(path)).items() if each.at}
        first = last | first
        done = {key for key in last if last[key].at - first[key].at >= _LEAST_SECONDS}
        if done >= running.keys() or time.monotonic() > ends:
            break
        time.sleep(deadline.left(_POLL_SECONDS))
    loads = [load_between(first[key], last[key], *running[key]) for key in running if key in done]
    cores = last[_NODE].values["machine_cpu_cores"] if _NODE in done else 0
    return loads, _rate(first[_NODE], last[_NODE], _CPU) / cores if cores else None


def load_between(first: _Counters, last: _Counters, workload: Ref, container: Container) -> Load:
    periods = _rate(first, last, "cpu_cfs_periods_total")
    has_io = any(name in last.values for name in _IO)
    age = first.at - first.values.get("start_time_seconds", first.at)
    return Load(
        workload,
        container.workload.name,
        container.name,
        seconds=last.at - first.at,
        cpu=_rate(first, last, _CPU),
        memory=_held(last),
        cpu_limit=container.amount("limits", "cpu"),
        memory_limit=container.amount("limits", "memory"),
        throttled=_rate(first, last, "cpu_cfs_throttled_periods_total") / periods if periods else 0.0,
        memory_growth=_held(last) - _held(first),
        io=_rate(first, last, *_IO) if has_io else None,
        io_wait=_rate(first, last, "pressure_io_waiting_seconds_total"),
        earlier_cpu=first.values[_CPU] / age if age >= _LEAST_SECONDS else None,
        earlier_io=sum(first.values.get(name, 0) for name in _IO) / age if has_io and age >= _LEAST_SECONDS else None,
    )


def _rate(first: _Counters, last: _Counters, *names: str) -> float:
    return sum(last.values.get(name, 0) - first.values.get(name, 0) for name in names) / (last.at - first.at)


def _held(reading: _Counters) -> float:
    """The working set counts cached files that are in use, and the kernel would drop those before it killed."""
    values = reading.values
    if "memory_total_active_file_bytes" in values:
        return values["memory_working_set_bytes"] - values["memory_total_active_file_bytes"]
    return values["memory_rss"]


def from_metrics_api(cluster: Cluster, pods: _Pods) -> Iterator[Load]:
    """It knows nothing of throttling or of I/O."""
    for workload, pod in ((workload, pod) for workload, own in pods.items() for pod in own):
        metrics = cluster.get("metrics.k8s.io/v1beta1", "PodMetrics", pod.name, workload.namespace) or {}
        usage = {each.get("name"): each.get("usage") for each in metrics.get("containers") or ()}
        for container in (each for each in containers(pod) if each.name in usage):
            cpu, memory = (parse_quantity(lookup(usage, (container.name, name))) or 0 for name in ("cpu", "memory"))
            limits = (container.amount("limits", name) for name in ("cpu", "memory"))
            yield Load(workload, pod.name, container.name, 0, cpu, memory, *limits)
