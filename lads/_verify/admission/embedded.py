"""On the embedded control plane: the incident is rebuilt, the sources are applied, and all is cleared away again."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence

from lads._clients.cluster import ApiRefusal
from lads._kube.pods import replicas, root_of, spec_path
from lads._kube.status import condition
from lads._values.errors import ServiceError
from lads._values.objects import Ref, Resource, lookup
from lads._verify.admission import nodes
from lads._verify.admission.immutables import check_update
from lads._verify.admission.submission import Submission
from lads._verify.replay import quotas
from lads._verify.replay.copies import drop, portable, runnable, runs_pods
from lads._verify.replay.substitutes import drop_unknown_classes, empty_claims

_CLUSTER_WIDE = ("PriorityClass", "RuntimeClass", "StorageClass")
_SUPPORTING = ("ConfigMap", "Secret", "PersistentVolumeClaim", "Service")
_MOST_REPLICAS = 200
_SETTLE_SECONDS = 15
_DECISION_SECONDS = 60
# The scheduler tries a pod again a second after the pod that it wants to be near has been placed.
_AFFINITY_SECONDS = 2.5
_TRANSIENT = ("Operation cannot be fulfilled", "status unknown for quota", "already exists")


def apply(submission: Submission, definitions: Sequence[Resource]) -> None:
    surroundings = submission.surroundings
    with _cluster_wide(submission, definitions):
        submission.provide_accounts()
        accepted = []
        for source in surroundings.sources:
            # A bare pod is judged when it is created, since a dry run of it needs all that its creation needs.
            if item := source if source.kind == "Pod" else submission.submit(portable(source), dry_run=True):
                if source.kind != "Pod":
                    check_update(submission, source, item)
                accepted.append(item)
            elif submission.lacks_only_its_kind(source):
                accepted.append(source)
        _provide_namespaces(submission)
        for item in accepted:
            if item.kind in _SUPPORTING:
                submission.submit(portable(item), dry_run=False)
        _start(submission, sorted(filter(runs_pods, accepted), key=surroundings.arrival))


@contextlib.contextmanager
def _cluster_wide(submission: Submission, definitions: Sequence[Resource]) -> Iterator[None]:
    cluster, graph = submission.cluster, submission.surroundings.graph
    used = {(item.api_version.rpartition("/")[0], item.kind) for item in graph.sources.values()}
    given = {item.ref: item for item in (*graph.live.values(), *definitions, *graph.sources.values())}.values()
    crds = (item for item in given if item.kind == "CustomResourceDefinition")
    needed = (item for item in crds if (item.get("spec", "group"), item.get("spec", "names", "kind")) in used)
    classes = map(portable, (*needed, *(item for kind in _CLUSTER_WIDE for item in graph.of_kind(kind))))
    made: list[Resource] = []
    try:
        for item in (*classes, *nodes.nodes(submission.surroundings)):
            drop(item.map("spec"), ["conversion"])
            # A source that is refused here is refused again, and reported, in its dry run.
            with contextlib.suppress(ApiRefusal):
                made.append(Resource.of(cluster.create(item.body, strict=False)))
        ends = time.monotonic() + _SETTLE_SECONDS
        for item in (item for item in made if item.kind == "CustomResourceDefinition"):
            while not _is_served(submission, item) and time.monotonic() < ends:
                time.sleep(submission.deadline.left(0.1))
        yield
    finally:
        for name in submission.scratch.names.values():
            cluster.delete("v1", "Namespace", name)
        for item in made:
            cluster.delete(item.api_version, item.kind, item.name)
        ends = time.monotonic() + _SETTLE_SECONDS
        while time.monotonic() < ends and _leftovers(submission, made):
            time.sleep(0.05)


def _is_served(submission: Submission, definition: Resource) -> bool:
    now = Resource.of(submission.cluster.get(definition.api_version, definition.kind, definition.name) or {})
    if not condition(now, "Established"):
        return bool(condition(now, "NamesAccepted", "False"))
    try:
        for _, version in now.items("spec", "versions"):
            if version["served"]:
                api_version = f"{now.get('spec', 'group')}/{version['name']}"
                submission.cluster.is_namespaced(api_version, now.get("spec", "names", "kind"))
    except ApiRefusal:
        return False
    return True


def _leftovers(submission: Submission, made: list[Resource]) -> bool:
    """A pod left over would take room on the next replay's nodes."""
    cluster = submission.cluster
    busy = {pod["metadata"]["namespace"] for pod in cluster.list("v1", "Pod")} & set(submission.scratch.names.values())
    for namespace in busy:
        cluster.kill_pods(namespace)
    return bool(busy) or any(cluster.get(item.api_version, item.kind, item.name) for item in made)


