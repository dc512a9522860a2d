"""The last rung with --apply: make the edit on the cluster, watch, and take it back unless it recovers."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from lads._deliver.apply.plan import DeclinedError, changes_between
from lads._deliver.apply.writer import Writer
from lads._kube.graph import Graph
from lads._kube.health import FROM_COUNTERS, MEASURED
from lads._kube.health import symptoms as symptoms_in
from lads._kube.pods import ROLLED_OUT, containers, is_rolled_out, root_of
from lads._kube.status import condition, conditions, is_observed, is_pod_up, last_exit, lifetime, statuses
from lads._rules.digest import evidence_summary
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectChange
from lads._values.incidents import Evidence, Measurements, Observation, Probe, Symptom
from lads._values.objects import Ref, Resource, format_quantity, multimap
from lads._values.results import Check, ProbeReport
from lads._values.runtime import Deadline, Progress
from lads._verify.comparison import RUNNING, SHOWN, affected, stage
from lads._verify.trial.readiness import grace_period, time_to_act, time_to_ready
from lads._verify.verdicts import EditUnderTest, Grade, Verdict
from lads._verify.verifier import State

_POLL_SECONDS = 1
_WINDOW_SECONDS, _LONGEST_WINDOW = 8, 300
_LONGEST_REPEAT = 60
# A crashed container may wait five minutes for its next try.
_STALLED_SECONDS = 330
# Unlike a trial, a real cluster may be adding a node, or waiting for an old pod to give up its quota or volume.
_PATIENCE = {"unschedulable": 120, "pods-refused": 45, "mount-failed": 60, "no-endpoints": 15}
_PROGRESS = ("updatedReplicas", "updatedNumberScheduled")

Look = Callable[[Collection[Ref]], Evidence]


class Measure(Protocol):
    def __call__(self, evidence: Evidence, subjects: Collection[Ref], *, counters: bool) -> Measurements: ...


@dataclass(frozen=True)
class Recovery:
    """`look` reads the status of these objects' namespaces, and `with_logs` adds the logs of their sick pods."""

    look: Look
    with_logs: Callable[[Evidence, Collection[Ref]], Evidence]
    measure: Measure
    progress: Progress
    deadline: Deadline

    def baseline(self, watched: Collection[Ref]) -> Observation:
        view = self.look(watched)
        view = replace(view, measurements=self.measure(view, watched, counters=False))
        return Observation(tuple(each for each in symptoms_in(view) if each.ref in watched), view)

    def watch(self, watched: Collection[Ref], before: Observation, strains: Sequence[Symptom]) -> Observation:
        """No symptoms means recovery. `strains` are the measured symptoms that have to be measured again."""
        view, failures, held = RecoveryWatch(watched, before.evidence).until_decided(
            self.look, self.progress, self.deadline
        )
        if failures:
            return Observation(tuple(failures), self.with_logs(view, watched))
        runs, workloads = _runs(view, watched), _workloads(view, watched)
        shown = [f"{item.ref} kept its pods Ready for {held:.0f} s with no restart" for item in workloads]
        # A first measurement may still hold the start of a program, or a route that has yet to change.
        for _ in range(2):
            measured = self.measure(view, watched, counters=bool(strains))
            view = replace(self.look(watched), measurements=measured)
            failures = [each for each in symptoms_in(view) if each.ref in watched and not each.doubtful]
            failures += (*_new_errors(before.evidence.measurements, measured), *_unmeasured(strains, measured))
            if not failures:
                break
        if not failures and runs != _runs(view, watched):
            failures = [Symptom(item.ref, "crashing", "it restarted again") for item in _workloads(view, watched)]
        view = self.with_logs(view, watched) if failures else view
        return Observation(tuple(failures), view, measured.gaps, (*shown, *_figures(measured)))


