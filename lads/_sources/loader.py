"""From the paths that the user names, or that a commit changed, to the units that render."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._sources.controllers import deployers
from lads._sources.delivery import Delivery
from lads._sources.gitops import controller_files
from lads._sources.helm_release import Release
from lads._sources.kustomize_layers import FILE_NAMES, Stack, kustomization_in
from lads._sources.kustomize_overlay import Overlay
from lads._sources.tree import Tree, folder_of, folders_above, folders_with, is_inside, is_yaml, joined
from lads._sources.units import Context, ManifestFile, Rendering, Unchecked, Unit, render_all
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, InlineSource, PathSource, Source

RELEASE_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?")
_OTHER_TOOLS = {
    "helmfile": re.compile(r"(^|/)helmfile(\.d/.*|[\w.-]*)\.(ya?ml|gotmpl)$"),
    "Jsonnet": re.compile(r"\.(jsonnet|libsonnet)$"),
    "CUE": re.compile(r"\.cue$"),
}
_VALUES = re.compile(r"(^|/)(values/[^/]*|values[^/]*|[^/]*[._-]values)\.ya?ml$")
_DEFAULT_RELEASE = ChartSource("").release
INSTALLERS = ("HelmRelease", "Application", "ApplicationSet")
_MARKERS = (*FILE_NAMES, "Chart.yaml")


def tree_of(root: Path, sources: Sequence[Source]) -> Tree:
    if not root.is_dir():
        raise InputError(f"there is no folder {root}")
    tree = Tree(root.resolve())
    inline = {tree.resolve(s.path): s.content.encode(errors="replace") for s in sources if isinstance(s, InlineSource)}
    return replace(tree, inline=inline, sealed=bool(inline) and all(isinstance(s, InlineSource) for s in sources))


def units_of(sources: Sequence[Source], context: Context) -> list[Unit]:
    """Inline files are taken together, since one may be a kustomization or a chart that uses the others."""
    units = [unit for source in sources if not isinstance(source, InlineSource) for unit in _units_at(source, context)]
    units = _with_named_values(units, context.opened)
    inline = [context.opened.resolve(source.path) for source in sources if isinstance(source, InlineSource)]
    if folders_with(inline, *_MARKERS):
        units += units_among(inline, context)
    else:
        units += [ManifestFile(file, context.namespace, named=True) for file in inline]
    return [unit if isinstance(unit, Release) else Delivery(unit, context) for unit in units]


def _with_named_values(units: list[Unit], tree: Tree) -> list[Unit]:
    """A file of plain values that is named beside one chart is an environment of that chart."""
    charts = [unit for unit in units if isinstance(unit, Release) and not unit.values]
    named = (unit for unit in units if isinstance(unit, ManifestFile) and unit.named and len(charts) == 1)
    values = [unit for unit in named if is_yaml(unit.name) and not tree.mentions(unit.name, ["apiVersion", "\nkind:"])]
    releases = [replace(charts[0], values=(unit.name,)) for unit in values]
    return [*(unit for unit in units if unit not in (*values, *charts)), *releases] if values else units


def passed_over(context: Context, paths: Iterable[str], renderings: Collection[Rendering]) -> Iterator[Unchecked]:
    """What in these files and folders may describe objects, and is in none of the renderings."""
    tree, read = context.opened, {file for rendering in renderings for file in rendering.files}
    charts = {folder for rendering in renderings for chart in rendering.charts for folder in chart.folders}
    files = [file for path in paths for file in ([path] if tree.is_file(path) else tree.walk(path, strict=False))]
    for chart in folders_with(files, "Chart.yaml"):
        tried = (*charts, *(path for rendering in renderings for path in rendering.inputs))
        if not (is_inside(chart, *tried) or tree.mentions(joined(chart, "Chart.yaml"), ["type: library"])):
            yield Unchecked(f"the chart {chart}", "no release that is rendered uses it", chart, frozenset())
        charts.add(chart)
    tools: dict[str, list[str]] = {}
    for file in dict.fromkeys(files):
        if tool := next((name for name, pattern in _OTHER_TOOLS.items() if pattern.search(file)), None):
            tools.setdefault(tool, []).append(file)
        elif _VALUES.search(file) and file not in read and not tree.mentions(file, ["apiVersion"]):
            is_default = file.endswith("values.yaml") and folder_of(file) in charts
            if not (is_default or any(file in rendering.inputs for rendering in renderings)):
                yield Unchecked(file, "no release that is rendered uses these values", file, frozenset())
        elif is_yaml(file) and file not in read and not is_inside(file, *charts):
            with contextlib.suppress(InputError):
                if tree.resolve(file) not in read and _holds_manifests(ManifestFile(file, context.namespace), tree):
                    yield Unchecked(file, "no kustomization that is rendered lists it", file, frozenset())
    for tool, found in tools.items():
        folders = list(dict.fromkeys(map(folder_of, found)))
        for folder in (each for each in folders if not is_inside(each, *set(folders) - {each})):
            yield Unchecked(f"the {tool} files in {folder}", f"lads does not run {tool}", folder, frozenset())


def _units_at(source: PathSource | ChartSource, context: Context) -> list[Unit]:
    tree = context.opened
    if isinstance(source, ChartSource):
        if not RELEASE_NAME.fullmatch(source.release):
            raise InputError(f"{source.release!r} is not a Helm release name: use up to 53 of a-z, 0-9, '-' and '.'")
        values = tuple(_existing(tree, file) for file in source.values)
        if folders := list(filter(tree.is_folder, values)):
            raise InputError(f"{folders[0]} is a folder, and not a values file")
        return [Release(_existing(tree, source.chart), values, source.release, context)]
    path = _existing(tree, source.path)
    if posixpath.basename(path) in _MARKERS:
        path = folder_of(path)
    if path.endswith(".tgz") or (tree.is_file(joined(path, "Chart.yaml")) and not kustomization_in(tree, path)):
        return [Release(path, (), _DEFAULT_RELEASE, context)]
    if tree.is_file(path):
        return [ManifestFile(path, context.namespace, named=True)]
    if kustomization_in(tree, path):
        return [Overlay(path, context)]
    return list(units_among(list(tree.walk(path)), context))


def units_among(files: Sequence[str], context: Context, strict: bool = True) -> Iterator[Unit]:
    """The charts, the overlays that nothing else includes, and the manifests that belong to neither."""
    tree = context.opened
    passing_over = contextlib.suppress(*(() if strict else (InputError,)))
    charts = folders_with(files, "Chart.yaml")
    files = [file for file in files if not is_inside(file, *charts)]
    for chart in charts:
        with passing_over:
            is_library = re.search(r"^type: *library", tree.text(tree.resolve("Chart.yaml", chart)), re.MULTILINE)
            if not (is_library or is_inside(chart, *set(charts) - {chart})):
                yield Release(tree.resolve(chart), (), _DEFAULT_RELEASE, context)
    folders, stacks = folders_with(files, *FILE_NAMES), []
    for folder in folders:
        with passing_over:
            stacks.append(Stack(tree, tree.resolve(folder)))
    included = {file for stack in stacks for file in stack.files if file != stack.top.file}
    yield from (Overlay(s.top.folder, context) for s in stacks if not (s.top.file in included or s.top.is_component))
    for file in filter(is_yaml, files):
        folder = folder_of(file)
        # A controller may deploy a plain folder that lies below a kustomization.
        if not is_inside(file, *folders) or (folder not in folders and deployers(context, tree, folder)):
            with passing_over:
                unit = ManifestFile(tree.resolve(file), context.namespace)
                if unit.name not in included and _holds_manifests(unit, tree):
                    yield unit


def is_loose(tree: Tree, file: str) -> bool:
    """No kustomization or chart is above it."""
    return not any(tree.is_file(joined(folder, name)) for folder in folders_above(file) for name in _MARKERS)


def _holds_manifests(unit: ManifestFile, tree: Tree) -> bool:
    """Lock files and data dumps can be huge, and are not parsed."""
    if not tree.mentions(unit.name, ("apiVersion", "kind:")):
        return False
    rendering = unit.render(tree)
    return bool(rendering.objects or rendering.violations)


def _existing(tree: Tree, path: str) -> str:
    if not tree.exists(resolved := tree.resolve(path)):
        raise InputError(f"there is no file or folder {path} in {tree.root}")
    return resolved


@dataclass(frozen=True)
class PathSelection:
    """Paths under the root. If they are what a commit `changed`, some may be gone, or be no manifests."""

    paths: Sequence[str]
    is_excluded: Callable[[str], bool]
    changed: bool = False

    def files(self, context: Context) -> list[str]:
        return [file for path in self.paths for file in self._files_at(path, context)]

    def units(self, context: Context) -> list[Unit]:
        tree, paths = context.opened, [path for path in self.paths if not self.is_excluded(path)]
        charts = [path for path in paths if path.endswith(".tgz") or tree.is_file(joined(path, "Chart.yaml"))]
        folders = [path for path in paths if tree.is_folder(path)]
        files = [path for path in paths if path not in folders]
        units, used = self._users(files, context) if files else ([], set())
        if self.changed:
            named = [file for file in files if file not in used and _is_overlay(file, context)]
        else:
            # Values that are named beside a chart are an environment of it.
            named = [file for file in files if file not in used or (charts and not tree.mentions(file, ["apiVersion"]))]
        named += [folder for folder in folders if folder in charts or kustomization_in(tree, folder)]
        for folder in folders:
            found = units_among(self._files_at(folder, context), context)
            # A chart below a kustomization is there for Kustomize to fill in.
            units += [unit for unit in found if not (folder in named and isinstance(unit, Release))]
        delivered = [unit if isinstance(unit, Release) else Delivery(unit, context) for unit in units]
        own = units_of([PathSource(path) for path in named], context)
        given = {unit.chart for unit in own if isinstance(unit, Release)}
        return [*own, *(unit for unit in delivered if unit.label not in given)]

    def _files_at(self, path: str, context: Context) -> list[str]:
        tree = context.opened
        files = tree.walk(path) if tree.is_folder(path) else filter(tree.is_file, [path])
        return [file for file in files if not self.is_excluded(file)]

    def _users(self, files: Sequence[str], context: Context) -> tuple[list[Unit], set[str]]:
        """The overlays, charts and manifests that the files shape, and which of the files those are."""
        tree, controllers = context.opened, controller_files(context, context.opened)
        near = set(map(folder_of, files)) if self.changed else set()
        visible = [file for file in context.all_files if not self.is_excluded(file)]
        markers = [file for file in visible if posixpath.basename(file) in _MARKERS]
        # Only a file that a controller reads can shape manifests in another folder.
        values = [file for file in files if _may_hold_values(file, markers, context)]
        is_far = controllers and (values or controllers.keys() & files)
        known = visible if is_far else [*markers, *(file for file in visible if folder_of(file) in near)]
        reads = {unit: _reads(unit, context) for unit in units_among(list(dict.fromkeys(known)), context, strict=False)}
        if values:
            installing = {file for file, found in controllers.items() if any(r.kind in INSTALLERS for r in found)}
            hosts = [Delivery(unit, context) for unit, paths in reads.items() if installing & paths]
            renderings = render_all(hosts, tree)
            for each in hosts:
                reads[each.host].update(filter(renderings[each].reads, values))
        # Plain manifests refer to those beside them.
        beside = near & {folder_of(file) for file in files if is_yaml(file)}
        users: list[Unit] = []
        used: set[str] = set()
        for unit, paths in reads.items():
            is_chart = isinstance(unit, Release)
            own = {file for file in files if file in paths or (is_chart and is_inside(file, unit.label))}
            if isinstance(unit, ManifestFile) and not self.changed:
                own.discard(unit.name)
            if own or (isinstance(unit, ManifestFile) and folder_of(unit.name) in beside):
                users.append(unit)
                used |= own
        return users, used


def _reads(unit: Unit, context: Context) -> set[str]:
    """The files that shape it, as far as is known without rendering it."""
    if isinstance(unit, Release):
        return set()
    files = {file for deployer in Delivery(unit, context).deployers(context.opened) for file in deployer.files}
    if isinstance(unit, Overlay):
        stack = Stack(context.opened, unit.folder)
        return {*files, *stack.files, *stack.missing}
    return {*files, unit.label}


def _may_hold_values(file: str, markers: Sequence[str], context: Context) -> bool:
    """Whether a HelmRelease, an Application or Flux's substitutions may read it from afar."""
    tree = context.opened
    if is_inside(file, *folders_with(markers, "Chart.yaml")):
        return True
    if not (is_yaml(file) or posixpath.basename(file).startswith(".argocd-source")) or file in markers:
        return False
    is_manifest = tree.is_file(file) and tree.mentions(file, ["apiVersion"])
    return not is_manifest or tree.mentions(file, ["\nkind: ConfigMap"])


def _is_overlay(file: str, context: Context) -> bool:
    """One that nothing uses is opened alone, so that what is wrong with it is told."""
    if posixpath.basename(file) not in FILE_NAMES or not context.opened.is_file(file):
        return False
    return not Stack(context.opened, folder_of(file)).top.is_component
