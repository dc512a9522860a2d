"""Proposals, and what the checks make of them."""

from dataclasses import dataclass
from enum import IntEnum

from lads._checks.review import Concern
from lads._loop.state import State
from lads._values.edits import Edit
from lads._values.findings import Finding
from lads._values.results import Decider, Proof


@dataclass(frozen=True)
class Proposal:
    """`reading` is the account of the fault that the edits go by: the finding, or one of its rivals."""

    reading: Finding
    edits: tuple[Edit, ...]
    decided_by: Decider
    reasoning: str
    is_lead: bool = False

    @property
    def is_the_models(self) -> bool:
        """No rule stands behind a lead, so it is held to the same policy as an edit that the model wrote."""
        return self.decided_by == "model-edit" or self.is_lead


class Standing(IntEnum):
    """From worst to best."""

    REJECTED = 0
    UNCONFIRMED = 1  # it breaks no check, and nothing shows that it cures the fault
    MOVED_ON = 2  # in a trial the fault gave way to another, which may be the edit's own doing
    CLEARED = 3  # in a trial the fault is gone, and the next one shows
    CONFIRMED = 4


@dataclass(frozen=True)
class Verdict:
    """`remark` is the feedback for a rejection, and else what confirms the edit or why nothing does."""

    standing: Standing
    remark: str
    state: State | None = None
    proof: Proof = "none"
    concerns: tuple[Concern, ...] = ()
    is_final: bool = False
    """No other edit could be confirmed either, so there is no use in trying one."""


@dataclass(frozen=True)
class Step:
    """What came of one finding: an edit with its verdict, an abstention, or neither."""

    finding: Finding
    proposal: Proposal | None = None
    verdict: Verdict | None = None
    decided_by: Decider = "code"
