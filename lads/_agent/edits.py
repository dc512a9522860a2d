"""A model's edits: their forms, and making them in a workspace. It writes against redacted text, as it read it."""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from lads._evidence.redaction.manifests import decoded
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER, Redactor
from lads._sources.changes import ValueChange, identity, value_changes, without_shifts
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.edits import Edit, ObjectField, in_words
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Ref, Resource, lookup

_MOVED = "a placeholder stands for a secret, and must stay where it is"
_STEP = re.compile(r"""\[(["']?)(.*?)\1\]|([^.\[\]]+)""")
_INDEX = re.compile(r"[0-9]{1,9}")
_MAPS_OF_TEXT = (("labels",), ("annotations",), ("matchLabels",), ("nodeSelector",))
_SAME_LINE = 0.7


def with_edits(workspace: Workspace, edits: Sequence[Json], redactor: Redactor) -> Workspace:
    """Texts go first and together, so that no half-made change is rendered. Raises EditError."""
    texts: dict[str, str | None] = {}
    try:
        for edit in (each for each in edits if "file" in each and each.get("delete", True)):
            file = posixpath.normpath(edit["file"])
            texts[file] = None if "delete" in edit else _new_text(workspace, texts, edit | {"file": file}, redactor)
        edited = workspace.with_texts(texts)
        for edit in (each for each in edits if "object" in each and each.get("delete", True)):
            edited = edited.apply([_field_edit(edited.objects, edit, redactor)])
    except InputError as error:
        raise EditError(str(error)) from error
    _require_secrets_in_place(workspace, edited, redactor)
    _require_values_first(workspace, edited)
    redactor.learn(edited.objects)
    return edited


def recorded(edit: Json) -> Json:
    """In the form that a result's attempts have."""
    if "object" in edit:
        change = {"op": "set", "value": edit["value"]} if "value" in edit else {"op": "remove"}
        return {**change, "object": edit["object"], "path": edit["path"]}
    where = {"file": edit["file"], "path": f"line {edit['line']}" if edit.get("line") else ""}
    if "delete" in edit:
        return {"op": "remove", **where}
    old = {"old": edit["search"]} if edit["search"] else {}
    return {"op": "replace" if old else "create", **where, **old, "value": edit["replace"]}


def edits_in_words(records: Sequence[Json], redactor: Redactor) -> str:
    """Texts are redacted before they are quoted, since escaping would hide a secret's line from the redactor."""
    clean = (
        {key: redactor.redact(each) if isinstance(each, str) else each for key, each in one.items()} for one in records
    )
    return "; ".join(map(in_words, clean))


def find(name: str, objects: Iterable[Resource]) -> Resource | None:
    """By `Kind/name`, or `namespace/Kind/name`."""
    *place, kind, own = ["", *name.strip().split("/")]
    found = {
        item.ref: item
        for item in objects
        if item.kind.casefold() == kind.casefold()
        and identity(item.ref).name == identity(Ref(item.kind, own)).name
        and place[-1:] in ([], [""], [item.ref.namespace])
    }
    if len({ref.namespace for ref in found}) > 1:
        raise EditError(f"{name} is in several namespaces. Write it as namespace/Kind/name")
    return next(iter(found.values()), None)


def _new_text(workspace: Workspace, texts: dict[str, str | None], edit: Json, redactor: Redactor) -> str:
    file, search, replacement = edit["file"], edit["search"], edit["replace"]
    is_there = texts[file] is not None if file in texts else file in workspace.repo_files
    if not search.strip() and not is_there:
        return _restored("", replacement.rstrip("\n") + "\n", redactor)
    text = (texts[file] or "") if file in texts else workspace.read(file)
    if not search.strip():
        return text.rstrip("\n") + "\n" * bool(text) + _restored("", replacement.rstrip("\n") + "\n", redactor)
    shown = redactor.redact_file(file, text)
    start, end, replacement = _match(file, shown, search, replacement, edit.get("line", 0))
    first, last = shown.count("\n", 0, start), shown.count("\n", 0, end)
    line_start, line_end = shown.rfind("\n", 0, start) + 1, (shown + "\n").index("\n", end)
    new = shown[line_start:start] + replacement + shown[end:line_end]
    lines = text.split("\n")
    is_emptied = not new.strip() and not search.endswith("\n")
    lines[first : last + 1] = [] if is_emptied else [_restored(shown[line_start:line_end], new, redactor)]
    return "\n".join(lines)


