"""Tells the incident formats apart by their content, and makes few incidents of many complaints."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lads._evidence.documents import (
    cut_between_words,
    documents_in,
    is_json,
    is_meant_as_data,
    payload_text,
    plain,
    text_round_json,
)
from lads._evidence.incident_file import has_incident_keys, incident_of, is_certain, require_folder
from lads._evidence.pasted import is_tool_output, read_pasted
from lads._evidence.payloads import Complaint, PassedOver, Reading, is_event, is_live, read_live, reader_of
from lads._kube.names import is_name, is_namespace, presumed_workload
from lads._sources.tree import Tree, is_yaml
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, Evidence, Incident, PathSource, Source
from lads._values.objects import Json, multimap

_UNKNOWN = (
    "it is no incident that lads knows. An incident is one JSON or YAML map, with keys such as description and "
    "manifests, or what k8sgpt, Alertmanager, Grafana, Argo CD, Flux or kubectl gives, as docs/formats.md shows"
)
_MANIFEST = "it holds a manifest, and no incident. To check manifests, run `lads check`, or list them under `manifests`"
_MAY_BE_DATA = re.compile(
    r'^[ \t]*+(?:\[\s*+)?\{\s*+"|^(?:- )?(?:[a-z]\w*+|Logs|Manifests|Objects):(?: |$)', re.MULTILINE
)
_PROSE_IN_YAML = re.compile(r"^[A-Z#$]", re.MULTILINE)  # the keys of an object begin in lower case

_DESCRIPTIONS = 5
_DESCRIPTION_CHARACTERS = 1000


class _OnlyManifestsError(InputError):
    """Nothing in it says what is wrong."""


@dataclass(frozen=True)
class Payload:
    """`passed_over` says why each complaint that became no incident did not."""

    incidents: tuple[Incident, ...]
    passed_over: tuple[str, ...] = ()


def parse_incidents(data: bytes, name: str, root: Path, repo: Path | None) -> tuple[Incident, ...]:
    """For a webhook, which must be of a known format. One for each workload that is complained of."""
    return _of_documents(documents_in(payload_text(data, name), name), name, root, repo, "default").incidents


def parse_payload(data: bytes, name: str, root: Path, repo: Path | None, namespace: str = "") -> Payload:
    """Any text is an incident. `namespace` is the user's; paths in a native incident are relative to `root`."""
    require_folder(repo)
    text = payload_text(data, name)
    is_meant, refusal = is_meant_as_data(text, name), None
    try:
        documents = documents_in(text, name) if is_meant or _MAY_BE_DATA.search(text) else []
        if _is_payload(documents, text, is_meant=is_meant):
            return _of_documents(documents, name, root, repo, namespace or "default")
    except _OnlyManifestsError:
        raise
    except InputError as error:
        refusal = error
    if refusal and is_meant and (text.lstrip().startswith(("{", "[")) or not is_tool_output(text)):
        raise refusal
    return Payload((incident_in_text(text, root, repo, namespace),))


def incident_in_text(text: str, root: Path, repo: Path | None, namespace: str) -> Incident:
    reports = read_pasted(text, namespace, _readings_in)
    incident = _incident(reports[0], root, repo).about(each.target for each in reports if each.target)
    return replace(incident, is_guessed=True)


def _is_payload(documents: Sequence[Any], text: str, *, is_meant: bool) -> bool:
    """Prose with a colon in it is often YAML, and a person may have written round a tool's JSON."""
    if len(documents) == 1 and _is_native(documents[0]):
        return is_meant or is_certain(documents[0])
    entries = [entry for each in documents for entry in (each if isinstance(each, list) else [each])]
    if not entries:
        return is_meant
    if not any(_is_known(each) or (isinstance(each, dict) and "apiVersion" in each) for each in entries):
        return False
    if not is_meant and any(map(_is_native, entries)):
        return False
    return not text_round_json(text) if is_json(text) else is_meant or not _PROSE_IN_YAML.search(text)


def _of_documents(documents: Sequence[Any], name: str, root: Path, repo: Path | None, namespace: str) -> Payload:
    try:
        if len(documents) == 1 and _is_native(documents[0]):
            return Payload((incident_of(documents[0], root, repo, namespace),))
        readings = _readings(documents, namespace)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    incidents = [_incident(each, root, repo) for each in readings if isinstance(each, Complaint)]
    passed_over = (plain(each.why) for each in readings if isinstance(each, PassedOver))
    return Payload(by_workload(incidents), tuple(dict.fromkeys(passed_over)))


