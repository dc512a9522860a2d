"""Running the checks on any version of the sources, and what they show when the incident itself shows too little."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from lads._kube.graph import Graph
from lads._kube.health import is_well
from lads._kube.health import symptoms as symptoms_in
from lads._kube.neighbours import bystanders, neighbourhood
from lads._kube.rbac import refusals
from lads._rules.diagnose import diagnose
from lads._rules.logs import quote
from lads._rules.snapshot import Snapshot
from lads._rules.unexplained import THIN_EVIDENCE
from lads._sources.changes import identity
from lads._sources.workspace import Workspace
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident, Observation, Probe, Symptom, SymptomCode
from lads._values.objects import Ref, Resource
from lads._values.results import Check, Status, Violation, first_few
from lads._verify.dependencies import Checks
from lads._verify.static import static_checks
from lads._verify.static.schema import schema_check
from lads._verify.static.values import values_check

OVER = "no-fault-now"
_APPLY_ERROR = re.compile(r"^(?:error|The \w+ \S+ is invalid).*", re.IGNORECASE | re.MULTILINE)
# Kubernetes' own words for a pod's state. Of these, and of nothing else, its status is evidence.
_STATUS = re.compile(
    r"crash|restart|back-?off|unhealthy|not ?ready|pending|oom|evict|image ?pull|unschedul|replicas|rollout",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class State:
    workspace: Workspace
    static: tuple[Check, ...]
    evidence: Evidence
    symptoms: tuple[Symptom, ...]
    findings: tuple[Finding, ...]
    api: Check | None = None
    trial: Check | None = None


def violations_of(checks: Sequence[Check]) -> list[Violation]:
    return [violation for check in checks for violation in check.violations]


def api_symptoms(check: Check | None) -> list[Symptom]:
    codes: tuple[SymptomCode, ...] = ("rejected", "pods-refused", "unschedulable")
    violations = check.violations if check else ()
    return [Symptom(v.ref, code, v.message) for v in violations for code in codes if v.ref and v.code == code]


def trial_check(status: Status, detail: str, observation: Observation) -> Check:
    lacked = f" The trial lacked this: {' '.join(observation.lacked)}" if observation.lacked else ""
    return Check("trial", status, f"{detail}.{lacked}")


@dataclass
class Scope:
    """Keeps a run to the object that was reported, where others are in trouble too.

    Only what was wrong at the start is left alone, so an edit that breaks another object is still refused.
    """

    others: set[Ref] = field(default_factory=set)
    troubled: set[Ref] = field(default_factory=set)
    old_faults: set[tuple[object, ...]] = field(default_factory=set)

    @classmethod
    def of(cls, incident: Incident, graph: Graph, violations: Sequence[Violation], symptoms: Sequence[Symptom]) -> Self:
        troubled = {each.ref for each in symptoms} | {each.ref for each in violations if each.ref}
        apart = [bystanders(graph, ref, incident.evidence.logs) for ref in incident.reported]
        others = set.intersection(*apart) if apart else set()
        # If all is well round the target, the reporter may have named the wrong object. Only sources that the
        # incident lists are searched for another, since a whole cluster or repository holds other people's.
        others = (set() if troubled <= others and incident.sources else others) | incident.set_aside
        old = (_place(each) for each in violations if each.ref in others)
        return cls(others, troubled & others, set(old))

    @property
    def notes(self) -> list[str]:
        names = [str(ref) for ref in sorted(self.troubled)]
        return [f"Also in trouble, and left alone: {first_few(names, 8)}."] if names else []

    def check(self, check: Check) -> Check:
        own = tuple(each for each in check.violations if _place(each) not in self.old_faults)
        if own == check.violations:
            return check
        detail = "; ".join((*(each.message for each in own[:3]), "older faults of other objects were left alone"))
        return Check(check.name, check.status if own else "passed", detail, own)

    def covers(self, finding: Finding) -> bool:
        """Diagnosis also reads the logs of workloads that have no symptom."""
        foreign = (each.code == "logs-errors" and each.ref in self.others for each in finding.symptoms)
        return not (finding.symptoms and all(foreign))


class Verifier:
    """None of the slow checks runs twice."""

    def __init__(self, incident: Incident, deps: Checks) -> None:
        self.incident, self.deps = incident, deps
        self._admitted: dict[tuple[str, str], Check] = {}
        self._observed: dict[tuple[object, ...], Observation] = {}
        self.scope = Scope()

    def opening(self, workspace: Workspace) -> State:
        evidence, static = self.incident.evidence, self.static(workspace)
        symptoms = symptoms_in(evidence, workspace.objects)
        self.scope = Scope.of(self.incident, self._graph(workspace), violations_of(static), symptoms)
        return self.diagnosed(workspace, tuple(map(self.scope.check, static)), evidence, symptoms)

    def static(self, workspace: Workspace) -> tuple[Check, ...]:
        return tuple(map(self.scope.check, static_checks(workspace, self.incident, self.deps.schemas, self.deps.cache)))

    def widened(self, workspace: Workspace, before: State) -> tuple[Check, ...]:
        """The static checks of more sources. What is wrong with the new ones already is not this incident's."""
        checks, own = self.static(workspace), violations_of(before.static)
        self.scope.old_faults |= {_place(each) for each in violations_of(checks) if each not in own}
        return self.static(workspace)

    def diagnosed(
        self,
        workspace: Workspace,
        static: tuple[Check, ...],
        evidence: Evidence,
        symptoms: Sequence[Symptom],
        api: Check | None = None,
    ) -> State:
        schemas = self.deps.schemas.with_crds((*self.incident.evidence.objects, *workspace.objects))
        schemas = schemas.with_catalogued(workspace.objects)
        symptoms = tuple(each for each in symptoms if each.ref not in self.scope.troubled)

        def judge(other: Workspace) -> list[Violation]:
            return violations_of(self.static(other))

        def validate(item: Resource) -> list[Violation]:
            return violations_of((*schema_check([item], schemas, self.deps.cache), values_check([item], schemas)))

        seen = Snapshot(self.incident, workspace, schemas, violations_of(static), evidence, symptoms, judge, validate)
        return State(workspace, static, evidence, symptoms, tuple(filter(self.scope.covers, diagnose(seen))), api)

    def observed(self, state: State, observation: Observation, others: Sequence[Symptom] = ()) -> State:
        """The same sources, diagnosed from a trial. Older evidence stays for `others`, which it did not judge."""
        new, old = observation.evidence, state.evidence if others else Evidence()
        pods = {log.pod for log in new.logs}
        logs = (*new.logs, *(log for log in old.logs if log.pod not in pods))
        evidence = replace(new, objects=(*old.objects, *new.objects), logs=logs)
        return self.diagnosed(state.workspace, state.static, evidence, (*observation.symptoms, *others), state.api)

    def admit(self, workspace: Workspace, focus: Sequence[Ref]) -> Check | None:
        if self.deps.admit is None:
            return None
        objects = neighbourhood(self._graph(workspace), focus or (item.ref for item in workspace.objects))
        key = (workspace.diff(), repr(objects))
        if key not in self._admitted:
            crds = [item for item in (*self.deps.crds, *workspace.objects) if item.kind == "CustomResourceDefinition"]
            self._admitted[key] = self.deps.admit(objects, deleted=_deleted(workspace), definitions=crds)
        return self._admitted[key]

    def run(
        self,
        workspace: Workspace,
        focus: Sequence[Ref],
        probes: Sequence[Probe] = (),
        *,
        baseline: bool = False,
        checks_access: bool = True,
        objects: Sequence[Resource] = (),
        afresh: bool = False,
    ) -> Observation | None:
        """`checks_access` asks whether what the incident shows as forbidden is allowed.

        `objects` run in place of the workspace's own.
        """
        if self.deps.run is None:
            return None
        graph, wanted = self._graph(workspace), set(map(identity, (*focus, *(probe.target for probe in probes))))
        present = [ref for ref in graph.sources if identity(ref) in wanted]
        refused = refusals(self.incident.evidence, self.incident.description, graph) if checks_access else ()
        access = tuple(refusal.access for refusal in refused)
        objects = objects or neighbourhood(graph, present or graph.sources)
        key = (workspace.diff(), repr(objects), frozenset(present), tuple(probes), access)
        if afresh or key not in self._observed:
            self.deps.progress("Reproducing the fault in a trial" if baseline else "Running the sources in a trial")
            self._observed[key] = self.deps.run(
                objects, present, access, probes, baseline=baseline, deleted=_deleted(workspace)
            )
        return self._observed[key]

    def _graph(self, workspace: Workspace) -> Graph:
        return Graph(workspace.objects, self.incident.evidence.objects)


