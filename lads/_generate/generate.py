"""`lads generate`: who writes the configuration, and what its attempts come to."""

from dataclasses import replace

from lads._agent.model import Dependencies
from lads._generate.arithmetic import ImpossibleError
from lads._generate.ceilings import groups_of, monthly_cost, total
from lads._generate.choosing import Chooser
from lads._generate.judging import Commission, Judge, Judgement
from lads._generate.writing import Writer
from lads._sources.workspace import Workspace
from lads._values.results import Attempt, CheckReport, Footprint, Generation, Usage

_NEEDS_A_MODEL = "Without a model, lads reads only `key=value` and plain amounts and names"


def generate(commission: Commission, deps: Dependencies) -> tuple[Generation, Workspace | None]:
    """The result, not yet redacted, and the sources as it would leave them."""
    judge, model, refusal, cut = Judge(commission, deps), deps.model, "", None
    for each in (model, model.larger) if model and model.larger else (model,):
        if any(map(_is_whole, judge.attempts)):
            break
        try:
            refusal = ""
            # An intent that code can read whole starts no model. A large one that runs already reads it better.
            is_plain = each is model and not commission.has_server and _is_plain(commission, deps, judge)
            if each and not is_plain and each.profile.is_large:
                writer = Writer(commission, deps, judge, each)
                cut, refusal = writer.run(), writer.refusal
            else:
                chooser = Chooser(commission, deps, judge, each)
                chooser.choose()
                chooser.attempt()
        except ImpossibleError as error:
            refusal = str(error)
    passed = [each for each in judge.attempts if not each.objections and each.is_of_use]
    best = next(filter(_is_whole, passed), passed[-1] if passed and not refusal else None)
    last = best or (judge.attempts or [Judgement()])[-1]
    doubts = "; ".join(
        f"“{each.text}”: {each.detail.partition('; ')[0]}" for each in last.requirements if each.status != "met"
    )
    hint = f". {_NEEDS_A_MODEL}" * (model is None)
    result = Generation(
        "unresolved",
        "; ".join(last.objections) or cut or "",
        tuple(last.requirements),
        checks=tuple(CheckReport(each.name, each.status, each.detail) for each in last.checks),
        measurement=last.measurement,
        attempts=tuple(_attempt(each, deps) for each in judge.attempts),
        usage=model.usage if model else Usage(),
    )
    if best:
        outcome = replace(result, outcome="suggested", reason=f"lads cannot vouch for {doubts}{hint}")
        outcome = outcome if doubts else replace(result, outcome="generated", reason="")
        return _with_content(outcome, best, commission, deps), commission.draft.rendered(best.configuration)
    if refusal or not result.reason:
        reason = refusal or f"{doubts or 'the intent asks for nothing that lads can set'}{hint}"
        result = replace(result, outcome="abstained" if model or refusal else "unresolved", reason=reason)
    elif unread := [f"“{each.text}”" for each in last.requirements if each.status == "not checkable"]:
        result = replace(result, reason=f"{result.reason}. Nor was this done: {', '.join(unread)}{hint}")
    return result, None


def _is_plain(commission: Commission, deps: Dependencies, judge: Judge) -> bool:
    try:
        return Chooser(commission, deps, judge, None).choose()
    except ImpossibleError:
        return False


def _is_whole(attempt: Judgement) -> bool:
    return attempt.is_of_use and not attempt.objections and all(each.status == "met" for each in attempt.requirements)


def _attempt(judgement: Judgement, deps: Dependencies) -> Attempt:
    written = judgement.configuration
    # Redacting a value beside its key teaches the redactor the secrets that the intent brought.
    values = deps.redactor.redact_data({each.key.name: each.value for each in written.settings})
    edits = (
        *({"op": "set", "path": name, "value": value} for name, value in values.items()),
        *({"op": "patch", "value": deps.redactor.redact_data(each)} for each in written.manifests),
        *({"op": "replace", "file": file} for file in (written.edited.changed_files if written.edited else ())),
    )
    feedback = "; ".join(dict.fromkeys(judgement.objections or judgement.criticism))
    return Attempt("", judgement.decided_by, edits, judgement.reasoning, not feedback, feedback)


def _with_content(result: Generation, best: Judgement, commission: Commission, deps: Dependencies) -> Generation:
    reasons = {name: deps.redactor.redact(why) for name, why in best.reasons.items()}
    content = commission.draft.text(best.configuration, reasons)
    passed = {check.name for check in best.checks if check.status == "passed"}
    groups, prices = list(groups_of(best.objects)), commission.prices
    amounts = round(total(groups, "cpu"), 3), round(total(groups, "memory") / 2**30, 3)
    return replace(
        result,
        content=content,
        redacted_content=content,
        proof="ran" if "trial" in passed else "admitted" if "api" in passed else "static",
        footprint=Footprint(
            int(total(groups, "pods")), *amounts, monthly_cost(groups, prices), prices.cpu, prices.memory
        ),
    )
