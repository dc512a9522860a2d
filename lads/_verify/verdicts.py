"""Proposals, what the checks make of them, and the record of a run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from lads._sources.workspace import Workspace
from lads._values.findings import Finding
from lads._values.incidents import Probe
from lads._values.objects import Json
from lads._values.results import Attempt, Decider, ProbeReport, Proof
from lads._verify.guesses import Concern
from lads._verify.policy import Author
from lads._verify.state import State


@dataclass(frozen=True)
class Proposal:
    """`reading` is the account of the fault that the edit goes by: the finding, or one of its rivals.

    `edit` gives the edited sources or raises EditError, and `records` say the same for the result.
    `review` gives an objection to those sources, if it has one.
    """

    reading: Finding
    edit: Callable[[Workspace], Workspace]
    records: tuple[Json, ...]
    reasoning: str
    author: Author = "code"
    probes: tuple[Probe, ...] = ()
    review: Callable[[Workspace], str | None] = lambda _: None

    @property
    def decided_by(self) -> Decider:
        return "code" if self.author == "code" else "model-edit"


class Grade(IntEnum):
    """From worst to best."""

    REJECTED = 0
    UNCONFIRMED = 1  # it breaks no check, and nothing shows that it cures the fault
    MOVED_ON = 2  # in a trial the fault gave way to another, which may be the edit's own doing
    CLEARED = 3  # in a trial the fault is gone, and the next one shows
    CONFIRMED = 4


@dataclass(frozen=True)
class Verdict:
    """`remark` is the reason for a rejection, and else what confirms the edit or why nothing does."""

    grade: Grade
    remark: str
    state: State | None = None
    proof: Proof = "none"
    concerns: tuple[Concern, ...] = ()
    is_final: bool = False
    """No other edit could be confirmed either, so there is no use in trying one."""
    shown: str = ""
    """What the run showed, in its own words, for the model."""
    probes: tuple[ProbeReport, ...] = ()
    is_vouched: bool = False
    """A rule offers the same edit."""
    sides: tuple[Workspace, Workspace] | None = None
    """The sources before and after the edit, if it could be made."""


@dataclass(frozen=True)
class Step:
    """What came of one finding: an edit with its verdict, an abstention, or neither."""

    finding: Finding
    proposal: Proposal | None = None
    verdict: Verdict | None = None
    decided_by: Decider = "code"
    is_healthy: bool = False

    @property
    def grade(self) -> Grade:
        return self.verdict.grade if self.verdict else Grade.REJECTED


@dataclass
class Journal:
    """Kept as the run goes, so that a run which is cut short can still say what it did."""

    attempts: list[Attempt] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    citations: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, finding: Finding, proposal: Proposal, verdict: Verdict) -> None:
        accepted = verdict.grade >= Grade.CLEARED
        self.verdicts.append(verdict)
        self.attempts.append(
            Attempt(
                str(finding.target), proposal.decided_by, proposal.records, proposal.reasoning, accepted, verdict.remark
            )
        )