def _deleted(workspace: Workspace) -> set[Ref]:
    return {item.ref for item in workspace.original.objects} - {item.ref for item in workspace.objects}


def _place(violation: Violation) -> tuple[object, ...]:
    return violation.code, violation.ref, violation.path


def search_for_faults(verifier: Verifier, state: State) -> State:
    """Asks an API server, and a trial, before concluding that nothing is wrong."""
    if not state.findings:
        api, evidence = verifier.admit(state.workspace, ()), verifier.incident.evidence
        # What already runs was admitted, whatever a replay says of it.
        live = set() if evidence.output else {item.ref for item in evidence.objects}
        symptoms = [*state.symptoms, *(each for each in api_symptoms(api) if each.ref not in live)]
        state = verifier.diagnosed(state.workspace, state.static, state.evidence, symptoms, api)
    if all(each.fault == THIN_EVIDENCE or (each.doubtful and not each.handling.abstention) for each in state.findings):
        state = _tried(verifier, state)
    findings = map(_unless_passing, state.findings) if state.findings else filter(None, [_unaccounted(verifier, state)])
    return replace(state, findings=tuple(findings))


def _tried(verifier: Verifier, state: State) -> State:
    observation = verifier.run(state.workspace, [finding.target for finding in state.findings])
    if observation is None:
        return state
    if not observation.symptoms:
        trial = trial_check("passed", f"The sources run as they are: {'; '.join(observation.exercised)}", observation)
        return replace(state, trial=trial, findings=tuple(each for each in state.findings if not each.doubtful))
    live = {item.ref for item in verifier.incident.evidence.objects}
    is_news = state.findings or all(each.ref not in live or each.code == "unreachable" for each in observation.symptoms)
    if observation.lacked or not is_news:
        detail = f"Inconclusive: the application cannot run in the trial ({observation.symptoms[0].detail})"
        return replace(state, trial=trial_check("not-run", detail, observation))
    trial = trial_check("failed", observation.symptoms[0].detail, observation)
    return replace(verifier.observed(state, observation), trial=trial)


