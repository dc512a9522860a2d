"""One YAML document, read as Kubernetes reads it, as a tree that knows where each part is in the text."""

import base64
import functools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml
from yaml import events

MAX_DEPTH = 100
MAX_VALUES = 500_000
MAX_ALIASED_CHARACTERS = 32_000_000

_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*\s*)*")
_BEFORE_DASH = re.compile(r"(?:\s+|#.*|[&!]\S*)*")
_COLON = re.compile(r"\s*:")
_SURROGATE_PAIR = re.compile(r"\\\\|(\\ud[89ab]\w\w\\ud[c-f]\w\w)", re.IGNORECASE)
_COLON_ENDING_A_WORD = re.compile(r"""(?<=[^\s"']):(?=[,\[\]{}])""")
_STAND_IN = "\U0010fffd"

_WORDS: dict[str, bool | None] = {
    "": None,
    "~": None,
    **{
        spelling: meaning
        for words, meaning in (("y yes on true", True), ("n no off false", False), ("null", None))
        for word in words.split()
        for spelling in (word, word.title(), word.upper())
    },
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO][0-7]{1,22}|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


class YamlError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class LimitError(YamlError):
    """The document may be valid, but is more than lads reads."""


@dataclass(eq=False, slots=True)
class Node:
    """`start` is at the anchor or tag if there is one, `body` after them, and `end` after the last character."""

    kind: Literal["scalar", "map", "list", "alias"]
    start: int
    body: int
    end: int
    style: str = ""
    flow: bool = False
    anchor: str = ""
    value: Any = None
    entries: list["Entry"] = field(default_factory=list)
    target: "Node | None" = None
    count: int = 1
    characters: int = 0
    depth: int = 1

    @property
    def resolved(self) -> "Node":
        return self.target or self

    @property
    def is_bare_pair(self) -> bool:
        """A map with no braces, as in `[key: value]`."""
        return self.flow and self.kind == "map" and bool(self.entries) and self.entries[0].start <= self.body

    def members(self) -> dict[str | int, "Entry"]:
        """What gives each key or index its value. As in Kubernetes the last one wins, be it merged or written."""
        node = self.resolved
        found: dict[str | int, Entry] = {}
        for index, entry in enumerate(node.entries):
            if entry.merges:
                for source in reversed(entry.merged()):
                    found.update(source.members())
            else:
                found[entry.name if entry.key else index] = entry
        return found

    def data(self) -> Any:
        node = self.resolved
        if node.kind == "map":
            return {name: entry.value.data() for name, entry in node.members().items()}
        return [entry.value.data() for entry in node.entries] if node.kind == "list" else node.value

    def walk(self) -> Iterator["Node"]:
        """This node and all that is written inside it, in the order of the text."""
        yield self
        for entry in self.entries:
            if entry.key:
                yield entry.key
            yield from entry.value.walk()


@dataclass(eq=False, slots=True)
class Entry:
    """A key with its value, or a list item. `start` is at the key or dash, and `mark` just after the colon or dash."""

    start: int
    mark: int
    key: Node | None
    value: Node

    @property
    def name(self) -> str:
        return key_text(self.key.resolved.value) if self.key else ""

    @property
    def merges(self) -> bool:
        return self.key is not None and self.key.value == "<<" and not self.key.style

    def merged(self) -> list[Node]:
        source = self.value.resolved
        return [entry.value.resolved for entry in source.entries] if source.kind == "list" else [source]


def parse(text: str) -> Node | None:
    """The one document in `text`, or None if it is empty. Trees are shared between callers and never changed."""
    return (_parse_small if len(text) < 50_000 else _parse_large)(text)


