"""Taking recorded changes back. It is safe to run twice, or after a run that was killed at any point."""

from lads._clients.cluster import Cluster
from lads._deliver.apply.fields import (
    DeclinedError,
    create_again,
    delete,
    holds,
    loss_with,
    patched,
    read,
    replace_stuck_pods,
)
from lads._deliver.apply.planning import undo_order
from lads._deliver.apply.records import Entry, Record
from lads._values.objects import Resource, lookup

MARK = "lads.dev/applied"
"""The annotation on an object that lads created. On one that it brought back, it lists the UIDs that it stands for."""


def take_back(cluster: Cluster, record: Record, keep: int = 0) -> list[tuple[Entry, str]]:
    """Undoes all but the first `keep` entries, and says what became of each."""
    done, entries = [], record.entries[keep:]
    for entry in (entries[index] for index in undo_order([each.change for each in entries])):
        done.append((entry, _undone(cluster, entry)))
        record.save([each for each in record.entries if each is not entry])
    return done


def _undone(cluster: Cluster, entry: Entry) -> str:
    change, live = entry.change, read(cluster, entry.change)
    if live is None or live.get("metadata", "deletionTimestamp"):
        if not change.removes:
            return "gone"
        create_again(cluster, change, change.reverse)
        return "restored"

    def still_ours(_: Resource) -> None:
        if not holds(cluster, change, change.patch):
            raise DeclinedError(
                f"the fields that lads set in {change.ref} have been changed since, so they are left alone"
            )

    names = (live.get("metadata", "uid"), *live.get("metadata", "annotations", MARK, default="").split())
    if change.removes and entry.uid in names:
        return "unchanged"
    if (lookup(change.patch, ("metadata", "annotations", MARK)) if change.removes else entry.uid) not in names:
        return "gone"
    if change.verb == "patch":
        if holds(cluster, change, change.reverse):
            return "unchanged"
        patched(cluster, change, change.reverse, still_ours)
        replace_stuck_pods(cluster, change)
        return "restored"
    if loss_with(cluster, live):
        return "kept"
    if change.verb == "create":
        delete(cluster, change, live)
        return "deleted"
    still_ours(live)
    delete(cluster, change, live)
    create_again(cluster, change, change.reverse)
    return "restored"
