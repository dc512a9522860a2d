"""The API reference, as one passage for each field. A schema cut into chunks loses which field a sentence is about."""

import re
from collections import deque
from collections.abc import Iterator

from lads._knowledge.passages import Passage
from lads._kube.schemas import Field, Schemas
from lads._values.objects import FieldPath

# A type that several kinds share at the same depth is shown under the first of these.
_FAMILIAR_KINDS = ("Pod", "Deployment", "Service", "StatefulSet", "Job", "CronJob", "PersistentVolumeClaim", "Ingress")
_COMMON_TYPES = frozenset(
    {
        "Container", "ContainerPort", "CronJobSpec", "DeploymentSpec", "HTTPGetAction", "IngressSpec", "JobSpec",
        "PersistentVolumeClaimSpec", "PodSecurityContext", "PodSpec", "PolicyRule", "Probe", "ResourceRequirements",
        "SecurityContext", "ServicePort", "ServiceSpec", "StatefulSetSpec", "Toleration", "VolumeMount",
    }
)  # fmt: skip
_LINK = re.compile(r"\s*(?:More info|Info|See):? https?://\S+")


def field_passage(schemas: Schemas, api_version: str, kind: str, path: FieldPath) -> Passage | None:
    field = schemas.field(api_version, kind, path)
    if field is None:
        return None
    item = schemas.field(api_version, kind, (*path, 0)) if "array" in field.types else None
    shape = f"list of {_shape(item)}" if item else _shape(field)
    title = kind + "".join("[]" if isinstance(step, int) else f".{step}" for step in path)
    is_builtin = (api_version, kind) in schemas.kinds(custom=False)
    origin = f"Kubernetes {schemas.version} API" if is_builtin else f"CRD {api_version}"
    description = " ".join(_LINK.sub("", field.description).split())
    name = f"{field.owner}.{field.name}" if path else kind
    return Passage(f"{origin}: {name}", title, f"({shape}) {description}".strip())


def reference(schemas: Schemas) -> Iterator[tuple[Passage, bool]]:
    """Each field of each built-in type once, at its shortest path, and whether it is one that people often set."""
    newest = {kind: api_version for api_version, kind in reversed(schemas.kinds(custom=False))}
    seen: set[tuple[str, tuple[str, ...]]] = set()
    waiting: deque[tuple[str, FieldPath]] = deque((kind, ()) for kind in (*_FAMILIAR_KINDS, *sorted(newest)))
    while waiting:
        kind, path = waiting.popleft()
        holder = schemas.field(newest[kind], kind, path)
        if holder and "array" in holder.types:
            waiting.append((kind, (*path, 0)))
        elif holder and (holder.definition, holder.children) not in seen:
            seen.add((holder.definition, holder.children))
            for name in holder.children:
                passage = field_passage(schemas, newest[kind], kind, (*path, name))
                if passage and (path or name not in ("apiVersion", "kind", "status")):
                    yield passage, holder.definition in _COMMON_TYPES
                    waiting.append((kind, (*path, name)))


def _shape(field: Field) -> str:
    if field.enum:
        return " | ".join(field.enum)
    return "quantity" if field.is_quantity else "map" if field.is_map else " or ".join(field.types) or "any"
