"""From the chosen options to one set of settings that agree with each other."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from lads._generate.amounts import amount_of, as_text, is_same
from lads._generate.arithmetic import ImpossibleError
from lads._generate.catalog import Catalog
from lads._generate.fitting import Derived, moved, sided, spelled
from lads._generate.keys import Key, Setting
from lads._generate.needs import Need
from lads._generate.options import Option
from lads._generate.systems import Order, Practice

UNSIZED = {"cpu": "1", "memory": "1Gi"}
"""For a container that must have a size, and has none."""

_AUTOMATIC = "auto"
_CAPTURED = "$1"


class Firmness(IntEnum):
    PREFERRED = 0
    IMPLIED = 1
    """One of several keys that the same words set, such as the request and the limit of "2 CPUs"."""
    STATED = 2


@dataclass(frozen=True)
class Entry:
    """A `supporting` one is there only to let another work."""

    setting: Setting
    need: Need
    firmness: Firmness
    why: str
    supporting: bool = False


class ConflictError(ImpossibleError):
    def __init__(self, one: Need, other: Need, why: str) -> None:
        quoted = " and ".join(dict.fromkeys(f"“{each.text}”" for each in (one, other)))
        super().__init__(f"lads cannot meet {quoted}: {why}")
        self.needs = (one, other)


class Plan:
    """Raises ConflictError where two requirements cannot both hold."""

    def __init__(self, choices: Mapping[Need, Option], catalog: Catalog) -> None:
        self._catalog = catalog
        self.entries: dict[str, Entry] = {}
        for need, option in choices.items():
            firmness = Firmness.STATED if len(option.settings) == 1 else Firmness.IMPLIED
            for setting in option.settings:
                self._put(Entry(setting, need, firmness, need.text))
            if option.practice:
                self._follow(option.practice, need, f"{need.text}: {option.practice.name}")
        self._derive()
        for entry in list(self.entries.values()):
            self._support(entry)
        self.settle()
        for need, option in choices.items():
            if option.practice and option.practice.equalize:
                self._equalize(need)

    @property
    def settings(self) -> list[Setting]:
        return [entry.setting for entry in self.entries.values()]

    def value(self, key: Key) -> Any:
        entry = self.entries.get(key.name)
        return entry.setting.value if entry else key.read(self._catalog.values)

    def is_firm(self, key: Key) -> bool:
        return key.name in self.entries and self.entries[key.name].firmness > Firmness.PREFERRED

    def prefer(self, key: Key, value: Any, need: Need, why: str) -> None:
        self.entries[key.name] = Entry(Setting(key, value), need, Firmness.PREFERRED, why, supporting=True)

    def settle(self) -> None:
        """Moves what the intent leaves open, until every order holds."""
        for _ in range(3):
            for order, keys in list(self._orders()):
                for low, high in itertools.pairwise(keys):
                    self._ascend(order, low, high)
        self.entries = {name: each for name, each in self.entries.items() if each.setting.value != _AUTOMATIC}

    def _put(self, entry: Entry) -> None:
        name = entry.setting.key.name
        old = self.entries.get(name)
        if old and not is_same(old.setting.value, entry.setting.value):
            is_narrower = old.firmness != entry.firmness and not (old.supporting or entry.supporting)
            is_narrower &= not (old.need.practice or entry.need.practice)
            if min(old.firmness, entry.firmness) > Firmness.PREFERRED and not is_narrower:
                raise ConflictError(old.need, entry.need, f"{name} cannot hold both")
        if not old or entry.firmness > old.firmness:
            self.entries[name] = entry

    def _follow(self, practice: Practice, need: Need, why: str, supporting: bool = False) -> None:
        for firmness, wanted in ((Firmness.IMPLIED, practice.set), (Firmness.PREFERRED, practice.prefer)):
            for pattern, value in wanted.items():
                for key in self._catalog.matching(pattern):
                    for setting in self._settings_of(key, value, need, in_any_part=pattern.startswith("*.")):
                        self._put(Entry(setting, need, firmness, why, supporting))

    def _settings_of(self, key: Key, value: Any, need: Need, *, in_any_part: bool) -> list[Setting]:
        if value == _CAPTURED and need.stated:
            value = need.stated.value
            if key.kind == "list":
                return [Setting(key.below(item, "item"), item) for item in value.split()]
        part = self._catalog.part_of(key)
        named = [each for each in need.parts if part and in_any_part and self._catalog.in_part(key, each)]
        return [moved(Setting(key, value), part, other) for other in named] or [Setting(key, value)]

    def _equalize(self, need: Need) -> None:
        holders = [f"{part}.resources" for part in need.parts] or ["*.resources"]
        for holder, (resource, usual) in itertools.product(holders, UNSIZED.items()):
            for pair in (sided(key, ()) for key in self._catalog.matching(f"{holder}.{resource}")):
                known = sorted((key for key in pair[::-1] if self.value(key)), key=self._weight, reverse=True)
                for key in pair:
                    setting = Setting(key, self.value(known[0]) if known else usual)
                    self._put(Entry(setting, need, Firmness.IMPLIED, need.text, supporting=True))

    def _derive(self) -> None:
        for name, entry in list(self.entries.items()):
            key, value = entry.setting.key, entry.setting.value
            if isinstance(value, Derived):
                source = value.source
                base = amount_of(source.read(self._catalog.values) if source.name == name else self.value(source))
                if base is not None:
                    amount = base * value.times + value.plus
                    setting = Setting(key, spelled(key, round(amount) if key.kind == "number" else amount))
                    self.entries[name] = replace(entry, setting=setting)
                else:
                    del self.entries[name]
                    if all(each.need is not entry.need for each in self.entries.values()):
                        raise ImpossibleError(f"“{entry.need.text}” needs a value of {source.name}, and it has none")

    def _support(self, entry: Entry) -> None:
        key, value = entry.setting.key, entry.setting.value
        if value in (False, 0) or (key.kind == "flag" and key.path[-1] == "disabled"):
            return
        part = self._catalog.part_of(key)
        is_unnamed = part in self._catalog.usual_parts(key) and part not in entry.need.parts
        gates = [gate for gate in self._catalog.gates(key) if not (is_unnamed and gate.key.name == f"{part}.enabled")]
        for gate in gates:
            self._put(Entry(gate, entry.need, min(entry.firmness, Firmness.IMPLIED), f"{key.name} needs it", True))
        for each in (entry.setting, *gates) if entry.firmness > Firmness.PREFERRED else ():
            is_on_already = each.key.kind == "flag" and each.key.read(self._catalog.values) == each.value
            for practice in () if is_on_already else self._catalog.system.implies:
                if re.search(practice.when, f"{each.key.name}={as_text(each.value)}"):
                    self._follow(practice, entry.need, practice.name, supporting=True)

    def _orders(self) -> Iterator[tuple[Order, list[Key]]]:
        """Those that the plan touches. The firm keys come first alone, so that a clash between two is seen as such."""
        for order in self._catalog.orders():
            keys = [key for name in order.keys if (key := self._catalog.find(name))]
            if any(key.name in self.entries for key in keys):
                yield from ((order, [key for key in keys if self.is_firm(key)]), (order, keys))

    def _ascend(self, order: Order, low: Key, high: Key) -> None:
        cause = self.entries.get(low.name) or self.entries.get(high.name)
        below, above = amount_of(self.value(low)), amount_of(self.value(high))
        if not cause:
            return
        if order.start and self.value(low) == _AUTOMATIC:
            below = above / order.ratio if above else amount_of(order.start)
            self.prefer(low, spelled(low, below or 0), cause.need, f"{cause.why}; {order.why}")
        if order.start and below and above is None:
            self.prefer(high, spelled(high, below * order.ratio), cause.need, order.why)
        if below is None or above is None or below < above or (below == above and not order.strict):
            return
        if self.is_firm(low) and self.is_firm(high):
            raise ConflictError(self.entries[low.name].need, self.entries[high.name].need, order.why)
        if self._weight(high) > self._weight(low):
            self.prefer(low, spelled(low, above / order.ratio), self.entries[high.name].need, order.why)
        else:
            self.prefer(high, spelled(high, min(below * order.ratio, order.most)), cause.need, order.why)

    def _weight(self, key: Key) -> int:
        return self.entries[key.name].firmness + 1 if key.name in self.entries else 0
