"""The few ways in which a need could be met, best first: keys ranked by words or by meaning, and the value in each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from lads._generate.catalog import Catalog, Practice, Similarities, described, retrieved_keys
from lads._generate.intent import (
    BYTE_UNIT,
    NUMBER,
    Clause,
    Mention,
    as_text,
    bytes_of,
    hinted,
    says,
    spelled_out,
    terms,
    vocabulary,
)
from lads._generate.keys import Derived, Key, KeySetting, moved, plain
from lads._generate.needs import HINTED, OF_AMOUNTS, UNASKED, Need
from lads._sources.yaml_nodes import unquoted_value

_BEST = 2
_CLEAR_LEAD = 0.35
_NEARLY_BEST, _TOO_FAR_BEHIND, _HOPELESS = 0.6, 1.6, -1.0
"""Scores by words, the first two as distances from the best."""
_ALIKE, SURELY_ALIKE, _NEARLY_AS_ALIKE = 0.36, 0.48, 0.03
"""Scores by meaning."""
NAME = re.compile(r"(?<![\w-])(?:--)?[a-z\d]+(?:[-_][a-z\d]+)+|(?<![\w-])(?:--[a-z]+|[a-z]+\d[a-z\d]*)")
"""A word that is spelled as names or flags are, and so may be a value that code has not read."""
_TEXTS = ("text", "version", "host", "url", "path", "schedule", "choice")
_NUMBERS = {"number", "percent", "seconds", "fraction", "cpu", "gpu"}
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")


@dataclass(frozen=True)
class Option:
    label: str
    about: str = ""
    settings: tuple[KeySetting, ...] = ()
    score: float = 0
    practice: Practice | None = None
    is_exact: bool = False
    """Its key has no word that the intent lacks."""
    is_alike: bool = False
    """It was found by meaning alone."""
    is_copied: bool = False
    """The model paired its value with a key that was retrieved for the whole intent."""
    is_guess: bool = False
    """Only the model speaks for it."""

    def accounts_for(self, clause: Clause, catalog: Catalog) -> frozenset[str]:
        """The terms of a clause that its keys, their descriptions and its value speak of. `no` is a denial."""
        text = f"no {catalog.without_aliases(clause.bare)}"
        patterns = (*self.practice.set, *self.practice.prefer) if self.practice else ()
        flags = (key for each in patterns for key in catalog.matching(each) if key.kind == "flag" or "pdb" in key.terms)
        named = {term for key in (*(each.key for each in self.settings), *flags) for term in key.terms}
        written = " ".join(f"{each.key.cues} {each.key.about} {each.value}" for each in self.settings)
        hinting = " ".join(word for word in re.findall(r"[^\W_]+", text) if hinted(word) & named)
        # What has a switch of its own is not done by a key that merely mentions it.
        switches = {term for each in catalog.switches if each <= terms(text) for term in each}
        is_off = any(each.key.kind == "flag" and each == each.key.switched(False) for each in self.settings)
        is_off |= says("removed?", text) and says("removed?", self.about)
        spoken = terms(f"{self.about} {written} {hinting}") - switches - {"no"}
        return terms(text) & (named | spoken | terms("no" * is_off))

    def fits_by_unit_alone(self, need: Need, catalog: Catalog) -> bool:
        """An upload of 50 MB is no memory limit."""
        said, free = need.own & terms(need.clause.bare), terms(" ".join((OF_AMOUNTS, *need.parts)))
        is_vague = (need.kind in ("bytes", "percent", "seconds") or not self.is_exact) and not need.is_total
        is_spoken_of = said & self.accounts_for(need.clause, catalog)
        return is_vague and bool(said - free - vocabulary().neutral) and not is_spoken_of


def options_for(need: Need, catalog: Catalog) -> list[Option]:
    found = []
    for key in (key for key in catalog.keys.values() if not key.name.endswith("[0]")):
        if scored := _score(key, need, catalog):
            score, is_exact = scored
            found += [
                replace(each, score=score + 0.5 * each.is_exact) for each in _options(key, need, catalog, is_exact)
            ]
    is_inherited = need.parts and not catalog.parts_named(need.text)
    if is_inherited and not any(each.is_exact and each.label.startswith(need.parts) for each in found):
        return options_for(replace(need, parts=()), catalog)
    found.sort(key=lambda each: -each.score)
    distinct: dict[frozenset[str], Option] = {}
    for option in found:
        if option.score > max(found[0].score - _TOO_FAR_BEHIND, _HOPELESS if need.kind else _HOPELESS / 3):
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


def is_backed(option: Option, options: Sequence[Option]) -> bool:
    """Whether retrieval, which knows nothing of the model's pick, speaks for it too."""
    best = max(each.score for each in options if each.is_alike == option.is_alike)
    return option.score >= (max(SURELY_ALIKE, best - _NEARLY_AS_ALIKE) if option.is_alike else best - _NEARLY_BEST)


