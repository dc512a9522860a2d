"""The API check: would a real API server take these objects, and would their pods be admitted and placed?"""

import contextlib
import re
import time
from collections.abc import Collection, Iterator, Sequence

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.pods import RUN_ONCE, containers, replicas, root_of, spec_path
from lads._kube.status import condition
from lads._values.errors import ServiceError
from lads._values.incidents import Evidence
from lads._values.objects import Json, Ref, Resource, lookup
from lads._values.results import Check
from lads._values.runtime import Deadline
from lads._verify.scratch import NEVER_SCHEDULED, RESTRICTED, Leases, polls, replayable_labels
from lads._verify.submission import Submission
from lads._verify.surroundings import Surroundings, drop, manifest, portable, runnable, runs_pods

_CLUSTER_WIDE = ("PriorityClass", "RuntimeClass", "StorageClass")
_SUPPORTING = ("ConfigMap", "Secret", "PersistentVolumeClaim", "Service")
_MOST_REPLICAS = 200
_SETTLE_SECONDS = 15
_DECISION_SECONDS = 60
# The scheduler tries a pod again a second after the pod that it wants to be near has been placed.
_AFFINITY_SECONDS = 2.5
_TRANSIENT = ("Operation cannot be fulfilled", "status unknown for quota", "already exists")
_ROOMY = {"cpu": "1000", "memory": "10Ti", "ephemeral-storage": "100Ti", "pods": "1000"}


def admit(
    cluster: Cluster,
    objects: Sequence[Resource],
    evidence: Evidence,
    *,
    own_cluster: bool,
    deadline: Deadline,
    deleted: Collection[Ref] = (),
    definitions: Sequence[Resource] = (),
) -> Check:
    """Nothing carries over to the next call. Calls on an own cluster must not overlap, as they share its nodes.

    `deleted` are the objects that an edit took out of the sources. An own cluster takes the CRDs among `definitions`.
    """
    if not objects:
        return Check("api", "not-run", "there are no objects to apply")
    surroundings = Surroundings(objects, evidence, deleted)
    neighbouring = {root.namespace for root in surroundings.running_pods} if own_cluster else set()
    labels: dict[str, Json] = {name: {} for name in sorted(neighbouring)} | {
        name: replayable_labels(surroundings.namespace_labels(name), only_pod_security=not own_cluster)
        for name in surroundings.namespaces
    }
    with Leases(cluster).scratch(labels) as scratch:
        if own_cluster:
            return _Embedded(scratch, surroundings, deadline).apply(definitions)
        return Submission(scratch, surroundings, deadline).dry_run()


