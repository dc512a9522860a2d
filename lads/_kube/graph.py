"""The objects of an incident, with the sources laid over what is live."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from lads._kube.owners import owner, root_of
from lads._kube.pods import pod_labels
from lads._kube.references import Selection, made_by, matches, references, selections
from lads._values.objects import CLUSTER_SCOPED, Ref, Resource
from lads._values.paths import FieldPath, Json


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

    @cached_property
    def objects(self) -> list[Resource]:
        return list({**self.live, **self.sources}.values())

    @cached_property
    def makers(self) -> dict[Ref, Resource]:
        """What a controller creates, with the object that asks for it."""
        return {made: item for item in self.objects for made in made_by(item)}

    @cached_property
    def users(self) -> dict[Ref, list[Resource]]:
        """Who names each object, leaving out the pods and other copies that a controller made."""
        found: dict[Ref, list[Resource]] = {}
        for item in (each for each in self.objects if each.ref in self.sources or not owner(each)):
            for target in dict.fromkeys(each.target for each in references(item)):
                found.setdefault(target, []).append(item)
        return found

    @cached_property
    def owned(self) -> dict[Ref | None, list[Resource]]:
        found: dict[Ref | None, list[Resource]] = {}
        for item in self.live.values():
            found.setdefault(owner(item), []).append(item)
        return found

    def names(self, kind: str, namespace: str) -> list[str]:
        """Those that exist, and those that a controller is asked to make."""
        made = (ref.name for ref in self.makers if (ref.kind, ref.namespace) == (kind, namespace))
        return list(dict.fromkeys((*(item.name for item in self.of_kind(kind, namespace)), *made)))

    def namesakes(self, ref: Ref) -> list[Resource]:
        """Those of its name in other namespaces, and of the cluster-wide form of its kind, as a ClusterIssuer is."""
        kinds = (ref.kind, f"Cluster{ref.kind}", ref.kind.removeprefix("Cluster"))
        found = (item for kind in dict.fromkeys(kinds) for item in self.everywhere(kind))
        return [item for item in found if item.name == ref.name and item.ref != ref]

    def root(self, item: Resource) -> Ref:
        """As `root_of`, but a pod whose owners are unknown or lead to an operator goes to its object in the sources."""
        root = root_of(item, self.live)
        if root in self.sources or not self.sources:
            return root
        parent = owner(self.live.get(root, item))
        if parent and parent in self.sources:
            return parent
        holders = (self._by_label.get((root.namespace, key, str(value)), []) for key, value in item.labels.items())
        fitting = [
            each.ref
            for each in {each.ref: each for found in holders for each in found if not parent}.values()
            if each.ref in self.sources and root.kind in ("Pod", "ReplicaSet") and root.name.startswith(f"{each.name}-")
            if selects(pod_labels(each), item.labels)
        ]
        return max(fitting, key=lambda ref: len(ref.name), default=root)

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

    def selected(self, selection: Selection) -> list[Resource]:
        """Workloads, for a selection of pods."""
        namespace = selection.namespace
        if selection.kind == "Pod":
            return [item for item in self.workloads(namespace) if matches(selection.selector, pod_labels(item))]
        return [item for item in self.of_kind(selection.kind, namespace) if matches(selection.selector, item.labels)]

    def selecting(self, item: Resource) -> list[Selection]:
        """The policies, budgets and monitors that take in a workload's pods, or a Service."""
        kind, labels = (item.kind, item.labels) if item.template_path is None else ("Pod", pod_labels(item))
        near = self._selections.get(item.ref.namespace, [])
        return [each for each in near if each.kind == kind and matches(each.selector, labels)]

    @cached_property
    def _selections(self) -> dict[str, list[Selection]]:
        found: dict[str, list[Selection]] = {}
        for selection in (each for item in self.objects for each in selections(item)):
            found.setdefault(selection.namespace, []).append(selection)
        return found

    def selecting_only(self, workload: Resource) -> list[tuple[Resource, FieldPath]]:
        """What would select no pod if this workload's labels changed, each with the place of its selector."""
        services = (each for each in self.in_front_of(workload) if self._is_only(workload, self.behind(each)))
        others = (each for each in self.selecting(workload) if self._is_only(workload, self.selected(each)))
        return [
            *((each, ("spec", "selector")) for each in services),
            *((each.holder, (*each.path, "matchLabels")) for each in others if each.selector.get("matchLabels")),
        ]

    @staticmethod
    def _is_only(workload: Resource, selected: Iterable[Resource]) -> bool:
        return all(each.ref == workload.ref for each in selected)

    def editable(self, items: Iterable[Resource]) -> list[Resource]:
        return [item for item in items if item.ref in self.sources]
