"""What the trial's cluster can offer in place of the user's nodes and storage."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.pods import containers, replicas, spec_path, volumes
from lads._values.objects import Json, Ref, Resource, leaves, lookup
from lads._verify.replay.quotas import RESTRICTED
from lads._verify.replay.scratch import ENFORCE
from lads._verify.replay.substitutes import cannot_bind, drop_unknown_classes, empty_claims
from lads._verify.replay.surroundings import Surroundings

VOLUME_SETUP = "lads-volumes"
_NOT_EMPTY = re.compile(r"lost\+found|(?:directory|folder)\b.*(?:not empty|has files)", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|EACCES|AccessDenied|not writable", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/.])/\w")
_MOST_REPLICAS = 3
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Infrastructure:
    def __init__(self, cluster: Cluster, surroundings: Surroundings, image: str = "") -> None:
        self._image = image
        self._cluster = cluster
        self._surroundings = surroundings

    def fit(self, workload: Resource) -> Iterator[str]:
        """Changes the workload so that it can run here, with a sentence for each loss."""
        claims = _claims(workload)
        for name in empty_claims(workload, self._surroundings, self.can_provide):
            yield f"The claim {name} of {workload.ref} was an empty folder."
        self._set_up_volumes(workload, claims)
        ephemeral = (lookup(volume, ("ephemeral", "volumeClaimTemplate")) for _, volume in volumes(workload).values())
        for claim in (
            *(found for _, found in workload.items("spec", "volumeClaimTemplates")),
            *filter(None, ephemeral),
        ):
            first = f"{lookup(claim, ('metadata', 'name'))}-{workload.name}-0"
            self.keep_pending(claim, Ref("PersistentVolumeClaim", first, workload.ref.namespace))
        for ref in drop_unknown_classes(workload, self._surroundings, self._cluster):
            yield f"The trial's cluster has no {ref}, so {workload.ref} ran without it."
        spec = workload.map(*spec_path(workload))
        theirs = self._surroundings.live("Node")
        if self._nodes and not _has_place(spec, self._nodes) and (not theirs or _has_place(spec, theirs)):
            spec.pop("nodeSelector", None)
            workload.map(*spec_path(workload), "affinity").pop("nodeAffinity", None)
            yield f"The trial's nodes lack the labels that {workload.ref} asks for, so it ran on any node."
        under_quota = self._surroundings.graph.of_kind("ResourceQuota", workload.ref.namespace)
        if (
            (workload.kind == "Deployment" or workload.is_custom)
            and replicas(workload) > _MOST_REPLICAS
            and not under_quota
        ):
            workload.map("spec")["replicas"] = _MOST_REPLICAS

    def _set_up_volumes(self, workload: Resource, claims: Mapping[str, Ref]) -> None:
        """An emptyDir is empty and open to all. A disk holds lost+found and is root's, but not every volume is one.

        So it is made like a disk only as far as the incident shows that the user's volume is.
        """
        evidence, graph = self._surroundings.evidence, self._surroundings.graph
        said = "\n".join((*(log.text for log in evidence.logs if log.pod.startswith(workload.name)), *evidence.output))
        denials = [line for line in said.splitlines() if _DENIED.search(line)]
        labels = self._surroundings.namespace_labels(workload.ref.namespace)
        may_be_root = labels.get(ENFORCE) != "restricted"
        commands = []
        mounts: list[Json] = []
        for name, ref in claims.items():
            paths = {
                str(m.get("mountPath"))
                for c in containers(workload)
                for _, m in c.items("volumeMounts")
                if m.get("name") == name
            }
            if not paths or "emptyDir" not in volumes(workload).get(name, ((), {}))[1]:
                continue
            folder, claim = f"/volumes/{len(mounts)}", graph.live.get(ref)
            disk = claim and graph.get(Ref("PersistentVolume", str(claim.get("spec", "volumeName"))))
            mounts.append({"name": name, "mountPath": folder})
            is_ext = disk and any(
                key[-1] == "fsType" and str(value).startswith("ext") for key, value in leaves(disk.body)
            )
            if is_ext or _NOT_EMPTY.search(said):
                commands.append(f"mkdir -p -m 700 {folder}/lost+found")
            if may_be_root and any(
                path.rstrip("/") in line or not _PATH.search(line) for line in denials for path in paths
            ):
                has_group = workload.get(*spec_path(workload), "securityContext", "fsGroup") is not None
                commands.append(f"chmod {'o' if has_group else 'go'}-w {folder}")
        if commands:
            spec = workload.map(*spec_path(workload))
            setup = {
                "name": VOLUME_SETUP,
                "image": self._image,
                "command": ["sh", "-ec", "; ".join(commands)],
                "volumeMounts": mounts,
                # It takes no more quota than the pod does anyway.
                "resources": containers(workload)[0].get("resources"),
                "securityContext": RESTRICTED | ({"runAsUser": 0, "runAsNonRoot": False} if may_be_root else {}),
            }
            spec["initContainers"] = [setup, *(spec.get("initContainers") or ())]

    def can_provide(self, claim: Json) -> bool:
        """Only with a new volume that goes when the claim does. One that exists may hold somebody's data."""
        name = lookup(claim, ("spec", "storageClassName"))
        if lookup(claim, ("spec", "volumeName")) or self._storage is None:
            return False
        classes, existing = self._storage
        defaults = (each for each in classes if each.get("metadata", "annotations", _DEFAULT_CLASS) == "true")
        chosen = list(defaults if name is None else (each for each in classes if each.name == name))
        unbound = {volume.get("spec", "storageClassName") for volume in existing if not volume.get("spec", "claimRef")}
        return bool(chosen) and all(
            each.get("reclaimPolicy") == "Delete"
            and each.get("provisioner") != "kubernetes.io/no-provisioner"
            and each.name not in unbound
            for each in chosen
        )

    def keep_pending(self, claim: Json, ref: Ref) -> bool:
        """Whether the claim cannot bind for the user. If so it is made sure not to bind here either."""
        if not cannot_bind(claim, ref, self._surroundings):
            return False
        name = claim["spec"]["storageClassName"]
        offered = (item for items in self._storage or () for item in items)
        if self._storage is None or any(name in (item.name, item.get("spec", "storageClassName")) for item in offered):
            claim["spec"]["storageClassName"] = f"lads-absent-{name}"
        return True

    @cached_property
    def _storage(self) -> tuple[list[Resource], list[Resource]] | None:
        try:
            return self._all("storage.k8s.io/v1", "StorageClass"), self._all("v1", "PersistentVolume")
        except ApiRefusal:
            return None

    @cached_property
    def _nodes(self) -> list[Resource]:
        try:
            return self._all("v1", "Node")
        except ApiRefusal:
            return []

    def _all(self, api_version: str, kind: str) -> list[Resource]:
        return [Resource.of(body) for body in self._cluster.list(api_version, kind)]


