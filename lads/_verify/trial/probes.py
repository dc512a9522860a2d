"""Running probes against one run of a trial. They are tried once its workloads have come up or failed."""

import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._kube.graph import Graph
from lads._kube.pods import RUN_ONCE, containers, root_of
from lads._kube.status import condition, statuses
from lads._values.incidents import Evidence, Probe
from lads._values.objects import Resource, lookup
from lads._values.results import Status
from lads._verify.surroundings import runs_pods
from lads._verify.trial.client import (
    ProbeClient,
    ProbeRequest,
    Unrunnable,
    excerpt,
    holds,
    judge,
    line_with,
    text_of,
    to_pod,
    to_service,
)
from lads._verify.trial.confinement import redirected
from lads._verify.trial.readiness import Readiness
from lads._verify.trial.sandbox import Sandbox

MOST_PROBES = 12
_DOOMED_SECONDS = 8
"""The longest wait in a run that has failed already."""
_STARTING_SECONDS = 4
"""For so long after its pods are Ready, a dependency may still refuse a call."""
_LOG_POLL_SECONDS = 2
_LOG_LINES = 5000
_UP = ("ready", "available", "running")
_FAILED_CALL = re.compile(
    r"refused|reset by peer|(can.?t|could ?n.t|cannot|failed to|unable to) (connect|reach|resolve)|timed? ?out|"
    r"no route|unreachable|unavailable|bad gateway|no such host|bad address|not known|ENOTFOUND|starting up",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ProbeTimeouts:
    """Seconds for which a failing probe is tried again, and for which a forbidden log line must stay away."""

    retry: float
    quiet: float


class ProbeRun:
    """One probe in one run."""

    def __init__(
        self, probe: Probe, timeouts: ProbeTimeouts, sandbox: Sandbox, readiness: Readiness, number: int
    ) -> None:
        self.probe, self._timeouts, self._sandbox, self._readiness = probe, timeouts, sandbox, readiness
        self.status: Status = "not-run"
        self.detail, self.is_final = "the workloads had neither come up nor failed", False
        self.seconds = self.tried = 0.0
        """When the status was first seen, and when it last was, from the start of the probing."""
        self.request: ProbeRequest | None = None
        self._began = self._logs_read = 0.0
        self._sends = probe.kind not in ("log", "condition")
        with self._if_runnable():
            if number > MOST_PROBES:
                raise Unrunnable(f"a run takes at most {MOST_PROBES} probes")
            self._target = self._checked_target()

    def abandon(self) -> None:
        """For a run in which nothing starts, since the API server refuses part of it."""
        if not self._fail_if_down():
            self._record("not-run", f"nothing ran, as {self._sandbox.rejections()[0].ref} was refused", is_final=True)

    def begin(self) -> None:
        self._began = time.monotonic()
        with self._if_runnable():
            if self._sends and not self._fail_if_down():
                self.request, self.detail = self._request(), "the run ended before an answer came"

    def update(self, view: Evidence, client: ProbeClient, *, is_last: bool = False) -> None:
        with self._if_runnable():
            if self.request:
                self._read_answers(client, self.request)
            elif self.probe.kind == "log" and self._began:
                if is_last or time.monotonic() - self._logs_read >= _LOG_POLL_SECONDS:
                    self._read_logs()
                    self._logs_read = time.monotonic()
            elif self.probe.kind == "condition" and self._began:
                self._read_condition(view)
            elif is_last:
                self._fail_if_down()

    def is_decided(self, *, is_doomed: bool) -> bool:
        if self.status == "not-run":
            return not self._began and self._is_down and self._sends
        awaits_line = self.probe.kind == "log" and self.probe.forbid
        wait = self._timeouts.retry if self.status == "failed" else self._timeouts.quiet if awaits_line else 0
        if is_doomed:
            wait = 0 if self._is_down else min(wait, _DOOMED_SECONDS)
        return self.tried >= wait

    @contextlib.contextmanager
    def _if_runnable(self) -> Iterator[None]:
        try:
            yield
        except Unrunnable as reason:
            self._record("not-run", str(reason), is_final=True)

    def _record(self, status: Status, detail: str, *, is_final: bool = False) -> None:
        self.tried = time.monotonic() - self._began if self._began else 0
        self.seconds = self.seconds if status == self.status else self.tried
        self.status, self.detail, self.is_final = status, self._sandbox.scratch.original(detail), is_final

    def _checked_target(self) -> Resource:
        probe, members = self.probe, self._sandbox.selection.members
        target = target_of(probe, self._sandbox.graph)
        if target is None or target.ref not in members:
            known = ", ".join(sorted(str(ref) for ref in members if runs_pods(members[ref]) or ref.kind == "Service"))
            raise Unrunnable(f"there is no {probe.target} in the trial. It has {excerpt(known, 400) or 'none'}")
        if target.kind == "Service" and not target.map("spec", "selector"):
            advice = "Probe a workload that calls it"
            raise Unrunnable(f"{target.ref} selects no pods, so it leads out of the trial. {advice}")
        is_claim = (probe.kind, target.kind) == ("condition", "PersistentVolumeClaim")
        if not (target.kind == "Service" or runs_pods(target) or is_claim):
            raise Unrunnable(f"a trial runs no {target.kind}. Probe a Service or a workload")
        if probe.kind == "log" and not (probe.expect or probe.forbid):
            raise Unrunnable("a log probe needs text to expect or to forbid")
        return target

    @property
    def _workloads(self) -> list[Resource]:
        return self._sandbox.behind(self._target, refused=True) if self._target.kind == "Service" else [self._target]

    @property
    def _pods(self) -> list[Resource]:
        pods = [pod for item in self._workloads for pod in self._readiness.pods.get(item.ref, ())]
        return [pod for pod in pods if self.probe.target.kind == "Pod" and pod.name == self.probe.target.name] or pods

    @property
    def _is_down(self) -> bool:
        return all(
            item.ref in self._readiness.failures or item.ref in self._sandbox.refused for item in self._workloads
        )

    def _answering_pods(self) -> list[Resource]:
        if self._target.kind == "Service" and not self._target.get("spec", "publishNotReadyAddresses"):
            return [pod for pod in self._pods if condition(pod, "Ready")]
        addressed = (pod for pod in self._pods if pod.get("status", "podIP"))
        return [pod for pod in addressed if any(lookup(each, ("state", "running")) for each in statuses(pod))]

    def _fail_if_down(self) -> bool:
        """Ends a probe that nothing could answer. It is not run if that is the trial's own doing."""
        sandbox, target, pods = self._sandbox, self._target, self._answering_pods()
        involved = [target.ref, *(item.ref for item in self._workloads)]
        refusals = [sandbox.refused[ref] for ref in involved if ref in sandbox.refused]
        symptoms = refusals + [each for ref in involved for each in self._readiness.failures.get(ref, ())]
        excuses = [sentence for each in symptoms for sentence in sandbox.excuses(each)]
        excuses += sandbox.lacked_endpoints(target)
        absent = (ref for ref in involved if ref not in sandbox.created and ref not in sandbox.refused)
        excuses += (sentence for ref in absent for sentence in sandbox.gaps[ref][-1:])
        if excuses and not pods:
            self._record("not-run", excuses[0], is_final=True)
        elif target.ref in sandbox.refused or (symptoms and not pods and self._is_down):
            self._record("failed", f"{symptoms[0].ref} is down: {symptoms[0].detail}", is_final=True)
        elif not self._workloads:
            self._record("failed", f"{target.ref} selects no pod", is_final=True)
        return self.is_final

    def _request(self) -> ProbeRequest:
        serving = [each for item in self._workloads for each in containers(item)]
        send = redirected(self.probe.send, self._sandbox.scratch.names, self._sandbox.graph)
        if self._target.kind == "Service":
            return to_service(self.probe, send, self._sandbox.created[self._target.ref], serving)
        if not (pods := self._answering_pods()):
            raise Unrunnable(f"{self._target.ref} has no running pod to ask. State a log or condition probe")
        return to_pod(self.probe, send, max(pods, key=lambda pod: bool(condition(pod, "Ready"))), serving)

    def _read_answers(self, client: ProbeClient, request: ProbeRequest) -> None:
        if client.error:
            raise Unrunnable(client.error)
        answers = client.answers[request]
        for answer in answers[-1:] if request.is_repeatable else answers:
            text = self._sandbox.scratch.original(text_of(request, answer))
            is_met, detail = judge(self.probe, request, answer, text)
            if is_met:
                self._record("passed", detail, is_final=not request.is_repeatable)
                return
            if answer is answers[-1]:
                self._record("failed", detail)

    def _read_logs(self) -> None:
        probe, is_down = self.probe, self._is_down
        logs = [log for pod in self._pods for log in self._sandbox.logs(pod, tail=_LOG_LINES)]
        text = "\n".join(log.text for log in logs if is_down or not log.previous)
        if not text and self._fail_if_down():
            if self.status == "failed" and not probe.expect:
                self._record("not-run", f"there is no log, as {self.detail}", is_final=True)
        elif line := next(self._forbidden_lines(text), ""):
            self._record("failed", line_with(line, probe.forbid), is_final=True)
            self.seconds = 0 if is_down else self.seconds
        elif probe.expect and not holds(text, probe.expect):
            last = excerpt(text.strip().rpartition("\n")[2])
            self._record("failed", f"no such line. The log ends: {last}" if last else "the log is empty")
        elif probe.expect:
            self._record("passed", line_with(text, probe.expect), is_final=not probe.forbid)
        else:
            self._record(
                "passed", f"no such line, {time.monotonic() - self._began:.0f} s after the workloads had started"
            )

    def _forbidden_lines(self, text: str) -> Iterator[str]:
        forbid, is_down = self.probe.forbid, self._is_down
        lines = [line for line in text.splitlines() if holds(line, forbid)]
        yield from (line for line in lines if is_down or not _FAILED_CALL.search(line))
        if not lines and holds(text, forbid):
            yield text
        late = int(time.monotonic() - self._began - _STARTING_SECONDS)
        for pod in self._pods if lines and late > 0 else ():
            logs = self._sandbox.logs(pod, tail=_LOG_LINES, seconds=late)
            yield from (log.text for log in logs if holds(log.text, forbid))

    def _read_condition(self, view: Evidence) -> None:
        target, wanted = self._target, (self.probe.expect.removesuffix("=True").strip() or "Ready").lower()
        live = [item for item in view.objects if item.ref == target.ref]
        if target.kind == "PersistentVolumeClaim":
            if not live:
                raise Unrunnable(f"an empty folder took the place of {target.ref}. Probe the workload that mounts it")
            phase = live[0].get("status", "phase")
            self._record("passed" if phase == "Bound" else "failed", f"it is {phase}")
        elif wanted in _UP or (target.kind in RUN_ONCE and wanted in ("complete", "completed", "succeeded")):
            refs = [item.ref for item in self._workloads]
            if refs and all(self._readiness.states.get(ref) == "up" for ref in refs):
                self._record("passed" if self._pods else "failed", "it holds" if self._pods else "it has no pods")
            elif not self._fail_if_down():
                symptoms = (each.detail for ref in refs for each in self._readiness.failures.get(ref, ()))
                self._record("failed", next(symptoms, "its pods are not all Ready"))
        else:
            self._read_listed_condition(wanted, live, self._pods)

    def _read_listed_condition(self, wanted: str, *holders: Sequence[Resource]) -> None:
        known = {"Ready"}
        for items in holders:
            entries = [entry for item in items for _, entry in item.items("status", "conditions")]
            known |= {str(entry["type"]) for entry in entries}
            if found := [entry for entry in entries if entry["type"].lower() == wanted]:
                worst = min(found, key=lambda entry: entry["status"] == "True")
                detail = f"{worst['type']} is {worst['status']}. {worst.get('message', '')}".strip()
                self._record("passed" if worst["status"] == "True" else "failed", detail)
                return
        if not self._fail_if_down():
            raise Unrunnable(f"{self._target.ref} has no such condition. It has {', '.join(sorted(known))}")


def target_of(probe: Probe, graph: Graph) -> Resource | None:
    """A pod stands for its workload. A namespace may be left out or wrong if only one object has the name."""
    ref = probe.target
    known = {**graph.live, **graph.sources}
    alike = [item for item in known.values() if (item.kind.lower(), item.name) == (ref.kind.lower(), ref.name)]
    if not alike and ref.kind.lower() == "pod":
        workloads = filter(runs_pods, graph.sources.values())
        alike = [item for item in workloads if f"{ref.name}-".startswith(f"{item.name}-")]
        alike = [item for item in alike if len(item.name) == max(len(each.name) for each in alike)]
    alike = [item for item in alike if item.ref.namespace == ref.namespace] or alike
    if len(alike) != 1:
        return None
    return graph.get(root_of(alike[0], graph.live)) or alike[0]


def named_in(probes: Sequence[Probe], graph: Graph) -> Iterator[Resource]:
    """Their targets, and the Services and workloads beside those that their text names."""
    for probe in probes:
        if target := target_of(probe, graph):
            yield target
            words = set(re.findall(r"[a-z0-9-]+", f"{probe.send} {probe.expect}"))
            nearby = (*graph.of_kind("Service", target.ref.namespace), *graph.workloads(target.ref.namespace))
            yield from (item for item in nearby if item.name in words and item.kind not in ("Job", "CronJob"))
