"""The kustomizations that make up an overlay, and the checked copy of their files that Kustomize is given."""

import functools
import json
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from lads._clients.git import fetched, files_at
from lads._clients.network import without_credentials
from lads._sources.changes import with_value
from lads._sources.tree import MAX_FILE_BYTES, Tree, is_inside, joined
from lads._sources.units import Context, Unchecked
from lads._sources.yaml_documents import Document, documents
from lads._sources.yaml_writer import as_json
from lads._values.errors import InputError, ServiceError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, leaves, lookup
from lads._values.results import Violation

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MAX_LAYERS = 2000
_MAX_REMOTE_DEPTH = 4
_NOT_RUN = "lads runs Kustomize without plugins and Helm"
_DEFINITION = re.compile(rb"kind\W+CustomResourceDefinition")
_Reason = tuple[str, str]

_RESOURCES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_PATCHES = ("patchesStrategicMerge", "patches")
_RAW = ("files", "envs", "env")
_INFLATION = ("helmcharts", "helmchartinflationgenerator")
# Where a kustomization or a built-in plugin's settings name a file. Kustomize reads these keys in any letter case.
_FILE_KEYS = {
    *((key,) for key in (*_RESOURCES, *_PLUGINS, *_RAW, "crds", "configurations", "patchesstrategicmerge")),
    *((key,) for key in ("patches", "path", "paths", "targetfilepath")),
    *((key, "path") for key in ("patches", "patchesjson6902", "replacements", "openapi")),
    *((generator, key) for generator in ("configmapgenerator", "secretgenerator") for key in _RAW),
}
_REMOTE = re.compile(r"://|^git::|^[\w.-]+@[\w.-]+[:/]|^(?i:github\.com)[:/]")

_MAX_REDIRECTS = 5
_SECONDS = 60
_REPOSITORY = re.compile(r"(\w+://[^/]+/)(.+?(?=//)|.*?_git/[^/]+|.+?\.git(?=/|$)|[^/]+/[^/]+)/*(.*)")


@dataclass(eq=False)
class Layer:
    """One kustomization. `below` holds its resource files and the layers that it includes, in their order."""

    folder: str
    file: str
    document: Document | None
    data: Json
    below: list["Layer | str"] = field(default_factory=list)

    @property
    def is_component(self) -> bool:
        return self.data.get("kind") == "Component"

    def entries(self, key: str) -> list[tuple[int, Json]]:
        items = self.data.get(key)
        return [(i, item) for i, item in enumerate(items if isinstance(items, list) else ()) if isinstance(item, dict)]

    def locate(self, path: FieldPath) -> Location:
        return self.document.locate(path) if self.document else Location(self.file)

    def with_value(self, tree: Tree, path: FieldPath, value: Any) -> Tree:
        return tree.with_data(self.file, 0, with_value(self.data, path, value))

    def with_item(self, tree: Tree, path: FieldPath, item: Any) -> Tree:
        return self.with_value(tree, path, [*(lookup(self.data, path) or ()), item])


def kustomization_in(tree: Tree, folder: str) -> str | None:
    return next((file for name in FILE_NAMES if tree.is_file(file := joined(folder, name))), None)