def _unless_passing(finding: Finding) -> Finding:
    if not (finding.doubtful and finding.layer == "unknown") or finding.handling.abstention:
        return finding
    reason = "it restarted and is up again, and it is too early to say whether that lasts"
    return finding.handled(abstention=reason, next_steps=(f"kubectl -n {finding.target.namespace} get pods --watch",))


def why_not_healthy(verifier: Verifier, state: State, probes: Sequence[Probe] = ()) -> str | None:
    """None if there is positive evidence that all is well. What a log's errors mean is left to the caller."""
    evidence, workspace = verifier.incident.evidence, state.workspace
    for violation in violations_of(state.static):
        return f"a check fails: {violation.message}"
    for symptom in (each for each in state.symptoms if not each.doubtful and each.code != "logs-errors"):
        return f"{symptom.ref} shows {symptom.code}: {symptom.detail}"
    for layer in workspace.unresolved_layers:
        return f"{layer} could not be rendered"
    if "Pod" in evidence.not_seen:
        return "pods could not be read, so nothing shows that they are well"
    observation = verifier.run(workspace, (), probes) if probes else None
    for result in (each for each in (observation.probes if observation else ()) if each.status == "failed"):
        return f"this probe fails: {result.probe} ({result.detail})"
    graph = Graph(workspace.objects, evidence.objects)
    reported = [ref for ref in verifier.incident.reported if graph.get(ref) and ref.kind != "Namespace"]
    has_run = state.trial is not None and state.trial.status == "passed"
    running = (item.ref for item in evidence.objects if item.runs_pods)
    if has_run or (all if reported else any)(is_well(graph, ref) for ref in reported or running):
        return None
    if state.trial:
        return "the sources do not run in a trial, and nothing shows that they run anywhere"
    if reported and any(item.map("status") for item in evidence.objects):
        return f"the sources pass every check, and no status shows that {reported[0]} works"
    return "the sources pass every check, and the incident has no status of any pod"


def _unaccounted(verifier: Verifier, state: State) -> Finding | None:
    """Finding nothing is `healthy` only on evidence about what was reported."""
    incident, evidence = verifier.incident, verifier.incident.evidence
    target = incident.target or Ref("Namespace", incident.namespace)
    errors = [quote(line) for text in evidence.output for line in _APPLY_ERROR.findall(text)]
    warnings = [quote(event.message) for event in evidence.events if event.warning]
    complaint = "\n".join((incident.description, *verifier.deps.told)).strip()
    doubt = why_not_healthy(verifier, state)
    steps = (f"lads scan --live CONTEXT -n {incident.namespace} --save incidents",)
    if errors:
        doubt = "no check finds the error that was reported in these sources"
    elif not (complaint or evidence.output):
        is_only_a_check = not (evidence.logs or warnings or state.trial or evidence.not_seen - {"Secret"})
        if doubt is None or (is_only_a_check and not state.workspace.unresolved_layers):
            return None
    elif doubt is None:
        pods = sum(item.kind == "Pod" for item in evidence.objects)
        looked = f"the sources, the status of {pods} pods, {len(evidence.logs)} logs and {len(evidence.events)} events"
        looked += " and a trial" * bool(state.trial)
        if _is_about_status(complaint) and not evidence.output:
            reason = f"the report is about the pods' state, which is good now. lads looked at {looked}"
            return Finding(target, OVER, "what was reported is over", tuple(warnings[:3])).handled(abstention=reason)
        doubt = f"nothing confirms or explains the report. lads looked at {looked}"
        steps = ("Give a request that fails, a log line or an error with --hint, or as part of the incident",)
    quotes = tuple((errors or warnings)[:3])
    finding = Finding(target, THIN_EVIDENCE, "the evidence points at no field", quotes)
    return finding.abstaining(doubt or "", *steps, layer="unknown")


def _is_about_status(complaint: str) -> bool:
    claims = [each for each in re.split(r"(?<=[.!?;])\s+", complaint) if not each.endswith("?")]
    return bool(claims) and all(map(_STATUS.search, claims)) and not re.search(r"\b[45]\d\d(?:s|\b)", complaint)
