"""Copies of objects, without what ties them to the cluster that they came from."""

import base64
import binascii
import copy
from collections.abc import Iterable

from lads._kube.pods import RUN_ONCE, replicas, spec_path
from lads._values.objects import Json, Resource, lookup

PLACEHOLDER = "placeholder"
_ASSIGNED = (
    "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
    "managedFields", "ownerReferences", "finalizers", "selfLink",
)  # fmt: skip
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_WELL_FORMED = {".dockerconfigjson": '{"auths":{}}', ".dockercfg": "{}"}
_BUILT_IN_GROUPS = frozenset(
    f"{name}.k8s.io"
    for name in (
        "admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery",
        "flowcontrol.apiserver", "networking", "node", "rbac.authorization", "scheduling", "storage",
    )
)  # fmt: skip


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


def drop(mapping: Json, keys: Iterable[str]) -> None:
    for key in list(keys):
        mapping.pop(key, None)


def portable(item: Resource) -> Resource:
    """A copy that the caller may change. A Secret's values are placeholders; every mistake in it is kept."""
    twin = Resource(item.ref, copy.deepcopy(item.body))
    twin.body.pop("status", None)
    drop(twin.map("metadata"), _ASSIGNED)
    drop(twin.map("metadata", "annotations"), [_LAST_APPLIED])
    if item.kind == "Secret":
        return Resource(item.ref, _without_values(twin))
    if item.kind == "Service" and is_built_in(item):
        _release_addresses(twin)
    if item.kind == "Job" and item.get("metadata", "uid") and not item.get("spec", "manualSelector"):
        drop(twin.map("spec"), ["selector"])
        drop(twin.labels, _JOB_LABELS)
        drop(twin.map("spec", "template", "metadata", "labels"), _JOB_LABELS)
    if item.kind == "Pod" and item.get("metadata", "uid"):
        drop(twin.map("spec"), ("priority", "preemptionPolicy", "overhead", "ephemeralContainers"))
    return twin


def pod_of(workload: Resource) -> Json:
    """The pod that a workload's controller would ask for."""
    spec = copy.deepcopy(workload.map(*spec_path(workload)))
    for _, claim in workload.items("spec", "volumeClaimTemplates"):
        name = lookup(claim, ("metadata", "name"))
        others = [volume for volume in spec.get("volumes") or () if volume.get("name") != name]
        spec["volumes"] = [*others, {"name": name, "persistentVolumeClaim": {"claimName": name}}]
    template = workload.map(*(workload.template_path or ()), "metadata")
    metadata = {"name": workload.name, "labels": template.get("labels"), "annotations": template.get("annotations")}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def runnable(workload: Resource) -> Resource:
    """One run of a CronJob, or a built-in kind in place of a custom one. It keeps the ref that the user knows."""
    if workload.kind == "CronJob":
        job = workload.map("spec", "jobTemplate")
        metadata = {"name": f"{workload.name}-once", "labels": lookup(job, ("metadata", "labels"))}
        body = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": job.get("spec") or {}}
        return Resource(workload.ref, body)
    if is_built_in(workload):
        return workload
    stateful = {key: value for key in ("serviceName", "volumeClaimTemplates") if (value := workload.get("spec", key))}
    name = workload.name if stateful else f"{workload.name}-{workload.kind.lower()}"
    own = workload.map("spec", "template", "metadata")
    labels = workload.map("spec", "template", "metadata", "labels") or {"lads.dev/workload": name[:63].strip("-.")}
    template = {"metadata": {**own, "labels": labels}, "spec": workload.map(*spec_path(workload))}
    spec = {"replicas": replicas(workload), "selector": {"matchLabels": labels}, "template": template}
    spec |= {**stateful, "podManagementPolicy": "Parallel"} if stateful else {}
    kind = "StatefulSet" if stateful else "Deployment"
    return Resource(workload.ref, {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})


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
    except (binascii.Error, ValueError):
        return "not base64"
    return base64.b64encode(text.encode()).decode()
