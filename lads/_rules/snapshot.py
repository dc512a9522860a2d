"""What a rule may look at: the sources with the evidence, and one failing container in them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from lads._kube.graph import Graph
from lads._kube.pods import Container, containers, spec_path
from lads._kube.rbac import Refusal, refusals
from lads._kube.schemas import Schemas
from lads._kube.status import last_exit, lifetime, without_visitors_words
from lads._rules.logs import distinct, is_trouble, lines_of, quote, still_current
from lads._rules.settings import Mount, Setting, mounts, settings
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.incidents import Evidence, Incident, Log, Symptom
from lads._values.objects import FieldPath, Json, Ref, Resource
from lads._values.results import Violation

_MOST_FILES = 200


@dataclass(frozen=True)
class Document:
    """One YAML document of the sources: a manifest, a values file, a patch or a kustomization."""

    file: str
    number: int
    body: Json

    @property
    def is_kustomization(self) -> bool:
        return self.file.rpartition("/")[2].lower().startswith("kustomization")

    def field(self, path: FieldPath) -> SourceField:
        return SourceField(self.file, path, self.number)


@lru_cache(maxsize=1024)
def _own_lines(text: str) -> tuple[str, ...]:
    return tuple(map(without_visitors_words, lines_of(text)))


@dataclass(frozen=True)
class Snapshot:
    """`current` and `symptoms` begin as the incident's, and become a trial's once the sources have been edited and run.

    `judge` gives the static violations of other sources, so that a rule can try a repair before it offers it.
    `validate` does so for one object alone, at a cost that does not grow with the repo.
    """

    incident: Incident
    workspace: Workspace
    schemas: Schemas
    violations: Sequence[Violation]
    current: Evidence
    symptoms: Sequence[Symptom]
    judge: Callable[[Workspace], Sequence[Violation]]
    validate: Callable[[Resource], Sequence[Violation]]

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.workspace.objects, self.incident.evidence.objects)

    @cached_property
    def documents(self) -> list[Document]:
        """Nothing for a repository so large that reading it again would be slow."""
        files, found = self.workspace.files, list[Document]()
        for file in (each for each in files if each.endswith((".yaml", ".yml")) and len(files) <= _MOST_FILES):
            with suppress(InputError):
                bodies = enumerate(load_documents(self.workspace.text(file), file))
                found += (Document(file, number, body) for number, body in bodies if isinstance(body, dict))
        return found

    @cached_property
    def values_files(self) -> list[Document]:
        return [each for each in self.documents if "apiVersion" not in each.body and not each.is_kustomization]

    @cached_property
    def kustomizations(self) -> list[Document]:
        return [each for each in self.documents if each.is_kustomization]

    @cached_property
    def refusals(self) -> list[Refusal]:
        return refusals(self.current, "", self.graph)

    @cached_property
    def sick(self) -> set[Ref]:
        return {symptom.ref for symptom in self.symptoms}

    def changed_by(self, edits: Sequence[Edit]) -> list[Resource]:
        """The objects that the edits would change, as they would then be."""
        try:
            after = self.workspace.apply(edits)
        except EditError:
            return []
        return [] if after.violations else [item for item in after.objects if item != self.graph.sources.get(item.ref)]

    @cached_property
    def pods(self) -> dict[str, Resource]:
        return {item.name: item for item in self.current.objects if item.kind == "Pod"}

    @cached_property
    def _logs(self) -> dict[Ref, list[Log]]:
        graph = Graph(self.workspace.objects, self.current.objects)
        roots = {name: graph.root(pod) for name, pod in self.pods.items()}
        by_name = sorted(self.graph.workloads(self.incident.namespace), key=lambda item: -len(item.name))
        found: dict[Ref, list[Log]] = {}
        for log in self.current.logs:
            named = (item.ref for item in by_name if f"{log.pod}-".startswith(f"{item.name}-"))
            if root := roots.get(log.pod) or next(named, None):
                found.setdefault(root, []).append(log)
        return found

    def log(self, container: Container, pod: str = "") -> list[str]:
        """The lines of one pod's container, the previous run first. Healthy pods of an older revision say nothing."""
        logs = [log for log in self._logs.get(container.workload.ref, []) if log.container in (container.name, "")]
        pod = pod if any(log.pod == pod for log in logs) or not logs else logs[0].pod
        runs = sorted((log for log in logs if log.pod == pod), key=lambda log: not log.previous)
        return [line for text in dict.fromkeys(log.text for log in runs) for line in _own_lines(text)]

    def siblings(self, container: Container) -> list[Container]:
        """Containers of the namespace's untroubled workloads, those of the same image first."""
        own = container.workload.ref
        workloads = (
            item for item in self.graph.workloads(own.namespace) if item.ref not in self.sick and item.ref != own
        )
        others = (other for workload in workloads for other in containers(workload))
        return sorted(others, key=lambda other: other.image != container.image)


