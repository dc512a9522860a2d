"""Numbers and units, as people say them and as configurations write them."""

import math
import re

from lads._values.objects import MEBIBYTE, format_quantity, parse_quantity

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_NAMED: dict[str, float] = {word: number for number, word in enumerate(_COUNTING.split())}
_NAMED |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "a hundred": 100, "a dozen": 12, "a single": 1}
_PARTS = {"half a": 0.5, "half an": 0.5, "half of a": 0.5, "a quarter of a": 0.25, "a quarter": 0.25, "a": 1, "an": 1}
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

NUMBER = rf"(?:0,\d+|\d{{1,3}}(?:,\d{{3}})+|\d{{1,12}}(?:\.\d+)?|(?:{'|'.join(_NAMED)})\b)"
NUMBER_OR_PART = rf"(?:{NUMBER}|(?:{'|'.join(_PARTS)})(?= ))"
BYTE_UNIT = r"(?:[kmgt]i?b|[kmgt]i|(?-i:[MGT])|(?:kilo|mega|giga|tera|mebi|gibi)bytes?|gigs?)"
TIME_UNIT = r"(?:ms|milliseconds?|s|secs?|seconds?|mins?|minutes?|h|hours?|days?)"


def number_of(text: str) -> float:
    named = (_NAMED | _PARTS).get(text.lower())
    return float(re.sub("^0,", "0.", text).replace(",", "")) if named is None else named


def bytes_of(number: str, unit: str) -> float:
    """People who say GB of memory mean GiB. Only Kubernetes' own G and M are decimal."""
    base = 1000 if len(unit) == 1 else 1024
    return number_of(number) * float(base ** ("kmgt".index(unit[0].lower()) + 1))


def seconds_of(number: str, unit: str) -> float:
    unit = unit.lower()
    return number_of(number) * next(scale for start, scale in _SECONDS.items() if unit.startswith(start))


def amount_of(value: object) -> float | None:
    """A number, a Kubernetes quantity, or a size such as 2gb and 4GiB."""
    if sized := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]i?b)", str(value), re.IGNORECASE):
        return bytes_of(sized[1], sized[2])
    return parse_quantity(value)


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_same(one: object, other: object) -> bool:
    amounts = amount_of(one), amount_of(other)
    return as_text(one) == as_text(other) or (None not in amounts and amounts[0] == amounts[1])


def plain(number: float) -> int | float:
    return int(number) if number == int(number) else round(number, 6)


def cores(amount: float) -> str:
    return format_quantity("cpu", amount)


def size(amount: float) -> str:
    """Exact where a unit allows it, and else rounded up to a mebibyte."""
    for unit in ("Ti", "Gi", "G", "Mi", "M", "Ki"):
        scale = parse_quantity(f"1{unit}") or 1
        if amount % scale == 0 and amount / scale < 100_000:
            return f"{amount / scale:.0f}{unit}"
    return f"{math.ceil(amount / MEBIBYTE)}Mi"