def by_meaning(text: str, catalog: Catalog, similarities: Similarities) -> list[Option]:
    """For a clause that states no value: switches and practices that mean something like it, in whatever words."""
    flags = (key for key in catalog.keys.values() if key.kind == "flag" and key.path[-1] in ("enabled", "create"))
    options = [option for key in flags for option in _options(key, UNASKED, catalog, False)]
    options = [each for each in options if not each.settings[0].is_in(catalog.values)]
    practices = (each for each in catalog.system.practices if each.about and catalog.can_follow(each))
    options += [Option(each.name, each.about, practice=each) for each in practices]
    texts = [f"{spelled_out(each.label.partition('=')[0]).removesuffix(' enabled')}: {each.about}" for each in options]
    scores = similarities(catalog.query(text), [each[:120] for each in texts])
    scored = (replace(each, score=score, is_alike=True) for each, score in zip(options, scores, strict=True))
    return sorted((each for each in scored if each.score >= _ALIKE), key=lambda each: -each.score)


def _score(key: Key, need: Need, catalog: Catalog) -> tuple[float, bool] | None:
    """How well the words fit, and whether exactly. None for a key that has nothing to do with the need."""
    weights, part = need.weights, catalog.part_of(key)
    is_switch_of_part = key.name in (f"{part}.enabled", f"{part}.disabled")
    words = key.terms if is_switch_of_part else terms(key.name.removeprefix(part).replace(".", " ")) - {"no"}
    telling = words - catalog.neutral or words
    is_elsewhere = part and need.parts and part not in need.parts
    if is_switch_of_part and "." in part and part in need.parts:
        return 2, True
    if (
        (is_elsewhere and (is_switch_of_part or key.path[-1] in ("replicas", "minReplicas", "maxReplicas")))
        or {"min": "max", "max": "min"}.get(need.bound) in words
        or (need.bound and need.kind == "number" and key.kind == "percent")
        or ("autoscal" in need.own and need.bound == "max" and not words & {"autoscal", "max"})
    ):
        return None

    score = sum(1.9 * weights.get(word, 0) - 0.9 for word in telling)
    score += sum(0.3 * weights.get(word, -0.1) for word in words - telling)
    cue = max((weights.get(word, 0) for word in terms(key.cues)), default=0)
    score = max(score, 0) + 1.1 * cue if cue >= HINTED else score
    in_about = (terms(key.about) - key.terms - catalog.own_terms) & need.own
    score += 0.2 * min(len(in_about), 3)
    score -= 1.5 * (key.kind == "bytes" and "maxmemory" in key.terms - need.own and "siz" in hinted(need.text))
    score -= 0.4 * (key.default is None and not key.about)
    score -= 0.7 * (key.style != "resource" and "resourc" in key.terms)
    if part in need.parts:
        score += 0.6
    elif part and not is_switch_of_part:
        score -= 1.5 if need.parts else 0 if part in catalog.usual_parts(key) else 0.7

    is_spoken_of = cue >= HINTED or any(weights.get(word, 0) >= HINTED for word in telling)
    is_exact = cue >= HINTED or (is_spoken_of and telling <= weights.keys())
    if key.kind == "flag":
        is_exact &= not terms("name type size") & words - weights.keys()
    if _is_for_certificate(key, need) and "tls" in weights:
        return score + 2.5, True
    if need.kind == "pair":
        if key.is_named(need.mention.name) or key.holds(need.mention.name):
            return 5 + (key.name == need.mention.name) * 3 + score / 2, True
        if "env" in words and need.mention.name.isupper():
            return score + 1.5 * ("env" not in weights), words - catalog.neutral == {"env"}
        if words == {"config"} and key.kind == "map":
            return score + 1, True
    if need.kind == "choice" or any(_is_said(each, need) for each in key.choices):
        return score + 1, is_exact or len(telling - weights.keys()) <= bool(need.kind)
    if not need.kind:
        hinting = " ".join(word for word in need.text.split() if hinted(word) & key.terms)
        left = need.own - key.terms - terms(key.cues) - terms(key.about) - catalog.neutral - terms(hinting) - {"no"}
        is_exact &= len(left) <= (key.kind != "flag" or bool(telling & need.own and catalog.terms.isdisjoint(left)))
        is_exact &= not (is_switch_of_part and left - terms("server container pod"))
        if is_switch_of_part and part in catalog.main and not is_exact:
            return None
    return (score, is_exact) if is_spoken_of or len(in_about) >= min(2, len(need.own) or 1) else None


