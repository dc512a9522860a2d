"""Writes to the `--apply` cluster, and taking them back.

Each is checked, dry-run, shown, agreed to and recorded before it is made.
"""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from lads._clients.cluster import ApiRefusal, Cluster, ignoring
from lads._deliver.apply.plan import (
    CLAIM,
    REPLACING,
    DeclinedError,
    holds_data,
    is_custom,
    is_paused,
    may_leave_stuck_pods,
    patch_between,
    source_of,
    undo_order,
)
from lads._deliver.apply.records import AppliedChange, UndoRecord
from lads._kube.pods import owner
from lads._kube.status import condition
from lads._values.edits import ObjectChange
from lads._values.errors import EditError, LadsError, ServiceError
from lads._values.objects import Json, Resource, lookup, merge_patched

Confirm = Callable[[Sequence[ObjectChange]], bool]
_MARK = "lads.dev/applied"
"""The annotation on an object that lads created. On one that it brought back, it lists the UIDs that it stands for."""
_TRIES = 8
_CONFLICT = 409
_NOTICE_SECONDS = 30
_LEAVING_SECONDS = 90


class Writer(Protocol):
    def write(self, changes: Sequence[ObjectChange]) -> None:
        """Raises EditError if the server refuses the content, and DeclinedError if it must not be written."""

    def roll_back(self) -> bool:
        """Takes back what the last `write` did, even if it did only a part. False if it did nothing."""


