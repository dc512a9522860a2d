"""Requirements, the predicates that code evaluates for them on a rendering, and the rules of each system."""

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._clients.cache import bundled
from lads._generate.amounts import amount_of, as_text
from lads._generate.words import read_data
from lads._values.objects import FieldPath, Json, Resource, dotted, leaves, lookup, parse_quantity
from lads._values.results import Check, Decider, Violation

TOTAL, LOAD = "Total/all", "Load/measured"
"""Objects that no chart renders: the sum of what the pods request, and the figures of a run under load."""

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS = ("=", "!=", *_ORDERS, "contains", "lacks", "exists", "absent")
_SHOWN = 3


@dataclass(frozen=True)
class Predicate:
    """`*` stands for any text in `object` and `path`. A practice's `line` and `no line` match `value` on `lines_of`."""

    object: str
    path: str
    test: str
    value: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.object, self.path, self.test, self.value)))

    def judge(self, objects: Sequence[Resource]) -> tuple[bool, str]:
        """Whether it holds, and what the rendering has there."""
        if self.test in ("line", "no line"):
            line = re.search(rf"^(?=.*?(?:{self.value})).*", lines_of(objects), re.MULTILINE)
            return bool(line) == (self.test == "line"), _short(line[0]) if line else f"no line has {self.value}"
        chosen = [item for item in objects if _matches(self.object, str(item.ref)) or self.object == item.kind]
        found = [(item, path, value) for item in chosen for path, value in self._fields(item)]
        if not found:
            return self.test == "absent", f"{self.object} {self.path} is absent".replace("  ", " ")
        verdicts = [self._passes(value) for _, _, value in found]
        holds = any(verdicts) if self.test in ("contains", "exists") else all(verdicts)
        telling = [each for each, verdict in zip(found, verdicts, strict=True) if verdict == holds]
        return holds, "; ".join(self._in_words(*each) for each in telling[:_SHOWN])

    def speaks_of(self, item: Resource, path: FieldPath) -> bool:
        return _matches(self.object, str(item.ref)) and bool(self.path) and _leads_to(self.path, path, item.body)

    def _fields(self, item: Resource) -> Iterator[tuple[FieldPath, Any]]:
        """A list's item goes by its name or by its index. A path that names a map stands for all that is in it."""
        pattern = re.sub(r"\[[\"']([^\]]*)[\"']\]", r".\1", self.path).replace("\\.", ".")
        for path, value in leaves(item.body) if pattern else [((), item.kind)]:
            is_there = value not in (None, {}, []) or self.test in ("=", "!=") or path[-1:] in _MEANT_EMPTY
            if is_there and (not pattern or _leads_to(pattern, path, item.body)):
                yield path, value

    def _passes(self, value: Any) -> bool:
        if self.test in ("exists", "absent"):
            return self.test == "exists"
        if self.test in ("contains", "lacks"):
            return (" ".join(self.value.split()) in " ".join(as_text(value).split())) == (self.test == "contains")
        if self.test in _ORDERS:
            have, want = amount_of(value), amount_of(self.value)
            return have is not None and want is not None and _ORDERS[self.test](have, want)
        # As amounts the tags 1.3 and 1.30 would be the same.
        amounts = {parse_quantity(each) for each in (value, self.value)}
        is_version = isinstance(value, str) and re.fullmatch(r"[1-9]\d*\.\d+", value) and "." in self.value
        is_equal = as_text(value) == self.value or (None not in amounts and len(amounts) == 1 and not is_version)
        return is_equal == (self.test == "=")

    def _in_words(self, item: Resource, path: FieldPath, value: Any) -> str:
        if not path or item.kind == "Secret":
            return f"{item.ref} {dotted(path)} is there".replace("  ", " ")
        lines = as_text(value).split("\n")
        line = next((each for each in lines if self.value and self.value in each), " ".join(lines))
        return _short(f"{item.ref} {dotted(path, item.body)}: {line.strip()}")


_MEANT_EMPTY = (("emptyDir",), ("podSelector",), ("namespaceSelector",), ("selfSigned",))


@dataclass(frozen=True)
class Requirement:
    """One clause of an intent. `doubt` says why lads cannot vouch for it, whatever its predicates show."""

    text: str
    predicates: tuple[Predicate, ...] = ()
    doubt: str = ""
    remark: str = ""
    decided_by: Decider = "code"


def _short(line: str) -> str:
    return re.sub(r"spec\.(jobTemplate\.spec\.)?template\.spec\.", "", line)[:200]


def _matches(pattern: str, text: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return pattern == text
    position = len(first)
    for piece in rest[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text[position:].endswith(rest[-1])


def _leads_to(pattern: str, path: FieldPath, body: Json) -> bool:
    labels = [""]
    for length, step in enumerate(path, start=1):
        name = lookup(body, (*path[:length], "name"))
        steps = [f".{step}"] if isinstance(step, str) else [f"[{each}]" for each in (step, name) if each is not None]
        labels = [label + each for label in labels[:16] for each in steps]
        if any(_matches(pattern, label[1:]) or _matches(pattern, label) for label in labels):
            return True
    return False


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
