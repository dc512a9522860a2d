"""From a workload's symptom to the fault, its layer, and what else it may come from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.kinds import Reference, data_keys, references
from lads._kube.names import LOOPBACK
from lads._kube.neighbours import waited_on
from lads._kube.pods import containers, owner, replicas
from lads._kube.rbac import is_allowed, refusals
from lads._rules.logs import distinct, is_failed_call, is_trouble, lines_of, quote
from lads._rules.settings import addresses, resolve, settings, whole
from lads._rules.survey.causes import Lead
from lads._rules.survey.cluster import configurations_of, nodes_behind
from lads._rules.survey.view import SETTLING_SECONDS, View
from lads._values.findings import Finding, Layer
from lads._values.incidents import Evidence, Log, Symptom, SymptomCode
from lads._values.objects import Ref, Resource, dotted, parse_quantity

TOLD_BY_LOGS = ("crashing", "liveness-killed", "not-ready")
_READINGS: dict[SymptomCode, tuple[Layer, str]] = {
    "pods-refused": ("manifest", "cannot create its pods"),
    "unschedulable": ("manifest", "has pods that no node takes"),
    "image-pull": ("manifest", "cannot pull its image"),
    "container-config": ("manifest", "has a container that cannot be set up"),
    "mount-failed": ("cluster", "cannot mount a volume"),
    "start-failed": ("manifest", "has a command that cannot be started"),
    "out-of-memory": ("manifest", "runs out of memory"),
    "liveness-killed": ("unknown", "is restarted by a failing probe"),
    "crashing": ("application", "keeps failing"),
    "evicted": ("manifest", "has pods that were evicted"),
    "not-ready": ("unknown", "has pods that are not Ready"),
}
_NAMED_KINDS = {kind.lower(): kind for kind in ("ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount")}
_NOT_FOUND = re.compile(rf'({"|".join(_NAMED_KINDS)}) "([^"]+)" not found')
_NO_KEY = re.compile(r"couldn't find key (\S+) in (ConfigMap|Secret) [^/]+/(\S+)")
_NO_REGISTRY = re.compile(r"dial tcp|i/o timeout|no such host|toomanyrequests|\b(?:429|50[0-4]) [A-Z]")
_WAITING = re.compile(r"wait|retry", re.IGNORECASE)


def workload_lead(view: View, symptom: Symptom, logs: Sequence[Log]) -> Lead:
    """`logs` are those of the symptom's pod."""
    pod = view.graph.get(Ref("Pod", symptom.pod, symptom.ref.namespace))
    if pod is None and (item := view.graph.get(symptom.ref)) and item.is_custom and symptom.code == "not-ready":
        return _of_a_custom_resource(view, item, symptom)
    own = sorted((log for log in logs if symptom.container in (log.container, "")), key=lambda log: not log.previous)
    lines = [line for log in own for line in lines_of(log.text)]
    layer, predicate = _READINGS.get(symptom.code, ("unknown", "does not work as it should"))
    telling = distinct([line for line in lines if is_trouble(line)], 2) or lines[-1:] * (symptom.code == "crashing")
    detail = quote(symptom.detail) + (", and has only just been restarted" if symptom.doubtful else "")
    evidence = (detail, *(f"log: {quote(line)}" for line in telling))
    cause = Finding(
        symptom.ref, symptom.code, f"{symptom.ref} {predicate}", evidence, layer=_layer(view, symptom, pod) or layer
    )
    if pod and symptom.code in TOLD_BY_LOGS:
        lead = _refused_call(view, cause, own) or failing_dependency(view, cause, pod, lines) or Lead(cause)
    else:
        lead = _blocked(view, cause, symptom.detail) or Lead(cause, _waits_on(view, symptom, pod))
    # An operator that makes bare pods is their workload.
    if pod and pod.ref == symptom.ref and not lead.shared and (operator := owner(pod)):
        return replace(lead, shared=Finding(operator, cause.fault, f"{operator} {predicate}", layer=cause.layer))
    return lead


def _of_a_custom_resource(view: View, item: Resource, symptom: Symptom) -> Lead:
    cause = Finding(
        item.ref, "not-ready", f"{item.ref} reports that it does not work", (quote(symptom.detail),), layer="unknown"
    )
    needed = [each.target for each in references(item) if not each.optional]
    gone = (ref for ref in needed if view.lacks(ref) and ref not in view.graph.makers)
    if missing := next((ref for ref in gone if ref.name in symptom.detail or view.graph.everywhere(ref.kind)), None):
        return missing_object(cause, missing)
    return Lead(cause, tuple(waited_on(view.graph, item, symptom.detail)))


def _waits_on(view: View, symptom: Symptom, pod: Resource | None) -> tuple[Ref, ...]:
    claims = (each.target for each in (references(pod) if pod else ()) if each.target.kind == "PersistentVolumeClaim")
    waits = tuple(claims) if symptom.code in ("unschedulable", "mount-failed") else ()
    return (*waits, *nodes_behind(view, symptom))


