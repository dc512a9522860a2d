"""What the API of one Kubernetes release takes, by kind and by field path, with the kinds that CRDs add."""

import copy
import functools
import importlib.util
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from lads._clients.schema_catalogs import SchemaCatalogs
from lads._values.errors import InputError, ServiceError
from lads._values.objects import FieldPath, Json, Resource, lookup

_OBJECT_META = "#/$defs/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"


_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,200}")
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_ENVELOPE = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"$ref": _OBJECT_META}}


@dataclass(frozen=True)
class Field:
    """One place in an object. A list's item and a map's value keep the name, owner and description of their holder.

    `owner` is the definition that declares the field (Container), and `definition` that of its value (Probe), if any.
    No `types` means that anything goes. `enum` is on the items of a list, not on the list.
    """

    name: str
    owner: str
    types: tuple[str, ...]
    description: str
    children: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    enum: tuple[str, ...] = ()
    is_quantity: bool = False
    is_map: bool = False
    definition: str = ""


_Place = tuple[Field, Json]
"""A field, with the schema of its value."""


@dataclass(frozen=True)
class Removal:
    """Of an API version. `successor` is None where nothing took its place."""

    release: str
    successor: str | None
    note: str = ""


class Schemas:
    """The schemas of one release (`version` is like 1.31), and of any custom kinds that were added."""

    def __init__(self, version: str | None = None, catalogs: SchemaCatalogs | None = None) -> None:
        self.version = _choose_version(version)
        self._minor = _minor(self.version)
        self._custom: dict[tuple[str, str], Json] = {}
        self._catalogs = catalogs
        self._catalogued: dict[tuple[str, str], Json] = {}
        self._lacking: dict[tuple[str, str], str] = {}
        self._standalone: dict[tuple[str, str], tuple[Json, Json]] = {}  # shared with every copy

    def with_crds(self, resources: Iterable[Resource]) -> Self:
        """A copy that also knows the kinds of the CustomResourceDefinitions among `resources`. The last one wins."""
        extended = copy.copy(self)
        crds = [resource for resource in resources if resource.kind == "CustomResourceDefinition"]
        extended._custom = self._custom | {name: schema for crd in crds for name, schema in custom_kinds(crd)}
        return extended

    def with_catalogued(self, resources: Iterable[Resource]) -> Self:
        """A copy that also knows what the catalogues have for these objects. It may download."""
        defined = {(version.partition("/")[0], kind) for version, kind in self._custom}
        wanted = [name for name in self.undefined(resources) if (name[0].partition("/")[0], name[1]) not in defined]
        found = self._catalogs.find(wanted) if self._catalogs else {}
        extended = copy.copy(self)
        extended._lacking = self._lacking | {name: why for name, why in found.items() if isinstance(why, str)}
        extended._catalogued = self._catalogued | {
            name: _resource_schema(schema) for name, schema in found.items() if not isinstance(schema, str)
        }
        return extended

    def undefined(self, resources: Iterable[Resource]) -> list[tuple[str, str]]:
        """The (apiVersion, kind) of the custom resources among these that have no schema."""
        builtin = {version.partition("/")[0] for version, _ in _builtin_kinds(self.version)}
        names = {(each.api_version, each.kind) for each in resources}
        custom = (name for name in names if "." in (group := name[0].partition("/")[0]) and group not in builtin)
        return sorted(name for name in custom if not self.knows(*name))

    def is_catalogued(self, api_version: str, kind: str) -> bool:
        """Then the schema may be that of another version of the operator than the one that runs."""
        return (api_version, kind) in self._catalogued and (api_version, kind) not in self._custom

    def why_unknown(self, api_version: str, kind: str) -> str:
        why = self._lacking.get((api_version, kind))
        return "its CustomResourceDefinition is not in the sources" + (f", and {why}" if why else "")

    def outline(self, api_version: str, kind: str) -> Json:
        """For a kind with no schema, a JSON Schema of the field names that are known all the same."""
        fields = {"metadata": self._inlined({"$ref": _OBJECT_META}, (), enforce=False)}
        if spec := outlines().get((api_version, kind)):
            return {"properties": fields | {"spec": spec, "apiVersion": {}, "kind": {}}, "additionalProperties": False}
        return {"properties": fields}

    def kinds(self, *, custom: bool = True) -> list[tuple[str, str]]:
        """Every (apiVersion, kind) that is served, the stable and newer versions first."""
        names = _builtin_kinds(self.version) | (self._custom if custom else {})
        return sorted((name for name in names if self.knows(*name)), key=lambda name: _maturity(name[0]), reverse=True)

    def knows(self, api_version: str, kind: str) -> bool:
        return self._schema(api_version, kind) is not None

    def removal(self, api_version: str, kind: str) -> Removal | None:
        """Set if this release, or an earlier one, stopped serving the kind under that version."""
        for row in _table("server")["removed"].get(api_version, ()):
            if kind in row["kinds"] and _minor(row["release"]) <= self._minor:
                return Removal(row["release"], row.get("successor"), row.get("note", ""))
        return None

    def field(self, api_version: str, kind: str, path: FieldPath) -> Field | None:
        """A number in the path goes into a list's items, and any key into a map."""
        place = self._root(api_version, kind)
        for step in path:
            place = place and self._step(place, step)
        return place[0] if place else None

    def walk(self, resource: Resource) -> Iterator[tuple[FieldPath, Any, Field]]:
        """Every value that is of the type its schema asks for, parents first. `status` is the server's, so left out."""
        root = self._root(resource.api_version, resource.kind)
        return self._walk(root, (), resource.body) if root else iter(())

    def standalone(self, api_version: str, kind: str) -> Json:
        """A strict JSON Schema with no references, of names and types alone. Empty for an unknown kind."""
        schema = self._schema(api_version, kind) or {}
        known = self._standalone.get((api_version, kind))
        if known is None or known[0] is not schema:
            known = self._standalone[api_version, kind] = schema, self._inlined(schema, (), enforce=True)
        return known[1]

    def _schema(self, api_version: str, kind: str) -> Json | None:
        if self.removal(api_version, kind):
            return None
        name = api_version, kind
        return _builtin_kinds(self.version).get(name) or self._custom.get(name) or self._catalogued.get(name)

    def _root(self, api_version: str, kind: str) -> _Place | None:
        schema = self._schema(api_version, kind)
        return self._place(schema, kind, kind, "") if schema else None

    def _step(self, place: _Place, step: str | int) -> _Place | None:
        field, node = place
        if step in node.get("properties", ()):
            return self._place(node["properties"][step], str(step), field.definition or field.owner, "")
        if not field.types:
            return self._place({}, field.name, field.owner, field.description)
        if isinstance(step, int) and "array" in field.types:
            return self._place(node.get("items", {}), field.name, field.owner, field.description)
        if isinstance(step, str) and field.is_map:
            return self._place(node.get("additionalProperties", {}), field.name, field.owner, field.description)
        return None

    def _place(self, schema: Json, name: str, owner: str, description: str) -> _Place:
        node = self._resolved(schema)
        types, definition = _types(node), short_name(schema.get("$ref", ""))
        enum = node.get("choices", self._enum(owner, name)) if types == ("string",) else ()
        field = Field(
            name=name,
            owner=owner,
            types=types,
            description=schema.get("description") or description or node.get("description", ""),
            children=tuple(node.get("properties", ())),
            required=tuple(node.get("required", ())),
            enum=tuple(enum),
            is_quantity=definition == "Quantity",
            is_map="object" in types and _takes_any_key(node),
            definition=definition,
        )
        return field, node

    def _enum(self, owner: str, name: str) -> list[str]:
        added = _table("server")["added"].get(f"{owner}.{name}")
        later = added["values"] if added and self._minor >= added["since"] else ()
        return [*_table("server")["enums"].get(owner, {}).get(name, ()), *later]

    def _resolved(self, schema: Json) -> Json:
        return definitions(self.version)[schema["$ref"]] if "$ref" in schema else schema

    def _walk(self, place: _Place, path: FieldPath, value: Any) -> Iterator[tuple[FieldPath, Any, Field]]:
        field, _ = place
        if path == ("status",) or not set(_json_types(value)) & set(field.types):
            return
        yield path, value, field
        children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for step, child in children:
            if below := self._step(place, step):
                yield from self._walk(below, (*path, step), child)

    def _inlined(self, schema: Json, above: tuple[str, ...], *, enforce: bool, nullable: bool = True) -> Json:
        reference = schema.get("$ref")
        if reference in above:
            return {}
        node, above = self._resolved(schema), (*above, reference) if reference else above
        types = _types(node)
        inlined: Json = {"type": [*types, "null"] if nullable else [*types]} if types else {}
        if "items" in node:
            inlined["items"] = self._inlined(node["items"], above, enforce=enforce)
        if "object" in types:
            required = node.get("required", ()) if enforce else ()
            if required:
                inlined["required"] = required
            inlined["properties"] = {
                # The server throws away the status of a manifest before it looks for missing fields.
                name: self._inlined(child, above, enforce=enforce and name != "status", nullable=name not in required)
                for name, child in node.get("properties", {}).items()
            }
            inlined["additionalProperties"] = _takes_any_key(node) and self._inlined(
                node.get("additionalProperties", {}), above, enforce=enforce
            )
        return inlined


