"""Events of both API versions, and the clock that evidence carries."""

from datetime import UTC, datetime

from lads._values.incidents import Event, Evidence
from lads._values.objects import CLUSTER_SCOPED, Ref
from lads._values.paths import Json, leaves, lookup

_LAST_SEEN = (
    ("series", "lastObservedTime"),
    ("lastTimestamp",),
    ("deprecatedLastTimestamp",),
    ("eventTime",),
    ("metadata", "creationTimestamp"),
)
_CLOCKS = {"lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "startedAt", "finishedAt", "lastScheduleTime"}


def read_event(body: Json, default_namespace: str = "default") -> Event:
    subject = body.get("involvedObject") or body.get("regarding")
    kind = str(lookup(subject, ("kind",), ""))
    namespace = lookup(subject, ("namespace",)) or lookup(body, ("metadata", "namespace")) or default_namespace
    count = lookup(body, ("series", "count")) or body.get("count") or body.get("deprecatedCount")
    return Event(
        about=Ref(kind, str(lookup(subject, ("name",), "")), "" if kind in CLUSTER_SCOPED else str(namespace)),
        reason=str(body.get("reason") or ""),
        message=str(body.get("message") or body.get("note") or "").strip(),
        warning=str(body.get("type")).lower() != "normal",
        last_seen=next((str(stamp) for path in _LAST_SEEN if (stamp := lookup(body, path))), ""),
        count=count if isinstance(count, int) else 1,
    )


def seconds(stamp: object) -> float | None:
    """An RFC 3339 time as Unix seconds."""
    try:
        moment = datetime.fromisoformat(str(stamp))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def latest_time(evidence: Evidence) -> float:
    """Evidence does not say when it was collected, only that it was no earlier than this."""
    stamps = [event.last_seen for event in evidence.events]
    for item in evidence.objects:
        stamps += [value for path, value in leaves(item.map("status")) if path and path[-1] in _CLOCKS]
    return max(filter(None, map(seconds, set(map(str, stamps)))), default=0.0)
