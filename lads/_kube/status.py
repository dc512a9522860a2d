"""What a cluster reports: any object's conditions, events, a pod's status, and the part of a log that is its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from lads._values.incidents import Event, Evidence, Symptom, SymptomCode
from lads._values.objects import Json, Ref, Resource, leaves, lookup

_GOOD = {
    "Accepted", "Admitted", "Attached", "Available", "Complete", "Established", "Healthy", "Programmed", "Ready",
    "Reconciled", "Released", "ResolvedRefs", "Succeeded", "Synced", "Valid",
}  # fmt: skip
_BAD_ENDINGS = ("Conflicted", "Degraded", "Denied", "Error", "Failed", "Failure", "InvalidSpec", "Stalled")
# Where controllers that keep no conditions say the same in a word.
_WORDS = (("health", "status"), ("operationState", "phase"), ("phase",), ("state",))
_GOOD_WORDS = {"active", "available", "bound", "healthy", "ready", "running", "succeeded"}
_BAD_WORDS = {"degraded", "error", "errored", "failed", "invalid", "missing"}
_DEPTH = 3

_LAST_SEEN = (
    ("series", "lastObservedTime"),
    ("lastTimestamp",),
    ("deprecatedLastTimestamp",),
    ("eventTime",),
    ("metadata", "creationTimestamp"),
)
_CLOCKS = {"lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "startedAt", "finishedAt", "lastScheduleTime"}

_WAITING: dict[str, SymptomCode] = {
    "ErrImagePull": "image-pull",
    "ImagePullBackOff": "image-pull",
    "InvalidImageName": "image-pull",
    "ErrImageNeverPull": "image-pull",
    "CreateContainerConfigError": "container-config",
    "CreateContainerError": "start-failed",
    "RunContainerError": "start-failed",
}
_SETTLED_SECONDS = 3600
# The kubelet reports these while its caches fill, on pods that then start normally.
_PASSING_MOUNT_ERRORS = ("failed to sync", "failed to fetch token", "not registered")

_METHOD = r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE)"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PLAIN_PATH = r"[\w/.-]*+"
# The common log format ends with the size. What other formats add to it is mostly the request's headers.
_ACCESS_LINE = re.compile(rf'(?P<start>"{_METHOD} {_PLAIN_PATH})(?:[^"\\]|\\.)*"(?P<answer> \d{{3}}\b(?: [\d-]+)?).*')
_REQUEST_LINE = re.compile(rf'(?P<start>\b{_METHOD} /{_PLAIN_PATH})[^\s"]+')
_HEADER = re.compile(
    rf"""(?P<key>(?:user[_. -]?agent|\bua|\bagent|referr?er|cookie|forwarded[_-]for|query(?:_?string)?(?=\W+\?))"""
    rf"""["']?\s*[:=]\s*)\[?(?:{_QUOTED}|'[^']*'|.*)""",
    re.IGNORECASE,
)
_PROBE = "kube-probe/"


@dataclass(frozen=True)
class Condition:
    """`is_good` is None while the controller does not know. `is_current` is false if it judged an older spec."""

    text: str
    is_good: bool | None
    is_current: bool = True
    since: str = ""


def condition(item: Resource, kind: str, status: str = "True") -> Json | None:
    listed = (found for _, found in item.items("status", "conditions"))
    return next((found for found in listed if found.get("type") == kind and found.get("status") == status), None)


def conditions(item: Resource) -> list[Condition]:
    """Those that bear on its health, nested ones too, such as a route's for each of its parents."""
    status, is_current = item.map("status"), is_observed(item, item.get("status", "observedGeneration"))
    found = [
        each for written in _written_conditions(status, _DEPTH) if (each := _read_condition(item, written, is_current))
    ]
    for path in _WORDS:
        word = str(lookup(status, path)).lower()
        if word in _GOOD_WORDS | _BAD_WORDS:
            why = lookup(status, (*path[:-1], "message")) or lookup(status, (*path[:-1], "reason"))
            text = f"its {'.'.join(path)} is {lookup(status, path)}" + (f": {why}" if why else "")
            found.append(Condition(text, word in _GOOD_WORDS, is_current))
    return found


def failing(item: Resource) -> list[Condition]:
    """Nothing for an object that was stopped on purpose."""
    is_stopped = item.get("spec", "suspend") is True or item.get("spec", "paused") is True or condition(item, "Paused")
    return [] if is_stopped else [each for each in conditions(item) if each.is_good is False]


def is_observed(item: Resource, observed: object) -> bool:
    """Flux keeps -1 there until its first success, and Argo Rollouts keeps the number as text."""
    generation = item.get("metadata", "generation")
    return not (isinstance(generation, int) and str(observed).isdigit() and int(str(observed)) < generation)


def _written_conditions(status: Any, depth: int) -> Iterator[Json]:
    for key, value in status.items() if isinstance(status, dict) and depth else ():
        for each in value if isinstance(value, list) else [value]:
            if key == "conditions" and isinstance(each, dict):
                yield each
            elif key != "history":
                yield from _written_conditions(each, depth - 1)


def _read_condition(item: Resource, written: Json, is_current: bool) -> Condition | None:
    # Argo CD lists only the conditions that hold, and gives them no status.
    kind, status, reason = str(written.get("type")), str(written.get("status", "True")), written.get("reason")
    is_good: bool | None
    if kind in _GOOD:
        is_good = {"True": True, "False": False}.get(status)
    elif (kind.endswith(_BAD_ENDINGS) and status == "True") or reason == "ProgressDeadlineExceeded":
        is_good = False
    else:
        return None
    text = f"{kind} is {status}" + (f" ({reason})" if reason else "")
    text += f": {written['message']}" if written.get("message") else ""
    is_current = is_observed(item, written["observedGeneration"]) if "observedGeneration" in written else is_current
    return Condition(text, is_good, is_current, str(written.get("lastTransitionTime") or ""))


def read_event(body: Json, default_namespace: str = "default") -> Event:
    """Of either API version."""
    subject = body.get("involvedObject") or body.get("regarding")
    namespace = lookup(subject, ("namespace",)) or lookup(body, ("metadata", "namespace")) or default_namespace
    count = lookup(body, ("series", "count")) or body.get("count") or body.get("deprecatedCount")
    return Event(
        about=Ref.scoped(str(lookup(subject, ("kind",), "")), str(lookup(subject, ("name",), "")), str(namespace)),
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


def is_pod_up(pod: Resource) -> bool:
    return pod.get("status", "phase") == "Succeeded" or bool(condition(pod, "Ready"))


def pod_symptoms(pod: Resource, root: Ref, events: Sequence[Event], now: float) -> Iterator[Symptom]:
    """What is wrong with it now. `events` are its own, oldest first."""
    if pod.get("status", "phase") == "Succeeded" or pod.get("metadata", "deletionTimestamp"):
        return
    if pod.get("status", "reason") == "Evicted":
        yield Symptom(root, "evicted", str(pod.get("status", "message") or "evicted"), pod=pod.name)
    elif unscheduled := condition(pod, "PodScheduled", "False"):
        message = unscheduled.get("message") or _last_message(events, "FailedScheduling") or "no node was found"
        yield Symptom(root, "unschedulable", str(message).split(" preemption:")[0], pod=pod.name)
    elif found := [each for status in statuses(pod) if (each := _container_symptom(pod, root, status, events, now))]:
        yield from found
    elif not condition(pod, "Ready") and pod.get("status", "phase"):
        yield _unready(pod, root, events)


def statuses(pod: Resource) -> list[Json]:
    """Of the init containers, then of the main ones."""
    return [each for key in ("initContainerStatuses", "containerStatuses") for _, each in pod.items("status", key)]


def last_exit(status: Json) -> Json:
    return lookup(status, ("state", "terminated")) or lookup(status, ("lastState", "terminated")) or {}


def lifetime(ending: Json) -> float:
    """A container that never started has a start in 1970."""
    started, finished = seconds(ending.get("startedAt")), seconds(ending.get("finishedAt"))
    return finished - started if started and finished else 0


def lingering(pod: Resource) -> list[str]:
    """The containers that run on in a pod where another has finished its work."""
    states = {str(each.get("name")): each.get("state") for _, each in pod.items("status", "containerStatuses")}
    has_finished = any(lookup(state, ("terminated", "exitCode")) == 0 for state in states.values())
    return [name for name, state in states.items() if has_finished and lookup(state, ("running",)) is not None]


def _last_message(events: Sequence[Event], reason: str, holding: str = "") -> str:
    return next((each.message for each in reversed(events) if each.reason == reason and holding in each.message), "")


def _unready(pod: Resource, root: Ref, events: Sequence[Event]) -> Symptom:
    running = [status for status in statuses(pod) if lookup(status, ("state", "running")) is not None]
    mounts = (event.message for event in events if event.reason in ("FailedMount", "FailedAttachVolume"))
    lasting = [message for message in mounts if not any(passing in message for passing in _PASSING_MOUNT_ERRORS)]
    if lasting and not running:
        return Symptom(root, "mount-failed", lasting[-1], pod=pod.name)
    name = next((str(status.get("name")) for status in running if not status.get("ready")), "")
    if any(status.get("name") == name for _, status in pod.items("status", "initContainerStatuses")):
        return Symptom(root, "not-ready", f"init container {name} does not finish", name, pod.name)
    detail = (
        _last_message(events, "Unhealthy", "Readiness")
        or _last_message(events, "Unhealthy")
        or _last_message(events, "FailedCreatePodSandBox")
        or pod.get("status", "message")
        or f"the pod is {pod.get('status', 'phase')} and not Ready"
    )
    return Symptom(root, "not-ready", detail, name, pod.name)


def _container_symptom(pod: Resource, root: Ref, status: Json, events: Sequence[Event], now: float) -> Symptom | None:
    name = str(status.get("name"))
    reason = lookup(status, ("state", "waiting", "reason"))
    if code := _WAITING.get(str(reason)):
        pull_error = _last_message(events, "Failed", "Failed to pull") if code == "image-pull" else ""
        detail = pull_error or lookup(status, ("state", "waiting", "message")) or _last_message(events, "Failed")
        return Symptom(root, code, str(detail or reason), name, pod.name)

    stopped = lookup(status, ("state", "terminated"))
    ended = last_exit(status)
    if not ended:
        return Symptom(root, "crashing", reason, name, pod.name) if reason == "CrashLoopBackOff" else None
    is_init = any(other is status for _, other in pod.items("status", "initContainerStatuses"))
    runs_once = is_init or pod.get("spec", "restartPolicy") in ("Never", "OnFailure")
    if stopped and runs_once and ended.get("exitCode") == 0:
        return None
    code, detail = _cause_of_exit(name, ended, events)
    started = seconds(lookup(status, ("state", "running", "startedAt")))
    if started is None:
        return Symptom(root, code, detail, name, pod.name)

    last_run = lifetime(ended)
    if not status.get("ready"):
        outlived = now - started > max(2 * last_run, 60)
        return None if outlived else Symptom(root, code, detail, name, pod.name)
    repeated = code != "crashing" or lookup(status, ("restartCount",), 0) >= 2
    if repeated and now - started <= min(last_run, _SETTLED_SECONDS):
        return Symptom(root, code, detail, name, pod.name, doubtful=True)
    return None


def _cause_of_exit(name: str, ended: Json, events: Sequence[Event]) -> tuple[SymptomCode, str]:
    if ended.get("reason") == "OOMKilled":
        return "out-of-memory", f"container {name} was OOMKilled"
    if ended.get("reason") in ("StartError", "ContainerCannotRun"):
        return "start-failed", str(ended.get("message") or _last_message(events, "Failed"))
    for probe in ("Liveness", "Startup"):
        if killing := _last_message(events, "Killing", f"Container {name} failed {probe.lower()} probe"):
            return "liveness-killed", _last_message(events, "Unhealthy", probe) or killing
    if hook := _last_message(events, "FailedPostStartHook"):
        return "crashing", hook
    return "crashing", f"container {name} exits with code {ended.get('exitCode')}"


def without_visitors_words(line: str) -> str:
    """A server's log quotes what its visitors sent. Anyone can choose those words, so no rule may read them.

    A request keeps its method, the plain start of its path, and its status. A probe stays known as one.
    """
    own = _ACCESS_LINE.sub(r'\g<start>"\g<answer>', line)
    own = _HEADER.sub(r'\g<key>""', _REQUEST_LINE.sub(r"\g<start>", own))
    return f"{own} {_PROBE}" if _PROBE in line and _PROBE not in own else own


def is_probe(line: str) -> bool:
    return _PROBE in line
