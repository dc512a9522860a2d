"""A manifest or overlay as a controller deploys it, with the Applications and releases that its objects declare."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.argo import Application, Expansion, is_argo
from lads._sources.changes import Step, holds, near_changes, same, steps_between
from lads._sources.controllers import Deployer, chosen, deployed, deployers
from lads._sources.flux import is_flux, release_of
from lads._sources.gitops import Declared, Repository
from lads._sources.helm_release import (
    ignored_in_files,
    known_keys,
    layers_in,
    located_in_files,
    unread,
    with_own_values,
)
from lads._sources.helm_tracing import Guesser, values_for
from lads._sources.tree import Tree, folder_of
from lads._sources.units import Change, IgnoredValue, ManifestFile, Override, Rendering, Setting, Unchecked, Unit
from lads._values.edits import Edit, ObjectField, edited
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Location, Resource, dotted, lookup, starts_with
from lads._values.results import Violation


@dataclass(frozen=True)
class _Owner:
    """An Application or HelmRelease, written at `prefix` of the host's object at `index`."""

    index: int
    resource: Resource
    prefix: FieldPath = ()
    overrides: tuple[tuple[FieldPath, str], ...] = ()
    inputs: tuple[str, ...] = ()

    def override_of(self, tree: Tree, path: FieldPath) -> tuple[str, FieldPath] | None:
        for place, file in reversed(self.overrides):
            if starts_with(path, place) and holds(layers_in(tree, file)[0], inner := path[len(place) :]):
                return file, inner
        return None


@dataclass(frozen=True)
class _Member:
    """The object at `index` of a release or, with no release, an Application that a set makes."""

    owner: _Owner
    declared: Declared | None = None
    index: int = 0


class _Plan:
    """`written` is what the host renders. `members` go with the objects of `whole` that come after those."""

    def __init__(self, delivery: "Delivery", tree: Tree) -> None:
        self.written = delivery.host.render(tree)
        self.deployers = delivery.deployers(tree)
        self.hosted = self.whole = deployed(self.written, self.deployers)
        self.members: list[_Member] = []
        self.releases: list[tuple[_Owner, Declared]] = []
        self._repository = Repository(delivery.setting, tree, delivery.label)
        for index, resource in enumerate(self.hosted.objects):
            try:
                self._add(index, resource)
            except InputError as error:
                self._doubt(resource, [str(error)])

    def _add(self, index: int, resource: Resource) -> None:
        if is_flux(resource, "HelmRelease"):
            self._add_release(_Owner(index, resource), release_of(self._repository, resource, self.hosted.objects))
        elif is_argo(resource, "Application"):
            self._add_application(_Owner(index, resource))
        elif is_argo(resource, "ApplicationSet"):
            expansion = Expansion(self._repository, resource)
            self._doubt(resource, expansion.gaps)
            for made in expansion.applications:
                owner = _Owner(index, made, ("spec", "template"), inputs=tuple(expansion.inputs))
                self.members.append(_Member(owner))
                self.whole += Rendering((made,), inputs=owner.inputs)
                self._add_application(owner)

    def _add_application(self, owner: _Owner) -> None:
        application = Application(self._repository, owner.resource)
        owner = replace(owner, resource=application.resource, overrides=tuple(application.overrides))
        self.whole += Rendering(files=tuple(file for _, file in owner.overrides))
        for declared in application.releases():
            self._add_release(owner, declared)

    def _add_release(self, owner: _Owner, declared: Declared) -> None:
        self.releases.append((owner, declared))
        rendered = declared.install.render() if declared.install else None
        objects, violations = rendered.objects if rendered else (), declared.violations
        doubts = [*declared.doubts, *([rendered.doubt] if rendered and rendered.doubt else ())]
        is_partial = any(
            owner.resource.ref in each.refs for each in self.hosted.unchecked if each.partial and each.refs
        )
        if rendered and rendered.complaint:
            # With a layer missing, sound values may fail too.
            if doubts or is_partial:
                doubts.append(f"its chart did not render: {rendered.complaint}")
            else:
                violations = [Violation("render-failed", rendered.complaint, owner.resource.ref, declared.values_path)]
        if is_partial and objects:
            doubts.append("its values hold variables that are not known")
        self.members += [_Member(owner, declared, index) for index in range(len(objects))]
        charts = (declared.chart,) if declared.chart else ()
        self.whole += Rendering(objects, tuple(declared.files), tuple(violations), (), charts, tuple(declared.inputs))
        self._doubt(owner.resource, doubts, objects, self.hosted.objects[owner.index], partial=is_partial)

    def _doubt(
        self,
        owner: Resource,
        doubts: Iterable[str],
        objects: Iterable[Resource] = (),
        *more: Resource,
        partial: bool = False,
    ) -> None:
        refs = frozenset(resource.ref for resource in (owner, *objects, *more))
        near = self._repository.near
        unchecked = (Unchecked(str(owner.ref), why, near, refs, partial) for why in dict.fromkeys(doubts))
        self.whole += Rendering(unchecked=tuple(unchecked))

    def member(self, index: int) -> _Member | None:
        return self.members[index - len(self.hosted.objects)] if index >= len(self.hosted.objects) else None