def missing_object(cause: Finding, wanted: Ref) -> Lead:
    own = replace(cause, fault="missing-object", layer="manifest")
    shared = Finding(wanted, own.fault, f"{wanted} does not exist", layer=own.layer)
    return Lead(replace(own, summary=f"{cause.target} needs {wanted}, which does not exist"), shared=shared)


def missing_key(cause: Finding, holder: Ref, key: str) -> Lead:
    summary = f"{cause.target} needs the key {key}, which {holder} lacks"
    return Lead(replace(cause, fault="missing-key", layer="manifest", summary=summary))


def unscheduled_runs(view: View) -> Iterator[Lead]:
    """A CronJob keeps no condition, so its last word on making a Job counts."""
    for schedule in view.graph.everywhere("CronJob"):
        tries = [event for event in view.events(schedule.ref) if event.reason in ("FailedCreate", "SuccessfulCreate")]
        last_run = str(schedule.get("status", "lastScheduleTime", default=""))
        if tries and tries[-1].warning and tries[-1].last_seen > last_run and not schedule.get("spec", "suspend"):
            summary = f"{schedule.ref} cannot create its Jobs"
            cause = Finding(schedule.ref, "jobs-refused", summary, (quote(tries[-1].message),))
            yield _blocked(view, cause, tries[-1].message) or Lead(cause)


def _blocked(view: View, cause: Finding, message: str) -> Lead | None:
    """Refusals whose message names the object in the way."""
    namespace = cause.target.namespace
    if found := _NOT_FOUND.search(message):
        wanted = Ref(_NAMED_KINDS[found[1]], found[2], namespace)
        maker = view.graph.makers.get(wanted)
        return replace(missing_object(cause, wanted), upstream=(maker.ref,) if maker else ())
    if found := _NO_KEY.search(message):
        return missing_key(cause, Ref(found[2], found[3], namespace), found[1])
    if found := re.search(r"exceeded quota: ([\w.-]+)", message):
        quota = Ref("ResourceQuota", found[1], namespace)
        own = replace(cause, fault="over-quota", summary=f"{cause.target} does not fit in {quota}")
        return Lead(own, shared=Finding(quota, own.fault, f"{quota} is used up", layer="cluster"))
    if "violates PodSecurity" in message:
        return Lead(replace(cause, fault="pod-security", summary=f"Pod Security refuses the pods of {cause.target}"))
    if found := re.search(r'failed calling webhook "([^"]+)"', message):
        hook = Finding(
            Ref("Webhook", found[1]), "webhook-down", f"the webhook {found[1]} does not answer", layer="cluster"
        )
        own = replace(cause, fault=hook.fault, layer=hook.layer, summary=f"{cause.summary}: {hook.summary}")
        return Lead(own, configurations_of(view, found[1]), hook)
    return None


def _refused_call(view: View, cause: Finding, logs: Sequence[Log]) -> Lead | None:
    for refusal in refusals(Evidence(logs=tuple(logs)), "", view.graph):
        if not is_allowed(view.graph, refusal):
            access = refusal.access
            summary = f"{access.account} may not {access.verb} {access.resource}"
            evidence = (cause.evidence[0], f"log: {quote(refusal.quote)}")
            own = Finding(cause.target, "forbidden", f"{cause.summary}: {summary}", evidence)
            return Lead(
                own, shared=Finding(access.account, own.fault, f"RBAC refuses {access.account}", layer=own.layer)
            )
    return None


def _layer(view: View, symptom: Symptom, pod: Resource | None) -> Layer | None:
    """Where the message shows that the manifest is not at fault."""
    if symptom.code == "image-pull" and _NO_REGISTRY.search(symptom.detail):
        return "dependency"
    if symptom.code == "evicted" and "limit" not in symptom.detail:
        return "cluster"
    scarce = re.findall(r"Insufficient ([\w./-]*\w)", symptom.detail) if symptom.code == "unschedulable" else []
    return "cluster" if pod and scarce and all(_would_fit(view, pod, name) for name in scarce) else None


def _would_fit(view: View, pod: Resource, resource: str) -> bool:
    """Whether an empty node would have room."""
    main = (container for container in containers(pod) if not container.is_init)
    asked = sum(parse_quantity(container.get("resources", "requests", resource)) or 0 for container in main)
    sizes = (parse_quantity(node.get("status", "allocatable", resource)) or 0 for node in view.graph.of_kind("Node"))
    return asked <= max(sizes, default=0)


