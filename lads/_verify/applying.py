"""The last rung with --apply: make the edit on the cluster, watch, and take it back unless it recovers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._deliver.apply.planning import DeclinedError, changes_between
from lads._kube.graph import Graph
from lads._kube.health import MEASURED
from lads._values.edits import ObjectChange
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Observation, Probe, Symptom
from lads._values.objects import Ref
from lads._values.results import Check, ProbeReport
from lads._verify.comparing import stage
from lads._verify.dependencies import Applying
from lads._verify.probing import SHOWN, affected
from lads._verify.state import State, Verifier
from lads._verify.verdicts import Grade, Proposal, Verdict

_RUNNING = stage((), ()) - 1


def applied_verdict(
    verifier: Verifier, before: State, finding: Finding, proposal: Proposal, verdict: Verdict
) -> Verdict:
    """For an edit that broke no check, and that a recovery would confirm."""
    live, state = verifier.deps.apply, verdict.state
    if live is None or state is None:
        return verdict
    base = live.waiting.get(before.workspace.diff(), before.workspace)
    own = {finding.target, *(each.ref for each in finding.symptoms)}
    changes = changes_between(base.objects, state.workspace.objects, own, verifier.deps.redactor)
    own |= {change.ref for change in changes}
    # An object that is known to have a further fault cannot recover. The edit waits, and goes in with the next.
    if verdict.grade == Grade.CLEARED or any(each.violations and each.target in own for each in state.findings):
        if proposal.author != "code":
            return _not_applied(verdict, "a check still fails on the same object")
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
        unseen = _not_applied(verdict, "the fault does not show on the cluster, so no recovery could confirm the edit")
        return replace(unseen, is_final=proposal.author != "large-model", shown="A log probe that fails now would.")
    try:
        observation = _tried(verifier, live, changes, watched, baseline, strains, probes)
    except DeclinedError as error:
        return _not_applied(verdict, str(error))

    if not observation.symptoms:
        if probes and not verdict.probes:
            verdict = replace(verdict, probes=tuple(ProbeReport(str(each), "failed", "passed") for each in probes))
        live.kept += changes
        return _kept(verifier, verdict, state, observation, others, was_seen=was_seen)
    account = "; ".join(dict.fromkeys(each.detail for each in observation.symptoms[:2]))
    if proposal.author != "code":
        shown = account(observation.evidence, observation.symptoms, verifier.deps.redactor, SHOWN)
        return Verdict(Grade.REJECTED, f"it did not recover, and was rolled back: {account}", shown=shown)
    next_state = verifier.observed(state, observation, others)
    was, now = (stage(each.symptoms, own) for each in (baseline, observation))
    if was < min(now, _RUNNING) and next_state.findings and next_state.findings[0].handling.candidates:
        live.waiting[state.workspace.diff()] = base
        remark = f"on the cluster it got further, failed in another way, and was rolled back: {account}"
        return replace(verdict, grade=Grade.CLEARED, remark=remark, state=next_state, is_final=False)
    said = next(([line for line in each.evidence if line.startswith("log: ")] for each in next_state.findings), [])
    return Verdict(Grade.REJECTED, f"it did not recover, and was rolled back: {'; '.join((account, *said[-2:]))}")


def _holds(probe: Probe, log: str) -> bool:
    expect, forbid, log = (text.strip().casefold() for text in (probe.expect, probe.forbid, log))
    return expect in log and not (forbid and forbid in log)


def _fails_now(probe: Probe, evidence: Evidence) -> bool:
    logs = [log.text for log in evidence.logs if log.pod.startswith(probe.target.name)]
    return bool(logs) and not _holds(probe, "\n".join(logs))


def _still_logged(live: Applying, probes: Sequence[Probe]) -> Iterator[Symptom]:
    for target in dict.fromkeys(probe.target for probe in probes):
        log = live.new_log(target)
        for probe in (each for each in probes if each.target == target):
            if not (log.strip() and _holds(probe, log)):
                detail = f"this probe still fails: {probe}" if log.strip() else "it has logged nothing since"
                yield Symptom(target, "logs-errors", detail)


def _tried(
    verifier: Verifier,
    live: Applying,
    changes: Sequence[ObjectChange],
    watched: set[Ref],
    baseline: Observation,
    strains: Sequence[Symptom],
    probes: Sequence[Probe],
) -> Observation:
    """Whatever ends the watch short of a recovery, be it an error, the time limit or Ctrl-C, the change goes."""
    observation = None
    try:
        live.writer.write(changes)
        verifier.deps.progress(f"Applied to '{live.context}'; watching for recovery")
        seen = live.recovery.watch(watched, baseline, strains)
        observation = replace(seen, symptoms=seen.symptoms or tuple(_still_logged(live, probes)))
    finally:
        if (observation is None or observation.symptoms) and live.writer.roll_back():
            live.rolled_back += changes
            verifier.deps.progress("Rolled back")
    return observation


def _kept(
    verifier: Verifier,
    verdict: Verdict,
    state: State,
    observation: Observation,
    others: Sequence[Symptom],
    *,
    was_seen: bool,
) -> Verdict:
    shown = "; ".join(observation.exercised) or "nothing that it touches fails"
    if not was_seen:
        detail = f"The fault did not show in the cluster's status, before or after. No harm was seen: {shown}."
        return replace(verdict, state=replace(state, trial=state.trial or Check("recovery", "not-run", detail)))
    check = Check("recovery", "passed", f"It failed on the cluster before the edit, and works after it: {shown}.")
    after = replace(verifier.observed(state, observation, others), trial=check)
    return replace(verdict, grade=Grade.CONFIRMED, remark="it recovered on the cluster", state=after, proof="recovered")


def _not_applied(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, grade=Grade.UNCONFIRMED, remark=f"it was not applied: {reason}", is_final=True)
