"""Finding the values that make a release render as asked: guess the likeliest keys, and try each by rendering."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lads._sources.changes import (
    DiffStep,
    common_ends,
    same,
    scalar_text,
    steps_between,
    subtrees,
    up_to_index,
    with_value,
)
from lads._sources.helm_rendering import HelmOutput, Install
from lads._sources.units import Image
from lads._values.errors import EditError
from lads._values.objects import ABSENT, FieldPath, Json, Resource, differences, dotted, leaves, lookup, starts_with

MAX_TRIES = 24
_TRIES_FOR_A_NARROWER_KEY = 3
_CHECKSUM = re.compile(r"[0-9a-f]{32,128}")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_FILLER = frozenset({"spec", "template", "metadata", "value", "name"})
_TOKEN_CHARACTER = re.compile(r"[\w.+-]")

# How much each kind of likeness counts before names are compared.
_SAME_SUBTREE, _SAME_SCALAR, _PART_OF_TEXT, _FITTING_NAME, _ANY_EMPTY_KEY = 9, 8, 6, 4, 0
_Guess = tuple[FieldPath, Any, float]
"""A key, its new value, and the likeness."""


def values_for(install: Install, index: int, wanted: Json) -> Json:
    """The release's own values, changed so that the object at `index` renders as `wanted`."""
    resource = install.render().objects[index]
    body, steps = resource.body, steps_between(resource.body, wanted)
    for step in steps:
        # One value may have taken this step along with an earlier one.
        if same(current := install.render().objects[index].body, wanted):
            break
        is_taken, body = _shows(current, body, step), step.done_to(body)
        found = install if is_taken else _taken(install, index, step) or _taken_in_parts(install, index, step)
        if not found:
            chart = install.chart.about.get("name")
            raise EditError(f"no value of the chart {chart} sets only {dotted(step.path, body)} of {resource.ref}")
        install = found
    rendered = install.render().objects[index].body
    for step in steps:
        if not _shows(rendered, resource.body, step):
            raise EditError(f"the chart ties {dotted(step.path, wanted)} of {resource.ref} to another changed field")
    return install.own


def values_creating(install: Install, resource: Resource) -> Json:
    """Many charts have a list of extra objects. Failing that, no value is guessed at."""
    before = [other.body for other in install.render().objects]
    for key in sorted(install.chart.references, key=str):
        if len(key) == 1 and re.fullmatch(r"extra(Deploy|Objects|Manifests|Resources)", str(key[0])):
            own = with_value(install.own, key, [*(lookup(install.values, key) or ()), resource.body])
            bodies = [other.body for other in replace(install, own=own).render().objects]
            if resource.body in bodies and [body for body in bodies if body != resource.body] == before:
                return dict(own)
    raise EditError(f"the chart has no value for extra objects, so {resource.ref} cannot be added to this release")


def _taken(install: Install, index: int, step: DiffStep) -> Install | None:
    """A key that changes nothing else is preferred to one that the chart uses twice."""
    before = install.render()
    best: tuple[int, Install] | None = None
    limit = MAX_TRIES
    for number, (key, value) in enumerate(ValueGuesser(install, index).guesses(step)):
        if number >= limit:
            break
        trial = replace(install, own=_own_with(install, key, value))
        quick = trial.render_once().objects
        if len(quick) != len(before.objects) or not _shows(quick[index].body, before.objects[index].body, step):
            continue
        others = list(_side_effects(before, trial.render(), index, step))
        if not others:
            return trial
        follow = all(_follows(other, step) or _is_derived_limit(other, step, index) for other in others)
        if follow and (not best or len(others) < best[0]):
            best, limit = (len(others), trial), min(limit, number + 1 + _TRIES_FOR_A_NARROWER_KEY)
    return best[1] if best else None


def _taken_in_parts(install: Install, index: int, step: DiffStep) -> Install | None:
    parts = list(_parts(step))
    for part in parts:
        if not (found := _taken(install, index, part)):
            return None
        install = found
    return install if parts else None


def _parts(step: DiffStep) -> Iterator[DiffStep]:
    """An image, or a text of several lines, may be put together from several values."""
    if not (isinstance(step.old, str) and isinstance(step.new, str)):
        return
    stages = [step.old]
    if step.path[-1] == "image":
        old, new = Image.of(step.old), Image.of(step.new)
        if "/" in old.name and "/" in new.name:
            stages.append(str(replace(old, name=f"{new.name.partition('/')[0]}/{old.name.partition('/')[2]}")))
        stages += [str(replace(old, name=new.name)), str(replace(new, tag=old.tag)), step.new]
    elif step.old.count("\n") == step.new.count("\n"):
        old_lines, new_lines = step.old.split("\n"), step.new.split("\n")
        stages += ["\n".join(new_lines[:count] + old_lines[count:]) for count in range(1, len(new_lines) + 1)]
    stages = list(dict.fromkeys(stages))
    if len(stages) > 2:
        yield from map(DiffStep, [step.path] * len(stages), stages, stages[1:])


