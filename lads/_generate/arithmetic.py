"""Totals: dividing one among the pods, counting the pods that one needs, and telling one from a ceiling."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lads._generate.amounts import amount_of
from lads._generate.catalog import COUNTS, Catalog
from lads._generate.needs import Need
from lads._generate.words import says, terms
from lads._values.errors import LadsError

_ROOM_FOR_WORK = 1.5
"""Memory for each byte of data: a computation needs room for what it makes of it."""


class ImpossibleError(LadsError):
    """What the intent states cannot all hold. The run abstains with this message."""


def is_ceiling(need: Need) -> bool:
    """A bound on the whole deployment, which no one key meets."""
    kind = need.stated.kind if need.stated and not need.practice else ""
    return kind == "money" or (kind in ("cpu", "bytes") and need.is_total and need.bound == "max")


def is_target(need: Need) -> bool:
    """What only a run under load can show."""
    kind = need.stated.kind if need.stated and not need.practice else ""
    return kind == "rate" or (kind == "seconds" and says(r"latency|p\d\d|respon\w+|answer\w*", need.text))


def worked_out(needs: Sequence[Need], catalog: Catalog) -> list[Need]:
    """The same requirements, with each total turned into a value for one key."""
    needs = [_of_data(need, catalog) for need in needs]
    needs = [_as_many_as_fit(need, needs) if is_ceiling(need) else need for need in needs]
    results = [_of_total(need, needs, catalog) if _is_total(need) else need for need in needs]
    return [need for need in results if need]


def _as_many_as_fit(ceiling: Need, needs: Sequence[Need]) -> Need:
    total = ceiling.stated
    shares = [
        each.stated.value
        for each in needs
        if each.stated and total and each.stated.kind == total.kind and not each.is_total
    ]
    if not (total and shares and shares[0] and any(says("as many", each.text) for each in needs)):
        return ceiling
    return _as_count(ceiling, math.floor(total.value / shares[0]))


def _as_count(need: Need, count: int) -> Need:
    stated = need.stated and replace(need.stated, kind="number", value=count)
    return replace(need, stated=stated, weights={"replica": 1}, own=frozenset({"replica"}), bound="", is_total=False)


def _of_data(need: Need, catalog: Catalog) -> Need:
    """Every Redis holds all of its data. Workers share theirs."""
    if not (need.stated and need.stated.kind == "bytes" and need.own & terms("data dataset cache keys")):
        return need
    if catalog.main != ["worker"] or need.own & terms("each store"):
        return replace(need, is_total=False)
    stated = replace(need.stated, value=need.stated.value * _ROOM_FOR_WORK)
    return replace(need, stated=stated, is_total=True, bound="min")


def _is_total(need: Need) -> bool:
    is_amount = need.stated is not None and need.stated.kind in ("cpu", "bytes", "gpu")
    return is_amount and need.is_total and not is_ceiling(need)


def _of_total(total: Need, needs: Sequence[Need], catalog: Catalog) -> Need | None:
    assert total.stated is not None
    others = [(each, each.stated) for each in needs if each.stated and not (each.practice or _is_total(each))]
    others = [pair for pair in others if not (total.parts and pair[0].parts) or pair[0].parts == total.parts]
    count = next((s.value for each, s in others if s.kind == "number" and "replica" in each.own and not each.bound), 0)
    shares = {s.kind: s.value for each, s in others if s.kind in ("cpu", "bytes", "gpu") and not is_ceiling(each)}
    shares = shares or _shares_of_practices(needs)
    if share := shares.get(total.stated.kind):
        if (count and count * share < total.stated.value) or (count * share > total.stated.value and not total.bound):
            raise ImpossibleError(f"{count:g} pods of that size are not “{total.text}”")
        if count:
            return None
        return _as_count(total, _pods_needed(needs, shares))
    current = (amount_of(key.read(catalog.values)) for key in catalog.matching(COUNTS))
    count = count or _pods_needed(needs, shares) or next(filter(None, current), 1)
    sides = () if total.bound else total.sides
    return replace(total, stated=replace(total.stated, value=total.stated.value / count), sides=sides)


def _shares_of_practices(needs: Sequence[Need]) -> dict[str, float]:
    """The cores of a pod, where a practice is checked by them."""
    preferred = (
        item for each in needs if each.practice and each.practice.expect for item in each.practice.prefer.items()
    )
    cores = next((amount_of(value) for names, value in preferred if "limits.cpu" in names), None)
    return {"cpu": cores} if cores else {}


def _pods_needed(needs: Sequence[Need], shares: dict[str, float]) -> int:
    totals = (each.stated for each in needs if each.stated and _is_total(each))
    return max((math.ceil(each.value / shares[each.kind]) for each in totals if shares.get(each.kind)), default=0)
