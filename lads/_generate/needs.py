"""Hints for a small model: the words that stand near each value of an intent, by which its key is looked up.

They only rank keys. A clause counts as understood only when the chosen settings account for its words.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lads._generate.catalog import Catalog
from lads._generate.reading import MASK, Clause, Stated, clauses_of, stated_in
from lads._generate.systems import Practice
from lads._generate.words import EARLIER, HINTED, hinted, says, stem, terms

_SIDES = {"request": "requests", "limit": "limits"}
_OF_KIND = {"version": "tag", "image": "image repository", "grant": "role rules"}
_NAMED_BY_KIND = ("cpu", "gpu", "host", "path", "schedule")
_PREPOSITION = r"\b(?:at|on|when|in|for|to|from|as|using|through|via|behind|over|across|of which|that)\b"
_CHANGING = "increase|raise|bump|change|reduce|lower|decrease|upgrade|switch"
_OF_COUNTING = "autoscaling scale number count total min max pod instance node server more fewer grow"


@dataclass(frozen=True, eq=False)
class Need:
    """One value, one practice, or the other words of a clause."""

    text: str
    weights: Mapping[str, float] = field(default_factory=dict)
    """The terms that its key is looked up by, from 1 for those beside the value down to those of earlier clauses."""
    own: frozenset[str] = frozenset()
    """Those of them that it says itself."""
    stated: Stated | None = None
    practice: Practice | None = None
    parts: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()
    """`requests`, `limits`, or both."""
    bound: str = ""
    """`min` or `max`."""
    is_total: bool = False
    is_step: bool = False
    """As in "two more workers"."""
    is_negated: bool = False
    hosts: tuple[str, ...] = ()
    """All that the intent names, since a certificate is for them."""
    clause: Clause | None = None


def clauses_in(intent: str, catalog: Catalog) -> list[Clause]:
    def are_parts(before: str, after: str) -> bool:
        ends = ("".join(before.split()[-1:]), "".join(re.sub(r"^(the|its) ", "", after).split()[:1]))
        return all(map(catalog.parts_named, ends)) and MASK not in before[-len(ends[0]) - 3 :]

    names = {name for key in catalog.keys.values() for name in (key.name, str(key.path[-1])) if _is_code(name)}
    choices = {each for key in catalog.keys.values() for each in key.choices if _is_code(str(each))}
    stated = stated_in(intent, {name for name in names if name in intent}, sorted(choices), catalog.terms)
    return clauses_of(intent, stated, are_parts)


def _is_code(name: str) -> bool:
    return re.search(r"[a-z][._A-Z-]\w", name) is not None


def _is_listed(clause: Clause) -> bool:
    is_bare = bool(terms(clause.text.removeprefix("the ").split()[0])) and not says("enabled|on", clause.bare)
    return clause.joint in ("and", ",") and is_bare and not clause.stated and len(clause.text.split()) < 4


def may_be_denied(clause: Clause, clauses: Sequence[Clause]) -> bool:
    """As the second half of "no metrics and tracing" may."""
    before = clauses[clauses.index(clause) - 1].bare if clause.joint == "and" else ""
    return _is_listed(clause) and says("no|not|without", before) and "no" not in terms(clause.bare)


def words_of(clause: Clause, clauses: Sequence[Clause], catalog: Catalog) -> Need:
    earlier = [each for each in clauses if each.sentence == clause.sentence and each.start < clause.start][::-1]
    own = terms(catalog.without_aliases(clause.bare)) - catalog.own_terms
    weights = {term: EARLIER for each in earlier[:2] for term in terms(each.bare) | hinted(each.bare)}
    # The denial of "disable metrics and tracing" holds for both.
    head = next((each for each in earlier if not _is_listed(each)), None)
    own |= {"no"} if _is_listed(clause) and head and says("disable|turn off|drop|remove", head.bare) else set()
    own |= {"no"} if clause.joint in ("or", "nor") else set()
    fellows = [clause, *_fellow_amounts(clause, clauses)]
    if any(each.kind == "cpu" for other in fellows for each in other.stated):
        weights.setdefault("cpu", EARLIER)
    return Need(
        clause.text,
        weights | dict.fromkeys(hinted(clause.bare), HINTED) | dict.fromkeys(own, 1.0),
        own,
        parts=_parts(clause, clauses, catalog),
        sides=next(filter(None, (_sides(each.bare) for each in fellows)), ()),
        is_total=any("total" in terms(each.bare) for each in fellows),
        is_negated="no" in own,
        hosts=tuple(each.value for other in clauses for each in other.stated if each.kind == "host"),
        clause=clause,
    )


def practices_called(
    base: Need, clauses: Sequence[Clause], catalog: Catalog
) -> Iterator[tuple[Need, dict[Clause, frozenset[str]]]]:
    """With the terms that each uses up. The longest name goes first, and a word calls for one practice at most."""
    clause = base.clause
    assert clause is not None
    numbers = (each for each in clause.stated if each.kind in ("number", "seconds"))
    left = terms(" ".join((catalog.without_aliases(clause.bare), *(clause.quote(each) for each in numbers))))
    named = [(each, terms(name)) for each in catalog.system.practices for name in each.called]
    for practice, words in sorted(named, key=lambda pair: -len(pair[1])):
        if words and words <= left and ("no" in words or "no" not in left) and catalog.can_follow(practice):
            left -= words
            used, need = {clause: words}, Need(clause.text, practice=practice, parts=base.parts, clause=clause)
            if "$1" in practice.set.values():
                listed = dict(_listed(clauses[clauses.index(clause) :], words, catalog))
                used = {each: words | terms(name) for each, name in listed.items()}
                need = replace(need, stated=Stated("text", " ".join(listed.values()), 0, 0))
            if used:
                yield need, used


def _listed(clauses: Sequence[Clause], words: frozenset[str], catalog: Catalog) -> Iterator[tuple[Clause, str]]:
    """The names in "install a, b and c": one to a clause, and unknown to the chart."""
    known = words | catalog.terms | catalog.own_terms | terms("package python pip")
    for index, clause in enumerate(clauses):
        tokens = re.findall(r"[\w.-]+", catalog.without_aliases(clause.bare))
        names = [each for each in tokens if terms(each) - known]
        is_listed = clause.joint in ("and", ",") and tokens[:1] == names
        if len(names) != 1 or clause.stated or (index and not is_listed):
            return
        yield clause, names[0]


def is_statement(clause: Clause) -> bool:
    has_form = clause.joint == "because" or re.match(r"(?i)(we|our|it|the|they|this|i|my|(\w+ )?for)\b", clause.text)
    is_wish = says(r"must|should|shall|need\w*|want\w*|ha(?:s|ve) to|may|can|would|like|requir\w+|only", clause.bare)
    return bool(has_form) and len(clause.text.split()) > 2 and not (is_wish or clause.stated)


def is_circumstance(clause: Clause) -> bool:
    """A statement about the user, or a purpose. One about the application may well be a wish."""
    return is_statement(clause) and (clause.joint == "because" or not says("^(?:it|the|they|this)", clause.text))


def is_denied(stated: Stated, clause: Clause) -> bool:
    before = clause.bare[: stated.start - clause.start]
    return clause.joint in ("or", "nor") or ("no" in terms(before) and not before.endswith(" after "))


def values_of(base: Need, catalog: Catalog) -> Iterator[Need]:
    clause = base.clause
    assert clause is not None
    gaps = [clause.bare[: each.start - clause.start].rpartition(MASK)[2] for each in clause.stated]
    gaps.append(clause.bare.rpartition(MASK)[2])
    kinds = [each.kind for each in clause.stated]
    for index, stated in enumerate(clause.stated):
        lead, noun = gaps[index], re.split(_PREPOSITION, gaps[index + 1])[0]
        is_former = lead.endswith("from ") and gaps[index + 1].endswith(" to ") and says(_CHANGING, clause.bare)
        if is_former or is_denied(stated, clause):
            continue
        end = next((name for name, low in {"min": index, "max": index - 1}.items() if _is_range(gaps, kinds, low)), "")
        phrases = re.split(r"\b(?:on|in|from|using|through|via|behind|of|with)\b", lead)
        near = clause.bare if len(kinds) == 1 else f"{next(filter(terms, phrases[::-1]), '')} {noun}"
        if end := end * (not says(_CHANGING, clause.bare)):
            low = index - (end == "max")
            near = f"{gaps[low]} {re.split(_PREPOSITION, gaps[low + 2])[0]}"
        said = terms(clause.bare if len(kinds) == 1 else lead)
        bound = end or next((each for each in ("min", "max") if each in said), "")
        is_step = stated.kind == "number" and not bound and bool(terms(noun) & {"mor", "fewer"} or lead.endswith("by "))
        is_down = is_step and says("fewer|less|reduce|lower|decrease|down", clause.bare)
        sides = _sides(noun if _sides(noun) and not _sides(gaps[0]) else lead) if len(kinds) > 1 else ()
        need = replace(
            base,
            stated=replace(stated, value=-stated.value) if is_down else stated,
            sides=sides or base.sides or ("limits",) * (bound == "max"),
            bound=bound,
            is_total=base.is_total and not says("each|per|apiece", noun),
            is_step=is_step,
            is_negated=False,
        )
        own = (terms(catalog.without_aliases(near)) & base.own) - {"min", "max"} | terms(bound)
        own |= set(map(stem, _unsaid(need, lead, noun, bool(end), catalog)))
        weights = {term: weight * (1 if len(kinds) == 1 else 0.6) for term, weight in base.weights.items()}
        weights |= dict.fromkeys(hinted(near), HINTED) | dict.fromkeys(own, 1.0)
        yield replace(need, weights=weights | _likely(need, weights), own=own)


def counted_by(need: Need, catalog: Catalog) -> frozenset[str]:
    """What the user calls the pods of a part, as the last word of "3 worker nodes" does."""
    if not (need.clause and need.stated and need.stated.kind == "number"):
        return frozenset()
    words = need.clause.bare[max(need.stated.end - need.clause.start, 0) :].split()[:2]
    is_of_a_part = len(words) == 2 and catalog.parts_named(words[0])
    return terms(words[1]) & terms(_OF_COUNTING) - terms("autoscaling scale") if is_of_a_part else frozenset()


def _is_range(gaps: Sequence[str], kinds: Sequence[str], low: int) -> bool:
    are_numbers = low >= 0 and list(kinds[low : low + 2]) == ["number", "number"]
    return are_numbers and re.fullmatch(r"-| (?:\w+ )?(?:and|to|up to) ", gaps[low + 1]) is not None


def _sides(text: str) -> tuple[str, ...]:
    return tuple(side for term, side in _SIDES.items() if term in terms(text))


def _fellow_amounts(clause: Clause, clauses: Sequence[Clause]) -> Iterator[Clause]:
    """Both are requests in "request 1 CPU and 2Gi", and both are totals in "16 cores and 64 GB in total"."""
    index = clauses.index(clause)
    for other in (*clauses[max(index - 1, 0) : index], *clauses[index + 1 : index + 2]):
        later = max(other, clause, key=lambda each: each.start)
        is_amount = any(each.kind in ("cpu", "bytes") for each in other.stated)
        is_heading = other is not later and not other.stated and later.joint == ":"
        if is_heading or (is_amount and later.joint == "and"):
            yield other


def _parts(clause: Clause, clauses: Sequence[Clause], catalog: Catalog) -> tuple[str, ...]:
    """Those that the clause names, or else those of the nearest clause that it hangs on."""
    if named := catalog.parts_named(clause.bare):
        # The workers of "a second worker group with 2 workers" are that group's.
        same = (each for each in clauses if each.sentence == clause.sentence and each.start < clause.start)
        groups = (part for each in same for part in catalog.parts_named(each.bare))
        return next(((part,) for part in groups if "." in part and named[0] in part.lower()), named)
    refers_back = says("each|them|their|they|it|its|apiece", clause.bare)
    earlier = [
        each for each in clauses if each.start < clause.start and (refers_back or each.sentence == clause.sentence)
    ]
    for other in earlier[::-1]:
        between = [each for each in clauses if other.start < each.start <= clause.start]
        named = catalog.parts_named(other.bare)
        if named and not (between[0].joint == "," and catalog.matching(f"{named[0]}.enabled")):
            is_counted = bool(other.stated) and all(each.kind == "number" for each in other.stated)
            if is_counted and between[0].joint != "with" and says("each|both|all", clause.bare):
                return catalog.parts_named(" ".join(each.bare for each in earlier))
            is_theirs = refers_back or any(each.joint == "with" for each in between)
            return named if is_theirs or not (is_counted or "no" in terms(other.bare)) else ()
    after = " ".join(each.bare for each in _fellow_amounts(clause, clauses) if each.start > clause.start)
    return catalog.parts_named(after)


def _unsaid(need: Need, lead: str, noun: str, is_range: bool, catalog: Catalog) -> Iterator[str]:
    """Words of a key that follow from the kind of its value."""
    assert need.stated is not None
    kind, value = need.stated.kind, need.stated.value
    yield from _OF_KIND.get(kind, kind * (kind in _NAMED_BY_KIND)).split()
    counted = terms(catalog.without_aliases(noun)) - terms("min max more fewer") or terms(lead)
    counting = terms(" ".join((_OF_COUNTING, "replica", *catalog.parts))) | catalog.own_terms
    first = "".join(noun.replace("-", " ").split()[:1])
    is_count = counted <= counting or (
        kind == "number" and (says("pods?|replicas?", first) or catalog.parts_named(first))
    )
    if kind in ("number", "factor") and is_count:
        yield "replica"
    if need.bound and kind == "number" and (is_range or is_count) and need.weights.get("autoscal", 0) >= EARLIER:
        yield "autoscaling"
    if kind == "number" and value >= 80 and lead.endswith("on ") and not terms(noun):
        yield "nodeport" if 30000 <= value <= 32767 else "port"
    if kind == "text":
        yield from ["address"] * bool(re.search(r":\d+$", value))
        yield from ["command"] * (" " in value and says(r"run\w*|execut\w+", lead))
        yield from ["name"] * lead.lower().endswith(("deployment ", "cronjob ", " as ", "named "))


def _likely(need: Need, weights: Mapping[str, float]) -> dict[str, float]:
    """A size is of memory unless there is talk of a disk, and a share of the CPU is an autoscaler's target."""
    assert need.stated is not None
    kind, disk = need.stated.kind, weights.get(stem("size"), 0)
    likely = {"host": "ingress", "percent": "autoscaling" if weights.keys() & terms("cpu scale") else "maxmemory"}
    if kind == "bytes" and max(disk, weights.get("memory", 0)) < HINTED:
        is_of_a_container = need.parts or need.sides or need.is_total or "cpu" in weights
        likely["bytes"] = "" if disk else "memory" if is_of_a_container else "memory persistence size"
    return {term: max(HINTED, weights.get(term, 0)) for term in terms(likely.get(kind, ""))}
