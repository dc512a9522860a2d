"""Flux: the release that a HelmRelease declares, and the variables that a Kustomization substitutes."""

import contextlib
import fnmatch
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lads._sources.changes import strings_in, with_strings
from lads._sources.gitops import DeclaredRelease, Repository, Setter, as_values
from lads._sources.helm_charts import Chart
from lads._sources.tree import joined
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError
from lads._values.objects import Json, Resource, lookup

_MAX_RELEASE_NAME = 53
_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = re.compile(r"\$\$\{|\$\{(#?)([A-Za-z_]\w*)((?:[^{}]|\{[^{}]*\})*)\}")
_OPERATOR = re.compile(r"(:?[-=]|##?|%%?|/[/#%]?|\^\^?|,,?|:|)(.*)", re.DOTALL)


def is_flux(resource: Resource, kind: str) -> bool:
    return resource.kind == kind and ".toolkit.fluxcd.io/" in resource.api_version


def referenced(
    repository: Repository, owner: Resource, reference: Any, objects: Sequence[Resource] = ()
) -> tuple[str, Resource | None]:
    """An object, which is in its owner's namespace unless another is named, and its file if not among `objects`."""
    kind, name, namespace = (str(lookup(reference, (key,)) or "") for key in ("kind", "name", "namespace"))
    for other in objects:
        if (other.kind, other.name, other.ref.namespace) == (kind, name, namespace or owner.ref.namespace):
            return "", other
    found = repository.objects_named(kind, name, namespace or str(owner.get("metadata", "namespace") or ""))
    is_clear = len({json.dumps([each.get("spec"), each.get("data")], sort_keys=True) for _, each in found}) == 1
    return found[0] if is_clear else ("", None)


def git_origin(source: Resource | None) -> tuple[object, object]:
    """The address and the revision of a GitRepository."""
    pin = source.map("spec", "ref") if source else {}
    tag = f"refs/tags/{tag}" if (tag := pin.get("semver") or pin.get("tag")) else None
    return source and source.get("spec", "url"), pin.get("commit") or pin.get("name") or tag or pin.get("branch")


def release_of(repository: Repository, owner: Resource, objects: Sequence[Resource]) -> DeclaredRelease:
    """`objects` are those rendered together with the HelmRelease."""
    spec = owner.map("spec")
    target = str(spec.get("targetNamespace") or "")
    name = str(spec.get("releaseName") or (f"{target}-{owner.name}" if target else owner.name))
    if len(name) > _MAX_RELEASE_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    declared = DeclaredRelease(repository, owner, name, target or owner.ref.namespace, ("spec", "values"))
    _add_chart(declared, objects)
    for _, entry in owner.items("spec", "valuesFrom"):
        # A Secret's values are left out, since nothing could tell them from others once they are rendered.
        holder = _read(declared, owner, entry, objects) if entry.get("kind") == "ConfigMap" else None
        text = holder.get("data", str(entry.get("valuesKey") or "values.yaml")) if holder else None
        if not isinstance(text, str):
            declared.doubts.append(f"the values from {entry.get('kind')}/{entry.get('name')} were not read")
        elif not (path := entry.get("targetPath")):
            declared.below.append(as_values(text))
        elif entry.get("literal"):
            declared.set_literal(str(path), text)
        else:
            is_quoted = text[:1] in "'\"" and text[:1] == text[-1:]
            declared.setters.append(Setter(str(path), text.strip("'\"") if is_quoted else text, is_quoted))
    declared.doubts += ["its postRenderers are not applied"] if spec.get("postRenderers") else []
    return declared


def _read(declared: DeclaredRelease, owner: Resource, reference: Any, objects: Sequence[Resource]) -> Resource | None:
    file, found = referenced(declared.repository, owner, reference, objects)
    declared.inputs += [file] if file else []
    return found


def _add_chart(declared: DeclaredRelease, objects: Sequence[Resource]) -> None:
    repository, holder = declared.repository, declared.owner
    chart, reference = holder.map("spec", "chart", "spec"), holder.get("spec", "chartRef")
    source = _read(declared, holder, reference or chart.get("sourceRef"), objects)
    if source and source.kind == "HelmChart":
        chart, reference = source.map("spec"), None
        source = _read(declared, source, chart.get("sourceRef"), objects)
    url, name = str(source.get("spec", "url", default="")) if source else "", str(chart.get("chart"))
    if reference:
        pin = source.map("spec", "ref") if source else {}
        home, _, name = url.rpartition("/")
        version = str(pin.get("semver") or pin.get("tag") or "")
        declared.fetch(home, name or str(lookup(reference, ("name",))), version)
    elif lookup(chart, ("sourceRef", "kind")) == "HelmRepository":
        declared.fetch(url, name, str(chart.get("version") or ""))
    else:
        is_git = bool(source and source.kind == "GitRepository")
        folder = None if is_git and repository.is_own(url) is False else repository.find(name)
        if not (folder and declared.load(folder)):
            declared.fetch("", name.removeprefix("./"), "")
        elif is_git:
            declared.may_differ("the chart", *git_origin(source))
    if declared.chart and (names := strings_in(chart.get("valuesFiles")) or strings_in([chart.get("valuesFile")])):
        _replace_defaults(declared, names, bool(chart.get("ignoreMissingValuesFiles")))
    if declared.chart_folder and chart.get("reconcileStrategy") != "Revision":
        packed = [declared.chart_folder, *filter(None, map(repository.find, strings_in(chart.get("valuesFiles"))))]
        if repository.tree.touches(packed) and _has_old_version(declared):
            declared.doubts.append("Flux takes up a change to the chart only with a new version in Chart.yaml")


