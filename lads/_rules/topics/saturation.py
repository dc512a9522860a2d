"""Containers that are short of CPU, memory or disk, or that answer late.

Use that is out of line with a pod's own past or with its twins is a runaway, which a restart ends. Steady use is
demand, which needs room. Demand cannot be read off a container that is held at its limit, so no size is proven.
"""

import re
from collections.abc import Iterator, Sequence

from lads._kube.health import HEAVY_IO, LATE_SECONDS, is_unusual
from lads._rules import mitigation
from lads._rules.history import changes
from lads._rules.registry import explains
from lads._rules.snapshot import Failure
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.incidents import Load, Measurements
from lads._values.objects import format_quantity, parse_quantity

_GROWING = 0.05
_FILLS_MEMORY = re.compile(r"-Xm[sx]|RAMPercentage|GOMEMLIMIT|maxmemory|max-old-space-size")
_BUSY_NODE = 0.9


@explains("cpu-saturated")
def cpu_saturation(failure: Failure) -> Iterator[Finding]:
    for load, loads in _measured(failure):
        resizes = [mitigation.resize(failure.container, "cpu", load.cpu_limit, times) for times in (2, 4)]
        room = [*resizes, *mitigation.scale_out(failure.graph, failure.workload)]
        facts = [f"until now it used {format_quantity('cpu', load.earlier_cpu)}"] if load.earlier_cpu else []
        yield _short_of(failure, "cpu", load.cpu_limit, room, facts, is_runaway=is_unusual(load, loads, "cpu"))


@explains("memory-saturated")
def memory_saturation(failure: Failure) -> Iterator[Finding]:
    for load, loads in _measured(failure):
        room = [mitigation.resize(failure.container, "memory", load.memory_limit, times) for times in (1.5, 3)]
        growth = load.memory_growth or 0
        is_growing = growth > _GROWING * load.memory_limit
        facts = [f"it grew by {format_quantity('memory', growth)} in {load.seconds:.0f} s"] if is_growing else []
        is_runaway = is_growing or is_unusual(load, loads, "memory")
        finding = _short_of(failure, "memory", load.memory_limit, room, facts, is_runaway=is_runaway)
        is_meant = any(_FILLS_MEMORY.search(f"{each.name}={each.value}") for each in failure.settings)
        if is_meant and not is_runaway and finding.fault == "memory-saturation":
            reason = "its runtime is told to hold about that much, and its use is steady"
            finding = finding.abstaining(reason, "Read the runtime's own figures for its heap.", layer="application")
        yield finding


@explains("io-saturated")
def io_saturation(failure: Failure) -> Iterator[Finding]:
    """Kubernetes has no limit on I/O, so there is nothing to resize."""
    for load, loads in _measured(failure):
        summary = f"container {load.container} is bound by disk I/O"
        if (load.io or 0) < HEAVY_IO:
            reason = "it waits for the disk and uses little of it, so the cause is the node or its storage"
            yield failure.finding("slow-disk", summary).abstaining(reason, "kubectl describe nodes", layer="cluster")
        elif is_unusual(load, loads, "io") and mitigation.is_stateless(failure.workload):
            restart = mitigation.restart(failure.workload, "its I/O is far above its usual")
            yield failure.finding("io-saturation", summary, [restart], suspects=(), needs_evidence=True)
        else:
            reason = "the I/O may be its real work, which a restart would only interrupt"
            step = "Give it a faster volume, or find out what it reads and writes."
            yield failure.finding("io-saturation", summary).abstaining(reason, step, layer="application")


def _measured(failure: Failure) -> Iterator[tuple[Load, Sequence[Load]]]:
    loads = failure.snapshot.current.measurements.loads if failure.snapshot.current.measurements else ()
    return (
        (each, loads) for each in loads if (each.pod, each.container) == (failure.symptom.pod, failure.container.name)
    )


def _short_of(
    failure: Failure, resource: str, limit: float, room: list[Candidate], facts: list[str], *, is_runaway: bool
) -> Finding:
    container, name = failure.container, {"cpu": "CPU"}.get(resource, resource)
    field = container.field("resources", "limits", resource)
    resized = [each for each in changes(failure.graph, failure.workload) if "resources" in each.field.path]
    restart = mitigation.restart(failure.workload, f"its use of {name} is far above its usual")
    if cut := next((each for each in resized if each.field == field and (parse_quantity(each.old) or 0) > limit), None):
        fault, summary = "bad-resources", f"the last rollout cut the {name} limit of container {container.name} too far"
        candidates, facts = [*mitigation.roll_back(resized), *room], [cut.fact]
    else:
        fault, summary = f"{resource}-saturation", f"container {container.name} is at its {name} limit"
        candidates = [restart, *room] if is_runaway else room
    finding = failure.finding(fault, summary, candidates, facts=facts, suspects=[Suspect(field)], needs_evidence=True)
    return finding.handled(next_steps=("Find out what used it up: a restart ends the symptom only.",) * is_runaway)


@explains("slow")
def late_answers(failure: Failure) -> Iterator[Finding]:
    """A lost packet costs one request a second or more, and leaves the others fast. A slow path slows them all."""
    measured, pod = failure.snapshot.current.measurements or Measurements(), failure.symptom.pod
    node = str(failure.live_pod.get("spec", "nodeName")) if failure.live_pod else ""
    delays = sorted(delay for each in measured.replies if each.pod == pod for delay in each.delays)
    is_within_limits = any(load.pod == pod for load in measured.loads)
    facts = ["it is within its limits of CPU and memory" if is_within_limits else "its use of resources is unknown"]
    if (busy := dict(measured.busy_nodes).get(node, 0)) >= _BUSY_NODE:
        fault, summary = "node-saturation", "it answers late on a node that has no CPU to spare"
        reason, facts = "the cause is the node", [*facts, f"Node/{node} uses {busy:.0%} of its cores"]
    elif delays and delays[len(delays) // 4] < LATE_SECONDS / 5:
        fault, summary = "packet-loss", "some requests stall and others are fast, as when packets are lost"
        reason = "the likely cause is the network, which no action on the workload mends"
    else:
        fault, summary = "network-delay", "its requests are slow throughout"
        reason = "the time goes in the network, or in something that it waits on"
    steps = (f"kubectl describe node {node}", "Check the network plugin, and any traffic shaping on that node.")
    yield failure.finding(fault, summary, facts=facts).abstaining(reason, *steps, layer="cluster")
