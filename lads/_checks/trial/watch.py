"""Starting a run's workloads, and watching until those that are judged have failed or have held over a window."""

import time
from collections.abc import Iterator, Sequence

from lads._checks.trial import timing
from lads._checks.trial.cast import ONE_OFF
from lads._checks.trial.requests import Requests
from lads._checks.trial.stage import Stage
from lads._checks.trial.standing import Standings
from lads._graph.health import symptoms as symptoms_in
from lads._graph.pod_health import last_exit, lifetime
from lads._graph.pods import containers
from lads._values.checks import Symptom
from lads._values.objects import Ref
from lads._values.runtime import Progress

_POLL_SECONDS = 0.7
_WINDOW_SECONDS = 8
_LONGEST_WINDOW = 300
_LONGEST_REPEAT = 60
_START_SECONDS = 300
_STRAGGLER_SECONDS = 40
"""After the latest failure, how long the others get to show theirs."""
_JOB_WAIT_SECONDS = 15
_MOST_RELAPSES = 4


class Watch:
    def __init__(self, stage: Stage, probe_image: str, progress: Progress) -> None:
        self.exercised: list[str] = []
        self.held_seconds = 0.0
        self._stage = stage
        self._probe_image = probe_image
        self._progress = progress
        self._standings = Standings(stage)
        self._unstarted = stage.workloads()
        self._began = time.monotonic()
        self._judged = [item.ref for item in self._unstarted if item.ref in stage.cast.judged]

    @property
    def failed(self) -> set[Ref]:
        return set(self._standings.failures)

    def until_decided(self) -> list[Symptom]:
        stage, standings = self._stage, self._standings
        requests = Requests(stage, self._probe_image)
        opened = None
        failed_at: dict[Ref, float] = {}
        runs: frozenset[tuple[str, str, int]] = frozenset()
        relapses = 0
        while True:
            self._start_what_is_due()
            view = stage.snapshot()
            symptoms = symptoms_in(view)
            standings.update(view, symptoms, awaits_job=any(item.kind == "Job" for item in self._unstarted))
            requests.update(standings, symptoms)
            now = time.monotonic()
            unsettled = [ref for ref in self._running() if standings.states.get(ref) not in ("up", "failed")]
            well = not unsettled and requests.are_settled()
            if failures := stage.rejections() + self._failures() + requests.failures(symptoms):
                latest = max(failed_at.setdefault(each.ref, now) for each in failures)
                if well or now - latest > _STRAGGLER_SECONDS:
                    return failures + self._pending_claims(symptoms)
            elif well and opened and runs == self._runs() and not requests.faltered():
                if now - opened >= _LONGEST_WINDOW or self._has_held(now - opened, requests):
                    self._record(now - opened, requests)
                    return self._pending_claims(symptoms)
            elif relapses >= _MOST_RELAPSES or now - self._began > _START_SECONDS:
                return self._give_up(unsettled, symptoms, requests, in_time=relapses >= _MOST_RELAPSES)
            else:
                relapses += bool(opened)
                opened, runs = now if well else None, self._runs()
                requests.open_window()
                if well and runs and not relapses:
                    self._progress("It is up; watching that it stays so")
            time.sleep(stage.deadline.left(_POLL_SECONDS))

    def _running(self) -> list[Ref]:
        """The judged workloads, but for those that the cluster would not take."""
        unstarted = {item.ref for item in self._unstarted}
        return [ref for ref in self._judged if ref in self._stage.created or ref in unstarted]

    def _start_what_is_due(self) -> None:
        """A Job gets one chance, so it waits for what it may call; but not for long, as that may be waiting for it."""
        for item in list(self._unstarted):
            started = (other.ref for other in self._stage.workloads() if other.ref in self._stage.created)
            states = {self._standings.states.get(ref, "starting") for ref in started if ref.kind != "CronJob"}
            routed = time.monotonic() - self._standings.last_arrival > 2
            due = {
                "CronJob": routed and states <= {"up", "failed"} and all(o.kind != "Job" for o in self._unstarted),
                "Job": (routed and "starting" not in states) or time.monotonic() - self._began > _JOB_WAIT_SECONDS,
            }
            if due.get(item.kind, True):
                self._unstarted.remove(item)
                self._stage.start(item)

    def _failures(self) -> list[Symptom]:
        return [symptom for ref in self._judged for symptom in self._standings.failures.get(ref, ())]

    def _pending_claims(self, symptoms: Sequence[Symptom]) -> list[Symptom]:
        return [each for each in symptoms if each.code == "claim-pending" and each.ref in self._stage.cast.judged]

    def _runs(self) -> frozenset[tuple[str, str, int]]:
        """It changes if a container restarts or a pod is replaced, even between two looks."""
        pods = (pod for ref in self._judged if ref.kind not in ONE_OFF for pod in self._standings.pods.get(ref, ()))
        return frozenset(
            (pod.get("metadata", "uid"), status["name"], status["restartCount"])
            for pod in pods
            for status in timing.statuses(pod)
        )

    def _has_held(self, seconds: float, requests: Requests) -> bool:
        if not self._runs():
            return True
        return seconds >= _WINDOW_SECONDS and requests.have_held() and not any(self._too_young())

    def _too_young(self) -> Iterator[Ref]:
        """Workloads whose liveness probe may yet act, or that have not outlived their runs in the incident."""
        for ref in (ref for ref in self._running() if ref.kind not in ONE_OFF):
            repeat = self._lifetime_in_incident(ref)
            for pod in self._standings.pods[ref]:
                due = {each.name: timing.time_to_act(each, "livenessProbe") for each in containers(pod)}
                for status in (status for status in timing.statuses(pod) if status.get("started")):
                    needed = max(due[status["name"]], 2 * repeat if repeat <= _LONGEST_REPEAT else 0)
                    if self._standings.age(pod, status, "started") < needed:
                        yield ref

    def _lifetime_in_incident(self, ref: Ref) -> float:
        pods = self._stage.surroundings.running_pods().get(ref, ())
        crashed = (status for pod in pods for status in timing.statuses(pod) if status.get("restartCount"))
        return max((lifetime(last_exit(status)) for status in crashed), default=0)

    def _record(self, held: float, requests: Requests) -> None:
        self.held_seconds = held
        for ref in set(self._too_young()):
            self._stage.lose(
                ref, f"The liveness probe of {ref} needs longer to act than the {held:.0f} s of the trial."
            )
        for ref in self._running():
            count, repeat = len(self._standings.pods[ref]), self._lifetime_in_incident(ref)
            if ref.kind in ONE_OFF:
                self.exercised.append(f"{ref} ran to completion")
            elif count:
                pods = "1 pod" if count == 1 else f"{count} pods"
                self.exercised.append(f"{ref} kept {pods} Ready for {held:.0f} s with no restart")
            else:
                self._stage.lose(ref, f"{ref} ran no pods.")
            if repeat > _LONGEST_REPEAT and ref.kind not in ONE_OFF:
                self._stage.lose(
                    ref, f"In the incident {ref} ran {repeat:.0f} s before it stopped; the trial is shorter."
                )
        self.exercised += requests.exercised()

    def _give_up(
        self, unsettled: Sequence[Ref], symptoms: Sequence[Symptom], requests: Requests, *, in_time: bool
    ) -> list[Symptom]:
        if not unsettled and (unreachable := requests.give_up()):
            return unreachable
        for ref in unsettled or self._running():
            self._standings.pods.setdefault(ref, [])
            self._standings.fail(ref, [each for each in symptoms if each.ref == ref])
            if not in_time:
                self._stage.lose(ref, f"{ref} had neither come up nor failed after {_START_SECONDS} s.")
        return self._failures()
