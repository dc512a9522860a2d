"""What an intent is written into: the values of a chart, manifests, or a repository. A Workspace renders each."""

import functools
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from lads._clients.cache import Cache, bundled
from lads._generate.catalog import Catalog, system_named, system_running
from lads._generate.keys import Key, KeySetting, keys_of, keys_of_object, with_settings
from lads._kube.pods import containers, pod_labels, spec_path
from lads._sources.changes import same, with_value
from lads._sources.helm_charts import Chart, merged
from lads._sources.splice import append_document, rewrite
from lads._sources.tree import Tree
from lads._sources.units import SourceOptions
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import documents, load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.edits import Edit, FileText, ObjectField
from lads._values.errors import EditError, InputError
from lads._values.incidents import ChartSource, InlineSource, PathSource
from lads._values.objects import ABSENT, FieldPath, Json, Resource, differences, lookup

VALUES, MANIFESTS = "values.yaml", "manifests.yaml"
_COMMENT_CHARACTERS = 110
_ADDITIONS = {
    "autoscaling": "HorizontalPodAutoscaler",
    "pdb": "PodDisruptionBudget",
    "service": "Service",
    "ingress": "Ingress",
    "role": "Role",
}


@dataclass(frozen=True)
class Configuration:
    """One whole answer. Each of `manifests` is a new object, or a patch for the one of that kind and name."""

    settings: Sequence[KeySetting] = ()
    manifests: Sequence[Json] = ()
    edited: Workspace | None = None
    """The repository, with the model's edits to its files."""


@dataclass(frozen=True)
class ScratchFolder:
    """Sources are copied to `folder`, since a chart and its values may lie far apart."""

    folder: Path
    namespace: str
    cache: Cache
    options: SourceOptions

    def manifests(self, text: str) -> Workspace:
        return Workspace.open(self.folder, [InlineSource(MANIFESTS, text)], self.namespace, self.cache, self.options)


class Draft(ABC):
    form: Literal["chart", "system", "new", "manifests", "repo"] = "chart"
    catalog: Catalog
    start: Workspace

    @abstractmethod
    def rendered(self, configuration: Configuration) -> Workspace: ...

    def text(self, configuration: Configuration, reasons: Mapping[str, str]) -> str:
        """The file to write, or else the diff. `reasons` are by the names of the keys."""
        return self.rendered(configuration).diff()


class ChartDraft(Draft):
    def __init__(self, chart: Path, values: str, file: str, system: str, scratch: ScratchFolder) -> None:
        """`values` is the text of the values file, and `file` its name for messages."""
        *below, own = load_documents(values, file) or [{}]
        if not all(isinstance(each, dict) for each in (*below, own)):
            raise InputError(f"{file}: values must be a map")
        self._own, self._document, self._text, self._scratch = own, len(below), values, scratch
        name = _copy(chart, scratch.folder)
        (scratch.folder / VALUES).write_text(values or "\n", encoding="utf-8")
        source = ChartSource(name, (VALUES,))
        self.start = Workspace.open(scratch.folder, [source], scratch.namespace, scratch.cache, scratch.options)
        if self.start.violations:
            raise InputError(f"{chart} does not render as it is: {self.start.violations[0].message}")
        loaded = Chart.at(Tree(scratch.folder), name)
        effective = functools.reduce(merged, (*below, own), loaded.defaults)
        known = system_named(system or system_running(self.start.objects))
        self.catalog = Catalog(str(loaded.about.get("name")), keys_of(loaded, effective), effective, known)
        self._renderings = {values: self.start}

    def rendered(self, configuration: Configuration) -> Workspace:
        text = self._spliced(configuration.settings)
        if text not in self._renderings:
            edit = Edit("replace", FileText(VALUES), text, self.start.text(VALUES))
            self._renderings[text] = self.start.apply([edit])
        return self._renderings[text]

    def text(self, configuration: Configuration, reasons: Mapping[str, str]) -> str:
        changes = self._changes(configuration.settings)
        places = {(self._document, path): reasons[key.name] for key, path, _ in changes if key.name in reasons}
        text = _commented(self._spliced(configuration.settings), places)
        return text if text.strip() else "# The chart's defaults meet the intent.\n{}\n"

    def _changes(self, settings: Sequence[KeySetting]) -> Iterator[tuple[Key, FieldPath, Any]]:
        """Helm takes a list or a text whole, so a change inside one is a change to all of it."""
        old = self.catalog.values
        new = with_settings(old, settings)
        for key in (each.key for each in settings):
            steps = key.path if key.style == "plain" else key.path[:-1]
            path = tuple(takewhile(lambda step: isinstance(step, str), steps))
            if not same(lookup(old, path), lookup(new, path)):
                yield key, path, lookup(new, path)

    def _spliced(self, settings: Sequence[KeySetting]) -> str:
        own: Json = self._own
        for _, path, value in self._changes(settings):
            own = with_value(own, path, value)
        return self._text if own is self._own else rewrite(self._text, VALUES, self._document, own)


