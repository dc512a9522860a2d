"""One intent as a task of the benchmark."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lads._api.wiring import cache_of
from lads._bench.arms import Arm
from lads._bench.intents.predicates import TESTS, holds
from lads._bench.records import Score
from lads._bench.tasks import Setup
from lads._clients.cache import Cache
from lads._generate.words import read_data
from lads._sources.workspace import Workspace
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, PathSource
from lads._values.objects import Resource

_FILES = {"intents.yaml": "", "requests.yaml": "requests"}
_ANSWER = "answer.yaml"


@dataclass(frozen=True)
class IntentTask:
    """`chart` is the name of a folder in --chart-dir. `source` is the public request that it follows."""

    name: str
    intent: str
    holds: Sequence[Sequence[Any]] = ()
    chart: str = ""
    system: str = ""
    expect: str = "generate"
    source: str = ""
    kind: str = ""

    @property
    def group(self) -> str:
        level = re.search(r"-(\d)[a-z]$", self.name)
        return self.kind or (f"level-{level[1]}" if level else "unseen")

    def takes(self, arm: Arm) -> bool:
        return not arm.plain

    def attempt(self, setup: Setup) -> Score:
        from lads._api.generating import Order, generate

        charts = setup.settings.chart_dir
        if self.chart and not (charts and (charts / self.chart).is_dir()):
            raise InputError(
                f"{self.name} needs the chart {self.chart}. Name the folder that holds it with --chart-dir"
            )
        chart = charts / self.chart if charts and self.chart else None
        with tempfile.TemporaryDirectory(prefix="lads-intent-") as scratch:
            order = Order(self.intent, chart, system=self.system, out=Path(scratch) / _ANSWER, accept=True)
            with setup.stopwatch.running():
                result = generate(order, setup.settings, progress=setup.progress, asking=setup.asking)
            cache = cache_of(setup.settings, setup.progress)
            objects = _rendered(Path(scratch), chart, cache) if result.written else ()
        broken = [each for each in self.holds if not holds(each, objects)]
        is_vouched = result.outcome == "generated"
        is_right = result.outcome == "abstained" if self.expect == "abstain" else is_vouched and not broken
        verdict = f"does not hold: {broken[0]}" if broken else "the suggestion holds" * (not is_vouched)
        return Score(
            verdict="right" if is_right else "wrong" if is_vouched else "missed",
            outcome=result.outcome,
            why="; ".join(filter(None, (verdict * result.written, result.reason))),
            attempts=len(result.attempts),
            diff=result.redacted_content,
            feedback=tuple(each.feedback for each in result.attempts if each.feedback),
        )


def _rendered(folder: Path, chart: Path | None, cache: Cache) -> Sequence[Resource]:
    """From the file that was written, as its user would render it."""
    if chart:
        shutil.copytree(chart, folder / "chart", copy_function=shutil.copyfile)
    source = ChartSource("chart", (_ANSWER,)) if chart else PathSource(_ANSWER)
    return Workspace.open(folder, [source], "default", cache).objects


def intent_tasks(folder: Path) -> Sequence[IntentTask]:
    return [task for name, kind in _FILES.items() if (folder / name).is_file() for task in _read(folder / name, kind)]


def _read(file: Path, kind: str) -> Sequence[IntentTask]:
    try:
        tasks = [IntentTask(**entry, kind=kind) for entry in read_data(file)["intents"]]
        for task in tasks:
            is_sound = all(each[2] in TESTS and len(each) == 4 - (each[2] == "absent") for each in task.holds)
            if not is_sound or not (task.holds or task.expect == "abstain"):
                raise InputError(f"{file}: {task.name} needs `holds`, each as [object, path, test, value]")
    except (TypeError, KeyError, IndexError) as error:
        raise InputError(f"{file}: `intents` must list a name, an intent and what `holds` for each: {error}") from error
    return tasks
