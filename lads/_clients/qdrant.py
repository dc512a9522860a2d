"""The search index: llama-index over Qdrant, on disk or on a server. Importing this module takes seconds."""

import contextlib
import hashlib
import re
import shutil
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lads._clients import IMPORT_LOCK
from lads._clients.cache import Cache
from lads._clients.embeddings import DIMENSIONS, Vector
from lads._values.errors import InputError, ServiceError

with IMPORT_LOCK:
    from llama_index.core.schema import BaseNode, TextNode
    from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode, VectorStoreQueryResult
    from llama_index.vector_stores.qdrant import QdrantVectorStore
    from qdrant_client import QdrantClient, models

Result = TypeVar("Result")
Keywords = Callable[[str], dict[int, float]]

_BATCH = 64
_SERVER_SECONDS = 30


@dataclass(frozen=True)
class Entry:
    """Without a vector, it is found by its keywords alone."""

    source: str
    title: str
    text: str
    vector: Vector | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        """Follows from the content, so a changed entry is a new one, and writing one twice does no harm."""
        content = "\0".join((self.source, self.title, self.text, str(self.vector is None)))
        return str(uuid.UUID(bytes=hashlib.sha256(content.encode()).digest()[:16]))


Hits = list[tuple[Entry, float]]


class Index:
    """A copy of the entries that it is given with each call. It holds nothing else, so it can always be built again.

    Embedded Qdrant admits one process at a time, so its folder is opened for each call, under a lock.
    """

    def __init__(self, cache: Cache, name: str, url: str | None, of_text: Keywords, of_query: Keywords) -> None:
        if url and not re.match(r"https?://[^/\s]", url):
            raise InputError("the Qdrant URL must begin with http:// or https:// and a host")
        self._cache, self._name, self._url = cache, name, url
        self._of_text, self._of_query = of_text, of_query

    def update(self, entries: Sequence[Entry]) -> None:
        self._run(entries, lambda store: None)

    def search(self, entries: Sequence[Entry], query: str, vector: Vector, limit: int) -> tuple[Hits, Hits]:
        """The nearest by meaning, with their cosines, and by keywords, with their BM25 scores."""

        def both(store: QdrantVectorStore) -> tuple[Hits, Hits]:
            by_meaning = VectorStoreQuery(query_embedding=vector.tolist(), similarity_top_k=limit)
            by_words = VectorStoreQuery(query_str=query, similarity_top_k=limit, mode=VectorStoreQueryMode.SPARSE)
            return _hits(store.query(by_meaning)), _hits(store.query(by_words)) if self._of_query(query) else []

        return self._run(entries, both)

    def _run(self, entries: Sequence[Entry], work: Callable[[QdrantVectorStore], Result]) -> Result:
        # The client passes on whatever HTTP, SQLite, pickle or pydantic raised, hence the broad catches.
        if self._url:
            try:
                port = 443 if self._url.startswith("https:") else 6333  # unless the URL has one
                server = QdrantClient(url=self._url, port=port, timeout=_SERVER_SECONDS, check_compatibility=False)
                return self._session(server, entries, work)
            except Exception as error:
                message = f"the Qdrant server at {self._url} failed: {error}. Check it, or leave out --qdrant-url"
                raise ServiceError(re.sub(r"(?<=://)[^/\s]*@", "", message)) from error
        folder = self._cache.folder("index") / self._name
        with self._cache.lock(f"index-{self._name}"):
            with contextlib.suppress(Exception):
                return self._session(QdrantClient(path=str(folder)), entries, work)
            self._cache.progress("The search index is damaged, and is built again")
            shutil.rmtree(folder, ignore_errors=True)
            try:
                return self._session(QdrantClient(path=str(folder)), entries, work)
            except Exception as error:
                raise ServiceError(f"cannot build the search index in {folder}: {error}. Check the disk") from error

    def _session(
        self, client: QdrantClient, entries: Sequence[Entry], work: Callable[[QdrantVectorStore], Result]
    ) -> Result:
        with contextlib.closing(client), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # advice to use a server, which would reach the terminal
            store = QdrantVectorStore(
                self._name,
                client,
                enable_hybrid=True,
                index_doc_id=False,
                dense_config=models.VectorParams(size=DIMENSIONS, distance=models.Distance.DOT),
                sparse_config=models.SparseVectorParams(modifier=models.Modifier.IDF),
                sparse_doc_fn=lambda texts: _sparse(self._of_text, texts),
                sparse_query_fn=lambda texts: _sparse(self._of_query, texts),
            )
            held, wanted = self._keys(client), {entry.key: entry for entry in entries}
            missing = [key for key in wanted if key not in held]
            if len(missing) > _BATCH:
                self._cache.progress(f"Indexing {len(missing)} passages")
            for start in range(0, len(missing), _BATCH):
                _skip_syncs(client, self._name)
                store.add([_node(key, wanted[key]) for key in missing[start : start + _BATCH]])
            if stale := held - wanted.keys():
                client.delete(self._name, models.PointIdsList(points=[*stale]))
            return work(store)

    def _keys(self, client: QdrantClient) -> set[str]:
        keys: set[str] = set()
        offset, more = None, client.collection_exists(self._name)
        while more:
            points, offset = client.scroll(self._name, limit=20_000, offset=offset, with_payload=False)
            keys.update(str(point.id) for point in points)
            more = offset is not None
        return keys


def _skip_syncs(client: Any, collection: str) -> None:
    """Embedded Qdrant waits for the disk after each point, with no setting for it. A copy needs no such care."""
    with contextlib.suppress(AttributeError, KeyError):  # a server, or no collection yet
        client._client.collections[collection].storage.storage.execute("PRAGMA synchronous = OFF")


def _node(key: str, entry: Entry) -> BaseNode:
    return TextNode(
        id_=key,
        text=entry.text,
        metadata={"source": entry.source, "title": entry.title},
        excluded_embed_metadata_keys=["source"],
        metadata_template="{value}",
        embedding=[0.0] * DIMENSIONS if entry.vector is None else entry.vector.tolist(),
    )


def _sparse(keywords: Keywords, texts: list[str]) -> tuple[list[list[int]], list[list[float]]]:
    weighted = [keywords(text) for text in texts]
    return [list(weights) for weights in weighted], [list(weights.values()) for weights in weighted]


def _hits(result: VectorStoreQueryResult) -> Hits:
    return [
        (Entry(node.metadata["source"], node.metadata["title"], node.get_content()), score)
        for node, score in zip(result.nodes or (), result.similarities or (), strict=True)
    ]
