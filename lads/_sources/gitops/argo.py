"""Argo CD Applications, with the files that override them and the releases that they declare."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lads._clients.git import without_credentials
from lads._sources.gitops.application_sets import Expansion
from lads._sources.gitops.declared import Declared, Setter, strings, syntax_errors
from lads._sources.gitops.repository import Repository, name_of, pattern_of
from lads._sources.helm.release import layers_in
from lads._sources.steps import with_value
from lads._sources.tree import joined
from lads._values.checks import Violation
from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.paths import FieldPath, Json

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+|\$))")
_NEVER_OVERRIDDEN = ("chart", "path", "repoURL", "targetRevision")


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
                    patch = {
                        key: value for key, value in layers_in(tree, file)[0].items() if key not in _NEVER_OVERRIDDEN
                    }
                    body = with_value(self.resource.body, place, _patched(self.resource.map(*place), patch))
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

    def releases(self) -> Iterator[Declared]:
        """One for each source but plain folders of this repo. One that cannot be had has only doubts."""
        for place, source in self.sources:
            helm, url = self.resource.map(*place, "helm"), str(source.get("repoURL"))
            key = "values" if isinstance(helm.get("values"), str) and not helm.get("valuesObject") else "valuesObject"
            declared = Declared(
                self.repository,
                self.resource,
                str(helm.get("releaseName") or self.resource.name),
                str(helm.get("namespace") or self.namespace or self.repository.setting.namespace),
                (*place, "helm", key),
                kubernetes_version=str(helm.get("kubeVersion") or "") or None,
                api_versions=tuple(strings(helm.get("apiVersions"))),
            )
            version, folder = str(source.get("targetRevision") or ""), self.folder_of(source)
            if url.startswith("oci://") and not source.get("chart"):
                home, _, name = url.rstrip("/").rpartition("/")
                declared.fetch(home, name, version)
            elif source.get("chart"):
                declared.fetch(url if "://" in url else f"oci://{url}", str(source["chart"]), version)
            elif folder and "plugin" not in source and "directory" not in source and declared.load(folder):
                declared.doubts += self._doubts("the chart", source)
            else:
                if source.get("path") and not folder:
                    self._lacks(declared, (*place, "path"), f"the path {source['path']}", source)
                    yield declared
                continue
            self._add_values(declared, place, source)
            yield declared

    def _add_values(self, declared: Declared, place: FieldPath, source: Json) -> None:
        helm = self.resource.map(*place, "helm")
        named = [self._value_files(declared, source, name) for name in strings(helm.get("valueFiles"))]
        # A file that is named outright keeps its place, even if a pattern before it matches it too.
        outright = {file for files, is_pattern in named if not is_pattern for file in files or ()}
        seen: set[str] = set()
        for index, (files, is_pattern) in enumerate(named):
            if files == [] and not helm.get("ignoreMissingValueFiles"):
                name = strings(helm.get("valueFiles"))[index]
                origin = self._referenced(name) or source
                self._lacks(declared, (*place, "helm", "valueFiles", index), f"the values file {name}", origin)
            for file in files or ():
                if file not in seen and not (is_pattern and file in outright):
                    seen.add(file)
                    if file.startswith("/"):
                        declared.add_chart_files([file[1:]])
                    else:
                        declared.add_file(file, editable=file != joined(declared.chart_folder, "values.yaml"))
        for error in syntax_errors(self.resource.get(*declared.values_path)):
            declared.violations.append(Violation("render-failed", error, self.resource.ref, declared.values_path))
        parameters = self.resource.items(*place, "helm", "parameters")
        for path, parameter in sorted(parameters, key=lambda pair: bool(pair[1].get("forceString"))):
            name, written = str(parameter.get("name")), parameter.get("value", "")
            written = str(written).lower() if isinstance(written, bool) else str(written)
            if "ARGOCD_APP_REVISION" in written:
                declared.doubts.append(f"the parameter {name} holds the commit that is deployed")
            text = self._expanded(written, source)
            declared.setters.append(Setter(name, text, bool(parameter.get("forceString")), (*path, "value")))
        for _, parameter in self.resource.items(*place, "helm", "fileParameters"):
            files, _ = self._value_files(declared, source, str(parameter.get("path")))
            if files and not files[0].startswith("/"):
                declared.inputs.append(files[0])
                text = re.sub(r"[\\{]", r"\\\g<0>", self.repository.tree.text(files[0]))
                declared.setters.append(Setter(str(parameter.get("name")), text, is_string=True))
            else:
                declared.doubts.append(f"the file of the parameter {parameter.get('name')} was not read")

    def _value_files(self, declared: Declared, source: Json, name: str) -> tuple[list[str] | None, bool]:
        """The files, or None if that cannot be told, and whether the name is a pattern. A chart's begin with /."""
        other = self._referenced(name)
        path = self._expanded("/" + name.partition("/")[2] if other else name, source)
        is_pattern = bool(re.search(r"[*?\[]", path))
        if "://" in name or "ARGOCD_APP_REVISION" in name:
            declared.doubts.append(f"the values file {without_credentials(name)} is not in the repo")
            return None, False
        if other:
            url = other.get("repoURL")
            declared.doubts += self._doubts(f"the values file {name}", other)
            is_own = self.repository.is_own(url)
            if is_own is None and declared.chart_folder and name_of(url) != name_of(source.get("repoURL")):
                declared.doubts.append(f"the values file {name} is in another repository than the chart")
            if is_own is False:
                return None, False
        elif not declared.chart_folder:
            matches = pattern_of(joined(".", path.lstrip("/"))).fullmatch
            inner = sorted(filter(matches, declared.chart.files)) if declared.chart else None
            return inner and [f"/{file}" for file in inner], is_pattern
        path = joined(str(source.get("path")), path)
        found = map(self.repository.find, self.repository.glob(path) if is_pattern else [path])
        return [file for file in found if file and self.repository.tree.is_file(file)], is_pattern

    def _referenced(self, name: str) -> Json | None:
        return next((other for _, other in self.sources if f"${other.get('ref')}" == name.partition("/")[0]), None)

    def _doubts(self, what: str, source: Json) -> list[str]:
        doubt = self.repository.doubt(source.get("repoURL"), source.get("targetRevision"))
        return [f"{what} may differ: {doubt}"] if doubt else []

    def _lacks(self, declared: Declared, place: FieldPath, what: str, source: Json) -> None:
        """It is a fault only if these are surely the files that Argo CD reads."""
        url = source.get("repoURL")
        if self.repository.is_own(url) and not self._doubts(what, source):
            declared.violations.append(Violation("render-failed", f"{what} does not exist", self.resource.ref, place))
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


def _patched(data: Any, patch: Any) -> Any:
    """A JSON merge patch, so a list such as `parameters` is replaced whole."""
    if not isinstance(patch, dict):
        return patch
    data = data if isinstance(data, dict) else {}
    both = data | {key: _patched(data.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}
