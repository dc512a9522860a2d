"""Files that do not parse, and Helm values and Kustomize patches that miss their mark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations, takewhile
from typing import Any

from lads._kube.names import is_slip, words
from lads._kube.pods import Container, containers, split_image
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import whole, words_of
from lads._rules.snapshot import Failure, Snapshot, SourceDocument
from lads._values.edits import Edit, FileText
from lads._values.findings import Candidate, Finding, Suspect, proven_if
from lads._values.objects import FieldPath, Ref, Resource, dotted, json_pointer, leaves, lookup, multimap
from lads._values.results import Violation

_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4)
_LINES_BACK = 3
_TYPOGRAPHIC = {0x201C: '"', 0x201D: '"', 0x2018: "'", 0x2019: "'", 0xA0: " "}
# Helm holds every number as a float, and prints a million as 1e+06 and 1.10 as 1.1. It reads 017 as octal.
_MISPRINTED = re.compile(r"\s*(?:- )?[\w.-]+(?<![mM]ode): +(?P<number>[1-9]\d{6,}|0\d+|\d+\.\d*0)(?: +#.*)?\s*")


def unreadable(snapshot: Snapshot, violation: Violation) -> Finding:
    file, line = (violation.location.file, violation.location.line) if violation.location else ("", None)
    is_text = file in snapshot.workspace.files
    cures = _repairs(snapshot, file, line) if is_text and line else []
    summary = f"{violation.location or 'the sources'} cannot be read"
    suspects = (Suspect(FileText(file, line), "replace"),) if is_text else ()
    finding = Finding(Ref("File", file), violation.code, summary, (violation.message,), suspects)
    return finding.offering(*cures, needs_evidence=bool(cures))


def _repairs(snapshot: Snapshot, file: str, number: int) -> list[Candidate]:
    """Every small repair near the error that leaves valid objects. If they all mean the same, that is the fix."""
    lines = snapshot.workspace.text(file).splitlines(keepends=True)
    known = {(violation.code, violation.ref, violation.path) for violation in snapshot.violations if violation.ref}
    readings: list[tuple[int, Sequence[Resource], Edit, str]] = []
    for first, new, origin in _attempts(lines, min(number, len(lines)) - 1):
        old, text = "".join(lines[first : first + len(new)]).rstrip("\r\n"), "".join(new).rstrip("\r\n")
        edit = Edit("replace", FileText(file, first + 1), text, old)
        repaired = snapshot.applied(edit) if text != old else None
        if not repaired or any(left.location and left.location.file == file for left in repaired.violations):
            continue
        if all(repaired.objects != objects for _, objects, _, _ in readings):
            faults = sum((left.code, left.ref, left.path) not in known for left in snapshot.judge(repaired))
            readings.append((faults, repaired.objects, edit, origin))
    fewest = min((faults for faults, *_ in readings), default=0)
    best = [(edit, origin) for faults, _, edit, origin in readings if faults == fewest]
    return [Candidate.of(edit, origin, proven_if(len(best) == 1)) for edit, origin in best[:3]]


def _attempts(lines: Sequence[str], at: int) -> Iterator[tuple[int, Sequence[str], str]]:
    """The index of a first line, the lines to put there, and why."""
    tabbed = [index for index, line in enumerate(lines) if re.match(r" *\t", line) and index >= at - 1]
    for width in (2, 4, 8) if len(tabbed) > 1 else ():
        spaced = [line[: len(line) - len(line.lstrip())].replace("\t", " " * width) + line.lstrip() for line in lines]
        yield tabbed[0], spaced[tabbed[0] : tabbed[-1] + 1], "YAML is indented with spaces, never tabs"
    nearby = [index for index in range(at, -1, -1) if lines[index].strip()[:1] not in ("", "#")]
    for index in nearby[: _LINES_BACK + 1]:
        line, aligned = lines[index], f"line {index + 1} is valid at only this depth"
        for new, origin in _respellings(line.rstrip("\r\n")):
            yield index, [new], f"line {index + 1} {origin}"
        if re.match(r" *\t", line):
            for depth in range(_depth(lines[index - 1]) + 4, -1, -1):
                yield index, [" " * depth + line.lstrip()], aligned
        nested = list(takewhile(partial(_is_nested, line), lines[index + 1 :]))
        for moved in ([line], [line, *nested]) if nested else ([line],):
            for shift in (shift for shift in _SHIFTS if _depth(line) + shift >= 0):
                shifted = [" " * (_depth(each) + shift) + each.lstrip(" ") if each.strip() else each for each in moved]
                yield index, shifted, aligned


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_nested(parent: str, line: str) -> bool:
    return not line.strip() or _depth(line) > _depth(parent)


def _respellings(text: str) -> Iterator[tuple[str, str]]:
    yield re.sub(r"^(\s*(?:- )?[\w./-]+):(?=[^\s/])", r"\1: ", text), "lacks the space after its colon"
    yield re.sub(r"^(\s*)-(?=\w)", r"\1- ", text), "lacks the space after its dash"
    yield re.sub(r"^(\s*(?:- )?[\w./-]+)(?= [^:]*$|$)", r"\1:", text), "lacks the colon after its key"
    yield text.translate(_TYPOGRAPHIC), "holds typographic characters"
    for opening, closing in ('""', "''", "[]", "{}"):
        if text.count(opening) % 2 if opening == closing else text.count(opening) > text.count(closing):
            yield text + closing, f"lacks a closing {closing}"
    value = re.match(r"^(\s*(?:- )?[\w./-]+: |\s*- )([*@`%&!].*|[^\s\"'\[{|>].*: .*)$", text)
    if value and " #" not in value[2]:
        escaped = value[2].rstrip().replace("'", "''")
        yield f"{value[1]}'{escaped}'", "holds a value that YAML reads as syntax unless it is quoted"


def _finding(failure: Failure, fault: str, summary: str, *cures: Candidate, **evidence: Any) -> Finding:
    """The fault is in no field of a rendered object, so there is no suspect."""
    return failure.finding(fault, summary, *cures, suspects=(), narrow=False, **evidence)


def _values_files(snapshot: Snapshot) -> list[SourceDocument]:
    return [each for each in snapshot.documents if "apiVersion" not in each.body and not each.is_kustomization]


@explains(by=Clue.RENDERING)
def ignored_section(failure: Failure) -> Iterator[Finding]:
    """Values under a top key that the chart never reads, which all fit under one other: a subchart's alias, say."""
    ignored = failure.snapshot.workspace.ignored_values()
    for section, inside in multimap((replace(each.field, path=each.field.path[:1]), each) for each in ignored).items():
        known, written = set(inside[0].known_keys), section.path[0]
        tops = {key[0] for key in known}
        homes = [top for top in tops if all((top, *each.field.path[1:]) in known for each in inside)]
        if written in tops or len(homes) != 1 or len(inside[0].field.path) == 1:
            continue
        moves = [Edit("set", replace(section, path=(homes[0], *each.field.path[1:])), each.value) for each in inside]
        options = ([Edit("rename", section, homes[0])], [*moves, Edit("remove", section)])
        if edits := next((each for each in options if failure.snapshot.changed_by(*each)), None):
            cure = Candidate.of(edits, f"the chart has those keys under {homes[0]}")
            facts = (f"{section.file} has values under {written}, which the chart never reads", cure.origin)
            yield _finding(failure, "ignored-value", "the chart ignores a section of the values", cure, facts=facts)


