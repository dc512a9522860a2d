"""A chart in the repo with its values files, and the values in them that the chart never reads."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.changes import steps_between, with_value
from lads._sources.helm_charts import Chart, referenced
from lads._sources.helm_rendering import Install, local_chart
from lads._sources.helm_tracing import Guesser, values_creating, values_for
from lads._sources.tree import Tree, folder_of, is_encrypted, is_inside, is_yaml, joined
from lads._sources.units import Change, IgnoredValue, Rendering, Setting, Unchecked, Unit
from lads._values.edits import SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, lookup, starts_with
from lads._values.results import Violation

_TEMPLATE_LINE = re.compile(r"[\w.-]+/((?:charts|templates)/[\w./-]+)(?::(\d+))?")

_MAX_RENDERS = 30


@dataclass(frozen=True)
class Release(Unit):
    """Edits go to the last values file, which is the environment's own. With none, they go to the chart's."""

    chart: str
    values: tuple[str, ...]
    name: str
    setting: Setting

    @property
    def label(self) -> str:
        return f"{self.chart} with {', '.join(self.values)}" if self.values else self.chart

    def render(self, tree: Tree) -> Rendering:
        files = self._files(tree)
        if missing := [file for file in self.values if not tree.is_file(file)]:
            raise InputError(f"the release of {self.chart} needs its values file {missing[0]}")
        violations = [v for file in files for document in tree.documents(file) for v in document.violations()]
        unchecked = tuple(
            Unchecked(file, "it is encrypted with SOPS", file) for file in self.values if file not in files
        )
        if any(violation.code == "yaml-syntax" for violation in violations):
            return Rendering((), files, tuple(violations), unchecked, inputs=(self.chart,))
        for file in files:
            if any(not isinstance(document.data(), dict) for document in tree.documents(file)):
                violation = Violation("render-failed", "values must be a map", location=Location(file, 1))
                return Rendering((), files, (violation,), unchecked, inputs=(self.chart,))
        rendered, (chart, doubts) = self._install(tree).render(), self._chart(tree)
        unchecked += tuple(Unchecked(f"a dependency of {self.chart}", doubt, self.chart) for doubt in doubts)
        unchecked += (Unchecked(self.chart, rendered.doubt, self.chart),) if rendered.doubt else ()
        # Without its dependencies a sound chart may fail too.
        if rendered.complaint and doubts:
            unchecked += (Unchecked(self.chart, f"it did not render: {rendered.complaint}", self.chart),)
        elif rendered.complaint:
            violations.append(
                Violation("render-failed", rendered.complaint, location=self._blamed(tree, rendered.complaint))
            )
        return Rendering(rendered.objects, files, tuple(violations), unchecked, (chart,))

    def locate(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> Location | None:
        install = self._install(tree)
        template = install.render().templates[index]
        key = Guesser(install.chart, install.values, resource, template).likely_key(path) if path else None
        if key and (found := located_in_files(tree, (joined(self.chart, "values.yaml"), *self._files(tree)), key)):
            return found
        return Location(file if tree.is_file(file := joined(self.chart, template)) else self.chart)

    def files_behind(self, tree: Tree, index: int, resource: Resource) -> list[str]:
        install = self._install(tree)
        return [*self.values[::-1], *install.chart.files_behind(tree, install.render().templates[index])]

    def changed(self, tree: Tree, change: Change) -> Tree:
        return self._with_own(tree, values_for(self._install(tree), change.index, change.wanted))

    def created(self, tree: Tree, resource: Resource) -> Tree:
        return self._with_own(tree, values_creating(self._install(tree), resource))

    def ignored_values(self, tree: Tree) -> Iterator[IgnoredValue]:
        rendering = self.render(tree)
        if self.values and rendering.objects and not self._chart(tree)[1]:
            yield from ignored_in_files(tree, self._files(tree), self._install(tree))

    def other_environments(self, tree: Tree) -> Iterator["Release"]:
        """Each other values file takes the place of this release's last."""
        shared = self.values[:-1]
        if any(file in shared or is_inside(file, self.chart) for file in tree.changes.keys() - self.values[-1:]):
            for file in values_files_for(self.setting, self.chart):
                if file not in self.values:
                    yield replace(self, values=(*shared, file))

    def _files(self, tree: Tree) -> tuple[str, ...]:
        files = self.values or (tree.resolve("values.yaml", self.chart),)
        return tuple(file for file in files if tree.is_file(file) and not is_encrypted(tree.text(file)))

    def _chart(self, tree: Tree) -> tuple[Chart, tuple[str, ...]]:
        return local_chart(self.setting, tree, self.chart)

    def _install(self, tree: Tree) -> Install:
        *below, own = [layer for file in self._files(tree) for layer in layers_in(tree, file)] or [{}]
        chart, _ = self._chart(tree)
        return Install(
            self.setting, chart, self.name, self.setting.namespace, own, below, owns_defaults=not self.values
        )

    def _with_own(self, tree: Tree, own: Json) -> Tree:
        files = self._files(tree)
        if not files:
            raise EditError(f"{self.label} has no values file that may be edited")
        return with_own_values(tree, files, self._install(tree).own, own)

    def _blamed(self, tree: Tree, complaint: str) -> Location:
        """The template that the complaint names, or else the values."""
        for found in _TEMPLATE_LINE.finditer(complaint):
            if tree.is_file(file := joined(self.chart, found[1])):
                return Location(file, int(found[2]) if found[2] else None)
        return Location((self._files(tree) or (self.chart,))[-1])


