"""What checks report, and what `fix`, `generate` and `pr` return. A result is redacted, but for its `diff`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from lads._values.objects import FieldPath, Location, Ref

Status = Literal["passed", "failed", "not-run"]
Outcome = Literal["fixed", "healthy", "unresolved", "abstained", "suggested"]
Risk = Literal["low", "medium", "high"]
Proof = Literal["none", "static", "admitted", "recovered"]
Decider = Literal["code", "model-choice", "model-edit"]

BROKEN_LINKS = ("missing-object", "missing-key", "unknown-port", "selects-nothing", "forbidden")
"""The codes of violations that lie between two objects, and not within one."""

_EXIT_CODES = {"fixed": 0, "generated": 0, "healthy": 0, "unresolved": 1, "abstained": 3, "suggested": 5}

Grade = Literal["met", "not met", "not checkable"]

Action = Literal[
    "opened",
    "updated",
    "unchanged",
    "withdrawn",  # lads closed it, since the fault was fixed elsewhere
    "declined",  # a person closed it, and the broken values are the same
    "taken-over",  # a person changed the branch
    "limited",
    "ignored",
    "refused",  # the edit is outside the allowed paths, or would commit a secret
    "dry-run",
    "none",
]


@dataclass(frozen=True)
class Violation:
    """One thing that a check holds against the sources.

    `code` is stable. `allowed` lists what would be accepted at `path`, where that is known: field names for
    an unknown field, values for an enum, JSON types for a wrong type, API versions for a removed one,
    and for two fields that exclude each other, both.
    """

    code: str
    message: str
    ref: Ref | None = None
    path: FieldPath = ()
    allowed: tuple[str, ...] = ()
    location: Location | None = None


@dataclass(frozen=True)
class Check:
    """`gaps` are the objects and fields that it could not judge, each with the reason as its message."""

    name: str
    status: Status
    detail: str = ""
    violations: tuple[Violation, ...] = ()
    gaps: tuple[Violation, ...] = ()


@dataclass(frozen=True)
class Cause:
    """One finding, and what came of it. `reason` says why it is not `fixed`, or what confirms it if it is."""

    target: str
    fault: str
    summary: str
    evidence: tuple[str, ...]
    outcome: Outcome
    next_steps: tuple[str, ...] = ()
    decided_by: Decider = "code"
    layer: str = "unknown"
    location: str = ""
    reason: str = ""
    origin: str = ""


@dataclass(frozen=True)
class CheckReport:
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class ProbeReport:
    """How the complaint shows, on the old sources and on the new. `detail` is what came back last."""

    probe: str
    before: Status
    after: Status
    detail: str = ""


@dataclass(frozen=True)
class Attempt:
    """`reasoning` is the model's own account, or the origin of a value that code offered."""

    target: str
    decided_by: Decider
    edits: tuple[dict[str, Any], ...]
    reasoning: str
    accepted: bool
    feedback: str


@dataclass(frozen=True)
class Usage:
    model: str | None = None
    model_calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Result:
    """The result of `lads fix`. docs/formats.md describes each field."""

    outcome: Outcome
    findings: tuple[Cause, ...] = ()
    risk: Risk = "low"
    proof: Proof = "none"
    checks: tuple[CheckReport, ...] = ()
    files: tuple[str, ...] = ()
    diff: str = ""
    redacted_diff: str = ""
    written: bool = False
    applied: bool = False
    patch: str = ""
    """The kubectl commands that make the edits on a cluster, when the live objects were the only sources."""
    attempts: tuple[Attempt, ...] = ()
    citations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()
    schema: int = 1
    probes: tuple[ProbeReport, ...] = ()

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": self.schema, **asdict(self)}


@dataclass(frozen=True)
class RequirementReport:
    text: str
    status: Grade
    detail: str
    decided_by: Decider = "code"
    predicates: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measurement:
    """One run of a load. Latencies are in milliseconds."""

    load: str
    per_second: float
    p50_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Footprint:
    """What the pods request, with every autoscaler at its maximum. The prices are for an hour."""

    pods: int
    cpu: float
    memory_gib: float
    monthly_cost: float
    cpu_price: float
    memory_price: float


@dataclass(frozen=True)
class Generation:
    """The result of `lads generate`, as docs/generating.md describes it. `content` is not redacted."""

    outcome: Literal["generated", "suggested", "unresolved", "abstained"]
    reason: str = ""
    requirements: tuple[RequirementReport, ...] = ()
    proof: Literal["none", "static", "admitted", "ran"] = "none"
    checks: tuple[CheckReport, ...] = ()
    content: str = ""
    redacted_content: str = ""
    files: tuple[str, ...] = ()
    diff: str = ""
    written: bool = False
    footprint: Footprint | None = None
    measurement: Measurement | None = None
    attempts: tuple[Attempt, ...] = ()
    usage: Usage = Usage()
    schema: int = 1

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["content"] = fields.pop("redacted_content")
        return {"schema": self.schema, **fields}


@dataclass(frozen=True)
class Wording:
    title: str
    body: str
    draft: bool = False


@dataclass(frozen=True)
class Pull:
    """A pull request from a branch of the project itself. One from a fork has no `branch`."""

    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    branch: str
    created: datetime
    wording: Wording
    node: str = ""
    """Its id in GitHub's GraphQL API. Empty for one that is a draft by its title alone."""


@dataclass(frozen=True)
class PullReport:
    """`pull_request` in the result of `lads pr`. It is redacted."""

    action: Action
    reason: str = ""
    url: str | None = None
    number: int | None = None
    branch: str | None = None
    title: str | None = None
    body: str | None = None
    draft: bool = False


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
