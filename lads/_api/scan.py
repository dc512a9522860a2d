"""`lads scan`: the causes of what is wrong on a live cluster, and the incident that each makes. No model is used."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from lads._clients.cluster import Cluster
from lads._evidence.cluster import Neighbourhood, PodLogs, read_state, without_troubles_of
from lads._evidence.documents import plain
from lads._evidence.incident_file import file_name, incident_document, write_incident
from lads._evidence.redaction.redactor import Redactor
from lads._rules.cluster import ClusterState
from lads._rules.diagnose import diagnose_cluster
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident
from lads._values.objects import Ref, Resource

_VICTIMS = 4


class ClusterScan:
    """Of every namespace, if `namespace` is empty. `redactor` learns the secrets of all that is in trouble."""

    def __init__(self, cluster: Cluster, namespace: str, redactor: Redactor) -> None:
        self.cluster, self.redactor = cluster, redactor
        self.state, self.logs = read_state(cluster, namespace), PodLogs(cluster)
        found = ClusterState(self.state, namespace, time.time(), self.logs.of)
        self.causes, self.starting = diagnose_cluster(found), found.starting
        self.involved = {ref for cause in self.causes for ref in (cause.target, *cause.affected)}
        homes = {ref.namespace for ref in self.involved}
        redactor.learn(
            item
            for item in self.state.objects
            if item.ref in self.involved or (item.kind == "ConfigMap" and item.ref.namespace in homes)
        )
        for log in self.logs.read_so_far():
            redactor.learn_text(log.text)

    def near(self, namespace: str) -> Evidence:
        objects = tuple(item for item in self.state.objects if item.ref.namespace in (namespace, ""))
        return replace(self.state, objects=objects)

    def incident_of(self, cause: Finding) -> Incident:
        """An incident has one namespace: the root's, or for a Node and the like, that of the first object affected."""
        members = (cause.target, *sorted(cause.affected, key=lambda ref: not is_workload(ref)))
        namespace = next((ref.namespace for ref in members if ref.namespace), "default")
        near, others = self.near(namespace), self.involved - set(members)
        existing = {item.ref for item in near.objects}
        subjects = [ref for ref in members if ref in existing or (is_workload(ref) and ref.namespace == namespace)]
        target, subjects = _target(subjects), subjects[: 1 + _VICTIMS]
        around = Neighbourhood(without_troubles_of(near, others), namespace, subjects)
        return Incident(
            Path(),
            evidence=self.logs.added_to(around.evidence(), around.pods_to_log(siblings=0)),
            description=plain(cause.summary),
            namespace=namespace,
            target=target,
            # A sick workload's callers say nothing of its manifest.
            also_reported=()
            if is_workload(cause.target)
            else tuple(ref for ref in subjects if ref != target and is_workload(ref)),
        )

    def redacted(self, cause: Finding) -> Finding:
        summary, *evidence = (self.redactor.redact(plain(text)) for text in (cause.summary, *cause.evidence))
        return replace(cause, summary=summary, evidence=tuple(evidence))


def is_workload(ref: Ref) -> bool:
    return Resource(ref, {}).template_path is not None


def _target(subjects: Sequence[Ref]) -> Ref | None:
    """What `lads fix` is pointed at: the root, unless it is cluster-wide or does not exist."""
    return next(iter(sorted(subjects, key=lambda ref: not ref.namespace)), None)


@dataclass(frozen=True)
class ScanFinding:
    cause: Finding
    incident: Path | None = None


@dataclass(frozen=True)
class ScanReport:
    findings: tuple[ScanFinding, ...]
    starting: tuple[Ref, ...]
    not_seen: frozenset[str]

    @property
    def outcome(self) -> Literal["unresolved", "healthy", "abstained"]:
        """Whoever cannot see pods cannot call a cluster healthy."""
        return "unresolved" if self.findings else "abstained" if "Pod" in self.not_seen else "healthy"


def scan(cluster: Cluster, namespace: str = "", save_to: Path | None = None) -> ScanReport:
    """Every namespace, unless one is named."""
    cluster_scan = ClusterScan(cluster, namespace, redactor := Redactor())
    findings = []
    for cause in cluster_scan.causes:
        file = save_to / file_name(cause.target, cause.fault) if save_to else None
        if file:
            own = cluster_scan.incident_of(cause)
            write_incident(file, incident_document(own.evidence, own.namespace, own.target, own.description, redactor))
        findings.append(ScanFinding(cluster_scan.redacted(cause), file))
    return ScanReport(tuple(findings), cluster_scan.starting, cluster_scan.state.not_seen | cluster_scan.logs.not_seen)
