"""An incident as the model's task: its brief, and what is made of each answer."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lads._agent import loop
from lads._agent.brief import Problem, brief
from lads._agent.edits import edits_in_words, find, recorded, with_edits
from lads._agent.fix_answers import MOST_PROBES, Lines, large_schema, line_edits, probes_of, small_schema
from lads._agent.model import Model, Profile, prompt
from lads._agent.review import objection, shown_diff
from lads._agent.rule_pass import RulePass
from lads._agent.tools import Toolbox, live_source
from lads._rules.digest import cut_middle
from lads._rules.unexplained import THIN_EVIDENCE
from lads._sources.workspace import Workspace
from lads._values.errors import EditError, InputError
from lads._values.findings import Finding, Layer
from lads._values.incidents import PROBE_KINDS, PathSource, Probe
from lads._values.objects import Json
from lads._verify.ladder import Ladder
from lads._verify.verdicts import Grade, Proposal, Step, Verdict
from lads._verify.verifier import OVER, why_not_healthy

_FEEDBACK_FOR_A_SMALL_MODEL = 600
_KEEP = 'Give a better edit, or answer "keep" to leave this one as a suggestion.'


class FixTask:
    """The model takes on all that the rules have left, as one finding. `best` is the most that came of it."""

    def __init__(self, rules: RulePass, model: Model) -> None:
        verifier, deps, journal = rules.verifier, rules.deps, rules.journal
        self._verifier, self._deps, self._model, self._journal = verifier, deps, model, journal
        self.earlier, self.state, self._findings = list(rules.steps), rules.state, rules.open
        self._whole = _as_one(self._findings)
        incident = verifier.incident
        self._tools = Toolbox(
            self.state.workspace, deps.redactor, deps.knowledge, incident.namespace, incident.evidence, deps.live
        )
        made = [step.proposal.records for step in self.earlier if step.proposal]
        failures = (each for each in journal.attempts if each.edits and each.edits not in made)
        tried = [f"{edits_in_words(each.edits, deps.redactor)}: {each.feedback}" for each in failures]
        self._problem = Problem(
            incident,
            self.state.evidence,
            self.state.symptoms,
            self._findings,
            deps.told,
            tried[-3:],
            deps.use_candidates,
        )
        self._lines: Lines = {}
        self._probes: tuple[Probe, ...] = ()
        self._rejected: set[tuple[str, tuple[Probe, ...]]] = set()
        self._last: Step | None = None
        self._words = ""
        self.best: Step | None = None

    def run(self) -> None:
        try:
            limits = loop.Limits(self._deps.max_attempts)
            if limit := loop.run(self._model, self, self._tools, limits, self._deps.progress):
                self._deps.progress(f"Stopped: {limit}")
        finally:
            self._journal.citations += self._tools.cited
        if self._words and not self.has_answer:
            self._journal.notes.append(f"The model's guess, which nothing confirms: {self._words}")

    @property
    def has_answer(self) -> bool:
        """One that neither another model nor the rules' guesses need to better."""
        best = self.best
        return bool(best) and (self._grade == Grade.CONFIRMED or (self._model.is_large and not _has_failed(best)))

    def outweighs(self, steps: Sequence[Step]) -> bool:
        """Against what the rules made of the same findings."""
        if self.has_answer:
            return True
        return all(step.verdict is None and not is_firm(step.finding) for step in steps)

    @property
    def _grade(self) -> Grade:
        return self.best.grade if self.best else Grade.REJECTED

    def instructions(self, profile: Profile) -> str:
        template = "fix_large" if profile.is_large else "fix_small"
        reasoning, has_trial = self._model.techniques.reasoning, self._deps.run is not None
        return prompt(
            template,
            reasoning=reasoning,
            probes=self._probe_kinds,
            has_trial=has_trial,
            is_live=not self._deps.has_repo,
        )

    def brief(self, profile: Profile) -> str:
        shots = self._deps.shots(not profile.is_large)
        text, self._lines = brief(self._problem, self._tools, self._model, shots, self._deps.last_change)
        return text

    def schema(self, profile: Profile) -> Json:
        reasoning = self._model.techniques.reasoning
        if profile.edit_form == "line":
            return small_schema(self._lines, reasoning=reasoning)
        return large_schema(self._probe_kinds, reasoning=reasoning, may_keep=self._last is not None)

    @property
    def _probe_kinds(self) -> tuple[str, ...]:
        """Nothing is ever sent to a live cluster's pods for a model. Their logs can be read."""
        return PROBE_KINDS if self._deps.run else ("log",) if self._deps.apply else ()

    def act(self, answer: Json) -> str | None:
        cause = self._words = " ".join(answer.get("cause", "").split())
        match answer["action"]:
            case "keep":
                self.best = self._last
            case "healthy":
                return self._healthy(cause, answer)
            case "edit":
                return self._edit(cause, answer)
            case _:
                self._abstain(cause, answer)
        return None

    def _told(self, cause: str) -> Finding:
        """A rule's words for a fault that it knows, and else the model's."""
        whole = self._whole
        is_named = whole.layer != "unknown" and (
            whole.violations or not (self._model.is_large or whole.handling.abstention)
        )
        fault = "reported" if whole.fault in (THIN_EVIDENCE, OVER) else whole.fault
        summary = whole.summary if is_named else cause or whole.summary
        return replace(whole, fault=fault, summary=summary).handled(abstention="", next_steps=())

    def _abstain(self, cause: str, answer: Json) -> None:
        is_question = answer["action"] == "ask"
        if self._model.is_large or not (self.best or self._whole.violations):
            reason = "a person has to say" if is_question else "the model finds that no edit of these files is right"
            steps = tuple(filter(None, [answer.get("next_step")])) or self._whole.handling.next_steps
            layer: Layer = "unknown" if is_question else answer.get("layer", "unknown")
            finding = replace(self._told(cause), layer=layer).handled(abstention=f"{reason}: {cause}", next_steps=steps)
            self.best, self._words = Step(finding, decided_by="model-choice"), ""

    def _healthy(self, cause: str, answer: Json) -> str | None:
        probes = tuple(probes_of(answer.get("probes", [])[:MOST_PROBES], self.state.workspace.objects))
        if doubt := why_not_healthy(self._verifier, self.state, (*self._probes, *probes)):
            reason = f"the model finds nothing wrong, but {doubt}"
            self.best = self.best or Step(self._told(cause).handled(abstention=reason), decided_by="model-choice")
            return f'That is not shown: {doubt}. Look again, or answer "elsewhere" or "ask".'
        self.best = Step(self._told(cause), decided_by="model-choice", is_healthy=True)
        return None

    def _edit(self, cause: str, answer: Json) -> str | None:
        is_large = self._model.is_large
        edits = answer.get("edits", []) if is_large else line_edits(answer["edits"], self._lines)
        self._open_sources(edits)
        proposal, verdict = self._judged(cause, edits, answer.get("probes", []))
        may_be_padded = not (is_large or any(line.word for line in self._lines.values()))
        while may_be_padded and len(edits) > 1 and verdict.grade > Grade.REJECTED and not self._deps.apply:
            # A small model adds edits for good measure. Each that the checks can do without goes.
            fewer = ([each for each in edits if each is not edit] for edit in edits)
            judged = ((each, *self._judged(cause, each, [])) for each in fewer)
            found = next((each for each in judged if _cures(each[2]) and each[2].grade >= verdict.grade), None)
            if found is None:
                break
            edits, proposal, verdict = found
        return self._weighed(cause, proposal, verdict)

    def _weighed(self, cause: str, proposal: Proposal, verdict: Verdict) -> str | None:
        is_large = self._model.is_large
        feedback = "\n".join(filter(None, (f"Not accepted: {verdict.remark}.", verdict.shown)))
        feedback = (
            feedback if is_large else cut_middle(self._deps.redactor.redact(feedback), _FEEDBACK_FOR_A_SMALL_MODEL)
        )
        # Where nothing can confirm or review it, a small model's guess is worth its words and no diff.
        if verdict.grade == Grade.REJECTED or not (is_large or _cures(verdict) or verdict.is_vouched):
            return None if verdict.is_final else feedback
        self._last = Step(replace(self._told(cause), layer="manifest"), proposal, verdict, "model-edit")
        # An edit that failed its trial is offered only if the model then stands by it.
        if verdict.grade >= self._grade and not _has_failed(self._last):
            self.best, self._words = self._last, ""
        left = (
            [each.message for finding in verdict.state.findings for each in finding.violations] if verdict.state else []
        )
        if left and is_large:
            return f"These checks still fail: {'; '.join(left[:5])}. {_KEEP}"
        return None if verdict.grade == Grade.CONFIRMED or verdict.is_final else f"{feedback}\n{_KEEP * is_large}"

    def _judged(self, cause: str, edits: Sequence[Json], probes: Sequence[Json]) -> tuple[Proposal, Verdict]:
        edit = partial(with_edits, edits=edits, redactor=self._deps.redactor)
        return self._tried(Proposal(self._whole, edit, tuple(map(recorded, edits)), cause, "small-model"), probes)

    def _tried(self, proposal: Proposal, probes: Sequence[Json] = ()) -> tuple[Proposal, Verdict]:
        deps, model, records = self._deps, self._model, proposal.records
        review = partial(self._review, model)
        proposal = replace(proposal, author="large-model", review=review) if model.is_large else proposal
        deps.progress(f"Trying: {edits_in_words(records, deps.redactor) or 'no edit'}")
        try:
            edited = proposal.edit(self.state.workspace)
            new = probes_of(probes, (*edited.objects, *self.state.workspace.objects))
            proposal = replace(proposal, probes=tuple(dict.fromkeys((*self._probes, *new)))[:MOST_PROBES])
            settled = [step.finding.target for step in self.earlier]
            ladder = Ladder(self._verifier, replace(self.state, findings=(self._whole,)), self._whole, settled)
            key = edited.diff(), proposal.probes
            # With --apply, a second try would put a change that has failed on the cluster again.
            if key in self._rejected:
                verdict = Verdict(Grade.REJECTED, "this edit was already tried", is_final=not model.is_large)
            elif (verdict := ladder.judge(replace(proposal, edit=lambda _: edited))).grade == Grade.REJECTED:
                self._rejected.add(key)
        except EditError as error:
            verdict = Verdict(Grade.REJECTED, str(error))
        # A probe that has been run on the old sources stands, or a model could weaken it until its edit passes.
        ran = (probe for probe, each in zip(proposal.probes, verdict.probes, strict=False) if each.before != "not-run")
        self._probes = tuple(dict.fromkeys((*self._probes, *ran)))
        self._journal.record(self._whole, proposal, verdict)
        if verdict.grade < Grade.CLEARED:
            deps.progress(f"Not accepted: {verdict.remark}")
        return proposal, verdict

    def _review(self, model: Model, after: Workspace) -> str | None:
        self._deps.progress("Asking for a review of the edit")
        return objection(model, self._problem.complaint, shown_diff(self.state.workspace, after, self._deps.redactor))

    def _open_sources(self, edits: Sequence[Json]) -> None:
        """The cure may lie in a live object, or in a file of the repo, that was not among the incident's sources."""
        workspace, namespace = self.state.workspace, self._verifier.incident.namespace
        for edit in edits:
            with suppress(InputError, EditError):
                if "object" in edit and not self._deps.has_repo and not find(edit["object"], workspace.objects):
                    item = find(edit["object"], self._tools.seen.values())
                    if item and item.kind not in ("Secret", "Node") and not item.get("metadata", "ownerReferences"):
                        workspace = workspace.with_source(live_source(item, namespace))
                elif "search" in edit and edit["file"] in workspace.repo_files and edit["file"] not in workspace.files:
                    workspace = _with_its_source(workspace, edit["file"])
        if workspace is not self.state.workspace:
            self._tools.workspace = workspace
            self.state = replace(self.state, workspace=workspace, static=self._verifier.widened(workspace, self.state))


