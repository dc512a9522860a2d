"""A key that an intent may set, how a value is written to it, and the keys of a chart or a manifest."""

import contextlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from lads._generate.intent import amount_of, as_text, is_same, terms, vocabulary
from lads._kube.pods import containers, spec_path
from lads._sources.changes import with_value
from lads._sources.helm_charts import Chart
from lads._sources.helm_release import settings_in
from lads._sources.yaml_nodes import unquoted_value
from lads._values.objects import (
    ABSENT,
    MEBIBYTE,
    FieldPath,
    Json,
    Resource,
    dotted,
    format_quantity,
    leaves,
    lookup,
    parse_quantity,
    starts_with,
)

_HARDENING = {"runAsNonRoot": False, "readOnlyRootFilesystem": False, "allowPrivilegeEscalation": True, "runAsUser": 0}
"""Fields of a container's securityContext, with what holds while they are unset."""
_KINDS_BY_NAME = (
    ("flag", r"\.(enabled?|disabled|create)$"),
    ("percent", r"(utilization|percent(age)?|\.target(cpu|memory)|(hpa|autoscaling)\.cpu)$"),
    ("bytes", r"(memory|\.size|\.storage|sizelimit)$"),
    ("cpu", r"\.cpu$"),
    ("seconds", r"seconds\w*$"),
    ("number", r"(port|ports\.\w+|replicas|count|available|threshold)$"),
)

_KEY = re.compile(r"( *)([\w./-]+):(?: +(.*))?")
_COMMENTED_KEY = re.compile(r"( *)# ?( *)([a-z][\w./-]*):(?: +(\"[^\"]*\"|\S+))?(?: +#.*)?")
_PARAMETER = re.compile(r"@param (\S+) +(?:\[.*?\] *)?(.*)")
_ROW = re.compile(r"^\| *`?([\w.-]+)`? *\|(.*)\|\s*$", re.MULTILINE)
_QUOTED_KEY = re.compile(r"`(\w+(?:\.\w+)+)`")
_ASIDE = re.compile(r"(ref|see|docs|e\.?g|example|note)\b|https?://|@|- |\S+:( |$)", re.IGNORECASE)
_NOT_KEYS = re.compile(r"^(apiVersion|kind|status|metadata)|\.(selector|metadata|resources|env|scaleTargetRef)\b|name$")
_PLUMBING = ("spec", "template", "jobTemplate", "containers", "data")
_LISTED = re.compile(r"(?:allowed|possible|valid|supported) (?:values|options)(?: are)?:? ([^.)]+)", re.IGNORECASE)
_FREE_FORM = re.compile(r"annotations|labels|selector|affinity|tolerations|^resources$|env", re.IGNORECASE)

