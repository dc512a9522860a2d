"""The incident file of lads' own format: reading it, and writing one that is safe to attach to a ticket."""

import hashlib
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lads._evidence.documents import documents_in, read_file, shortened, text_of
from lads._evidence.pasted import described_pods
from lads._evidence.payloads import as_kubectl_prints
from lads._evidence.redaction.redactor import Redactor
from lads._kube.health import symptoms
from lads._kube.names import kind_of, read_namespace, read_target, slip_for
from lads._kube.status import read_event
from lads._values.errors import InputError, ServiceError
from lads._values.incidents import ChartSource, Event, Evidence, Incident, InlineSource, Log, PathSource, Source
from lads._values.objects import Json, Ref, Resource, lookup

_FORMAT = 1
_KEYS = ("schema", "description", "namespace", "target", "manifests", "objects", "events", "logs", "output", "not_seen")

_NAME_CHARACTERS = 120


def read_incident(file: Path, repo: Path | None = None) -> Incident:
    return parse_incident(read_file(file), str(file), file.parent, repo)


def parse_incident(data: bytes, name: str, folder: Path, repo: Path | None = None) -> Incident:
    """For a file that is known to be of this format, such as a benchmark's. `formats` reads what users bring."""
    require_folder(repo)
    documents = documents_in(text_of(data, name), name)
    if len(documents) != 1 or not isinstance(documents[0], dict) or not has_incident_keys(documents[0]):
        raise InputError(f"{name}: an incident is one JSON or YAML map, with keys such as description and manifests")
    try:
        return incident_of(documents[0], folder, repo)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def require_folder(repo: Path | None) -> None:
    if repo and not repo.is_dir():
        raise InputError(f"--repo {repo}: no such folder")


def has_incident_keys(document: Json) -> bool:
    return any(map(_known_key, document))


def is_certain(document: Json) -> bool:
    """A ticket with the heading `Namespace:` is YAML too, and none of its lines may be passed over."""
    return all(key in _KEYS for key in document) or any(_is_own(*entry) for entry in document.items())


def _is_own(key: str, value: Any) -> bool:
    """Whether an entry has a form that prose does not take."""
    match _known_key(key), value:
        case "manifests" | "objects", list():
            return True
        case "events", [dict(first), *_]:
            return "involvedObject" in first or "regarding" in first
        case "logs", dict():
            return bool(value) and all(re.fullmatch(r"[a-z0-9.-]+(/[a-z0-9-]+){1,2}", name) for name in value)
    return key == "manifests" and value is not None


def _known_key(key: str) -> str | None:
    return key.strip() if key.strip() in _KEYS else slip_for(key[:100], _KEYS)


def incident_of(document: Json, folder: Path, repo: Path | None, default_namespace: str = "default") -> Incident:
    """Paths in the incident are relative to `folder`. They become relative to `repo`, if that is given."""
    given, notes = {}, []
    for key, value in document.items():
        known = _known_key(key)
        if known in given:
            raise InputError(f"the key {known} is given twice")
        if not known:
            notes.append(f"The incident's key {key!r} means nothing to lads, and was passed over.")
        elif value is not None:
            given[known] = value
    if str(given.get("schema", _FORMAT)) != str(_FORMAT):
        raise InputError(f"it is in format {given['schema']}, and this lads reads format {_FORMAT}. Upgrade lads")

    bodies = _objects(given, "objects")
    pasted = (_text(text, "output") for text in _listed(given.get("output")))
    output = tuple(shortened(text, "The pasted output", notes) for text in pasted)
    described = (pod.body for text in output for pod, _ in described_pods(text, default_namespace))
    homes = Counter(home for body in (*bodies, *described) if (home := lookup(body, ("metadata", "namespace"))))
    commonest = str(homes.most_common(1)[0][0]) if homes else default_namespace
    namespace = read_namespace(_text(given.get("namespace", ""), "namespace").strip() or commonest)
    objects = {item.ref: item for item in (Resource.of(body, namespace) for body in bodies)}
    events = [read_event(body, namespace) for body in _objects(given, "events")]
    for pod, own_events in (found for text in output for found in described_pods(text, namespace)):
        if objects.setdefault(pod.ref, pod) is pod:
            events += own_events

    sources = tuple(_source(entry, folder, repo) for entry in _listed(given.get("manifests")))
    not_seen = frozenset(kind_of(_text(kind, "not_seen")) for kind in _listed(given.get("not_seen")))
    logs = tuple(_logs(given.get("logs", {}), notes))
    evidence = Evidence(tuple(objects.values()), tuple(events), logs, output, not_seen)
    with as_kubectl_prints():
        symptoms(evidence)
    target = read_target(_text(given["target"], "target"), namespace) if given.get("target") else None
    description = shortened(_text(given.get("description", ""), "description"), "The description", notes).strip()
    return Incident((repo or folder).resolve(), sources, evidence, description, namespace, target, tuple(notes))


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _text(value: Any, key: str) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"`{key}` must be text")
    return str(value)


