"""What each `--apply` changed, kept on disk from before its first write."""

import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lads._clients.cluster import Cluster
from lads._values.edits import ObjectChange
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json, Ref

FORMAT = 2


@dataclass(frozen=True)
class AppliedChange:
    """The change is between two states of the live object. `uid` is of the earlier one, or a new object's mark."""

    change: ObjectChange
    uid: str


class UndoRecord:
    """It holds the earlier values as they were, so only its owner may read it."""

    def __init__(self, file: Path, cluster: Cluster, entries: Sequence[AppliedChange] = ()) -> None:
        self.file, self.entries, self._cluster = file, tuple(entries), cluster

    def save(self, entries: Sequence[AppliedChange]) -> None:
        """It is whole and on the disk when this returns. With no entries, the file goes."""
        document = {"format": FORMAT, **_identity(self._cluster), "entries": list(map(asdict, entries))}
        draft = self.file.with_suffix(".part")
        try:
            if entries:
                with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                    json.dump(document, stream, indent=1)
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(self.file)
            else:
                self.file.unlink(missing_ok=True)
        except OSError as error:
            raise ServiceError(f"cannot write the record for lads undo, {self.file}: {error.strerror}") from error
        self.entries = tuple(entries)


@contextmanager
def new_record(data_dir: Path, cluster: Cluster) -> Iterator[UndoRecord]:
    folder = data_dir / "applied"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ServiceError(f"cannot create {folder}: {error.strerror}. Set LADS_DATA_DIR to another folder") from error
    file = folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(3)}.json"
    with _held(file):
        yield UndoRecord(file, cluster)


@contextmanager
def last_record(data_dir: Path, cluster: Cluster) -> Iterator[UndoRecord | None]:
    """The latest of this context and server: two kubeconfigs may give one name to different clusters."""
    files = sorted((data_dir / "applied").glob("*.json"), reverse=True)
    file = next((file for file in files if _read(file, cluster)), None)
    if file is None:
        yield None
        return
    with _held(file):
        yield UndoRecord(file, cluster, _read(file, cluster))


@contextmanager
def _held(file: Path) -> Iterator[None]:
    """The system lets go of the lock when its holder is killed."""
    lock = FileLock(file.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError("the last --apply on this cluster is still running. Stop it, or wait for it") from None
    try:
        yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _identity(cluster: Cluster) -> dict[str, str]:
    return {"context": cluster.context, "server": cluster.server}


def _read(file: Path, cluster: Cluster) -> list[AppliedChange]:
    try:
        document = json.loads(file.read_bytes())
        if document["format"] > FORMAT:
            raise InputError(f"{file} was written by a newer lads. Upgrade lads to undo it")
        if not _identity(cluster).items() <= document.items():
            return []
        return [AppliedChange(_change(entry["change"]), entry["uid"]) for entry in document["entries"]]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a record of lads. Move it away, and run this again") from error


def _change(stored: Json) -> ObjectChange:
    if "verb" not in stored:  # format 1 knew only patches and new objects
        stored = stored | ({"verb": "create", "reverse": {}} if stored["reverse"] is None else {"verb": "patch"})
    return replace(ObjectChange(**stored), ref=Ref(**stored["ref"]), lines=tuple(stored["lines"]))
