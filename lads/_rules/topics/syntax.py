"""Files that do not parse or render."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from lads._rules.snapshot import Snapshot
from lads._values.edits import Edit, FileText
from lads._values.findings import Candidate, Finding, Suspect, proven_if
from lads._values.objects import Ref, Resource
from lads._values.results import Violation

_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4)
_LINES_BACK = 3
_TYPOGRAPHIC = {0x201C: '"', 0x201D: '"', 0x2018: "'", 0x2019: "'", 0xA0: " "}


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
