"""What two trials, of the old sources and of the new, show about an edit.

The verdict on paper stands wherever a run can say nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.pods import ROLLED_OUT, RUN_ONCE, root_of
from lads._rules.diagnose import lasting_symptom
from lads._rules.digest import evidence_summary
from lads._rules.logs import (
    is_complaint,
    is_failed_call,
    is_failure,
    is_hang_up,
    is_own_failure,
    is_refused_credential,
    is_trouble,
    lines_of,
    records,
    shape,
)
from lads._rules.snapshot import revisions
from lads._sources.changes import ValueChange, identity
from lads._values.findings import Finding
from lads._values.incidents import Log, Observation, Symptom, SymptomCode
from lads._values.objects import Ref, leaves, lookup
from lads._values.results import ProbeReport, Status
from lads._verify.policy import Concern
from lads._verify.risk import only_deletes
from lads._verify.verdicts import EditUnderTest, Grade, Verdict
from lads._verify.verifier import State, trial_check

SHOWN = 3000
"""Characters of a run's own words that go back to the model."""
_STAGES: dict[SymptomCode, int] = {
    "rejected": 0,
    "pods-refused": 1,
    "claim-pending": 2,
    "unschedulable": 2,
    "mount-failed": 3,
    "image-pull": 4,
    "container-config": 5,
    "start-failed": 6,
}
RUNNING = 7
_RECOVERED = "it failed in a trial before the edit, and works after it"


def rule_verdict(edit: EditUnderTest, state: State, on_paper: Verdict, others: Sequence[Symptom]) -> Verdict:
    """A rule's edit is judged by diagnosing both runs. `others` are the symptoms of the other findings."""
    verifier, finding, is_confirmed = edit.verifier, edit.finding, on_paper.grade == Grade.CONFIRMED
    # While a check still fails on the same objects, they cannot run. The next edit gets the trial.
    if any(each.violations and (each.target in edit.focus or each.target.kind == "File") for each in state.findings):
        return on_paper if is_confirmed else replace(on_paper, grade=Grade.CLEARED)
    old, new = _both_runs(edit, state, edit.focus, [*edit.focus, *edit.changed])
    reproduced = old is None or _reproduces(edit, old)
    seen = [each for each in verifier.observed(state, new).findings if each.symptoms]
    left = [each for each in seen if not each.doubtful]

    def inconclusive(why: str) -> Verdict:
        after = replace(state, trial=trial_check("not-run", f"Inconclusive: {why}", new))
        if is_confirmed:
            return replace(on_paper, state=after, is_final=False)
        is_provable = any(each.strength == "proven" for each in finding.handling.candidates)
        return replace(on_paper, remark=f"Inconclusive: {why}", state=after, is_final=not is_provable)

    def as_run(status: Status, detail: str) -> State:
        return replace(verifier.observed(state, new, others), trial=trial_check(status, detail, new))

    if not left and not new.symptoms:
        if not reproduced:
            return inconclusive("the edited sources run, but the trial did not reproduce the fault on the old ones")
        if unasked := _unasked(finding, new):
            return inconclusive(f"the edited sources run, but no request tested {unasked}")
        if may_recur(new, finding):
            return inconclusive("the edited sources run, but a log still ends with the error")
        shown = f"It failed before the edit as in the incident, and works after it: {'; '.join(new.exercised)}"
        return Verdict(Grade.CONFIRMED, _RECOVERED, as_run("passed", shown), "recovered")

    what = "; ".join(left[0].evidence[:4] if left else [each.detail for each in new.symptoms[:2]])
    if not reproduced and old and old.symptoms:
        return inconclusive(f"the application cannot run in the trial, with or without the edit ({what})")
    was, now = stage(old.symptoms, edit.sick) if old else 0, stage(new.symptoms, edit.sick)
    # A trial may end just as a killed container restarts, which makes its finding doubtful.
    if not reproduced or now < was or any(_is_same_failure(finding, each) for each in left or seen):
        return Verdict(Grade.REJECTED, f"it still fails when run: {what}")
    is_clear = now > was or is_confirmed
    if new.lacked and not (left and left[0].handling.candidates and left[0].layer == "manifest"):
        change = "the fault is gone" if now > was else "it fails in another way, which may be the edit's doing"
        why = f"{change}, and the trial lacks some of what the application needs ({what})"
        return replace(inconclusive(why), grade=Grade.UNCONFIRMED, remark=f"Inconclusive: {why}", is_final=is_clear)
    grade, after = Grade.CLEARED if is_clear else Grade.MOVED_ON, as_run("failed", f"Another fault shows: {what}")
    return Verdict(grade, f"it now fails in another way: {what}", after, on_paper.proof)


