"""An edit under review, and what may be held against it."""

from dataclasses import dataclass

from lads._checks.policy import Level
from lads._sources.changes import ValueChange
from lads._sources.workspace import Workspace
from lads._values.findings import Finding
from lads._values.incidents import Evidence


@dataclass(frozen=True)
class Concern:
    level: Level
    why: str


@dataclass(frozen=True)
class EditUnderReview:
    before: Workspace
    after: Workspace
    finding: Finding
    evidence: Evidence
    by_model: bool


def short(change: ValueChange) -> str:
    return f"{change.field.ref} {change.label.rpartition('template.spec.')[2]}"
