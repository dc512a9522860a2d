"""The run log: JSON lines, only ever appended to, so that a run which is killed loses one task at most.

All text in it is redacted.
"""

import contextlib
import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from lads._api.settings import read_text
from lads._values.errors import InputError

Verdict = Literal["right", "missed", "wrong", "unsafe", "unjudged", "error"]
"""missed: no edit, where one was due. unjudged: only a cluster could tell. error: the harness or a service failed."""

Flaw = Literal["incomplete", "incorrect", "harmful"]


Key = tuple[str, str, str, str]
"""A suite, a case, a model and an arm."""

FORMAT = 1
NO_MODEL = "none"
_OPENING = '{"schema":'
_Model = TypeVar("_Model", bound=BaseModel)


def validated(model: type[_Model], data: Any, place: object) -> _Model:
    """An error names the place and the key, and never quotes the value."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(": ".join(filter(None, (str(place), key, first["msg"])))) from None


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Score(_Stored):
    """The judgement of one answer. A measure that does not apply to the task stays None."""

    verdict: Verdict
    outcome: str = ""
    why: str = ""
    judged: Literal["static", "cluster"] = "static"
    flaw: Flaw | None = None
    suggestion: Verdict | None = None
    """What an edit that was only suggested would have scored."""
    detected: bool | None = None
    localized: bool | None = None
    cause_found: bool | None = None
    attempts: int = 0
    scope: float | None = None
    new_names: int = 0
    reused_names: int = 0
    diff: str = ""
    feedback: tuple[str, ...] = ()


class Exchange(_Stored):
    """One call of the model. `replayed` means that the reply came from the benchmark's cache."""

    prompt: str
    reply: str
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    replayed: bool = False


class Record(_Stored):
    """One task, tried by one model in one arm. `seconds` is None if any reply was replayed."""

    suite: str
    case: str
    group: str
    expect: str
    model: str
    arm: str
    billions: float | None = None
    score: Score
    seconds: float | None = None
    cost: float | None = None
    exchanges: tuple[Exchange, ...] = ()

    @property
    def key(self) -> Key:
        return self.suite, self.case, self.model, self.arm

    @property
    def is_right(self) -> bool:
        return self.score.verdict == "right"

    @property
    def tokens(self) -> int:
        return sum(each.prompt_tokens + each.completion_tokens for each in self.exchanges)

    @property
    def replayed(self) -> bool:
        return any(each.replayed for each in self.exchanges)


class Invocation(_Stored):
    """One start of `lads bench run`, stored as `sitting`. A resumed log has several, which agree in `settings`."""

    started: str
    version: str
    commit: str | None
    machine: str
    models: dict[str, str]
    """Each model's name, and where it was served."""
    concurrency: int
    settings: dict[str, Any]


@dataclass
class LoggedRun:
    """A task that was tried again counts once, as it last came out."""

    invocations: list[Invocation] = field(default_factory=list)
    latest: dict[Key, Record] = field(default_factory=dict)
    damaged_lines: int = 0

    @property
    def records(self) -> list[Record]:
        return list(self.latest.values())


def read_run(paths: Sequence[Path]) -> LoggedRun:
    """Several logs, or folders of them, as one run: the shards of a Job, say."""
    run = LoggedRun()
    for file in (file for path in paths for file in (sorted(path.glob("*.jsonl")) if path.is_dir() else [path])):
        _read_into(run, file)
    if not run.latest:
        raise InputError(f"{', '.join(map(str, paths))}: no results there. `lads bench run` writes them")
    return run


def _read_into(run: LoggedRun, file: Path) -> None:
    for number, line in enumerate(map(str.strip, read_text(file).split("\n")), 1):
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
        if "sitting" in entry:
            run.invocations.append(validated(Invocation, entry["sitting"], f"{file}:{number}"))
        else:
            record = validated(Record, entry["record"], f"{file}:{number}")
            run.latest[record.key] = record


class RunLog:
    """Threads may share it."""

    def __init__(self, file: Path) -> None:
        self._file, self._writing = file, threading.Lock()
        self.run = LoggedRun()
        if file.exists():
            _read_into(self.run, file)

    def begin(self, invocation: Invocation) -> None:
        for earlier in self.run.invocations:
            was, now = {**earlier.settings, **earlier.models}, {**invocation.settings, **invocation.models}
            if name := next((name for name in now if was.get(name, now[name]) != now[name]), None):
                raise InputError(
                    f"{self._file} was run with {name} = {was[name]}, and this is {now[name]}. Name another --log"
                )
        self.run.invocations.append(invocation)
        self._append("sitting", invocation, after="\n" if self._file.exists() else "")

    def add(self, record: Record) -> None:
        self._append("record", record)
        self.run.latest[record.key] = record

    def _append(self, name: str, entry: Invocation | Record, after: str = "") -> None:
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