def _match(file: str, text: str, search: str, replacement: str, near: int) -> tuple[int, int, str]:
    """Exactly, or else line by line at another indentation, to which the replacement is then moved."""
    found = [(match.start(), match.end(), replacement) for match in re.finditer(re.escape(search), text)]
    if not found:
        wanted = search.strip("\n").split("\n")
        pattern = r"^([ \t]*)" + r"[ \t]*\n[ \t]*".join(re.escape(line.strip()) for line in wanted) + r"[ \t]*$"
        for match in re.finditer(pattern, text, re.MULTILINE):
            moved = (line and _moved(line, wanted[0], match[1]) for line in replacement.strip("\n").split("\n"))
            found.append((match.start(), match.end(), "\n".join(moved)))
    if not found:
        raise EditError(f"{file} does not hold that text. The nearest lines are:\n{_nearest(text, search)}")
    numbers = [text.count("\n", 0, start) + 1 for start, _, _ in found[:200]]
    if len(found) > 1 and near not in numbers:
        raise EditError(
            f"{file} holds that text {len(found)} times, at lines {', '.join(map(str, numbers[:8]))}. "
            'Search for more of it, or give one of these as "line"'
        )
    return found[numbers.index(near) if near in numbers else 0]


def _moved(line: str, first: str, margin: str) -> str:
    """As far from `margin` as it was from the start of `first`, to either side."""
    own, old = (len(each) - len(each.lstrip()) for each in (line, first))
    return margin + line[old:] if own >= old else margin[: own - old] + line[own:]


