"""What shapes a rendered object: the manifest or generator that it began as, and the patches laid over that."""

import base64
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lads._sources.changes import GENERATORS, DiffStep, with_value, without_hash
from lads._sources.kustomize_layers import Layer, Stack
from lads._sources.splice import rewrite, splice
from lads._sources.tree import Tree, Way, joined
from lads._sources.units import WrittenObject, written_objects
from lads._sources.yaml_documents import Document, documents
from lads._values.edits import Edit, SourceField
from lads._values.errors import EditError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, json_pointer, lookup

PATCH_KEYS = ("patchesStrategicMerge", "patches", "patchesJson6902")
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), ("name",)),
    "ports": ("containerPort", "port"),
    "volumeMounts": ("mountPath",),
    "hostAliases": ("ip",),
}


@dataclass(frozen=True)
class ObjectOrigin:
    """`names` runs from the first name to the rendered one, and `layers` from the first applied to the last."""

    kind: str
    names: tuple[str, ...]
    namespace: str = ""
    written: WrittenObject | None = None
    layers: tuple[Layer, ...] = ()

    def generators(self, *layers: Layer) -> Iterator[tuple[Layer, FieldPath, Json]]:
        """The entries of these layers that make the object or merge into it."""
        key = GENERATORS.get(self.kind, "")
        for layer in layers:
            yield from (
                (layer, (key, at), entry) for at, entry in layer.entries(key) if entry.get("name") in self.names
            )


def origins_of(stack: Stack) -> list[ObjectOrigin]:
    return _through(stack, stack.top, [])


def origin_of(origins: Sequence[ObjectOrigin], resource: Resource, top: Layer) -> ObjectOrigin:
    """Where a patch or plugin has renamed the object, the longest name inside the new one is taken."""
    name = without_hash(resource.kind, resource.name)
    return max(
        (origin for origin in origins if origin.kind == resource.kind and origin.names[0] in resource.name),
        key=lambda origin: (
            origin.names[-1] in (name, resource.name),
            origin.namespace == resource.ref.namespace,
            len(origin.names[0]),
        ),
        default=ObjectOrigin(resource.kind, (name,), layers=(top,)),
    )


def _through(stack: Stack, layer: Layer, inherited: list[ObjectOrigin]) -> list[ObjectOrigin]:
    found = list(inherited)
    for part in layer.below:
        if isinstance(part, str):
            for written in written_objects(stack.tree.documents(part)):
                ref = Resource.of(written.body, "").ref
                found.append(ObjectOrigin(ref.kind, (ref.name,), ref.namespace, written))
        elif not part.is_component:
            found += _through(stack, part, [])
    for kind, key in GENERATORS.items():
        fresh = (entry for _, entry in layer.entries(key) if entry.get("behavior") not in ("merge", "replace"))
        found += [ObjectOrigin(kind, (str(entry.get("name")),), str(entry.get("namespace", ""))) for entry in fresh]
    for part in layer.below:
        if isinstance(part, Layer) and part.is_component:
            found = _through(stack, part, found)
    return [_passed(origin, layer) for origin in found]


def _passed(origin: ObjectOrigin, layer: Layer) -> ObjectOrigin:
    name = origin.names[-1]
    if origin.kind not in ("Namespace", "CustomResourceDefinition", "APIService"):
        name = f"{layer.data.get('namePrefix') or ''}{name}{layer.data.get('nameSuffix') or ''}"
    namespace = str(layer.data.get("namespace") or origin.namespace)
    return replace(origin, names=(*origin.names, name), namespace=namespace, layers=(*origin.layers, layer))


@dataclass(frozen=True)
class Snippet:
    """If `holder` is given, `document` is read from the string at `string_path` of it."""

    document: Document
    holder: Document | None = None
    string_path: FieldPath = ()

    def data(self) -> Any:
        return self.document.data()

    def field(self, path: FieldPath) -> SourceField | None:
        return None if self.holder else SourceField(self.document.file, path, self.document.index)

    def locate(self, path: FieldPath) -> Location:
        inner = self.document.locate(path)
        if not self.holder:
            return inner
        outer = self.holder.locate(self.string_path)
        key_line = self.holder.text.split("\n")[(outer.line or 1) - self.holder.first_line]
        is_literal = key_line.partition(" #")[0].rstrip("+-0123456789 ").endswith("|")
        return Location(self.document.file, (outer.line or 0) + (inner.line or 0)) if is_literal else outer

    def with_data(self, tree: Tree, data: Any) -> Tree:
        return self._with_text(tree, rewrite(self._text(tree), self.document.file, self.document.index, data))

    def with_edit(self, tree: Tree, path: FieldPath, edit: Edit) -> Tree:
        return self._with_text(
            tree, splice(self._text(tree), SourceField(self.document.file, path, self.document.index), edit)
        )

    def _text(self, tree: Tree) -> str:
        return str(lookup(self.holder.data(), self.string_path)) if self.holder else tree.text(self.document.file)

    def _with_text(self, tree: Tree, text: str) -> Tree:
        if not self.holder:
            return tree.with_text(self.document.file, text)
        place = SourceField(self.document.file, self.string_path, self.holder.index)
        return tree.with_edit(place, Edit("set", place, text))


