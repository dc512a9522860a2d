"""A chart's files in memory: its default values, the keys that its templates name, and whose chart it is."""

import contextlib
import fnmatch
import functools
import gzip
import io
import json
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from lads._sources.changes import maps_in
from lads._sources.text import decode, is_text
from lads._sources.tree import MAX_FILE_BYTES, MAX_FILES, Tree, folder_of, folders_above, is_inside, joined
from lads._sources.yaml_documents import maps_of
from lads._sources.yaml_writer import as_json
from lads._values.errors import InputError
from lads._values.objects import FieldPath, Json, lookup

FETCHED = "chart:"
"""Begins the path of a chart's file that is not a file of the repo."""

_MAX_UNPACKED_BYTES = 100_000_000
_REFERENCE = re.compile(r"\.Values\b((?:\)?\.\w+)*)")
_RANDOM = re.compile(r"\b(rand[A-Z]\w+|uuidv4|gen[A-Z]\w+|htpasswd|bcrypt|encryptAES|shuffle|keys|values )")
_ACTION = re.compile(rb"\{\{.*?\}\}", re.DOTALL)
_NOW = re.compile(rb"\"(?:\\.|[^\"\\])*\"|`[^`]*`|(?<![\w.$])(now)\b")
_FILE_READ = re.compile(r'\.Files\.(?:Get|GetBytes|Glob|Lines) +"([^"]+)"|\.BasePath +"/([^"]+)"')
_TEMPLATE = re.compile(r"(charts/[^/]+/)*(templates/|values\.yaml$)")
_CALLED = re.compile(r'\b(?:include|template) +"([^"]+)"')
_HAS = re.compile(rb'APIVersions\.Has +"([\w./-]+)"')
_OUTSIDE_SCHEMA = re.compile(rb'"\$ref"\s*:\s*"[^#]')

_VENDOR_FOLDER = re.compile(r"(^|/)(vendor|vendored|third[-_]?party)(/|$)")


@dataclass(frozen=True, eq=False)
class Chart:
    """`folders` are where in the repo it was read from: its own place, then those of its dependencies.

    `doubts` say why a dependency is missing, or may not be the one on the cluster.
    """

    files: Mapping[str, bytes]
    folders: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @classmethod
    def at(cls, tree: Tree, path: str) -> "Chart":
        """A folder or an archive."""
        if tree.is_file(path):
            return cls.unpacked(tree.data(path), path)
        if not tree.is_file(joined(path, "Chart.yaml")):
            raise InputError(f"{path} is not a Helm chart: it has no Chart.yaml")
        return cls({posixpath.relpath(name, path): tree.data(tree.resolve(name)) for name in sorted(tree.walk(path))})

    @classmethod
    def unpacked(cls, archive: bytes, name: str) -> "Chart":
        files: dict[str, bytes] = {}
        try:
            packed = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(_MAX_UNPACKED_BYTES)
            with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as members:
                for member in members:
                    inner = posixpath.normpath(member.name.partition("/")[2])
                    if is_inside(inner, "..") or posixpath.isabs(inner) or member.size > MAX_FILE_BYTES:
                        raise InputError(f"the chart {name} holds {member.name}, which is too large or leads outside")
                    if member.isfile() and len(files) < MAX_FILES and (stream := members.extractfile(member)):
                        files[inner] = stream.read()
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise InputError(f"{name} is not a chart archive of under 100 MB: {error}") from error
        return cls(files)

    @cached_property
    def about(self) -> Json:
        return self._map_in("Chart.yaml")

    @cached_property
    def inherited_defaults(self) -> Json:
        return {key: chart.defaults for key, chart in self._subcharts if chart.about.get("type") != "library"}

    @cached_property
    def defaults(self) -> Json:
        return merged(self.inherited_defaults, self._map_in("values.yaml"))

    @cached_property
    def templates(self) -> dict[str, str]:
        """Values may be templates too."""
        names = (name for name in self.unpacked_files if _TEMPLATE.match(name))
        return {name: self.unpacked_files[name].decode(errors="replace") for name in names}

    @cached_property
    def unpacked_files(self) -> dict[str, bytes]:
        """With those of its subcharts, by the names that Helm gives in its output."""
        found = {name: data for name, data in self.files.items() if not name.startswith("charts/")}
        for key, chart in self._subcharts:
            found |= {f"charts/{key}/{name}": data for name, data in chart.unpacked_files.items()}
        return found

    def path_of(self, tree: Tree, name: str) -> str:
        if self.folders and tree.is_file(file := joined(self.folders[0], name)):
            return tree.resolve(file)
        return f"{FETCHED}{self.about.get('name')}-{self.about.get('version')}/{name}"

    def files_behind(self, tree: Tree, template: str) -> list[str]:
        """The defaults, the template, and the files and helpers that it names."""
        text, home = self.templates.get(template, ""), template.rpartition("templates/")[0]
        names = ["values.yaml", f"{home}values.yaml", template]
        for file, sibling in _FILE_READ.findall(text):
            names += fnmatch.filter(self.unpacked_files, home + (file or f"templates/{sibling}"))
        called = [f'define "{name}"' for name in _CALLED.findall(text)]
        names += [name for name, other in self.templates.items() if any(define in other for define in called)]
        return [self.path_of(tree, name) for name in names if name in self.unpacked_files]

    @cached_property
    def references(self) -> frozenset[FieldPath]:
        """A key in here is read, perhaps with all that is under it."""
        found = {path for name in self.templates for path in self.references_in(name)}
        for dependency in self._dependencies:
            found |= {tuple(key.strip().split(".")) for key in str(dependency.get("condition", "tags")).split(",")}
        return frozenset(found)

    def references_in(self, template: str) -> set[FieldPath]:
        """A subchart's template reads under the subchart's key, or with its parent's values if the parent calls it."""
        prefix = tuple(re.findall(r"(?:^|/)charts/([^/]+)", template))
        paths = set(references_of(self.templates.get(template, "")))
        return {(*prefix, *path) for path in paths} | (paths - {()})

    @cached_property
    def may_be_random(self) -> bool:
        return any(_RANDOM.search(text) for name, text in self.templates.items() if not name.endswith("values.yaml"))

    @cached_property
    def missing_dependencies(self) -> list[Json]:
        """Those that `helm dependency build` would fetch, at their locked versions."""
        present = {chart.about.get("name") for _, chart in self._subcharts}
        versions = {str(item.get("name")): item for item in maps_in(self._map_in("Chart.lock").get("dependencies"))}
        missing = {str(item.get("name")): item for item in self._dependencies if item.get("name") not in present}
        return [merged(item, versions.get(name) or {}) for name, item in missing.items()]

    @functools.lru_cache(maxsize=32)  # noqa: B019 (charts are cached for as long as they live)
    def with_defaults(self, layers: str) -> "Chart":
        """With these layers, a list in JSON, in the place of values.yaml."""
        return replace(self, files={**self.files, "values.yaml": as_json(stacked(json.loads(layers)))})

    def for_rendering(self, now: datetime, removed: Sequence[str] = ()) -> dict[str, bytes]:
        """The clock stands still, so that time is no change. A schema that Helm would fetch parts of is left out.

        Helm always claims the `removed` APIs, so a chart that asks for one is made to ask for none.
        """
        moment = f'(toDate "2006-01-02T15:04:05Z07:00" "{now:%Y-%m-%dT%H:%M:%SZ}")'.encode()

        def stopped(action: re.Match[bytes]) -> bytes:
            text = _NOW.sub(lambda word: moment if word[1] else word[0], action[0])
            return _HAS.sub(lambda has: b'APIVersions.Has "none"' if has[1].decode() in removed else has[0], text)

        return {
            name: _ACTION.sub(stopped, data) if "templates/" in name and (b"now" in data or removed) else data
            for name, data in self.files.items()
            if not (name.endswith("values.schema.json") and _OUTSIDE_SCHEMA.search(data))
        }

    @cached_property
    def _dependencies(self) -> list[Json]:
        return maps_in(self.about.get("dependencies") or self._map_in("requirements.yaml").get("dependencies"))

    @cached_property
    def _subcharts(self) -> list[tuple[str, "Chart"]]:
        found = []
        for name, data in self.files.items():
            if re.fullmatch(r"charts/[^/]+\.tgz", name):
                found.append(Chart.unpacked(data, name))
            elif re.fullmatch(r"charts/[^/]+/Chart\.yaml", name):
                folder = name.removesuffix("Chart.yaml")
                found.append(Chart({n.removeprefix(folder): d for n, d in self.files.items() if n.startswith(folder)}))
        return [(key, chart) for chart in found for key in self._keys_of(str(chart.about.get("name")))]

    def _keys_of(self, name: str) -> list[str]:
        return [str(item.get("alias") or name) for item in self._dependencies if item.get("name") == name] or [name]

    def _map_in(self, name: str) -> Json:
        return maps_of(decode(self.files.get(name, b""), name), name)[0]