def _with_its_source(workspace: Workspace, file: str) -> Workspace:
    if workspace.chart_file(file):
        return workspace
    folder = posixpath.dirname(file)
    is_overlay = any(posixpath.join(folder, f"kustomization.{end}") in workspace.repo_files for end in ("yaml", "yml"))
    wider = workspace.with_source(PathSource(folder or "." if is_overlay else file))
    refs = [item.ref for item in wider.objects]
    # Another environment of the same application is no source of this incident.
    return wider if len(set(refs)) == len(refs) and wider.violations == workspace.violations else workspace


def _as_one(findings: Sequence[Finding]) -> Finding:
    first = findings[0]
    return replace(
        first,
        evidence=tuple(dict.fromkeys(line for each in findings[:5] for line in each.evidence)),
        suspects=tuple(suspect for each in findings for suspect in each.suspects),
        symptoms=tuple(dict.fromkeys(symptom for each in findings for symptom in each.symptoms)),
        violations=tuple(violation for each in findings for violation in each.violations),
        rivals=(*first.rivals, *findings[1:]),
    ).handled(needs_evidence=any(each.handling.needs_evidence for each in findings))


def is_firm(finding: Finding) -> bool:
    return bool(finding.handling.abstention) and finding.layer != "unknown"


def _has_failed(step: Step | None) -> bool:
    state = step and step.verdict and step.verdict.state
    return bool(state and state.trial and state.trial.status == "failed")


def _cures(verdict: Verdict) -> bool:
    return verdict.grade == Grade.CONFIRMED or (verdict.proof == "recovered" and verdict.state is not None)