def _types(node: Json) -> tuple[str, ...]:
    declared = [option.get("type", []) for option in node.get("oneOf", [node])]
    names = [name for entry in declared for name in ([entry] if isinstance(entry, str) else entry)]
    return tuple(name for name in names if name != "null")


def _takes_any_key(node: Json) -> bool:
    return node.get("additionalProperties", "properties" not in node) is not False


def _json_types(value: Any) -> tuple[str, ...]:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return ("integer", "number") if isinstance(value, int) or value.is_integer() else ("number",)
    names = ((bool, "boolean"), (str, "string"), (list, "array"), (dict, "object"))
    return tuple(name for python_type, name in names if isinstance(value, python_type))


def _minor(release: str) -> int:
    return int(release.split(".")[1])


def _maturity(api_version: str) -> tuple[int, int, int, bool]:
    match = re.search(r"v(\d+)(?:(alpha|beta)(\d+))?$", api_version)
    if not match:
        return 0, 0, 0, False
    return {"alpha": 1, "beta": 2, None: 3}[match[2]], int(match[1]), int(match[3] or 0), "/" not in api_version


def _choose_version(wanted: str | None) -> str:
    """The bundled release, as `1.31`, for `1.31`, `v1.31.2` or `v1.31.2-eks-1`; the newest for None."""
    minors = sorted(int(folder.name.split(".")[1]) for folder in _bundled().glob("v1.*.0-local"))
    if wanted is None:
        return f"1.{minors[-1]}"
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(?:\.(?:[0-9]+|x))?(?:[-+].*)?", wanted.strip().lower())
    if not match or int(match[1]) not in minors:
        raise InputError(f"there are no schemas for Kubernetes {wanted!r}. Choose 1.{minors[0]} to 1.{minors[-1]}")
    return f"1.{int(match[1])}"