def model_verdict(edit: EditUnderTest, state: State, on_paper: Verdict) -> Verdict:
    """The complaint is the test: a model's edit is judged by its probes, and by what still fails."""
    before, probes, author = edit.before, edit.proposal.probes, edit.proposal.author
    if state.workspace.violations:
        return on_paper
    changed = {change.field.ref for change in edit.changes}
    focus = [*edit.focus, *changed, *sorted(affected(Graph(before.workspace.objects), changed, changed))]
    old, new = _both_runs(edit, state, focus, focus)
    reports = tuple(
        ProbeReport(str(result.probe), old.probes[index].status if old else "not-run", result.status, result.detail)
        for index, result in enumerate(new.probes)
    )
    sick = {identity(ref) for ref in (*edit.sick, *(each.ref for each in before.symptoms))}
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
        found = verdict(on_paper.grade, "not-run", f"inconclusive: {why}", *more, "That is no mark against the edit.")
        if on_paper.grade == Grade.CONFIRMED:
            return replace(found, remark=on_paper.remark)
        return replace(found, is_final=author == "small-model" and not (left or failed))

    if left or failed:
        seen = evidence_summary(new.evidence, left, edit.verifier.deps.redactor, SHOWN)
        what = left[0].detail if left else f"{failed[0].probe}: {failed[0].detail}"
        was, now = (stage(each.symptoms if each else (), sick) for each in (old, new))
        if new.lacked and now >= was:
            return inconclusive(f"it fails in a trial that lacks some of what the application needs ({what})", seen)
        if author == "small-model" or now < was:
            return Verdict(Grade.REJECTED, f"it still fails when run: {what}", shown=seen, probes=reports)
        return verdict(Grade.UNCONFIRMED, "failed", f"it still fails when run: {what}", seen)
    if author == "small-model" and (line := new_failure(new, _earlier_logs(edit, old))):
        return Verdict(Grade.REJECTED, f"it now logs another error: {line}", probes=reports)
    if unrun := [each for each in reports if each.before != "not-run" and each.after == "not-run"]:
        return inconclusive(f"this probe could not be run after the edit: {unrun[0].probe}")
    if not (is_flipped or has_failed):
        if author != "large-model" or not _ends_an_overlap(before, state, edit.changes):
            return inconclusive("the edited sources run, but no probe shows the fault on the old ones")
        remark = "its new pod fails only beside the old one: alone in a trial it works, and now the old one goes first"
        return verdict(Grade.CONFIRMED, "not-run", remark)
    if not is_flipped and may_recur(new, edit.finding):
        return inconclusive("the edited sources run, but a log still ends with the error")
    if author == "small-model" and not has_failed and not _passes_again(edit, state, focus):
        return Verdict(Grade.REJECTED, "its error stayed away in one run, and came back in the next", probes=reports)
    passed = [each.probe for each in new.probes if each.status == "passed"]
    shown = "; ".join((*new.exercised, *map(str, passed)))
    found = verdict(Grade.CONFIRMED, "passed", f"it failed before the edit, and works after it: {shown}")
    shows_work = any(each.kind in ("http", "tcp", "dns") or (each.kind == "log" and each.expect) for each in passed)
    if only_deletes(edit.changes) and not edit.finding.violations and not shows_work:
        doubt = Concern("high", "it only deletes, and no probe shows that the work is still done")
        found = replace(found, concerns=(doubt,))
    return replace(found, remark=_RECOVERED, proof="recovered")


