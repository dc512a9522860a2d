"""The checks that a configuration climbs, cheapest first: requirements, ceilings, static, API server, a real run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lads._agent.model import Dependencies
from lads._generate.ceilings import Ceiling, Prices, groups_of, monthly_cost, total
from lads._generate.drafts import Configuration, Draft
from lads._generate.loads import measurement_in, with_load
from lads._generate.predicates import LOAD, TOTAL, Requirement, rules_check
from lads._sources.changes import ValueChange, without_shifts
from lads._sources.workspace import Workspace
from lads._values.incidents import Incident, Observation
from lads._values.objects import Json, Resource
from lads._values.results import Check, Decider, Measurement, RequirementReport, Violation
from lads._verify.static import static_checks

_OF_CAPACITY = ("pods-refused", "unschedulable")
_LOG_LINES = 12


@dataclass(frozen=True)
class Commission:
    """What `generate` is asked to do. `surroundings` holds the cluster's CRDs, quota and nodes."""

    intent: str
    draft: Draft
    surroundings: Incident
    ceilings: Sequence[Ceiling]
    prices: Prices
    has_server: bool = False
    """Whether the user named a model server, which costs nothing to start."""


@dataclass
class Judgement:
    """One attempt. `reasons` are by the names of keys, and `objections` say why it was rejected."""

    configuration: Configuration = field(default_factory=Configuration)
    reasons: Mapping[str, str] = field(default_factory=dict)
    decided_by: Decider = "code"
    reasoning: str = ""
    objects: Sequence[Resource] = ()
    requirements: list[RequirementReport] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    criticism: list[str] = field(default_factory=list)
    """What a review held against it. It may still be suggested."""
    failed_running: bool = False
    """It lacked room, crashed or was too slow, which another size may cure."""
    measurement: Measurement | None = None
    is_of_use: bool = False
    """Whether it does anything that was asked for."""


class Judge:
    def __init__(self, commission: Commission, deps: Dependencies) -> None:
        self._commission, self._deps = commission, deps
        self._draft, self._system = commission.draft, commission.draft.catalog.system
        self.attempts: list[Judgement] = []

    def judge(self, judgement: Judgement, requirements: Sequence[Requirement]) -> Judgement:
        """Fills in the judgement of a configuration, and keeps it as an attempt."""
        workspace = self._draft.rendered(judgement.configuration)
        self.attempts.append(judgement)
        self._deps.redactor.learn(workspace.objects)
        if workspace.violations:
            judgement.checks.append(Check("syntax", "failed", workspace.violations[0].message))
            judgement.objections += [each.message for each in workspace.violations]
            return judgement
        judgement.objects = workspace.objects
        self._report(judgement, requirements)
        for rung in (self._static, self._admission):
            if judgement.is_of_use and not judgement.objections and (checks := rung(workspace)):
                if _faults(checks) and self._draft.form not in ("system", "new"):
                    checks = _without_old_faults(checks, rung(self._draft.start))
                judgement.checks += checks
                judgement.objections += [f"{each.ref or 'It'}: {each.message}" for each in _faults(checks)]
                judgement.failed_running = any(each.code in _OF_CAPACITY for each in _faults(checks))
        if judgement.is_of_use and not judgement.objections and self._deps.run:
            self._trial(judgement)
            if judgement.measurement:
                self._report(judgement, requirements)
            judgement.failed_running = bool(judgement.objections)
        if judgement.objections:
            self._deps.progress(f"Rejected: {judgement.objections[0].splitlines()[0]}")
        return judgement

    def forbidden(self, changes: Sequence[ValueChange]) -> Iterator[str]:
        """The user may ask for anything. What a model does of its own accord is held to the risk policy."""
        there = {item.ref for item in self._draft.start.objects}
        changes = [each for each in without_shifts(changes) if each.field.ref in there]
        for rule in (rule for rule in self._deps.policy if rule.risk == "forbidden"):
            if any(rule.matches(each, "small-model") for each in changes):
                yield rule.why

    def _report(self, judgement: Judgement, requirements: Sequence[Requirement]) -> None:
        groups, prices, load = list(groups_of(judgement.objects)), self._commission.prices, judgement.measurement
        sums = {name: round(total(groups, name), 6) for name in ("cpu", "memory", "pods")}
        figures = [_figures(TOTAL, sums | {"cost": monthly_cost(groups, prices)})]
        figures += [_figures(LOAD, vars(load))] if load else []
        judgement.requirements = [_status(each, judgement.objects, figures) for each in requirements]
        for ceiling in self._commission.ceilings:
            used = ceiling.used(judgement.objects, prices)
            is_met = round(used, 6) <= ceiling.most
            report = RequirementReport(ceiling.need.text, "met" if is_met else "not met", ceiling.account(used))
            judgement.requirements.append(report)
        judgement.is_of_use |= any(each.predicates for each in requirements)
        unmet = (each for each in judgement.requirements if each.status == "not met")
        judgement.objections += [f"“{each.text}” is not met: {each.detail}" for each in unmet]

    def _static(self, workspace: Workspace) -> list[Check]:
        checks = static_checks(workspace, self._commission.surroundings, self._deps.schemas, self._deps.cache)
        return [*checks, rules_check(workspace.objects, self._system.name)]

    def _admission(self, workspace: Workspace) -> list[Check]:
        if not self._deps.admit:
            return []
        self._deps.progress("Asking an API server")
        return [self._deps.admit(workspace.objects)]

    def _trial(self, judgement: Judgement) -> None:
        assert self._deps.run is not None
        self._deps.progress("Running it in a trial")
        seen = self._deps.run(with_load(judgement.objects, self._system), (), ())
        lacked = f" The trial lacked this: {' '.join(seen.lacked)}" * bool(seen.lacked)
        if seen.symptoms:
            failure = "; ".join(f"{each.ref} is {each.code}: {each.detail}" for each in seen.symptoms[:4])
            judgement.checks.append(Check("trial", "failed", f"{failure}.{lacked}"))
            judgement.objections.append("\n".join((f"On the cluster, {failure}.{lacked}", *_what_it_said(seen))))
        else:
            detail = f"{'; '.join(seen.exercised) or 'No pod ran'}.{lacked}"
            judgement.checks.append(Check("trial", "passed" if seen.exercised else "not-run", detail))
            judgement.measurement = measurement_in(seen.evidence.logs, self._system)


