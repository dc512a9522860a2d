"""From the clauses of an intent to needs: each value, with the nearby words by which its key is looked up.

The words only rank keys. Totals are worked out here too, so that a small model does no arithmetic.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lads._generate.catalog import COUNTS, Catalog, Practice
from lads._generate.checks import LOAD, TOTAL, Ceiling, Predicate
from lads._generate.intent import (
    MASK,
    Clause,
    Mention,
    amount_of,
    clauses_of,
    hinted,
    mentions_in,
    says,
    stem,
    terms,
    vocabulary,
)
from lads._values.errors import LadsError

HINTED, EARLIER = 0.7, 0.4
"""What a term counts for if it is only hinted at, or said only in an earlier clause. One that is said counts 1."""

_NO_VALUE = Mention("", None)
_SIDES = {"request": "requests", "limit": "limits"}
_OF_KIND = {"version": "tag", "image": "image repository", "grant": "role rules"}
_NAMED_BY_KIND = ("cpu", "gpu", "host", "path", "schedule")
_PREPOSITION = r"\b(?:at|on|when|in|for|to|from|as|using|through|via|behind|over|across|of which|that)\b"
_CHANGING = "increase|raise|bump|change|reduce|lower|decrease|upgrade|switch"
_OF_COUNTING = "autoscaling scale number count total min max pod instance node server more fewer grow"
OF_AMOUNTS = "min max total request limit more fewer"
_GOES_WITH = {"seconds": "after", "percent": "when above over exceeds reaches"}
_ROOM_FOR_WORK = 1.5
"""Memory for each byte of data: a computation needs room for what it makes of it."""


class ImpossibleError(LadsError):
    """What the intent states cannot all hold. The run abstains with this message."""


@dataclass(frozen=True, eq=False)
class Need:
    """One value, one practice, or the other words of a clause."""

    clause: Clause
    weights: Mapping[str, float] = field(default_factory=dict)
    """The terms that its key is looked up by, from 1 for those beside the value down to those of earlier clauses."""
    own: frozenset[str] = frozenset()
    """Those of them that it says itself."""
    mention: Mention = _NO_VALUE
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

    @property
    def text(self) -> str:
        return self.clause.text

    @property
    def kind(self) -> str:
        """Of its value. It is empty if there is none."""
        return self.mention.kind

    @property
    def value(self) -> Any:
        return self.mention.value

    @property
    def ceiling(self) -> Ceiling | None:
        """A bound on the whole deployment, which no one key meets."""
        if not (self.kind == "money" or (self.kind in ("cpu", "bytes") and self.is_total and self.bound == "max")):
            return None
        resource = {"money": "cost", "bytes": "memory"}.get(self.kind, "cpu")
        return Ceiling(
            self.text, resource, self.value, "requests" if "requests" in self.sides else "limits", self.parts
        )

    @property
    def target(self) -> Predicate | None:
        """What only the totals, or a run under load, can show."""
        if self.ceiling:
            return Predicate(TOTAL, self.ceiling.resource, "<=", f"{self.value:.15g}")
        if self.kind == "seconds" and says(r"latency|p\d\d|respon\w+|answer\w*", self.text):
            return Predicate(
                LOAD, "p50_ms" if says("p50|median", self.text) else "p99_ms", "<=", f"{self.value * 1000:g}"
            )
        return Predicate(LOAD, "per_second", ">=", f"{self.value:.15g}") if self.kind == "rate" else None


UNASKED = Need(Clause(""))
"""Stands behind a setting that no clause asked for."""


def clauses_in(intent: str, catalog: Catalog) -> list[Clause]:
    def are_parts(before: str, after: str) -> bool:
        ends = ("".join(before.split()[-1:]), "".join(re.sub(r"^(the|its) ", "", after).split()[:1]))
        return all(map(catalog.parts_named, ends)) and MASK not in before[-len(ends[0]) - 3 :]

    names = {name for key in catalog.keys.values() for name in (key.name, str(key.path[-1])) if _is_code(name)}
    choices = {each for key in catalog.keys.values() for each in key.choices if _is_code(str(each))}
    mention = mentions_in(intent, {name for name in names if name in intent}, sorted(choices), catalog.terms)
    return clauses_of(intent, mention, are_parts)


def _is_code(name: str) -> bool:
    return re.search(r"[a-z][._A-Z-]\w", name) is not None


def _is_listed(clause: Clause) -> bool:
    is_bare = bool(terms(clause.text.removeprefix("the ").split()[0])) and not says("enabled|on", clause.bare)
    return clause.joint in ("and", ",") and is_bare and not clause.mentions and len(clause.text.split()) < 4


def unclear_denial(clause: Clause, clauses: Sequence[Clause], mentions: Sequence[Mention]) -> str:
    """Why lads cannot tell what is wanted, as in "no metrics and tracing" or "not 4 replicas"."""
    before = clauses[clauses.index(clause) - 1].bare if clause.joint == "and" else ""
    if _is_listed(clause) and says("no|not|without", before) and "no" not in terms(clause.bare):
        return "the denial before it may or may not hold for it"
    is_denied = any(_is_denied(each, clause) for each in mentions)
    return "it denies a value, and lads cannot tell what is wanted in its place" if is_denied else ""


def _is_denied(mention: Mention, clause: Clause) -> bool:
    before = clause.bare[: mention.start - clause.start]
    return clause.joint in ("or", "nor") or ("no" in terms(before) and not before.endswith(" after "))


def is_statement(clause: Clause) -> bool:
    has_form = clause.joint == "because" or re.match(r"(?i)(we|our|it|the|they|this|i|my|(\w+ )?for)\b", clause.text)
    is_wish = says(r"must|should|shall|need\w*|want\w*|ha(?:s|ve) to|may|can|would|like|requir\w+|only", clause.bare)
    return bool(has_form) and len(clause.text.split()) > 2 and not (is_wish or clause.mentions)


def is_circumstance(clause: Clause) -> bool:
    """A statement about the user, or a purpose. One about the application may well be a wish."""
    return is_statement(clause) and (clause.joint == "because" or not says("^(?:it|the|they|this)", clause.text))


def words_of(clause: Clause, clauses: Sequence[Clause], catalog: Catalog) -> Need:
    earlier = [each for each in clauses if each.sentence == clause.sentence and each.start < clause.start][::-1]
    own = terms(catalog.without_aliases(clause.bare)) - catalog.own_terms
    weights = {term: EARLIER for each in earlier[:2] for term in terms(each.bare) | hinted(each.bare)}
    # The denial of "disable metrics and tracing" holds for both.
    head = next((each for each in earlier if not _is_listed(each)), None)
    own |= {"no"} if _is_listed(clause) and head and says("disable|turn off|drop|remove", head.bare) else set()
    own |= {"no"} if clause.joint in ("or", "nor") else set()
    fellows = [clause, *_fellow_amounts(clause, clauses)]
    if any(each.kind == "cpu" for other in fellows for each in other.mentions):
        weights.setdefault("cpu", EARLIER)
    return Need(
        clause,
        weights | dict.fromkeys(hinted(clause.bare), HINTED) | dict.fromkeys(own, 1.0),
        own,
        parts=_parts(clause, clauses, catalog),
        sides=next(filter(None, (_sides(each.bare) for each in fellows)), ()),
        is_total=any("total" in terms(each.bare) for each in fellows),
        is_negated="no" in own,
        hosts=tuple(each.value for other in clauses for each in other.mentions if each.kind == "host"),
    )


def _fellow_amounts(clause: Clause, clauses: Sequence[Clause]) -> Iterator[Clause]:
    """Both are requests in "request 1 CPU and 2Gi", and both are totals in "16 cores and 64 GB in total"."""
    index = clauses.index(clause)
    for other in (*clauses[max(index - 1, 0) : index], *clauses[index + 1 : index + 2]):
        later = max(other, clause, key=lambda each: each.start)
        is_amount = any(each.kind in ("cpu", "bytes") for each in other.mentions)
        is_heading = other is not later and not other.mentions and later.joint == ":"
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
            is_counted = bool(other.mentions) and all(each.kind == "number" for each in other.mentions)
            if is_counted and between[0].joint != "with" and says("each|both|all", clause.bare):
                return catalog.parts_named(" ".join(each.bare for each in earlier))
            is_theirs = refers_back or any(each.joint == "with" for each in between)
            return named if is_theirs or not (is_counted or "no" in terms(other.bare)) else ()
    after = " ".join(each.bare for each in _fellow_amounts(clause, clauses) if each.start > clause.start)
    return catalog.parts_named(after)


def _sides(text: str) -> tuple[str, ...]:
    return tuple(side for term, side in _SIDES.items() if term in terms(text))


def unmistakable_terms(left: frozenset[str], clause: Clause) -> frozenset[str]:
    """Those that are never mere wording: a telling word, a proper name or a sign."""
    names = terms(" ".join(re.findall(r"(?<=\S )[A-Z]\w*|[A-Z]{2,}", clause.bare)))
    return left & (vocabulary().telling | names | {term for term in left if term.startswith("?")})


def telling_terms(left: frozenset[str], clause: Clause, catalog: Catalog) -> frozenset[str]:
    """Those that could well ask for something."""
    values = terms(" ".join(str(each) for key in catalog.keys.values() for each in key.choices))
    hinting = terms(" ".join(word for word in clause.bare.split() if hinted(word)))
    return unmistakable_terms(left, clause) | left & (catalog.terms - {"only"} | values | hinting)


def practices_called(
    base: Need, clauses: Sequence[Clause], catalog: Catalog
) -> Iterator[tuple[Need, dict[Clause, frozenset[str]]]]:
    """With the terms that each uses up. The longest name goes first, and a word calls for one practice at most."""
    clause = base.clause
    numbers = (each for each in clause.mentions if each.kind in ("number", "seconds"))
    left = terms(" ".join((catalog.without_aliases(clause.bare), *map(clause.quote, numbers))))
    named = [(each, terms(name)) for each in catalog.system.practices for name in each.called]
    for practice, words in sorted(named, key=lambda pair: -len(pair[1])):
        if words and words <= left and ("no" in words or "no" not in left) and catalog.can_follow(practice):
            left -= words
            need = Need(clause, practice=practice, parts=base.parts)
            if "$1" not in practice.set.values():
                yield need, {clause: words}
            elif listed := dict(_listed(clauses[clauses.index(clause) :], words, catalog)):
                need = replace(need, mention=Mention("text", " ".join(listed.values())))
                yield need, {each: words | terms(name) for each, name in listed.items()}


def _listed(clauses: Sequence[Clause], words: frozenset[str], catalog: Catalog) -> Iterator[tuple[Clause, str]]:
    """The names in "install a, b and c": one to a clause, and unknown to the chart."""
    known = words | catalog.terms | catalog.own_terms | terms("package python pip")
    for index, clause in enumerate(clauses):
        tokens = re.findall(r"[\w.-]+", catalog.without_aliases(clause.bare))
        names = [each for each in tokens if terms(each) - known]
        is_listed = clause.joint in ("and", ",") and tokens[:1] == names
        if len(names) != 1 or clause.mentions or (index and not is_listed):
            return
        yield clause, names[0]


def values_of(base: Need, wanted: Sequence[Mention], catalog: Catalog) -> Iterator[Need]:
    clause = base.clause
    gaps = [clause.bare[: each.start - clause.start].rpartition(MASK)[2] for each in clause.mentions]
    gaps.append(clause.bare.rpartition(MASK)[2])
    kinds = [each.kind for each in clause.mentions]
    for index, mention in enumerate(clause.mentions):
        lead, noun = gaps[index], re.split(_PREPOSITION, gaps[index + 1])[0]
        is_former = lead.endswith("from ") and gaps[index + 1].endswith(" to ") and says(_CHANGING, clause.bare)
        if is_former or mention not in wanted or _is_denied(mention, clause):
            continue
        end = next((name for name, low in {"min": index, "max": index - 1}.items() if _is_range(gaps, kinds, low)), "")
        phrases = re.split(r"\b(?:on|in|from|using|through|via|behind|of|with)\b", lead)
        near = clause.bare if len(kinds) == 1 else f"{next(filter(terms, phrases[::-1]), '')} {noun}"
        if end := end * (not says(_CHANGING, clause.bare)):
            low = index - (end == "max")
            near = f"{gaps[low]} {re.split(_PREPOSITION, gaps[low + 2])[0]}"
        said = terms(clause.bare if len(kinds) == 1 else lead)
        bound = end or next((each for each in ("min", "max") if each in said), "")
        is_step = (
            mention.kind == "number" and not bound and bool(terms(noun) & {"mor", "fewer"} or lead.endswith("by "))
        )
        is_down = is_step and says("fewer|less|reduce|lower|decrease|down", clause.bare)
        sides = _sides(noun if _sides(noun) and not _sides(gaps[0]) else lead) if len(kinds) > 1 else ()
        need = replace(
            base,
            mention=replace(mention, value=-mention.value) if is_down else mention,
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


def spent_by(need: Need) -> frozenset[str]:
    """The words that go with a value of its kind, whichever key takes it."""
    spent = terms(f"{OF_AMOUNTS} {_GOES_WITH.get(need.kind, '')}") - terms("more fewer" * (not need.is_step))
    return spent | terms("spread split over" * need.is_total)


def counted_by(need: Need, catalog: Catalog) -> frozenset[str]:
    """What the user calls the pods of a part, as the last word of "3 worker nodes" does."""
    if need.kind != "number":
        return frozenset()
    words = need.clause.bare[max(need.mention.end - need.clause.start, 0) :].split()[:2]
    is_of_a_part = len(words) == 2 and catalog.parts_named(words[0])
    return terms(words[1]) & terms(_OF_COUNTING) - terms("autoscaling scale") if is_of_a_part else frozenset()


def _is_range(gaps: Sequence[str], kinds: Sequence[str], low: int) -> bool:
    are_numbers = low >= 0 and list(kinds[low : low + 2]) == ["number", "number"]
    return are_numbers and re.fullmatch(r"-| (?:\w+ )?(?:and|to|up to) ", gaps[low + 1]) is not None


def _unsaid(need: Need, lead: str, noun: str, is_range: bool, catalog: Catalog) -> Iterator[str]:
    """Words of a key that follow from the kind of its value."""
    kind, value = need.kind, need.value
    yield from _OF_KIND.get(kind, kind * (kind in _NAMED_BY_KIND)).split()
    counted = terms(catalog.without_aliases(noun)) - terms("min max more fewer") or terms(lead)
    counting = terms(" ".join((_OF_COUNTING, "replica", *catalog.parts))) | catalog.own_terms
    first = "".join(noun.replace("-", " ").split()[:1])
    is_of_pods = kind == "number" and (says("pods?|replicas?", first) or catalog.parts_named(first))
    is_count = counted <= counting or is_of_pods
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
    kind, disk = need.kind, weights.get(stem("size"), 0)
    likely = {"host": "ingress", "percent": "autoscaling" if weights.keys() & terms("cpu scale") else "maxmemory"}
    if kind == "bytes" and max(disk, weights.get("memory", 0)) < HINTED:
        is_of_a_container = need.parts or need.sides or need.is_total or "cpu" in weights
        likely["bytes"] = "" if disk else "memory" if is_of_a_container else "memory persistence size"
    return {term: max(HINTED, weights.get(term, 0)) for term in terms(likely.get(kind, ""))}


def worked_out(needs: Sequence[Need], catalog: Catalog) -> list[Need]:
    """The same needs, with each total turned into a value for one key."""
    needs = [_of_data(need, catalog) for need in needs]
    needs = [_as_many_as_fit(need, needs) if need.ceiling else need for need in needs]
    totals = [each for each in needs if each.kind in ("cpu", "bytes", "gpu") and each.is_total and not each.ceiling]
    others = [each for each in needs if each not in totals]
    return list(filter(None, (_of_total(each, totals, others, catalog) if each in totals else each for each in needs)))


def _as_many_as_fit(ceiling: Need, needs: Sequence[Need]) -> Need:
    share = next((each.value for each in needs if each.kind == ceiling.kind and not each.is_total), 0)
    is_wanted = share and any(says("as many", each.text) for each in needs)
    return _as_count(ceiling, math.floor(ceiling.value / share)) if is_wanted else ceiling


def _as_count(need: Need, count: int) -> Need:
    pods = replace(need.mention, kind="number", value=count)
    return replace(need, mention=pods, weights={"replica": 1}, own=terms("replica"), bound="", is_total=False)


def _of_data(need: Need, catalog: Catalog) -> Need:
    """Every Redis holds all of its data. Workers share theirs."""
    if not (need.kind == "bytes" and need.own & terms("data dataset cache keys")):
        return need
    if catalog.main != ["worker"] or need.own & terms("each store"):
        return replace(need, is_total=False)
    return replace(need, mention=replace(need.mention, value=need.value * _ROOM_FOR_WORK), is_total=True, bound="min")


def _of_total(total: Need, totals: Sequence[Need], others: Sequence[Need], catalog: Catalog) -> Need | None:
    """A pod's share of it, or the number of pods where their size is known. None if both are."""
    same = [each for each in others if not (total.parts and each.parts) or each.parts == total.parts]
    count = next((each.value for each in same if each.kind == "number" and "replica" in each.own and not each.bound), 0)
    shares = {each.kind: each.value for each in same if each.kind in ("cpu", "bytes", "gpu") and not each.ceiling}
    # A practice that is checked by the cores of a pod fixes them.
    preferred = (
        item for each in others if each.practice and each.practice.expect for item in each.practice.prefer.items()
    )
    shares = shares or {"cpu": next((amount_of(value) for names, value in preferred if "limits.cpu" in names), None)}
    needed = max((math.ceil(each.value / shares[each.kind]) for each in totals if shares.get(each.kind)), default=0)
    if share := shares.get(total.kind):
        if (count and count * share < total.value) or (count * share > total.value and not total.bound):
            raise ImpossibleError(f"{count:g} pods of that size are not “{total.text}”")
        return None if count else _as_count(total, needed)
    current = (amount_of(key.read(catalog.values)) for key in catalog.matching(COUNTS))
    count = count or needed or next(filter(None, current), 1)
    sides = () if total.bound else total.sides
    return replace(total, mention=replace(total.mention, value=total.value / count), sides=sides)
