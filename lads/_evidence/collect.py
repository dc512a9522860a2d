"""An incident's evidence from a live cluster: its namespace, and what that reaches into elsewhere."""

import contextlib
import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._clients.cluster import Cluster
from lads._evidence.cluster import KINDS, Neighbourhood, PodLogs, is_read, read_state
from lads._kube.kinds import references
from lads._kube.names import DNS_LABEL, bare_hosts, by_likeness, names_in, presumed_workload, qualified_services
from lads._kube.pods import JOB_LABELS, root_of
from lads._values.errors import InputError
from lads._values.incidents import Evidence, Incident
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource, lookup

_WELL_WORKLOADS = 15
_WRITTEN_METADATA = ("name", "namespace", "labels", "annotations")
_SERVER_ANNOTATIONS = (
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "batch.kubernetes.io/job-tracking",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
)
_SUFFIXES = {"Deployment": "-[^-]+-[^-]{5}", "CronJob": r"-\d+(-[^-]{5})?", "StatefulSet": r"-\d+"}

_CALLED_A_NAMESPACE = re.compile(
    rf"""(?=(?:\b(?:namespaces?|ns)|(?<!\S)-n)[\s:=\\"'`]+({DNS_LABEL})|(?<![\w-])({DNS_LABEL})["'`]? namespace)"""
)
_RUN_BY_PEOPLE = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Service")
_OTHER_NAMESPACES = 5
_NAMESAKES = 5


def collect_evidence(incident: Incident, cluster: Cluster, *, must_exist: bool = False) -> Incident:
    """The incident with what an engineer would look at: its namespace, and what that reaches into elsewhere.

    It only reads, and never a Secret. What the context may not read is named in `not_seen`.
    """
    if target := incident.target:
        incident = replace(incident, target=_as_served(target, cluster, must_exist=must_exist))
    state, logs = read_state(cluster, incident.namespace), PodLogs(cluster)
    if must_exist and incident.target:
        _require(state, incident.target, cluster.context)
    incident = with_evidence(incident, state, logs, well=_WELL_WORKLOADS)
    evidence, near = incident.evidence, list(incident.evidence.objects)
    if incident.reported:
        own = Neighbourhood(evidence, incident.namespace, incident.reported).own_objects
        near = [*own, *(item for item in near if item.get("spec", "externalName") or item.get("webhooks"))]
    names = {item.name for item in near}
    said = [log.text for log in evidence.logs if log.pod in names]
    said += (event.message for event in evidence.events if event.warning and event.about.name in names)
    elsewhere = _reached_elsewhere(logs, incident.namespace, near, "\n".join(said), _words(incident))
    parts = (replace(each, not_seen=logs.not_seen) for each in elsewhere)
    return replace(incident, evidence=Evidence.combined([evidence, *parts]))


def with_evidence(incident: Incident, state: Evidence, logs: PodLogs, well: int = 0) -> Incident:
    """A reported object may be gone, or may never have been admitted. That is evidence too, and no error."""
    live, words = {item.ref: item for item in state.objects}, _words(incident)
    reported = tuple(dict.fromkeys(present_form(ref, live) for ref in incident.reported))
    names = names_in(words)
    mentioned = [ref for ref in live if ref.name in names and ref.namespace == incident.namespace][:_WELL_WORKLOADS]
    subjects = [ref for ref in (*incident.reported, *reported) if ref in live] or mentioned
    around = Neighbourhood(state, incident.namespace, subjects, words)
    fresh, given = logs.added_to(around.evidence(), around.pods_to_log(well=well)), incident.evidence
    runs = {(log.pod, log.container, log.previous) for log in fresh.logs}
    said = {(event.about, event.reason, event.message) for event in fresh.events}
    seen = (KINDS | {ref.kind for ref in live}) - fresh.not_seen
    evidence = Evidence(
        (*fresh.objects, *(item for item in given.objects if item.kind not in seen and item.ref not in live)),
        (*fresh.events, *(each for each in given.events if (each.about, each.reason, each.message) not in said)),
        (*fresh.logs, *(log for log in given.logs if (log.pod, log.container, log.previous) not in runs)),
        given.output,
        fresh.not_seen,
    )
    absent = (ref for ref in reported if ref not in live and ref.kind in seen)
    notes = (*incident.notes, *(f"{ref} is not on the cluster now." for ref in absent))
    return replace(incident.about(reported), evidence=evidence, notes=notes)


def _words(incident: Incident) -> str:
    return "\n".join((incident.description, *incident.evidence.output))


def _as_served(target: Ref, cluster: Cluster, *, must_exist: bool) -> Ref:
    """The kind as the cluster calls it, for any word that kubectl would take."""
    served = cluster.resolve(target.kind)
    if served and is_read(served):
        return Ref(served.kind, target.name, target.namespace if served.namespaced else "")
    if not must_exist:
        return target
    if target.kind == "Secret":
        raise InputError(f"lads never reads Secrets. Name the workload that uses {target}")
    if served:
        raise InputError(f"lads does not read the kind {served.kind} from a cluster. Name a workload or a Service")
    raise InputError(f"the cluster '{cluster.context}' has no kind called {target.kind}")


def present_form(ref: Ref, live: dict[Ref, Resource]) -> Ref:
    """Alerts outlast pods. The name of one that is gone still begins with its workload's."""
    if ref in live:
        return root_of(live[ref], live)
    if ref.kind not in ("Pod", "ReplicaSet", "Job"):
        return ref
    makers = [
        item
        for item in live.values()
        if item.template_path and re.fullmatch(rf"{re.escape(item.name)}{_SUFFIXES.get(item.kind, '-[^-]+')}", ref.name)
    ]
    return root_of(max(makers, key=lambda item: len(item.name)), live) if makers else presumed_workload(ref)


