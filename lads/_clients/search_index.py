"""The search index: llama-index over Qdrant, with MiniLM embeddings from fastembed. Each takes seconds to import."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import sqlite3
import time
import uuid
import warnings
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lads._clients import IMPORT_LOCK, hub
from lads._clients.cache import Cache
from lads._values.errors import InputError, ServiceError

DIMENSIONS = 384
_REPO = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"  # a quarter of the size, for nearly the same vectors
_FILES = (_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_MAX_CHARACTERS = 1000  # about the 256 tokens that the model was trained on
_EMBED_BATCH, _INDEX_BATCH = 8, 64
_SATURATION, _LENGTH_WEIGHT, _USUAL_LENGTH = 1.2, 0.5, 70  # BM25's k1, b and avgdl
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_COMMON = re.compile(
    "an|and|are|as|at|be|but|by|can|do|does|for|from|has|have|how|if|in|is|it|its|my|of|on|or|that|the|then|this|to|"
    "was|what|when|which|why|will|with|you|your|."
)


@dataclass(frozen=True)
class Passage:
    """`source` is the citation. `score` is from 0 to 1, and 1 for a passage that was fetched by name."""

    source: str
    title: str
    text: str
    score: float = 1.0


Vector = Sequence[float]  # of length 1, so that a dot product is a cosine
Passages = Mapping[Passage, Vector | None]  # one without a vector is found by its keywords alone
Hits = dict[Passage, float]
Query = tuple[str, Vector, int]  # the text, its vector, and how many hits


def terms(text: str) -> list[int]:
    """`imagePullPolicy` counts whole and as three words, which fastembed's BM25 tokenizer cannot do."""
    words = []
    for word in _WORD.findall(text):
        humps = _HUMP.findall(word) if word.isascii() else []
        words += [word.lower(), *(hump.lower() for hump in humps if len(humps) > 1)]
    return [zlib.crc32(_ENDING.sub("", word).encode()) for word in words if not _COMMON.fullmatch(word)]


def embed_query(cache: Cache, text: str) -> Vector:
    """Not kept: a query comes from an incident, and its vector tells something of its words."""
    return _embed(_load(hub.download(cache, _REPO, _FILES)), [text])[0]


def _embed(model: Any, texts: Sequence[str]) -> list[Vector]:
    vectors = model.embed([text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts])
    return [array("f", vector) for vector in vectors]


def embed_documents(cache: Cache, texts: Sequence[str]) -> list[Vector]:
    """Kept on disk batch by batch, so a run that was cut short resumes."""
    file = cache.folder("embeddings") / "minilm-int8-v1.sqlite"
    hashes = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in texts}
    vectors: dict[str, Vector] = {}
    with _vector_cache(file) as database:
        select = "SELECT vector FROM vectors WHERE hash = ? AND length(vector) = ?"
        rows = {text: database.execute(select, (key, DIMENSIONS * 4)).fetchone() for text, key in hashes.items()}
        vectors = {text: array("f", row[0]) for text, row in rows.items() if row}
    missing = sorted(hashes.keys() - vectors, key=lambda text: (len(text), text))  # a batch is padded to its longest
    batches = [missing[start : start + _EMBED_BATCH] for start in range(0, len(missing), _EMBED_BATCH)]
    model = _load(hub.download(cache, _REPO, _FILES)) if batches else None
    reported = time.monotonic()
    # A thread for each batch, as onnxruntime's own threads spin, which is ruinous on a busy machine.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        for batch, fresh in zip(batches, pool.map(functools.partial(_embed, model), batches), strict=True):
            vectors.update(zip(batch, fresh, strict=True))
            with _vector_cache(file) as database:
                entries = [(hashes[text], array("f", vectors[text]).tobytes()) for text in batch]
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", entries)
            if time.monotonic() - reported >= 10:
                reported = time.monotonic()
                cache.progress(f"Embedding passages: {len(vectors)} of {len(hashes)}")
    finally:
        pool.shutdown(cancel_futures=True)
    return [vectors[text] for text in texts]


@contextlib.contextmanager
def _vector_cache(file: Path) -> Iterator[sqlite3.Connection]:
    """It only saves time, so one that fails is treated as empty."""
    try:
        database = sqlite3.connect(file, timeout=20)
    except sqlite3.Error:
        database = sqlite3.connect(":memory:")
    try:
        with contextlib.closing(database), database:
            with contextlib.suppress(sqlite3.Error):  # the caller's statement then fails too
                database.execute("CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB)")
            yield database
    except sqlite3.OperationalError:  # busy or out of space, but not damaged
        pass
    except sqlite3.DatabaseError:
        file.unlink(missing_ok=True)


@functools.cache
def _load(folder: Path) -> Any:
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


