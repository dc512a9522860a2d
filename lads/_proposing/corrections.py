"""The edits that turn a line of settings into its corrected form."""

import re
import shlex

from lads._graph.names import likeness
from lads._values.edits import Edit, ObjectField
from lads._values.errors import EditError
from lads._values.lines import Line

_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.-]*) ?= ?(.*)")
_KEY_AND_REST = re.compile(r"\W*([\w.-]*)\W*(.*)")
_RESPELT = 0.6


def edits_for(line: Line, corrected: str, container: ObjectField) -> tuple[Edit, ...]:
    """A model that wants a setting added writes it over another one. So a line that shares nothing is added."""
    corrected = corrected.strip()
    if corrected == line.text:
        raise EditError("the line is unchanged")
    if not re.search(r"\w", corrected) or re.match(r"#|//|;", corrected) or "\n" in corrected:
        raise EditError("a line must be corrected, and not dropped")
    if line.kind == "variable":
        return (_of_variable(line, corrected, container),)
    return (_of_text(line, corrected),) if line.kind == "text" else _of_option(line, corrected)


def _is_another_setting(old: str, new: str) -> bool:
    (key, rest), (new_key, new_rest) = (_KEY_AND_REST.findall(each)[0] for each in (old, new))
    return bool(rest) and rest != new_rest and likeness(key, new_key) < _RESPELT


def _of_variable(line: Line, corrected: str, container: ObjectField) -> Edit:
    assignment, [place] = _ASSIGNMENT.fullmatch(corrected), line.fields
    name, value = assignment.groups() if assignment else (line.name, corrected)
    if name == line.name:
        return Edit("set", place, value)
    if value == line.value and place.path[-1] == "value":
        return Edit("set", ObjectField(place.ref, (*place.path[:-1], "name")), name)
    if value == line.value and place.path[-1] == line.name:
        return Edit("rename", place, name)
    return Edit("add", ObjectField(container.ref, (*container.path, "env")), {"name": name, "value": value})


def _of_option(line: Line, corrected: str) -> tuple[Edit, ...]:
    old = line.parts
    is_one_word = len(old) == 1 and (" " in old[0] or not corrected.startswith("-"))
    try:
        new = [corrected] if is_one_word else shlex.split(corrected, posix=False)
    except ValueError as error:
        raise EditError("its quotes do not close") from error
    words = ObjectField(line.holder.ref, line.fields[0].path[:-1])
    if corrected.startswith("-") and _is_another_setting(line.text, corrected):
        return tuple(Edit("add", words, word) for word in new)
    if len(new) < len(old):
        new = new[0].split("=", 1) if "=" in new[0] else [old[0], *new]
    changed = (Edit("set", place, word) for place, was, word in zip(line.fields, old, new, strict=False) if was != word)
    return (*changed, *(Edit("add", words, word) for word in new[len(old) :]))


def _of_text(line: Line, corrected: str) -> Edit:
    text = line.parts[0]
    lines = text.splitlines(keepends=True)
    old = lines[line.number - 1]
    new = old.replace(line.value, corrected)
    if _is_another_setting(line.value, corrected):
        new = old + new if old.endswith("\n") else f"{old}\n{new}"
    elif text.count(line.value) == 1:
        return Edit("replace", line.fields[0], corrected, line.value)
    return Edit("set", line.fields[0], "".join((*lines[: line.number - 1], new, *lines[line.number :])))
