"""Reading and saving worked examples, and picking those most like a finding."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lads._knowledge.keywords import RELEVANT, shared_phrases
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writing import to_yaml
from lads._values.edits import Shot
from lads._values.errors import InputError
from lads._values.findings import Finding

FORMAT = 1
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
    evidence, show = (tuple(map(str, document[key])) for key in ("evidence", "show"))
    return Shot(
        name,
        document["fault"],
        document["problem"],
        evidence,
        document["before"],
        show,
        document["cause"],
        tuple(document["edits"]),
        str(document.get("symptom", "")),
        str(document.get("fix_in", "")),
    )


def save_shot(shot: Shot, folder: Path) -> Path:
    """The file is named by its content, so the same shot is never saved twice and no other is overwritten."""
    document = {"format": FORMAT, **{key: shape(getattr(shot, key)) for key, shape in _SHAPES.items()}}
    # In a later run a numbered placeholder would stand for another secret.
    text = re.sub(r"<secret-\d+>", "<redacted>", to_yaml(document))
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
    shared = shared_phrases(errors, ["\n".join(shot.evidence) for shot in shots])
    scores = [count + RELEVANT * (shot.fault in faults) for shot, count in zip(shots, shared, strict=True)]
    return [shots[scores.index(max(scores))]] if shots and max(scores) >= RELEVANT else []


def shot_in_words(shot: Shot) -> str:
    cure = "; ".join(" ".join(f"{key} {json.dumps(value)}" for key, value in edit.items()) for edit in shot.edits)
    return (
        f"Seen: {' '.join(shot.evidence[-2:])}\nCause: {shot.cause}\nCure: {cure or f'none; it lay in {shot.fix_in}'}"
    )
