"""From a pod up to the workload that a person wrote."""

from collections.abc import Mapping

from lads._values.objects import Ref, Resource


def owner(item: Resource) -> Ref | None:
    for _, reference in item.items("metadata", "ownerReferences"):
        if reference.get("controller", True) and reference.get("kind") != "Node":
            return Ref(str(reference.get("kind")), str(reference.get("name")), item.ref.namespace)
    return None


def root_of(item: Resource, live: Mapping[Ref, Resource]) -> Ref:
    """The topmost owner that runs pods. An operator's custom resource above that is not followed."""
    for _ in range(4):
        parent = owner(item)
        if parent is None or live.get(parent, Resource(parent, {})).template_path is None:
            break
        if parent not in live:
            suffix = f"-{item.labels.get('pod-template-hash')}"
            if parent.kind == "ReplicaSet" and parent.name.endswith(suffix):
                return Ref("Deployment", parent.name.removesuffix(suffix), parent.namespace)
            return parent
        item = live[parent]
    return item.ref
