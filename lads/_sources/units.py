"""What every kind of source can do: render, and trace a field back to the files. Plain manifests are the simplest."""

import functools
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from lads._clients.cache import Cache
from lads._sources.changes import steps_between
from lads._sources.helm_charts import Chart
from lads._sources.splice import append_document, without_document
from lads._sources.tree import Tree, folder_of, is_inside
from lads._sources.yaml_documents import Document, plain_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.edits import Edit, SourceField, edited
from lads._values.errors import EditError
from lads._values.objects import FieldPath, Json, Location, Ref, Resource
from lads._values.results import Violation

_LOOKS_LIKE_MANIFEST = re.compile(r"""(^|[{,])\s*["']?apiVersion["']?\s*:|^kind\s*:""", re.MULTILINE)
_SERVED_GROUP = re.compile(r"([a-z]+/|(?!.*(config|kubeadm)\.)[a-z.]+\.k8s\.io/)?v\d\w*")


@dataclass(frozen=True)
class SourceOptions:
    """`chart_dir` holds charts that the sources only name. `chart_hosts` are those that lads may fetch from.

    `deployed_charts` are the `helm.sh/chart` labels of live objects, which settle a version given as a range.
    """

    chart_dir: Path | None = None
    chart_hosts: tuple[str, ...] = ()
    kubernetes_version: str | None = None
    deployed_charts: tuple[str, ...] = ()

    def allows(self, url: str, schemes: Iterable[str]) -> bool:
        """An address that two parsers might read differently is refused."""
        found = re.match(r"(\w+)://(?:(?<=ssh://)\w[\w.-]*@)?((\w[\w.-]*|\[[0-9a-f:]+\])(?::\d+)?)(?:/|$)", url.lower())
        hosts = {host.lower() for host in self.chart_hosts}
        return bool(found and found[1] in schemes and {found[2], found[3].strip("[]")} & hosts)

    def for_live(self, objects: Iterable[Resource]) -> "SourceOptions":
        labels = (resource.labels.get(key) for resource in objects for key in ("helm.sh/chart", "chart"))
        return replace(self, deployed_charts=tuple(sorted({label for label in labels if isinstance(label, str)})))


@dataclass(frozen=True, eq=False)
class Context:
    """What all versions of a workspace share. `pinned` keeps the first of each value that a chart makes at random.

    If only what some `changed` files bear on is wanted, a rendering may lack other CustomResourceDefinitions.
    """

    opened: Tree
    namespace: str
    cache: Cache
    options: SourceOptions
    changed: frozenset[str] = frozenset()
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    pinned: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def all_files(self) -> tuple[str, ...]:
        """Everything under the root, for questions about the other environments."""
        return tuple(self.opened.walk(".", strict=False))


@dataclass(frozen=True)
class Unchecked:
    """What lads could not render as the cluster gets it, and why. `file` is the file or folder that has or names it.

    `refs` are the objects that it bears on, and None all those of its source. If it is `partial`, they still hold
    variables such as `${DOMAIN}`, and a value with one in it cannot be judged.
    """

    what: str
    why: str
    file: str
    refs: frozenset[Ref] | None = None
    partial: bool = False

    def __str__(self) -> str:
        return f"{self.what}: {self.why}"


@dataclass(frozen=True)
class IgnoredValue:
    """A value that the user set and the chart never reads. `known_keys` are the chart's own."""

    field: SourceField
    value: Any
    location: Location
    known_keys: tuple[FieldPath, ...]


@dataclass(frozen=True)
class Override:
    """A rendered leaf that a patch of this environment changes. `base_value` is ABSENT if the patch adds it.

    `field` is the leaf in a strategic patch, or the operation's map in a JSON patch; None if the patch is inline text.
    """

    ref: Ref
    path: FieldPath
    base_value: Any
    value: Any
    field: SourceField | None
    location: Location


