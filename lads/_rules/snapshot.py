"""What a rule may look at: the sources with the evidence, what a rollout changed, and the one fault in hand."""

import re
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
from lads._rules.logs import distinct, is_trouble, lines_of, quote, quoted, still_current
from lads._rules.settings import Mount, Setting, field_of, mounts, settings
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.findings import Candidate, Finding, Handling, Suspect, proven_if, suspects_of
from lads._values.incidents import Evidence, Incident, Log, Symptom
from lads._values.objects import ABSENT, Json, Ref, Resource, differences, dotted, multimap
from lads._values.results import Violation

_MOST_FILES = 200


@dataclass(frozen=True)
class RolloutChange:
    """A field that the last rollout changed. `worked` means that pods of the older revision are Ready now."""

    field: ObjectField
    label: str
    old: Any
    new: Any
    worked: bool

    @property
    def undo(self) -> Edit:
        return Edit("remove", self.field) if self.old is ABSENT else Edit("set", self.field, self.old)

    @property
    def rollback(self) -> Candidate:
        return Candidate.of(self.undo, self.fact, proven_if(self.worked))

    @property
    def fact(self) -> str:
        revision = "the previous revision, which still runs," if self.worked else "the previous revision"
        return f"{revision} has {self.label}: {self.old}"


def revisions(graph: Graph, workload: Resource) -> list[tuple[Json, bool]]:
    """The pod specs that the cluster remembers, oldest first, each with whether it has a Ready pod."""
    numbered = []
    for item in graph.owned.get(workload.ref, ()):
        number = str(item.get("metadata", "annotations", "deployment.kubernetes.io/revision"))
        if item.kind == "ReplicaSet" and number.isdigit():
            is_ready = bool(item.get("status", "readyReplicas"))
            numbered.append((int(number), item.map("spec", "template", "spec"), is_ready))
        elif item.kind == "ControllerRevision":
            numbered.append((int(item.get("revision", default=0)), item.map("data", "spec", "template", "spec"), False))
    return [(spec, ready) for _, spec, ready in sorted(numbered, key=lambda entry: entry[0])]


def changes(graph: Graph, workload: Resource) -> list[RolloutChange]:
    """Between two live revisions, since both carry the server's defaults. Only what the sources still say counts."""
    *older, (newest, _) = revisions(graph, workload) or [({}, False)]
    if not older:
        return []
    before, worked = next((revision for revision in reversed(older) if revision[1]), older[-1])
    found = []
    for path, old, new in differences(before, newest):
        field = field_of(workload, "spec", "template", "spec", *path)
        written = workload.get(*field.path, default=ABSENT)
        if written == new or (isinstance(new, dict | list) and written is not ABSENT):
            found.append(RolloutChange(field, dotted(path, before if new is ABSENT else newest), old, new, worked))
    return found


def change_of(graph: Graph, field: ObjectField) -> RolloutChange | None:
    """How the last rollout changed this field, if it had a value before."""
    changed = changes(graph, holder) if (holder := graph.get(field.ref)) else []
    return next((each for each in changed if each.field == field and each.old is not ABSENT), None)


@dataclass(frozen=True)
class SourceDocument:
    """One YAML document of the sources: a manifest, a values file, a patch or a kustomization."""

    file: str
    number: int
    body: Json

    @property
    def is_kustomization(self) -> bool:
        return self.file.rpartition("/")[2].lower().startswith("kustomization")

    def field(self, *path: str | int) -> SourceField:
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
    def documents(self) -> list[SourceDocument]:
        """Nothing for a repository so large that reading it again would be slow."""
        files, found = self.workspace.files, list[SourceDocument]()
        for file in (each for each in files if each.endswith((".yaml", ".yml")) and len(files) <= _MOST_FILES):
            with suppress(InputError):
                bodies = enumerate(load_documents(self.workspace.text(file), file))
                found += (SourceDocument(file, number, body) for number, body in bodies if isinstance(body, dict))
        return found

    @cached_property
    def refusals(self) -> list[Refusal]:
        return refusals(self.current, "", self.graph)

    @cached_property
    def sick(self) -> set[Ref]:
        return {symptom.ref for symptom in self.symptoms}

    @cached_property
    def pods(self) -> dict[str, Resource]:
        return {item.name: item for item in self.current.objects if item.kind == "Pod"}

    @cached_property
    def _logs(self) -> dict[Ref | None, list[Log]]:
        graph = Graph(self.workspace.objects, self.current.objects)
        by_name = sorted(self.graph.workloads(self.incident.namespace), key=lambda item: -len(item.name))

        def root(pod: str) -> Ref | None:
            named = (item.ref for item in by_name if f"{pod}-".startswith(f"{item.name}-"))
            return graph.root(self.pods[pod]) if pod in self.pods else next(named, None)

        return multimap((root(log.pod), log) for log in self.current.logs)

    def log(self, container: Container, pod: str = "") -> list[str]:
        """The lines of one pod's container, the previous run first. Healthy pods of an older revision say nothing."""
        logs = [log for log in self._logs.get(container.workload.ref, []) if log.container in (container.name, "")]
        pod = pod if any(log.pod == pod for log in logs) or not logs else logs[0].pod
        runs = sorted((log for log in logs if log.pod == pod), key=lambda log: not log.previous)
        return [line for text in dict.fromkeys(log.text for log in runs) for line in _own_lines(text)]

    def siblings(self, container: Container) -> list[Container]:
        """Containers of the namespace's untroubled workloads, those of the same image first."""
        own = container.workload.ref
        workloads = (item for item in self.graph.workloads(own.namespace) if item.ref not in self.sick)
        others = (other for workload in workloads if workload.ref != own for other in containers(workload))
        return sorted(others, key=lambda other: other.image != container.image)

    def applied(self, *edits: Edit) -> Workspace | None:
        """The sources with these edits, unless they cannot be made."""
        try:
            return self.workspace.apply(edits)
        except EditError:
            return None

    def changed_by(self, *edits: Edit) -> list[Resource]:
        """The objects that the edits would change, as they would then be."""
        after = self.applied(*edits)
        objects = after.objects if after and not after.violations else ()
        return [item for item in objects if item != self.graph.sources.get(item.ref)]

    def source_line(self, field: ObjectField) -> str:
        """The line that sets a field, as it was typed. Empty if that is unknown."""
        place = self.workspace.locate(field.ref, field.path)
        if place and place.line and place.file in self.workspace.files:
            return self.workspace.text(place.file).split("\n")[place.line - 1]
        return ""


