"""Containers that run out of memory, scratch space or time."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lads._kube.pods import containers, volumes
from lads._rules.history import change_of, revisions
from lads._rules.logs import progress_of, shape
from lads._rules.registry import Clue, explains
from lads._rules.snapshot import Failure
from lads._rules.topics.files import empty_volume_at
from lads._values.edits import ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, likely_if
from lads._values.objects import MEBIBYTE, format_quantity, lookup, parse_quantity

_SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?) ?([MG])(?:i?B|i)\b", re.IGNORECASE)
_HEAP = re.compile(r"(?:-Xm[xs]|maxmemory[ =]|max-old-space-size=)(\d+) ?([mg]?)", re.IGNORECASE)
_USAGE = re.compile(r"(?:rss|heap|mem|resident|alloc)[\w ]{0,12}?[=: ]+(\d+)", re.IGNORECASE)
_LIMIT = ("resources", "limits", "memory")
_AT_START_SECONDS = 5
_ROUNDING = 32 * MEBIBYTE
_SHARED_MEMORY = "/dev/shm"
_ABOUT_SHARED_MEMORY = re.compile(r"/dev/shm|shared memory", re.IGNORECASE)
_LEAST_SECONDS = 60


@explains("start-failed", "out-of-memory", "crashing", "not-ready")
def memory_unit(failure: Failure) -> Iterator[Finding]:
    """`128m` is a tenth of a byte and `128` is 128 bytes. No process starts in that."""
    fields = (
        each.field("resources", side, "memory")
        for each in containers(failure.workload)
        for side in ("limits", "requests")
    )
    meant = {
        field: f"{tiny[1]}Mi" for field in fields if (tiny := re.fullmatch(r"(\d{1,5})m?", str(failure.value(field))))
    }
    if any("limits" in field.path for field in meant):
        candidate = Candidate.setting(meant, "the same number, in mebibytes", "proven")
        facts = ["memory with no unit is in bytes, and with m in thousandths of a byte"]
        yield failure.finding(
            "memory-unit", "its memory limit is a few bytes", [candidate], facts=facts, needs_evidence=True
        )


@explains("out-of-memory")
def out_of_memory(failure: Failure) -> Iterator[Finding]:
    container, limit = failure.container, _limit(failure)
    killed = f"container {container.name} is OOMKilled"
    if not limit:
        reason = "it has no memory limit, so the node itself ran out"
        yield failure.finding("node-out-of-memory", killed).abstaining(reason, "kubectl top nodes", layer="cluster")
    elif (climb := _steady_climb(failure.log)) or _was_raised_in_vain(failure):
        reason = "its memory grows without bound, so a higher limit would only put off the kill"
        steps = ("Take a heap profile of the application.", failure.command("logs", "--previous"))
        yield failure.finding("memory-leak", killed, log=climb).abstaining(reason, *steps, layer="application")
    else:
        field, heap, logged = container.field(*_LIMIT), _heap_size(failure, limit), _logged_size(failure, limit)
        yield failure.finding(
            "out-of-memory",
            f"container {container.name} needs more memory than its limit of {format_quantity('memory', limit)}",
            _higher_limits(failure, field, limit, heap[0], logged[0]),
            log=[] if logged[0] else failure.log[-2:],
            facts=[quote for size, quote in (heap, logged) if size],
            suspects=[Suspect(field)],
            needs_evidence=True,
        )


def _limit(failure: Failure) -> float | None:
    """The written limit, else the one that a LimitRange gave the running pod."""
    running = containers(failure.live_pod) if failure.live_pod else []
    limits = (each.get(*_LIMIT) for each in (failure.container, *running) if each.name == failure.container.name)
    return parse_quantity(next(filter(None, limits), None))


def _higher_limits(
    failure: Failure, field: ObjectField, limit: float, heap: float, logged: float
) -> Iterator[Candidate]:
    """No amount is the only right one, so only the limit of a revision that works is proven."""

    def rounded(amount: float) -> dict[ObjectField, str]:
        return {field: format_quantity("memory", math.ceil(amount / _ROUNDING) * _ROUNDING)}

    def above(need: float, source: str, strength: Strength) -> Candidate:
        origin = f"room above the {format_quantity('memory', need)} that {source} names"
        leeway = [Leeway(field, need * 1.1 + 16 * MEBIBYTE, need * 6)]
        return Candidate.setting(rounded(need * 1.5 + _ROUNDING), origin, strength, leeway)

    change = change_of(failure.graph, failure.workload, field)
    if change and (parse_quantity(change.old) or 0) > max(limit, heap):
        yield change.rollback
    if heap:
        yield above(heap, "its heap setting", "likely")
        return
    # A short trial can bear out a larger limit only if the old one was hit at once. Slow growth would outlast it.
    strength = likely_if(failure.last_run_seconds <= _AT_START_SECONDS)
    for times in (2, 4, 8):
        origin = f"{times} times the limit at which it is killed"
        yield Candidate.setting(rounded(limit * times), origin, strength, [Leeway(field, limit * 1.5, limit * 8)])
    if logged:
        yield above(logged, "its log", "guess")


def _steady_climb(log: Sequence[str]) -> list[str]:
    """The first and last of a run of like lines whose memory figure only rises, with no end in sight."""
    series: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for line in log:
        if (usage := _USAGE.search(line)) and not progress_of(line):
            series[shape(line)].append((int(usage[1]), line))
    for points in series.values():
        rises = sum(later > earlier for (earlier, _), (later, _) in pairwise(points))
        if rises >= 5 and rises >= 0.8 * (len(points) - 1):
            return [min(points)[1], max(points)[1]]
    return []


def _was_raised_in_vain(failure: Failure) -> bool:
    place = (*failure.container.path[-2:], *_LIMIT)
    limits = [parse_quantity(lookup(spec, place)) or 0 for spec, _ in revisions(failure.graph, failure.workload)]
    return len(limits) >= 3 and 0 < limits[-3] < limits[-2] < limits[-1]


def _logged_size(failure: Failure, limit: float) -> tuple[float, str]:
    named = []
    for line in failure.log[-20:]:
        sizes = (_bytes(*size) for size in _SIZE.findall(line))
        own = (size for size in sizes if size != limit or "limit" not in line.lower())
        named += [(size / (progress_of(line) or 1), f"log: {line}") for size in own]
    return _largest(named, limit)


def _heap_size(failure: Failure, limit: float) -> tuple[float, str]:
    sizes = ((each, size) for each in failure.settings for size in _HEAP.finditer(each.value))
    return _largest([(_bytes(*size.groups()), f"{each.name} has {size[0]}") for each, size in sizes], limit)


def _largest(named: Sequence[tuple[float, str]], limit: float) -> tuple[float, str]:
    """Of the sizes near or above the limit, each with its quote."""
    return max(((size, quote) for size, quote in named if 0.8 * limit <= size <= 32 * limit), default=(0.0, ""))


def _bytes(number: str, unit: str) -> float:
    return float(number) * MEBIBYTE * (1024 if unit.lower() == "g" else 1)


@explains("crashing")
def small_shared_memory(failure: Failure) -> Iterator[Finding]:
    """A container's /dev/shm holds 64 MiB, unless a volume is mounted there."""
    lines = [
        line
        for line in failure.errors
        if _ABOUT_SHARED_MEMORY.search(line) and re.search("(?i)space|insufficient", line)
    ]
    if lines and not any(mount.holds(_SHARED_MEMORY) for mount in failure.mounts):
        origin = "a memory-backed emptyDir at /dev/shm lifts the runtime's cap of 64 MiB, up to the memory limit"
        candidate = Candidate(empty_volume_at(failure, _SHARED_MEMORY, {"medium": "Memory"}), origin, "proven")
        yield failure.finding("shared-memory", "it outgrows /dev/shm", [candidate], log=lines[-1:], narrow=False)


