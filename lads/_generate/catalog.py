"""All the keys of one chart or file, and the parts of the application that they belong to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._generate.keys import Key, Setting
from lads._generate.systems import Order, Practice, System
from lads._generate.words import says, terms
from lads._values.objects import Json

COUNTS = "*.replicas|*.replicaCount"

_GATES = {"enabled": True, "enable": True, "create": True, "disabled": False}


class Catalog:
    """A part is a section with containers of its own, such as `worker`. The main ones are meant when none is named."""

    def __init__(self, title: str, keys: Sequence[Key], values: Json, system: System) -> None:
        self.values, self.system = values, system
        cued = [replace(key, cues=system.cues[key.name]) if key.name in system.cues else key for key in keys]
        self.keys = {key.name: key for key in (*cued, *system.extra_keys(keys))}
        self.terms = frozenset(term for key in self.keys.values() for term in key.terms)
        self.cues = terms(" ".join(key.cues for key in self.keys.values()))
        self.own_terms = terms(f"{title} {system.name}")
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

    def in_part(self, key: Key, part: str) -> Key | None:
        return self.keys.get(part + key.name.removeprefix(self.part_of(key)))

    def usual_parts(self, key: Key) -> Sequence[str]:
        """The parts that get this key when the intent names none."""
        groups = (parts for pattern, parts in self.system.together.items() if re.search(pattern, key.name))
        return next(groups, self.main)

    def orders(self) -> Iterator[Order]:
        yield from self.system.orders
        for name in self.keys:
            if found := re.fullmatch(r"(.*resources)\.(\w+)", name):
                sides = [f"{found[1]}.{side}.{found[2]}" for side in ("requests", "limits")]
                yield Order(sides, "a request may not be above its limit")
            elif name.endswith("maxReplicas"):
                holder = name.removesuffix("maxReplicas")
                yield Order(
                    [f"{holder}minReplicas", f"{holder}replicas", name], "replicas must lie within their bounds"
                )

    def gates(self, key: Key) -> Iterator[Setting]:
        """The switches of the sections that hold the key, each in the position that lets the key work."""
        for length in range(1, len(key.path)):
            for name, position in _GATES.items():
                gate = self._by_path.get((*key.path[:length], name))
                if gate and gate.kind == "flag" and gate.path != key.path:
                    yield Setting(gate, position)
                    break
