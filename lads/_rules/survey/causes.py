"""Each troubled object gives a lead, and leads are followed to the few causes behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lads._values.findings import Finding
from lads._values.objects import Ref

_QUOTED_VICTIMS = 3


@dataclass(frozen=True)
class Lead:
    """What is wrong with one object, taken alone.

    If an object in `upstream` has a lead too, this one is only its echo.
    `shared` is the cause instead once a second lead names it: one workload that misses a ConfigMap may have
    mistyped its name, but for several it is the ConfigMap that is missing.
    A `quiet` lead, such as a workload scaled to zero, is no fault unless something else suffers from it.
    """

    cause: Finding
    upstream: tuple[Ref, ...] = ()
    shared: Finding | None = None
    quiet: bool = False


def traced(leads: Iterable[Lead]) -> list[Finding]:
    """The first lead of an object speaks for it. The widest causes come first."""
    by_object: dict[Ref, Lead] = {}
    for lead in leads:
        first = by_object.setdefault(lead.cause.target, lead)
        if first.quiet and not lead.quiet:
            by_object[lead.cause.target] = lead
        elif not lead.quiet:
            evidence = tuple(dict.fromkeys((*first.cause.evidence, *lead.cause.evidence)))
            by_object[lead.cause.target] = replace(first, cause=replace(first.cause, evidence=evidence))

    sharers = Counter(lead.shared.target for lead in by_object.values() if lead.shared)
    for ref, lead in list(by_object.items()):
        if lead.shared and sharers[lead.shared.target] > 1:
            by_object.setdefault(lead.shared.target, Lead(lead.shared, quiet=True))
            by_object[ref] = replace(lead, upstream=(*lead.upstream, lead.shared.target))

    groups: dict[Ref, list[Lead]] = defaultdict(list)
    for ref, lead in by_object.items():
        groups[_origin(ref, by_object)].append(lead)
    causes = [
        _joined(by_object[root].cause, group) for root, group in groups.items() if not all(lead.quiet for lead in group)
    ]
    return sorted(causes, key=lambda cause: (-len(cause.affected), cause.target.namespace, cause.target))


def _origin(ref: Ref, leads: Mapping[Ref, Lead]) -> Ref:
    path: list[Ref] = []
    while ref not in path:
        path.append(ref)
        known = [other for other in leads[ref].upstream if other in leads]
        ref = min(known, key=lambda other: leads[other].quiet, default=ref)
    # Workloads that wait on each other are one cause, wherever the circle is entered.
    return min(path[path.index(ref) :], key=lambda each: (each.kind == "Service", each))


def _joined(cause: Finding, group: Sequence[Lead]) -> Finding:
    victims = [lead for lead in group if lead.cause.target != cause.target]
    quotes = [
        f"{lead.cause.target}: {lead.cause.evidence[-1]}" for lead in victims if lead.cause.evidence and not lead.quiet
    ]
    affected = {ref for lead in group for ref in (lead.cause.target, *lead.cause.affected)} - {cause.target}
    return replace(cause, evidence=(*cause.evidence, *quotes[:_QUOTED_VICTIMS]), affected=tuple(sorted(affected)))
