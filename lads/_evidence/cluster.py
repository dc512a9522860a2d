"""Reading a live cluster: one paged list for each kind but Secrets, the part that an incident is about, and logs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import islice

from lads._clients.cluster import ApiRefusal, Cluster, ServedKind
from lads._evidence.documents import essentials
from lads._kube.graph import Graph, selects
from lads._kube.health import served_by, symptoms
from lads._kube.kinds import references
from lads._kube.names import names_in
from lads._kube.pods import owner, root_of, service_account
from lads._kube.rbac import binds
from lads._kube.status import condition, read_event
from lads._values.errors import InputError, ServiceError
from lads._values.incidents import Evidence, Log
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource, lookup, multimap

# Of Kubernetes' own groups, only these kinds bear on an incident. Of any other group, every kind may.
_BUILT_IN = {
    "": "Namespace Node Pod Service ConfigMap PersistentVolumeClaim PersistentVolume ServiceAccount ResourceQuota"
    " LimitRange ReplicationController Event",
    "apps": "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision",
    "batch": "CronJob Job",
    "discovery.k8s.io": "EndpointSlice",
    "networking.k8s.io": "Ingress IngressClass NetworkPolicy",
    "autoscaling": "HorizontalPodAutoscaler",
    "policy": "PodDisruptionBudget",
    "rbac.authorization.k8s.io": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "storage.k8s.io": "StorageClass",
    "scheduling.k8s.io": "PriorityClass",
    "admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
}
KINDS = frozenset(" ".join(_BUILT_IN.values()).split())
_BOOKKEEPING = re.compile(
    r"(api(extensions|registration)|\w+\.apiserver|auth\w+|certificates|coordination|events|(\w+\.)?metrics|node|resource"
    r"|storagemigration)\.k8s\.io"
)
_CREDENTIALS = re.compile(r"Secret|\w*(Token|Password|SigningKey|Credentials?|Sessions?|AuthCode|OAuth2?Client)")
_MOST_OF_A_CUSTOM_KIND = 2000
_AT_ONCE = 12
# Deployment tools keep a copy of the whole object in these, some of them packed where redaction cannot look.
_COPIES = ("last-applied", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied")

_OWN_PODS = 30
_SIBLING_PODS = 2
_LOGGED_SIBLINGS = 20
_OF_A_CUSTOM_KIND = 30
_ALWAYS_KEPT = ("Namespace", "Service", "NetworkPolicy", "ResourceQuota", "LimitRange")

_CONTAINERS = 8
_LOGS_AT_ONCE = 8


def holds_credentials(served: ServedKind) -> bool:
    """Login servers keep them in kinds of their own."""
    return _CREDENTIALS.fullmatch(served.kind) is not None


def is_read(served: ServedKind) -> bool:
    """A custom kind with the name of a built-in one is left out, since a `Ref` could not tell the two apart."""
    if served.group in _BUILT_IN:
        return served.kind in _BUILT_IN[served.group].split()
    is_about_other_things = served.kind.endswith("Report") or _BOOKKEEPING.fullmatch(served.group)
    is_left_out = served.kind in KINDS or holds_credentials(served) or is_about_other_things
    return "list" in served.verbs and not is_left_out


def read_state(cluster: Cluster, namespace: str, kinds: Collection[str] | None = None) -> Evidence:
    """One namespace and what is cluster-wide; every namespace if `namespace` is empty. It holds no logs."""
    served = [each for each in cluster.kinds() if is_read(each) and (kinds is None or each.kind in kinds)]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        lists = dict(zip(served, pool.map(lambda each: _list(cluster, each, namespace), served), strict=True))
    hidden = {kind for kind in KINDS if kinds is None or kind in kinds} - {each.kind for each in served}
    for each, listed in lists.items():
        if listed is None or (each.kind not in KINDS and len(listed) == _MOST_OF_A_CUSTOM_KIND):
            hidden.add(each.kind)
    if hidden >= KINDS - CLUSTER_SCOPED:
        where = f"in {namespace}. Grant" if namespace else "across namespaces. Name one with -n, or grant"
        raise InputError(f"the context '{cluster.context}' may list nothing {where} it `list`, as docs/live.md shows")

    bodies = [body for listed in lists.values() for body in listed or () if not is_helm_release(body)]
    objects = {item.ref: item for item in (_resource(body) for body in bodies if body["kind"] != "Event")}
    events = []
    for body in (body for body in bodies if body["kind"] == "Event"):
        event, uid = read_event(body), lookup(body, ("involvedObject", "uid"))
        subject = objects.get(event.about)
        # An event outlives its object, and says nothing about a new one of the same name. A Node's has no real uid.
        if subject is None or uid in (None, subject.name, subject.get("metadata", "uid")):
            events.append(event)
    return Evidence(tuple(objects.values()), tuple(events), not_seen=frozenset({"Secret", *hidden}))


def _list(cluster: Cluster, served: ServedKind, namespace: str) -> list[Json] | None:
    is_custom = served.kind not in KINDS
    try:
        if served.kind == "Namespace" and namespace:
            # A Role may grant `get` on its own namespace, but never `list`.
            if body := cluster.get(served.api_version, served.kind, namespace):
                return [body]
            raise InputError(f"there is no namespace '{namespace}' on the cluster '{cluster.context}'")
        bodies = cluster.list(served.api_version, served.kind, namespace)
        return list(islice(bodies, _MOST_OF_A_CUSTOM_KIND if is_custom else None))
    except ApiRefusal as refusal:
        # A custom kind fails to list while its operator's conversion webhook is down.
        if refusal.status in (403, 404) or (is_custom and refusal.status != 401):
            return None
        raise


def _resource(body: Json) -> Resource:
    """The server gives a namespace to all that has one, so this holds for a kind that lads has never met."""
    metadata = trimmed(body)["metadata"]
    return Resource(Ref(body["kind"], metadata["name"], metadata.get("namespace", "")), body)


def is_helm_release(body: Json) -> bool:
    """Helm can be told to keep its releases, with every value, in ConfigMaps. They are Secrets in all but kind."""
    is_owned = lookup(body, ("metadata", "labels", "owner")) == "helm"
    return body["kind"] == "ConfigMap" and is_owned and lookup(body, ("data", "release")) is not None


def trimmed(body: Json) -> Json:
    metadata = body["metadata"]
    metadata.pop("managedFields", None)
    for key in [key for key in metadata.get("annotations") or () if any(copy in key for copy in _COPIES)]:
        del metadata["annotations"][key]
    if body["kind"] == "Node":
        body.get("status", {}).pop("images", None)
    return body


class Neighbourhood:
    """One namespace, seen from the objects that an incident is about. `words` are the report's."""

    def __init__(self, state: Evidence, namespace: str, subjects: Sequence[Ref], words: str = "") -> None:
        self._namespace, self._subjects, self._words = namespace, subjects, words
        self._state = state.within(namespace)
        self._graph = Graph((), self._state.objects)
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
        samples = (pods[: _OWN_PODS if root in self._own else _SIBLING_PODS] for root, pods in self._pods.items())
        pods = [pod for sample in samples for pod in sample]
        kept = {*self._subjects, *(pod.ref for pod in pods), *filter(None, map(owner, pods))}
        kept |= {*self._grants(), *self._custom_resources()}
        return self._only(lambda item: item.ref in kept or self._matters(item))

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
        return self._only(lambda item: item.ref in own or served_by(item) in own or item.kind in _ALWAYS_KEPT)

    def _only(self, is_kept: Callable[[Resource], bool]) -> Evidence:
        objects = {item.ref: item for item in self._state.objects if is_kept(item)}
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
        sick = {symptom.ref for symptom in self._symptoms}
        custom = (item.ref for item in self._state.objects if item.kind not in KINDS)
        for refs in multimap((ref.kind, ref) for ref in custom if ref.namespace or ref.name in self._named).values():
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
        if item is None or item.runs_pods:
            yield root_of(item, self._graph.live) if item else subject
        elif item.kind == "Service":
            yield from (workload.ref for workload in self._graph.behind(item))
            selector = item.map("spec", "selector")
            yield from [root for root, pods in self._pods.items() if any(selects(selector, pod.labels) for pod in pods)]
        else:
            yield from (each.ref for each in self._graph.workloads(self._namespace) if owner(each) == subject)
            for target in (reference.target for reference in references(item)):
                is_run = target.kind == "Service" or Resource(target, {}).runs_pods
                if is_run and target.namespace == self._namespace:
                    yield from self._workloads_of(target)

    def _grants(self) -> Iterator[Ref]:
        """A cluster has hundreds of roles and bindings. Those that reach this namespace, or nearly, are kept."""
        accounts = {service_account(pods[0]) for pods in self._pods.values() if pods}
        accounts |= {account.ref for account in self._graph.of_kind("ServiceAccount", self._namespace)}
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


