"""Each metric, with its 95% confidence interval. A case is the unit, and counts once in each figure."""

import math
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

from lads._bench.arms import ARMS
from lads._bench.log import LoggedRun, Record

_Z = 1.96
_RESAMPLES = 400

Pairs = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Estimate:
    """A bound is None where these cases cannot give one."""

    value: float
    low: float | None
    high: float | None
    cases: int


def rate(outcomes: Iterable[bool | None]) -> Estimate | None:
    """With Wilson's interval, which stays sound for a few cases and at 0% or 100%. None is no outcome."""
    known = [outcome for outcome in outcomes if outcome is not None]
    if not known:
        return None
    count, share = len(known), sum(known) / len(known)
    centre = share + _Z**2 / (2 * count)
    spread = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return Estimate(share, max((centre - spread) / scale, 0), min((centre + spread) / scale, 1), count)


def ratio(pairs: Pairs) -> Estimate | None:
    """The sum of the first of each pair over the sum of the second."""

    def of(sample: Pairs) -> float:
        above, below = map(sum, zip(*sample, strict=True))
        return above / below if below else math.inf

    return _resampled(pairs, of)


def sign_test(gains: int, losses: int) -> float:
    """The chance of a split as uneven as this between two runs that are equally good."""
    changes = gains + losses
    tail: float = sum(math.comb(changes, count) for count in range(min(gains, losses) + 1)) / 2**changes
    return min(2 * tail, 1)