class ClusterWriter:
    """`seen` are the live objects that the diagnosis went by."""

    def __init__(self, cluster: Cluster, record: UndoRecord, seen: Sequence[Resource], confirm: Confirm) -> None:
        self._cluster, self._record, self._confirm = cluster, record, confirm
        self._seen = {item.ref: item for item in seen if item.get("metadata", "uid")}
        self._kept = 0

    def write(self, changes: Sequence[ObjectChange]) -> None:
        self._kept = len(self._record.entries)
        try:
            steps = [(change, entry) for change in changes if (entry := self._prepared(change, changes))]
            if not steps:
                raise EditError(f"the edit changes nothing on '{self._cluster.context}'")
            if not self._confirm([entry.change for _, entry in steps]):
                raise DeclinedError("it was not agreed to")
            for change, entry in steps:
                self._make(change, entry)
        except ApiRefusal as refusal:
            if _is_invalid(refusal):
                raise EditError(f"the API server refuses it: {refusal.message}") from refusal
            raise

    def roll_back(self) -> bool:
        try:
            done = take_back(self._cluster, self._record, self._kept)
            restored = (_read(self._cluster, entry.change) for entry, result in done if result == "restored")
            self._seen |= {live.ref: live for live in restored if live}
        except LadsError as error:
            cure = f"lads undo --apply {self._cluster.context}"
            raise ServiceError(f"the change could not be rolled back: {error}. To try again: {cure}") from error
        if kept := ", ".join(str(entry.change.ref) for entry, result in done if result == "kept"):
            raise ServiceError(f"the change was rolled back, but {kept} stays as lads made it: it may hold data by now")
        return any(result in ("restored", "deleted") for _, result in done)

    def _make(self, change: ObjectChange, entry: AppliedChange) -> None:
        cluster, earlier, made = self._cluster, self._record.entries, entry.change
        self._record.save([*earlier, entry])
        try:
            if made.verb == "create":
                self._seen[change.ref] = Resource(change.ref, cluster.create(made.patch))
            elif made.verb == "patch":
                self._seen[change.ref] = _patched(cluster, change, change.patch, self._require_as_seen)[1]
            elif live := _read(cluster, change):
                self._require_removable(live)
                _delete(cluster, change, live)
            else:
                raise DeclinedError(f"{change.ref} has been deleted since lads read it. Run lads again")
        except (DeclinedError, ApiRefusal) as error:
            # It is known not to be made. Left in the record, it could undo somebody's own fix of the same field.
            if isinstance(error, DeclinedError) or error.status < 500:
                self._record.save(earlier)
            raise
        if made.verb == "replace":
            self._seen[change.ref] = Resource(change.ref, _create_again(cluster, change, made.patch))
        _replace_stuck_pods(cluster, change)

    def _prepared(self, change: ObjectChange, batch: Sequence[ObjectChange]) -> AppliedChange | None:
        """None if the cluster needs nothing."""
        if change.ref.kind == "Secret":
            raise DeclinedError("lads neither reads nor writes Secrets")
        live, context, mark = _read(self._cluster, change), self._cluster.context, self._record.file.stem
        if change.verb == "create":
            if live:
                raise DeclinedError(f"{change.ref} would be created, and it exists on '{context}' already")
            body = _marked(change, change.patch, mark)
            self._try_creating(body, batch)
            return AppliedChange(replace(change, patch=body), mark)
        if live is None:
            if change.verb == "delete":
                return None
            raise DeclinedError(f"there is no {change.ref} on '{context}'. Deploy the edited sources instead")
        if source := source_of(live):
            raise DeclinedError(f"{source}: without --apply, `lads fix --repo DIR` or `lads pr` does that")
        if is_paused(live) and "template" in change.patch.get("spec", {}):
            raise DeclinedError(f"{change.ref} is paused or is updated by hand, so the change would reach no pod")
        self._seen.setdefault(live.ref, live)
        (self._require_removable if change.removes else self._require_as_seen)(live)
        old_values = change.reverse
        if change.verb == "replace":
            old_values = patch_between(Resource(change.ref, change.patch), Resource(change.ref, change.reverse))
        if change.verb != "delete" and not holds(self._cluster, change, old_values):
            raise DeclinedError(f"in the fields to be changed, {change.ref} on '{context}' is not what the sources say")
        # Only a bound claim can be resized in place.
        is_unbound = live.kind == CLAIM and live.get("status", "phase") == "Pending"
        if is_unbound and not change.removes and "spec" in change.patch:
            body = merge_patched(_manifest_of(live), change.patch)
            change = replace(change, verb="replace", patch=body, lines=(REPLACING, *change.lines))
        if change.removes:
            return self._prepared_removal(change, live, batch)
        before, after = _effect(self._cluster, change, change.patch)
        if not (patch := patch_between(before, after)):
            raise EditError(f"the edit changes nothing in {change.ref}")
        return AppliedChange(
            replace(change, patch=patch, reverse=patch_between(after, before)), live.get("metadata", "uid")
        )

    def _prepared_removal(self, change: ObjectChange, live: Resource, batch: Sequence[ObjectChange]) -> AppliedChange:
        """Nothing is deleted until the server has said that it would take both the new object and the old again."""
        uid, marks = live.get("metadata", "uid"), live.get("metadata", "annotations", _MARK, default="")
        old = _marked(change, _manifest_of(live), f"{marks} {uid}".strip())
        new = change.patch and _marked(change, change.patch, self._record.file.stem)
        if new:
            self._try_creating(new, batch)
        try:
            self._try_creating(old, ())
        except ApiRefusal as refusal:
            raise DeclinedError(f"{change.ref} could not be brought back once deleted: {refusal.message}") from refusal
        _delete(self._cluster, change, live, dry_run=True)
        return AppliedChange(replace(change, patch=new, reverse=old), uid)

    def _try_creating(self, body: Json, batch: Sequence[ObjectChange]) -> None:
        """A taken name is the last thing that the server looks at. What it misses may be created along with this."""
        try:
            self._cluster.create(body, dry_run=True)
        except ApiRefusal as refusal:
            coming = (each.ref.name for each in batch if each.verb == "create")
            if refusal.status != _CONFLICT and not any(f'"{name}" not found' in refusal.message for name in coming):
                raise

    def _require_removable(self, live: Resource) -> None:
        if loss := _loss_with(self._cluster, live):
            raise DeclinedError(f"{live.ref} would have to be deleted, and {loss}")
        self._require_as_seen(live)

    def _require_as_seen(self, live: Resource) -> None:
        """A new status is no change. Where the server counts no generations, the content is compared."""
        seen = self._seen[live.ref]

        def agree(key: str) -> bool:
            return bool(live.get("metadata", key) and live.get("metadata", key) == seen.get("metadata", key))

        is_same = _without_status(live, live.labels) == _without_status(seen, seen.labels)
        if not (agree("uid") and (agree("generation") or agree("resourceVersion") or is_same)):
            raise DeclinedError(f"{live.ref} has changed since lads read it. Run lads again")


def _without_status(item: Resource, metadata: Json) -> Json:
    return {key: value for key, value in item.body.items() if key != "status"} | {"metadata": metadata}


def _marked(change: ObjectChange, body: Json, mark: str) -> Json:
    place = {"namespace": change.ref.namespace} if change.ref.namespace else {}
    return dict(merge_patched(body, {"metadata": place | {"annotations": {_MARK: mark}}}))


def _manifest_of(live: Resource) -> Json:
    """What creates the object again: all but what the server keeps track of."""
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    metadata = {key: value for key, value in live.map("metadata").items() if key in kept}
    body = copy.deepcopy(_without_status(live, metadata))
    if live.kind == "Job" and not live.get("spec", "manualSelector"):
        body["spec"].pop("selector", None)
        for holder in (body, body["spec"]["template"]):
            for label in ("controller-uid", "batch.kubernetes.io/controller-uid"):
                lookup(holder, ("metadata", "labels"), {}).pop(label, None)
    return body


def take_back(cluster: Cluster, record: UndoRecord, keep: int = 0) -> list[tuple[AppliedChange, str]]:
    """Undoes all but the first `keep` entries, and says what became of each. It is safe after a kill, and twice."""
    done, entries = [], record.entries[keep:]
    for entry in (entries[index] for index in undo_order([each.change for each in entries])):
        done.append((entry, _undone(cluster, entry)))
        record.save([each for each in record.entries if each is not entry])
    return done


