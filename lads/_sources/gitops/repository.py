"""The repository as a controller sees it: its Flux and Argo CD objects, its paths, and which address is its own."""

import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from lads._clients.git import without_credentials
from lads._clients.git_files import Checkout, checkout_at
from lads._sources.manifests import ManifestFile
from lads._sources.tree import Tree, is_inside, is_yaml, joined
from lads._sources.units import Setting
from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.paths import leaves

_CONTROLLERS = ("toolkit.fluxcd.io/v", "argoproj.io/v")
_PINNED = re.compile(r"[0-9a-f]{7,64}|refs/tags/.*|[\^~<>=v ]*\d+\.[\dx*].*")
_GLOB = re.compile(r"\*\*/|\*\*|\*|\?|\[[^]]+\]|\{[^{}]*\}|.", re.DOTALL)


@dataclass(frozen=True)
class Repository:
    """Seen from `near`, the file or folder that names a path."""

    setting: Setting
    tree: Tree
    near: str

    @property
    def _tops(self) -> list[str]:
        """Paths start at the top of the Git repository, which may be any folder between the root and here."""
        return [str(folder) for folder in reversed((PurePosixPath(self.near), *PurePosixPath(self.near).parents))]

    def find(self, path: str) -> str | None:
        path = joined(".", path.lstrip("/"))
        for top in self._tops:
            with contextlib.suppress(InputError):
                found = self.tree.resolve(path, top)
                if self.tree.is_file(found) or self.tree.is_folder(found):
                    return found
        above = _checkout(self.setting).folder
        return self.find(path.removeprefix(above)) if above and is_inside(path, above) else None

    def glob(self, pattern: str, *, folders: bool = False, deep: bool = False) -> list[str]:
        """Paths from the top, in the order of a walk. With `deep`, a `*` matches a slash too."""
        pattern = joined(".", pattern.lstrip("/"))
        matcher, start = pattern_of(pattern, deep), re.split(r"[*?\[{]", pattern)[0]
        for top in self._tops:
            above = "" if top == "." else f"{top}/"
            files = (file for file in (*self.setting.all_files, *self.tree.changes) if file.startswith(above + start))
            paths = {file.removeprefix(above) for file in files if self.tree.changes.get(file, b"") is not None}
            if folders:
                paths = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
            if found := sorted(filter(matcher.fullmatch, paths), key=lambda path: path.split("/")):
                return found
        return []

    def is_own(self, url: object) -> bool | None:
        """None if it cannot be told: there is no remote, or this may be a fork, since nothing here names one."""
        if name_of(url) in _own_names(self.setting):
            return True
        return False if url and _is_named(self.setting) else None

    def doubt(self, url: object, revision: object) -> str:
        """Why the files here may not be the ones that a controller reads from there."""
        checkout, revision = _checkout(self.setting), str(revision or "HEAD").removeprefix("refs/heads/")
        if url and _own_names(self.setting) and not self.is_own(url):
            return f"it is read from {without_credentials(str(url))}, which is no remote of this checkout"
        is_usual = revision in ("HEAD", "main", "master", *checkout.branches)
        if not is_usual and (checkout.branches or _PINNED.fullmatch(revision)):
            return f"it is read at the revision {revision}, and not from the files that are checked out"
        return ""

    def objects_named(self, kind: str, name: str, namespace: str) -> list[tuple[str, Resource]]:
        """As written in any file, the nearest first. One with no namespace may get any from a kustomization."""
        files = controller_files if kind != "ConfigMap" else _config_map_files
        found = [
            (file, resource)
            for file, objects in files(self.setting, self.tree).items()
            for resource in objects
            if (resource.kind, resource.name) == (kind, name)
            and (resource.get("metadata", "namespace") in (None, namespace) or not namespace)
        ]
        found = [pair for pair in found if pair[1].get("metadata", "namespace")] or found
        depths = {file: sum(is_inside(file, top) for top in self._tops) for file, _ in found}
        return [pair for pair in found if depths[pair[0]] == max(depths.values())]


def name_of(url: object) -> str:
    """The owner and name. One repository has many addresses, by protocol, alias and mirror."""
    return "/".join(re.split("[:/]", str(url).lower().rstrip("/").removesuffix(".git"))[-2:])


def pattern_of(glob: str, deep: bool = False) -> re.Pattern[str]:
    def translated(found: re.Match[str]) -> str:
        part, character = found[0], "." if deep else "[^/]"
        if len(part) > 2 and part[0] == "[":
            return "[" + re.sub("^!", "^", part[1:].replace("\\", "\\\\").replace("[", "\\["))
        if len(part) > 1 and part[0] == "{":
            return "(?:{})".format("|".join(pattern_of(each, deep).pattern for each in part[1:-1].split(",")))
        return {"**/": "(?:.*/)?", "**": ".*", "*": f"{character}*", "?": character}.get(part) or re.escape(part)

    try:
        return re.compile(_GLOB.sub(translated, glob))
    except re.error:
        return re.compile(re.escape(glob))


def controller_files(setting: Setting, tree: Tree) -> dict[str, tuple[Resource, ...]]:
    return _objects_by_file(setting, tree, _CONTROLLERS)


def _config_map_files(setting: Setting, tree: Tree) -> dict[str, tuple[Resource, ...]]:
    return _objects_by_file(setting, tree, ("kind: ConfigMap", '"ConfigMap"'))


@functools.lru_cache(maxsize=32)
def _objects_by_file(setting: Setting, tree: Tree, words: tuple[str, ...]) -> dict[str, tuple[Resource, ...]]:
    if tree is setting.opened:
        return dict(_read(setting, tree, setting.all_files, words))
    kept = _objects_by_file(setting, setting.opened, words).items()
    changed = tuple(filter(tree.is_file, tree.changes))
    return {file: found for file, found in kept if file not in tree.changes} | dict(
        _read(setting, tree, changed, words)
    )


def _read(
    setting: Setting, tree: Tree, files: tuple[str, ...], words: tuple[str, ...]
) -> Iterator[tuple[str, tuple[Resource, ...]]]:
    for file in filter(is_yaml, files):
        with contextlib.suppress(InputError):
            if tree.mentions(file, words):
                yield file, ManifestFile(file, setting.namespace).render(tree).objects


@functools.lru_cache(maxsize=4)
def _checkout(setting: Setting) -> Checkout:
    return Checkout() if setting.opened.sealed else checkout_at(setting.opened.root)


@functools.lru_cache(maxsize=4)
def _own_names(setting: Setting) -> frozenset[str]:
    """A folder inside a checkout may be a copy of any repository."""
    checkout = _checkout(setting)
    return frozenset(name_of(url) for url in checkout.remotes if ":" in url and not checkout.folder)


@functools.lru_cache(maxsize=4)
def _is_named(setting: Setting) -> bool:
    objects = (resource for objects in controller_files(setting, setting.opened).values() for resource in objects)
    urls = (value for resource in objects for path, value in leaves(resource.body) if path[-1] in ("url", "repoURL"))
    return bool(_own_names(setting)) and any(name_of(url) in _own_names(setting) for url in urls)
