"""`lads scan`: what is wrong on a live cluster, redacted, with an incident file for each cause."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lads._api.sweeping import Sweep
from lads._clients.cluster import Cluster
from lads._evidence.incident_file import file_name, incident_document, write_incident
from lads._evidence.redaction.redactor import Redactor
from lads._values.findings import Finding
from lads._values.objects import Ref


@dataclass(frozen=True)
class ScanFinding:
    cause: Finding
    incident: Path | None = None


@dataclass(frozen=True)
class Scan:
    findings: tuple[ScanFinding, ...]
    starting: tuple[Ref, ...]
    not_seen: frozenset[str]

    @property
    def outcome(self) -> Literal["unresolved", "healthy", "abstained"]:
        """Whoever cannot see pods cannot call a cluster healthy."""
        return "unresolved" if self.findings else "abstained" if "Pod" in self.not_seen else "healthy"


def scan(cluster: Cluster, namespace: str = "", save_to: Path | None = None) -> Scan:
    """Every namespace, unless one is named."""
    sweep = Sweep(cluster, namespace, redactor := Redactor())
    findings = []
    for cause in sweep.causes:
        file = save_to / file_name(cause.target, cause.fault) if save_to else None
        if file:
            own = sweep.incident_of(cause)
            write_incident(file, incident_document(own.evidence, own.namespace, own.target, own.description, redactor))
        findings.append(ScanFinding(sweep.redacted(cause), file))
    return Scan(tuple(findings), sweep.starting, sweep.state.not_seen | sweep.logs.not_seen)
