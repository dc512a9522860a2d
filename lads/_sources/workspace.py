"""The sources of one environment, with edits held in memory until they are written."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lads._clients.cache import Cache
from lads._sources.delivery import Delivery
from lads._sources.discovery import changed_environments, definitions_in, sources_of
from lads._sources.editor import Editor, find
from lads._sources.helm_charts import FETCHED, ChartFile, chart_file, fetched_files
from lads._sources.helm_release import Release
from lads._sources.loader import PathSelection, is_loose, passed_over, tree_of, units_of
from lads._sources.text import decode, file_diff, file_patch
from lads._sources.tree import (
    Tree,
    folder_of,
    folders_above,
    is_inside,
    is_text_file,
    is_yaml,
    joined,
    save,
    visible_files,
)
from lads._sources.units import (
    Context,
    IgnoredValue,
    ManifestFile,
    Override,
    Rendering,
    SourceOptions,
    Unchecked,
    Unit,
    render_all,
)
from lads._values.edits import Edit, FileText
from lads._values.errors import EditError, InputError
from lads._values.incidents import InlineSource, PathSource, Source
from lads._values.objects import ABSENT, FieldPath, Location, Ref, Resource
from lads._values.results import Violation

MAX_OBJECTS = 10_000
_DEFAULTS = SourceOptions()


@dataclass(frozen=True, eq=False)
class Workspace:
    _tree: Tree
    _context: Context
    _renderings: dict[Unit, Rendering]
    _opened: dict[Unit, Rendering]
    _named: tuple[str, ...] = ()

    @classmethod
    def empty(cls, namespace: str, cache: Cache, root: Path | None = None) -> "Workspace":
        """With nothing rendered, and no repo behind it but `root`, for `with_source` to fill."""
        tree = tree_of(root, ()) if root else Tree(Path(os.devnull), sealed=True)
        return cls(tree, Context(tree, namespace, cache, _DEFAULTS), {}, {})

    @classmethod
    def open(
        cls, root: Path, sources: Sequence[Source], namespace: str, cache: Cache, options: SourceOptions = _DEFAULTS
    ) -> "Workspace":
        context = Context(tree_of(root, sources), namespace, cache, options)
        units = units_of(sources, context)
        named = (context.opened.resolve(source.path) for source in sources if isinstance(source, PathSource))
        return cls._of(units, context, tuple(named))

    @classmethod
    def select(
        cls, root: Path, selection: PathSelection, cache: Cache, options: SourceOptions = _DEFAULTS
    ) -> "Workspace":
        """Of any number of environments. Changed files may lead to no object at all."""
        changed = frozenset(selection.paths if selection.changed else ())
        context = Context(tree_of(root, ()), "default", cache, options, changed)
        return cls._of(selection.units(context), context, tuple(selection.files(context)), selection.changed)

    @classmethod
    def discover(
        cls,
        root: Path,
        wanted: Sequence[Resource],
        namespace: str,
        cache: Cache,
        options: SourceOptions = _DEFAULTS,
        *,
        guessed: bool = False,
    ) -> "Workspace":
        """The sources under `root` that these live objects came from.

        Objects that are `guessed` from a text may be in another namespace, or in no source. Then all are opened.
        """
        context = Context(tree_of(root, ()), namespace, cache, options.for_live(wanted) if wanted else options)
        units = sources_of(wanted, context, guessed) if wanted else []
        return cls._of(units, context) if units else cls.open(root, [PathSource(".")], namespace, cache, options)

    @classmethod
    def _of(
        cls, units: Sequence[Unit], context: Context, named: tuple[str, ...] = (), may_be_empty: bool = False
    ) -> "Workspace":
        tree = context.opened
        # A file may be named and also be in a named folder. A chart may be installed twice.
        distinct = {unit if isinstance(unit, Release) else unit.label: unit for unit in units}
        renderings = render_all(list(distinct.values()), tree)
        # A chart that a HelmRelease or Application installs is not also a release of its own.
        charts = (chart for unit in renderings if isinstance(unit, Delivery) for chart in renderings[unit].charts)
        installed = {chart.folders[0] for chart in charts if chart.folders}
        for unit in [unit for unit in renderings if isinstance(unit, Release) and unit.label in installed]:
            del renderings[unit]
        workspace = cls(tree, context, renderings, renderings, named)
        if not (workspace.objects or workspace.violations or may_be_empty):
            where = ", ".join(unit.label for unit in renderings) or tree.root
            left_out = "".join(f". Not rendered: {layer}" for layer in workspace.unchecked)
            raise InputError(f"there are no Kubernetes manifests in {where}{left_out}")
        if len(workspace.objects) > MAX_OBJECTS:
            raise InputError(f"the sources hold over {MAX_OBJECTS:,} objects, which is the limit. Name fewer")
        return workspace

    @cached_property
    def objects(self) -> tuple[Resource, ...]:
        return tuple(resource for rendering in self._renderings.values() for resource in rendering.objects)

    @cached_property
    def environments(self) -> list[list[Resource]]:
        """The objects in as few groups as keep apart the sources that have an object of the same name."""
        groups: list[tuple[set[Ref], list[Resource]]] = [(set(), [])]
        for rendering in self._renderings.values():
            refs = {resource.ref for resource in rendering.objects}
            if not (group := next((group for group in groups if refs.isdisjoint(group[0])), None)):
                groups.append(group := (set(), []))
            group[0].update(refs)
            group[1].extend(rendering.objects)
        return [objects for _, objects in groups]

    @cached_property
    def violations(self) -> tuple[Violation, ...]:
        return tuple(dict.fromkeys(v for rendering in self._renderings.values() for v in rendering.violations))

    @cached_property
    def files(self) -> tuple[str, ...]:
        """The files of the sources, but for a chart's own."""
        return tuple(dict.fromkeys(file for rendering in self._renderings.values() for file in rendering.files))

    @property
    def changed_files(self) -> tuple[str, ...]:
        return tuple(sorted(self._tree.changes))

    @cached_property
    def unchecked(self) -> tuple[Unchecked, ...]:
        """All that is in the sources, or shapes their objects on the cluster, and could not be rendered."""
        found = [each for rendering in self._renderings.values() for each in rendering.unchecked]
        return tuple(dict.fromkeys((*found, *passed_over(self._context, self._named, self._opened.values()))))

    @cached_property
    def unresolved_layers(self) -> tuple[str, ...]:
        """What is unchecked in the renderings. Once there are edits, only what may bear on them."""
        layers = []
        for unit, rendering in self._renderings.items():
            before = self._opened.get(unit, Rendering())
            old, new = ({resource.ref: resource for resource in each.objects} for each in (before, rendering))
            changed = {ref for ref in {*old, *new} if old.get(ref) != new.get(ref)}
            # An edit that shows in no object may be to the values of what did not render.
            is_unseen = not changed and any(map(rendering.reads, self._tree.changes))
            for layer in rendering.unchecked:
                if is_unseen or not self._tree.changes or changed & (changed if layer.refs is None else layer.refs):
                    layers.append(str(layer))
        layers += [f"{file}: it is changed, and is in none of the sources" for file in self.unrendered_changes]
        return tuple(dict.fromkeys(layers))

    @property
    def unrendered_changes(self) -> tuple[str, ...]:
        """The changed files that no source reads, so that no check of the objects says anything about them."""
        renderings = (*self._renderings.values(), *self._opened.values())
        return tuple(file for file in self.changed_files if not any(each.reads(file) for each in renderings))

    @cached_property
    def original(self) -> "Workspace":
        """Without the edits."""
        return replace(self, _tree=replace(self._tree, changes={}), _renderings=self._opened)

    @cached_property
    def repo_files(self) -> tuple[str, ...]:
        """Every text file under the root that Git does not ignore, and the sources in any case."""
        tree = self._tree
        own = (file for file in (*self.files, *tree.inline, *tree.changes) if is_text_file(tree, file))
        return tuple(sorted({*filter(tree.is_file, _visible(self._context)), *own}))

    @property
    def fetched_files(self) -> tuple[str, ...]:
        """The text files of pulled and packed charts, as `chart:NAME-VERSION/PATH`. They can only be read."""
        return tuple(self._fetched)

    @cached_property
    def _fetched(self) -> dict[str, bytes]:
        return fetched_files(self._tree, (chart for each in self._renderings.values() for chart in each.charts))

    def as_written(self) -> "Workspace":
        """The manifests of the sources that failed to render, each read alone."""
        failed = (each for each in self._renderings.values() if each.violations and not each.objects)
        units = [ManifestFile(file, self._context.namespace) for each in failed for file in each.files if is_yaml(file)]
        return self._of(units, self._context, may_be_empty=True)

    def definitions_of(self, kinds: Sequence[tuple[str, str]]) -> list[Resource]:
        """The CustomResourceDefinitions anywhere under the root that serve one of these (apiVersion, kind)."""
        return list(definitions_in(self._context, kinds)) if kinds else []

    def read(self, file: str) -> str:
        """`text`, for a path that is not trusted: only `repo_files` and `fetched_files` are given."""
        if file in self._fetched:
            return decode(self._fetched[file], file)
        if (real := self._tree.resolve(file)) not in self.repo_files:
            raise InputError(f"{file} is not a text file of the repo, or Git ignores it")
        return self._tree.text(real)

    def chart_file(self, file: str) -> ChartFile | None:
        """None if the file is in no chart."""
        return chart_file(self.original._tree, file if file in self._fetched else self._tree.resolve(file))

    def text(self, file: str) -> str:
        """With plain line feeds and no byte order mark, whatever the file has."""
        return self._tree.text(self._tree.resolve(file))

    def locate(self, ref: Ref, path: FieldPath = ()) -> Location | None:
        for unit, index, resource in self._holders(ref):
            return unit.trace(self._tree, index, resource).locate(path)
        return None

    def rendered(self, ref: Ref) -> Resource | None:
        return next((resource for _, _, resource in self._holders(ref)), None)

    def source_of(self, ref: Ref) -> str:
        """The file, overlay or chart with its values that renders an object. Empty if none does."""
        return next((unit.label for unit, _, _ in self._holders(ref)), "")

    def sources_of(self, ref: Ref) -> list[str]:
        """The files behind a rendered object, the most specific layer first. `read` gives each."""
        holders = find(self._renderings, ref)
        files = (file for unit, at, found in holders for file in unit.trace(self._tree, at, found).files())
        return list(dict.fromkeys(files))

    def ignored_values(self) -> tuple[IgnoredValue, ...]:
        return tuple(value for unit in self._renderings for value in unit.ignored_values(self._tree))

    def overrides(self) -> tuple[Override, ...]:
        return tuple(override for unit in self._renderings for override in unit.overrides(self._tree))

    def other_environments_changed(self) -> tuple[str, ...]:
        return tuple(changed_environments(self._context, self._tree, self._renderings))

    def apply(self, edits: Sequence[Edit]) -> "Workspace":
        workspace = self
        for position, edit in enumerate(edits):
            try:
                workspace = workspace._with(workspace._editor.edited(edit))
            except InputError as error:
                raise EditError(str(error)) from error
            workspace._editor.check_indexes(edit, edits[position + 1 :])
        if any(isinstance(edit.target, FileText) for edit in edits):
            return workspace
        return workspace._with(workspace._tree.with_anchors_of(self._tree))

    def with_texts(self, changes: Mapping[str, str | None]) -> "Workspace":
        """Whole new text for any files under the root, new ones too. None deletes a file."""
        tree = self._tree
        try:
            for path, text in changes.items():
                file = self._editable(tree, path)
                if text is None and not tree.is_file(file):
                    raise EditError(f"there is no file {path} to delete")
                tree = tree.with_text(file, text)
            return self._with(tree)
        except InputError as error:
            raise EditError(str(error)) from error

    def with_source(self, source: Source) -> "Workspace":
        """As if this had been opened too: it is in `original`, and makes no diff. The edits so far stay."""
        tree = self.original._tree
        if isinstance(source, InlineSource):
            file = tree.resolve(source.path)
            if tree.is_file(file) or self._tree.is_file(file):
                raise InputError(f"there is already a file {file}")
            tree = replace(tree, inline={**tree.inline, file: source.content.encode(errors="replace")})
            units: Sequence[Unit] = [ManifestFile(file, self._context.namespace, named=True)]
        else:
            units = units_of([source], self._context)
        labels = {unit.label for unit in self._opened}
        opened = self._opened | {unit: unit.render(tree) for unit in units if unit.label not in labels}
        unedited = replace(self, _tree=tree, _renderings=opened, _opened=opened)
        return unedited._with(replace(tree, changes=self._tree.changes))

    def patch(self) -> str:
        """For `git apply`. It is `diff`, unless a file is not UTF-8."""
        tree = self._tree
        return "".join(file_patch(file, tree.original(file), tree.changes[file]) for file in self.changed_files)

    def diff(self) -> str:
        """For reading and redacting."""
        tree = self._tree
        return "".join(file_diff(file, tree.original(file), tree.changes[file]) for file in self.changed_files)

    def write(self) -> None:
        save(self._tree, self._context.cache.lock("write"))

    @property
    def _editor(self) -> Editor:
        return Editor(self._tree, self._renderings, self.files, self._context.namespace)

    def _editable(self, tree: Tree, path: str) -> str:
        file = tree.resolve(path)
        if file != joined(".", path):
            raise EditError(f"{path} is absolute or leads through a link; name the file itself, {file}")
        if ".git" in file.casefold().split("/") or file.startswith(FETCHED) or not file.isprintable():
            raise EditError(f"{path!r} is not a file that may be edited")
        if tree.is_folder(file) or any(map(tree.is_file, folders_above(file))):
            raise EditError(f"{path} is a folder, or lies under a file")
        if tree.original(file) is not None and file not in self.original.repo_files:
            raise EditError(f"{path} is not a text file of the repo, or Git ignores it")
        return file

    def _with(self, tree: Tree) -> "Workspace":
        old, new = self._tree.changes, tree.changes
        touched = [file for file in {*old, *new} if old.get(file, ABSENT) != new.get(file, ABSENT)]
        # A file that comes or goes may be one that a pattern or a convention names.
        is_reshaped = any(tree.is_file(file) != self._tree.is_file(file) for file in touched)
        renderings = {
            unit: unit.render(tree) if is_reshaped or any(map(rendering.reads, touched)) else rendering
            for unit, rendering in self._renderings.items()
            if unit in self._opened
        }
        renderings |= {unit: unit.render(tree) for unit in list(self._joining(tree, renderings))}
        return replace(self, _tree=tree, _renderings=renderings)

    def _joining(self, tree: Tree, renderings: Mapping[Unit, Rendering]) -> Iterator[Unit]:
        """The new manifests that lie beside a plain one of the sources, or in a folder that was named."""
        hosts = (unit.host if isinstance(unit, Delivery) else unit for unit in renderings)
        beside = {folder_of(host.name) for host in hosts if isinstance(host, ManifestFile)}
        for file in sorted(tree.changes):
            if is_yaml(file) and tree.original(file) is None and not any(r.reads(file) for r in renderings.values()):
                is_in_folder = is_loose(tree, file) and is_inside(file, *self._named)
                unit = Delivery(ManifestFile(file, self._context.namespace), self._context)
                if (is_in_folder or folder_of(file) in beside) and unit.render(tree) != Rendering(files=(file,)):
                    yield unit

    def _holders(self, ref: Ref) -> list[tuple[Unit, int, Resource]]:
        """Several environments may have an object of one name. A ref that was taken from one of them means that one."""
        return [self._by_identity[id(ref)]] if id(ref) in self._by_identity else find(self._renderings, ref)

    @cached_property
    def _by_identity(self) -> dict[int, tuple[Unit, int, Resource]]:
        objects = ((unit, *each) for unit, found in self._renderings.items() for each in enumerate(found.objects))
        return {id(resource.ref): (unit, index, resource) for unit, index, resource in objects}


@functools.lru_cache(maxsize=4)
def _visible(context: Context) -> tuple[str, ...]:
    return tuple(visible_files(context.opened))
