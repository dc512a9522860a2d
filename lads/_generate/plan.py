"""From the chosen options to one set of settings that agree, fit under the ceilings and show in the rendering."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from lads._generate.catalog import COUNTS, Ordering, Practice
from lads._generate.checks import Ceiling, GenerateRequest, Predicate, Prices
from lads._generate.drafts import Configuration, Draft
from lads._generate.intent import amount_of, as_text, is_same
from lads._generate.keys import Derived, Key, KeySetting, moved
from lads._generate.needs import UNASKED, ImpossibleError, Need
from lads._generate.options import Option
from lads._sources.changes import ValueChange, value_changes
from lads._values.objects import ABSENT, MEBIBYTE, leaves

_UNSIZED = {"cpu": "1", "memory": "1Gi"}
"""For a container that must have a size, and has none."""
_AUTOMATIC = "auto"
_CAPTURED = "$1"
_MOST_STEPS = 16
_SMALLEST = {"cpu": 0.05, "bytes": 64 * MEBIBYTE}
_BOUNDS = "*.maxReplicas|*.autoscaling.maxReplicas|*.hpa.maxReplicas"
_FLOORS = "*.minReplicas|*.autoscaling.minReplicas"
_DIMENSIONS = {"cpu": r"cpu", "gpu": r"gpu", "bytes": r"memory|storage|size|data\.|env|args"}


class Priority(IntEnum):
    PREFERRED = 0
    IMPLIED = 1
    """One of several keys that the same words set, such as the request and the limit of "2 CPUs"."""
    STATED = 2


@dataclass(frozen=True)
class PlanEntry:
    """A `supporting` one is there only to let another work."""

    setting: KeySetting
    need: Need
    priority: Priority
    why: str
    supporting: bool = False


class ConflictError(ImpossibleError):
    def __init__(self, one: Need, other: Need, why: str) -> None:
        quoted = " and ".join(dict.fromkeys(f"“{each.text}”" for each in (one, other)))
        super().__init__(f"lads cannot meet {quoted}: {why}")
        self.needs = (one, other)


class Plan:
    """Raises ConflictError where two needs cannot both be met."""

    def __init__(self, choices: Mapping[Need, Option], draft: Draft) -> None:
        self._draft, self._catalog = draft, draft.catalog
        self.entries: dict[str, PlanEntry] = {}
        for need, option in choices.items():
            priority = Priority.STATED if len(option.settings) == 1 else Priority.IMPLIED
            for setting in option.settings:
                self._put(PlanEntry(setting, need, priority, need.text))
            if option.practice:
                self._follow(option.practice, need, f"{need.text}: {option.practice.name}")
        self._derive()
        for entry in list(self.entries.values()):
            self._support(entry)
        self._settle()
        for need, option in choices.items():
            if option.practice and option.practice.equalize:
                self._equalize(need)

    @property
    def settings(self) -> list[KeySetting]:
        return [entry.setting for entry in self.entries.values()]

    def value(self, key: Key) -> Any:
        entry = self.entries.get(key.name)
        return entry.setting.value if entry else key.read(self._catalog.values)

    def is_firm(self, key: Key) -> bool:
        return key.name in self.entries and self.entries[key.name].priority > Priority.PREFERRED

    def prefer(self, key: Key, value: Any, need: Need, why: str) -> None:
        self.entries[key.name] = PlanEntry(KeySetting(key, value), need, Priority.PREFERRED, why, supporting=True)

    def fit(self, ceilings: Sequence[Ceiling], prices: Prices) -> None:
        """Lowers only what the intent leaves open: first the number of pods, down to two, and then their size."""

        def used(ceiling: Ceiling) -> float:
            return ceiling.used(self._draft.rendered(Configuration(self.settings)).objects, prices)

        for ceiling in (each for each in ceilings if each.needs_sizes and not used(each)):
            for key in self._sizes(ceiling, self._catalog.main):
                self.prefer(key, _UNSIZED[str(key.path[-1])], UNASKED, ceiling.text)
        for _ in range(_MOST_STEPS):
            over = next((each for each in ceilings if used(each) > each.most * (1 + 1e-9)), None)
            if over is None:
                return
            aim = over.text if over.text.startswith("fit ") else f"keep to “{over.text}”"
            if not self._shrink(over, min(max(over.most / used(over), 0.1), 0.9), f"lowered to {aim}"):
                raise ImpossibleError(f"what the intent asks for cannot {aim} ({over.account(used(over))})")
            self._settle()

    def cures(self, failure: str) -> Iterator[Option]:
        """Changes to a size, a count, or a key that the failure speaks of, if the intent leaves it open."""
        for knob in self._catalog.matching(f"*.resources.memory|*.resources.cpu|{COUNTS}"):
            now = {key: amount for key in knob.sided() if (amount := amount_of(self.value(key)))}
            for word, times in (("raise", 2), ("lower", 0.5)):
                new = {key: int(old * times) if knob.kind == "number" else old * times for key, old in now.items()}
                if new and all(new.values()) and not any(map(self.is_firm, new)):
                    yield Option(
                        f"{word} {knob.name}", "", tuple(KeySetting(key, key.spelled(new[key])) for key in new)
                    )
        related = (key for key in self._catalog.related_keys(failure) if key.kind in ("flag", "choice"))
        for key in [key for key in related if not self.is_firm(key) and self.value(key) is not None][:2]:
            value = key.other_than(self.value(key))
            yield Option(f"{key.name}={as_text(value)}", key.about, (KeySetting(key, value),))

    def _sizes(self, ceiling: Ceiling, parts: Sequence[str]) -> list[Key]:
        resources = [name for name in ("cpu", "memory") if ceiling.resource in (name, "cost")]
        names = itertools.product(
            ("resources", *(f"{part}.resources" for part in parts)), ("requests", "limits"), resources
        )
        return [key for steps in names if (key := self._catalog.find(".".join(steps)))]

    def _shrink(self, ceiling: Ceiling, share: float, why: str) -> bool:
        counts = [] if ceiling.per_pod else self._catalog.matching(f"{_BOUNDS}|{COUNTS}|{_FLOORS}")
        sizes = self._sizes(ceiling, ceiling.parts or self._catalog.parts)
        for keys, fewest in ((counts, 2), (sizes, 0), (counts, 1)):
            lowered = False
            for key in (key for key in keys if not self.is_firm(key)):
                now = amount_of(self.value(key)) or 0
                step = _SMALLEST.get(key.kind, 1) / (1 if key.kind == "number" else 2)
                new = max(math.floor(now * share / step) * step, _SMALLEST.get(key.kind, fewest))
                if new < now:
                    cause = self.entries[key.name].need if key.name in self.entries else UNASKED
                    self.prefer(key, key.spelled(new), cause, why)
                    lowered = True
            if lowered:
                return True
        return False

    def _put(self, entry: PlanEntry) -> None:
        name = entry.setting.key.name
        old = self.entries.get(name)
        if old and not is_same(old.setting.value, entry.setting.value):
            is_narrower = old.priority != entry.priority and not (old.supporting or entry.supporting)
            is_narrower &= not (old.need.practice or entry.need.practice)
            if min(old.priority, entry.priority) > Priority.PREFERRED and not is_narrower:
                raise ConflictError(old.need, entry.need, f"{name} cannot hold both")
        if not old or entry.priority > old.priority:
            self.entries[name] = entry

    def _follow(self, practice: Practice, need: Need, why: str, supporting: bool = False) -> None:
        for priority, wanted in ((Priority.IMPLIED, practice.set), (Priority.PREFERRED, practice.prefer)):
            for pattern, value in wanted.items():
                for key in self._catalog.matching(pattern):
                    for setting in self._settings_of(key, value, need, in_any_part=pattern.startswith("*.")):
                        self._put(PlanEntry(setting, need, priority, why, supporting))

    def _settings_of(self, key: Key, value: Any, need: Need, *, in_any_part: bool) -> list[KeySetting]:
        if value == _CAPTURED and need.kind:
            value = need.value
            if key.kind == "list":
                return [KeySetting(key.below(item, "item"), item) for item in value.split()]
        part = self._catalog.part_of(key)
        named = [each for each in need.parts if part and in_any_part and self._catalog.is_also_in(key, each)]
        return [moved(KeySetting(key, value), part, other) for other in named] or [KeySetting(key, value)]

    def _equalize(self, need: Need) -> None:
        holders = [f"{part}.resources" for part in need.parts] or ["*.resources"]
        for holder, (resource, usual) in itertools.product(holders, _UNSIZED.items()):
            for pair in (key.sided() for key in self._catalog.matching(f"{holder}.{resource}")):
                known = sorted((key for key in pair[::-1] if self.value(key)), key=self._weight, reverse=True)
                for key in pair:
                    setting = KeySetting(key, self.value(known[0]) if known else usual)
                    self._put(PlanEntry(setting, need, Priority.IMPLIED, need.text, supporting=True))

    def _derive(self) -> None:
        for name, entry in list(self.entries.items()):
            key, value = entry.setting.key, entry.setting.value
            if isinstance(value, Derived):
                source = value.source
                base = amount_of(source.read(self._catalog.values) if source.name == name else self.value(source))
                if base is not None:
                    amount = base * value.times + value.plus
                    setting = KeySetting(key, key.spelled(round(amount) if key.kind == "number" else amount))
                    self.entries[name] = replace(entry, setting=setting)
                else:
                    del self.entries[name]
                    if all(each.need is not entry.need for each in self.entries.values()):
                        raise ImpossibleError(f"“{entry.need.text}” needs a value of {source.name}, and it has none")

    def _support(self, entry: PlanEntry) -> None:
        key, value = entry.setting.key, entry.setting.value
        if value in (False, 0) or (key.kind == "flag" and key.path[-1] == "disabled"):
            return
        part = self._catalog.part_of(key)
        is_unnamed = part in self._catalog.usual_parts(key) and part not in entry.need.parts
        gates = [gate for gate in self._catalog.gates(key) if not (is_unnamed and gate.key.name == f"{part}.enabled")]
        for gate in gates:
            self._put(PlanEntry(gate, entry.need, min(entry.priority, Priority.IMPLIED), f"{key.name} needs it", True))
        for each in (entry.setting, *gates) if entry.priority > Priority.PREFERRED else ():
            is_on_already = each.key.kind == "flag" and each.key.read(self._catalog.values) == each.value
            for practice in () if is_on_already else self._catalog.system.implies:
                if re.search(practice.when, f"{each.key.name}={as_text(each.value)}"):
                    self._follow(practice, entry.need, practice.name, supporting=True)

    def _settle(self) -> None:
        """Moves what the intent leaves open, until every ordering that the plan touches holds."""
        known = [(each, list(filter(None, map(self._catalog.find, each.keys)))) for each in self._catalog.orders()]
        for _ in range(3):
            for order, keys in [pair for pair in known if any(key.name in self.entries for key in pair[1])]:
                # The firm keys come first alone, so that a clash between two is seen as such.
                for low, high in (*itertools.pairwise(filter(self.is_firm, keys)), *itertools.pairwise(keys)):
                    self._ascend(order, low, high)
        self.entries = {name: each for name, each in self.entries.items() if each.setting.value != _AUTOMATIC}

    def _ascend(self, order: Ordering, low: Key, high: Key) -> None:
        cause = self.entries.get(low.name) or self.entries.get(high.name)
        below, above = amount_of(self.value(low)), amount_of(self.value(high))
        if not cause:
            return
        if order.start and self.value(low) == _AUTOMATIC:
            below = above / order.ratio if above else amount_of(order.start)
            self.prefer(low, low.spelled(below or 0), cause.need, f"{cause.why}; {order.why}")
        if order.start and below and above is None:
            self.prefer(high, high.spelled(below * order.ratio), cause.need, order.why)
        if below is None or above is None or below < above or (below == above and not order.strict):
            return
        if self.is_firm(low) and self.is_firm(high):
            raise ConflictError(self.entries[low.name].need, self.entries[high.name].need, order.why)
        if self._weight(high) > self._weight(low):
            self.prefer(low, low.spelled(above / order.ratio), self.entries[high.name].need, order.why)
        else:
            self.prefer(high, high.spelled(min(below * order.ratio, order.most)), cause.need, order.why)

    def _weight(self, key: Key) -> int:
        return self.entries[key.name].priority + 1 if key.name in self.entries else 0


def effects_of(
    choices: Mapping[Need, Option], plan: Plan, request: GenerateRequest
) -> tuple[dict[Need, list[Predicate]], dict[Need, str]]:
    """What shows that each choice did its work, and why those that failed are to blame."""
    draft, shown, blamed = request.draft, {}, {}
    if broken := draft.rendered(Configuration(plan.settings)).violations:
        for need, option in choices.items():
            others = [each.setting for each in plan.entries.values() if each.need is not need]
            if not draft.rendered(Configuration(others)).violations:
                return {}, {need: f"with {option.label} it does not render: {broken[0].message[:200]}"}
        return {}, {}
    effects = _prune(plan, draft)
    for need, option in choices.items():
        shown[need] = _predicates(need, option, plan, effects)
        is_off_already = need.is_negated and all(each.is_in(draft.catalog.values) for each in option.settings)
        if not (shown[need] or option.practice or is_off_already):
            blamed[need] = f"{option.label} does not show in the rendering"
        elif not (option.is_exact or option.practice or need.kind or need.is_negated):
            changes = (change for each in option.settings for change in effects.get(each.key.name, ()))
            if why := next(request.forbidden(changes), ""):
                blamed[need] = f"{option.label} is forbidden: {why}"
    return shown, blamed


def _prune(plan: Plan, draft: Draft) -> dict[str, list[ValueChange]]:
    """Renders with and without each setting, and drops those that do nothing. Gives the changes of the others."""
    values, effects = draft.catalog.values, {}
    plan.entries = {
        name: each for name, each in plan.entries.items() if not (each.supporting and each.setting.is_in(values))
    }
    # What is only preferred goes first, so that it cannot hide the effect of what was asked for.
    for name, entry in sorted(plan.entries.items(), key=lambda pair: pair[1].priority):
        setting, others = entry.setting, [each for each in plan.settings if each is not entry.setting]
        # A value that was asked for and is there already shows against another.
        if setting.is_in(values) and entry.priority > Priority.PREFERRED and not entry.need.practice:
            others.append(KeySetting(setting.key, setting.key.other_than(setting.value)))
        if changes := value_changes(*(draft.rendered(Configuration(each)).objects for each in (others, plan.settings))):
            effects[name] = changes
        else:
            del plan.entries[name]
    return effects


def _predicates(need: Need, option: Option, plan: Plan, effects: Mapping[str, list[ValueChange]]) -> list[Predicate]:
    if practice := option.practice:
        known = [Predicate("*", "", "line", each) for each in practice.expect]
        known += [Predicate("*", "", "no line", each) for each in practice.forbid]
        settings = [each.setting for each in plan.entries.values() if each.need is need]
        return known or [found for each in settings[:3] if (found := _shown(each, "", effects[each.key.name]))]
    names, wanted = [each.key.name for each in option.settings], option.settings[0].value
    shown = [
        _shown(each.setting, need.kind, effects[name])
        for name, each in plan.entries.items()
        if name in names and (each.need is need or is_same(each.setting.value, wanted))
    ]
    return [] if None in shown else list(dict.fromkeys(filter(None, shown)))


def _shown(setting: KeySetting, kind: str, effect: Sequence[ValueChange]) -> Predicate | None:
    """None if the value is lost on the way, or lands in the wrong unit."""
    changes = [each for each in effect if "checksum" not in each.label]
    value = next(value for _, value in leaves(setting.value))
    arrived = [each for each in changes if _holds(each, value)]
    if kind and setting.key.kind not in ("flag", "choice"):
        changes = [each for each in arrived if re.search(_DIMENSIONS.get(kind, ""), each.label)]
    else:
        whole = [each for each in changes if each.label == "kind"]
        telling = [each for each in changes if (each.new is ABSENT) == (value is False) and each.new not in ({}, [])]
        changes = whole or arrived or telling or changes
    return _predicate(changes[0], value) if changes else None


def _holds(change: ValueChange, value: Any) -> bool:
    if change.new is ABSENT or change.field.ref.kind == "Secret":
        return change.new is not ABSENT
    pattern = rf"(?<!\d){re.escape(as_text(value))}(?!\d)"
    return is_same(change.new, value) or re.search(pattern, as_text(change.new)) is not None


def _predicate(change: ValueChange, value: Any) -> Predicate:
    ref, label = str(change.field.ref), change.label * (change.label != "kind")
    if change.new is ABSENT or not label or change.field.ref.kind == "Secret":
        return Predicate(ref, label, "absent" if change.new is ABSENT else "exists")
    lines = as_text(change.new).split("\n")
    if len(lines) == 1:
        return Predicate(ref, label, "=", lines[0])
    new = [line for line in lines if line not in as_text(change.old).split("\n")] or lines
    return Predicate(ref, label, "contains", next((line for line in new if as_text(value) in line), new[0]).strip())
