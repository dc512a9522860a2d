"""What `lads generate` returns. Everything in it but `content` and `diff` is redacted."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from lads._values.results import Attempt, CheckReport, Decider, Usage

Grade = Literal["met", "not met", "not checkable"]
_EXIT_CODES = {"generated": 0, "unresolved": 1, "abstained": 3, "suggested": 5}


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
    """docs/generating.md describes each field."""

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
    usage: Usage = field(default_factory=Usage)
    schema: int = 1

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["content"] = fields.pop("redacted_content")
        return {"schema": self.schema, **fields}