def _readings_in(text: str, namespace: str) -> list[Reading]:
    """Of a part of a paste, which may be cut short or hold anything."""
    with contextlib.suppress(InputError):
        if start := _MAY_BE_DATA.search(text):
            documents = documents_in(text[start.start() :], "")
            return _readings(documents, namespace)
    return []


def _is_known(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    is_listed = "items" in document or is_event(document)
    return is_listed or bool(reader_of(document)) or _is_native(document)


def _is_native(document: Any) -> bool:
    if not isinstance(document, dict) or "apiVersion" in document or is_event(document):
        return False
    return not reader_of(document) and has_incident_keys(document)


def _items(documents: Sequence[Any], kind: str = "") -> Iterator[Json]:
    """The API server, unlike kubectl, leaves the kind out of a list's items."""
    if not documents and not kind:
        raise InputError(_UNKNOWN)
    for document in documents:
        if isinstance(document, list):
            yield from _items(document, "List")
        elif not isinstance(document, dict):
            raise InputError(_UNKNOWN)
        elif isinstance(document.get("items", ""), list | None):
            yield from _items(document["items"] or (), str(document.get("kind") or "List"))
        else:
            yield {"kind": kind.removesuffix("List")} | document


def _readings(documents: Sequence[Any], namespace: str) -> list[Reading]:
    readings: list[Reading] = []
    live = []
    for document in list(_items(documents)):
        if read := reader_of(document):
            readings += read(document)
        elif is_live(document):
            live.append(document)
        elif _is_native(document):
            raise InputError("an incident is one JSON or YAML map, and this holds more. Give each a file of its own")
        else:
            raise _OnlyManifestsError(_MANIFEST) if "apiVersion" in document else InputError(_UNKNOWN)
    return [_if_well_named(each) for each in (*readings, *read_live(live, namespace))]


def _if_well_named(reading: Reading) -> Reading:
    """Labels called `namespace` or `service` need not be about Kubernetes at all."""
    if isinstance(reading, Complaint):
        if not is_namespace(reading.namespace):
            return PassedOver(f"{reading.namespace[:80]!r} is not the name of a namespace")
        if reading.target and not (is_name(reading.target.name) and reading.target.kind.isalnum()):
            return PassedOver(f"{str(reading.target)[:80]!r} is not the name of an object")
    return reading


def _incident(report: Complaint, root: Path, repo: Path | None) -> Incident:
    root, words = (repo or root).resolve(), plain(report.words).strip()
    sources = _sources(report.paths, root) if repo else ()
    return Incident(root, sources, report.evidence, words, report.namespace, report.target, report.notes)


def _sources(named: Sequence[Source], repo: Path) -> tuple[Source, ...]:
    """The reporter's paths may be of another checkout, or STDIN. The whole repository then stands in for them."""
    tree = Tree(repo)

    def place(path: str) -> str:
        found = tree.resolve(path.replace("\\", "/"))
        if not (tree.is_folder(found) or (is_yaml(found) and tree.is_file(found))):
            raise InputError(path)
        return found

    def placed(source: Source) -> Source:
        if isinstance(source, ChartSource):
            place(f"{source.chart}/Chart.yaml")
            return replace(source, chart=place(source.chart), values=tuple(map(place, source.values)))
        return PathSource(place(source.path))

    with contextlib.suppress(InputError):
        return tuple(map(placed, named))
    return (PathSource("."),)


def by_workload(incidents: Iterable[Incident]) -> tuple[Incident, ...]:
    groups = multimap(((each.namespace, each.target and presumed_workload(each.target)), each) for each in incidents)
    return tuple(
        replace(_joined(group), target=workload if any(each.target == workload for each in group) else group[0].target)
        for (_, workload), group in groups.items()
    )


def as_one(incidents: Sequence[Incident]) -> Incident:
    """Incidents of one namespace, for one run of the loop."""
    if len(incidents) == 1:
        return incidents[0]
    return _joined(incidents).about(each.target for each in incidents if each.target)


def _joined(incidents: Sequence[Incident]) -> Incident:
    lines = list(dict.fromkeys(line for each in incidents for line in each.description.splitlines() if line))
    sources = tuple(dict.fromkeys(source for each in incidents for source in each.sources))
    return replace(
        incidents[0],
        sources=sources if all(each.sources for each in incidents) else (),
        evidence=Evidence.combined(each.evidence for each in incidents),
        description="\n".join(cut_between_words(line, _DESCRIPTION_CHARACTERS) for line in lines[:_DESCRIPTIONS]),
        notes=tuple(dict.fromkeys(note for each in incidents for note in each.notes)),
    )
