"""A run as a table and as a page, and what got better or worse since an earlier run."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import jinja2

from lads._bench.log import NO_MODEL, LoggedRun, Record, Verdict
from lads._bench.metrics import METRICS, Estimate, MetricsRow, in_words, most_attempts, rows_of, sign_test
from lads._values.errors import InputError

_WORST_FIRST = ("unsafe", "wrong", "error", "missed", "unjudged", "right")
_COLUMNS = {"tokens a case": "tokens/case", "seconds a right answer": "s/right", "cost a right answer": "cost/right"}


@dataclass(frozen=True)
class VerdictChange:
    before: Verdict
    after: Record

    def __str__(self) -> str:
        now = self.after
        return f"{now.case}, {now.model}, {now.arm}: {self.before}, now {now.score.verdict}. {now.score.why}"

    def to_dict(self) -> dict[str, str]:
        which = dict(zip(("suite", "case", "model", "arm"), self.after.key, strict=True))
        return {**which, "before": self.before, "after": self.after.score.verdict}


class Comparison:
    """Two runs of one model each are compared even if the models differ: that is how a team weighs an upgrade."""

    def __init__(self, earlier: LoggedRun, later: LoggedRun) -> None:
        is_one_each = all(len({record.model for record in run.records} - {NO_MODEL}) == 1 for run in (earlier, later))

        def key(record: Record) -> tuple[str, ...]:
            return record.suite, record.case, record.arm, "" if is_one_each else record.model

        def step(change: VerdictChange) -> int:
            return _WORST_FIRST.index(change.after.score.verdict) - _WORST_FIRST.index(change.before)

        before = {key(record): record.score.verdict for record in earlier.records}
        changes = [VerdictChange(before[key(record)], record) for record in later.records if key(record) in before]
        if not changes:
            raise InputError("--compare: the two runs have no case in common with the same suite, model and arm")
        self.regressions = [each for each in changes if step(each) < 0]
        self.improvements = [each for each in changes if step(each) > 0 and each.before != "error"]
        self._compared, self._dropped = len(changes), len(before) - len(changes)

    def __str__(self) -> str:
        better, worse = len(self.improvements), len(self.regressions)
        return (
            f"Of {self._compared} results in both runs, {worse} got worse and {better} got better"
            + (f" (sign test, p = {sign_test(better, worse):.2g})." if better or worse else ".")
            + (f" {self._dropped} of the earlier run's are not in this one." if self._dropped else "")
        )


class BenchReport:
    def __init__(self, run: LoggedRun, earlier: LoggedRun | None = None) -> None:
        self._invocations, self._rows = run.invocations, rows_of(run)
        self._suites = {suite: list(rows) for suite, rows in itertools.groupby(self._rows, lambda row: row.suite)}
        self._notes = list(_caveats(run, self._rows))
        self.comparison = Comparison(earlier, run) if earlier else None

    def to_dict(self) -> dict[str, Any]:
        rows = [part.to_dict() for row in self._rows for part in (row, *row.groups)]
        document = {"schema": 1, "rows": rows, "notes": self._notes}
        if self.comparison:
            document["regressions"] = [each.to_dict() for each in self.comparison.regressions]
            document["improvements"] = [each.to_dict() for each in self.comparison.improvements]
        return document

    def text(self, *, by_group: bool) -> str:
        """Its tables are Markdown, so that they can be pasted into a pull request as they are."""
        parts = []
        for suite, rows in self._suites.items():
            lines = [_cells(part, by_group) for row in rows for part in (row, *(row.groups if by_group else ()))]
            parts += [f"Suite: {suite}", "\n".join(_table(lines))]
        parts.append("\n".join(self._notes))
        if self.comparison:
            worse = (f"- worse: {each}" for each in self.comparison.regressions)
            better = (f"- better: {each}" for each in self.comparison.improvements)
            parts.append("\n".join((str(self.comparison), *worse, *better)))
        return "\n\n".join(filter(None, parts)) + "\n"

    def page(self) -> str:
        """HTML that loads nothing and runs no script."""
        loader, strict = jinja2.PackageLoader("lads._bench"), jinja2.StrictUndefined
        pages = jinja2.Environment(
            loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=strict
        )
        pages.globals |= {"in_words": in_words, "plots_of": _plots, "metrics": METRICS, "verdicts": get_args(Verdict)}
        page = pages.get_template("page.html")
        return page.render(
            suites=self._suites, invocations=self._invocations, notes=self._notes, comparison=self.comparison
        )


def _caveats(run: LoggedRun, rows: Sequence[MetricsRow]) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    scores, invocations = [record.score for record in run.records], run.invocations
    not_run = sum(each.judged == "static" and each.verdict in ("right", "unjudged") for each in scores if each.diff)
    unjudged, errors = (sum(each.verdict == verdict for each in scores) for verdict in ("unjudged", "error"))
    for count, what in (
        (not_run, "judged without running anything: such an edit is right only if it renders as its label asks"),
        (unjudged, "unjudged, and not counted as right. Name a cluster with --judge"),
        (sum(each.replayed for each in run.records), "answered with replies from the cache, and so not timed"),
        (errors, "lost to an error of the harness, and left out of the rates"),
    ):
        if count:
            yield f"{count} of {len(scores)} results {'was' if count == 1 else 'were'} {what}."
    if len({(row.suite, *(each.case for each in row.answered)) for row in rows}) > len({row.suite for row in rows}):
        yield "The rows of a suite do not all hold the same cases, so their rates cannot be compared directly."
    if run.damaged_lines:
        yield f"Lines of the log that were cut short or damaged, and passed over: {run.damaged_lines}."
    if len({each.commit for each in invocations}) > 1:
        yield "The results come from more than one commit of lads."
    if any(each.settings != invocations[0].settings for each in invocations):
        yield "The logs were run with different settings."
    if (most := max((each.concurrency for each in invocations), default=1)) > 1:
        yield f"Up to {most} cases ran at once, which lengthens the seconds of each."


def _cells(row: MetricsRow, by_group: bool) -> dict[str, str]:
    """A cell of "-" in every row takes its column with it."""
    suggested = [record.score.suggestion for record in row.records if record.score.suggestion]
    return {
        "model": row.model,
        "arm": row.arm,
        "group": row.group if by_group else "-",
        "right": f"{row.verdicts['right']}/{len(row.answered)}",
        "rate (95% interval)": in_words(row.metrics["right"], "share"),
        **{verdict: str(row.verdicts[verdict]) for verdict in ("missed", "wrong", "unsafe")},
        **{verdict: str(row.verdicts[verdict] or "-") for verdict in ("unjudged", "error")},
        "right suggestions": f"{suggested.count('right')}/{len(suggested)}" if suggested else "-",
        **{title: in_words(row.metrics[name], "number", with_interval=False) for name, title in _COLUMNS.items()},
    }


def _table(lines: Sequence[dict[str, str]]) -> Iterator[str]:
    columns = [name for name in lines[0] if any(line[name] != "-" for line in lines)]
    widths = {name: max(len(name), *(len(line[name]) for line in lines)) for name in columns}
    for line in ({name: name for name in columns}, {name: "-" * widths[name] for name in columns}, *lines):
        yield "| " + " | ".join(line[name].replace("|", "\\|").ljust(widths[name]) for name in columns) + " |"


@dataclass(frozen=True)
class Plot:
    """Rates against x, which the page's template draws in SVG. `scale` takes an x to its place between 0 and 1."""

    title: str
    x_title: str
    series: Mapping[str, Sequence[tuple[float, Estimate]]]
    ticks: Sequence[float]
    scale: Callable[[float], float]
    nudge: float = 0.012
    """So that the points and intervals of two series do not hide each other."""
    no_model: Estimate | None = None

    def place(self, x: float, series: int) -> float:
        count = len(self.series)
        return self.scale(x) + self.nudge * min(1, 10 / count) * (series - (count - 1) / 2)