@dataclass(frozen=True)
class Rendering:
    """`files` are those that a field may be traced to. `inputs` are the other files and folders that shape it."""

    objects: tuple[Resource, ...] = ()
    files: tuple[str, ...] = ()
    violations: tuple[Violation, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    charts: tuple[Chart, ...] = ()
    inputs: tuple[str, ...] = ()

    def __add__(self, other: "Rendering") -> "Rendering":
        return Rendering(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})

    def reads(self, file: str) -> bool:
        folders = (folder for chart in self.charts for folder in chart.folders)
        return file in self.files or is_inside(file, *self.inputs, *folders)


@dataclass(frozen=True, eq=False)
class Trace(ABC):
    """The way back to the files from `resource`, which is at `index` of what its source renders from `tree`."""

    tree: Tree
    index: int
    resource: Resource

    @abstractmethod
    def locate(self, path: FieldPath) -> Location | None: ...

    @abstractmethod
    def files(self) -> Iterable[str]:
        """The most specific layer comes first."""

    @abstractmethod
    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        """Files that have been checked to render `wanted`, which is the body with the edit made; else an EditError."""

    def edited(self, path: FieldPath, edit: Edit) -> Tree:
        """`changed`, unless something else owns the field, which an override from another file would defy too."""
        wanted = edited(self.resource.body, path, edit)
        if "sops" in self.resource.body:
            raise EditError(f"{self.resource.ref} is encrypted with SOPS, and is never edited")
        for step in steps_between(self.resource.body, wanted):
            if isinstance(step.old, str):
                self.tree.check_not_owned(self.locate(step.path))
        return self.changed(path, edit, wanted)

    def deleted(self) -> Tree:
        raise EditError(f"a chart or a generator makes {self.resource.ref}; change the value that makes it")

    def field(self, path: FieldPath) -> SourceField | None:
        """Where a rendered field is written out as a field of a document."""
        return None


class Unit(Protocol):
    """One thing that renders alone: a manifest, a Kustomize folder or a Helm release."""

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def label(self) -> str:
        """How people know it."""

    def render(self, tree: Tree) -> Rendering: ...

    def trace(self, tree: Tree, index: int, resource: Resource) -> Trace: ...

    def created(self, tree: Tree, resource: Resource) -> Tree: ...

    def overrides(self, tree: Tree) -> Iterator[Override]:
        yield from ()

    def ignored_values(self, tree: Tree) -> Iterator[IgnoredValue]:
        yield from ()

    def other_environments(self, tree: Tree) -> Iterator["Unit"]:
        """Those that are made from the same chart with other values."""
        yield from ()


