"""The one registry. Every module of `topics` is loaded, so a new rule is one function that yields what it finds."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from lads._values.incidents import SymptomCode

Subject = Literal["failure", "violation", "cluster"]
_Function = TypeVar("_Function", bound=Callable[[Any], Iterator[Any]])
PROBED: tuple[SymptomCode, ...] = ("liveness-killed", "not-ready")
RUNNING: tuple[SymptomCode, ...] = ("crashing", "logs-errors", *PROBED)


class Clue(IntEnum):
    """What a rule goes by, from the nearest to the cause to the furthest. The first reading becomes the finding."""

    STATUS = 0  # the cluster itself reports it
    RENDERING = 1  # Helm or Kustomize made something other than what was written
    SPEC = 2  # a field is wrong on its face
    LOG = 3
    OUTSIDE = 4  # the log blames something that is in no manifest
    PROBE = 5  # a probe fails, as it does for every cause above
    TIMING = 6


@dataclass(frozen=True)
class Rule:
    """`codes` are the symptoms or violations that it is for. With none, it is for all."""

    subject: Subject
    codes: tuple[str, ...]
    clue: Clue
    function: Callable[[Any], Iterator[Any]]


_registered: list[Rule] = []


def _register(subject: Subject, codes: tuple[str, ...], clue: Clue) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        _registered.append(Rule(subject, codes, clue, function))
        return function

    return decorate


def explains(*codes: SymptomCode, by: Clue = Clue.SPEC) -> Callable[[_Function], _Function]:
    """For a rule that takes a `Failure` of a container, and yields findings."""
    return _register("failure", codes, by)


def repairs(*codes: str) -> Callable[[_Function], _Function]:
    """For a rule that takes an `InvalidField` of a static check, and yields findings. The first counts."""
    return _register("violation", codes, Clue.SPEC)


def scans(by: Clue = Clue.SPEC) -> Callable[[_Function], _Function]:
    """For a rule that takes a `ClusterState`, with no sources, and yields alarms."""
    return _register("cluster", (), by)


@cache
def rules() -> list[Rule]:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("topics"))]):
        importlib.import_module(f"{__package__}.topics.{module.name}")
    return sorted(_registered, key=lambda rule: (rule.clue, rule.function.__module__))


def run_rules(subject: Subject, given: object, code: str = "", first: Clue = Clue.STATUS) -> Iterator[Any]:
    for rule in rules():
        if rule.subject == subject and rule.clue >= first and (not rule.codes or code in rule.codes):
            yield from rule.function(given)
