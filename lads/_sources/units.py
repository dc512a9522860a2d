"""What every kind of source can do: render, and trace a rendered field back to the files."""

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from lads._clients.cache import Cache
from lads._sources.helm.charts import Chart
from lads._sources.steps import steps_between
from lads._sources.tree import Tree, is_inside
from lads._values.checks import Violation
from lads._values.edits import Edit, SourceField
from lads._values.errors import EditError
from lads._values.objects import Location, Ref, Resource
from lads._values.paths import FieldPath, Json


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
class Setting:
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
        return Rendering(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def reads(self, file: str) -> bool:
        folders = (folder for chart in self.charts for folder in chart.folders)
        return file in self.files or any(is_inside(file, path) for path in (*self.inputs, *folders))


@dataclass(frozen=True)
class Change:
    """An edit of the object at `index` of a unit's rendering, and the body that it must give."""

    index: int
    resource: Resource
    path: FieldPath
    edit: Edit
    wanted: Json


class Unit(Protocol):
    """One thing that renders alone: a manifest, a Kustomize folder or a Helm release."""

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def label(self) -> str:
        """How people know it."""

    def render(self, tree: Tree) -> Rendering: ...

    def locate(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> Location | None: ...

    def changed(self, tree: Tree, change: Change) -> Tree:
        """Files that render as asked, which has been checked; else an EditError."""

    def created(self, tree: Tree, resource: Resource) -> Tree: ...

    def deleted(self, tree: Tree, index: int, resource: Resource) -> Tree:
        raise EditError(f"a chart or a generator makes {resource.ref}; change the value that makes it")

    def files_behind(self, tree: Tree, index: int, resource: Resource) -> Iterable[str]:
        """The most specific layer comes first."""

    def checked_change(self, tree: Tree, change: Change) -> Tree:
        """`changed`, unless something else owns the field, which an override from another file would defy too."""
        if "sops" in change.resource.body:
            raise EditError(f"{change.resource.ref} is encrypted with SOPS, and is never edited")
        for step in steps_between(change.resource.body, change.wanted):
            if isinstance(step.old, str):
                tree.check_not_owned(self.locate(tree, change.index, change.resource, step.path))
        return self.changed(tree, change)

    def source_field(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> SourceField | None:
        """Where a rendered field is written out as a field of a document."""
        return None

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