def render_all(units: Sequence[Unit], tree: Tree) -> dict[Unit, Rendering]:
    """Side by side, since most of the time goes to waiting for Kustomize and Helm."""
    if len(units) < 2:
        return {unit: unit.render(tree) for unit in units}
    # The first fills the caches that all share.
    first, pool = units[0].render(tree), ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        return dict(zip(units, [first, *pool.map(lambda unit: unit.render(tree), units[1:])], strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class WrittenObject:
    """An object as it stands in a file. `prefix` is its path inside a List."""

    document: Document
    prefix: FieldPath
    body: Json

    def field(self, path: FieldPath) -> SourceField:
        return SourceField(self.document.file, (*self.prefix, *path), self.document.index)

    def locate(self, path: FieldPath) -> Location:
        return self.document.locate((*self.prefix, *path))

    def deleted(self, tree: Tree) -> Tree:
        """A file goes with its last document."""
        file = self.document.file
        if self.prefix:
            return tree.with_edit(self.field(()), Edit("remove", self.field(())))
        is_last = len(tree.documents(file)) == 1
        return tree.with_text(file, None if is_last else without_document(tree.text(file), self.document))


def written_objects(parsed: list[Document]) -> list[WrittenObject]:
    return [WrittenObject(document, *found) for document in parsed for found in _objects(document.data(), ())]


@functools.lru_cache(maxsize=64)
def _written_in(tree: Tree, file: str) -> list[WrittenObject]:
    return written_objects(tree.documents(file))


def _objects(data: Any, prefix: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    if not isinstance(data, dict):
        return
    if str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        for index, item in enumerate(data["items"]):
            yield from _objects(item, (*prefix, "items", index))
    elif _is_object(data):
        yield prefix, data


def _is_object(data: Json) -> bool:
    """One of the three top keys may be misspelt. Tools' own settings have a kind too, but no server takes them."""
    version, kind = str(data.get("apiVersion", "")), data.get("kind")
    if version.startswith(("kustomize.config.k8s.io/", "skaffold/")):
        return False
    if "metadata" in data:
        return bool(version or kind)
    return bool(kind and kind not in ("Config", "List") and (_SERVED_GROUP.fullmatch(version) or "spec" in data))


@dataclass(frozen=True)
class ManifestFile(Unit):
    """Unless the user `named` the file, a document that does not parse counts only if it looks like Kubernetes."""

    name: str
    namespace: str
    named: bool = False
    _renderings: dict[bytes, Rendering] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def label(self) -> str:
        return self.name

    def render(self, tree: Tree) -> Rendering:
        """A file is rendered to find it and again to open it. In a large repo, the parser's cache cannot span that."""
        if not tree.is_file(self.name):
            return Rendering(inputs=(self.name,))
        data = tree.data(self.name)
        if data not in self._renderings:
            self._renderings[data] = self._render(tree)
        return self._renderings[data]

    def _render(self, tree: Tree) -> Rendering:
        parsed = tree.documents(self.name)
        objects = tuple(Resource.of(written.body, self.namespace) for written in written_objects(parsed))
        is_manifest = objects or self.named or _LOOKS_LIKE_MANIFEST.search(tree.text(self.name))
        judged = (document for document in parsed if (is_manifest if document.error else objects))
        return Rendering(objects, (self.name,), tuple(found for document in judged for found in document.violations()))

    def trace(self, tree: Tree, index: int, resource: Resource) -> Trace:
        return _ManifestTrace(tree, index, resource, self.name)

    def created(self, tree: Tree, resource: Resource) -> Tree:
        text = tree.text(self.name) if tree.is_file(self.name) else ""
        if text.lstrip().startswith("{"):
            file = tree.free_name(folder_of(self.name), f"{resource.name}-{resource.kind}")
            return tree.with_text(file, to_yaml(resource.body))
        return tree.with_text(self.name, append_document(text, self.name, resource.body))


@dataclass(frozen=True, eq=False)
class _ManifestTrace(Trace):
    file: str

    @property
    def _written(self) -> WrittenObject:
        return _written_in(self.tree, self.file)[self.index]

    def locate(self, path: FieldPath) -> Location:
        return self._written.locate(path)

    def field(self, path: FieldPath) -> SourceField:
        return self._written.field(path)

    def files(self) -> list[str]:
        return [self.file]

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        if not _is_object(wanted):
            raise EditError("an object must keep its apiVersion, kind and metadata")
        return self.tree.with_edit(self.field(path), edit)

    def deleted(self) -> Tree:
        return self._written.deleted(self.tree)


def rendered_objects(text: str, namespace: str) -> Iterator[tuple[Resource, str]]:
    """The objects in a tool's output, each with the text of its document."""
    for part, data in plain_documents(text):
        yield from ((Resource.of(body, namespace), part) for _, body in _objects(data, ()))


@dataclass(frozen=True)
class Image:
    name: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def of(cls, reference: str) -> "Image":
        rest, _, digest = reference.partition("@")
        name, colon, tag = rest.rpartition(":")
        return cls(name, tag, digest) if colon and "/" not in tag else cls(rest, "", digest)

    def __str__(self) -> str:
        return self.name + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")
