"""All the keys of a chart, with its parts and a search; and what lads knows of Redis, Dask and Ray, which is data."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from lads._clients.cache import bundled
from lads._generate.intent import amount_of, as_text, hinted, read_data, says, spelled_out, terms, vocabulary
from lads._generate.keys import Key, KeySetting
from lads._values.objects import Json, Resource, dotted, leaves
from lads._values.results import Check, Violation

SYSTEMS = ("redis", "dask", "ray")
COUNTS = "*.replicas|*.replicaCount"
Similarities = Callable[[str, Sequence[str]], list[float]]

_OFFERED, _COMPARED = 4, 600
_GATES = {"enabled": True, "enable": True, "create": True, "disabled": False}


@dataclass(frozen=True)
class Practice:
    """A known way to reach an end. An intent may overrule what it would `prefer`, and contradicts what it must `set`.

    It can be followed if the chart has one of the keys that it `needs`. `expect` are patterns that some line of the
    rendering must match, and `forbid` patterns that none may.
    """

    name: str
    called: Sequence[str] = ()
    """Its common names. A clause that has every word of one asks for it."""
    about: str = ""
    """With this, the model may choose it for other words."""
    when: str = ""
    """For one that is implied: a pattern on `key=value`."""
    set: Json = field(default_factory=dict)
    prefer: Json = field(default_factory=dict)
    needs: Sequence[str] = ()
    expect: Sequence[str] = ()
    forbid: Sequence[str] = ()
    equalize: bool = False
    """Whether each request is to equal its limit."""


@dataclass(frozen=True)
class Ordering:
    """Keys whose amounts ascend. One that must move goes to `ratio` times its neighbour."""

    keys: Sequence[str]
    why: str
    ratio: float = 1
    strict: bool = False
    most: float = math.inf
    start: Any = None
    """If given, keys that are unset are filled in too, from this where there is nothing else to go by."""


@dataclass(frozen=True)
class System:
    """A file of knowledge/intents/."""

    name: str = ""
    main: Sequence[str] = ()
    aliases: Json = field(default_factory=dict)
    together: Json = field(default_factory=dict)
    cues: Json = field(default_factory=dict)
    settings: Sequence[Json] = ()
    practices: Sequence[Practice] = ()
    implies: Sequence[Practice] = ()
    orders: Sequence[Ordering] = ()
    load: Json = field(default_factory=dict)

    def extra_keys(self, keys: Sequence[Key]) -> Iterator[Key]:
        """The system's own settings, each inside the first key of this chart that can hold it."""
        paths = {key.name: key.path for key in keys}
        for group in self.settings:
            holder = next((paths[name] for name in group["inside"] if name in paths), ())
            for label, entry in group["keys"].items() if holder else ():
                fields = {"kind": "choice", **entry, "choices": tuple(entry.get("choices", ()))}
                name = fields.pop("as", label.rpartition(".")[2])
                yield Key((*holder, name), style=group["style"], label=label, **fields)


@functools.cache
def system_named(name: str) -> System:
    """Its own practices come before those that hold for any chart. With no name there are only those."""
    folder = bundled("knowledge") / "intents"
    data = read_data(folder / f"{name}.yaml") if name else {}
    general = {each["name"]: each for each in read_data(folder / "general.yaml")["practices"]}
    practices = []
    for own in data.get("practices", ()):
        replaced = general.pop(own["name"], {})
        practices.append({part: replaced[part] for part in ("called", "about") if part in replaced} | own)
    return TypeAdapter(System).validate_python(data | {"name": name, "practices": [*practices, *general.values()]})


def system_running(objects: Sequence[Resource]) -> str:
    """The system that most of the images belong to. A chart that only brings a Redis along is not Redis."""
    images = [str(value) for item in objects for path, value in leaves(item.body) if path[-1:] == ("image",)]
    programs = [re.split(r"[-:@]", image.rpartition("/")[2])[0] for image in images]
    return next((name for name in SYSTEMS if 2 * programs.count(name) > len(programs)), "")


