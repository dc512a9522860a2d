"""Values that a chart ignores, or that Helm reads otherwise than they look."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

from lads._kube.names import is_slip, words
from lads._rules.registry import Clue, explains
from lads._rules.settings import whole
from lads._rules.snapshot import Document, Failure
from lads._values.edits import Edit, FileText
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, proven_if
from lads._values.objects import FieldPath, dotted, leaves, lookup

# Helm holds every number as a float, and prints a million as 1e+06 and 1.10 as 1.1. It reads 017 as octal.
_MISPRINTED = re.compile(r"\s*(?:- )?[\w.-]+(?<![mM]ode): +(?P<number>[1-9]\d{6,}|0\d+|\d+\.\d*0)(?: +#.*)?\s*")


def _words(path: FieldPath) -> set[str]:
    return {word.rstrip("s") for step in path for word in words(str(step))}


def _closeness(written: FieldPath, known: FieldPath) -> float:
    """How likely a key of the chart is the one that a user's key was meant to be."""
    if len(written) == len(known) and all(
        one == other or is_slip(str(one), str(other)) for one, other in zip(written, known, strict=True)
    ):
        return 1.0
    shares_end = bool(_words(written[-1:]) & _words(known[-1:]))
    return len(_words(written) & _words(known)) / len(_words(written) | _words(known)) if shares_end else 0.0


@explains(by=Clue.RENDERING)
def ignored_section(failure: Failure) -> Iterator[Finding]:
    """Values under a top key that the chart never reads, which all fit under one other: a subchart's alias, say."""
    ignored = failure.snapshot.workspace.ignored_values()
    for section in dict.fromkeys(replace(each.field, path=each.field.path[:1]) for each in ignored):
        inside = [each for each in ignored if replace(each.field, path=each.field.path[:1]) == section]
        known, written = set(inside[0].known_keys), section.path[0]
        tops = {key[0] for key in known}
        homes = [top for top in tops if all((top, *each.field.path[1:]) in known for each in inside)]
        if written in tops or len(homes) != 1 or len(inside[0].field.path) == 1:
            continue
        renaming = (Edit("rename", section, homes[0]),)
        moving = (
            *(Edit("set", replace(section, path=(homes[0], *each.field.path[1:])), each.value) for each in inside),
            Edit("remove", section),
        )
        if edits := next((each for each in (renaming, moving) if failure.snapshot.changed_by(each)), None):
            fact = f"{section.file} has values under {written}, which the chart never reads"
            candidate = Candidate(edits, f"the chart has those keys under {homes[0]}")
            summary, facts = "the chart ignores a section of the values", (fact, candidate.origin)
            yield failure.finding("ignored-value", summary, [candidate], facts=facts, suspects=(), narrow=False)


@explains(by=Clue.RENDERING)
def ignored_value(failure: Failure) -> Iterator[Finding]:
    """A value that the chart never reads, and whose right key would change the workload that is in trouble."""
    workspace = failure.snapshot.workspace
    for ignored in workspace.ignored_values():
        known = max(ignored.known_keys, key=lambda key: _closeness(ignored.field.path, key), default=())
        if not known or _closeness(ignored.field.path, known) < 0.33:
            continue
        edits = (Edit("set", replace(ignored.field, path=known), ignored.value), Edit("remove", ignored.field))
        try:
            changed = {item.ref for item in workspace.apply(edits).objects if item not in workspace.objects}
        except EditError:
            continue
        if changed:
            fact = f"{ignored.location} sets {dotted(ignored.field.path)}: {ignored.value}, which the chart never reads"
            candidate = Candidate(edits, f"the chart's key is {dotted(known)}")
            summary, facts = "the chart ignores a value that was set for it", (fact, candidate.origin)
            yield failure.finding("ignored-value", summary, [candidate], facts=facts, suspects=(), narrow=False)


@explains(by=Clue.RENDERING)
def misprinted_number(failure: Failure) -> Iterator[Finding]:
    snapshot, container = failure.snapshot, failure.container
    told = "\n".join((container.image, *(setting.value for setting in failure.settings)))
    for layer in snapshot.values_files:
        for number, line in enumerate(snapshot.workspace.text(layer.file).splitlines(), start=1):
            if not (typed := _MISPRINTED.fullmatch(line)):
                continue
            printed = [word for word in re.findall(r"\d[\d.]*(?:e\+\d+)?", told) if _is_misprint(word, typed["number"])]
            edit = _quoting(layer.file, number, line, typed.span("number"))
            if printed and snapshot.changed_by([edit]):
                fact = f"{layer.file}:{number} has {typed['number']}, which Helm prints as {printed[0]}"
                # The error quotes the number, or names the flag, key or variable that takes it.
                takers = re.findall(rf"([\w-]{{3,}})[ =:\"']+{re.escape(printed[0])}", told)
                takers += [each.name for each in failure.settings if each.value == printed[0]]
                is_linked = any(whole(word).search(line) for word in (printed[0], *takers) for line in failure.errors)
                candidate = Candidate((edit,), "in quotes, the number stays as it was typed", proven_if(is_linked))
                summary = "a number in the values loses its form"
                yield _in_the_values(failure, "misprinted-number", summary, candidate, fact)


def _in_the_values(failure: Failure, fault: str, summary: str, cure: Candidate, fact: str) -> Finding:
    return failure.finding(fault, summary, [cure], log=failure.errors[-2:], facts=[fact], suspects=(), narrow=False)


def _quoting(file: str, number: int, line: str, span: tuple[int, int]) -> Edit:
    start, end = span
    return Edit("replace", FileText(file, number), f'{line[:start]}"{line[start:end]}"{line[end:]}', line)


def _is_misprint(word: str, typed: str) -> bool:
    try:
        meant = int(typed, 8) if re.fullmatch(r"0[0-7]+", typed) else float(typed)
        return word != typed and float(word) == meant
    except ValueError:
        return False


@explains(by=Clue.RENDERING)
def replaced_list(failure: Failure) -> Iterator[Finding]:
    """Helm merges maps and replaces lists, so a later file's list drops every item of an earlier one's."""
    files = failure.snapshot.values_files
    errors, rendered = "\n".join(failure.errors), {str(value) for _, value in leaves(failure.workload.body)}
    for earlier, later in permutations(files, 2):
        for path, lost in _lost_items(earlier, later):
            names = [
                str(value) for item in lost for at, value in leaves(item) if at[-1:] in (("name",), ("mountPath",))
            ]
            missed = [name for name in names if whole(name).search(errors) and name not in rendered]
            edits = tuple(Edit("add", later.field(path), item) for item in lost)
            if missed and failure.snapshot.changed_by(edits):
                fact = f"{dotted(path)} in {later.file} replaces that of {earlier.file}, which has {missed[0]}"
                candidate = Candidate(edits, f"the items that {earlier.file} has for {dotted(path)}", "proven")
                summary = "a list in the values replaces an earlier one"
                yield _in_the_values(failure, "replaced-list", summary, candidate, fact)


def _lost_items(earlier: Document, later: Document) -> Iterator[tuple[FieldPath, list[Any]]]:
    in_lists = (path for path, _ in leaves(later.body) if any(isinstance(step, int) for step in path))
    lists = (path[: next(at for at, step in enumerate(path) if isinstance(step, int))] for path in in_lists)
    for path in dict.fromkeys(lists):
        kept = {str(lookup(item, ("name",), item)) for item in lookup(later.body, path)}
        if isinstance(items := lookup(earlier.body, path), list):
            yield path, [item for item in items if str(lookup(item, ("name",), item)) not in kept]