@explains("evicted", "crashing")
def out_of_space(failure: Failure) -> Iterator[Finding]:
    workload, detail = failure.workload, failure.symptom.detail
    full = [line for line in failure.errors if "no space left" in line.lower()]
    fields = [
        failure.field(*path, "emptyDir", "sizeLimit")
        for name, (path, _) in volumes(workload).items()
        if full or f'"{name}"' in detail
    ]
    if "ephemeral" in detail and "limit" in detail:
        fields += [each.field("resources", "limits", "ephemeral-storage") for each in containers(workload)]
    sizes = {field: max(size, MEBIBYTE) for field in fields if (size := parse_quantity(failure.value(field)))}
    # The kubelet evicts on a slow cycle, so a short trial says nothing about an eviction.
    strength: Strength = "likely" if full else "guess"
    candidates = [
        Candidate.setting(
            {field: format_quantity("storage", size * times)}, f"{times} times the size that it outgrew", strength
        )
        for field, size in sizes.items()
        for times in (4, 16)
    ]
    if candidates:
        yield failure.finding(
            "out-of-space", "it outgrows its scratch space", candidates, log=full[-1:], needs_evidence=True
        )
    elif failure.symptom.code == "evicted":
        reason = "the node evicted it under pressure, and no field of the pod caused that"
        yield failure.finding("evicted", "its pod was evicted").abstaining(
            reason, "kubectl describe nodes", layer="cluster"
        )


@explains("crashing", by=Clue.TIMING)
def short_deadline(failure: Failure) -> Iterator[Finding]:
    """A Job that hangs ends the same way, so only a run can confirm that more time helps."""
    job = ("spec", "jobTemplate", "spec") if failure.workload.kind == "CronJob" else ("spec",)
    field = failure.field(*job, "activeDeadlineSeconds")
    if "DeadlineExceeded" in failure.symptom.detail and isinstance(seconds := failure.value(field), int):
        longer = max(4 * seconds, _LEAST_SECONDS)
        candidate = Candidate.setting({field: longer}, f"it was stopped after {seconds} s, and this gives it {longer}")
        yield failure.finding("short-deadline", "it is stopped at its deadline", [candidate], log=failure.log[-2:])
