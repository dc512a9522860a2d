"""The one way in to retrieval. Each method imports what it needs, since search's libraries take seconds to load."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lads._clients.cache import Cache
from lads._knowledge.documents import bundled_notes
from lads._knowledge.fields import field_passage
from lads._knowledge.keywords import RELEVANT, shared_phrases
from lads._knowledge.passages import Added, Passage
from lads._kube.schemas import Schemas
from lads._values.errors import ServiceError
from lads._values.objects import FieldPath

if TYPE_CHECKING:
    from lads._knowledge.search import Search

__all__ = ["Added", "Knowledge", "Passage"]

_INDEX_FORMAT = 1  # raise it when keywords or vectors are worked out differently
_MAX_QUERY = 2000
_RELEVANT = 0.35


class Knowledge:
    """What users add is kept under `data_dir`. All that is in the cache or on the server can be built again."""

    def __init__(self, cache: Cache, data_dir: Path, schemas: Schemas, qdrant_url: str | None = None) -> None:
        self._cache, self._data_dir, self._schemas, self._qdrant_url = cache, data_dir, schemas, qdrant_url

    def field(self, api_version: str, kind: str, path: FieldPath) -> Passage | None:
        return field_passage(self._schemas, api_version, kind, path)

    def search(self, query: str, limit: int = 5) -> list[Passage]:
        """The best passages first, at most one from each section."""
        return self._search.best(query[:_MAX_QUERY], limit) if query.strip() and limit > 0 else []

    def about(self, errors: str, *, has_notes: bool) -> list[Passage]:
        """What bears on these errors, and nothing else. Only a team's own documents need the embedder."""
        found = []
        if any((self._data_dir / "knowledge").glob("*.json")):
            with contextlib.suppress(ServiceError):
                found = [each for each in self._search.added(errors[:_MAX_QUERY]) if each.score >= _RELEVANT][:2]
        notes = bundled_notes() if has_notes else []
        scores = shared_phrases(errors, [f"{note.title} {note.text}" for note in notes])
        return found + ([notes[scores.index(max(scores))]] if notes and max(scores) >= RELEVANT else [])

    def add(self, source: str | Path) -> Added:
        """Adds a file, a folder or a Git URL, or brings one that was added before up to date."""
        from lads._knowledge.adding import add
        from lads._knowledge.library import Library

        added = add(str(source), Library(self._data_dir), self._cache)
        self._search.update()
        return added

    def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of the query with each text."""
        from lads._clients.embeddings import Embedder

        if not texts:
            return []
        embedder = Embedder(self._cache)
        wanted = embedder.query(query)
        return [float(wanted @ vector) for vector in embedder.documents(texts)]

    @functools.cached_property
    def _search(self) -> "Search":
        from lads._knowledge.library import Library
        from lads._knowledge.search import Search

        owner = hashlib.sha256(os.fsencode(self._data_dir.resolve())).hexdigest()[:10]
        name = f"lads-v{_INDEX_FORMAT}-{self._schemas.version.replace('.', '-')}-{owner}"
        return Search(self._cache, Library(self._data_dir), self._schemas, name, self._qdrant_url)
