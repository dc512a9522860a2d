"""Workloads and their pods: templates, containers, owners, rollouts, and the requests that their ports take."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from lads._values.edits import Edit, ObjectField
from lads._values.objects import FieldPath, Json, Ref, Resource, parse_quantity

RUN_ONCE = ("Job", "CronJob")
JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
PROBES = ("readinessProbe", "livenessProbe", "startupProbe")

ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet")
RESTART_STAMP = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")

_WEB_PORTS = (80, 8000, 8080)
_HOST = re.compile(r"[\w.:-]+")
SERVER_ERRORS = (500, 502, 503, 504)


def spec_path(workload: Resource) -> FieldPath:
    return (*(workload.template_path or ()), "spec")


def labels_path(workload: Resource) -> FieldPath:
    return (*(workload.template_path or ()), "metadata", "labels")


def pod_labels(workload: Resource) -> Json:
    return workload.map(*labels_path(workload))


def service_account(workload: Resource) -> Ref:
    """`serviceAccount` is the field's older name, which the API server still takes."""
    spec = workload.map(*spec_path(workload))
    name = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    return Ref("ServiceAccount", str(name), workload.ref.namespace)


def replicas(workload: Resource) -> int:
    count = workload.get("spec", "replicas")
    return count if isinstance(count, int) else 1


def split_image(image: str) -> tuple[str, str]:
    """The repository and the tag, which may be empty."""
    match = re.fullmatch(r"(.*?)(?::([\w.-]+))?(?:@.*)?", image.strip(), re.DOTALL)
    return (match[1], match[2] or "") if match else (image, "")


@dataclass(frozen=True)
class Container:
    workload: Resource
    path: FieldPath

    @property
    def name(self) -> str:
        return str(self.get("name") or "")

    @property
    def image(self) -> str:
        return str(self.get("image") or "")

    @property
    def program(self) -> str:
        """The image's own name, with no registry or tag."""
        return split_image(self.image)[0].rpartition("/")[2]

    @property
    def is_init(self) -> bool:
        return self.path[-2] == "initContainers"

    @property
    def ports(self) -> list[Json]:
        return [port for _, port in self.items("ports") if isinstance(port.get("containerPort"), int)]

    def get(self, *path: str | int) -> Any:
        return self.workload.get(*self.path, *path)

    def items(self, *path: str | int) -> list[tuple[FieldPath, Json]]:
        return self.workload.items(*self.path, *path)

    def field(self, *path: str | int) -> ObjectField:
        return ObjectField(self.workload.ref, (*self.path, *path))

    def amount(self, side: str, resource: str) -> float:
        """Its `requests` or `limits` of a resource, or 0. A request that is left out equals the limit."""
        return parse_quantity(self.get("resources", side, resource) or self.get("resources", "limits", resource)) or 0

    def port_number(self, port: object) -> int | None:
        """A port given by number or by this container's name for it."""
        if isinstance(port, int):
            return port
        return next((declared["containerPort"] for declared in self.ports if declared.get("name") == port), None)

    def probe_ports(self) -> list[ObjectField]:
        handlers = ((probe, handler) for probe in PROBES for handler in ("httpGet", "tcpSocket", "grpc"))
        return [self.field(*handler, "port") for handler in handlers if self.get(*handler, "port") is not None]


def containers(workload: Resource) -> list[Container]:
    """The main containers, then the init containers."""
    if not workload.runs_pods:
        return []
    lists = (workload.items(*spec_path(workload), key) for key in ("containers", "initContainers"))
    return [Container(workload, path) for entries in lists for path, _ in entries]


def volumes(workload: Resource) -> dict[str, tuple[FieldPath, Json]]:
    return {str(volume.get("name")): (path, volume) for path, volume in workload.items(*spec_path(workload), "volumes")}


def owner(item: Resource) -> Ref | None:
    for _, reference in item.items("metadata", "ownerReferences"):
        if reference.get("controller", True) and reference.get("kind") != "Node":
            return Ref(str(reference.get("kind")), str(reference.get("name")), item.ref.namespace)
    return None


def root_of(item: Resource, live: Mapping[Ref, Resource]) -> Ref:
    """The topmost owner that runs pods. An operator's custom resource above that is not followed."""
    for _ in range(4):
        parent = owner(item)
        if parent is None or not live.get(parent, Resource(parent, {})).runs_pods:
            break
        if parent not in live:
            suffix = f"-{item.labels.get('pod-template-hash')}"
            if parent.kind == "ReplicaSet" and parent.name.endswith(suffix):
                return Ref("Deployment", parent.name.removesuffix(suffix), parent.namespace)
            return parent
        item = live[parent]
    return item.ref


def restart(workload: Resource) -> Edit:
    """What `kubectl rollout restart` does."""
    return Edit("set", ObjectField(workload.ref, RESTART_STAMP), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))


def is_rolled_out(workload: Resource) -> bool:
    """Whether every pod is of the present template, and Ready. The old pods of a stuck rollout are Ready too."""
    status = workload.map("status")
    if status.get("observedGeneration", 0) < workload.get("metadata", "generation", default=0):
        return False
    if workload.kind == "DaemonSet":
        wanted, counts = status.get("desiredNumberScheduled", 0), ("updatedNumberScheduled", "numberReady")
        return all(status.get(count, 0) == wanted for count in counts)
    held_back = workload.get("spec", "updateStrategy", "rollingUpdate", "partition", default=0)
    is_updated = bool(status.get("updatedReplicas", 0) >= replicas(workload) - held_back)
    return is_updated and status.get("replicas", 0) == status.get("readyReplicas", 0) == replicas(workload)


def _probe_request(number: int, serving: Sequence[Container]) -> Json | None:
    for container in serving:
        for probe in ("readinessProbe", "livenessProbe"):
            request = container.get(probe, "httpGet")
            if isinstance(request, dict) and container.port_number(request.get("port")) == number:
                return request
    return None


def probed_path(number: int, serving: Sequence[Container]) -> str | None:
    """The path on this port that a pod's own probe asks for; empty if that is over HTTPS, and None with no probe."""
    if (request := _probe_request(number, serving)) is None:
        return None
    return "" if request.get("scheme") == "HTTPS" else "/" + str(request.get("path") or "").lstrip("/")


def probed_host(number: int, serving: Sequence[Container]) -> str | None:
    """The Host header of a pod's own probe on this port. An application that needs one refuses a bare address."""
    for header in (_probe_request(number, serving) or {}).get("httpHeaders") or ():
        if str(header.get("name")).lower() == "host" and _HOST.fullmatch(str(header.get("value"))):
            return str(header["value"])
    return None


def target_number(port: Json, serving: Sequence[Container]) -> int:
    """The port of the pods that a port of a live Service leads to."""
    return int(next(filter(None, (each.port_number(port.get("targetPort")) for each in serving)), port["port"]))


def http_path(port: Json, serving: Sequence[Container]) -> str | None:
    """For a Service's port: a path that the pod calls healthy, / for what looks like HTTP, and else None."""
    if (path := probed_path(target_number(port, serving), serving)) is not None:
        return path or None
    protocol = str(port.get("appProtocol") or port.get("name")).partition("-")[0]
    return "/" if protocol in ("http", "web") or port["port"] in _WEB_PORTS else None
