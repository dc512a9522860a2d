"""Edits made in a file's own text. Each step is parsed again, and kept only if it gives exactly the data meant."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any

from lads._sources.changes import DiffStep, same, steps_between, with_value
from lads._sources.yaml_documents import Document, documents
from lads._sources.yaml_nodes import Entry, Node, YamlError, parse
from lads._sources.yaml_writer import Layout, Style, document_text
from lads._values.edits import Edit, SourceField, edited
from lads._values.errors import EditError
from lads._values.objects import ABSENT, FieldPath, dotted, lookup


def splice(text: str, field: SourceField, edit: Edit) -> str:
    """The file's text with the edit made at `field`. A file with no document counts as one empty map."""
    document = _document(text, field.file, field.document)
    wanted = edited(document.data() if document else {}, field.path, edit)
    if document and edit.op == "rename":
        return _with_document(text, document, _renamed(document.text, field.path, str(edit.value), wanted))
    return rewrite(text, field.file, field.document, wanted)


def rewrite(text: str, file: str, index: int, wanted: Any) -> str:
    """The file's text, changed only where the data of one document differs from `wanted`."""
    if not (document := _document(text, file, index)):
        return append_document(text, file, wanted)
    new = document.text
    while steps := steps_between(_root(new).data(), wanted):
        new = functools.reduce(_changed, steps, new)
    return _with_document(text, document, new)


def _document(text: str, file: str, index: int) -> Document | None:
    found = documents(text, file)
    if not found and index == 0:
        return None
    if not 0 <= index < len(found):
        raise EditError(f"{file} has no document {index}; it has {len(found)}, counted from 0")
    if found[index].error:
        raise EditError(f"{file} does not parse ({found[index].error}); mend its text first")
    return found[index]


def append_document(text: str, file: str, data: Any) -> str:
    found = documents(text, file)
    style = next((Layout.of(document.text, document.root).style for document in found if document.root), Style())
    if style.json:
        raise EditError(f"{file} is JSON, and holds one document")
    ending = "\n" if text and not text.endswith("\n") else ""
    separator = "---\n" if found and not text.rstrip().endswith("\n---") else ""
    return text + ending + separator + document_text(data, style)


def without_document(text: str, document: Document) -> str:
    before, after = text[: document.offset], text[document.offset + len(document.text) :]
    return before + (after if before or document.text.startswith("---") else after.removeprefix("---\n"))


def through_anchors(old: str, new: str, file: str) -> str:
    """`new` changes single users of `old`'s anchors. Here the changes are made in the anchors, for all their users.

    A document stays as in `new` if two users were given different values.
    """
    before, after = documents(old, file), documents(new, file)
    for was, now in zip(before[::-1], after[::-1], strict=True) if len(before) == len(after) else ():
        if was.text != now.text and was.root and now.root and any(node.target for node in was.root.walk()):
            steps = steps_between(was.data(), now.data())
            with contextlib.suppress(EditError):
                text = functools.reduce(functools.partial(_changed_where_written, steps), steps, was.text)
                data, wanted = _root(text).data(), now.data()
                if steps and all(same(lookup(data, s.path, ABSENT), lookup(wanted, s.path, ABSENT)) for s in steps):
                    new = _with_document(new, now, text)
    return new


def _changed_where_written(steps: list[DiffStep], text: str, step: DiffStep) -> str:
    root, above, key = _root(text), step.path[:-1], step.path[-1] if step.path else ""
    before = lookup(root.data(), above)
    if not (step.path and before and isinstance(before, dict | list)):
        return _changed(text, step)
    if same(lookup(before, (key,), ABSENT), step.new):
        return text
    layout, parent, wanted = Layout.of(text, root), _node_at(root, above), step.at((key,)).done_to(before)
    gone = (other for other in steps if other.new is ABSENT and other.path[:-1] == above and step.old is ABSENT)
    renamed = next((other.path[-1] for other in gone if same(other.old, step.new) and isinstance(key, str)), None)
    entry = parent.members().get(renamed or key) if renamed or step.old is not ABSENT else None
    home = next((node for node in root.walk() if entry in node.entries), parent.resolved)
    if entry and entry.key and renamed:
        ways, wanted = [layout.rename(home, entry.key, str(key))], with_value(wanted, (renamed,), ABSENT)
    elif entry and step.new is ABSENT:
        ways = [layout.delete(home, entry)]
    elif entry:
        ways = [*layout.string_changes(entry.value, step.new), layout.put(home, entry, step.new)]
    else:
        # A map that is only an alias can take a key of its own beside a merge.
        ways = [] if parent.target and home.kind == "map" else [layout.insert(home, key, step.new)]
    return next((way for way in ways if _reads_as(way, wanted, above)), None) or _changed(text, step)


def _with_document(text: str, document: Document, new: str) -> str:
    result = text[: document.offset] + new + text[document.offset + len(document.text) :]
    lacks_last_line_feed = document.offset + len(document.text) > len(text)
    # Tools other than kubectl would drop the last line feed of a block scalar that ends the file.
    ends_in_new_block = lacks_last_line_feed and _ends_in_block(new) and not _ends_in_block(document.text)
    return result.removesuffix("\n") if lacks_last_line_feed and not ends_in_new_block else result