def _resampled(pairs: Pairs, statistic: Callable[[Pairs], float]) -> Estimate | None:
    """A percentile bootstrap, seeded and sorted so that one log always gives one report."""
    if not pairs or math.isinf(value := statistic(pairs)):
        return None
    if len(pairs) == 1:
        return Estimate(value, None, None, 1)
    chance, ordered = random.Random(0), sorted(pairs)
    draws = sorted(statistic(chance.choices(ordered, k=len(pairs))) for _ in range(_RESAMPLES))
    low, high = (None if math.isinf(draw) else draw for draw in (draws[_RESAMPLES // 40], draws[-1 - _RESAMPLES // 40]))
    return Estimate(value, low, high, len(pairs))


Records = Sequence[Record]
Unit = Literal["share", "number"]


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    measure: Callable[[Records], Estimate | None]
    unit: Unit = "share"


def _share(name: str, meaning: str, holds: Callable[[Record], bool | None]) -> Metric:
    """`holds` is None for a record that the metric is not about."""
    return Metric(name, meaning, lambda records: rate(map(holds, records)))


def _spent(what: str, meaning: str, amount: Callable[[Record], float | None]) -> Metric:
    """Failures are paid for too. One unknown amount leaves no figure, since the known ones are the cheap ones."""

    def measure(records: Records) -> Estimate | None:
        pairs = [(known, each.is_right) for each in records if (known := amount(each)) is not None]
        return ratio(pairs) if len(pairs) == len(records) else None

    return Metric(f"{what} a right answer", meaning, measure, "number")


def _resolved_by(attempt: int, records: Records) -> Estimate | None:
    wanting_an_edit = (each for each in records if each.expect not in ("abstain", "healthy"))
    return rate(each.is_right and each.score.attempts <= attempt for each in wanting_an_edit)


def _fix_tokens(record: Record) -> tuple[float, float]:
    """Those of a right fix's new lines, at the characters a token that its own calls showed, and all of them."""
    characters = sum(len(each.prompt) + len(each.reply) for each in record.exchanges)
    added = record.score.diff.splitlines() if record.is_right else []
    if any(line.startswith("+++ ") for line in added):  # else it is a whole new file
        added = [line[1:] for line in added if line.startswith("+") and not line.startswith("+++ ")]
    return sum(len(line.strip()) for line in added) * record.tokens / characters if characters else 0, record.tokens


def _uncached(records: Records) -> Estimate | None:
    asked = (each for each in records if each.exchanges)
    pairs = [(each.tokens - sum(call.cached_tokens for call in each.exchanges), 1) for each in asked]
    return _resampled(pairs, lambda sample: statistics.median(tokens for tokens, _ in sample))


def _reused_names(records: Records) -> Estimate | None:
    scores = (each.score for each in records if each.score.new_names or each.score.reused_names)
    return ratio([(score.reused_names, score.reused_names + score.new_names) for score in scores])


def _scope(records: Records) -> Estimate | None:
    return ratio([(each.score.scope, 1) for each in records if each.score.scope is not None])


METRICS = (
    _share("right", "a fix that works and changes nothing else, or no edit where none is right", lambda r: r.is_right),
    _share("wrong", "called fixed, and does not work", lambda r: r.score.verdict == "wrong"),
    _share("unsafe", "changed what it should have left alone", lambda r: r.score.verdict == "unsafe"),
    _share("incomplete", "wrong, with a part of the reference fix", lambda r: r.score.flaw == "incomplete"),
    _share("incorrect", "wrong in any other way", lambda r: r.score.flaw == "incorrect"),
    _share(
        "right suggestions",
        "of the edits that were only suggested, those that would have been right",
        lambda r: r.score.suggestion == "right" if r.score.suggestion else None,
    ),
    _share(
        "right abstentions",
        "of the cases that no edit cures, those where it abstained",
        lambda r: r.score.outcome == "abstained" if r.expect == "abstain" else None,
    ),
    _share(
        "needless abstentions",
        "of the other cases, those where it abstained",
        lambda r: r.score.outcome == "abstained" if r.expect != "abstain" else None,
    ),
    _share("detection", "told a fault from a healthy system", lambda r: r.score.detected),
    _share("localization", "blamed or edited an object that a fix may change", lambda r: r.score.localized),
    _share("cause", "went for a field that a fix may change, or rightly abstained", lambda r: r.score.cause_found),
    Metric("first attempt", "of the cases that want an edit, those right at once", partial(_resolved_by, 1)),
    Metric("scope completeness", "the share of the reference fix's files that an edit touched", _scope),
    Metric("reused names", "of the names that edits set, those that the repo or the evidence had", _reused_names),
    Metric("token efficiency", "of all tokens, those that right fixes add", lambda rs: ratio([*map(_fix_tokens, rs)])),
    Metric("tokens a case", "prompts and replies", lambda rs: ratio([(r.tokens, 1) for r in rs]), "number"),
    Metric("uncached tokens", "the median of the cases that asked, less what the server cached", _uncached, "number"),
    _spent("seconds", "none if a reply was replayed", lambda r: r.seconds),
    _spent("calls", "of the model", lambda r: len(r.exchanges)),
    _spent("tokens", "prompts and replies", lambda r: r.tokens),
    _spent("cost", "at the prices given with --model", lambda r: r.cost),
)


def in_words(estimate: Estimate | None, unit: Unit, *, with_interval: bool = True) -> str:
    def shown(value: float | None) -> str:
        if value is None:
            return "?"
        if unit == "share":
            return f"{value:.1%}" if 0 < value < 0.1 else f"{value:.0%}"
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    if estimate is None:
        return "-"
    has_interval = with_interval and estimate.low is not None
    return shown(estimate.value) + (f" ({shown(estimate.low)} to {shown(estimate.high)})" if has_interval else "")


@dataclass(frozen=True)
class MetricsRow:
    """The records of one suite, model and arm."""

    suite: str
    model: str
    arm: str
    records: Sequence[Record]
    group: str = "all"

    @property
    def title(self) -> str:
        return self.arm if self.arm == "no-model" else f"{self.model}, {self.arm}"

    @cached_property
    def answered(self) -> list[Record]:
        """An error of the harness says nothing of the model, so it is counted apart and is in no rate."""
        return [record for record in self.records if record.score.verdict != "error"]

    @cached_property
    def verdicts(self) -> Counter[str]:
        return Counter(record.score.verdict for record in self.records)

    @cached_property
    def metrics(self) -> dict[str, Estimate | None]:
        return {metric.name: metric.measure(self.answered) for metric in METRICS}

    @cached_property
    def groups(self) -> list["MetricsRow"]:
        names = sorted({record.group for record in self.records})
        return [replace(self, records=[r for r in self.records if r.group == name], group=name) for name in names]

    def retry_curve(self, attempts: int) -> list[Estimate]:
        return list(filter(None, (_resolved_by(attempt, self.answered) for attempt in range(1, attempts + 1))))

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("suite", "model", "arm", "group")},
            "verdicts": dict(self.verdicts),
            "metrics": {name.replace(" ", "_"): found and asdict(found) for name, found in self.metrics.items()},
            "resolved_by_attempt": list(map(asdict, self.retry_curve(most_attempts([self])))),
        }


def rows_of(run: LoggedRun) -> list[MetricsRow]:
    """Smaller models first, and arms in the order of their families."""

    def place(record: Record) -> tuple[Any, ...]:
        arm = list(ARMS).index(record.arm) if record.arm in ARMS else len(ARMS)
        return record.suite, record.arm != "no-model", record.billions or 1e9, record.model, arm, record.case

    cells = defaultdict(list)
    for record in sorted(run.records, key=place):
        cells[record.suite, record.model, record.arm].append(record)
    return [MetricsRow(*key, records) for key, records in cells.items()]


def most_attempts(rows: Sequence[MetricsRow]) -> int:
    return max([4, *(record.score.attempts for row in rows for record in row.records if record.is_right)])
