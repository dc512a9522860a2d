"""Kubernetes objects, whether rendered from sources or read from a cluster, with their fields and quantities."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

Json = dict[str, Any]
FieldPath = tuple[str | int, ...]
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

CLUSTER_SCOPED = frozenset(
    {
        "APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
        "CustomResourceDefinition", "FlowSchema", "IngressClass", "MutatingWebhookConfiguration", "Namespace", "Node",
        "PersistentVolume", "PodSecurityPolicy", "PriorityClass", "PriorityLevelConfiguration", "RuntimeClass",
        "StorageClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration", "VolumeAttachment",
        "ClusterAnalysisTemplate", "ClusterExternalSecret", "ClusterIssuer", "ClusterSecretStore",
        "ClusterTriggerAuthentication", "GatewayClass",
    }
)  # fmt: skip

_TEMPLATED = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job")
_POD_TEMPLATES: dict[str, FieldPath] = {
    "Pod": (),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    **dict.fromkeys(_TEMPLATED, ("spec", "template")),
}
_ADD_ON_GROUPS = ("gateway.", "snapshot.", "autoscaling.")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

MEBIBYTE = 2**20
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?")
_SCALES = {"": 1.0, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18}
_SCALES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", start=1)}


class _Absent:
    def __repr__(self) -> str:
        return "(absent)"


ABSENT: Any = _Absent()
"""The value of a field that is not there, since None is a value that YAML can hold."""


def lookup(document: Any, path: FieldPath, default: Any = None) -> Any:
    """The value at `path`. Broken manifests are the normal input, so a wrong shape on the way gives the default."""
    for step in path:
        in_map = isinstance(document, dict) and step in document
        in_list = isinstance(document, list) and isinstance(step, int) and 0 <= step < len(document)
        if not (in_map or in_list):
            return default
        document = document[step]
    return document


def leaves(document: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Every scalar, empty map and empty list, with its path."""
    if isinstance(document, dict) and document:
        for key, child in document.items():
            yield from leaves(child, (*path, key))
    elif isinstance(document, list) and document:
        for index, child in enumerate(document):
            yield from leaves(child, (*path, index))
    else:
        yield path, document


