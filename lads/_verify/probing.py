"""The complaint is the test: what two trials, of the old sources and the new, show about a model's edit."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.pods import ROLLED_OUT
from lads._rules.digest import account
from lads._rules.history import revisions
from lads._sources.changes import ValueChange, identity
from lads._values.findings import Finding
from lads._values.incidents import Observation, Probe
from lads._values.objects import Ref, leaves, lookup
from lads._values.results import ProbeReport, Status
from lads._verify.comparing import stage
from lads._verify.guesses import Concern, only_deletes
from lads._verify.lasting_errors import after_the_edit, before_the_edit, may_recur, new_failure
from lads._verify.state import State, Verifier
from lads._verify.trials import trial_check
from lads._verify.verdicts import Grade, Proposal, Verdict

SHOWN = 3000
"""Characters of a run's own words that go back to the model."""

_NO_MARK = "That is no mark against the edit."


def affected(graph: Graph, own: Collection[Ref], changed: Collection[Ref]) -> set[Ref]:
    """With what a change could harm: the users of a changed object, and the Services in front of any of them."""
    items = [item for ref in own if (item := graph.get(ref))]
    workloads = [item for item in items if item.template_path is not None]
    workloads += (each for item in items if item.kind == "Service" for each in graph.behind(item))
    workloads += (
        item
        for namespace in {ref.namespace for ref in changed}
        for item in graph.workloads(namespace)
        if any(each.target in changed for each in references(item))
    )
    lasting = [item for item in workloads if item.kind in (*ROLLED_OUT, "Pod")]
    services = (each for item in lasting for each in graph.in_front_of(item))
    return {item.ref for item in (*lasting, *services, *(item for item in items if item.template_path is None))}


