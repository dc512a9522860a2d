"""Field names and types, held against the API schemas."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import jsonschema

from lads._clients.cache import Cache
from lads._clients.kube_tools import find_kubeconform, run_kubeconform
from lads._kube.names import is_slip
from lads._kube.schemas import Schemas
from lads._values.errors import ServiceError
from lads._values.objects import FieldPath, Json, Resource, dotted
from lads._values.results import Check, Violation
from lads._verify.kinds import kind_violation

_WORDS = {"object": "a map", "array": "a list", "integer": "an integer"}
_FOUND = {dict: "a map", list: "a list", bool: "a boolean", int: "a number", float: "a number"}


def schema_check(objects: Sequence[Resource], schemas: Schemas, cache: Cache) -> tuple[Check, ...]:
    """`schema`, then `custom-schemas` if some kinds or fields have none, and `kubeconform` if that broke down.

    kubeconform's report has no exact paths, so findings are always worded in process, from the very schemas that it
    is given. An object passes only if both accept it.
    """
    known = [resource for resource in objects if schemas.knows(resource.api_version, resource.kind)]
    violations: list[Violation] = []
    gaps: list[Violation] = []
    for resource in objects:
        name = resource.api_version, resource.kind
        if schemas.knows(*name):
            continue
        if violation := kind_violation(resource, schemas):
            violations.append(violation)
            continue
        outline = schemas.outline(*name)
        violations += (each for each in _violations(resource, outline) if _is_slip(each, outline))
        why = f"no schema for {resource.kind} ({resource.api_version}): {schemas.why_unknown(*name)}"
        gaps.append(Violation("no-schema", why, resource.ref))
    count = len(objects) - len(gaps)

    strict = {name: schemas.standalone(*name) for name in {(each.api_version, each.kind) for each in known}}
    found = [list(_violations(resource, strict[resource.api_version, resource.kind])) for resource in known]
    for resource, its_own in zip(known, found, strict=True):
        name = resource.api_version, resource.kind
        for each in its_own:
            if each.code == "unknown-field" and schemas.is_catalogued(*name) and not _is_slip(each, strict[name]):
                why = f"{dotted(each.path, resource.body)} is not in the catalogue's {resource.kind}, and may be newer"
                gaps.append(replace(each, code="unlisted-field", message=why))
            else:
                violations.append(each)
    unchecked = "; ".join(dict.fromkeys(each.message for each in gaps))
    if not known and not violations:
        return (Check("schema", "not-run", unchecked or "there are no objects", gaps=tuple(gaps)),)
    others = [Check("custom-schemas", "not-run", unchecked, gaps=tuple(gaps))] if gaps else []
    try:
        judge, disputed = _second_opinion(known, found, strict, cache)
    except ServiceError as error:
        judge, disputed = "in process", []
        others.append(Check("kubeconform", "not-run", str(error)))
    violations += disputed
    detail = f"{count} object{'s' * (count != 1)} against Kubernetes {schemas.version}, {judge}"
    return Check("schema", "failed" if violations else "passed", detail, tuple(violations)), *others


def _is_slip(violation: Violation, schema: Json) -> bool:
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
    return is_misplaced or any(
        is_slip(str(key), name) or sorted(str(key)) == sorted(name) for name in violation.allowed
    )


def _second_opinion(
    objects: Sequence[Resource], found: Sequence[list[Violation]], strict: Mapping[tuple[str, str], Json], cache: Cache
) -> tuple[str, list[Violation]]:
    program = find_kubeconform()
    if not program or not objects:
        return "in process", []
    verdicts = list(
        zip(objects, found, run_kubeconform(program, cache, [o.body for o in objects], strict), strict=True)
    )
    disputed = [
        Violation("kubeconform", f"only kubeconform rejects this: {complaint}", resource.ref)
        for resource, ours, theirs in verdicts
        for complaint in (() if ours else theirs)
    ]
    agreed = all(bool(ours) == bool(theirs) for _, ours, theirs in verdicts)
    return "with kubeconform" if agreed else "with kubeconform, which disagrees with the check in process", disputed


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