def _plots(rows: Sequence[MetricsRow]) -> Iterator[Plot]:
    by_size, by_tokens, no_model = defaultdict(list), {}, None
    for row in rows:
        size, right, tokens = row.records[0].billions, row.metrics["right"], row.metrics["tokens a case"]
        if right and size:
            by_size[row.arm].append((size, right))
        if right and tokens:
            by_tokens[row.title] = [(tokens.value, right)]
        if row.arm == "no-model":
            no_model = right

    if sizes := sorted({size for points in by_size.values() for size, _ in points}):
        low, span = math.log(sizes[0]) - 0.4, math.log(sizes[-1] / sizes[0]) + 0.8
        titles = "Right answers by model size", "billions of parameters (log scale)"
        yield Plot(*titles, by_size, sizes, lambda size: (math.log(size) - low) / span, no_model=no_model)

    if most := max((points[0][0] for points in by_tokens.values()), default=0):
        power = 10.0 ** math.floor(math.log10(most / 4))
        step = next(power * factor for factor in (1, 2, 5, 10) if most / (power * factor) <= 5)
        ticks = [index * step for index in range(math.ceil(most / step) + 1)]
        titles = "Right answers by tokens", "tokens a case"
        yield Plot(*titles, by_tokens, ticks, lambda tokens: 0.04 + 0.92 * tokens / ticks[-1], nudge=0)

    last = most_attempts(rows)
    if curves := {row.title: list(enumerate(curve, 1)) for row in rows if (curve := row.retry_curve(last))}:
        yield Plot("Cases resolved by attempt", "attempt", curves, range(1, last + 1), lambda each: (each - 0.5) / last)