def _own_with(install: Install, key: FieldPath, value: Any) -> Json:
    """Only what differs is written. Helm replaces lists whole, and drops an inherited key that is set to null."""
    own, inherited, values = install.own, install.inherited, install.values
    changed = with_value(values, key, value)
    for path in (up_to_index(path) for path, _, _ in differences(values, changed)):
        new = lookup(changed, path, ABSENT)
        own = with_value(own, path, None if new is ABSENT and lookup(inherited, path) is not None else new)
    return own


def _shows(body: Json, before: Json, step: DiffStep) -> bool:
    if step.new is not ABSENT:
        return same(lookup(body, step.path, ABSENT), step.new) or _new_position(body, before, step) is not None
    if isinstance(step.path[-1], int):
        return len(lookup(body, step.path[:-1]) or ()) < len(lookup(before, step.path[:-1]))
    return lookup(body, step.path, ABSENT) is ABSENT


def _new_position(body: Json, before: Json, step: DiffStep) -> FieldPath | None:
    """The chart decides where in a list of maps a new item goes."""
    items = lookup(body, step.path[:-1])
    if step.old is ABSENT and isinstance(step.new, dict) and isinstance(items, list) and step.new in items:
        return (*step.path[:-1], items.index(step.new)) if len(items) > len(lookup(before, step.path[:-1])) else None
    return None


def _side_effects(before: HelmOutput, after: HelmOutput, index: int, step: DiffStep) -> Iterator[DiffStep]:
    old = before.objects[index].body
    done = step.at(_new_position(after.objects[index].body, old, step) or step.path).done_to(old)
    expected: Sequence[Json] = [done if n == index else other.body for n, other in enumerate(before.objects)]
    for path, was, now in differences(expected, [other.body for other in after.objects]):
        is_checksum = "annotations" in path and _CHECKSUM.fullmatch(str(was)) and _CHECKSUM.fullmatch(str(now))
        is_emptied = step.new is ABSENT and was in ({}, []) and now in (None, ABSENT)
        if not (is_checksum or is_emptied):
            yield DiffStep(path, was, now)


def _follows(other: DiffStep, step: DiffStep) -> bool:
    """Whether a change elsewhere is the same value showing again. One that makes it another object never counts."""
    if other.path[1:] in ((), ("kind",), ("metadata", "name"), ("metadata", "namespace")):
        return False
    # A chart may derive a flag from a limit, and the flag's unit is not the limit's: 192m of memory is under one byte.
    if other.path[-3:-2] == ("resources",) and "resources" not in step.path:
        return False
    if step.old is ABSENT or step.new is ABSENT:
        mine, theirs = (step.new, other.new) if step.old is ABSENT else (step.old, other.old)
        is_alike = (other.old if step.old is ABSENT else other.new) in (ABSENT, None, {}, [])
        return is_alike and _scalars(mine) == _scalars(theirs)
    if any(value is ABSENT or isinstance(value, dict | list) for value in (other.old, other.new)):
        return (other.old, other.new) == (step.old, step.new)
    old, new = _middles(str(step.old), str(step.new))
    was, now = str(other.old), str(other.new)
    replaced = (was.replace(a, b) for a, b in ((old, new), (str(step.old), str(step.new))) if a)
    return _middles(was, now) == (old, new) or now in replaced


def _is_derived_limit(other: DiffStep, step: DiffStep, index: int) -> bool:
    """Charts tell a runtime its container's limits through variables, such as GOMEMLIMIT."""
    container = step.path[: step.path.index("resources")] if "resources" in step.path else None
    return container is not None and starts_with(other.path, (index, *container, "env"))


def _scalars(value: Any) -> list[str]:
    return sorted(str(leaf) for _, leaf in leaves(value))


def _middles(old: str, new: str) -> tuple[str, str]:
    head, tail = common_ends(old, new)
    return old[head : len(old) - tail], new[head : len(new) - tail]