def search(cache: Cache, name: str, url: str | None, passages: Passages, query: Query | None) -> tuple[Hits, Hits]:
    """Makes the index a copy of `passages`. Then the nearest by meaning (cosines) and by keywords (BM25 scores).

    Embedded Qdrant admits one process at a time, so its folder is opened for each call, under a lock.
    """
    if url and not re.match(r"https?://[^/\s]", url):
        raise InputError("the Qdrant URL must begin with http:// or https:// and a host")
    with IMPORT_LOCK:
        from qdrant_client import QdrantClient

    def run(**address: Any) -> tuple[Hits, Hits]:
        with contextlib.closing(QdrantClient(**address)) as client, warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # advice to use a server, which would reach the terminal
            store = _updated_store(cache, client, name, passages)
            return _query(store, *query) if query else ({}, {})

    # The client passes on whatever HTTP, SQLite, pickle or pydantic raised, hence the broad catches.
    if url:
        try:
            port = 443 if url.startswith("https:") else 6333  # unless the URL has one
            return run(url=url, port=port, timeout=30, check_compatibility=False)
        except Exception as error:
            message = f"the Qdrant server at {url} failed: {error}. Check it, or leave out --qdrant-url"
            raise ServiceError(re.sub(r"(?<=://)[^/\s]*@", "", message)) from error
    folder = cache.folder("index") / name
    with cache.lock(f"index-{name}"):
        with contextlib.suppress(Exception):
            return run(path=str(folder))
        cache.progress("The search index is damaged, and is built again")
        shutil.rmtree(folder, ignore_errors=True)
        try:
            return run(path=str(folder))
        except Exception as error:
            raise ServiceError(f"cannot build the search index in {folder}: {error}. Check the disk") from error


def _updated_store(cache: Cache, client: Any, name: str, passages: Passages) -> Any:
    with IMPORT_LOCK:
        from llama_index.core.schema import TextNode
        from llama_index.vector_stores.qdrant import QdrantVectorStore
        from qdrant_client import models

    store = QdrantVectorStore(
        name,
        client,
        enable_hybrid=True,
        index_doc_id=False,
        dense_config=models.VectorParams(size=DIMENSIONS, distance=models.Distance.DOT),
        sparse_config=models.SparseVectorParams(modifier=models.Modifier.IDF),
        sparse_doc_fn=lambda texts: _sparse([_bm25_weights(text) for text in texts]),
        sparse_query_fn=lambda texts: _sparse([dict.fromkeys(sorted(terms(text)), 1.0) for text in texts]),
    )
    points = client.scroll(name, limit=10**7, with_payload=False)[0] if client.collection_exists(name) else []
    held = {str(point.id) for point in points}
    wanted = {_point_id(passage, vector): passage for passage, vector in passages.items()}
    missing = [key for key in wanted if key not in held]
    if len(missing) > _INDEX_BATCH:
        cache.progress(f"Indexing {len(missing)} passages")
    for start in range(0, len(missing), _INDEX_BATCH):
        # Embedded Qdrant waits for the disk after each point, with no setting for it. A copy needs no such care.
        with contextlib.suppress(AttributeError, KeyError):  # a server, or no collection yet
            client._client.collections[name].storage.storage.execute("PRAGMA synchronous = OFF")
        nodes: list[Any] = [
            TextNode(
                id_=key,
                text=wanted[key].text,
                metadata={"source": wanted[key].source, "title": wanted[key].title},
                excluded_embed_metadata_keys=["source"],
                metadata_template="{value}",
                embedding=list(passages[wanted[key]] or [0.0] * DIMENSIONS),
            )
            for key in missing[start : start + _INDEX_BATCH]
        ]
        store.add(nodes)
    if stale := held - wanted.keys():
        client.delete(name, models.PointIdsList(points=[*stale]))
    return store


def _query(store: Any, text: str, vector: Vector, limit: int) -> tuple[Hits, Hits]:
    from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

    def hits(**query: Any) -> Hits:
        found = store.query(VectorStoreQuery(similarity_top_k=limit, **query))
        passages = [Passage(text=node.get_content(), **node.metadata) for node in found.nodes or ()]
        return dict(zip(passages, found.similarities or (), strict=True))

    by_words = hits(query_str=text, mode=VectorStoreQueryMode.SPARSE) if terms(text) else {}
    return hits(query_embedding=list(vector)), by_words


def _point_id(passage: Passage, vector: Vector | None) -> str:
    """Follows from the content, so a changed passage is a new one, and writing one twice does no harm."""
    content = "\0".join((passage.source, passage.title, passage.text, str(vector is None)))
    return str(uuid.UUID(bytes=hashlib.sha256(content.encode()).digest()[:16]))


def _bm25_weights(text: str) -> dict[int, float]:
    """Qdrant multiplies them by each term's rarity."""
    counts = Counter(terms(text))
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * counts.total() / _USUAL_LENGTH)
    return {term: count * (_SATURATION + 1) / (count + damping) for term, count in sorted(counts.items())}


def _sparse(weighted: list[dict[int, float]]) -> tuple[list[list[int]], list[list[float]]]:
    return [list(weights) for weights in weighted], [list(weights.values()) for weights in weighted]
