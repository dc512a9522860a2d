"""A Kustomize folder as one environment. Each edit goes to the layer that wins, for that environment alone."""

import contextlib
import functools
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from lads._clients.kube_tools import kustomize_build
from lads._sources.changes import GENERATORS, Step, same, steps_between, with_value, without_hash
from lads._sources.controllers import deployers
from lads._sources.kustomize_layers import FILE_NAMES, Layer, Stack
from lads._sources.kustomize_patches import (
    PATCH_KEYS,
    Origin,
    Patch,
    Snippet,
    changed_in_place,
    counterpart,
    generated_key,
    generators_of,
    merge_patch_with,
    merged_in,
    operations_for,
    origin_of,
    origins_of,
    patches_of,
)
from lads._sources.tree import Tree, Way, folder_of, joined
from lads._sources.units import Change, Image, Override, Rendering, Setting, Unchecked, Unit, Written, rendered_objects
from lads._sources.yaml_writing import to_yaml
from lads._values.edits import Edit, SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, dotted, leaves, lookup
from lads._values.results import Violation

_NOT_FOUND = re.compile("no matches for|no resource matches|unique target|cannot merge or replace|nothing selected")


@dataclass(frozen=True)
class Overlay(Unit):
    folder: str
    setting: Setting

    @property
    def label(self) -> str:
        return self.folder

    def render(self, tree: Tree) -> Rendering:
        stack = _stack(tree, self.folder, self.setting)
        violations, unchecked = stack.violations, stack.left_out
        objects, complaint = self._build(stack, stack.copy_for(self.setting.changed))
        if complaint:
            copy, violations = stack.lenient()
            objects, complaint = self._build(stack, copy)
        if complaint and unchecked and _NOT_FOUND.search(complaint):
            unchecked = [*unchecked, Unchecked(self.folder, f"it did not render: {complaint}", stack.top.file)]
        elif complaint and not any(violation.code == "yaml-syntax" for violation in violations):
            violations = [*violations, Violation("render-failed", complaint, location=_blamed(stack, complaint))]
        return Rendering(objects, tuple(stack.files), tuple(violations), tuple(unchecked), inputs=tuple(stack.missing))

    def locate(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> Location:
        return self._trace(tree, resource).locate(path)

    def source_field(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> SourceField | None:
        return next((snippet.field(place) for snippet, place in self._trace(tree, resource).holders(path)), None)

    def changed(self, tree: Tree, change: Change) -> Tree:
        before, index = self.render(tree).objects, change.index
        if change.edit.op == "rename":
            ways = self._trace(tree, change.resource).renamings(change.path, change.edit)
            if renamed := self._first_right(tree, ways, _with_body(before, index, change.wanted)):
                return renamed
        body = change.resource.body
        for step in steps_between(body, change.wanted):
            trace = self._trace(tree, Resource(change.resource.ref, body))
            body = step.done_to(body)
            ways = (way for variant in self._spellings(trace, before, step) for way in trace.ways(variant))
            if not (result := self._first_right(tree, ways, _with_body(before, index, body))):
                raise EditError(
                    f"no change to {self.folder} sets only {dotted(step.path, body)} of {change.resource.ref}; "
                    f"labels, replacements or a name reference in {trace.stack.top.file} may decide it"
                )
            tree = result
        return tree

    def created(self, tree: Tree, resource: Resource) -> Tree:
        """The overlay's namespace and labels are added to the object as to any other, but its name is as asked."""
        top, before = _stack(tree, self.folder, self.setting).top, self.render(tree).objects
        prefix, suffix = (str(top.data.get(key) or "") for key in ("namePrefix", "nameSuffix"))
        name = resource.name.removeprefix(prefix).removesuffix(suffix)
        body = with_value(self._with_source_names(tree, before, resource.body), ("metadata", "name"), name)
        file = tree.free_name(tree.resolve(self.folder), f"{name}-{resource.kind}")
        resources = [*(top.data.get("resources") or ()), posixpath.basename(file)]
        tree = tree.with_text(file, to_yaml(body)).with_data(top.file, 0, {**top.data, "resources": resources})
        rendering = self.render(tree)
        if len(rendering.objects) != len(before) + 1:
            reason = "; ".join(violation.message for violation in rendering.violations)
            raise EditError(f"{self.folder} does not render with the new {resource.ref}: {reason}")
        return tree

    def deleted(self, tree: Tree, index: int, resource: Resource) -> Tree:
        rest = [other.body for other in self.render(tree).objects if other.ref != resource.ref]
        if result := self._first_right(tree, self._trace(tree, resource).deletions(), rest):
            return result
        raise EditError(f"{resource.ref} cannot be taken out of {self.folder} alone; first remove what refers to it")

    def files_behind(self, tree: Tree, index: int, resource: Resource) -> Iterator[str]:
        return self._trace(tree, resource).files()

    def overrides(self, tree: Tree) -> Iterator[Override]:
        stack = _stack(tree, self.folder, self.setting)
        patching = [layer for layer in stack.layers if any(layer.data.get(key) for key in PATCH_KEYS)]
        own = [layer for layer in patching if layer.is_component or layer.file not in self._shared_files]
        unpatched = dict(stack.copy)
        for name in (name for name in unpatched if name in {layer.file for layer in own}):
            data = json.loads(unpatched[name])
            unpatched[name] = json.dumps(data | {key: [] for key in PATCH_KEYS}, ensure_ascii=False).encode()
        bases = {_key(base.body): base.body for base in self._build(stack, unpatched)[0]} if own else {}
        for resource in self.render(tree).objects:
            if (base := bases.get(_key(resource.body))) is None or same(base, resource.body):
                continue
            patches = [patch for patch in self._trace(tree, resource).patches if patch.layer in own]
            for path, value in leaves(resource.body):
                base_path = counterpart(resource.body, path, base)
                base_value = ABSENT if base_path is None else lookup(base, base_path)
                for patch in () if same(base_value, value) else patches:
                    if (place := patch.place_of(resource.body, path)) is not None:
                        field = patch.snippet.field(place[:1] if patch.is_json else place)
                        location = patch.snippet.locate((place[0], "path") if patch.is_json else place)
                        yield Override(resource.ref, path, base_value, value, field, location)
                        break

    @functools.cached_property
    def _shared_files(self) -> frozenset[str]:
        """The files that an environment other than this one, or one built on this one, also reads."""
        mine = _stack(self.setting.opened, self.folder, self.setting)
        included = {layer.file for layer in mine.layers}
        others = (
            stack
            for stack in stacks_under_root(self.setting)
            if stack.top.file not in included or any(deployers(self.setting, stack.tree, stack.top.folder))
        )
        rivals = (stack for stack in others if mine.top.file not in stack.files)
        return frozenset(file for stack in rivals for file in stack.files)

    def _first_right(self, tree: Tree, ways: Iterable[Way], wanted: list[Json]) -> Tree | None:
        goal = _comparable(wanted)
        for way in ways:
            with contextlib.suppress(EditError):
                result = way()
                touched = {file for file, data in result.changes.items() if data != tree.changes.get(file, ABSENT)}
                if not touched & self._shared_files:
                    rendering = self.render(result)
                    bodies = [resource.body for resource in rendering.objects]
                    if same(_comparable(bodies), goal) and (bodies or not rendering.violations):
                        return result
        return None

    def _spellings(self, trace: "Trace", objects: Sequence[Resource], step: Step) -> list[Step]:
        """A reference is written without prefix and hash where Kustomize adds them, so that it follows them later."""
        new = self._with_source_names(trace.stack.tree, objects, step.new)
        return [step] if same(new, step.new) else [Step(step.path, step.old, new), step]

    def _with_source_names(self, tree: Tree, objects: Sequence[Resource], value: Any) -> Any:
        named = {without_hash(resource.kind, resource.name): resource for resource in objects}
        for path, text in leaves(value):
            is_name = not path or str(path[-1]).lower().endswith("name")
            if is_name and isinstance(text, str) and (resource := named.get(without_hash("Secret", text))):
                value = with_value(value, path, self._trace(tree, resource).origin.names[0])
        return value

    def _trace(self, tree: Tree, resource: Resource) -> "Trace":
        stack = _stack(tree, self.folder, self.setting)
        return Trace(stack, origin_of(_origins(stack), resource, stack.top), resource)

    def _build(self, stack: Stack, files: dict[str, bytes]) -> tuple[tuple[Resource, ...], str]:
        return _built(self.setting, tuple(files.items()), self.folder, stack.reads_files_above)


@functools.lru_cache(maxsize=4)
def stacks_under_root(setting: Setting) -> list[Stack]:
    stacks = []
    for folder in dict.fromkeys(folder_of(f) for f in setting.all_files if posixpath.basename(f) in FILE_NAMES):
        with contextlib.suppress(InputError):
            stacks.append(Stack(setting.opened, folder))
    return stacks


_stack = functools.lru_cache(maxsize=64)(Stack)
_origins = functools.lru_cache(maxsize=16)(origins_of)


@functools.lru_cache(maxsize=256)
def _built(
    setting: Setting, files: tuple[tuple[str, bytes], ...], folder: str, files_above: bool
) -> tuple[tuple[Resource, ...], str]:
    output = kustomize_build(setting.cache, dict(files), folder, files_above)
    return rendered_objects(output.text, setting.namespace), output.complaint


def _blamed(stack: Stack, complaint: str) -> Location:
    """The deepest entry of a kustomization that names a file in the complaint."""
    words = set(re.findall(r"[\w./-]+", complaint))
    for layer in reversed(stack.layers):
        for path, value in leaves(layer.data):
            if layer.document and isinstance(value, str) and "." in value and value in words:
                return layer.document.locate(path)
    return Location(stack.top.file)


def _with_body(objects: Sequence[Resource], index: int, body: Json) -> list[Json]:
    return [body if position == index else resource.body for position, resource in enumerate(objects)]


def _key(body: Json) -> tuple[str, str, str]:
    ref = Resource.of(body).ref
    return ref.kind, ref.namespace, without_hash(ref.kind, ref.name)


def _comparable(bodies: list[Json]) -> Any:
    """In a fixed order, and with the hashes of generated names made alike. A name with no hash stays different."""
    text = json.dumps(sorted(bodies, key=_key))
    for ref in (Resource.of(body).ref for body in bodies):
        if ref.kind in GENERATORS and (stem := without_hash(ref.kind, ref.name)) != ref.name:
            text = re.sub(rf"{re.escape(stem)}-[2456789bcdfghkmt]{{10}}\b", f"{stem}-(hash)", text)
    return json.loads(text)


@dataclass(frozen=True)
class Trace:
    stack: Stack
    origin: Origin
    resource: Resource

    @cached_property
    def patches(self) -> list[Patch]:
        """The last one applied comes first."""
        found = (patch for layer in self.origin.layers for patch in patches_of(self.stack.tree, layer))
        return [patch for patch in found if patch.applies_to(self.origin, self.resource)][::-1]

    def locate(self, path: FieldPath) -> Location:
        for layer, place in self._settings(path):
            if layer.document:
                keys = [key for key in ("newTag", "newName", "count") if lookup(layer.data, (*place, key)) is not None]
                return layer.document.locate((*place, *keys[:1]))
        if path[:1] == ("data",) and path[1:] and (key := generated_key(self.stack.tree, self.origin, str(path[1]))):
            return key.location
        for length in range(len(path), -1, -1):
            holders = list(self.holders(path[:length]))
            # A map or list is at home where it was first written; a scalar, where it was last set.
            is_scalar = not isinstance(self.resource.get(*path[:length]), dict | list)
            for snippet, place in holders if is_scalar else holders[::-1]:
                if path[:length] or self.origin.written:
                    return snippet.locate(place)
        for layer in reversed(self.origin.layers):
            for place, _ in generators_of(layer, self.origin):
                if layer.document:
                    return layer.document.locate(place)
        return Location(self.stack.top.file)

    def holders(self, path: FieldPath) -> Iterator[tuple[Snippet, FieldPath]]:
        """The patches that have the field, and last the manifest."""
        for patch in self.patches:
            if (place := patch.place_of(self.resource.body, path)) is not None:
                yield patch.snippet, place
        if (written := self.origin.written) and (
            place := counterpart(self.resource.body, path, written.body)
        ) is not None:
            yield Snippet(written.document), (*written.prefix, *place)

    def files(self) -> Iterator[str]:
        """From the overlay down to the base."""
        tree, written = self.stack.tree, self.origin.written
        for layer in reversed(self.origin.layers):
            yield from (patch.snippet.file for patch in self.patches if patch.layer is layer)
            for _, generator in generators_of(layer, self.origin):
                names = (str(item).split("=", 1)[-1] for way in ("files", "envs") for item in generator.get(way) or ())
                yield from filter(tree.is_file, (tree.resolve(name, layer.folder) for name in names))
            if written and layer is self.origin.layers[0]:
                yield written.document.file
            yield layer.file

    def deletions(self) -> Iterator[Way]:
        """Taking out what makes the object comes before a patch that deletes it."""
        tree, home = self.stack.tree, self.origin.layers[0]
        if self.origin.written:
            yield partial(self._without, self.origin.written)
        for place, _ in generators_of(home, self.origin):
            yield partial(tree.with_data, home.file, 0, with_value(home.data, place, ABSENT))
        for aim in self._aims:
            yield partial(self._new_patch, {"$patch": "delete", **self._head}, aim)

    def _without(self, written: Written) -> Tree:
        tree, home, file = written.deleted(self.stack.tree), self.origin.layers[0], written.document.file
        if tree.is_file(file):
            return tree
        kept = [name for name in home.data.get("resources") or () if joined(home.folder, str(name)) != file]
        return tree.with_data(home.file, 0, {**home.data, "resources": kept})

    def renamings(self, path: FieldPath, edit: Edit) -> Iterator[Way]:
        for snippet, place in self.holders(path):
            yield partial(snippet.with_edit, self.stack.tree, place, edit)

    def ways(self, step: Step) -> Iterator[Way]:
        """Changes to what sets the field come before additions to the overlay."""
        tree, top, path = self.stack.tree, self.stack.top, step.path
        for layer, place in self._settings(path):
            yield partial(self._set, layer, place, _setting_with(lookup(layer.data, place), step))
        generated = not self.origin.written or any(generators_of(layer, self.origin) for layer in self.origin.layers)
        if generated and len(path) == 2 and path[0] == "data":
            if key := generated_key(tree, self.origin, str(path[1])):
                yield partial(changed_in_place, tree, self.origin, key, step)
            if step.new is not ABSENT:
                yield from merged_in(tree, self.origin, top, step)
        adds = step.old is ABSENT
        for snippet, place in list(self.holders(path[:-1]))[::-1] if adds else self.holders(path):
            data = step.at((*place, *path[-1:]) if adds else place).done_to(snippet.data())
            yield partial(snippet.with_data, tree, data)
        if _is_image_change(step):
            entry = _setting_with({"name": Image.of(step.old).name}, step)
            yield partial(self._append, "images", entry)
        yield from self._patchings(step)
        if path == ("spec", "replicas") and isinstance(step.new, int):
            yield partial(self._append, "replicas", {"name": self.origin.names[0], "count": step.new})

    def _patchings(self, step: Step) -> Iterator[Way]:
        tree, body = self.stack.tree, self.resource.body
        own = [patch for patch in self.patches if patch.layer is self.stack.top]
        for patch in own:
            if not patch.is_json and (data := merge_patch_with(patch.snippet.data(), body, step)):
                yield partial(patch.snippet.with_data, tree, data)
        operations = operations_for(body, step)
        for patch in own:
            if patch.is_json:
                done = patch.snippet.data()
                fresh = [operation for operation in operations if operation["op"] != "test" or operation not in done]
                yield partial(patch.snippet.with_data, tree, [*done, *fresh])
        for aim in self._aims:
            if merge := merge_patch_with(self._head, body, step):
                yield partial(self._new_patch, merge, aim)
            yield partial(self._new_patch, operations, aim)

    @property
    def _aims(self) -> tuple[Json, Json]:
        """The targets by which a patch of the overlay may find the object."""
        target = {"kind": self.resource.kind, "name": self.origin.names[max(len(self.origin.names) - 2, 0)]}
        return target, {**target, "namespace": self.resource.ref.namespace}

    @property
    def _head(self) -> Json:
        name = self._aims[0]["name"]
        return {"apiVersion": self.resource.api_version, "kind": self.resource.kind, "metadata": {"name": name}}

    def _new_patch(self, patch: Any, target: Json) -> Tree:
        """In a file if the overlay keeps its patches in files, and else inline."""
        tree, top = self.stack.tree, self.stack.top
        if all(other.snippet.holder for other in patches_of(tree, top)):
            return self._append("patches", {"target": target, "patch": to_yaml(patch).removesuffix("\n")})
        file = tree.free_name(tree.resolve(top.folder), f"{target['name']}-{target['kind']}-patch")
        entries = [*(top.data.get("patches") or ()), {"path": file.rpartition("/")[2], "target": target}]
        return tree.with_text(file, to_yaml(patch)).with_data(top.file, 0, {**top.data, "patches": entries})

    def _settings(self, path: FieldPath) -> Iterator[tuple[Layer, FieldPath]]:
        """The entries of `images` and `replicas` that bear on the field."""
        value = self.resource.get(*path)
        for layer in reversed(self.origin.layers):
            if path == ("spec", "replicas"):
                entries = layer.entries("replicas")
                yield from ((layer, ("replicas", i)) for i, entry in entries if entry.get("name") in self.origin.names)
            elif path[-1:] == ("image",) and isinstance(value, str):
                for index, entry in layer.entries("images")[::-1]:
                    if Image.of(str(entry.get("newName") or entry.get("name"))).name == Image.of(value).name:
                        yield layer, ("images", index)

    def _set(self, layer: Layer, path: FieldPath, value: Any) -> Tree:
        return self.stack.tree.with_data(layer.file, 0, with_value(layer.data, path, value))

    def _append(self, key: str, entry: Json) -> Tree:
        return self._set(self.stack.top, (key,), [*(self.stack.top.data.get(key) or ()), entry])


def _is_image_change(step: Step) -> bool:
    return step.path[-1] == "image" and isinstance(step.old, str) and isinstance(step.new, str)


def _setting_with(entry: Json, step: Step) -> Any:
    if step.new is ABSENT:
        return ABSENT
    if not _is_image_change(step):
        return {**entry, "count": step.new}
    old, new = Image.of(step.old), Image.of(step.new)
    if old.name != new.name:
        entry = {**entry, "newName": new.name}
    if (old.tag, old.digest) != (new.tag, new.digest):
        # Given only one of the two, Kustomize drops the other.
        entry = with_value(with_value(entry, ("newTag",), new.tag or ABSENT), ("digest",), new.digest or ABSENT)
    return entry