@dataclass(frozen=True)
class Failure:
    """One symptom of one workload's container."""

    snapshot: Snapshot
    symptom: Symptom
    container: Container

    @property
    def workload(self) -> Resource:
        return self.container.workload

    @property
    def namespace(self) -> str:
        return self.workload.ref.namespace

    @property
    def graph(self) -> Graph:
        return self.snapshot.graph

    @property
    def detail(self) -> str:
        return self.symptom.detail

    @property
    def live_pod(self) -> Resource | None:
        return self.snapshot.pods.get(self.symptom.pod)

    @property
    def neighbours(self) -> list[Container]:
        """The containers of its own pod, then those of untroubled workloads."""
        return [*containers(self.workload), *self.snapshot.siblings(self.container)]

    @cached_property
    def log(self) -> list[str]:
        return self.snapshot.log(self.container, self.symptom.pod)

    @cached_property
    def errors(self) -> list[str]:
        """The lines that report trouble, and the symptom's own message last."""
        return [*distinct(still_current([line for line in self.log[-1000:] if is_trouble(line)]), 8), self.detail]

    @cached_property
    def settings(self) -> list[Setting]:
        return settings(self.graph, self.container)

    @cached_property
    def editable_settings(self) -> list[Setting]:
        return [each for each in self.settings if each.field.ref in self.graph.sources]

    @cached_property
    def mounts(self) -> list[Mount]:
        return list(mounts(self.graph, self.container))

    @property
    def last_run_seconds(self) -> float:
        """How long the container lived the last time that it stopped; 0 if unknown."""
        listed = self.live_pod.items("status", "containerStatuses") if self.live_pod else []
        return next((lifetime(last_exit(each)) for _, each in listed if each.get("name") == self.container.name), 0)

    def errors_with(self, pattern: str | re.Pattern[str]) -> list[str]:
        return [line for line in self.errors if re.search(pattern, line)]

    def field(self, *path: str | int) -> ObjectField:
        return field_of(self.workload, *path)

    def pod_field(self, *path: str | int) -> ObjectField:
        return self.field(*spec_path(self.workload), *path)

    def value(self, field: ObjectField) -> Any:
        return self.workload.get(*field.path)

    def finding(
        self,
        fault: str,
        summary: str,
        *candidates: Candidate,
        log: Sequence[str] = (),
        facts: Iterable[str] = (),
        suspects: Iterable[Suspect] | None = None,
        **handling: Any,
    ) -> Finding:
        """The evidence is the symptom, `log` and `facts`. Unless given, the suspects are what the candidates edit."""
        offered = tuple(sorted(candidates, key=lambda each: each.strength == "guess"))
        places = tuple(dict.fromkeys(suspects_of(offered) if suspects is None else suspects))
        quotes = quoted(line for line in log if line != self.detail)
        evidence = tuple(dict.fromkeys((quote(self.detail), *quotes, *facts)))
        return Finding(self.workload.ref, fault, summary, evidence, places, handling=Handling(offered, **handling))

    def command(self, verb: str, *rest: str) -> str:
        """A kubectl command about this workload, for the user to run next."""
        subject = f"pod/{self.symptom.pod}" if self.symptom.pod else str(self.workload.ref).lower()
        return " ".join(("kubectl", "-n", self.namespace, verb, subject, *rest))


class InvalidField:
    """One violation of a static check, at a field of `item`."""

    def __init__(self, snapshot: Snapshot, violation: Violation, item: Resource) -> None:
        self.snapshot, self.graph, self.violation, self.item = snapshot, snapshot.graph, violation, item
        self.path, self.allowed = violation.path, violation.allowed
        self.field, self.value = field_of(item, *violation.path), item.get(*violation.path)

    def finding(
        self, *candidates: Candidate, facts: Iterable[str] = (), suspects: Iterable[Suspect] = (), **handling: Any
    ) -> Finding:
        """Unless others are given, the suspect is the field itself."""
        code, message = self.violation.code, self.violation.message
        places = tuple(suspects) or (Suspect(self.field),)
        return Finding(self.item.ref, code, message, (message, *facts), places).offering(*candidates, **handling)
