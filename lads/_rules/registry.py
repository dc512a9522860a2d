"""Rules register themselves here. Every module of `lads._rules.topics` is loaded, so a new rule is one function."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache
from pathlib import Path

from lads._rules.snapshot import Failure, Snapshot
from lads._values.findings import Finding
from lads._values.incidents import SymptomCode
from lads._values.objects import Resource
from lads._values.results import Violation

Rule = Callable[[Failure], Iterator[Finding]]
Repair = Callable[[Snapshot, Resource, Violation, Finding], Finding]
PROBED: tuple[SymptomCode, ...] = ("liveness-killed", "not-ready")
RUNNING: tuple[SymptomCode, ...] = ("crashing", "logs-errors", *PROBED)


class Clue(IntEnum):
    """What a rule goes by, from the nearest to the cause to the furthest. The first reading becomes the finding."""

    RENDERING = 0  # Helm or Kustomize made something other than what was written
    SPEC = 1  # a field is wrong on its face
    LOG = 2
    OUTSIDE = 3  # the log blames something that is in no manifest
    PROBE = 4  # a probe fails, as it does for every cause above
    TIMING = 5


_rules: list[tuple[Clue, tuple[SymptomCode, ...], Rule]] = []


_repairs: dict[str, Repair] = {}


def explains(*codes: SymptomCode, by: Clue = Clue.SPEC) -> Callable[[Rule], Rule]:
    """For a rule about a container with one of these symptoms, or with any if none is given."""

    def register(rule: Rule) -> Rule:
        _rules.append((by, codes, rule))
        _rules.sort(key=lambda each: (each[0], each[2].__module__))
        return rule

    return register


def repairs(*codes: str) -> Callable[[Repair], Repair]:
    """For a rule about a violation of a static check. It is given the bare finding, and adds candidates to it."""

    def register(repair: Repair) -> Repair:
        _repairs.update(dict.fromkeys(codes, repair))
        return repair

    return register


def readings_of(failure: Failure, first: Clue) -> list[Finding]:
    """A reading that has only guesses gives way to one with a better edit."""
    _load()
    fitting = (rule for clue, codes, rule in _rules if clue >= first and (not codes or failure.symptom.code in codes))
    found = [reading for rule in fitting for reading in rule(failure)]
    has_better = any(each.strength != "guess" for reading in found for each in reading.handling.candidates)
    return sorted(
        found, key=lambda reading: has_better and {each.strength for each in reading.handling.candidates} == {"guess"}
    )


def repair_of(code: str) -> Repair | None:
    _load()
    return _repairs.get(code)


@cache
def _load() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("topics"))]):
        importlib.import_module(f"{__package__}.topics.{module.name}")
