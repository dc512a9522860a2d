"""What a schema misses and the API server still rejects. Only certain rejections belong here, by API type."""

import re
from collections.abc import Callable, Sequence

from lads._kube.schemas import Schemas
from lads._values.objects import FieldPath, Resource, parse_quantity
from lads._values.results import Check, Violation, counted
from lads._verify.static.formats import (
    DATA_KEY,
    DNS_LABEL,
    HOST,
    PORT_NAME,
    Part,
    Violations,
    identity,
    labels,
    metadata,
    schedule_fault,
    unique,
)

_RBAC = "rbac.authorization.k8s.io"
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
_KEYS_OF_TYPE = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}
_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_JOB_POLICIES = ("OnFailure", "Never")
_VARIABLE_SOURCES = ("configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef")


def values_check(objects: Sequence[Resource], schemas: Schemas) -> Check:
    known = [resource for resource in objects if schemas.knows(resource.api_version, resource.kind)]
    if not known:
        return Check("values", "not-run", "no object has a schema")
    violations: list[Violation] = []
    for resource in known:
        # Parents come first, so a Job's narrower set of restart policies wins over that of any pod.
        first: dict[FieldPath, Violation] = {}
        for violation in _violations(resource, schemas):
            first.setdefault(violation.path, violation)
        violations += first.values()
    detail = counted(len(known), "object")
    return Check("values", "failed" if violations else "passed", detail, tuple(violations))


def _violations(resource: Resource, schemas: Schemas) -> Violations:
    yield from identity(Part(resource))
    for path, value, field in schemas.walk(resource):
        part = Part(resource, path)
        if field.enum:
            yield from part.one_of(field.enum)
        elif field.is_quantity and parse_quantity(value) is None:
            yield part.violation("bad-quantity", f"is {value!r}, which is not a quantity such as 250m, 2 or 512Mi")
        elif rule := _RULES.get(field.definition):
            yield from rule(part)


def _requirement(requirement: Part) -> Violations:
    operator = requirement.text("operator")
    if operator in ("In", "NotIn"):
        yield from requirement.require("values", why=f"with the operator {operator}")
    elif operator in ("Exists", "DoesNotExist") and not requirement.lacks("values"):
        yield requirement.conflict("values", f"cannot be set with the operator {operator}")


def _pod(spec: Part) -> Violations:
    containers, volumes = spec.items("containers") + spec.items("initContainers"), spec.items("volumes")
    if spec.get("containers") == []:
        yield from spec.require("containers")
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
            yield container.conflict(probe, "needs restartPolicy Always on an init container")


def _container(container: Part) -> Violations:
    yield from DNS_LABEL.check(container.at("name"))
    yield from container.require("image")
    yield from unique(container.items("ports"), "name")
    yield from unique(container.items("volumeMounts"), "mountPath")
    for probe in ("livenessProbe", "startupProbe"):
        if (container.number(probe, "successThreshold") or 0) > 1:
            yield container.at(probe, "successThreshold").violation("out-of-range", "must be 1", ("1",))


def _resources(resources: Part) -> Violations:
    if resources.path[-3:-2] not in (("containers",), ("initContainers",)):
        return  # before 1.29 a claim's storage request had this type too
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


def _variable(variable: Part) -> Violations:
    if variable.text("value"):
        yield from variable.at_most_one("value", "valueFrom")


def _mount(mount: Part) -> Violations:
    sub_path = mount.text("subPath")
    if sub_path.startswith("/") or ".." in sub_path.split("/"):
        yield mount.at("subPath").violation("bad-path", "must be a relative path with no '..'")


def _volume(volume: Part) -> Violations:
    yield from DNS_LABEL.check(volume.at("name"))
    sources = ("configMap", "secret", "persistentVolumeClaim", "emptyDir", "hostPath", "projected", "nfs", "csi")
    yield from volume.at_most_one(*sources)
    for source, key in (("configMap", "name"), ("secret", "secretName")):
        if isinstance(volume.get(source), dict):
            yield from volume.require(source, key)