@explains(by=Clue.RENDERING)
def ignored_value(failure: Failure) -> Iterator[Finding]:
    """A value that the chart never reads, and whose right key would change what is rendered."""
    for ignored in failure.snapshot.workspace.ignored_values():
        written = ignored.field.path
        known = max(ignored.known_keys, key=partial(_closeness, written), default=())
        edits = (Edit("set", replace(ignored.field, path=known), ignored.value), Edit("remove", ignored.field))
        if known and _closeness(written, known) >= 0.33 and failure.snapshot.changed_by(*edits):
            cure = Candidate(edits, f"the chart's key is {dotted(known)}")
            fact = f"{ignored.location} sets {dotted(written)}: {ignored.value}, which the chart never reads"
            summary = "the chart ignores a value that was set for it"
            yield _finding(failure, "ignored-value", summary, cure, facts=(fact, cure.origin))


def _closeness(written: FieldPath, known: FieldPath) -> float:
    """How likely a key of the chart is the one that a user's key was meant to be."""
    pairs = zip(written, known, strict=False)
    if len(written) == len(known) and all(one == other or is_slip(str(one), str(other)) for one, other in pairs):
        return 1.0
    shares_end = _words(written[-1:]) & _words(known[-1:])
    return len(_words(written) & _words(known)) / len(_words(written) | _words(known)) if shares_end else 0.0


def _words(path: FieldPath) -> set[str]:
    return {word.rstrip("s") for step in path for word in words(str(step))}


