"""Detect, localize and name what is wrong."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from lads._rules.survey.causes import Lead, traced
from lads._rules.survey.cluster import node_leads, webhook_leads
from lads._rules.survey.network import autoscaler_leads, budget_leads, ingress_leads, service_leads
from lads._rules.survey.view import View, current_symptoms
from lads._rules.survey.workloads import (
    TOLD_BY_LOGS,
    claim_leads,
    configuration_leads,
    unscheduled_runs,
    workload_lead,
)
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Log
from lads._values.objects import Ref, Resource

LogReader = Callable[[Iterable[Resource]], Mapping[Ref, Sequence[Log]]]
_LOGGED_PODS = 2


@dataclass(frozen=True)
class Survey:
    """`starting` are the workloads whose pods are not Ready, but too young for that to be a fault."""

    causes: tuple[Finding, ...]
    starting: tuple[Ref, ...]


def survey(evidence: Evidence, namespace: str, now: float, read_logs: LogReader) -> Survey:
    """`namespace` is empty if the evidence covers all. Logs are read for at most two sick pods of a workload."""
    view = View(evidence, namespace, now)
    current = current_symptoms(view)
    sick: dict[Ref, list[Resource]] = {}
    for symptom in current.symptoms:
        if symptom.pod and symptom.code in TOLD_BY_LOGS:
            sick.setdefault(symptom.ref, []).append(view.graph.live[Ref("Pod", symptom.pod, symptom.ref.namespace)])
    logs = read_logs(pod for pods in sick.values() for pod in pods[:_LOGGED_PODS])

    leads: list[Lead] = []
    # Not being Ready is what every other trouble comes to, so it speaks for a workload last.
    for symptom in sorted(current.symptoms, key=lambda symptom: (symptom.doubtful, symptom.code == "not-ready")):
        if symptom.code == "claim-pending":
            leads += claim_leads(view, symptom)
        else:
            leads.append(workload_lead(view, symptom, logs.get(Ref("Pod", symptom.pod, symptom.ref.namespace), ())))
    for find in (
        unscheduled_runs,
        configuration_leads,
        node_leads,
        service_leads,
        ingress_leads,
        webhook_leads,
        budget_leads,
    ):
        leads += find(view)
    leads += autoscaler_leads(view, current.starting)
    return Survey(tuple(traced(leads)), current.starting)