def _file_mode(holder: Part) -> Violations:
    for key in ("mode", "defaultMode"):
        if not 0 <= (holder.number(key) or 0) <= 0o777:
            yield holder.at(key).violation("out-of-range", "must be from 0 to 0777 (511): octal needs its leading 0")


def _toleration(toleration: Part) -> Violations:
    if toleration.text("operator") == "Exists" and toleration.text("value"):
        yield toleration.conflict("value", "cannot be set with the operator Exists")
    if toleration.text("operator") in ("", "Equal"):
        yield from toleration.require("key", why="unless the operator is Exists")


def _security(context: Part) -> Violations:
    if context.get("privileged") is True and context.get("allowPrivilegeEscalation") is False:
        yield context.conflict("privileged", "needs allowPrivilegeEscalation")


def _controller(spec: Part) -> Violations:
    yield from spec.at("template", "spec", "restartPolicy").one_of(("Always",), f"in a {spec.resource.kind}")
    yield from spec.not_negative("replicas", "minReadySeconds", "revisionHistoryLimit")
    if isinstance(spec.get("template"), dict):
        yield from spec.require("template", "spec")
    if spec.resource.kind == "ReplicationController":
        yield from _selects_template(spec, spec.at("selector"), [])
        return
    selector = spec.at("selector")
    if isinstance(selector.get(), dict) and not any(selector.map().values()):
        yield from selector.require("matchLabels")
    yield from _selects_template(spec, selector.at("matchLabels"), selector.items("matchExpressions"))


def _selects_template(spec: Part, wanted: Part, expressions: Sequence[Part]) -> Violations:
    labels = spec.at("template", "metadata", "labels")
    if not spec.map("template") or not isinstance(labels.get(), dict | None):
        return
    # A label written with no value holds the empty string.
    have = {key: "" if value is None else value for key, value in labels.map().items()}
    unmet = [
        f"{key}={value or ''}"
        for key, value in wanted.map().items()
        if isinstance(value, str | None) and isinstance(have.get(key, ""), str) and have.get(key) != (value or "")
    ]
    for expression in expressions:
        key, operator, values = expression.text("key"), expression.text("operator"), expression.get("values")
        listed = isinstance(values, list) and key in have and have[key] in values
        met = {"In": listed, "NotIn": not listed, "Exists": key in have, "DoesNotExist": key not in have}
        if not met.get(operator, True):
            unmet.append(f"{key} {operator} {values or ''}".strip())
    if unmet:
        yield labels.violation("selector-mismatch", f"do not match spec.selector, which needs {', '.join(unmet)}")


def _job(spec: Part) -> Violations:
    yield from spec.not_negative("backoffLimit", "completions", "parallelism")
    policy = spec.at("template", "spec", "restartPolicy")
    yield from policy.one_of(_JOB_POLICIES, "in a Job")
    if spec.map("template", "spec") and policy.lacks():
        yield policy.violation("bad-enum", "defaults to Always, and must be OnFailure or Never in a Job", _JOB_POLICIES)
    if isinstance(spec.get("template"), dict):
        yield from spec.require("template", "spec")


def _cron_job(spec: Part) -> Violations:
    if isinstance(spec.get("schedule"), str) and (fault := schedule_fault(spec.text("schedule"))):
        yield spec.at("schedule").violation("bad-schedule", f"is {spec.text('schedule')!r}: {fault}")


def _strategy(strategy: Part) -> Violations:
    if strategy.text("type") == "Recreate" and strategy.present("rollingUpdate"):
        yield strategy.conflict("rollingUpdate", "cannot be set with the type Recreate")


def _counts(part: Part, *keys: str) -> Violations:
    for key in keys:
        written = part.text(key)
        if written.isdecimal():
            yield part.at(key).violation("wrong-type", "is a number in quotes, and needs none or a %", ("integer",))
        elif written and not (written.endswith("%") and written[:-1].isdecimal()):
            yield part.at(key).violation("out-of-range", f"is {written!r}, and must be a count or a percentage")


def _rolling_update(update: Part) -> Violations:
    yield from _counts(update, "maxSurge", "maxUnavailable")
    if update.get("maxSurge") in (0, "0%") and update.get("maxUnavailable") in (0, "0%"):
        yield update.conflict("maxUnavailable", "cannot be 0 when maxSurge is 0")