def probed_verdict(
    verifier: Verifier,
    before: State,
    finding: Finding,
    proposal: Proposal,
    on_paper: Verdict,
    focus: Sequence[Ref],
    changes: Sequence[ValueChange],
    *,
    checks_access: bool,
) -> Verdict:
    """The verdict on paper stands wherever a run can say nothing."""
    state, probes = on_paper.state, proposal.probes
    if state is None or verifier.deps.run is None or state.workspace.violations:
        return on_paper
    changed = {change.field.ref for change in changes}
    focus = [*focus, *changed, *sorted(affected(Graph(before.workspace.objects), changed, changed))]
    # Sources that do not parse have failed already, just as the incident shows.
    old = None
    if not before.workspace.violations:
        old = verifier.run(before.workspace, focus, probes, baseline=True, checks_access=checks_access)
        old = old and before_the_edit(old, finding)
    new = verifier.run(state.workspace, focus, probes, checks_access=checks_access)
    assert new is not None
    earlier = (*verifier.incident.evidence.logs, *(old.evidence.logs if old else ()))
    # Where a probe says which error must stop, the log's other errors are noise unless they are new.
    judged = replace(finding, symptoms=()) if any(probe.kind == "log" for probe in probes) else finding
    new = after_the_edit(new, judged, earlier, {item.ref for item in state.workspace.objects})
    reports = _reports(probes, old, new)

    sick = {identity(ref) for ref in (finding.target, *(each.ref for each in (*finding.symptoms, *before.symptoms)))}
    own = sick | {identity(ref) for ref in (*changed, *(probe.target for probe in probes))}
    anyway = {(each.ref, each.code) for each in (old.symptoms if old and new.lacked else ())}
    left = [each for each in new.symptoms if identity(each.ref) in own or (each.ref, each.code) not in anyway]
    failed = [each for each in reports if each.after == "failed"]
    is_flipped = any(each.before == "failed" and each.after == "passed" for each in reports)
    has_failed = old is None or any(identity(each.ref) in sick or not before.symptoms for each in old.symptoms)
    lines = [f"Probe: {each.probe}: {each.before} before, {each.after} after. {each.detail}" for each in reports]
    lines += [f"The trial lacked this: {each}" for each in new.lacked]

    def verdict(grade: Grade, status: Status, remark: str, *more: str) -> Verdict:
        after = replace(state, trial=trial_check(status, remark[0].upper() + remark[1:], new))
        shown = "\n".join((*lines, *more))
        return replace(on_paper, grade=grade, remark=remark, state=after, shown=shown, probes=reports, is_final=False)

    def inconclusive(why: str, *more: str) -> Verdict:
        found = verdict(on_paper.grade, "not-run", f"inconclusive: {why}", *more, _NO_MARK)
        is_final = proposal.author == "small-model" and not left
        return (
            replace(found, remark=on_paper.remark)
            if on_paper.grade == Grade.CONFIRMED
            else replace(found, is_final=is_final)
        )

    if left or failed:
        seen = account(new.evidence, left, verifier.deps.redactor, SHOWN)
        what = left[0].detail if left else f"{failed[0].probe}: {failed[0].detail}"
        was, now = (stage(each.symptoms if each else (), sick) for each in (old, new))
        if new.lacked and now >= was:
            return inconclusive(f"it fails in a trial that lacks some of what the application needs ({what})", seen)
        if proposal.author == "small-model" or now < was:
            return Verdict(Grade.REJECTED, f"it still fails when run: {what}", shown=seen, probes=reports)
        return verdict(Grade.UNCONFIRMED, "failed", f"it still fails when run: {what}", seen)
    if proposal.author == "small-model" and (line := new_failure(new, earlier)):
        return Verdict(Grade.REJECTED, f"it now logs another error: {line}", probes=reports)
    if unrun := [each for each in reports if each.before != "not-run" and each.after == "not-run"]:
        return inconclusive(f"this probe could not be run after the edit: {unrun[0].probe}")
    if not (is_flipped or has_failed) and proposal.author == "large-model" and _ends_an_overlap(before, state, changes):
        remark = "its new pod fails only beside the old one: alone in a trial it works, and now the old one goes first"
        return verdict(Grade.CONFIRMED, "not-run", remark)
    if not (is_flipped or has_failed):
        return inconclusive("the edited sources run, but no probe shows the fault on the old ones")
    if not is_flipped and may_recur(new, finding):
        return inconclusive("the edited sources run, but a log still ends with the error")
    shown = "; ".join((*new.exercised, *(each.probe for each in reports if each.after == "passed")))
    found = verdict(Grade.CONFIRMED, "passed", f"it failed before the edit, and works after it: {shown}")
    passed = (probe for probe, each in zip(probes, reports, strict=True) if each.after == "passed")
    if only_deletes(changes) and not finding.violations and not any(map(_shows_work, passed)):
        found = replace(
            found, concerns=(Concern("high", "it only deletes, and no probe shows that the work is still done"),)
        )
    return replace(found, remark="it failed in a trial before the edit, and works after it", proof="recovered")


def _ends_an_overlap(before: State, after: State, changes: Sequence[ValueChange]) -> bool:
    """A trial starts afresh, so it cannot show two revisions that contend for one claim or host port."""
    refs = {each.field.ref for each in changes}
    graph = Graph(after.workspace.objects, before.evidence.objects)
    item = graph.sources.get(refs.pop()) if refs else None
    if item is None or refs or any(each.field.path[:2] != ("spec", "strategy") for each in changes):
        return False
    strategy = item.map("spec", "strategy")
    goes_first = strategy.get("type") == "Recreate" or str(lookup(strategy, ("rollingUpdate", "maxSurge"))) == "0"
    is_shared = any({"persistentVolumeClaim", "hostPath", "hostPort"} & set(path) for path, _ in leaves(item.body))
    is_stuck = any(is_ready for _, is_ready in revisions(graph, item)[:-1])
    return goes_first and is_shared and is_stuck and any(each.ref == item.ref for each in before.symptoms)


def _shows_work(probe: Probe) -> bool:
    return probe.kind in ("http", "tcp", "dns") or (probe.kind == "log" and bool(probe.expect))


def _reports(probes: Sequence[Probe], old: Observation | None, new: Observation) -> tuple[ProbeReport, ...]:
    before: list[Status] = [each.status for each in old.probes] if old else ["not-run" for _ in probes]
    return tuple(
        ProbeReport(str(result.probe), was, result.status, result.detail)
        for was, result in zip(before, new.probes, strict=True)
    )
