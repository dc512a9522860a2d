"""A Kustomize folder as one environment. Each edit goes to the layer that wins, for that environment alone."""

import contextlib
import functools
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from lads._clients.kube_tools import kustomize_build
from lads._sources.changes import DiffStep, identity, same, steps_between, with_value, without_hash
from lads._sources.controllers import deployers
from lads._sources.kustomize_layers import FILE_NAMES, Layer, Stack
from lads._sources.kustomize_patches import (
    PATCH_KEYS,
    ObjectOrigin,
    Patch,
    Snippet,
    changed_in_place,
    counterpart,
    generated_keys,
    merge_patch_with,
    merged_in,
    operations_for,
    origin_of,
    origins_of,
    patches_of,
)
from lads._sources.tree import Tree, Way, folders_with, joined
from lads._sources.units import (
    Context,
    Image,
    Override,
    Rendering,
    Trace,
    Unchecked,
    Unit,
    WrittenObject,
    rendered_objects,
)
from lads._sources.yaml_writer import as_json, to_yaml
from lads._values.edits import Edit, SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Ref, Resource, dotted, leaves, lookup
from lads._values.results import Violation

_NOT_FOUND = re.compile("no matches for|no resource matches|unique target|cannot merge or replace|nothing selected")


@dataclass(frozen=True)
class Overlay(Unit):
    folder: str
    context: Context

    @property
    def label(self) -> str:
        return self.folder

    def render(self, tree: Tree) -> Rendering:
        stack = _stack(tree, self.folder, self.context)
        violations, unchecked = stack.violations, stack.left_out
        objects, complaint = self._build(stack, stack.copy_for(self.context.changed))
        if complaint:
            copy, violations = stack.lenient()
            objects, complaint = self._build(stack, copy)
        if complaint and unchecked and _NOT_FOUND.search(complaint):
            unchecked = [*unchecked, Unchecked(self.folder, f"it did not render: {complaint}", stack.top.file)]
        elif complaint and not any(violation.code == "yaml-syntax" for violation in violations):
            violations = [*violations, Violation("render-failed", complaint, location=_blamed(stack, complaint))]
        return Rendering(objects, tuple(stack.files), tuple(violations), tuple(unchecked), inputs=tuple(stack.missing))

    def trace(self, tree: Tree, index: int, resource: Resource) -> "_OverlayTrace":
        return _OverlayTrace(tree, index, resource, self)

    def created(self, tree: Tree, resource: Resource) -> Tree:
        """The overlay's namespace and labels are added to the object as to any other, but its name is as asked."""
        top, before = _stack(tree, self.folder, self.context).top, self.render(tree).objects
        prefix, suffix = (str(top.data.get(key) or "") for key in ("namePrefix", "nameSuffix"))
        name = resource.name.removeprefix(prefix).removesuffix(suffix)
        body = with_value(self.with_source_names(tree, before, resource.body), ("metadata", "name"), name)
        file = tree.free_name(tree.resolve(self.folder), f"{name}-{resource.kind}")
        tree = top.with_item(tree.with_text(file, to_yaml(body)), ("resources",), posixpath.basename(file))
        rendering = self.render(tree)
        if len(rendering.objects) != len(before) + 1:
            reason = "; ".join(violation.message for violation in rendering.violations)
            raise EditError(f"{self.folder} does not render with the new {resource.ref}: {reason}")
        return tree

    def overrides(self, tree: Tree) -> Iterator[Override]:
        stack = _stack(tree, self.folder, self.context)
        patching = [layer for layer in stack.layers if any(layer.data.get(key) for key in PATCH_KEYS)]
        own = [layer for layer in patching if layer.is_component or layer.file not in self._shared_files]
        names, no_patches = stack.copy.keys() & {layer.file for layer in own}, dict.fromkeys(PATCH_KEYS, ())
        unpatched = stack.copy | {name: as_json(json.loads(stack.copy[name]) | no_patches) for name in names}
        bases = {_key(base.body): base.body for base in self._build(stack, unpatched)[0]} if own else {}
        for index, resource in enumerate(self.render(tree).objects):
            if (base := bases.get(_key(resource.body))) is None or same(base, resource.body):
                continue
            patches = [patch for patch in self.trace(tree, index, resource).patches if patch.layer in own]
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
        mine = _stack(self.context.opened, self.folder, self.context)
        included = {layer.file for layer in mine.layers}
        others = (
            stack
            for stack in stacks_under_root(self.context)
            if stack.top.file not in included or any(deployers(self.context, stack.tree, stack.top.folder))
        )
        rivals = (stack for stack in others if mine.top.file not in stack.files)
        return frozenset(file for stack in rivals for file in stack.files)

    def first_right(self, tree: Tree, ways: Iterable[Way], wanted: list[Json]) -> Tree | None:
        """The first way that renders just these objects, and touches no file of another environment."""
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

    def with_source_names(self, tree: Tree, objects: Sequence[Resource], value: Any) -> Any:
        """A reference is written without prefix and hash where Kustomize adds them, so that it follows them later."""
        named = {without_hash(each.kind, each.name): index for index, each in enumerate(objects)}
        for path, text in leaves(value):
            is_name = isinstance(text, str) and (not path or str(path[-1]).lower().endswith("name"))
            if is_name and (index := named.get(without_hash("Secret", text))) is not None:
                value = with_value(value, path, self.trace(tree, index, objects[index]).origin.names[0])
        return value

    def _build(self, stack: Stack, files: dict[str, bytes]) -> tuple[tuple[Resource, ...], str]:
        return _built(self.context, tuple(files.items()), self.folder, stack.reads_files_above)