def _is_said(choice: Any, need: Need) -> bool:
    """A word as common as "always" counts only as Kubernetes spells it."""
    is_telling = terms(str(choice)) or (str(choice).istitle() and f" {choice}" in need.text)
    return not need.kind and bool(is_telling) and says(re.escape(str(choice)), need.text)


def _options(key: Key, need: Need, catalog: Catalog, is_exact: bool) -> Iterator[Option]:
    ways: list[list[KeySetting]] = []
    if need.kind:
        ways = [_settings(key, need, catalog)]
    elif key.kind == "flag":
        ways = [[key.switched(not need.is_negated)]]
    elif key.kind == "choice" and not need.is_negated:
        ways = [[KeySetting(key, each)] for each in key.choices if _is_said(each, need)]
    elif key.kind == "text" and is_exact and not need.is_negated:
        # Only "set the log level to trace" leaves no doubt that a word is a value.
        words = re.findall(r"\b(?:to|as|is) (\w(?:[\w./-]*\w)?)$", need.text)
        ways = [[KeySetting(key, word)] for word in words if terms(word) - key.terms]
    for settings in filter(None, ways):
        label = key.name if need.kind else f"{key.name}={as_text(settings[0].value)}"
        yield Option(label, key.about, _everywhere(key, settings, need, catalog), is_exact=is_exact and len(ways) == 1)


def _everywhere(key: Key, settings: Sequence[KeySetting], need: Need, catalog: Catalog) -> tuple[KeySetting, ...]:
    """With the same in each other part that is meant."""
    part = catalog.part_of(key)
    is_spelled_out = need.mention.name.startswith(key.name)
    wanted = () if is_spelled_out else need.parts or catalog.usual_parts(key)
    others = [each for each in wanted if part in wanted and each != part and catalog.is_also_in(key, each)]
    return (*settings, *(moved(setting, part, other) for other in others for setting in settings))


def _settings(key: Key, need: Need, catalog: Catalog) -> list[KeySetting]:
    """What the need's value becomes in this key, if it can go there at all."""
    if need.kind == "pair":
        return _of_pair(key, need)
    if need.kind == "image":
        return _of_image(key, need.value, catalog)
    if need.kind == "grant":
        return [KeySetting(key.below(str(rule), "item"), rule) for rule in need.value if key.path[-1] == "rules"]
    if need.kind == "factor" or need.is_step or (need.kind == "percent" and key.kind in ("bytes", "cpu")):
        return _of_relation(key, need, catalog)
    if _is_for_certificate(key, need):
        return [KeySetting(key, [{"secretName": need.value, "hosts": list(need.hosts)}])]
    if key.kind == "list" and need.kind in _TEXTS:
        return _of_item(key, need, catalog)
    value = _value(key, need)
    return [] if value is None else [KeySetting(each, value) for each in key.sided(need.sides)]


def _is_for_certificate(key: Key, need: Need) -> bool:
    is_tls = key.kind == "list" and key.name.endswith("ingress.tls")
    return is_tls and bool(need.hosts) and need.kind == "text" and says("secret", need.text)