class ValueGuesser:
    """Which values might make the object at `index` take one step. Only rendering can tell."""

    def __init__(self, install: Install, index: int) -> None:
        rendered, values = install.render(), install.values
        self.values, self.resource, self.template = values, rendered.objects[index], rendered.templates[index]
        self._named_in_template = install.chart.references_in(self.template)
        # Every key at every depth, and those that only the templates know.
        self._keys = list(subtrees(values))
        for key in sorted(install.chart.references, key=str):
            has_room = all(isinstance(lookup(values, key[:length]) or {}, dict) for length in range(len(key)))
            if has_room and lookup(values, key, ABSENT) is ABSENT:
                self._keys.append((key, None))

    def guesses(self, step: DiffStep) -> list[tuple[FieldPath, Any]]:
        """Keys with their new values, the likeliest first."""
        found, context = [*self._passed_through(step), *self._in_text(step), *self._by_name(step)], self._context(step)
        unique: dict[str, tuple[FieldPath, Any]] = {}
        for key, value, _ in sorted(found, key=lambda guess: -guess[2] - self._closeness(guess[0], step, context)):
            if not same(lookup(self.values, key, ABSENT), value):
                outcome = with_value(lookup(self.values, key[:1]), key[1:], value)
                unique.setdefault(repr((key[0], outcome)), (key, value))
        return list(unique.values())

    def likely_key(self, path: FieldPath) -> FieldPath:
        """The key whose value shows in the field, judged without a trial. Empty if there is none."""
        old = self.resource.get(*path)
        step = DiffStep(path, old, None)
        context, ranked = self._context(step), []
        for key, value in self._keys:
            is_part = isinstance(old, str) and isinstance(value, str) and len(value) > 2 and value in old
            if value not in (None, "", {}, []) and (is_part or str(value) == str(old)):
                ranked.append((self._closeness(key, step, context) + (not is_part or value == old), key))
        closeness, key = max(ranked, key=lambda pair: pair[0], default=(0, ()))
        return key if closeness > 2 else ()

    def _passed_through(self, step: DiffStep) -> Iterator[_Guess]:
        """A map or list of the values that is in the object, whole or beside what the template adds."""
        for length in range(len(step.path) - 1, -1, -1):
            rendered, rest = self.resource.get(*step.path[:length]), step.path[length:]
            for key, value in self._keys:
                if isinstance(value, dict) and isinstance(rendered, dict) and value:
                    shown = {name: item for name, item in value.items() if name != "enabled" and item is not None}
                    holds = step.old is ABSENT or rest[0] in shown
                    if shown and holds and all(rendered.get(name, ABSENT) == shown[name] for name in shown):
                        yield key, step.at(rest).done_to(value), _SAME_SUBTREE - len(rest) / 4
                elif isinstance(value, list) and isinstance(rendered, list) and value and value[0] in rendered:
                    index = int(rest[0]) - rendered.index(value[0])
                    if 0 <= index < len(value) or (step.old is ABSENT and len(rest) == 1):
                        inner = step.at((max(index, 0), *rest[1:]))
                        yield key, inner.done_to(value), _SAME_SUBTREE - len(rest) / 4

    def _in_text(self, step: DiffStep) -> Iterator[_Guess]:
        """A scalar that is the field, or a part of its text."""
        if step.old is ABSENT or isinstance(step.old, dict | list):
            return
        old, new = scalar_text(step.old), scalar_text(step.new)
        for key, value in self._keys:
            if isinstance(value, dict | list) or value in (None, ""):
                continue
            if (text := scalar_text(value)) == old:
                yield key, _typed_like(value, step.new, step.old), _SAME_SCALAR
                if step.new is ABSENT:
                    yield key, "", _PART_OF_TEXT
            elif isinstance(step.new, str) and (part := _replacement(text.strip(), old, new)) is not None:
                whole = text.replace(text.strip(), part)
                yield key, _typed_like(value, whole, ""), _PART_OF_TEXT + min(len(text), 8) / 8

    def _by_name(self, step: DiffStep) -> Iterator[_Guess]:
        """A key that is named like the field or like one above it, whatever it holds now."""
        wanted = step.done_to(self.resource.body)
        for length in range(len(step.path), 0, -1):
            name, rest = step.path[length - 1], step.path[length:]
            words = _words(name) - _FILLER or _words(name) - {"spec", "template", "metadata"}
            whole = lookup(wanted, step.path[:length], ABSENT)
            for key, value in self._keys if words and whole is not ABSENT else ():
                if words & _words(key[-1]) and (value in (None, "") or _shape(value) == _shape(whole) or rest):
                    likeness = _FITTING_NAME + 2 * (words <= _words(key[-1])) - len(rest) / 4
                    for rank, form in enumerate(_forms(value, whole, step.at(rest))):
                        yield key, form, likeness - rank / 2
        for key, value in self._keys:
            if value in (None, "") and step.new is not ABSENT and not isinstance(step.new, dict | list):
                yield key, _changed_token(step), _ANY_EMPTY_KEY + 6 * (key[-1] == _image_part(step))
            elif isinstance(value, dict) and step.new is ABSENT and (name := lookup(step.old, ("name",))) in [*value]:
                yield (*key, name), ABSENT, _SAME_SCALAR

    def _context(self, step: DiffStep) -> set[str]:
        names = (self.resource.get(*step.path[:length], "name", default="") for length in range(1, len(step.path) + 1))
        pod = "pod" if step.path[:2] == ("spec", "template") and "containers" not in step.path else ""
        parts = (*step.path, *names, self.resource.kind, self.resource.name, self.template, _image_part(step), pod)
        return {word for part in parts for word in _words(part)}

    def _closeness(self, key: FieldPath, step: DiffStep, context: set[str]) -> float:
        words = {word for name in key for word in _words(name)}
        last = next((name for name in reversed(step.path) if _words(name) - _FILLER), "")
        named = any(key[:length] in self._named_in_template for length in range(1, len(key) + 1))
        return len(words & context) - len(words - context) / 2 + bool(words & _words(last)) + 2 * named


