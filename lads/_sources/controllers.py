"""The Flux Kustomizations and Argo CD Applications that deploy a folder, and what they do to its objects."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.argo import applications_of
from lads._sources.changes import with_value
from lads._sources.flux import Variables, git_origin, is_flux, referenced
from lads._sources.gitops import Repository, as_values, controller_files
from lads._sources.tree import Tree, folders_above, joined
from lads._sources.units import Context, Rendering, Unchecked
from lads._values.objects import Json, Resource, leaves, lookup

_RESHAPING = ("patches", "images", "components", "namePrefix", "nameSuffix", "replicas", "namespace", "commonLabels")


@dataclass(frozen=True)
class Deployer:
    """`settings` are a Kustomization's spec or an Application's source. `files` are where they were read from."""

    resource: Resource
    settings: Json
    files: tuple[str, ...]
    namespace: str = ""
    doubt: str = ""
    variables: Variables | None = None

    @property
    def is_recursive(self) -> bool:
        return self.resource.kind == "Kustomization" or bool(lookup(self.settings, ("directory", "recurse")))

    def applied(self, resource: Resource) -> tuple[Resource, set[str]]:
        """Flux's namespace replaces an object's own. Argo CD's is for objects that have none."""
        if self.namespace and resource.ref.namespace and self.resource.kind == "Kustomization":
            is_other = resource.get("metadata", "namespace") not in (None, self.namespace)
            body = with_value(resource.body, ("metadata", "namespace"), self.namespace) if is_other else resource.body
            resource = Resource.of(body, self.namespace)
        elif self.namespace:
            resource = Resource.of(resource.body, self.namespace)
        return self.variables.applied(resource) if self.variables else (resource, set())

    def unapplied(self, objects: Sequence[Resource]) -> Iterator[Unchecked]:
        who, file = str(self.resource.ref), self.files[0]
        if self.doubt:
            yield Unchecked(who, self.doubt, file)
        inner = self.settings.get("kustomize")
        settings = inner if isinstance(inner, dict) else self.settings
        for key in filter(settings.get, _RESHAPING):
            reached = frozenset(each.ref for each in objects if _may_reach(key, settings[key], each))
            yield Unchecked(who, f"its '{key}' setting is not applied", file, reached)
        if "plugin" in self.settings:
            yield Unchecked(who, "its plugin is not run", file)


def _may_reach(key: str, entries: Any, resource: Resource) -> bool:
    """Names are compared loosely, since Kustomize also knows an object by those that it had in a base."""
    if key not in ("patches", "images", "replicas") or not isinstance(entries, list):
        return True
    for entry in entries:
        if key == "images":
            name = re.split("[=@]|:[^/]*$", str(lookup(entry, ("name",)) or entry))[0]
            is_reached = any(path[-1] == "image" and name in str(value) for path, value in leaves(resource.body))
        else:
            target = entry if key == "replicas" else lookup(entry, ("target",))
            pairs = ((str(lookup(target, (part,)) or ""), getattr(resource, part)) for part in ("kind", "name"))
            is_reached = all(wanted in own or not re.fullmatch(r"[\w-]+", wanted) for wanted, own in pairs)
        if is_reached:
            return True
    return False


def deployers(context: Context, tree: Tree, folder: str, is_plain: bool = False) -> list[Deployer]:
    """A folder of plain manifests is also deployed with one above it, unless that has a kustomization."""
    known = _by_folder(context, tree)
    for above in folders_above(folder) if is_plain and folder not in known else ():
        if found := [each for each in known.get(above, ()) if each.is_recursive]:
            return [] if tree.is_file(joined(above, "kustomization.yaml")) else found
    return known.get(folder, [])


def chosen(context: Context, all_deployers: Sequence[Deployer]) -> list[Deployer]:
    """Those that deploy to the incident's namespace, if some do. With several namespaces left, none is taken."""
    found = [each for each in all_deployers if each.namespace == context.namespace] or all_deployers
    is_clear = len({each.namespace for each in found}) == 1
    return [each if is_clear else replace(each, namespace="") for each in found]


