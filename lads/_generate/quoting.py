"""The pairs that a small model may write: words of the intent, under keys retrieved for the whole of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from lads._generate.catalog import Catalog
from lads._generate.fitting import settings_for
from lads._generate.keys import Key, Setting
from lads._generate.needs import Need
from lads._generate.options import Option, Similarities, everywhere, related_keys
from lads._generate.reading import Clause, Stated
from lads._generate.words import spelled_out, terms, vocabulary

_OFFERED, _BEST = 4, 2
_COMPARED = 600
_ALIKE = 0.48
_NAME = re.compile(r"(?<![\w-])(?:--)?[a-z\d]+(?:[-_][a-z\d]+)+|(?<![\w-])(?:--[a-z]+|[a-z]+\d[a-z\d]*)")


class Pair(NamedTuple):
    key: Key
    need: Need
    option: Option
    is_backed: bool
    """Whether the intent's words speak for the key, whatever the model thinks."""


def names_in(clause: Clause) -> set[str]:
    """Words that are spelled as names or flags are, and so may be values that code has not read."""
    return set(_NAME.findall(clause.bare))


def words_as_values(base: Need) -> Iterator[Need]:
    """Any word of a clause may be a name. `own` holds the terms just before it."""
    clause = base.clause
    assert clause is not None
    for word in re.finditer(r"[\w-]+", clause.bare):
        if _NAME.fullmatch(word[0]) or frozenset() < terms(word[0]) <= base.own - vocabulary().telling:
            stated = Stated("text", word[0], clause.start + word.start(), clause.start + word.end(), "word")
            before = takewhile(terms, clause.bare[: word.start()].split()[:-3:-1])
            yield replace(base, stated=stated, own=terms(" ".join(reversed(list(before)))))


def pairs_for(intent: str, values: Sequence[Need], catalog: Catalog, alike: Similarities) -> Iterator[Pair]:
    parts = ("", *catalog.main, *catalog.parts_named(intent))
    fitting = {
        key: ways
        for key in catalog.keys.values()
        if catalog.part_of(key) in parts and not key.name.endswith("[0]")
        if (ways := [(need, settings) for need in values if (settings := _settings(key, need, catalog))])
    }
    rest = " ".join(dict.fromkeys(each.text for each in values))
    ranked = _ranked(intent, rest, parts, catalog, alike) if fitting else []
    said, vague = terms(intent), catalog.own_terms | vocabulary().neutral | terms(" ".join(parts))
    for rank, key in enumerate(ranked):
        unsaid = terms(key.name.rpartition(".")[0].replace(".", " ")) - said - vague
        for need, settings in fitting.get(key, ()):
            assert need.stated and need.clause
            value = need.clause.quote(need.stated).strip("\"'`")
            is_named = frozenset() < _last_terms(key) <= need.weights.keys() or value.startswith("--")
            shared = (_last_terms(key) | terms(key.about)) & need.weights.keys() - vague
            is_near = rank < _BEST and (bool(shared) or alike(need.text, [_described(key)])[0] >= _ALIKE)
            # An amount fits too many keys for that to show anything.
            is_backed = (is_named or is_near) and len(unsaid) <= 1 and isinstance(need.stated.value, str)
            option = Option(f"{key.name} to {value}", key.about, everywhere(key, settings, need, catalog))
            yield Pair(key, need, option, is_backed)


def _ranked(intent: str, rest: str, parts: Sequence[str], catalog: Catalog, alike: Similarities) -> list[Key]:
    """The best few, by words and by meaning at once (reciprocal rank fusion)."""
    keys = [key for key in catalog.keys.values() if key.kind != "flag" and catalog.part_of(key) in parts]
    rankings = [[key for key in related_keys(text, catalog) if key in keys] for text in (intent, rest)]
    compared = list(dict.fromkeys((*rankings[0][:50], *sorted(keys, key=lambda key: len(key.path)))))[:_COMPARED]
    query = " ".join(word for word in intent.split() if not terms(word) & catalog.own_terms)
    scores = dict(zip(compared, alike(query, list(map(_described, compared))), strict=True))
    rankings.append(sorted(compared, key=lambda key: -scores[key]))
    fused: dict[Key, float] = {}
    for ranking, weight in zip(rankings, (1, 0.5, 1.5), strict=True):
        for rank, key in enumerate(ranking):
            fused[key] = fused.get(key, 0) + weight / (3 + rank)
    best = sorted(fused, key=lambda key: -fused[key])[:_OFFERED]
    return [key for key in best if not any(_is_plainer(other, key, terms(intent)) for other in keys)]


def _is_plainer(other: Key, key: Key, said: frozenset[str]) -> bool:
    """`service.port` is meant, and not `metrics.service.port`, where nothing speaks of metrics."""
    return other.path[-1] == key.path[-1] and other.terms < key.terms and not (key.terms - other.terms) & said


def _described(key: Key) -> str:
    return f"{spelled_out(key.name)}: {key.about}"[:200]


def _last_terms(key: Key) -> frozenset[str]:
    return terms(key.name.rpartition(".")[2]) - vocabulary().neutral


def _settings(key: Key, need: Need, catalog: Catalog) -> list[Setting]:
    """There are none if the key cannot take the value, or has it already."""
    assert need.stated is not None
    value = str(need.stated.value)
    if need.parts and catalog.part_of(key) not in ("", *need.parts):
        return []
    # A plain word is a value only after its key's name.
    is_plain = need.stated.name == "word" and not _NAME.fullmatch(value)
    if is_plain and not (frozenset() < _last_terms(key) <= need.own and terms(value) - terms(key.about)):
        return []
    # So is a compound of the chart's own words, such as "read-only".
    is_compound = (
        need.stated.name == "word" and value[0] != "-" and terms(value) <= catalog.terms | vocabulary().telling
    )
    if (is_compound and not _last_terms(key) & need.own) or key.name.lower().endswith(("password", "token")):
        return []
    if value.startswith("--") != key.name.lower().endswith(("args", "flags")):
        return []
    if re.fullmatch(r"[\d.]+/\d+", value) and not re.search(r"(?i)cidr|range", f"{key.name} {key.about}"):
        return []
    if key.kind == "map" and value.startswith("--"):
        return [Setting(key.below(value.removeprefix("--")), "true")]
    settings = settings_for(key, need, catalog)
    return [] if all(each.is_in(catalog.values) for each in settings) else settings