@dataclass
class ApplySession:
    """The cluster of --apply, and what the run has done to it so far."""

    context: str
    writer: Writer
    recovery: Recovery
    new_log: Callable[[Ref], str]
    """What a workload logs from now on, once it has logged something."""
    kept: list[ObjectChange] = field(default_factory=list)
    rolled_back: list[ObjectChange] = field(default_factory=list)
    waiting: dict[str, Workspace] = field(default_factory=dict)
    """For the diff of sources whose last edits are not on the cluster yet, the sources that are."""

    def tried(
        self,
        changes: Sequence[ObjectChange],
        watched: set[Ref],
        baseline: Observation,
        strains: Sequence[Symptom],
        probes: Sequence[Probe],
    ) -> Observation:
        """Whatever ends the watch short of a recovery, be it an error, the time limit or Ctrl-C, the change goes."""
        observation = None
        try:
            self.writer.write(changes)
            self.recovery.progress(f"Applied to '{self.context}'; watching for recovery")
            seen = self.recovery.watch(watched, baseline, strains)
            observation = replace(seen, symptoms=seen.symptoms or tuple(self._still_logged(probes)))
        finally:
            if (observation is None or observation.symptoms) and self.writer.roll_back():
                self.rolled_back += changes
                self.recovery.progress("Rolled back")
        return observation

    def _still_logged(self, probes: Sequence[Probe]) -> Iterator[Symptom]:
        for target, its_probes in multimap((probe.target, probe) for probe in probes).items():
            log = self.new_log(target)
            for probe in its_probes:
                if not (log.strip() and _holds(probe, log)):
                    detail = f"this probe still fails: {probe}" if log.strip() else "it has logged nothing since"
                    yield Symptom(target, "logs-errors", detail)


def applied_verdict(live: ApplySession, edit: EditUnderTest, state: State, verdict: Verdict) -> Verdict:
    """For an edit that broke no check, and that a recovery would confirm."""
    verifier, before, finding, proposal = edit.verifier, edit.before, edit.finding, edit.proposal
    base, own = live.waiting.get(before.workspace.diff(), before.workspace), set(edit.sick)
    changes = changes_between(base.objects, state.workspace.objects, own, verifier.deps.redactor)
    own |= {change.ref for change in changes}

    def not_applied(reason: str) -> Verdict:
        return replace(verdict, grade=Grade.UNCONFIRMED, remark=f"it was not applied: {reason}", is_final=True)

    # An object that is known to have a further fault cannot recover. The edit waits, and goes in with the next.
    if verdict.grade == Grade.CLEARED or any(each.violations and each.target in own for each in state.findings):
        if proposal.author != "code":
            return not_applied("a check still fails on the same object")
        live.waiting[state.workspace.diff()] = base
        return replace(verdict, grade=Grade.CLEARED)

    others = [each for other in before.findings if other != finding for each in other.symptoms if each.ref not in own]
    graph = Graph(state.workspace.objects, verifier.incident.evidence.objects)
    probes = [each for each in proposal.probes if each.kind == "log" and _fails_now(each, verifier.incident.evidence)]
    own |= {each.target for each in probes}
    watched = affected(graph, own, {change.ref for change in changes}) - {each.ref for each in others}
    baseline, strains = live.recovery.baseline(watched), [each for each in finding.symptoms if each.code in MEASURED]
    was_seen = bool(baseline.symptoms or strains or probes)
    if not (was_seen or verdict.grade == Grade.CONFIRMED):
        unseen = not_applied("the fault does not show on the cluster, so no recovery could confirm the edit")
        return replace(unseen, is_final=proposal.author != "large-model", shown="A log probe that fails now would.")
    try:
        observation = live.tried(changes, watched, baseline, strains, probes)
    except DeclinedError as error:
        return not_applied(str(error))

    if not observation.symptoms:
        live.kept += changes
        shown = "; ".join(observation.exercised) or "nothing that it touches fails"
        if not was_seen:
            detail = f"The fault did not show in the cluster's status, before or after. No harm was seen: {shown}."
            return replace(verdict, state=replace(state, trial=state.trial or Check("recovery", "not-run", detail)))
        check = Check("recovery", "passed", f"It failed on the cluster before the edit, and works after it: {shown}.")
        after = replace(verifier.observed(state, observation, others), trial=check)
        reports = verdict.probes or tuple(ProbeReport(str(each), "failed", "passed") for each in probes)
        recovered = replace(verdict, grade=Grade.CONFIRMED, remark="it recovered on the cluster", proof="recovered")
        return replace(recovered, state=after, probes=reports)
    what = "; ".join(dict.fromkeys(each.detail for each in observation.symptoms[:2]))
    if proposal.author != "code":
        shown = evidence_summary(observation.evidence, observation.symptoms, verifier.deps.redactor, SHOWN)
        return Verdict(Grade.REJECTED, f"it did not recover, and was rolled back: {what}", shown=shown)
    after = verifier.observed(state, observation, others)
    was, now = (stage(each.symptoms, own) for each in (baseline, observation))
    if was < min(now, RUNNING) and after.findings and after.findings[0].handling.candidates:
        live.waiting[state.workspace.diff()] = base
        remark = f"on the cluster it got further, failed in another way, and was rolled back: {what}"
        return replace(verdict, grade=Grade.CLEARED, remark=remark, state=after, is_final=False)
    said = [line for each in after.findings[:1] for line in each.evidence if line.startswith("log: ")]
    return Verdict(Grade.REJECTED, f"it did not recover, and was rolled back: {'; '.join((what, *said[-2:]))}")