def workload_of(evidence: Evidence, target: Ref) -> Ref:
    """What a person wrote: for a Pod, ReplicaSet or Job that a controller made, the workload above it."""
    live = {item.ref: item for item in evidence.objects}
    return root_of(live[target], live) if target in live else target


def as_source(live: Resource) -> Json:
    """The object as a manifest: without its status, or what the server wrote into it to keep track of it."""
    body = copy.deepcopy({key: value for key, value in live.body.items() if key != "status"})
    metadata = body["metadata"]
    annotations = metadata.get("annotations", {}).items()
    metadata["annotations"] = {key: text for key, text in annotations if not key.startswith(_SERVER_ANNOTATIONS)}
    spec = body.get("spec", {})
    template = lookup(body, (*(live.template_path or ()), "metadata"), {})
    template.pop("creationTimestamp", None)
    if live.kind == "Service" and spec.get("clusterIP") != "None":
        spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
    if live.kind == "Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
        for holder in (metadata, template):
            holder["labels"] = {key: text for key, text in holder.get("labels", {}).items() if key not in JOB_LABELS}
    return body | {"metadata": {key: metadata[key] for key in _WRITTEN_METADATA if metadata.get(key)}}


def _require(state: Evidence, target: Ref, context: str) -> None:
    live = {item.ref: item for item in state.objects}
    if target in live or any(root_of(item, live) == target for item in state.objects):
        return
    where = f" in the namespace {target.namespace}" if target.namespace else ""
    if target.kind in state.not_seen:
        raise InputError(f"the context '{context}' may not list the kind {target.kind}{where}, so {target} is hidden")
    names = [ref.name for ref in live if ref.kind == target.kind]
    near = [f"{target.kind}/{name}" for name in by_likeness(target.name, names)[:3]]
    near += [str(ref) for ref in live if ref.name == target.name and ref.namespace][:2]
    raise InputError(f"there is no {target}{where}" + (f". The nearest: {', '.join(near)}" if near else ""))


def meant_namespace(cluster: Cluster, words: str) -> str:
    """The one that the words name, or that has the workload they name. Where that is in doubt, the user must say."""
    state, names = read_state(cluster, "", ("Namespace", *_RUN_BY_PEOPLE)), names_in(words)
    existing = {item.name for item in state.objects if item.kind == "Namespace"}
    if called := [name for name in _called_namespaces(words) if name in existing or not existing]:
        return called[0]
    run = [item.ref for item in state.objects if item.ref.namespace and item.name != "kubernetes"]
    holding = {ref.namespace for ref in run if ref.name in names}
    in_use = {ref.namespace for ref in run if not ref.namespace.startswith("kube-")}
    choices = sorted(holding & names or holding or in_use & names or in_use or {"default"})
    if len(choices) > 1:
        raise InputError(f"which namespace is meant? Add -n with one, such as: {', '.join(choices[:10])}")
    return choices[0]


def _called_namespaces(text: str) -> list[str]:
    """In "the shop namespace is down" both neighbours are offered, so the caller keeps those that exist."""
    return list(dict.fromkeys(after or before for after, before in _CALLED_A_NAMESPACE.findall(text.lower())))


def _reached_elsewhere(
    logs: PodLogs, namespace: str, near: Sequence[Resource], said: str, words: str
) -> Iterator[Evidence]:
    """What the objects `near`, the logs and events that `said` holds, and the report's `words` point to."""
    index = read_state(logs.cluster, "", ("Namespace", "Service", "RoleBinding"))
    existing = {item.name for item in index.objects if item.kind == "Namespace"}
    services = {item.ref: item for item in index.objects if item.kind == "Service"}
    text = " ".join((words, said, *(str([item.get("spec"), item.get("data")]) for item in near)))

    whole = [name for name in _called_namespaces(words) if name in existing]
    wanted: dict[str, list[Ref]] = defaultdict(list, {name: [] for name in whole})
    called = (ref for ref in qualified_services(text, services) if ref.name != "kubernetes")
    for ref in (*called, *_referred_to(near)):
        wanted[ref.namespace].append(ref)
    refused_in = [name for name in _called_namespaces(said) if name in existing]
    for binding in (item for item in index.objects if item.kind == "RoleBinding"):
        homes = {subject.get("namespace") for _, subject in binding.items("subjects")}
        if binding.ref.namespace in refused_in or (namespace in homes and not binding.name.startswith("system:")):
            wanted[binding.ref.namespace].append(binding.ref)
    for name in refused_in:
        wanted.setdefault(name, [])

    for name in [name for name in wanted if name not in ("", namespace)][:_OTHER_NAMESPACES]:
        # It may not exist, or be closed to this context.
        with contextlib.suppress(InputError):
            kinds = {"Namespace", *(KINDS - CLUSTER_SCOPED), *(ref.kind for ref in wanted[name])}
            around = Neighbourhood(read_state(logs.cluster, name, kinds), name, wanted[name], words)
            evidence = around.evidence() if name in whole else around.own_evidence()
            yield logs.added_to(evidence, around.pods_to_log(*((4, 4) if name in whole else (0, 0))))

    # A bare host name finds only a Service of the caller's own namespace, and the one that was meant may be elsewhere.
    bare = {name for name in bare_hosts(text) if Ref("Service", name, namespace) not in services}
    yield Evidence(tuple(item for ref, item in services.items() if ref.name in bare - {"kubernetes"})[:_NAMESAKES])


def _referred_to(near: Sequence[Resource]) -> Iterator[Ref]:
    for item in near:
        yield from (each.target for each in references(item) if not item.kind.endswith("RoleBinding"))
        for _, hook in item.items("webhooks"):
            if service := lookup(hook, ("clientConfig", "service")):
                yield Ref("Service", service["name"], service["namespace"])
