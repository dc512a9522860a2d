"""What a model may answer about an incident. A small one picks a line that it was shown, so it cannot miss."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lads._agent.answers import EDITS, TEXT, list_of, one_of, probes_schema, record
from lads._agent.edits import find
from lads._agent.excerpts import Excerpt
from lads._values.errors import EditError
from lads._values.findings import Finding
from lads._values.incidents import Probe
from lads._values.objects import Json, Location, Ref, Resource
from lads._values.results import Violation


@dataclass(frozen=True)
class Line:
    """Where a check names the wrong `word`, and the `form` of a right one, the model writes only that word."""

    file: str
    number: int
    text: str
    word: str = ""
    form: Json = field(default_factory=lambda: TEXT)


Lines = Mapping[str, Line]
"""By their labels, such as `7: level: warnn`."""

MOST_PROBES = 6
_LAYERS = ("application", "dependency", "cluster")
_LISTED = ("bad-enum", "missing-key", "missing-object", "unknown-field", "unknown-port", "unknown-volume")
_COMMENT = re.compile(r"""\s+# [^"']*(?:'s [^"']*)*$""")
_KEY = re.compile(r"""((?:- +)?["']?[\w./-]+["']?: +)\S""")


def large_schema(probe_kinds: Sequence[str], *, reasoning: bool, may_keep: bool) -> Json:
    actions = one_of(("edit", "healthy", "elsewhere", "ask", *(["keep"] if may_keep else ())))
    schema = record(
        {**({"cause": TEXT} if reasoning else {}), "action": actions},
        {**({"probes": probes_schema(probe_kinds)} if probe_kinds else {}), "edits": EDITS},
    )
    schema["properties"] |= {"layer": one_of(_LAYERS), "next_step": TEXT}
    return schema


def small_schema(lines: Lines, *, reasoning: bool) -> Json:
    words = {line.word: (label, line.form) for label, line in reversed(list(lines.items())) if line.word}
    forms = [record({"line": one_of([label]), "corrected": form}) for label, form in reversed(words.values())]
    edits = list_of(*forms or [record({"line": one_of(lines or [""]), "corrected": TEXT})], most=len(forms) or 3)
    return record({**({"cause": TEXT} if reasoning else {}), "action": one_of(("edit", "elsewhere")), "edits": edits})


def numbered(excerpts: Iterable[Excerpt]) -> tuple[str, Lines]:
    """The numbers run on from file to file, so that a label names one line."""
    shown: list[str] = []
    labels: dict[str, Line] = {}
    for excerpt in excerpts:
        shown.append(f"--- file {excerpt.file}")
        for number, line in ((number, line) for number, line in excerpt.lines.items() if line.strip()):
            label = len(labels) + 1
            shown.append(f"{label}: {line}")
            labels[f"{label}: {_COMMENT.sub('', line.strip())}"] = Line(excerpt.file, number, line)
    return "\n".join(shown), labels


def narrowed(lines: Lines, findings: Sequence[Finding], objects: Iterable[Resource]) -> Lines:
    """Only the lines at fault, if for each of them a check says what may stand there."""
    labels = {Location(line.file, line.number): label for label, line in lines.items()}
    bodies, found = {item.ref: item for item in objects}, {}
    for each in (violation for finding in findings for violation in finding.violations):
        label, item = labels.get(each.location or Location("")), bodies.get(each.ref or Ref("", ""))
        if not (label and item and each.path):
            return lines
        word = str(each.path[-1] if each.code == "unknown-field" else item.get(*each.path))
        if word not in lines[label].text or (form := _form(each, word)) is None:
            return lines
        found[label] = replace(lines[label], word=word, form=form)
    return found if all(finding.violations for finding in findings) else lines


def _form(violation: Violation, word: str) -> Json | None:
    # A model cannot count letters. A grammar can.
    if violation.code == "bad-name" and "." not in word and (most := re.search(r"at most (\d+)", violation.message)):
        return {**TEXT, "pattern": f"^[a-z][a-z0-9-]{{0,{min(int(most[1]), 40) - 2}}}[a-z0-9]$"}
    return one_of(violation.allowed) if violation.allowed and violation.code in _LISTED else None


def line_edits(answers: Sequence[Json], lines: Lines) -> list[Json]:
    """From the last line up, so that no edit moves another's. Of two for one line, the first thought is the better."""
    first = {each["line"]: each["corrected"] for each in reversed(answers) if each["line"] in lines}
    words = {lines[label].word: corrected for label, corrected in first.items() if lines[label].word}
    edits: list[Json] = []
    for label, line in lines.items():
        if line.word in words:
            new = re.sub(rf"(?<![\w.-]){re.escape(line.word)}(?![\w.-])", words[line.word], line.text, count=1)
        else:
            new = _in_place_of(line.text, label, first[label]) if label in first else line.text
        if new != line.text:
            edits.append({"file": line.file, "line": line.number, "search": line.text, "replace": new})
    return sorted(edits, key=lambda each: -int(each["line"]))


def _in_place_of(line: str, label: str, corrected: str) -> str:
    """In the line's own indentation and syntax, of which a small model gives only part."""
    margin, old = line[: len(line) - len(line.lstrip())], line.strip()
    new = corrected.strip().removeprefix(f"{label.partition(' ')[0]} ").strip()
    if new and (key := _KEY.match(old)) and not (_KEY.match(new) or new.endswith(":") or "\n" in new):
        new = key[1] + new
    if new and old.startswith("- ") and not new.startswith("- "):
        new = f"- {new}"
    if new and "#" not in new and (comment := _COMMENT.search(old)):
        new += comment[0]
    # A line that is wrong only in its indentation comes back with a new one.
    if new == old and corrected[:1] == " ":
        return corrected
    return "\n".join(margin.expandtabs(2) + each for each in new.split("\n")) if new else ""


def probes_of(answers: Sequence[Json], objects: Sequence[Resource]) -> Iterator[Probe]:
    for answer in answers:
        if (target := find(answer["target"], objects)) is None:
            raise EditError(f"the probe's target, {answer['target']}, is not the Kind/name of an object of the sources")
        yield Probe(**{**answer, "target": target.ref})