Style = Literal["plain", "resource", "line", "env", "item"]
"""resource: stands for a request and a limit. The last three live inside the key above them: as a line `name value`
of its text, as a variable of its list, or as one more item."""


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
            items = holder if isinstance(holder, list) else []
            return next((each.get("value") for each in items if lookup(each, ("name",)) == name), self.default)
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

    def sided(self, sides: tuple[str, ...] = ()) -> list["Key"]:
        """An amount that is called neither a request nor a limit is both, and a GPU always is."""
        if self.style != "resource":
            return [self]
        chosen = sides if sides and self.kind != "gpu" else ("requests", "limits")
        return [self.beside(side, str(self.path[-1])) for side in chosen]

    def spelled(self, amount: float) -> Any:
        """The amount as this key takes it."""
        if self.form == "redis":
            whole = _size(math.ceil(amount / MEBIBYTE) * MEBIBYTE)
            return re.sub(r"([KMGT])i$", lambda unit: f"{unit[1].lower()}b", whole)
        if self.form or self.kind == "fraction":
            return (self.form or "{}").format(plain(round(amount, 3 * (self.kind == "fraction"))))
        if self.kind in ("bytes", "cpu"):
            return _size(amount) if self.kind == "bytes" else format_quantity("cpu", amount)
        if self.kind == "seconds" and re.fullmatch(r"\d+[smh]", str(self.default)):
            return f"{plain(amount)}s"
        return str(plain(amount)) if self.default and isinstance(self.default, str) else plain(amount)

    def switched(self, on: bool) -> "KeySetting":
        on ^= str(self.path[-1]).startswith("disable")
        if self.form:
            return KeySetting(self, self.form.split("/")[not on])
        return KeySetting(self, as_text(on) if self.style == "env" else on)

    def is_named(self, name: str) -> bool:
        is_meant = f".{self.name}".endswith(f".{name}") or self.path[-1] == name
        return is_meant and self.kind not in ("map", "list", "env")

    def holds(self, name: str) -> bool:
        return self.kind == "map" and name.startswith(f"{self.name}.")

    def other_than(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if self.choices:
            return next((each for each in self.choices if each != value), value)
        amount = amount_of(value)
        if amount is not None and self.kind != "text":
            return self.spelled(amount + 1 if self.kind == "number" else amount * 2)
        return [] if isinstance(value, list) else f"{value}x"


def plain(number: float) -> int | float:
    return int(number) if number == int(number) else round(number, 6)


def _size(amount: float) -> str:
    """Exact where a unit allows it, and else rounded up to a mebibyte."""
    for unit in ("Ti", "Gi", "G", "Mi", "M", "Ki"):
        scale = parse_quantity(f"1{unit}") or 1
        if amount % scale == 0 and amount / scale < 100_000:
            return f"{amount / scale:.0f}{unit}"
    return f"{math.ceil(amount / MEBIBYTE)}Mi"


@dataclass(frozen=True)
class KeySetting:
    key: Key
    value: Any

    def is_in(self, values: Json) -> bool:
        if self.key.style != "plain":
            return self.key.written(values, self.value) == values
        old = self.key.read(values)
        # As amounts the tags 1.3 and 1.30 would be the same.
        return as_text(old) == as_text(self.value) if self.key.kind == "text" else is_same(old, self.value)


@dataclass(frozen=True)
class Derived:
    """An amount that follows from another key's, once that is settled."""

    source: Key
    times: float = 1
    plus: float = 0


def moved(setting: KeySetting, old: str, new: str) -> KeySetting:
    """The same setting in another part."""
    key, value = setting.key, setting.value
    if not key.name.startswith(f"{old}."):
        return setting
    path = (*new.split("."), *key.path[old.count(".") + 1 :])
    if isinstance(value, Derived):
        value = replace(value, source=moved(KeySetting(value.source, None), old, new).key)
    return KeySetting(replace(key, path=path, label=new + key.name.removeprefix(old)), value)


def with_settings(values: Json, settings: Iterable[KeySetting]) -> Json:
    """A setting that changes nothing is not written, so the old spelling of its value stays."""
    for each in settings:
        values = values if each.is_in(values) else each.key.written(values, each.value)
    return values


def _key_of(path: FieldPath, default: Any, about: str = "", choices: tuple[Any, ...] = (), label: str = "") -> Key:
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


def _resource_keys(path: FieldPath, label: str = "") -> list[Key]:
    """A `resources` map is mostly empty in a chart, and always has this shape."""
    kinds = {"cpu": ("cpu", "CPU"), "memory": ("bytes", "memory"), "nvidia.com/gpu": ("gpu", "GPU")}
    prefix = label or dotted(path)
    return [
        Key((*path, name), kind, None, f"{word} of each container", style="resource", label=f"{prefix}.{word.lower()}")
        for name, (kind, word) in kinds.items()
    ]


def keys_of(chart: Chart, values: Json) -> list[Key]:
    """From its values, their comments, its README, schema and templates. `values` have the user's laid over them."""

    def text(name: str) -> str:
        return chart.files.get(name, b"").decode("utf-8-sig", errors="replace")

    described, examples = _comments(text("values.yaml"), text("README.md"))
    schema, found = {}, dict(settings_in(values))
    with contextlib.suppress(ValueError):
        schema = json.loads(text("values.schema.json"))
    for path in (*examples, *sorted(chart.references, key=str)):
        is_leaf = path in examples or not any(o != path and starts_with(o, path) for o in chart.references)
        fits = all(isinstance(lookup(values, path[:length]), dict | None) for length in range(len(path)))
        if path and is_leaf and fits and lookup(values, path, ABSENT) is ABSENT and _is_read(path, chart):
            found.setdefault(path, None)

    keys: dict[str, Key] = {}
    for path, default in found.items():
        node = lookup(schema, tuple(step for name in path for step in ("properties", name)))
        about = described.get(dotted(path)) or lookup(node, ("description",))
        if not about and path[-1] in ("enabled", "create"):
            about = described.get(dotted(path[:-1]))
        example = examples.get(path) if default is None else default
        for key in _keys_at(path, False if example is True and default is None else example, str(about or ""), node):
            keys.setdefault(key.name, key)
    return list(keys.values())


def _is_read(path: FieldPath, chart: Chart) -> bool:
    """By name, or as a member of a map that a template hands on whole."""
    if path in chart.references:
        return path[0] in chart.defaults or any(
            path in chart.references_in(name) for name in chart.templates if not name.startswith("charts/")
        )
    return len(path) > 1 and path[:-1] in chart.references and not _FREE_FORM.search(str(path[-2]))


def _keys_at(path: FieldPath, default: Any, about: str, node: Any) -> Iterator[Key]:
    if "resources" in path and not isinstance(default, list):
        yield from _resource_keys(path[: path.index("resources") + 1])
        return
    listed = _LISTED.search(about)
    choices = lookup(node, ("enum",)) or (
        re.findall(r"[\w-]+", re.sub(r"\b(or|and)\b", "", listed[1])) if listed else ()
    )
    is_usable = isinstance(default, str | None) and all(isinstance(each, str) for each in choices)
    key = _key_of(path, default, about, tuple(choices) if is_usable else ())
    is_quoted = lookup(node, ("type",)) == "string" and key.kind in ("number", "percent")
    yield replace(key, form="{}") if is_quoted else key
    if default == {} and re.fullmatch(r"(container)?securityContext", str(path[-1]), re.IGNORECASE):
        yield from (_key_of((*path, name), value) for name, value in _HARDENING.items())
    if default == {} and re.fullmatch(r"pdb|podDisruptionBudget", str(path[-1])):
        yield from (_key_of((*path, name), None) for name in ("minAvailable", "maxUnavailable"))
    if isinstance(default, list) and len(default) == 1:
        for inner, value in leaves(default, path):
            label = dotted(tuple(step for step in inner if isinstance(step, str)))
            yield _key_of(inner, value, about, label=label if inner[:-1] != path else f"{label}[0]")


def _comments(values_text: str, readme: str) -> tuple[dict[str, str], dict[FieldPath, Any]]:
    """What is said about each key, and the keys that are written out only in a comment, with the value shown there."""
    about: dict[str, str] = {}
    examples: dict[FieldPath, Any] = {}
    for name, row in _ROW.findall(readme):
        # The other cells of a row hold a type or a default.
        prose = (cell for cell in map(str.strip, row.split("|")) if " " in cell and not cell[0] == cell[-1] == "`")
        about[name] = max(prose, key=len, default="")

    def enter(parents: dict[int, str], indent: int, name: str, lines: list[str]) -> dict[int, str]:
        steps = {depth: step for depth, step in parents.items() if depth < indent} | {indent: name}
        label = ".".join(steps.values())
        about[label] = about.get(label) or " ".join(lines[:2])
        return steps

    real: dict[int, str] = {}
    shown: dict[int, str] = {}
    above: list[str] = []
    for line in map(str.rstrip, values_text.split("\n")):
        if found := _KEY.fullmatch(line):
            shown = real = enter(real, len(found[1]), found[2], above or (found[3] or "").split(" # ")[1:])
        elif found := _COMMENTED_KEY.fullmatch(line):
            lines = [text for text in above if found[3] in text] or above[-1:]
            shown = enter(shown, len(found[1]) + len(found[2]), found[3], lines)
            if (value := found[4]) and value[0] not in "[{|>":
                examples[tuple(shown.values())] = value.strip("\"'") if value[0] in "\"'" else unquoted_value(value)
        elif found := _PARAMETER.search(line):
            about[found[1]] = found[2]
            continue
        elif line.lstrip().startswith("#"):
            text = line.strip("# ").removeprefix("-- ")
            above += [text] if text and not _ASIDE.match(text) else []
            continue
        above = []
    for sentence in re.split(r"(?<=\.) |\n", _ROW.sub("", readme)):
        for name in _QUOTED_KEY.findall(sentence):
            about[name] = about.get(name) or _QUOTED_KEY.sub("it", sentence)
    return about, examples


def keys_of_object(number: str, item: Resource, section: str, among_others: bool) -> Iterator[Key]:
    """A workload's keys go by its name only where there are several, and any other object's by its kind too."""
    is_workload = item.template_path is not None
    steps = (item.name.replace(".", "-") * among_others, "" if is_workload else section)

    def label(path: FieldPath) -> str:
        is_not_first = "initContainers" in path or any(isinstance(step, int) and step > 0 for step in path)
        named = re.findall(r"\[([a-z][\w-]*)\]", dotted(path, item.body)) if is_not_first else []
        inner = (step for step in path if isinstance(step, str) and step not in _PLUMBING)
        return ".".join(filter(None, (*steps, *named, *inner)))

    unset: dict[FieldPath, object] = {("spec", "type"): "ClusterIP"} if item.kind == "Service" else {}
    if is_workload:
        pod = spec_path(item)
        unset = {(*pod, "nodeSelector"): {}, (*pod, "tolerations"): [], (*pod, "priorityClassName"): ""}
        unset |= {(*pod[:-1], "metadata", name): {} for name in ("labels", "annotations")}
        unset |= {("spec", "replicas"): 1} if item.kind in ("Deployment", "StatefulSet") else {}
    for container in containers(item):
        yield from _resource_keys((number, *container.path, "resources"), label((*container.path, "resources")))
        unset |= {(*container.path, "env"): [], (*container.path, "imagePullPolicy"): "IfNotPresent"}
        unset |= {(*container.path, "securityContext", name): usual for name, usual in _HARDENING.items()}
    written = {path: value for path, value in leaves(item.body) if not _NOT_KEYS.search(dotted(path))}
    for path, value in (unset | (written if item.kind != "Secret" else {})).items():
        key = _key_of((number, *path), value, label=label(path))
        yield replace(key, cues="repository") if path[-1] == "image" else key