class RecoveryWatch:
    """Whether what a change touched has recovered, by its status."""

    def __init__(self, watched: Collection[Ref], before: Evidence) -> None:
        self._watched = watched
        earlier = _pods(before, watched)
        self._old_pods = {pod.get("metadata", "uid") for pod in earlier}
        lives = (lifetime(last_exit(status)) for pod in earlier for status in statuses(pod))
        self._window = max(_WINDOW_SECONDS, *(2 * life for life in (0, *lives) if life <= _LONGEST_REPEAT))
        self._since: dict[object, float] = {}

    def until_decided(self, look: Look, tell: Progress, deadline: Deadline) -> tuple[Evidence, list[Symptom], float]:
        """The last look, what fails in it, and for how long all was well."""
        watched, is_told = self._watched, False
        while True:
            view = look(watched)
            workloads = _workloads(view, watched)
            symptoms = [each for each in symptoms_in(view) if each.ref in watched and not each.doubtful]
            awaited = [item for item in view.objects if item.ref in watched and not _has_taken_effect(item)]
            is_up = not awaited
            if is_up and not symptoms:
                held = self._lasted(_runs(view, watched))
                if held >= min(_LONGEST_WINDOW, max(self._window, *self._times_to_act(view))):
                    return view, [], held
                if not is_told:
                    tell("It is up; watching that it stays so")
                is_told = True
            else:
                self._since.pop(_runs(view, watched), None)
            if failures := list(self._failures(view, symptoms, is_up=is_up)):
                return view, failures, 0
            progress = tuple(item.get("status", key) for item in workloads for key in _PROGRESS)
            if self._lasted(progress) > _STALLED_SECONDS + _LONGEST_WINDOW * (is_up and not symptoms):
                stuck = (Symptom(item.ref, "not-ready", "it does not come to rest") for item in awaited or workloads)
                return view, symptoms or list(stuck), 0
            time.sleep(deadline.left(_POLL_SECONDS))

    def _lasted(self, key: object) -> float:
        return time.monotonic() - self._since.setdefault(key, time.monotonic())

    def _times_to_act(self, view: Evidence) -> list[float]:
        serving = (each for pod in _pods(view, self._watched) for each in containers(pod))
        return [0, *(time_to_act(each, "livenessProbe") for each in serving)]

    def _failures(self, view: Evidence, symptoms: Sequence[Symptom], *, is_up: bool) -> Iterator[Symptom]:
        """A pod from before the change may stay broken until it is replaced, so only new pods can fail it early."""
        new = {pod.name: pod for pod in _pods(view, self._watched) if pod.get("metadata", "uid") not in self._old_pods}
        others = tuple(item for item in view.objects if item.kind != "Pod")
        for symptom in symptoms_in(replace(view, objects=(*others, *new.values()))):
            pod, job = new.get(symptom.pod), next((each for each in others if each.ref == symptom.ref), None)
            if job and job.kind == "Job" and job.ref in self._watched and condition(job, "Failed"):
                yield symptom
                continue
            counts = pod or (symptom.code == "pods-refused" and not new) or (is_up and symptom in symptoms)
            if symptom.ref not in self._watched or not counts:
                continue
            lasted = self._lasted((symptom.ref, symptom.code, symptom.pod))
            if lasted >= _PATIENCE.get(symptom.code, 2 * grace_period(symptom)) or (pod and self._is_lost(pod)):
                yield symptom

    def _is_lost(self, pod: Resource) -> bool:
        limits = {container.name: 2 * time_to_ready(container) for container in containers(pod)}
        return any(
            status["restartCount"] >= 2
            or (not status.get("ready") and self._lasted(status["containerID"]) > limits[status["name"]])
            for status in statuses(pod)
            if status.get("containerID")
        )


