"""The checks that an edit climbs, cheapest first: splice, static, policy, API server, trial, review, --apply."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from lads._kube.health import is_available
from lads._sources.changes import identity, value_changes
from lads._sources.workspace import Workspace
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding
from lads._values.incidents import Observation, Symptom
from lads._values.objects import Ref, Resource, dotted
from lads._values.results import BROKEN_LINKS, Check, Proof, Violation
from lads._verify.comparison import message_shape, model_verdict, rule_verdict, stage
from lads._verify.policy import Concern
from lads._verify.risk import EditUnderReview, concerns
from lads._verify.verdicts import EditUnderTest, Grade, Proposal, Verdict, vouching_candidate, with_knock_on_edits
from lads._verify.verifier import State, Verifier, api_symptoms, trial_check, violations_of

# Mending one of these lets the checks see the object for the first time.
_REVEALING = ("yaml-syntax", "duplicate-key", "render-failed", "removed-api", "unknown-kind")
# These say why a pod fails. Any other violation keeps a change from the cluster, and says nothing of what runs there.
_OF_NO_POD = ("rejected", "pods-refused", "no-endpoints", "unreachable")
_OF_CAPACITY = ("pods-refused", "unschedulable")
_LOG_LINES = 12


class Ladder:
    """Judges edits for one finding of one state."""

    def __init__(
        self, verifier: Verifier, state: State, finding: Finding, settled: Sequence[Ref], visited: Iterable[str] = ()
    ) -> None:
        """`visited` are the diffs of earlier rounds. Going back to one would go round in a circle."""
        self._verifier, self._state, self._finding = verifier, state, finding
        self._others = [symptom for other in state.findings if other != finding for symptom in other.symptoms]
        self._seen = set(visited)
        self.focus = self._focus(settled)

    def _focus(self, settled: Sequence[Ref]) -> list[Ref]:
        """The finding's objects, and those that suffer from it. With the last finding, all that was in doubt."""
        state, evidence = self._state, self._verifier.incident.evidence
        unclaimed = (each for each in state.symptoms if each not in self._others)
        echoes = (each for each in unclaimed if each.code != "no-endpoints" or not self._others)
        refs = [self._finding.target, *(each.ref for each in (*self._finding.symptoms, *echoes))]
        if len(state.findings) == 1:
            live = {item.ref for item in evidence.objects}
            unseen = [item.ref for item in state.workspace.objects if item.ref not in live]
            refs += [*settled, *(unseen if evidence.output or not live else ())]
        return list(dict.fromkeys(refs))

    def judge(self, proposal: Proposal) -> Verdict:
        before, proposed = self._state.workspace, None
        try:
            proposed = proposal.edit(before)
            verdict = self._climb(proposal, proposed)
        except EditError as error:
            verdict = Verdict(Grade.REJECTED, str(error))
        after = verdict.state.workspace if verdict.state else proposed
        return replace(verdict, sides=(before, after) if after else None)

    def _climb(self, proposal: Proposal, proposed: Workspace) -> Verdict:
        verifier, is_code = self._verifier, proposal.author == "code"
        after = with_knock_on_edits(self._state.workspace, proposed)
        edit = self._edit_under_test(proposal, after)
        static, immutable = self._static(edit, after)
        worries = [*concerns(self._under_review(proposal, proposed, after), verifier.deps.policy), *immutable]
        if refusals := [each for each in worries if each.level == "forbidden"]:
            return Verdict(Grade.REJECTED, f"the edit is forbidden: {refusals[0].why}", concerns=tuple(refusals))

        others = self._others_left(violations_of(static))
        api, now_admitted = self._admission(after, edit.changed)
        refused = (each for each in api_symptoms(api) if each.ref in (self._finding.target, *edit.changed))
        symptoms = [*others, *(self._unexplained() if is_code else ()), *refused]
        state = verifier.diagnosed(after, static, self._state.evidence, symptoms, api)
        if not is_code:
            # The old logs would show again what the edit is meant to cure.
            left = (each for each in state.findings if each.violations or set(each.symptoms) & set(symptoms))
            state = replace(state, findings=tuple(left))
        voucher = vouching_candidate(self._finding, self._state.workspace, after)
        verdict = self._on_paper(edit, state, voucher, now_admitted=now_admitted)
        if verifier.deps.run:
            verdict = rule_verdict(edit, state, verdict, others) if is_code else model_verdict(edit, state, verdict)
        if verdict.state is None:
            return verdict

        state, live = verdict.state, verifier.deps.apply
        has_failed = state.trial and state.trial.status == "failed"
        # A rule's edit that is only suggested goes to the model anyway.
        is_due = (verdict.grade >= Grade.CLEARED or live) if is_code else not has_failed
        objections = [Concern("high", why)] if is_due and (why := proposal.review(after)) else []
        replacements = self._replacements(api, edit.changed)
        verdict = replace(verdict, concerns=(*verdict.concerns, *objections, *worries, *replacements))
        # Only an edit that a recovery would confirm is tried on the --apply cluster.
        tempered = _tempered(edit, replace(verdict, grade=Grade.CONFIRMED) if live else verdict, voucher)
        if live is None or tempered.grade < Grade.CONFIRMED:
            return tempered
        from lads._verify.recovery import applied_verdict

        return applied_verdict(live, edit, state, verdict)

    def _edit_under_test(self, proposal: Proposal, after: Workspace) -> EditUnderTest:
        before = self._state.workspace
        changes = value_changes(before.objects, after.objects)
        changed = list(dict.fromkeys(change.field.ref for change in changes))
        # An edit may only take the hash off a generated name.
        changed = changed or sorted({item.ref for item in after.objects} - {item.ref for item in before.objects})
        if not changed and after.violations == before.violations:
            nothing = "the edit changes nothing in the rendered objects"
            raise EditError(f"it still fails: {after.violations[0].message}" if after.violations else nothing)
        if after.diff() in self._seen:
            raise EditError("this edit was already tried")
        if after.diff() in self._verifier.deps.refused:
            raise EditError("a person has refused this edit")
        self._seen.add(after.diff())
        return EditUnderTest(self._verifier, self._state, self._finding, proposal, changes, changed, self.focus)

    def _static(self, edit: EditUnderTest, after: Workspace) -> tuple[tuple[Check, ...], list[Concern]]:
        static, is_large = self._verifier.static(after), edit.proposal.author == "large-model"
        excused = [each for each in violations_of(static) if each.code == "forbidden" and not edit.checks_access]
        # The right selector may be one that the live object must be replaced for, which is a person's to decide.
        fresh = (each for each in violations_of(static) if each not in violations_of(self._state.static))
        fixed = [each for each in fresh if each.code == "immutable-selector" and is_large]
        static = tuple(_without(check, (*excused, *fixed)) for check in static)
        self._require_no_worse(violations_of(static), may_leave_some=is_large)
        return static, [Concern("high", f"the selector of {each.ref} is immutable") for each in fixed]

    def _under_review(self, proposal: Proposal, proposed: Workspace, after: Workspace) -> EditUnderReview:
        incident, deps, before = self._verifier.incident, self._verifier.deps, self._state.workspace
        # An image or a host that the last commit took out is no guess.
        files = [file for file in after.changed_files if file in before.files]
        history = deps.last_change(files) if files and proposal.author == "large-model" else None
        told = "\n".join((incident.description, *deps.told, *(history[1].values() if history else ())))
        return EditUnderReview(before, proposed, proposal.reading, incident.evidence, proposal.author, told)

    def _unexplained(self) -> list[Symptom]:
        """What is wrong with running pods, where the edit only lets a manifest be read or taken."""
        violations = self._finding.violations
        if not violations or any(each.code in BROKEN_LINKS for each in violations):
            return []
        symptoms = self._finding.symptoms if all(each.ref for each in violations) else self._state.symptoms
        return [each for each in symptoms if each.code not in _OF_NO_POD]

    def _others_left(self, violations: Sequence[Violation]) -> list[Symptom]:
        """One edit may mend another finding's violation too, and that finding's symptoms go with it."""
        places = {(each.code, each.ref) for each in violations}
        static = (each for each in self._state.findings if each.violations)
        mended = (each for each in static if places.isdisjoint((own.code, own.ref) for own in each.violations))
        gone = {symptom for finding in mended for symptom in finding.symptoms}
        return [symptom for symptom in self._others if symptom not in gone]

    def _require_no_worse(self, violations: Sequence[Violation], *, may_leave_some: bool) -> None:
        def key(each: Violation) -> tuple[object, ...]:
            if each.ref is None:
                return each.code, each.location
            return each.code, identity(each.ref), each.path, each.message if each.code == "forbidden" else ""

        finding = self._finding
        old, own = set(map(key, violations_of(self._state.static))), set(map(key, finding.violations))
        readings = (finding, *finding.rivals)
        has_more_to_cure = bool(own - set(map(key, violations))) or not all(each.violations for each in readings)
        for violation in violations:
            if key(violation) in own and not (may_leave_some and has_more_to_cure and violation.ref):
                raise EditError(f"it still fails: {violation.message}")
            is_revealed = finding.fault in _REVEALING and (violation.ref or self._is_further_down(violation))
            if key(violation) not in old and not is_revealed:
                raise EditError(f"it breaks a check: {violation.message}")

    def _is_further_down(self, violation: Violation) -> bool:
        """A later syntax error may be a second one, unless a single repair is known to mend the whole file."""
        was, now = self._finding.violations[0].location, violation.location
        is_later = bool(was and now and was.file == now.file and (now.line or 0) > (was.line or 0) + 3)
        return is_later and not self._finding.handling.candidates

    def _admission(self, after: Workspace, changed: Sequence[Ref]) -> tuple[Check | None, bool]:
        """The API check, and whether it now takes an object that it refused."""
        scope, own = [*self.focus, *changed], {self._finding.target, *changed}
        new = self._verifier.admit(after, scope)
        if new is None:
            return None, False
        failures = [each for each in api_symptoms(new) if each.ref in own]
        is_its_business = stage(self._finding.symptoms, own) <= 2 and not self._finding.violations
        old = api_symptoms(self._verifier.admit(self._state.workspace, scope)) if is_its_business or failures else []
        for failure in failures if not self._state.workspace.violations else ():
            earlier = [each for each in old if each.ref == failure.ref]
            is_same = any(message_shape(each.detail) == message_shape(failure.detail) for each in earlier)
            if (is_same and is_its_business) or stage([failure], own) < stage(earlier, own):
                raise EditError(f"the API server refuses it: {failure.detail}")
        if new.status == "failed" and not failures:
            new = replace(new, status="passed", detail=f"the edited objects were taken, but {new.detail}")
        return new, is_its_business and new.status != "not-run" and any(each.ref in own for each in old)

    def _replacements(self, api: Check | None, changed: Sequence[Ref]) -> Iterator[Concern]:
        """An object that must be replaced is a high risk if it is in use."""
        for violation in api.violations if api else ():
            if violation.code == "immutable-field" and violation.ref in changed:
                live = [item for item in self._verifier.incident.evidence.objects if item.ref == violation.ref]
                is_bound = any(item.get("status", "phase") == "Bound" for item in live)
                is_serving = any(item.kind in ("StatefulSet", "Deployment") and is_available(item) for item in live)
                yield Concern("high" if is_bound or is_serving else "medium", violation.message)

    def _on_paper(self, edit: EditUnderTest, state: State, voucher: Candidate | None, *, now_admitted: bool) -> Verdict:
        """What can be said without running a pod."""
        finding, is_code = self._finding, edit.proposal.author == "code"
        needs_evidence = edit.proposal.reading.handling.needs_evidence
        flips = bool(finding.violations or now_admitted) and not needs_evidence
        is_proven = bool(voucher and voucher.strength == "proven")
        if not is_code:
            # The model's edit stands for all the findings at once.
            is_alone = all(each.symptoms == finding.symptoms for each in finding.rivals)
            is_all_static = all(each.violations for each in finding.rivals) or (is_alone and not finding.violations)
            is_skipped = not edit.checks_access and any(each.code == "forbidden" for each in finding.violations)
            flips = flips and is_all_static and not (self._unexplained() or is_skipped)
            is_proven = is_proven and is_alone and not self._unexplained()
        proof: Proof = "admitted" if state.api and state.api.status == "passed" else "static"
        verdict = partial(Verdict, state=state, proof=proof, is_vouched=bool(voucher))
        if flips:
            failing = (check.name for check in self._state.static if set(check.violations) & set(finding.violations))
            remark = f"the {next(failing, 'api')} check fails on the old sources, and passes on the new"
            return verdict(Grade.CONFIRMED, remark)
        if voucher and is_proven:
            return verdict(Grade.CONFIRMED, f"the new value follows from the evidence: {voucher.origin}")
        if finding.is_provable and is_code:
            return verdict(Grade.UNCONFIRMED, "the evidence does not lead to this edit")
        is_final = needs_evidence or not finding.violations or not is_code
        return verdict(Grade.UNCONFIRMED, "only running it (--verify run) could confirm it", is_final=is_final)