@explains(by=Clue.RENDERING)
def misprinted_number(failure: Failure) -> Iterator[Finding]:
    snapshot = failure.snapshot
    told = "\n".join((failure.container.image, *(setting.value for setting in failure.settings)))
    for file in (each.file for each in _values_files(snapshot)):
        for number, line in enumerate(snapshot.workspace.text(file).splitlines(), start=1):
            if not (match := _MISPRINTED.fullmatch(line)):
                continue
            typed, (start, end) = match["number"], match.span("number")
            printed = next((word for word in re.findall(r"\d[\d.]*(?:e\+\d+)?", told) if _is_misprint(word, typed)), "")
            edit = Edit("replace", FileText(file, number), f'{line[:start]}"{typed}"{line[end:]}', line)
            if printed and snapshot.changed_by(edit):
                # The error quotes the number, or names the flag, key or variable that takes it.
                takers = re.findall(rf"([\w-]{{3,}})[ =:\"']+{re.escape(printed)}", told)
                takers += [each.name for each in failure.settings if each.value == printed]
                is_linked = any(failure.errors_with(whole(word)) for word in (printed, *takers))
                cure = Candidate.of(edit, "in quotes, the number stays as it was typed", proven_if(is_linked))
                fact = f"{file}:{number} has {typed}, which Helm prints as {printed}"
                summary = "a number in the values loses its form"
                yield _finding(failure, "misprinted-number", summary, cure, log=failure.errors[-2:], facts=[fact])


def _is_misprint(word: str, typed: str) -> bool:
    try:
        meant = int(typed, 8) if re.fullmatch(r"0[0-7]+", typed) else float(typed)
        return word != typed and float(word) == meant
    except ValueError:
        return False


@explains(by=Clue.RENDERING)
def replaced_list(failure: Failure) -> Iterator[Finding]:
    """Helm merges maps and replaces lists, so a later file's list drops every item of an earlier one's."""
    rendered = {str(value) for _, value in leaves(failure.workload.body)}
    for earlier, later in permutations(_values_files(failure.snapshot), 2):
        for path, lost in _lost_items(earlier.body, later.body):
            names = (str(value) for at, value in leaves(lost) if at[-1:] in (("name",), ("mountPath",)))
            missed = [name for name in names if failure.errors_with(whole(name)) and name not in rendered]
            edits = [Edit("add", later.field(*path), item) for item in lost]
            if missed and failure.snapshot.changed_by(*edits):
                cure = Candidate.of(edits, f"the items that {earlier.file} has for {dotted(path)}", "proven")
                fact = f"{dotted(path)} in {later.file} replaces that of {earlier.file}, which has {missed[0]}"
                summary = "a list in the values replaces an earlier one"
                yield _finding(failure, "replaced-list", summary, cure, log=failure.errors[-2:], facts=[fact])


def _lost_items(earlier: Any, later: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, list[Any]]]:
    if isinstance(earlier, dict) and isinstance(later, dict):
        for key, value in later.items():
            yield from _lost_items(earlier.get(key), value, (*path, key))
    elif isinstance(earlier, list) and isinstance(later, list) and later:
        kept = {str(lookup(item, ("name",), item)) for item in later}
        yield path, [item for item in earlier if str(lookup(item, ("name",), item)) not in kept]


def _layers_of(snapshot: Snapshot, workload: Resource) -> Iterator[tuple[SourceDocument, Resource]]:
    """The base and the patches that Kustomize makes a workload from."""
    if any(each.is_kustomization for each in snapshot.documents):
        for document in snapshot.documents:
            if (item := Resource.of(document.body)).kind == workload.kind and item.name in workload.name:
                yield document, item


def merged_containers(snapshot: Snapshot, workload: Resource) -> Iterator[Candidate]:
    """A patch that calls a container by another name adds a second one, and leaves the first as it was."""
    rendered = [each for each in containers(workload) if not each.is_init]
    for document, patch in _layers_of(snapshot, workload) if len(rendered) > 1 else ():
        is_the_base = workload.get("spec", "selector") and patch.get("spec", "selector")
        others = [each for each in rendered if all(each.name != own.name for own in containers(patch))]
        for own in (each for each in containers(patch) if not each.is_init and not is_the_base):
            meant = [each for each in others if each.program == own.program or is_slip(each.name, own.name)]
            meant = meant or ([] if own.image else others)
            if len(meant) != 1:
                continue
            edit = Edit("set", document.field(*own.path, "name"), meant[0].name)
            after = (item for item in snapshot.changed_by(edit) if item.ref == workload.ref)
            if any(len(containers(item)) < len(containers(workload)) for item in after):
                origin = f"{document.file} says {own.name}, and the container that it patches is {meant[0].name}"
                yield Candidate.of(edit, origin, proven_if(not own.image))


