"""Which fields of parsed data hold a secret, and which hold the names that a diagnosis cannot do without."""

import base64
import contextlib
import re
from collections.abc import Container, Iterator
from typing import Any

from lads._evidence.redaction import naming
from lads._evidence.redaction.assignments import is_secret, is_value_key
from lads._evidence.redaction.shapes import shaped_secrets
from lads._values.objects import FieldPath, leaves

NOT_DATA = ("apiVersion", "kind", "metadata", "type", "immutable", "status", "sops")
_LABELS = ("labels", "matchLabels", "selector", "nodeSelector")
_NAME_FIELDS = ("name", "namespace", "secretName", "serviceAccountName", "serviceName", "claimName")


def is_secret_kind(kind: object) -> bool:
    return isinstance(kind, str) and naming.is_spelt_like(kind, "secret")


def is_data_key(key: object) -> bool:
    return any(naming.is_spelt_like(str(key), meant) for meant in ("data", "stringdata"))


def _is_data(parent: Any, step: Any) -> bool:
    """Whatever a Secret holds besides its name and type is data, however its key is spelt."""
    if not isinstance(parent, dict) or step in NOT_DATA or naming.is_spelt_like(str(step), "metadata"):
        return False
    if not is_secret_kind(parent.get("kind")):
        return bool(step == "stringData")
    return is_data_key(step) or ("metadata" in parent and step not in ("name", "namespace", "labels", "annotations"))


def secret_fields(data: Any, secret_names: Container[str], path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Each field whose whole value is a secret, with that value as text."""
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list | tuple) else ()
    for step, child in children:
        if _is_data(data, step):
            for place, value in leaves(child, (*path, step)):
                if _is_scalar(value) and value != "":
                    yield place, str(value)
        elif _is_scalar(child):
            is_entry = isinstance(step, str) and path and naming.is_secret_entry(str(path[-1]), step, str(child))
            if is_entry or any(is_secret(name, str(child), secret_names) for name in _names_for(data, step, path)):
                yield (*path, step), str(child)
        elif step not in _LABELS:
            yield from secret_fields(child, secret_names, (*path, step))


def _names_for(parent: Any, step: Any, path: FieldPath) -> list[str]:
    """What a scalar is called: by its key, by its env entry, or by the flag before it."""
    if isinstance(parent, dict):
        if is_value_key(str(step)):
            patched = ["password"] if re.match(r"/stringData/", str(parent.get("path"))) else []
            return [*(str(parent[key]) for key in ("name", "key", "path") if key in parent), *patched]
        return [] if step == "secretKey" and "remoteRef" in parent else [str(step)]
    flag = str(parent[step - 1]) if step else ""
    if str(parent[step]).startswith("--"):
        return []
    if re.fullmatch(r"--?[\w.-]+", flag):
        return [flag]
    return [str(key) for key in path[-1:] if str(key).lower().endswith(("passwords", "tokens", "keys", "key"))]


def command_secrets(data: Any) -> Iterator[str]:
    """A flag such as `-p` is known by its program, which is another item of the list, or of `command`."""
    if isinstance(data, dict):
        words = [word for key in ("command", "args") if isinstance(data.get(key), list) for word in data[key]]
        line = " ".join(map(str, words))
        yield from (line[start:end] for start, end in (shaped_secrets(line) if words else ()))
    for child in data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else ():
        yield from command_secrets(child)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def decoded(encoded: str) -> str:
    """The text that a Secret's `data` value stands for, or nothing if it is not base64 of text."""
    with contextlib.suppress(ValueError):
        text = base64.b64decode("".join(encoded.split()) + "==", validate=False).decode()
        return text if "".join(text.split()).isprintable() else ""
    return ""


def public_names(data: Any) -> Iterator[str]:
    """Names of objects, containers, labels and images. A Secret often repeats one, as its user or its database."""
    for path, value in leaves(data):
        if not (path and isinstance(value, str)) or "data" in path or "stringData" in path or naming.is_random(value):
            continue
        if path[-1] in _NAME_FIELDS or (len(path) > 1 and path[-2] in _LABELS):
            yield value
        elif path[-1] == "image":
            yield from re.split(r"[/:@]", value)


def names_of_secrets(data: Any) -> Iterator[str]:
    """The names of the Secrets and of the keys that an object defines or refers to."""
    is_secret_object = isinstance(data, dict) and data.get("kind") == "Secret"
    for path, value in leaves(data):
        if is_secret_object and len(path) == 2 and path[0] in ("data", "stringData"):
            yield str(path[1])
        elif (is_secret_object and path == ("metadata", "name")) or _refers_to_secret(path):
            yield str(value)


def _refers_to_secret(path: FieldPath) -> bool:
    return path[-1:] in (("secretName",), ("existingSecret",)) or (
        len(path) > 1 and path[-2] in ("secretKeyRef", "secretRef")
    )