def _figures(ref: str, fields: Json) -> Resource:
    kind, _, name = ref.partition("/")
    return Resource.of({"kind": kind, "metadata": {"name": name}, **fields})


def _status(requirement: Requirement, objects: Sequence[Resource], figures: Sequence[Resource]) -> RequirementReport:
    doubt, failed, shown = requirement.doubt, [], []
    for predicate in requirement.predicates:
        if predicate.object == LOAD and len(figures) == 1:
            doubt = doubt or "only a run under load (--verify run) can show it"
            continue
        holds, found = predicate.judge(figures if predicate.object in (LOAD, TOTAL) else objects)
        shown.append(found)
        failed += [] if holds else [f"wanted {predicate}, but {found}"]
    report = RequirementReport(
        requirement.text, "met", "", requirement.decided_by, tuple(map(str, requirement.predicates))
    )
    if failed:
        return replace(report, status="not met", detail="; ".join(failed))
    detail = "; ".join(filter(None, dict.fromkeys((doubt, requirement.remark, *shown))))
    return replace(report, status="not checkable" if doubt else "met", detail=detail)


def _what_it_said(seen: Observation) -> Iterator[str]:
    sick = tuple(each.pod or each.ref.name for each in seen.symptoms)
    for log in (log for log in seen.evidence.logs if log.pod.startswith(sick) and log.text.strip()):
        yield "\n".join((f"Log of {log.pod}/{log.container}:", *log.text.strip().splitlines()[-_LOG_LINES:]))
    warnings = (each for each in seen.evidence.events if each.warning)
    yield from dict.fromkeys(f"Event of {each.about} ({each.reason}): {each.message}" for each in warnings)


def _faults(checks: Sequence[Check]) -> list[Violation]:
    return [violation for check in checks for violation in check.violations]


def _without_old_faults(checks: Sequence[Check], before: Sequence[Check]) -> list[Check]:
    """What is wrong without the change too is reported, and not held against it."""
    old = {(each.code, each.ref, each.path, each.ref or each.message) for each in _faults(before)}

    def is_new(each: Violation) -> bool:
        return (each.code, each.ref, each.path, each.ref or each.message) not in old or each.code in _OF_CAPACITY

    results = []
    for check in checks:
        new = tuple(filter(is_new, check.violations))
        is_only_old = bool(check.violations) and not new
        detail = f"as before the change: {check.violations[0].message}" if is_only_old else check.detail
        results.append(replace(check, violations=new, detail=detail))
    return results
