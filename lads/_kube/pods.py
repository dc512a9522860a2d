"""The containers of a workload's pod template."""

import re
from dataclasses import dataclass
from typing import Any

from lads._values.edits import ObjectField
from lads._values.objects import Resource
from lads._values.paths import FieldPath, Json
from lads._values.quantities import parse_quantity

RUN_ONCE = ("Job", "CronJob")
PROBES = ("readinessProbe", "livenessProbe", "startupProbe")


def spec_path(workload: Resource) -> FieldPath:
    return (*(workload.template_path or ()), "spec")


def labels_path(workload: Resource) -> FieldPath:
    return (*(workload.template_path or ()), "metadata", "labels")


def pod_labels(workload: Resource) -> Json:
    return workload.map(*labels_path(workload))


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
    if workload.template_path is None:
        return []
    lists = (workload.items(*spec_path(workload), key) for key in ("containers", "initContainers"))
    return [Container(workload, path) for entries in lists for path, _ in entries]


def volumes(workload: Resource) -> dict[str, tuple[FieldPath, Json]]:
    return {str(volume.get("name")): (path, volume) for path, volume in workload.items(*spec_path(workload), "volumes")}
