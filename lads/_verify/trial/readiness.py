"""Where each workload and Service of a run stands: up, still on its way, or failed for good."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lads._clients.cluster import ApiRefusal
from lads._kube.health import symptoms as symptoms_in
from lads._kube.pods import (
    RUN_ONCE,
    SERVER_ERRORS,
    Container,
    containers,
    http_path,
    probed_host,
    replicas,
    root_of,
    target_number,
)
from lads._kube.status import condition, is_pod_up, last_exit, lifetime, lingering, seconds, statuses
from lads._values.incidents import Evidence, Symptom
from lads._values.objects import Json, Ref, Resource, lookup
from lads._verify.trial.client import ProbeAnswer, ProbeClient, ProbeRequest, address, http_payload
from lads._verify.trial.sandbox import Sandbox

Stage = Literal["starting", "crashing", "overdue", "up", "failed"]

# Seconds for which a symptom must last before it is final. The others are judged by restarts and by the clock.
_GRACE_PERIODS = {
    "out-of-memory": 0, "start-failed": 0, "evicted": 0, "container-config": 3, "pods-refused": 4, "unschedulable": 5,
    "mount-failed": 5, "image-pull": 20,
}  # fmt: skip
_SURE_PULL_ERRORS = ("not found", "manifest unknown", "invalid reference", "couldn't parse image", "denied")
_PROVISIONING_SECONDS = 45
_SPREAD_SECONDS = 2
"""From a pod's being Ready to its Service's leading to it."""
_SETTLED_RUN_SECONDS = 5
_LINGERING_SECONDS = 15
_READY_SECONDS = 18
_SLOW_START_SECONDS = 80
_INIT_SECONDS = 40
_FAILING_SECONDS = 7
# With no readiness probe a pod is Ready before its program listens. One that is still logging may be still starting.
_FAILING_SECONDS_UNPROBED, _FAILING_SECONDS_LOGGING = 18, 60
_SILENT_SECONDS = 10
_LEAST_ANSWERS = 3
# Each request goes to one pod at random, so a few in a row can all miss the workload that fails.
_LEAST_ANSWERS_OF_SEVERAL = 12
_STATUS_BYTES = 64


class Readiness:
    """A crash is excused while something else in the run is still starting, since that may be what it needs.

    Once that is up, the crashed pod is replaced, so that its next try does not wait out the kubelet's back-off.
    """

    def __init__(self, sandbox: Sandbox, *, baseline: bool) -> None:
        self.states: dict[Ref, Stage] = {}
        self.pods: dict[Ref, list[Resource]] = {}
        self.failures: dict[Ref, list[Symptom]] = {}
        self.last_arrival = 0.0
        self._sandbox, self._baseline = sandbox, baseline
        known = symptoms_in(sandbox.surroundings.evidence)
        self._never_ready = {each.ref for each in known if each.code in ("not-ready", "liveness-killed")}
        self._since: dict[object, float] = {}
        self._arrivals: dict[Ref, float] = {}
        """When each workload first came up, by the cluster's clock."""

    def update(self, view: Evidence, symptoms: Sequence[Symptom], awaits_job: bool) -> None:
        live = {item.ref: item for item in view.objects}
        self.pods = {item.ref: [] for item in self._sandbox.workloads() if item.ref in self._sandbox.created}
        for pod in view.objects:
            if pod.kind == "Pod" and not pod.get("metadata", "deletionTimestamp"):
                self.pods.get(root_of(pod, live), []).append(pod)
        lasting = {(each.ref, each.code) for each in symptoms}
        self._since = {k: v for k, v in self._since.items() if k in lasting or isinstance(k, str)}
        own = {ref: [each for each in symptoms if each.ref == ref] for ref in self.pods}
        for ref in self.pods.keys() - self.failures.keys():
            name, kind = (self._sandbox.created[ref].body["metadata"]["name"], self._sandbox.created[ref].body["kind"])
            self.states[ref] = self._state(ref, live.get(Ref(kind, name, ref.namespace)), own[ref])
        busy = {ref for ref, state in self.states.items() if state == "starting" and ref.kind != "CronJob"}
        for ref in self.pods.keys() - self.failures.keys():
            if self.states[ref] == "failed" or (not (awaits_job or busy - {ref}) and self._is_lost(ref)):
                self.fail(ref, own[ref])

    def is_settled(self) -> bool:
        return set(self.states.values()) <= {"up", "failed"}

    def fail(self, ref: Ref, symptoms: Sequence[Symptom]) -> None:
        """A container that has just restarted may look well, so its last exit is the symptom."""
        exits = [
            Symptom(ref, "crashing", f"container {s['name']} exits with code {ending['exitCode']}", s["name"], pod.name)
            for pod in self.pods[ref]
            for s, ending in _crashes(pod)
        ]
        telling = [each for each in symptoms if each.code != "not-ready"]
        self.states[ref] = "failed"
        vague = [*symptoms] or [Symptom(ref, "not-ready", "it does not stay Ready")]
        self.failures[ref] = telling or exits[:1] or vague

    def age(self, pod: Resource, status: Json, phase: str) -> float:
        """Seconds since this run of the container was first seen in `phase`."""
        return self._lasted(f"{pod.get('metadata', 'uid')} {status['name']} {status['restartCount']} {phase}")

    def _lasted(self, key: object) -> float:
        return time.monotonic() - self._since.setdefault(key, time.monotonic())

    def _state(self, ref: Ref, workload: Resource | None, symptoms: Sequence[Symptom]) -> Stage:
        pods = self.pods[ref]
        if any(self._lasted((ref, each.code)) >= grace_period(each) for each in symptoms):
            return "failed"
        overdue = [self._is_overdue(ref, pod) for pod in pods]
        if workload and _is_up(workload, pods):
            if ref not in self._arrivals:
                conditions = (found for item in (workload, *pods) for _, found in item.items("status", "conditions"))
                self._arrivals[ref] = max([0, *(seconds(each.get("lastTransitionTime")) or 0 for each in conditions)])
                self.last_arrival = time.monotonic()
            return "up"
        if ref.kind in RUN_ONCE:
            tries = sum(status["restartCount"] + 1 for pod in pods for status, _ in _crashes(pod) if _is_down(status))
            has_failed = tries >= 2 or (workload and condition(workload, "Failed")) or self._lingers_again(ref)
            return "failed" if has_failed else "starting"
        if any(_is_down(status) for pod in pods for status, _ in _crashes(pod)):
            return "crashing"
        return "overdue" if any(overdue) else "starting"

    def _lingers_again(self, ref: Ref) -> bool:
        """A container may have more work than another. But one that ran on in the incident is not waited for."""
        known = {name for pod in self._sandbox.surroundings.running_pods.get(ref, ()) for name in lingering(pod)}
        pods = (pod for pod in self.pods[ref] if known & set(lingering(pod)))
        return any(self._lasted(f"{pod.get('metadata', 'uid')} lingering") > _LINGERING_SECONDS for pod in pods)

    def _is_overdue(self, ref: Ref, pod: Resource) -> bool:
        """Where the incident shows a pod that never gets Ready, that is the likelier cause than a slow start."""
        if_suspect = 0 if self._baseline else _SLOW_START_SECONDS / 2
        least = if_suspect if ref in self._never_ready else _SLOW_START_SECONDS
        limits = {container.name: max(least, time_to_ready(container)) for container in containers(pod)}
        overdue = False
        for status in statuses(pod):
            if status.get("started"):
                self.age(pod, status, "started")
            if lookup(status, ("state", "running")):
                waited = min(self.age(pod, status, "running"), time.monotonic() - self.last_arrival)
                overdue |= not status.get("ready") and waited > limits[status["name"]]
        return overdue

    def _is_lost(self, ref: Ref) -> bool:
        """Asked only when nothing else is starting."""
        for pod in self.pods[ref] if ref.kind not in RUN_ONCE else ():
            for status, ending in _crashes(pod):
                if not self._is_excused(ref, pod, ending):
                    again = status["restartCount"] >= 1 and _is_down(status)
                    ended = pod.get("status", "phase") == "Failed"
                    if again or ended or lifetime(ending) >= _SETTLED_RUN_SECONDS:
                        return True
                elif ref.kind == "Pod" and pod.get("status", "phase") == "Failed":
                    return True
                elif ref.kind != "Pod" and _is_down(status) and time.monotonic() - self.last_arrival > _SPREAD_SECONDS:
                    with contextlib.suppress(ApiRefusal):
                        self._sandbox.cluster.delete("v1", "Pod", pod.name, self._sandbox.scratch.names[ref.namespace])
        return self.states[ref] == "overdue"

    def _is_excused(self, ref: Ref, pod: Resource, ending: Json) -> bool:
        created = seconds(pod.get("metadata", "creationTimestamp")) or 0
        finished = seconds(ending.get("finishedAt")) or 0
        arrivals = (moment for other, moment in self._arrivals.items() if other != ref)
        return any(created <= moment + 1 and finished <= moment + 2 * _SPREAD_SECONDS for moment in arrivals)


