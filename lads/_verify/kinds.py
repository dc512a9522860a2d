"""Why an object has no schema: a mistake in its apiVersion or kind, or only a custom resource."""

import difflib

from lads._kube.names import slip_for
from lads._kube.schemas import Schemas, outlines
from lads._values.objects import Resource
from lads._values.results import Violation

_NOT_OBJECTS = {("v1", "Config"), ("v1", "List")}  # a kubeconfig, and kubectl's wrapper


def kind_violation(resource: Resource, schemas: Schemas) -> Violation | None:
    """For an object that `schemas` does not know. None if some cluster may well serve it."""
    api_version, kind, served = resource.api_version, resource.kind, schemas.kinds()
    versions = tuple(version for version, name in served if name == kind)
    if not resource.get("kind"):
        return Violation("missing-field", "kind is required", resource.ref, ("kind",))
    if not resource.get("apiVersion"):
        return Violation("missing-field", "apiVersion is required", resource.ref, ("apiVersion",), versions[:1])
    if removal := schemas.removal(api_version, kind):
        successor = versions[:1] if removal.successor else ()
        advice = [f"use {version}" for version in successor] + ([removal.note] if removal.note else [])
        message = f"{kind} in {api_version} was removed in Kubernetes {removal.release}: {'; '.join(advice)}"
        return Violation("removed-api", message, resource.ref, ("apiVersion",), successor)

    group = _group(api_version)
    builtin = schemas.kinds(custom=False)
    is_builtin = group in {"extensions", *(_group(version) for version, _ in builtin)}
    meant = [version for version in versions if _is_slip(group, _group(version))]
    if is_builtin or "." not in group:  # the group of a custom resource always has a dot
        meant = meant or [version for version in versions if (version, kind) in builtin]
    if meant:
        message = f"Kubernetes {schemas.version} has no {kind} in {api_version}: use {meant[0]}"
        return Violation("removed-api", message, resource.ref, ("apiVersion",), (meant[0],))
    siblings = [name for version, name in (*served, *outlines()) if version == api_version]
    if not is_builtin and kind not in siblings and (slip := slip_for(kind, siblings)):
        message = f"there is no kind {kind} in {api_version}: is it {slip}?"
        return Violation("unknown-kind", message, resource.ref, ("kind",), (slip,))
    is_list = kind.endswith("List") and kind.removesuffix("List") in {name for _, name in builtin}
    if not is_builtin or is_list or (api_version, kind) in _NOT_OBJECTS:
        return None
    near = _near(kind, [name for version, name in builtin if _group(version) == group])
    near = near or _near(kind, [name for _, name in builtin])
    message = f"Kubernetes {schemas.version} has no kind {kind} in {api_version}"
    return Violation("unknown-kind", message + (f": is it {near[0]}?" if near else ""), resource.ref, ("kind",), near)


def _group(api_version: str) -> str:
    group, slash, _ = api_version.partition("/")
    return group if slash or "." in group else ""


def _is_slip(written: str, real: str) -> bool:
    """Other projects reuse kinds such as Service and NetworkPolicy, so only a very close group counts."""
    if written.endswith(".x-k8s.io") and written != real:
        return False
    return real.startswith(f"{written}.") or difflib.SequenceMatcher(None, written.lower(), real).ratio() >= 0.9


def _near(kind: str, names: list[str]) -> tuple[str, ...]:
    by_lower = {name.lower(): name for name in names}
    if kind.lower() in by_lower:
        return (by_lower[kind.lower()],)
    return tuple(by_lower[name] for name in difflib.get_close_matches(kind.lower(), by_lower, cutoff=0.75))