class SystemDraft(ChartDraft):
    """A chart that comes with lads. What the user gets is its rendering, with the model's manifests laid over it."""

    def __init__(self, system: str, scratch: ScratchFolder, values: str = "") -> None:
        charts = bundled("knowledge") / "intents" / "charts"
        (scratch.folder / "chart" / "templates").mkdir(parents=True)
        shutil.copy(charts / "_placement.tpl", scratch.folder / "chart" / "templates")
        super().__init__(charts / system, values, VALUES, system, scratch)
        self.form = "new" if system == "app" else "system"

    def rendered(self, configuration: Configuration) -> Workspace:
        base = super().rendered(configuration)
        if base.violations or not configuration.manifests:
            return base
        given = () if self.form == "new" else base.objects
        bodies, added = _patched({str(n): item.body for n, item in enumerate(given)}, configuration.manifests)
        if not (left := [*filter(None, bodies.values()), *added]):
            raise EditError("that leaves no object")
        return self._scratch.manifests("---\n".join(map(to_yaml, left)))

    def text(self, configuration: Configuration, reasons: Mapping[str, str]) -> str:
        objects = self.rendered(configuration).objects
        return _comment_lines(reasons.values()) + "---\n".join(to_yaml(item.body) for item in objects)


class _ObjectsDraft(Draft):
    """The fields of the objects are its keys, and what they lack comes from the chart `app`.

    In its values each object goes by its number, as text.
    """

    def __init__(self, bodies: Json, system: str, scratch: ScratchFolder) -> None:
        self._bodies = values = bodies
        objects = {number: Resource.of(body) for number, body in bodies.items() if isinstance(body, dict)}
        workloads = [item for item in objects.values() if item.template_path is not None]
        sections = {kind: section for section, kind in _ADDITIONS.items()}
        keys = [
            key
            for number, item in objects.items()
            for key in keys_of_object(number, item, sections.get(item.kind, item.kind), len(workloads) > 1)
        ]
        self._additions = SystemDraft("app", scratch, to_yaml(_beside(workloads[0]))) if len(workloads) == 1 else None
        if self._additions:
            lacking = {section for section, kind in _ADDITIONS.items() if all(o.kind != kind for o in objects.values())}
            keys += [key for key in self._additions.catalog.keys.values() if key.path[0] in lacking]
            values = values | self._additions.catalog.values
        self.catalog = Catalog("", keys, values, system_named(system or system_running(workloads)))

    def _wanted(self, bodies: Json, configuration: Configuration) -> tuple[Json, list[Json]]:
        """The objects as they should be, and the new ones."""
        own = [each for each in configuration.settings if each.key.path[0] in self._bodies]
        bodies, added = _patched(with_settings(bodies, own), configuration.manifests)
        if self._additions and (others := [each for each in configuration.settings if each not in own]):
            made = self._additions.rendered(Configuration(others)).objects
            added += [item.body for item in made if item not in self._additions.start.objects]
        if any(body is ABSENT for body in bodies.values()):
            raise EditError("a patch may not delete an object of the user's")
        return bodies, added


class ManifestDraft(_ObjectsDraft):
    form = "manifests"

    def __init__(self, text: str, file: str, system: str, scratch: ScratchFolder) -> None:
        super().__init__({str(each.index): each.data() for each in documents(text, file)}, system, scratch)
        self._text, self.start = text, scratch.manifests(text)

    def rendered(self, configuration: Configuration) -> Workspace:
        return self.start.apply([Edit("replace", FileText(MANIFESTS), self._spliced(configuration), self._text)])

    def text(self, configuration: Configuration, reasons: Mapping[str, str]) -> str:
        own = (each for each in configuration.settings if each.key.path[0] in self._bodies)
        keys = [each.key for each in own if not each.is_in(self._bodies) and each.key.name in reasons]
        places = {(int(key.path[0]), key.path[1:]): reasons[key.name] for key in keys}
        return _commented(self._spliced(configuration), places)

    def _spliced(self, configuration: Configuration) -> str:
        text, (bodies, added) = self._text, self._wanted(self._bodies, configuration)
        for number, body in bodies.items():
            text = rewrite(text, MANIFESTS, int(number), body)
        for body in added:
            text = append_document(text, MANIFESTS, body)
        return text


class RepoDraft(_ObjectsDraft):
    """A change to a rendered object is traced to the values file, overlay or release that sets it."""

    form = "repo"

    def __init__(self, root: Path, source: str, system: str, scratch: ScratchFolder) -> None:
        self.start = Workspace.open(root, [PathSource(source)], scratch.namespace, scratch.cache, scratch.options)
        super().__init__({str(n): item.body for n, item in enumerate(self.start.objects)}, system, scratch)

    def rendered(self, configuration: Configuration) -> Workspace:
        workspace = configuration.edited or self.start
        old = {str(n): item.body for n, item in enumerate(workspace.objects)}
        bodies, added = self._wanted(old, configuration)
        edits = [edit for number, item in enumerate(workspace.objects) for edit in _edits(item, bodies[str(number)])]
        edits += [Edit("create", ObjectField(Resource.of(body).ref), body) for body in added]
        return workspace.apply(edits)


