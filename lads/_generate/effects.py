"""What each setting of a plan does, found by rendering with and without it, and the predicates that follow."""

import re
from typing import Any

from lads._generate.amounts import amount_of, as_text, is_same
from lads._generate.drafts import Configuration, Draft
from lads._generate.fitting import spelled
from lads._generate.keys import Setting
from lads._generate.needs import Need
from lads._generate.options import Option
from lads._generate.plan import Entry, Firmness, Plan
from lads._generate.predicates import Predicate
from lads._sources.changes import ValueChange, value_changes
from lads._values.objects import ABSENT, leaves

_DIMENSIONS = {"cpu": r"cpu", "gpu": r"gpu", "bytes": r"memory|storage|size|data\.|env|args"}


class Effects:
    """It drops from the plan the settings that do nothing."""

    def __init__(self, plan: Plan, draft: Draft) -> None:
        self._plan, self._draft = plan, draft
        self._asked = list(plan.entries.values())
        self.of: dict[str, list[ValueChange]] = {}
        for name, entry in list(plan.entries.items()):
            if entry.supporting and entry.setting.is_in(draft.catalog.values):
                del plan.entries[name]
        # What is only preferred goes first, so that it cannot hide the effect of what was asked for.
        for name, entry in sorted(plan.entries.items(), key=lambda pair: pair[1].firmness):
            self.of[name] = self._effect(entry)
            if not self.of[name]:
                del plan.entries[name]

    def predicates(self, need: Need, option: Option) -> list[Predicate]:
        """What shows that the option did its work. There are none if it did not."""
        if practice := option.practice:
            known = [Predicate("*", "", "line", each) for each in practice.expect]
            known += [Predicate("*", "", "no line", each) for each in practice.forbid]
            entries = [each for each in self._plan.entries.values() if each.need is need]
            return known or [found for each in entries[:3] if (found := self._shown(each, Need("")))]
        names = [each.key.name for each in option.settings]
        working = [
            each for each in self._asked if each.setting.key.name in names and self.of.get(each.setting.key.name)
        ]
        wanted = option.settings[0].value
        shown = [
            self._shown(each, need) for each in working if each.need is need or is_same(each.setting.value, wanted)
        ]
        return [] if None in shown else list(dict.fromkeys(filter(None, shown)))

    def _effect(self, entry: Entry) -> list[ValueChange]:
        setting, settings = entry.setting, self._plan.settings
        others = [each for each in settings if each is not setting]
        if setting.is_in(self._draft.catalog.values):
            if entry.firmness == Firmness.PREFERRED or entry.need.practice:
                return []
            others.append(Setting(setting.key, another_value(setting)))
        return value_changes(*(self._draft.rendered(Configuration(each)).objects for each in (others, settings)))

    def _shown(self, entry: Entry, need: Need) -> Predicate | None:
        """None if the value is lost on the way, or lands in the wrong unit."""
        setting = entry.setting
        changes = [each for each in self.of[setting.key.name] if "checksum" not in each.label]
        value = next(value for _, value in leaves(setting.value))
        arrived = [each for each in changes if _holds(each, value)]
        if need.stated and setting.key.kind not in ("flag", "choice"):
            changes = [each for each in arrived if re.search(_DIMENSIONS.get(need.stated.kind, ""), each.label)]
        else:
            whole = [each for each in changes if each.label == "kind"]
            telling = [
                each for each in changes if (each.new is ABSENT) == (value is False) and each.new not in ({}, [])
            ]
            changes = whole or arrived or telling or changes
        return _predicate(changes[0], value) if changes else None


def another_value(setting: Setting) -> Any:
    key, value = setting.key, setting.value
    if isinstance(value, bool):
        return not value
    if key.choices:
        return next((each for each in key.choices if each != value), value)
    amount = amount_of(value)
    if amount is not None and key.kind != "text":
        return spelled(key, amount + 1 if key.kind == "number" else amount * 2)
    return [] if isinstance(value, list) else f"{value}x"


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
