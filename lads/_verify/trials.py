"""What two runs, before and after an edit, show about it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lads._values.findings import Finding
from lads._values.incidents import Observation, Symptom
from lads._values.objects import Ref
from lads._values.results import Check, Status
from lads._verify.comparing import is_same_failure, message_shape, stage
from lads._verify.lasting_errors import after_the_edit, before_the_edit, may_recur
from lads._verify.state import State, Verifier
from lads._verify.verdicts import Grade, Verdict


def trial_check(status: Status, detail: str, observation: Observation) -> Check:
    lacked = f" The trial lacked this: {' '.join(observation.lacked)}" if observation.lacked else ""
    return Check("trial", status, f"{detail}.{lacked}")


def _account(findings: Sequence[Finding], observation: Observation) -> str:
    quotes = findings[0].evidence[:4] if findings else [each.detail for each in observation.symptoms[:2]]
    return "; ".join(quotes)


def _reproduces(verifier: Verifier, before: State, finding: Finding, baseline: Observation) -> bool:
    seen = verifier.observed(before, baseline).findings
    if finding.violations:
        return any(each.symptoms and is_same_failure(finding, each) for each in seen)
    readings = (
        each
        for other in seen
        for each in (other, *other.rivals)
        if each.layer != "unknown" or finding.layer == "unknown"
    )
    # A pod that is never Ready may end the run killed by its other probe. Its events still tell the same story.
    told = {message_shape(event.message) for event in baseline.evidence.events if event.reason == "Unhealthy"}
    fails_alike = any(
        message_shape(each.detail) in told and stage(baseline.symptoms, [each.ref]) == stage([each], [each.ref])
        for each in finding.symptoms
    )
    return any(is_same_failure(finding, each) for each in readings) or (fails_alike and not baseline.lacked)


def _unasked(finding: Finding, observation: Observation) -> Ref | None:
    """A Service that failed, and that the trial could not ask in full afterwards."""
    failed = (each.ref for each in finding.symptoms if each.code == "unreachable")
    skipped = [sentence for sentence in observation.lacked if sentence.startswith("No request went through")]
    return next(
        (ref for ref in failed if any(re.search(rf"{re.escape(str(ref))}[ ,]", each) for each in skipped)), None
    )


def run_verdict(
    verifier: Verifier,
    before: State,
    finding: Finding,
    on_paper: Verdict,
    *,
    focus: Sequence[Ref],
    changed: Sequence[Ref],
    others: Sequence[Symptom],
) -> Verdict:
    """The verdict on paper stands wherever a run can say nothing."""
    state = on_paper.state
    # While a check still fails on the same objects, they cannot run. The next edit gets the trial.
    if (
        verifier.deps.run is None
        or state is None
        or any(each.violations and (each.target in focus or each.target.kind == "File") for each in state.findings)
    ):
        return (
            on_paper
            if on_paper.grade == Grade.CONFIRMED or verifier.deps.run is None
            else replace(on_paper, grade=Grade.CLEARED)
        )
    # Sources that do not parse have failed already, just as the incident shows.
    baseline = None if before.workspace.violations else verifier.run(before.workspace, focus, baseline=True)
    baseline = baseline and before_the_edit(baseline, finding)
    reproduced = baseline is None or _reproduces(verifier, before, finding, baseline)
    observation = verifier.run(state.workspace, [*focus, *changed])
    assert observation is not None
    earlier = (*verifier.incident.evidence.logs, *(baseline.evidence.logs if baseline else ()))
    observation = after_the_edit(observation, finding, earlier, {item.ref for item in state.workspace.objects})
    seen = [each for each in verifier.observed(state, observation).findings if each.symptoms]
    left = [each for each in seen if not each.doubtful]

    def inconclusive(detail: str) -> Verdict:
        remark = on_paper.remark if on_paper.grade == Grade.CONFIRMED else detail
        return replace(
            on_paper,
            remark=remark,
            state=replace(state, trial=trial_check("not-run", detail, observation)),
            is_final=on_paper.grade != Grade.CONFIRMED
            and not any(each.strength == "proven" for each in finding.handling.candidates),
        )

    if not left and not observation.symptoms:
        if not reproduced:
            return inconclusive(
                "Inconclusive: the edited sources run, but the trial did not reproduce the fault on the old ones"
            )
        if unasked := _unasked(finding, observation):
            return inconclusive(f"Inconclusive: the edited sources run, but no request tested {unasked}")
        if may_recur(observation, finding):
            return inconclusive("Inconclusive: the edited sources run, but a log still ends with the error")
        shown = f"It failed before the edit as in the incident, and works after it: {'; '.join(observation.exercised)}"
        after = replace(verifier.observed(state, observation, others), trial=trial_check("passed", shown, observation))
        return Verdict(Grade.CONFIRMED, "it failed in a trial before the edit, and works after it", after, "recovered")

    account = _account(left, observation)
    if not reproduced and baseline and baseline.symptoms:
        return inconclusive(
            f"Inconclusive: the application cannot run in the trial, with or without the edit ({account})"
        )
    sick = [finding.target, *(each.ref for each in finding.symptoms)]
    was, now = stage(baseline.symptoms, sick) if baseline else 0, stage(observation.symptoms, sick)
    # A trial may end just as a killed container restarts, which makes its finding doubtful.
    if not reproduced or now < was or any(is_same_failure(finding, each) for each in left or seen):
        return Verdict(Grade.REJECTED, f"it still fails when run: {account}")
    if observation.lacked and not (left and left[0].handling.candidates and left[0].layer == "manifest"):
        change = "the fault is gone" if now > was else "it fails in another way, which may be the edit's doing"
        detail = f"Inconclusive: {change}, and the trial lacks some of what the application needs ({account})"
        return replace(
            inconclusive(detail),
            grade=Grade.UNCONFIRMED,
            remark=detail,
            is_final=now > was or on_paper.grade == Grade.CONFIRMED,
        )
    after = replace(
        verifier.observed(state, observation, others),
        trial=trial_check("failed", f"Another fault shows: {account}", observation),
    )
    is_clear = now > was or on_paper.grade == Grade.CONFIRMED
    return Verdict(
        Grade.CLEARED if is_clear else Grade.MOVED_ON,
        f"it now fails in another way: {account}",
        after,
        on_paper.proof,
    )
