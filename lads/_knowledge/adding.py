"""Taking a folder or a repository into the library."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.embeddings import Embedder
from lads._clients.git import checkout, is_git_url
from lads._clients.network import without_credentials
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.chunks import chunks
from lads._knowledge.documents import SUFFIXES, documents
from lads._knowledge.library import Document, Library
from lads._knowledge.passages import Added, Passage, gists
from lads._values.errors import InputError


def add(source: str, library: Library, cache: Cache) -> Added:
    fresh: dict[str, tuple[str, tuple[Passage, ...]]] = {}
    kept: dict[str, Document] = {}
    skipped = []
    with _opened(source, cache) as (origin, root):
        before = library.of(origin)
        prefix = f"{origin.rpartition('/')[2]}/" if root.is_dir() else ""
        for name, text in documents(root):
            if text is None:
                skipped.append(name)
                continue
            digest = hashlib.sha256(text.encode()).hexdigest()
            if name in before and before[name].digest == digest:
                kept[name] = before[name]
            else:
                fresh[name] = digest, tuple(chunks(prefix + name, _redacted(text)))
    if not fresh and not kept:
        raise InputError(f"{origin} holds no document that can be read. lads reads {', '.join(SUFFIXES)} up to 2 MB")

    openings = [gist for _, passages in fresh.values() for gist in gists(passages)]
    vectors = iter(Embedder(cache).documents(openings))
    after = kept | {
        name: Document(digest, passages, tuple(next(vectors) for _ in passages))
        for name, (digest, passages) in fresh.items()
    }
    if fresh or after.keys() != before.keys():
        library.replace(origin, after)
    return Added(
        origin=origin,
        new=len(fresh.keys() - before.keys()),
        changed=len(fresh.keys() & before.keys()),
        deleted=len(before.keys() - after.keys()),
        unchanged=len(kept),
        passages=sum(len(document.passages) for document in after.values()),
        skipped=tuple(skipped),
    )


def _redacted(text: str) -> str:
    """Whole, since a cut could part a key from the line that gives it away.

    Placeholders lose their numbers: in a later run, the same number stands for one of the incident's secrets.
    """
    return re.sub(r"<secret-\d+>", "[redacted]", Redactor().redact(text))


@contextlib.contextmanager
def _opened(source: str, cache: Cache) -> Iterator[tuple[str, Path]]:
    """The one name of a source, however it was typed, and where its files are."""
    if is_git_url(source):
        with checkout(cache, source) as folder:
            yield without_credentials(source).rstrip("/").removesuffix(".git"), folder
        return
    try:
        path = Path(source).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        path = None
    if path is None or not source:
        raise InputError(f"{without_credentials(source)!r} is not a file, a folder or a Git URL")
    yield str(path), path
