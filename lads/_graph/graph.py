"""The objects of an incident, with the sources laid over what is live."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lads._graph.owners import owner
from lads._graph.pods import pod_labels
from lads._values.objects import CLUSTER_SCOPED, Ref, Resource
from lads._values.paths import FieldPath, Json

_POD_SELECTORS: dict[str, FieldPath] = {
    "Service": ("spec", "selector"),
    "PodDisruptionBudget": ("spec", "selector", "matchLabels"),
    "NetworkPolicy": ("spec", "podSelector", "matchLabels"),
    "PodMonitor": ("spec", "selector", "matchLabels"),
}


def selects(selector: Json, labels: Json) -> bool:
    return bool(selector) and all(str(labels.get(key)) == str(value) for key, value in selector.items())


class Graph:
    """What the cluster would hold after the sources were applied."""

    def __init__(self, sources: Sequence[Resource], live: Sequence[Resource] = ()) -> None:
        self.sources = {item.ref: item for item in sources}
        self.live = {item.ref: item for item in live}
        self._by_kind: dict[tuple[str, str], list[Resource]] = defaultdict(list)
        self._workloads: dict[str, list[Resource]] = defaultdict(list)
        self._by_label: dict[tuple[str, str, str], list[Resource]] = defaultdict(list)
        for item in {**self.live, **self.sources}.values():
            self._by_kind[item.kind, item.ref.namespace].append(item)
            parent = owner(item)
            if item.template_path is not None and (parent is None or parent not in self.live):
                self._workloads[item.ref.namespace].append(item)
                for key, value in pod_labels(item).items():
                    self._by_label[item.ref.namespace, key, str(value)].append(item)

    def get(self, ref: Ref) -> Resource | None:
        return self.sources.get(ref) or self.live.get(ref)

    def of_kind(self, kind: str, namespace: str = "") -> list[Resource]:
        return self._by_kind.get((kind, "" if kind in CLUSTER_SCOPED else namespace), [])

    def everywhere(self, kind: str) -> list[Resource]:
        return [item for (each, _), items in self._by_kind.items() if each == kind for item in items]

    def workloads(self, namespace: str) -> list[Resource]:
        """What runs pods, without the ReplicaSets, Jobs and Pods that a controller made."""
        return self._workloads.get(namespace, [])

    def behind(self, service: Resource) -> list[Resource]:
        selector = service.map("spec", "selector")
        holders = [self._by_label.get((service.ref.namespace, key, str(value)), []) for key, value in selector.items()]
        return [item for item in min(holders, key=len, default=[]) if selects(selector, pod_labels(item))]

    def in_front_of(self, workload: Resource) -> list[Resource]:
        services = self.of_kind("Service", workload.ref.namespace)
        return [service for service in services if selects(service.map("spec", "selector"), pod_labels(workload))]

    def selecting_only(self, workload: Resource) -> list[tuple[Resource, FieldPath]]:
        """What would select no pod if this workload's labels changed, each with the place of its selector."""
        namespace = workload.ref.namespace
        return [
            (item, path)
            for kind, path in _POD_SELECTORS.items()
            for item in self.of_kind(kind, namespace)
            if selects(item.map(*path), pod_labels(workload))
            and not any(
                each.ref != workload.ref and selects(item.map(*path), pod_labels(each))
                for each in self.workloads(namespace)
            )
        ]

    def editable(self, items: Iterable[Resource]) -> list[Resource]:
        return [item for item in items if item.ref in self.sources]
