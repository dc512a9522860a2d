"""What is known about an incident, whatever form it came in: its sources, its evidence, and how it shows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, get_args

from lads._values.objects import Ref, Resource
from lads._values.results import Status

SymptomCode = Literal[
    "rejected",  # the API server refused the object
    "pods-refused",  # its controller cannot create pods
    "unschedulable",
    "image-pull",
    "container-config",  # CreateContainerConfigError
    "mount-failed",
    "start-failed",  # the runtime could not start the command
    "out-of-memory",
    "liveness-killed",  # a liveness or startup probe restarts it
    "crashing",
    "evicted",
    "not-ready",
    "no-endpoints",
    "unreachable",  # a request through the Service fails
    "forbidden",
    "claim-pending",
    "logs-errors",  # it is Ready, or ran to completion, but its log ends in errors
    "cpu-saturated",
    "memory-saturated",
    "io-saturated",
    "slow",  # it is Ready, and answers late
]
BEFORE_START = ("container-config", "mount-failed", "pods-refused", "unschedulable", "claim-pending")
"""The symptoms of a pod whose program has never run."""

ProbeKind = Literal["http", "tcp", "dns", "log", "condition"]
PROBE_KINDS: tuple[str, ...] = get_args(ProbeKind)


@dataclass(frozen=True)
class Load:
    """One container. CPU is in cores, memory in bytes, and I/O in bytes a second."""

    workload: Ref
    pod: str
    container: str
    seconds: float
    cpu: float
    memory: float
    cpu_limit: float = 0.0
    memory_limit: float = 0.0
    throttled: float | None = None
    """The share of scheduling periods in which it hit its CPU limit."""
    memory_growth: float | None = None
    io: float | None = None
    io_wait: float | None = None
    """The share of the time in which a process of it waited for a disk."""
    earlier_cpu: float | None = None
    """Like `earlier_io`, its mean from its start until the measurement."""
    earlier_io: float | None = None


@dataclass(frozen=True)
class Replies:
    """Requests to one pod of the workload `subject`, or, with no pod, to one port of the Service `subject`."""

    subject: Ref
    pod: str
    port: int
    path: str
    delays: tuple[float, ...] = ()
    """For each answer, the seconds that it took beyond the fastest bare request to the API server."""
    errors: int = 0
    """How many of those answers were server errors."""
    refused: int = 0
    lost: int = 0
    noise: tuple[float, ...] = ()
    """The same for those bare requests, one of which went before each of these."""

    @property
    def sent(self) -> int:
        return len(self.delays) + self.refused + self.lost


@dataclass(frozen=True)
class Measurements:
    """What running pods use, and how they answer, over a few seconds. Whatever could not be measured is None."""

    loads: tuple[Load, ...] = ()
    replies: tuple[Replies, ...] = ()
    busy_nodes: tuple[tuple[str, float], ...] = ()
    """Each node that was measured, with the share of its cores that was in use."""
    gaps: tuple[str, ...] = ()
    """What could not be measured, and why."""


@dataclass(frozen=True)
class PathSource:
    """A manifest, a folder of manifests, a Kustomize folder or a chart, relative to the root."""

    path: str


@dataclass(frozen=True)
class InlineSource:
    """A manifest whose text came with the incident. `path` names it in the diff."""

    path: str
    content: str


@dataclass(frozen=True)
class ChartSource:
    chart: str
    values: tuple[str, ...] = ()
    release: str = "release"


Source = PathSource | InlineSource | ChartSource


@dataclass(frozen=True)
class Event:
    """An event of either API version. `last_seen` is RFC 3339, or empty if unknown."""

    about: Ref
    reason: str
    message: str
    warning: bool = True
    last_seen: str = ""
    count: int = 1


@dataclass(frozen=True)
class Log:
    pod: str
    container: str
    text: str
    previous: bool = False


@dataclass(frozen=True)
class Evidence:
    """What a cluster showed at one moment: the reporter's cluster, or a trial."""

    objects: tuple[Resource, ...] = ()
    events: tuple[Event, ...] = ()
    logs: tuple[Log, ...] = ()
    output: tuple[str, ...] = ()
    not_seen: frozenset[str] = frozenset()
    measurements: Measurements | None = None
    """None unless the evidence is from a live cluster."""

    @classmethod
    def combined(cls, parts: Iterable["Evidence"]) -> Self:
        """Many reports may share one part, which may be large, so each is read once."""
        parts = {id(each): each for each in parts}.values()
        return cls(
            tuple({item.ref: item for each in parts for item in each.objects}.values()),
            tuple(dict.fromkeys(event for each in parts for event in each.events)),
            tuple(dict.fromkeys(log for each in parts for log in each.logs)),
            tuple(dict.fromkeys(text for each in parts for text in each.output)),
            frozenset(kind for each in parts for kind in each.not_seen),
        )

    def within(self, namespace: str) -> Self:
        """Only the objects and events of one namespace, and those that are cluster-wide."""
        objects = tuple(item for item in self.objects if item.ref.namespace in (namespace, ""))
        events = tuple(event for event in self.events if event.about.namespace in (namespace, ""))
        return replace(self, objects=objects, events=events)


