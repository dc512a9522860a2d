"""Whether two runs fail in the same way, and whether one got further."""

import re
from collections.abc import Iterable

from lads._rules.logs import shape
from lads._values.edits import Target
from lads._values.findings import Finding
from lads._values.incidents import Symptom, SymptomCode
from lads._values.objects import Ref

_STAGES: dict[SymptomCode, int] = {
    "rejected": 0,
    "pods-refused": 1,
    "claim-pending": 2,
    "unschedulable": 2,
    "mount-failed": 3,
    "image-pull": 4,
    "container-config": 5,
    "start-failed": 6,
}
_RUNNING = 7


def stage(symptoms: Iterable[Symptom], refs: Iterable[Ref]) -> int:
    """How far towards running the least advanced of these objects gets. Past the last stage, none of them fails."""
    wanted = set(refs)
    return min((_STAGES.get(each.code, _RUNNING) for each in symptoms if each.ref in wanted), default=_RUNNING + 1)


def message_shape(text: str) -> str:
    """A server's message without the generated names and amounts that differ from one run to the next."""
    return shape(re.sub(r'"[^"]*"|\b\d\w*', "", text.rpartition("forbidden: ")[2]))[:80]


def _log_shapes(finding: Finding) -> set[str]:
    return {shape(line) for line in finding.evidence if line.startswith("log: ")}


def _first_to_set(finding: Finding) -> set[Target]:
    return {suspect.target for suspect in finding.suspects[:1] if suspect.op == "set"}


def is_same_failure(one: Finding, other: Finding) -> bool:
    if one.violations and other.violations:
        return [(each.code, each.ref) for each in one.violations] == [
            (each.code, each.ref) for each in other.violations
        ]
    if one.target != other.target:
        return False
    if one.layer != "unknown" and one.fault == other.fault:
        # A wrong value for a wrong value changes the words of the failure, and not the field at fault.
        return shape(one.summary) == shape(other.summary) or bool(_first_to_set(one) & _first_to_set(other))
    mine, theirs = _log_shapes(one), _log_shapes(other)
    if mine and theirs:
        return mine <= theirs or (len(mine & theirs) > len(mine) / 2)
    details = {(each.code, message_shape(each.detail)) for each in other.symptoms}
    return not mine and any((each.code, message_shape(each.detail)) in details for each in one.symptoms)
