"""Keeping what a model was sent and what it said, redacted as it was sent: to read, or to tune a model on."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from lads._agent.model import Model
from lads._clients.cache import Cache
from lads._values.errors import ServiceError
from lads._values.objects import Json
from lads._values.results import Result

_KEPT = {"trajectories": 50, "proven": 5000}


def save_trajectory(model: Model | None, cache: Cache) -> None:
    conversations = [list(map(asdict, transcript)) for each in _models(model) for transcript in each.transcripts]
    if conversations:
        _save({"format": 1, "conversations": conversations}, cache, "trajectories")


def save_if_proven(model: Model | None, result: Result, cache: Cache) -> None:
    """The conversation whose last answer a run confirmed. A review is a conversation too, and so is each draw."""
    accepted = [each for each in result.attempts if each.accepted]
    if result.outcome != "fixed" or result.proof != "recovered" or not accepted or accepted[-1].decided_by == "code":
        return
    transcripts = [transcript for each in _models(model) for transcript in each.transcripts]
    words = json.dumps(accepted[-1].reasoning, ensure_ascii=False)[1:-1]
    answers = [each for each in transcripts if words in each[-1].content and '"objection"' not in each[-1].content]
    for transcript in answers[-1:]:
        _save({"messages": list(map(asdict, transcript))}, cache, "proven")


def proven(cache: Cache) -> Iterator[Json]:
    """The oldest first, in the chat format of tuning tools. One that another run is still writing is passed over."""
    for file in sorted((cache.root / "proven").glob("*.json")):
        with suppress(OSError, ValueError):
            yield json.loads(file.read_bytes())


def _models(model: Model | None) -> list[Model]:
    return [each for each in (model, model and model.larger) if each]


def _save(record: Json, cache: Cache, name: str) -> None:
    """A cache that cannot be written is no reason to lose a result."""
    with suppress(OSError, ServiceError):
        folder = cache.folder(name)
        file = folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{os.getpid()}.json"
        file.touch(0o600)
        file.write_text(json.dumps(record, indent=1))
        for old in sorted(folder.glob("*.json"))[: -_KEPT[name]]:
            old.unlink(missing_ok=True)
