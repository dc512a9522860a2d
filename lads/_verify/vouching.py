"""Whether an edit, whoever wrote it, says what one of a finding's candidates says."""

from collections.abc import Sequence

from lads._sources.changes import ValueChange, value_changes
from lads._sources.workspace import Workspace
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Leeway
from lads._values.objects import parse_quantity


def vouching_candidate(finding: Finding, before: Workspace, after: Workspace) -> Candidate | None:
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
