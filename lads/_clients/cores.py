"""How many threads the embedded model should compute with."""

import os
from pathlib import Path


def usable() -> int:
    """The physical cores that this process may use. A thread more than that only makes the others wait."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return max(1, int(min(len({_core_of(cpu) for cpu in allowed}), _quota())))


def _core_of(cpu: int) -> str:
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.read_text() if siblings.exists() else str(cpu)


def _quota() -> float:
    """A container's limit in cores."""
    try:
        allowed, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return int(allowed) / int(period)
    except (OSError, ValueError):
        return float("inf")
