"""Updates that the API would refuse, because the live object has another value in a field that cannot change."""

import contextlib
from collections.abc import Iterator

from lads._clients.cluster import ApiRefusal
from lads._values.objects import ABSENT, FieldPath, Resource, differences, dotted, lookup
from lads._values.results import Violation
from lads._verify.admission.submission import Submission
from lads._verify.replay.copies import is_built_in, portable

_FIXED = {
    "Deployment": ("spec.selector",),
    "ReplicaSet": ("spec.selector",),
    "DaemonSet": ("spec.selector",),
    "StatefulSet": ("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
    "Job": ("spec.template", "spec.completionMode", "spec.podFailurePolicy"),
    "RoleBinding": ("roleRef",),
    "ClusterRoleBinding": ("roleRef",),
    "Secret": ("type",),
    "StorageClass": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    "PriorityClass": ("value",),
}
# The cluster fills these in, so they are compared only where the source sets them.
_FIXED_IF_SET = {
    "Service": ("spec.clusterIP",),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName"),
}
_FIXED_IN_A_POD = ("command", "args", "env", "envFrom", "ports", "livenessProbe", "readinessProbe", "startupProbe")


def check_update(submission: Submission, source: Resource, accepted: Resource) -> None:
    """`accepted` is the source with the server's defaults. The live object gets the same ones before they meet."""
    live = submission.surroundings.graph.live.get(source.ref)
    if live is None or not is_built_in(source) or _is_recreated(source):
        return
    changed = list(_changes(_paths(_FIXED_IF_SET, source), live, source, only_if_set=True))
    if source.kind == "ConfigMap" and live.get("immutable") and (live.map("data") or live.map("binaryData")):
        changed += _changes([("data",), ("binaryData",)], live, accepted)
    if source.kind == "Pod":
        fields = [(*path, key) for path, _ in source.items("spec", "containers") for key in _FIXED_IN_A_POD]
        changed += (path for path in _changes(fields, live, accepted, only_if_set=True) if live.get(*path[:3]))
    if any(_changes(_paths(_FIXED, source), portable(live), portable(accepted))):
        with contextlib.suppress(ApiRefusal):
            twin = submission.scratch.place(live.ref, portable(live).body)
            live = Resource(live.ref, submission.cluster.create(twin, dry_run=True, strict=False))
        changed += _changes(_paths(_FIXED, source), portable(live), portable(accepted))
    for path in changed:
        message = (
            f"{dotted(path, source.body)} differs from the live {source.ref} and is immutable: "
            "the object would have to be deleted and created again"
        )
        submission.violations.append(Violation("immutable-field", message, source.ref, path))


def _is_recreated(source: Resource) -> bool:
    """Helm and Argo CD delete a hook before they run it again, and both Argo CD and Flux can be told to replace."""
    annotations = source.map("metadata", "annotations")
    return (
        "helm.sh/hook" in annotations
        or "argocd.argoproj.io/hook" in annotations
        or "Force=true" in str(annotations.get("argocd.argoproj.io/sync-options"))
        or str(annotations.get("kustomize.toolkit.fluxcd.io/force")).lower() == "enabled"
    )


def _paths(table: dict[str, tuple[str, ...]], item: Resource) -> list[FieldPath]:
    return [tuple(name.split(".")) for name in table.get(item.kind, ())]


def _changes(paths: list[FieldPath], old: Resource, new: Resource, only_if_set: bool = False) -> Iterator[FieldPath]:
    for path in paths:
        if only_if_set and not (new.get(*path) and old.map("spec")):
            continue
        found = differences(lookup(old.body, path, ABSENT), lookup(new.body, path, ABSENT), path)
        real = (place for place, before, after in found if not (_is_empty(before) and _is_empty(after)))
        if first := next(real, None):
            yield first


def _is_empty(value: object) -> bool:
    return value is ABSENT or value in (None, "", {}, [])
