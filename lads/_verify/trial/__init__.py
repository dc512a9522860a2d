"""Running objects for real, in scratch namespaces of a cluster that the user named for it."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from lads._clients.cluster import Cluster
from lads._kube.health import symptoms as symptoms_in
from lads._kube.pods import RUN_ONCE, Container, containers
from lads._kube.status import last_exit, lifetime, statuses
from lads._values.incidents import Access, Evidence, Observation, Probe, ProbeResult, Symptom
from lads._values.objects import Ref, Resource
from lads._values.runtime import Deadline, Progress
from lads._verify.scratch import Leases
from lads._verify.surroundings import Surroundings
from lads._verify.trial.client import OUTSIDE, ProbeClient, ProbeRequest, http_payload
from lads._verify.trial.confinement import pod_security, require_enforcement
from lads._verify.trial.probes import ProbeRun, ProbeTimeouts, named_in
from lads._verify.trial.readiness import Readiness, Services, time_to_act, time_to_ask
from lads._verify.trial.sandbox import Sandbox
from lads._verify.trial.selection import TrialSelection, select

PROBE_IMAGE = "busybox:1.36"
# A request that was sent just before everything was up may still time out after it.
_SETTLING_SECONDS = 2
_PATIENT, _BRIEF = ProbeTimeouts(retry=60, quiet=30), ProbeTimeouts(retry=12, quiet=40)
_LEAST_QUIET_SECONDS = 15
_POLL_SECONDS = 1
_WINDOW_SECONDS = 8
_LONGEST_WINDOW = 300
_LONGEST_REPEAT = 60
_START_SECONDS = 300
_STRAGGLER_SECONDS = 40
"""After the latest failure, how long the others get to show theirs."""
_JOB_WAIT_SECONDS = 15
_MOST_RELAPSES = 4
_OTHERS_SECONDS = 60
"""After the judged workloads, how long the rest get to start before requests are sent."""
_LATE_SECONDS = 30
# The kubelet drops a pod's events after a burst of 25.
_MOST_TRUSTED_EVENTS = 15

_Run = tuple[Observation, dict[Probe, ProbeRun]]


@dataclass(frozen=True)
class _Baseline:
    """How a probe fared on the sources before the edit, and how to run those again."""

    attempt: ProbeRun
    had_symptoms: bool
    repeat: Callable[[Mapping[Probe, ProbeTimeouts]], _Run]


@dataclass
class Trial:
    """Any number of runs, each in fresh namespaces. Entering it makes sure that the cluster can confine a pod."""

    cluster: Cluster
    evidence: Evidence
    allow_egress: bool
    progress: Progress
    deadline: Deadline
    probe_image: str = PROBE_IMAGE

    def __post_init__(self) -> None:
        self._leases = Leases(self.cluster)
        self._baselines: dict[Probe, _Baseline] = {}

    def __enter__(self) -> Self:
        if not self.allow_egress:
            self.progress(f"Testing that '{self.cluster.context}' enforces NetworkPolicy")
            require_enforcement(self.cluster, self._leases, self.probe_image, self.deadline)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._leases.settle(self.deadline)

    def run(
        self,
        objects: Sequence[Resource],
        focus: Sequence[Ref],
        access: Sequence[Access] = (),
        probes: Sequence[Probe] = (),
        *,
        baseline: bool = False,
        deleted: Collection[Ref] = (),
    ) -> Observation:
        """Deploys the objects and judges `focus` with what it touches. An empty focus is all of the objects.

        A `baseline` is of the sources before the edit: it is expected to fail, and gives up early.
        `deleted` are the objects that an edit took out of the sources, which the incident may still show.
        """
        run = partial(self._run, Surroundings(objects, self.evidence, deleted), focus, access, baseline)
        observation, attempts = run({probe: _BRIEF if baseline else self._timeouts(probe) for probe in probes})
        if baseline:
            had_symptoms = bool(observation.symptoms)
            self._baselines |= {probe: _Baseline(each, had_symptoms, run) for probe, each in attempts.items()}
        elif not observation.symptoms:
            self._rule_out_slowness(attempts)
        results = (ProbeResult(probe, attempts[probe].status, attempts[probe].detail) for probe in probes)
        return replace(observation, probes=tuple(results))

    @contextlib.contextmanager
    def sandbox(self, surroundings: Surroundings, selection: TrialSelection) -> Iterator[Sandbox]:
        """Fenced namespaces that hold all of the selection but its workloads."""
        names = (*selection.namespaces, OUTSIDE)
        labels = {name: pod_security(surroundings.namespace_labels(name)) for name in names}
        with self._leases.scratch(labels) as scratch:
            sandbox = Sandbox(scratch, surroundings, selection, self.probe_image, self.deadline)
            sandbox.prepare()
            yield sandbox

    def _timeouts(self, probe: Probe) -> ProbeTimeouts:
        """A forbidden line must stay away for twice as long as it took to show before the edit."""
        before = self._baselines.get(probe)
        if before is None or before.attempt.status == "not-run":
            return _PATIENT
        if before.attempt.status == "passed" or (before.had_symptoms and not before.attempt.seconds):
            return replace(_PATIENT, quiet=0)
        return replace(_PATIENT, quiet=max(_LEAST_QUIET_SECONDS, 2 * before.attempt.seconds))

    def _rule_out_slowness(self, attempts: Mapping[Probe, ProbeRun]) -> None:
        """A pass that took longer than the baseline waited proves nothing, until the baseline has had as long."""
        slow = {
            probe: replace(_BRIEF, retry=1.5 * attempt.seconds + 5)
            for probe, attempt in attempts.items()
            if (before := self._baselines.get(probe)) and attempt.status == "passed" and not before.had_symptoms
            if not before.attempt.is_final and before.attempt.status == "failed"
            if attempt.seconds > before.attempt.tried - _SETTLING_SECONDS
        }
        if slow:
            self.progress("Running the old sources again, for as long as the edited ones needed")
            for probe, again in self._baselines[next(iter(slow))].repeat(slow)[1].items():
                if again.status == "failed":
                    self._baselines[probe] = replace(self._baselines[probe], attempt=again)
                else:
                    attempts[probe].status = "not-run"
                    attempts[probe].detail = "given as long, it does not fail without the edit either"

    def _run(
        self,
        surroundings: Surroundings,
        focus: Sequence[Ref],
        access: Sequence[Access],
        baseline: bool,
        timeouts: Mapping[Probe, ProbeTimeouts],
    ) -> _Run:
        selection = select(surroundings, focus, access, list(named_in(list(timeouts), surroundings.graph)))
        with self.sandbox(surroundings, selection) as sandbox:
            watch = _TrialWatch(sandbox, timeouts, self.progress, baseline)
            symptoms = watch.until_decided()
            refusals, granted = sandbox.review(access)
            evidence = sandbox.evidence()
            steady = int(watch.held_seconds - _SETTLING_SECONDS)
            late = sandbox.late_logs(evidence, steady) if steady > 0 else ()
        symptoms = [replace(each, detail=sandbox.scratch.plain(each.detail, each.ref)) for each in symptoms + refusals]
        gaps = sandbox.lacked(symptoms, watch.failures, fenced=not self.allow_egress, probe_failed=watch.probe_failed)
        lacked = tuple(dict.fromkeys(gaps))
        return Observation(tuple(symptoms), evidence, lacked, (*watch.exercised, *granted), late), watch.attempts


class _TrialWatch:
    """Starts a run's workloads, and watches until those that are judged have failed or have held over a window."""

    def __init__(
        self, sandbox: Sandbox, timeouts: Mapping[Probe, ProbeTimeouts], progress: Progress, baseline: bool
    ) -> None:
        self._sandbox, self._progress, self._baseline = sandbox, progress, baseline
        self._readiness = Readiness(sandbox, baseline=baseline)
        self._client = ProbeClient(sandbox.scratch, sandbox.probe_image)
        self._services = Services(sandbox, self._client)
        self._unstarted = sandbox.workloads()
        self._judged = [item.ref for item in self._unstarted if item.ref in sandbox.selection.judged]
        self._began, self._view, self._is_asking = time.monotonic(), Evidence(), False
        self._judged_settled: float | None = None
        self._liveness: dict[tuple[str, str], ProbeRequest] = {}
        self.attempts = {p: ProbeRun(p, timeouts[p], sandbox, self._readiness, n) for n, p in enumerate(timeouts, 1)}
        self.exercised: list[str] = []
        self.held_seconds = 0.0
        self.failures = self._readiness.failures
        """Of every workload that did not come up, judged or not."""

    @property
    def probe_failed(self) -> bool:
        return any(attempt.status == "failed" for attempt in self.attempts.values())

    def until_decided(self) -> list[Symptom]:
        if rejections := self._sandbox.rejections():
            for attempt in self._open_probes():
                attempt.abandon()
            return rejections
        symptoms = self._watch()
        for attempt in self._open_probes():
            attempt.update(self._view, self._client, is_last=True)
        return symptoms

    def _open_probes(self) -> list[ProbeRun]:
        return [attempt for attempt in self.attempts.values() if not attempt.is_final]

    def _are_probes_decided(self, *, is_doomed: bool) -> bool:
        return all(attempt.is_decided(is_doomed=is_doomed) for attempt in self._open_probes())

    def _watch(self) -> list[Symptom]:
        sandbox, services = self._sandbox, self._services
        opened, relapses = None, 0
        failed_at: dict[Ref, float] = {}
        runs: frozenset[tuple[str, str, int]] = frozenset()
        while True:
            symptoms, unsettled = self._look()
            now = time.monotonic()
            well = not unsettled and services.are_settled()
            if failures := sandbox.rejections() + self._failures() + services.failures(symptoms):
                latest = max(failed_at.setdefault(each.ref, now) for each in failures)
                if (well and self._are_probes_decided(is_doomed=True)) or now - latest > _STRAGGLER_SECONDS:
                    return failures + self._pending_claims(symptoms)
            elif well and opened and runs == self._runs() and not services.faltered():
                is_shown = self._baseline and self.probe_failed
                has_held = is_shown or self._has_held(now - opened)
                if now - opened >= _LONGEST_WINDOW or (has_held and self._are_probes_decided(is_doomed=False)):
                    self._record(now - opened)
                    return self._pending_claims(symptoms)
            elif relapses >= _MOST_RELAPSES or now - self._began > _START_SECONDS:
                return self._give_up(unsettled, symptoms, in_time=relapses >= _MOST_RELAPSES)
            else:
                relapses += bool(opened)
                opened, runs = now if well else None, self._runs()
                services.open_window()
                if well and runs and not relapses:
                    self._progress("It is up; watching that it stays so")
            time.sleep(sandbox.deadline.left(_POLL_SECONDS))

    def _look(self) -> tuple[list[Symptom], list[Ref]]:
        """What is wrong now, and the judged workloads that have neither come up nor failed."""
        readiness = self._readiness
        self._start_what_is_due()
        self._view = self._sandbox.snapshot()
        symptoms = symptoms_in(self._view)
        readiness.update(self._view, symptoms, awaits_job=any(item.kind == "Job" for item in self._unstarted))
        self._client.listen()
        self._services.update(readiness, symptoms)
        unsettled = [ref for ref in self._running() if readiness.states.get(ref) not in ("up", "failed")]
        if not unsettled and not self._is_asking:
            self._judged_settled = self._judged_settled or time.monotonic()
            waited = time.monotonic() - self._judged_settled
            if (readiness.is_settled() and not self._unstarted) or waited > _OTHERS_SECONDS or not self.attempts:
                self._liveness = dict(self._liveness_requests())
                for attempt in self._open_probes():
                    attempt.begin()
                probing = (attempt.request for attempt in self._open_probes() if attempt.request)
                self._client.start([*self._services.requests(), *probing, *self._liveness.values()])
                self._is_asking = True
        for attempt in self._open_probes():
            attempt.update(self._view, self._client)
        return symptoms, unsettled

    def _running(self) -> list[Ref]:
        """The judged workloads, but for those that the cluster would not take."""
        unstarted = {item.ref for item in self._unstarted}
        return [ref for ref in self._judged if ref in self._sandbox.created or ref in unstarted]

    def _start_what_is_due(self) -> None:
        """A Job gets one chance, so it waits for what it may call; but not for long, as that may be waiting for it."""
        for item in list(self._unstarted):
            started = (other.ref for other in self._sandbox.workloads() if other.ref in self._sandbox.created)
            states = {self._readiness.states.get(ref, "starting") for ref in started if ref.kind != "CronJob"}
            routed = time.monotonic() - self._readiness.last_arrival > 2
            due = {
                "CronJob": routed and states <= {"up", "failed"} and all(o.kind != "Job" for o in self._unstarted),
                "Job": (routed and "starting" not in states) or time.monotonic() - self._began > _JOB_WAIT_SECONDS,
            }
            if due.get(item.kind, True):
                self._unstarted.remove(item)
                self._sandbox.start(item)

    def _failures(self) -> list[Symptom]:
        return [symptom for ref in self._judged for symptom in self._readiness.failures.get(ref, ())]

    def _pending_claims(self, symptoms: Sequence[Symptom]) -> list[Symptom]:
        judged = self._sandbox.selection.judged
        return [each for each in symptoms if each.code == "claim-pending" and each.ref in judged]

    def _runs(self) -> frozenset[tuple[str, str, int]]:
        """It changes if a container restarts or a pod is replaced, even between two looks."""
        pods = (pod for ref in self._judged if ref.kind not in RUN_ONCE for pod in self._readiness.pods.get(ref, ()))
        return frozenset((p.get("metadata", "uid"), s["name"], s["restartCount"]) for p in pods for s in statuses(p))

    def _has_held(self, seconds: float) -> bool:
        if not self._runs():
            return True
        return seconds >= _WINDOW_SECONDS and self._services.have_held() and not any(self._too_young())

    def _too_young(self) -> Iterator[Ref]:
        """Workloads whose liveness probe may yet act, or that have not outlived their runs in the incident."""
        for ref in (ref for ref in self._running() if ref.kind not in RUN_ONCE):
            repeat = self._lifetime_in_incident(ref)
            for pod in self._readiness.pods[ref]:
                due = {each.name: self._time_for_liveness(ref, pod, each) for each in containers(pod)}
                for status in (status for status in statuses(pod) if status.get("started")):
                    needed = max(due[status["name"]], 2 * repeat if repeat <= _LONGEST_REPEAT else 0)
                    if self._readiness.age(pod, status, "started") < needed:
                        yield ref

    def _time_for_liveness(self, ref: Ref, pod: Resource, container: Container) -> float:
        """A liveness probe is waited out only if there is a sign that it fails."""
        events = [each for each in self._view.events if each.about == pod.ref and each.reason == "Unhealthy"]
        earlier = (each for each in self._sandbox.surroundings.evidence.events if each.about.name.startswith(ref.name))
        is_muted = sum(each.count for each in events) > _MOST_TRUSTED_EVENTS
        request = self._liveness.get((pod.name, container.name))
        last = self._client.answers[request][-1:] if request else []
        if request and any(not each.connected for each in last):
            # Nothing listens there, so the kill will come, however late a busy kubelet is with it.
            return time_to_act(container, "livenessProbe") + _LATE_SECONDS
        if is_muted or any("liveness" in each.message.lower() for each in (*events, *earlier)):
            return time_to_act(container, "livenessProbe")
        if request and any(0 < (each.status or 0) < 300 if request.payload else each.connected for each in last):
            return 0
        return time_to_ask(container, "livenessProbe") if container.get("livenessProbe") else 0

    def _liveness_requests(self) -> Iterator[tuple[tuple[str, str], ProbeRequest]]:
        """What the kubelet will ask, where it would be long before it does."""
        lasting = (ref for ref in self._running() if ref.kind not in RUN_ONCE and ref not in self.failures)
        for pod in (pod for ref in lasting for pod in self._readiness.pods[ref] if pod.get("status", "podIP")):
            for each in containers(pod):
                handler = each.get("livenessProbe", "httpGet") or each.get("livenessProbe", "tcpSocket") or {}
                port = each.port_number(handler.get("port"))
                if port and handler.get("scheme") != "HTTPS" and time_to_ask(each, "livenessProbe") > _WINDOW_SECONDS:
                    request = ProbeRequest("connect", pod.get("status", "podIP"), port, keep=64)
                    if "path" in handler:
                        headers = [(header["name"], header["value"]) for header in handler.get("httpHeaders") or ()]
                        path = "/" + handler["path"].lstrip("/")
                        payload = http_payload("GET", path, f"{request.host}:{port}", headers)
                        request = replace(request, protocol="http", payload=payload)
                    yield (pod.name, each.name), request

    def _lifetime_in_incident(self, ref: Ref) -> float:
        pods = self._sandbox.surroundings.running_pods.get(ref, ())
        crashed = (status for pod in pods for status in statuses(pod) if status.get("restartCount"))
        return max((lifetime(last_exit(status)) for status in crashed), default=0)

    def _record(self, held: float) -> None:
        self.held_seconds, gaps = held, self._sandbox.gaps
        for ref in set(self._too_young()) if held >= _LONGEST_WINDOW else ():
            gaps[ref].append(f"The liveness probe of {ref} needs longer to act than the {held:.0f} s of the trial.")
        for ref in self._running():
            count, repeat = len(self._readiness.pods[ref]), self._lifetime_in_incident(ref)
            if ref.kind in RUN_ONCE:
                self.exercised.append(f"{ref} ran to completion")
            elif count:
                pods = "1 pod" if count == 1 else f"{count} pods"
                self.exercised.append(f"{ref} kept {pods} Ready for {held:.0f} s with no restart")
            else:
                gaps[ref].append(f"{ref} ran no pods.")
            if repeat > _LONGEST_REPEAT and ref.kind not in RUN_ONCE:
                gaps[ref].append(f"In the incident {ref} ran {repeat:.0f} s before it stopped; the trial is shorter.")
        self.exercised += self._services.exercised()

    def _give_up(self, unsettled: Sequence[Ref], symptoms: Sequence[Symptom], *, in_time: bool) -> list[Symptom]:
        if not unsettled and (unreachable := self._services.give_up()):
            return unreachable
        for ref in unsettled or self._running():
            self._readiness.pods.setdefault(ref, [])
            self._readiness.fail(ref, [each for each in symptoms if each.ref == ref])
            if not in_time:
                self._sandbox.gaps[ref].append(f"{ref} had neither come up nor failed after {_START_SECONDS} s.")
        return self._failures()
