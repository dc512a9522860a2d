"""The part of a quota that other workloads hold."""

import time
from collections.abc import Iterable, Iterator

from lads._clients.cluster import Cluster
from lads._values.objects import Json, Ref, Resource, lookup, parse_quantity
from lads._values.runtime import Deadline
from lads._verify.replay.surroundings import Surroundings

BALLAST = "lads-ballast-"
_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_MOST_BALLAST_PODS = 200
_STATUS_SECONDS = 30
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65534,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
"""A container's security context that passes every Pod Security level."""

Usage = dict[str, float]


def amounts(entries: Json) -> Usage:
    """A quota's `hard` or `used`, under one spelling for each resource."""
    names = {"count/pods": "pods"} | {name: f"requests.{name}" for name in _COMPUTE}
    return {
        names.get(key, key): amount for key, text in entries.items() if (amount := parse_quantity(text)) is not None
    }


def usage(pods: Iterable[Resource]) -> Usage:
    """What pods count for: the sum of their containers, or an init container if that is more."""
    total: Usage = {}
    for pod in pods:
        own: Usage = {"pods": 1}
        starters = [container for _, container in pod.items("spec", "initContainers")]
        sidecars = [container for container in starters if container.get("restartPolicy") == "Always"]
        for container in (*(found for _, found in pod.items("spec", "containers")), *sidecars):
            own |= {key: own.get(key, 0) + amount for key, amount in _asked(container)}
        for container in starters:
            own |= {key: max(own.get(key, 0), amount) for key, amount in _asked(container)}
        total |= {key: total.get(key, 0) + amount for key, amount in own.items()}
    return total


def covers_every_pod(quota: Resource) -> bool:
    return not (quota.get("spec", "scopes") or quota.get("spec", "scopeSelector"))


def held_by_others(surroundings: Surroundings, namespace: str, replayed: Iterable[Ref]) -> Usage:
    """What the namespace's quota counts beyond the pods of the `replayed` workloads."""
    roots = {ref for ref in replayed if ref.namespace == namespace}
    running = {root: pods for root, pods in surroundings.running_pods().items() if root.namespace == namespace}
    others = usage(pod for root, pods in running.items() if root not in roots for pod in pods)
    # The quota's own total also holds pods that the incident left out, but only helps if the replayed ones are in it.
    if "Pod" in surroundings.evidence.not_seen or not all(_shows_pods(surroundings, ref, running) for ref in roots):
        return others
    own = usage(pod for root in roots for pod in running.get(root, ()))
    for quota in surroundings.live("ResourceQuota"):
        if quota.ref.namespace == namespace and covers_every_pod(quota):
            for key, used in amounts(quota.map("status", "used")).items():
                if _is_of_pods(key):
                    others[key] = max(others.get(key, 0), round(used - own.get(key, 0), 6))
    return others


def ballast(held: Usage, namespace: str) -> Iterator[Json]:
    """Pods that take up this much quota. They are gated, so they are never scheduled and never run."""
    limits = {name: held[f"limits.{name}"] for name in _COMPUTE if held.get(f"limits.{name}")}
    requests = {name: held.get(f"requests.{name}", 0) for name in _COMPUTE}
    resources = {
        "requests": {name: f"{round(amount * 1000)}m" for name, amount in requests.items()},
        "limits": {name: f"{round(max(amount, requests[name]) * 1000)}m" for name, amount in limits.items()},
    }
    needed = max(int(held.get("pods", 0)), 1 if limits or any(requests.values()) else 0)
    for index in range(min(needed, _MOST_BALLAST_PODS)):
        container = {"name": "ballast", "image": "none", "securityContext": RESTRICTED}
        spec = {
            "schedulingGates": [{"name": "lads.dev/never"}],
            "containers": [container | {"resources": {} if index else resources}],
        }
        metadata = {"name": f"{BALLAST}{index}", "namespace": namespace}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def await_counted(cluster: Cluster, namespace: str, deadline: Deadline) -> None:
    """Until its controller has counted, a quota either refuses everything or nothing."""
    ends = time.monotonic() + _STATUS_SECONDS
    while time.monotonic() < ends:
        quotas = [Resource.of(body) for body in cluster.list("v1", "ResourceQuota", namespace)]
        actual = usage(map(Resource.of, cluster.list("v1", "Pod", namespace)))
        if all(_is_counted(quota, actual) for quota in quotas):
            return
        time.sleep(deadline.left(0.1))


def _is_counted(quota: Resource, actual: Usage) -> bool:
    used = quota.map("status", "used")
    lagging = any(_is_of_pods(key) and amount > actual.get(key, 0) + 1e-3 for key, amount in amounts(used).items())
    return not lagging and all(key in used for key in quota.map("spec", "hard") if "." not in key.partition("/")[2])


def _is_of_pods(key: str) -> bool:
    return key == "pods" or key.partition(".")[2] in _COMPUTE


def _asked(container: Json) -> Iterator[tuple[str, float]]:
    for side in ("requests", "limits"):
        for name in _COMPUTE:
            if amount := parse_quantity(lookup(container, ("resources", side, name))):
                yield f"{side}.{name}", amount


def _shows_pods(surroundings: Surroundings, ref: Ref, running: dict[Ref, list[Resource]]) -> bool:
    live = surroundings.graph.live.get(ref)
    if live is None:
        return ref in running or surroundings.shows_kind(ref.kind, ref.namespace)
    counts = (live.get("status", key) for key in ("replicas", "currentNumberScheduled", "active"))
    count = next(filter(None, counts), 0)
    return len(running.get(ref, ())) >= (len(count) if isinstance(count, list) else count)
