"""Typed edits of sources and what each means for plain data, changes to a cluster's objects, and worked examples."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from lads._values.errors import EditError
from lads._values.objects import ABSENT, FieldPath, Json, Ref, Resource, dotted, lookup

PatchStyle = Literal["strategic", "merge"]
Verb = Literal["create", "patch", "replace", "delete"]


@dataclass(frozen=True)
class ObjectField:
    """A field of a rendered object. It is traced back to the source that sets it."""

    ref: Ref
    path: FieldPath = ()


@dataclass(frozen=True)
class SourceField:
    """A path in a source document, such as a key of a values file. Documents count from 0."""

    file: str
    path: FieldPath
    document: int = 0


@dataclass(frozen=True)
class FileText:
    """The text of a file that may not parse. With `line` (from 1), the old text must begin on that line."""

    file: str
    line: int | None = None


Target = ObjectField | SourceField | FileText
Operation = Literal["set", "add", "remove", "rename", "create", "replace"]


@dataclass(frozen=True)
class Edit:
    """One change.

    set      the field becomes `value`; missing maps on the way are made
    add      `value` is appended to the list at the path, which is made if missing
    remove   the key or list item goes
    rename   the last key of the path becomes `value`, and keeps its place and content
    create   `value` is a whole new object; the target is its ObjectField with an empty path
    replace  in a string field or a file's text, `old`, which must occur once, becomes `value`
    """

    op: Operation
    target: Target
    value: Any = None
    old: str = ""


def replace_once(text: str, old: str, new: str) -> str:
    count = text.count(old) if old else 0
    if count != 1:
        raise EditError(f"the text {old!r} occurs {count} times, and must occur once")
    return text.replace(old, new)


def edited(document: Any, path: FieldPath, edit: Edit) -> Any:
    """A copy of `document` with the edit made at `path`. Every splice is checked against this."""
    if not path:
        raise EditError("an edit must name a field")
    result = copy.deepcopy(document)
    current = lookup(result, path, ABSENT)
    if current is ABSENT and edit.op in ("remove", "rename", "replace"):
        raise EditError(f"there is no field {dotted(path, document)}")
    # Anchored subtrees are shared even after a deep copy, so each step is copied before it is changed.
    parent = result
    for depth, step in enumerate(path):
        fits_list = isinstance(parent, list) and isinstance(step, int) and 0 <= step < len(parent)
        if not (fits_list or (isinstance(parent, dict) and isinstance(step, str))):
            raise EditError(f"there is no place for {dotted(path[: depth + 1], document)}")
        if depth < len(path) - 1:
            child = lookup(parent, (step,))
            parent[step] = {} if child is None else copy.copy(child)
            parent = parent[step]
    _change(parent, path[-1], current, edit)
    return result


def _change(parent: Any, key: str | int, current: Any, edit: Edit) -> None:
    match edit.op:
        case "set":
            parent[key] = edit.value
        case "add" if current is ABSENT or current is None or isinstance(current, list):
            parent[key] = [*(current if isinstance(current, list) else ()), edit.value]
        case "remove":
            del parent[key]
        case "rename" if isinstance(parent, dict) and edit.value not in parent:
            entries = [(edit.value if name == key else name, value) for name, value in parent.items()]
            parent.clear()
            parent.update(entries)
        case "replace" if isinstance(current, str):
            parent[key] = replace_once(current, edit.old, str(edit.value))
        case _:
            raise EditError(f"'{edit.op}' cannot be done to the field {key}")


def as_record(edit: Edit, objects: Sequence[Resource]) -> Json:
    target = edit.target
    if isinstance(target, ObjectField):
        body = next((item.body for item in objects if item.ref == target.ref), None)
        where = {"object": str(target.ref), "path": dotted(target.path, body)}
    elif isinstance(target, FileText):
        where = {"file": target.file, "path": f"line {target.line}" if target.line else ""}
    else:
        where = {"file": target.file, "path": dotted(target.path)}
    return {
        "op": edit.op,
        **where,
        **({"old": edit.old} if edit.old else {}),
        **({} if edit.op == "remove" else {"value": edit.value}),
    }


def in_words(record: Json) -> str:
    place = " ".join(
        filter(None, (record.get("object") or record.get("file"), record["path"].rpartition("template.spec.")[2]))
    )
    value = json.dumps(record.get("value"), ensure_ascii=False)
    phrases = {
        "remove": "",
        "replace": f": {json.dumps(record.get('old'), ensure_ascii=False)} with {value}",
        "add": f": {value}",
        "create": "",
    }
    return f"{record['op']} {place}{phrases.get(record['op'], f' to {value}')}"


@dataclass(frozen=True)
class ObjectChange:
    """Unless `verb` is patch, `patch` and `reverse` are the whole object after and before. Only `lines` is redacted."""

    verb: Verb
    ref: Ref
    api_version: str
    style: PatchStyle
    patch: Json
    reverse: Json
    lines: tuple[str, ...] = ()

    @property
    def inverse(self) -> "ObjectChange":
        opposites: dict[Verb, Verb] = {"create": "delete", "delete": "create"}
        return replace(self, verb=opposites.get(self.verb, self.verb), patch=self.reverse, reverse=self.patch)

    @property
    def removes(self) -> bool:
        return self.verb in ("replace", "delete")


@dataclass(frozen=True)
class Shot:
    """A worked example. `show` names the fields of `before` to display, and `edits` are in the form of an answer."""

    name: str
    fault: str
    problem: str
    evidence: tuple[str, ...]
    before: str
    show: tuple[str, ...]
    cause: str
    edits: tuple[Json, ...]
    symptom: str = ""
    """How the fault shows on a cluster, where `before` alone does not show it."""
    fix_in: str = ""
    """Where the cause lies, if no edit is the answer."""