def deployed(rendering: Rendering, by: Sequence[Deployer]) -> Rendering:
    """As the first of them deploys it. What it cannot show, or the others do differently, is unchecked."""
    if not by:
        return rendering
    results = [[deployer.applied(resource) for resource in rendering.objects] for deployer in by]
    objects, first = tuple(resource for resource, _ in results[0]), by[0]
    unchecked = [gap for each in by for gap in each.unapplied(objects)]
    for resource, names in results[0]:
        if names and first.variables:
            where = f"may be in {', '.join(first.variables.unread)}" if first.variables.unread else "is not set"
            why = f"the value of {', '.join(sorted(names))} {where}"
            unchecked.append(Unchecked(str(resource.ref), why, first.files[0], frozenset([resource.ref]), partial=True))
    for other, result in zip(by[1:], results[1:], strict=True):
        if refs := frozenset(one.ref for one, (twin, _) in zip(objects, result, strict=True) if one != twin):
            why = f"it deploys the same files with other variables than those in {first.files[0]}"
            unchecked.append(Unchecked(str(other.resource.ref), why, other.files[0], refs))
    inputs = (*rendering.inputs, *(file for each in by for file in each.files))
    return replace(rendering, objects=objects, unchecked=(*rendering.unchecked, *unchecked), inputs=inputs)


@functools.lru_cache(maxsize=16)
def _by_folder(context: Context, tree: Tree) -> dict[str, list[Deployer]]:
    found: dict[str, list[Deployer]] = {}
    objects = [(file, each) for file, objects in controller_files(context, tree).items() for each in objects]
    patched = list(_patched_variables([each for _, each in objects if is_flux(each, "Kustomization")]))
    for file, resource in objects:
        repository = Repository(context, tree, file)
        for folder, deployer in _of_flux(repository, resource, patched) or _of_argo(repository, resource):
            found.setdefault(folder, []).append(deployer)
    return found


def _of_flux(
    repository: Repository, resource: Resource, patched: Sequence[tuple[Resource, Json]]
) -> list[tuple[str, Deployer]]:
    spec = resource.map("spec")
    if not (is_flux(resource, "Kustomization") and (folder := repository.find(str(spec.get("path") or ".")))):
        return []
    _, source = referenced(repository, resource, spec.get("sourceRef"))
    url, revision = git_origin(source) if source and source.kind == "GitRepository" else (None, None)
    # Any source has a top folder, so that path alone does not show that this one is meant.
    is_surely_here = repository.is_own(url) or lookup(spec, ("sourceRef", "name")) in ("flux-system", None)
    if repository.is_own(url) is False or (folder == "." and not is_surely_here):
        return []
    variables = Variables.of(repository, resource, [settings for by, settings in patched if by is not resource])
    files, namespace = variables.files if variables else (repository.near,), str(spec.get("targetNamespace") or "")
    namespace = "" if "${" in namespace else namespace
    return [(folder, Deployer(resource, spec, files, namespace, repository.doubt(url, revision), variables))]


def _of_argo(repository: Repository, resource: Resource) -> Iterator[tuple[str, Deployer]]:
    for application in applications_of(repository, resource):
        files = (repository.near, *(file for _, file in application.overrides))
        for _, source in application.sources:
            if folder := application.folder_of(source):
                doubt = repository.doubt(source.get("repoURL"), source.get("targetRevision"))
                yield folder, Deployer(application.resource, source, files, application.namespace, doubt)


def _patched_variables(kustomizations: Sequence[Resource]) -> Iterator[tuple[Resource, Json]]:
    """Many repos give every Kustomization the same variables with one patch in the top one."""
    for resource in kustomizations:
        for _, patch in resource.items("spec", "patches"):
            settings = lookup(as_values(patch.get("patch")), ("spec", "postBuild"))
            if isinstance(settings, dict) and not lookup(patch, ("target", "name")):
                yield resource, settings
