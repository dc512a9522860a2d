"""Writes to the `--apply` cluster. Each is checked, dry-run, shown, agreed to and recorded before it is made."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from lads._clients.cluster import ApiRefusal, Cluster
from lads._deliver.apply.fields import (
    CONFLICT,
    DeclinedError,
    create_again,
    delete,
    effect,
    holds,
    is_invalid,
    loss_with,
    patched,
    read,
    replace_stuck_pods,
)
from lads._deliver.apply.managers import source_of
from lads._deliver.apply.patches import patch_between
from lads._deliver.apply.planning import CLAIM, REPLACING, is_held
from lads._deliver.apply.records import Entry, Record
from lads._deliver.apply.undoing import MARK, take_back
from lads._values.edits import ObjectChange
from lads._values.errors import EditError, LadsError, ServiceError
from lads._values.objects import Json, Resource, lookup

Confirm = Callable[[Sequence[ObjectChange]], bool]


class Writer(Protocol):
    def write(self, changes: Sequence[ObjectChange]) -> None:
        """Raises EditError if the server refuses the content, and DeclinedError if it must not be written."""

    def roll_back(self) -> bool:
        """Takes back what the last `write` did, even if it did only a part. False if it did nothing."""


class ClusterWriter:
    """`seen` are the live objects that the diagnosis went by."""

    def __init__(self, cluster: Cluster, record: Record, seen: Sequence[Resource], confirm: Confirm) -> None:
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
            if is_invalid(refusal):
                raise EditError(f"the API server refuses it: {refusal.message}") from refusal
            raise

    def roll_back(self) -> bool:
        try:
            done = take_back(self._cluster, self._record, self._kept)
            restored = (read(self._cluster, entry.change) for entry, result in done if result == "restored")
            self._seen |= {live.ref: live for live in restored if live}
        except LadsError as error:
            cure = f"lads undo --apply {self._cluster.context}"
            raise ServiceError(f"the change could not be rolled back: {error}. To try again: {cure}") from error
        if kept := ", ".join(str(entry.change.ref) for entry, result in done if result == "kept"):
            raise ServiceError(f"the change was rolled back, but {kept} stays as lads made it: it may hold data by now")
        return any(result in ("restored", "deleted") for _, result in done)

    def _make(self, change: ObjectChange, entry: Entry) -> None:
        cluster, earlier, made = self._cluster, self._record.entries, entry.change
        self._record.save([*earlier, entry])
        try:
            if made.verb == "create":
                self._seen[change.ref] = Resource(change.ref, cluster.create(made.patch))
            elif made.verb == "patch":
                self._seen[change.ref] = patched(cluster, change, change.patch, self._require_as_seen)[1]
            elif live := read(cluster, change):
                self._require_removable(live)
                delete(cluster, change, live)
            else:
                raise DeclinedError(f"{change.ref} has been deleted since lads read it. Run lads again")
        except (DeclinedError, ApiRefusal) as error:
            # It is known not to be made. Left in the record, it could undo somebody's own fix of the same field.
            if isinstance(error, DeclinedError) or error.status < 500:
                self._record.save(earlier)
            raise
        if made.verb == "replace":
            self._seen[change.ref] = Resource(change.ref, create_again(cluster, change, made.patch))
        replace_stuck_pods(cluster, change)

    def _prepared(self, change: ObjectChange, batch: Sequence[ObjectChange]) -> Entry | None:
        """None if the cluster needs nothing."""
        if change.ref.kind == "Secret":
            raise DeclinedError("lads neither reads nor writes Secrets")
        live, context, mark = read(self._cluster, change), self._cluster.context, self._record.file.stem
        if change.verb == "create":
            if live:
                raise DeclinedError(f"{change.ref} would be created, and it exists on '{context}' already")
            body = _marked(change, change.patch, mark)
            self._try_creating(body, batch)
            return Entry(replace(change, patch=body), mark)
        if live is None:
            if change.verb == "delete":
                return None
            raise DeclinedError(f"there is no {change.ref} on '{context}'. Deploy the edited sources instead")
        if source := source_of(live):
            raise DeclinedError(f"{source}: without --apply, `lads fix --repo DIR` or `lads pr` does that")
        if is_held(live) and "template" in change.patch.get("spec", {}):
            raise DeclinedError(f"{change.ref} is paused or is updated by hand, so the change would reach no pod")
        self._seen.setdefault(live.ref, live)
        (self._require_removable if change.removes else self._require_as_seen)(live)
        old_values = change.reverse
        if change.verb == "replace":
            old_values = patch_between(Resource(change.ref, change.patch), Resource(change.ref, change.reverse))
        if change.verb != "delete" and not holds(self._cluster, change, old_values):
            raise DeclinedError(f"in the fields to be changed, {change.ref} on '{context}' is not what the sources say")
        # Only a bound claim can be resized in place.
        if (
            live.kind == CLAIM
            and live.get("status", "phase") == "Pending"
            and not change.removes
            and "spec" in change.patch
        ):
            body = _merged(_manifest_of(live), change.patch)
            change = replace(change, verb="replace", patch=body, lines=(REPLACING, *change.lines))
        if change.removes:
            return self._prepared_removal(change, live, batch)
        before, after = effect(self._cluster, change, change.patch)
        if not (patch := patch_between(before, after)):
            raise EditError(f"the edit changes nothing in {change.ref}")
        return Entry(replace(change, patch=patch, reverse=patch_between(after, before)), live.get("metadata", "uid"))

    def _prepared_removal(self, change: ObjectChange, live: Resource, batch: Sequence[ObjectChange]) -> Entry:
        """Nothing is deleted until the server has said that it would take both the new object and the old again."""
        uid, marks = live.get("metadata", "uid"), live.get("metadata", "annotations", MARK, default="")
        old = _marked(change, _manifest_of(live), f"{marks} {uid}".strip())
        new = change.patch and _marked(change, change.patch, self._record.file.stem)
        if new:
            self._try_creating(new, batch)
        try:
            self._try_creating(old, ())
        except ApiRefusal as refusal:
            raise DeclinedError(f"{change.ref} could not be brought back once deleted: {refusal.message}") from refusal
        delete(self._cluster, change, live, dry_run=True)
        return Entry(replace(change, patch=new, reverse=old), uid)

    def _try_creating(self, body: Json, batch: Sequence[ObjectChange]) -> None:
        """A taken name is the last thing that the server looks at. What it misses may be created along with this."""
        try:
            self._cluster.create(body, dry_run=True)
        except ApiRefusal as refusal:
            is_coming = any(
                each.verb == "create" and f'"{each.ref.name}" not found' in refusal.message for each in batch
            )
            if refusal.status != CONFLICT and not is_coming:
                raise

    def _require_removable(self, live: Resource) -> None:
        if loss := loss_with(self._cluster, live):
            raise DeclinedError(f"{live.ref} would have to be deleted, and {loss}")
        self._require_as_seen(live)

    def _require_as_seen(self, live: Resource) -> None:
        """A new status is no change. Where the server counts no generations, the content is compared."""
        seen = self._seen[live.ref]

        def agree(key: str) -> bool:
            return bool(live.get("metadata", key) and live.get("metadata", key) == seen.get("metadata", key))

        if not (agree("uid") and (agree("generation") or agree("resourceVersion") or _content(live) == _content(seen))):
            raise DeclinedError(f"{live.ref} has changed since lads read it. Run lads again")


def _content(item: Resource) -> Json:
    return {key: value for key, value in item.body.items() if key != "status"} | {"metadata": item.labels}


def _marked(change: ObjectChange, body: Json, mark: str) -> Json:
    place = {"namespace": change.ref.namespace} if change.ref.namespace else {}
    return _merged(body, {"metadata": place | {"annotations": {MARK: mark}}})


def _merged(body: Json, patch: Json) -> Json:
    """A JSON merge patch, made here."""
    inner = {key: _merged(body.get(key) or {}, value) for key, value in patch.items() if isinstance(value, dict)}
    return {key: value for key, value in (body | patch | inner).items() if value is not None}


def _manifest_of(live: Resource) -> Json:
    """What creates the object again: all but what the server keeps track of."""
    body = copy.deepcopy({key: value for key, value in live.body.items() if key != "status"})
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    body["metadata"] = {key: value for key, value in body["metadata"].items() if key in kept}
    if live.kind == "Job" and not live.get("spec", "manualSelector"):
        body["spec"].pop("selector", None)
        for holder in (body, body["spec"]["template"]):
            for label in ("controller-uid", "batch.kubernetes.io/controller-uid"):
                lookup(holder, ("metadata", "labels"), {}).pop(label, None)
    return body
