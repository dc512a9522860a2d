"""The queue of alerts, the incidents and the tokens spent, in SQLite. A write is on disk when its method returns."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from lads._deliver.bot.records import Alert, Record
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Ref

SCHEMA = 1
DAY = 86_400
_KEPT_DAYS = 30
_TABLES = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS alerts (key TEXT PRIMARY KEY, due REAL NOT NULL, alert TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS incidents (root TEXT PRIMARY KEY, updated REAL NOT NULL, open_pull INTEGER, record TEXT);
CREATE TABLE IF NOT EXISTS spending (time REAL NOT NULL, tokens INTEGER NOT NULL);
PRAGMA user_version = {SCHEMA};
COMMIT;
"""


class QueueFullError(ServiceError):
    """None of the alerts was taken."""


class Store:
    """Threads may share it."""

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
        with self._transaction() as database:
            before = _depth(database)
            database.executemany(
                "INSERT INTO alerts VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET alert = excluded.alert",
                [(alert.key, due, alert.model_dump_json()) for alert in alerts],
            )
            if _depth(database) > max(room, before):
                raise QueueFullError(
                    f"the queue holds {before} alerts, and has no room for these (queue_size is {room})"
                )

    def due(self) -> list[Alert]:
        with self._transaction() as database:
            rows = database.execute("SELECT alert FROM alerts WHERE due <= ? ORDER BY due", [time.time()]).fetchall()
        return [Alert.model_validate_json(text) for (text,) in rows]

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
        with self._transaction() as database:
            return _depth(database)

    def record(self, root: Ref) -> Record:
        return next(iter(self._records("WHERE root = ?", json.dumps(astuple(root)))), Record(root=root))

    def latest(self, most: int) -> list[Record]:
        return self._records("ORDER BY updated DESC LIMIT ?", most)

    def with_open_pulls(self) -> list[Record]:
        return self._records("WHERE open_pull IS NOT NULL")

    def save(self, record: Record) -> None:
        record.updated = time.time()
        row = json.dumps(astuple(record.root)), record.updated, record.open_pull, record.model_dump_json()
        with self._transaction() as database:
            database.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?)", row)

    def spend(self, tokens: int) -> None:
        with self._transaction() as database:
            database.execute("INSERT INTO spending VALUES (?, ?)", (time.time(), tokens))

    def spent_in_a_day(self) -> int:
        with self._transaction() as database:
            return int(
                database.execute("SELECT total(tokens) FROM spending WHERE time > ?", [time.time() - DAY]).fetchone()[0]
            )

    def prune(self) -> None:
        long_ago = [time.time() - _KEPT_DAYS * DAY]
        with self._transaction() as database:
            database.execute("DELETE FROM incidents WHERE updated < ? AND open_pull IS NULL", long_ago)
            database.execute("DELETE FROM spending WHERE time < ?", long_ago)

    def _records(self, clause: str, *values: str | int) -> list[Record]:
        with self._transaction() as database:
            rows = database.execute(f"SELECT record FROM incidents {clause}", values).fetchall()
        return [Record.model_validate_json(text) for (text,) in rows]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            raise ServiceError(f"the database {self._file} failed: {error}") from error


def _depth(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT count(*) FROM alerts").fetchone()[0])