@explains(by=Clue.RENDERING)
def stray_container(failure: Failure) -> Iterator[Finding]:
    if cures := list(merged_containers(failure.snapshot, failure.workload)):
        summary = "a patch adds a second container, where it should change the first"
        yield _finding(failure, "stray-container", summary, *cures, log=failure.errors[-3:], facts=[cures[0].origin])


@explains(by=Clue.RENDERING)
def replaced_arguments(failure: Failure) -> Iterator[Finding]:
    """A strategic patch replaces `args` whole. One that repeats none of the base's flags was meant to add to them."""
    own, rendered = failure.container, failure.container.get("args")
    if not (_flags(own) and str(rendered[0]).startswith("-")):
        return
    layers = _layers_of(failure.snapshot, failure.workload)
    versions = {document.file: each for document, item in layers for each in containers(item) if each.name == own.name}
    patch = next((file for file, each in versions.items() if each.get("args") == rendered), None)
    for file, base in versions.items():
        if patch and _flags(base) and not _flags(base) & _flags(own):
            cure = Candidate.setting({own.field("args"): [*base.get("args"), *rendered]}, f"the args that {file} has")
            summary, fact = "a patch drops the base's arguments", f"the args of {patch} replace those of {file}"
            yield failure.finding("replaced-arguments", summary, cure, log=failure.log[-3:], facts=[fact], narrow=False)


def _flags(container: Container) -> set[str]:
    return {each.partition("=")[0] for each in words_of(container, "args") if each.startswith("-")}


@explains("image-pull", by=Clue.RENDERING)
def unmatched_image(failure: Failure) -> Iterator[Finding]:
    """An `images` entry goes by the name that the layers below leave, and is silently unused if nothing has it."""
    snapshot, container = failure.snapshot, failure.container
    repository = split_image(container.image)[0]
    in_use = {split_image(each.image)[0] for item in snapshot.workspace.objects for each in containers(item)}
    kustomizations = (each for each in snapshot.documents if each.is_kustomization)
    entries = [(each, *entry) for each in kustomizations for entry in Resource.of(each.body).items("images")]
    renamed = {str(entry.get("name")) for _, _, entry in entries if entry.get("newName") == repository}
    for document, path, entry in entries:
        name, edit = str(entry.get("name")), Edit("set", document.field(*path, "name"), repository)
        is_for_it = name in (container.name, *renamed) or name.rpartition("/")[2] == container.program
        if name in in_use or not (is_for_it or is_slip(name, repository)):
            continue
        is_used = snapshot.changed_by(Edit("set", document.field(*path, "newName"), "unused"))
        if not is_used and snapshot.changed_by(edit):
            fact = f"{document.file} replaces the image {name}, and the container's is {repository}"
            cure = Candidate.of(edit, fact, proven_if(is_for_it, "guess"))
            yield _finding(failure, "unmatched-image", "an images entry matches nothing", cure, facts=[fact])


@explains(*RUNNING)
def misplaced_patch(failure: Failure) -> Iterator[Finding]:
    """A JSON patch picks a list item by position, and hits another once the base's list has changed."""
    workspace, workload = failure.snapshot.workspace, failure.workload
    overrides = {each.path: each for each in workspace.overrides() if each.ref == workload.ref}
    for path, override in overrides.items():
        place, form, log = override.location, _form(override.value), failure.errors_with(whole(str(override.value)))
        depth = max((depth for depth, step in enumerate(path) if isinstance(step, int)), default=0)
        is_odd = log or form != _form(override.base_value)
        if not (is_odd and depth and place and json_pointer(path) in workspace.text(place.file)):
            continue
        cures = []
        for other in ((*item, *path[depth + 1 :]) for item, _ in workload.items(*path[:depth])):
            if _form(workload.get(*other)) == form and other not in overrides:
                edit = Edit("replace", FileText(place.file), json_pointer(other), json_pointer(path))
                cures.append(Candidate.of(edit, f"{dotted(other, workload.body)} holds a value of that form"))
        if cures:
            fact = f"{place} changes {dotted(path, workload.body)} from {override.base_value} to {override.value}"
            summary = "a patch by position hits the wrong item"
            finding = _finding(failure, "misplaced-patch", summary, *cures, log=log[-1:], facts=[fact])
            yield replace(finding, suspects=(Suspect(FileText(place.file, place.line), "replace"),))


def _form(value: object) -> str:
    return re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "0", str(value))))