def _claims(workload: Resource) -> dict[str, Ref]:
    """The claim of each volume that has one, or that of the first pod."""
    named = {name: lookup(v, ("persistentVolumeClaim", "claimName")) for name, (_, v) in volumes(workload).items()}
    for _, template in workload.items("spec", "volumeClaimTemplates"):
        name = str(lookup(template, ("metadata", "name")))
        named[name] = f"{name}-{workload.name}-0"
    return {
        name: Ref("PersistentVolumeClaim", str(claim), workload.ref.namespace) for name, claim in named.items() if claim
    }


def _has_place(spec: Json, nodes: list[Resource]) -> bool:
    pod = Resource.of({"spec": spec})
    terms = [term for _, term in pod.items("spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")]
    return any(
        all(node.labels.get(key) == value for key, value in pod.map("spec", "nodeSelector").items())
        and any(all(_holds(rule, node.labels) for rule in term.get("matchExpressions") or ()) for term in terms or [{}])
        for node in nodes
    )


def _holds(rule: Json, labels: Json) -> bool:
    value, listed = labels.get(rule.get("key", "")), rule.get("values") or ()
    outcomes = {"In": value in listed, "NotIn": value not in listed, "DoesNotExist": value is None}
    return outcomes.get(rule.get("operator", ""), value is not None)
