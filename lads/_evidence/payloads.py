"""What Alertmanager, Grafana, Argo CD, Flux, k8sgpt and kubectl say: pointers and symptoms, and never a manifest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from lads._evidence.cluster import trimmed
from lads._kube.health import symptoms
from lads._kube.names import kind_of
from lads._kube.pods import root_of
from lads._kube.status import read_event
from lads._values.errors import InputError
from lads._values.incidents import Evidence, PathSource, Source
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource, dotted, lookup

_Model = TypeVar("_Model", bound=BaseModel)

_HEARTBEATS = ("Watchdog", "InfoInhibitor", "DeadMansSwitch")
_ABOUT_THE_QUERY = ("DatasourceNoData", "DatasourceError")
# `pod` and `service` come last, since a scrape adds the exporter's own to an alert about anything else.
_ALERTED_KINDS = (
    "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "ReplicaSet", "HorizontalPodAutoscaler",
    "PodDisruptionBudget", "PersistentVolumeClaim", "ResourceQuota", "Ingress", "Pod", "Service",
)  # fmt: skip
_EXPORTER = "kube-state-metrics"

_FLUX_APPLIERS = ("Kustomization", "HelmRelease")
_OBJECT = re.compile(
    r"(?<![\w/])([A-Z]\w+)/(?:([a-z0-9-]+)/)?([\w.:-]+) (?:status: '|dry-run failed|apply failed|is invalid)"
)
_RELEASE = re.compile(r"for release ([a-z0-9-]+)/")
_WAITED_IN_VAIN = re.compile(r"health check failed|timeout waiting|timed out waiting|deadline exceeded|stalled resou")


@dataclass(frozen=True)
class Complaint:
    """One complaint. `paths` are where the reporter says that the sources are, relative to the repository."""

    namespace: str
    target: Ref | None
    words: str
    evidence: Evidence = field(default_factory=Evidence)
    paths: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class PassedOver:
    """A complaint that no edit to a namespace's manifests could answer."""

    why: str


Reading = Complaint | PassedOver


class _Shape(BaseModel):
    """The part of a payload that lads reads. Other keys are ignored, and null stands for a missing key, as in Go."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


def reader_of(document: Json) -> Callable[[Json], Iterator[Reading]] | None:
    """The reader for the tool that wrote it, if that is not kubectl."""
    if {"results", "problems"} <= document.keys() or str(document.get("apiVersion")).startswith("core.k8sgpt.ai/"):
        return _read_k8sgpt
    if "alerts" in document:
        return _read_alerts
    if lookup(_unwrapped(document), ("spec", "destination")) is not None:  # `argocd app get` prints no kind
        return _read_application
    return _read_flux_event if "involvedObject" in document and "severity" in document else None


def _checked(shape: type[_Model], document: Any, title: str) -> _Model:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        problem = "Input should be a map" if first["type"] == "model_type" else first["msg"]
        raise InputError(f"it looks like {title}, but `{dotted(first['loc'])}` is wrong: {problem}") from None


def _refusal(message: str) -> Evidence:
    """A failed apply, in kubectl's form. What runs is then an older version, and its health proves nothing."""
    return Evidence(output=(f"error: {message}",))


class _Alert(_Shape):
    status: str = ""
    labels: dict[str, str]
    annotations: dict[str, str] = Field(default_factory=dict)


class _Webhook(_Shape):
    status: str = "firing"
    alerts: tuple[_Alert, ...] = ()
    truncated_alerts: int = 0


def _read_alerts(document: Json) -> Iterator[Reading]:
    """A webhook of Alertmanager or Grafana."""
    webhook = _checked(_Webhook, document, "an Alertmanager or Grafana webhook")
    for alert in webhook.alerts:
        is_resolved = (alert.status or webhook.status).lower() == "resolved"
        if not is_resolved and alert.labels.get("alertname") not in _HEARTBEATS:
            yield from _read_alert(alert)
    if webhook.truncated_alerts and webhook.status != "resolved":
        yield PassedOver(f"the sender left out {webhook.truncated_alerts} alerts")


def _read_alert(alert: _Alert) -> Iterator[Reading]:
    # When a metric's label meets one of the scrape's, Prometheus renames the metric's.
    exported = (key for key in alert.labels if key.startswith("exported_"))
    labels = alert.labels | {key.removeprefix("exported_"): alert.labels[key] for key in exported}
    name, namespace = labels.get("alertname", "An alert"), labels.get("namespace", "")
    text = next(filter(None, map(alert.annotations.get, ("description", "message", "summary"))), "")
    if name in _ABOUT_THE_QUERY:
        yield PassedOver(f"{name} is about Grafana's query")
    elif name.startswith("Flux") and "reportingcontroller" in labels:
        if labels.get("severity") == "error":
            subject = Ref(labels.get("kind", ""), labels.get("name", ""), namespace)
            yield from _read_flux_failure(subject, labels.get("reason", ""), text)
    elif not namespace or name.startswith(("KubeNode", "Kubelet", "Node")):
        yield PassedOver(f"{name} is about no object in a namespace")
    else:
        yield Complaint(namespace, _alert_target(labels, namespace), f"{name}: {text}" if text else name)


