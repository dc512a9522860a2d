"""The JSON or YAML documents in what a person saved or a tool printed."""

import contextlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from lads._sources.text import decode
from lads._sources.yaml_documents import is_too_deep, load_documents
from lads._sources.yaml_nodes import MAX_DEPTH
from lads._values.errors import InputError
from lads._values.objects import Json

MAX_BYTES = 200 * 2**20
_JSON_START = re.compile(r"^[ \t]*(?=\{|\[\s*[{\]])", re.MULTILINE)
_YAML_KEY = re.compile(
    r"^(?:- )?(?:schema|description|namespace|target|manifests|objects|events|logs|output|not_seen|apiVersion|kind"
    r"|metadata|alerts|results):",
    re.MULTILINE | re.IGNORECASE,
)
_JSON_OPENING = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_JSON_LINE = re.compile(r"\s*+\{[^\n]*\}[ \r]*+\n\s*+\S")  # the first of a log's
_YAML_OPENING = re.compile(
    r"(?:\s*+(?:#|---)[^\n]*+)*+\s*+(?:schema|description|namespace|target|manifests|objects|events|logs|output|alerts):"
)
_CHATTER = re.compile(
    r"^(?:[^\n]{0,80}?[$%>#](?: .*)?|Debug: .*|Warning: .*|.*\btook [\d.]+\S?s|.*\d+% \|.*|```\w*)\r?$", re.M
)


def read_file(file: Path) -> bytes:
    """One byte past the limit at most, which `text_of` refuses."""
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


def text_of(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: an incident may be at most {MAX_BYTES // 2**20} MiB")
    return decode(data, name)


def is_json(text: str) -> bool:
    start = _JSON_START.search(text)
    return start is not None and not _YAML_KEY.search(text, 0, start.start())


def documents_in(text: str, name: str) -> list[Any]:
    """JSON may have other text round it, such as a shell's prompt or a tool's progress."""
    if not is_json(text):
        return load_documents(text, name)
    try:
        documents = _json_documents(text)
    except json.JSONDecodeError as error:
        try:
            return load_documents(text, name)
        except InputError:
            raise InputError(f"{name}:{error.lineno}:{error.colno}: not valid JSON: {error.msg}") from error
    except RecursionError:
        documents = None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error
    if documents is None or any(map(is_too_deep, documents)):
        raise InputError(f"{name}: it is nested more than {MAX_DEPTH} levels deep, which is the limit")
    return documents


def is_meant_as_data(text: str, name: str) -> bool:
    """Whether a parser's complaint is the right answer, if it does not parse."""
    if name.lower().endswith((".txt", ".log", ".md")):
        return _JSON_OPENING.match(text) is not None and not _JSON_LINE.match(text)
    if name.lower().endswith((".json", ".yaml", ".yml")):
        return True
    return not _JSON_LINE.match(text) and bool(_JSON_OPENING.match(text) or _YAML_OPENING.match(text))


def text_round_json(text: str) -> str:
    """What someone wrote before, between or after JSON documents. A prompt and a tool's chatter do not count."""
    decoder, rest, end = json.JSONDecoder(strict=False), [], 0
    with contextlib.suppress(ValueError):  # YAML in flow style
        while start := _JSON_START.search(text, end):
            rest.append(text[end : start.start()])
            end = decoder.raw_decode(text, start.end())[1]
        rest.append(text[end:])
    return _CHATTER.sub("", "\n".join(rest)).strip()


def _json_documents(text: str) -> list[Any]:
    decoder = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
    documents, end = [], 0
    while start := _JSON_START.search(text, end):
        document, end = decoder.raw_decode(text, start.end())
        documents.append(document)
    return documents


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return entries
