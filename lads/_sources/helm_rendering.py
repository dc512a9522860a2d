"""Running a chart: getting it and its dependencies, telling it what the cluster serves, and holding chance still."""

import contextlib
import functools
import hashlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._clients.kube_tools import Output, helm_pull, helm_template
from lads._kube.schemas import Schemas
from lads._sources.changes import with_value
from lads._sources.helm_charts import Chart, stacked
from lads._sources.tree import Tree, is_yaml
from lads._sources.units import Context, rendered_objects
from lads._sources.yaml_writer import as_json
from lads._values.errors import InputError, ServiceError
from lads._values.objects import ABSENT, FieldPath, Json, Resource, differences, lookup

_SOURCE = re.compile(r"^# Source: [^/]+/(.+)", re.MULTILINE)

_API = re.compile(r'"((?:[a-z0-9.-]+)/v\d[a-z0-9]*(?:/[A-Z]\w+)?)"')
_USED = re.compile(
    rb"""^ *(?:apiVersion: *["']?([a-z0-9.-]+)/v|group: *["']?([a-z0-9-]+\.[a-z0-9.-]+))""", re.MULTILINE
)

_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_CHART_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


@dataclass(frozen=True)
class HelmOutput:
    """`templates` has the template of each object."""

    objects: tuple[Resource, ...] = ()
    templates: tuple[str, ...] = ()
    complaint: str = ""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Install:
    """A chart with the values of one release. `own` is the layer that edits go to, between `below` and `above`.

    With `owns_defaults` there is no values file, and `own` stands for the chart's values.yaml. `set_keys` are
    given with `--set`, and `api_versions` are served besides those that lads knows of.
    """

    context: Context
    chart: Chart
    release: str
    namespace: str
    own: Json
    below: Sequence[Json] = ()
    above: Sequence[Json] = ()
    owns_defaults: bool = False
    set_keys: tuple[FieldPath, ...] = ()
    kubernetes_version: str | None = None
    api_versions: tuple[str, ...] = ()

    @property
    def inherited(self) -> Json:
        """The values that hold without the release's own."""
        defaults = self.chart.inherited_defaults if self.owns_defaults else self.chart.defaults
        return stacked([defaults, *self.below])

    @property
    def values(self) -> Json:
        return stacked([self.inherited, self.own, *self.above])

    def render(self) -> HelmOutput:
        first = self.render_once()
        if not (self.chart.may_be_random and first.objects):
            return first
        second = self.render_once(again=True)
        if len(second.objects) != len(first.objects):
            return first
        return replace(first, objects=tuple(map(self._pinned, first.objects, second.objects, itertools.count())))

    def render_once(self, again: bool = False) -> HelmOutput:
        layers = tuple(map(as_json, (*self.below, self.own, *self.above)))
        values = stacked([self.own, *self.above]) if self.set_keys else {}
        integers = tuple((_flag(key), value) for key in self.set_keys if type(value := lookup(values, key)) is int)
        return _rendered(replace(self, own={}, below=(), above=()), layers, integers, again)

    def files_behind(self, tree: Tree, index: int) -> list[str]:
        return self.chart.files_behind(tree, self.render().templates[index])

    def __hash__(self) -> int:
        return hash((self.chart, self.release, self.namespace))

    def _pinned(self, one: Resource, other: Resource, position: int) -> Resource:
        body = one.body
        for path, value, different in differences(one.body, other.body):
            # What stays the same in a text that is partly random is part of the key, so a change to it still shows.
            lines = zip(str(value).split("\n"), str(different).split("\n"), strict=False)
            steady = tuple(line for line, twin in lines if line == twin)
            who = one.ref if one.ref == other.ref else position
            if value is not ABSENT:
                body = with_value(body, path, self.context.pinned.setdefault((self.release, who, path, steady), value))
        return Resource.of(body, self.namespace)


@functools.lru_cache(maxsize=256)
def _rendered(
    install: Install, layers: tuple[bytes, ...], integers: tuple[tuple[str, int], ...], _: bool
) -> HelmOutput:
    context, namespace = install.context, install.namespace
    version = install.kubernetes_version or context.options.kubernetes_version
    served, removed, unknown = _capabilities(context, install.chart, version)
    files, values = install.chart.for_rendering(context.started, removed), list(layers)
    if install.owns_defaults:
        files["values.yaml"] = values.pop(0)

    def run(*more: str) -> Output:
        apis = (*served, *install.api_versions, *more)
        return helm_template(context.cache, files, values, install.release, namespace, version, apis, dict(integers))

    output, doubts = run(), []
    if output.complaint and unknown and not (hopeful := run(*unknown)).complaint:
        output, doubts = hopeful, [f"the chart renders only if the cluster serves {' or '.join(unknown)}"]
    found = list(rendered_objects(output.text, namespace))
    templates = tuple(source[1] if (source := _SOURCE.search(part)) else "" for _, part in found)
    return HelmOutput(tuple(resource for resource, _ in found), templates, output.complaint, tuple(doubts))


def _flag(key: FieldPath) -> str:
    words = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"\W", r"\\\g<0>", step) for step in key)
    return "".join(words).removeprefix(".")


