"""Files that do not parse or render."""

import re
from collections.abc import Iterator, Sequence

from lads._rules.snapshot import Snapshot
from lads._values.edits import Edit, FileText
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.objects import Ref, Resource
from lads._values.results import Violation

_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4)
_LINES_BACK = 3


def unreadable(snapshot: Snapshot, violation: Violation) -> Finding:
    file, line = (violation.location.file, violation.location.line) if violation.location else ("", None)
    is_text = file in snapshot.workspace.files
    repairs = _repairs(snapshot, file, line) if is_text and line else ()
    return Finding(
        Ref("File", file),
        violation.code,
        f"{violation.location or 'the sources'} cannot be read",
        (violation.message,),
        (Suspect(FileText(file, line), "replace"),) if is_text else (),
    ).handled(candidates=repairs, needs_evidence=bool(repairs))


def _repairs(snapshot: Snapshot, file: str, number: int) -> tuple[Candidate, ...]:
    """Every small repair near the error that leaves valid objects. If they all mean the same, that is the fix."""
    lines = snapshot.workspace.text(file).splitlines(keepends=True)
    known = {(violation.code, violation.ref, violation.path) for violation in snapshot.violations if violation.ref}
    readings: list[tuple[int, Sequence[Resource], Edit, str]] = []
    for edit, origin in _attempts(file, lines, min(number, len(lines)) - 1):
        try:
            repaired = snapshot.workspace.apply([edit])
        except EditError:
            continue
        if any(left.location and left.location.file == file for left in repaired.violations):
            continue
        faults = sum((left.code, left.ref, left.path) not in known for left in snapshot.judge(repaired))
        if all(repaired.objects != objects for _, objects, _, _ in readings):
            readings.append((faults, repaired.objects, edit, origin))
    fewest = min((faults for faults, *_ in readings), default=0)
    best = [(edit, origin) for faults, _, edit, origin in readings if faults == fewest]
    return tuple(Candidate((edit,), origin, "proven" if len(best) == 1 else "likely") for edit, origin in best[:3])


def _attempts(file: str, lines: Sequence[str], at: int) -> Iterator[tuple[Edit, str]]:
    def rewrite(first: int, new: Sequence[str], origin: str) -> Iterator[tuple[Edit, str]]:
        old = "".join(lines[first : first + len(new)]).rstrip("\r\n")
        if old != (text := "".join(new).rstrip("\r\n")):
            yield Edit("replace", FileText(file, first + 1), text, old), origin

    tabbed = [index for index, line in enumerate(lines) if re.match(r" *\t", line) and index >= at - 1]
    for width in (2, 4, 8) if len(tabbed) > 1 else ():
        spaced = [line[: len(line) - len(line.lstrip())].replace("\t", " " * width) + line.lstrip() for line in lines]
        yield from rewrite(tabbed[0], spaced[tabbed[0] : tabbed[-1] + 1], "YAML is indented with spaces, never tabs")
    nearby = [
        index for index in range(at, -1, -1) if lines[index].strip() and not lines[index].lstrip().startswith("#")
    ]
    for index in nearby[: _LINES_BACK + 1]:
        line = lines[index]
        for new, origin in _respellings(line):
            yield from rewrite(index, [new], f"line {index + 1} {origin}")
        aligned = f"line {index + 1} is valid at only this depth"
        if re.match(r" *\t", line):
            for depth in range(_depth(lines[index - 1]) + 4, -1, -1):
                yield from rewrite(index, [" " * depth + line.lstrip()], aligned)
        block = _block(lines, index)
        for moved in ([line], block) if len(block) > 1 else ([line],):
            for shift in (shift for shift in _SHIFTS if _depth(line) + shift >= 0):
                shifted = [" " * (_depth(each) + shift) + each.lstrip(" ") if each.strip() else each for each in moved]
                yield from rewrite(index, shifted, aligned)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _block(lines: Sequence[str], first: int) -> Sequence[str]:
    """A line with all that is nested under it."""
    ends = (
        index
        for index in range(first + 1, len(lines))
        if lines[index].strip() and _depth(lines[index]) <= _depth(lines[first])
    )
    return lines[first : next(ends, len(lines))]


def _respellings(line: str) -> Iterator[tuple[str, str]]:
    text, end = line.rstrip("\r\n"), line[len(line.rstrip("\r\n")) :]
    yield re.sub(r"^(\s*(?:- )?[\w./-]+):(?=[^\s/])", r"\1: ", text) + end, "lacks the space after its colon"
    yield re.sub(r"^(\s*)-(?=\w)", r"\1- ", text) + end, "lacks the space after its dash"
    yield re.sub(r"^(\s*(?:- )?[\w./-]+)(?= [^:]*$|$)", r"\1:", text) + end, "lacks the colon after its key"
    yield (
        text.translate({0x201C: '"', 0x201D: '"', 0x2018: "'", 0x2019: "'", 0xA0: " "}) + end,
        "holds typographic characters",
    )
    for opening, closing in ('""', "''", "[]", "{}"):
        if text.count(opening) % 2 if opening == closing else text.count(opening) > text.count(closing):
            yield text + closing + end, f"lacks a closing {closing}"
    value = re.match(r"^(\s*(?:- )?[\w./-]+: |\s*- )([*@`%&!].*|[^\s\"'\[{|>].*: .*)$", text)
    if value and " #" not in value[2]:
        escaped = value[2].rstrip().replace("'", "''")
        yield f"{value[1]}'{escaped}'{end}", "holds a value that YAML reads as syntax unless it is quoted"
