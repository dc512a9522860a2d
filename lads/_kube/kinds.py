"""The table of kinds: what refers to what, what selects what, and what makes what. A team can add rows."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.paths import FieldPath, Json, lookup


@dataclass(frozen=True)
class Refers:
    """`key` and `port` are paths from the map that holds the name."""

    to: str
    at: str
    key: str = ""
    port: str = ""
    optional: bool = False
    beside: bool = False
    host: bool = False


@dataclass(frozen=True)
class Selects:
    kind: str
    at: str
    port: str = ""


@dataclass(frozen=True)
class Makes:
    kind: str
    at: str
    or_own_name: bool = False
    if_annotated: str = ""


@dataclass(frozen=True)
class Row:
    refers: tuple[Refers, ...] = ()
    selects: tuple[Selects, ...] = ()
    makes: tuple[Makes, ...] = ()
    deploys: bool = False


_ENTRIES = {"refers": Refers, "selects": Selects, "makes": Makes}
_files = [Path(__file__).with_name("kinds.toml")]


def add_kinds(files: Sequence[Path]) -> None:
    """Sets the team's own files for this process. Their entries add to the built-in rows."""
    if list(files) != _files[1:]:
        _read((_files[0], *files))
        _files[1:] = files
        _table.cache_clear()


def row_of(item: Resource) -> Row:
    rows = _table().get(item.kind, {})
    # An object that was pieced together from pasted text may have no apiVersion.
    return (
        rows.get(item.api_version.rpartition("/")[0], Row()) if item.api_version else next(iter(rows.values()), Row())
    )


def pod_row() -> Row:
    return _table()["pod"][""]


def found_at(document: Any, pattern: str, start: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each value that a path of the table leads to from `start`, with its own path."""
    places = [(start, lookup(document, start))]
    for step in pattern.split(".") if pattern else ():
        if step == "*":
            lists = ((path, value) for path, value in places if isinstance(value, list))
            places = [((*path, index), each) for path, value in lists for index, each in enumerate(value)]
        else:
            maps = ((path, value) for path, value in places if isinstance(value, dict))
            places = [((*path, key), value[key]) for path, value in maps for key in step.split("|") if key in value]
    return iter(places if pattern else ())


@cache
def _table() -> dict[str, dict[str, Row]]:
    return _read(_files)


def _read(files: Sequence[Path]) -> dict[str, dict[str, Row]]:
    table: dict[str, dict[str, Row]] = {}
    for file in files:
        try:
            rows = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{file}: {error}") from error
        for title, written in rows.items():
            kinds, _, group = title.partition(".")
            for kind in kinds.split("|"):
                groups = table.setdefault(kind, {})
                groups[group] = _extended(groups.get(group, Row()), written, f"{file}: [{title}]")
    return table


def _extended(row: Row, written: Json, where: str) -> Row:
    if not isinstance(written, dict) or not written.keys() <= {*_ENTRIES, "deploys"}:
        raise InputError(f'{where} must be a row such as ["Kind.example.com"], with refers, selects, makes or deploys')
    lists: Json = {}
    for key, form in _ENTRIES.items():
        types = form.__annotations__
        try:
            entries = [form(**each) for each in written.get(key, ())]
        except TypeError as error:
            needed, others = list(types)[:2], list(types)[2:]
            message = f"{where}: an entry of {key} needs {' and '.join(needed)}, and may have {', '.join(others)}"
            raise InputError(message) from error
        for name in (name for each in entries for name in types if not isinstance(getattr(each, name), types[name])):
            raise InputError(f"{where}: {name} in {key} must be {'text' if types[name] is str else 'true or false'}")
        lists[key] = (*getattr(row, key), *entries)
    return Row(**lists, deploys=bool(written.get("deploys", row.deploys)))
