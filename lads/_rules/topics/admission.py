"""Pods that a namespace's quota, limit range or Pod Security level refuses."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator

from lads._kube.pods import RUN_ONCE, Container, containers, replicas, spec_path
from lads._rules.registry import explains
from lads._rules.snapshot import Failure
from lads._values.edits import ObjectField
from lads._values.findings import Candidate, Finding, Leeway
from lads._values.objects import Resource, format_quantity, parse_quantity

_MODEST = {
    ("requests", "cpu"): "10m",
    ("limits", "cpu"): "100m",
    ("requests", "memory"): "32Mi",
    ("limits", "memory"): "64Mi",
}
_DEMAND = re.compile(
    r'(?P<pod>pod or )?containers? (?P<names>(?:"[\w-]+"(?:, )?)+) must (?P<negated>not )?set '
    r'securityContext\.(?P<key>[\w.]+)(?:=(?P<value>true|false|\[[^]]*\])| to "(?P<word>\w+)")'
)
_NODE_ACCESS = re.compile(r"hostPath|host namespaces|hostPort|restricted volume")
_NOBODY = 65534


@explains("pods-refused")
def over_quota(failure: Failure) -> Iterator[Finding]:
    refusal = re.search(r"exceeded quota: ([\w.-]+), .*limited: (\S+)", failure.symptom.detail)
    if not refusal:
        return
    quota, summary = refusal[1], f"its pods do not fit ResourceQuota/{refusal[1]}"
    caps = dict(pair.split("=", 1) for pair in refusal[2].split(",") if "=" in pair)
    rooms = [room for name, cap in caps.items() if (room := _room(failure, name, parse_quantity(cap) or 0))]
    if len(rooms) < len(caps):
        reason = f"ResourceQuota/{quota} has no room for these pods, and a quota is its owner's to raise"
        step = f"kubectl -n {failure.workload.ref.namespace} describe resourcequota {quota}"
        yield failure.finding("over-quota", summary).abstaining(reason, step, layer="cluster")
        return
    values = {room.field: format_quantity(str(room.field.path[-1]), room.high) for room in rooms}
    facts = [
        f"the quota leaves {value} of {name} for each pod" for name, value in zip(caps, values.values(), strict=False)
    ]
    facts += [f"{item.ref} takes {share}" for item, share in _shares(failure, caps)][:3]
    yield failure.finding("over-quota", summary, [Candidate.setting(values, facts[0], leeway=rooms)], facts=facts)


def _other_workloads(failure: Failure) -> list[Resource]:
    own = failure.workload.ref
    return [item for item in failure.graph.workloads(own.namespace) if item.ref != own and item.kind not in RUN_ONCE]


def _per_pod(item: Resource, name: str) -> float:
    """`name` is a quota's: limits.memory, or cpu for requests.cpu."""
    side, _, resource = name.rpartition(".")
    return sum(each.amount(side or "requests", resource) for each in containers(item) if not each.is_init)


def _shares(failure: Failure, names: Iterable[str]) -> Iterator[tuple[Resource, str]]:
    for name, item in itertools.product(names, _other_workloads(failure)):
        if amount := replicas(item) * _per_pod(item, name):
            yield item, f"{format_quantity(name.rpartition('.')[2], amount)} of {name}"


def _room(failure: Failure, name: str, cap: float) -> Leeway | None:
    """The amounts of the largest container that would fit. None if that is below its request, or a quarter of now."""
    workload = failure.workload
    side, _, resource = name.rpartition(".")
    side = side or "requests"
    free = cap - sum(replicas(item) * _per_pod(item, name) for item in _other_workloads(failure))
    largest = max(containers(workload), key=lambda each: each.amount(side, resource))
    asked = largest.amount(side, resource)
    most = free / max(replicas(workload), 1) - (_per_pod(workload, name) - asked)
    requested = parse_quantity(largest.get("resources", "requests", resource)) if side == "limits" else None
    least = max(asked / 4, requested or 0)
    fits = resource in ("cpu", "memory") and least <= most < asked
    return Leeway(largest.field("resources", side, resource), least, most) if fits else None


@explains("pods-refused")
def unstated_resources(failure: Failure) -> Iterator[Finding]:
    demand = failure.symptom.detail.partition("must specify ")[2]
    values = {
        container.field("resources", side, resource): _usual(failure, container, side, resource)
        for prefix, resource, names in re.findall(r"(?:(limits|requests)\.)?(cpu|memory)(?: for: ([\w,-]+))?", demand)
        for side in [prefix or "requests"]
        for container in containers(failure.workload)
        if (container.name in names.split(",") if names else not container.get("resources", side, resource))
    }
    if values:
        candidate = Candidate.setting(values, "the amounts that this pod or its neighbours already state")
        yield failure.finding(
            "resources-unstated", "the quota needs every container to state its resources", [candidate]
        )