def _has_old_version(declared: DeclaredRelease) -> bool:
    with contextlib.suppress(InputError):
        old = Chart.at(declared.repository.context.opened, declared.chart_folder)
        return bool(declared.chart and declared.chart.about.get("version") == old.about.get("version"))
    return False


def _replace_defaults(declared: DeclaredRelease, names: list[str], may_lack: bool) -> None:
    """`valuesFiles` take the place of values.yaml. Their paths start at the top of the source."""
    assert declared.chart
    for name in names:
        file = declared.repository.find(name) if declared.chart_folder else None
        if file and declared.repository.tree.is_file(file):
            declared.add_file(file, editable=False)
        elif not declared.chart_folder and joined(".", name) in declared.chart.files:
            declared.add_chart_file(joined(".", name))
        elif not may_lack and declared.doubts:
            declared.doubts.append(f"the values file {name} is not here")
        elif not may_lack:
            declared.fail(f"the values file {name} does not exist", ("spec", "chart", "spec", "valuesFiles"))
    declared.chart, declared.below = declared.chart.with_defaults(json.dumps(declared.below)), []


@dataclass(frozen=True)
class Variables:
    """A Kustomization's `postBuild`. `unread` are the sources of more variables, and `files` those of the known."""

    values: dict[str, str] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    @classmethod
    def of(cls, repository: Repository, owner: Resource, added: Sequence[Json] = ()) -> "Variables | None":
        """`added` are the `postBuild` settings that another Kustomization may patch in."""
        values: Json = {}
        unread, files = [], [repository.near]
        for settings in (Resource(owner.ref, each) for each in (*added, owner.map("spec", "postBuild"))):
            for _, entry in settings.items("substituteFrom"):
                file, found = referenced(repository, owner, entry) if entry.get("kind") == "ConfigMap" else ("", None)
                if found and "sops" not in found.body:
                    values |= found.map("data")
                    files.append(file)
                else:
                    unread.append(f"{entry.get('kind')}/{entry.get('name')}")
            values |= settings.map("substitute")
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        known = {name: text.replace("\n", "") for name, text in texts.items()}
        return cls(known, tuple(unread), tuple(files)) if known or unread else None

    def applied(self, resource: Resource) -> tuple[Resource, set[str]]:
        """With the names that may have another value on the cluster. One with no value or default stays as written."""
        unknown: set[str] = set()
        is_off = any(resource.get("metadata", key, _SWITCH) == "disabled" for key in ("labels", "annotations"))
        if is_off or "${" not in json.dumps(resource.body):
            return resource, unknown
        body = with_strings(resource.body, lambda text: self.value_of(text, unknown))
        return Resource.of(body, resource.ref.namespace), unknown

    def value_of(self, text: str, unknown: set[str]) -> Any:
        """Flux substitutes in YAML text that has lost its quotes, so `"${PORT}"` becomes a number."""
        new = self._substituted(text, unknown) if "${" in text else text
        if new != text and "\n" not in text and to_yaml([text]) == f"- {text}\n":
            with contextlib.suppress(InputError):
                return lookup(load_documents(f"value: {new}", "the value"), (0, "value"))
        return new

    def _substituted(self, text: str, unknown: set[str]) -> str:
        def value(found: re.Match[str]) -> str:
            if not found[2]:
                return "${"
            operator, argument = _OPERATOR.findall(found[3])[0]
            known, has_default = self.values.get(found[2]), operator.endswith(("-", "="))
            if known is None and (self.unread or not has_default):
                unknown.add(found[2])
            if has_default:
                return known or self._substituted(argument, unknown)
            if known is None or (argument and not operator):
                return found[0]
            return str(len(known)) if found[1] else _operated(known, operator, self._substituted(argument, unknown))

        return _VARIABLE.sub(value, text)


def _operated(text: str, operator: str, argument: str) -> str:
    """Bash's operators on a variable, as far as Flux has them."""
    if operator[:1] in ("^", ","):
        count, change = len(text) if operator[1:] else 1, str.upper if operator[0] == "^" else str.lower
        return change(text[:count]) + text[count:]
    if operator[:1] in ("#", "%"):
        is_prefix = operator[0] == "#"
        cuts = range(len(text) + 1)[:: 1 if is_prefix != bool(operator[1:]) else -1]
        parts = ((text[:at], text[at:]) if is_prefix else (text[at:], text[:at]) for at in cuts)
        return next((rest for cut, rest in parts if fnmatch.fnmatchcase(cut, argument)), text)
    if operator[:1] == "/":
        old, _, new = argument.partition("/")
        pattern = {"/#": "^{}", "/%": "{}$"}.get(operator, "{}").format(re.escape(old))
        return re.sub(pattern, lambda _: new, text, count=operator != "//")
    if found := re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", argument):
        return text[int(found[1]) :][: int(found[2] or len(text))]
    return text
