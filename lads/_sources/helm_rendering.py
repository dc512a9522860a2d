"""Running a chart: getting it and its dependencies, telling it what the cluster serves, and holding chance still."""

import contextlib
import functools
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._clients.kube_tools import Output, helm_pull, helm_template
from lads._kube.schemas import Schemas
from lads._sources.changes import with_value
from lads._sources.helm_charts import Chart, merged
from lads._sources.tree import Tree, is_yaml
from lads._sources.units import Setting, objects_in
from lads._sources.yaml_documents import plain_documents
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
class Rendered:
    """`templates` has the template of each object."""

    objects: tuple[Resource, ...] = ()
    templates: tuple[str, ...] = ()
    complaint: str = ""
    doubt: str = ""


@dataclass(frozen=True)
class Install:
    """A chart with the values of one release. `own` is the layer that edits go to, between `below` and `above`.

    With `owns_defaults` there is no values file, and `own` stands for the chart's values.yaml. `set_keys` are
    given with `--set`, and `api_versions` are served besides those that lads knows of.
    """

    setting: Setting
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
        return functools.reduce(merged, self.below, defaults)

    @property
    def values(self) -> Json:
        return functools.reduce(merged, self.above, merged(self.inherited, self.own))

    def with_own(self, own: Json) -> "Install":
        return replace(self, own=own)

    def render(self) -> Rendered:
        first = self.render_once()
        if not (self.chart.may_be_random and first.objects):
            return first
        second = self.render_once(again=True)
        if len(second.objects) != len(first.objects):
            return first
        return replace(
            first, objects=tuple(map(self._pinned, first.objects, second.objects, range(len(first.objects))))
        )

    def render_once(self, again: bool = False) -> Rendered:
        layers = tuple(json.dumps(layer, ensure_ascii=False) for layer in (*self.below, self.own, *self.above))
        values = functools.reduce(merged, self.above, self.own) if self.set_keys else {}
        integers = tuple((_flag(key), value) for key in self.set_keys if type(value := lookup(values, key)) is int)
        return _rendered(replace(self, own={}, below=(), above=()), layers, integers, again)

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
                body = with_value(body, path, self.setting.pinned.setdefault((self.release, who, path, steady), value))
        return Resource.of(body, self.namespace)


@functools.lru_cache(maxsize=256)
def _rendered(install: Install, layers: tuple[str, ...], integers: tuple[tuple[str, int], ...], _: bool) -> Rendered:
    setting, namespace = install.setting, install.namespace
    version = install.kubernetes_version or setting.options.kubernetes_version
    known = capabilities(setting, install.chart, version)
    files, values = install.chart.for_rendering(setting.started, known.removed), [layer.encode() for layer in layers]
    if install.owns_defaults:
        files["values.yaml"] = values.pop(0)

    def run(*more: str) -> Output:
        served = (*known.served, *install.api_versions, *more)
        return helm_template(setting.cache, files, values, install.release, namespace, version, served, dict(integers))

    output, doubt = run(), ""
    if output.complaint and known.unknown and not (hopeful := run(*known.unknown)).complaint:
        output, doubt = hopeful, f"the chart renders only if the cluster serves {' or '.join(known.unknown)}"
    written = [(body, _SOURCE.search(part)) for part, data in plain_documents(output.text) for body in objects_in(data)]
    return Rendered(
        tuple(Resource.of(body, namespace) for body, _ in written),
        tuple(source[1] if source else "" for _, source in written),
        output.complaint,
        doubt,
    )


def _flag(key: FieldPath) -> str:
    words = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"\W", r"\\\g<0>", step) for step in key)
    return "".join(words).removeprefix(".")


@dataclass(frozen=True)
class Capabilities:
    """Of what the chart asks for, Kubernetes has `removed` some, and of the `unknown` nothing in the repo tells."""

    served: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


@functools.lru_cache(maxsize=64)
def capabilities(setting: Setting, chart: Chart, version: str | None) -> Capabilities:
    """An add-on counts as installed if the repo has its CRDs or uses its kinds."""
    lines = (line for text in chart.templates.values() for line in text.split("\n") if "apiversions" in line.lower())
    asked = [_API.findall(line) for line in lines]
    if not asked:
        return Capabilities()
    try:
        kinds = Schemas(version).kinds()
    except InputError:
        kinds = Schemas().kinds()
    builtin = {name for api, kind in kinds for name in (api, f"{api}/{kind}")}
    groups = {"extensions", *(api.partition("/")[0] for api in builtin)}
    names = sorted({name for names in asked for name in names} - builtin)
    custom = [name for name in names if name.partition("/")[0] not in groups]
    used = [name for name in custom if name.partition("/")[0] in _groups_used(setting)]
    return Capabilities(
        (*sorted(name for name in builtin if not re.search(r"/v\d+(alpha|beta)", name)), *used),
        tuple(name for name in names if name not in custom),
        tuple(name for name in custom if name not in used),
    )