def _nearest(text: str, search: str) -> str:
    lines, wanted = text.split("\n"), search.strip("\n").split("\n")
    longest = max(wanted, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    best = stripped.index(difflib.get_close_matches(longest.strip()[:200], stripped, 1, 0)[0]) - wanted.index(longest)
    return "\n".join(lines[max(best - 2, 0) : max(best, 0) + len(wanted) + 2])


def _restored(old: str, new: str, redactor: Redactor) -> str:
    if Counter(SECRET_PLACEHOLDER.findall(new)) - Counter(SECRET_PLACEHOLDER.findall(old)):
        raise EditError(_MOVED)
    for line in new.split("\n"):
        for placeholder in SECRET_PLACEHOLDER.findall(line):
            homes = (each for each in old.split("\n") if placeholder in each)
            if not any(_is_alike(home, line, placeholder) for home in homes):
                raise EditError(_MOVED)
    return redactor.restore(new)


def _is_alike(old: str, new: str, placeholder: str) -> bool:
    """By what leads up to the secret, which says what it is for."""
    before, after = (line.partition(placeholder)[0].strip(" \t\"'-") for line in (old, new))
    return difflib.SequenceMatcher(None, before.casefold(), after.casefold()).ratio() >= _SAME_LINE


def _field_edit(objects: Sequence[Resource], edit: Json, redactor: Redactor) -> Edit:
    item = find(edit["object"], objects)
    if item is None and not edit["path"] and "value" in edit:
        body = _value(_restored("", edit["value"], redactor))
        namespace = next((each.ref.namespace for each in objects if each.ref.namespace), "default")
        return Edit("create", ObjectField(Resource.of(body if isinstance(body, dict) else {}, namespace).ref), body)
    if item is None:
        raise EditError(f"{edit['object']} is not in the sources")
    path = field_path(edit["path"], item.body)
    if "delete" in edit:
        return Edit("remove", ObjectField(item.ref, path))
    old = lookup(redactor.redact_data(item.body), path, "")
    is_bare = not edit["value"].startswith(("|", ">", '"', "'"))
    value = edit["value"].removesuffix("\n") if is_bare and _takes_only_text(path) else _value(edit["value"])
    is_text = isinstance(item.get(*path), str) and (isinstance(value, dict | list) or "\n" in edit["value"].strip())
    value = edit["value"] if is_text and is_bare else value
    if Counter(SECRET_PLACEHOLDER.findall(str(value))) - Counter(SECRET_PLACEHOLDER.findall(str(old))):
        raise EditError(_MOVED)
    value = _restored(old, value, redactor) if isinstance(old, str) and isinstance(value, str) else value
    if path and isinstance(path[-1], int) and path[-1] >= len(item.get(*path[:-1]) or ()):
        return Edit("add", ObjectField(item.ref, path[:-1]), redactor.restore_data(value))
    return Edit("set", ObjectField(item.ref, path), redactor.restore_data(value))


def _takes_only_text(path: FieldPath) -> bool:
    """There, `8080` is no number, and a program's settings are not YAML."""
    is_argument = path[-2:-1] in (("args",), ("command",)) and isinstance(path[-1], int)
    return is_argument or path[-2:-1] in _MAPS_OF_TEXT or path[:-1] == ("data",) or path[-3::2] == ("env", "value")


def _value(text: str) -> Any:
    documents = load_documents(text, "the value")
    return documents[0] if documents else text


def field_path(dotted: str, body: Json) -> FieldPath:
    """A list item goes by its name, text or index, and `[]` is a new one. A key that is there may hold dots."""
    steps = [(match[3] or match[2], match[3] is None) for match in _STEP.finditer(dotted)]
    path: FieldPath = ()
    while steps:
        node, (step, is_bracketed) = lookup(body, path), steps[0]
        taken, is_index = 1, _INDEX.fullmatch(step)
        if isinstance(node, list) or (node is None and is_bracketed and (not step or is_index)):
            names = [each if isinstance(each, str) else lookup(each, ("name",)) for each in node or ()]
            if not (step in names or is_index or len(steps) == 1):
                raise EditError(f"{dotted}: the list has no item called {step}")
            path += (int(step) if is_index else names.index(step) if step and step in names else len(names),)
        else:
            keys = {count: ".".join(each for each, _ in steps[:count]) for count in range(len(steps), 0, -1)}
            is_free_form = path[-1:] in (("data",), *_MAPS_OF_TEXT)
            known = (count for count, key in keys.items() if isinstance(node, dict) and key in node)
            taken = len(steps) if is_free_form else next(known, 1)
            path += (keys[taken],)
        steps = steps[taken:]
    return path


def _require_secrets_in_place(before: Workspace, after: Workspace, redactor: Redactor) -> None:
    """An anchor, a template or a moved line can carry a secret to another field with no placeholder written."""
    changes = without_shifts(value_changes(before.objects, after.objects))
    if before.violations:
        # All that did not render looks new. A secret can only have come by a line that now refers to something.
        keys = re.findall(r"^\+[ -]*([\w.-]+): .*?(?:\*\w|{{)", after.diff(), re.MULTILINE)
        changes = [each for each in changes if each.field.path[-1] in keys and not _is_for_a_secret(each)]
    if not changes:
        return
    bodies = str([redactor.redact_data(item.body) for item in (after if before.violations else before).objects])
    known = {
        each
        for secret in map(redactor.restore, SECRET_PLACEHOLDER.findall(bodies))
        for each in (secret, decoded(secret))
    }
    gone = {each.field.ref for each in changes if each.label == "kind" and each.new is ABSENT}
    for change in (each for each in changes if isinstance(each.new, str)):
        for secret in set(map(redactor.restore, SECRET_PLACEHOLDER.findall(redactor.redact(change.new)))) & known:
            # An object that takes another name keeps what it held.
            homes = {change.field.ref, *(ref for ref in gone if ref.kind == change.field.ref.kind)}
            old = "\n".join(str(each.old) for each in changes if each.field.ref in homes)
            if secret not in old and not _is_new_source(before, after, change.field.ref):
                raise EditError(f"it copies a secret into {change.field.ref} {change.label}")


def _is_for_a_secret(change: ValueChange) -> bool:
    """Whether its place or its shape would say that the value is one."""
    name = change.label.removesuffix("].value").rpartition("[")[2].rpartition(".")[2]
    line = f"{name}={change.new}"
    return change.field.ref.kind == "Secret" or Redactor().redact(line) != line


def _is_new_source(before: Workspace, after: Workspace, ref: Ref) -> bool:
    """An object that the edit only brings into the rendering holds what its own files always held."""
    is_new = all(identity(item.ref) != identity(ref) for item in before.objects)
    return is_new and any(file not in (*after.changed_files, *before.files) for file in after.sources_of(ref)[-1:])


def _require_values_first(before: Workspace, after: Workspace) -> None:
    charts = {file: before.chart_file(file) for file in after.changed_files if file not in before.changed_files}
    templates = {file: chart for file, chart in charts.items() if chart and chart.is_template}
    for file, template in templates.items():
        if not template.is_own:
            raise EditError(f"{file} is a template of someone else's chart, and its next update would undo the edit")
    changes = value_changes(before.objects, after.objects) if templates and not before.violations else []
    if not changes or any(each.new is ABSENT or each.old is ABSENT for each in changes):
        return
    try:
        traced = before.apply([Edit("set", each.field, each.new) for each in changes])
    except EditError:
        return
    values = [file for file in traced.changed_files if not ((chart := before.chart_file(file)) and chart.is_template)]
    # A template that reads the wrong value is at fault itself, though a value could make up for it.
    if len(values) == len(traced.changed_files) and _adds_no_action(before, after, templates):
        raise EditError(f"a value can do this, so leave the template alone and edit {', '.join(values)}")


def _adds_no_action(before: Workspace, after: Workspace, templates: Iterable[str]) -> bool:
    old, new = (
        {action for file in templates if file in side.repo_files for action in re.findall("{{.*?}}", side.text(file))}
        for side in (before, after)
    )
    return new <= old
