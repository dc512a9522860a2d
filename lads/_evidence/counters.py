"""What containers use, from two readings of the kubelets' counters, or else from the Metrics API."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from lads._clients.cluster import Cluster
from lads._kube.pods import Container, containers
from lads._values.incidents import Load
from lads._values.objects import Ref, Resource, lookup, parse_quantity
from lads._values.runtime import Deadline

_LINE = re.compile(r"^(?:container_)?(\w+)\{(.*)\} ([-+.\deE]+)(?: (\d+))?$", re.MULTILINE)
_CGROUP = re.compile(r'\bid="(/|[^"]*?([0-9a-f]{64})[^"]*)"')
_NODE = "/"
_CPU = "cpu_usage_seconds_total"
_IO = ("fs_reads_bytes_total", "fs_writes_bytes_total")
# A kubelet renews a container's counters every 10 to 20 seconds.
_LEAST_SECONDS, _MOST_SECONDS, _POLL_SECONDS = 5, 30, 3


@dataclass
class Reading:
    """One container's counters by name, each summed over devices."""

    values: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    at: float = 0.0


def read_counters(text: str) -> dict[str, Reading]:
    """By container ID, and under / for the node. A restarted container's old counters linger under its old ID."""
    readings: dict[str, Reading] = defaultdict(Reading)
    for name, labels, value, stamp in _LINE.findall(text):
        if name == "machine_cpu_cores":
            readings[_NODE].values[name] = float(value)
        elif cgroup := _CGROUP.search(labels):
            reading = readings[cgroup[2] or _NODE]
            reading.values[name] += float(value)
            reading.at = int(stamp or 0) / 1000 if name == _CPU else reading.at
    return readings


def from_kubelet(
    cluster: Cluster, node: str, pods: Mapping[Ref, Sequence[Resource]], deadline: Deadline
) -> tuple[list[Load], float | None]:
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
    first: dict[str, Reading] = {}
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


def load_between(first: Reading, last: Reading, workload: Ref, container: Container) -> Load:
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


def _rate(first: Reading, last: Reading, *names: str) -> float:
    return sum(last.values.get(name, 0) - first.values.get(name, 0) for name in names) / (last.at - first.at)


def _held(reading: Reading) -> float:
    """The working set counts cached files that are in use, and the kernel would drop those before it killed."""
    values = reading.values
    if "memory_total_active_file_bytes" in values:
        return values["memory_working_set_bytes"] - values["memory_total_active_file_bytes"]
    return values["memory_rss"]


def from_metrics_api(cluster: Cluster, pods: Mapping[Ref, Sequence[Resource]]) -> Iterator[Load]:
    """It knows nothing of throttling or of I/O."""
    for workload, pod in ((workload, pod) for workload, own in pods.items() for pod in own):
        metrics = cluster.get("metrics.k8s.io/v1beta1", "PodMetrics", pod.name, workload.namespace) or {}
        usage = {each.get("name"): each.get("usage") for each in metrics.get("containers") or ()}
        for container in (each for each in containers(pod) if each.name in usage):
            cpu, memory = (parse_quantity(lookup(usage, (container.name, name))) or 0 for name in ("cpu", "memory"))
            limits = (container.amount("limits", name) for name in ("cpu", "memory"))
            yield Load(workload, pod.name, container.name, 0, cpu, memory, *limits)
