"""What takes the place of the classes and volumes that the user's cluster has and this one lacks."""

from collections.abc import Callable, Iterator

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.pods import spec_path, volumes
from lads._values.objects import Json, Ref, Resource, lookup
from lads._verify.replay.surroundings import Surroundings

_CLASSES = {
    "priorityClassName": ("scheduling.k8s.io/v1", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io/v1", "RuntimeClass"),
}


def drop_unknown_classes(workload: Resource, surroundings: Surroundings, cluster: Cluster) -> list[Ref]:
    """Takes their names out of the pod template, unless the incident shows that they are missing there too."""
    spec = workload.map(*spec_path(workload))
    dropped = []
    for key, (api_version, kind) in _CLASSES.items():
        name = spec.get(key)
        if not isinstance(name, str) or not name.strip(".") or surroundings.is_absent(Ref(kind, name)):
            continue
        try:
            found = cluster.get(api_version, kind, name)
        except ApiRefusal:
            found = None
        if found is None:
            del spec[key]
            dropped.append(Ref(kind, name))
    return dropped


def cannot_bind(claim: Json, ref: Ref, surroundings: Surroundings) -> bool:
    """Whether the incident shows that this claim stays Pending, because its storage class does not exist."""
    live = surroundings.graph.live.get(ref)
    name = lookup(claim, ("spec", "storageClassName"))
    if not isinstance(name, str) or not name or (live and live.get("status", "phase") == "Bound"):
        return False
    by_hand = any(
        volume.get("spec", "storageClassName") == name for volume in surroundings.graph.of_kind("PersistentVolume")
    )
    return not by_hand and surroundings.is_absent(Ref("StorageClass", name))


def empty_claims(workload: Resource, surroundings: Surroundings, can_provide: Callable[[Json], bool]) -> list[str]:
    """Puts an emptyDir in place of each claim that works for the user and would not here. Returns their names."""
    emptied = list(_empty_templates(workload, surroundings, can_provide))
    for name, (_, volume) in volumes(workload).items():
        ref = Ref("PersistentVolumeClaim", name, workload.ref.namespace)
        if "persistentVolumeClaim" in volume:
            ref = Ref(ref.kind, str(lookup(volume, ("persistentVolumeClaim", "claimName"))), ref.namespace)
            claim = surroundings.graph.get(ref)
            stays = surroundings.is_absent(ref) or (claim and _stays(claim.body, ref, surroundings, can_provide))
        else:
            template = lookup(volume, ("ephemeral", "volumeClaimTemplate"))
            stays = template is None or _stays(template, ref, surroundings, can_provide)
        if not stays:
            volume.clear()
            volume.update(name=name, emptyDir={})
            emptied.append(ref.name)
    return emptied


def _empty_templates(
    workload: Resource, surroundings: Surroundings, can_provide: Callable[[Json], bool]
) -> Iterator[str]:
    spec = workload.map(*spec_path(workload))
    for _, template in workload.items("spec", "volumeClaimTemplates"):
        name = str(lookup(template, ("metadata", "name")))
        first = Ref("PersistentVolumeClaim", f"{name}-{workload.name}-0", workload.ref.namespace)
        if not _stays(template, first, surroundings, can_provide):
            workload.body["spec"]["volumeClaimTemplates"].remove(template)
            others = [volume for other, (_, volume) in volumes(workload).items() if other != name]
            spec["volumes"] = [*others, {"name": name, "emptyDir": {}}]
            yield name


def _stays(claim: Json, ref: Ref, surroundings: Surroundings, can_provide: Callable[[Json], bool]) -> bool:
    return cannot_bind(claim, ref, surroundings) or can_provide(claim)
