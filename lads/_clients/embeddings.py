"""Sentence embeddings from MiniLM, run by fastembed on the CPU."""

import contextlib
import functools
import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lads._clients import IMPORT_LOCK, hub
from lads._clients.cache import Cache
from lads._values.errors import ServiceError

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector = NDArray[np.float32]
DIMENSIONS = 384

_REPO = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"  # a quarter of the size, for nearly the same vectors
_FILES = (_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_MAX_CHARACTERS = 1000  # about the 256 tokens that the model was trained on
_BATCH = 8
_MAX_THREADS = 4
_SECONDS_BETWEEN_REPORTS = 10


class Embedder:
    """Vectors have length 1, so a dot product is their cosine."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def query(self, text: str) -> Vector:
        """Not kept: a query comes from an incident, and its vector tells something of its words."""
        return _embed(self._model(), [text])[text]

    def documents(self, texts: Sequence[str]) -> list[Vector]:
        """Kept on disk batch by batch, so a run that was cut short resumes."""
        shelf = _Shelf(self._cache.folder("embeddings") / "minilm-int8-v1.sqlite")
        vectors = shelf.find(texts)
        missing = set(texts) - vectors.keys()
        done, reported = 0, time.monotonic()
        for fresh in self._batches(missing) if missing else ():
            shelf.keep(fresh)
            vectors |= fresh
            done += len(fresh)
            if time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                self._cache.progress(f"Embedding passages: {done} of {len(missing)}")
        return [vectors[text] for text in texts]

    def _batches(self, texts: set[str]) -> Iterator[dict[str, Vector]]:
        """A thread for each batch, as onnxruntime's own threads spin, which is ruinous on a busy machine."""
        ordered = sorted(texts, key=lambda text: (len(text), text))  # a batch is padded to its longest text
        batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
        embed = functools.partial(_embed, self._model())
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            yield from pool.map(embed, batches)
        finally:
            pool.shutdown(cancel_futures=True)

    def _model(self) -> "TextEmbedding":
        return _load(hub.download(self._cache, _REPO, _FILES))


def _embed(model: "TextEmbedding", texts: Sequence[str]) -> dict[str, Vector]:
    vectors = model.embed([text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts])
    return {text: np.asarray(vector, dtype=np.float32) for text, vector in zip(texts, vectors, strict=True)}


@functools.cache
def _load(folder: Path) -> "TextEmbedding":
    with IMPORT_LOCK:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

    with contextlib.suppress(ValueError):  # registered already
        TextEmbedding.add_custom_model(_REPO, PoolingType.MEAN, True, ModelSource(hf=_REPO), DIMENSIONS, _WEIGHTS)
    try:
        return TextEmbedding(
            _REPO, cache_dir=str(folder), threads=1, specific_model_path=str(folder), local_files_only=True
        )
    except Exception as error:  # the errors of onnxruntime and tokenizers share no base
        raise ServiceError(f"the embedding model cannot be loaded. Delete {folder} and run again: {error}") from error


class _Shelf:
    """Vectors by the hash of their text. It only saves time, so one that fails is treated as empty."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def find(self, texts: Sequence[str]) -> dict[str, Vector]:
        try:
            with contextlib.closing(self._open()) as database:
                select = "SELECT vector FROM vectors WHERE hash = ? AND length(vector) = ?"
                rows = {text: database.execute(select, (_hash(text), DIMENSIONS * 4)).fetchone() for text in texts}
        except sqlite3.OperationalError:  # busy or out of space, but not damaged
            return {}
        except sqlite3.DatabaseError:
            self._file.unlink(missing_ok=True)
            return {}
        return {text: np.frombuffer(row[0], dtype=np.float32) for text, row in rows.items() if row}

    def keep(self, vectors: dict[str, Vector]) -> None:
        rows = [(_hash(text), vector.tobytes()) for text, vector in vectors.items()]
        with contextlib.suppress(sqlite3.Error), contextlib.closing(self._open()) as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, timeout=20)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB)")
        return database


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
