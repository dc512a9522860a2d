"""An intent for `lads generate` as a task, judged by predicates that share no code with the checks of `generate`."""

import operator
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lads._api.settings import cache_of
from lads._bench.arms import Arm, BenchTask, Setup
from lads._bench.log import Score
from lads._clients.cache import Cache
from lads._generate.intent import read_data
from lads._sources.workspace import Workspace
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, PathSource
from lads._values.objects import Resource, dotted, leaves, parse_quantity

_GROUPS = {"intents.yaml": "", "requests.yaml": "requests"}
_ANSWER = "answer.yaml"


@dataclass(kw_only=True)
class IntentTask(BenchTask):
    """`chart` is the name of a folder in --chart-dir. `source` is the public request that it follows."""

    intent: str
    holds: Sequence[Sequence[Any]] = ()
    chart: str = ""
    system: str = ""
    expect: str = "generate"
    source: str = ""

    def takes(self, arm: Arm) -> bool:
        return not arm.plain

    def attempt(self, setup: Setup) -> Score:
        from lads._api.generate import GenerateArguments, generate

        charts = setup.settings.chart_dir
        chart = charts / self.chart if charts and self.chart else None
        if self.chart and not (chart and chart.is_dir()):
            raise InputError(f"{self.name} needs the chart {self.chart}. Name its parent folder with --chart-dir")
        with tempfile.TemporaryDirectory(prefix="lads-intent-") as scratch:
            order = GenerateArguments(self.intent, chart, system=self.system, out=Path(scratch) / _ANSWER, accept=True)
            with setup.stopwatch.running():
                result = generate(order, setup.settings, progress=setup.progress, model_options=setup.model_options)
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
    return [task for name in _GROUPS if (folder / name).is_file() for task in _read(folder / name, _GROUPS[name])]


def _read(file: Path, group: str) -> Sequence[IntentTask]:
    try:
        tasks = [IntentTask(**entry, group=group) for entry in read_data(file)["intents"]]
        for task in tasks:
            level = re.search(r"-(\d)[a-z]$", task.name)
            task.group = group or (f"level-{level[1]}" if level else "unseen")
            is_sound = all(each[2] in _TESTS and len(each) == 4 - (each[2] == "absent") for each in task.holds)
            if not is_sound or not (task.holds or task.expect == "abstain"):
                raise InputError(f"{file}: {task.name} needs `holds`, each as [object, path, test, value]")
    except (TypeError, KeyError, IndexError) as error:
        raise InputError(f"{file}: `intents` must list a name, an intent and what `holds` for each: {error}") from error
    return tasks


_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS = ("=", "~", "!~", "absent", *_ORDERS)


def holds(predicate: Sequence[Any], objects: Sequence[Resource]) -> bool:
    """A predicate is `[Kind/name, path, test, value]`, where `*` stands for any text in the first two."""
    ref, path, test, *wanted = predicate
    found = [
        value
        for item in objects
        if _matches(ref, str(item.ref))
        for leaf, value in leaves(item.body)
        if _matches(path, dotted(leaf, item.body))
    ]
    if test == "absent":
        return not found
    if test in ("~", "!~"):
        return bool(found) and any(re.search(wanted[0], str(value)) for value in found) == (test == "~")
    return bool(found) and all(_compares(value, test, wanted[0]) for value in found)


def _matches(pattern: str, text: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text) is not None


def _compares(value: Any, test: str, wanted: Any) -> bool:
    amount, other = parse_quantity(value), parse_quantity(wanted)
    if amount is None or other is None:
        return test == "=" and value == wanted
    return bool(_ORDERS.get(test, operator.eq)(amount, other))