def layers_in(tree: Tree, file: str) -> list[Json]:
    return [data for document in tree.documents(file) if isinstance(data := document.data(), dict)] or [{}]


def located_in_files(tree: Tree, files: Sequence[str], key: FieldPath) -> Location | None:
    parsed = [document for file in files if tree.is_file(file) for document in tree.documents(file)]
    return next((doc.locate(key) for doc in reversed(parsed) if lookup(doc.data(), key, ABSENT) is not ABSENT), None)


def ignored_in_files(tree: Tree, files: Sequence[str], install: Install) -> Iterator[IgnoredValue]:
    for document in (document for file in files for document in tree.documents(file)):
        values = document.data()
        for key in unread(install, values) if isinstance(values, dict) else ():
            field = SourceField(document.file, key, document.index)
            yield IgnoredValue(field, lookup(values, key), document.locate(key), known_keys(install))


def with_own_values(tree: Tree, files: Sequence[str], old: Json, new: Json) -> Tree:
    for step in steps_between(old, new):
        tree.check_not_owned(located_in_files(tree, files, step.path))
    return tree.with_data(files[-1], max(len(tree.documents(files[-1])) - 1, 0), new)


def values_files_for(setting: Setting, chart: str) -> Iterator[str]:
    """Files under the root whose top keys are mostly this chart's, and that belong to no other chart."""
    tree = setting.opened
    loaded, _ = local_chart(setting, tree, chart)
    keys = {*loaded.defaults, *(key[0] for key in loaded.references if key)}
    charts = [folder_of(file) for file in setting.all_files if posixpath.basename(file) == "Chart.yaml"]
    for file in filter(is_yaml, setting.all_files):
        inner = posixpath.relpath(file, chart)
        foreign = any(is_inside(file, other) for other in charts if not is_inside(chart, other))
        if foreign or re.match(r"(templates|crds)/|(Chart|values)\.yaml$|values\.schema\.json$", inner):
            continue
        with contextlib.suppress(InputError):
            if not re.search(r"^apiVersion:", tree.text(file), re.MULTILINE):
                layer = layers_in(tree, file)[0]
                if layer and 2 * len(keys & layer.keys()) >= len(layer) and not is_encrypted(tree.text(file)):
                    yield file


def settings_in(values: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """The leaves of a values file. A list is one leaf, as Helm sets it whole."""
    if isinstance(values, dict) and (values or not path):
        for key, child in values.items():
            yield from settings_in(child, (*path, key))
    else:
        yield path, values


def known_keys(install: Install) -> tuple[FieldPath, ...]:
    """The chart's own leaves: those with defaults, and those that only its templates name."""
    keys = [key for key, _ in settings_in(install.chart.defaults)]
    named = sorted(install.chart.references, key=str)
    unset = (key for key in named if key and lookup(install.chart.defaults, key, ABSENT) is ABSENT)
    return (*keys, *(key for key in unset if not any(other != key and starts_with(other, key) for other in named)))


def unread(install: Install, layer: Json) -> list[FieldPath]:
    """No template names them, and changing them changes nothing. A key of a feature that is off counts as read."""
    references = {*install.chart.references, *referenced(str(install.values))}
    suspects = [
        key
        for key, value in settings_in(layer)
        if value not in (None, {}) and key[0] != "global" and not _may_be_read(install, references, key)
    ]
    before = install.render().objects if suspects else ()
    found: list[FieldPath] = []
    groups = [suspects] if before else []
    for _ in range(_MAX_RENDERS):
        if not groups:
            break
        group = groups.pop()
        if _changed(install, layer, group).render().objects == before:
            found += group
        elif len(group) > 1:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    return found


def _may_be_read(install: Install, references: set[FieldPath], key: FieldPath) -> bool:
    if any(starts_with(reference, key) for reference in references):
        return True
    if not any(key[:length] in references for length in range(len(key))):
        return False
    # A map above it is handed on whole, so only a key that is unheard of is suspect.
    known = max(n for n in range(len(key) + 1) if lookup(install.chart.defaults, key[:n], ABSENT) is not ABSENT)
    if known == len(key) or (known and not lookup(install.chart.defaults, key[:known])):
        return True
    word = re.compile(rf"""[."']{re.escape(str(key[known]))}\b""")
    return any(word.search(text) for name, text in install.chart.templates.items() if not name.endswith("values.yaml"))


def _changed(install: Install, layer: Json, keys: list[FieldPath]) -> Install:
    changes: Json = {}
    for key in keys:
        value = lookup(layer, key)
        other = not value if isinstance(value, bool) else value + 1 if isinstance(value, int | float) else f"{value}x"
        changes = with_value(changes, key, other)
    return replace(install, above=(*install.above, changes))
