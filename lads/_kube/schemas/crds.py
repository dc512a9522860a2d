"""The schemas in CustomResourceDefinitions, put in the form of the built-in ones."""

import re
from collections.abc import Iterator
from typing import Any

from lads._kube.schemas.definitions import OBJECT_META
from lads._values.objects import Resource
from lads._values.paths import Json, lookup

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,200}")
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_ENVELOPE = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"$ref": OBJECT_META}}


def custom_kinds(crd: Resource) -> Iterator[tuple[tuple[str, str], Json]]:
    """Each (apiVersion, kind) that the definition serves, with its schema. A broken definition gives none."""
    group, kind = crd.get("spec", "group"), crd.get("spec", "names", "kind")
    for _, version in crd.items("spec", "versions"):
        schema = lookup(version, ("schema", "openAPIV3Schema"))
        named = all(isinstance(name, str) and _NAME.fullmatch(name) for name in (group, kind, version.get("name")))
        if named and isinstance(schema, dict) and version.get("served") is not False:
            yield (f"{group}/{version['name']}", kind), resource_schema(schema)


def resource_schema(schema: Json) -> Json:
    """From the schema of a whole object, as a definition or a catalogue has it."""
    return _converted(schema | {"type": "object", "x-kubernetes-embedded-resource": True})


def _converted(schema: Any) -> Json:
    """Keeps only what is well formed, as the definition is user input too. A `$ref` in it is never followed."""
    if not isinstance(schema, dict):
        return {}
    node: Json = {"description": str(schema.get("description") or "")}
    if schema.get("x-kubernetes-int-or-string"):
        node["type"] = ["string", "integer"]
    elif schema.get("type") in _TYPES:
        node["type"] = schema["type"]
    if node.get("type") == "string":
        choices = schema["enum"] if isinstance(schema.get("enum"), list) else []
        node["choices"] = [choice for choice in choices if isinstance(choice, str)]
    elif node.get("type") == "array":
        node["items"] = _converted(schema.get("items"))
    elif node.get("type") == "object":
        node |= _members(schema)
    return node


def _members(schema: Json) -> Json:
    declared = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    members: Json = {
        "properties": {name: _converted(child) for name, child in declared.items()},
        "required": [
            name
            for name, child in declared.items()
            if name in required and lookup(child, ("default",)) is None and not lookup(child, ("nullable",))
        ],
        "additionalProperties": False,
    }
    # A template's metadata often takes any key, but its controller reads it as any other, and drops a misspelt one.
    if all(lookup(declared, ("metadata", "properties", name)) for name in ("labels", "annotations")) and lookup(
        declared, ("metadata", "x-kubernetes-preserve-unknown-fields")
    ):
        members["properties"]["metadata"] = _ENVELOPE["metadata"]
    if schema.get("x-kubernetes-embedded-resource"):
        members["properties"] |= _ENVELOPE
    if schema.get("additionalProperties", False) is not False or schema.get("x-kubernetes-preserve-unknown-fields"):
        members["additionalProperties"] = _converted(schema.get("additionalProperties"))
    return members
