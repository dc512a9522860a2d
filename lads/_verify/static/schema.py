"""Kinds, field names and types, held against the API schemas."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import jsonschema

from lads._clients.cache import Cache
from lads._clients.kube_tools import find_kubeconform, run_kubeconform
from lads._kube.names import is_slip, slip_for
from lads._kube.schemas import Schemas, outlines
from lads._values.errors import ServiceError
from lads._values.objects import FieldPath, Json, Resource, dotted
from lads._values.results import Check, Violation, counted

_WORDS = {"object": "a map", "array": "a list", "integer": "an integer"}
_FOUND = {dict: "a map", list: "a list", bool: "a boolean", int: "a number", float: "a number"}
_NOT_OBJECTS = {("v1", "Config"), ("v1", "List")}  # a kubeconfig, and kubectl's wrapper


def schema_check(objects: Sequence[Resource], schemas: Schemas, cache: Cache) -> tuple[Check, ...]:
    """`schema`, then `custom-schemas` if some kinds or fields have none, and `kubeconform` if that broke down.

    kubeconform's report has no exact paths, so findings are always worded in process, from the very schemas that it
    is given. An object passes only if both accept it.
    """
    known: list[Resource] = []
    violations: list[Violation] = []
    gaps: list[Violation] = []
    for resource in objects:
        name = resource.api_version, resource.kind
        if schemas.knows(*name):
            known.append(resource)
        elif violation := _wrong_kind(resource, schemas):
            violations.append(violation)
        else:
            outline = schemas.outline(*name)
            violations += (each for each in _violations(resource, outline) if _is_misspelt(each, outline))
            why = f"no schema for {resource.kind} ({resource.api_version}): {schemas.why_unknown(*name)}"
            gaps.append(Violation("no-schema", why, resource.ref))
    count = len(objects) - len(gaps)

    strict = {name: schemas.standalone(*name) for name in {(each.api_version, each.kind) for each in known}}
    rejected = []
    for resource in known:
        name = resource.api_version, resource.kind
        found = list(_violations(resource, strict[name]))
        rejected.append(bool(found))
        for each in found:
            if each.code == "unknown-field" and schemas.is_catalogued(*name) and not _is_misspelt(each, strict[name]):
                why = f"{dotted(each.path, resource.body)} is not in the catalogue's {resource.kind}, and may be newer"
                gaps.append(replace(each, code="unlisted-field", message=why))
            else:
                violations.append(each)
    unchecked = "; ".join(dict.fromkeys(each.message for each in gaps))
    if not known and not violations:
        return (Check("schema", "not-run", unchecked or "there are no objects", gaps=tuple(gaps)),)

    others = [Check("custom-schemas", "not-run", unchecked, gaps=tuple(gaps))] if gaps else []
    judge = "in process"
    try:
        if known and (program := find_kubeconform()):
            verdicts = run_kubeconform(program, cache, [each.body for each in known], strict)
            is_agreed = rejected == list(map(bool, verdicts))
            judge = "with kubeconform" if is_agreed else "with kubeconform, which disagrees with the check in process"
            for resource, is_rejected, complaints in zip(known, rejected, verdicts, strict=True):
                disputed = (f"only kubeconform rejects this: {each}" for each in complaints if not is_rejected)
                violations += (Violation("kubeconform", each, resource.ref) for each in disputed)
    except ServiceError as error:
        others.append(Check("kubeconform", "not-run", str(error)))
    detail = f"{counted(count, 'object')} against Kubernetes {schemas.version}, {judge}"
    return Check("schema", "failed" if violations else "passed", detail, tuple(violations)), *others


def _is_misspelt(violation: Violation, schema: Json) -> bool:
    """Whether an unknown field is a known one that is misspelt, or indented one level too much or too little."""
    if violation.code != "unknown-field":
        return False
    *steps, key = violation.path
    above: Json = {}
    for step in steps:
        if isinstance(step, int):
            schema = schema["items"]
        else:
            above, schema = schema, schema["properties"].get(step, schema.get("additionalProperties"))
    below = (child.get("items", child) for child in schema["properties"].values())
    is_misplaced = any(key in level.get("properties", ()) for level in (above, *below))
    word = str(key)
    return is_misplaced or any(is_slip(word, name) or sorted(word) == sorted(name) for name in violation.allowed)


def _violations(resource: Resource, schema: Json) -> Iterator[Violation]:
    seen: set[tuple[str, FieldPath]] = set()
    for error in jsonschema.Draft7Validator(schema).iter_errors(resource.body):
        # The library's own messages quote values, which may be secret.
        path, node = tuple(error.absolute_path), error.schema
        assert isinstance(node, dict)
        for violation in _worded(str(error.validator), path, error.instance, node):
            if (violation.code, violation.path) not in seen:
                seen.add((violation.code, violation.path))
                message = f"{dotted(violation.path, resource.body)} {violation.message}"
                yield replace(violation, message=message, ref=resource.ref)


def _worded(keyword: str, path: FieldPath, value: Any, node: Json) -> Iterator[Violation]:
    if keyword == "additionalProperties":
        names = tuple(node["properties"])
        for key in (key for key in value if key not in names):
            near = difflib.get_close_matches(str(key), [name for name in names if name not in value], n=1, cutoff=0.75)
            message = "is not a known field" + (f": is it {near[0]}?" if near else "")
            yield Violation("unknown-field", message, path=(*path, key), allowed=names)
    elif keyword == "required":
        missing = [key for key in node["required"] if key not in value]
        yield from (Violation("missing-field", "is required", path=(*path, key)) for key in missing)
    elif value is None:
        yield Violation("missing-field", "is required, and is empty", path=path)
    else:
        types = tuple(name for name in node["type"] if name != "null")
        wanted = " or ".join(_WORDS.get(name, f"a {name}") for name in types)
        found = next((word for python_type, word in _FOUND.items() if isinstance(value, python_type)), "a string")
        yield Violation("wrong-type", f"must be {wanted}, not {found}", path=path, allowed=types)


def _wrong_kind(resource: Resource, schemas: Schemas) -> Violation | None:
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
    meant = [version for version in versions if _is_near_group(group, _group(version))]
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


def _is_near_group(written: str, real: str) -> bool:
    """Other projects reuse kinds such as Service and NetworkPolicy, so only a very close group counts."""
    if written.endswith(".x-k8s.io") and written != real:
        return False
    return real.startswith(f"{written}.") or difflib.SequenceMatcher(None, written.lower(), real).ratio() >= 0.9


def _near(kind: str, names: list[str]) -> tuple[str, ...]:
    by_lower = {name.lower(): name for name in names}
    if kind.lower() in by_lower:
        return (by_lower[kind.lower()],)
    return tuple(by_lower[name] for name in difflib.get_close_matches(kind.lower(), by_lower, cutoff=0.75))
