"""When a measurement is a symptom. A pod under strain is usually Ready, and has no event."""

from collections.abc import Iterator, Sequence
from statistics import median

from lads._values.checks import Symptom, SymptomCode
from lads._values.measurements import Load, Measurements, Replies
from lads._values.quantities import MEBIBYTE, format_quantity

FROM_COUNTERS: tuple[SymptomCode, ...] = ("cpu-saturated", "memory-saturated", "io-saturated")
MEASURED: tuple[SymptomCode, ...] = (*FROM_COUNTERS, "slow")
LATE_SECONDS = 0.5
HEAVY_IO = 10 * MEBIBYTE

_THROTTLED = 0.25
# A program that works in short bursts is often throttled while it uses next to nothing.
_CPU_WHEN_THROTTLED = 0.7
_FULL = 0.9
_IO_WAIT = 0.4
_LATE_SHARE = 0.15


def measured_symptoms(measurements: Measurements) -> list[Symptom]:
    """A pod that lacks a resource answers late too, which is no fault of its own."""
    found = [symptom for load in measurements.loads if (symptom := strain_of(load, measurements.loads))]
    strained = {symptom.ref for symptom in found}
    return [
        *found,
        *(each for replies in measurements.replies for each in _unanswered(replies) if each.ref not in strained),
    ]


def strain_of(load: Load, loads: Sequence[Load]) -> Symptom | None:
    """I/O comes first, since it uses CPU too."""

    def symptom(code: SymptomCode, words: str) -> Symptom:
        return Symptom(load.workload, code, f"container {load.container} {words}", load.container, load.pod)

    if (load.io_wait or 0) >= _IO_WAIT or (is_unusual(load, loads, "io") and (load.io or 0) >= HEAVY_IO):
        wait = f", and waits for the disk {load.io_wait:.0%} of the time" if load.io_wait else ""
        return symptom("io-saturated", f"reads and writes {(load.io or 0) / MEBIBYTE:.0f} MiB a second{wait}")
    if load.cpu_limit and load.cpu >= load.cpu_limit * (_FULL if load.throttled is None else _CPU_WHEN_THROTTLED):
        used = f"uses {format_quantity('cpu', load.cpu)} of its CPU limit of {format_quantity('cpu', load.cpu_limit)}"
        if load.throttled is None:
            return symptom("cpu-saturated", used)
        if load.throttled >= _THROTTLED:
            return symptom("cpu-saturated", f"{used}, and is throttled in {load.throttled:.0%} of periods")
    if load.memory_limit and load.memory >= _FULL * load.memory_limit:
        used, limit = (format_quantity("memory", amount) for amount in (load.memory, load.memory_limit))
        return symptom("memory-saturated", f"holds {used} of its memory limit of {limit}")
    return None


def may_be_starving(symptom: Symptom) -> bool:
    """A container that is short of CPU misses its probes too."""
    is_late = any(words in symptom.detail.lower() for words in ("timeout", "timed out", "deadline exceeded"))
    return is_late and symptom.code in ("not-ready", "liveness-killed")


def is_unusual(load: Load, loads: Sequence[Load], resource: str) -> bool:
    """Whether it uses over twice as much as it did before, or as another pod of its workload does."""
    twins = (each for each in loads if (each.workload, each.container) == (load.workload, load.container))
    usual = [getattr(load, f"earlier_{resource}", None), *(getattr(each, resource) for each in twins)]
    return any(amount is not None and (getattr(load, resource) or 0) > 2 * amount for amount in usual)


def is_inconclusive(replies: Replies) -> bool:
    """Many answers were late, but so were those of the API server, through which they came."""
    return bool(replies.pod) and _are_many(_late(replies)[0], replies) and not any(_unanswered(replies))


def _late(replies: Replies) -> tuple[int, int]:
    """How many of the requests were late, and how many of the bare ones."""
    late, stalls = (sum(each >= LATE_SECONDS for each in times) for times in (replies.delays, replies.noise))
    return late + replies.lost, stalls


def _are_many(late: int, replies: Replies) -> bool:
    return late >= max(3, _LATE_SHARE * replies.sent)


def _unanswered(replies: Replies) -> Iterator[Symptom]:
    """Where nothing at all comes back, a firewall may be keeping the API server out."""
    if not replies.pod:
        if replies.refused and not replies.delays:
            detail = f"{replies.subject} port {replies.port} refuses connections, although its pods are Ready"
            yield Symptom(replies.subject, "unreachable", detail)
        return
    late, stalls = _late(replies)
    is_always_late = late == replies.sent >= 5 and 2 * stalls < late
    if replies.delays and (is_always_late or _are_many(late - 2 * stalls, replies)):
        detail = (
            f"{late} of {replies.sent} requests for {replies.path} took over {LATE_SECONDS} s "
            f"(fastest {min(replies.delays):.2f} s, median {median(replies.delays):.2f} s, {replies.lost} unanswered)"
        )
        yield Symptom(replies.subject, "slow", detail, pod=replies.pod)