def differences(old: Any, new: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any, Any]]:
    """The smallest subtrees that differ, as (path, old, new). A missing side is ABSENT; 1, "1" and true all differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_differences(old, new, path)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def _list_differences(old: list[Any], new: list[Any], path: FieldPath) -> Iterator[tuple[FieldPath, Any, Any]]:
    # Items that only moved, because one was put in or taken out before them, are no change.
    tail = 0
    while len(old) != len(new) and tail < min(len(old), len(new)) and not any(differences(old[~tail], new[~tail])):
        tail += 1
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    for index in range(max(len(old), len(new))):
        yield from differences(lookup(old, (index,), ABSENT), lookup(new, (index,), ABSENT), (*path, index))


def merge_patched(data: Any, patch: Any) -> Any:
    """With a JSON merge patch applied: null removes a key, and a list is replaced whole."""
    if not isinstance(patch, dict):
        return patch
    data = data if isinstance(data, dict) else {}
    both = data | {key: merge_patched(data.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


def multimap(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, list[_Value]]:
    """The values of each key, in their order."""
    found: dict[_Key, list[_Value]] = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def starts_with(path: FieldPath, prefix: FieldPath) -> bool:
    return path[: len(prefix)] == prefix


def json_pointer(path: FieldPath) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def dotted(path: FieldPath, document: Any = None) -> str:
    """`spec.containers[web].ports[0].name`: given the document, a list item goes by its name where that is unique."""
    text = ""
    for step in path:
        if isinstance(step, int):
            names = [lookup(item, ("name",)) for item in document] if isinstance(document, list) else []
            name = lookup(names, (step,))
            text += f"[{name if isinstance(name, str) and names.count(name) == 1 else step}]"
        else:
            text += f".{step}" if text else step
        document = lookup(document, (step,))
    return text


def _template_under(parent: Json, path: FieldPath) -> FieldPath | None:
    """A custom resource's pod template is known by its shape. A chart's values only look like one."""
    for key, child in parent.items() if len(path) < 5 else ():
        if isinstance(child, dict) and not str(key).startswith("values"):
            if lookup(child, ("spec", "containers", 0, "image")):
                return (*path, key)
            if found := _template_under(child, (*path, key)):
                return found
    return None


@dataclass(frozen=True, order=True)
class Ref:
    """Which object. The namespace is the one that it lands in, and empty for a cluster-wide kind."""

    kind: str
    name: str
    namespace: str = ""

    @classmethod
    def scoped(cls, kind: str, name: str, namespace: str) -> Self:
        """In `namespace`, unless the kind is cluster-wide."""
        return cls(kind, name, "" if kind in CLUSTER_SCOPED else namespace)

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True)
class Location:
    """A place in the user's files: a POSIX path relative to the root, and a line counted from 1."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Resource:
    """An object. `body` is plain JSON data, exactly as written or served, and is never changed in place."""

    ref: Ref
    body: Json

    @classmethod
    def of(cls, body: Json, default_namespace: str = "default") -> Self:
        name = lookup(body, ("metadata", "name")) or lookup(body, ("metadata", "generateName")) or ""
        namespace = lookup(body, ("metadata", "namespace")) or default_namespace
        return cls(Ref.scoped(str(body.get("kind", "")), str(name), str(namespace)), body)

    @property
    def kind(self) -> str:
        return self.ref.kind

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def api_version(self) -> str:
        return str(self.body.get("apiVersion", ""))

    @property
    def labels(self) -> Json:
        return self.map("metadata", "labels")

    @property
    def is_custom(self) -> bool:
        """The API groups of Kubernetes itself have no dot, or end in k8s.io. So does the Gateway API's."""
        group = self.api_version.rpartition("/")[0]
        return "." in group and (not group.endswith(".k8s.io") or group.startswith(_ADD_ON_GROUPS))

    @cached_property
    def template_path(self) -> FieldPath | None:
        """Where the pod template (its `metadata` and `spec`) is; None unless it runs pods."""
        return _template_under(self.map("spec"), ("spec",)) if self.is_custom else _POD_TEMPLATES.get(self.kind)

    @property
    def runs_pods(self) -> bool:
        return self.template_path is not None

    def get(self, *path: str | int, default: Any = None) -> Any:
        return lookup(self.body, path, default)

    def map(self, *path: str | int) -> Json:
        """The map at `path`, or an empty one if something else is there."""
        found = self.get(*path)
        return found if isinstance(found, dict) else {}

    def items(self, *path: str | int) -> list[tuple[FieldPath, Json]]:
        """The maps in the list at `path`, each with its own path."""
        found = self.get(*path)
        entries = enumerate(found) if isinstance(found, list) else ()
        return [((*path, index), item) for index, item in entries if isinstance(item, dict)]


def parse_quantity(value: object) -> float | None:
    """Cores or bytes; None for what the API server would refuse."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    match = _QUANTITY.fullmatch(str(value).strip())
    if not match:
        return None
    number, suffix = match[1], match[2] or ""
    return float(number) * _SCALES[suffix] if suffix in _SCALES else float(number + suffix)


def format_quantity(resource: str, amount: float) -> str:
    """The amount as people write it, rounded down so that it still fits where it was computed to fit."""
    if resource.endswith("cpu"):
        millis = math.floor(amount * 1000 + 1e-6)
        return str(millis // 1000) if millis % 1000 == 0 else f"{millis}m"
    mebibytes = math.floor(amount / MEBIBYTE)
    return f"{mebibytes // 1024}Gi" if mebibytes and mebibytes % 1024 == 0 else f"{mebibytes}Mi"
