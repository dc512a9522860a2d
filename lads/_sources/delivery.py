"""A manifest or overlay as a controller deploys it, with the Applications and releases that its objects declare."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.argo import Application, Expansion, is_argo
from lads._sources.changes import DiffStep, holds, near_changes, same, steps_between
from lads._sources.controllers import Deployer, chosen, deployed, deployers
from lads._sources.flux import is_flux, release_of
from lads._sources.gitops import DeclaredRelease, Repository
from lads._sources.helm_release import (
    ignored_in_files,
    known_keys,
    located_in_files,
    unread,
    with_own_values,
)
from lads._sources.helm_rendering import HelmOutput, Install
from lads._sources.helm_tracing import ValueGuesser, values_for
from lads._sources.tree import Tree, folder_of
from lads._sources.units import Context, IgnoredValue, ManifestFile, Override, Rendering, Trace, Unchecked, Unit
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, dotted, lookup, starts_with


@dataclass(frozen=True)
class Delivery(Unit):
    """The host's objects come first. An edit to one of a release's becomes an edit to the release's values."""

    host: Unit
    context: Context

    @property
    def label(self) -> str:
        return self.host.label

    def deployers(self, tree: Tree) -> list[Deployer]:
        if self.label in tree.inline or tree.sealed:
            return []
        is_plain = isinstance(self.host, ManifestFile)
        found = deployers(self.context, tree, folder_of(self.label) if is_plain else self.label, is_plain)
        return chosen(self.context, found)

    def render(self, tree: Tree) -> Rendering:
        return _plan(self, tree).whole

    def trace(self, tree: Tree, index: int, resource: Resource) -> Trace:
        return _plan(self, tree).traces[index]

    def created(self, tree: Tree, resource: Resource) -> Tree:
        return self.host.created(tree, resource)

    def releases(self, tree: Tree) -> Iterator[tuple[str, tuple[Resource, ...], set[str]]]:
        """Each release's owner, its objects, and what it is made from, which another may share."""
        plan = _plan(self, tree)
        for owner, declared, install in plan.releases:
            made_from = {*declared.inputs, *install.chart.folders, *(plan.written.files if owner.prefix else ())}
            yield str(owner.resource.ref), install.render().objects, made_from

    def overrides(self, tree: Tree) -> Iterator[Override]:
        plan = _plan(self, tree)
        refs = {old.ref: new.ref for old, new in zip(plan.written.objects, plan.hosted.objects, strict=True)}
        return (replace(override, ref=refs[override.ref]) for override in self.host.overrides(tree))

    def ignored_values(self, tree: Tree) -> Iterator[IgnoredValue]:
        for owner, declared, install in _plan(self, tree).releases:
            if install.render().complaint:
                continue
            yield from ignored_in_files(tree, declared.files, install)
            inline = declared.owner.map(*declared.values_path)
            for key in unread(install, inline):
                path = (*declared.values_path, *key)
                if (field := owner.field(path)) and (location := owner.locate(path)):
                    yield IgnoredValue(field, lookup(inline, key), location, known_keys(install))