def _ends_in_block(text: str) -> bool:
    *_, last = _root(text).walk()
    return last.style in ("|", ">") and last.end == len(text) - 1


def _root(text: str) -> Node:
    root = parse(text)
    assert root is not None
    return root


def _reads_as(text: str, wanted: Any, path: FieldPath = ()) -> bool:
    try:
        return (root := parse(text)) is not None and same(lookup(root.data(), path), wanted)
    except YamlError:
        return False


def _first_right(texts: Iterable[str], wanted: Any, path: FieldPath) -> str:
    for text in texts:
        if _reads_as(text, wanted):
            return text
    raise EditError(f"{dotted(path)} is written in a way that cannot be changed safely; replace its text instead")


def _changed(text: str, step: DiffStep) -> str:
    root, path = _root(text), step.path
    data = root.data()
    wanted = step.done_to(data)
    before, after = lookup(data, path[:-1]), lookup(wanted, path[:-1])
    if path and before and after:
        text = _unshared(text, path, removes=step.new is ABSENT, inserts=step.old is ABSENT)
        return _first_right(_attempts(text, path, step.old, step.new), wanted, path)
    # An empty map or list has no entry to stand beside, so it is written as a whole.
    if len(path) > 1:
        return _changed(text, DiffStep(path[:-1], before, after))
    return _first_right([text[: root.start] + document_text(wanted, Style())[:-1] + text[root.end :]], wanted, path)


def _attempts(text: str, path: FieldPath, old: Any, new: Any) -> Iterator[str]:
    root = _root(text)
    layout = Layout.of(text, root)
    parent, step = _node_at(root, path[:-1]), path[-1]
    entry = None if old is ABSENT else _own_entry(parent, step)
    if entry and new is ABSENT:
        text = layout.delete(parent, entry)
        repeated = isinstance(step, str) and sum(other.name == step for other in parent.entries) > 1
        yield from _attempts(text, path, old, new) if repeated else [text]
        return
    if entry:
        yield from layout.string_changes(entry.value, new)
    for manner in layout.manners:
        yield manner.put(parent, entry, new) if entry else manner.insert(parent, step, new)


def _renamed(text: str, path: FieldPath, name: str, wanted: Any) -> str:
    text = _unshared(text, path, removes=True, keeps_value=True)
    root = _root(text)
    parent = _node_at(root, path[:-1])
    for key in [entry.key for entry in parent.entries if entry.key and entry.name == path[-1]][::-1]:
        text = Layout.of(text, root).rename(parent, key, name)
    return _first_right([text], wanted, path)


def _node_at(node: Node, path: FieldPath) -> Node:
    for step in path:
        node = node.members()[step].value
    return node


def _own_entry(parent: Node, step: str | int) -> Entry | None:
    entry = parent.members().get(step)
    return entry if entry in parent.entries else None


def _unshared(text: str, path: FieldPath, removes: bool, inserts: bool = False, keeps_value: bool = False) -> str:
    """The same data, written so that a change at `path` reaches no other user of an anchor."""
    data = _root(text).data()
    while ways := _unsharing_step(text, path, removes, replaces=not (inserts or keeps_value)):
        text = _first_right(ways, data, path)
    return text


def _unsharing_step(text: str, path: FieldPath, removes: bool, replaces: bool) -> list[str]:
    node = root = _root(text)
    layout = Layout.of(text, root)
    manners = layout.manners
    for depth, step in enumerate(path):
        last = depth == len(path) - 1
        entry = _own_entry(node, step)
        merges = [m for m in node.entries if m.merges and any(step in source.members() for source in m.merged())]
        if ways := _hand_over(manners, root, [node]):
            return ways
        if merges and last and removes:
            return _hand_over(manners, root, merges[-1].value.walk()) or _unmerged(manners, node, merges[-1])
        if last:
            return _hand_over(manners, root, entry.value.walk()) if entry and replaces else []
        if not entry:
            return [manner.insert(node, step, node.members()[step].value.data()) for manner in manners]
        if entry.value.kind == "alias":
            merged = [layout.merge_in_place_of_alias(node, entry)] if entry.value.resolved.kind == "map" else []
            return merged + [manner.put(node, entry, entry.value.data()) for manner in manners]
        node = entry.value
    return []


def _hand_over(manners: Iterable[Layout], root: Node, changing: Iterable[Node]) -> list[str]:
    """An anchor on something that is about to change moves, with the old value, to its first user."""
    anchored = {node for node in changing if node.anchor}
    first_uses = {next((node for node in root.walk() if node.target is target), None) for target in anchored}
    for parent in root.walk() if anchored else ():
        for entry in parent.entries:
            if entry.value in first_uses and (target := entry.value.target):
                texts = (manner.put(parent, entry, target.data(), target.anchor) for manner in manners)
                return [Layout(text, Style()).without_anchor(target) for text in texts]
    return []


def _unmerged(manners: tuple[Layout, Layout], parent: Node, merge: Entry) -> list[str]:
    """A merged key cannot be taken away, so the merge is written out."""
    winners = parent.members()
    pairs = {
        str(name): entry.value.data()
        for source in merge.merged()
        for name, entry in source.members().items()
        if winners[name] is entry
    }
    return [manner.spell_out(parent, merge, pairs) if pairs else manner.delete(parent, merge) for manner in manners]