def _objects(given: Json, key: str) -> list[Json]:
    found = []
    for index, entry in enumerate(_listed(given.get(key))):
        for body in _listed(entry["items"]) if isinstance(entry, dict) and "items" in entry else [entry]:
            if not isinstance(body, dict) or (key == "objects" and not body.get("kind")):
                raise InputError(
                    f"item {index + 1} of `{key}` is not a Kubernetes object as `kubectl get -o json` prints it"
                )
            found.append(body)
    return found


def _logs(logs: Any, notes: list[str]) -> Iterator[Log]:
    if not isinstance(logs, dict):
        raise InputError('`logs` must be a map, as in {"pod/container": "text"}')
    for key, value in logs.items():
        pod, container, run = [*key.strip().lower().split("/"), "", ""][:3]
        text = "\n".join(_text(line, f"logs.{key}") for line in _listed(value))
        yield Log(pod, container, shortened(text, f"The log of {key}", notes), run == "previous")


def _source(entry: Any, folder: Path, repo: Path | None) -> Source:
    def rebased(path: Any) -> str:
        text = _text(path, "manifests").strip().replace("\\", "/")
        if repo is None or not (folder / text).exists():
            return text
        return Path(os.path.relpath(folder.resolve() / text, repo.resolve())).as_posix()

    if isinstance(entry, str):
        return PathSource(rebased(entry))
    fields = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    if "chart" in fields:
        values = tuple(map(rebased, _listed(fields.get("values"))))
        return ChartSource(rebased(fields["chart"]), values, _text(fields.get("release") or "release", "release"))
    if "path" in fields and "content" in fields:
        return InlineSource(_text(fields["path"], "path"), _text(fields["content"], "content"))
    if "path" in fields:
        return PathSource(rebased(fields["path"]))
    raise InputError("each of `manifests` is a path, or {path, content}, or {chart, values, release}")


def incident_document(
    evidence: Evidence, namespace: str, target: Ref | None, description: str, redactor: Redactor
) -> Json:
    document: Json = {
        "schema": _FORMAT,
        "description": description,
        "namespace": namespace,
        **({"target": str(target)} if target else {}),
        "objects": [_without_opaque_values(item) for item in evidence.objects],
        "events": [_event(event) for event in evidence.events],
        # As lists, since a pod's name is no label for a value: a key such as auth-token/web would hide the whole log.
        "logs": {f"{log.pod}/{log.container}{'/previous' * log.previous}": [log.text] for log in evidence.logs},
        "output": list(evidence.output),
        "not_seen": sorted(evidence.not_seen),
    }
    redacted: Json = redactor.redact_data(document)
    return redacted | {"logs": {key: text for key, (text,) in redacted["logs"].items()}}


def file_name(root: Ref, fault: str) -> str:
    """The same for the same cause. A name that had to be changed gains a hash, so that no two causes share a file."""
    wanted = "_".join(filter(None, (root.namespace, root.kind.lower(), root.name, fault)))
    safe = re.sub(r"[^a-z0-9_.-]", "-", wanted).lstrip(".-")[:_NAME_CHARACTERS]
    return f"{safe}.json" if safe == wanted else f"{safe}-{hashlib.sha256(wanted.encode()).hexdigest()[:8]}.json"


def write_incident(file: Path, document: Json) -> None:
    """Whole or not at all, and for its owner's eyes only. A link in its place is replaced, not followed."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {file.parent}: {error.strerror}") from error
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".lads-") as folder:
            draft = Path(folder, "incident")
            draft.touch(0o600)
            draft.write_text(json.dumps(document, indent=1) + "\n")
            draft.replace(file)
    except OSError as error:
        raise ServiceError(f"cannot write {file}: {error.strerror}") from error


def _without_opaque_values(item: Resource) -> Json:
    """Redaction cannot look into a keystore or an archive, so only its key is kept."""
    sections = ("data", "stringData") if item.kind == "Secret" else ("binaryData",)
    return item.body | {section: dict.fromkeys(item.map(section), "") for section in sections if item.map(section)}


def _event(event: Event) -> Json:
    return {
        "involvedObject": {"kind": event.about.kind, "name": event.about.name, "namespace": event.about.namespace},
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": event.message,
        "lastTimestamp": event.last_seen,
        "count": event.count,
    }
