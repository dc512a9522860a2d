"""What Argo CD and Flux share: the repository as a controller sees it, and a release that an object declares."""

import contextlib
import functools
import re
from dataclasses import dataclass, field
from typing import Any

from lads._clients.git import Checkout, checkout_at
from lads._clients.network import without_credentials
from lads._sources.changes import holds, maps_in, same, scalar_text, steps_between, up_to_index, with_value
from lads._sources.helm_charts import Chart, merged, stacked
from lads._sources.helm_rendering import Install, fetch, local_chart
from lads._sources.splice import rewrite
from lads._sources.text import decode
from lads._sources.tree import Tree, folders_above, is_encrypted, is_inside, is_yaml, joined
from lads._sources.units import Context, ManifestFile
from lads._sources.yaml_documents import maps_of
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

    context: Context
    tree: Tree
    near: str

    @property
    def _tops(self) -> list[str]:
        """Paths start at the top of the Git repository, which may be any folder between the root and here."""
        return [*reversed(folders_above(self.near)), self.near]

    def find(self, path: str) -> str | None:
        path = joined(".", path.lstrip("/"))
        for top in self._tops:
            with contextlib.suppress(InputError):
                if self.tree.exists(found := self.tree.resolve(path, top)):
                    return found
        above = _checkout(self.context).folder
        return self.find(path.removeprefix(above)) if above and is_inside(path, above) else None

    def glob(self, pattern: str, *, folders: bool = False, deep: bool = False) -> list[str]:
        """Paths from the top, in the order of a walk. With `deep`, a `*` matches a slash too."""
        pattern = joined(".", pattern.lstrip("/"))
        matcher, start = pattern_of(pattern, deep), re.split(r"[*?\[{]", pattern)[0]
        for top in self._tops:
            above = "" if top == "." else f"{top}/"
            files = (file for file in (*self.context.all_files, *self.tree.changes) if file.startswith(above + start))
            paths = {file.removeprefix(above) for file in files if self.tree.changes.get(file, b"") is not None}
            if folders:
                paths = {folder for path in paths for folder in folders_above(path)[:-1]}
            if found := sorted(filter(matcher.fullmatch, paths), key=lambda path: path.split("/")):
                return found
        return []

    def is_own(self, url: object) -> bool | None:
        """None if it cannot be told: there is no remote, or this may be a fork, since nothing here names one."""
        if name_of(url) in _own_names(self.context):
            return True
        return False if url and _is_named(self.context) else None

    def doubt(self, url: object, revision: object) -> str:
        """Why the files here may not be the ones that a controller reads from there."""
        checkout, revision = _checkout(self.context), str(revision or "HEAD").removeprefix("refs/heads/")
        if url and _own_names(self.context) and not self.is_own(url):
            return f"it is read from {without_credentials(str(url))}, which is no remote of this checkout"
        is_usual = revision in ("HEAD", "main", "master", *checkout.branches)
        if not is_usual and (checkout.branches or _PINNED.fullmatch(revision)):
            return f"it is read at the revision {revision}, and not from the files that are checked out"
        return ""

    def objects_named(self, kind: str, name: str, namespace: str) -> list[tuple[str, Resource]]:
        """As written in any file, the nearest first. One with no namespace may get any from a kustomization."""
        words = ("kind: ConfigMap", '"ConfigMap"') if kind == "ConfigMap" else _CONTROLLERS
        found = [
            (file, resource)
            for file, objects in _objects_by_file(self.context, self.tree, words).items()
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


def controller_files(context: Context, tree: Tree) -> dict[str, tuple[Resource, ...]]:
    return _objects_by_file(context, tree, _CONTROLLERS)


@functools.lru_cache(maxsize=32)
def _objects_by_file(context: Context, tree: Tree, words: tuple[str, ...]) -> dict[str, tuple[Resource, ...]]:
    """Of the files that mention one of the words. After an edit, only the changed ones are read again."""
    is_opened = tree is context.opened
    known = {} if is_opened else _objects_by_file(context, context.opened, words)
    found = {file: objects for file, objects in known.items() if file not in tree.changes}
    for file in filter(is_yaml, context.all_files if is_opened else filter(tree.is_file, tree.changes)):
        with contextlib.suppress(InputError):
            if tree.mentions(file, words):
                found[file] = ManifestFile(file, context.namespace).render(tree).objects
    return found


@functools.lru_cache(maxsize=4)
def _checkout(context: Context) -> Checkout:
    return Checkout() if context.opened.sealed else checkout_at(context.opened.root)


@functools.lru_cache(maxsize=4)
def _own_names(context: Context) -> frozenset[str]:
    """A folder inside a checkout may be a copy of any repository."""
    checkout = _checkout(context)
    return frozenset(name_of(url) for url in checkout.remotes if ":" in url and not checkout.folder)


@functools.lru_cache(maxsize=4)
def _is_named(context: Context) -> bool:
    objects = (resource for objects in controller_files(context, context.opened).values() for resource in objects)
    urls = (value for resource in objects for path, value in leaves(resource.body) if path[-1] in ("url", "repoURL"))
    return bool(_own_names(context)) and any(name_of(url) in _own_names(context) for url in urls)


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
class DeclaredRelease:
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

    def install(self) -> Install | None:
        if not self.chart or self.violations:
            return None
        *below, own = self.below if self.files else [*self.below, {}]
        own, given = merged(own, self.inline), stacked(below)
        for setter in self.setters:
            # An index goes into the list of an earlier layer, which a later layer would replace.
            start = up_to_index(setter.key)
            if start and start != setter.key and not holds(own, start) and holds(given, start):
                own = with_value(own, start, lookup(given, start))
            if start:
                own = with_value(own, setter.key, setter.value)
        return Install(
            self.repository.context,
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
                text = scalar_text(step.new) if isinstance(step.new, str | int | float) else "null"
                body = with_value(body, place, text.replace("\\", "\\\\"))
        if not same(inline, self.inline):
            written = self.owner.get(*self.values_path)
            values = rewrite(written, "the values", 0, inline) if isinstance(written, str) else inline
            body = with_value(body, self.values_path, values)
        return body, in_file

    def fetch(self, repository: str, name: str, version: str) -> None:
        chart = fetch(self.repository.context, repository, name, version)
        self.chart = chart if chart.files else None
        self.doubts += chart.doubts

    def may_differ(self, what: str, url: object, revision: object) -> None:
        if doubt := self.repository.doubt(url, revision):
            self.doubts.append(f"{what} may differ: {doubt}")

    def fail(self, message: str, place: FieldPath) -> None:
        self.violations.append(Violation("render-failed", message, self.owner.ref, place))

    def set_literal(self, name: str, text: str) -> None:
        self.setters.append(Setter(name, re.sub(r"[\\{]", r"\\\g<0>", text), is_string=True))

    def load(self, folder: str) -> bool:
        """Takes a chart of the repo, if there is one."""
        tree = self.repository.tree
        if tree.is_file(joined(folder, "Chart.yaml")) or (folder.endswith(".tgz") and tree.is_file(folder)):
            self.chart_folder = folder
            self.chart = local_chart(self.repository.context, tree, folder)
            self.doubts += self.chart.doubts
        return bool(self.chart_folder)

    def add_file(self, file: str, editable: bool) -> None:
        tree = self.repository.tree
        self.inputs.append(file)
        if is_encrypted(tree.text(file)):
            self.doubts.append(f"the values file {file} is encrypted")
        elif broken := tree.violations(file):
            self.violations += broken
            self.files = [*self.files, file]
        else:
            self.below += tree.maps(file)
            self.files = [*self.files, file] if editable else []

    def add_chart_file(self, name: str) -> None:
        assert self.chart
        self.below.append(as_values(decode(self.chart.files[name], name)))
        self.files = []


def as_values(written: Any) -> Json:
    """A map, or the text of one."""
    with contextlib.suppress(InputError):
        return stacked(maps_of(written, "values") if isinstance(written, str) else maps_in([written]))
    return {}
