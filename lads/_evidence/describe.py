"""What `kubectl describe` and `kubectl get` print for people, read back."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from lads._values.incidents import Event
from lads._values.objects import Json, Ref, Resource

_EVENT = re.compile(r"^\s+(Normal|Warning)\s+(\w+)\s+\S+(?: \(x(\d+) over \S+\))?\s+\S+\s+(.+)$", re.MULTILINE)
_STATE = re.compile(r"^    (State|Last State): +(\w+)\n((?:      .*\n)*)", re.MULTILINE)
_HEAD = re.compile(r"Name: +(\S+) *\n(?:Labels: .*\n(?: .*\n)*)?Namespace: +(\S+)")
_COLUMNS = re.compile(r"(?:NAME|NAMESPACE|LAST SEEN)(?:\s{2,}|\t)[A-Z][A-Z()\s-]*")
_GAP = re.compile(r" *\t\s*| {2,}")
# Of a built-in object, `kubectl describe` does not print the kind. The first of these headings gives it away.
_HEADINGS = {
    "StrategyType": "Deployment",
    "Volume Claims": "StatefulSet",
    "Desired Number of Nodes Scheduled": "DaemonSet",
    "Schedule": "CronJob",
    "Parallelism": "Job",
    "Session Affinity": "Service",
    "Ingress Class": "Ingress",
    "Used By": "PersistentVolumeClaim",
    "Min replicas": "HorizontalPodAutoscaler",
    "Containers": "Pod",
}


def tables(text: str) -> Iterator[dict[str, str]]:
    """Each row that has all its cells, by their headings."""
    columns: list[str] = []
    for line in map(str.strip, text.split("\n")):
        if not line or _COLUMNS.fullmatch(line):
            columns = _GAP.split(line) if line else []
        elif columns and len(cells := _GAP.split(line, len(columns) - 1)) == len(columns):
            yield dict(zip(columns, cells, strict=True))


def described_objects(text: str) -> Iterator[tuple[str, Ref | None]]:
    """The namespace of each, and the object itself if its kind shows."""
    for block in re.split(r"^(?=Name: )", text, flags=re.MULTILINE):
        if head := _HEAD.match(block):
            kinds = (kind for heading, kind in _HEADINGS.items() if f"\n{heading}:" in block)
            kind = _value(block, "Kind") or next(kinds, "")
            yield head[2], Ref(kind, head[1], head[2]) if kind.isalnum() else None


def described_pods(text: str, namespace: str) -> Iterator[tuple[Resource, list[Event]]]:
    text = "".join(f"{line.rstrip()}\n" for line in text.split("\n"))  # a terminal pads what is copied from it
    for block in re.split(r"^(?=Name: )", text, flags=re.MULTILINE):
        if _value(block, "Status") and re.search(r"^Containers:", block, re.MULTILINE):
            pod = Resource.of(_pod(block), namespace)
            rows = _EVENT.findall(_section(block, "Events"))
            yield (
                pod,
                [
                    Event(pod.ref, reason, message, kind == "Warning", count=int(count or 1))
                    for kind, reason, count, message in rows
                ],
            )


def _value(text: str, key: str, indent: str = "") -> str:
    match = re.search(rf"^{indent}{key}: +(.*)$", text, re.MULTILINE)
    return match[1].strip() if match else ""


def _section(block: str, title: str) -> str:
    match = re.search(rf"^{title}:.*\n(?:[ \t].*\n)*", block, re.MULTILINE)
    return match[0] if match else ""


def _pod(block: str) -> Json:
    kind, _, name = _value(block, "Controlled By").partition("/")
    conditions = re.findall(r"^  (\w+) +(True|False)", _section(block, "Conditions"), re.MULTILINE)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": _value(block, "Name"),
            "namespace": _value(block, "Namespace"),
            "labels": dict(re.findall(r"(\S+?)=(\S*)", _section(block, "Labels"))),
            "ownerReferences": [{"kind": kind, "name": name}] if name else [],
        },
        "spec": {"restartPolicy": "Never"} if kind == "Job" else {},
        "status": {
            "phase": _value(block, "Status"),
            "reason": _value(block, "Reason"),
            "message": _value(block, "Message"),
            "conditions": [{"type": condition, "status": status} for condition, status in conditions],
            "initContainerStatuses": _statuses(_section(block, "Init Containers")),
            "containerStatuses": _statuses(_section(block, "Containers")),
        },
    }


def _statuses(section: str) -> list[Json]:
    statuses = []
    for name, body in re.findall(r"^  (\S+):\n((?:   .*\n)*)", section, re.MULTILINE):
        restarts = _value(body, "Restart Count", "    ")
        status: Json = {
            "name": name,
            "ready": _value(body, "Ready", "    ") == "True",
            "restartCount": int(restarts) if restarts.isdigit() else 0,
        }
        for title, state, details in _STATE.findall(body):
            status["state" if title == "State" else "lastState"] = {state.lower(): _state(details)}
        statuses.append(status)
    return statuses


def _state(details: str) -> Json:
    def time(key: str) -> str | None:
        try:
            return parsedate_to_datetime(_value(details, key, " +")).isoformat()
        except ValueError:
            return None

    code = _value(details, "Exit Code", " +")
    return {
        "reason": _value(details, "Reason", " +"),
        "message": _value(details, "Message", " +"),
        "exitCode": int(code) if code.isdigit() else None,
        "startedAt": time("Started"),
        "finishedAt": time("Finished"),
    }
