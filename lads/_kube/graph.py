"""The objects of an incident, with the sources laid over what is live, and what else must change when a name does."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lads._kube.kinds import Selector, made_by, matches, references, selections
from lads._kube.pods import containers, labels_path, owner, pod_labels, root_of, spec_path
from lads._values.edits import Edit, ObjectField
from lads._values.objects import CLUSTER_SCOPED, FieldPath, Json, Ref, Resource, leaves, multimap


def selects(selector: Json, labels: Json) -> bool:
    return bool(selector) and all(str(labels.get(key)) == str(value) for key, value in selector.items())


class Graph:
    """What the cluster would hold after the sources were applied."""

    def __init__(self, sources: Sequence[Resource], live: Sequence[Resource] = ()) -> None:
        self.sources = {item.ref: item for item in sources}
        self.live = {item.ref: item for item in live}
        self.objects = list((self.live | self.sources).values())
        workloads = [item for item in self.objects if item.runs_pods and owner(item) not in self.live]
        self._by_kind = multimap(((item.kind, item.ref.namespace), item) for item in self.objects)
        self._workloads = multimap((item.ref.namespace, item) for item in workloads)
        labels = ((item, key, str(value)) for item in workloads for key, value in pod_labels(item).items())
        self._by_label = multimap(((item.ref.namespace, key, value), item) for item, key, value in labels)

    def get(self, ref: Ref) -> Resource | None:
        return self.sources.get(ref) or self.live.get(ref)

    def existing(self, refs: Iterable[Ref]) -> list[Resource]:
        return [item for ref in refs if (item := self.get(ref))]

    @cached_property
    def makers(self) -> dict[Ref, Resource]:
        """What a controller creates, with the object that asks for it."""
        return {made: item for item in self.objects for made in made_by(item)}

    @cached_property
    def users(self) -> dict[Ref, list[Resource]]:
        """Who names each object, leaving out the pods and other copies that a controller made."""
        written = (item for item in self.objects if item.ref in self.sources or not owner(item))
        return multimap((ref, item) for item in written for ref in dict.fromkeys(to.target for to in references(item)))

    @cached_property
    def owned(self) -> dict[Ref | None, list[Resource]]:
        return multimap((owner(item), item) for item in self.live.values())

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
        namesakes = [
            each.ref
            for each in {each.ref: each for found in holders for each in found if not parent}.values()
            if each.ref in self.sources and root.kind in ("Pod", "ReplicaSet") and root.name.startswith(f"{each.name}-")
            if selects(pod_labels(each), item.labels)
        ]
        return max(namesakes, key=lambda ref: len(ref.name), default=root)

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

    def selected(self, selection: Selector) -> list[Resource]:
        """Workloads, for a selection of pods."""
        namespace = selection.namespace
        if selection.kind == "Pod":
            return [item for item in self.workloads(namespace) if matches(selection.selector, pod_labels(item))]
        return [item for item in self.of_kind(selection.kind, namespace) if matches(selection.selector, item.labels)]

    def selecting(self, item: Resource) -> list[Selector]:
        """The policies, budgets and monitors that take in a workload's pods, or a Service."""
        kind, labels = (item.kind, item.labels) if not item.runs_pods else ("Pod", pod_labels(item))
        near = self._selections.get(item.ref.namespace, [])
        return [each for each in near if each.kind == kind and matches(each.selector, labels)]

    @cached_property
    def _selections(self) -> dict[str, list[Selector]]:
        return multimap((each.namespace, each) for item in self.objects for each in selections(item))

    def selecting_only(self, workload: Resource) -> list[tuple[Resource, FieldPath]]:
        """What would select no pod if this workload's labels changed, each with the place of its selector."""

        def is_only(selected: Iterable[Resource]) -> bool:
            return all(each.ref == workload.ref for each in selected)

        services = (each for each in self.in_front_of(workload) if is_only(self.behind(each)))
        others = (each for each in self.selecting(workload) if is_only(self.selected(each)))
        return [
            *((each, ("spec", "selector")) for each in services),
            *((each.holder, (*each.path, "matchLabels")) for each in others if each.selector.get("matchLabels")),
        ]

    def editable(self, items: Iterable[Resource]) -> list[Resource]:
        return [item for item in items if item.ref in self.sources]


def knock_on_edits(before: Graph, edit: Edit) -> list[Edit]:
    """Edits that carry a renamed port, volume, label, key or object to all that use the old name."""
    field = edit.target
    if not isinstance(field, ObjectField) or field.ref not in before.sources or not isinstance(edit.value, str):
        return []
    item = before.sources[field.ref]
    old = field.path[-1] if edit.op == "rename" else item.get(*field.path)
    users = _holders_of_name(before, item, field.path, edit.op) if edit.op in ("set", "rename") else ()
    return [
        Edit("set", ObjectField(user.ref, path), edit.value)
        for user, path in users
        if user.ref in before.sources and old is not None and user.get(*path) == old
    ]


def _holders_of_name(graph: Graph, item: Resource, path: FieldPath, op: str) -> Iterator[tuple[Resource, FieldPath]]:
    links = (link for holder in graph.sources.values() for link in references(holder) if link.target == item.ref)
    holder = path[-3] if len(path) > 2 and path[-1] == "name" else None
    if op == "rename":
        if len(path) == 2 and path[0] in ("data", "stringData", "binaryData"):
            yield from ((link.holder, key) for link in links for key in link.key_paths)
    elif path == ("metadata", "name"):
        yield from ((link.holder, link.path) for link in links)
    elif holder == "ports" and item.kind == "Service":
        yield from ((link.holder, port) for link in links for port in link.port_paths)
        yield from ((each.holder, port) for each in graph.selecting(item) for port in each.port_paths)
    elif holder == "ports":
        for container in (each for each in containers(item) if each.path == path[:-3]):
            yield from ((item, field.path) for field in container.probe_ports())
        for service in graph.in_front_of(item):
            yield from ((service, (*port, "targetPort")) for port, _ in service.items("spec", "ports"))
    elif holder == "volumes":
        fields = leaves(item.map(*spec_path(item)), spec_path(item))
        yield from ((item, leaf) for leaf, _ in fields if leaf[-3:-2] == ("volumeMounts",) and leaf[-1] == "name")
    elif item.runs_pods and path[:-1] == labels_path(item):
        # A selector that takes in other workloads too would lose them.
        yield from ((holder, (*selector, path[-1])) for holder, selector in graph.selecting_only(item))
