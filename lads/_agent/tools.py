"""What a model may look at. A tool is one method: it only reads, and it redacts before it cuts or searches."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from lads._agent.answers import INTEGER, TEXT, one_of, record
from lads._clients.cluster import Cluster
from lads._evidence.cluster import PodLogs, holds_credentials, is_helm_release, trimmed
from lads._evidence.collect import as_source
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.knowledge import Knowledge
from lads._kube.status import read_event
from lads._sources.workspace import Workspace
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError, LadsError, OutOfTimeError
from lads._values.incidents import Evidence, InlineSource, Log
from lads._values.objects import Json, Resource

_HITS = 60
_LISTED = 100
_PODS = 3
_NAME = re.compile(r"[\w.:@-]*")

_Tool = TypeVar("_Tool", bound=Callable[..., str])
TOOLS: dict[str, Callable[..., str]] = {}


def tool(method: _Tool) -> _Tool:
    """The model reads the docstring. Arguments are text or whole numbers."""
    TOOLS[method.__name__] = method
    return method


def live_source(item: Resource, namespace: str) -> InlineSource:
    """With no repo, a live object stands in for its file, and the diff is a patch to that."""
    folder = "live" if item.ref.namespace in (namespace, "") else f"live/{item.ref.namespace}"
    return InlineSource(f"{folder}/{item.kind.lower()}-{item.name}.yaml", to_yaml(as_source(item)))


class Toolbox:
    """`workspace` is what edits start from. `seen` are the live objects known so far, and `cited` what was read."""

    def __init__(
        self,
        workspace: Workspace,
        redactor: Redactor,
        knowledge: Knowledge,
        namespace: str = "default",
        evidence: Evidence | None = None,
        live: Cluster | None = None,
    ) -> None:
        self.workspace, self.redactor, self.knowledge, self.namespace = workspace, redactor, knowledge, namespace
        self._evidence, self._live = evidence or Evidence(), live
        self.seen = {item.ref: item for item in self._evidence.objects}
        self.cited: list[str] = []
        self._knows_generators = False

    @tool
    def read(self, file: str, line: int = 1) -> str:
        """A file of the repo or of a chart, from that line on. A folder gives the files under it."""
        folder = file.strip("/.") and f"{file.strip('/')}/"
        if listed := [each for each in self._files if each.startswith(folder)]:
            return "\n".join(listed)
        text = self.text(file)
        self.cited.append(file)
        return "\n".join(text.split("\n")[max(line, 1) - 1 :])

    @tool
    def search(self, text: str) -> str:
        """The lines of the repo and its charts, READMEs too, that hold this plain text in any case."""
        wanted = text.strip().casefold()
        hits: list[str] = []
        for file in self._files:
            if len(hits) < _HITS and wanted in self.workspace.read(file).casefold():
                lines = enumerate(self.text(file).split("\n"), start=1)
                hits += [f"{file}:{number}: {line[:300]}" for number, line in lines if wanted in line.casefold()]
        return "\n".join(hits[:_HITS]) or "No line holds it."

    @tool
    def get(self, kind: str, name: str = "", namespace: str = "") -> str:
        """An object of any kind, as rendered and as on the cluster. With no name, a list. Namespace * is all."""
        namespace = namespace or self.namespace
        if kind.casefold() in ("event", "events"):
            return self._events(name, namespace)
        rendered = _matching(self.workspace.objects, kind, name, namespace)
        live = self._live_objects(kind, name, namespace)
        if not name:
            rows = [f"{_named(item)} (in the sources)" for item in rendered]
            return "\n".join((*rows, *(f"{_named(item)} (on the cluster)" for item in live))[:_LISTED]) or "None."
        self.cited += (str(item.ref) for item in (*rendered, *live))
        parts = [f"# rendered from {self.workspace.source_of(item.ref)}\n{self.yaml(item.body)}" for item in rendered]
        parts += [f"# on the cluster\n{self.yaml(item.body)}" for item in live]
        return "---\n".join(parts) or f"No {kind} called {name} is known in {namespace}."

    @tool
    def logs(self, name: str, namespace: str = "", text: str = "") -> str:
        """The logs of the pods whose names start so: the last lines, or those that hold `text`."""
        parts = []
        for log in self._logs(name.rpartition("/")[2], namespace or self.namespace):
            lines = [line for line in self.redactor.redact(log.text).splitlines() if text.casefold() in line.casefold()]
            parts += [f"# {log.pod}/{log.container}{' (previous run)' * log.previous}", *lines[-_HITS:]]
            self.cited.append(f"log of {log.pod}")
        return "\n".join(parts) or "No log of such a pod is known."

    @tool
    def docs(self, query: str) -> str:
        """Searches the Kubernetes API reference and the team's own documents."""
        passages = self.knowledge.search(self.redactor.redact(query), 4)
        self.cited += (passage.source for passage in passages)
        return self.redactor.redact("\n\n".join(f"{each.title}: {each.text}" for each in passages)) or "Nothing."

    def text(self, file: str) -> str:
        if not self._knows_generators:
            # Only a kustomization says that a Secret is made of a file.
            for each in (each for each in self.workspace.repo_files if "kustomization" in each.lower()):
                self.redactor.learn_text(self.workspace.read(each))
            self._knows_generators = True
        return self.redactor.redact_file(file, self.workspace.read(file))

    def yaml(self, body: Json) -> str:
        binary = {"binaryData": dict.fromkeys(body["binaryData"] or (), "(not shown)")} if "binaryData" in body else {}
        return to_yaml(self.redactor.redact_data(body | binary))

    def manual(self) -> str:
        lines = (f"- {name}({', '.join(_parameters(each))}): {each.__doc__}" for name, each in TOOLS.items())
        opening = 'If what you need is not shown, answer with the action "look", and put one or more calls in "look".'
        return "\n".join((opening, *lines))

    def schemas(self) -> list[Json]:
        forms = []
        for name, method in TOOLS.items():
            needed: Json = {"tool": one_of([name])}
            optional: Json = {}
            for key, each in _parameters(method).items():
                (needed if each.default is each.empty else optional)[key] = INTEGER if each.annotation is int else TEXT
            forms.append(record(needed, optional))
        return forms

    def call(self, call: Json, most: int) -> str:
        try:
            result = TOOLS[call["tool"]](self, **{key: value for key, value in call.items() if key != "tool"})
        except OutOfTimeError:
            raise
        except LadsError as error:
            result = self.redactor.redact(f"Error: {error}")
        return cut(result, most)

    @property
    def _files(self) -> tuple[str, ...]:
        return (*self.workspace.repo_files, *self.workspace.fetched_files)

    def _live_objects(self, kind: str, name: str, namespace: str) -> list[Resource]:
        if not (_NAME.fullmatch(name) and (namespace == "*" or _NAME.fullmatch(namespace))):
            raise InputError("that is not the name of an object or a namespace")
        served = self._live.resolve(kind) if self._live else None
        if self._live is None or served is None or holds_credentials(served):
            return _matching(self.seen.values(), kind, name, namespace)
        where = None if namespace == "*" else namespace
        if name and where:
            bodies = [body for body in [self._live.get(served.api_version, served.kind, name, where)] if body]
        else:
            bodies = list(self._live.list(served.api_version, served.kind, where))
        readable = (Resource.of(trimmed(body)) for body in bodies if not is_helm_release(body))
        found = _matching(readable, served.kind, name, "*")
        self.seen |= {item.ref: item for item in found}
        self.redactor.learn(found)  # a pod's log may show bare what its spec calls a password
        return found

    def _events(self, name: str, namespace: str) -> str:
        events = self._evidence.events
        if self._live:
            events = tuple(map(read_event, self._live.list("v1", "Event", None if namespace == "*" else namespace)))
        rows = (f"{each.about} {each.reason}: {each.message}" for each in events if each.about.name.startswith(name))
        return self.redactor.redact("\n".join(list(dict.fromkeys(rows))[-_HITS:])) or "None."

    def _logs(self, name: str, namespace: str) -> Sequence[Log]:
        if self._live is None:
            pods = [*dict.fromkeys(log.pod for log in self._evidence.logs if log.pod.startswith(name))][:_PODS]
            return [log for log in self._evidence.logs if log.pod in pods]
        running = [pod for pod in self._live_objects("Pod", "", namespace) if pod.name.startswith(name)]
        return [log for found in PodLogs(self._live).of(running[:_PODS]).values() for log in found]


def cut(result: str, most: int) -> str:
    if len(result) <= most:
        return result
    return f"{result[:most]}\n[cut after {result.count(chr(10), 0, most)} of {result.count(chr(10))} lines]"


def _parameters(method: Callable[..., str]) -> dict[str, inspect.Parameter]:
    return {key: each for key, each in inspect.signature(method).parameters.items() if key != "self"}


def _matching(objects: Iterable[Resource], kind: str, name: str, namespace: str) -> list[Resource]:
    """A generated name is found without its hash."""
    kinds = (kind.casefold(), kind.casefold().removesuffix("s"), kind.casefold().removesuffix("es"))
    near = [
        item
        for item in objects
        if item.kind.casefold() in kinds and (namespace == "*" or item.ref.namespace in (namespace, ""))
    ]
    return [item for item in near if name in ("", item.name)] or [
        item for item in near if item.name.rpartition("-")[0] == name
    ]


def _named(item: Resource) -> str:
    return f"{item.ref.namespace}/{item.ref}".lstrip("/")
