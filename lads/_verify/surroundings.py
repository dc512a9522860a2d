"""An incident's objects, made fit for another cluster: what it shows, what it shows to be missing, and copies."""

import base64
import contextlib
import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.graph import Graph
from lads._kube.health import is_available
from lads._kube.kinds import references
from lads._kube.pods import JOB_LABELS, RUN_ONCE, replicas, root_of, spec_path, volumes
from lads._values.incidents import Evidence
from lads._values.objects import LAST_APPLIED, Json, Ref, Resource, lookup

PLACEHOLDER = "placeholder"
_ASSIGNED = (
    "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
    "managedFields", "ownerReferences", "finalizers", "selfLink",
)  # fmt: skip
_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_WELL_FORMED = {".dockerconfigjson": '{"auths":{}}', ".dockercfg": "{}"}
_BUILT_IN_GROUPS = frozenset(
    f"{name}.k8s.io"
    for name in (
        "admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery",
        "flowcontrol.apiserver", "networking", "node", "rbac.authorization", "scheduling", "storage",
    )
)  # fmt: skip
_MISSING = re.compile(
    r'(serviceaccount|secret|configmap|persistentvolumeclaim|storageclass)[\w.]* \\?"([^"\\]+)\\?" not found'
    r"|no (PriorityClass) with name (\S+)",
    re.IGNORECASE,
)
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/([\w.-]*\w)")
_MADE_BY_THE_CLUSTER = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_CLASSES = {
    "priorityClassName": ("scheduling.k8s.io/v1", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io/v1", "RuntimeClass"),
}


class Surroundings:
    """What the sources would land among."""

    def __init__(self, objects: Sequence[Resource], evidence: Evidence, deleted: Collection[Ref] = ()) -> None:
        """What an edit has `deleted` counts as missing, with all that it owns, even if the incident shows it."""
        self._deleted = set(deleted) - {item.ref for item in objects}
        live = {item.ref: item for item in evidence.objects}
        kept = (item for item in evidence.objects if not {item.ref, root_of(item, live)} & self._deleted)
        self.evidence = replace(evidence, objects=tuple(kept)) if self._deleted else evidence
        self.graph = Graph(objects, self.evidence.objects)
        self.sources = list(self.graph.sources.values())
        self.namespaces = sorted({item.ref.namespace for item in objects} - {""})

    def live(self, *kinds: str) -> list[Resource]:
        return [item for item in self.graph.live.values() if item.kind in kinds]

    def namespace_labels(self, name: str) -> Json:
        ref = Ref("Namespace", name)
        found = (self.graph.live.get(ref), self.graph.sources.get(ref))
        return {key: value for item in found if item for key, value in item.labels.items()}

    @cached_property
    def running_pods(self) -> dict[Ref, list[Resource]]:
        """The live pods that hold quota and room on a node, by the workload that they belong to."""
        pods: dict[Ref, list[Resource]] = {}
        for pod in self.live("Pod"):
            if pod.get("status", "phase") not in ("Succeeded", "Failed"):
                pods.setdefault(root_of(pod, self.graph.live), []).append(pod)
        return pods

    def arrival(self, workload: Resource) -> tuple[bool, bool]:
        """A sort key. Workloads that run well already hold their room, so a shortage falls on the one in trouble."""
        live = self.graph.live.get(workload.ref)
        return workload.kind in ("Job", "CronJob"), not (live and is_available(live))

    def shows_kind(self, kind: str, namespace: str) -> bool:
        others = (item for item in self.live(kind) if item.ref.namespace == namespace)
        return kind not in self.evidence.not_seen and any(item.name != "kube-root-ca.crt" for item in others)

    def is_absent(self, ref: Ref) -> bool:
        """Whether the incident shows that there is no such object. Unseen is not absent."""
        if self.graph.get(ref) or ref in self.graph.makers or (ref.kind, ref.name) in _MADE_BY_THE_CLUSTER:
            return False
        if ref in self._deleted:
            return True
        return (ref.kind.lower(), ref.name) in self._reported_missing or self.shows_kind(ref.kind, ref.namespace)

    def is_guess(self, ref: Ref) -> bool:
        """Whether an unseen object may be only a new name, made up in place of one that was reported missing."""
        is_named = ref in self._named_live or ref in self.graph.makers
        return not is_named and any(kind == ref.kind.lower() for kind, _ in self._reported_missing)

    def stand_ins(self, workloads: Iterable[Resource], *kinds: str) -> list[Resource]:
        """An object for each one that the workloads need and the incident does not show, with the keys they read."""
        keys: dict[Ref, set[str]] = {}
        for workload in filter(runs_pods, workloads):
            for need in references(workload):
                target = need.target
                known = self.graph.get(target) or self.is_absent(target) or need.optional
                if target.kind in kinds and not known and (target.kind, target.name) not in _MADE_BY_THE_CLUSTER:
                    keys.setdefault(target, set()).update(str(workload.get(*path)) for path in need.key_paths)
        return [self._stand_in(ref, wanted) for ref, wanted in sorted(keys.items())]

    def drop_unknown_classes(self, workload: Resource, cluster: Cluster) -> list[Ref]:
        """Takes out of its pods those that `cluster` lacks, unless the incident shows them to be missing too."""
        spec, dropped = workload.map(*spec_path(workload)), []
        for key, (api_version, kind) in _CLASSES.items():
            name = spec.get(key)
            if not isinstance(name, str) or not name.strip(".") or self.is_absent(Ref(kind, name)):
                continue
            with contextlib.suppress(ApiRefusal):
                if cluster.get(api_version, kind, name):
                    continue
            del spec[key]
            dropped.append(Ref(kind, name))
        return dropped

    def cannot_bind(self, claim: Json, ref: Ref) -> bool:
        """Whether the incident shows that this claim stays Pending, because its storage class does not exist."""
        live, name = self.graph.live.get(ref), lookup(claim, ("spec", "storageClassName"))
        if not isinstance(name, str) or not name or (live and live.get("status", "phase") == "Bound"):
            return False
        by_hand = any(each.get("spec", "storageClassName") == name for each in self.graph.of_kind("PersistentVolume"))
        return not by_hand and self.is_absent(Ref("StorageClass", name))

    def empty_claims(self, workload: Resource, can_provide: Callable[[Json], bool]) -> list[str]:
        """Puts an emptyDir in place of each claim that works for the user and would not here. Returns their names."""
        emptied = []
        for name, ref, template in claims_of(workload):
            known = self.graph.get(ref)
            claim = template or (known.body if known else None)
            if (self.cannot_bind(claim, ref) or can_provide(claim)) if claim else self.is_absent(ref):
                continue
            if template in (templates := workload.get("spec", "volumeClaimTemplates") or []):
                templates.remove(template)
            set_volume(workload, name, emptyDir={})
            emptied.append(name if template else ref.name)
        return emptied

    def _stand_in(self, ref: Ref, keys: set[str]) -> Resource:
        body = manifest(ref.kind, ref.name)
        if ref.kind in ("Secret", "ConfigMap"):
            missing = _MISSING_KEY.findall(self.messages)
            if any((kind, name) == (ref.kind, ref.name) for _, kind, name in missing):
                # A key was reported missing, so a key that nothing live reads may be just as wrong.
                keys = (keys & self._named_live.get(ref, set())) - {key for key, _, _ in missing}
            body["stringData" if ref.kind == "Secret" else "data"] = dict.fromkeys(sorted(keys), PLACEHOLDER)
        return Resource(ref, body)

    @cached_property
    def _named_live(self) -> dict[Ref, set[str]]:
        named: dict[Ref, set[str]] = {}
        for item in self.graph.live.values():
            for need in references(item):
                named.setdefault(need.target, set()).update(str(item.get(*path)) for path in need.key_paths)
        return named

    @cached_property
    def messages(self) -> str:
        """What the cluster said, in events, statuses and pasted output. Logs are the application's word."""
        statuses = (str(item.get("status")) for item in self.graph.live.values() if runs_pods(item))
        return "\n".join((*(event.message for event in self.evidence.events), *self.evidence.output, *statuses))

    @cached_property
    def _reported_missing(self) -> set[tuple[str, str]]:
        return {((m[1] or m[3]).lower(), m[2] or m[4]) for m in _MISSING.finditer(self.messages)}


def manifest(kind: str, name: str, api_version: str = "v1", labels: Json | None = None, **fields: Any) -> Json:
    metadata = {"name": name, "labels": labels} if labels else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def is_built_in(item: Resource) -> bool:
    """Whether every cluster serves this API group. The group of a custom resource must hold a dot."""
    group = item.api_version.rpartition("/")[0]
    return "." not in group or group in _BUILT_IN_GROUPS


def runs_pods(item: Resource) -> bool:
    """A custom kind counts if it is shaped like a Deployment. An operator completes other templates before they run."""
    if is_built_in(item) or item.template_path is None:
        return item.template_path is not None
    is_lasting = item.get(*spec_path(item), "restartPolicy") in (None, "Always")
    return item.template_path == ("spec", "template") and is_lasting and item.kind not in ("Service", "Pod", *RUN_ONCE)


def claims_of(workload: Resource) -> Iterator[tuple[str, Ref, Json | None]]:
    """Each volume that is a claim: its name, the claim (of the first pod), and its template if it has one."""
    claim_named = partial(Ref, "PersistentVolumeClaim", namespace=workload.ref.namespace)
    for _, template in workload.items("spec", "volumeClaimTemplates"):
        name = str(lookup(template, ("metadata", "name")))
        yield name, claim_named(f"{name}-{workload.name}-0"), template
    for name, (_, volume) in volumes(workload).items():
        if "persistentVolumeClaim" in volume:
            yield name, claim_named(str(lookup(volume, ("persistentVolumeClaim", "claimName")))), None
        elif isinstance(template := lookup(volume, ("ephemeral", "volumeClaimTemplate")), dict):
            yield name, claim_named(name), template


def set_volume(workload: Resource, name: str, **source: Json) -> None:
    by_name = {other: volume for other, (_, volume) in volumes(workload).items()} | {name: {"name": name, **source}}
    workload.map(*spec_path(workload))["volumes"] = list(by_name.values())


def drop(mapping: Json, keys: Iterable[str]) -> None:
    for key in list(keys):
        mapping.pop(key, None)


def portable(item: Resource) -> Resource:
    """A copy that the caller may change. A Secret's values are placeholders; every mistake in it is kept."""
    twin = Resource(item.ref, copy.deepcopy(item.body))
    twin.body.pop("status", None)
    drop(twin.map("metadata"), _ASSIGNED)
    drop(twin.map("metadata", "annotations"), [LAST_APPLIED])
    if item.kind == "Secret":
        return Resource(item.ref, _without_values(twin))
    if item.kind == "Service" and is_built_in(item):
        _release_addresses(twin)
    if item.kind == "Job" and item.get("metadata", "uid") and not item.get("spec", "manualSelector"):
        drop(twin.map("spec"), ["selector"])
        drop(twin.labels, JOB_LABELS)
        drop(twin.map("spec", "template", "metadata", "labels"), JOB_LABELS)
    if item.kind == "Pod" and item.get("metadata", "uid"):
        drop(twin.map("spec"), ("priority", "preemptionPolicy", "overhead", "ephemeralContainers"))
    return twin


def pod_of(workload: Resource) -> Resource:
    """The pod that a workload's controller would ask for, under the workload's ref. Give it a copy."""
    for _, claim in workload.items("spec", "volumeClaimTemplates"):
        name = lookup(claim, ("metadata", "name"))
        set_volume(workload, name, persistentVolumeClaim={"claimName": name})
    template = workload.map(*(workload.template_path or ()), "metadata")
    pod = manifest("Pod", workload.name, labels=template.get("labels"), spec=workload.map(*spec_path(workload)))
    pod["metadata"]["annotations"] = template.get("annotations")
    return Resource(workload.ref, pod)


def runnable(workload: Resource) -> Resource:
    """One run of a CronJob, or a built-in kind in place of a custom one. It keeps the ref that the user knows."""
    if workload.kind == "CronJob":
        labels, spec = (workload.map("spec", "jobTemplate", *path) for path in (("metadata", "labels"), ("spec",)))
        return Resource(workload.ref, manifest("Job", f"{workload.name}-once", "batch/v1", labels, spec=spec))
    if is_built_in(workload):
        return workload
    stateful = {key: value for key in ("serviceName", "volumeClaimTemplates") if (value := workload.get("spec", key))}
    name = workload.name if stateful else f"{workload.name}-{workload.kind.lower()}"
    own = workload.map("spec", "template", "metadata")
    labels = workload.map("spec", "template", "metadata", "labels") or {"lads.dev/workload": name[:63].strip("-.")}
    template = {"metadata": {**own, "labels": labels}, "spec": workload.map(*spec_path(workload))}
    spec = {"replicas": replicas(workload), "selector": {"matchLabels": labels}, "template": template}
    spec |= {**stateful, "podManagementPolicy": "Parallel"} if stateful else {}
    return Resource(workload.ref, manifest("StatefulSet" if stateful else "Deployment", name, "apps/v1", spec=spec))


def _release_addresses(service: Resource) -> None:
    spec = service.map("spec")
    if spec.get("clusterIP") != "None":
        drop(spec, ["clusterIP"])
    drop(spec, ("clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"))
    for _, port in service.items("spec", "ports"):
        if isinstance(port.get("nodePort"), int) and spec.get("type") in ("NodePort", "LoadBalancer"):
            del port["nodePort"]


def _without_values(secret: Resource) -> Json:
    """Built up from what is known to be harmless, since a value may sit under a misspelt or misplaced key."""
    body: Json = dict.fromkeys(secret.body, PLACEHOLDER)
    body |= {key: secret.body[key] for key in ("apiVersion", "kind", "type", "immutable") if key in secret.body}
    metadata = secret.map("metadata")
    body["metadata"] = dict.fromkeys(metadata, PLACEHOLDER)
    body["metadata"] |= {key: metadata[key] for key in ("name", "generateName", "labels") if key in metadata}
    account = secret.get("metadata", "annotations", _ACCOUNT_NAME)
    body["metadata"]["annotations"] = {_ACCOUNT_NAME: account} if account else {}
    for section in ("data", "stringData"):
        if isinstance(secret.body.get(section), dict | None):
            entries = secret.map(section).items()
            body[section] = {key: _placeholder(key, value, encoded=section == "data") for key, value in entries}
    return body


def _placeholder(key: str, value: object, *, encoded: bool) -> str | int:
    """As valid or invalid as the value."""
    if not isinstance(value, str | None):
        return 0
    text = _WELL_FORMED.get(key, PLACEHOLDER)
    if not encoded:
        return text
    try:
        base64.b64decode((value or "").replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        return "not base64"
    return base64.b64encode(text.encode()).decode()
