"""Copies of objects that cannot reach out of a scratch namespace."""

import re
from collections.abc import Iterator

from lads._kube.pods import containers, spec_path, volumes
from lads._values.objects import Json, Resource, leaves, lookup
from lads._verify.replay.copies import drop, portable, runs_pods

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
        _unbind(twin.body)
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
            volume.clear()
            volume.update(name=name, emptyDir={})
            yield f"The {remote[0]} volume {name} of {workload.ref} was an empty folder."
        elif isinstance(template := lookup(volume, ("ephemeral", "volumeClaimTemplate")), dict):
            _unbind(template)
    for _, template in workload.items("spec", "volumeClaimTemplates"):
        _unbind(template)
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


def _unbind(claim: Json) -> None:
    for part, keys in (
        ("spec", ("volumeName", "selector", "dataSource", "dataSourceRef")),
        ("metadata", ("annotations",)),
    ):
        if isinstance(claim.get(part), dict):
            drop(claim[part], keys)
