"""The part of a cluster that one incident is about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from lads._evidence.listing import KINDS
from lads._kube.graph import Graph, selects
from lads._kube.health import symptoms
from lads._kube.kinds import references
from lads._kube.names import names_in
from lads._kube.pods import owner, root_of
from lads._kube.rbac import binds
from lads._kube.status import condition
from lads._values.incidents import Evidence
from lads._values.objects import Ref, Resource

_OWN_PODS = 30
_SIBLING_PODS = 2
_LOGGED_SIBLINGS = 20
_OF_A_CUSTOM_KIND = 30
_GOVERNING = ("Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange")


class Neighbourhood:
    """One namespace, seen from the objects that an incident is about. `words` are the report's."""

    def __init__(self, state: Evidence, namespace: str, subjects: Sequence[Ref], words: str = "") -> None:
        self._namespace, self._subjects, self._words = namespace, subjects, words
        near = tuple(item for item in state.objects if item.ref.namespace in (namespace, ""))
        events = tuple(event for event in state.events if event.about.namespace in (namespace, ""))
        self._state = replace(state, objects=near, events=events)
        self._graph = Graph((), near)
        self._symptoms = symptoms(self._state)
        self._sick = {symptom.pod for symptom in self._symptoms}
        self._pods: dict[Ref, list[Resource]] = defaultdict(list)
        for pod in sorted(self._graph.of_kind("Pod", namespace), key=self._rank):
            self._pods[root_of(pod, self._graph.live)].append(pod)
        self._own = list(dict.fromkeys(found for subject in subjects for found in self._workloads_of(subject)))

    def own_pods(self) -> list[Resource]:
        """The pods of the subjects, or behind them; the sick ones of each workload come first."""
        return [pod for root in self._own for pod in self._pods[root]]

    def pods_to_log(self, siblings: int = _LOGGED_SIBLINGS, well: int = 0) -> list[Resource]:
        """Up to two sick pods of each workload; one pod of a subject, and of `well` others, even if none is sick."""
        sick = {root: [pod for pod in pods if pod.name in self._sick][:2] for root, pods in self._pods.items()}
        others = [pods for root, pods in sick.items() if pods and root not in self._own][:siblings]
        own = [sick.get(root) or self._pods[root][:1] for root in self._own]
        rest = [root for root, pods in sick.items() if not pods and root not in self._own] if well else []
        nearest = [self._pods[root][:1] for root in sorted(rest, key=self._distance)[:well]]
        return [pod for pods in (*own, *others, *nearest) for pod in pods if not self._is_cut_off(pod)]

    def evidence(self) -> Evidence:
        """Everything that diagnosis looks at, with only a sample of the pods and history of other workloads."""
        pods = [
            pod
            for root, pods in self._pods.items()
            for pod in pods[: _OWN_PODS if root in self._own else _SIBLING_PODS]
        ]
        kept = {*self._subjects, *(pod.ref for pod in pods), *filter(None, map(owner, pods))}
        kept |= {*self._grants(), *self._custom_resources()}
        return self._only(item for item in self._state.objects if item.ref in kept or self._matters(item))

    @cached_property
    def own_objects(self) -> list[Resource]:
        """The subjects, their workloads and a few pods, and all that those name or are owned by."""
        pods = (pod.ref for root in self._own for pod in self._pods[root][:_SIBLING_PODS])
        waiting, found = [*self._subjects, *self._own, *pods], dict[Ref, Resource]()
        while waiting:
            if (item := self._graph.get(waiting.pop())) and item.ref not in found:
                found[item.ref] = item
                waiting += filter(None, (owner(item), *(each.target for each in references(item))))
        return list(found.values())

    def own_evidence(self) -> Evidence:
        """For a namespace that an incident only reaches into. Its other troubles are no part of that."""
        own = {item.ref for item in self.own_objects}
        return self._only(
            item
            for item in self._state.objects
            if item.ref in own or _served_by(item) in own or item.kind in (*_GOVERNING, "Service")
        )

    def _only(self, kept: Iterable[Resource]) -> Evidence:
        objects = {item.ref: item for item in kept}
        events = tuple(event for event in self._state.events if event.about in objects)
        return replace(self._state, objects=tuple(objects.values()), events=events)

    @cached_property
    def _named(self) -> set[str]:
        """What is cluster-wide belongs here if the report, an event or one of the namespace's objects names it."""
        written = (item for item in self._state.objects if item.ref.namespace and not owner(item))
        bodies = (str([item.get("spec"), item.get("status"), item.get("metadata", "annotations")]) for item in written)
        return names_in(" ".join((self._words, *bodies, *(event.message for event in self._state.events))))

    @cached_property
    def _named_by_own(self) -> set[str]:
        return names_in(" ".join((self._words, *(str(item.body) for item in self.own_objects))))

    def _distance(self, root: Ref) -> tuple[bool, bool]:
        """What the subjects call comes first, and then what calls them."""
        item = self._graph.get(root) or Resource(root, {})
        names = {root.name, *(service.name for service in self._graph.in_front_of(item))}
        calls = names_in(str(item.get("spec")))
        return names.isdisjoint(self._named_by_own), calls.isdisjoint(ref.name for ref in self._subjects)

    def _custom_resources(self) -> Iterator[Ref]:
        sick, by_kind = {symptom.ref for symptom in self._symptoms}, defaultdict(list)
        for item in self._state.objects:
            if item.kind not in KINDS and (item.ref.namespace or item.name in self._named):
                by_kind[item.kind].append(item.ref)
        for refs in by_kind.values():
            yield from sorted(refs, key=lambda ref: (ref not in sick, ref.name not in self._named))[:_OF_A_CUSTOM_KIND]

    def _rank(self, pod: Resource) -> tuple[bool, bool, bool]:
        is_leaving = bool(pod.get("metadata", "deletionTimestamp")) or pod.get("status", "phase") == "Succeeded"
        return pod.ref not in self._subjects, pod.name not in self._sick, is_leaving

    def _is_cut_off(self, pod: Resource) -> bool:
        """Asking a dead node for a log only waits for a timeout."""
        node = self._graph.get(Ref("Node", str(pod.get("spec", "nodeName"))))
        return node is not None and condition(node, "Ready", "Unknown") is not None

    def _workloads_of(self, subject: Ref) -> Iterator[Ref]:
        item = self._graph.get(subject)
        if item is None or item.template_path is not None:
            yield root_of(item, self._graph.live) if item else subject
        elif item.kind == "Service":
            yield from (workload.ref for workload in self._graph.behind(item))
            selector = item.map("spec", "selector")
            yield from [root for root, pods in self._pods.items() if any(selects(selector, pod.labels) for pod in pods)]
        else:
            yield from (each.ref for each in self._graph.workloads(self._namespace) if owner(each) == subject)
            for target in (reference.target for reference in references(item)):
                is_run = target.kind == "Service" or Resource(target, {}).template_path is not None
                if is_run and target.namespace == self._namespace:
                    yield from self._workloads_of(target)

    def _grants(self) -> Iterator[Ref]:
        """A cluster has hundreds of roles and bindings. Those that reach this namespace, or nearly, are kept."""
        accounts = {
            Ref("ServiceAccount", str(pods[0].get("spec", "serviceAccountName")), self._namespace)
            for pods in self._pods.values()
            if pods
        } | {account.ref for account in self._graph.of_kind("ServiceAccount", self._namespace)}
        names = {ref.name for ref in (*accounts, *self._pods)} - {"default"}

        def is_near(binding: Resource) -> bool:
            subjects = [subject for _, subject in binding.items("subjects")]
            is_meant = any(each.get("name") in names or each.get("namespace") == self._namespace for each in subjects)
            return is_meant or any(binds(binding, account) for account in accounts)

        wide = filter(is_near, self._graph.of_kind("ClusterRoleBinding"))
        for binding in (*self._graph.of_kind("RoleBinding", self._namespace), *wide):
            yield binding.ref
            yield Ref(str(binding.get("roleRef", "kind")), str(binding.get("roleRef", "name")))
        beginnings = tuple(f"{name}-" for name in names)
        yield from (role.ref for role in self._graph.of_kind("ClusterRole") if f"{role.name}-".startswith(beginnings))

    def _matters(self, item: Resource) -> bool:
        match item.kind:
            case "ReplicaSet" | "ControllerRevision":
                return owner(item) in (None, *self._own) or bool(item.get("spec", "replicas"))
            case "PersistentVolume":
                return item.get("spec", "claimRef", "namespace") in (None, self._namespace) or item.name in self._named
            case "Namespace":
                return item.name == self._namespace
            case "ClusterRole" | "ClusterRoleBinding":
                return item.name in self._named
            case "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration":
                return any(hook.get("name") in self._named for _, hook in item.items("webhooks"))
        return item.kind in KINDS and item.kind != "Pod"


def _served_by(item: Resource) -> Ref | None:
    name = item.labels.get("kubernetes.io/service-name") if item.kind == "EndpointSlice" else None
    return Ref("Service", name, item.ref.namespace) if name else None


def without_troubles_of(state: Evidence, others: Collection[Ref]) -> Evidence:
    """These objects stay, so that nothing seems to be missing, but their status, pods and endpoints go."""
    live = {item.ref: item for item in state.objects}
    objects = []
    for item in state.objects:
        if item.ref in others:
            objects.append(Resource(item.ref, {key: value for key, value in item.body.items() if key != "status"}))
        elif (_served_by(item) or root_of(item, live)) not in others:
            objects.append(item)
    events = tuple(event for event in state.events if event.about not in others)
    return replace(state, objects=tuple(objects), events=events)
