"""Proposals, what the checks make of them, and the record of a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product

from lads._kube.graph import Graph, knock_on_edits
from lads._sources.changes import ValueChange, value_changes
from lads._sources.workspace import Workspace
from lads._values.edits import Edit, ObjectField
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Leeway
from lads._values.incidents import Probe
from lads._values.objects import ABSENT, Json, Ref, differences, parse_quantity
from lads._values.results import Attempt, Decider, ProbeReport, Proof
from lads._verify.policy import Author, Concern
from lads._verify.verifier import State, Verifier

_RENAMES = 20
_RBAC = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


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


@dataclass(frozen=True)
class EditUnderTest:
    """A proposal that has been made to the sources, and is on its way up the ladder."""

    verifier: Verifier
    before: State
    finding: Finding
    proposal: Proposal
    changes: Sequence[ValueChange]
    changed: Sequence[Ref]
    focus: Sequence[Ref]

    @property
    def checks_access(self) -> bool:
        """A refusal in a log may also be cured by asking for less, which no check of the roles can see."""
        return self.proposal.author != "large-model" or any(ref.kind in _RBAC for ref in self.changed)

    @property
    def sick(self) -> list[Ref]:
        return [self.finding.target, *(each.ref for each in self.finding.symptoms)]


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
        target, author = str(finding.target), proposal.decided_by
        self.attempts.append(Attempt(target, author, proposal.records, proposal.reasoning, accepted, verdict.remark))


def vouching_candidate(finding: Finding, before: Workspace, after: Workspace) -> Candidate | None:
    """The rule's candidate that says what an edit says, whoever wrote that."""
    candidates = (candidate for reading in (finding, *finding.rivals) for candidate in reading.handling.candidates)
    for candidate in sorted(candidates, key=lambda candidate: candidate.strength != "proven"):
        try:
            offered = before.apply(candidate.edits)
        except EditError:
            continue
        if all(_is_within(change, candidate.leeway) for change in value_changes(offered.objects, after.objects)):
            return candidate
    return None


def _is_within(change: ValueChange, leeway: Sequence[Leeway]) -> bool:
    amount = parse_quantity(change.new)
    if "resources" in change.field.path and amount is not None and amount == parse_quantity(change.old):
        return True
    return any(
        each.field == change.field
        and (change.new in each.also or (amount is not None and 0 < each.low <= amount <= each.high))
        for each in leeway
    )


def with_knock_on_edits(before: Workspace, proposed: Workspace) -> Workspace:
    """Carries a new name to all that use the old one, and that the edit has left alone."""
    graph, now = Graph(before.objects), {item.ref: item for item in proposed.objects}
    changes = value_changes(before.objects, proposed.objects) if not before.violations else []
    added, removed = [each for each in changes if each.old is ABSENT], [each for each in changes if each.new is ABSENT]
    renames = [Edit("set", each.field, each.new) for each in changes if each.old is not ABSENT]
    for old, new in product(removed[:_RENAMES], added[:_RENAMES]):
        if (old.field.ref, old.field.path[:-1], old.old) == (new.field.ref, new.field.path[:-1], new.new):
            renames.append(Edit("rename", old.field, new.field.path[-1]))
    for old, new in product(*([each for each in side if each.label == "metadata.name"] for side in (removed, added))):
        differing = differences(graph.sources[old.field.ref].body, now[new.field.ref].body)
        if [path for path, _, _ in differing] == [("metadata", "name")]:
            renames.append(Edit("set", old.field, new.new))

    def is_untouched(edit: Edit) -> bool:
        place = edit.target
        if not (isinstance(place, ObjectField) and place.ref in now):
            return False
        return bool(now[place.ref].get(*place.path) == graph.sources[place.ref].get(*place.path))

    return proposed.apply([each for edit in renames for each in knock_on_edits(graph, edit) if is_untouched(each)])
