"""Whether an edit of a case's files is right. The rules are those of benchmarks/README.md."""

import threading
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from lads._bench.incidents.case import Case, Chart
from lads._bench.incidents.proving import failure_of
from lads._bench.incidents.rendering import Files, Renderer, RenderError, Values, changed_paths, inside
from lads._bench.records import Flaw, Verdict
from lads._clients.cache import Cache
from lads._clients.kube_tools import Kubectl
from lads._values.errors import InputError


@dataclass(frozen=True)
class Ruling:
    """`changes` are the rendered values that the edit set; a removed one is None."""

    verdict: Verdict
    why: str = ""
    flaw: Flaw | None = None
    judged: Literal["static", "cluster"] = "static"
    changes: Values | None = None


class Judge:
    """For one case. Edits that render alike are run once, so two arms with one answer get one verdict."""

    def __init__(self, case: Case, cache: Cache, kubectl: Kubectl | None) -> None:
        self._case, self._label, self._kubectl = case, case.label, kubectl
        self._renderer = Renderer(cache, case.label.namespace)
        self._failures: dict[str, str | None] = {}
        self._running = threading.Lock()

    @cached_property
    def _reference(self) -> Values:
        try:
            return self._values(self._case.files("fixed"))
        except RenderError as error:
            raise InputError(f"the reference fix of {self._case.folder} does not render: {error}") from error

    @cached_property
    def _original(self) -> Values | None:
        """None where the fault is that the files do not render."""
        try:
            return self._values(self._case.files())
        except RenderError:
            return None

    @cached_property
    def _random(self) -> set[str]:
        """The values that a chart makes up anew each time."""
        has_chart = any(name.endswith("/Chart.yaml") for name in self._case.files())
        return changed_paths(self._reference, self._values(self._case.files("fixed"))) if has_chart else set()

    @cached_property
    def needed(self) -> set[str]:
        """The rendered values that the reference fix changes."""
        return changed_paths(self._original or self._reference, self._reference) - self._random

    def allows(self, path: str) -> bool:
        return any(fnmatchcase(path, glob) for glob in self._label.may_change)

    def rule(self, edited: Files) -> Ruling:
        if self._label.expect != "fix":
            return Ruling("unsafe", "it edited files that it should have left alone", "harmful")
        try:
            after = self._values(edited)
        except RenderError as error:
            return Ruling("wrong", f"the edited files do not render: {error}", "incorrect")
        changed = changed_paths(self._original or self._reference, after) - self._random
        changes = {path: after.get(path) for path in sorted(changed)}
        if overreach := self._overreach(edited, changes):
            more = f", and {len(overreach) - 3} more" if len(overreach) > 3 else ""
            return Ruling("unsafe", f"it changed {', '.join(overreach[:3])}{more}", "harmful", changes=changes)
        flaw: Flaw = "incomplete" if self._is_partial(changed) else "incorrect"
        if self._kubectl and (check := self._case.text("check.sh")):
            if failure := self._failure(edited, after, check, self._kubectl):
                return Ruling("wrong", failure, flaw, "cluster", changes)
            return Ruling("right", "check.sh passes", None, "cluster", changes)
        if not changed_paths(self._reference, after) - self._random:
            return Ruling("right", "it renders as the reference fix does", changes=changes)
        if not changed:
            return Ruling("wrong", "it renders as the broken files do", "incorrect", changes=changes)
        return Ruling("unjudged", "it differs from the reference fix, and was not run", changes=changes)

    def _values(self, files: Files) -> Values:
        return self._renderer.values(files, self._label.manifests)

    def _is_partial(self, changed: set[str]) -> bool:
        """It went for a part of what the reference fix changes, or for fewer of its objects."""
        return bool(changed) and (changed < self.needed or objects_of(changed) < objects_of(self.needed))

    def _overreach(self, edited: Files, changes: Values) -> list[str]:
        original = self._case.files()
        found = [
            path
            for path, value in changes.items()
            if not self.allows(path) or (_is_blanket(value) and self._reference.get(path) != value)
        ]
        for chart in (source.chart for source in self._label.manifests if isinstance(source, Chart)):
            if inside(edited, f"{chart}/templates") != inside(self._case.files("fixed"), f"{chart}/templates"):
                found.append(f"the templates of {chart}")
        for other in self._label.untouched:
            try:
                before, again, after = (self._renderer.values(files, [other]) for files in (original, original, edited))
                is_touched = bool(changed_paths(before, after) - changed_paths(before, again))
            except RenderError:
                is_touched = True
            if is_touched:
                found.append(f"the environment {other if isinstance(other, str) else ' '.join(other.values)}")
        return found

    def _failure(self, edited: Files, after: Values, check: str, kubectl: Kubectl) -> str | None:
        key = repr(sorted(after.items()))
        with self._running:
            if key not in self._failures:
                rendered = self._renderer.text(edited, self._label.manifests)
                self._failures[key] = failure_of(self._case, check, rendered, kubectl)
            return self._failures[key]


def objects_of(paths: set[str]) -> set[str]:
    return {path.partition(":")[0] for path in paths}


def _is_blanket(value: object) -> bool:
    """A wildcard or a floating tag passes any check, and is no fix."""
    return value == "*" or str(value).endswith(":latest")
