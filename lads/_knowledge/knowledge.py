"""Retrieval from the API reference, the bundled notes and the documents that a team has added."""

import base64
import contextlib
import functools
import hashlib
import json
import operator
import os
import re
import struct
import tempfile
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.git import checkout, is_git_url
from lads._clients.network import without_credentials
from lads._clients.search_index import DIMENSIONS, Hits, Passage, Query, Vector, embed_documents, embed_query, search
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER, Redactor
from lads._knowledge.documents import SUFFIXES, bundled_notes, chunks, documents
from lads._knowledge.shots import most_alike
from lads._kube.schemas import Field, Schemas
from lads._values.errors import InputError, ServiceError
from lads._values.objects import FieldPath, Json

_FORMAT = 1  # of what was added
_INDEX_FORMAT = 1  # raise it when keywords or vectors are worked out differently
_HALF_FLOATS = struct.Struct(f"<{DIMENSIONS}e")
_MAX_QUERY = 2000
_CANDIDATES = 60
_GIST_WORDS = 24
_RELEVANT_SCORE = 0.35
_UNRELATED_COSINE = 0.25
_FAIR_BM25 = 15  # the keyword score that counts as half a perfect match
# A type that several kinds share at the same depth is shown under the first of these.
_FAMILIAR_KINDS = ("Pod", "Deployment", "Service", "StatefulSet", "Job", "CronJob", "PersistentVolumeClaim", "Ingress")
_COMMON_TYPES = frozenset(
    {
        "Container", "ContainerPort", "CronJobSpec", "DeploymentSpec", "HTTPGetAction", "IngressSpec", "JobSpec",
        "PersistentVolumeClaimSpec", "PodSecurityContext", "PodSpec", "PolicyRule", "Probe", "ResourceRequirements",
        "SecurityContext", "ServicePort", "ServiceSpec", "StatefulSetSpec", "Toleration", "VolumeMount",
    }
)  # fmt: skip
_LINK = re.compile(r"\s*(?:More info|Info|See):? https?://\S+")


@dataclass(frozen=True)
class AddSummary:
    """Counts of files, then the passages that the source now has, and the files that could not be used."""

    origin: str
    new: int
    changed: int
    deleted: int
    unchanged: int
    passages: int
    skipped: tuple[str, ...]


