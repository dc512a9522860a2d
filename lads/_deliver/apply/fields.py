"""One live object: reading, patching and deleting it, and asking the server what a patch would make of it."""

import time
from collections.abc import Callable

from lads._clients.cluster import ApiRefusal, Cluster
from lads._deliver.apply.patches import patch_between
from lads._deliver.apply.planning import CLAIM, holds_data, is_custom, may_leave_stuck_pods
from lads._kube.pods import owner
from lads._kube.status import condition
from lads._values.edits import ObjectChange
from lads._values.errors import LadsError, ServiceError
from lads._values.objects import Json, Resource, lookup

_TRIES = 8
CONFLICT = 409
_NOTICE_SECONDS = 30
_LEAVING_SECONDS = 90


class DeclinedError(LadsError):
    """The change must not be made on this cluster, whatever its merits."""


def read(cluster: Cluster, change: ObjectChange) -> Resource | None:
    ref = change.ref
    body = cluster.get(change.api_version, ref.kind, ref.name, ref.namespace)
    return Resource(ref, body) if body else None


def patched(
    cluster: Cluster, change: ObjectChange, patch: Json, guard: Callable[[Resource], object], *, dry_run: bool = False
) -> tuple[Resource, Resource]:
    """The object before and after. The server takes the patch only on the very version that `guard` has passed."""
    ref = change.ref
    for _ in range(_TRIES):
        live = read(cluster, change)
        if live is None:
            raise DeclinedError(f"there is no {ref} on '{cluster.context}'")
        guard(live)
        version = {"resourceVersion": live.get("metadata", "resourceVersion")}
        pinned = patch | {"metadata": patch.get("metadata", {}) | version}
        try:
            body = cluster.patch(
                change.api_version, ref.kind, ref.name, ref.namespace, pinned, style=change.style, dry_run=dry_run
            )
        except ApiRefusal as refusal:
            # A controller's report of status makes a new version too.
            if refusal.status != CONFLICT:
                raise
        else:
            return live, Resource(ref, body)
    raise DeclinedError(f"{ref} keeps changing")


def effect(cluster: Cluster, change: ObjectChange, patch: Json) -> tuple[Resource, Resource]:
    """The live object without and with the patch, as the server would store it, less what the server keeps track of."""
    before, after = patched(cluster, change, patch, lambda _: None, dry_run=True)
    return _written(before, patch), _written(after, patch)


def holds(cluster: Cluster, change: ObjectChange, patch: Json) -> bool:
    """Whether the live object already says what the patch says. The server knows its own defaults and units."""
    try:
        return not patch_between(*effect(cluster, change, patch))
    except ApiRefusal as refusal:
        if is_invalid(refusal):
            return False
        raise


def is_invalid(refusal: ApiRefusal) -> bool:
    """Whether the content was refused, and not the user. A patch of a wrong shape gets a 500."""
    is_policy = refusal.status == 403 and "cannot " not in refusal.message
    return refusal.status in (400, 422) or is_policy or (refusal.status == 500 and "webhook" not in refusal.message)


def loss_with(cluster: Cluster, live: Resource) -> str:
    """What deleting the object could destroy that creating it again would not bring back; or nothing."""
    if live.kind == CLAIM and live.get("status", "phase") != "Pending":
        return "it is bound to a volume, which may hold data"
    if holds_data(live):
        return "it may hold data"
    if finalizers := [each for each in live.get("metadata", "finalizers") or () if not each.endswith("-protection")]:
        return f"its finalizer {finalizers[0]} may delete what it stands for"
    if live.kind == "Pod" and condition(live, "Ready"):
        return "it is running well, and its files would go with it"
    if live.template_path is not None or is_custom(live.api_version):
        owners = {live.get("metadata", "uid")}
        for version, kind in (("apps/v1", "StatefulSet"), ("v1", CLAIM)):
            for item in map(Resource.of, cluster.list(version, kind, live.get("metadata", "namespace"))):
                if any(each["uid"] in owners for _, each in item.items("metadata", "ownerReferences")):
                    if kind == CLAIM:
                        return f"{item.ref} would go with it"
                    owners.add(item.get("metadata", "uid"))
    return ""


def delete(cluster: Cluster, change: ObjectChange, live: Resource, *, dry_run: bool = False) -> None:
    """Only that very object, and a claim only as it was read: it could be bound at any moment."""
    ref, pinned = change.ref, ("uid", "resourceVersion") if live.kind == CLAIM else ("uid",)
    preconditions = {key: live.get("metadata", key) for key in pinned}
    cluster.delete(change.api_version, ref.kind, ref.name, ref.namespace, dry_run=dry_run, preconditions=preconditions)


def create_again(cluster: Cluster, change: ObjectChange, body: Json) -> Json:
    """Waits until the deleted object has given up its name."""
    ends = time.monotonic() + _LEAVING_SECONDS
    while (live := read(cluster, change)) and live.get("metadata", "deletionTimestamp"):
        if time.monotonic() > ends:
            raise ServiceError(f"{change.ref} is still being deleted after {_LEAVING_SECONDS} s")
        time.sleep(0.3)
    return cluster.create(body)


def replace_stuck_pods(cluster: Cluster, change: ObjectChange) -> None:
    if not may_leave_stuck_pods(change):
        return
    ends = time.monotonic() + _NOTICE_SECONDS
    while (live := read(cluster, change)) and time.monotonic() < ends:
        if live.get("status", "observedGeneration") == live.get("metadata", "generation"):
            stale = f"controller-revision-hash,controller-revision-hash!={live.get('status', 'updateRevision')}"
            for pod in map(Resource.of, cluster.list("v1", "Pod", live.ref.namespace, stale)):
                if owner(pod) == live.ref and not condition(pod, "Ready"):
                    cluster.delete("v1", "Pod", pod.name, live.ref.namespace)
            return
        time.sleep(0.3)


def _written(item: Resource, patch: Json) -> Resource:
    metadata = {
        part: {key: text for key, text in item.map("metadata", part).items() if key in named}
        for part in ("labels", "annotations")
        if (named := lookup(patch, ("metadata", part)))
    }
    return Resource(
        item.ref, {key: value for key, value in item.body.items() if key != "status"} | {"metadata": metadata}
    )
