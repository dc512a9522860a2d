"""Hybrid search over the API reference, the bundled notes and the library."""

import functools
from collections import defaultdict

from lads._clients.cache import Cache
from lads._clients.embeddings import Embedder
from lads._clients.qdrant import Entry, Index
from lads._knowledge.documents import bundled_notes
from lads._knowledge.fields import reference
from lads._knowledge.keywords import query_keywords, text_keywords
from lads._knowledge.library import Library
from lads._knowledge.passages import Passage, gists
from lads._kube.schemas import Schemas

_CANDIDATES = 60
_EMBEDDED_LATE = 5
_UNRELATED_COSINE = 0.25
_FAIR_BM25 = 15  # the keyword score that counts as half a perfect match


class Search:
    def __init__(self, cache: Cache, library: Library, schemas: Schemas, name: str, url: str | None) -> None:
        self._library, self._schemas = library, schemas
        self._embedder = Embedder(cache)
        self._index = Index(cache, name, url, text_keywords, query_keywords)

    def update(self) -> None:
        self._index.update(self._entries())

    def best(self, query: str, limit: int) -> list[Passage]:
        """Scores are added, not ranks, so that a poor match scores low even when it is the best there is."""
        vector, entries = self._embedder.query(query), self._entries()
        by_meaning, by_words = self._index.search(entries, query, vector, max(limit, _CANDIDATES))
        # A rare field has no vector, and would lose to any common one even when it is asked for by name.
        vectorless = {entry for entry in entries if entry.vector is None}
        rare = [entry for entry, _ in by_words[:_EMBEDDED_LATE] if entry in vectorless]
        late = self._embedder.documents(gists([Passage(entry.source, entry.title, entry.text) for entry in rare]))
        cosines = dict(by_meaning) | {entry: float(vector @ found) for entry, found in zip(rare, late, strict=True)}
        scores: dict[Entry, float] = defaultdict(float)
        for entry, cosine in cosines.items():
            scores[entry] += cosine / 2 if cosine > _UNRELATED_COSINE else 0
        for entry, bm25 in by_words:
            scores[entry] += bm25 / (bm25 + _FAIR_BM25) / 2
        sections: dict[tuple[str, str], Passage] = {}
        for entry in sorted(scores, key=lambda entry: (-scores[entry], entry.source, entry.text)):
            passage = Passage(entry.source, entry.title, entry.text, round(scores[entry], 3))
            sections.setdefault((entry.source, entry.title), passage)
        return [passage for passage in sections.values() if passage.score > 0][:limit]

    def added(self, query: str) -> list[Passage]:
        builtin = {entry.source for entry in self._builtin}
        return [passage for passage in self.best(query, _CANDIDATES) if passage.source not in builtin]

    def _entries(self) -> list[Entry]:
        return self._builtin + [
            Entry(passage.source, passage.title, passage.text, vector)
            for document in self._library.everything()
            for passage, vector in zip(document.passages, document.vectors, strict=True)
        ]

    @functools.cached_property
    def _builtin(self) -> list[Entry]:
        notes = bundled_notes()
        fields = dict(reference(self._schemas))
        common = [passage for passage, is_common in fields.items() if is_common]
        texts = [f"{note.title}. {note.text}" for note in notes] + gists(common)
        vectors = dict(zip([*notes, *common], self._embedder.documents(texts), strict=True))
        return [Entry(each.source, each.title, each.text, vectors.get(each)) for each in (*notes, *fields)]
