"""Pods and their containers."""

from lads._values.objects import parse_quantity
from lads._verify.validation.names import DNS_LABEL, labels
from lads._verify.validation.part import Part, Rule, Violations, at_most_one, exactly_one, require, unique

_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")


def _pod(spec: Part) -> Violations:
    containers, volumes = spec.items("containers") + spec.items("initContainers"), spec.items("volumes")
    if spec.get("containers") == []:
        yield from require(spec, "containers")
    yield from unique(containers, "name")
    yield from unique(volumes, "name")
    yield from labels(spec.at("nodeSelector"))
    claims = Part(spec.resource).items("spec", "volumeClaimTemplates")
    names = [volume.text("name") for volume in volumes] + [claim.text("metadata", "name") for claim in claims]
    for container in containers:
        for mount in container.items("volumeMounts") + container.items("volumeDevices"):
            if mount.text("name") and mount.text("name") not in names:
                complaint = f"is {mount.text('name')!r}, and the pod has no such volume"
                yield mount.at("name").violation("unknown-volume", complaint, dict.fromkeys(filter(None, names)))
    for container in spec.items("initContainers"):
        for probe in () if container.get("restartPolicy") == "Always" else container.present(*_PROBES, "lifecycle"):
            yield container.at(probe).violation("conflicting-fields", "needs restartPolicy Always on an init container")


def _container(container: Part) -> Violations:
    yield from DNS_LABEL.check(container.at("name"))
    yield from require(container, "image")
    yield from unique(container.items("ports"), "name")
    yield from unique(container.items("volumeMounts"), "mountPath")
    for probe in ("livenessProbe", "startupProbe"):
        if (container.number(probe, "successThreshold") or 0) > 1:
            yield container.at(probe, "successThreshold").violation("out-of-range", "must be 1", ("1",))


def _resources(resources: Part) -> Violations:
    for side in ("requests", "limits"):
        for name in map(str, resources.map(side)):
            if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
                yield resources.at(side, name).violation("unknown-field", "is not a known resource", _RESOURCES)
            elif (parse_quantity(resources.get(side, name)) or 0) < 0:
                yield resources.at(side, name).violation("bad-quantity", "cannot be negative")
    for name, written in resources.map("requests").items():
        request, limit = parse_quantity(written), parse_quantity(resources.get("limits", name))
        # 0.7 and 700m are the same amount, though not the same float.
        if request is not None and limit is not None and request - limit > abs(limit) * 1e-12:
            complaint = f"is {written}, above the limit of {resources.get('limits', name)}"
            yield resources.at("requests", name).violation("request-above-limit", complaint)


def _container_resources(resources: Part) -> Violations:
    # Before 1.29 a claim's storage request had this type too.
    if resources.path[-3:-2] in (("containers",), ("initContainers",)):
        yield from _resources(resources)


def _variable(variable: Part) -> Violations:
    if variable.text("value"):
        yield from at_most_one(variable, "value", "valueFrom")


def _mount(mount: Part) -> Violations:
    sub_path = mount.text("subPath")
    if sub_path.startswith("/") or ".." in sub_path.split("/"):
        yield mount.at("subPath").violation("bad-path", "must be a relative path with no '..'")


def _volume(volume: Part) -> Violations:
    yield from DNS_LABEL.check(volume.at("name"))
    sources = ("configMap", "secret", "persistentVolumeClaim", "emptyDir", "hostPath", "projected", "nfs", "csi")
    yield from at_most_one(volume, *sources)
    for source, key in (("configMap", "name"), ("secret", "secretName")):
        if isinstance(volume.get(source), dict):
            yield from require(volume, source, key)


def _file_mode(holder: Part) -> Violations:
    for key in ("mode", "defaultMode"):
        if not 0 <= (holder.number(key) or 0) <= 0o777:
            yield holder.at(key).violation("out-of-range", "must be from 0 to 0777 (511): octal needs its leading 0")


def _toleration(toleration: Part) -> Violations:
    if toleration.text("operator") == "Exists" and toleration.text("value"):
        yield toleration.at("value").violation("conflicting-fields", "cannot be set with the operator Exists")
    if toleration.text("operator") in ("", "Equal"):
        yield from require(toleration, "key", why="unless the operator is Exists")


def _security(context: Part) -> Violations:
    if context.get("privileged") is True and context.get("allowPrivilegeEscalation") is False:
        yield context.at("privileged").violation("conflicting-fields", "needs allowPrivilegeEscalation")


RULES: dict[str, Rule] = {
    "ConfigMapVolumeSource": _file_mode,
    "Container": _container,
    "EnvFromSource": lambda source: exactly_one(source, "configMapRef", "secretRef"),
    "EnvVar": _variable,
    "EnvVarSource": lambda source: exactly_one(
        source, "configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"
    ),
    "KeyToPath": _file_mode,
    "PodSpec": _pod,
    "Probe": lambda probe: exactly_one(probe, "httpGet", "tcpSocket", "exec", "grpc"),
    "ProjectedVolumeSource": _file_mode,
    "ResourceRequirements": _container_resources,
    "SecretVolumeSource": _file_mode,
    "SecurityContext": _security,
    "Toleration": _toleration,
    "Volume": _volume,
    "VolumeMount": _mount,
}
