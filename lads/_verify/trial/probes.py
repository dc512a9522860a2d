"""Running probes against one run of a trial. They are tried once its workloads have come up or failed."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lads._kube.graph import Graph
from lads._kube.pods import containers, root_of
from lads._kube.status import condition
from lads._values.incidents import Evidence, Probe, ProbeResult
from lads._values.objects import Resource, lookup
from lads._values.results import Status
from lads._verify.replay.copies import runs_pods
from lads._verify.trial import gaps, requests
from lads._verify.trial.client import Client, Request
from lads._verify.trial.hosts import redirected
from lads._verify.trial.readiness import Readiness, statuses
from lads._verify.trial.requests import Unrunnable, excerpt, holds, line_with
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
class Patience:
    """Seconds for which a failing probe is tried again, and for which a forbidden log line must stay away."""

    retry: float
    quiet: float


@dataclass
class Attempt:
    """`seconds` is when the status was first seen, and `tried` when it last was, from the start of the probing."""

    probe: Probe
    patience: Patience
    status: Status = "not-run"
    detail: str = "the workloads had neither come up nor failed"
    is_final: bool = False
    seconds: float = 0
    tried: float = 0
    request: Request | None = None

    @property
    def result(self) -> ProbeResult:
        return ProbeResult(self.probe, self.status, self.detail)


def target_of(probe: Probe, graph: Graph) -> Resource | None:
    """A pod stands for its workload. A namespace may be left out or wrong if only one object has the name."""
    ref = probe.target
    known = {**graph.live, **graph.sources}
    alike = [item for item in known.values() if (item.kind.lower(), item.name) == (ref.kind.lower(), ref.name)]
    if not alike and ref.kind.lower() == "pod":
        alike = [
            item for item in graph.sources.values() if runs_pods(item) and f"{ref.name}-".startswith(f"{item.name}-")
        ]
        alike = [item for item in alike if len(item.name) == max(len(each.name) for each in alike)]
    alike = [item for item in alike if item.ref.namespace == ref.namespace] or alike
    if len(alike) != 1:
        return None
    return graph.get(root_of(alike[0], graph.live)) or alike[0]


class Probes:
    def __init__(
        self, patience: Mapping[Probe, Patience], sandbox: Sandbox, readiness: Readiness, client: Client
    ) -> None:
        self.attempts = {probe: Attempt(probe, each) for probe, each in patience.items()}
        self._sandbox, self._readiness, self._client = sandbox, readiness, client
        self._targets = {probe: target_of(probe, sandbox.surroundings.graph) for probe in patience}
        self._began: float | None = None
        self._logs_read = 0.0
        for index, attempt in enumerate(self.attempts.values()):
            try:
                if index >= MOST_PROBES:
                    raise Unrunnable(f"a run takes at most {MOST_PROBES} probes")
                self._check(attempt.probe)
            except Unrunnable as reason:
                self._record(attempt, "not-run", str(reason), is_final=True)

    def abandon(self) -> None:
        """For a run in which nothing starts, since the API server refuses part of it."""
        for attempt in self._open():
            if not self._fail_if_down(attempt):
                refused = self._sandbox.rejections()[0].ref
                self._record(attempt, "not-run", f"nothing ran, as {refused} was refused", is_final=True)

    def begin(self) -> list[Request]:
        """The requests to send from now on."""
        self._began = time.monotonic()
        for attempt in self._open():
            try:
                if attempt.probe.kind not in ("log", "condition") and not self._fail_if_down(attempt):
                    attempt.request = self._request(attempt.probe)
                    attempt.detail = "the run ended before an answer came"
            except Unrunnable as reason:
                self._record(attempt, "not-run", str(reason), is_final=True)
        return [attempt.request for attempt in self._open() if attempt.request]

    def update(self, view: Evidence, *, is_last: bool = False) -> None:
        reads_logs = is_last or time.monotonic() - self._logs_read >= _LOG_POLL_SECONDS
        for attempt in self._open():
            try:
                if attempt.request:
                    self._read_answers(attempt, attempt.request)
                elif attempt.probe.kind == "log" and self._began and reads_logs:
                    self._read_logs(attempt)
                elif attempt.probe.kind == "condition" and self._began:
                    self._read_condition(attempt, view)
                elif is_last:
                    self._fail_if_down(attempt)
            except Unrunnable as reason:
                self._record(attempt, "not-run", str(reason), is_final=True)
        self._logs_read = time.monotonic() if reads_logs and self._began else self._logs_read

    def are_decided(self, *, is_doomed: bool) -> bool:
        return all(self._is_decided(attempt, is_doomed) for attempt in self._open())

    def any_failed(self) -> bool:
        return any(attempt.status == "failed" for attempt in self.attempts.values())

    def _open(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts.values() if not attempt.is_final]

    def _is_decided(self, attempt: Attempt, is_doomed: bool) -> bool:
        if attempt.status == "not-run":
            return (
                self._began is None and self._is_down(attempt.probe) and attempt.probe.kind not in ("log", "condition")
            )
        awaits_line = attempt.probe.kind == "log" and attempt.probe.forbid
        wait = attempt.patience.retry if attempt.status == "failed" else attempt.patience.quiet if awaits_line else 0
        if is_doomed:
            wait = 0 if self._is_down(attempt.probe) else min(wait, _DOOMED_SECONDS)
        return attempt.tried >= wait

    def _record(self, attempt: Attempt, status: Status, detail: str, *, is_final: bool = False) -> None:
        attempt.tried = time.monotonic() - self._began if self._began else 0
        attempt.seconds = attempt.seconds if status == attempt.status else attempt.tried
        attempt.status, attempt.detail, attempt.is_final = status, self._sandbox.scratch.original(detail), is_final

    def _check(self, probe: Probe) -> None:
        target, selection = self._targets[probe], self._sandbox.selection
        if target is None or target.ref not in selection.members:
            known = sorted(
                str(ref) for ref, item in selection.members.items() if runs_pods(item) or ref.kind == "Service"
            )
            raise Unrunnable(
                f"there is no {probe.target} in the trial. It has {excerpt(', '.join(known), 400) or 'none'}"
            )
        if target.kind == "Service" and not target.map("spec", "selector"):
            raise Unrunnable(
                f"{target.ref} selects no pods, so it leads out of the trial. Probe a workload that calls it"
            )
        is_claim = (probe.kind, target.kind) == ("condition", "PersistentVolumeClaim")
        if not (target.kind == "Service" or runs_pods(target) or is_claim):
            raise Unrunnable(f"a trial runs no {target.kind}. Probe a Service or a workload")
        if probe.kind == "log" and not (probe.expect or probe.forbid):
            raise Unrunnable("a log probe needs text to expect or to forbid")

    def _target(self, probe: Probe) -> Resource:
        target = self._targets[probe]
        assert target is not None
        return target

    def _workloads(self, probe: Probe) -> list[Resource]:
        target = self._target(probe)
        return self._sandbox.behind(target, refused=True) if target.kind == "Service" else [target]

    def _pods(self, probe: Probe) -> list[Resource]:
        pods = [pod for item in self._workloads(probe) for pod in self._readiness.pods.get(item.ref, ())]
        return [pod for pod in pods if probe.target.kind == "Pod" and pod.name == probe.target.name] or pods

    def _is_down(self, probe: Probe) -> bool:
        failed = self._readiness.failures.keys() | self._sandbox.refused.keys()
        return all(item.ref in failed for item in self._workloads(probe))

    def _fail_if_down(self, attempt: Attempt) -> bool:
        """Ends a probe that nothing could answer. It is not run if that is the trial's own doing."""
        probe, sandbox = attempt.probe, self._sandbox
        target, workloads = self._target(probe), self._workloads(probe)
        involved = [target.ref, *(item.ref for item in workloads)]
        refusals = [sandbox.refused[ref] for ref in involved if ref in sandbox.refused]
        symptoms = refusals + [each for ref in involved for each in self._readiness.failures.get(ref, ())]
        excuses = [sentence for each in symptoms for sentence in gaps.of_symptom(each, sandbox)]
        excuses += gaps.of_service(target, sandbox)
        absent = (ref for ref in involved if ref not in sandbox.created and ref not in sandbox.refused)
        excuses += (sentence for ref in absent for sentence in sandbox.gaps.get(ref, ())[-1:])
        pods = [pod for pod in self._pods(probe) if _can_answer(pod, target)]
        if excuses and not pods:
            self._record(attempt, "not-run", excuses[0], is_final=True)
        elif target.ref in sandbox.refused or (symptoms and not pods and self._is_down(probe)):
            self._record(attempt, "failed", f"{symptoms[0].ref} is down: {symptoms[0].detail}", is_final=True)
        elif not workloads:
            self._record(attempt, "failed", f"{target.ref} selects no pod", is_final=True)
        return attempt.is_final

    def _request(self, probe: Probe) -> Request:
        target, sandbox = self._target(probe), self._sandbox
        serving = [each for item in self._workloads(probe) for each in containers(item)]
        send = redirected(probe.send, sandbox.scratch.names, sandbox.surroundings.graph)
        if target.kind == "Service":
            return requests.to_service(probe, send, sandbox.created[target.ref], serving)
        pods = [pod for pod in self._pods(probe) if _can_answer(pod, target)]
        if not pods:
            raise Unrunnable(f"{target.ref} has no running pod to ask. State a log or condition probe")
        return requests.to_pod(probe, send, max(pods, key=lambda pod: bool(condition(pod, "Ready"))), serving)

    def _read_answers(self, attempt: Attempt, request: Request) -> None:
        if self._client.error:
            raise Unrunnable(self._client.error)
        answers = self._client.answers(request)
        repeats = requests.is_repeatable(request)
        for answer in answers[-1:] if repeats else answers:
            text = self._sandbox.scratch.original(requests.text_of(request, answer))
            is_met, detail = requests.judge(attempt.probe, request, answer, text)
            if is_met or answer is answers[-1]:
                self._record(attempt, "passed" if is_met else "failed", detail, is_final=is_met and not repeats)
            if is_met:
                return

    def _read_logs(self, attempt: Attempt) -> None:
        probe, is_down = attempt.probe, self._is_down(attempt.probe)
        logs = [log for pod in self._pods(probe) for log in self._sandbox.logs(pod, tail=_LOG_LINES)]
        text = "\n".join(log.text for log in logs if is_down or not log.previous)
        if not text and self._fail_if_down(attempt):
            if attempt.status == "failed" and not probe.expect:
                self._record(attempt, "not-run", f"there is no log, as {attempt.detail}", is_final=True)
        elif line := next(self._forbidden_lines(probe, text, is_down), ""):
            self._record(attempt, "failed", line_with(line, probe.forbid), is_final=True)
            attempt.seconds = 0 if is_down else attempt.seconds
        elif probe.expect and not holds(text, probe.expect):
            last = excerpt(text.strip().rpartition("\n")[2])
            self._record(attempt, "failed", f"no such line. The log ends: {last}" if last else "the log is empty")
        elif probe.expect:
            self._record(attempt, "passed", line_with(text, probe.expect), is_final=not probe.forbid)
        else:
            self._record(attempt, "passed", "")
            attempt.detail = f"no such line, {attempt.tried:.0f} s after the workloads had started"

    def _forbidden_lines(self, probe: Probe, text: str, is_down: bool) -> Iterator[str]:
        lines = [line for line in text.splitlines() if holds(line, probe.forbid)]
        yield from (line for line in lines if is_down or not _FAILED_CALL.search(line))
        if not lines and holds(text, probe.forbid):
            yield text
        late = int(time.monotonic() - (self._began or 0) - _STARTING_SECONDS)
        for pod in self._pods(probe) if lines and late > 0 else ():
            logs = self._sandbox.logs(pod, tail=_LOG_LINES, seconds=late)
            yield from (log.text for log in logs if holds(log.text, probe.forbid))

    def _read_condition(self, attempt: Attempt, view: Evidence) -> None:
        probe, target = attempt.probe, self._target(attempt.probe)
        wanted = (probe.expect.removesuffix("=True").strip() or "Ready").lower()
        if target.kind == "PersistentVolumeClaim":
            claim = next((item for item in view.objects if item.ref == target.ref), None)
            if claim is None:
                raise Unrunnable(f"an empty folder took the place of {target.ref}. Probe the workload that mounts it")
            phase = claim.get("status", "phase")
            return self._record(attempt, "passed" if phase == "Bound" else "failed", f"it is {phase}")
        workloads = self._workloads(probe)
        ends = target.kind in ("Job", "CronJob") and wanted in ("complete", "completed", "succeeded")
        if wanted in _UP or ends:
            if workloads and all(self._readiness.states.get(item.ref) == "up" for item in workloads):
                has_pods = bool(self._pods(probe))
                self._record(attempt, "passed" if has_pods else "failed", "it holds" if has_pods else "it has no pods")
            elif not self._fail_if_down(attempt):
                symptoms = (each.detail for item in workloads for each in self._readiness.failures.get(item.ref, ()))
                self._record(attempt, "failed", next(symptoms, "its pods are not all Ready"))
            return None
        known = set()
        for holders in ([item for item in view.objects if item.ref == target.ref], self._pods(probe)):
            entries = [entry for item in holders for _, entry in item.items("status", "conditions")]
            known |= {str(entry["type"]) for entry in entries}
            if found := [entry for entry in entries if entry["type"].lower() == wanted]:
                worst = min(found, key=lambda entry: entry["status"] == "True")
                detail = f"{worst['type']} is {worst['status']}. {worst.get('message', '')}".strip()
                return self._record(attempt, "passed" if worst["status"] == "True" else "failed", detail)
        if not self._fail_if_down(attempt):
            raise Unrunnable(f"{target.ref} has no such condition. It has {', '.join(sorted(known | {'Ready'}))}")
        return None


def _can_answer(pod: Resource, target: Resource) -> bool:
    if target.kind == "Service" and not target.get("spec", "publishNotReadyAddresses"):
        return bool(condition(pod, "Ready"))
    return bool(pod.get("status", "podIP")) and any(lookup(each, ("state", "running")) for each in statuses(pod))


def named_in(probes: Sequence[Probe], graph: Graph) -> Iterator[Resource]:
    """Their targets, and the Services and workloads beside those that their text names."""
    for probe in probes:
        if target := target_of(probe, graph):
            yield target
            words = set(re.findall(r"[a-z0-9-]+", f"{probe.send} {probe.expect}"))
            nearby = (*graph.of_kind("Service", target.ref.namespace), *graph.workloads(target.ref.namespace))
            yield from (item for item in nearby if item.name in words and item.kind not in ("Job", "CronJob"))