_plan = functools.lru_cache(maxsize=256)(_Plan)


@dataclass(frozen=True)
class Delivery(Unit):
    """The host's objects come first. An edit to one of a release's becomes an edit to the release's values."""

    host: Unit
    setting: Setting

    @property
    def label(self) -> str:
        return self.host.label

    def deployers(self, tree: Tree) -> list[Deployer]:
        if self.label in tree.inline or tree.sealed:
            return []
        is_plain = isinstance(self.host, ManifestFile)
        return chosen(
            self.setting, deployers(self.setting, tree, folder_of(self.label) if is_plain else self.label, is_plain)
        )

    def render(self, tree: Tree) -> Rendering:
        plan = _plan(self, tree)

        def placed(violation: Violation) -> Violation:
            owner = next((owner for owner, _ in plan.releases if owner.resource.ref == violation.ref), None)
            return replace(violation, location=self._locate_in(tree, owner, violation.path)) if owner else violation

        return replace(plan.whole, violations=tuple(map(placed, plan.whole.violations)))

    def releases(self, tree: Tree) -> Iterator[tuple[str, tuple[Resource, ...], set[str]]]:
        """Each release's owner, its objects, and what it is made from, which another may share."""
        for owner, declared in _plan(self, tree).releases:
            if declared.install:
                made_from = {
                    *declared.inputs,
                    *declared.install.chart.folders,
                    *(self.host.render(tree).files if owner.prefix else ()),
                }
                yield str(owner.resource.ref), declared.install.render().objects, made_from

    def locate(self, tree: Tree, index: int, resource: Resource, path: FieldPath) -> Location | None:
        plan = _plan(self, tree)
        if not (member := plan.member(index)):
            return self.host.locate(tree, index, plan.written.objects[index], path)
        if not ((declared := member.declared) and (install := declared.install)):
            return self._locate_in(tree, member.owner, path)
        guesser = Guesser(install.chart, install.values, resource, install.render().templates[member.index])
        key = (guesser.likely_key(path) if path else None) or ()
        place = declared.place_of(key)
        is_in_files = key and (place is None or not holds(install.own, key))
        if is_in_files and (location := located_in_files(tree, declared.inputs, key)):
            return location
        return self._locate_in(tree, member.owner, place or declared.values_path)

    def _locate_in(self, tree: Tree, owner: _Owner, path: FieldPath) -> Location | None:
        if override := owner.override_of(tree, path):
            return tree.documents(override[0])[0].locate(override[1])
        return self.host.locate(
            tree, owner.index, _plan(self, tree).written.objects[owner.index], (*owner.prefix, *path)
        )

    def changed(self, tree: Tree, change: Change) -> Tree:
        if not (member := _plan(self, tree).member(change.index)):
            return self._host_changed(tree, change)
        if not ((declared := member.declared) and (install := declared.install)):
            return self._owner_changed(tree, member.owner, change.wanted)
        own = values_for(install, member.index, change.wanted)
        body, in_file = declared.spread(install.own, own)
        result = self._owner_changed(tree, member.owner, body)
        if declared.files and not same(in_file, declared.below[-1]):
            result = with_own_values(result, declared.files, declared.below[-1], in_file)
        after = _plan(self, result).members[change.index - len(_plan(self, tree).hosted.objects) :][:1]
        again = after[0].declared.install if after and after[0].declared else None
        if not again or again.render() != install.with_own(own).render():
            raise EditError(f"the values of {declared.owner.ref} cannot be made to say that")
        return result

    def _owner_changed(self, tree: Tree, owner: _Owner, wanted: Json) -> Tree:
        resource = _plan(self, tree).hosted.objects[owner.index]
        body, result = resource.body, tree
        for step in steps_between(owner.resource.body, wanted):
            place = (*owner.prefix, *step.path)
            if override := owner.override_of(tree, step.path):
                file, inner = override
                result = result.with_data(file, 0, step.at(inner).done_to(layers_in(result, file)[0]))
            elif step.old is ABSENT or same(lookup(resource.body, place, ABSENT), step.old):
                body = step.at(place).done_to(body)
            else:
                where = ", ".join((*owner.inputs[:5], self.label))
                raise EditError(f"a generator of {resource.ref} sets {dotted(step.path)}; edit its text in {where}")
        if same(body, resource.body):
            return result
        edit = Edit("set", ObjectField(resource.ref, ("spec",)), body["spec"])
        return self._host_changed(result, Change(owner.index, resource, ("spec",), edit, body))

    def _host_changed(self, tree: Tree, change: Change) -> Tree:
        """The change as it is before a controller's substitutions, which stay."""
        plan, edit = _plan(self, tree), change.edit
        written = plan.written.objects[change.index]
        if written.body is change.resource.body or edit.op not in ("set", "replace"):
            wanted = change.wanted if written.body is change.resource.body else edited(written.body, change.path, edit)
        else:
            wanted = written.body
            for step in steps_between(change.resource.body, change.wanted):
                wanted = _before_substitution(plan.deployers[0], lookup(written.body, step.path), step).done_to(wanted)
            edit = Edit("set", edit.target, lookup(wanted, change.path))
        return self.host.checked_change(tree, Change(change.index, written, change.path, edit, wanted))

    def created(self, tree: Tree, resource: Resource) -> Tree:
        return self.host.created(tree, resource)

    def deleted(self, tree: Tree, index: int, resource: Resource) -> Tree:
        plan = _plan(self, tree)
        if plan.member(index):
            return Unit.deleted(self, tree, index, resource)
        return self.host.deleted(tree, index, plan.written.objects[index])

    def files_behind(self, tree: Tree, index: int, resource: Resource) -> Iterable[str]:
        plan = _plan(self, tree)
        member = plan.member(index)
        index = member.owner.index if member else index
        written = plan.written.objects[index]
        own = list(self.host.files_behind(tree, index, written))
        own += plan.deployers[0].files if written.body is not plan.hosted.objects[index].body else ()
        if not member:
            values = (each.inputs[::-1] for owner, each in plan.releases if owner.index == index and not owner.prefix)
            return [*own, *(file for files in values for file in files)]
        own = [*(file for _, file in member.owner.overrides[::-1]), *own, *member.owner.inputs[:5]]
        if not ((declared := member.declared) and (install := declared.install)):
            return own
        values_files = declared.inputs[::-1]
        chart = install.chart.files_behind(tree, install.render().templates[member.index])
        return [*own, *values_files, *chart] if declared.inline or declared.setters else [*values_files, *own, *chart]

    def overrides(self, tree: Tree) -> Iterator[Override]:
        plan = _plan(self, tree)
        refs = {old.ref: new.ref for old, new in zip(plan.written.objects, plan.hosted.objects, strict=True)}
        return (replace(override, ref=refs[override.ref]) for override in self.host.overrides(tree))

    def ignored_values(self, tree: Tree) -> Iterator[IgnoredValue]:
        plan = _plan(self, tree)
        for owner, declared in plan.releases:
            if not (install := declared.install) or install.render().complaint:
                continue
            yield from ignored_in_files(tree, declared.files, install)
            inline = declared.owner.map(*declared.values_path)
            for key in unread(install, inline):
                path = (*owner.prefix, *declared.values_path, *key)
                field = self.host.source_field(tree, owner.index, plan.written.objects[owner.index], path)
                is_own = not owner.override_of(tree, (*declared.values_path, *key))
                if field and is_own and (location := self._locate_in(tree, owner, (*declared.values_path, *key))):
                    yield IgnoredValue(field, lookup(inline, key), location, known_keys(install))


def _before_substitution(deployer: Deployer, written: Any, step: Step) -> Step:
    if step.old is ABSENT or step.new is ABSENT or same(written, step.old):
        return step
    if deployer.variables and isinstance(written, str):
        for text in near_changes(written, str(step.old), str(step.new)):
            if same(deployer.variables.value_of(text, set()), step.new):
                return Step(step.path, written, text)
    raise EditError(f"{deployer.resource.ref} sets {dotted(step.path)}; edit its text in {', '.join(deployer.files)}")
