"""Searching the repo: for the sources of live objects, their CRDs, and the other environments that an edit reaches."""

import contextlib
import fnmatch
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lads._kube.schemas import custom_kinds
from lads._sources.changes import identity
from lads._sources.controllers import deployers
from lads._sources.delivery import Delivery
from lads._sources.gitops import controller_files
from lads._sources.helm_release import Release, values_files_for
from lads._sources.kustomize_overlay import Overlay, stacks_under_root
from lads._sources.kustomize_patches import counterpart, origins_of
from lads._sources.loader import INSTALLERS, RELEASE_NAME, units_among
from lads._sources.tree import Tree, folder_of, is_yaml
from lads._sources.units import Context, ManifestFile, Rendering, Unit, rendered_objects
from lads._values.errors import InputError
from lads._values.objects import Ref, Resource, leaves, lookup

_Objects = dict[Ref, Resource]


def sources_of(wanted: Sequence[Resource], context: Context, guessed: bool) -> list[Unit]:
    """For each object, the source whose rendering is nearest to what is live. Objects in no source are passed over."""
    live = {identity(resource.ref): resource for resource in wanted}
    renderings: dict[Unit, Rendering] = {}
    for unit in _candidates(wanted, context):
        with contextlib.suppress(InputError):
            renderings[unit] = unit.render(context.opened)
    rendered = {unit: {identity(found.ref): found for found in renderings[unit].objects} for unit in renderings}
    if guessed and not any(live.keys() & objects.keys() for objects in rendered.values()):
        named = {(ref.kind, ref.name): resource for ref, resource in live.items()}
        refs = (ref for objects in rendered.values() for ref in objects)
        live = {ref: named[ref.kind, ref.name] for ref in refs if (ref.kind, ref.name) in named}
    nearest = {ref: _nearest(rendered, live, ref) for ref in live}
    if not any(nearest.values()):
        main = _main(wanted)
        nearest = {main.ref: [unit for unit in renderings if _may_hide(renderings[unit], main, context)]}
        if not (nearest[main.ref] or guessed):
            raise InputError(
                f"nothing under {context.opened.root} renders {main.ref} in the namespace "
                f"{main.ref.namespace or context.namespace}. Name its source under 'manifests', "
                "or check --repo and -n"
            )
    chosen: list[Unit] = []
    # An object that many environments have alike is settled by one that they have differently.
    for ref, units in sorted(nearest.items(), key=lambda pair: len(pair[1])):
        if not any(ref in rendered[unit] for unit in chosen):
            if len(units) > 1 and not guessed:
                choices = "; ".join(unit.label for unit in units)
                hint = "" if live.get(ref, wanted[0]).body else ", or give --live so that the running object can tell"
                raise InputError(f"{ref} could come from any of: {choices}. Name one under 'manifests'{hint}")
            chosen += units
    return chosen + list(_neighbours(chosen, rendered, context))


def definitions_in(context: Context, kinds: Sequence[tuple[str, str]]) -> Iterator[Resource]:
    """Definitions are large, so only the files that name one of the kinds are parsed."""
    tree, names = context.opened, "|".join(re.escape(kind) for _, kind in kinds)
    naming = re.compile(rf"""kind["']?: *["']?({names})\b""")
    for file in filter(is_yaml, context.all_files):
        with contextlib.suppress(InputError):
            if tree.mentions(file, ["openAPIV3Schema"]) and naming.search(text := tree.text(tree.resolve(file))):
                crds = (each for each, _ in rendered_objects(text, "") if each.kind == "CustomResourceDefinition")
                yield from (crd for crd in crds if any(name in kinds for name, _ in custom_kinds(crd)))


def _nearest(rendered: dict[Unit, _Objects], live: _Objects, ref: Ref) -> list[Unit]:
    ranks = {unit: _rank(unit, objects, live, ref) for unit, objects in rendered.items() if ref in objects}
    return [unit for unit, rank in ranks.items() if rank == min(ranks.values())]


def _main(wanted: Sequence[Resource]) -> Resource:
    """The first workload that no other object made."""
    return min(wanted, key=lambda found: (found.kind in ("Pod", "ReplicaSet"), found.template_path is None))


def _may_hide(rendering: Rendering, resource: Resource, context: Context) -> bool:
    """The source may be a file that no longer parses."""
    broken = (found.location for found in rendering.violations if found.code == "yaml-syntax")
    texts = (context.opened.text(place.file) for place in broken if place)
    return any(resource.kind in text and resource.name in text for text in texts)


def _candidates(wanted: Sequence[Resource], context: Context) -> Iterator[Unit]:
    names = (lookup(r.body, ("metadata", "annotations", "meta.helm.sh/release-name")) for r in wanted)
    labels = (r.labels.get(key) for key in ("app.kubernetes.io/instance", "release") for r in wanted)
    releases = [name for name in (*names, *labels) if isinstance(name, str) and RELEASE_NAME.fullmatch(name)]
    for unit in units_among(context.all_files, context, strict=False):
        if isinstance(unit, Release):
            with contextlib.suppress(InputError):
                choices = [(), *((file,) for file in values_files_for(context, unit.chart))]
                for name in dict.fromkeys(releases or [_main(wanted).name]):
                    yield from (replace(unit, name=name, values=values) for values in choices)
        elif isinstance(unit, ManifestFile):
            yield Delivery(unit, context)
    for stack in stacks_under_root(context):
        # Only an overlay that might hold one of the objects is worth a run of Kustomize.
        may_hold = any(
            origin.kind in INSTALLERS
            or "${" in origin.names[0]
            or any(origin.kind == resource.kind and origin.names[0] in resource.name for resource in wanted)
            for origin in origins_of(stack)
        )
        if (may_hold or stack.left_out or stack.lenient()[1]) and not stack.top.is_component:
            yield Delivery(Overlay(stack.top.folder, context), context)


