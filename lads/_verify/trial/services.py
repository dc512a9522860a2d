"""Judging Services by the requests that go through them. A wrong selector or port leaves pods Ready and no event."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._kube.pods import RUN_ONCE, SERVER_ERRORS, Container, containers, http_path, probed_host, target_number
from lads._values.incidents import Symptom
from lads._values.objects import Json, Ref, Resource
from lads._verify.trial.client import Answer, Client, Request, http_payload
from lads._verify.trial.readiness import Readiness
from lads._verify.trial.sandbox import Sandbox

_FAILING_SECONDS = 7
# With no readiness probe a pod is Ready before its program listens. One that is still logging may be still starting.
_FAILING_SECONDS_UNPROBED, _FAILING_SECONDS_LOGGING = 18, 60
_SILENT_SECONDS = 10
_LEAST_ANSWERS = 3
# Each request goes to one pod at random, so a few in a row can all miss the workload that fails.
_LEAST_ANSWERS_OF_SEVERAL = 12
_STATUS_BYTES = 64


@dataclass(frozen=True)
class ServicePort:
    service: Ref
    port: int
    path: str | None
    request: Request

    def __str__(self) -> str:
        return f"{self.service} port {self.port}"


def address(created: Resource, port: Json, serving: Sequence[Container]) -> tuple[str, int]:
    """Where to dial a port of a Service. Nothing translates the port of a headless one."""
    if created.get("spec", "clusterIP") != "None":
        return created.get("spec", "clusterIP"), port["port"]
    return f"{created.name}.{created.get('metadata', 'namespace')}.svc", target_number(port, serving)


def ports_of(created: Resource, behind: Sequence[Resource]) -> Iterator[ServicePort]:
    serving = [container for workload in behind for container in containers(workload)]
    for _, port in created.items("spec", "ports"):
        if port["protocol"] == "TCP":
            host, number = address(created, port, serving)
            request = Request("connect", host, number, _STATUS_BYTES)
            if path := http_path(port, serving):
                payload = http_payload("GET", path, probed_host(target_number(port, serving), serving) or host)
                request = Request("http", host, number, _STATUS_BYTES, payload=payload)
            yield ServicePort(created.ref, port["port"], path, request)


class Services:
    def __init__(self, sandbox: Sandbox, client: Client) -> None:
        self._sandbox, self._client = sandbox, client
        self._behind: dict[Ref, list[Resource]] = {}
        self._ports: list[ServicePort] = []
        for ref, service in sandbox.created.items():
            if ref.kind != "Service" or ref not in sandbox.selection.judged:
                continue
            behind = sandbox.behind(service)
            if not service.map("spec", "selector") or (behind and all(item.kind in RUN_ONCE for item in behind)):
                sandbox.note_gap(ref, f"No request went through {ref}, as it selects no pods that last.")
                continue
            self._behind[ref] = [item for item in behind if item.kind not in RUN_ONCE]
            self._ports += ports_of(service, behind) if behind else ()
            if any(port["protocol"] != "TCP" for _, port in service.items("spec", "ports")):
                sandbox.note_gap(ref, f"No request went through the ports of {ref} that are not TCP.")
        self._failed: dict[Ref, Symptom] = {}
        self._beyond_help: set[Ref] = set()
        self._failing_since: dict[ServicePort, float] = {}
        self._window: dict[ServicePort, int] = {}

    def requests(self) -> list[Request]:
        return [port.request for port in self._ports if port.service not in self._beyond_help]

    def update(self, readiness: Readiness, symptoms: Sequence[Symptom]) -> None:
        for ref, behind in self._behind.items():
            states = {readiness.states.get(item.ref) for item in behind}
            if "failed" in states:
                self._beyond_help.add(ref)
            elif states <= {"up", None} and not any(readiness.pods.get(item.ref) for item in behind):
                self._failed[ref] = Symptom(ref, "no-endpoints", f"{ref} has no ready endpoints")
        while self._client.error and self._ports:
            ref = self._ports.pop().service
            self._sandbox.note_gap(ref, f"No request went through {ref}, as {self._client.error}.")
        for port in self._ports:
            answers = self._answers(port)
            if not readiness.is_settled() or not answers or _is_ok(answers[-1]) or port.service in self._beyond_help:
                self._failing_since.pop(port, None)
            elif port.service not in self._failed and self._is_overdue(port, readiness):
                empty = (each for each in symptoms if each.ref == port.service)
                self._failed[port.service] = next(empty, self._unreachable(port))

    def failures(self, symptoms: Sequence[Symptom]) -> list[Symptom]:
        """A Service in front of a failed workload is named only if that leaves it empty."""
        return [*self._failed.values(), *(each for each in symptoms if each.ref in self._beyond_help - {*self._failed})]

    def are_settled(self) -> bool:
        decided = self._beyond_help | self._failed.keys()
        return all(port.service in decided or any(map(_is_ok, self._answers(port)[-1:])) for port in self._ports)

    def open_window(self) -> None:
        self._window = {port: len(self._answers(port)) for port in self._ports}

    def faltered(self) -> bool:
        return not all(_is_ok(each) for port in self._ports for each in self._answers(port)[self._window[port] :])

    def have_held(self) -> bool:
        return all(
            len(self._answers(port)) - self._window[port]
            >= (_LEAST_ANSWERS_OF_SEVERAL if len(self._behind[port.service]) > 1 else _LEAST_ANSWERS)
            for port in self._ports
        )

    def give_up(self) -> list[Symptom]:
        recent = ((port, self._answers(port)[-10:]) for port in self._ports)
        return [self._unreachable(port) for port, answers in recent if not answers or not all(map(_is_ok, answers))]

    def exercised(self) -> list[str]:
        return [
            f"{port} answered GET {port.path} with {last.status}" if last.status else f"{port} took a connection"
            for port in self._ports
            for last in self._answers(port)[-1:]
        ]

    def _answers(self, port: ServicePort) -> list[Answer]:
        return self._client.answers(port.request)

    def _is_overdue(self, port: ServicePort, readiness: Readiness) -> bool:
        behind = self._behind[port.service]
        failing = time.monotonic() - self._failing_since.setdefault(port, time.monotonic())
        if any(each.get("readinessProbe") for item in behind for each in containers(item)):
            return failing > _FAILING_SECONDS
        if failing <= _FAILING_SECONDS_UNPROBED:
            return False
        pods = (pod for item in behind for pod in readiness.pods.get(item.ref, ()))
        recent = (log for pod in pods for log in self._sandbox.logs(pod, seconds=_SILENT_SECONDS))
        return failing > _FAILING_SECONDS_LOGGING or self._answers(port)[-1].connected or not any(recent)

    def _unreachable(self, port: ServicePort) -> Symptom:
        last = next((answer for answer in reversed(self._answers(port)) if not _is_ok(answer)), None)
        if last and last.status:
            return Symptom(port.service, "unreachable", f"{port} answers GET {port.path} with {last.status}")
        return Symptom(port.service, "unreachable", f"{port} takes no connection, although its pods are Ready")


def _is_ok(answer: Answer) -> bool:
    return answer.connected and answer.status not in SERVER_ERRORS