def _disruption_budget(spec: Part) -> Violations:
    yield from _counts(spec, "minAvailable", "maxUnavailable")
    yield from spec.at_most_one("minAvailable", "maxUnavailable")


def _autoscaler(spec: Part) -> Violations:
    least, most = spec.number("minReplicas") or 1, spec.number("maxReplicas")
    if most is not None and most < least:
        yield spec.at("maxReplicas").violation("out-of-range", f"is {most}, and must be at least {least}")


def _port(part: Part, *, zero_is_unset: bool = False, named: bool = False) -> Violations:
    number = part.number()
    if number is not None and not (0 if zero_is_unset else 1) <= number <= 65535:
        yield part.violation("bad-port", f"is {number}, and must be from 1 to 65535")
    elif named and re.fullmatch("[0-9]+", part.text()):
        yield part.violation("wrong-type", "is a number in quotes, which is read as a port's name", ("integer",))
    elif named:
        yield from PORT_NAME.check(part)


def _container_port(entry: Part) -> Violations:
    yield from _port(entry.at("containerPort"))
    yield from _port(entry.at("hostPort"), zero_is_unset=True)
    yield from PORT_NAME.check(entry.at("name"))


def _service(spec: Part) -> Violations:
    ports, exposure = spec.items("ports"), spec.text("type") or "ClusterIP"
    headless = "None" in (spec.get("clusterIP"), spec.get("clusterIPs", 0))
    if exposure == "ExternalName":
        yield from spec.require("externalName", why="for the type ExternalName")
    elif not headless:
        yield from spec.require("ports", why="unless the Service is headless")
    elif exposure in ("NodePort", "LoadBalancer"):
        yield spec.conflict("clusterIP", f"cannot be None for the type {exposure}")
    yield from labels(spec.at("selector"))
    yield from unique(ports, "name")
    taken = set()
    for entry in ports:
        if len(ports) > 1:
            yield from entry.require("name", why="when a Service has several ports")
        yield from DNS_LABEL.check(entry.at("name"))
        yield from _port(entry.at("port"))
        yield from _port(entry.at("targetPort"), zero_is_unset=True, named=True)
        yield from _port(entry.at("nodePort"), zero_is_unset=True)
        if entry.number("nodePort") and exposure == "ClusterIP":
            yield entry.conflict("nodePort", "cannot be set for the type ClusterIP")
        address = entry.number("port"), entry.text("protocol") or "TCP"
        if address[0] and address in taken:
            yield entry.at("port").violation("bad-port", f"repeats {address[0]}/{address[1]}")
        taken.add(address)


def _ingress(spec: Part) -> Violations:
    if spec.lacks("defaultBackend"):
        yield from spec.require("rules", why="unless there is a defaultBackend")
    for rule in spec.items("rules"):
        yield from HOST.check(rule.at("host"))


def _ingress_path(entry: Part) -> Violations:
    path = entry.text("path")
    if (path or entry.text("pathType") in ("Prefix", "Exact")) and not path.startswith("/"):
        yield entry.at("path").violation("bad-path", "must begin with /")


def _ingress_service(service: Part) -> Violations:
    yield from DNS_LABEL.check(service.at("name"))
    yield from PORT_NAME.check(service.at("port", "name"))
    yield from _port(service.at("port", "number"), zero_is_unset=True)
    if service.get("port", "name") and service.get("port", "number"):
        yield from service.at("port").at_most_one("number", "name")
    elif not service.get("port", "name") and not service.get("port", "number"):
        yield service.at("port").violation("missing-choice", "needs a number or a name", ("number", "name"))


def _named_port(holder: Part) -> Violations:
    return _port(holder.at("port"), named=True)


def _base64(part: Part, cure: str) -> Violations:
    """It never quotes the value."""
    text = part.text().replace("\n", "").replace("\r", "")
    if len(text) % 4 or not _BASE64.fullmatch(text):
        yield part.violation("bad-base64", f"is not base64: {cure}")


def _encoded(data: Part, plain: str) -> Violations:
    yield from DATA_KEY.check_keys(data)
    for key in data.map():
        yield from _base64(data.at(key), f"encode it, or move it to {plain}")