def _undone(cluster: Cluster, entry: AppliedChange) -> str:
    change, live = entry.change, _read(cluster, entry.change)
    if live is None or live.get("metadata", "deletionTimestamp"):
        if not change.removes:
            return "gone"
        _create_again(cluster, change, change.reverse)
        return "restored"

    def still_ours(_: Resource) -> None:
        if not holds(cluster, change, change.patch):
            raise DeclinedError(
                f"the fields that lads set in {change.ref} have been changed since, so they are left alone"
            )

    names = (live.get("metadata", "uid"), *live.get("metadata", "annotations", _MARK, default="").split())
    if change.removes and entry.uid in names:
        return "unchanged"
    if (lookup(change.patch, ("metadata", "annotations", _MARK)) if change.removes else entry.uid) not in names:
        return "gone"
    if change.verb == "patch":
        if holds(cluster, change, change.reverse):
            return "unchanged"
        _patched(cluster, change, change.reverse, still_ours)
        _replace_stuck_pods(cluster, change)
        return "restored"
    if _loss_with(cluster, live):
        return "kept"
    if change.verb == "create":
        _delete(cluster, change, live)
        return "deleted"
    still_ours(live)
    _delete(cluster, change, live)
    _create_again(cluster, change, change.reverse)
    return "restored"


def _address(change: ObjectChange) -> tuple[str, str, str, str]:
    return change.api_version, change.ref.kind, change.ref.name, change.ref.namespace


def _read(cluster: Cluster, change: ObjectChange) -> Resource | None:
    body = cluster.get(*_address(change))
    return Resource(change.ref, body) if body else None


def _patched(
    cluster: Cluster, change: ObjectChange, patch: Json, guard: Callable[[Resource], object], *, dry_run: bool = False
) -> tuple[Resource, Resource]:
    """The object before and after. The server takes the patch only on the very version that `guard` has passed."""
    ref = change.ref
    for _ in range(_TRIES):
        live = _read(cluster, change)
        if live is None:
            raise DeclinedError(f"there is no {ref} on '{cluster.context}'")
        guard(live)
        version = {"resourceVersion": live.get("metadata", "resourceVersion")}
        pinned = patch | {"metadata": patch.get("metadata", {}) | version}
        with ignoring(_CONFLICT):  # a controller's report of status makes a new version too
            body = cluster.patch(*_address(change), pinned, style=change.style, dry_run=dry_run)
            return live, Resource(ref, body)
    raise DeclinedError(f"{ref} keeps changing")


def _effect(cluster: Cluster, change: ObjectChange, patch: Json) -> tuple[Resource, Resource]:
    """The live object without and with the patch, as the server would store it, less what the server keeps track of."""
    before, after = _patched(cluster, change, patch, lambda _: None, dry_run=True)
    return _written(before, patch), _written(after, patch)


def holds(cluster: Cluster, change: ObjectChange, patch: Json) -> bool:
    """Whether the live object already says what the patch says. The server knows its own defaults and units."""
    try:
        return not patch_between(*_effect(cluster, change, patch))
    except ApiRefusal as refusal:
        if _is_invalid(refusal):
            return False
        raise


def _is_invalid(refusal: ApiRefusal) -> bool:
    """Whether the content was refused, and not the user. A patch of a wrong shape gets a 500."""
    is_policy = refusal.status == 403 and "cannot " not in refusal.message
    return refusal.status in (400, 422) or is_policy or (refusal.status == 500 and "webhook" not in refusal.message)


def _loss_with(cluster: Cluster, live: Resource) -> str:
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


def _delete(cluster: Cluster, change: ObjectChange, live: Resource, *, dry_run: bool = False) -> None:
    """Only that very object, and a claim only as it was read: it could be bound at any moment."""
    pinned = ("uid", "resourceVersion") if live.kind == CLAIM else ("uid",)
    cluster.delete(*_address(change), dry_run=dry_run, preconditions={key: live.get("metadata", key) for key in pinned})


def _create_again(cluster: Cluster, change: ObjectChange, body: Json) -> Json:
    """Waits until the deleted object has given up its name."""
    ends = time.monotonic() + _LEAVING_SECONDS
    while (live := _read(cluster, change)) and live.get("metadata", "deletionTimestamp"):
        if time.monotonic() > ends:
            raise ServiceError(f"{change.ref} is still being deleted after {_LEAVING_SECONDS} s")
        time.sleep(0.3)
    return cluster.create(body)


def _replace_stuck_pods(cluster: Cluster, change: ObjectChange) -> None:
    if not may_leave_stuck_pods(change):
        return
    ends = time.monotonic() + _NOTICE_SECONDS
    while (live := _read(cluster, change)) and time.monotonic() < ends:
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
    return Resource(item.ref, _without_status(item, metadata))