def _alert_target(labels: Mapping[str, str], namespace: str) -> Ref | None:
    if labels.get("workload") and labels.get("workload_type"):
        return Ref(kind_of(labels["workload_type"]), labels["workload"], namespace)
    is_about_a_pod = labels.get("alertname", "").startswith(("KubePod", "KubeContainer"))
    for kind in _ALERTED_KINDS:
        name = labels.get("job_name" if kind == "Job" else kind.lower(), "")  # `job` is the scrape's
        is_the_exporter = kind in ("Pod", "Service") and _EXPORTER in name and not is_about_a_pod
        if name and not is_the_exporter:
            return Ref(kind, name, namespace)
    return None


class _Subject(_Shape):
    kind: str
    name: str
    namespace: str = ""


class _FluxEvent(_Shape):
    involved_object: _Subject
    severity: str
    reason: str = ""
    message: str = ""


def _read_flux_event(document: Json) -> Iterator[Reading]:
    """Its subject is the Flux object, and only its text names the workload."""
    event = _checked(_FluxEvent, document, "a Flux event")
    if event.severity.lower() == "error":
        subject = event.involved_object
        yield from _read_flux_failure(Ref(subject.kind, subject.name, subject.namespace), event.reason, event.message)


def _read_flux_failure(subject: Ref, reason: str, message: str) -> Iterator[Reading]:
    if subject.kind not in _FLUX_APPLIERS:
        yield PassedOver(f"Flux's {subject} applies no manifests")
        return
    words = f"Flux reports {reason or 'an error'} for {subject}: {message}"
    evidence = Evidence() if _WAITED_IN_VAIN.search(message) else _refusal(message)
    release = _RELEASE.search(message)
    home = release[1] if release else subject.namespace
    targets = [Ref.scoped(kind, name, namespace or home) for kind, namespace, name in _OBJECT.findall(message)]
    for target in targets:
        yield Complaint(target.namespace or home, None if target.kind in _FLUX_APPLIERS else target, words, evidence)
    if not targets:
        yield Complaint(home, None, words, evidence)


class _Health(_Shape):
    status: str = ""
    message: str = ""


class _Resource(_Subject):
    status: str = ""
    message: str = ""
    hook_phase: str = ""
    health: _Health = _Health()


class _SyncResult(_Shape):
    resources: tuple[_Resource, ...] = ()


class _Operation(_Shape):
    phase: str = ""
    message: str = ""
    sync_result: _SyncResult = _SyncResult()


class _Condition(_Shape):
    type: str
    message: str = ""


class _Status(_Shape):
    health: _Health = _Health()
    sync: _Health = _Health()
    conditions: tuple[_Condition, ...] = ()
    operation_state: _Operation = _Operation()
    resources: tuple[_Resource, ...] = ()


class _Application(_Shape):
    status: _Status