class Knowledge:
    """What users add is kept under `data_dir`. All that is in the cache or on the server can be built again."""

    def __init__(self, cache: Cache, data_dir: Path, schemas: Schemas, qdrant_url: str | None = None) -> None:
        self._cache, self._data_dir, self._schemas, self._qdrant_url = cache, data_dir, schemas, qdrant_url
        self._library = data_dir / "knowledge"

    def field(self, api_version: str, kind: str, path: FieldPath) -> Passage | None:
        """One passage for each field, since a schema cut into chunks loses which field a sentence is about."""
        field = self._schemas.field(api_version, kind, path)
        if field is None:
            return None
        item = self._schemas.field(api_version, kind, (*path, 0)) if "array" in field.types else None
        shape = f"list of {_shape(item)}" if item else _shape(field)
        title = kind + "".join("[]" if isinstance(step, int) else f".{step}" for step in path)
        is_builtin = (api_version, kind) in self._schemas.kinds(custom=False)
        origin = f"Kubernetes {self._schemas.version} API" if is_builtin else f"CRD {api_version}"
        description = " ".join(_LINK.sub("", field.description).split())
        name = f"{field.owner}.{field.name}" if path else kind
        return Passage(f"{origin}: {name}", title, f"({shape}) {description}".strip())

    def search(self, query: str, limit: int = 5) -> list[Passage]:
        """The best passages first, at most one from each section."""
        if not query.strip() or limit <= 0:
            return []
        vector = embed_query(self._cache, query[:_MAX_QUERY])
        cosines, by_words = self._index((query[:_MAX_QUERY], vector, max(limit, _CANDIDATES)))
        # A rare field has no vector, and would lose to any common one even when it is asked for by name.
        rare = [passage for passage in list(by_words)[:5] if self._builtin.get(passage, ()) is None]
        cosines |= zip(rare, _cosines(vector, embed_documents(self._cache, _gists(rare))), strict=True)
        # The fusions of Qdrant and llama-index go by rank or scale to the best hit, so even nonsense would score high.
        scores = defaultdict(
            float, {each: cosine / 2 for each, cosine in cosines.items() if cosine > _UNRELATED_COSINE}
        )
        for passage, bm25 in by_words.items():
            scores[passage] += bm25 / (bm25 + _FAIR_BM25) / 2
        sections: dict[tuple[str, str], Passage] = {}
        for passage in sorted(scores, key=lambda each: (-scores[each], each.source, each.text)):
            sections.setdefault((passage.source, passage.title), replace(passage, score=round(scores[passage], 3)))
        return [passage for passage in sections.values() if passage.score > 0][:limit]

    def about(self, errors: str, *, has_notes: bool) -> list[Passage]:
        """What bears on these errors, and nothing else. Only a team's own documents need the index."""
        found = []
        if any(self._library.glob("*.json")):
            with contextlib.suppress(ServiceError):
                builtin = {passage.source for passage in self._builtin}
                hits = self.search(errors, _CANDIDATES)
                found = [each for each in hits if each.source not in builtin and each.score >= _RELEVANT_SCORE][:2]
        notes = bundled_notes() if has_notes else []
        return found + most_alike(errors, notes, [f"{note.title} {note.text}" for note in notes])

    def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        return _cosines(embed_query(self._cache, query), embed_documents(self._cache, texts)) if texts else []

    def add(self, source: str | Path) -> AddSummary:
        """Adds a file, a folder or a Git URL, or brings one that was added before up to date."""
        with _opened(str(source), self._cache) as (origin, root):
            folder = origin.rpartition("/")[2]
            prefix = f"{folder}/" if root.is_dir() else ""
            texts = dict(documents(root))
        digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items() if text is not None}
        if not digests:
            raise InputError(
                f"{origin} holds no document that can be read. lads reads {', '.join(SUFFIXES)} up to 2 MB"
            )
        stem = re.sub(r"[^A-Za-z0-9]+", "-", folder)[:40].strip("-") or "docs"
        file = self._library / f"{stem}-{_short_hash(origin)}.json"
        before: Json = {}
        with contextlib.suppress(_DamagedError):
            before = read_record(file)[0]
        kept = {
            name: before[name] for name in digests if name in before and before[name].get("digest") == digests[name]
        }
        fresh = {
            name: list(chunks(prefix + name, _redacted(texts[name] or ""))) for name in digests if name not in kept
        }
        vectors = iter(embed_documents(self._cache, [gist for each in fresh.values() for gist in _gists(each)]))
        # Vectors are kept with their text, so that a cleared cache never puts minutes of embedding in front of a fix.
        after = kept | {
            name: {
                "digest": digests[name],
                "passages": [[each.source, each.title, each.text] for each in passages],
                "vectors": base64.b64encode(b"".join(_HALF_FLOATS.pack(*next(vectors)) for _ in passages)).decode(),
            }
            for name, passages in fresh.items()
        }
        if after != before:
            _write_record(file, {"format": _FORMAT, "origin": origin, "files": after})
        self._index(None)
        return AddSummary(
            origin=origin,
            new=len(fresh.keys() - before),
            changed=len(fresh.keys() & before),
            deleted=len(before.keys() - after),
            unchanged=len(kept),
            passages=sum(len(entry["passages"]) for entry in after.values()),
            skipped=tuple(name for name in texts if name not in digests),
        )

    def _index(self, query: Query | None) -> tuple[Hits, Hits]:
        passages = dict(self._builtin)
        for file in sorted(self._library.glob("*.json")):
            passages |= read_record(file)[1]
        name = (
            f"lads-v{_INDEX_FORMAT}-{self._schemas.version.replace('.', '-')}-{_short_hash(self._data_dir.resolve())}"
        )
        return search(self._cache, name, self._qdrant_url, passages, query)

    @functools.cached_property
    def _builtin(self) -> dict[Passage, Vector | None]:
        notes, fields = bundled_notes(), dict(self._reference())
        common = [passage for passage, is_common in fields.items() if is_common]
        vectors = embed_documents(self._cache, [f"{note.title}. {note.text}" for note in notes] + _gists(common))
        return dict.fromkeys([*notes, *fields]) | dict(zip([*notes, *common], vectors, strict=True))

    def _reference(self) -> Iterator[tuple[Passage, bool]]:
        """Each field of each built-in type once, at its shortest path, and whether it is one that people often set."""
        newest = {kind: api_version for api_version, kind in reversed(self._schemas.kinds(custom=False))}
        seen: set[tuple[str, tuple[str, ...]]] = set()
        waiting: deque[tuple[str, FieldPath]] = deque((kind, ()) for kind in (*_FAMILIAR_KINDS, *sorted(newest)))
        while waiting:
            kind, path = waiting.popleft()
            holder = self._schemas.field(newest[kind], kind, path)
            if holder and "array" in holder.types:
                waiting.append((kind, (*path, 0)))
            elif holder and (holder.definition, holder.children) not in seen:
                seen.add((holder.definition, holder.children))
                for name in holder.children:
                    passage = self.field(newest[kind], kind, (*path, name))
                    if passage and (path or name not in ("apiVersion", "kind", "status")):
                        yield passage, holder.definition in _COMMON_TYPES
                        waiting.append((kind, (*path, name)))