def _tempered(edit: EditUnderTest, verdict: Verdict, voucher: Candidate | None) -> Verdict:
    """Passing is not enough where a wrong value would pass too, nor where the risk is high."""
    author, high = edit.proposal.author, [each.why for each in verdict.concerns if each.level == "high"]
    if verdict.grade < Grade.MOVED_ON:
        if high and author == "large-model":
            return replace(verdict, remark=f"{verdict.remark}. Also, the risk is high: {high[0]}", is_final=False)
        return verdict
    is_a_guess = voucher.strength == "guess" if voucher else edit.proposal.reading.handling.needs_evidence
    if author == "large-model":
        # A review judges the rest, but cannot know whose object a dangling name is now pointed at. A class is nobody's.
        missing = (each for each in edit.finding.violations if each.code == "missing-object")
        dangling = {(each.ref, each.path) for each in missing if not dotted(each.path).endswith("ClassName")}
        is_a_guess = not voucher and any((each.field.ref, each.field.path) in dangling for each in edit.changes)
    if is_a_guess:
        remark = "it passes, but a wrong value would pass too, and the evidence does not lead to this one"
    elif high:
        remark = f"the risk is high: {high[0]}"
    else:
        return verdict
    if verdict.grade != Grade.CONFIRMED:
        remark = f"{verdict.remark}. Also, {remark.removeprefix('it passes, but ')}"
    is_final = author == "code" and verdict.grade == Grade.CONFIRMED
    return replace(verdict, grade=Grade.UNCONFIRMED, remark=remark, is_final=is_final)


