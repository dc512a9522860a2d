"""What the server may do, and what its tools return. All of it is redacted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lads._values.results import CheckReport, Outcome, ProbeReport, Proof, Risk


@dataclass(frozen=True)
class Powers:
    """Set by the server's flags, and by no argument of a tool."""

    repo: Path | None
    live: str | None
    may_write: bool


@dataclass(frozen=True)
class Fault:
    """`where` is a namespace for a fault on a cluster, and a file and line for one in the sources."""

    target: str
    where: str
    fault: str
    summary: str
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Faults:
    faults: tuple[Fault, ...]
    not_checked: tuple[str, ...]


@dataclass(frozen=True)
class Origin:
    """`files` are all that shape the object, the most specific layer first."""

    value: str
    location: str
    line: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Judgement:
    """The outcomes are those of `lads fix`, and `rejected`. `shown` is what a failed trial logged."""

    outcome: Literal[Outcome, "rejected"]
    reason: str
    proof: Proof = "none"
    risk: Risk = "low"
    diff: str = ""
    patch: str = ""
    checks: tuple[CheckReport, ...] = ()
    probes: tuple[ProbeReport, ...] = ()
    shown: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Written:
    files: tuple[str, ...]
    proof: Proof


@dataclass(frozen=True)
class Generated:
    outcome: Literal["generated", "suggested", "unresolved", "abstained"]
    reason: str
    proof: str
    content: str
    requirements: tuple[str, ...]
    written: bool
