"""Keeping what a model was sent and what it said, redacted as it was sent, so that a run can be read afterwards."""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from lads._agent.model import Model
from lads._clients.cache import Cache
from lads._values.errors import ServiceError

_KEPT = 50


def save_trajectory(model: Model | None, cache: Cache) -> None:
    """A cache that cannot be written is no reason to lose a result."""
    models = [each for each in (model, model and model.larger) if each]
    conversations = [list(map(asdict, transcript)) for each in models for transcript in each.transcripts]
    if not conversations:
        return
    with suppress(OSError, ServiceError):
        folder = cache.folder("trajectories")
        file = folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{os.getpid()}.json"
        file.touch(0o600)
        file.write_text(json.dumps({"format": 1, "conversations": conversations}, indent=1))
        for old in sorted(folder.glob("*.json"))[:-_KEPT]:
            old.unlink(missing_ok=True)
