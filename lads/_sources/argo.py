"""Argo CD: Applications with the releases that they declare, and the ApplicationSets that make them."""

import contextlib
import functools
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lads._clients.cache import Cache
from lads._clients.kube_tools import helm_template
from lads._clients.network import without_credentials
from lads._kube.kinds import matches
from lads._sources.changes import maps_in, scalar_text, strings_in, with_strings, with_value
from lads._sources.gitops import DeclaredRelease, Repository, Setter, name_of, pattern_of
from lads._sources.helm_charts import merged, stacked
from lads._sources.tree import joined
from lads._sources.yaml_documents import documents, load_documents
from lads._values.errors import InputError
from lads._values.objects import FieldPath, Json, Resource, leaves, lookup, merge_patched

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+|\$))")
_NEVER_OVERRIDDEN = ("chart", "path", "repoURL", "targetRevision")

MAX_APPLICATIONS = 1000

_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_NORMALIZE = '{{ define "normalize" }}{{ regexReplaceAll "[^a-z0-9.-]" (lower .) "-" | trimAll "-." }}{{ end }}'


@dataclass
class Application:
    """`resource` is as Argo CD uses it: with each of `overrides`, a source's place and a file, laid over it."""

    repository: Repository
    resource: Resource
    overrides: list[tuple[FieldPath, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        tree = self.repository.tree
        for place, source in self.sources:
            folder = self.folder_of(source)
            for name in (".argocd-source.yaml", f".argocd-source-{self.resource.name}.yaml") if folder else ():
                if tree.is_file(file := joined(str(folder), name)):
                    self.overrides.append((place, file := tree.resolve(file)))
                    patch = {key: value for key, value in tree.maps(file)[0].items() if key not in _NEVER_OVERRIDDEN}
                    body = with_value(self.resource.body, place, merge_patched(self.resource.map(*place), patch))
                    self.resource = Resource(self.resource.ref, body)

    @property
    def sources(self) -> list[tuple[FieldPath, Json]]:
        single = self.resource.map("spec", "source")
        return self.resource.items("spec", "sources") or ([(("spec", "source"), single)] if single else [])

    @property
    def namespace(self) -> str:
        return str(self.resource.get("spec", "destination", "namespace") or "")

    def folder_of(self, source: Json) -> str | None:
        """The folder here that a source deploys."""
        url, path = str(source.get("repoURL")), source.get("path")
        is_git = path and not (source.get("chart") or url.startswith("oci://"))
        return self.repository.find(str(path)) if is_git and self.repository.is_own(url) is not False else None

    def releases(self) -> Iterator[DeclaredRelease]:
        """One for each source but plain folders of this repo. One that cannot be had has only doubts."""
        for place, source in self.sources:
            helm, url = self.resource.map(*place, "helm"), str(source.get("repoURL"))
            key = "values" if isinstance(helm.get("values"), str) and not helm.get("valuesObject") else "valuesObject"
            declared = DeclaredRelease(
                self.repository,
                self.resource,
                str(helm.get("releaseName") or self.resource.name),
                str(helm.get("namespace") or self.namespace or self.repository.context.namespace),
                (*place, "helm", key),
                kubernetes_version=str(helm.get("kubeVersion") or "") or None,
                api_versions=tuple(strings_in(helm.get("apiVersions"))),
            )
            version, folder = str(source.get("targetRevision") or ""), self.folder_of(source)
            if url.startswith("oci://") and not source.get("chart"):
                home, _, name = url.rstrip("/").rpartition("/")
                declared.fetch(home, name, version)
            elif source.get("chart"):
                declared.fetch(url if "://" in url else f"oci://{url}", str(source["chart"]), version)
            elif folder and "plugin" not in source and "directory" not in source and declared.load(folder):
                declared.may_differ("the chart", url, version)
            else:
                if source.get("path") and not folder:
                    self._lacks(declared, (*place, "path"), f"the path {source['path']}", source)
                    yield declared
                continue
            self._add_values(declared, place, source)
            yield declared

    def _add_values(self, declared: DeclaredRelease, place: FieldPath, source: Json) -> None:
        helm = self.resource.map(*place, "helm")
        named = [(name, *self._value_files(declared, source, name)) for name in strings_in(helm.get("valueFiles"))]
        # A file that is named outright keeps its place, even if a pattern before it matches it too.
        outright = {file for _, files, is_pattern in named if not is_pattern for file in files or ()}
        ordered: list[str] = []
        for index, (name, files, is_pattern) in enumerate(named):
            if files == [] and not helm.get("ignoreMissingValueFiles"):
                origin = self._referenced(name) or source
                self._lacks(declared, (*place, "helm", "valueFiles", index), f"the values file {name}", origin)
            ordered += [file for file in files or () if not (is_pattern and file in outright)]
        for file in dict.fromkeys(ordered):
            if file.startswith("/"):
                declared.add_chart_file(file[1:])
            else:
                declared.add_file(file, editable=file != joined(declared.chart_folder, "values.yaml"))
        inline = self.resource.get(*declared.values_path)
        for document in documents(inline, "values") if isinstance(inline, str) else ():
            if document.error:
                declared.fail(f"the values do not parse: {document.error}", declared.values_path)
        parameters = self.resource.items(*place, "helm", "parameters")
        for path, parameter in sorted(parameters, key=lambda pair: bool(pair[1].get("forceString"))):
            name, written = str(parameter.get("name")), scalar_text(parameter.get("value", ""))
            if "ARGOCD_APP_REVISION" in written:
                declared.doubts.append(f"the parameter {name} holds the commit that is deployed")
            text = self._expanded(written, source)
            declared.setters.append(Setter(name, text, bool(parameter.get("forceString")), (*path, "value")))
        for parameter in maps_in(helm.get("fileParameters")):
            files, _ = self._value_files(declared, source, str(parameter.get("path")))
            if files and not files[0].startswith("/"):
                declared.inputs.append(files[0])
                declared.set_literal(str(parameter.get("name")), self.repository.tree.text(files[0]))
            else:
                declared.doubts.append(f"the file of the parameter {parameter.get('name')} was not read")

    def _value_files(self, declared: DeclaredRelease, source: Json, name: str) -> tuple[list[str] | None, bool]:
        """The files, or None if that cannot be told, and whether the name is a pattern. A chart's begin with /."""
        other = self._referenced(name)
        path = self._expanded("/" + name.partition("/")[2] if other else name, source)
        is_pattern = bool(re.search(r"[*?\[]", path))
        if "://" in name or "ARGOCD_APP_REVISION" in name:
            declared.doubts.append(f"the values file {without_credentials(name)} is not in the repo")
            return None, False
        if other:
            url = other.get("repoURL")
            declared.may_differ(f"the values file {name}", url, other.get("targetRevision"))
            is_own = self.repository.is_own(url)
            if is_own is None and declared.chart_folder and name_of(url) != name_of(source.get("repoURL")):
                declared.doubts.append(f"the values file {name} is in another repository than the chart")
            if is_own is False:
                return None, False
        elif not declared.chart_folder:
            is_named = pattern_of(joined(".", path.lstrip("/"))).fullmatch
            inner = sorted(filter(is_named, declared.chart.files)) if declared.chart else None
            return inner and [f"/{file}" for file in inner], is_pattern
        path = joined(str(source.get("path")), path)
        found = map(self.repository.find, self.repository.glob(path) if is_pattern else [path])
        return [file for file in found if file and self.repository.tree.is_file(file)], is_pattern

    def _referenced(self, name: str) -> Json | None:
        return next((other for _, other in self.sources if f"${other.get('ref')}" == name.partition("/")[0]), None)

    def _lacks(self, declared: DeclaredRelease, place: FieldPath, what: str, source: Json) -> None:
        """It is a fault only if these are surely the files that Argo CD reads."""
        url = source.get("repoURL")
        if self.repository.is_own(url) and not self.repository.doubt(url, source.get("targetRevision")):
            declared.fail(f"{what} does not exist", place)
        else:
            declared.doubts.append(f"{what} of {without_credentials(str(url))} is not here")

    def _expanded(self, text: str, source: Json) -> str:
        """Argo CD replaces a variable that it does not know with nothing."""
        known = {
            "$": "$",
            "ARGOCD_APP_NAME": self.resource.name,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.resource.get("spec", "project"),
            "ARGOCD_APP_SOURCE_REPO_URL": source.get("repoURL"),
            "ARGOCD_APP_SOURCE_PATH": source.get("path"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": source.get("targetRevision"),
            **{f"ARGOCD_APP_REVISION{end}": "f" * size for end, size in (("", 40), ("_SHORT", 7), ("_SHORT_8", 8))},
        }
        return _VARIABLE.sub(lambda found: str(known.get(found[1] or found[2]) or ""), text)


def is_argo(resource: Resource, kind: str) -> bool:
    return resource.kind == kind and resource.api_version.startswith("argoproj.io/")


def applications_of(repository: Repository, resource: Resource) -> Iterator[Application]:
    """The object itself if it is an Application, and those that it makes if it is a set."""
    made = Expansion(repository, resource).applications if is_argo(resource, "ApplicationSet") else [resource]
    for each in made:
        with contextlib.suppress(InputError):
            if is_argo(each, "Application"):
                yield Application(repository, each)


@dataclass
class Expansion:
    """`inputs` are the files that generators read. Each of `gaps` says why some Applications are missing."""

    repository: Repository
    owner: Resource
    applications: list[Resource] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for _, generator in self.owner.items("spec", "generators"):
            try:
                self.applications += self._made_by(generator)
            except InputError as error:
                self.gaps.append(f"it is not expanded, since {error}")

    def _made_by(self, generator: Json) -> list[Resource]:
        own = next((each.get("template") for each in generator.values() if isinstance(each, dict)), None)
        template = merged(self.owner.map("spec", "template"), _without_blanks(own) if isinstance(own, dict) else {})
        patch = str(self.owner.get("spec", "templatePatch") or "")
        made = []
        for body, text in self._filled([template, patch], self._parameters(generator)):
            body = stacked([body, *maps_in(load_documents(text, "templatePatch"))])
            head = {"apiVersion": self.owner.api_version, "kind": "Application"}
            made.append(Resource.of(head | body, self.owner.ref.namespace))
        return made

    def _parameters(self, generator: Json) -> list[Json]:
        kind = next((key for key in generator if key != "selector"), "empty")
        settings = generator.get(kind)
        if kind not in ("list", "git", "matrix") or not isinstance(settings, dict):
            raise InputError(f"lads cannot run its {kind} generator")
        if kind == "list":
            written = load_documents(str(settings.get("elementsYaml") or ""), "elementsYaml")
            found = maps_in(settings.get("elements")) + maps_in(written[0] if written else None)
        elif kind == "git":
            found = list(self._from_git(settings))
            values = self._filled(settings.get("values") or {}, found)
            found = [each | {"values": own} if own else each for each, own in zip(found, values, strict=True)]
        else:
            first, second = [*maps_in(settings.get("generators")), {}, {}][:2]
            firsts = self._parameters(first)
            pairs = zip(firsts, self._filled(second, firsts, partly=True), strict=True)
            found = [merged(other, one) for one, filled in pairs for other in self._parameters(filled)]
        if len(found) > MAX_APPLICATIONS:
            raise InputError(f"it makes over {MAX_APPLICATIONS:,} Applications, which is the limit")
        selector = generator.get("selector")
        return [each for each in found if not isinstance(selector, dict) or matches(selector, _flat(each))]

    def _from_git(self, settings: Json) -> Iterator[Json]:
        repository, key = self.repository, "directories" if settings.get("directories") else "files"
        if doubt := repository.doubt(settings.get("repoURL"), settings.get("revision")):
            self.gaps.append(f"its Git generator may find other {key}: {doubt}")
        if repository.is_own(settings.get("repoURL")) is False:
            return
        # Argo CD matches files as Git does, where a * crosses folders.
        is_files, rules = key == "files", maps_in(settings.get(key))
        patterns = [str(rule.get("path")) for rule in rules if not rule.get("exclude")]
        excluded = [pattern_of(str(rule.get("path")), is_files) for rule in rules if rule.get("exclude")]
        paths = {path for each in patterns for path in repository.glob(each, folders=not is_files, deep=is_files)}
        if not paths:
            raise InputError(f"its Git generator finds no {', '.join(patterns)} here")
        for path in sorted(path for path in paths if not any(each.fullmatch(path) for each in excluded)):
            contents: list[Any] = [{}]
            if is_files and (file := repository.find(path)):
                self.inputs.append(file)
                contents = load_documents(repository.tree.text(file), file)[:1] or contents
            place = self._place(posixpath.dirname(path) or "." if is_files else path, path if is_files else "")
            prefix = settings.get("pathParamPrefix")
            for content in maps_in(contents[0] if isinstance(contents[0], list) else contents):
                yield content | ({str(prefix): place} if prefix else place)

    def _place(self, folder: str, file: str) -> Json:
        names = {"basename": posixpath.basename(folder)} | ({"filename": posixpath.basename(file)} if file else {})
        for key, name in list(names.items()):
            names[f"{key}Normalized"] = re.sub("[^a-z0-9.-]", "-", name.lower()).strip("-.")
        if self.owner.get("spec", "goTemplate"):
            return {"path": {"path": folder, "segments": folder.split("/"), **names}}
        segments = {f"path[{index}]": segment for index, segment in enumerate(folder.split("/"))}
        return {"path": folder, **segments, **{f"path.{key}": name for key, name in names.items()}}

    def _filled(self, template: Any, parameters: list[Json], partly: bool = False) -> list[Any]:
        """The template once for each set of parameters. With `partly`, a generator's own `values` wait."""
        waiting = {key: lookup(template, (key, "values")) for key in template} if partly else {}
        later = {value for _, value in leaves(waiting) if isinstance(value, str)}
        texts: dict[str, str] = {}
        with_strings(template, lambda text: texts.setdefault(text, text))
        wanted = tuple(text for text in texts if "{{" in text and text not in later)
        if wanted and parameters and self.owner.get("spec", "goTemplate"):
            rows = _as_go_templates(self.repository.context.cache, wanted, json.dumps(parameters))
        else:
            rows = [_with_tags(wanted, _flat(each)) for each in parameters]
        return [with_strings(template, (texts | dict(zip(wanted, row, strict=True))).get) for row in rows]


@functools.lru_cache(maxsize=256)
def _as_go_templates(cache: Cache, texts: tuple[str, ...], parameters: str) -> list[list[str]]:
    """Helm has the same template language and, but for a few, the same functions."""
    calls = (_ACTION.sub(lambda a: re.sub(r'(?<![\w."$])normalize\b', 'include "normalize"', a[0]), t) for t in texts)
    defined = "".join(f'{{{{ define "{index}" }}}}{text}{{{{ end }}}}' for index, text in enumerate(calls))
    row = "".join(f'{{{{ include "{index}" . | toJson }}}},' for index in range(len(texts)))
    chart = {
        "Chart.yaml": "{apiVersion: v2, name: set, version: 1.0.0}",
        "values.yaml": f'{{"all": {parameters}}}',
        "templates/_texts": _NORMALIZE + defined,
        "templates/rows.yaml": f"rows: [{{{{ range .Values.all }}}}[{row}],{{{{ end }}}}]",
    }
    output = helm_template(cache, {name: text.encode() for name, text in chart.items()}, [], "set", "default")
    if output.complaint:
        raise InputError(f"its template failed: {output.complaint.rpartition('): ')[2]}")
    return list(load_documents(output.text, "the template")[0]["rows"])


def _with_tags(texts: tuple[str, ...], flat: dict[str, str]) -> list[str]:
    return [_ACTION.sub(lambda tag: flat.get(tag[1].strip(), tag[0]), text) for text in texts]


def _flat(parameters: Json) -> dict[str, str]:
    named = ((".".join(map(str, path)), value) for path, value in leaves(parameters))
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in named}


def _without_blanks(data: Json) -> Json:
    return {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in data.items() if value}