def grace_period(symptom: Symptom) -> float:
    if symptom.code == "image-pull" and any(text in symptom.detail for text in _SURE_PULL_ERRORS):
        return 1
    if symptom.code == "unschedulable" and "unbound" in symptom.detail:
        return _PROVISIONING_SECONDS
    return _GRACE_PERIODS.get(symptom.code, float("inf"))


def _is_up(workload: Resource, pods: Sequence[Resource]) -> bool:
    if workload.kind == "Job":
        return bool(condition(workload, "Complete"))
    ready = [pod for pod in pods if is_pod_up(pod)]
    if workload.kind == "DaemonSet":
        counted = workload.get("status", "observedGeneration")
        return bool(counted) and len(ready) >= workload.get("status", "desiredNumberScheduled")
    return len(ready) >= replicas(workload)


def _crashes(pod: Resource) -> list[tuple[Json, Json]]:
    """Each container that has stopped when it should not have, with its last exit."""
    runs_once = pod.get("spec", "restartPolicy") != "Always"
    may_end = {each.name for each in containers(pod) if runs_once or (each.is_init and not each.get("restartPolicy"))}
    found = ((status, last_exit(status)) for status in statuses(pod))
    return [(status, end) for status, end in found if end and (end["exitCode"] or status["name"] not in may_end)]