def _has_taken_effect(item: Resource) -> bool:
    """Until its controller has seen a change, an object's status is about what was there before."""
    if item.is_custom:
        is_seen = is_observed(item, item.get("status", "observedGeneration"))
        return is_seen and all(each.is_current for each in conditions(item))
    if item.kind == "Job":
        return bool(condition(item, "Complete") or item.get("spec", "suspend"))
    if item.kind == "Pod":
        return is_pod_up(item)
    return item.kind not in ROLLED_OUT or is_rolled_out(item)


def _workloads(view: Evidence, watched: Collection[Ref]) -> list[Resource]:
    return [item for item in view.objects if item.ref in watched and item.kind in ROLLED_OUT]


def _pods(view: Evidence, watched: Collection[Ref]) -> list[Resource]:
    live = {item.ref: item for item in view.objects}
    pods = (item for item in view.objects if item.kind == "Pod" and not item.get("metadata", "deletionTimestamp"))
    return [pod for pod in pods if root_of(pod, live) in watched]


def _runs(view: Evidence, watched: Collection[Ref]) -> frozenset[str]:
    """It changes if a container restarts or a pod is replaced, even between two looks."""
    return frozenset(str(status.get("containerID")) for pod in _pods(view, watched) for status in statuses(pod))


def _new_errors(before: Measurements | None, now: Measurements) -> Iterator[Symptom]:
    erring = {each.subject for each in (before.replies if before else ()) if each.errors}
    for each in now.replies:
        if not each.pod and each.errors == each.sent and each.subject not in erring:
            yield Symptom(each.subject, "unreachable", f"{each.subject} answers {each.path} with a server error")


def _unmeasured(strains: Sequence[Symptom], now: Measurements) -> Iterator[Symptom]:
    """Silence is no recovery, and nor is the loss of the limit that the strain was measured against."""
    for strain in (each for each in strains if each.code in MEASURED):
        loads = [each for each in now.loads if (each.workload, each.container) == (strain.ref, strain.container)]
        limit = {"cpu-saturated": "cpu_limit", "memory-saturated": "memory_limit"}.get(strain.code)
        if not (loads if strain.code in FROM_COUNTERS else any(each.subject == strain.ref for each in now.replies)):
            yield replace(strain, detail="it could not be measured again")
        elif limit and not all(getattr(each, limit) for each in loads):
            yield replace(strain, detail="its limit is gone, which hides the strain and does not cure it")


def _figures(measured: Measurements) -> Iterator[str]:
    busiest = {(each.workload, each.container): each for each in sorted(measured.loads, key=lambda load: load.cpu)}
    for load in busiest.values():
        throttled = "" if load.throttled is None else f", throttled in {load.throttled:.0%} of periods,"
        cpu, memory = format_quantity("cpu", load.cpu), format_quantity("memory", load.memory)
        yield f"container {load.container} uses {cpu} of CPU{throttled} and {memory} of memory"
    for each in measured.replies:
        if not each.pod and each.delays:
            yield f"{each.subject} answered {len(each.delays)} of {each.sent} requests for {each.path}"


def _holds(probe: Probe, log: str) -> bool:
    expect, forbid, log = (text.strip().casefold() for text in (probe.expect, probe.forbid, log))
    return expect in log and not (forbid and forbid in log)


def _fails_now(probe: Probe, evidence: Evidence) -> bool:
    logs = [log.text for log in evidence.logs if log.pod.startswith(probe.target.name)]
    return bool(logs) and not _holds(probe, "\n".join(logs))
