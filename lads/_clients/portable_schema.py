"""An answer's JSON schema in the forms that model servers take. Replies are still checked against the original."""

import re
from collections.abc import Callable
from typing import Any

from lads._values.paths import Json

_LARGEST_BOUND = 1500  # a grammar may repeat a rule fewer than 2,000 times
_NULL = {"type": "null"}
_LENGTHS = ("minLength", "maxLength")
_BOUNDS = (*_LENGTHS, "minItems", "maxItems")
_BEYOND_A_GRAMMAR = re.compile(r"\\|\(\?|[*+?}]\?")  # escapes, lookarounds, lazy repeats


def portable(schema: Json, *, lengths: bool = True) -> Json:
    """What llama.cpp's grammars can hold. Under a limit on a string's length, vLLM's forbid every escape in it."""

    def loosen(node: Json) -> Json:
        return {k: v for k, v in node.items() if not _is_beyond(k, v) and (lengths or k not in _LENGTHS)}

    return _rewritten(schema, loosen)


def strict(schema: Json) -> Json:
    """OpenAI's strict form: every property is required, so an optional one may be null. Providers differ on bounds."""

    def tighten(node: Json) -> Json:
        if "maxItems" in node:
            node["description"] = f"{node.get('description', '')} At most {node['maxItems']}.".strip()
        node = {key: value for key, value in node.items() if key not in _BOUNDS}
        if "properties" not in node:
            return node
        properties = {
            name: each if name in node.get("required", ()) else {"anyOf": [*each.get("anyOf", [each]), _NULL]}
            for name, each in node["properties"].items()
        }
        return node | {"properties": properties, "required": list(properties), "additionalProperties": False}

    return _rewritten(portable(schema), tighten)


def without_nulls(value: Any, schema: Json) -> Any:
    """Undoes `strict` in a reply. A null stays where the schema requires the property, or does not know it."""
    forms = _forms(schema)
    if isinstance(value, list):
        items = {"anyOf": [form["items"] for form in forms if "items" in form]}
        return [without_nulls(item, items) for item in value]
    if not isinstance(value, dict):
        return value
    forms = [form for form in forms if "properties" in form and value.keys() <= form["properties"].keys()]
    return {
        name: without_nulls(each, {"anyOf": [form["properties"][name] for form in forms]})
        for name, each in value.items()
        if each is not None or all(name in form.get("required", ()) for form in forms)
    }


def _forms(schema: Json) -> list[Json]:
    return [form for each in schema["anyOf"] for form in _forms(each)] if "anyOf" in schema else [schema]


def _rewritten(schema: Json, rewrite: Callable[[Json], Json]) -> Json:
    node = dict(schema)
    if "properties" in node:
        node["properties"] = {name: _rewritten(each, rewrite) for name, each in node["properties"].items()}
    if "anyOf" in node:
        node["anyOf"] = [_rewritten(each, rewrite) for each in node["anyOf"]]
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            node[key] = _rewritten(node[key], rewrite)
    return rewrite(node)


def _is_beyond(key: str, value: Any) -> bool:
    if key == "pattern":
        return not (value.startswith("^") and value.endswith("$")) or _BEYOND_A_GRAMMAR.search(value) is not None
    return key in _BOUNDS and value > _LARGEST_BOUND
