"""The incident's nodes and the pods of others on them, as the scheduler needs to see them."""

import re
from collections.abc import Iterator

from lads._values.objects import Json, Ref, Resource
from lads._verify.replay.quotas import RESTRICTED
from lads._verify.replay.surroundings import Surroundings

_ROOMY = {"cpu": "1000", "memory": "10Ti", "ephemeral-storage": "100Ti", "pods": "1000"}


def why_unknown(surroundings: Surroundings) -> str:
    """Why the incident does not tell where a pod could go; empty if it does."""
    nodes = surroundings.live("Node")
    if not nodes or "Node" in surroundings.evidence.not_seen:
        return "the incident shows no nodes"
    if not all(node.map("status", "allocatable") for node in nodes):
        return "the incident does not show what its nodes can hold"
    counted = [int(count) for count in re.findall(r"0/(\d+) nodes are available", surroundings.messages)]
    in_use = {pod.get("spec", "nodeName") for pod in surroundings.live("Pod")} - {None}
    if (counted and len(nodes) < min(counted)) or not in_use <= {node.name for node in nodes}:
        return "the incident shows only some of the nodes"
    return ""


def nodes(surroundings: Surroundings) -> list[Resource]:
    """With none shown there is one that stands in, so that a DaemonSet has a pod to be admitted."""
    shown = surroundings.live("Node") or [Resource(Ref("Node", "stand-in"), {})]
    return [Resource(node.ref, _node(node)) for node in shown]


def neighbours(surroundings: Surroundings) -> Iterator[Resource]:
    """Other workloads' pods, cut down to what quota and the scheduler count."""
    for root, pods in surroundings.running_pods().items():
        for pod in pods if root not in surroundings.graph.sources else ():
            spec = {key: [_container(c) for _, c in pod.items("spec", key)] for key in ("containers", "initContainers")}
            placed: Json = {"nodeName": pod.get("spec", "nodeName"), "terminationGracePeriodSeconds": 0}
            if not placed["nodeName"]:
                placed["schedulingGates"] = [{"name": "lads.dev/never"}]
            metadata = {"name": pod.name, "labels": pod.labels}
            yield Resource(pod.ref, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec | placed})


def _node(node: Resource) -> Json:
    room = node.map("status", "allocatable") or _ROOMY
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": node.labels},
        "spec": {"taints": node.get("spec", "taints"), "unschedulable": node.get("spec", "unschedulable")},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _container(container: Json) -> Json:
    kept = {key: container[key] for key in ("name", "resources", "ports", "restartPolicy") if key in container}
    return kept | {"image": "none", "securityContext": RESTRICTED}
