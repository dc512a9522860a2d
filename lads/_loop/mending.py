"""One finding: try what code offers, then ask the model, feeding each failure into the next question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lads._loop.briefing import brief, reading_for_model
from lads._loop.ladder import Ladder
from lads._loop.state import Examiner, State
from lads._loop.verdicts import Proposal, Standing, Step, Verdict
from lads._proposing.answer_schema import ELSEWHERE
from lads._proposing.answers import as_record, in_words
from lads._proposing.choices import chosen_lead
from lads._proposing.conversation import Briefing, Conversation
from lads._proposing.model import Model
from lads._proposing.proofreading import Proofreading
from lads._values.edits import Edit, ObjectField
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding
from lads._values.objects import Ref, Resource
from lads._values.results import Attempt

_PICKS = 2


@dataclass
class Journal:
    """Kept as the run goes, so that a run which is cut short can still say what it did."""

    attempts: list[Attempt] = field(default_factory=list)
    citations: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    given_up: set[tuple[Ref, str]] = field(default_factory=set)


def _secrets_written(edits: Sequence[Edit]) -> Iterator[Resource]:
    """A Secret's value that an edit tidies is a new text, which redaction has not met."""
    for edit in edits:
        if isinstance(place := edit.target, ObjectField) and place.ref.kind == "Secret" and len(place.path) == 2:
            yield Resource(place.ref, {"kind": "Secret", str(place.path[0]): {place.path[1]: edit.value}})


def _leads_on(verdict: Verdict) -> bool:
    """Whether the edit led to a fault that code knows how to go on from."""
    return bool(verdict.state and verdict.state.findings and verdict.state.findings[0].candidates)