class Catalog:
    """A part is a section with containers of its own, such as `worker`. The main ones are meant when none is named."""

    def __init__(self, title: str, keys: Sequence[Key], values: Json, system: System) -> None:
        self.values, self.system = values, system
        cued = [replace(key, cues=system.cues[key.name]) if key.name in system.cues else key for key in keys]
        self.keys = {key.name: key for key in (*cued, *system.extra_keys(keys))}
        self.terms = frozenset(term for key in self.keys.values() for term in key.terms)
        self.own_terms = terms(f"{title} {system.name}")
        self.neutral = self.own_terms | vocabulary().neutral
        """Terms that say nothing of which key is meant."""
        owners = {name.removesuffix(".resources.cpu") for name in self.keys if name.endswith(".resources.cpu")}
        aliased = {part for part in system.aliases if any(name.startswith(f"{part}.") for name in self.keys)}
        self.parts = sorted({part for part in owners if "." not in part} | aliased)
        section, count = Counter(name.partition(".")[0] for name in self.keys).most_common(1)[0] if keys else ("", 0)
        self.main = [part for part in system.main if part in self.parts] or [section] * (2 * count > len(self.keys))
        gates = [key.name.split(".") for key in keys if key.kind == "flag" and key.path[-1] in _GATES]
        self.switches = {terms(steps[-2]) for steps in gates if len(steps) > 1} - {terms(part) for part in self.main}
        self._by_path = {key.path: key for key in self.keys.values()}

    def find(self, name: str) -> Key | None:
        """Also `worker.resources.limits.cpu`, which the catalog holds as `worker.resources.cpu`."""
        if found := re.fullmatch(r"(.*resources)\.(limits|requests)\.(\w+)", name):
            both = self.keys.get(f"{found[1]}.{found[3]}")
            return both and both.beside(found[2], str(both.path[-1]))
        return self.keys.get(name)

    def matching(self, pattern: str) -> list[Key]:
        """`a|b` is whichever of them the chart has, and `*.` is the top level or a main part, `**.` any part."""
        names = [
            prefix + re.sub(r"^\*+\.", "", name)
            for name in pattern.split("|")
            for prefix in (
                "",
                *(f"{part}." for part in (self.parts if name[:2] == "**" else self.main) if name[0] == "*"),
            )
        ]
        return [key for name in names if (key := self.find(name))]

    def can_follow(self, practice: Practice) -> bool:
        wanted = practice.needs or (*practice.set, *practice.prefer)
        return not wanted or any(map(self.matching, wanted))

    def part_of(self, key: Key) -> str:
        return next((part for part in self.parts if key.name.startswith(f"{part}.")), "")

    def parts_named(self, text: str) -> tuple[str, ...]:
        named = []
        # The longest first, so that "the GPU worker group" is not also the workers.
        for part in sorted(self.parts, key=len, reverse=True):
            pattern = self.system.aliases.get(part) or re.sub(r"(?=[A-Z])", " ?", re.escape(part)) + "s?"
            if says(pattern, text):
                named.append(part)
                text = re.sub(pattern, "", text, flags=re.IGNORECASE)
        return tuple(named)

    def without_aliases(self, text: str) -> str:
        for part in sorted(self.system.aliases.keys() & self.parts, key=len, reverse=True):
            text = re.sub(rf"\b(?:{self.system.aliases[part]})\b", part.rpartition(".")[2], text, flags=re.IGNORECASE)
        return text

    def is_also_in(self, key: Key, part: str) -> bool:
        return part + key.name.removeprefix(self.part_of(key)) in self.keys

    def usual_parts(self, key: Key) -> Sequence[str]:
        """The parts that get this key when the intent names none."""
        groups = (parts for pattern, parts in self.system.together.items() if re.search(pattern, key.name))
        return next(groups, self.main)

    def orders(self) -> Iterator[Ordering]:
        yield from self.system.orders
        for name in self.keys:
            if found := re.fullmatch(r"(.*resources)\.(\w+)", name):
                sides = [f"{found[1]}.{side}.{found[2]}" for side in ("requests", "limits")]
                yield Ordering(sides, "a request may not be above its limit")
            elif name.endswith("maxReplicas"):
                holder = name.removesuffix("maxReplicas")
                counts = [f"{holder}minReplicas", f"{holder}replicas", name]
                yield Ordering(counts, "replicas must lie within their bounds")

    def gates(self, key: Key) -> Iterator[KeySetting]:
        """The switches of the sections that hold the key, each in the position that lets the key work."""
        for length in range(1, len(key.path)):
            for name, position in _GATES.items():
                gate = self._by_path.get((*key.path[:length], name))
                if gate and gate.kind == "flag" and gate.path != key.path:
                    yield KeySetting(gate, position)
                    break

    def related_keys(self, text: str) -> list[Key]:
        """Those whose names and descriptions share the most rare words with a text, best first."""
        wanted = (terms(text) | hinted(text)) - self.neutral
        shared = {key: wanted & (key.terms | terms(f"{key.cues} {key.about}")) for key in self.keys.values()}
        counts = Counter(term for found in shared.values() for term in found)

        def score(key: Key) -> float:
            rarity = (math.log(1 + len(shared) / counts[term]) * (1 + (term in key.terms)) for term in shared[key])
            return sum(rarity) - 0.5 * len(key.terms - wanted)

        return sorted((key for key in shared if shared[key]), key=score, reverse=True)

    def query(self, text: str) -> str:
        """For a search by meaning. The chart's own name is in half of its descriptions, and would outweigh the rest."""
        return " ".join(word for word in text.split() if not terms(word) & self.own_terms)


