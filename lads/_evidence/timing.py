"""Timing requests to pods and Services. They go through the API server, so lads starts nothing on the cluster."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.pods import SERVER_ERRORS, Container, containers, http_path, probed_path
from lads._values.errors import ServiceError
from lads._values.incidents import Replies
from lads._values.objects import Ref, Resource

_TO_A_POD, _TO_A_SERVICE = 40, 3
_ANSWER_SECONDS = 4
_MOST_SECONDS = 15


def pod_requests(workload: Ref, pod: Resource) -> Iterator[Replies]:
    """Only what the pod's own probe asks for is known to be harmless."""
    serving = containers(pod)
    numbers = (each.port_number(pod.get(*field.path)) for each in serving for field in each.probe_ports())
    for number in filter(None, numbers):
        if path := probed_path(number, serving):
            yield Replies(workload, pod.name, number, path)
            return


def service_requests(service: Resource, serving: Sequence[Container]) -> Iterator[Replies]:
    for _, port in service.items("spec", "ports"):
        if port.get("protocol", "TCP") == "TCP" and (path := http_path(port, serving)):
            yield Replies(service.ref, "", port["port"], path)


def answered(cluster: Cluster, replies: Replies) -> Replies:
    """Raises ApiRefusal if the context may not send them."""
    kind, name = ("Pod", replies.pod) if replies.pod else ("Service", replies.subject.name)
    namespace = replies.subject.namespace
    ends = time.monotonic() + _MOST_SECONDS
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
