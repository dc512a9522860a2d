"""From an edit of a field, an object or a text to the files with that edit in them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.changes import identity
from lads._sources.text import with_line_feeds
from lads._sources.tree import Tree
from lads._sources.units import Rendering, Unit
from lads._values.edits import Edit, FileText, ObjectField, SourceField, replace_once
from lads._values.errors import EditError
from lads._values.objects import Ref, Resource, dotted, leaves, starts_with


@dataclass(frozen=True)
class Editor:
    """`renderings` are those of `tree`, and `files` are the ones that may be edited."""

    tree: Tree
    renderings: Mapping[Unit, Rendering]
    files: Sequence[str]
    namespace: str

    def edited(self, edit: Edit) -> Tree:
        try:
            edit = replace(edit, value=json.loads(json.dumps(edit.value, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise EditError("the value must be plain JSON data") from error
        target = edit.target
        if edit.op == "rename" and not isinstance(edit.value, str):
            raise EditError("'rename' needs the new name of the key as its value")
        if isinstance(target, ObjectField):
            return self._created(edit.value, target.ref) if edit.op == "create" else self._object_edited(target, edit)
        file = self.tree.resolve(target.file)
        if file not in self.files:
            raise EditError(f"{target.file} is not a file that may be edited; these are: {', '.join(self.files[:12])}")
        if isinstance(target, SourceField):
            return self.tree.with_edit(replace(target, file=file), edit)
        return self.tree.with_text(file, _replaced(self.tree.text(file), target, edit))

    def _object_edited(self, target: ObjectField, edit: Edit) -> Tree:
        found = find(self.renderings, target.ref)
        if not found:
            raise EditError(f"{target.ref} is not in the sources")
        if len(found) > 1:
            where = " and ".join(unit.label for unit, _, _ in found)
            raise EditError(f"{target.ref} is defined more than once, in {where}; edit one file by its path")
        unit, index, resource = found[0]
        trace = unit.trace(self.tree, index, resource)
        tree = trace.deleted() if edit.op == "remove" and not target.path else trace.edited(target.path, edit)
        for other, rendering in self.renderings.items():
            may_change = other != unit and tree.changes.keys() & rendering.files
            if may_change and other.render(tree).objects != rendering.objects:
                raise EditError(f"{target.ref} is set in a file that {other.label} shares, which would change too")
        return tree

    def _created(self, body: Any, ref: Ref) -> Tree:
        resource = Resource.of(body if isinstance(body, dict) else {}, self.namespace)
        if not (resource.api_version and resource.kind and resource.name):
            raise EditError("a new object needs apiVersion, kind and metadata.name")
        if find(self.renderings, resource.ref) or find(self.renderings, ref):
            raise EditError(f"{resource.ref} is already in the sources; change its fields instead")
        words = {value for _, value in leaves(body) if isinstance(value, str)}

        def kinship(unit: Unit) -> tuple[bool, bool, bool]:
            objects = self.renderings[unit].objects
            return (
                any(value == resource.name for other in objects for _, value in leaves(other.body)),
                any(other.name in words for other in objects),
                any(other.kind == resource.kind for other in objects),
            )

        refusals = []
        for unit in sorted(self.renderings, key=kinship, reverse=True):
            try:
                return unit.created(self.tree, resource)
            except EditError as error:
                refusals.append(error)
        raise refusals[0] if refusals else EditError(f"there is no source to add {resource.ref} to")

    def check_indexes(self, done: Edit, later: Sequence[Edit]) -> None:
        """A chart may put an added item first, and an index in a later edit would then mean another item."""
        if done.op != "add" or not isinstance(place := done.target, ObjectField):
            return
        items = [resource.get(*place.path) for _, _, resource in find(self.renderings, place.ref)]
        if items and isinstance(items[0], list) and items[0][-1] != done.value:
            for target in (edit.target for edit in later if isinstance(edit.target, ObjectField)):
                if target.ref == place.ref and starts_with(target.path[:-1], place.path):
                    raise EditError(f"the chart moves the items of {dotted(place.path)}; add to that list last")


def find(renderings: Mapping[Unit, Rendering], ref: Ref) -> list[tuple[Unit, int, Resource]]:
    """A generated name is found with any hash, since each edit to its content changes that."""
    stem = identity(ref)
    alike = [
        (unit, index, resource)
        for unit, rendering in renderings.items()
        for index, resource in enumerate(rendering.objects)
        if resource.kind == ref.kind and (resource.ref == ref or ref != stem == identity(resource.ref))
    ]
    return [found for found in alike if found[2].ref == ref] or alike


def _replaced(text: str, target: FileText, edit: Edit) -> str:
    if edit.op != "replace":
        raise EditError("only 'replace' can be done to a file's text")
    old, new = with_line_feeds(edit.old), with_line_feeds(str(edit.value))
    if target.line is None:
        return replace_once(text, old, new)
    lines = text.split("\n")
    if not 1 <= target.line <= len(lines):
        raise EditError(f"{target.file} has no line {target.line}")
    start = sum(len(line) + 1 for line in lines[: target.line - 1])
    end = start + len(lines[target.line - 1]) + len(old)
    if not old or old not in text[start:end]:
        raise EditError(f"the text {old!r} does not begin on line {target.line} of {target.file}")
    return text[:start] + replace_once(text[start:end], old, new) + text[end:]