def _secret(secret: Part) -> Violations:
    yield from _encoded(secret.at("data"), "stringData")
    yield from DATA_KEY.check_keys(secret.at("stringData"))
    for key in _KEYS_OF_TYPE.get(secret.text("type"), ()):
        if key not in secret.map("data") | secret.map("stringData"):
            yield from secret.require("data", key, why=f"for the type {secret.text('type')}")


def _config_map(config_map: Part) -> Violations:
    yield from DATA_KEY.check_keys(config_map.at("data"))
    yield from _encoded(config_map.at("binaryData"), "data")


def _claim(spec: Part) -> Violations:
    yield from spec.require("accessModes")
    yield from spec.require("resources", "requests", "storage")


def _policy_rule(rule: Part) -> Violations:
    if rule.get("verbs") == []:
        yield from rule.require("verbs")
    if rule.lacks("nonResourceURLs"):
        yield from rule.require("apiGroups", why='(the core group is "")')
        yield from rule.require("resources")


def _binding(binding: Part) -> Violations:
    cluster_wide = binding.resource.kind == "ClusterRoleBinding"
    if cluster_wide:
        yield from binding.at("roleRef", "kind").one_of(("ClusterRole",), "in a ClusterRoleBinding")
    for subject in binding.items("subjects"):
        if subject.text("kind") in ("User", "Group"):
            yield from subject.at("apiGroup").one_of((_RBAC,))
        elif subject.text("kind") == "ServiceAccount":
            if subject.text("apiGroup"):
                yield subject.at("apiGroup").violation("bad-enum", "must be empty for a ServiceAccount", ("",))
            if cluster_wide:
                yield from subject.require("namespace", why="in a ClusterRoleBinding")


_RULES: dict[str, Callable[[Part], Violations]] = {
    **dict.fromkeys(("DaemonSetSpec", "DeploymentSpec", "StatefulSetSpec"), _controller),
    **dict.fromkeys(("ReplicaSetSpec", "ReplicationControllerSpec"), _controller),
    **dict.fromkeys(("ConfigMapVolumeSource", "KeyToPath", "ProjectedVolumeSource", "SecretVolumeSource"), _file_mode),
    **dict.fromkeys(("HTTPGetAction", "NetworkPolicyPort", "TCPSocketAction"), _named_port),
    **dict.fromkeys(("LabelSelectorRequirement", "NodeSelectorRequirement"), _requirement),
    **dict.fromkeys(("ClusterRoleBinding", "RoleBinding"), _binding),
    "ConfigMap": _config_map,
    "Container": _container,
    "ContainerPort": _container_port,
    "CronJobSpec": _cron_job,
    "DeploymentStrategy": _strategy,
    "EnvFromSource": lambda source: source.exactly_one("configMapRef", "secretRef"),
    "EnvVar": _variable,
    "EnvVarSource": lambda source: source.exactly_one(*_VARIABLE_SOURCES),
    "GRPCAction": lambda action: _port(action.at("port")),
    "HorizontalPodAutoscalerSpec": _autoscaler,
    "HTTPIngressPath": _ingress_path,
    "IngressBackend": lambda backend: backend.exactly_one("service", "resource"),
    "IngressServiceBackend": _ingress_service,
    "IngressSpec": _ingress,
    "JobSpec": _job,
    "LabelSelector": lambda selector: labels(selector.at("matchLabels")),
    "ObjectMeta": metadata,
    "PersistentVolumeClaimSpec": _claim,
    "PodDisruptionBudgetSpec": _disruption_budget,
    "PodSpec": _pod,
    "PolicyRule": _policy_rule,
    "Probe": lambda probe: probe.exactly_one("httpGet", "tcpSocket", "exec", "grpc"),
    "ResourceRequirements": _resources,
    "RollingUpdateDeployment": _rolling_update,
    "Secret": _secret,
    "SecurityContext": _security,
    "ServiceSpec": _service,
    "Toleration": _toleration,
    "Volume": _volume,
    "VolumeMount": _mount,
    "WebhookClientConfig": lambda client: _base64(client.at("caBundle"), "encode the certificate"),
}