def _provide_namespaces(submission: Submission) -> None:
    """Others' pods come before the limits, as they are there already whatever the limits now say."""
    surroundings = submission.surroundings
    submission.provide(nodes.neighbours(surroundings))
    replayed = {*surroundings.running_pods(), *(item.ref for item in surroundings.sources if runs_pods(item))}
    for namespace in surroundings.namespaces:
        held = quotas.held_by_others(surroundings, namespace, replayed)
        for pod in quotas.ballast(held, submission.scratch.names[namespace]):
            submission.cluster.create(pod)
    submission.provide(surroundings.live_only(*_SUPPORTING))
    submission.provide_limits()


def _start(submission: Submission, workloads: list[Resource]) -> None:
    """One at a time, so that a shortage falls on the same workload in every run."""
    unknown = nodes.why_unknown(submission.surroundings)
    if unknown and workloads:
        submission.notes.append(f"scheduling was not judged, since {unknown}")
    lasting: dict[Ref, Resource] = {}
    for workload in workloads:
        submitted = submission.submit(_all_at_once(submission, workload), dry_run=False)
        if submitted is None:
            continue
        if workload.kind == "Pod":
            check_update(submission, workload, submitted)
        created = Resource.of(submitted.body)
        await_pods(submission, workload.ref, created)
        if created.kind != "Job":
            lasting[workload.ref] = created
            continue
        if not unknown:
            await_scheduler(submission, {workload.ref: created})
        _finish(submission, created)
    if not unknown:
        await_scheduler(submission, lasting)


def _finish(submission: Submission, job: Resource) -> None:
    """Jobs come and go, so they do not have to fit all at once."""
    submission.cluster.delete(job.api_version, job.kind, job.name, job.ref.namespace)
    while pods := pods_of(submission, job):
        for pod in pods:
            with contextlib.suppress(ApiRefusal):
                submission.cluster.patch("v1", "Pod", pod.name, pod.ref.namespace, {"metadata": {"finalizers": None}})
            submission.cluster.delete("v1", "Pod", pod.name, pod.ref.namespace)
        time.sleep(submission.deadline.left(0.05))
    submission.await_quotas()


def _all_at_once(submission: Submission, workload: Resource) -> Resource:
    """A copy whose pods are all asked for at once, although none will ever be Ready or get a volume."""
    twin = portable(workload)
    spec, pod = twin.map("spec"), twin.map(*spec_path(twin))
    templates = [template for _, template in twin.items("spec", "volumeClaimTemplates")]
    emptied = empty_claims(twin, submission.surroundings, can_provide=lambda claim: False)
    for ref in drop_unknown_classes(twin, submission.surroundings, submission.cluster):
        unsure = submission.doubts if submission.surroundings.is_guess(ref) else submission.notes
        unsure.append(f"the incident does not show {ref}, so pods went without it")
    if emptied:
        submission.notes.append(f"the volumes of {workload.ref} were not provisioned")
    pod["terminationGracePeriodSeconds"] = 0
    if replicas(twin) > _MOST_REPLICAS:
        spec["replicas"] = _MOST_REPLICAS
        submission.notes.append(f"only {_MOST_REPLICAS} replicas of {workload.ref} were tried")
    if twin.kind == "StatefulSet":
        spec["podManagementPolicy"] = "Parallel"
        for template in templates:
            if (name := lookup(template, ("metadata", "name"))) in emptied:
                _claim_for_each_replica(submission, twin, name, template["spec"])
    if twin.kind == "Deployment":
        drop(spec, ["paused"])
    twin = runnable(twin)
    if twin.body.get("kind") == "Job":
        drop(twin.map("spec"), ("suspend", "managedBy", "activeDeadlineSeconds"))
    return twin


