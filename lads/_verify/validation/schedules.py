"""Cron schedules, as the CronJob controller reads them."""

import re

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS: tuple[tuple[str, int, int, tuple[str, ...]], ...] = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, _DAYS),
)
_SHORTHAND = r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [-+]?(0|([0-9.]+(ns|[uµm]?s|m|h))+))"


def schedule_fault(schedule: str) -> str | None:
    """What is wrong with it, if anything. A leading time zone is let through, as older CronJobs may keep theirs."""
    schedule = re.sub(r"^(CRON_)?TZ=\S+ +", "", schedule)
    if schedule.startswith("@"):
        return None if re.fullmatch(_SHORTHAND, schedule) else "it is no known shorthand, such as @hourly or @daily"
    fields = schedule.lower().split()
    if len(fields) != len(_FIELDS):
        return f"it has {len(fields)} fields, and needs 5 (minute, hour, day, month, day of the week)"
    for field, (meaning, low, high, names) in zip(fields, _FIELDS, strict=True):
        if not all(_is_range(term, low, high, names) for term in field.split(",") if term):
            return f"the {meaning} is {field!r}, and must be within {low}-{high}"
    return None


def _is_range(term: str, low: int, high: int, names: tuple[str, ...]) -> bool:
    span, slash, step = term.partition("/")
    if slash and not _number(step):
        return False
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        return True
    bounds = [names.index(end) + low if end in names else _number(end) for end in ends]
    first, last = bounds[0], bounds[-1]
    return len(ends) <= 2 and first is not None and last is not None and low <= first <= last <= high


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else None
