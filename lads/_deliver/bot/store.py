"""What the bot keeps in SQLite: the queue of alerts, the incidents and the tokens spent. All of it is redacted."""

import contextlib
import json
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from lads._deliver.pulls.proposal import digest
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Ref

SCHEMA = 1
DAY = 86_400
_KEPT_DAYS = 30
_DEPTH = "SELECT count(*) FROM alerts"
_TABLES = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS alerts (key TEXT PRIMARY KEY, due REAL NOT NULL, alert TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS incidents (root TEXT PRIMARY KEY, updated REAL NOT NULL, open_pull INTEGER, record TEXT);
CREATE TABLE IF NOT EXISTS spending (time REAL NOT NULL, tokens INTEGER NOT NULL);
PRAGMA user_version = {SCHEMA};
COMMIT;
"""


def fingerprint(text: str, *more: object) -> str:
    """Words with a digit are left out, since counts, times, revisions and pods' names differ from repeat to repeat."""
    return digest([word for word in text.split() if not re.search(r"\d", word)], *more)


class Alert(BaseModel):
    """Where to look, and the sender's words. With no target it stands for a namespace, and with neither for all."""

    model_config = ConfigDict(frozen=True)

    namespace: str
    target: Ref | None = None
    description: str = ""
    output: tuple[str, ...] = ()
    received: float
    is_scan: bool = False

    @property
    def key(self) -> str:
        """A repeat takes the place of the alert that is waiting."""
        words = ",".join(map(fingerprint, self.output))
        return f"{self.namespace}/{self.target or ''}/{words}{'scan' * self.is_scan}"


class IncidentRecord(BaseModel):
    """One incident, by the object at its root, with what came of it last. Times are seconds since 1970.

    `outcome` is one of `lads fix`'s, or working, waiting, ignored or failed.
    `base` and `files` are the commit that an open pull request was made from, and what it edits.
    `report` is the page of its last run.
    `answered` has the time at which each of its faults, by fingerprint, was last dealt with.
    """

    root: Ref
    fault: str = ""
    summary: str = ""
    evidence: tuple[str, ...] = ()
    affected: int = 0
    outcome: str = "waiting"
    reason: str = ""
    diff: str = ""
    report: str = ""
    action: str = ""
    url: str = ""
    open_pull: int | None = None
    base: str = ""
    files: tuple[str, ...] = ()
    target: Ref | None = None
    output: tuple[str, ...] = ()
    updated: float = 0
    finished: float = 0
    answered: dict[str, float] = Field(default_factory=dict)
    attempts: int = 0
    retry_at: float = 0


class Store:
    """Threads may share it. A write is on disk when its method returns."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        file.touch(mode=0o600)
        self._connection = sqlite3.connect(file, check_same_thread=False)
        with self._transaction() as database:
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA:
                raise InputError(f"{file} has the schema {found}, and this lads knows {SCHEMA}. Upgrade lads")
            database.execute("PRAGMA synchronous = FULL")
            database.executescript(_TABLES)
            # An alert is found by its key, which another version of lads may have worked out differently.
            for key, text in database.execute("SELECT key, alert FROM alerts").fetchall():
                row = Alert.model_validate_json(text).key, key
                database.execute("UPDATE OR REPLACE alerts SET key = ? WHERE key = ?", row)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def enqueue(self, alerts: Sequence[Alert], due: float, room: int) -> None:
        """Takes all of the alerts, or none."""
        with self._transaction() as database:
            [before] = database.execute(_DEPTH).fetchone()
            database.executemany(
                "INSERT INTO alerts VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET alert = excluded.alert",
                [(alert.key, due, alert.model_dump_json()) for alert in alerts],
            )
            if database.execute(_DEPTH).fetchone()[0] > max(room, before):
                raise ServiceError(f"the queue holds {before} alerts, and has no room for these (queue_size is {room})")

    def due(self) -> list[Alert]:
        rows = self._execute("SELECT alert FROM alerts WHERE due <= ? ORDER BY due", time.time())
        return list(map(Alert.model_validate_json, rows))

    def postpone(self, times: Mapping[str, float]) -> None:
        """By the alerts' keys."""
        with self._transaction() as database:
            database.executemany("UPDATE alerts SET due = ? WHERE key = ?", [(due, key) for key, due in times.items()])

    def remove(self, alerts: Iterable[Alert]) -> None:
        """A repeat that came in meanwhile stays."""
        with self._transaction() as database:
            rows = [(alert.key, alert.model_dump_json()) for alert in alerts]
            database.executemany("DELETE FROM alerts WHERE key = ? AND alert = ?", rows)

    def depth(self) -> int:
        return int(self._execute(_DEPTH)[0])

    def record(self, root: Ref) -> IncidentRecord:
        return next(iter(self._records("WHERE root = ?", json.dumps(astuple(root)))), IncidentRecord(root=root))

    def latest(self, most: int) -> list[IncidentRecord]:
        return self._records("ORDER BY updated DESC LIMIT ?", most)

    def with_open_pulls(self) -> list[IncidentRecord]:
        return self._records("WHERE open_pull IS NOT NULL")

    def save(self, record: IncidentRecord) -> None:
        record.updated = time.time()
        row = json.dumps(astuple(record.root)), record.updated, record.open_pull, record.model_dump_json()
        self._execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?)", *row)

    def spend(self, tokens: int) -> None:
        self._execute("INSERT INTO spending VALUES (?, ?)", time.time(), tokens)

    def spent_in_a_day(self) -> int:
        return int(self._execute("SELECT total(tokens) FROM spending WHERE time > ?", time.time() - DAY)[0])

    def prune(self) -> None:
        long_ago = time.time() - _KEPT_DAYS * DAY
        self._execute("DELETE FROM incidents WHERE updated < ? AND open_pull IS NULL", long_ago)
        self._execute("DELETE FROM spending WHERE time < ?", long_ago)

    def _records(self, clause: str, *values: str | int) -> list[IncidentRecord]:
        return list(
            map(IncidentRecord.model_validate_json, self._execute(f"SELECT record FROM incidents {clause}", *values))
        )

    def _execute(self, statement: str, *values: object) -> list[Any]:
        """The first column of each row."""
        with self._transaction() as database:
            return [row[0] for row in database.execute(statement, values)]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            raise ServiceError(f"the database {self._file} failed: {error}") from error
