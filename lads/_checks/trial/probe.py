"""Real requests through Services, sent over and over from a pod beside the run's namespaces."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._checks.trial import tool_pods
from lads._graph.pods import containers
from lads._graph.requests import SERVER_ERRORS, http_path, probed_host, target_number
from lads._outside.cluster import Cluster
from lads._values.objects import Ref, Resource

_POD = "probe"
# Arguments come in fours: host, port, a path (or - for no HTTP) and a Host header. Each result is a line of the log.
# The pause keeps the connection open, as a proxy gives up on a client that has hung up.
_SCRIPT = r"""
say() { [ "$2" = - ] || { printf 'GET %s HTTP/1.0\r\nHost: %s\r\nUser-Agent: lads\r\n\r\n' "$2" "$1"; sleep 1; }; }
ask() {
  say "$4" "$3" | timeout 4 nc -w 3 "$1" "$2" >"/tmp/$index" 2>/dev/null
  echo "$round $index exit=$? $(head -c 12 "/tmp/$index" | tr -cd ' -~')"
}
all() { index=0; while [ $# -gt 0 ]; do ask "$1" "$2" "$3" "$4" & shift 4; index=$((index + 1)); done; wait; }
round=0
while :; do round=$((round + 1)); all "$@"; sleep 0.5; done
"""
_RESULT = re.compile(r"(\d+) (\d+) exit=(\d+) ?(?:HTTP/[\d.]+ (\d{3}))?")
_ROUNDS_READ = 10


@dataclass(frozen=True)
class Target:
    """`port` is the Service's own; `dialled` differs for a headless one, where nothing translates it."""

    service: Ref
    port: int
    host: str
    dialled: int
    path: str | None
    host_header: str

    def __str__(self) -> str:
        return f"{self.service} port {self.port}"


@dataclass(frozen=True)
class Answer:
    round: int
    connected: bool
    status: int | None

    @property
    def ok(self) -> bool:
        return self.connected and self.status not in SERVER_ERRORS


def targets_of(ref: Ref, created: Resource, behind: Sequence[Resource]) -> Iterator[Target]:
    serving = [container for workload in behind for container in containers(workload)]
    for _, port in created.items("spec", "ports"):
        if port["protocol"] == "TCP":
            host, dialled = created.get("spec", "clusterIP"), port["port"]
            number = target_number(port, serving)
            if host == "None":
                host, dialled = f"{created.name}.{created.ref.namespace}.svc", number
            header = probed_host(number, serving) or host
            yield Target(ref, port["port"], host, dialled, http_path(port, serving), header)


class Probe:
    def __init__(self, cluster: Cluster, namespace: str, targets: Sequence[Target], image: str) -> None:
        self.targets = targets
        self.answers: dict[Target, list[Answer]] = {target: [] for target in targets}
        self._cluster = cluster
        self._namespace = namespace
        if targets:
            arguments = (
                part for each in targets for part in (each.host, str(each.dialled), each.path or "-", each.host_header)
            )
            tool_pods.start(cluster, namespace, _POD, image, _SCRIPT, *arguments)

    def listen(self) -> None:
        """Adds the answers that have come since the last call."""
        if (
            not self.targets
            or tool_pods.status(self._cluster, self._namespace, _POD).get("status", "phase") != "Running"
        ):
            return
        log = self._cluster.logs(self._namespace, _POD, tool_pods.CONTAINER, tail=_ROUNDS_READ * len(self.targets))
        for match in filter(None, map(_RESULT.match, log.splitlines())):
            known = self.answers[self.targets[int(match[2])]]
            if not known or known[-1].round < int(match[1]):
                # nc exits with 1 if it cannot connect; `timeout` ends it if the server keeps the connection open.
                connected = bool(match[4]) or match[3] in ("0", "124", "143")
                known.append(Answer(int(match[1]), connected, int(match[4]) if match[4] else None))