def _read_application(document: Json) -> Iterator[Reading]:
    """From kubectl, from `argocd app get`, or from a notification that posts it."""
    body = _unwrapped(document)
    status = _checked(_Application, body, "an Argo CD Application").status
    title = f"Argo CD's Application {lookup(body, ('metadata', 'name'), '')}".strip()
    homes = (lookup(body, ("spec", "destination", "namespace")), *(each.namespace for each in status.resources))
    home = str(next(filter(None, homes), "default"))

    def report(resource: _Resource | None, words: str, evidence: Evidence) -> Complaint:
        if resource is None:
            return Complaint(home, None, words, evidence, tuple(map(PathSource, _application_paths(body))))
        namespace = resource.namespace or home
        return Complaint(namespace, Ref.scoped(resource.kind, resource.name, namespace), words, evidence)

    for resource, message in _sync_failures(status):
        # With no such folder there are no sources to open, and the fault is in the Application.
        if resource is None and "app path does not exist" in message:
            own = Resource.of({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", **body}, "argocd")
            yield Complaint(own.ref.namespace, own.ref, f"{title} cannot sync: {message}", Evidence(objects=(own,)))
            continue
        yield report(resource, f"{title} cannot sync: {message}", _refusal(message))
    sick = [each for each in status.resources if each.health.status == "Degraded"]
    for each in sick:
        yield report(each, f"{title} is Degraded at {each.kind}/{each.name}. {each.health.message}", Evidence())
    # Since version 3.0, an Application does not say which of its resources is sick.
    if status.health.status == "Degraded" and not sick:
        yield report(None, f"{title} is Degraded. {status.health.message}", Evidence())


def _unwrapped(document: Json) -> Json:
    return document["app"] if isinstance(document.get("app"), dict) else document


def _sync_failures(status: _Status) -> list[tuple[_Resource | None, str]]:
    """The last operation stays on record, so its failure is history once the Application is in sync and well."""
    operation = status.operation_state
    is_history = status.sync.status == "Synced" and status.health.status == "Healthy"
    resources = () if is_history else operation.sync_result.resources
    failures: list[tuple[_Resource | None, str]] = [
        (each, each.message) for each in resources if each.status == "SyncFailed" or each.hook_phase == "Failed"
    ]
    messages = [each.message for each in status.conditions if each.type.endswith("Error")]
    if operation.phase in ("Failed", "Error") and not is_history:
        messages.append(operation.message)
    return failures or [(None, message) for message in messages]


def _application_paths(body: Json) -> tuple[str, ...]:
    """With settings for Helm, Kustomize or a plugin, the folder alone does not render what Argo CD applies."""
    source = lookup(body, ("spec", "source"))
    is_plain = isinstance(source, dict) and not any(map(source.get, ("helm", "kustomize", "plugin")))
    return (str(source["path"]),) if is_plain and source.get("path") else ()


class _Failure(_Shape):
    text: str = Field(validation_alias=AliasChoices("Text", "text"))


class _Result(_Shape):
    """`details` is a model's prose, and `Sensitive` lists what k8sgpt would hide. Neither is read."""

    kind: str
    name: str
    error: tuple[_Failure, ...] = ()
    parent_object: str = ""


class _Analysis(_Shape):
    results: tuple[_Result, ...] = ()
    errors: tuple[str, ...] = ()


class _ResultObject(_Shape):
    spec: _Result


def _read_k8sgpt(document: Json) -> Iterator[Reading]:
    """`k8sgpt analyze -o json`, or a Result object of its operator."""
    if "results" in document:
        analysis = _checked(_Analysis, document, "the output of k8sgpt")
        # k8sgpt's own order changes from run to run.
        yield from map(_read_result, sorted(analysis.results, key=lambda result: (result.name, result.kind)))
        yield from (PassedOver(f"k8sgpt could not look everywhere: {error}") for error in analysis.errors)
    else:
        yield _read_result(_checked(_ResultObject, document, "a k8sgpt Result").spec)


def _read_result(result: _Result) -> Reading:
    analyzer, _, kind = result.kind.rpartition("/")
    namespace, _, rest = result.name.partition("/")
    if analyzer == "Security" or kind == "ConfigMap":
        return PassedOver(f"what k8sgpt says of {result.kind} {result.name} is advice, and no failure")
    if kind in CLUSTER_SCOPED or not (namespace and rest):
        return PassedOver(f"{kind} {result.name} is in no namespace")
    target = Ref(kind, rest.partition("/")[0], namespace)
    words = f"k8sgpt on {target}: {'; '.join(failure.text for failure in result.error)}"
    parent_kind, _, parent_name = result.parent_object.partition("/")
    parent = Ref(kind_of(parent_kind), parent_name, namespace)
    return Complaint(namespace, parent if parent_name and Resource(parent, {}).runs_pods else target, words)


def is_event(document: Json) -> bool:
    return "involvedObject" in document or "regarding" in document


def is_live(document: Json) -> bool:
    """A manifest has none of what the server adds."""
    is_named = bool(document.get("kind") and lookup(document, ("metadata", "name")))
    return is_event(document) or (is_named and bool(document.get("status") or lookup(document, ("metadata", "uid"))))


def read_live(documents: Sequence[Json], namespace: str) -> list[Reading]:
    """They are read together, since a pod is understood by its owners and its events."""
    events = tuple(read_event(body, namespace) for body in documents if is_event(body))
    if any(not (event.about.kind and event.about.name) for event in events if event.warning):
        raise InputError("it looks like a list of events, but a warning does not name its object's kind and name")
    with as_kubectl_prints():
        objects = tuple(Resource.of(trimmed(body), namespace) for body in documents if not is_event(body))
        return list(read_evidence(Evidence(objects, events)))


@contextmanager
def as_kubectl_prints() -> Iterator[None]:
    """An API server's objects have the right types, so what reads them does not ask. A hand-made one may not."""
    try:
        yield
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"an object has a field of the wrong type ({error}). Give objects as `kubectl get -o json` prints them"
        ) from error


def read_evidence(evidence: Evidence) -> Iterator[Reading]:
    """A warning counts only where the payload has no status that says how things stand now."""
    homes = {item.ref.namespace for item in evidence.objects} | {event.about.namespace for event in evidence.events}
    near = {home: evidence.within(home) for home in homes}
    for symptom in symptoms(evidence):
        yield Complaint(symptom.ref.namespace, symptom.ref, "", near[symptom.ref.namespace])
    live = {item.ref: item for item in evidence.objects}
    has_pods = {ref.namespace for ref in live if ref.kind == "Pod"}
    judged = {*live, *(root_of(item, live) for item in evidence.objects)}
    for event in evidence.events:
        about = event.about
        is_gone = about.kind == "Pod" and about.namespace in has_pods
        if not event.warning or about in judged or is_gone:
            continue
        if about.kind in _FLUX_APPLIERS:
            yield from _read_flux_failure(about, event.reason, event.message)
        elif about.namespace:
            yield Complaint(about.namespace, about, f"{about}: {event.reason}: {event.message}", near[about.namespace])
        else:
            yield PassedOver(f"the warning {event.reason} is about {about}")