def references_of(text: str) -> Iterator[FieldPath]:
    for found in _REFERENCE.finditer(text):
        yield tuple(found[1].replace(")", "").split(".")[1:])


def merged(lower: Json, upper: Json) -> Json:
    """As Helm lays values over others: maps merge, and anything else replaces."""
    result: dict[str, Any] = dict(lower)
    for key, value in upper.items():
        below = lookup(lower, (key,))
        result[key] = merged(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return result


def stacked(layers: Iterable[Json]) -> Json:
    return functools.reduce(merged, layers, dict[str, Any]())


@dataclass(frozen=True)
class ChartFile:
    """A chart that is not `is_own` is a copy of someone else's, and its next update would undo an edit."""

    chart: str
    is_template: bool
    is_own: bool


def fetched_files(tree: Tree, charts: Iterable[Chart]) -> dict[str, bytes]:
    """The files of charts that have no file of their own in the repo."""
    found = {chart.path_of(tree, name): data for chart in charts for name, data in chart.unpacked_files.items()}
    return {path: data for path, data in found.items() if path.startswith(FETCHED) and is_text(data)}


def chart_file(tree: Tree, file: str) -> ChartFile | None:
    if file.startswith(FETCHED):
        return ChartFile(file.partition("/")[0], "/templates/" in file, is_own=False)
    charts = [above for above in folders_above(file) if tree.is_file(joined(above, "Chart.yaml"))]
    if not charts:
        return None
    is_own = not any(_is_vendored(tree, chart) for chart in charts)
    return ChartFile(charts[0], is_inside(file, joined(charts[0], "templates")), is_own)


def _is_vendored(tree: Tree, chart: str) -> bool:
    about = _about(tree, chart)
    # `helm package` sorts the keys, and a published chart says where it is from.
    was_published = [*about] == sorted(about) and bool(about.keys() & {"home", "sources", "maintainers"})
    needs = _about(tree, folder_of(folder_of(chart))).get("dependencies") if chart != "." else None
    pulled = (item for item in maps_in(needs) if not str(item.get("repository") or "file:").startswith("file:"))
    is_dependency = any(item.get("name") == about.get("name") for item in pulled)
    return was_published or is_dependency or bool(_VENDOR_FOLDER.search(chart))


def _about(tree: Tree, chart: str) -> Json:
    """As first read, so that no edit can make a chart the repo's own."""
    with contextlib.suppress(InputError):
        return Chart({"Chart.yaml": tree.original(joined(chart, "Chart.yaml")) or b""}).about
    return {}
