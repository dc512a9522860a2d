"""The run log: JSON lines, only ever appended to, so that a run which is killed loses one task at most."""

import contextlib
import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from lads._bench.records import Record, Sitting
from lads._sources.text import decode
from lads._values.errors import InputError

FORMAT = 1
_OPENING = '{"schema":'


@dataclass
class Run:
    """A task that was tried again counts once, as it last came out."""

    sittings: list[Sitting] = field(default_factory=list)
    latest: dict[tuple[str, str, str, str], Record] = field(default_factory=dict)
    damaged_lines: int = 0

    @property
    def records(self) -> list[Record]:
        return list(self.latest.values())


def read_run(paths: Sequence[Path]) -> Run:
    """Several logs, or folders of them, as one run: the shards of a Job, say."""
    run = Run()
    for file in (file for path in paths for file in (sorted(path.glob("*.jsonl")) if path.is_dir() else [path])):
        _read_into(run, file)
    if not run.latest:
        raise InputError(f"{', '.join(map(str, paths))}: no results there. `lads bench run` writes them")
    return run


def _read_into(run: Run, file: Path) -> None:
    try:
        text = decode(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            entry = json.loads(line)
        except ValueError:
            if _OPENING.startswith(line[: len(_OPENING)]):  # blank, or cut short by a kill
                run.damaged_lines += bool(line)
                continue
            entry = None
        if not isinstance(entry, dict) or not entry.keys() & {"sitting", "record"}:
            raise InputError(f"{file}:{number}: this is not a log of `lads bench run`")
        if str(entry.get("schema")) != str(FORMAT):
            raise InputError(f"{file} is in format {entry.get('schema')}, and this lads reads {FORMAT}. Upgrade lads")
        try:
            if "sitting" in entry:
                run.sittings.append(Sitting.model_validate(entry["sitting"]))
            else:
                record = Record.model_validate(entry["record"])
                run.latest[record.key] = record
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise InputError(f"{file}:{number}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


class RunLog:
    """Threads may share it."""

    def __init__(self, file: Path) -> None:
        self._file, self._writing = file, threading.Lock()
        self.run = Run()
        if file.exists():
            _read_into(self.run, file)

    def begin(self, sitting: Sitting) -> None:
        for earlier in self.run.sittings:
            was, now = {**earlier.settings, **earlier.models}, {**sitting.settings, **sitting.models}
            if name := next((name for name in now if was.get(name, now[name]) != now[name]), None):
                raise InputError(
                    f"{self._file} was run with {name} = {was[name]}, and this is {now[name]}. Name another --log"
                )
        self.run.sittings.append(sitting)
        self._append("sitting", sitting, after="\n" if self._file.exists() else "")

    def add(self, record: Record) -> None:
        self._append("record", record)
        self.run.latest[record.key] = record

    def _append(self, name: str, entry: Sitting | Record, after: str = "") -> None:
        line = json.dumps({"schema": FORMAT, name: entry.model_dump()})
        with self._writing, self._file.open("a", encoding="ascii") as stream:
            stream.write(f"{after}{line}\n")


@contextlib.contextmanager
def open_log(file: Path) -> Iterator[RunLog]:
    lock = FileLock(file.with_name(f".{file.name}.lock"), timeout=0)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing {file}. Give each run, and each shard, a --log of its own") from None
    except OSError as error:
        raise InputError(f"--log {file}: {error.strerror}") from error
    try:
        yield RunLog(file)
    finally:
        lock.release()