def failing_dependency(view: View, cause: Finding, pod: Resource, log: Sequence[str]) -> Lead | None:
    """An address alone blames nothing: the log must end in failed calls too."""
    failures = [line for line in log[-40:] if is_failed_call(line)]
    failures += filter(_WAITING.search, log[-3:])
    if not failures:
        return None
    namespace = pod.ref.namespace
    told = (address.host for container in containers(pod) for address in addresses(settings(view.graph, container)))
    hosts = {host: resolve(view.graph, host, namespace)[0] for host in told if host not in LOOPBACK}
    # An address may also be in the image or in a Secret, and then only the log names it.
    neighbours = {service.name: service for service in view.graph.of_kind("Service", namespace)}
    named = {
        host: line
        for host, service in (neighbours | hosts).items()
        for line in failures
        if _names(line, host, service) and not (service and pod in view.selected(service))
    }
    called = ((neighbours | hosts)[host] for host in named or hosts)
    services = tuple(service.ref for service in called if service and pod not in view.selected(service))
    quoted = f"log: {quote(next(iter(named.values()), failures[-1]))}"
    own = replace(cause, evidence=(*(line for line in cause.evidence if line != quoted), quoted))
    if outside := next((host for host in named if host in hosts and hosts[host] is None), None):
        is_local = "." not in outside and view.sees("Service")
        fault, reason = ("unknown-host", "is no Service's name") if is_local else ("dependency-down", "does not answer")
        shared = Finding(Ref("Host", outside, namespace * is_local), fault, f"{outside} {reason}", layer="dependency")
        summary = f"{cause.target} calls {outside}, which {reason}"
        own = replace(own, fault=fault, layer="manifest" if is_local else "dependency", summary=summary)
        return Lead(own, services, shared)
    return Lead(own, services)


def _names(line: str, host: str, service: Resource | None) -> bool:
    marks = [host]
    if service:
        marks += [f"{service.name}.{service.ref.namespace}.svc.cluster.local", service.get("spec", "clusterIP")]
    return any(mark in line and whole(mark).search(line) for mark in marks if mark not in (None, "None"))


def configuration_leads(view: View) -> Iterator[Lead]:
    for kind in ("Deployment", "StatefulSet", "DaemonSet", "CronJob"):
        for workload in view.graph.everywhere(kind):
            if replicas(workload) and not workload.get("spec", "suspend"):
                for reference in filter(_is_needed, references(workload)):
                    yield from _broken(view, reference)


def _is_needed(reference: Reference) -> bool:
    if reference.target.kind != "ConfigMap" or reference.optional or reference.target.name == "kube-root-ca.crt":
        return False
    if "volumes" not in reference.path:
        return True
    # The kubelet passes over a volume that no container mounts.
    volume = reference.holder.get(*reference.path[: reference.path.index("volumes") + 2], "name")
    mounts = (mount for container in containers(reference.holder) for _, mount in container.items("volumeMounts"))
    return any(mount.get("name") == volume for mount in mounts)


def _broken(view: View, reference: Reference) -> Iterator[Lead]:
    workload, wanted = reference.holder, reference.target
    cause = Finding(workload.ref, "", "", (f"{dotted(reference.path, workload.body)}: {wanted.name}",))
    if view.lacks(wanted):
        yield missing_object(cause, wanted)
    elif holder := view.graph.get(wanted):
        for key in (workload.get(*path) for path in reference.key_paths):
            if key not in data_keys(holder):
                yield missing_key(cause, wanted, key)


def claim_leads(view: View, symptom: Symptom) -> list[Lead]:
    claim = view.graph.live[symptom.ref]
    if claim.get("status", "phase") == "Pending" and _waits_by_design(view, claim):
        return []
    cause = Finding(claim.ref, "claim-unbound", f"{claim.ref} is not bound", (quote(symptom.detail),), layer="cluster")
    wanted = Ref("StorageClass", claim.get("spec", "storageClassName") or "")
    if wanted.name and view.lacks(wanted):
        own = Finding(claim.ref, cause.fault, f"{cause.summary}: {wanted} does not exist", cause.evidence)
        return [Lead(own, shared=Finding(wanted, "missing-object", f"{wanted} does not exist", layer="cluster"))]
    for workload in view.graph.of_kind("StatefulSet", claim.ref.namespace):
        names = (template["metadata"]["name"] for _, template in workload.items("spec", "volumeClaimTemplates"))
        if any(re.fullmatch(re.escape(f"{name}-{workload.name}-") + r"\d+", claim.name) for name in names):
            summary = f"the claims of {workload.ref} are not bound"
            return [Lead(cause, shared=Finding(workload.ref, cause.fault, summary, layer=cause.layer))]
    return [Lead(cause)]


def _waits_by_design(view: View, claim: Resource) -> bool:
    last = next(reversed(view.events(claim.ref)), None)
    if last and (last.warning or last.reason == "FailedBinding"):
        return False
    storage_class = view.graph.get(Ref("StorageClass", str(claim.get("spec", "storageClassName"))))
    binds_late = storage_class is not None and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
    has_node = claim.get("metadata", "annotations", "volume.kubernetes.io/selected-node")
    is_waiting = (binds_late and not has_node) or (last is not None and last.reason == "WaitForPodScheduled")
    return is_waiting or view.age(claim) < SETTLING_SECONDS
