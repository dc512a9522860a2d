"""What a run lacked that the judged objects could have noticed."""

from collections.abc import Iterator, Mapping, Sequence

from lads._kube.health import symptoms as symptoms_in
from lads._kube.kinds import data_keys, references
from lads._kube.names import labels_of
from lads._kube.pods import containers, replicas, spec_path
from lads._values.incidents import Symptom
from lads._values.objects import Ref, Resource, lookup
from lads._verify.replay.scratch import ENFORCE
from lads._verify.replay.surroundings import account_of
from lads._verify.trial import hosts
from lads._verify.trial.sandbox import Sandbox
from lads._verify.trial.selection import bindings_of


def of_run(
    sandbox: Sandbox,
    symptoms: Sequence[Symptom],
    failed: Mapping[Ref, Sequence[Symptom]],
    *,
    fenced: bool,
    probe_failed: bool,
) -> tuple[str, ...]:
    """`failed` are the workloads that did not come up, judged or not. `fenced`: egress is known to be shut."""
    watched = sandbox.selection.judged | sandbox.selection.probed
    judged = [item for ref, item in sandbox.selection.members.items() if ref in watched]
    workloads = [item for item in sandbox.workloads() if item.ref in watched]
    found = [sentence for item in judged for sentence in sandbox.gaps.get(item.ref, ())]
    for workload in workloads:
        found += _of_references(workload, sandbox)
        found += _of_network(workload, sandbox, failed, fenced)
        if symptoms or probe_failed:
            found += _of_dependencies(workload, sandbox)
        if (
            probe_failed
            and not (fenced or symptoms)
            and any(bindings_of(account_of(workload), sandbox.surroundings.graph))
        ):
            found.append(f"Through the Kubernetes API, {workload.ref} saw only the objects of the trial.")
    found += (sentence for item in judged for sentence in of_service(item, sandbox))
    for symptom in symptoms:
        found += of_symptom(symptom, sandbox)
    if any(symptom.code == "forbidden" for symptom in symptoms):
        grants = sandbox.selection.of_kind("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
        found += (sentence for item in grants for sentence in sandbox.gaps.get(item.ref, ()))
    if not judged and not sandbox.selection.of_kind("ServiceAccount"):
        found.append("There was nothing to run.")
    return tuple(dict.fromkeys(found))


def of_service(item: Resource, sandbox: Sandbox) -> Iterator[str]:
    if item.kind == "Service" and not sandbox.behind(item, refused=True) and _was_served(item, sandbox):
        yield f"{item.ref} had nothing behind it, while in the incident it has ready endpoints."


def _of_references(workload: Resource, sandbox: Sandbox) -> Iterator[str]:
    yield from sandbox.gaps.get(account_of(workload), ())
    for need in references(workload):
        ref, member = need.target, sandbox.selection.members.get(need.target)
        if ref.kind not in ("Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim"):
            continue
        yield from sandbox.gaps.get(ref, ())
        if ref in sandbox.selection.stand_ins:
            yield f"The incident does not show {ref}, so a stand-in took its place."
        elif member is None and not need.optional and ref.kind != "PersistentVolumeClaim":
            if sandbox.surroundings.is_guess(ref) and not sandbox.surroundings.is_absent(ref):
                yield f"The incident does not show whether {ref} exists, and the trial had none."
        elif member and ref.kind == "Secret" and data_keys(member) and "imagePullSecrets" not in need.path:
            yield f"{ref} held placeholders, not its real values."


def _of_dependencies(workload: Resource, sandbox: Sandbox) -> Iterator[str]:
    """A server that came up may still lack its accounts or its data."""
    graph = sandbox.surroundings.graph
    text = "\n".join(text for _, text in hosts.settings(workload, graph))
    for service in hosts.services_named(text, workload.ref.namespace, graph):
        for server in sandbox.behind(service):
            yield from sandbox.gaps.get(server.ref, ())
            yield from _of_references(server, sandbox)


def _of_network(
    workload: Resource, sandbox: Sandbox, failed: Mapping[Ref, Sequence[Symptom]], fenced: bool
) -> Iterator[str]:
    surroundings, namespace = sandbox.surroundings, workload.ref.namespace
    graph = surroundings.graph
    text = "\n".join(text for _, text in hosts.settings(workload, graph))
    for service in hosts.services_named(text, namespace, graph):
        behind = sandbox.behind(service)
        theirs = all(item.ref not in graph.sources for item in behind or [service])
        idle = not any(item.ref in sandbox.created and item.ref not in failed and replicas(item) for item in behind)
        if idle and (theirs or not service.map("spec", "selector")):
            causes = (f": {each.ref} failed ({each.detail})" for item in behind for each in failed.get(item.ref, ()))
            yield f"{workload.ref} names {service.ref}, which had nothing running behind it{next(causes, '')}."
    for host in hosts.addresses(workload, graph):
        parts = labels_of(host)
        nearby = len(parts) == 1 or (parts[-1] == namespace and len(parts) <= 3)
        # A name that leads nowhere for the user either is the fault itself.
        if not hosts.service_at(host, namespace, graph) and not (
            nearby and surroundings.shows_kind("Service", namespace)
        ):
            yield f"{workload.ref} names the host {host}, which is not part of the trial."
    if fenced and any(bindings_of(account_of(workload), graph)):
        yield f"{workload.ref} could not reach the Kubernetes API, as egress was denied."


def _was_served(service: Resource, sandbox: Sandbox) -> bool:
    """By pods that the incident does not show. If it shows them, the sources have lost them."""
    live = sandbox.surroundings.graph.live
    own = (
        s
        for s in sandbox.surroundings.live("EndpointSlice")
        if s.labels.get("kubernetes.io/service-name") == service.name
    )
    return any(
        lookup(endpoint, ("conditions", "ready")) is not False
        and Ref("Pod", str(lookup(endpoint, ("targetRef", "name"))), service.ref.namespace) not in live
        for item in own
        if item.ref.namespace == service.ref.namespace
        for _, endpoint in item.items("endpoints")
    )


def of_symptom(symptom: Symptom, sandbox: Sandbox) -> Iterator[str]:
    """Failures that belong to the trial's cluster, and that the user's would not have."""
    surroundings, ref = sandbox.surroundings, symptom.ref
    if 'violates PodSecurity "baseline' in symptom.detail:
        if surroundings.namespace_labels(ref.namespace).get(ENFORCE) not in ("baseline", "restricted"):
            yield f"A trial enforces baseline Pod Security, which refuses the host access or privileges of {ref}."
    elif "admission webhook" in symptom.detail or "ValidatingAdmissionPolicy" in symptom.detail:
        if symptom.detail[-60:] not in surroundings.messages:
            yield f"A policy of the trial's cluster refused {ref}."
    elif symptom.code == "unschedulable" and "persistentvolumeclaim" not in symptom.detail.lower():
        known = {each.ref for each in symptoms_in(surroundings.evidence) if each.code == "unschedulable"}
        if ref not in known and "nodes are available" not in "".join(surroundings.evidence.output):
            yield f"The trial's nodes had no place for {ref}, which the incident does not show as unschedulable."
    elif symptom.code == "image-pull" and (workload := sandbox.selection.members.get(ref)):
        image = next((each.image for each in containers(workload) if each.name == symptom.container), "")
        if image in _pulled_images(sandbox):
            yield f"The trial's cluster cannot pull {image}, which runs in the incident."
        elif workload.get(*spec_path(workload), "imagePullSecrets"):
            yield f"The trial had no real pull secret for {image}."


def _pulled_images(sandbox: Sandbox) -> Iterator[str]:
    for pod in sandbox.surroundings.live("Pod"):
        keys = ("initContainerStatuses", "containerStatuses")
        pulled = {status.get("name") for key in keys for _, status in pod.items("status", key) if status.get("imageID")}
        yield from (container.image for container in containers(pod) if container.name in pulled)