@dataclass(frozen=True)
class Patch:
    layer: Layer
    snippet: Snippet
    target: Json

    @property
    def is_json(self) -> bool:
        return isinstance(self.snippet.data(), list)

    def applies_to(self, origin: ObjectOrigin, resource: Resource) -> bool:
        data = self.snippet.data()
        if not self.target:
            return lookup(data, ("kind",)) == origin.kind and lookup(data, ("metadata", "name")) in origin.names
        selector = (term.strip().split("=") for term in str(self.target.get("labelSelector", "")).split(","))
        labels = {term[0]: term[-1] for term in selector if len(term) > 1 and not term[0].endswith("!")}
        return (
            _matches(self.target.get("kind"), origin.kind)
            and any(_matches(self.target.get("name"), name) for name in origin.names)
            and labels.items() <= resource.labels.items()
        )

    def place_of(self, body: Json, path: FieldPath) -> FieldPath | None:
        """Where in this patch the rendered field is set."""
        data = self.snippet.data()
        if not self.is_json:
            names_the_target = path in (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
            return None if names_the_target else counterpart(body, path, data)
        for index, operation in reversed(list(enumerate(data))):
            if lookup(operation, ("op",)) not in ("add", "replace") or "value" not in operation:
                continue
            words = [word.replace("~1", "/").replace("~0", "~") for word in str(operation.get("path")).split("/")[1:]]
            head, rest = path[: len(words)], path[len(words) :]
            appended = words[-1:] == ["-"] and _is_item(lookup(body, head), operation["value"])
            if [str(step) for step in head] == ([*words[:-1], *map(str, head[-1:])] if appended else words):
                inner = counterpart(lookup(body, head), rest, operation["value"])
                if len(head) == len(words) and inner is not None:
                    return (index, "value", *inner)
        return None


def patches_of(tree: Tree, layer: Layer) -> Iterator[Patch]:
    """In the order that Kustomize applies them."""
    for key in PATCH_KEYS:
        entries = layer.data.get(key)
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            path: FieldPath = (key, index) if isinstance(entry, str) else (key, index, "patch")
            text = lookup(layer.data, path)
            file = entry if isinstance(entry, str) and "\n" not in entry else lookup(entry, ("path",))
            if isinstance(file, str):
                file = tree.resolve(file, layer.folder)
                snippets = [Snippet(document) for document in tree.documents(file)] if tree.is_file(file) else []
            else:
                snippets = [Snippet(inner, layer.document, path) for inner in documents(str(text or ""), layer.file)]
            target = lookup(entry, ("target",))
            yield from (Patch(layer, snippet, target if isinstance(target, dict) else {}) for snippet in snippets)


def counterpart(body: Any, path: FieldPath, other: Any) -> FieldPath | None:
    """The same field in another version of an object, whose lists may be shorter or in another order."""
    found: FieldPath = ()
    for depth, step in enumerate(path):
        body = lookup(body, (step,))
        if isinstance(step, int) and (identity := _identity(path[:depth], body)) and isinstance(other, list):
            step = _index_of(other, identity, step)
        if (other := lookup(other, (step,), ABSENT)) is ABSENT:
            return None
        found += (step,)
    return found


def merge_patch_with(patch: Json, body: Json, step: DiffStep) -> Json | None:
    """The patch, made to take this step too. None where it would have to repeat a whole list of maps."""
    place: FieldPath = ()
    for depth, name in enumerate(step.path):
        if isinstance(name, int):
            inserts = depth == len(step.path) - 1 and step.old is ABSENT
            identity = _identity(step.path[:depth], step.new if inserts else lookup(body, step.path[: depth + 1]))
            items = lookup(patch, place) or []
            if not identity:
                whole = lookup(step.done_to(body), step.path[:depth])
                is_short = items or not any(isinstance(item, dict) for item in whole)
                return dict(with_value(patch, place, whole)) if is_short else None
            name = _index_of(items, identity, name)
            if name == len(items):
                patch = with_value(patch, place, [*items, identity])
            if depth == len(step.path) - 1 and step.new is ABSENT:
                return dict(with_value(patch, (*place, name), {**identity, "$patch": "delete"}))
        place += (name,)
    return dict(with_value(patch, place, None if step.new is ABSENT else step.new))


def operations_for(body: Json, step: DiffStep) -> list[Json]:
    """Each index is pinned by a test, so that a later change to the base fails loudly and hits no other item."""
    operations = []
    for depth in range(1, len(step.path) + (step.old is not ABSENT)):
        head = step.path[:depth]
        if isinstance(head[-1], int) and "imagePullSecrets" not in head:
            identity = _identity(head[:-1], lookup(body, head))
            operations += [
                {"op": "test", "path": json_pointer((*head, key)), "value": identity[key]} for key in identity
            ]
    if step.new is ABSENT:
        return [*operations, {"op": "remove", "path": json_pointer(step.path)}]
    appends = step.old is ABSENT and step.path[-1] == len(lookup(body, step.path[:-1]) or ())
    path = json_pointer((*step.path[:-1], "-") if appends else step.path)
    return [*operations, {"op": "add" if step.old is ABSENT else "replace", "path": path, "value": step.new}]


def _identity(list_path: FieldPath, item: Any) -> Json:
    keys = _MERGE_KEYS.get(str(list_path[-1]), ()) if list_path and isinstance(item, dict) else ()
    return next(({key: item[key]} for key in keys if key in item), {})


def _index_of(items: list[Any], identity: Json, likely: int) -> int:
    found = [index for index, item in enumerate(items) if isinstance(item, dict) and identity.items() <= item.items()]
    return likely if likely in found else found[0] if found else len(items)


def _is_item(rendered: Any, written: Any) -> bool:
    name = lookup(written, ("name",))
    return bool(rendered == written or (name and name == lookup(rendered, ("name",))))


def _matches(pattern: Any, name: str) -> bool:
    try:
        return not pattern or re.fullmatch(str(pattern), name) is not None
    except re.error:
        return False


def generated_keys(tree: Tree, origin: ObjectOrigin, key: str) -> Iterator[tuple[Layer, FieldPath, Location]]:
    """Each literal, or entry that names a file, that sets a key, and where its value is. The first wins."""
    for layer, path, generator in origin.generators(*reversed(origin.layers)):
        for way in ("literals", "files", "envs"):
            for index, item in enumerate(map(str, generator.get(way) or ())):
                place = (*path, way, index)
                if way == "literals" and item.partition("=")[0] == key:
                    yield layer, place, layer.locate(place)
                elif way == "files" and (item.partition("=")[0] if "=" in item else posixpath.basename(item)) == key:
                    yield layer, place, Location(tree.resolve(item.split("=", 1)[-1], layer.folder))
                elif way == "envs" and tree.is_file(file := tree.resolve(item, layer.folder)):
                    for number, line in enumerate(tree.text(file).split("\n"), 1):
                        if line.lstrip().startswith(f"{key}="):
                            yield layer, place, Location(file, number)


def changed_in_place(
    tree: Tree, origin: ObjectOrigin, step: DiffStep, layer: Layer, path: FieldPath, place: Location
) -> Tree:
    value = step.new if step.new is ABSENT else _plain_text(origin, step.new)
    if path[2] == "envs":
        lines, index = tree.text(place.file).split("\n"), (place.line or 1) - 1
        lines[index : index + 1] = [] if value is ABSENT else [f"{lines[index].partition('=')[0]}={value}"]
        return tree.with_text(place.file, "\n".join(lines))
    if value is ABSENT:
        return layer.with_value(tree, path, ABSENT)
    if path[2] == "files":
        return tree.with_text(place.file, value.replace("\r\n", "\n"))
    quote = str(lookup(layer.data, path)).partition("=")[2][:1]
    return layer.with_value(tree, path, _literal(str(step.path[1]), value, quote if quote in "'\"" else ""))


def merged_in(tree: Tree, origin: ObjectOrigin, top: Layer, step: DiffStep) -> Iterator[Way]:
    """Ways for the overlay to set the key itself, in its generator or in a new one that merges."""
    key, value, kind = str(step.path[1]), _plain_text(origin, step.new), GENERATORS[origin.kind]
    way, item = "literals", _literal(key, value)
    if "\n" in value:
        name = next(n for n in (key, f"{origin.names[0]}-{key}", "") if not tree.is_file(joined(top.folder, n)))
        if not name or "/" in name or name.startswith("..") or tree.is_folder(joined(top.folder, name)):
            return
        tree = tree.with_text(tree.resolve(name, top.folder), value)
        way, item = "files", name if name == key else f"{key}={name}"
    for _, path, _ in origin.generators(top):
        yield partial(top.with_item, tree, (*path, way), item)
    for namespace in ({}, {"namespace": origin.namespace}):
        generator = {"name": origin.names[0], **namespace, "behavior": "merge", way: [item]}
        yield partial(top.with_item, tree, (kind,), generator)


def _literal(key: str, value: str, quote: str = "") -> str:
    """Kustomize takes one pair of quotes off a literal."""
    quote = quote or ('"' if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else "")
    return f"{key}={quote}{value}{quote}"


def _plain_text(origin: ObjectOrigin, value: Any) -> str:
    if not isinstance(value, str):
        raise EditError(f"the values of a {origin.kind} must be strings")
    try:
        return base64.b64decode(value, validate=True).decode() if origin.kind == "Secret" else value
    except ValueError as error:
        raise EditError("the values of a generated Secret must be text in base64") from error