@functools.lru_cache(maxsize=64)
def _capabilities(context: Context, chart: Chart, version: str | None) -> tuple[list[str], list[str], list[str]]:
    """The APIs that are served and, of the others that the chart asks for, those removed and those unknown.

    Left alone, `helm template` knows no kinds. An add-on is installed if the repo has its CRDs or uses its kinds.
    """
    lines = (line for text in chart.templates.values() for line in text.split("\n") if "apiversions" in line.lower())
    asked = [_API.findall(line) for line in lines]
    if not asked:
        return [], [], []
    try:
        kinds = Schemas(version).kinds()
    except InputError:
        kinds = Schemas().kinds()
    builtin = {name for api, kind in kinds for name in (api, f"{api}/{kind}")}
    groups = {"extensions", *(api.partition("/")[0] for api in builtin)}
    names = sorted({name for names in asked for name in names} - builtin)
    custom = [name for name in names if name.partition("/")[0] not in groups]
    used = [name for name in custom if name.partition("/")[0] in _groups_used(context)]
    stable = sorted(name for name in builtin if not re.search(r"/v\d+(alpha|beta)", name))
    return stable + used, [name for name in names if name not in custom], [name for name in custom if name not in used]


@functools.lru_cache(maxsize=4)
def _groups_used(context: Context) -> frozenset[str]:
    found: set[str] = set()
    for file in (*context.all_files, *context.opened.inline):
        if is_yaml(file) and "templates" not in file.split("/"):
            with contextlib.suppress(InputError):
                data = context.opened.start_of(file)
                is_crd = b"kind: CustomResourceDefinition" in data
                found |= {(api or group).decode() for api, group in _USED.findall(data) if api or is_crd}
    return frozenset(found)


def local_chart(context: Context, tree: Tree, path: str) -> Chart:
    """A chart of the repo with its dependencies. One that cannot be had renders nothing."""
    if not tree.touches([path]) and not tree.touches((chart := _loaded(context, context.opened, path)).folders):
        return chart
    return _loaded(context, tree, path)


@functools.lru_cache(maxsize=32)
def _loaded(context: Context, tree: Tree, path: str, above: tuple[str, ...] = ()) -> Chart:
    chart = Chart.at(tree, path)
    files, folders = dict(chart.files), [path]
    doubts: list[str] = []
    for number, dependency in enumerate(chart.missing_dependencies):
        name, version, repository = (str(dependency.get(key) or "") for key in ("name", "version", "repository"))
        if repository.startswith("file://") and path not in above:
            inner = _loaded(context, tree, tree.resolve(repository.removeprefix("file://"), path), (*above, path))
        else:
            inner = fetch(context, repository, name, version)
        folders += inner.folders
        doubts += inner.doubts
        empty = {"Chart.yaml": as_json({"apiVersion": "v2", "name": name, "version": "0.0.0"})}
        files |= {f"charts/added-{number}/{file}": data for file, data in (inner.files or empty).items()}
    return Chart(files, tuple(folders), tuple(doubts))


@functools.lru_cache(maxsize=64)
def fetch(context: Context, repository: str, name: str, version: str) -> Chart:
    """From the user's chart folder, or a host that the user allows. One that cannot be had has no files."""
    if not _CHART_NAME.fullmatch(name):
        return Chart({}, doubts=(f"the chart name {name!r} is not valid",))
    short = name.rpartition("/")[2]
    if not _EXACT_VERSION.fullmatch(version):
        # Helm writes the + of a version as _ in labels.
        labelled = {label.removeprefix(f"{short}-").replace("_", "+") for label in context.options.deployed_charts}
        deployed = list(filter(_EXACT_VERSION.fullmatch, labelled))
        version = deployed[0] if len(deployed) == 1 else version
    chart = _from_folder(context.options.chart_dir, short, version) if context.options.chart_dir else None
    if not chart:
        if not context.options.allows(repository, ("http", "https", "oci")):
            return Chart({}, (), (f"the chart {name} is not in --chart-dir, nor on a host that --chart-host allows",))
        try:
            chart = _pulled(context, repository, name, version)
        except (ServiceError, InputError) as error:
            return Chart({}, doubts=(str(error),))
    found = str(chart.about.get("version"))
    doubt = f"the chart {name} was rendered at {found}, and the deployed version is {version or '*'}"
    return chart if found.removeprefix("v") == version.removeprefix("v") else replace(chart, doubts=(doubt,))


def _from_folder(folder: Path, name: str, version: str) -> Chart | None:
    if not folder.is_dir():
        raise InputError(f"there is no chart folder {folder}")
    tree = Tree(folder.resolve())
    archives = sorted((path.name for path in folder.glob(f"{name}-*.tgz")), reverse=True)
    for path in (f"{name}-{version}.tgz", name, ".", *archives):
        with contextlib.suppress(InputError):
            if (chart := Chart.at(tree, tree.resolve(path))).about.get("name") == name:
                return chart
    return None


def _pulled(context: Context, repository: str, name: str, version: str) -> Chart:
    """An exact version never changes, so it is kept. A damaged copy is pulled again."""
    digest = hashlib.sha256(f"{repository}\n{name}\n{version}".encode()).hexdigest()[:24]
    kept = context.cache.folder("charts", "v1") / f"{digest}.tgz"
    with context.cache.lock("charts"):
        with contextlib.suppress(OSError, InputError):
            return Chart.unpacked(kept.read_bytes(), name)
        context.cache.progress(f"Pulling the chart {name} from {repository}")
        archive = helm_pull(context.cache, repository, name, version)
        chart = Chart.unpacked(archive, name)
        if _EXACT_VERSION.fullmatch(version):
            with contextlib.suppress(OSError):
                kept.write_bytes(archive)
    return chart