class Mending:
    def __init__(
        self, examiner: Examiner, state: State, finding: Finding, settled: Sequence[Ref], journal: Journal
    ) -> None:
        self._examiner, self._kit, self._state, self._finding, self._journal = (
            examiner,
            examiner.kit,
            state,
            finding,
            journal,
        )
        reached = (step.verdict.state for step in journal.steps if step.verdict and step.verdict.state)
        self._ladder = Ladder(examiner, state, finding, settled, (each.workspace.diff() for each in reached))
        self._rejected: list[str] = []
        self._forbidden: list[str] = []
        self.best = Step(finding)

    def run(self) -> Step:
        finding, model = self._finding, self._kit.model
        self._try_candidates()
        doubter = next((rival for rival in finding.rivals if rival.abstention), None)
        if doubter and self._standing < Standing.CLEARED and not (self.best.verdict and self.best.verdict.is_final):
            return Step(doubter)
        if self._kit.use_candidates and not self._is_done and not self._can_go_on:
            self._follow_leads(model)
        otherwise = reading_for_model(finding, rules_have_failed=bool(self._rejected)).otherwise
        if otherwise and self.best.verdict is None:
            return Step(otherwise)
        if model and not self._is_done and not self._can_go_on:
            self._proofread(model)
        if model and not self._is_done and not self._can_go_on:
            self._ask(model)
        if model and model.larger and not self._is_done and not self._can_go_on:
            self._kit.progress("Turning to the larger model")
            self._ask(model.larger)
        if self.best.verdict is None and self._forbidden and len(self._forbidden) == len(self._rejected):
            return Step(replace(finding, abstention=f"the only edit that was found is forbidden: {self._forbidden[0]}"))
        return self.best

    @property
    def _standing(self) -> Standing:
        return self.best.verdict.standing if self.best.verdict else Standing.REJECTED

    @property
    def _is_done(self) -> bool:
        return self._standing >= Standing.CLEARED or bool(self.best.verdict and self.best.verdict.is_final)

    @property
    def _can_go_on(self) -> bool:
        return self._standing == Standing.MOVED_ON and bool(self.best.verdict and _leads_on(self.best.verdict))

    def _try_candidates(self) -> None:
        readings = (self._finding, *self._finding.rivals) if self._kit.use_candidates else ()
        offers = [(reading, candidate) for reading in readings for candidate in reading.candidates]
        if self._kit.run is None:
            offers.sort(key=lambda offer: offer[1].strength != "proven")
        chosen = self._choice([candidate for _, candidate in offers[:4]])
        for reading, candidate in sorted(offers, key=lambda offer: offer[1] is not chosen)[: self._kit.max_attempts]:
            if not self._is_done:
                self._try(
                    Proposal(
                        reading, candidate.edits, "model-choice" if candidate is chosen else "code", candidate.origin
                    )
                )

    def _choice(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """The model ranks only what neither the evidence nor a run can tell apart."""
        if (
            not self._kit.model
            or self._kit.run
            or self._kit.apply
            or len(candidates) < 2
            or any(each.strength == "proven" for each in candidates)
        ):
            return None
        self._kit.progress(f"Asking the model to choose among {len(candidates)} edits")
        return Conversation(
            self._kit.model, self._finding, self._state.workspace, self._kit.schemas, Briefing()
        ).choose(candidates)

    def _follow_leads(self, model: Model | None) -> None:
        """A small model says "none" too readily. So where a trial will judge, it must pick, or is not asked."""
        kit, reading = self._kit, reading_for_model(self._finding, rules_have_failed=bool(self._rejected))
        leads, has_trial = list(reading.leads), kit.run is not None
        is_alone = has_trial and len(leads) == 1
        for _ in range(min(_PICKS, kit.max_attempts, len(leads))):
            lead = leads[0] if is_alone else None
            if model and not is_alone:
                kit.progress("Asking the model to choose among the leads")
                lead = chosen_lead(model, reading, leads, may_decline=not has_trial)
            if not lead:
                return
            leads.remove(lead)
            proposal = Proposal(reading, lead.edits, "code" if is_alone else "model-choice", lead.origin, is_lead=True)
            if self._try(proposal).standing > Standing.REJECTED:
                return

    def _proofread(self, model: Model) -> None:
        """The question forces an answer. So with no trial to judge it, only a line that the error quotes is offered."""
        kit, reading = self._kit, reading_for_model(self._finding, rules_have_failed=bool(self._rejected))
        if reading.excerpt is None or not model.budget.is_small:
            return
        excerpt = reading.excerpt if kit.run else replace(reading.excerpt, lines=reading.excerpt.quoted)
        proofreading, before = Proofreading(model, excerpt), self.best
        for number in range(1, kit.max_attempts + 1):
            if self._is_done or not proofreading.open_lines:
                return
            kit.progress(f"Asking the model which line is wrong (attempt {number} of {kit.max_attempts})")
            try:
                answer = proofreading.ask()
                proposal = Proposal(reading, answer.edits, "model-edit", answer.cause, is_lead=True)
                verdict = self._try(proposal, may_be_damage=True)
            except EditError as error:
                verdict = self._noted(Proposal(reading, (), "model-edit", ""), Verdict(Standing.REJECTED, str(error)))
            if verdict.state and verdict.state.trial and verdict.state.trial.status == "not-run":
                self.best = before
                return
            proofreading.reject(verdict.remark)

    def _ask(self, model: Model) -> None:
        kit, workspace = self._kit, self._state.workspace
        reading = reading_for_model(self._finding, rules_have_failed=bool(self._rejected))
        if not (reading.suspects or reading.context):
            return
        briefing, citations = brief(
            reading, workspace, self._examiner.incident.description, self._rejected[-2:], kit, model.budget
        )
        self._journal.citations += citations
        conversation = Conversation(model, reading, workspace, kit.schemas, briefing)
        for number in range(1, kit.max_attempts + 1):
            kit.progress(f"Asking the model (attempt {number} of {kit.max_attempts})")
            try:
                answer = conversation.ask(wide=not reading.narrow)
                if answer.elsewhere and not answer.edits and self.best.verdict is None:
                    reason = f"the model places the cause in {answer.elsewhere}, and has no edit: {answer.cause}"
                    steps = (f"kubectl -n {reading.target.namespace} describe {str(reading.target).lower()}",)
                    self.best = Step(
                        replace(reading, abstention=reason, next_steps=steps, layer=ELSEWHERE[answer.elsewhere]),
                        decided_by="model-choice",
                    )
                    return
                proposal = Proposal(reading, answer.edits, "model-edit", answer.cause)
                verdict = self._try(proposal, may_be_damage=model.budget.is_small)
            except EditError as error:
                verdict = self._noted(Proposal(reading, (), "model-edit", ""), Verdict(Standing.REJECTED, str(error)))
            # A cure may be held back only by the risk of an edit that it does not need.
            if self._is_done or (verdict is self.best.verdict and verdict.proof == "recovered"):
                self._trim()
            if self._is_done:
                return
            conversation.reject(verdict.remark)

    def _trim(self) -> None:
        """A model adds edits for good measure. Each that the checks can do without goes."""
        first = self.best.proposal
        for edit in first.edits if first and first.decided_by == "model-edit" and not self._kit.apply else ():
            proposal = self.best.proposal
            if proposal and len(proposal.edits) > 1:
                fewer = replace(proposal, edits=tuple(each for each in proposal.edits if each is not edit))
                verdict = self._ladder.judge(fewer)
                still_cures = verdict.standing >= Standing.CLEARED or verdict.proof == "recovered"
                if still_cures and verdict.standing >= self._standing:
                    self.best = Step(self.best.finding, fewer, self._noted(fewer, verdict), "model-edit")

    def _try(self, proposal: Proposal, *, may_be_damage: bool = False) -> Verdict:
        """Where an edit may be damage, a new failure is progress only if code knows how to go on from it."""
        self._kit.redactor.learn(_secrets_written(proposal.edits))
        words = "; ".join(in_words(as_record(edit, self._state.workspace.objects)) for edit in proposal.edits)
        self._kit.progress(f"Trying: {words or 'no edit'}")
        verdict = self._ladder.judge(proposal)
        is_a_guess = proposal.reading.layer == "unknown" and verdict.standing == Standing.CLEARED
        has_failed = verdict.state and verdict.state.trial and verdict.state.trial.status == "failed"
        fails_anew = verdict.standing == Standing.MOVED_ON or (is_a_guess and has_failed)
        if may_be_damage and fails_anew and not _leads_on(verdict):
            verdict = Verdict(Standing.REJECTED, verdict.remark)
        self._noted(proposal, verdict)
        if verdict.standing > self._standing:
            shown = proposal.reading if not proposal.is_the_models else self._finding
            self.best = Step(shown, proposal, verdict, proposal.decided_by)
        if verdict.standing == Standing.REJECTED:
            self._rejected.append(words)
            self._forbidden += [
                each.why for each in verdict.concerns[:1] if each.level == "forbidden" and not proposal.is_the_models
            ]
        return verdict

    def _noted(self, proposal: Proposal, verdict: Verdict) -> Verdict:
        records = tuple(as_record(edit, self._state.workspace.objects) for edit in proposal.edits)
        accepted = verdict.standing >= Standing.CLEARED
        self._journal.attempts.append(
            Attempt(
                str(self._finding.target), proposal.decided_by, records, proposal.reasoning, accepted, verdict.remark
            )
        )
        if not accepted:
            self._kit.progress(f"Not accepted: {verdict.remark}")
        return verdict