class _DeliveryRendering:
    """`written` is what the host renders, and `hosted` the same as deployed. `traces` go with `whole`'s objects."""

    def __init__(self, delivery: Delivery, tree: Tree) -> None:
        self.written, by = delivery.host.render(tree), delivery.deployers(tree)
        self.hosted = self.whole = deployed(self.written, by)
        self.releases: list[tuple[_OwnerTrace, DeclaredRelease, Install]] = []
        self._repository = Repository(delivery.context, tree, delivery.label)
        hosts = [
            _HostTrace(tree, index, resource, delivery, delivery.host.trace(tree, index, written), by, [])
            for index, (resource, written) in enumerate(zip(self.hosted.objects, self.written.objects, strict=True))
        ]
        self.traces: list[Trace] = [*hosts]
        for host in hosts:
            try:
                self._add(_OwnerTrace(tree, host.index, host.resource, host))
            except InputError as error:
                self._doubt(host.resource, [str(error)])

    def _add(self, owner: "_OwnerTrace") -> None:
        resource = owner.resource
        if is_flux(resource, "HelmRelease"):
            self._add_release(owner, release_of(self._repository, resource, self.hosted.objects))
        elif is_argo(resource, "Application"):
            self._add_application(owner)
        elif is_argo(resource, "ApplicationSet"):
            expansion = Expansion(self._repository, resource)
            self._doubt(resource, expansion.gaps)
            for application in expansion.applications:
                made = replace(owner, resource=application, prefix=("spec", "template"), inputs=tuple(expansion.inputs))
                self.traces.append(made)
                self.whole += Rendering((application,), inputs=made.inputs)
                self._add_application(made)

    def _add_application(self, owner: "_OwnerTrace") -> None:
        application = Application(self._repository, owner.resource)
        owner = replace(owner, resource=application.resource, overrides=tuple(application.overrides))
        self.whole += Rendering(files=tuple(file for _, file in owner.overrides))
        for declared in application.releases():
            self._add_release(owner, declared)

    def _add_release(self, owner: "_OwnerTrace", declared: DeclaredRelease) -> None:
        ref, rendered = owner.resource.ref, HelmOutput()
        if not owner.prefix:
            owner.host.values_files.extend(declared.inputs[::-1])
        if install := declared.install():
            rendered = install.render()
            self.releases.append((owner, declared, install))
            for index, resource in enumerate(rendered.objects):
                self.traces.append(
                    _InstalledTrace(owner.tree, index, resource, owner, declared, install, len(self.traces))
                )
        objects, doubts = rendered.objects, [*declared.doubts, *rendered.doubts]
        is_partial = any(ref in each.refs for each in self.hosted.unchecked if each.partial and each.refs)
        # With a layer missing, sound values may fail too.
        if rendered.complaint and (doubts or is_partial):
            doubts.append(f"its chart did not render: {rendered.complaint}")
        elif rendered.complaint:
            declared.fail(rendered.complaint, declared.values_path)
        if is_partial and objects:
            doubts.append("its values hold variables that are not known")
        placed = (replace(each, location=owner.locate(each.path)) if each.ref else each for each in declared.violations)
        charts = (declared.chart,) if declared.chart else ()
        self.whole += Rendering(objects, tuple(declared.files), tuple(placed), (), charts, tuple(declared.inputs))
        self._doubt(owner.resource, doubts, *objects, owner.host.resource, partial=is_partial)

    def _doubt(self, owner: Resource, doubts: Iterable[str], *more: Resource, partial: bool = False) -> None:
        refs = frozenset(resource.ref for resource in (owner, *more))
        found = (Unchecked(str(owner.ref), why, self._repository.near, refs, partial) for why in dict.fromkeys(doubts))
        self.whole += Rendering(unchecked=tuple(found))


_plan = functools.lru_cache(maxsize=256)(_DeliveryRendering)


@dataclass(frozen=True, eq=False)
class _HostTrace(Trace):
    """An object of the host, after a controller's substitutions. `values_files` are those of its releases."""

    delivery: Delivery
    written: Trace
    by: list[Deployer]
    values_files: list[str]

    def locate(self, path: FieldPath) -> Location | None:
        return self.written.locate(path)

    def own_files(self) -> list[str]:
        is_as_written = self.written.resource.body is self.resource.body
        return [*self.written.files(), *(() if is_as_written else self.by[0].files)]

    def files(self) -> list[str]:
        return self.own_files() + self.values_files

    def deleted(self) -> Tree:
        return self.written.deleted()

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        """The edit is made as it is before the substitutions, which stay."""
        body = written = self.written.resource.body
        if written is not self.resource.body and edit.op in ("set", "replace"):
            for step in steps_between(self.resource.body, wanted):
                body = self._before_substitution(lookup(written, step.path), step).done_to(body)
            edit = Edit("set", edit.target, lookup(body, path))
        return self.written.edited(path, edit)

    def _before_substitution(self, written: Any, step: DiffStep) -> DiffStep:
        if step.old is ABSENT or step.new is ABSENT or same(written, step.old):
            return step
        by = self.by[0]
        if by.variables and isinstance(written, str):
            for text in near_changes(written, str(step.old), str(step.new)):
                if same(by.variables.value_of(text, set()), step.new):
                    return DiffStep(step.path, written, text)
        raise EditError(f"{by.resource.ref} sets {dotted(step.path)}; edit its text in {', '.join(by.files)}")