def _without(check: Check, violations: Sequence[Violation]) -> Check:
    left = tuple(each for each in check.violations if each not in violations)
    return check if left == check.violations else Check(check.name, check.status if left else "passed", "", left)


@dataclass
class Assessment:
    """How far a configuration climbed. `objections` say why it got no further."""

    checks: list[Check] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    failed_running: bool = False
    """It lacked room or crashed, which another size may cure."""
    observation: Observation | None = None
    """Of a trial that it passed."""


def assess(
    verifier: Verifier,
    workspace: Workspace,
    before: Workspace | None = None,
    own_checks: Callable[[Workspace], Sequence[Check]] = lambda _: (),
    to_run: Sequence[Resource] = (),
) -> Assessment:
    """The same rungs for sources that have no fault to cure. What is wrong `before` too is not held against them.

    `own_checks` count as static ones. `to_run` are the objects for the trial, if not the workspace's own.
    """

    def static(sources: Workspace) -> list[Check]:
        return [*verifier.static(sources), *own_checks(sources)]

    def api(sources: Workspace) -> list[Check]:
        if verifier.deps.admit:
            verifier.deps.progress("Asking an API server")
        return list(filter(None, [verifier.admit(sources, ())]))

    passed: list[Check] = []
    for rung in (static, api):
        checks = rung(workspace)
        if before and violations_of(checks):
            checks = _without_old_faults(checks, rung(before))
        if faults := violations_of(checks):
            objections = [f"{each.ref or 'It'}: {each.message}" for each in faults]
            return Assessment(passed + checks, objections, any(each.code in _OF_CAPACITY for each in faults))
        passed += checks
    seen = verifier.run(workspace, (), checks_access=False, objects=to_run)
    if seen is None:
        return Assessment(passed)
    if not seen.symptoms:
        trial = trial_check("passed" if seen.exercised else "not-run", "; ".join(seen.exercised) or "No pod ran", seen)
        return Assessment([*passed, trial], observation=seen)
    failure = "; ".join(f"{each.ref} is {each.code}: {each.detail}" for each in seen.symptoms[:4])
    trial = trial_check("failed", failure, seen)
    objection = "\n".join((f"On the cluster, {trial.detail}", *_logs_and_warnings(seen)))
    return Assessment([*passed, trial], [objection], failed_running=True)


def _without_old_faults(checks: Sequence[Check], before: Sequence[Check]) -> list[Check]:
    def key(violation: Violation) -> tuple[object, ...]:
        return violation.code, violation.path, violation.ref or violation.message

    old = {key(each) for each in violations_of(before) if each.code not in _OF_CAPACITY}
    results = []
    for check in checks:
        new = tuple(each for each in check.violations if key(each) not in old)
        is_only_old = check.violations and not new
        detail = f"as before the change: {check.violations[0].message}" if is_only_old else check.detail
        results.append(replace(check, violations=new, detail=detail))
    return results


def _logs_and_warnings(seen: Observation) -> Iterator[str]:
    sick = tuple(each.pod or each.ref.name for each in seen.symptoms)
    for log in seen.evidence.logs:
        if log.pod.startswith(sick) and log.text.strip():
            yield "\n".join((f"Log of {log.pod}/{log.container}:", *log.text.strip().splitlines()[-_LOG_LINES:]))
    warnings = (each for each in seen.evidence.events if each.warning)
    yield from dict.fromkeys(f"Event of {each.about} ({each.reason}): {each.message}" for each in warnings)
