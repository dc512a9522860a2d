"""What refers to, selects and makes what: the table of kinds, to which a team can add rows, and its links."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lads._kube.names import has_cluster_domain, service_readings
from lads._kube.pods import spec_path
from lads._values.errors import InputError
from lads._values.objects import FieldPath, Json, Ref, Resource, lookup

_NOT_OBJECTS = ("User", "Group")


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
class KindRow:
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


def row_of(item: Resource) -> KindRow:
    rows = _table().get(item.kind, {})
    if not item.api_version:  # it was pieced together from pasted text
        return next(iter(rows.values()), KindRow())
    return rows.get(item.api_version.rpartition("/")[0], KindRow())


def _found_at(document: Any, pattern: str, start: FieldPath = ()) -> dict[FieldPath, Any]:
    """Each value that a path of the table leads to from `start`, by its own path."""
    places = {start: lookup(document, start)} if pattern else {}
    for step in pattern.split("."):
        if step == "*":
            lists = ((path, value) for path, value in places.items() if isinstance(value, list))
            places = {(*path, index): each for path, value in lists for index, each in enumerate(value)}
        else:
            maps = ((path, value) for path, value in places.items() if isinstance(value, dict))
            places = {(*path, key): value[key] for path, value in maps for key in step.split("|") if key in value}
    return places


@cache
def _table() -> dict[str, dict[str, KindRow]]:
    return _read(_files)


def _read(files: Sequence[Path]) -> dict[str, dict[str, KindRow]]:
    table: dict[str, dict[str, KindRow]] = {}
    for file in files:
        try:
            rows = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{file}: {error}") from error
        for title, written in rows.items():
            kinds, _, group = title.partition(".")
            for kind in kinds.split("|"):
                groups = table.setdefault(kind, {})
                groups[group] = _extended(groups.get(group, KindRow()), written, f"{file}: [{title}]")
    return table


def _extended(row: KindRow, written: Json, where: str) -> KindRow:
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
    return KindRow(**lists, deploys=bool(written.get("deploys", row.deploys)))


@dataclass(frozen=True)
class Reference:
    """`path` holds the name of `target`; `key_paths` and `port_paths` hold names of its keys and ports.

    `beside` means that the two are deployed together, as an autoscaler and its workload are.
    """

    holder: Resource
    path: FieldPath
    target: Ref
    key_paths: tuple[FieldPath, ...] = ()
    optional: bool = False
    port_paths: tuple[FieldPath, ...] = ()
    beside: bool = False


@dataclass(frozen=True)
class Selector:
    """`path` holds a label selector for the Pods or Services of `namespace`."""

    holder: Resource
    path: FieldPath
    kind: str
    namespace: str
    port_paths: tuple[FieldPath, ...] = ()

    @property
    def selector(self) -> Json:
        return self.holder.map(*self.path)


def data_keys(item: Resource) -> list[str]:
    return [key for section in ("data", "stringData", "binaryData") for key in item.map(section)]


def references(item: Resource) -> Iterator[Reference]:
    for entry in _table()["pod"][""].refers if item.runs_pods else ():
        yield from _references(item, entry, spec_path(item))
    for entry in row_of(item).refers:
        yield from _references(item, entry, ())


def _references(item: Resource, entry: Refers, start: FieldPath) -> Iterator[Reference]:
    for path, name in _found_at(item.body, entry.at, start).items():
        if not isinstance(name, str) or not name:
            continue
        # By the API's convention, a `kind` and a `namespace` beside a `name` say more about the target.
        beside = item.map(*path[:-1])
        about = beside if path[-1] == "name" else {}
        kind = str(about.get("kind") or entry.to)
        target = Ref.scoped(kind, name, str(about.get("namespace") or item.ref.namespace))
        if entry.host:
            readings = [ref for ref, pod in service_readings(name, target.namespace) if not pod]
            if not readings or ("." in name and not has_cluster_domain(name)):
                continue
            target = readings[0]
        if kind not in _NOT_OBJECTS:
            keys, ports = (tuple(_found_at(item.body, each, path[:-1])) for each in (entry.key, entry.port))
            optional = entry.optional or beside.get("optional") is True
            yield Reference(item, path, target, keys, optional, ports, entry.beside)


def selections(item: Resource) -> Iterator[Selector]:
    """One whose namespaceSelector may take in several namespaces is left out."""
    for entry in row_of(item).selects:
        ports = tuple(_found_at(item.body, entry.port))
        for path, selector in _found_at(item.body, entry.at).items():
            match item.get(*path[:-1], "namespaceSelector"):
                case None if isinstance(selector, dict):
                    yield Selector(item, path, entry.kind, item.ref.namespace, ports)
                case {"matchNames": [name]} | {"matchLabels": {"kubernetes.io/metadata.name": name}}:
                    yield Selector(item, path, entry.kind, str(name), ports)


def made_by(item: Resource) -> Iterator[Ref]:
    """What its controller creates, such as an ExternalSecret's Secret."""
    for entry in row_of(item).makes:
        annotations = item.map("metadata", "annotations")
        if not entry.if_annotated or any(str(key).startswith(entry.if_annotated) for key in annotations):
            names = [str(name) for name in _found_at(item.body, entry.at).values() if name]
            for name in names or [item.name] * entry.or_own_name:
                yield Ref.scoped(entry.kind, name, item.ref.namespace)


def matches(selector: Json, labels: Json) -> bool:
    """For a selector with matchLabels and matchExpressions. An empty one matches everything."""
    pairs = selector.get("matchLabels")
    terms = [(key, "In", [value]) for key, value in pairs.items()] if isinstance(pairs, dict) else []
    for term in _found_at(selector, "matchExpressions.*").values():
        terms.append((str(lookup(term, ("key",))), lookup(term, ("operator",)), lookup(term, ("values",))))
    return all(
        (key in labels and (not isinstance(values, list) or not values or str(labels[key]) in map(str, values)))
        == (operator in ("In", "Exists"))
        for key, operator, values in terms
    )