def retrieved_keys(intent: str, rest: str, keys: Sequence[Key], catalog: Catalog, alike: Similarities) -> list[Key]:
    """The best few, by words and by meaning at once (reciprocal rank fusion)."""
    rankings = [[key for key in catalog.related_keys(text) if key in keys] for text in (intent, rest)]
    compared = list(dict.fromkeys((*rankings[0][:50], *sorted(keys, key=lambda key: len(key.path)))))[:_COMPARED]
    scores = dict(zip(compared, alike(catalog.query(intent), list(map(described, compared))), strict=True))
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


def described(key: Key) -> str:
    return f"{spelled_out(key.name)}: {key.about}"[:200]


def lines_of(objects: Sequence[Resource]) -> str:
    """`Kind/name path: value`, with a line for each line of a text. A list's item goes by its name."""
    return "\n".join(
        f"{item.ref} {dotted(path, item.body)}: {line.strip()}"
        for item in objects
        for path, value in leaves(item.body)
        for line in as_text(value).split("\n")
    )


def rules_of(system: str) -> list[Json]:
    everything = read_data(bundled("validators") / "systems.yaml")["rules"]
    return [rule for rule in everything if rule.get("system", system) == system]


def rules_check(objects: Sequence[Resource], system: str) -> Check:
    rules, lines = rules_of(system), lines_of(objects)
    violations = tuple(Violation("system-rule", text) for rule in rules for text in _broken(rule, lines))
    detail = "; ".join(each.message for each in violations) or f"{len(rules)} for {system or 'any system'}"
    return Check("rules", "failed" if violations else "passed", detail, violations)


def _broken(rule: Json, lines: str) -> Iterator[str]:
    if "forbid" in rule:
        yield from (f"{rule['why']}, but it is {each['value']}" for each in re.finditer(rule["forbid"], lines, re.M))
    terms = [_amounts(term, lines) for term in rule.get("ascending", ())]
    for scope in sorted({scope for term in terms for scope in term}):
        values = [term.get(scope, term.get("")) for term in terms]
        known = [(value, amount) for value in values if (amount := amount_of(value)) is not None]
        for (low, below), (high, above) in itertools.pairwise(known):
            if below > above or (below == above and rule.get("strict")):
                yield f"{rule['why']}, but they are {low} and {high}{f' in {scope.strip()}' if scope else ''}"


def _amounts(term: Json, lines: str) -> dict[str, object]:
    """By scope, where the empty one stands for all. The last line wins, as it does in a configuration file."""
    found = {each.groupdict().get("scope", ""): each["value"] for each in re.finditer(term["find"], lines, re.M)}
    return {"": term.get("default"), **found}
