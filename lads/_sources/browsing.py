"""The text files that a reader may look at: those of the repo, and those of the charts that it installs."""

import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from lads._clients import git_files
from lads._sources.helm.charts import FETCHED, Chart
from lads._sources.text import decode
from lads._sources.tree import MAX_FILE_BYTES, MAX_FILES, Tree, folder_of, is_inside, joined
from lads._sources.yaml_documents import documents
from lads._values.errors import InputError, ServiceError
from lads._values.paths import Json, lookup

_VENDOR_FOLDER = re.compile(r"(^|/)(vendor|vendored|third[-_]?party)(/|$)")


@dataclass(frozen=True)
class ChartFile:
    """A chart that is not `is_own` is a copy of someone else's, and its next update would undo an edit."""

    chart: str
    is_template: bool
    is_own: bool


def visible_files(tree: Tree) -> Iterator[str]:
    """What Git does not ignore. Outside Git nothing tells which hidden files are private, so all are passed over."""
    names: list[str] = []
    if not tree.sealed:
        with contextlib.suppress(InputError, ServiceError):
            names = git_files.unignored_files(tree.root)[:MAX_FILES]
    names = names or [name for name in tree.walk(".", strict=False) if not posixpath.basename(name).startswith(".")]
    return (name for name in names if is_text_file(tree, name))


def is_text_file(tree: Tree, file: str) -> bool:
    with contextlib.suppress(InputError):
        return tree.resolve(file) == file and tree.is_file(file) and _is_text(tree.start_of(file))
    return False


def fetched_files(tree: Tree, charts: Iterable[Chart]) -> dict[str, bytes]:
    """The files of charts that have no file of their own in the repo."""
    found = {chart.path_of(tree, name): data for chart in charts for name, data in chart.unpacked_files.items()}
    return {path: data for path, data in found.items() if path.startswith(FETCHED) and _is_text(data)}


def chart_file(tree: Tree, file: str) -> ChartFile | None:
    if file.startswith(FETCHED):
        return ChartFile(file.partition("/")[0], "/templates/" in file, is_own=False)
    charts = [str(above) for above in PurePosixPath(file).parents if tree.is_file(joined(str(above), "Chart.yaml"))]
    if not charts:
        return None
    is_own = not any(_is_vendored(tree, chart) for chart in charts)
    return ChartFile(charts[0], is_inside(file, joined(charts[0], "templates")), is_own)


def _is_vendored(tree: Tree, chart: str) -> bool:
    about = _about(tree, chart)
    # `helm package` sorts the keys, and a published chart says where it is from.
    was_published = [*about] == sorted(about) and bool(about.keys() & {"home", "sources", "maintainers"})
    needs = _about(tree, folder_of(folder_of(chart))).get("dependencies") if chart != "." else None
    is_dependency = isinstance(needs, list) and any(
        lookup(item, ("name",)) == about.get("name") and not str(item.get("repository") or "file:").startswith("file:")
        for item in needs
        if isinstance(item, dict)
    )
    return was_published or is_dependency or bool(_VENDOR_FOLDER.search(chart))


def _about(tree: Tree, chart: str) -> Json:
    """As first read, so that no edit can make a chart the repo's own."""
    file = joined(chart, "Chart.yaml")
    with contextlib.suppress(InputError):
        for document in documents(decode(tree.original(file) or b""), file):
            if isinstance(data := document.data(), dict):
                return data
    return {}


def _is_text(data: bytes) -> bool:
    with contextlib.suppress(InputError):
        return len(data) <= MAX_FILE_BYTES and decode(data).count("\ufffd") <= 8 + len(data) // 10
    return False