class Stack:
    """An overlay with all it includes. Plugins, and remotes that cannot be had, are `left_out` of `copy`.

    Files of resources are `unparsed`: Kustomize is left to find out whether one is broken. With no `context`, nothing
    is fetched. `depth` counts the remotes that led here.
    """

    def __init__(self, tree: Tree, folder: str, context: Context | None = None, depth: int = 0) -> None:
        self.tree, self._context, self._depth = tree, context, depth
        self.copy: dict[str, bytes] = {}
        self.files: dict[str, None] = {}
        self.violations: list[Violation] = []
        self.left_out: list[Unchecked] = []
        self.missing: list[str] = []
        self.unparsed: list[str] = []
        self.reads_files_above = False
        self.layers: list[Layer] = []
        self._mounts: dict[str, str] = {}
        self.top = self._layer(folder, ())

    def copy_for(self, changed: frozenset[str]) -> dict[str, bytes]:
        """Without the definitions that the changed files cannot reach, which often take most of a build's time."""
        plain, touched = set(self.unparsed), changed & self.files.keys()
        is_patched = any(_DEFINITION.search(data) for name, data in self.copy.items() if name not in plain)
        if not touched or touched - plain or is_patched:
            return self.copy
        spared = (name for name in plain - touched if _holds_only_definitions(self.copy[name]))
        return self.copy | dict.fromkeys(spared, b"")

    def lenient(self) -> tuple[dict[str, bytes], list[Violation]]:
        """A copy that may build where `copy` does not, and all that is wrong in the files.

        It lacks the documents that do not parse. If a base is left out, its patches may find nothing.
        """
        copy, violations = dict(self.copy), list(self.violations)
        for name in self.unparsed:
            copy[name], more = _sound_part(self.tree, self.tree.resolve(name))
            violations += more
        for layer in self.layers if self.left_out else ():
            if layer.document and (file := kustomization_in(self.tree, layer.folder)):
                copy[file] = as_json(self._with_targets(layer, json.loads(copy[file])))
        return copy, list(dict.fromkeys(violations))

    def _with_targets(self, layer: Layer, data: Json) -> Json:
        """Kustomize refuses a patch that finds nothing, unless it has a target."""
        older, newer = (data[key] if isinstance(data.get(key), list) else None for key in _PATCHES)
        patches = []
        for entry in (*({"path" if "\n" not in str(each) else "patch": each} for each in older or ()), *(newer or ())):
            file = self.copy.get(joined(layer.folder, str(lookup(entry, ("path",)))), b"")
            parsed = documents(str(lookup(entry, ("patch",)) or file.decode(errors="replace")), layer.file)
            if lookup(entry, ("target",)) or not parsed:
                patches.append(entry)
                continue
            for document in parsed:
                ref = Resource.of(body if isinstance(body := document.data(), dict) else {}).ref
                patches.append({"patch": json.dumps(body), "target": {"kind": ref.kind, "name": ref.name}})
        return data | {"patchesStrategicMerge": [], "patches": patches}

    def _layer(self, folder: str, above: tuple[str, ...]) -> Layer:
        name = kustomization_in(self.tree, folder) or joined(folder, FILE_NAMES[0])
        parsed = self._add_yaml(name)
        document = parsed[0] if parsed and isinstance(parsed[0].data(), dict) else None
        layer = Layer(folder, self.tree.resolve(name), document, document.data() if document else {})
        self.layers.append(layer)
        if len(self.layers) > _MAX_LAYERS:
            raise InputError(f"{self.layers[0].file} includes over {_MAX_LAYERS:,} layers, which is the limit")
        dropped: list[FieldPath] = [(key,) for key in layer.data if key.casefold() in _INFLATION and layer.data[key]]
        self.left_out += [Unchecked(f"{key} in {layer.file}", _NOT_RUN, layer.file) for (key,) in dropped]
        kept = layer.data
        for path, keys, target in _references(layer.data):
            if _REMOTE.search(target) and "\n" not in target and keys[-1] in _RESOURCES:
                reason = self._mount(layer, target)
                kept = with_value(kept, path, posixpath.relpath(self._mounts.get(target, "."), folder))
            else:
                reason = self._follow(layer, keys, target, (*above, folder))
            if reason:
                self.left_out.append(Unchecked(f"{reason[0]} in {layer.file}", reason[1], layer.file))
                dropped.append(path[:2])
        for path in reversed(dict.fromkeys(dropped)):
            kept = with_value(kept, path, ABSENT)
        if document:
            # Kustomize gets what was checked here, so no difference between two parsers can hide a path.
            self.copy[name] = as_json({"resources": [], **kept} if dropped else kept)
        return layer

    def _mount(self, layer: Layer, target: str) -> _Reason | None:
        """Adds a remote base or file to the copy, checked like the repo's own."""
        what = f"the remote {_shown(target)}"
        if not self._context or self._depth >= _MAX_REMOTE_DEPTH:
            return what, "it is not fetched"
        if isinstance(found := _remote(self._context, target), str):
            return what, f"it is not fetched, since {found}"
        files, path = found
        tree, home = Tree(Path(os.devnull), files, sealed=True), joined(layer.folder, f".remote-{len(self._mounts)}")
        try:
            if tree.is_file(path := tree.resolve(path)):
                self.copy[joined(home, path)] = tree.data(path)
            else:
                inner = Stack(tree, path, self._context, self._depth + 1)
                self.copy |= {joined(home, name): data for name, data in inner.copy.items()}
                self.left_out += [replace(each, file=layer.file) for each in inner.left_out]
                self.reads_files_above |= inner.reads_files_above
        except InputError as error:
            return what, str(error)
        self._mounts[target] = joined(home, path)
        return None

    def _follow(self, layer: Layer, keys: tuple[str, ...], target: str, above: tuple[str, ...]) -> _Reason | None:
        """Adds what a reference names to the copy, or says what is left out and why."""
        tree, key = self.tree, keys[-1]
        if key in (*_PLUGINS, "patchesstrategicmerge") and ("\n" in target or target.startswith("{")):
            return self._plugins(layer, documents(target, layer.file), above) if key in _PLUGINS else None
        if _REMOTE.search(target):
            return f"the remote {_shown(target)}", "only remote resources, bases and components are fetched"
        name = joined(layer.folder, target)
        if posixpath.isabs(name) or is_inside(name, ".."):
            raise InputError(f"{layer.file} names {target}, which is outside {tree.root}. Name a wider --repo")
        if tree.is_folder(real := tree.resolve(name)):
            if key in _PLUGINS:
                return f"the plugin folder {target}", _NOT_RUN
            if key in _RESOURCES and name not in above and kustomization_in(tree, name):
                layer.below.append(self._layer(name, above))
            else:
                self.missing += [joined(real, file) for file in FILE_NAMES]
            self.copy.setdefault(joined(name, ".keep"), b"")
        elif not tree.is_file(real):
            self.missing.append(real)
        else:
            self.reads_files_above |= not is_inside(name, layer.folder)
            if key in _RAW:
                self.files[real], self.copy[name] = None, tree.data(real)
            elif key in _RESOURCES:
                self.files[real], self.copy[name] = None, tree.text(real).encode()
                self.unparsed.append(name)
                layer.below.append(real)
            else:
                parsed = self._add_yaml(name)
                return self._plugins(layer, parsed, above) if key in _PLUGINS else None
        return None

    def _plugins(self, layer: Layer, parsed: list[Document], above: tuple[str, ...]) -> _Reason | None:
        for settings in (document.data() for document in parsed):
            kind = str(lookup(settings, ("kind",)))
            if lookup(settings, ("apiVersion",)) != "builtin" or kind.startswith("Helm"):
                return f"the plugin {kind}", _NOT_RUN
            for _, keys, target in _references(settings):
                if keys[-1] not in _PLUGINS and (reason := self._follow(layer, keys, target, above)):
                    return reason
        return None

    def _add_yaml(self, name: str) -> list[Document]:
        file = self.tree.resolve(name)
        self.copy[name], violations = _sound_part(self.tree, file)
        self.violations += violations
        self.files[file] = None
        return self.tree.documents(file)


