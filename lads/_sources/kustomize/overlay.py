"""A Kustomize folder as one environment."""

import contextlib
import functools
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._clients import kustomize
from lads._sources.gitops.controllers import deployers
from lads._sources.kustomize.layers import FILE_NAMES, Stack
from lads._sources.kustomize.origins import GENERATORS, origin_of, origins_of, without_hash
from lads._sources.kustomize.patches import PATCH_KEYS, counterpart
from lads._sources.kustomize.tracing import Trace
from lads._sources.manifests import rendered_objects
from lads._sources.steps import Step, same, steps_between, with_value
from lads._sources.tree import Tree, Way, folder_of
from lads._sources.units import Change, Override, Rendering, Setting, Unchecked, Unit
from lads._sources.yaml_reading import to_yaml
from lads._values.checks import Violation
from lads._values.edits import SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import Location, Resource
from lads._values.paths import ABSENT, FieldPath, Json, dotted, leaves, lookup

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

    def _spellings(self, trace: Trace, objects: Sequence[Resource], step: Step) -> list[Step]:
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

    def _trace(self, tree: Tree, resource: Resource) -> Trace:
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
    output = kustomize.build(setting.cache, dict(files), folder, files_above)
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
