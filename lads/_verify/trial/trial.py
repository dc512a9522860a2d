"""One trial: any number of runs on one cluster, each in fresh scratch namespaces."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import TracebackType
from typing import Self

from lads._clients.cluster import Cluster
from lads._values.incidents import Access, Evidence, Observation, Probe
from lads._values.objects import Ref, Resource
from lads._values.runtime import Deadline, Progress
from lads._verify.replay.refusals import plain
from lads._verify.replay.scratch import Leases
from lads._verify.replay.surroundings import Surroundings
from lads._verify.trial import fence, gaps, rbac
from lads._verify.trial.probes import Attempt, Patience, named_in
from lads._verify.trial.sandbox import OUTSIDE, Sandbox
from lads._verify.trial.selection import select
from lads._verify.trial.watch import Watch

PROBE_IMAGE = "busybox:1.36"
# A request that was sent just before everything was up may still time out after it.
_SETTLING_SECONDS = 2
_PATIENT, _BRIEF = Patience(retry=60, quiet=30), Patience(retry=12, quiet=40)
_LEAST_QUIET_SECONDS = 15

_Run = tuple[Observation, dict[Probe, Attempt]]


@dataclass(frozen=True)
class _Baseline:
    """How a probe fared on the sources before the edit, and how to run those again."""

    attempt: Attempt
    had_symptoms: bool
    repeat: Callable[[Mapping[Probe, Patience]], _Run]


class Trial:
    """Entering it makes sure that the cluster can confine a pod."""

    def __init__(
        self,
        cluster: Cluster,
        evidence: Evidence,
        *,
        allow_egress: bool,
        progress: Progress,
        deadline: Deadline,
        probe_image: str = PROBE_IMAGE,
    ) -> None:
        self._cluster = cluster
        self._evidence = evidence
        self._allow_egress = allow_egress
        self._progress = progress
        self._deadline = deadline
        self._probe_image = probe_image
        self._leases = Leases(cluster)
        self._baselines: dict[Probe, _Baseline] = {}

    def __enter__(self) -> Self:
        if not self._allow_egress:
            self._progress(f"Testing that '{self._cluster.context}' enforces NetworkPolicy")
            fence.require_enforcement(self._cluster, self._leases, self._probe_image, self._deadline)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        if kind is None:
            self._leases.settle(self._deadline)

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
        run = partial(self._run, Surroundings(objects, self._evidence, deleted), focus, access, baseline)
        observation, attempts = run({probe: _BRIEF if baseline else self._patience(probe) for probe in probes})
        if baseline:
            had_symptoms = bool(observation.symptoms)
            self._baselines |= {probe: _Baseline(each, had_symptoms, run) for probe, each in attempts.items()}
        elif not observation.symptoms:
            self._rule_out_slowness(attempts)
        return replace(observation, probes=tuple(attempts[probe].result for probe in probes))

    def _patience(self, probe: Probe) -> Patience:
        """A forbidden line must stay away for twice as long as it took to show before the edit."""
        before = self._baselines.get(probe)
        if before is None or before.attempt.status == "not-run":
            return _PATIENT
        if before.attempt.status == "passed" or (before.had_symptoms and not before.attempt.seconds):
            return replace(_PATIENT, quiet=0)
        return replace(_PATIENT, quiet=max(_LEAST_QUIET_SECONDS, 2 * before.attempt.seconds))

    def _rule_out_slowness(self, attempts: Mapping[Probe, Attempt]) -> None:
        """A pass that took longer than the baseline waited proves nothing, until the baseline has had as long."""
        slow = {
            probe: replace(_BRIEF, retry=1.5 * attempt.seconds + 5)
            for probe, attempt in attempts.items()
            if (before := self._baselines.get(probe)) and attempt.status == "passed" and not before.had_symptoms
            if not before.attempt.is_final and before.attempt.status == "failed"
            if attempt.seconds > before.attempt.tried - _SETTLING_SECONDS
        }
        if slow:
            self._progress("Running the old sources again, for as long as the edited ones needed")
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
        patience: Mapping[Probe, Patience],
    ) -> _Run:
        selection = select(surroundings, focus, access, list(named_in(list(patience), surroundings.graph)))
        names = (*selection.namespaces, OUTSIDE)
        labels = {name: fence.pod_security(surroundings.namespace_labels(name)) for name in names}
        with self._leases.scratch(labels) as scratch:
            sandbox = Sandbox(self._cluster, scratch, surroundings, selection, self._probe_image, self._deadline)
            sandbox.prepare()
            watch = Watch(sandbox, patience, self._progress, baseline=baseline)
            symptoms = watch.until_decided()
            refusals, granted = rbac.review(
                self._cluster, scratch.names, scratch.names[OUTSIDE], access, self._deadline
            )
            evidence = sandbox.evidence()
            steady = int(watch.held_seconds - _SETTLING_SECONDS)
            late = sandbox.late_logs(evidence, steady) if steady > 0 else ()
        symptoms = [replace(each, detail=plain(each.detail, each.ref, scratch)) for each in (*symptoms, *refusals)]
        lacked = gaps.of_run(
            sandbox, symptoms, watch.failures, fenced=not self._allow_egress, probe_failed=watch.probes.any_failed()
        )
        return Observation(tuple(symptoms), evidence, lacked, (*watch.exercised, *granted), late), watch.probes.attempts