def _is_down(status: Json) -> bool:
    return not lookup(status, ("state", "running"))


def time_to_act(container: Container, probe: str) -> float:
    """Seconds after which a probe that always fails has had its effect; 0 if there is no such probe."""
    settings = container.get(probe)
    if not settings:
        return 0
    tries = settings["failureThreshold"] * max(settings["periodSeconds"], settings["timeoutSeconds"])
    return float(settings.get("initialDelaySeconds", 0) + tries + 2)


def time_to_ask(container: Container, probe: str) -> float:
    """Seconds after which a probe has been tried once, and an event has told of its failure."""
    settings = container.get(probe) or {}
    return float(sum(settings.get(key, 0) for key in ("initialDelaySeconds", "periodSeconds", "timeoutSeconds")) + 4)


def time_to_ready(container: Container) -> float:
    """Its probes say how slow a start its authors expect."""
    readiness = container.get("readinessProbe") or {}
    checks = readiness.get("periodSeconds", 0) * (readiness.get("successThreshold", 1) + 1)
    expected = max(readiness.get("initialDelaySeconds", 0) + checks + 2, time_to_act(container, "livenessProbe"))
    least = _INIT_SECONDS if container.is_init else _READY_SECONDS
    return float(max(least, expected + time_to_act(container, "startupProbe")))


@dataclass(frozen=True)
class ServicePort:
    service: Ref
    port: int
    path: str | None
    request: ProbeRequest

    def __str__(self) -> str:
        return f"{self.service} port {self.port}"


def ports_of(created: Resource, behind: Sequence[Resource]) -> Iterator[ServicePort]:
    serving = [container for workload in behind for container in containers(workload)]
    for _, port in created.items("spec", "ports"):
        if port["protocol"] == "TCP":
            host, number = address(created, port, serving)
            request = ProbeRequest("connect", host, number, _STATUS_BYTES)
            if path := http_path(port, serving):
                payload = http_payload("GET", path, probed_host(target_number(port, serving), serving) or host)
                request = ProbeRequest("http", host, number, _STATUS_BYTES, payload=payload)
            yield ServicePort(created.ref, port["port"], path, request)


class Services:
    """Judged by the requests that go through them. A wrong selector or port leaves pods Ready and no event."""

    def __init__(self, sandbox: Sandbox, client: ProbeClient) -> None:
        self._sandbox, self._client = sandbox, client
        self._behind: dict[Ref, list[Resource]] = {}
        self._ports: list[ServicePort] = []
        for ref, service in sandbox.created.items():
            if ref.kind != "Service" or ref not in sandbox.selection.judged:
                continue
            behind = sandbox.behind(service)
            if not service.map("spec", "selector") or (behind and all(item.kind in RUN_ONCE for item in behind)):
                sandbox.gaps[ref].append(f"No request went through {ref}, as it selects no pods that last.")
                continue
            self._behind[ref] = [item for item in behind if item.kind not in RUN_ONCE]
            self._ports += ports_of(service, behind) if behind else ()
            if any(port["protocol"] != "TCP" for _, port in service.items("spec", "ports")):
                sandbox.gaps[ref].append(f"No request went through the ports of {ref} that are not TCP.")
        self._failed: dict[Ref, Symptom] = {}
        self._beyond_help: set[Ref] = set()
        self._failing_since: dict[ServicePort, float] = {}
        self._window: dict[ServicePort, int] = {}

    def requests(self) -> list[ProbeRequest]:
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
            self._sandbox.gaps[ref].append(f"No request went through {ref}, as {self._client.error}.")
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

    def _answers(self, port: ServicePort) -> list[ProbeAnswer]:
        return self._client.answers.get(port.request, [])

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


def _is_ok(answer: ProbeAnswer) -> bool:
    return answer.connected and answer.status not in SERVER_ERRORS
