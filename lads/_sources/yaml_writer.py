"""New YAML text in the manner of its file, and changes to a document that leave its other characters alone."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from lads._sources.changes import near_changes
from lads._sources.yaml_nodes import Entry, Node, unquoted_value

_NEEDS_QUOTES = re.compile(r"""^[\s,\[\]{}#&*!|>'"%@`]|^[-?:](\s|$)|^(---|\.\.\.)|:(\s|$)|\s#|\s$""")
# Other YAML 1.1 readers take these as dates, base 60, infinity or keywords.
_MISREAD_ELSEWHERE = re.compile(
    r"\d{4}-\d\d?-\d\d?([Tt ].*)?|[-+]?\d[\d_]*(:[0-5]?\d)+(\.\d*)?|[-+]?\.(?i:inf|nan)|=|<<|[-+]?0[xb][\da-fA-F_]+"
)
_SPECIAL_IN_FLOW = re.compile(r"[,\[\]{}?]|^:")

_COMMENT = re.compile(r"[ \t]+#.*")
_NOTHING_MORE = re.compile(r"[ \t]*(,?)[ \t]*(#.*)?")


@dataclass(frozen=True)
class Style:
    """`list_indent` is how far a dash is to the right of its key. Without `blocks`, a string stays on one line."""

    indent: int = 2
    list_indent: int = 2
    json: bool = False
    blocks: bool = True


def inline(value: Any, style: Style, quote: str = "", in_flow: bool = False) -> str:
    """The value on one line. `quote` is the kind of quotes to keep."""
    if isinstance(value, dict):
        pairs = (f"{inline(key, style, in_flow=True)}: {inline(value[key], style, in_flow=True)}" for key in value)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, style, quote, in_flow=True) for item in value) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    if value.isprintable() and quote != '"' and not style.json:
        if quote == "'":
            return "'" + value.replace("'", "''") + "'"
        misread = unquoted_value(value) != value or _MISREAD_ELSEWHERE.fullmatch(value)
        if not (misread or _NEEDS_QUOTES.search(value) or (in_flow and _SPECIAL_IN_FLOW.search(value))):
            return value
    return "".join(_escaped(character) for character in json.dumps(value, ensure_ascii=False))


def after_mark(value: Any, column: int, style: Style, in_list: bool) -> str:
    """What follows the colon of a key, or the dash of an item, that stands at `column`."""
    if isinstance(value, dict | list) and value:
        if in_list:
            return " " + block(value, column + 2, style)
        column += style.indent if isinstance(value, dict) else style.list_indent
        return "\n" + " " * column + block(value, column, style)
    if style.blocks and _suits_block(value):
        margin = " " * (column + (2 if in_list else style.indent))
        lines = (margin + line if line else "" for line in value.removesuffix("\n").split("\n"))
        return (" |\n" if value.endswith("\n") else " |-\n") + "\n".join(lines)
    return " " + inline(value, style)


def block(value: dict[str, Any] | list[Any], column: int, style: Style) -> str:
    """The entries, one under the other. The first line is not indented, and the last has no line feed."""
    if isinstance(value, dict):
        entries = [f"{inline(key, style)}:{after_mark(value[key], column, style, False)}" for key in value]
    else:
        entries = [f"-{after_mark(item, column, style, True)}" for item in value]
    return ("\n" + " " * column).join(entries)


def document_text(value: Any, style: Style) -> str:
    return (block(value, 0, style) if isinstance(value, dict | list) and value else inline(value, style)) + "\n"


def _suits_block(value: Any) -> bool:
    if not isinstance(value, str) or "\n" not in value or value[0].isspace():
        return False
    return value.replace("\n", "").replace("\t", "").isprintable() and not value.removesuffix("\n")[-1].isspace()


def _escaped(character: str) -> str:
    return character if character.isprintable() or ord(character) > 0xFFFF else f"\\u{ord(character):04x}"


def to_yaml(data: Any) -> str:
    """For showing data. Keys keep their order, no line is folded, and the text ends with a line feed."""
    return document_text(json.loads(json.dumps(data, default=str)), Style())


