"""Faults that no pod's status shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.pods import PROBES, RUN_ONCE, Container, containers
from lads._kube.status import latest_time
from lads._rules.logs import (
    goes_on,
    is_complaint,
    is_failed_call,
    is_failure,
    is_hang_up,
    is_hard_error,
    is_trouble,
    quote,
    records,
    shape,
)
from lads._rules.settings import settings, whole
from lads._rules.snapshot import Failure, Snapshot
from lads._rules.survey.survey import survey
from lads._rules.topics.ports import misdirected
from lads._rules.topics.selectors import idle_selectors
from lads._rules.unexplained import called_by, unexplained
from lads._values.findings import Finding
from lads._values.incidents import Symptom
from lads._values.objects import Ref

_REPEATS = 3
_RECENT = 200


def lasting_symptom(ref: Ref, container: str, pod: str = "") -> Symptom:
    detail = f"container {container} is Ready, and keeps logging errors"
    return Symptom(ref, "logs-errors", detail, container, pod, is_lasting=True)


def in_logs(snapshot: Snapshot) -> Iterator[Symptom]:
    """A pod stays Ready while it calls a wrong address, and a script goes on to exit 0 after a step has failed."""
    sick = {symptom.ref for symptom in snapshot.symptoms}
    for item in snapshot.graph.sources.values() if snapshot.current.logs else ():
        for container in containers(item) if item.ref not in sick else ():
            if not container.is_init and _ends_badly(_own_log(snapshot, container)[-3:], item.kind):
                yield Symptom(
                    item.ref, "logs-errors", f"container {container.name} ends its log with errors", container.name
                )


def _ends_badly(lines: Sequence[str], kind: str) -> bool:
    """A Job that went on after a failed call, and succeeded, has waited for what it needs."""
    has_gone_on = kind in RUN_ONCE and bool(lines) and not is_trouble(lines[-1])
    return any(is_hard_error(line) and not (has_gone_on and is_failed_call(line)) for line in lines)


def credible(failure: Failure, readings: Sequence[Finding]) -> Iterator[Finding]:
    """Sound programs log errors too. So one counts if it leads to a field, or goes on and on, or ends a Job."""
    is_lasting = sum(map(is_failed_call, failure.log[-12:])) >= 2
    is_certain = failure.workload.kind in RUN_ONCE or failure.symptom.is_lasting
    for reading in readings:
        if is_certain:
            yield reading
        elif any(each.strength == "proven" for each in reading.handling.candidates) or (
            is_lasting and reading.layer != "application"
        ):
            # It stays Ready whatever it is told, so a run cannot tell a right value from a wrong one.
            yield reading.handled(needs_evidence=True)
    yield from unexplained(failure, *_complaints_of_callers(failure)) if is_certain else ()


def after_a_complaint(snapshot: Snapshot) -> list[Finding]:
    """What is left to say when somebody complains, and nothing else was found."""
    incident = snapshot.incident
    if snapshot.workspace.changed_files or not (incident.description or incident.target):
        return []
    return list(_suspicious_services(snapshot)) or list(_beyond_pods(snapshot)) or list(idle_selectors(snapshot))


def lasting_errors(snapshot: Snapshot) -> Iterator[Symptom]:
    """A Ready pod whose own work goes on failing is not healthy. Once sources are edited, the logs are history."""
    is_first = not snapshot.workspace.changed_files or (
        snapshot.current is snapshot.incident.evidence and snapshot.workspace.original.violations
    )
    sick = {symptom.ref for symptom in snapshot.symptoms}
    for item in snapshot.graph.sources.values() if snapshot.current.logs and is_first else ():
        for container in containers(item) if item.kind not in RUN_ONCE and item.ref not in sick else ():
            if _keeps_failing(snapshot, container):
                yield lasting_symptom(item.ref, container.name)
            elif callers := _failing_callers(snapshot, container):
                detail = f"container {container.name} is Ready, and {callers[0].workload.ref} keeps failing to use it"
                yield replace(lasting_symptom(item.ref, container.name), detail=detail)


def _own_log(snapshot: Snapshot, container: Container) -> list[str]:
    """Without what its own TCP probes make it log."""
    is_knocked_on = any(container.get(probe, "tcpSocket") for probe in PROBES)
    return [line for line in snapshot.log(container) if not (is_knocked_on and is_hang_up(line))]


def _keeps_failing(snapshot: Snapshot, container: Container) -> bool:
    log = [] if container.is_init else records(_own_log(snapshot, container))[-_RECENT:]
    if goes_on([is_failure(line) for line in log]):
        return True
    repeats = Counter(shape(line) for line in log[-40:] if is_complaint(line))
    is_repeated = any(repeats[shape(line)] >= _REPEATS for line in log[-8:])
    return is_repeated and _names_a_service(snapshot.graph, container)


def _names_a_service(graph: Graph, container: Container) -> bool:
    told = "\n".join(each.value for each in settings(graph, container))
    services = graph.of_kind("Service", container.workload.ref.namespace)
    others = (each for each in services if container.workload not in graph.behind(each))
    return bool(called_by(graph, container)) or any(whole(each.name).search(told) for each in others)


def _failing_callers(snapshot: Snapshot, container: Container) -> list[Container]:
    """Clients that are not in the sources, and so get no finding of their own."""
    graph = snapshot.graph
    foreign = (item for item in graph.workloads(container.workload.ref.namespace) if item.ref not in graph.sources)
    failing = (each for item in foreign for each in containers(item) if _keeps_failing(snapshot, each))
    return [each for each in failing if container in called_by(graph, each)]


def _complaints_of_callers(failure: Failure) -> Iterator[str]:
    for caller in _failing_callers(failure.snapshot, failure.container)[:1] if failure.symptom.is_lasting else ():
        last = next(line for line in reversed(failure.snapshot.log(caller)) if is_complaint(line) or is_failure(line))
        yield f"{caller.workload.ref}, which calls it, logs: {quote(last)}"


def _suspicious_services(snapshot: Snapshot) -> Iterator[Finding]:
    target = snapshot.incident.target
    for service in (item for item in snapshot.graph.sources.values() if item.kind == "Service"):
        if target in (None, service.ref, *(item.ref for item in snapshot.graph.behind(service))):
            doubt = Symptom(service.ref, "unreachable", "its target port looks wrong", doubtful=True)
            yield from (replace(finding, symptoms=(doubt,)) for finding in misdirected(snapshot, service, ()))


def _beyond_pods(snapshot: Snapshot) -> Iterator[Finding]:
    """Nodes, webhooks, disruption budgets and autoscalers: a scan can name their faults, and no rule mends them."""
    evidence, target = snapshot.incident.evidence, snapshot.incident.target
    for cause in survey(evidence, snapshot.incident.namespace, latest_time(evidence), lambda _: {}).causes:
        if target in (cause.target, *cause.affected) or (target is None and cause.target in snapshot.graph.sources):
            step = f"kubectl -n {snapshot.incident.namespace} describe {str(cause.target).lower()}"
            finding = Finding(cause.target, cause.fault, cause.summary, cause.evidence).handled(
                narrow=False, next_steps=(step,)
            )
            if cause.layer == "manifest" and cause.target in snapshot.graph.sources:
                yield replace(finding, symptoms=(Symptom(cause.target, "not-ready", cause.summary),))
            else:
                yield finding.abstaining("the cause is not in these sources", step, layer=cause.layer)