@dataclass(frozen=True)
class Incident:
    """`root` is the folder that sources are relative to; nothing outside it is read or written.

    `nothing_to_fix` is the outcome for a payload that held no incident, such as a resolved alert.
    """

    root: Path
    sources: tuple[Source, ...] = ()
    evidence: Evidence = Evidence()
    description: str = ""
    namespace: str = "default"
    target: Ref | None = None
    notes: tuple[str, ...] = ()
    set_aside: frozenset[Ref] = frozenset()
    """Objects whose present faults are another incident's. An edit still may not break them further."""
    also_reported: tuple[Ref, ...] = ()
    nothing_to_fix: Literal["healthy", "abstained"] | None = None
    is_guessed: bool = False
    """It was read from free text, so its objects may be in no source, and its namespace may be another."""

    @property
    def reported(self) -> tuple[Ref, ...]:
        return (self.target, *self.also_reported) if self.target else self.also_reported

    def about(self, reported: Iterable[Ref]) -> Self:
        """A copy with the first of these as its target."""
        refs = tuple(dict.fromkeys(reported))
        return replace(self, target=next(iter(refs), None), also_reported=refs[1:])


@dataclass(frozen=True)
class Symptom:
    """Something that is wrong now, at the root object: a pod's trouble is its workload's.

    A `doubtful` one is a container that is up, but has not yet outlived the run that failed.
    """

    ref: Ref
    code: SymptomCode
    detail: str
    container: str = ""
    pod: str = ""
    doubtful: bool = False
    is_lasting: bool = False
    """Of errors in a log: they are known to go on, and are no mere remark at its end."""


@dataclass(frozen=True)
class Access:
    """One thing that a service account needs to be allowed. `resource` may hold a subresource: pods/log."""

    account: Ref
    verb: str
    resource: str
    group: str = ""
    namespace: str = ""
    object_name: str = ""


@dataclass(frozen=True)
class Probe:
    """What must be so once the fault is mended. `expect` must and `forbid` must not be in the answer, as plain text.

    - http: `send` is "GET /path", then any header lines, a blank line and a body. `status` 0 is any below 400.
      The answer is the status line, the headers and the body. Redirects are not followed.
    - tcp: sends `send`, or only connects.
    - dns: asks the target for the name in `send`, which must resolve.
    - log: the answer is the log of a workload. A call that failed while a dependency was starting does not count.
    - condition: the target's condition that `expect` names is True.

    A request goes to a Service, or to a pod of a workload. `port` 0 is the first.
    """

    kind: ProbeKind
    target: Ref
    port: int = 0
    send: str = ""
    status: int = 0
    expect: str = ""
    forbid: str = ""

    def __str__(self) -> str:
        where = f"{self.target} port {self.port}" if self.port else str(self.target)
        first = self.send.strip().partition("\n")[0].strip()
        wanted = [f'with "{self.expect}"'] if self.expect else []
        wanted += [f'without "{self.forbid}"'] if self.forbid else []
        if self.kind == "condition":
            return f"{self.target} is {self.expect or 'Ready'}"
        if self.kind == "log":
            deeds = [f'logs "{self.expect}"'] if self.expect else []
            deeds += [f'does not log "{self.forbid}"'] if self.forbid else []
            return f"{self.target} {' and '.join(deeds) or 'logs anything'}"
        if self.kind == "http":
            deed = f"answers {first or 'GET /'}"
            wanted.insert(0, f"with {self.status or 'a status below 400'}")
        elif self.kind == "dns":
            deed = f"resolves {first}"
        else:
            deed = f'answers "{first}"' if first else "takes a connection"
        return f"{where} {deed} {', '.join(wanted)}".rstrip()


@dataclass(frozen=True)
class ProbeResult:
    """`detail` is what came back, or why the probe was not run."""

    probe: Probe
    status: Status
    detail: str = ""


@dataclass(frozen=True)
class Observation:
    """One run of a set of objects in a trial, with every name as the user knows it.

    No symptoms means that it came up, answered, and stayed so. `lacked` says what the trial could not bring along.
    """

    symptoms: tuple[Symptom, ...]
    evidence: Evidence
    lacked: tuple[str, ...] = ()
    exercised: tuple[str, ...] = ()
    late_logs: tuple[Log, ...] = ()
    """What was logged while everything was up, and so is no trouble of the start."""
    probes: tuple[ProbeResult, ...] = ()
    """One for each probe that the run was given, in their order."""