def _sound_part(tree: Tree, file: str) -> tuple[bytes, list[Violation]]:
    """Without the documents that do not parse, so that the rest still renders."""
    if not (violations := tree.violations(file)):
        return tree.text(file).encode(), []
    return b"\n---\n".join(as_json(document.data()) for document in tree.documents(file) if document.root), violations


def _holds_only_definitions(data: bytes) -> bool:
    return 0 < (b"\n" + data).count(b"\nkind:") == (b"\n" + data).count(b"\nkind: CustomResourceDefinition")


def _shown(url: str) -> str:
    """A query may hold a token."""
    return re.sub(r"\?(?!ref=[\w./-]+$).*", "", without_credentials(url))


def _references(data: Any) -> Iterator[tuple[FieldPath, tuple[str, ...], str]]:
    for path, value in leaves(data):
        keys = tuple(step.casefold() for step in path if isinstance(step, str))
        if keys in _FILE_KEYS and isinstance(value, str) and value:
            yield path, keys, value.split("=", 1)[-1] if keys[-1] == "files" else value


@functools.lru_cache(maxsize=32)
def _remote(context: Context, target: str) -> tuple[dict[str, bytes], str] | str:
    """The files, from a host that the user allows, and which of them is meant; or else why there are none."""
    url = re.sub(r"^(?i:github\.com)[:/]", "https://github.com/", target.removeprefix("git::"))
    address, _, query = re.sub(r"^([\w.-]+@[\w.-]+)[:/]", r"ssh://\1/", url).partition("?")
    revision = next((values[0] for key, values in parse_qs(query).items() if key in ("ref", "version")), "")
    parts = _REPOSITORY.fullmatch(address)
    try:
        _check_allowed(context, address)
        if not parts or (address.startswith("http") and not revision and re.search(r"\.(ya?ml|json)$", address)):
            return {"file.yaml": _downloaded(context, url)}, "file.yaml"
        files = _cloned(context, parts[1] + parts[2], revision or "HEAD")
        return (files, parts[3].strip("/") or ".") if files else "it holds no files"
    except (InputError, ServiceError) as error:
        return without_credentials(str(error))


def _check_allowed(context: Context, url: str) -> None:
    if not context.options.allows(url, ("http", "https", "ssh")):
        host = re.sub(r"^\w+://([^/]*@)?|[/?].*", "", url)
        raise InputError(f"{host or 'its host'} is not allowed with --chart-host")
    if context.cache.offline:
        raise InputError("--offline forbids it")


@functools.lru_cache(maxsize=8)
def _cloned(context: Context, url: str, revision: str) -> dict[str, bytes]:
    with fetched(context.cache, url, revision) as folder:
        return files_at(folder, "FETCH_HEAD")


def _downloaded(context: Context, url: str) -> bytes:
    import httpx

    try:
        for _ in range(_MAX_REDIRECTS):
            with httpx.stream("GET", url, timeout=_SECONDS) as response:
                if response.next_request:
                    _check_allowed(context, url := str(response.next_request.url))
                    continue
                if not response.is_success:
                    raise ServiceError(f"its server answered {response.status_code}")
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > MAX_FILE_BYTES:
                        raise InputError(f"it is over {MAX_FILE_BYTES // 1_000_000} MB, which is the limit")
                return bytes(data)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ServiceError(f"its server could not be reached: {error}") from error
    raise ServiceError("its server redirects too often")
