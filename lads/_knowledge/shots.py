"""Shots, or worked examples: reading and saving them, picking one for a finding, and making one from a fix."""

import difflib
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from lads._clients.search_index import terms
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER, Redactor
from lads._kube.pods import containers, spec_path
from lads._sources.changes import identity
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.edits import Shot
from lads._values.errors import InputError
from lads._values.findings import Finding
from lads._values.objects import ABSENT, FieldPath, Json, Resource, differences, dotted, lookup, starts_with
from lads._values.results import Cause

Item = TypeVar("Item")

FORMAT = 1
_EVIDENCE_LINES = 5
_RELEVANT = 2  # pairs of words in common
_SHAPES: dict[str, type] = {
    "fault": str,
    "problem": str,
    "evidence": list,
    "before": str,
    "show": list,
    "cause": str,
    "edits": list,
}


def read_shots(folders: Sequence[Path]) -> list[Shot]:
    shots = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--shots {folder}: no such folder")
        for file in sorted(folder.rglob("*.y*ml")):
            documents = load_documents(decode(file.read_bytes(), str(file)), str(file))
            shots += [
                _shot(document, f"{file.name}#{number}", file) for number, document in enumerate(documents, start=1)
            ]
    return shots


def _shot(document: Any, name: str, file: Path) -> Shot:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{file}: each shot is a map that begins with `format: {FORMAT}`")
    for key, shape in _SHAPES.items():
        if not isinstance(document.get(key), shape):
            raise InputError(f"{file}: {name} needs `{key}`, as {'a list' if shape is list else 'text'}")
    parts: dict[str, Any] = {key: document[key] for key in _SHAPES}
    parts |= {key: str(document.get(key, "")) for key in ("symptom", "fix_in")}
    parts |= {key: tuple(map(str, document[key])) for key in ("evidence", "show")}
    parts["edits"] = tuple(document["edits"])
    return Shot(name, **parts)


def save_shot(shot: Shot, folder: Path) -> Path:
    """The file is named by its content, so the same shot is never saved twice and no other is overwritten."""
    document = {"format": FORMAT, **{key: shape(getattr(shot, key)) for key, shape in _SHAPES.items()}}
    # In a later run a numbered placeholder would stand for another secret.
    text = SECRET_PLACEHOLDER.sub("<redacted>", to_yaml(document))
    file = folder / f"{shot.fault}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.yaml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return file


def nearest_shots(shots: Sequence[Shot], findings: Sequence[Finding], errors: str) -> list[Shot]:
    """The one most like these errors, if any is. An example of something else would only mislead."""
    faults = {finding.fault for finding in findings if finding.layer != "unknown"}
    texts = ["\n".join(shot.evidence) for shot in shots]
    return most_alike(errors, shots, texts, [shot for shot in shots if shot.fault in faults])


def most_alike(errors: str, items: Sequence[Item], texts: Sequence[str], favoured: Sequence[Item] = ()) -> list[Item]:
    """The item whose text shares most pairs of words with the errors, if enough. A common pair counts little.

    The search index would put seconds of imports and a download in front of every fix that asks a model.
    """
    wanted = set(pairwise(terms(errors)))
    shared = [wanted.intersection(pairwise(terms(text))) for text in texts]
    counts = Counter(pair for pairs in shared for pair in pairs)
    scores = [
        sum(1 / counts[pair] for pair in pairs) + _RELEVANT * (item in favoured)
        for item, pairs in zip(items, shared, strict=True)
    ]
    return [items[scores.index(max(scores))]] if max(scores, default=0) >= _RELEVANT else []


def shot_in_words(shot: Shot) -> str:
    cure = "; ".join(" ".join(f"{key} {json.dumps(value)}" for key, value in edit.items()) for edit in shot.edits)
    return (
        f"Seen: {' '.join(shot.evidence[-2:])}\nCause: {shot.cause}\nCure: {cure or f'none; it lay in {shot.fix_in}'}"
    )


def shot_of(causes: Sequence[Cause], before: Sequence[Resource], after: Sequence[Resource], redactor: Redactor) -> Shot:
    old = {identity(item.ref): item for item in before}
    changed = [(old.get(identity(item.ref)), item) for item in after if item not in before]
    if any(new.kind == "Secret" for _, new in changed):
        raise InputError("this fix changes a Secret, and a shot never holds one")
    pairs = [
        (Resource(was.ref, redactor.redact_data(was.body)), redactor.redact_data(now.body))
        for was, now in changed
        if was
    ]
    if not pairs:
        raise InputError("this fix changes no field of an object, so it makes no shot")
    pairs.sort(key=lambda pair: str(pair[0].ref) != causes[0].target)
    edits = [edit for was, now in pairs for edit in _edits(was, now, is_main=was is pairs[0][0])]
    return Shot(
        name="",
        fault=causes[0].fault,
        problem="; ".join(cause.summary for cause in causes),
        evidence=tuple(line for cause in causes for line in cause.evidence[:_EVIDENCE_LINES]),
        before="---\n".join(to_yaml(was.body) for was, _ in pairs),
        show=tuple(dict.fromkeys(edit["field"] for edit in edits)),
        cause=" ".join(cause.origin for cause in causes),
        edits=(*edits, *({"create": redactor.redact_data(now.body)} for was, now in changed if not was)),
    )


def _edits(item: Resource, after: Json, *, is_main: bool) -> Iterator[Json]:
    def field(path: FieldPath) -> Json:
        return {"field": _label(item, path, is_main=is_main)}

    found = list(differences(item.body, after))
    gone = {path: was for path, was, now in found if now is ABSENT}
    for path, was, now in (each for each in found if each[2] is not ABSENT):
        renamed = next((old for old, value in gone.items() if old[:-1] == path[:-1] and value == now), None)
        if was is ABSENT and renamed:
            del gone[renamed]
            yield {**field(renamed), "rename": path[-1]}
        elif was is ABSENT and isinstance(path[-1], int):
            yield {**field(path[:-1]), "add": now}
        elif was is ABSENT and "." in str(path[-1]):
            yield {**field(path[:-1]), "add": {path[-1]: now}}
        else:
            yield from ({**field(path), **change} for change in _settings(was, now))
    yield from ({**field(path), "remove": True} for path in gone)


def _label(item: Resource, path: FieldPath, *, is_main: bool) -> str:
    """A container's fields are named from the container, and another object's as `Kind/name:path`."""
    pod = containers(item)
    prefixes = [pod[0].path] if len(pod) == 1 else []
    prefixes += [spec_path(item)] if pod else []
    # A pod and its container both have a securityContext.
    is_pods = pod and starts_with(path, (*spec_path(item), "securityContext"))
    prefix = next((each for each in prefixes if starts_with(path, each)), ())
    name = dotted(path[len(prefix) :], lookup(item.body, prefix)) or (
        "container" if len(prefix) > len(spec_path(item)) else "pod" if prefix else item.kind
    )
    name = f"pod.{name}" if is_pods else name
    return name if is_main else f"{item.ref}:{name}"


def _settings(was: Any, now: Any) -> list[Json]:
    """Of an embedded file or a script, only the lines that changed."""
    if not (isinstance(was, str) and isinstance(now, str) and "\n" in was.strip()):
        return [{"set": now}]
    old, new = was.splitlines(), now.splitlines()
    spans = [
        ("\n".join(old[start:end]), "\n".join(new[new_start:new_end]))
        for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
    if not spans or any(not text or was.count(text) != 1 for text, _ in spans):
        return [{"set": now}]
    return [{"replace": text, "with": replacement} for text, replacement in spans]