class _Embedded(Submission):
    """On the embedded control plane the incident is rebuilt, the sources are applied, and all is cleared away again."""

    def apply(self, definitions: Sequence[Resource]) -> Check:
        with self._cluster_wide(definitions):
            accepted = self.submit_sources()
            self._provide_namespaces()
            for item in accepted:
                if item.kind in _SUPPORTING:
                    self.submit(portable(item))
            self._start(sorted(filter(runs_pods, accepted), key=self.surroundings.arrival))
        return self.verdict("the embedded control plane")

    @contextlib.contextmanager
    def _cluster_wide(self, definitions: Sequence[Resource]) -> Iterator[None]:
        cluster, graph = self.cluster, self.graph
        used = {(item.api_version.rpartition("/")[0], item.kind) for item in graph.sources.values()}
        given = {item.ref: item for item in (*graph.live.values(), *definitions, *graph.sources.values())}.values()
        crds = (item for item in given if item.kind == "CustomResourceDefinition")
        needed = (item for item in crds if (item.get("spec", "group"), item.get("spec", "names", "kind")) in used)
        classes = map(portable, (*needed, *(item for kind in _CLUSTER_WIDE for item in graph.of_kind(kind))))
        # With none shown, one node stands in, so that a DaemonSet has a pod to be admitted.
        nodes = map(_node, self.surroundings.live("Node") or [Resource(Ref("Node", "stand-in"), {})])
        made: list[Resource] = []
        try:
            for item in (*classes, *nodes):
                drop(item.map("spec"), ["conversion"])
                # A source that is refused here is refused again, and reported, in its dry run.
                with contextlib.suppress(ApiRefusal):
                    made.append(Resource.of(cluster.create(item.body, strict=False)))
            for _ in polls(_SETTLE_SECONDS, 0.1, self.deadline):
                if all(self._is_served(item) for item in made if item.kind == "CustomResourceDefinition"):
                    break
            yield
        finally:
            self._clear_away(made)

    def _is_served(self, definition: Resource) -> bool:
        now = self._reread(definition)
        if not condition(now, "Established"):
            return bool(condition(now, "NamesAccepted", "False"))
        group, kind = now.get("spec", "group"), now.get("spec", "names", "kind")
        try:
            for _, version in now.items("spec", "versions"):
                if version["served"]:
                    self.cluster.is_namespaced(f"{group}/{version['name']}", kind)
        except ApiRefusal:
            return False
        return True

    def _clear_away(self, made: Sequence[Resource]) -> None:
        """Even past the time limit, since a pod left over would take room on the next replay's nodes."""
        cluster, namespaces = self.cluster, set(self.scratch.names.values())
        for name in namespaces:
            cluster.delete("v1", "Namespace", name)
        for item in made:
            cluster.delete(item.api_version, item.kind, item.name)
        for _ in polls(_SETTLE_SECONDS, 0.05, Deadline()):
            busy = {pod["metadata"]["namespace"] for pod in cluster.list("v1", "Pod")} & namespaces
            for namespace in busy:
                cluster.kill_pods(namespace)
            if not busy and not any(self._reread(item).body for item in made):
                return

    def _provide_namespaces(self) -> None:
        """Others' pods come before the limits, as they are there already whatever the limits now say."""
        surroundings, sources, running = self.surroundings, self.graph.sources, self.surroundings.running_pods
        self.provide(_neighbour(pod) for root, pods in running.items() if root not in sources for pod in pods)
        self.add_ballast({*running, *(ref for ref, item in sources.items() if runs_pods(item))})
        live = (item for item in surroundings.live(*_SUPPORTING) if item.ref.namespace in surroundings.namespaces)
        self.provide(item for item in live if item.ref not in sources)
        self.provide_limits()

    def _start(self, workloads: list[Resource]) -> None:
        """One at a time, so that a shortage falls on the same workload in every run."""
        unknown = _why_nodes_are_unknown(self.surroundings)
        if unknown and workloads:
            self.notes.append(f"scheduling was not judged, since {unknown}")
        lasting: dict[Ref, Resource] = {}
        for workload in workloads:
            submitted = self.submit(self._all_at_once(workload))
            if submitted is None:
                continue
            if workload.kind == "Pod":
                self.check_update(workload, submitted)
            created = Resource.of(submitted.body)
            self._await_pods(workload.ref, created)
            if created.kind != "Job":
                lasting[workload.ref] = created
                continue
            if not unknown:
                self._await_scheduler(workload.ref, created)
            self._finish(created)
        for ref, created in () if unknown else lasting.items():
            self._await_scheduler(ref, created)

    def _finish(self, job: Resource) -> None:
        """Jobs come and go, so they do not have to fit all at once."""
        self.cluster.delete(job.api_version, job.kind, job.name, job.ref.namespace)
        while pods := self._pods_of(job):
            for pod in pods:
                with contextlib.suppress(ApiRefusal):
                    self.cluster.patch("v1", "Pod", pod.name, pod.ref.namespace, {"metadata": {"finalizers": None}})
                self.cluster.delete("v1", "Pod", pod.name, pod.ref.namespace)
            time.sleep(self.deadline.left(0.05))
        self.await_quotas()

    def _all_at_once(self, workload: Resource) -> Resource:
        """A copy whose pods are all asked for at once, although none will ever be Ready or get a volume."""
        twin = portable(workload)
        spec, templates = twin.map("spec"), twin.items("spec", "volumeClaimTemplates")
        emptied = self.surroundings.empty_claims(twin, can_provide=lambda claim: False)
        for ref in self.surroundings.drop_unknown_classes(twin, self.cluster):
            self.note_unseen(ref, "pods went without it")
        if emptied:
            self.notes.append(f"the volumes of {workload.ref} were not provisioned")
        twin.map(*spec_path(twin))["terminationGracePeriodSeconds"] = 0
        if replicas(twin) > _MOST_REPLICAS:
            spec["replicas"] = _MOST_REPLICAS
            self.notes.append(f"only {_MOST_REPLICAS} replicas of {workload.ref} were tried")
        if twin.kind == "StatefulSet":
            spec["podManagementPolicy"] = "Parallel"
            for _, template in templates:
                if (name := lookup(template, ("metadata", "name"))) in emptied:
                    self._claim_for_each_replica(twin, name, template["spec"])
        twin = runnable(twin)
        drop(twin.map("spec"), ("paused", "suspend", "managedBy"))
        drop(twin.map("spec"), ["activeDeadlineSeconds"] if twin.kind in RUN_ONCE else [])
        return twin

    def _claim_for_each_replica(self, workload: Resource, name: str, spec: object) -> None:
        """The claims are not mounted, but they still count against a quota."""
        for ordinal in range(replicas(workload)):
            claim = manifest("PersistentVolumeClaim", f"{name}-{workload.name}-{ordinal}", spec=spec)
            try:
                self.scratch.create(workload.ref.namespace, claim)
            except ApiRefusal as refusal:
                if refusal.status != 409:
                    self.add_violation(workload.ref, "pods-refused", refusal.message)

    def _await_pods(self, ref: Ref, created: Resource) -> None:
        """Returns once every pod exists, or the controller has been refused one."""
        for _ in self._polls(ref):
            wanted = self._wanted(created)
            if wanted is not None and len(self._pods_of(created)) >= wanted:
                self.pods += wanted
                return
            if refusal := self._refusal(created):
                self.add_violation(ref, "pods-refused", refusal)
                return

    def _await_scheduler(self, ref: Ref, created: Resource) -> None:
        for waited in self._polls(ref):
            waiting = list(filter(_waits_for_scheduler, self._pods_of(created)))
            if not waiting:
                return
            verdicts = [condition(pod, "PodScheduled", "False") or {} for pod in waiting]
            may_retry = waiting[0].get("spec", "affinity", "podAffinity") and waited < _AFFINITY_SECONDS
            if all(verdict.get("reason") == "Unschedulable" for verdict in verdicts) and not may_retry:
                self.add_violation(ref, "unschedulable", str(verdicts[0].get("message")))
                return

    def _polls(self, ref: Ref) -> Iterator[float]:
        yield from polls(_DECISION_SECONDS, 0.1, self.deadline)
        raise ServiceError(f"the embedded control plane did not decide about {ref} in {_DECISION_SECONDS} s")

    def _reread(self, item: Resource) -> Resource:
        return Resource.of(self.cluster.get(item.api_version, item.kind, item.name, item.ref.namespace or None) or {})

    def _pods_of(self, created: Resource) -> list[Resource]:
        pods = map(Resource.of, self.cluster.list("v1", "Pod", created.ref.namespace))
        return [pod for pod in pods if root_of(pod, {}) == created.ref]

    def _wanted(self, created: Resource) -> int | None:
        if created.kind == "Job":
            parallelism, completions = created.get("spec", "parallelism"), created.get("spec", "completions")
            return int(parallelism if completions is None else min(parallelism, completions))
        if created.kind != "DaemonSet":
            return replicas(created)
        status = self._reread(created).map("status")
        return status.get("desiredNumberScheduled") if status.get("observedGeneration") else None

    def _refusal(self, created: Resource) -> str:
        kind = "ReplicaSet" if created.kind == "Deployment" else created.kind
        selector = f"reason=FailedCreate,involvedObject.kind={kind}"
        for event in self.cluster.list("v1", "Event", created.ref.namespace, field_selector=selector):
            name = event["involvedObject"]["name"]
            own = (name.rpartition("-")[0] if created.kind == "Deployment" else name) == created.name
            if own and not any(text in event["message"] for text in _TRANSIENT):
                return str(event["message"])
        return ""


