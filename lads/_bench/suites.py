"""Finding the tasks in a folder, of whichever kind it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lads._bench.incidents.task import incident_tasks
from lads._bench.intents.task import intent_tasks
from lads._bench.live.task import live_tasks
from lads._bench.tasks import Task
from lads._clients.cache import bundled
from lads._values.errors import InputError

Kind = Callable[[Path], Sequence[Task]]
"""Returns no tasks for a folder of another kind, and raises InputError for a broken one of its own."""

KINDS: tuple[Kind, ...] = (incident_tasks, intent_tasks, live_tasks)


@dataclass(frozen=True)
class Suite:
    name: str
    tasks: Sequence[Task]


def read_suites(names: Sequence[str]) -> list[Suite]:
    """A bare name is one of the suites that ship with lads, if there is one. Anything else is a folder."""
    folders = dict.fromkeys(map(_folder, names))
    suites = [_suite(folder) for folder in folders]
    if len({suite.name for suite in suites}) < len(suites):
        raise InputError("two of the suites have the same folder name, which the log could not tell apart")
    return suites


def _folder(name: str) -> Path:
    shipped = {folder.name: folder for folder in bundled("benchmarks").iterdir() if folder.is_dir()}
    folder = shipped.get(name) or Path(name).expanduser()
    if not folder.is_dir():
        raise InputError(f"{name}: no such folder. Name a folder of cases, or one of: {', '.join(sorted(shipped))}")
    return folder.resolve()


def _suite(folder: Path) -> Suite:
    tasks = next(filter(None, (kind(folder) for kind in KINDS)), None)
    if not tasks:
        raise InputError(f"{folder} holds no cases. A case is a folder with case.json, incident.json and repo/")
    # A team's folder is often called `cases` too, and its scores must not pass for those of the shipped one.
    is_namesake = (bundled("benchmarks") / folder.name).is_dir() and folder.parent != bundled("benchmarks").resolve()
    return Suite(f"{folder.parent.name}/{folder.name}" if is_namesake else folder.name, tasks)
