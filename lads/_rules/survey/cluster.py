"""Nodes and admission webhooks that are down, and the workloads that suffer from it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from lads._kube.status import condition
from lads._rules.logs import quote
from lads._rules.survey.causes import Lead
from lads._rules.survey.view import SETTLING_SECONDS, View
from lads._values.findings import Finding
from lads._values.incidents import Symptom
from lads._values.objects import Json, Ref, Resource, lookup

_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_HEALTH_TAINT = re.compile(r"node\.kubernetes\.io/(?:unreachable|not-ready|network-unavailable|\w+-pressure)")


def node_leads(view: View) -> Iterator[Lead]:
    stranded: dict[Ref, set[Ref]] = defaultdict(set)
    for pod in view.graph.everywhere("Pod"):
        if pod.get("status", "phase") not in ("Succeeded", "Failed") and (dead := view.dead_node(pod)):
            stranded[dead.ref].add(view.root(pod))
    for node in filter(_troubles, view.graph.of_kind("Node")):
        evidence = tuple(
            quote(f"{each.get('type')} is {each.get('status')}: {each.get('message') or each.get('reason')}")
            for each in _troubles(node)
        )
        affected = tuple(sorted(stranded[node.ref]))
        if condition(node, "Ready"):
            summary = f"{node.ref} reports {', '.join(each['type'] for each in _troubles(node))}"
            cause = Finding(node.ref, "node-pressure", summary, evidence, layer="cluster")
        else:
            cause = Finding(
                node.ref, "node-not-ready", f"{node.ref} is not Ready", evidence, layer="cluster", affected=affected
            )
        is_joining = view.age(node) < SETTLING_SECONDS and all(ref.kind == "DaemonSet" for ref in affected)
        yield Lead(cause, quiet=is_joining or (bool(view.namespace) and not affected))
        for workload in affected:
            summary = f"{workload} has pods on {node.ref}"
            yield Lead(Finding(workload, "node-not-ready", summary, layer="cluster"), (node.ref,), quiet=True)


def nodes_behind(view: View, symptom: Symptom) -> tuple[Ref, ...]:
    """The troubled nodes that explain why a pod was evicted, or finds no place."""
    nodes = view.graph.of_kind("Node")
    troubled = [node.ref for node in nodes if _troubles(node)] if symptom.code in ("evicted", "unschedulable") else []
    if symptom.code == "evicted":
        pod = view.graph.get(Ref("Pod", symptom.pod, symptom.ref.namespace))
        is_own_doing = "limit" in symptom.detail
        return tuple(ref for ref in troubled if pod and ref.name == pod.get("spec", "nodeName") and not is_own_doing)
    if not troubled:
        return ()
    lost = tuple(node.ref for pod in view.pods(symptom.ref) if (node := view.dead_node(pod)))
    reasons = re.split(r", (?=\d)", symptom.detail.partition("available: ")[2])
    has_no_other_reason = all(map(_HEALTH_TAINT.search, reasons)) or len(troubled) == len(nodes)
    return lost or (tuple(troubled) if has_no_other_reason else ())


def _troubles(node: Resource) -> list[Json]:
    found = (condition(node, "Ready", "False"), condition(node, "Ready", "Unknown"))
    return [each for each in (*found, *(condition(node, kind) for kind in _PRESSURES)) if each]


def webhook_leads(view: View) -> Iterator[Lead]:
    for configuration, hook in _hooks(view):
        backend = lookup(hook, ("clientConfig", "service"), {})
        ref = Ref("Service", backend.get("name", ""), backend.get("namespace", ""))
        service = view.graph.get(ref)
        summary = f"the webhook {hook['name']} does not answer"
        if backend and (view.lacks(ref) or (service and view.is_down(service))):
            effect = "is skipped" if hook.get("failurePolicy") == "Ignore" else "refuses every request that it matches"
            state = "has no ready endpoints" if service else "does not exist"
            evidence = (f"{ref} in {ref.namespace} {state}, so the webhook {effect}",)
            yield Lead(Finding(configuration.ref, "webhook-down", summary, evidence, layer="cluster"), (ref,))
        else:
            # It may be elsewhere, or have a bad certificate. The refusals of workloads then lead here.
            yield Lead(
                Finding(
                    configuration.ref,
                    "webhook-down",
                    f"a webhook of {configuration.ref} does not answer",
                    layer="cluster",
                ),
                quiet=True,
            )


def configurations_of(view: View, webhook: str) -> tuple[Ref, ...]:
    return tuple(configuration.ref for configuration, hook in _hooks(view) if hook["name"] == webhook)


def _hooks(view: View) -> Iterator[tuple[Resource, Json]]:
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        for configuration in view.graph.of_kind(kind):
            yield from ((configuration, hook) for _, hook in configuration.items("webhooks"))