def _waits_for_scheduler(pod: Resource) -> bool:
    placed = pod.get("spec", "nodeName") or pod.get("status", "nominatedNodeName")
    elsewhere = pod.get("spec", "schedulingGates") or pod.get("spec", "schedulerName") != "default-scheduler"
    return not (placed or elsewhere)


def _why_nodes_are_unknown(surroundings: Surroundings) -> str:
    """Why the incident does not tell where a pod could go; empty if it does."""
    nodes = surroundings.live("Node")
    if not nodes or "Node" in surroundings.evidence.not_seen:
        return "the incident shows no nodes"
    if not all(node.map("status", "allocatable") for node in nodes):
        return "the incident does not show what its nodes can hold"
    counted = [int(count) for count in re.findall(r"0/(\d+) nodes are available", surroundings.messages)]
    in_use = {pod.get("spec", "nodeName") for pod in surroundings.live("Pod")} - {None}
    if (counted and len(nodes) < min(counted)) or not in_use <= {node.name for node in nodes}:
        return "the incident shows only some of the nodes"
    return ""


def _node(node: Resource) -> Resource:
    room = node.map("status", "allocatable") or _ROOMY
    spec = {key: node.get("spec", key) for key in ("taints", "unschedulable")}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    return Resource(node.ref, manifest("Node", node.name, labels=node.labels, spec=spec, status=status))


def _neighbour(pod: Resource) -> Resource:
    """Another workload's pod, cut down to what quota and the scheduler count."""
    spec: Json = {"nodeName": pod.get("spec", "nodeName"), "terminationGracePeriodSeconds": 0}
    spec |= {} if spec["nodeName"] else NEVER_SCHEDULED
    for each in containers(pod):
        kept = {key: each.get(key) for key in ("name", "resources", "ports", "restartPolicy") if each.get(key)}
        spec.setdefault(str(each.path[-2]), []).append(kept | {"image": "none", "securityContext": RESTRICTED})
    return Resource(pod.ref, manifest("Pod", pod.name, labels=pod.labels, spec=spec))
