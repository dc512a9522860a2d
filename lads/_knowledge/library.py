"""What users have added: one file for each folder or repository. The search index is only a copy of these."""

import base64
import hashlib
import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lads._clients.embeddings import DIMENSIONS, Vector
from lads._knowledge.passages import Passage
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json

_FORMAT = 1


class DamagedError(ServiceError):
    """A file of the library cannot be understood. Adding its source again replaces it."""


@dataclass(frozen=True)
class Document:
    """Its vectors are kept with it, so that a cleared cache never puts minutes of embedding in front of a fix."""

    digest: str
    passages: tuple[Passage, ...]
    vectors: tuple[Vector, ...]


class Library:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "knowledge"

    def everything(self) -> list[Document]:
        return [document for file in sorted(self._folder.glob("*.json")) for document in _read(file).values()]

    def of(self, origin: str) -> dict[str, Document]:
        """The documents from one folder or repository, by their paths in it."""
        try:
            return _read(self._file(origin))
        except DamagedError:
            return {}

    def replace(self, origin: str, documents: dict[str, Document]) -> None:
        """All or nothing, so a reader needs no lock."""
        record = {"format": _FORMAT, "origin": origin, "files": {name: _json(d) for name, d in documents.items()}}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                draft = Path(scratch, "draft")
                with draft.open("w") as sink:
                    json.dump(record, sink)
                    sink.flush()
                    os.fsync(sink.fileno())
                draft.replace(self._file(origin))
        except OSError as error:
            raise ServiceError(f"cannot write to {self._folder}: {error.strerror}. Nothing was changed") from error

    def _file(self, origin: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9]+", "-", origin.rpartition("/")[2])[:40].strip("-") or "docs"
        return self._folder / f"{name}-{hashlib.sha256(os.fsencode(origin)).hexdigest()[:10]}.json"


def _json(document: Document) -> Json:
    return {
        "digest": document.digest,
        "passages": [[passage.source, passage.title, passage.text] for passage in document.passages],
        "vectors": base64.b64encode(np.asarray(document.vectors, dtype="<f2").tobytes()).decode(),
    }


def _read(file: Path) -> dict[str, Document]:
    try:
        record = json.loads(file.read_bytes())
        if record["format"] != _FORMAT:
            raise InputError(f"{file} has format {record['format']}, and this lads reads {_FORMAT}. Upgrade lads")
        return {name: _document(entry) for name, entry in record["files"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ServiceError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{file} is damaged. Run `lads knowledge add` on its source again, or delete it") from error


def _document(entry: Json) -> Document:
    passages = tuple(Passage(str(source), str(title), str(text)) for source, title, text in entry["passages"])
    vectors = np.frombuffer(base64.b64decode(entry["vectors"]), dtype="<f2").reshape(len(passages), DIMENSIONS)
    return Document(entry["digest"], passages, tuple(vectors.astype(np.float32)))