def _edits(item: Resource, wanted: Json) -> Iterator[Edit]:
    found = list(differences(item.body, wanted))
    for path, old, new in (each for each in found if each[2] is not ABSENT):
        is_item = old is ABSENT and isinstance(path[-1], int)
        yield Edit("add" if is_item else "set", ObjectField(item.ref, path[:-1] if is_item else path), new)
    yield from (Edit("remove", ObjectField(item.ref, path)) for path, _, new in found[::-1] if new is ABSENT)


def holds_manifests(text: str, file: str) -> bool:
    return any(lookup(each, ("apiVersion",)) and lookup(each, ("kind",)) for each in load_documents(text, file))


def _patched(bodies: Json, patches: Sequence[Json]) -> tuple[Json, list[Json]]:
    bodies, added = dict(bodies), []
    for patch in patches:
        meant = Resource.of(patch)
        found = [
            number
            for number, body in bodies.items()
            if (lookup(body, ("kind",)), lookup(body, ("metadata", "name"))) == (meant.kind, meant.name)
            and len({lookup(each, ("metadata", "namespace")) for each in (body, patch)} - {None}) < 2
        ]
        if len(found) > 1:
            raise EditError(f"{meant.ref} is there more than once. Give its namespace, or edit its file")
        if found:
            bodies[found[0]] = _merge(bodies[found[0]], patch)
        elif "$patch" not in patch:
            added.append(patch)
    return bodies, added


def _merge(old: Any, patch: Any) -> Any:
    """As kubectl's strategic merge does it, where every list of named items merges by name."""
    if isinstance(patch, dict):
        if patch.get("$patch") == "delete":
            return ABSENT
        below = old if isinstance(old, dict) and patch.get("$patch") != "replace" else {}
        both = below | {name: _merge(below.get(name), value) for name, value in patch.items() if name != "$patch"}
        return {name: value for name, value in both.items() if value is not ABSENT and patch.get(name, 0) is not None}
    if isinstance(old, list) and isinstance(patch, list) and patch:
        names = [[lookup(item, ("name",)) for item in side] for side in (old, patch)]
        if all(isinstance(name, str) and side.count(name) == 1 for side in names for name in side):
            items = dict(zip(names[0], old, strict=True))
            items |= {item["name"]: _merge(items.get(item["name"]), item) for item in patch}
            return [item for item in items.values() if item is not ABSENT]
    return patch


def _beside(workload: Resource) -> dict[str, object]:
    """Values with which the chart `app` makes objects for this workload."""
    port = next((port["containerPort"] for each in containers(workload) for port in each.ports), 80)
    target = {"kind": workload.kind, "labels": workload.map("spec", "selector", "matchLabels") or pod_labels(workload)}
    target |= {"namespace": workload.get("metadata", "namespace") or ""}
    target |= {"account": workload.get(*spec_path(workload), "serviceAccountName") or "default"}
    return {"name": workload.name, "port": port, "existing": target, "service": {"enabled": False}}


def _copy(chart: Path, folder: Path) -> str:
    if chart.is_file():
        return Path(shutil.copy(chart, folder / "chart.tgz")).name
    if not (chart / "Chart.yaml").is_file():
        why = "it has no Chart.yaml" if chart.exists() else "it is not there"
        raise InputError(f"{chart} is not a Helm chart: {why}")
    for name, data in Chart.at(Tree(chart.resolve()), ".").files.items():
        (folder / "chart" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "chart" / name).write_bytes(data)
    return "chart"


def _comment_lines(reasons: Iterable[str], margin: str = "") -> str:
    printable = ("".join(filter(str.isprintable, " ".join(why.split()))) for why in dict.fromkeys(reasons))
    return "".join(f"{margin}# {why[:_COMMENT_CHARACTERS]}\n" for why in printable)


def _commented(text: str, reasons: Mapping[tuple[int, FieldPath], str]) -> str:
    """Each reason goes above the line of its key, by document and path. JSON can hold none."""
    found, lines = documents(text, VALUES), text.split("\n")
    if text.lstrip().startswith("{"):
        return text
    above: dict[int, list[str]] = {}
    for (index, path), why in reasons.items():
        above.setdefault((found[index].locate(path).line or 1) - 1, []).append(why)
    for number, whys in above.items():
        line = lines[number]
        comment = _comment_lines(whys, line[: len(line) - len(line.lstrip())])
        lines[number] = line if text.split("\n")[number - 1] + "\n" == comment else comment + line
    result = "\n".join(lines)
    is_unharmed = [each.data() for each in documents(result, VALUES)] == [each.data() for each in found]
    return result if is_unharmed else text
