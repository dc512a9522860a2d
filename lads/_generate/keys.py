"""A key that an intent may set, and how a value is written to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from lads._generate.amounts import as_text, is_same
from lads._generate.words import terms, vocabulary
from lads._sources.changes import with_value
from lads._values.objects import FieldPath, Json, dotted, lookup

Style = Literal["plain", "resource", "line", "env", "item"]
"""resource: stands for a request and a limit. The last three live inside the key above them: as a line `name value`
of its text, as a variable of its list, or as one more item."""

HARDENING = {"runAsNonRoot": False, "readOnlyRootFilesystem": False, "allowPrivilegeEscalation": True, "runAsUser": 0}
"""Fields of a container's securityContext, with what holds while they are unset."""

_KINDS_BY_NAME = (
    ("flag", r"\.(enabled?|disabled|create)$"),
    ("percent", r"(utilization|percent(age)?|\.target(cpu|memory)|(hpa|autoscaling)\.cpu)$"),
    ("bytes", r"(memory|\.size|\.storage|sizelimit)$"),
    ("cpu", r"\.cpu$"),
    ("seconds", r"seconds\w*$"),
    ("number", r"(port|ports\.\w+|replicas|count|available|threshold)$"),
)


@dataclass(frozen=True, eq=False)
class Key:
    """`cues` are more words that call for it. `form` is how an amount is spelled there, if not as Kubernetes does."""

    path: FieldPath
    kind: str
    default: Any = None
    about: str = ""
    choices: tuple[Any, ...] = ()
    style: Style = "plain"
    label: str = ""
    cues: str = ""
    form: str = ""

    @cached_property
    def name(self) -> str:
        return self.label or dotted(self.path)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(term for step in self.name.split(".") for term in terms(step)) - {"no"}

    def below(self, step: str, style: Style = "plain") -> "Key":
        return Key((*self.path, step), "text", style=style, label=f"{self.name}.{step}")

    def beside(self, *steps: str) -> "Key":
        label = ".".join((*self.name.split(".")[:-1], *steps))
        return replace(self, path=(*self.path[:-1], *steps), style="plain", label=label, default=None)

    def read(self, values: Json) -> Any:
        holder, name = lookup(values, self.path[:-1]), self.path[-1]
        if self.style == "line":
            return next(reversed(re.findall(rf"(?m)^{re.escape(str(name))} +(.*)", str(holder))), self.default)
        if self.style == "env":
            return next((each.get("value") for each in _maps(holder) if each.get("name") == name), self.default)
        return lookup(values, self.path)

    def written(self, values: Json, value: Any) -> Json:
        if self.style == "plain":
            return dict(with_value(values, self.path, value))
        holder, name = lookup(values, self.path[:-1]), self.path[-1]
        items = holder if isinstance(holder, list) else []
        if self.style == "line":
            text, count = re.subn(rf"(?m)^{re.escape(str(name))} .*", lambda _: f"{name} {value}", holder or "")
            holder = text if count else f"{text.rstrip()}\n{name} {value}".lstrip("\n")
        elif self.style == "env":
            entry = {"name": name, "value": as_text(value)}
            items = [entry if lookup(each, ("name",)) == name else each for each in items]
            holder = items if entry in items else [*items, entry]
        else:
            holder = items if value in items else [*items, value]
        return dict(with_value(values, self.path[:-1], holder))


@dataclass(frozen=True)
class Setting:
    key: Key
    value: Any

    def is_in(self, values: Json) -> bool:
        if self.key.style != "plain":
            return self.key.written(values, self.value) == values
        old = self.key.read(values)
        # As amounts the tags 1.3 and 1.30 would be the same.
        return as_text(old) == as_text(self.value) if self.key.kind == "text" else is_same(old, self.value)


def with_settings(values: Json, settings: Iterable[Setting]) -> Json:
    """A setting that changes nothing is not written, so the old spelling of its value stays."""
    for each in settings:
        values = values if each.is_in(values) else each.key.written(values, each.value)
    return values


def _maps(items: Any) -> list[Json]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def key_of(path: FieldPath, default: Any, about: str = "", choices: tuple[Any, ...] = (), label: str = "") -> Key:
    """Its kind is worked out from its default, its name and what is said about it."""
    name = f".{label or dotted(path)}".lower()
    family = next((each for each in vocabulary().families if default in each), None)
    if not default and name.endswith("externaltrafficpolicy"):
        family = ["Cluster", "Local"]
    choices = tuple(dict.fromkeys((*choices, *(family or ()))))
    return Key(path, "choice" if choices else _kind(name, default, about), default, about, choices, label=label)


def _kind(name: str, default: Any, about: str) -> str:
    if isinstance(default, bool):
        return "flag"
    if isinstance(default, dict):
        return "map"
    if re.search(r"env(s|vars)?$", name) and not isinstance(default, str):
        return "env"
    if isinstance(default, list) or (default is None and name.endswith("secrets")):
        return "list"
    if default is None and re.search(r"(annotations|labels|selector)$", name):
        return "map"
    if re.search(r"\(1-100\)|percentage", about) and not default and "available" not in name:
        return "percent"
    if re.fullmatch(r"\d+[KMGT]i?B?", str(default)):
        return "bytes"
    if re.fullmatch(r"\d+[smh]", str(default)) and "cpu" not in name:
        return "seconds"
    named = next((kind for kind, pattern in _KINDS_BY_NAME if re.search(pattern, name)), None)
    if named and not re.fullmatch(r"[a-z][\w-]*", default if isinstance(default, str) else ""):
        return named
    return "number" if isinstance(default, int | float) and not name.endswith("tag") else "text"


def resource_keys(path: FieldPath, label: str = "") -> list[Key]:
    """A `resources` map is mostly empty in a chart, and always has this shape."""
    kinds = {"cpu": ("cpu", "CPU"), "memory": ("bytes", "memory"), "nvidia.com/gpu": ("gpu", "GPU")}
    prefix = label or dotted(path)
    return [
        Key((*path, name), kind, None, f"{word} of each container", style="resource", label=f"{prefix}.{word.lower()}")
        for name, (kind, word) in kinds.items()
    ]
