"""What must hold of a rendering. It shares no code with the checks that `generate` makes of itself."""

import operator
import re
from collections.abc import Sequence
from typing import Any

from lads._values.objects import Resource, dotted, leaves, parse_quantity

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS = ("=", "~", "!~", "absent", *_ORDERS)


def holds(predicate: Sequence[Any], objects: Sequence[Resource]) -> bool:
    """A predicate is `[Kind/name, path, test, value]`, where `*` stands for any text in the first two."""
    ref, path, test, *wanted = predicate
    found = [
        value
        for item in objects
        if _matches(ref, str(item.ref))
        for leaf, value in leaves(item.body)
        if _matches(path, dotted(leaf, item.body))
    ]
    if test == "absent":
        return not found
    if test in ("~", "!~"):
        return bool(found) and any(re.search(wanted[0], str(value)) for value in found) == (test == "~")
    return bool(found) and all(_compares(value, test, wanted[0]) for value in found)


def _matches(pattern: str, text: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text) is not None


def _compares(value: Any, test: str, wanted: Any) -> bool:
    amount, other = parse_quantity(value), parse_quantity(wanted)
    if amount is None or other is None:
        return test == "=" and value == wanted
    return bool(_ORDERS.get(test, operator.eq)(amount, other))
