"""How alike two names are, as people mistype and rename them."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def likeness(one: str, other: str) -> float:
    """1 for the same words in another case or with other separators, falling to 0."""
    mine, theirs = words(one), words(other)
    # Names that differ in a number (db-1, db-2) are siblings, and neither is a slip for the other.
    numbered = [word for word in mine if word.isdigit()] != [word for word in theirs if word.isdigit()]
    return min(SequenceMatcher(None, "".join(mine), "".join(theirs)).ratio(), 0.7 if numbered else 1.0)


def is_same_name(one: str, other: str) -> bool:
    """The same but for case and separators. Any other likeness may be another thing: MAX_SIZE and MIN_SIZE."""
    return bool(words(one)) and likeness(one, other) == 1


def is_other_word(one: str, other: str) -> bool:
    """Whether a short word is swapped for another of its length, as in db-rw and db-ro. People mean that."""
    pairs = zip(words(one), words(other), strict=False)
    return any(len(mine) == len(theirs) <= 4 and sorted(mine) != sorted(theirs) for mine, theirs in pairs)


def is_slip(one: str, other: str) -> bool:
    """Whether one is the other but for case, separators, a plural or a letter or two."""
    mine, theirs = "".join(words(one)), "".join(words(other))
    changes = [change for change in SequenceMatcher(None, mine, theirs).get_opcodes() if change[0] != "equal"]
    slips = sum(max(end - start, other_end - other_start) for _, start, end, other_start, other_end in changes)
    swapped = slips <= 2 and sorted(mine) == sorted(theirs)
    return one != other and likeness(one, other) > 0.7 and (swapped or slips <= (2 if len(mine) > 11 else 1))


def slip_for(name: str, known: Iterable[str]) -> str | None:
    """The one known name that `name` is a slip for."""
    matches = {other for other in known if is_slip(name, other)}
    exact = {other for other in matches if likeness(name, other) == 1}
    return next(iter(exact or matches)) if len(exact or matches) == 1 else None


def by_likeness(name: str, known: Iterable[str], at_least: float = 0.0) -> list[str]:
    scores = {other: likeness(name, other) for other in known if other != name}
    return sorted(
        (other for other, score in scores.items() if score >= at_least), key=lambda other: (-scores[other], other)
    )
