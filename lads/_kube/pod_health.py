"""What one pod's status, with its events, says is wrong with it now."""

from collections.abc import Iterator, Sequence

from lads._kube.events import seconds
from lads._values.checks import Symptom, SymptomCode
from lads._values.incidents import Event
from lads._values.objects import Ref, Resource
from lads._values.paths import Json, lookup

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


def pod_symptoms(pod: Resource, root: Ref, events: Sequence[Event], now: float) -> Iterator[Symptom]:
    """`events` are the pod's own, oldest first."""
    if pod.get("status", "phase") == "Succeeded" or pod.get("metadata", "deletionTimestamp"):
        return
    conditions = {condition.get("type"): condition for _, condition in pod.items("status", "conditions")}
    statuses = [
        status for key in ("initContainerStatuses", "containerStatuses") for _, status in pod.items("status", key)
    ]
    if pod.get("status", "reason") == "Evicted":
        yield Symptom(root, "evicted", str(pod.get("status", "message") or "evicted"), pod=pod.name)
    elif lookup(conditions, ("PodScheduled", "status")) == "False":
        message = conditions["PodScheduled"].get("message") or _last(events, "FailedScheduling")
        yield Symptom(root, "unschedulable", str(message or "no node was found").split(" preemption:")[0], pod=pod.name)
    elif found := [symptom for status in statuses if (symptom := _container_symptom(pod, root, status, events, now))]:
        yield from found
    elif lookup(conditions, ("Ready", "status")) != "True" and pod.get("status", "phase"):
        yield _unready(pod, root, statuses, events)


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


def _last(events: Sequence[Event], reason: str, holding: str = "") -> str:
    return next(
        (event.message for event in reversed(events) if event.reason == reason and holding in event.message), ""
    )


def _unready(pod: Resource, root: Ref, statuses: Sequence[Json], events: Sequence[Event]) -> Symptom:
    running = [status for status in statuses if lookup(status, ("state", "running")) is not None]
    mount_errors = [
        event.message
        for event in events
        if event.reason in ("FailedMount", "FailedAttachVolume")
        and not any(passing in event.message for passing in _PASSING_MOUNT_ERRORS)
    ]
    if mount_errors and not running:
        return Symptom(root, "mount-failed", mount_errors[-1], pod=pod.name)
    name = next((str(status.get("name")) for status in running if not status.get("ready")), "")
    is_init = any(status.get("name") == name for _, status in pod.items("status", "initContainerStatuses"))
    detail = (
        _last(events, "Unhealthy", "Readiness") or _last(events, "Unhealthy") or _last(events, "FailedCreatePodSandBox")
    )
    fallback = pod.get("status", "message") or f"the pod is {pod.get('status', 'phase')} and not Ready"
    return Symptom(
        root, "not-ready", f"init container {name} does not finish" if is_init else detail or fallback, name, pod.name
    )


def _container_symptom(pod: Resource, root: Ref, status: Json, events: Sequence[Event], now: float) -> Symptom | None:
    name = str(status.get("name"))
    reason = lookup(status, ("state", "waiting", "reason"))
    if code := _WAITING.get(str(reason)):
        pull_error = _last(events, "Failed", "Failed to pull") if code == "image-pull" else ""
        detail = pull_error or lookup(status, ("state", "waiting", "message")) or _last(events, "Failed") or reason
        return Symptom(root, code, str(detail), name, pod.name)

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
        return "start-failed", str(ended.get("message") or _last(events, "Failed"))
    for probe in ("Liveness", "Startup"):
        if killing := _last(events, "Killing", f"Container {name} failed {probe.lower()} probe"):
            return "liveness-killed", _last(events, "Unhealthy", probe) or killing
    if hook := _last(events, "FailedPostStartHook"):
        return "crashing", hook
    return "crashing", f"container {name} exits with code {ended.get('exitCode')}"
