"""Plain data: walking it, changing it in small steps, and what differs between two renderings, value by value."""

import copy
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._values.edits import ObjectField
from lads._values.objects import ABSENT, FieldPath, Json, Ref, Resource, differences, dotted, leaves, lookup

GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}
NAME_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")


@dataclass(frozen=True)
class DiffStep:
    """With `old` ABSENT a key or item is put in, and with `new` ABSENT it is taken out."""

    path: FieldPath
    old: Any
    new: Any

    def at(self, path: FieldPath) -> "DiffStep":
        return DiffStep(path, self.old, self.new)

    def done_to(self, data: Any) -> Any:
        """A changed copy. Maps that are missing on the way are made."""
        if not self.path:
            return self.new
        step, rest = self.path[0], self.path[1:]
        fits = isinstance(data, list if isinstance(step, int) else dict)
        result: Any = copy.copy(data) if fits else [] if isinstance(step, int) else {}
        if isinstance(step, int) and ((self.old is ABSENT and not rest) or step >= len(result)):
            if self.new is not ABSENT:
                result.insert(step, self.at(rest).done_to(None))
        elif rest or self.new is not ABSENT:
            result[step] = self.at(rest).done_to(lookup(result, (step,)))
        elif lookup(result, (step,), ABSENT) is not ABSENT:
            del result[step]
        return result


def steps_between(old: Any, new: Any) -> list[DiffStep]:
    """Removals come last and backwards, so that no index shifts and no map is empty on the way."""
    steps = [DiffStep(*difference) for difference in differences(old, new)]
    return [step for step in steps if step.new is not ABSENT] + [step for step in steps[::-1] if step.new is ABSENT]


def with_value(data: Any, path: FieldPath, value: Any) -> Any:
    return DiffStep(path, None, value).done_to(data)


def with_strings(data: Any, change: Callable[[str], Any]) -> Any:
    """A copy with each string changed, keys too."""
    if isinstance(data, dict):
        return {str(change(key)): with_strings(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [with_strings(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def subtrees(data: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Every key and item at every depth, each before those inside it."""
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for step, child in children:
        yield (*path, step), child
        yield from subtrees(child, (*path, step))


def maps_in(items: Any) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def strings_in(items: Any) -> list[str]:
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def scalar_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def up_to_index(path: FieldPath) -> FieldPath:
    """The path of the first list on the way, or all of it if there is none."""
    return tuple(itertools.takewhile(lambda step: isinstance(step, str), path))


def holds(layer: Any, path: FieldPath) -> bool:
    """Whether a layer that is merged over others decides the value at `path`. Only maps merge."""
    for step in path:
        if not isinstance(layer, dict):
            return True
        if step not in layer:
            return False
        layer = layer[step]
    return True


def near_changes(written: str, old: str, new: str) -> Iterator[str]:
    """Guesses at how `written`, which stands for `old`, may stand for `new` with only the changed part touched."""
    head, tail = common_ends(old, new)
    for before, after in ((0, 0), (4, 0), (0, 4), (4, 4), (16, 0), (0, 16), (16, 16), (60, 0), (0, 60)):
        start, kept = max(head - before, 0), max(tail - after, 0)
        part = old[start : len(old) - kept]
        if part and written.count(part) == 1:
            yield written.replace(part, new[start : len(new) - kept])


def same(one: Any, other: Any) -> bool:
    return next(differences(one, other), None) is None


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two strings share at the start, and after those at the end."""
    shared = os.path.commonprefix  # It compares characters, whether or not they are paths.
    head = len(shared([old, new]))
    return head, len(shared([old[head:][::-1], new[head:][::-1]]))


def without_hash(kind: str, name: str) -> str:
    return NAME_HASH.sub("", name) if kind in GENERATORS else name


@dataclass(frozen=True)
class ValueChange:
    """`field.ref` is the object's name before the edit, if it had one. A missing side is ABSENT."""

    field: ObjectField
    label: str
    old: Any
    new: Any


def identity(ref: Ref) -> Ref:
    """A generated ConfigMap is the same object under any hash of its content."""
    return Ref(ref.kind, without_hash(ref.kind, ref.name), ref.namespace)


def value_changes(before: Sequence[Resource], after: Sequence[Resource]) -> list[ValueChange]:
    old, new = ({identity(item.ref): item for item in objects} for objects in (before, after))
    renamed = {(old[key].name, new[key].name) for key in old.keys() & new.keys()}
    found = []
    for key in {**old, **new}:
        ref = (old.get(key) or new[key]).ref
        old_body, new_body = (side[key].body if key in side else ABSENT for side in (old, new))
        for path, was, now in differences(old_body, new_body) if old_body is not new_body else ():
            if isinstance(was, str) and isinstance(now, str) and (was, now) in renamed:
                continue
            olds, news = (dict(leaves(side, path)) if side is not ABSENT else {} for side in (was, now))
            for leaf in {**olds, **news}:
                label = dotted(leaf, new_body if leaf in news else old_body)
                found.append(ValueChange(ObjectField(ref, leaf), label, olds.get(leaf, ABSENT), news.get(leaf, ABSENT)))
    return found


def without_shifts(changes: Sequence[ValueChange], *, across_objects: bool = False) -> list[ValueChange]:
    """A value keeps its label and changes its place, if its list item moves or its object gains a name."""

    def key(change: ValueChange) -> tuple[object, ...]:
        return across_objects or change.field.ref, change.label, str(change.old if change.new is ABSENT else change.new)

    removed = {key(each) for each in changes if each.new is ABSENT}
    shifted = removed & {key(each) for each in changes if each.old is ABSENT}
    return [each for each in changes if key(each) not in shifted]
