"""Errors that a run's pods went on logging while all were Ready. They count as symptoms, like a failed probe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.pods import RUN_ONCE, root_of
from lads._rules.logs import (
    is_complaint,
    is_failed_call,
    is_failure,
    is_hang_up,
    is_own_failure,
    is_refused_credential,
    is_trouble,
    lines_of,
    records,
    shape,
)
from lads._rules.ready_pods import lasting_symptom
from lads._values.findings import Finding
from lads._values.incidents import Log, Observation
from lads._values.objects import Ref


def _late_errors(observation: Observation, finding: Finding) -> Iterator[tuple[Ref, Log, list[str]]]:
    live = {item.ref: item for item in observation.evidence.objects}
    roots = {item.name: root_of(item, live) for item in live.values() if item.kind == "Pod"}
    for log in observation.late_logs:
        counts = is_complaint if roots.get(log.pod) in _complainers(finding) else is_own_failure
        errors = [line for line in lines_of(log.text) if counts(line) and not is_hang_up(line)]
        if errors and log.pod in roots and roots[log.pod].kind not in RUN_ONCE:
            yield roots[log.pod], log, errors


def _complainers(finding: Finding) -> set[Ref]:
    return {each.ref for each in finding.symptoms if each.code == "logs-errors"}


def before_the_edit(baseline: Observation, finding: Finding) -> Observation:
    found = (
        lasting_symptom(ref, log.container, log.pod)
        for ref, log, _ in _late_errors(baseline, finding)
        if ref in _complainers(finding)
    )
    return replace(baseline, symptoms=(*baseline.symptoms, *found))


def after_the_edit(
    observation: Observation, finding: Finding, earlier: Sequence[Log], editable: set[Ref]
) -> Observation:
    """An error that `earlier` logs have too is noise, unless a log was all that showed the fault."""
    known = {shape(line) for log in earlier for line in lines_of(log.text)}
    found = {}
    for ref, log, errors in _late_errors(observation, finding):
        new = [line for line in errors if shape(line) not in known]
        if observation.lacked:
            new = [line for line in new if not (is_failed_call(line) or is_refused_credential(line))]
        # One error and then other work is a hiccup.
        goes_on = len(new) > 1 or (new and is_trouble(lines_of(log.text)[-1]))
        if ref in editable and (goes_on or ref in _complainers(finding)):
            found[ref] = lasting_symptom(ref, log.container, log.pod)
    return replace(observation, symptoms=(*observation.symptoms, *found.values()))


def new_failure(observation: Observation, earlier: Sequence[Log]) -> str:
    """An error that a log now ends with, and that none had before. A wrong value often only changes the words."""
    known = {shape(line) for log in earlier for line in lines_of(log.text)}
    ends = (line for log in observation.evidence.logs for line in records(lines_of(log.text))[-3:])
    new = (line for line in ends if shape(line) not in known and not (is_failed_call(line) or is_hang_up(line)))
    return next(filter(is_failure, new), "")


def may_recur(observation: Observation, finding: Finding) -> bool:
    """Whether the fault's error was logged in this run, and nothing has been logged since to show that it passed."""
    quoted = {shape(line.removeprefix("log: ")) for line in finding.evidence} if _complainers(finding) else set()
    ends = (line for log in observation.evidence.logs for line in lines_of(log.text)[-1:])
    return any(shape(line) in quoted and is_complaint(line) and not is_failed_call(line) for line in ends)