def _value(key: Key, need: Need) -> Any:
    kind, value, name = need.kind, need.value, key.name.lower()
    if key.kind == "choice":
        return next((each for each in key.choices if str(each).lower() == str(value).lower()), None)
    if kind == "host" and not re.search(r"host|domain|url|addr|(?<!class)name|server|registry", name):
        return None
    if kind in _TEXTS:
        is_misplaced = kind == "choice" and (key.default or key.path[-1] not in ("type", "kind", "serviceType"))
        return value if key.kind == "text" and not is_misplaced else None
    if kind == "percent" and key.kind == "fraction":
        return key.spelled(value / 100)
    if kind == "percent" and "available" in name:
        return f"{plain(value)}%"
    if kind == "number" and key.kind in _NUMBERS:
        is_unnamed = key.kind in ("cpu", "gpu") and not need.own & {key.kind, "thread"}
        is_out_of_range = (key.kind == "fraction" and value > 1) or (key.kind == "number" and value % 1)
        return None if is_unnamed or is_out_of_range else key.spelled(value)
    if kind == "seconds" and key.kind in ("number", "text") and re.search("timeout|interval|period|delay|ttl", name):
        return key.spelled(value) if key.kind == "number" else f"{plain(value)}s"
    fits = kind == key.kind or (kind == "cpu" and key.kind == "number" and "cpu" in key.terms)
    return key.spelled(value) if fits else None


def _of_relation(key: Key, need: Need, catalog: Catalog) -> list[KeySetting]:
    kinds = ("number",) if need.is_step else ("number", "bytes", "cpu", "seconds")
    if key.kind not in kinds or len(need.sides) == 2:  # "a limit of twice the request", or twice both?
        return []
    if need.kind == "percent":
        limits = catalog.matching("*.resources.limits.memory")
        is_of_memory = key.style != "resource" and key.kind == "bytes" and says("of", need.text)
        return [KeySetting(key, Derived(limits[0], need.value / 100))] if limits and is_of_memory else []
    times, plus = (1, need.value) if need.is_step else (need.value, 0)
    return [KeySetting(each, Derived(each, times, plus)) for each in key.sided(need.sides)]


def _of_item(key: Key, need: Need, catalog: Catalog) -> list[KeySetting]:
    name, first = key.name.lower(), catalog.keys.get(f"{key.name}[0]")
    if any(isinstance(each, dict) for each in key.default or ()) or re.search(r"(tolerations|tls|volumes)$", name):
        return []
    if need.kind == "choice" and not (first and need.value in first.choices):
        return []
    if need.kind == "host" and not re.search(r"host|domain", name):
        return []
    # A host name or an access mode takes the place of the chart's example, and anything else is one more.
    if need.kind in ("host", "choice"):
        return [KeySetting(key, [need.value])]
    takes_names = name.endswith("pullsecrets") and not ("image.pull" in name and "global.imageRegistry" in catalog.keys)
    return [KeySetting(key.below(need.value, "item"), {"name": need.value} if takes_names else need.value)]


def _of_image(key: Key, image: str, catalog: Catalog) -> list[KeySetting]:
    tag, registry = (catalog.keys.get(f"{key.name.rpartition('.')[0]}.{name}") for name in ("tag", "registry"))
    if key.kind != "text" or key.path[-1] not in ("repository", "image"):
        return []
    if not tag:
        return [KeySetting(key, image)] if ":" in image else []
    repository, version = image.rsplit(":", 1) if ":" in image else (image, tag.read(catalog.values))
    host, _, rest = repository.partition("/")
    if registry and rest and re.search(r"[.:]", host):
        return [KeySetting(registry, host), KeySetting(key, rest), KeySetting(tag, version)]
    return [KeySetting(key, repository), KeySetting(tag, version)]


def _of_pair(key: Key, need: Need) -> list[KeySetting]:
    name, text = need.mention.name, need.value
    if text and key.is_named(name):
        return [KeySetting(each, _typed(key, text)) for each in key.sided(need.sides)]
    if key.holds(name):
        return [KeySetting(key.below(name.removeprefix(f"{key.name}.")), text)]
    if key.kind == "env" and text:
        return [KeySetting(key.below(name, "env"), text)]
    if key.path[-1] == "tolerations":
        value, _, effect = text.partition(":")
        effect = effect or next((each for each in _EFFECTS if says(each, need.text)), "")
        test = {"operator": "Equal", "value": value} if value else {"operator": "Exists"}
        item = {"key": name, **test} | ({"effect": effect} if effect else {})
        return [KeySetting(key.below(name, "item"), item)]
    is_open = key.kind == "map" and not re.search(r"(affinity|context|probe|strategy)$", key.name, re.IGNORECASE)
    return [KeySetting(key.below(name), text)] if is_open and text else []


