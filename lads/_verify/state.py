"""One version of the sources, with all that is known about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lads._kube.graph import Graph
from lads._kube.health import symptoms as symptoms_in
from lads._kube.neighbours import neighbourhood
from lads._kube.rbac import refusals
from lads._rules.diagnose import diagnose
from lads._rules.snapshot import Snapshot
from lads._sources.changes import identity
from lads._sources.workspace import Workspace
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident, Observation, Probe, Symptom, SymptomCode
from lads._values.objects import Ref, Resource
from lads._values.results import Check, Violation
from lads._verify.dependencies import Checks
from lads._verify.scope import Scope
from lads._verify.static import static_checks
from lads._verify.static.schema import schema_check
from lads._verify.static.values import values_check

_API_SYMPTOMS: dict[str, SymptomCode] = {
    "rejected": "rejected",
    "pods-refused": "pods-refused",
    "unschedulable": "unschedulable",
}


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
    found = (each for each in (check.violations if check else ()) if each.code in _API_SYMPTOMS)
    return [Symptom(each.ref, _API_SYMPTOMS[each.code], each.message) for each in found if each.ref]


def _deleted(workspace: Workspace) -> set[Ref]:
    return {item.ref for item in workspace.original.objects} - {item.ref for item in workspace.objects}


class Verifier:
    """Runs the checks on any version of the sources, and none of the slow ones twice."""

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

    def diagnosed(
        self, workspace: Workspace, static: tuple[Check, ...], evidence: Evidence, symptoms: Sequence[Symptom]
    ) -> State:
        schemas = self.deps.schemas.with_crds((*self.incident.evidence.objects, *workspace.objects))
        schemas = schemas.with_catalogued(workspace.objects)
        symptoms = self.scope.symptoms(symptoms)
        snapshot = Snapshot(
            self.incident,
            workspace,
            schemas,
            violations_of(static),
            evidence,
            symptoms,
            lambda other: violations_of(self.static(other)),
            lambda item: violations_of(
                (*schema_check([item], schemas, self.deps.cache), values_check([item], schemas))
            ),
        )
        return State(workspace, static, evidence, tuple(symptoms), tuple(filter(self.scope.covers, diagnose(snapshot))))

    def observed(self, state: State, observation: Observation, others: Sequence[Symptom] = ()) -> State:
        """The same sources, diagnosed from a trial. Older evidence stays for `others`, which it did not judge."""
        new, old = observation.evidence, state.evidence if others else Evidence()
        pods = {log.pod for log in new.logs}
        logs = (*new.logs, *(log for log in old.logs if log.pod not in pods))
        evidence = replace(new, objects=(*old.objects, *new.objects), logs=logs)
        return replace(
            self.diagnosed(state.workspace, state.static, evidence, (*observation.symptoms, *others)), api=state.api
        )

    def admit(self, workspace: Workspace, focus: Sequence[Ref]) -> Check | None:
        if self.deps.admit is None:
            return None
        objects = neighbourhood(self._graph(workspace), focus or (item.ref for item in workspace.objects))
        key = (workspace.diff(), repr(objects))
        if key not in self._admitted:
            crds = [item for item in (*self.deps.crds, *workspace.objects) if item.kind == "CustomResourceDefinition"]
            self._admitted[key] = self.deps.admit(objects, deleted=_deleted(workspace), definitions=crds)
        return self._admitted[key]

    def widened(self, workspace: Workspace, before: State) -> tuple[Check, ...]:
        """The static checks of more sources. What is wrong with the new ones already is not this incident's."""
        own = violations_of(before.static)
        self.scope = self.scope.passing_over(
            [each for each in violations_of(self.static(workspace)) if each not in own]
        )
        return self.static(workspace)

    def run(
        self,
        workspace: Workspace,
        focus: Sequence[Ref],
        probes: Sequence[Probe] = (),
        *,
        baseline: bool = False,
        checks_access: bool = True,
        objects: Sequence[Resource] = (),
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
        if key not in self._observed:
            self.deps.progress("Reproducing the fault in a trial" if baseline else "Running the sources in a trial")
            self._observed[key] = self.deps.run(
                objects, present, access, probes, baseline=baseline, deleted=_deleted(workspace)
            )
        return self._observed[key]

    def _graph(self, workspace: Workspace) -> Graph:
        return Graph(workspace.objects, self.incident.evidence.objects)
