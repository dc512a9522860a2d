"""The documents of a file. Each is parsed alone, as kubectl does, so a broken one does not hide the others."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lads._sources.changes import maps_in
from lads._sources.text import with_line_feeds
from lads._sources.yaml_nodes import MAX_ALIASED_CHARACTERS, MAX_DEPTH, LimitError, Node, YamlError, parse, plain_data
from lads._values.errors import InputError
from lads._values.objects import FieldPath, Json, Location
from lads._values.results import Violation

MAX_CHARACTERS = 128_000_000
MAX_DOCUMENTS = 20_000
MAX_FILE_VALUES = 2_000_000

_SEPARATOR = re.compile(r"^(?:%[A-Z]+ .*\n)*---(?=\s)", re.MULTILINE)
_PASTED = (
    (re.compile(r"^```", re.MULTILINE), "a Markdown fence"),
    (re.compile(r"^ *\xa0|:\xa0", re.MULTILINE), "a no-break space in the place of a space"),
    (re.compile(r"^\t+[\w-]", re.MULTILINE), "a tab as indentation"),
    (re.compile(r"^//", re.MULTILINE), "a // comment, which neither JSON nor YAML has"),
)


@dataclass(frozen=True)
class Document:
    """`text` starts at `offset` of the file, on `first_line`, and ends with a line feed even if the file does not."""

    file: str
    index: int
    offset: int
    first_line: int
    text: str
    root: Node | None
    error: YamlError | None = None

    def data(self) -> Any:
        return self.root.data() if self.root else None

    def locate(self, path: FieldPath) -> Location:
        """The line of the field, or of the nearest one above it that is there."""
        node, offset = self.root, self.root.start if self.root else 0
        for step in path:
            if not node or not (entry := node.members().get(step)):
                break
            node, offset = entry.value, entry.start
        return self._at(offset)

    def violations(self) -> Iterator[Violation]:
        if self.error:
            place = self._at(self.error.offset)
            yield Violation("yaml-syntax", f"{self.error}{self._hint(place)}", location=place)
        for node in self.root.walk() if self.root else ():
            seen: dict[str, int] = {}
            for entry in node.entries:
                if entry.key and not entry.merges and seen.setdefault(entry.name, entry.start) != entry.start:
                    message = f"the key {entry.name} is already set on line {self._at(seen[entry.name]).line}"
                    yield Violation("duplicate-key", message, location=self._at(entry.start))

    def _hint(self, place: Location) -> str:
        """The parser does not name what a paste from a web page or a chat brings along."""
        for pattern, cause in _PASTED:
            found = pattern.search(self.text)
            if found and (line := self._at(found.start()).line or 0) <= (place.line or 0):
                return f" (line {line} has {cause})"
        return ""

    def _at(self, offset: int) -> Location:
        return Location(self.file, self.first_line + self.text.count("\n", 0, offset))


def _parts(text: str, file: str) -> Iterator[tuple[int, str]]:
    starts = sorted({0, *(separator.start() for separator in _SEPARATOR.finditer(text))})
    if len(starts) > MAX_DOCUMENTS:
        raise InputError(f"{file} has over {MAX_DOCUMENTS:,} documents, which is the limit")
    return ((start, text[start:end]) for start, end in itertools.pairwise([*starts, len(text)]))


def plain_documents(text: str) -> Iterator[tuple[str, Any]]:
    """Each document of a tool's output with its data, but no positions, which take most of the time to keep."""
    for _, part in _parts(text, "the rendering"):
        if (data := plain_data(part)) is None:
            yield from ((part, document.data()) for document in documents(part, "the rendering"))
        else:
            yield part, data


def documents(text: str, file: str) -> list[Document]:
    """Empty documents are left out and not counted. Only a limit raises; other trouble is the document's `error`."""
    text = text if text.endswith("\n") else text + "\n"
    found: list[Document] = []
    line, values, characters = 1, 0, 0
    for start, part in _parts(text, file):
        try:
            if root := parse(part):
                found.append(Document(file, len(found), start, line, part, root))
                values, characters = values + root.count, characters + root.characters
        except LimitError as error:
            limit_line = line + part.count("\n", 0, error.offset)
            raise InputError(f"{file}:{limit_line}: {error}") from error
        except YamlError as error:
            found.append(Document(file, len(found), start, line, part, None, error))
        if values > MAX_FILE_VALUES or characters > max(MAX_ALIASED_CHARACTERS, len(text)):
            raise InputError(
                f"{file}:{line}: with its aliases expanded, the file has over {MAX_FILE_VALUES:,} values "
                f"or {MAX_ALIASED_CHARACTERS:,} characters, which is the limit"
            )
        line += part.count("\n")
    return found


def maps_of(text: str, file: str) -> list[Json]:
    """The documents that are maps, or else one empty map."""
    return maps_in([document.data() for document in documents(text, file)]) or [{}]


def load_documents(text: str, name: str) -> list[Any]:
    """The documents that are not empty. A syntax error, a repeated key or a passed limit is an InputError."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} has over {MAX_CHARACTERS:,} characters, which is the limit")
    text = with_line_feeds(text.removeprefix("\ufeff"))
    if (data := _clean_json(text)) is not None:
        return [data]
    found = documents(text, name)
    for document in found:
        for violation in document.violations():
            raise InputError(f"{violation.location}: {violation.message}")
    return [document.data() for document in found]


def _clean_json(text: str) -> Any:
    """The JSON parser is a hundred times faster. Whatever it dislikes goes to the YAML parser, which names the line."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return None if is_too_deep(data) else data


def is_too_deep(data: dict[str, Any] | list[Any]) -> bool:
    level = [data]
    for _ in range(MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        raise ValueError("repeated key")
    return data
