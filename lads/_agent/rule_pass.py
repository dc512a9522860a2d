"""The shortcut: try the edits that rules offer, one finding at a time, and diagnose again after each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from lads._agent.brief import Problem
from lads._agent.edits import edits_in_words
from lads._agent.model import Dependencies
from lads._agent.report import place_of
from lads._agent.review import objection, shown_diff
from lads._sources.workspace import Workspace
from lads._values.edits import Edit, ObjectField, as_record
from lads._values.findings import Candidate, Finding
from lads._values.objects import Resource
from lads._verify.ladder import Ladder
from lads._verify.verdicts import Grade, Journal, Proposal, Step, Verdict
from lads._verify.verifier import State, Verifier

MAX_EDITS = 200


class RulePass:
    """`steps` and `state` are as far as it has come, also when the time limit cuts it short."""

    def __init__(self, deps: Dependencies, verifier: Verifier, state: State, journal: Journal) -> None:
        self.deps, self.verifier, self.journal = deps, verifier, journal
        self.state = state
        self.steps: list[Step] = []
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        self._announced: set[tuple[object, str]] = set()

    @property
    def open(self) -> list[Finding]:
        closed = {_key(step.finding) for step in self.steps if step.grade <= Grade.UNCONFIRMED}
        return [finding for finding in self.state.findings if _key(finding) not in closed]

    def run(self, *, keeps_unconfirmed: bool, reverts: Callable[[], bool] = lambda: True) -> None:
        """`reverts` says whether to undo a change for no better reason than that the fault came with it."""
        start = self.state
        passed_over: set[tuple[object, str]] = set()
        while finding := next((each for each in self.open if _key(each) not in passed_over), None):
            if len(self.steps) >= MAX_EDITS:
                self.journal.notes.append(f"The limit of {MAX_EDITS} findings in one run was met. Run it again.")
                return
            self._announce(finding)
            step = Step(finding) if finding.handling.abstention else self._mended(finding, reverts)
            if step.grade <= Grade.UNCONFIRMED:
                passed_over.add(_key(finding))
            if keeps_unconfirmed or step.grade > Grade.UNCONFIRMED:
                self.steps.append(step)
                self.state = (step.verdict and step.verdict.state) or self.state
        # Edits that led only to a fault that no rule mends may be the wrong way. The model starts from before them.
        while not keeps_unconfirmed and self.open and self.steps and self.steps[-1].grade < Grade.CONFIRMED:
            self.steps.pop()
            reached = self.steps[-1].verdict if self.steps else None
            self.state = (reached and reached.state) or start

    def _mended(self, finding: Finding, reverts: Callable[[], bool]) -> Step:
        earlier = [step for step in self.steps if step.verdict]
        visited = (step.verdict.state.workspace.diff() for step in earlier if step.verdict and step.verdict.state)
        ladder = Ladder(self.verifier, self.state, finding, [step.finding.target for step in earlier], visited)
        readings = (finding, *finding.rivals) if self.deps.use_candidates else ()
        offers = [(reading, candidate) for reading in readings for candidate in reading.handling.candidates]
        if self.deps.run is None:
            offers.sort(key=lambda offer: offer[1].strength != "proven")
        best, verdicts = Step(finding), []
        for reading, candidate in offers[: self.deps.max_attempts]:
            if reading.layer == "unknown" and not reverts():
                continue
            proposal, verdict = self._tried(ladder, finding, reading, candidate)
            verdicts.append(verdict)
            if verdict.grade > best.grade:
                best = Step(reading, proposal, verdict)
            if best.grade >= Grade.CLEARED or (best.verdict and best.verdict.is_final):
                return best
        if doubter := next((rival for rival in finding.rivals if rival.handling.abstention), None):
            return Step(doubter)
        refusals = [each.concerns[0] for each in verdicts if each.concerns and each.concerns[0].level == "forbidden"]
        if verdicts and len(refusals) == len(verdicts):
            return Step(finding.handled(abstention=f"the only edit that was found is forbidden: {refusals[0].why}"))
        return best

    def _tried(
        self, ladder: Ladder, finding: Finding, reading: Finding, candidate: Candidate
    ) -> tuple[Proposal, Verdict]:
        self.deps.redactor.learn(_secrets_written(candidate.edits))
        records = tuple(as_record(edit, self.state.workspace.objects) for edit in candidate.edits)
        proposal = Proposal(reading, lambda workspace: workspace.apply(candidate.edits), records, candidate.origin)
        if candidate.strength == "likely" and not finding.violations:
            proposal = replace(proposal, review=partial(self._review, finding))
        key = (self.state.workspace.diff(), repr((finding.summary, candidate.edits)))
        if key not in self._verdicts:
            self.deps.progress(f"Trying: {edits_in_words(records, self.deps.redactor)}")
            verdict = self._verdicts[key] = ladder.judge(proposal)
            self.journal.record(finding, proposal, verdict)
            if verdict.grade < Grade.CLEARED:
                self.deps.progress(f"Not accepted: {verdict.remark}")
        return proposal, self._verdicts[key]

    def _review(self, finding: Finding, after: Workspace) -> str | None:
        """Only a run speaks for this edit, and a run cannot show what it costs."""
        model, deps = self.deps.model, self.deps
        if model is None or not model.is_large:
            return None
        deps.progress("Asking for a review of the edit")
        complaint = Problem(self.verifier.incident, self.state.evidence, (), [finding], deps.told).complaint
        return objection(model, complaint, shown_diff(self.state.workspace, after, deps.redactor))

    def _announce(self, finding: Finding) -> None:
        if _key(finding) not in self._announced:
            self._announced.add(_key(finding))
            place = place_of(finding, self.state.workspace.original)
            commit = place and self.deps.last_commit(place)
            self.deps.progress(
                f"Found: {finding.target}: {finding.summary}"
                + (f" ({place})" if place else "")
                + (f", last changed in {commit}" if commit else "")
            )


def _key(finding: Finding) -> tuple[object, str]:
    return finding.target, finding.summary


def _secrets_written(edits: Sequence[Edit]) -> Iterator[Resource]:
    """A Secret's value that an edit tidies is a new text, which redaction has not met."""
    for edit in edits:
        if isinstance(place := edit.target, ObjectField) and place.ref.kind == "Secret" and len(place.path) == 2:
            yield Resource(place.ref, {"kind": "Secret", str(place.path[0]): {place.path[1]: edit.value}})