def _usual(failure: Failure, container: Container, side: str, resource: str) -> str:
    requested = container.amount("requests", resource)
    for other in (*containers(failure.workload), *failure.snapshot.siblings(container)):
        if (value := other.get("resources", side, resource)) and other.amount(side, resource) >= requested:
            return str(value)
    return format_quantity(resource, 2 * requested) if requested else _MODEST[side, resource]


@explains("pods-refused")
def outside_limit_range(failure: Failure) -> Iterator[Finding]:
    values = dict(pair for each in containers(failure.workload) for pair in _within_range(each, failure.symptom.detail))
    if values:
        candidate = Candidate.setting(values, "the nearest amount that the LimitRange allows")
        yield failure.finding(
            "outside-limit-range", "its resources are outside the namespace's LimitRange", [candidate]
        )


def _within_range(container: Container, refusal: str) -> Iterator[tuple[ObjectField, str]]:
    for bound, resource, value in re.findall(r"(minimum|maximum) (\w+) usage per Container is (\w+), but", refusal):
        for side in ("requests", "limits"):
            amount, edge = parse_quantity(container.get("resources", side, resource)), parse_quantity(value) or 0
            if amount and (amount < edge if bound == "minimum" else amount > edge):
                yield container.field("resources", side, resource), value
    for resource, ratio in re.findall(r"(\w+) max limit to request ratio per Container is ([\d.]+)", refusal):
        least = container.amount("limits", resource) / float(ratio)
        if least > container.amount("requests", resource):
            yield container.field("resources", "requests", resource), format_quantity(resource, least * 1.02)
    # The range's default limit is below what the container requests.
    for value, resource in re.findall(r'Invalid value: "(\w+)": must be less than or equal to (\w+) limit', refusal):
        if parse_quantity(value) == container.amount("requests", resource) and not container.amount("limits", resource):
            yield container.field("resources", "limits", resource), value


@explains("pods-refused")
def pod_security(failure: Failure) -> Iterator[Finding]:
    detail, summary = failure.symptom.detail, "its pods break the namespace's Pod Security level"
    if "violates PodSecurity" not in detail:
        return
    values = {}
    for demand in _DEMAND.finditer(detail):
        path = ("securityContext", *demand["key"].split("."))
        wanted = demand["word"] or json.loads(demand["value"])
        if demand["pod"] and not demand["negated"]:
            values[failure.pod_field(*path)] = wanted
        else:
            named = (each for each in containers(failure.workload) if f'"{each.name}"' in demand["names"])
            values |= {each.field(*path): not wanted if demand["negated"] else wanted for each in named}
    if values and not _NODE_ACCESS.search(detail):
        yield failure.finding(
            "pod-security", summary, [Candidate.setting(values, "what the refusal says must be set", "proven")]
        )
    else:
        reason = "the pod asks for access to the node that its namespace forbids, and a person must choose which gives"
        step = f"kubectl get namespace {failure.workload.ref.namespace} --show-labels"
        yield failure.finding("pod-security", summary).abstaining(reason, step, layer="cluster")


def security_setting(container: Container, key: str) -> object:
    """A container's own setting wins over its pod's."""
    own = container.get("securityContext", key)
    return container.workload.get(*spec_path(container.workload), "securityContext", key) if own is None else own


@explains("container-config")
def runs_as_root(failure: Failure) -> Iterator[Finding]:
    container = failure.container
    if not re.search("runAsNonRoot|non-root policy", failure.symptom.detail):
        return
    neighbours = (*containers(failure.workload), *failure.snapshot.siblings(container))
    user = next(filter(None, (security_setting(each, "runAsUser") for each in neighbours)), None)
    own, pods = container.field("securityContext", "runAsUser"), failure.pod_field("securityContext", "runAsUser")
    is_pod_wide = failure.value(failure.pod_field("securityContext", "runAsNonRoot")) and failure.value(own) is None
    origin = "the user that its neighbours run as" if user else "the user nobody, since the image names no numeric user"
    candidate = Candidate.setting({pods if is_pod_wide else own: user or _NOBODY}, origin)
    yield failure.finding("runs-as-root", "it must not run as root, and no other user is set", [candidate])