@functools.lru_cache(maxsize=4)
def stacks_under_root(context: Context) -> list[Stack]:
    stacks = []
    for folder in folders_with(context.all_files, *FILE_NAMES):
        with contextlib.suppress(InputError):
            stacks.append(Stack(context.opened, folder))
    return stacks


_stack = functools.lru_cache(maxsize=64)(Stack)
_origins = functools.lru_cache(maxsize=16)(origins_of)


@functools.lru_cache(maxsize=256)
def _built(
    context: Context, files: tuple[tuple[str, bytes], ...], folder: str, files_above: bool
) -> tuple[tuple[Resource, ...], str]:
    output = kustomize_build(context.cache, dict(files), folder, files_above)
    return tuple(resource for resource, _ in rendered_objects(output.text, context.namespace)), output.complaint


def _blamed(stack: Stack, complaint: str) -> Location:
    """The deepest entry of a kustomization that names a file in the complaint."""
    words = set(re.findall(r"[\w./-]+", complaint))
    for layer in reversed(stack.layers):
        for path, value in leaves(layer.data):
            if isinstance(value, str) and "." in value and value in words:
                return layer.locate(path)
    return Location(stack.top.file)


def _key(body: Json) -> Ref:
    return identity(Resource.of(body).ref)


def _comparable(bodies: list[Json]) -> Any:
    """In a fixed order, and with the hashes of generated names made alike. A name with no hash stays different."""
    text = json.dumps(sorted(bodies, key=_key))
    for ref in (Resource.of(body).ref for body in bodies):
        if (stem := without_hash(ref.kind, ref.name)) != ref.name:
            text = re.sub(rf"{re.escape(stem)}-[2456789bcdfghkmt]{{10}}\b", f"{stem}-(hash)", text)
    return json.loads(text)


