"""The keys of a chart, from its values, their comments, its schema, README and templates; and those of a manifest."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from lads._generate.keys import HARDENING, Key, key_of, resource_keys
from lads._kube.pods import containers, spec_path
from lads._sources.helm_charts import Chart
from lads._sources.helm_release import settings_in
from lads._sources.yaml_nodes import unquoted_value
from lads._values.objects import ABSENT, FieldPath, Json, Resource, dotted, leaves, lookup, starts_with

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


def keys_of(chart: Chart, values: Json) -> list[Key]:
    """`values` are the chart's defaults with the user's own laid over them."""

    def text(name: str) -> str:
        return chart.files.get(name, b"").decode("utf-8-sig", errors="replace")

    remarks, schema = remarks_in(text("values.yaml"), text("README.md")), {}
    with contextlib.suppress(ValueError):
        schema = json.loads(text("values.schema.json"))
    found = dict(settings_in(values))
    for path in (*remarks.examples, *sorted(chart.references, key=str)):
        is_leaf = path in remarks.examples or not any(o != path and starts_with(o, path) for o in chart.references)
        if is_leaf and _is_unset(path, values) and _is_read(path, chart):
            found.setdefault(path, None)

    keys: dict[str, Key] = {}
    for path, default in found.items():
        node = lookup(schema, tuple(step for name in path for step in ("properties", name)))
        about = remarks.about.get(".".join(map(str, path))) or lookup(node, ("description",))
        if not about and path[-1] in ("enabled", "create"):
            about = remarks.about.get(".".join(map(str, path[:-1])))
        example = remarks.examples.get(path) if default is None else default
        for key in _keys_at(path, False if example is True and default is None else example, str(about or ""), node):
            keys.setdefault(key.name, key)
    return list(keys.values())


def _is_unset(path: FieldPath, values: Json) -> bool:
    holders = (lookup(values, path[:length]) for length in range(len(path)))
    fits = all(isinstance(each, dict | None) for each in holders)
    return bool(path) and fits and lookup(values, path, ABSENT) is ABSENT


def _is_read(path: FieldPath, chart: Chart) -> bool:
    """By name, or as a member of a map that a template hands on whole."""
    if path in chart.references:
        return path[0] in chart.defaults or any(
            path in chart.references_in(name) for name in chart.templates if not name.startswith("charts/")
        )
    return len(path) > 1 and path[:-1] in chart.references and not _FREE_FORM.search(str(path[-2]))


def _keys_at(path: FieldPath, default: Any, about: str, node: Any) -> Iterator[Key]:
    if "resources" in path and not isinstance(default, list):
        yield from resource_keys(path[: path.index("resources") + 1])
        return
    listed = _LISTED.search(about)
    choices = lookup(node, ("enum",)) or (
        re.findall(r"[\w-]+", re.sub(r"\b(or|and)\b", "", listed[1])) if listed else ()
    )
    is_usable = isinstance(default, str | None) and all(isinstance(each, str) for each in choices)
    key = key_of(path, default, about, tuple(choices) if is_usable else ())
    is_quoted = lookup(node, ("type",)) == "string" and key.kind in ("number", "percent")
    yield replace(key, form="{}") if is_quoted else key
    if default == {} and re.fullmatch(r"(container)?securityContext", str(path[-1]), re.IGNORECASE):
        yield from (key_of((*path, name), value) for name, value in HARDENING.items())
    if default == {} and re.fullmatch(r"pdb|podDisruptionBudget", str(path[-1])):
        yield from (key_of((*path, name), None) for name in ("minAvailable", "maxUnavailable"))
    if isinstance(default, list) and len(default) == 1:
        for inner, value in leaves(default, path):
            label = dotted(tuple(step for step in inner if isinstance(step, str)))
            yield key_of(inner, value, about, label=label if inner[:-1] != path else f"{label}[0]")


@dataclass
class Remarks:
    """`examples` are keys that are written out only in a comment, with the value shown there."""

    about: dict[str, str] = field(default_factory=dict)
    examples: dict[FieldPath, Any] = field(default_factory=dict)


def remarks_in(values_text: str, readme: str) -> Remarks:
    remarks = Remarks()
    for name, cells in _ROW.findall(readme):
        remarks.about[name] = max(filter(_is_prose, map(str.strip, cells.split("|"))), key=len, default="")
    real: list[tuple[int, str]] = []
    shown: list[tuple[int, str]] = []
    above: list[str] = []
    for line in map(str.rstrip, values_text.split("\n")):
        if found := _KEY.fullmatch(line):
            shown = real = _entered(real, len(found[1]), found[2])
            _describe(remarks, real, above or (found[3] or "").split(" # ")[1:])
            above = []
        elif found := _COMMENTED_KEY.fullmatch(line):
            shown = _entered(shown, len(found[1]) + len(found[2]), found[3])
            if found[4] and found[4][0] not in "[{|>":
                value = found[4].strip("\"'") if found[4][0] in "\"'" else unquoted_value(found[4])
                remarks.examples[tuple(name for _, name in shown)] = value
            _describe(remarks, shown, [text for text in above if found[3] in text] or above[-1:])
            above = []
        elif found := _PARAMETER.search(line):
            remarks.about[found[1]] = found[2]
        elif line.lstrip().startswith("#"):
            text = line.strip("# ").removeprefix("-- ")
            above += [text] if text and not _ASIDE.match(text) else []
        else:
            above = []
    for sentence in re.split(r"(?<=\.) |\n", _ROW.sub("", readme)):
        for name in _QUOTED_KEY.findall(sentence):
            remarks.about[name] = remarks.about.get(name) or _QUOTED_KEY.sub("it", sentence)
    return remarks


def _entered(stack: list[tuple[int, str]], indent: int, name: str) -> list[tuple[int, str]]:
    return [*(entry for entry in stack if entry[0] < indent), (indent, name)]


def _describe(remarks: Remarks, stack: list[tuple[int, str]], lines: list[str]) -> None:
    name = ".".join(name for _, name in stack)
    if lines and not remarks.about.get(name):
        remarks.about[name] = " ".join(lines[:2])


def _is_prose(cell: str) -> bool:
    """The other cells of a row hold a type or a default."""
    return " " in cell and not (cell.startswith("`") and cell.endswith("`"))


def keys_of_object(number: str, item: Resource, section: str, among_others: bool) -> Iterator[Key]:
    """A workload's keys go by its name only where there are several, and any other object's by its kind too."""
    is_workload = item.template_path is not None
    steps = (item.name.replace(".", "-") * among_others, "" if is_workload else section)

    def label(path: FieldPath) -> str:
        named = re.findall(r"\[([a-z][\w-]*)\]", dotted(path, item.body)) if _is_not_first(path) else []
        inner = (step for step in path if isinstance(step, str) and step not in _PLUMBING)
        return ".".join(filter(None, (*steps, *named, *inner)))

    unset: dict[FieldPath, object] = {("spec", "type"): "ClusterIP"} if item.kind == "Service" else {}
    if is_workload:
        pod = spec_path(item)
        unset = {(*pod, "nodeSelector"): {}, (*pod, "tolerations"): [], (*pod, "priorityClassName"): ""}
        unset |= {(*pod[:-1], "metadata", name): {} for name in ("labels", "annotations")}
        unset |= {("spec", "replicas"): 1} if item.kind in ("Deployment", "StatefulSet") else {}
    for container in containers(item):
        yield from resource_keys((number, *container.path, "resources"), label((*container.path, "resources")))
        unset |= {(*container.path, "env"): [], (*container.path, "imagePullPolicy"): "IfNotPresent"}
        unset |= {(*container.path, "securityContext", name): usual for name, usual in HARDENING.items()}
    written = {path: value for path, value in leaves(item.body) if not _NOT_KEYS.search(dotted(path))}
    for path, value in (unset | (written if item.kind != "Secret" else {})).items():
        key = key_of((number, *path), value, label=label(path))
        yield replace(key, cues="repository") if path[-1] == "image" else key


def _is_not_first(path: FieldPath) -> bool:
    return "initContainers" in path or any(isinstance(step, int) and step > 0 for step in path)
