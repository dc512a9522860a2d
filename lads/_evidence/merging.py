"""Many complaints as few incidents."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from lads._kube.names import presumed_workload
from lads._values.incidents import Evidence, Incident
from lads._values.objects import Ref

_DESCRIPTIONS = 5
_DESCRIPTION_CHARACTERS = 1000

_Item = TypeVar("_Item")


def by_workload(incidents: Iterable[Incident]) -> tuple[Incident, ...]:
    groups: dict[tuple[str, Ref | None], list[Incident]] = defaultdict(list)
    for incident in incidents:
        groups[incident.namespace, incident.target and presumed_workload(incident.target)].append(incident)
    return tuple(
        replace(_joined(group), target=workload if any(each.target == workload for each in group) else group[0].target)
        for (_, workload), group in groups.items()
    )


def as_one(incidents: Sequence[Incident]) -> Incident:
    """Incidents of one namespace, for one run of the loop."""
    if len(incidents) == 1:
        return incidents[0]
    targets = _distinct(each.target for each in incidents if each.target)
    return replace(_joined(incidents), target=next(iter(targets), None), also_reported=targets[1:])


def combined(parts: Collection[Evidence]) -> Evidence:
    return Evidence(
        tuple({item.ref: item for each in parts for item in each.objects}.values()),
        _distinct(event for each in parts for event in each.events),
        _distinct(log for each in parts for log in each.logs),
        _distinct(text for each in parts for text in each.output),
        frozenset(kind for each in parts for kind in each.not_seen),
    )


def _joined(incidents: Sequence[Incident]) -> Incident:
    lines = _distinct(line for each in incidents for line in each.description.splitlines() if line)
    # The reports of one namespace share one Evidence, which may be large.
    evidence = {id(each.evidence): each.evidence for each in incidents}.values()
    return replace(
        incidents[0],
        sources=_distinct(source for each in incidents for source in each.sources)
        if all(each.sources for each in incidents)
        else (),
        evidence=combined(evidence),
        description="\n".join(map(_shortened, lines[:_DESCRIPTIONS])),
        notes=_distinct(note for each in incidents for note in each.notes),
    )


def _shortened(line: str) -> str:
    """It ends between two words, since redaction might not know half a secret."""
    return line if len(line) <= _DESCRIPTION_CHARACTERS else line[:_DESCRIPTION_CHARACTERS].rpartition(" ")[0]


def _distinct(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))