def _claim_for_each_replica(submission: Submission, workload: Resource, name: str, spec: object) -> None:
    """The claims are not mounted, but they still count against a quota."""
    for ordinal in range(replicas(workload)):
        metadata = {"name": f"{name}-{workload.name}-{ordinal}"}
        claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
        try:
            submission.cluster.create(submission.scratch.place(workload.ref, claim))
        except ApiRefusal as refusal:
            if refusal.status != 409:
                submission.add_violation(workload.ref, "pods-refused", refusal.message)


def await_pods(submission: Submission, ref: Ref, created: Resource) -> None:
    """Returns once every pod exists, or the controller has been refused one."""
    for _ in _polls(submission, ref):
        wanted = _wanted(submission, created)
        if wanted is not None and len(pods_of(submission, created)) >= wanted:
            submission.pods += wanted
            return
        if refusal := _refusal(submission, created):
            submission.add_violation(ref, "pods-refused", refusal)
            return


def await_scheduler(submission: Submission, workloads: Mapping[Ref, Resource]) -> None:
    for ref, created in workloads.items():
        began = time.monotonic()
        for _ in _polls(submission, ref):
            waiting = [pod for pod in pods_of(submission, created) if _waits_for_scheduler(pod)]
            verdicts = [condition(pod, "PodScheduled", "False") or {} for pod in waiting]
            if not all(verdict.get("reason") == "Unschedulable" for verdict in verdicts):
                continue
            wants_company = waiting and waiting[0].get("spec", "affinity", "podAffinity")
            if wants_company and time.monotonic() - began < _AFFINITY_SECONDS:
                continue
            if waiting:
                submission.add_violation(ref, "unschedulable", str(verdicts[0].get("message")))
            break


def pods_of(submission: Submission, created: Resource) -> list[Resource]:
    pods = map(Resource.of, submission.cluster.list("v1", "Pod", created.ref.namespace))
    return [pod for pod in pods if root_of(pod, {}) == created.ref]


def _polls(submission: Submission, ref: Ref) -> Iterator[None]:
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _DECISION_SECONDS:
        yield
        time.sleep(submission.deadline.left(min(0.05 + waited / 10, 0.5)))
    raise ServiceError(f"the embedded control plane did not decide about {ref} in {_DECISION_SECONDS} s")


def _waits_for_scheduler(pod: Resource) -> bool:
    placed = pod.get("spec", "nodeName") or pod.get("status", "nominatedNodeName")
    elsewhere = pod.get("spec", "schedulingGates") or pod.get("spec", "schedulerName") != "default-scheduler"
    return not (placed or elsewhere)


def _wanted(submission: Submission, created: Resource) -> int | None:
    if created.kind == "Job":
        completions = created.get("spec", "completions")
        parallelism = int(created.get("spec", "parallelism"))
        return parallelism if completions is None else min(parallelism, int(completions))
    if created.kind != "DaemonSet":
        return replicas(created)
    now = Resource.of(submission.cluster.get("apps/v1", "DaemonSet", created.name, created.ref.namespace) or {})
    return now.get("status", "desiredNumberScheduled") if now.get("status", "observedGeneration") else None


def _refusal(submission: Submission, created: Resource) -> str:
    kind = "ReplicaSet" if created.kind == "Deployment" else created.kind
    selector = f"reason=FailedCreate,involvedObject.kind={kind}"
    for event in submission.cluster.list("v1", "Event", created.ref.namespace, field_selector=selector):
        name = event["involvedObject"]["name"]
        own = (name.rpartition("-")[0] if created.kind == "Deployment" else name) == created.name
        if own and not any(text in event["message"] for text in _TRANSIENT):
            return str(event["message"])
    return ""