@functools.lru_cache(maxsize=4)
def _groups_used(setting: Setting) -> frozenset[str]:
    found: set[str] = set()
    for file in (*setting.all_files, *setting.opened.inline):
        if is_yaml(file) and "templates" not in file.split("/"):
            with contextlib.suppress(InputError):
                data = setting.opened.start_of(file)
                is_crd = b"kind: CustomResourceDefinition" in data
                found |= {(api or group).decode() for api, group in _USED.findall(data) if api or is_crd}
    return frozenset(found)


@dataclass(frozen=True)
class Fetched:
    """`doubt` says why there is no chart, or why it may not be the one on the cluster."""

    chart: Chart | None
    doubt: str = ""


def local_chart(setting: Setting, tree: Tree, path: str) -> tuple[Chart, tuple[str, ...]]:
    """A chart of the repo with its dependencies, and the doubts about those. One that cannot be had renders nothing."""
    if not tree.touches([path]):
        chart, doubts = _loaded(setting, setting.opened, path)
        if not tree.touches(chart.folders):
            return chart, doubts
    return _loaded(setting, tree, path)


@functools.lru_cache(maxsize=32)
def _loaded(setting: Setting, tree: Tree, path: str, above: tuple[str, ...] = ()) -> tuple[Chart, tuple[str, ...]]:
    chart = Chart.at(tree, path)
    files, folders = dict(chart.files), [path]
    doubts: list[str] = []
    for number, dependency in enumerate(chart.missing_dependencies):
        name, version, repository = (str(dependency.get(key) or "") for key in ("name", "version", "repository"))
        inner: Chart | None
        if repository.startswith("file://") and path not in above:
            folder = tree.resolve(repository.removeprefix("file://"), path)
            inner, more = _loaded(setting, tree, folder, (*above, path))
            folders += inner.folders
            doubts += more
        else:
            fetched = fetch(setting, repository, name, version)
            inner = fetched.chart
            doubts += [fetched.doubt] if fetched.doubt else []
        empty = {"Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": "0.0.0"}).encode()}
        files |= {f"charts/added-{number}/{file}": data for file, data in (inner.files if inner else empty).items()}
    return Chart(files, tuple(folders)), tuple(doubts)


@functools.lru_cache(maxsize=64)
def fetch(setting: Setting, repository: str, name: str, version: str) -> Fetched:
    if not _CHART_NAME.fullmatch(name):
        return Fetched(None, f"the chart name {name!r} is not valid")
    short = name.rpartition("/")[2]
    if not _EXACT_VERSION.fullmatch(version):
        # Helm writes the + of a version as _ in labels.
        labelled = {label.removeprefix(f"{short}-").replace("_", "+") for label in setting.options.deployed_charts}
        deployed = list(filter(_EXACT_VERSION.fullmatch, labelled))
        version = deployed[0] if len(deployed) == 1 else version
    chart = _from_folder(setting.options.chart_dir, short, version) if setting.options.chart_dir else None
    if not chart:
        if not setting.options.allows(repository, ("http", "https", "oci")):
            return Fetched(None, f"the chart {name} is not in --chart-dir, nor on a host that --chart-host allows")
        try:
            chart = _pulled(setting, repository, name, version)
        except (ServiceError, InputError) as error:
            return Fetched(None, str(error))
    found = str(chart.about.get("version"))
    if found.removeprefix("v") == version.removeprefix("v"):
        return Fetched(chart)
    return Fetched(chart, f"the chart {name} was rendered at {found}, and the deployed version is {version or '*'}")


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


def _pulled(setting: Setting, repository: str, name: str, version: str) -> Chart:
    """An exact version never changes, so it is kept. A damaged copy is pulled again."""
    digest = hashlib.sha256(f"{repository}\n{name}\n{version}".encode()).hexdigest()[:24]
    kept = setting.cache.folder("charts", "v1") / f"{digest}.tgz"
    with setting.cache.lock("charts"):
        with contextlib.suppress(OSError, InputError):
            return Chart.unpacked(kept.read_bytes(), name)
        setting.cache.progress(f"Pulling the chart {name} from {repository}")
        archive = helm_pull(setting.cache, repository, name, version)
        chart = Chart.unpacked(archive, name)
        if _EXACT_VERSION.fullmatch(version):
            with contextlib.suppress(OSError):
                kept.write_bytes(archive)
    return chart