def _passes_again(edit: EditUnderTest, state: State, focus: Sequence[Ref]) -> bool:
    """An error may stay away by chance. That is all the proof there is, and of many guesses one will be lucky."""
    probes = edit.proposal.probes
    again = edit.verifier.run(state.workspace, focus, probes, checks_access=edit.checks_access, afresh=True)
    return bool(again and all(each.status != "failed" for each in again.probes))


def _both_runs(
    edit: EditUnderTest, state: State, old_focus: Sequence[Ref], new_focus: Sequence[Ref]
) -> tuple[Observation | None, Observation]:
    """Old sources that do not parse have failed already, just as the incident shows, and are not run."""
    finding, probes = edit.finding, edit.proposal.probes
    run = partial(edit.verifier.run, probes=probes, checks_access=edit.checks_access)
    old = None if edit.before.workspace.violations else run(edit.before.workspace, old_focus, baseline=True)
    old, new = old and before_the_edit(old, finding), run(state.workspace, new_focus)
    assert new is not None
    # Where a probe says which error must stop, the log's other errors are noise unless they are new.
    judged = replace(finding, symptoms=()) if any(probe.kind == "log" for probe in probes) else finding
    return old, after_the_edit(new, judged, _earlier_logs(edit, old), {item.ref for item in state.workspace.objects})


def _earlier_logs(edit: EditUnderTest, old: Observation | None) -> list[Log]:
    return [*edit.verifier.incident.evidence.logs, *(old.evidence.logs if old else ())]


def stage(symptoms: Iterable[Symptom], refs: Iterable[Ref]) -> int:
    """How far towards running the least advanced of these objects gets. Past the last stage, none of them fails."""
    wanted = set(refs)
    return min((_STAGES.get(each.code, RUNNING) for each in symptoms if each.ref in wanted), default=RUNNING + 1)


def message_shape(text: str) -> str:
    """A server's message without the generated names and amounts that differ from one run to the next."""
    return shape(re.sub(r'"[^"]*"|\b\d\w*', "", text.rpartition("forbidden: ")[2]))[:80]


def affected(graph: Graph, own: Collection[Ref], changed: Collection[Ref]) -> set[Ref]:
    """With what a change could harm: the users of a changed object, and the Services in front of any of them."""
    items = graph.existing(own)
    workloads = [item for item in items if item.runs_pods]
    workloads += (each for item in items if item.kind == "Service" for each in graph.behind(item))
    near = (item for namespace in {ref.namespace for ref in changed} for item in graph.workloads(namespace))
    workloads += (item for item in near if any(each.target in changed for each in references(item)))
    lasting = [item for item in workloads if item.kind in (*ROLLED_OUT, "Pod")]
    services = (each for item in lasting for each in graph.in_front_of(item))
    return {item.ref for item in (*lasting, *services, *(item for item in items if not item.runs_pods))}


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


def _reproduces(edit: EditUnderTest, baseline: Observation) -> bool:
    finding, seen = edit.finding, edit.verifier.observed(edit.before, baseline).findings
    if finding.violations:
        return any(each.symptoms and _is_same_failure(finding, each) for each in seen)
    readings = (each for other in seen for each in (other, *other.rivals))
    comparable = (each for each in readings if each.layer != "unknown" or finding.layer == "unknown")
    # A pod that is never Ready may end the run killed by its other probe. Its events still tell the same story.
    told = {message_shape(event.message) for event in baseline.evidence.events if event.reason == "Unhealthy"}
    fails_alike = any(
        message_shape(each.detail) in told and stage(baseline.symptoms, [each.ref]) == stage([each], [each.ref])
        for each in finding.symptoms
    )
    return any(_is_same_failure(finding, each) for each in comparable) or (fails_alike and not baseline.lacked)


