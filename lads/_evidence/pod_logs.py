"""The logs of chosen pods, each read at most once."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from lads._clients.cluster import ApiRefusal, Cluster
from lads._evidence.text import essentials
from lads._values.errors import ServiceError
from lads._values.incidents import Evidence, Log
from lads._values.objects import Ref, Resource, lookup

UNSEEN_LOGS = "PodLog"
"""What `not_seen` calls logs that were forbidden, or that a node did not give."""

_CONTAINERS = 8
_AT_ONCE = 8


class PodLogs:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._read: dict[Ref, list[Log]] = {}
        self._is_forbidden = False
        self.not_seen: frozenset[str] = frozenset()

    def of(self, pods: Iterable[Resource]) -> dict[Ref, list[Log]]:
        wanted = {pod.ref: pod for pod in pods}
        new = [ref for ref in wanted if ref not in self._read]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            self._read.update(zip(new, pool.map(self._fetch, map(wanted.__getitem__, new)), strict=True))
        return {ref: self._read[ref] for ref in wanted}

    def read_so_far(self) -> list[Log]:
        return [log for found in self._read.values() for log in found]

    def added_to(self, evidence: Evidence, pods: Iterable[Resource]) -> Evidence:
        logs = tuple(log for found in self.of(pods).values() for log in found)
        return replace(evidence, logs=logs, not_seen=evidence.not_seen | self.not_seen)

    def _fetch(self, pod: Resource) -> list[Log]:
        found = []
        try:
            for container, previous in () if self._is_forbidden else runs(pod):
                if text := essentials(self.cluster.logs(pod.ref.namespace, pod.name, container, previous))[0]:
                    found.append(Log(pod.name, container, text, previous))
        except ServiceError as error:
            self._is_forbidden |= isinstance(error, ApiRefusal) and error.status == 403
            self.not_seen = frozenset({UNSEEN_LOGS})
        return found


def runs(pod: Resource) -> Iterator[tuple[str, bool]]:
    """The containers that can have a log, troubled ones first, each with whether it is the previous run's."""
    statuses = [
        status
        for key in ("containerStatuses", "initContainerStatuses")
        for _, status in pod.items("status", key)
        if status.get("lastState") or (status.get("state") and "waiting" not in status["state"])
    ]
    statuses.sort(key=lambda status: (bool(status.get("ready")), not status.get("restartCount")))
    for status in statuses[:_CONTAINERS]:
        yield status["name"], False
        if lookup(status, ("lastState", "terminated")):
            yield status["name"], True