def _shape(field: Field) -> str:
    if field.enum:
        return " | ".join(field.enum)
    return "quantity" if field.is_quantity else "map" if field.is_map else " or ".join(field.types) or "any"


def _gists(passages: Sequence[Passage]) -> list[str]:
    """What to embed for each: its section's title and opening. Time goes by the word, and keywords cover the rest."""
    openings: dict[tuple[str, str], str] = {}
    for passage in passages:
        opening = " ".join(passage.text.split()[:_GIST_WORDS])[: _GIST_WORDS * 8]
        openings.setdefault((passage.source, passage.title), f"{passage.title}. {opening}")
    return [openings[passage.source, passage.title] for passage in passages]


def _cosines(query: Vector, vectors: Sequence[Vector]) -> list[float]:
    return [sum(map(operator.mul, query, vector)) for vector in vectors]


def _short_hash(name: str | Path) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:10]


def _redacted(text: str) -> str:
    """Whole, since a cut could part a key from the line that gives it away.

    Placeholders lose their numbers: in a later run, the same number stands for one of the incident's secrets.
    """
    return SECRET_PLACEHOLDER.sub("[redacted]", Redactor().redact(text))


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


class _DamagedError(ServiceError):
    """Adding the source again replaces such a record."""


def read_record(file: Path) -> tuple[Json, dict[Passage, Vector]]:
    """What was added from one folder or repository: its files as they are stored, and their passages."""
    try:
        record = json.loads(file.read_bytes())
        if record["format"] != _FORMAT:
            raise InputError(f"{file} has format {record['format']}, and this lads reads {_FORMAT}. Upgrade lads")
        return record["files"], {
            Passage(str(source), str(title), str(text)): array("f", vector)
            for entry in record["files"].values()
            for (source, title, text), vector in zip(
                entry["passages"], _HALF_FLOATS.iter_unpack(base64.b64decode(entry["vectors"])), strict=True
            )
        }
    except (FileNotFoundError, NotADirectoryError):
        return {}, {}
    except OSError as error:
        raise ServiceError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, struct.error) as error:
        raise _DamagedError(f"{file} is damaged. Run `lads knowledge add` on its source again, or delete it") from error


def _write_record(file: Path, record: Json) -> None:
    """All or nothing, so a reader needs no lock."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            draft = Path(scratch, "draft")
            with draft.open("w") as sink:
                json.dump(record, sink)
                sink.flush()
                os.fsync(sink.fileno())
            draft.replace(file)
    except OSError as error:
        raise ServiceError(f"cannot write to {file.parent}: {error.strerror}. Nothing was changed") from error