def _is_same_failure(one: Finding, other: Finding) -> bool:
    both = (one, other)
    if one.violations and other.violations:
        return [(v.code, v.ref) for v in one.violations] == [(v.code, v.ref) for v in other.violations]
    if one.target != other.target:
        return False
    if one.layer != "unknown" and one.fault == other.fault:
        # A wrong value for a wrong value changes the words of the failure, and not the field at fault.
        first, second = ({each.target for each in side.suspects[:1] if each.op == "set"} for side in both)
        return shape(one.summary) == shape(other.summary) or bool(first & second)
    mine, theirs = ({shape(line) for line in side.evidence if line.startswith("log: ")} for side in both)
    if mine and theirs:
        return len(mine & theirs) > len(mine) / 2
    details = {(each.code, message_shape(each.detail)) for each in other.symptoms}
    return not mine and any((each.code, message_shape(each.detail)) in details for each in one.symptoms)


def _unasked(finding: Finding, observation: Observation) -> Ref | None:
    """A Service that failed, and that the trial could not ask in full afterwards."""
    failed = (each.ref for each in finding.symptoms if each.code == "unreachable")
    skipped = "\n".join(sentence for sentence in observation.lacked if sentence.startswith("No request went through"))
    return next((ref for ref in failed if f"{ref} " in skipped or f"{ref}," in skipped), None)


def _late_errors(observation: Observation, finding: Finding) -> Iterator[tuple[Ref, Log, list[str]]]:
    """Errors that a run's pods went on logging while all were Ready. They count as symptoms, like a failed probe."""
    live = {item.ref: item for item in observation.evidence.objects}
    roots = {item.name: root_of(item, live) for item in live.values() if item.kind == "Pod"}
    for log in observation.late_logs:
        counts = is_complaint if roots.get(log.pod) in _complainers(finding) else is_own_failure
        errors = [line for line in lines_of(log.text) if counts(line) and not is_hang_up(line)]
        if errors and log.pod in roots and roots[log.pod].kind not in RUN_ONCE:
            yield roots[log.pod], log, errors


def _complainers(finding: Finding) -> set[Ref]:
    return {each.ref for each in finding.symptoms if each.code == "logs-errors"}


def before_the_edit(baseline: Observation, finding: Finding) -> Observation:
    errors = _late_errors(baseline, finding)
    found = (lasting_symptom(ref, log.container, log.pod) for ref, log, _ in errors if ref in _complainers(finding))
    return replace(baseline, symptoms=(*baseline.symptoms, *found))


def after_the_edit(
    observation: Observation, finding: Finding, earlier: Sequence[Log], editable: set[Ref]
) -> Observation:
    """An error that `earlier` logs have too is noise, unless a log was all that showed the fault."""
    known = {shape(line) for log in earlier for line in lines_of(log.text)}
    found = {}
    for ref, log, errors in _late_errors(observation, finding):
        new = [line for line in errors if shape(line) not in known]
        if observation.lacked:
            new = [line for line in new if not (is_failed_call(line) or is_refused_credential(line))]
        # One error and then other work is a hiccup.
        goes_on = len(new) > 1 or (new and is_trouble(lines_of(log.text)[-1]))
        if ref in editable and (goes_on or ref in _complainers(finding)):
            found[ref] = lasting_symptom(ref, log.container, log.pod)
    return replace(observation, symptoms=(*observation.symptoms, *found.values()))


def new_failure(observation: Observation, earlier: Sequence[Log]) -> str:
    """An error that a log now ends with, and that none had before. A wrong value often only changes the words."""
    known = {shape(line) for log in earlier for line in lines_of(log.text)}
    ends = (line for log in observation.evidence.logs for line in records(lines_of(log.text))[-3:])
    new = (line for line in ends if shape(line) not in known and not (is_failed_call(line) or is_hang_up(line)))
    return next(filter(is_failure, new), "")


def may_recur(observation: Observation, finding: Finding) -> bool:
    """Whether the fault's error was logged in this run, and nothing has been logged since to show that it passed."""
    quoted = {shape(line.removeprefix("log: ")) for line in finding.evidence} if _complainers(finding) else set()
    ends = (line for log in observation.evidence.logs for line in lines_of(log.text)[-1:])
    return any(shape(line) in quoted and is_complaint(line) and not is_failed_call(line) for line in ends)