def _rank(unit: Unit, objects: _Objects, live: _Objects, ref: Ref) -> tuple[int, ...]:
    """Lower is nearer. Only what the source says is compared, since the cluster adds defaults."""
    agreeing, differing = 0, dict.fromkeys(live, 0)
    # An object that is known only by its name is as near to one source as to another.
    for key in (key for key in objects.keys() & live.keys() if live[key].body):
        body = objects[key].body
        for path, value in leaves(body):
            place = counterpart(body, path, live[key].body)
            if value in (None, {}, []) or (key.kind == "Secret" and path[0] != "metadata"):
                continue
            agrees = place is not None and str(lookup(live[key].body, place)) == str(value)
            agreeing += agrees
            differing[key] += not agrees
    is_placed = bool(objects[ref].get("metadata", "namespace")) or not _is_written_in(unit, ref)
    return not is_placed, differing[ref], sum(differing.values()), -agreeing, isinstance(unit, Release), _is_base(unit)


def _is_written_in(unit: Unit, ref: Ref) -> bool:
    """Else a chart renders it, into the release's namespace whether it says so or not."""
    hosted = unit.host.render(unit.context.opened).objects if isinstance(unit, Delivery) else ()
    return any(identity(resource.ref) == ref for resource in hosted)


def _is_base(unit: Unit) -> bool:
    stacks = stacks_under_root(unit.context) if isinstance(unit, Delivery) else ()
    return any(layer.folder == unit.label for stack in stacks for layer in stack.layers[1:])


def _is_manifest(unit: Unit) -> bool:
    return isinstance(unit, Delivery) and isinstance(unit.host, ManifestFile)


def _neighbours(chosen: Sequence[Unit], rendered: dict[Unit, _Objects], context: Context) -> Iterator[Unit]:
    """The manifests beside a chosen one, unless they are another version of it or for another namespace."""
    folders = {folder_of(unit.label) for unit in chosen if _is_manifest(unit)}
    taken = {ref for unit in chosen for ref in rendered[unit]}
    namespaces = {"", context.namespace, *(ref.namespace for ref in taken)}
    for unit, objects in rendered.items():
        is_near = _is_manifest(unit) and folder_of(unit.label) in folders and unit not in chosen
        if is_near and not taken & objects.keys() and all(ref.namespace in namespaces for ref in objects):
            taken |= objects.keys()
            yield unit


def changed_environments(context: Context, tree: Tree, own: Mapping[Unit, Rendering]) -> Iterator[str]:
    """Where a changed file feeds several of the opened sources, nothing says which was meant, so all are listed."""
    labels = {unit.label for unit in own}
    candidates = [other for other in _others(context, tree, own) if other.label not in labels]
    for file in tree.changes:
        readers = [unit for unit, rendering in own.items() if rendering.reads(file)]
        candidates += readers if len(readers) > 1 else []
    for label, unit in {unit.label: unit for unit in candidates}.items():
        with contextlib.suppress(InputError):
            if unit.render(context.opened).objects != unit.render(tree).objects:
                yield label
    for unit in own:
        if isinstance(unit, Delivery) and any(map(own[unit].reads, tree.changes)):
            yield from _releases_changed_together(unit, tree)


def _releases_changed_together(unit: Delivery, tree: Tree) -> list[str]:
    """Such as the Applications of one set, which share a template and often a values file."""
    before = {name: objects for name, objects, _ in unit.releases(unit.context.opened)}
    changed = {name: inputs for name, objects, inputs in unit.releases(tree) if objects != before.get(name, objects)}
    shared = Counter(path for inputs in changed.values() for path in inputs if tree.touches([path]))
    return [name for name, inputs in changed.items() if any(shared[path] > 1 for path in inputs)]


def _others(context: Context, tree: Tree, own: Mapping[Unit, Rendering]) -> Iterator[Unit]:
    if not tree.changes.keys() - tree.inline.keys():
        return
    stacks = stacks_under_root(context)
    included = {layer.file for stack in stacks for layer in stack.layers if layer is not stack.top}
    for stack in stacks:
        top = stack.top
        deployed_by = deployers(context, context.opened, top.folder)
        reads_a_change = stack.files.keys() & tree.changes.keys() and not top.is_component
        if reads_a_change and (top.file not in included or deployed_by):
            yield Overlay(top.folder, context)
        elif any(each.variables and tree.touches(each.files) for each in deployed_by):
            yield Delivery(Overlay(top.folder, context), context)
    for unit in own:
        yield from unit.other_environments(tree)
    opened = {file for rendering in own.values() for file in rendering.files}
    for file, objects in controller_files(context, context.opened).items():
        if file not in opened and any(_may_read_a_change(resource, tree) for resource in objects):
            yield Delivery(ManifestFile(file, context.namespace), context)


def _may_read_a_change(resource: Resource, tree: Tree) -> bool:
    """It names a changed file as values, or a folder above one as its chart."""
    names = {part for file in tree.changes for part in file.split("/")}
    keys = {"valueFiles", "valuesFiles", "chart", "path"}
    named = (posixpath.basename(str(value).rstrip("/")) for path, value in leaves(resource.body) if keys & {*path})
    return any(fnmatch.filter(names, re.sub(r"\{\{.*\}\}|\$\{?\w+\}?", "*", name)) for name in named)
