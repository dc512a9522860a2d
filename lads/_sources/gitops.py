"""What Argo CD and Flux share: the repository as a controller sees it, and a release that an object declares."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from lads._clients.git import Checkout, checkout_at
from lads._clients.network import without_credentials
from lads._sources.changes import Step, holds, same, steps_between, with_value
from lads._sources.helm_charts import Chart, merged, stacked
from lads._sources.helm_release import layers_in
from lads._sources.helm_rendering import Install, fetch, local_chart
from lads._sources.splicing import rewrite
from lads._sources.text import decode
from lads._sources.tree import Tree, is_encrypted, is_inside, is_yaml, joined
from lads._sources.units import ManifestFile, Setting
from lads._sources.yaml_documents import documents
from lads._values.errors import InputError
from lads._values.objects import FieldPath, Json, Resource, leaves, lookup
from lads._values.results import Violation

_CONTROLLERS = ("toolkit.fluxcd.io/v", "argoproj.io/v")
_PINNED = re.compile(r"[0-9a-f]{7,64}|refs/tags/.*|[\^~<>=v ]*\d+\.[\dx*].*")
_GLOB = re.compile(r"\*\*/|\*\*|\*|\?|\[[^]]+\]|\{[^{}]*\}|.", re.DOTALL)

_KEY_PART = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")


@dataclass(frozen=True)
class Repository:
    """Seen from `near`, the file or folder that names a path."""

    setting: Setting
    tree: Tree
    near: str

    @property
    def _tops(self) -> list[str]:
        """Paths start at the top of the Git repository, which may be any folder between the root and here."""
        return [str(folder) for folder in reversed((PurePosixPath(self.near), *PurePosixPath(self.near).parents))]

    def find(self, path: str) -> str | None:
        path = joined(".", path.lstrip("/"))
        for top in self._tops:
            with contextlib.suppress(InputError):
                found = self.tree.resolve(path, top)
                if self.tree.is_file(found) or self.tree.is_folder(found):
                    return found
        above = _checkout(self.setting).folder
        return self.find(path.removeprefix(above)) if above and is_inside(path, above) else None

    def glob(self, pattern: str, *, folders: bool = False, deep: bool = False) -> list[str]:
        """Paths from the top, in the order of a walk. With `deep`, a `*` matches a slash too."""
        pattern = joined(".", pattern.lstrip("/"))
        matcher, start = pattern_of(pattern, deep), re.split(r"[*?\[{]", pattern)[0]
        for top in self._tops:
            above = "" if top == "." else f"{top}/"
            files = (file for file in (*self.setting.all_files, *self.tree.changes) if file.startswith(above + start))
            paths = {file.removeprefix(above) for file in files if self.tree.changes.get(file, b"") is not None}
            if folders:
                paths = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
            if found := sorted(filter(matcher.fullmatch, paths), key=lambda path: path.split("/")):
                return found
        return []

    def is_own(self, url: object) -> bool | None:
        """None if it cannot be told: there is no remote, or this may be a fork, since nothing here names one."""
        if name_of(url) in _own_names(self.setting):
            return True
        return False if url and _is_named(self.setting) else None

    def doubt(self, url: object, revision: object) -> str:
        """Why the files here may not be the ones that a controller reads from there."""
        checkout, revision = _checkout(self.setting), str(revision or "HEAD").removeprefix("refs/heads/")
        if url and _own_names(self.setting) and not self.is_own(url):
            return f"it is read from {without_credentials(str(url))}, which is no remote of this checkout"
        is_usual = revision in ("HEAD", "main", "master", *checkout.branches)
        if not is_usual and (checkout.branches or _PINNED.fullmatch(revision)):
            return f"it is read at the revision {revision}, and not from the files that are checked out"
        return ""

    def objects_named(self, kind: str, name: str, namespace: str) -> list[tuple[str, Resource]]:
        """As written in any file, the nearest first. One with no namespace may get any from a kustomization."""
        files = controller_files if kind != "ConfigMap" else _config_map_files
        found = [
            (file, resource)
            for file, objects in files(self.setting, self.tree).items()
            for resource in objects
            if (resource.kind, resource.name) == (kind, name)
            and (resource.get("metadata", "namespace") in (None, namespace) or not namespace)
        ]
        found = [pair for pair in found if pair[1].get("metadata", "namespace")] or found
        depths = {file: sum(is_inside(file, top) for top in self._tops) for file, _ in found}
        return [pair for pair in found if depths[pair[0]] == max(depths.values())]


def name_of(url: object) -> str:
    """The owner and name. One repository has many addresses, by protocol, alias and mirror."""
    return "/".join(re.split("[:/]", str(url).lower().rstrip("/").removesuffix(".git"))[-2:])


def pattern_of(glob: str, deep: bool = False) -> re.Pattern[str]:
    def translated(found: re.Match[str]) -> str:
        part, character = found[0], "." if deep else "[^/]"
        if len(part) > 2 and part[0] == "[":
            return "[" + re.sub("^!", "^", part[1:].replace("\\", "\\\\").replace("[", "\\["))
        if len(part) > 1 and part[0] == "{":
            return "(?:{})".format("|".join(pattern_of(each, deep).pattern for each in part[1:-1].split(",")))
        return {"**/": "(?:.*/)?", "**": ".*", "*": f"{character}*", "?": character}.get(part) or re.escape(part)

    try:
        return re.compile(_GLOB.sub(translated, glob))
    except re.error:
        return re.compile(re.escape(glob))


def controller_files(setting: Setting, tree: Tree) -> dict[str, tuple[Resource, ...]]:
    return _objects_by_file(setting, tree, _CONTROLLERS)


def _config_map_files(setting: Setting, tree: Tree) -> dict[str, tuple[Resource, ...]]:
    return _objects_by_file(setting, tree, ("kind: ConfigMap", '"ConfigMap"'))


@functools.lru_cache(maxsize=32)
def _objects_by_file(setting: Setting, tree: Tree, words: tuple[str, ...]) -> dict[str, tuple[Resource, ...]]:
    if tree is setting.opened:
        return dict(_read(setting, tree, setting.all_files, words))
    kept = _objects_by_file(setting, setting.opened, words).items()
    changed = tuple(filter(tree.is_file, tree.changes))
    return {file: found for file, found in kept if file not in tree.changes} | dict(
        _read(setting, tree, changed, words)
    )


def _read(
    setting: Setting, tree: Tree, files: tuple[str, ...], words: tuple[str, ...]
) -> Iterator[tuple[str, tuple[Resource, ...]]]:
    for file in filter(is_yaml, files):
        with contextlib.suppress(InputError):
            if tree.mentions(file, words):
                yield file, ManifestFile(file, setting.namespace).render(tree).objects


@functools.lru_cache(maxsize=4)
def _checkout(setting: Setting) -> Checkout:
    return Checkout() if setting.opened.sealed else checkout_at(setting.opened.root)


@functools.lru_cache(maxsize=4)
def _own_names(setting: Setting) -> frozenset[str]:
    """A folder inside a checkout may be a copy of any repository."""
    checkout = _checkout(setting)
    return frozenset(name_of(url) for url in checkout.remotes if ":" in url and not checkout.folder)


@functools.lru_cache(maxsize=4)
def _is_named(setting: Setting) -> bool:
    objects = (resource for objects in controller_files(setting, setting.opened).values() for resource in objects)
    urls = (value for resource in objects for path, value in leaves(resource.body) if path[-1] in ("url", "repoURL"))
    return bool(_own_names(setting)) and any(name_of(url) in _own_names(setting) for url in urls)


@dataclass(frozen=True)
class Setter:
    """One `helm --set`. `place` is where the owner has its text, if an edit may go there."""

    name: str
    text: str
    is_string: bool = False
    place: FieldPath | None = None

    @property
    def key(self) -> FieldPath:
        return tuple(int(index) if index else word.replace("\\", "") for index, word in _KEY_PART.findall(self.name))

    @property
    def value(self) -> Any:
        if self.text.startswith("{") and self.text.endswith("}"):
            return [self._typed(item) for item in re.split(r"(?<!\\),", self.text[1:-1])]
        return self._typed(self.text)

    def _typed(self, text: str) -> Any:
        text = re.sub(r"\\(.)", r"\1", text)
        if self.is_string:
            return text
        is_number = re.fullmatch(r"0|[-+]?[1-9]\d{0,17}", text)
        return int(text) if is_number else {"true": True, "false": False, "null": None}.get(text.lower(), text)


@dataclass
class Declared:
    """The layers are `below`, the last of `files`, the inline values at `values_path` of `owner`, and `setters`.

    `files` are the values files at the end of `below`, which edits may go to. `inputs` are all that were read.
    """

    repository: Repository
    owner: Resource
    release: str
    namespace: str
    values_path: FieldPath
    chart: Chart | None = None
    chart_folder: str = ""
    kubernetes_version: str | None = None
    api_versions: tuple[str, ...] = ()
    below: list[Json] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    setters: list[Setter] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)

    @property
    def inline(self) -> Json:
        return as_values(self.owner.get(*self.values_path))

    @functools.cached_property
    def install(self) -> Install | None:
        if not self.chart or self.violations:
            return None
        *below, own = self.below if self.files else [*self.below, {}]
        own, given = merged(own, self.inline), stacked(below)
        for setter in self.setters:
            # An index goes into the list of an earlier layer, which a later layer would replace.
            start = next((setter.key[:at] for at, step in enumerate(setter.key) if isinstance(step, int)), None)
            if start and not holds(own, start) and holds(given, start):
                own = with_value(own, start, lookup(given, start))
            if setter.key and isinstance(setter.key[0], str):
                own = with_value(own, setter.key, setter.value)
        return Install(
            self.repository.setting,
            self.chart,
            self.release,
            self.namespace,
            own,
            below,
            set_keys=tuple((*setter.key, *path) for setter in self.setters for path, _ in leaves(setter.value)),
            kubernetes_version=self.kubernetes_version,
            api_versions=self.api_versions,
        )

    def place_of(self, key: FieldPath) -> FieldPath | None:
        """Where in the owner a value is set. None if a values file sets it, or would."""
        if place := next((setter.place for setter in self.setters[::-1] if setter.key == key), None):
            return place
        is_in_file = self.files and not holds(self.inline, key) and (holds(self.below[-1], key) or not self.inline)
        return None if is_in_file else (*self.values_path, *key)

    def spread(self, old: Json, new: Json) -> tuple[Json, Json]:
        """The owner's body and the last values file, once the release's own values have gone from `old` to `new`."""
        body, inline, in_file = self.owner.body, self.inline, self.below[-1] if self.files else {}
        for step in steps_between(old, new):
            if (place := self.place_of(step.path)) is None:
                in_file = step.done_to(in_file)
            elif place == (*self.values_path, *step.path):
                inline = step.done_to(inline)
            else:
                body = with_value(body, place, _spelt(step))
        if not same(inline, self.inline):
            written = self.owner.get(*self.values_path)
            values = rewrite(written, "the values", 0, inline) if isinstance(written, str) else inline
            body = with_value(body, self.values_path, values)
        return body, in_file

    def fetch(self, repository: str, name: str, version: str) -> None:
        fetched = fetch(self.repository.setting, repository, name, version)
        self.chart = fetched.chart
        self.doubts += [fetched.doubt] if fetched.doubt else []

    def load(self, folder: str) -> bool:
        """Takes a chart of the repo, if there is one."""
        tree = self.repository.tree
        if tree.is_file(joined(folder, "Chart.yaml")) or (folder.endswith(".tgz") and tree.is_file(folder)):
            self.chart_folder = folder
            self.chart, doubts = local_chart(self.repository.setting, tree, folder)
            self.doubts += doubts
        return bool(self.chart_folder)

    def add_file(self, file: str, editable: bool) -> None:
        tree = self.repository.tree
        self.inputs.append(file)
        if is_encrypted(tree.text(file)):
            self.doubts.append(f"the values file {file} is encrypted")
        elif broken := [violation for document in tree.documents(file) for violation in document.violations()]:
            self.violations += broken
            self.files = [*self.files, file]
        else:
            self.below += layers_in(tree, file)
            self.files = [*self.files, file] if editable else []

    def add_chart_files(self, names: Sequence[str]) -> None:
        assert self.chart
        self.below += [as_values(decode(self.chart.files[name], name)) for name in names]
        self.files = []


def as_values(written: Any) -> Json:
    layers = [written]
    if isinstance(written, str):
        with contextlib.suppress(InputError):
            layers = [document.data() for document in documents(written, "values")]
    return stacked(layer for layer in layers if isinstance(layer, dict))


def syntax_errors(written: Any) -> Iterator[str]:
    for document in documents(written, "values") if isinstance(written, str) else ():
        if document.error:
            yield f"the values do not parse: {document.error}"


def strings(items: Any) -> list[str]:
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def _spelt(step: Step) -> str:
    if isinstance(step.new, str):
        return step.new.replace("\\", "\\\\")
    return str(step.new).lower() if isinstance(step.new, int | float) else "null"