def as_json(data: Any) -> bytes:
    """For Kustomize and Helm, which read JSON as YAML, and so refuse the escapes of a character beyond U+FFFF."""
    return json.dumps(data, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Layout:
    """`text` has plain line feeds, and ends with one. Each method gives a new text, which the caller checks."""

    text: str
    style: Style

    @classmethod
    def of(cls, text: str, root: Node) -> "Layout":
        layout = cls(text, Style())
        steps: dict[str, int] = {}
        for entry in (entry for node in root.walk() for entry in node.entries):
            child = entry.value
            if entry.key and child.entries and not child.flow:
                steps.setdefault(child.kind, layout._column(child.entries[0].start) - layout._column(entry.start))
        is_json = root.flow and all(entry.key.style == '"' for entry in root.entries if entry.key)
        indent = max(steps.get("map", 2), 1)
        return cls(text, Style(indent, steps.get("list", indent), json=is_json and bool(root.entries)))

    @property
    def manners(self) -> tuple["Layout", "Layout"]:
        """The second keeps strings on one line, for where a new block scalar would swallow the comment below it."""
        return self, Layout(self.text, replace(self.style, blocks=False))

    def cut(self, start: int, end: int, new: str = "") -> str:
        return self.text[:start] + new + self.text[end:]

    def string_changes(self, node: Node, value: Any) -> Iterator[str]:
        """Ways to change a string that spans lines, touching only the lines that differ."""
        written = self.text[node.body : node.end]
        if "\n" not in written or not (isinstance(node.value, str) and isinstance(value, str)):
            return
        if node.style == "|":
            yield self.cut(node.body, node.end, _literal_with(written, node.value, value))
        for text in near_changes(written, node.value, value):
            yield self.cut(node.body, node.end, text)

    def put(self, parent: Node, entry: Entry, value: Any, anchor: str = "") -> str:
        old = entry.value
        written = self.text[old.start : old.end]
        one_line = "\n" not in self.text[entry.mark : old.end]
        spreads = (isinstance(value, dict | list) and value) or (isinstance(value, str) and "\n" in value)
        was_inline = written and old.style not in ("|", ">") and (old.flow or not old.entries)
        label = f"&{anchor} " if anchor else ""
        stays_quoted = old.style == '"' and isinstance(value, str)
        if parent.flow or (was_inline and (not spreads or (old.flow and old.entries) or stays_quoted)):
            start = old.start if "!" in self.text[old.start : old.body] else old.body
            gap = "" if written or not entry.key else " " if entry.mark > entry.key.end else ": "
            quote = old.style if isinstance(old.value, str) else ""
            return self.cut(start, old.end, gap + label + inline(value, self.style, quote, parent.flow))
        column = self._column(entry.start)
        if anchor and not entry.key and isinstance(value, dict | list) and value:
            new = "\n" + " " * (column + 2) + block(value, column + 2, self.style)
        else:
            new = after_mark(value, column, self.style, in_list=not entry.key)
        comment_from = old.end if one_line else old.body if old.style in ("|", ">") else entry.mark
        comment = _COMMENT.search(self.text, comment_from, self._line_end(comment_from))
        first, newline, rest = ((f" &{anchor}" if anchor else "") + new).partition("\n")
        return self.cut(entry.mark, self._line_end(old.end), first + (comment[0] if comment else "") + newline + rest)

    def insert(self, parent: Node, step: str | int, value: Any) -> str:
        """A new last key, or a new item at an index, in a map or list that is not empty."""
        index = step if isinstance(step, int) else len(parent.entries)
        neighbour = parent.entries[max(index - 1, 0)]
        column = self._column(neighbour.start)
        if parent.flow:
            quote = neighbour.value.style if isinstance(step, int) else ""
            new = inline(value, self.style, quote, in_flow=True)
            new = new if isinstance(step, int) else f"{inline(step, self.style, in_flow=True)}: {new}"
            if parent.is_bare_pair:
                return self.cut(parent.start, parent.end, f"{{{self.text[parent.start : parent.end]}, {new}}}")
            return self._insert_in_flow(neighbour, new, before=index == 0)
        new = block([value] if isinstance(step, int) else {step: value}, column, self.style)
        if index == 0:
            return self.cut(neighbour.start, neighbour.start, new + "\n" + " " * column)
        end = self._line_end(neighbour.value.end)
        return self.cut(end, end, "\n" + " " * column + new)

    def _insert_in_flow(self, neighbour: Entry, new: str, before: bool) -> str:
        margin = self._margin(neighbour.start)
        gap = " " if margin is None else "\n" + margin
        if before:
            return self.cut(neighbour.start, neighbour.start, f"{new},{gap}")
        end = neighbour.value.end
        rest = _NOTHING_MORE.fullmatch(self.text, end, self._line_end(end))
        if margin is not None and rest:
            return self.cut(end, rest.end(), ("" if rest[1] else ",") + rest[0] + gap + new + rest[1])
        return self.cut(end, end, f",{gap}{new}")

    def delete(self, parent: Node, entry: Entry) -> str:
        """Takes out one of several entries."""
        index = parent.entries.index(entry)
        following = parent.entries[index + 1 : index + 2]
        end, margin = entry.value.end, self._margin(entry.start)
        line_end = self._line_end(end)
        rest = _NOTHING_MORE.fullmatch(self.text, end, line_end)
        if margin is not None and (not parent.flow or (rest and rest[1])):
            return self.cut(entry.start - len(margin), line_end + 1)
        if not following:
            previous = parent.entries[index - 1].value.end
            if margin is not None and rest:
                return self.cut(previous, line_end, self.text[previous : entry.start].replace(",", "", 1).rstrip())
            return self.cut(previous, end)
        if not parent.flow and "#" in self.text[line_end : following[0].start]:
            return self.cut(entry.start - 1, line_end)
        return self.cut(entry.start, following[0].start)

    def rename(self, parent: Node, key: Node, name: str) -> str:
        return self.cut(key.body, key.end, inline(name, self.style, key.style, parent.flow))

    def spell_out(self, parent: Node, entry: Entry, pairs: dict[str, Any]) -> str:
        """Writes `pairs` in the place of an entry."""
        new = inline(pairs, self.style)[1:-1] if parent.flow else block(pairs, self._column(entry.start), self.style)
        return self.cut(entry.start, entry.value.end, new)

    def merge_in_place_of_alias(self, parent: Node, entry: Entry) -> str:
        """`*name` becomes a map that merges it, to which keys of its own can be added."""
        alias = entry.value
        merge = f"<<: {self.text[alias.start : alias.end]}"
        if parent.flow or not entry.key:
            return self.cut(alias.start, alias.end, "{" + merge + "}" if parent.flow else merge)
        return self.cut(entry.mark, alias.end, "\n" + " " * (self._column(entry.start) + self.style.indent) + merge)

    def without_anchor(self, node: Node) -> str:
        start = self.text.index(f"&{node.anchor}", node.start)
        end = start + 1 + len(node.anchor)
        return self.cut(start, end + 1) if self.text[end] == " " else self.cut(start - 1, end)

    def _column(self, position: int) -> int:
        return position - self.text.rfind("\n", 0, position) - 1

    def _line_end(self, position: int) -> int:
        return self.text.index("\n", position)

    def _margin(self, position: int) -> str | None:
        """The blanks before `position`, if it is the first thing on its line."""
        before = self.text[position - self._column(position) : position]
        return None if before.strip() else before


def _literal_with(written: str, old: str, new: str) -> str:
    header, *lines = written.split("\n")
    old_lines, new_lines = old.removesuffix("\n").split("\n"), new.removesuffix("\n").split("\n")
    margin = next((" " * (len(line) - len(text)) for line, text in zip(lines, old_lines, strict=False) if text), "")
    result = [header]
    matcher = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    for change, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        fresh = [margin + line if line else "" for line in new_lines[new_from:new_to]]
        result += lines[old_from:old_to] if change == "equal" else fresh
    return "\n".join(result)
