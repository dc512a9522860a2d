"""Measuring some workloads of a live cluster, and the Services in front of them. It only reads."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from lads._clients.cluster import ApiRefusal, Cluster
from lads._evidence.counters import from_kubelet, from_metrics_api
from lads._evidence.timing import answered, pod_requests, service_requests
from lads._kube.graph import Graph
from lads._kube.health import is_inconclusive
from lads._kube.pods import ROLLED_OUT, containers, root_of
from lads._kube.status import condition
from lads._values.errors import OutOfTimeError, ServiceError
from lads._values.incidents import Evidence, Load, Measurements, Replies
from lads._values.objects import Ref, Resource
from lads._values.runtime import Deadline

_PODS_OF_A_WORKLOAD = 4
_AT_ONCE = 12

Pods = Mapping[Ref, Sequence[Resource]]


def measure(
    cluster: Cluster, evidence: Evidence, subjects: Collection[Ref], deadline: Deadline, *, counters: bool
) -> Measurements:
    """Without `counters` it only asks the Services, which takes a second. With them it takes 10 to 30."""
    graph = Graph((), evidence.objects)
    named = [item for ref in subjects if (item := graph.get(ref))]
    workloads = {
        each.ref: each
        for item in named
        for each in (graph.behind(item) if item.kind == "Service" else [item])
        if each.kind in ROLLED_OUT
    }
    running = [item for item in evidence.objects if item.kind == "Pod" and _is_running(item)]
    pods = {ref: [pod for pod in running if root_of(pod, graph.live) == ref][:_PODS_OF_A_WORKLOAD] for ref in workloads}
    ready = {ref: [pod for pod in own if condition(pod, "Ready")] for ref, own in pods.items()}
    services = {each.ref: each for ref, item in workloads.items() if ready[ref] for each in graph.in_front_of(item)}
    requests = [
        request
        for service in services.values()
        for request in service_requests(service, [each for item in graph.behind(service) for each in containers(item)])
    ]
    requests += (each for ref in ready if counters for pod in ready[ref] for each in pod_requests(ref, pod))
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
            return answered(cluster, request)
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


def _counted(cluster: Cluster, pods: Pods, deadline: Deadline) -> Measurements:
    nodes = sorted({str(pod.get("spec", "nodeName")) for own in pods.values() for pod in own})
    try:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            results = list(pool.map(lambda node: from_kubelet(cluster, node, pods, deadline), nodes))
    except OutOfTimeError:
        raise
    except ServiceError as error:
        is_forbidden = isinstance(error, ApiRefusal) and error.status == 403
        why = "the context may not get nodes/proxy" if is_forbidden else "a kubelet does not answer"
        loads = tuple(_from_metrics_api(cluster, pods))
        what = "Throttling and I/O were" if loads else "With no Metrics API either, CPU, memory and I/O were"
        return Measurements(loads, gaps=(f"{why[0].upper()}{why[1:]}. {what} not measured.",))
    loads = tuple(load for found, _ in results for load in found)
    busy = tuple((node, share) for node, (_, share) in zip(nodes, results, strict=True) if share is not None)
    return Measurements(loads, busy_nodes=busy, gaps=() if loads else ("The kubelet gave no counters in time.",))


def _from_metrics_api(cluster: Cluster, pods: Pods) -> Iterator[Load]:
    with contextlib.suppress(ApiRefusal):
        yield from from_metrics_api(cluster, pods)
