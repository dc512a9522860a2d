"""Keeping a trial inside its scratch namespaces: the fence, and copies of objects that cannot reach out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lads._clients.cluster import Cluster
from lads._kube.graph import Graph, selects
from lads._kube.names import with_hosts_moved
from lads._kube.pods import containers, spec_path, volumes
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json, Ref, Resource, leaves
from lads._values.runtime import Deadline
from lads._verify.scratch import ENFORCE, RUN_LABEL, Leases, Scratch, polls, replayable_labels
from lads._verify.surroundings import claims_of, drop, manifest, portable, runs_pods, set_volume
from lads._verify.trial.client import OUTSIDE, ToolPod
from lads._verify.trial.selection import TrialSelection

_TEST_SECONDS = 120
_LISTEN = "exec httpd -f -p 8080 -h /tmp"
_KNOCK = 'while :; do if timeout 2 nc -w 1 "$1" 8080 </dev/null; then echo open; else echo shut; fi; sleep 1; done'
# Some network plugins take a moment to apply a policy to a new pod.
_KNOCKS, _LAST_KNOCKS = 5, 3
_IDENTITY = re.compile(
    r"amazonaws\.com/|gke\.io/|azure\.workload\.identity/|aadpodidbinding|vault\.|alibabacloud\.com/"
)
# The node mounts any other kind, such as NFS or CSI, so no network policy would stand between it and real data.
# A hostPath stays, for Pod Security to refuse.
_LOCAL_VOLUMES = {
    "name", "configMap", "secret", "emptyDir", "projected", "downwardAPI", "image", "persistentVolumeClaim",
    "ephemeral", "hostPath",
}  # fmt: skip
_EXPOSURE = (
    "externalIPs", "loadBalancerIP", "loadBalancerClass", "loadBalancerSourceRanges", "externalTrafficPolicy",
    "allocateLoadBalancerNodePorts",
)  # fmt: skip
_MOST_GRACE_SECONDS = 2
_NAMESPACE_FLAG = re.compile(r"-n|--?[\w.-]*namespaces?")
# As in `--namespace=shop`, `namespaces: {names: [shop]}`, `/namespaces/shop` and `kubectl -n shop`.
_BEFORE_NAMESPACE = r"""(?i:namespaces?)["']?[\s:=/]{1,40}(?:\{? ?names:)?[\s\["'-]{0,40}|kubectl\b[^\n|;]{0,80} -n """
_NOT_ADDRESSES = ("image", "name", "key", "path", "mountPath", "subPath", "secretName", "claimName")
_GROUP = "rbac.authorization.k8s.io"
_ACCOUNTS = "system:serviceaccounts"
_WAS_CLUSTER_WIDE = "cluster-wide:"


def pod_security(labels: Json) -> Json:
    """The user's level, and at least baseline."""
    own = replayable_labels(labels, only_pod_security=True)
    return own if own.get(ENFORCE) == "restricted" else {ENFORCE: "baseline"}


def deny_egress(scratch: Scratch, namespace: str) -> None:
    """Pods may reach DNS and the namespaces of their own run."""
    egress = [
        {"to": [{"namespaceSelector": {"matchLabels": {RUN_LABEL: scratch.run}}}]},
        {"ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]},
    ]
    spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": egress}
    scratch.create(namespace, manifest("NetworkPolicy", "lads-fence", "networking.k8s.io/v1", spec=spec))


def require_enforcement(cluster: Cluster, leases: Leases, image: str, deadline: Deadline) -> None:
    """Two pods call a listener that lads starts. Only the fence tells them apart, so only it can stop just one."""
    labels = {OUTSIDE: {ENFORCE: "restricted"}}
    with leases.scratch(labels) as first, leases.scratch(labels) as second, leases.scratch(labels) as third:
        deny_egress(third, OUTSIDE)
        listener, free, fenced = ToolPod(first, "listener"), ToolPod(second, "caller"), ToolPod(third, "caller")
        listener.start(image, _LISTEN)
        address = ""
        for _ in polls(_TEST_SECONDS, 0.5, deadline):
            if not address and (address := listener.status().get("status", "podIP") or ""):
                free.start(image, _KNOCK, address)
                fenced.start(image, _KNOCK, address)
            if address and _last_knocks(free) == {"open"} and (knocks := _last_knocks(fenced)):
                break
        else:
            raise ServiceError(
                f"cannot tell whether '{cluster.context}' enforces NetworkPolicy: in {_TEST_SECONDS} s one test "
                "pod did not reach another. Check that the cluster can run pods, or pass --allow-egress"
            )
    if "open" in knocks:
        raise InputError(
            f"the cluster '{cluster.context}' does not enforce NetworkPolicy, so a trial's pods could reach real "
            "databases, queues and mail servers. Name a cluster that does, or accept that with --allow-egress"
        )


def _last_knocks(caller: ToolPod) -> set[str]:
    caller.status()
    knocks = [line for line in caller.log().splitlines() if line in ("open", "shut")]
    return set(knocks[-_LAST_KNOCKS:]) if len(knocks) >= _KNOCKS else set()


def confined(item: Resource) -> tuple[Resource, list[str]]:
    """The copy, and a sentence for each change that its programs could notice."""
    twin = portable(item)
    # Annotations are how an object asks for a cloud identity, a DNS record or a copy in other namespaces.
    drop(twin.map("metadata"), ["annotations"] if item.kind != "Pod" else [])
    changes: list[str] = []
    if item.kind == "ServiceAccount":
        drop(twin.body, ["secrets"])
        _strip_identity(twin.labels)
        if any(_IDENTITY.search(str(key)) for key in item.map("metadata", "annotations")):
            changes.append(f"{item.ref} had no cloud identity.")
    elif item.kind == "Secret" and item.get("type") == "kubernetes.io/service-account-token":
        twin.body["type"] = "Opaque"
    elif item.kind == "Service":
        spec = twin.map("spec")
        drop(spec, _EXPOSURE)
        drop(spec, ["type"] if spec.get("type") != "ExternalName" else [])
    elif item.kind == "PersistentVolumeClaim":
        _unbind(twin)
    elif runs_pods(item):
        changes += _confine_pods(twin)
    return twin, changes


def _confine_pods(workload: Resource) -> Iterator[str]:
    spec = workload.map(*spec_path(workload))
    metadata = (*(workload.template_path or ()), "metadata")
    if sum(_strip_identity(workload.map(*metadata, key)) for key in ("labels", "annotations")):
        yield f"{workload.ref} ran without its cloud or Vault identity."
    # A priority would let it evict the cluster's own pods.
    drop(spec, ("priorityClassName", "priority", "preemptionPolicy", "nodeName"))
    grace = spec.get("terminationGracePeriodSeconds")
    spec["terminationGracePeriodSeconds"] = min(grace if isinstance(grace, int) else 30, _MOST_GRACE_SECONDS)
    for name, (_, volume) in volumes(workload).items():
        if remote := sorted(set(volume) - _LOCAL_VOLUMES):
            set_volume(workload, name, emptyDir={})
            yield f"The {remote[0]} volume {name} of {workload.ref} was an empty folder."
    for _, ref, template in claims_of(workload):
        _unbind(Resource(ref, template or {}))
    for container in containers(workload):
        for path, _ in list(leaves(container.get())):
            # The kubelet makes these requests from the node, outside the fence.
            if path[-2:] in (("httpGet", "host"), ("tcpSocket", "host")):
                del container.get(*path[:-1])["host"]
                yield f"A probe or hook of {workload.ref} went to its own pod, not to the host that it names."


def _strip_identity(entries: Json) -> int:
    keys = [key for key in entries if _IDENTITY.search(str(key))]
    drop(entries, keys)
    return len(keys)


def _unbind(claim: Resource) -> None:
    drop(claim.map("spec"), ("volumeName", "selector", "dataSource", "dataSourceRef"))
    drop(claim.map("metadata"), ["annotations"])


def redirected(value: Any, names: Mapping[str, str], graph: Graph) -> Any:
    """A copy in which `db.shop.svc`, `db.shop` and a setting for a namespace lead to the scratch namespace."""
    if isinstance(value, list):
        follows_flag = [False, *(isinstance(item, str) and bool(_NAMESPACE_FLAG.fullmatch(item)) for item in value)]
        return [
            names.get(str(item), item) if is_namespace else redirected(item, names, graph)
            for item, is_namespace in zip(value, follows_flag, strict=False)
        ]
    if isinstance(value, dict):
        if "NAMESPACE" in str(value.get("name")) and isinstance(value.get("value"), str) and value["value"] in names:
            return {**value, "value": names[value["value"]]}
        return {key: item if key in _NOT_ADDRESSES else redirected(item, names, graph) for key, item in value.items()}
    if isinstance(value, str):
        for namespace, scratch in names.items():
            value = re.sub(rf"({_BEFORE_NAMESPACE}){re.escape(namespace)}(?![\w.-])", rf"\g<1>{scratch}", value)
            services = (each.name for each in graph.of_kind("Service", namespace))
            value = with_hosts_moved(value, namespace, scratch, services)
    return value


def namespaced(item: Resource, selection: TrialSelection, names: Mapping[str, str]) -> Iterator[tuple[str, Json]]:
    """A role or binding that grants nothing outside the run, for its namespace. A cluster-wide one goes in each."""
    name = item.name if item.ref.namespace else _WAS_CLUSTER_WIDE + item.name
    body = manifest(item.kind.removeprefix("Cluster"), name, f"{_GROUP}/v1")
    if body["kind"] == "Role":
        body["rules"] = [rule for rule in _rules(item, selection) if not rule.get("nonResourceURLs")]
    else:
        role = Ref(str(item.get("roleRef", "kind")), str(item.get("roleRef", "name")))
        role = Ref("Role", _WAS_CLUSTER_WIDE + role.name) if role in selection.members else role
        body["roleRef"] = {"apiGroup": _GROUP, "kind": role.kind, "name": role.name}
        body["subjects"] = [own for _, subject in item.items("subjects") for own in _subjects(subject, item, names)]
    return ((namespace, body) for namespace in ([item.ref.namespace] if item.ref.namespace else names))


def _rules(role: Resource, selection: TrialSelection) -> list[Json]:
    selectors = [found.get("matchLabels") or {} for _, found in role.items("aggregationRule", "clusterRoleSelectors")]
    parts = (other for other in selection.of_kind("ClusterRole") if any(selects(s, other.labels) for s in selectors))
    return [rule for each in (role, *parts) for _, rule in each.items("rules")]


def _subjects(subject: Json, binding: Resource, names: Mapping[str, str]) -> Iterator[Json]:
    name = str(subject.get("name"))
    namespace = subject.get("namespace") or binding.ref.namespace
    if subject.get("kind") == "ServiceAccount" and namespace in names:
        yield {"kind": "ServiceAccount", "name": name, "namespace": names[namespace]}
    for theirs, scratch in names.items():
        if subject.get("kind") == "Group" and name in (_ACCOUNTS, f"{_ACCOUNTS}:{theirs}", "system:authenticated"):
            yield {"apiGroup": _GROUP, "kind": "Group", "name": f"{_ACCOUNTS}:{scratch}"}
        elif subject.get("kind") == "User" and name.startswith(f"system:serviceaccount:{theirs}:"):
            yield {"kind": "ServiceAccount", "name": name.rpartition(":")[2], "namespace": scratch}
