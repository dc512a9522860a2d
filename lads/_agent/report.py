"""From the steps of a run to its result. This is where `fixed` is decided, and where the result is redacted."""

from collections.abc import Sequence
from dataclasses import replace

from lads._agent.model import Dependencies
from lads._evidence.redaction.redactor import without_secret_context
from lads._sources.changes import value_changes
from lads._sources.text import line_before
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.objects import Location, Ref
from lads._values.results import Cause, Check, CheckReport, Outcome, Proof, Result, Risk, Usage
from lads._verify.verdicts import Grade, Journal, Step
from lads._verify.verifier import OVER, State


def place_of(finding: Finding, workspace: Workspace) -> Location | None:
    fields = (suspect.target for suspect in finding.suspects if isinstance(suspect.target, ObjectField))
    field = next(fields, ObjectField(finding.target))
    return next((each.location for each in finding.violations if each.location), None) or workspace.locate(
        field.ref, field.path
    )


def report(original: Workspace, state: State, steps: Sequence[Step], journal: Journal, deps: Dependencies) -> Result:
    has_recovered = state.trial is not None and state.trial.status == "passed"
    causes = [_cause(step, original, has_recovered=has_recovered) for step in steps]
    causes[:1] = [_with_revert(cause, steps[0], original, deps) for cause in causes[:1]]
    verdicts = [step.verdict for step in steps if step.verdict]
    concerns = [concern for verdict in verdicts for concern in verdict.concerns]
    risk: Risk = "high" if any(each.level == "high" for each in concerns) else "medium" if concerns else "low"
    checks = [*state.static]
    checks += (
        [
            Check(
                "risk",
                "passed",
                "; ".join(dict.fromkeys(each.why for each in concerns)) or "no rule of the policy applies",
            )
        ]
        if verdicts
        else []
    )
    checks.append(
        state.api
        or Check("api", "not-run", "there was no edit to apply" if deps.admit else "--verify static uses no cluster")
    )
    checks.append(
        state.trial
        or Check(
            "trial",
            "not-run",
            "there was no edit to run" if deps.run else "pods are run only with --verify run --trial CONTEXT",
        )
    )
    outcome = _outcome(causes, has_edits=bool(verdicts), has_failures=any(check.status == "failed" for check in checks))
    result = Result(
        outcome=outcome,
        findings=tuple(causes),
        risk=risk,
        proof=_proof(state, outcome) if verdicts else "none",
        checks=tuple(CheckReport(check.name, check.status, check.detail) for check in checks),
        files=state.workspace.changed_files,
        diff=without_secret_context(state.workspace.patch(), deps.redactor),
        redacted_diff=state.workspace.diff(),
        attempts=tuple(journal.attempts),
        citations=tuple(dict.fromkeys(journal.citations)),
        notes=(*dict.fromkeys(journal.notes), *(f"Not rendered: {each}" for each in state.workspace.unresolved_layers)),
        usage=deps.model.usage if deps.model else Usage(),
        probes=tuple(probe for verdict in verdicts for probe in verdict.probes),
    )
    return deps.redactor.redact_record(result, but=("diff", "files"))


def _outcome(causes: Sequence[Cause], *, has_edits: bool, has_failures: bool) -> Outcome:
    outcomes = {cause.outcome for cause in causes}
    if has_edits:
        return "fixed" if outcomes == {"fixed"} and not has_failures else "suggested"
    return "unresolved" if "unresolved" in outcomes else "abstained" if "abstained" in outcomes else "healthy"


def _proof(state: State, outcome: Outcome) -> Proof:
    if outcome == "fixed" and state.trial and state.trial.status == "passed":
        return "recovered"
    if any(check.status == "failed" for check in state.static):
        return "none"
    return "admitted" if state.api and state.api.status == "passed" else "static"


def _cause(step: Step, original: Workspace, *, has_recovered: bool) -> Cause:
    finding, verdict = step.finding, step.verdict
    outcome: Outcome
    if step.is_healthy or (finding.fault == OVER and finding.handling.abstention and step.decided_by == "code"):
        outcome, reason = (
            "healthy",
            finding.handling.abstention or "the model explains the report, and the status is good",
        )
    elif verdict is None:
        outcome, reason = (
            ("abstained", finding.handling.abstention)
            if finding.handling.abstention
            else ("unresolved", "no edit was found that passes the checks")
        )
    elif verdict.grade == Grade.CONFIRMED:
        outcome, reason = "fixed", verdict.remark
    elif verdict.grade >= Grade.MOVED_ON and has_recovered:
        outcome, reason = "fixed", "with the edits that follow, it works in a trial"
    else:
        outcome, reason = "suggested", verdict.remark
    origin = step.proposal.reasoning if step.proposal else ""
    replacing = tuple(
        f"Replace the live object: {each.why}."
        for each in (verdict.concerns if verdict else ())
        if "immutable" in each.why
    )
    place = str(_place(step, original) or "")
    return Cause(
        str(_target(step, original)),
        finding.fault,
        finding.summary,
        finding.evidence,
        outcome,
        () if outcome == "healthy" else (*finding.handling.next_steps, *replacing),
        step.decided_by,
        finding.layer,
        place,
        reason,
        origin,
    )


def _target(step: Step, original: Workspace) -> Ref:
    """A report that names no object is about the one that the cure changes."""
    state = step.verdict.state if step.verdict and step.finding.fault == "reported" else None
    changes = value_changes(original.objects, state.workspace.objects) if state else ()
    is_unnamed = step.finding.target.kind == "Namespace"
    return next((each.field.ref for each in changes if is_unnamed), step.finding.target)


def _place(step: Step, original: Workspace) -> Location | None:
    """Where no rule knows the fault, it is where the model's cure is."""
    state = step.verdict.state if step.verdict and step.decided_by == "model-edit" else None
    changes = value_changes(original.objects, state.workspace.objects) if state and not step.finding.violations else ()
    places = (original.locate(each.field.ref, each.field.path) for each in changes)
    return next(filter(None, places), None) or place_of(step.finding, original)


def _with_revert(cause: Cause, step: Step, original: Workspace, deps: Dependencies) -> Cause:
    """The newest commit to the object's files, unless the line that a rule blames is known to be older."""
    if cause.outcome not in ("suggested", "unresolved", "abstained"):
        return cause
    place = _place(step, original)
    files = [*original.sources_of(step.finding.target), *([place.file] if place else ())]
    commit, before = deps.last_change([file for file in files if file in original.repo_files]) or (None, {})
    is_blamed = bool(commit and place and deps.last_commit(place) == commit)
    needs_blame = cause.outcome == "abstained" or (step.verdict and place and step.decided_by == "code")
    if commit is None or (needs_blame and not is_blamed):
        return cause
    offer = f"If the fault came with {commit}, undo that: git revert {commit.partition(' ')[0]}"
    if is_blamed and place and place.line and before.get(place.file):
        deps.redactor.learn_text(before[place.file])
        old, new = (
            deps.redactor.redact_file(place.file, text) for text in (before[place.file], original.text(place.file))
        )
        if line := line_before(old, new, place.line):
            offer = f"Line {place.line} of {place.file} was `{line}`. {offer}"
    return replace(cause, next_steps=(*cause.next_steps, offer))
