"""The few ways in which a requirement could be met, best first."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lads._generate.amounts import as_text
from lads._generate.catalog import Catalog
from lads._generate.fitting import is_for_certificate, is_inside, is_named, moved, settings_for, switched
from lads._generate.keys import Key, Setting
from lads._generate.needs import Need
from lads._generate.systems import Practice
from lads._generate.words import HINTED, hinted, says, spelled_out, terms, vocabulary

Similarities = Callable[[str, Sequence[str]], list[float]]

_CLEAR_LEAD = 0.35
_TOO_FAR_BEHIND = 1.6
_HOPELESS = -1.0
_ALIKE = 0.36


@dataclass(frozen=True)
class Option:
    """An `exact` one has no word in its key that the intent lacks. One that is `alike` was found by meaning alone."""

    label: str
    about: str
    settings: tuple[Setting, ...] = ()
    score: float = 0
    is_exact: bool = False
    practice: Practice | None = None
    is_alike: bool = False

    def accounts_for(self, text: str, catalog: Catalog) -> frozenset[str]:
        """The terms of a text that its keys, their descriptions and its value speak of."""
        said = terms(text)
        patterns = (*self.practice.set, *self.practice.prefer) if self.practice else ()
        flags = (key for each in patterns for key in catalog.matching(each) if key.kind == "flag" or "pdb" in key.terms)
        named = {term for key in (*(each.key for each in self.settings), *flags) for term in key.terms}
        described = " ".join(f"{each.key.cues} {each.key.about} {each.value}" for each in self.settings)
        hinting = " ".join(word for word in re.findall(r"[^\W_]+", text) if hinted(word) & named)
        # What has a switch of its own is not done by a key that merely mentions it.
        switches = {term for each in catalog.switches if each <= said for term in each}
        is_off = any(each.key.kind == "flag" and each == switched(each.key, False) for each in self.settings)
        is_off |= says("removed?", text) and says("removed?", self.about)
        return said & (
            named | (terms(f"{self.about} {described} {hinting}") - switches - {"no"}) | {"no" if is_off else ""}
        )


def options_for(need: Need, catalog: Catalog) -> list[Option]:
    found = []
    for key in (key for key in catalog.keys.values() if not key.name.endswith("[0]")):
        score, is_exact = _score(key, need, catalog)
        for option in _options(key, need, catalog, is_exact) if score is not None else ():
            found.append(replace(option, score=(score or 0) + 0.5 * option.is_exact))
    is_inherited = need.parts and not catalog.parts_named(need.text)
    if is_inherited and not any(each.is_exact and each.label.startswith(need.parts) for each in found):
        return options_for(replace(need, parts=()), catalog)
    found.sort(key=lambda each: -each.score)
    distinct: dict[frozenset[str], Option] = {}
    for option in found:
        if option.score > max(found[0].score - _TOO_FAR_BEHIND, _HOPELESS if need.stated else _HOPELESS / 3):
            distinct.setdefault(frozenset(each.key.name for each in option.settings), option)
    return list(distinct.values())


def is_clear(options: Sequence[Option]) -> bool:
    """Whether the words alone settle it, so that the model need not be asked."""
    if not options:
        return False
    best, *others = options
    rivals = (each for each in others if not _is_wordier(each, best))
    return best.is_exact and all(best.score - each.score >= _CLEAR_LEAD for each in rivals)


def _is_wordier(other: Option, best: Option) -> bool:
    """targetPort is no rival of port where nothing speaks of a target."""
    own, theirs = terms(best.label), terms(other.label)
    return own == theirs or (own < theirs and other.score < best.score)


def by_meaning(text: str, catalog: Catalog, similarities: Similarities) -> list[Option]:
    """For a clause that states no value: switches and practices that mean something like it, in whatever words."""
    flags = (key for key in catalog.keys.values() if key.kind == "flag" and key.path[-1] in ("enabled", "create"))
    options = [option for key in flags for option in _options(key, Need(text), catalog, False)]
    options = [each for each in options if not each.settings[0].is_in(catalog.values)]
    practices = (each for each in catalog.system.practices if each.about and catalog.can_follow(each))
    options += [Option(each.name, each.about, practice=each) for each in practices]
    texts = [f"{spelled_out(each.label.partition('=')[0]).removesuffix(' enabled')}: {each.about}" for each in options]
    # The chart's own name is in half of its descriptions, and would outweigh what the clause means.
    query = " ".join(word for word in text.split() if not terms(word) & catalog.own_terms)
    ranked = sorted(zip(similarities(query, [each[:120] for each in texts]), options, strict=True), key=lambda p: -p[0])
    return [replace(option, score=score, is_alike=True) for score, option in ranked if score >= _ALIKE]


def related_keys(text: str, catalog: Catalog) -> list[Key]:
    """Those whose names and descriptions share the most rare words with a text, best first."""
    wanted = (terms(text) | hinted(text)) - vocabulary().neutral - catalog.own_terms
    shared = {key: wanted & (key.terms | terms(f"{key.cues} {key.about}")) for key in catalog.keys.values()}
    counts = Counter(term for found in shared.values() for term in found)

    def score(key: Key) -> float:
        rarity = (math.log(1 + len(shared) / counts[term]) * (1 + (term in key.terms)) for term in shared[key])
        return sum(rarity) - 0.5 * len(key.terms - wanted)

    return sorted((key for key in shared if shared[key]), key=score, reverse=True)


def _score(key: Key, need: Need, catalog: Catalog) -> tuple[float | None, bool]:
    """None for a key that has nothing to do with the requirement."""
    weights, part, stated = need.weights, catalog.part_of(key), need.stated
    neutral = vocabulary().neutral | catalog.own_terms
    is_switch_of_part = key.name in (f"{part}.enabled", f"{part}.disabled")
    is_elsewhere = part and need.parts and part not in need.parts
    if is_elsewhere and (is_switch_of_part or key.path[-1] in ("replicas", "minReplicas", "maxReplicas")):
        return None, False
    if is_switch_of_part and "." in part and part in need.parts:
        return 2, True
    words = key.terms if is_switch_of_part else terms(key.name.removeprefix(part).replace(".", " ")) - {"no"}
    telling = words - neutral or words
    if {"min": "max", "max": "min"}.get(need.bound) in words:
        return None, False
    if need.bound and stated and stated.kind == "number" and key.kind == "percent":
        return None, False
    if "autoscal" in need.own and need.bound == "max" and not words & {"autoscal", "max"}:
        return None, False

    score = sum(1.9 * weights.get(word, 0) - 0.9 for word in telling)
    score += sum(0.3 * weights.get(word, -0.1) for word in words - telling)
    cue = max((weights.get(word, 0) for word in terms(key.cues)), default=0)
    score = max(score, 0) + 1.1 * cue if cue >= HINTED else score
    described = (terms(key.about) - key.terms - catalog.own_terms) & need.own
    score += 0.2 * min(len(described), 3)
    score -= 1.5 * (key.kind == "bytes" and "maxmemory" in key.terms - need.own and "siz" in hinted(need.text))
    score -= 0.4 * (key.default is None and not key.about)
    score -= 0.7 * (key.style != "resource" and "resourc" in key.terms)
    if part in need.parts:
        score += 0.6
    elif part and not is_switch_of_part:
        score -= 1.5 if need.parts else 0 if part in catalog.usual_parts(key) else 0.7

    is_spoken_of = cue >= HINTED or any(weights.get(word, 0) >= HINTED for word in telling)
    is_exact = cue >= HINTED or (is_spoken_of and all(word in weights for word in telling))
    if key.kind == "flag":
        is_exact &= not terms("name type size") & words - weights.keys()
    if is_for_certificate(key, need) and "tls" in weights:
        return score + 2.5, True
    if stated and stated.kind == "pair":
        if is_named(key, stated.name) or is_inside(key, stated.name):
            return 5 + (key.name == stated.name) * 3 + score / 2, True
        if "env" in words and stated.name.isupper():
            return score + 1.5 * ("env" not in weights), words - neutral == {"env"}
        if words == {"config"} and key.kind == "map":
            return score + 1, True
    if (stated and stated.kind == "choice") or any(_is_said(each, need) for each in key.choices):
        return score + 1, is_exact or len(telling - weights.keys()) <= bool(stated)
    if not stated:
        explained = key.terms | terms(key.cues) | terms(key.about) | catalog.own_terms
        hinting = " ".join(word for word in need.text.split() if hinted(word) & key.terms)
        left = need.own - explained - neutral - terms(hinting) - {"no"}
        is_exact &= len(left) <= (key.kind != "flag" or bool(telling & need.own and catalog.terms.isdisjoint(left)))
        is_exact &= not (is_switch_of_part and left - terms("server container pod"))
        if is_switch_of_part and part in catalog.main and not is_exact:
            return None, False
    is_described = len(described) >= min(2, len(need.own) or 1)
    is_only_its_kind = bool(stated and stated.kind == key.kind != "number" and stated.kind != "text" and score > 0)
    return (score if is_spoken_of or is_described or is_only_its_kind else None), is_exact


def _is_said(choice: Any, need: Need) -> bool:
    """A word as common as "always" counts only as Kubernetes spells it."""
    is_telling = terms(str(choice)) or (str(choice).istitle() and f" {choice}" in need.text)
    return not need.stated and bool(is_telling) and says(re.escape(str(choice)), need.text)


def _options(key: Key, need: Need, catalog: Catalog, is_exact: bool) -> Iterator[Option]:
    ways: list[list[Setting]] = []
    if need.stated:
        ways = [settings_for(key, need, catalog)]
    elif key.kind == "flag":
        ways = [[switched(key, not need.is_negated)]]
    elif key.kind == "choice" and not need.is_negated:
        ways = [[Setting(key, each)] for each in key.choices if _is_said(each, need)]
    elif key.kind == "text" and is_exact and not need.is_negated:
        # Only "set the log level to trace" leaves no doubt that a word is a value.
        words = re.findall(r"\b(?:to|as|is) (\w(?:[\w./-]*\w)?)$", need.text)
        ways = [[Setting(key, word)] for word in words if terms(word) - key.terms]
    for settings in filter(None, ways):
        label = key.name if need.stated else f"{key.name}={as_text(settings[0].value)}"
        yield Option(label, key.about, everywhere(key, settings, need, catalog), is_exact=is_exact and len(ways) == 1)


def everywhere(key: Key, settings: Sequence[Setting], need: Need, catalog: Catalog) -> tuple[Setting, ...]:
    """With the same in each other part that is meant."""
    part = catalog.part_of(key)
    is_spelled_out = need.stated is not None and need.stated.name.startswith(key.name)
    wanted = () if is_spelled_out else need.parts or catalog.usual_parts(key)
    others = [each for each in wanted if part in wanted and each != part and catalog.in_part(key, each)]
    return (*settings, *(moved(setting, part, other) for other in others for setting in settings))