@dataclass(frozen=True)
class Failure:
    """One symptom of one workload, as the rules about running pods see it."""

    snapshot: Snapshot
    symptom: Symptom
    container: Container

    @property
    def workload(self) -> Resource:
        return self.container.workload

    @property
    def graph(self) -> Graph:
        return self.snapshot.graph

    @cached_property
    def log(self) -> list[str]:
        return self.snapshot.log(self.container, self.symptom.pod)

    @cached_property
    def errors(self) -> list[str]:
        """The lines that report trouble, and the symptom's own message last."""
        return [
            *distinct(still_current([line for line in self.log[-1000:] if is_trouble(line)]), 8),
            self.symptom.detail,
        ]

    @cached_property
    def live_pod(self) -> Resource | None:
        return self.snapshot.pods.get(self.symptom.pod)

    @cached_property
    def settings(self) -> list[Setting]:
        return settings(self.graph, self.container)

    @cached_property
    def mounts(self) -> list[Mount]:
        return mounts(self.graph, self.container)

    @property
    def last_run_seconds(self) -> float:
        """How long the container lived the last time that it stopped; 0 if unknown."""
        statuses = self.live_pod.items("status", "containerStatuses") if self.live_pod else []
        return next(
            (lifetime(last_exit(status)) for _, status in statuses if status.get("name") == self.container.name), 0
        )

    def field(self, *path: str | int) -> ObjectField:
        return ObjectField(self.workload.ref, path)

    def pod_field(self, *path: str | int) -> ObjectField:
        return self.field(*spec_path(self.workload), *path)

    def value(self, field: ObjectField) -> Any:
        return self.workload.get(*field.path)

    def finding(
        self,
        fault: str,
        summary: str,
        candidates: Iterable[Candidate] = (),
        *,
        log: Sequence[str] = (),
        facts: Iterable[str] = (),
        suspects: Iterable[Suspect] | None = None,
        narrow: bool = True,
        needs_evidence: bool = False,
    ) -> Finding:
        """The evidence is the symptom, `log` and `facts`. Unless given, the suspects are what the candidates edit."""
        offered = tuple(sorted(candidates, key=lambda each: each.strength == "guess"))
        if suspects is None:
            suspects = (Suspect(edit.target, edit.op) for candidate in offered for edit in candidate.edits)
        quotes = (f"log: {quote(line)}" for line in log if line != self.symptom.detail)
        evidence = tuple(dict.fromkeys((quote(self.symptom.detail), *quotes, *facts)))
        return Finding(self.workload.ref, fault, summary, evidence, tuple(dict.fromkeys(suspects))).handled(
            candidates=offered, narrow=narrow, needs_evidence=needs_evidence
        )

    def command(self, verb: str, *rest: str) -> str:
        """A kubectl command about this workload, for the user to run next."""
        subject = f"pod/{self.symptom.pod}" if self.symptom.pod else str(self.workload.ref).lower()
        return " ".join(("kubectl", "-n", self.workload.ref.namespace, verb, subject, *rest))
