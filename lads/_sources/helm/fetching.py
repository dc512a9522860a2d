"""Charts that the sources only name: from the user's chart folder, or pulled from a host that the user allows."""

import contextlib
import functools
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from lads._clients import helm
from lads._sources.helm.charts import Chart
from lads._sources.tree import Tree
from lads._sources.units import Setting
from lads._values.errors import InputError, ServiceError

_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_CHART_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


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
        archive = helm.pull(setting.cache, repository, name, version)
        chart = Chart.unpacked(archive, name)
        if _EXACT_VERSION.fullmatch(version):
            with contextlib.suppress(OSError):
                kept.write_bytes(archive)
    return chart
