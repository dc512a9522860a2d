"""Finds the secrets that have been seen once wherever they turn up again, in any of their usual spellings."""

import base64
import json
import re
from collections.abc import Container, Iterator
from urllib.parse import quote, quote_plus, unquote

from lads._evidence.redaction import naming
from lads._evidence.redaction.assignments import Span

_SHORTEST = 4
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 16
_LONGEST_PORT = 5
_LONGEST_PASSWORD = 100

# Hiding these everywhere would shred the evidence, and the gaps would spell out the secret.
_EVERYDAY_WORDS = frozenset(
    """
    admin administrator application auth basic cache config database debug default demo development disable error
    example guest http https info local localhost main mariadb master mongo mongodb mysql name pass password postgres
    postgresql prod production public rabbitmq redis require root secret server service staging system test token user
    username value warn warning airflow change changeme elastic elasticsearch grafana influxdb jenkins kafka keycloak
    minio mosquitto neo4j nginx oracle prometheus secrets vault wordpress 127.0.0.1 0.0.0.0
    """.split()  # noqa: SIM905
)


class KnownValues:
    """Indexed by their first characters, so that a search takes no longer for thousands of values than for one."""

    def __init__(self) -> None:
        self._added: set[str] = set()
        self._spellings: set[str] = set()
        self._lengths: dict[str, set[int]] = {}

    def add(self, value: str) -> None:
        value = value.strip()
        if value in self._added or _is_trivial(value):
            return
        self._added.add(value)
        lines = (line.strip() for line in value.splitlines())
        long_lines = (line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----"))
        for spelling in {*_spellings(value), *_as_parsers_quote(value), *long_lines}:
            if not _is_trivial(spelling):
                self._spellings.add(spelling)
                self._lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))

    def find(self, text: str, public: Container[str]) -> Iterator[Span]:
        if not self._lengths:
            return
        covered = 0
        for start in (at for at in range(len(text)) if text[at : at + _SHORTEST] in self._lengths):
            for length in sorted(self._lengths[text[start : start + _SHORTEST]], reverse=True):
                end = start + length
                # A match that adds little to the last one is passed over, or repetitive text would be quadratic.
                if end <= covered or (start < covered and end - covered < length // 16):
                    break
                found = text[start:end]
                if end <= len(text) and found in self._spellings and found not in public and _stands(text, start, end):
                    covered = end
                    yield start, end
                    break


def _is_trivial(value: str) -> bool:
    return (
        len(value) < _SHORTEST
        or (value.isdigit() and len(value) <= _LONGEST_PORT)
        or value.lower() in _EVERYDAY_WORDS
        or value in naming.SMALL_WORDS
        or naming.is_harmless(value)
    )


def _spellings(value: str) -> Iterator[str]:
    raw = value.encode(errors="replace")
    yield from (value, unquote(value), value.replace("'", "''"), repr(value)[1:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe="$&+,;="))
    yield from (base64.b64encode(raw).decode(), base64.b64encode(raw + b"\n").decode())
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    as_go_writes = in_json.replace("&", r"\u0026").replace("<", r"\u003c").replace(">", r"\u003e")
    for escaped in {in_json, as_go_writes, json.dumps(value)[1:-1], in_json.replace("/", r"\/")}:
        yield from (escaped, json.dumps(escaped, ensure_ascii=False)[1:-1])


def _as_parsers_quote(value: str) -> Iterator[str]:
    """A password without its quotes is read as an alias, a tag or a map, and the error holds a part of it."""
    if len(value) > _LONGEST_PASSWORD or "/" in value or len(value.split()) > 2:
        return
    parts = re.findall(r"[\w-]{6,}", value)
    yield from (part for part in parts if value[0] in "*&!%@`|>{[" or not re.fullmatch(r"[A-Za-z_-]+|\d+", part))
    yield value.lstrip("*&!")
    yield f"{value[:7]}..."  # as Go's YAML cuts a value short


def _stands(text: str, start: int, end: int) -> bool:
    """A short value, or one that is just a word, counts only where it is not part of a longer name."""
    found = text[start:end]
    if len(found) >= _SHORTEST_INSIDE_A_WORD and not (found.isalpha() and found.islower() and len(found) < 14):
        return True
    before, after = text[max(0, start - 3) : start], text[end : end + 1]
    follows_escape = before[-2:] in (r"\n", r"\t") or before.startswith("%")
    return (follows_escape or not _joins(before[-1:])) and not _joins(after)


def _joins(character: str) -> bool:
    return character.isalnum() or character in ("-", "_")
