"""The schemas of answers, in the part of JSON Schema that every model server takes, and reading a reply under one."""

import json
from collections.abc import Iterable

from lads._values.errors import EditError
from lads._values.objects import Json

TEXT: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
BOOLEAN: Json = {"type": "boolean"}


def one_of(choices: Iterable[str]) -> Json:
    return {"type": "string", "enum": list(choices)}


def list_of(*forms: Json, most: int | None = None) -> Json:
    items = forms[0] if len(forms) == 1 else {"anyOf": list(forms)}
    return {"type": "array", "items": items, **({"maxItems": most} if most else {})}


def record(required: Json, optional: Json | None = None) -> Json:
    properties = required | (optional or {})
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


EDITS: Json = list_of(
    record({"file": TEXT, "search": TEXT, "replace": TEXT}, {"line": INTEGER}),
    record({"file": TEXT, "delete": BOOLEAN}),
    record({"object": TEXT, "path": TEXT, "value": TEXT}),
    record({"object": TEXT, "path": TEXT, "delete": BOOLEAN}),
)


def probes_schema(probe_kinds: Iterable[str]) -> Json:
    probe = record(
        {"kind": one_of(probe_kinds), "target": TEXT},
        {"port": INTEGER, "send": TEXT, "status": INTEGER, "expect": TEXT, "forbid": TEXT},
    )
    return list_of(probe)


def read_answer(reply: str, schema: Json) -> Json:
    """Not every server keeps to the schema that it is given."""
    import jsonschema

    try:
        answer: Json = json.JSONDecoder(strict=False, parse_float=_number).raw_decode(reply, max(reply.find("{"), 0))[0]
        json.dumps(answer, ensure_ascii=False).encode()  # half of a surrogate pair could be neither sent nor printed
    except (ValueError, RecursionError) as error:
        raise EditError("the answer is not one complete JSON object. Keep it short") from error
    if fault := jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(schema).iter_errors(answer)):
        raise EditError(f"the answer does not keep to the schema at {fault.json_path}: {fault.message[:200]}")
    return answer


def _number(text: str) -> float:
    """A schema takes 2.0 for an integer."""
    return int(number) if (number := float(text)).is_integer() else number
