"""Evidence as an incident file of lads' own format, safe to attach to a ticket."""

import hashlib
import json
import re
import tempfile
from pathlib import Path

from lads._evidence.native import FORMAT
from lads._evidence.redaction.redactor import Redactor
from lads._values.errors import InputError, ServiceError
from lads._values.incidents import Event, Evidence
from lads._values.objects import Json, Ref, Resource

_NAME_CHARACTERS = 120


def incident_document(
    evidence: Evidence, namespace: str, target: Ref | None, description: str, redactor: Redactor
) -> Json:
    document: Json = {
        "schema": FORMAT,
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
