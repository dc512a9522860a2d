"""What a rendering asks of a cluster; budgets, quotas and nodes; and shrinking a plan until it fits under them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._generate.amounts import amount_of
from lads._generate.arithmetic import ImpossibleError
from lads._generate.catalog import COUNTS, Catalog
from lads._generate.drafts import Configuration, Draft
from lads._generate.fitting import spelled
from lads._generate.keys import Key
from lads._generate.needs import Need
from lads._generate.plan import UNSIZED, Plan
from lads._kube.pods import replicas
from lads._values.objects import MEBIBYTE, Json, Resource, format_quantity, lookup, parse_quantity

_HOURS_A_MONTH = 730
_GIBIBYTE = 2**30
_MOST_STEPS = 16
_SMALLEST = {"cpu": 0.05, "bytes": 64 * MEBIBYTE}
_BOUNDS = "*.maxReplicas|*.autoscaling.maxReplicas|*.hpa.maxReplicas"


@dataclass(frozen=True)
class Prices:
    """For one hour of one core, and of one GiB."""

    cpu: float = 0.04
    memory: float = 0.005


@dataclass(frozen=True)
class Group:
    """Pods that are alike. `count` is the most that an autoscaler may run."""

    name: str
    count: int
    spec: Json

    def each(self, resource: str, side: str = "requests") -> float:
        """Where one side is left out, the other counts."""
        other = "limits" if side == "requests" else "requests"
        amounts = (
            lookup(each, ("resources", side, resource)) or lookup(each, ("resources", other, resource))
            for each in self.spec.get("containers") or ()
        )
        return sum(parse_quantity(amount) or 0 for amount in amounts)


def groups_of(objects: Sequence[Resource]) -> Iterator[Group]:
    scalers = (item for item in objects if item.kind == "HorizontalPodAutoscaler")
    most = {item.get("spec", "scaleTargetRef", "name"): item.get("spec", "maxReplicas") for item in scalers}
    for item in objects:
        if item.kind == "RayCluster":
            yield Group("head", 1, item.map("spec", "headGroupSpec", "template", "spec"))
            for path, group in item.items("spec", "workerGroupSpecs"):
                count = group.get("maxReplicas" if item.get("spec", "enableInTreeAutoscaling") else "replicas")
                yield Group(f"worker {group.get('groupName')}", count or 0, item.map(*path, "template", "spec"))
        elif item.template_path is not None and not item.get("metadata", "annotations", "helm.sh/hook"):
            yield Group(item.name, most.get(item.name) or replicas(item), item.map(*item.template_path, "spec"))


def total(groups: Sequence[Group], resource: str, side: str = "requests") -> float:
    return sum(group.count * (1 if resource == "pods" else group.each(resource, side)) for group in groups)


def monthly_cost(groups: Sequence[Group], prices: Prices) -> float:
    hourly = total(groups, "cpu") * prices.cpu + total(groups, "memory") / _GIBIBYTE * prices.memory
    return round(hourly * _HOURS_A_MONTH, 2)


@dataclass(frozen=True)
class Ceiling:
    """`resource` is cpu, memory, pods or cost. With `per_pod`, it bounds the largest pod and not the sum."""

    need: Need
    resource: str
    most: float
    side: str = "requests"
    per_pod: bool = False
    needs_sizes: bool = True
    """Whether it means nothing to pods that have no size, which must then get one."""

    def used(self, objects: Sequence[Resource], prices: Prices) -> float:
        groups = list(groups_of(objects))
        groups = [each for each in groups if any(part in each.name for part in self.need.parts)] or groups
        if self.per_pod:
            return max((each.each(self.resource) for each in groups if each.count), default=0)
        return monthly_cost(groups, prices) if self.resource == "cost" else total(groups, self.resource, self.side)

    def account(self, used: float) -> str:
        is_quantity = self.resource in ("cpu", "memory")
        amounts = [format_quantity(self.resource, each) if is_quantity else f"{each:g}" for each in (used, self.most)]
        return f"{self.resource}: {amounts[0]} of {amounts[1]}{' a month' * (self.resource == 'cost')}"


def ceiling_of(need: Need) -> Ceiling:
    assert need.stated is not None
    resource = {"money": "cost", "bytes": "memory"}.get(need.stated.kind, "cpu")
    return Ceiling(need, resource, need.stated.value, "requests" if "requests" in need.sides else "limits")


def cluster_ceilings(objects: Sequence[Resource]) -> Iterator[Ceiling]:
    """What is left of each quota, and what the nodes can hold."""
    for quota in (item for item in objects if item.kind == "ResourceQuota"):
        for name, hard in quota.map("spec", "hard").items():
            side, _, resource = name.rpartition(".")
            if resource in ("cpu", "memory", "pods") and side in ("", "requests", "limits"):
                left = (parse_quantity(hard) or 0) - (parse_quantity(quota.get("status", "used", name)) or 0)
                yield Ceiling(Need(f"fit {name} of {quota.ref}"), resource, left, side or "requests")
    nodes = [item for item in objects if item.kind == "Node" and not item.get("spec", "unschedulable")]
    for resource in ("cpu", "memory") if nodes else ():
        sizes = [parse_quantity(node.get("status", "allocatable", resource)) or 0 for node in nodes]
        yield Ceiling(Need(f"fit the {resource} of all nodes"), resource, sum(sizes), needs_sizes=False)
        yield Ceiling(
            Need(f"fit each pod's {resource} on a node"), resource, max(sizes), per_pod=True, needs_sizes=False
        )


def fit(plan: Plan, ceilings: Sequence[Ceiling], draft: Draft, prices: Prices) -> None:
    """Lowers only what the intent leaves open: first the number of pods, down to two, and then their size."""
    for ceiling in ceilings:
        if ceiling.needs_sizes and not ceiling.used(draft.rendered(Configuration(plan.settings)).objects, prices):
            for key in _sizes(ceiling, draft.catalog, draft.catalog.main):
                plan.prefer(key, UNSIZED[str(key.path[-1])], ceiling.need, ceiling.need.text)
    for _ in range(_MOST_STEPS if ceilings else 0):
        objects = draft.rendered(Configuration(plan.settings)).objects
        over = next((each for each in ceilings if each.used(objects, prices) > each.most * (1 + 1e-9)), None)
        if over is None:
            return
        used = over.used(objects, prices)
        if not _shrink(plan, over, min(max(over.most / used, 0.1), 0.9), draft.catalog):
            raise ImpossibleError(f"what the intent asks for cannot {_to_fit(over)} ({over.account(used)})")
        plan.settle()


def _to_fit(ceiling: Ceiling) -> str:
    return ceiling.need.text if ceiling.need.text.startswith("fit ") else f"keep to “{ceiling.need.text}”"


def _sizes(ceiling: Ceiling, catalog: Catalog, parts: Sequence[str]) -> list[Key]:
    resources = [name for name in ("cpu", "memory") if ceiling.resource in (name, "cost")]
    holders = ("resources", *(f"{part}.resources" for part in parts))
    names = (f"{holder}.{side}.{name}" for holder in holders for side in ("requests", "limits") for name in resources)
    return [key for name in names if (key := catalog.find(name))]


def _shrink(plan: Plan, ceiling: Ceiling, share: float, catalog: Catalog) -> bool:
    counts = [] if ceiling.per_pod else catalog.matching(f"{_BOUNDS}|{COUNTS}|*.minReplicas|*.autoscaling.minReplicas")
    sizes = _sizes(ceiling, catalog, ceiling.need.parts or catalog.parts)
    for keys, fewest in ((counts, 2), (sizes, 0), (counts, 1)):
        lowered = False
        for key in (key for key in keys if not plan.is_firm(key)):
            now = amount_of(plan.value(key)) or 0
            step = _SMALLEST.get(key.kind, 1) / (1 if key.kind == "number" else 2)
            new = max(math.floor(now * share / step) * step, _SMALLEST.get(key.kind, fewest))
            if new < now:
                cause = plan.entries[key.name].need if key.name in plan.entries else ceiling.need
                plan.prefer(key, spelled(key, new), cause, f"lowered to {_to_fit(ceiling)}")
                lowered = True
        if lowered:
            return True
    return False
