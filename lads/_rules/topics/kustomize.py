"""Kustomize entries that miss what they were meant for, or replace more than was meant."""

import re
from collections.abc import Iterator

from lads._kube.names import is_slip
from lads._kube.pods import containers, split_image
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import whole
from lads._rules.snapshot import Failure, Snapshot
from lads._values.edits import Edit, FileText
from lads._values.findings import Candidate, Finding, Suspect, proven_if
from lads._values.objects import Resource, dotted


def merged_containers(snapshot: Snapshot, workload: Resource) -> Iterator[Candidate]:
    """A patch that calls a container by another name adds a second one, and leaves the first as it was."""
    rendered = [each for each in containers(workload) if not each.is_init]
    for layer in snapshot.documents if len(rendered) > 1 and snapshot.kustomizations else ():
        patch = Resource.of(layer.body)
        patched = containers(patch) if patch.kind == workload.kind and patch.name in workload.name else []
        others = [each for each in rendered if all(each.name != own.name for own in patched)]
        for own in (each for each in patched if not each.is_init):
            meant = [each for each in others if each.program == own.program or is_slip(each.name, own.name)]
            meant = meant or ([] if own.image else others)
            edit = Edit("set", layer.field((*own.path, "name")), meant[0].name) if len(meant) == 1 else None
            after = (
                next((item for item in snapshot.changed_by([edit]) if item.ref == workload.ref), None) if edit else None
            )
            is_the_base = workload.get("spec", "selector") and patch.get("spec", "selector")
            if edit and after and not is_the_base and len(containers(after)) < len(containers(workload)):
                origin = f"{layer.file} says {own.name}, and the container that it patches is {meant[0].name}"
                yield Candidate((edit,), origin, "likely" if own.image else "proven")


@explains(by=Clue.RENDERING)
def stray_container(failure: Failure) -> Iterator[Finding]:
    if candidates := list(merged_containers(failure.snapshot, failure.workload)):
        yield failure.finding(
            "stray-container",
            "a patch adds a second container, where it should change the first",
            candidates,
            log=failure.errors[-3:],
            facts=[candidates[0].origin],
            suspects=(),
            narrow=False,
        )


@explains(by=Clue.RENDERING)
def replaced_arguments(failure: Failure) -> Iterator[Finding]:
    """A strategic patch replaces `args` whole. One that repeats none of the base's flags was meant to add to them."""
    own, rendered = failure.container, failure.container.get("args")
    versions = {
        layer.file: each.get("args")
        for layer in (failure.snapshot.documents if _flags(rendered) and failure.snapshot.kustomizations else ())
        if (item := Resource.of(layer.body)).kind == failure.workload.kind and item.name in failure.workload.name
        for each in containers(item)
        if each.name == own.name
    }
    patch = next((file for file, words in versions.items() if words == rendered), None)
    for file, words in versions.items() if patch and str(rendered[0]).startswith("-") else ():
        if _flags(words) and not _flags(words) & _flags(rendered):
            fact = f"the args of {patch} replace those of {file}"
            candidate = Candidate.setting({own.field("args"): [*words, *rendered]}, f"the args that {file} has")
            summary, log = "a patch drops the base's arguments", failure.log[-3:]
            yield failure.finding("replaced-arguments", summary, [candidate], log=log, facts=[fact], narrow=False)


def _flags(words: object) -> set[str]:
    return (
        {str(each).partition("=")[0] for each in words if str(each).startswith("-")}
        if isinstance(words, list)
        else set()
    )


@explains("image-pull", by=Clue.RENDERING)
def unmatched_image(failure: Failure) -> Iterator[Finding]:
    """An `images` entry goes by the name that the layers below leave, and is silently unused if nothing has it."""
    snapshot, container = failure.snapshot, failure.container
    repository = split_image(container.image)[0]
    in_use = {split_image(each.image)[0] for item in snapshot.workspace.objects for each in containers(item)}
    kustomizations = snapshot.kustomizations
    entries = (entry for each in kustomizations for _, entry in Resource.of(each.body).items("images"))
    renamed = {(str(entry.get("name")), str(entry.get("newName"))) for entry in entries}
    for layer in kustomizations:
        for path, entry in Resource.of(layer.body).items("images"):
            name = str(entry.get("name"))
            is_for_it = (
                name == container.name or name.rpartition("/")[2] == container.program or (name, repository) in renamed
            )
            is_unused = not snapshot.changed_by([Edit("set", layer.field((*path, "newName")), "unused")])
            edits = (Edit("set", layer.field((*path, "name")), repository),)
            if (
                name not in in_use
                and (is_for_it or is_slip(name, repository))
                and is_unused
                and snapshot.changed_by(edits)
            ):
                fact = f"{layer.file} replaces the image {name}, and the container's is {repository}"
                summary = "an images entry matches nothing"
                yield failure.finding(
                    "unmatched-image",
                    summary,
                    [Candidate(edits, fact, proven_if(is_for_it, "guess"))],
                    facts=[fact],
                    suspects=(),
                    narrow=False,
                )


def _form(value: object) -> str:
    return re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "0", str(value))))


@explains(*RUNNING)
def misplaced_patch(failure: Failure) -> Iterator[Finding]:
    """A JSON patch picks a list item by position, and hits another once the base's list has changed."""
    workspace, workload = failure.snapshot.workspace, failure.workload
    overrides = [each for each in workspace.overrides() if each.ref == workload.ref]
    for override in overrides:
        depth = max((depth for depth, step in enumerate(override.path) if isinstance(step, int)), default=0)
        pointer = "".join(f"/{step}" for step in override.path)
        quotes = [line for line in failure.errors if whole(str(override.value)).search(line)]
        if (
            not depth
            or not override.location
            or pointer not in workspace.text(override.location.file)
            or not (quotes or _form(override.value) != _form(override.base_value))
        ):
            continue
        candidates = []
        for item, _ in workload.items(*override.path[:depth]):
            path = (*item, *override.path[depth + 1 :])
            if _form(workload.get(*path)) == _form(override.value) and all(each.path != path for each in overrides):
                edit = Edit("replace", FileText(override.location.file), "".join(f"/{step}" for step in path), pointer)
                candidates.append(Candidate((edit,), f"{dotted(path, workload.body)} holds a value of that form"))
        if candidates:
            label = dotted(override.path, workload.body)
            fact = f"{override.location} changes {label} from {override.base_value} to {override.value}"
            suspects = (Suspect(FileText(override.location.file, override.location.line), "replace"),)
            summary = "a patch by position hits the wrong item"
            yield failure.finding(
                "misplaced-patch", summary, candidates, log=quotes[-1:], facts=[fact], suspects=suspects, narrow=False
            )