@dataclass(frozen=True, eq=False)
class _OverlayTrace(Trace):
    """The places that may set a field of one object, and the ways to change it there, best first."""

    overlay: Overlay

    @cached_property
    def stack(self) -> Stack:
        return _stack(self.tree, self.overlay.folder, self.overlay.context)

    @cached_property
    def origin(self) -> ObjectOrigin:
        return origin_of(_origins(self.stack), self.resource, self.stack.top)

    @cached_property
    def patches(self) -> list[Patch]:
        """The last one applied comes first."""
        found = (patch for layer in self.origin.layers for patch in patches_of(self.tree, layer))
        return [patch for patch in found if patch.applies_to(self.origin, self.resource)][::-1]

    def locate(self, path: FieldPath) -> Location:
        for layer, place in self._settings(path):
            keys = [key for key in ("newTag", "newName", "count") if lookup(layer.data, (*place, key)) is not None]
            return layer.locate((*place, *keys[:1]))
        if path[:1] == ("data",) and path[1:]:
            for _, _, location in generated_keys(self.tree, self.origin, str(path[1])):
                return location
        for length in range(len(path), -1, -1):
            # A map or list is at home where it was first written; a scalar, where it was last set.
            if (holders := self._holders(path[:length])) and (length or self.origin.written):
                snippet, place = holders[-1 if isinstance(self.resource.get(*path[:length]), dict | list) else 0]
                return snippet.locate(place)
        generators = self.origin.generators(*reversed(self.origin.layers))
        return next((layer.locate(place) for layer, place, _ in generators), Location(self.stack.top.file))

    def field(self, path: FieldPath) -> SourceField | None:
        return next((snippet.field(place) for snippet, place in self._holders(path)), None)

    def files(self) -> Iterator[str]:
        for layer in reversed(self.origin.layers):
            yield from (patch.snippet.document.file for patch in self.patches if patch.layer is layer)
            for _, _, generator in self.origin.generators(layer):
                names = (str(item).split("=", 1)[-1] for way in ("files", "envs") for item in generator.get(way) or ())
                yield from filter(self.tree.is_file, (self.tree.resolve(name, layer.folder) for name in names))
            if self.origin.written and layer is self.origin.layers[0]:
                yield self.origin.written.document.file
            yield layer.file

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        overlay, before = self.overlay, self.overlay.render(self.tree).objects
        above, below = ([each.body for each in part] for part in (before[: self.index], before[self.index + 1 :]))
        if edit.op == "rename":
            renamings = (partial(snippet.with_edit, self.tree, place, edit) for snippet, place in self._holders(path))
            if renamed := overlay.first_right(self.tree, renamings, [*above, wanted, *below]):
                return renamed
        trace, ref = self, self.resource.ref
        for step in steps_between(self.resource.body, wanted):
            body, new = step.done_to(trace.resource.body), overlay.with_source_names(trace.tree, before, step.new)
            spellings = [step] if same(new, step.new) else [replace(step, new=new), step]
            ways = (way for spelling in spellings for way in trace._ways(spelling))
            if not (tree := overlay.first_right(trace.tree, ways, [*above, body, *below])):
                raise EditError(
                    f"no change to {overlay.folder} sets only {dotted(step.path, body)} of {ref}; "
                    f"labels, replacements or a name reference in {self.stack.top.file} may decide it"
                )
            trace = overlay.trace(tree, self.index, Resource(ref, body))
        return trace.tree

    def deleted(self) -> Tree:
        """Taking out what makes the object comes before a patch that deletes it."""
        tree, overlay, ref, home = self.tree, self.overlay, self.resource.ref, self.origin.layers[0]
        ways: list[Way] = [partial(self._without, self.origin.written)] if self.origin.written else []
        ways += [partial(home.with_value, tree, place, ABSENT) for _, place, _ in self.origin.generators(home)]
        ways += [partial(self._new_patch, {"$patch": "delete", **self._head}, target) for target in self._targets]
        rest = [other.body for other in overlay.render(tree).objects if other.ref != ref]
        if result := overlay.first_right(tree, ways, rest):
            return result
        raise EditError(f"{ref} cannot be taken out of {overlay.folder} alone; first remove what refers to it")

    def _without(self, written: WrittenObject) -> Tree:
        tree, home, file = written.deleted(self.tree), self.origin.layers[0], written.document.file
        kept = [name for name in home.data.get("resources") or () if joined(home.folder, str(name)) != file]
        return tree if tree.is_file(file) else home.with_value(tree, ("resources",), kept)

    def _holders(self, path: FieldPath) -> list[tuple[Snippet, FieldPath]]:
        """The patches that have the field, and last the manifest."""
        body, written = self.resource.body, self.origin.written
        found = [(patch.snippet, place) for patch in self.patches if (place := patch.place_of(body, path)) is not None]
        if written and (place := counterpart(body, path, written.body)) is not None:
            found.append((Snippet(written.document), (*written.prefix, *place)))
        return found

    def _ways(self, step: DiffStep) -> Iterator[Way]:
        """Changes to what sets the field come before additions to the overlay."""
        tree, origin, top, path = self.tree, self.origin, self.stack.top, step.path
        for layer, place in self._settings(path):
            yield partial(layer.with_value, tree, place, _setting_with(lookup(layer.data, place), step))
        if len(path) == 2 and path[0] == "data" and (not origin.written or any(origin.generators(*origin.layers))):
            if found := next(generated_keys(tree, origin, str(path[1])), None):
                yield partial(changed_in_place, tree, origin, step, *found)
            if step.new is not ABSENT:
                yield from merged_in(tree, origin, top, step)
        adds = step.old is ABSENT
        for snippet, place in self._holders(path[:-1])[::-1] if adds else self._holders(path):
            data = step.at((*place, *path[-1:]) if adds else place).done_to(snippet.data())
            yield partial(snippet.with_data, tree, data)
        if _is_image_change(step):
            yield partial(top.with_item, tree, ("images",), _setting_with({"name": Image.of(step.old).name}, step))
        yield from self._patchings(step)
        if path == ("spec", "replicas") and isinstance(step.new, int):
            yield partial(top.with_item, tree, ("replicas",), {"name": origin.names[0], "count": step.new})

    def _patchings(self, step: DiffStep) -> Iterator[Way]:
        body, operations = self.resource.body, operations_for(self.resource.body, step)
        own = (patch for patch in self.patches if patch.layer is self.stack.top)
        for patch in sorted(own, key=lambda patch: patch.is_json):
            done = patch.snippet.data()
            if patch.is_json:
                fresh = [operation for operation in operations if operation["op"] != "test" or operation not in done]
                yield partial(patch.snippet.with_data, self.tree, [*done, *fresh])
            elif data := merge_patch_with(done, body, step):
                yield partial(patch.snippet.with_data, self.tree, data)
        for target in self._targets:
            if merge := merge_patch_with(self._head, body, step):
                yield partial(self._new_patch, merge, target)
            yield partial(self._new_patch, operations, target)

    @property
    def _targets(self) -> tuple[Json, Json]:
        """How a patch of the overlay may find the object."""
        target = {"kind": self.resource.kind, "name": self.origin.names[max(len(self.origin.names) - 2, 0)]}
        return target, {**target, "namespace": self.resource.ref.namespace}

    @property
    def _head(self) -> Json:
        name = self._targets[0]["name"]
        return {"apiVersion": self.resource.api_version, "kind": self.resource.kind, "metadata": {"name": name}}

    def _new_patch(self, patch: Any, target: Json) -> Tree:
        """In a file if the overlay keeps its patches in files, and else inline."""
        tree, top, text = self.tree, self.stack.top, to_yaml(patch)
        if all(other.snippet.holder for other in patches_of(tree, top)):
            return top.with_item(tree, ("patches",), {"target": target, "patch": text.removesuffix("\n")})
        file = tree.free_name(tree.resolve(top.folder), f"{target['name']}-{target['kind']}-patch")
        entry = {"path": posixpath.basename(file), "target": target}
        return top.with_item(tree.with_text(file, text), ("patches",), entry)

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


def _is_image_change(step: DiffStep) -> bool:
    return step.path[-1] == "image" and isinstance(step.old, str) and isinstance(step.new, str)


def _setting_with(entry: Json, step: DiffStep) -> Any:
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