@dataclass(frozen=True, eq=False)
class _OwnerTrace(Trace):
    """An Application or HelmRelease, written at `prefix` of `host`. `inputs` are the files that its generators read."""

    host: _HostTrace
    prefix: FieldPath = ()
    overrides: tuple[tuple[FieldPath, str], ...] = ()
    inputs: tuple[str, ...] = ()

    def _override_of(self, path: FieldPath) -> tuple[str, FieldPath] | None:
        for place, file in reversed(self.overrides):
            if starts_with(path, place) and holds(self.tree.maps(file)[0], inner := path[len(place) :]):
                return file, inner
        return None

    def locate(self, path: FieldPath) -> Location | None:
        if override := self._override_of(path):
            return self.tree.documents(override[0])[0].locate(override[1])
        return self.host.locate((*self.prefix, *path))

    def field(self, path: FieldPath) -> SourceField | None:
        return None if self._override_of(path) else self.host.written.field((*self.prefix, *path))

    def files(self) -> list[str]:
        return [*(file for _, file in self.overrides[::-1]), *self.host.own_files(), *self.inputs[:5]]

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        host, tree = self.host.resource, self.tree
        body, overridden = host.body, []
        for step in steps_between(self.resource.body, wanted):
            place = (*self.prefix, *step.path)
            if override := self._override_of(step.path):
                overridden.append((override[0], step.at(override[1])))
            elif step.old is ABSENT or same(lookup(host.body, place, ABSENT), step.old):
                body = step.at(place).done_to(body)
            else:
                where = ", ".join((*self.inputs[:5], self.host.delivery.label))
                raise EditError(f"a generator of {host.ref} sets {dotted(step.path)}; edit its text in {where}")
        if not same(body, host.body):
            tree = self.host.changed(("spec",), Edit("set", ObjectField(host.ref, ("spec",)), body["spec"]), body)
        for file, step in overridden:
            tree = tree.with_data(file, 0, step.done_to(tree.maps(file)[0]))
        return tree


@dataclass(frozen=True, eq=False)
class _InstalledTrace(Trace):
    """An object of a release. `position` is its index among all the objects of the delivery."""

    owner: _OwnerTrace
    declared: DeclaredRelease
    install: Install
    position: int

    def locate(self, path: FieldPath) -> Location | None:
        key = ValueGuesser(self.install, self.index).likely_key(path) if path else ()
        place = self.declared.place_of(key)
        is_in_files = key and (place is None or not holds(self.install.own, key))
        if is_in_files and (location := located_in_files(self.tree, self.declared.inputs, key)):
            return location
        return self.owner.locate(place or self.declared.values_path)

    def files(self) -> list[str]:
        own, values = self.owner.files(), self.declared.inputs[::-1]
        layers = own + values if self.declared.inline or self.declared.setters else values + own
        return layers + self.install.files_behind(self.tree, self.index)

    def changed(self, path: FieldPath, edit: Edit, wanted: Json) -> Tree:
        declared, own = self.declared, values_for(self.install, self.index, wanted)
        body, in_file = declared.spread(self.install.own, own)
        tree = self.owner.changed(path, edit, body)
        if declared.files and not same(in_file, declared.below[-1]):
            tree = with_own_values(tree, declared.files, declared.below[-1], in_file)
        after = lookup(_plan(self.owner.host.delivery, tree).traces, (self.position,))
        if not isinstance(after, _InstalledTrace) or after.install.render() != replace(self.install, own=own).render():
            raise EditError(f"the values of {declared.owner.ref} cannot be made to say that")
        return tree
