"""Keeping a run to the object that was reported, where others are in trouble too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from lads._kube.graph import Graph
from lads._kube.neighbours import bystanders
from lads._values.findings import Finding
from lads._values.incidents import Incident, Symptom
from lads._values.objects import Ref
from lads._values.results import Check, Violation


@dataclass(frozen=True)
class Scope:
    """Only what was wrong at the start is left alone, so an edit that breaks another object is still refused."""

    _others: frozenset[Ref] = frozenset()
    _troubled: frozenset[Ref] = frozenset()
    _violations: frozenset[tuple[object, ...]] = frozenset()

    @classmethod
    def of(cls, incident: Incident, graph: Graph, violations: Sequence[Violation], symptoms: Sequence[Symptom]) -> Self:
        troubled = {each.ref for each in symptoms} | {each.ref for each in violations if each.ref}
        apart = [bystanders(graph, ref, incident.evidence.logs) for ref in incident.reported]
        others = set.intersection(*apart) if apart else set()
        # If all is well round the target, the reporter may have named the wrong object. Only sources that the
        # incident lists are searched for another, since a whole cluster or repository holds other people's.
        others = (set() if troubled <= others and incident.sources else others) | incident.set_aside
        old = (_place(each) for each in violations if each.ref in others)
        return cls(frozenset(others), frozenset(troubled & others), frozenset(old))

    @property
    def notes(self) -> list[str]:
        names = [str(ref) for ref in sorted(self._troubled)]
        more = f" and {len(names) - 8} more" if len(names) > 8 else ""
        return [f"Also in trouble, and left alone: {', '.join(names[:8])}{more}."] if names else []

    def passing_over(self, violations: Sequence[Violation]) -> Self:
        return replace(self, _violations=self._violations | set(map(_place, violations)))

    def check(self, check: Check) -> Check:
        own = tuple(each for each in check.violations if _place(each) not in self._violations)
        if own == check.violations:
            return check
        detail = "; ".join((*(each.message for each in own[:3]), "older faults of other objects were left alone"))
        return Check(check.name, check.status if own else "passed", detail, own)

    def symptoms(self, symptoms: Sequence[Symptom]) -> list[Symptom]:
        return [each for each in symptoms if each.ref not in self._troubled]

    def covers(self, finding: Finding) -> bool:
        """Diagnosis also reads the logs of workloads that have no symptom."""
        foreign = (each.code == "logs-errors" and each.ref in self._others for each in finding.symptoms)
        return not (finding.symptoms and all(foreign))


def _place(violation: Violation) -> tuple[object, ...]:
    return violation.code, violation.ref, violation.path
