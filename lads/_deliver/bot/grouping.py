"""From many alerts to the few causes behind them, before any model is asked."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lads._api.sweeping import Sweep
from lads._deliver.bot.records import Alert, Record, fingerprint
from lads._evidence.collecting import completed, present_form
from lads._kube.graph import Graph
from lads._kube.neighbours import bystanders
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident, PathSource
from lads._values.objects import Ref


@dataclass
class Group:
    """Alerts with one root. There is no cause if the cluster shows no fault there, as after a failed apply."""

    root: Ref
    cause: Finding | None
    alerts: list[Alert] = field(default_factory=list)

    @property
    def output(self) -> tuple[str, ...]:
        """What a tool said of the root itself. A victim's words would only mislead."""
        own = (alert for alert in self.alerts if self.cause is None or alert.target == self.root)
        return tuple(dict.fromkeys(text for alert in own for text in alert.output))

    def fingerprints(self, sweep: Sweep) -> list[str]:
        """One for each thing that is wrong. The same fault in the pods of a new rollout is news too."""
        found = list(map(fingerprint, self.output))
        if self.cause:
            item = next((item for item in sweep.state.objects if item.ref == self.root), None)
            template = item.get(*item.template_path) if item and item.template_path else None
            found.append(fingerprint(self.cause.summary, self.cause.fault, template))
        return found or [fingerprint(alert.description) for alert in self.alerts]

    @property
    def is_beyond_manifests(self) -> bool:
        """A dead Node or outside host, or a workload that someone has stopped."""
        cause = self.cause
        return bool(
            cause and (cause.fault == "scaled-to-zero" or not (cause.target.namespace or cause.layer == "manifest"))
        )


def grouped(alerts: Iterable[Alert], sweep: Sweep) -> list[Group]:
    """An alert that names no object belongs to every cause of its namespace."""
    live = {item.ref: item for item in sweep.state.objects}
    cause_of = {ref: cause for cause in sweep.causes for ref in (*cause.affected, cause.target)}
    groups: dict[Ref, Group] = {}
    for alert in alerts:
        if alert.target:
            subject = present_form(alert.target, live)
            causes = [cause_of[subject]] if subject in cause_of else []
        else:
            subject = Ref("Namespace", alert.namespace, alert.namespace)
            causes = [cause for cause in sweep.causes if _reaches(cause, alert.namespace)]
        roots: list[tuple[Ref, Finding | None]] = [(cause.target, cause) for cause in causes]
        if not (causes or alert.is_scan) or (alert.output and not alert.target):
            roots.append((subject, None))
        for root, cause in roots:
            groups.setdefault(root, Group(root, cause)).alerts.append(alert)
    return list(groups.values())


def incident_of(group: Group, sweep: Sweep, record: Record) -> Incident:
    """It is about this group alone, whatever else is wrong in the same files. With no cause, the record speaks."""
    target, output = record.target, record.output
    if group.cause:
        incident = sweep.incident_of(group.cause)
    else:
        namespace = target.namespace if target else group.root.namespace
        # A failed build that names no object may lie in any file, whichever workloads happen to be sick.
        sources = (PathSource("."),) if output and not target else ()
        bare = Incident(Path(), sources, Evidence(), namespace=namespace, target=target)
        incident = completed(bare, sweep.near(namespace), sweep.logs)
    own = {group.root, *(group.cause.affected if group.cause else ())}
    graph = Graph((), incident.evidence.objects)
    apart = [bystanders(graph, ref, incident.evidence.logs) for ref in incident.reported]
    return replace(
        incident,
        evidence=replace(incident.evidence, output=tuple(output)),
        description=incident.description or ("" if record.fault else record.summary),
        set_aside=frozenset((sweep.involved - own) | (set.intersection(*apart) if apart else set())),
    )


def _reaches(cause: Finding, namespace: str) -> bool:
    return not namespace or any(ref.namespace == namespace for ref in (cause.target, *cause.affected))
