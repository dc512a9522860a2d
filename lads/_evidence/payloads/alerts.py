"""Alertmanager and Grafana webhooks."""

from collections.abc import Iterator, Mapping

from pydantic import Field

from lads._evidence.payloads import flux
from lads._evidence.payloads.reports import PassedOver, Reading, Report, Shape, checked
from lads._kube.names import kind_of
from lads._values.objects import Json, Ref

_HEARTBEATS = ("Watchdog", "InfoInhibitor", "DeadMansSwitch")
_ABOUT_THE_QUERY = ("DatasourceNoData", "DatasourceError")
# `pod` and `service` come last, since a scrape adds the exporter's own to an alert about anything else.
_KIND_LABELS = {
    "deployment": "Deployment",
    "statefulset": "StatefulSet",
    "daemonset": "DaemonSet",
    "cronjob": "CronJob",
    "job_name": "Job",
    "replicaset": "ReplicaSet",
    "horizontalpodautoscaler": "HorizontalPodAutoscaler",
    "poddisruptionbudget": "PodDisruptionBudget",
    "persistentvolumeclaim": "PersistentVolumeClaim",
    "resourcequota": "ResourceQuota",
    "ingress": "Ingress",
    "pod": "Pod",
    "service": "Service",
}
_EXPORTER = "kube-state-metrics"


class _Alert(Shape):
    status: str = ""
    labels: dict[str, str]
    annotations: dict[str, str] = Field(default_factory=dict)


class _Webhook(Shape):
    status: str = "firing"
    alerts: tuple[_Alert, ...] = ()
    truncated_alerts: int = 0


def recognises(document: Json) -> bool:
    return "alerts" in document


def read(document: Json) -> Iterator[Reading]:
    webhook = checked(_Webhook, document, "an Alertmanager or Grafana webhook")
    for alert in webhook.alerts:
        is_resolved = (alert.status or webhook.status).lower() == "resolved"
        if not is_resolved and alert.labels.get("alertname") not in _HEARTBEATS:
            yield from _read_alert(alert)
    if webhook.truncated_alerts and webhook.status != "resolved":
        yield PassedOver(f"the sender left out {webhook.truncated_alerts} alerts")


def _read_alert(alert: _Alert) -> Iterator[Reading]:
    # When a metric's label meets one of the scrape's, Prometheus renames the metric's.
    exported = {
        key.removeprefix("exported_"): value for key, value in alert.labels.items() if key.startswith("exported_")
    }
    labels = alert.labels | exported
    name, namespace = labels.get("alertname", "An alert"), labels.get("namespace", "")
    text = next(filter(None, map(alert.annotations.get, ("description", "message", "summary"))), "")
    if name in _ABOUT_THE_QUERY:
        yield PassedOver(f"{name} is about Grafana's query")
    elif name.startswith("Flux") and "reportingcontroller" in labels:
        if labels.get("severity") == "error":
            subject = Ref(labels.get("kind", ""), labels.get("name", ""), namespace)
            yield from flux.read_failure(subject, labels.get("reason", ""), text)
    elif not namespace or name.startswith(("KubeNode", "Kubelet", "Node")):
        yield PassedOver(f"{name} is about no object in a namespace")
    else:
        yield Report(namespace, _target(labels, namespace), f"{name}: {text}" if text else name)


def _target(labels: Mapping[str, str], namespace: str) -> Ref | None:
    if labels.get("workload") and labels.get("workload_type"):
        return Ref(kind_of(labels["workload_type"]), labels["workload"], namespace)
    is_about_a_pod = labels.get("alertname", "").startswith(("KubePod", "KubeContainer"))
    for label, kind in _KIND_LABELS.items():
        name = labels.get(label, "")
        is_the_exporter = kind in ("Pod", "Service") and _EXPORTER in name and not is_about_a_pod
        if name and not is_the_exporter:
            return Ref(kind, name, namespace)
    return None
