"""From two versions of the sources to the changes that a cluster needs, and the order to make and undo them in."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from lads._evidence.redaction.redactor import Redactor
from lads._kube.kinds import references
from lads._kube.pods import RESTART_STAMP, ROLLED_OUT, owner, restart
from lads._sources.changes import identity
from lads._values.edits import ObjectChange, PatchStyle, Verb, edited
from lads._values.errors import LadsError
from lads._values.objects import ABSENT, Json, Ref, Resource, differences, dotted

CLAIM = "PersistentVolumeClaim"
_HOLDERS = ("Namespace", "CustomResourceDefinition")
_SETTINGS = ("ConfigMap", "Secret")
# The kinds that are replaced when a patch cannot change them, each with the fields that a patch can change.
# Services, workloads that serve and custom resources are left out: replacing one is an outage, or loses data.
_MUTABLE = {
    "RoleBinding": ("subjects",),
    "ClusterRoleBinding": ("subjects",),
    "Job": ("parallelism", "suspend", "activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished"),
    "Pod": ("image", "tolerations", "activeDeadlineSeconds"),
    CLAIM: ("requests", "volumeAttributesClassName"),
    "StorageClass": ("allowVolumeExpansion", "mountOptions", "allowedTopologies"),
    "PriorityClass": ("description", "globalDefault"),
    "IngressClass": ("parameters",),
}
REPLACING = "delete it and create it again, as it cannot be changed in place"
_POD_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("schedulingGates", "resourceClaims"), "name"),
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}


class DeclinedError(LadsError):
    """The change must not be made on this cluster, whatever its merits."""


def changes_between(
    before: Sequence[Resource], after: Sequence[Resource], sick: Collection[Ref], redactor: Redactor
) -> list[ObjectChange]:
    """New objects come first, then settings, then workloads, and deletions last.

    A workload is restarted if a setting that it reads changes. A Job or a bare Pod is run again only if it is `sick`.
    """
    old, new = ({item.ref: item for item in side} for side in (before, after))
    changes = []

    def add(verb: Verb, item: Resource, patch: Any, reverse: Any, *lines: str) -> None:
        changes.append(ObjectChange(verb, item.ref, item.api_version, style_of(item), patch, reverse, lines))

    for item in sorted(after, key=lambda it: (it.ref in old, it.template_path is not None, it.kind not in _HOLDERS)):
        earlier = old.get(item.ref)
        if earlier is None:
            add("create", item, item.body, {}, f"create {_shown(redactor.redact_data(item.body))}")
            continue
        is_stale = _reads_a_changed_setting(item, old, new)
        keeps_its_pods = item.kind in ROLLED_OUT and item.get("spec", "template") == earlier.get("spec", "template")
        if is_stale and keeps_its_pods and (item.ref in sick or not is_paused(item)):
            item = Resource(item.ref, edited(item.body, RESTART_STAMP, restart(item)))
        if is_stale and item.kind in ("Job", "Pod") and item.ref in sick:
            words = "delete it and create it again, so that it runs with the new settings"
            add("replace", item, item.body, earlier.body, words, *_differences(earlier, item, redactor))
        elif _is_immutable(earlier, item):
            add("replace", item, item.body, earlier.body, REPLACING, *_differences(earlier, item, redactor))
        elif patch := patch_between(earlier, item):
            add("patch", item, patch, patch_between(item, earlier), *_differences(earlier, item, redactor))
    # A generated ConfigMap stays under its old hash, since the old pods and a rollback need it.
    staying = set(map(identity, new))
    for item in sorted(old.values(), key=lambda item: item.template_path is None):
        if identity(item.ref) not in staying:
            add("delete", item, {}, item.body, "delete it")
    return changes


def undo_order(changes: Sequence[ObjectChange]) -> list[int]:
    """The last first, but a workload after the settings: its pods must start with the earlier ones."""
    order: list[int] = []
    workloads: list[int] = []
    for index, change in reversed(list(enumerate(changes))):
        if change.verb == "create":
            order, workloads = [*order, *workloads, index], []
        else:
            (workloads if change.ref.kind in (*ROLLED_OUT, "Job", "Pod") else order).append(index)
    return order + workloads


def holds_data(item: Resource) -> bool:
    """Whether more would go with it than its manifest could bring back. For a claim, only a cluster can tell."""
    takes_claims = item.get("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    return item.kind in (*_HOLDERS, "PersistentVolume", "Node", "VolumeSnapshot") or takes_claims


def is_custom(api_version: str) -> bool:
    group = api_version.rpartition("/")[0]
    return "." in group and not group.endswith(".k8s.io")


def may_leave_stuck_pods(change: ObjectChange) -> bool:
    """A StatefulSet waits for ever for a broken pod of an older template. The Kubernetes manual says to delete it."""
    return change.ref.kind == "StatefulSet" and change.verb == "patch" and "template" in change.patch.get("spec", {})


def is_paused(workload: Resource) -> bool:
    return bool(workload.get("spec", "paused") or workload.get("spec", "updateStrategy", "type") == "OnDelete")


def _is_immutable(old: Resource, new: Resource) -> bool:
    mutable = () if old.kind in _SETTINGS and old.get("immutable") else _MUTABLE.get(new.kind)
    if mutable is None or is_custom(new.api_version):
        return False
    paths = (path for path, _, _ in differences(old.body, new.body))
    return any(path[0] not in ("metadata", "apiVersion", "status") and set(path).isdisjoint(mutable) for path in paths)


def _reads_a_changed_setting(item: Resource, old: Mapping[Ref, Resource], new: Mapping[Ref, Resource]) -> bool:
    def data(side: Mapping[Ref, Resource], ref: Ref) -> dict[str, Any]:
        parts = (side[ref].map(part) for part in ("data", "stringData", "binaryData") if ref in side)
        return {key: value for part in parts for key, value in part.items()}

    for each in references(item):
        # A pod that waits for a missing one starts by itself.
        if each.target.kind in _SETTINGS and (each.target in old or each.optional):
            was, now = data(old, each.target), data(new, each.target)
            keys = [str(item.get(*path)) for path in each.key_paths] or [*was, *now]
            if "imagePullSecrets" not in each.path and any(was.get(key) != now.get(key) for key in keys):
                return True
    return False


def _differences(old: Resource, new: Resource, redactor: Redactor) -> Iterator[str]:
    before, after = redactor.redact_data(old.body), redactor.redact_data(new.body)
    for path, was, now in differences(before, after):
        yield f"{dotted(path, before if now is ABSENT else after)}: {_shown(was)} -> {_shown(now)}"


def _shown(value: Any) -> str:
    return "(absent)" if value is ABSENT else json.dumps(value, ensure_ascii=False)


def style_of(item: Resource) -> PatchStyle:
    """A custom resource takes no strategic patch, and the other built-in kinds gain nothing by one."""
    is_built_in = item.api_version in ("v1", "apps/v1", "batch/v1")
    return "strategic" if is_built_in and (item.template_path is not None or item.kind == "Service") else "merge"


def patch_between(old: Resource, new: Resource) -> Json:
    """It names nothing but the difference. List items go by their keys and never by position, so it fits a live
    object to which a webhook has added a sidecar, and making it twice is the same as making it once."""
    keys = {} if style_of(new) == "merge" else {"ports": "port"} if new.kind == "Service" else _POD_KEYS
    return _map_patch(old.body, new.body, keys)


def _map_patch(old: Json, new: Json, keys: dict[str, str]) -> Json:
    patch: Json = {}
    for name in {**old, **new}:
        was, now = old.get(name), new.get(name)
        if not any(differences(was, now)):
            continue
        if name in ("labels", "annotations"):  # others write there too, so they never go as a whole
            was, now = was or {}, now or {}
        if isinstance(was, dict) and isinstance(now, dict):
            patch |= {name: inner} if (inner := _map_patch(was, now, keys)) else {}
        elif name in keys and isinstance(was or [], list) and isinstance(now or [], list):
            patch |= _list_patch(name, was or [], now or [], keys)
        else:
            patch[name] = now
    return patch


def _list_patch(name: str, old: list[Any], new: list[Any], keys: dict[str, str]) -> Json:
    key = keys[name]
    before, after = (
        {item[key]: item for item in side if isinstance(item, dict) and isinstance(item.get(key), str | int)}
        for side in (old, new)
    )
    if len(before) < len(old) or len(after) < len(new):
        return {name: [*new, {"$patch": "replace"}]}
    changed = (
        {key: value, **_map_patch(before[value], item, keys)} if value in before else item
        for value, item in after.items()
        if item != before.get(value)
    )
    items = [*changed, *({key: value, "$patch": "delete"} for value in before if value not in after)]
    patch: Json = {name: items} if items else {}
    # The server would put a new item first, and a variable can only use those before it.
    if list(after) != [value for value in before if value in after]:
        patch[f"$setElementOrder/{name}"] = [{key: value} for value in after]
    return patch


def source_of(live: Resource) -> str | None:
    """Who manages the object, and where to change it; or None. A change behind a manager's back would be lost."""
    labels, annotations = live.labels, live.map("metadata", "annotations")
    writers = {str(entry.get("manager")) for _, entry in live.items("metadata", "managedFields")}
    application = str(annotations.get("argocd.argoproj.io/tracking-id", "")).partition(":")[0]
    application = application or labels.get("argocd.argoproj.io/instance", "")
    # Argo CD's older mark is a label that many charts set too, so it takes Argo CD's own signature as well.
    if application or any(writer.startswith("argocd") for writer in writers):
        name = application or labels.get("app.kubernetes.io/instance") or "that deploys it"
        return f"Argo CD manages {live.ref}. Change it in the repository of the Application {name}"
    for group, kind in (("helm.toolkit.fluxcd.io", "HelmRelease"), ("kustomize.toolkit.fluxcd.io", "Kustomization")):
        if name := labels.get(f"{group}/name"):
            place = "/".join(filter(None, (labels.get(f"{group}/namespace"), name)))
            return f"Flux manages {live.ref}. Change it in the source of the {kind} {place}"
    release = annotations.get("meta.helm.sh/release-name")
    if release or labels.get("app.kubernetes.io/managed-by") == "Helm":
        name = release or labels.get("app.kubernetes.io/instance") or "that installed it"
        return f"Helm manages {live.ref}. Change it in the chart or values of the release {name}"
    if parent := owner(live):
        return f"{parent} controls {live.ref}. Change it there"
    return None