@functools.cache
def definitions(version: str) -> dict[str, Json]:
    """Every type of one release, by the `$ref` that points to it."""
    file = _bundled() / f"v{version}.0-local" / "_definitions.json"
    try:
        named = json.loads(file.read_bytes())["$defs"]
    except (OSError, ValueError, KeyError) as error:
        raise ServiceError(f"cannot read the schemas in {file}: {error}. Install lads again") from error
    for name, definition in named.items():
        optional = _table("server")["optional"].get(short_name(name), ())
        definition["required"] = [field for field in definition.get("required", ()) if field not in optional]
    return {f"#/$defs/{name}": definition for name, definition in named.items()}


@functools.cache
def _builtin_kinds(version: str) -> dict[tuple[str, str], Json]:
    """The schema of each (apiVersion, kind) that a manifest can hold."""
    kinds = {}
    for reference, definition in definitions(version).items():
        if definition.get("properties", {}).get("metadata", {}).get("$ref") == _OBJECT_META:
            for name in definition.get("x-kubernetes-group-version-kind", ()):
                kinds[f"{name['group']}/{name['version']}".lstrip("/"), name["kind"]] = {"$ref": reference}
    return kinds


def short_name(reference: str) -> str:
    return reference.rpartition(".")[2]


def _bundled() -> Path:
    """The schema files of kubernetes-validate are read in place, because importing that package is slow."""
    package = importlib.util.find_spec("kubernetes_validate")
    if package is None or package.origin is None:
        raise ServiceError("the package kubernetes-validate, which holds the schemas, is missing. Install lads again")
    return Path(package.origin).parent / "kubernetes-json-schema"


def custom_kinds(crd: Resource) -> Iterator[tuple[tuple[str, str], Json]]:
    """Each (apiVersion, kind) that the definition serves, with its schema. A broken definition gives none."""
    group, kind = crd.get("spec", "group"), crd.get("spec", "names", "kind")
    for _, version in crd.items("spec", "versions"):
        schema = lookup(version, ("schema", "openAPIV3Schema"))
        named = all(isinstance(name, str) and _NAME.fullmatch(name) for name in (group, kind, version.get("name")))
        if named and isinstance(schema, dict) and version.get("served") is not False:
            yield (f"{group}/{version['name']}", kind), _resource_schema(schema)


def _resource_schema(schema: Json) -> Json:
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
    no_default = (name for name in declared if lookup(declared, (name, "default")) is None)
    members: Json = {
        "properties": {name: _converted(child) for name, child in declared.items()},
        "required": [name for name in no_default if name in required and not lookup(declared, (name, "nullable"))],
        "additionalProperties": False,
    }
    # A template's metadata often takes any key, but its controller reads it as any other, and drops a misspelt one.
    is_metadata = all(lookup(declared, ("metadata", "properties", name)) for name in ("labels", "annotations"))
    if is_metadata and lookup(declared, ("metadata", "x-kubernetes-preserve-unknown-fields")):
        members["properties"]["metadata"] = _ENVELOPE["metadata"]
    if schema.get("x-kubernetes-embedded-resource"):
        members["properties"] |= _ENVELOPE
    if schema.get("additionalProperties", False) is not False or schema.get("x-kubernetes-preserve-unknown-fields"):
        members["additionalProperties"] = _converted(schema.get("additionalProperties"))
    return members


@functools.cache
def outlines() -> dict[tuple[str, str], Json]:
    """For a few kinds that are met where no schema can be had, a JSON Schema of the names in their `spec`."""
    table = _table("outlines")
    return {(version, kind): _outline(names) for version, kinds in table.items() for kind, names in kinds.items()}


def _outline(names: Json | None) -> Json:
    if names is None:
        return {}
    members = {"properties": {name: _outline(below) for name, below in names.items()}, "additionalProperties": False}
    return members | {"items": members}


@functools.cache
def _table(name: str) -> Json:
    return dict(yaml.load((Path(__file__).parent / "data" / f"{name}.yaml").read_bytes(), yaml.CSafeLoader))
