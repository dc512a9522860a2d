"""What a cluster or a trial shows, cut to a budget of characters for a model. It is redacted before it is cut."""

from collections.abc import Iterable, Sequence

from lads._evidence.redaction.redactor import Redactor
from lads._kube.pods import root_of
from lads._rules.logs import is_trouble, lines_of, shape
from lads._values.incidents import Evidence, Log, Symptom
from lads._values.objects import Ref

_LONGEST_LOG_LINE = 1500


def evidence_summary(
    evidence: Evidence,
    symptoms: Sequence[Symptom],
    redactor: Redactor,
    budget: int,
    sick: Sequence[Ref] = (),
    *,
    has_all_logs: bool = True,
) -> str:
    """Symptoms, warnings and the telling lines of the logs, of an incident or of a trial."""
    details = [f"{each.ref}: {each.code}: {each.detail}" for each in symptoms]
    warnings = {
        (event.reason, shape(event.message)[:48]): f"{event.about} {event.reason}: {event.message}"
        for event in evidence.events
        if event.warning and event.reason != "BackOff" and not any(event.message in each for each in details)
    }
    if not has_all_logs and evidence.logs and any(each.code == "crashing" for each in symptoms):
        warnings = {}
    told = fit_to_budget(map(redactor.redact, dict.fromkeys((*details, *warnings.values()))), budget // 3)
    live = {item.ref: item for item in evidence.objects}
    roots = {item.name: root_of(item, live) for item in evidence.objects if item.kind == "Pod"}
    sick_pods, sick_refs = {each.pod for each in symptoms}, {*sick, *(each.ref for each in symptoms)}

    def urgency(log: Log) -> tuple[bool, bool, bool]:
        has_errors = any(map(is_trouble, log.text.splitlines()[-200:]))
        return log.pod in sick_pods and has_errors, roots.get(log.pod) in sick_refs, has_errors

    logs, known, left = [], set[tuple[object, str]](), budget - len(told)
    for log in sorted(evidence.logs, key=urgency, reverse=True)[:12]:
        source = (roots.get(log.pod, log.pod), log.container)
        lines = [line for line in lines_of(redactor.redact(log.text)) if (source, shape(line)) not in known]
        known |= {(source, shape(line)) for line in lines}
        if lines and left > 0 and (has_all_logs or any(urgency(log))):
            share = left * 2 // 3 if any(urgency(log)) else min(left // 3, budget // 8)
            logs.append(
                f"Log of {log.pod}/{log.container}{' (previous run)' * log.previous}:\n{log_excerpt(lines, share)}"
            )
            left -= len(logs[-1])
    return "\n".join(filter(None, (told, *logs)))


def log_excerpt(lines: Sequence[str], budget: int) -> str:
    """Each line once. Errors come first, with the lines round them, then the end of the log and its start."""
    lines = list({shape(line): line for line in reversed(lines)}.values())[::-1]
    errors = [index for index, line in enumerate(lines) if is_trouble(line)]
    last = len(lines) - 1
    around = (index + step for step in (1, -1, 2, 3) for index in reversed(errors[-6:]))
    order = (*errors[-1:], last, *errors[:1], *reversed(errors), *around, last - 1, last - 2, *range(8))
    kept: dict[int, str] = {}
    for index in (each for each in (*order, *range(last, -1, -1)) if 0 <= each <= last and each not in kept):
        line = cut_middle(lines[index], _LONGEST_LOG_LINE)
        if len(line) < budget or not kept:
            kept[index], budget = line, budget - len(line) - 3
    return "\n".join(f"  {kept[index]}" for index in sorted(kept))


def fit_to_budget(parts: Iterable[str], budget: int, between: str = "\n") -> str:
    """As many whole parts as fit, and the first in any case."""
    kept: list[str] = []
    for part in parts:
        if kept and len(part) > budget:
            return between.join((*kept, "[and more]"))
        kept.append(cut_middle(part, budget * 2))
        budget -= len(part) + len(between)
    return between.join(kept)


def cut_middle(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-(most // 3) :]}"