def without_troubles_of(state: Evidence, others: Collection[Ref]) -> Evidence:
    """These objects stay, so that nothing seems to be missing, but their status, pods and endpoints go."""
    live = {item.ref: item for item in state.objects}
    objects = []
    for item in state.objects:
        if item.ref in others:
            objects.append(Resource(item.ref, {key: value for key, value in item.body.items() if key != "status"}))
        elif (served_by(item) or root_of(item, live)) not in others:
            objects.append(item)
    events = tuple(event for event in state.events if event.about not in others)
    return replace(state, objects=tuple(objects), events=events)


class PodLogs:
    """The logs of chosen pods, each read at most once."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._read: dict[Ref, list[Log]] = {}
        self._is_forbidden = False
        self.not_seen: frozenset[str] = frozenset()

    def of(self, pods: Iterable[Resource]) -> dict[Ref, list[Log]]:
        wanted = {pod.ref: pod for pod in pods}
        new = [ref for ref in wanted if ref not in self._read]
        with ThreadPoolExecutor(_LOGS_AT_ONCE) as pool:
            self._read.update(zip(new, pool.map(self._fetch, map(wanted.__getitem__, new)), strict=True))
        return {ref: self._read[ref] for ref in wanted}

    def read_so_far(self) -> list[Log]:
        return [log for found in self._read.values() for log in found]

    def added_to(self, evidence: Evidence, pods: Iterable[Resource]) -> Evidence:
        logs = tuple(log for found in self.of(pods).values() for log in found)
        return replace(evidence, logs=logs, not_seen=evidence.not_seen | self.not_seen)

    def _fetch(self, pod: Resource) -> list[Log]:
        found = []
        try:
            for container, previous in () if self._is_forbidden else runs(pod):
                if text := essentials(self.cluster.logs(pod.ref.namespace, pod.name, container, previous))[0]:
                    found.append(Log(pod.name, container, text, previous))
        except ServiceError as error:
            self._is_forbidden |= isinstance(error, ApiRefusal) and error.status == 403
            self.not_seen = frozenset({"PodLog"})  # forbidden, or the node did not give it
        return found


def runs(pod: Resource) -> Iterator[tuple[str, bool]]:
    """The containers that can have a log, troubled ones first, each with whether it is the previous run's."""
    statuses = [
        status
        for key in ("containerStatuses", "initContainerStatuses")
        for _, status in pod.items("status", key)
        if status.get("lastState") or (status.get("state") and "waiting" not in status["state"])
    ]
    statuses.sort(key=lambda status: (bool(status.get("ready")), not status.get("restartCount")))
    for status in statuses[:_CONTAINERS]:
        yield status["name"], False
        if lookup(status, ("lastState", "terminated")):
            yield status["name"], True
