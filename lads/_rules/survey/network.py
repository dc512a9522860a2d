"""Services, Ingresses, autoscalers and disruption budgets that lead nowhere."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from lads._kube.kinds import matches, references
from lads._kube.pods import containers, owner, pod_labels, replicas
from lads._kube.status import condition
from lads._rules.logs import quote
from lads._rules.settings import settings
from lads._rules.survey.causes import Lead
from lads._rules.survey.view import View
from lads._rules.survey.workloads import missing_object
from lads._values.findings import Finding
from lads._values.objects import Json, Ref, Resource

_DEFAULT_CLASS = ("metadata", "annotations", "ingressclass.kubernetes.io/is-default-class")
WORKLOAD_KINDS = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "CronJob")
_SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_METRICS = Finding(
    Ref("APIService", "v1beta1.metrics.k8s.io"),
    "cannot-scale",
    "the resource metrics API does not answer",
    layer="cluster",
)


def service_leads(view: View) -> Iterator[Lead]:
    for service in view.graph.everywhere("Service"):
        if service.get("spec", "type") == "ExternalName":
            continue
        pods = view.selected(service)
        if view.is_down(service):
            yield from _without_endpoints(view, service, pods)
        elif pods:
            yield from _wrong_ports(view, service, list({view.root(pod): pod for pod in pods}.values()))


def _without_endpoints(view: View, service: Resource, pods: Sequence[Resource]) -> Iterator[Lead]:
    templates, selector = view.graph.behind(service), service.map("spec", "selector")
    backends = tuple(dict.fromkeys((*map(view.root, pods), *(item.ref for item in templates))))
    if selector and not backends and view.sees(*WORKLOAD_KINDS):
        labels = ", ".join(f"{key}={value}" for key, value in selector.items())
        evidence = (f"no pod or workload has the labels {labels}",)
        cause = Finding(service.ref, "selects-nothing", f"{service.ref} selects no pods", evidence)
        # Operators keep Services for roles that no pod has at the moment, such as a read replica's.
        yield Lead(cause, quiet=owner(service) is not None)
        return
    cause = Finding(service.ref, "no-endpoints", f"{service.ref} has no ready endpoints", layer="dependency")
    yield Lead(cause, backends, quiet=True)
    for workload in templates:
        if not replicas(workload):
            summary = f"{workload.ref} is scaled to zero"
            yield Lead(
                Finding(workload.ref, "scaled-to-zero", summary, (cause.summary,), layer="dependency"), quiet=True
            )


def _wrong_ports(view: View, service: Resource, pods: Sequence[Resource]) -> Iterator[Lead]:
    """A Service often lists a spare port, so it is at fault only when none of its ports leads anywhere."""
    targets = [port.get("targetPort") or port["port"] for _, port in service.items("spec", "ports")]
    if not targets or any(_may_serve(view, pod, target) for pod in pods for target in targets):
        return
    ports = [port for pod in pods for container in containers(pod) for port in container.ports]
    # A container may listen on more than it declares. A second Service, for the declared port, is the sign of that.
    siblings = (other for pod in pods for other in view.graph.in_front_of(pod))
    used = {port.get("targetPort") for other in siblings for _, port in other.items("spec", "ports")}
    is_numbered = any(isinstance(target, int) for target in targets)
    if is_numbered and any(used & {port["containerPort"], port.get("name", "")} for port in ports):
        return
    declared = ", ".join(dict.fromkeys(map(_port_label, ports))) or "no port"
    evidence = (f"its targetPort is {', '.join(map(str, targets))}", f"{view.root(pods[0])} declares {declared}")
    summary = f"{service.ref} sends to a port that its pods do not declare"
    yield Lead(Finding(service.ref, "unknown-port", summary, evidence))


def _port_label(port: Json) -> str:
    return f"{port['containerPort']} ({port['name']})" if "name" in port else str(port["containerPort"])


def _may_serve(view: View, pod: Resource, target: int | str) -> bool:
    if isinstance(target, str):
        return any(container.port_number(target) for container in containers(pod))
    return any(
        not (container.ports or container.is_init)
        or any(port["containerPort"] == target for port in container.ports)
        or any(pod.get(*field.path) == target for field in container.probe_ports())
        or any(setting.mentions(str(target)) for setting in settings(view.graph, container))
        for container in containers(pod)
    )


def ingress_leads(view: View) -> Iterator[Lead]:
    for ingress in view.graph.everywhere("Ingress"):
        cause = Finding(ingress.ref, "no-endpoints", f"{ingress.ref} has a backend that is down", layer="dependency")
        backends = [each for each in references(ingress) if each.target.kind == "Service"]
        for backend in backends:
            port = ingress.map(*backend.path[:-1], "port")
            service, wanted = view.graph.get(backend.target), port.get("number") or port.get("name")
            offered = [each for _, each in service.items("spec", "ports")] if service else []
            # The AWS load balancer controller takes this port name to mean an action, and no Service.
            if view.lacks(backend.target) and wanted != "use-annotation":
                yield missing_object(replace(cause, evidence=(f"its backend is {backend.target}",)), backend.target)
            elif offered and not any(wanted in (each["port"], each.get("name")) for each in offered):
                summary = f"{ingress.ref} sends to port {wanted}, which {backend.target} does not offer"
                evidence = (f"{backend.target} offers {', '.join(str(each['port']) for each in offered)}",)
                yield Lead(Finding(ingress.ref, "unknown-port", summary, evidence))
        yield from _without_class(view, ingress)
        yield Lead(cause, tuple(backend.target for backend in backends), quiet=True)


def _without_class(view: View, ingress: Resource) -> Iterator[Lead]:
    """Some controllers serve an Ingress whatever its class. One that has an address has been taken."""
    by_annotation = ingress.get("metadata", "annotations", "kubernetes.io/ingress.class")
    if ingress.get("status", "loadBalancer", "ingress") or by_annotation or not view.sees("IngressClass"):
        return
    classes = view.graph.of_kind("IngressClass")
    evidence = (f"it has no address; the classes are: {', '.join(each.name for each in classes) or 'none'}",)
    cause = Finding(ingress.ref, "ingress-class", f"{ingress.ref} names no class, and none is the default")
    name = ingress.get("spec", "ingressClassName")
    if name and view.lacks(wanted := Ref("IngressClass", name)):
        own = replace(cause, summary=f"{ingress.ref} names {wanted}, which does not exist", evidence=evidence)
        yield Lead(own, shared=Finding(wanted, cause.fault, f"{wanted} does not exist", layer="cluster"))
    elif not name and classes and not any(each.get(*_DEFAULT_CLASS) == "true" for each in classes):
        yield Lead(replace(cause, evidence=evidence))


def autoscaler_leads(view: View, starting: Collection[Ref]) -> Iterator[Lead]:
    for scaler in view.graph.everywhere("HorizontalPodAutoscaler"):
        named = scaler.map("spec", "scaleTargetRef")
        target = Ref(named["kind"], named["name"], scaler.ref.namespace)
        failure = condition(scaler, "AbleToScale", "False") or condition(scaler, "ScalingActive", "False")
        message = str(failure.get("message")) if failure else f"its scaleTargetRef is {target}"
        is_api_down = "unable to fetch metrics from resource metrics API" in message
        summary = f"{scaler.ref} cannot scale {target}"
        cause = Finding(
            scaler.ref, "cannot-scale", summary, (quote(message),), layer="cluster" if is_api_down else "manifest"
        )
        if target.kind in _SCALABLE and view.lacks(target):
            yield missing_object(cause, target)
        elif failure and failure.get("reason") != "ScalingDisabled" and target not in starting:
            # Pods that are not Ready have no metrics.
            is_echo = not is_api_down and not any(map(view.is_ready, view.pods(target)))
            yield Lead(cause, (target,) if is_echo else (), _METRICS if is_api_down else None)


def budget_leads(view: View) -> Iterator[Lead]:
    """A budget that an operator made is left alone: it blocks evictions on purpose, and moves the pod itself."""
    for budget in view.graph.everywhere("PodDisruptionBudget") if view.sees(*WORKLOAD_KINDS) else ():
        if owner(budget) is None:
            yield from _budget(view, budget)


def _budget(view: View, budget: Resource) -> Iterator[Lead]:
    selector, namespace = budget.get("spec", "selector"), budget.ref.namespace
    workloads = view.graph.workloads(namespace) if selector is not None else []
    pods = [pod for workload in workloads for pod in view.pods(workload.ref) if matches(selector, pod.labels)]
    templates = [workload for workload in workloads if matches(selector, pod_labels(workload))]
    if not pods and not templates:
        evidence = (f"no pod or workload matches {selector}",)
        yield Lead(Finding(budget.ref, "selects-nothing", f"{budget.ref} selects no pods", evidence))
    elif pods:
        expected = _expected(view, pods, templates)
        key = "minAvailable" if "minAvailable" in budget.map("spec") else "maxUnavailable"
        written = budget.get("spec", key, default=1)
        count = math.ceil(int(written[:-1]) * expected / 100) if isinstance(written, str) else written
        if count >= expected if key == "minAvailable" else count == 0:
            evidence = (f"{key} is {written}, of {expected} pods",)
            summary = f"{budget.ref} allows no eviction even when every pod is healthy, so a drain never ends"
            yield Lead(Finding(budget.ref, "blocks-evictions", summary, evidence))


def _expected(view: View, pods: Sequence[Resource], templates: Sequence[Resource]) -> int:
    scaled = {workload.ref: replicas(workload) for workload in templates if workload.kind in _SCALABLE}
    return sum(scaled.values()) + sum(view.root(pod) not in scaled for pod in pods)