def _forms(current: Any, whole: Any, inner: DiffStep) -> Iterator[Any]:
    """What a key might have to hold: just the change, all of the field, or a list's items as a map by name."""
    items = whole if isinstance(whole, list) else []
    if inner.path:
        items = [] if inner.new is ABSENT or not items else [lookup(whole, inner.path[:1])]
    is_among_maps = inner.path and inner.new is not ABSENT and all(isinstance(name, str) for name in inner.path)
    if items and (current is None or isinstance(current, list)):
        yield [*(current or ()), *items]
    if is_among_maps and (isinstance(current, dict) or not current):
        yield inner.done_to(current)
    if current in (None, "") or (_shape(current) == _shape(whole) and not (current and inner.path)):
        yield whole
    named = {lookup(item, ("name",)): item for item in items if isinstance(lookup(item, ("name",)), str)}
    if named and (current is None or isinstance(current, dict)):
        for part in ("value", "valueFrom"):
            entries = {name: item.get(part, with_value(item, ("name",), ABSENT)) for name, item in named.items()}
            yield {**(current or {}), **entries}


def _words(name: Any) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(name)} if isinstance(name, str) else set()


def _shape(value: Any) -> type | None:
    return type(value) if isinstance(value, dict | list) else None


def _typed_like(current: Any, new: Any, old: Any) -> Any:
    """A number that the template quotes stays a number in the values."""
    if isinstance(new, str) and isinstance(old, str):
        if isinstance(current, bool):
            return {"true": True, "false": False}.get(new, new)
        if isinstance(current, int) and re.fullmatch(r"0|-?[1-9]\d{0,5}", new):
            return int(new)
    return new


def _replacement(part: str, old: str, new: str) -> str | None:
    """What `part` must become for `old` to become `new`, in one of its places or in all."""
    starts = [found.start() for found in re.finditer(re.escape(part), old)][:50] if part else []
    for start in starts:
        before, after = old[:start], old[start + len(part) :]
        if new.startswith(before) and new[start:].endswith(after):
            return new[start : len(new) - len(after)]
    if starts:
        candidate = new[starts[0] : starts[0] + len(part) + (len(new) - len(old)) // old.count(part)]
        return candidate if old.replace(part, candidate) == new else None
    return None


def _image_part(step: DiffStep) -> str:
    if step.path[-1:] != ("image",) or not isinstance(step.old, str):
        return ""
    old, new = Image.of(step.old), Image.of(str(step.new))
    if not isinstance(step.new, str) or (old.name == new.name and old.tag != new.tag):
        return "tag"
    return "digest" if old.name == new.name else "repository"


def _changed_token(step: DiffStep) -> Any:
    """The whole word of the new text that differs from the old."""
    if not (isinstance(step.old, str) and isinstance(step.new, str)):
        return step.new
    if part := _image_part(step):
        return getattr(Image.of(step.new), "name" if part == "repository" else part)
    start, tail = common_ends(step.old, step.new)
    end = len(step.new) - tail
    while start and _TOKEN_CHARACTER.match(step.new[start - 1]):
        start -= 1
    while _TOKEN_CHARACTER.match(step.new[end : end + 1]):
        end += 1
    return step.new[start:end]
