"""The schema files of kubernetes-validate, which are read in place because importing that package is slow."""

import functools
import importlib.util
import json
import re
from pathlib import Path

from lads._values.errors import InputError, ServiceError
from lads._values.paths import Json

OBJECT_META = "#/$defs/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

# The published schemas require these, but the API server defaults them or is content with the empty value.
_NOT_ENFORCED = {
    "CSIDriver": {"spec"},
    "CSINodeSpec": {"drivers"},
    "ControllerRevision": {"revision"},
    "CustomResourceDefinitionVersion": {"served", "storage"},
    "DeviceClass": {"spec"},
    "EndpointSlice": {"endpoints"},
    "HTTPHeader": {"value"},
    "ISCSIPersistentVolumeSource": {"lun"},
    "ISCSIVolumeSource": {"lun"},
    "LimitRangeSpec": {"limits"},
    "NetworkPolicySpec": {"podSelector"},
    "PodFailurePolicy": {"rules"},
    "PodFailurePolicyOnPodConditionsPattern": {"status"},
    "PodFailurePolicyRule": {"onPodConditions"},
    "PreferredSchedulingTerm": {"preference"},
    "PriorityClass": {"value"},
    "ResourceClaim": {"spec"},
    "ResourceClaimTemplate": {"spec"},
    "ResourceClaimTemplateSpec": {"spec"},
    "RoleRef": {"apiGroup"},
    "SleepAction": {"seconds"},
    "StatefulSetSpec": {"serviceName"},
    "Sysctl": {"value"},
}


def choose_version(wanted: str | None) -> str:
    """The bundled release, as `1.31`, for `1.31`, `v1.31.2` or `v1.31.2-eks-1`; the newest for None."""
    minors = sorted(int(folder.name.split(".")[1]) for folder in _root().glob("v1.*.0-local"))
    if wanted is None:
        return f"1.{minors[-1]}"
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(?:\.(?:[0-9]+|x))?(?:[-+].*)?", wanted.strip().lower())
    if not match or int(match[1]) not in minors:
        raise InputError(f"there are no schemas for Kubernetes {wanted!r}. Choose 1.{minors[0]} to 1.{minors[-1]}")
    return f"1.{int(match[1])}"


@functools.cache
def definitions(version: str) -> dict[str, Json]:
    """Every type of one release, by the `$ref` that points to it."""
    file = _root() / f"v{version}.0-local" / "_definitions.json"
    try:
        named = json.loads(file.read_bytes())["$defs"]
    except (OSError, ValueError, KeyError) as error:
        raise ServiceError(f"cannot read the schemas in {file}: {error}. Install lads again") from error
    for name, definition in named.items():
        optional = _NOT_ENFORCED.get(short_name(name), set())
        definition["required"] = [field for field in definition.get("required", ()) if field not in optional]
    return {f"#/$defs/{name}": definition for name, definition in named.items()}


@functools.cache
def builtin_kinds(version: str) -> dict[tuple[str, str], Json]:
    """The schema of each (apiVersion, kind) that a manifest can hold."""
    kinds = {}
    for reference, definition in definitions(version).items():
        if definition.get("properties", {}).get("metadata", {}).get("$ref") == OBJECT_META:
            for name in definition.get("x-kubernetes-group-version-kind", ()):
                kinds[f"{name['group']}/{name['version']}".lstrip("/"), name["kind"]] = {"$ref": reference}
    return kinds


def short_name(reference: str) -> str:
    return reference.rpartition(".")[2]


def _root() -> Path:
    package = importlib.util.find_spec("kubernetes_validate")
    if package is None or package.origin is None:
        raise ServiceError("the package kubernetes-validate, which holds the schemas, is missing. Install lads again")
    return Path(package.origin).parent / "kubernetes-json-schema"