def _typed(key: Key, text: str) -> Any:
    if key.kind == "bytes" and (found := re.fullmatch(rf"({NUMBER})({BYTE_UNIT})", text, re.IGNORECASE)):
        return key.spelled(bytes_of(found[1], found[2]))
    is_text = key.style in ("line", "env") or key.kind == "choice" or (key.kind == "text" and key.default is not None)
    return text if is_text else unquoted_value(text)


def words_as_values(base: Need) -> Iterator[Need]:
    """Any word of a clause may be a name. `own` holds the terms just before it."""
    clause = base.clause
    for word in re.finditer(r"[\w-]+", clause.bare):
        if NAME.fullmatch(word[0]) or frozenset() < terms(word[0]) <= base.own - vocabulary().telling:
            mention = Mention("text", word[0], clause.start + word.start(), clause.start + word.end(), "word")
            before = takewhile(terms, clause.bare[: word.start()].split()[:-3:-1])
            yield replace(base, mention=mention, own=terms(" ".join(reversed(list(before)))))


def pairs_for(
    intent: str, values: Sequence[Need], catalog: Catalog, alike: Similarities
) -> Iterator[tuple[Key, Need, Option]]:
    """What a small model may write: words of the intent, under keys that are retrieved for the whole of it."""
    parts = ("", *catalog.main, *catalog.parts_named(intent))
    keys = [key for key in catalog.keys.values() if key.kind != "flag" and catalog.part_of(key) in parts]
    ways = {key: [(need, found) for need in values if (found := _copied(key, need, catalog))] for key in keys}
    rest = " ".join(dict.fromkeys(each.text for each in values))
    vague = catalog.neutral | terms(" ".join(parts))
    for rank, key in enumerate(retrieved_keys(intent, rest, keys, catalog, alike) if any(ways.values()) else ()):
        unsaid = terms(key.name.rpartition(".")[0].replace(".", " ")) - terms(intent) - vague
        for need, settings in ways[key]:
            value = need.clause.quote(need.mention).strip("\"'`")
            is_named = frozenset() < _last_terms(key) <= need.weights.keys() or value.startswith("--")
            shared = (_last_terms(key) | terms(key.about)) & need.weights.keys() - vague
            is_near = rank < _BEST and (shared or alike(need.text, [described(key)])[0] >= SURELY_ALIKE)
            # An amount fits too many keys for that to show anything.
            is_guess = not ((is_named or is_near) and len(unsaid) <= 1 and isinstance(need.value, str))
            everywhere = _everywhere(key, settings, need, catalog)
            yield key, need, Option(f"{key.name} to {value}", key.about, everywhere, is_copied=True, is_guess=is_guess)


def _last_terms(key: Key) -> frozenset[str]:
    return terms(key.name.rpartition(".")[2]) - vocabulary().neutral


def _copied(key: Key, need: Need, catalog: Catalog) -> list[KeySetting]:
    """There are none if the key cannot take the value, or has it already."""
    value, name, last = str(need.value), key.name.lower(), _last_terms(key)
    if need.mention.name == "word":
        # A plain word is a value only after its key's name. So is a compound of the chart's words, as "read-only".
        is_compound = value[0] != "-" and terms(value) <= catalog.terms | vocabulary().telling
        follows_name = frozenset() < last <= need.own and terms(value) - terms(key.about)
        if not (NAME.fullmatch(value) or follows_name) or (is_compound and not last & need.own):
            return []
    if (
        (need.parts and catalog.part_of(key) not in ("", *need.parts))
        or name.endswith(("password", "token", "[0]"))
        or value.startswith("--") != name.endswith(("args", "flags"))
        or (re.fullmatch(r"[\d.]+/\d+", value) and not re.search(r"(?i)cidr|range", f"{name} {key.about}"))
    ):
        return []
    if key.kind == "map" and value.startswith("--"):
        return [KeySetting(key.below(value.removeprefix("--")), "true")]
    settings = _settings(key, need, catalog)
    return [] if all(each.is_in(catalog.values) for each in settings) else settings