def _parse(text: str) -> Node | None:
    """Kubernetes' parser is a port of libyaml, so the two refuse nearly the same texts."""
    try:
        return _Builder(text, yaml.parse(_json_as_yaml(text), yaml.CBaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        # Kubernetes reads `[host:, x]` as two words.
        if error.problem == "found unexpected ':'" and _COLON_ENDING_A_WORD.search(text):
            return _parse(_COLON_ENDING_A_WORD.sub(_STAND_IN, text))
        offset = error.problem_mark.index if error.problem_mark else 0
        if error.context_mark and ("simple key" in str(error.context) or offset >= len(text)):
            offset = error.context_mark.index
        message = ", ".join(part for part in (error.context, error.problem) if part)
        if "nesting depth" in message:
            _check_depth(MAX_DEPTH + 1, offset)
        hint = "; a value that begins with ! needs quotes" if "tag" in message else ""
        raise YamlError(message + hint, min(offset, len(text) - 1)) from error
    except yaml.reader.ReaderError as error:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        raise YamlError(str(error).partition("\n")[0], offset) from error
    except UnicodeEncodeError as error:
        raise YamlError("found half of a surrogate pair", error.start) from error


def plain_data(text: str) -> Any:
    """The data of a document with no alias, merge or error. None for any other, which needs `parse`."""
    # Maps are gathered as lists of keys and values in turn.
    levels: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, events.ScalarEvent):
                levels[-1].append(scalar_value(event.value, event.style or "", event.tag or ""))
            elif isinstance(event, events.CollectionStartEvent):
                levels.append([])
            elif isinstance(event, events.MappingEndEvent):
                items = levels.pop()
                if "<<" in (keys := items[::2]) or any(isinstance(key, dict | list) for key in keys):
                    return None
                levels[-1].append(dict(zip(map(key_text, keys), items[1::2], strict=True)))
            elif isinstance(event, events.SequenceEndEvent):
                items = levels.pop()
                levels[-1].append(items)
            if isinstance(event, events.AliasEvent) or len(levels) > MAX_DEPTH:
                return None
    except yaml.YAMLError:
        return None
    return levels[0][0] if len(levels[0]) == 1 else None


def _json_as_yaml(text: str) -> str:
    """JSON may have tabs around it, and spells a character beyond U+FFFF as two escapes. No offset moves."""

    def as_one(found: re.Match[str]) -> str:
        return "\\\n\\U{:08x}".format(ord(json.loads(f'"{found[1]}"'))) if found[1] else found[0]

    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        json.loads(text)
        return _SURROGATE_PAIR.sub(as_one, text).replace("\t", " ")
    except (ValueError, RecursionError):
        return text


# After an edit most documents are as before, and parsing is the slow part. Few large ones are kept, to bound memory.
_parse_small = functools.lru_cache(maxsize=2048)(_parse)
_parse_large = functools.lru_cache(maxsize=32)(_parse)


class _Builder:
    """Only the events that begin a node have an `anchor`."""

    def __init__(self, text: str, stream: Iterator[Any]) -> None:
        self._text = text
        self._stream = stream
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node | None:
        root = None
        for event in self._stream:
            if hasattr(event, "anchor"):
                if root:
                    raise YamlError("a new document must begin with ---", event.start_mark.index)
                root = self._node(event, 1)
        return None if root is None or (root.kind == "scalar" and root.value is None) else root

    def _node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.AliasEvent):
            if not (target := self._anchors.get(str(event.anchor))):
                raise YamlError(
                    "the alias has no finished anchor before it; a value that begins with * needs quotes", start
                )
            _check_depth(depth + target.depth, start)
            alias = Node("alias", start, start, end, target=target)
            alias.count, alias.characters, alias.depth = target.count, target.characters, target.depth
            return alias
        _check_depth(depth, start)
        body = min(_skip(_PROPERTIES, self._text, start), end) if event.anchor or event.tag else start
        if isinstance(event, events.ScalarEvent):
            style = event.style or ""
            if style in ("|", ">"):
                end = self._block_end(body, end)
            value = scalar_value(event.value.replace(_STAND_IN, ":"), style, event.tag or "")
            node = Node("scalar", start, body, end, style, value=value, characters=len(event.value))
        else:
            node = Node("map" if isinstance(event, events.MappingStartEvent) else "list", start, body, end)
            node.flow = bool(event.flow_style)
            self._fill(node, depth)
        if event.anchor:
            node.anchor = event.anchor
            self._anchors[event.anchor] = node
        return node

    def _block_end(self, body: int, end: int) -> int:
        written = self._text[body:end]
        if "+" in written.split(maxsplit=1)[0]:
            return body + len(written.removesuffix("\n"))
        return self._text.index("\n", body + len(written.rstrip(" \n")))

    def _fill(self, node: Node, depth: int) -> None:
        position = node.start
        while hasattr(event := next(self._stream), "anchor"):
            child = self._node(event, depth + 1)
            if node.kind == "map":
                entry = self._pair(child, self._node(next(self._stream), depth + 1))
            elif node.flow:
                entry = Entry(child.start, child.start, None, child)
            else:
                dash = _skip(_BEFORE_DASH, self._text, position)
                entry = Entry(dash, dash + 1, None, child)
            value = entry.value
            if value.start == value.end:
                value.start = value.body = value.end = entry.mark
            node.entries.append(entry)
            node.count += value.count
            node.characters += value.characters
            node.depth = max(node.depth, value.depth + 1)
            if node.count > MAX_VALUES or node.characters > max(MAX_ALIASED_CHARACTERS, len(self._text)):
                raise LimitError(
                    f"with its aliases expanded, the document has over {MAX_VALUES:,} values "
                    f"or {MAX_ALIASED_CHARACTERS:,} characters, which is the limit",
                    entry.start,
                )
            position = value.end
        node.end = event.end_mark.index if node.flow and not node.is_bare_pair else position

    def _pair(self, key: Node, value: Node) -> Entry:
        if key.resolved.kind != "scalar":
            raise YamlError("a map or list is used as a key; a value that begins with {{ needs quotes", key.start)
        entry = Entry(key.start, _skip(_COLON, self._text, key.end), key, value)
        if entry.merges and any(source.kind != "map" for source in entry.merged()):
            raise YamlError("<< must be given a map or a list of maps", key.start)
        return entry


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _check_depth(depth: int, offset: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"nested more than {MAX_DEPTH} levels deep, which is the limit", offset)


def unquoted_value(word: str) -> Any:
    if word in _WORDS:
        return _WORDS[word]
    if word[0] not in "+-.0123456789":
        return word
    digits = word.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # JSON has one kind of number, so the API server gets 1.0 as 1.
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return word


def scalar_value(text: str, style: str, tag: str) -> Any:
    if not tag:
        return text if style else unquoted_value(text)
    kind = tag.removeprefix("tag:yaml.org,2002:")
    if kind == "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            return text
    return unquoted_value(text) if kind in ("int", "float", "bool", "null") else text


def key_text(value: Any) -> str:
    return value if type(value) is str else json.dumps(value)
