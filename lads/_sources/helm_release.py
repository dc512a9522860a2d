"""A chart in the repo with its values files, and the values in them that the chart never reads."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.changes import steps_between, subtrees, up_to_index, with_value
from lads._sources.helm_charts import references_of
from lads._sources.helm_rendering import Install, local_chart
from lads._sources.helm_tracing import ValueGuesser, values_creating, values_for
from lads._sources.tree import Tree, folders_with, is_encrypted, is_inside, is_yaml, joined
from lads._sources.units import Context, IgnoredValue, Rendering, Trace, Unchecked, Unit
from lads._values.edits import Edit, SourceField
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
    context: Context

    @property
    def label(self) -> str:
        return f"{self.chart} with {', '.join(self.values)}" if self.values else self.chart

    def render(self, tree: Tree) -> Rendering:
        files = self.files(tree)
        if missing := [file for file in self.values if not tree.is_file(file)]:
            raise InputError(f"the release of {self.chart} needs its values file {missing[0]}")
        violations = [violation for file in files for violation in tree.violations(file)]
        unchecked = [Unchecked(file, "it is encrypted with SOPS", file) for file in self.values if file not in files]
        unrendered = Rendering((), files, tuple(violations), tuple(unchecked), inputs=(self.chart,))
        if any(violation.code == "yaml-syntax" for violation in violations):
            return unrendered
        for file in files:
            if any(not isinstance(document.data(), dict) for document in tree.documents(file)):
                violation = Violation("render-failed", "values must be a map", location=Location(file, 1))
                return replace(unrendered, violations=(violation,))
        install = self.install(tree)
        chart, rendered = install.chart, install.render()
        unchecked += [Unchecked(f"a dependency of {self.chart}", doubt, self.chart) for doubt in chart.doubts]
        unchecked += [Unchecked(self.chart, doubt, self.chart) for doubt in rendered.doubts]
        # Without its dependencies a sound chart may fail too.
        if (complaint := rendered.complaint) and chart.doubts:
            unchecked.append(Unchecked(self.chart, f"it did not render: {complaint}", self.chart))
        elif complaint:
            violations.append(Violation("render-failed", complaint, location=self._blamed(tree, complaint)))
        return Rendering(rendered.objects, files, tuple(violations), tuple(unchecked), (chart,))

    def _blamed(self, tree: Tree, complaint: str) -> Location:
        """The template that the complaint names, or else the values."""
        for found in _TEMPLATE_LINE.finditer(complaint):
            if tree.is_file(file := joined(self.chart, found[1])):
                return Location(file, int(found[2]) if found[2] else None)
        return Location((self.files(tree) or (self.chart,))[-1])

    def trace(self, tree: Tree, index: int, resource: Resource) -> Trace:
        return _ReleaseTrace(tree, index, resource, self)

    def created(self, tree: Tree, resource: Resource) -> Tree:
        return self.with_own(tree, values_creating(self.install(tree), resource))

    def ignored_values(self, tree: Tree) -> Iterator[IgnoredValue]:
        if self.values and self.render(tree).objects and not (install := self.install(tree)).chart.doubts:
            yield from ignored_in_files(tree, self.files(tree), install)

    def other_environments(self, tree: Tree) -> Iterator["Release"]:
        """Each other values file takes the place of this release's last."""
        shared = self.values[:-1]
        if any(file in shared or is_inside(file, self.chart) for file in tree.changes.keys() - self.values[-1:]):
            for file in values_files_for(self.context, self.chart):
                if file not in self.values:
                    yield replace(self, values=(*shared, file))

    def files(self, tree: Tree) -> tuple[str, ...]:
        files = self.values or (tree.resolve("values.yaml", self.chart),)
        return tuple(file for file in files if tree.is_file(file) and not is_encrypted(tree.text(file)))

    def install(self, tree: Tree) -> Install:
        *below, own = [layer for file in self.files(tree) for layer in tree.maps(file)] or [{}]
        chart, namespace = local_chart(self.context, tree, self.chart), self.context.namespace
        return Install(self.context, chart, self.name, namespace, own, below, owns_defaults=not self.values)

    def with_own(self, tree: Tree, own: Json) -> Tree:
        files = self.files(tree)
        if not files:
            raise EditError(f"{self.label} has no values file that may be edited")
        return with_own_values(tree, files, self.install(tree).own, own)


@dataclass(frozen=True, eq=False)
class _ReleaseTrace(Trace):
    release: Release

    def locate(self, path: FieldPath) -> Location:
        tree, chart, install = self.tree, self.release.chart, self.release.install(self.tree)
        key = ValueGuesser(install, self.index).likely_key(path) if path else ()
        if key and (found := located_in_files(tree, (joined(chart, "values.yaml"), *self.release.files(tree)), key)):
            return found
        template = joined(chart, install.render().templates[self.index])
        return Location(template if tree.is_file(template) else chart)

    def files(self) -> list[str]:
        return [*self.release.values[::-1], *self.release.install(self.tree).files_behind(self.tree, self.index)]

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        return self.release.with_own(self.tree, values_for(self.release.install(self.tree), self.index, wanted))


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


def values_files_for(context: Context, chart: str) -> Iterator[str]:
    """Files under the root whose top keys are mostly this chart's, and that belong to no other chart."""
    tree = context.opened
    loaded = local_chart(context, tree, chart)
    keys = {*loaded.defaults, *(key[0] for key in loaded.references if key)}
    others = [other for other in folders_with(context.all_files, "Chart.yaml") if not is_inside(chart, other)]
    for file in filter(is_yaml, context.all_files):
        inner = posixpath.relpath(file, chart)
        if is_inside(file, *others) or re.match(
            r"(templates|crds)/|(Chart|values)\.yaml$|values\.schema\.json$", inner
        ):
            continue
        with contextlib.suppress(InputError):
            if not re.search(r"^apiVersion:", tree.text(file), re.MULTILINE):
                layer = tree.maps(file)[0]
                if layer and 2 * len(keys & layer.keys()) >= len(layer) and not is_encrypted(tree.text(file)):
                    yield file


def settings_in(values: Json) -> list[tuple[FieldPath, Any]]:
    """The leaves of a values file. A list is one leaf, as Helm sets it whole."""
    keys = ((key, value) for key, value in subtrees(values) if key == up_to_index(key))
    return [(key, value) for key, value in keys if not (isinstance(value, dict) and value)]


def known_keys(install: Install) -> tuple[FieldPath, ...]:
    """The chart's own leaves: those with defaults, and those that only its templates name."""
    keys = [key for key, _ in settings_in(install.chart.defaults)]
    named = sorted(install.chart.references, key=str)
    unset = (key for key in named if key and lookup(install.chart.defaults, key, ABSENT) is ABSENT)
    return (*keys, *(key for key in unset if not any(other != key and starts_with(other, key) for other in named)))


def unread(install: Install, layer: Json) -> list[FieldPath]:
    """No template names them, and changing them changes nothing. A key of a feature that is off counts as read."""
    references = {*install.chart.references, *references_of(str(install.values))}
    given = (key for key, value in settings_in(layer) if value not in (None, {}) and key[0] != "global")
    suspects = [key for key in given if not _may_be_read(install, references, key)]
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
