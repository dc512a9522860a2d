"""What a person saved or a tool printed: logs and pasted text, and the JSON or YAML documents in them."""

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

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]"
)
_KUBELET_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3,9}(?:Z|[+-]\d\d:\d\d) ", re.MULTILINE)
_ALARMS = ("error", "fatal", "panic", "exception", "fail", "denied", "refused")
_TAIL_LINES = 2000
_ALARM_LINES = 200
_LINE_CHARACTERS = 4000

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


def plain(text: str) -> str:
    """Without colour codes, other control characters, halves of characters or the timestamps that kubectl adds."""
    return _KUBELET_STAMP.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def essentials(text: str) -> tuple[str, bool]:
    """The end of a log, and the last errors before it. The flag says whether anything was left out."""
    lines = text.splitlines()
    earlier, tail = lines[:-_TAIL_LINES], lines[-_TAIL_LINES:]
    alarms = [line for line in earlier if any(map(line[:_LINE_CHARACTERS].lower().__contains__, _ALARMS))]
    kept = [*alarms[-_ALARM_LINES:], *tail]
    short = [cut_between_words(line, _LINE_CHARACTERS) for line in kept]
    return plain("\n".join(short)), bool(earlier) or short != kept


def cut_between_words(line: str, characters: int) -> str:
    """Redaction might not know half a secret."""
    return line if len(line) <= characters else line[:characters].rpartition(" ")[0]


def shortened(text: str, title: str, notes: list[str]) -> str:
    """The essentials, with a note if anything was left out."""
    kept, was_cut = essentials(text)
    if was_cut:
        notes.append(f"{title} was cut to its end and its last errors.")
    return kept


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


def payload_text(data: bytes, name: str) -> str:
    """A tool may have coloured the whole of it for a terminal."""
    text = text_of(data, name)
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if not text or text.isspace():
        raise InputError(f"{name} is empty")
    return text
