"""The engine. It runs the rules on violations and symptoms, and leaves one finding for each cause, roots first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.neighbours import related, waited_on
from lads._kube.pods import PROBES, RUN_ONCE, Container, containers
from lads._kube.rbac import refusals
from lads._kube.status import latest_time
from lads._rules.cluster import ClusterState, correlate
from lads._rules.logs import (
    goes_on,
    is_complaint,
    is_failed_call,
    is_failure,
    is_hang_up,
    is_hard_error,
    is_trouble,
    lines_of,
    quote,
    quoted,
    records,
    shape,
    troubles,
)
from lads._rules.mitigation import unless_drifted, with_actions
from lads._rules.registry import PROBED, Clue, run_rules
from lads._rules.settings import called_by, settings, whole
from lads._rules.snapshot import Failure, InvalidField, Snapshot
from lads._rules.topics.calls import WAITS_ON_ANOTHER
from lads._rules.topics.manifests import unreadable
from lads._rules.topics.permissions import forbidden
from lads._rules.topics.ports import suspicious_services, unanswered
from lads._rules.topics.references import idle_selectors
from lads._rules.topics.scheduling import claim_source, unbound_claim
from lads._rules.unexplained import located, reported_rejections, unexplained
from lads._values.findings import Finding, Strength
from lads._values.incidents import BEFORE_START, Symptom
from lads._values.objects import Ref, multimap
from lads._values.results import BROKEN_LINKS, Violation

_REPEATS = 3
_RECENT = 200


def diagnose_cluster(cluster: ClusterState) -> list[Finding]:
    return correlate(run_rules("cluster", cluster))


def diagnose(snapshot: Snapshot) -> list[Finding]:
    if broken := [each for each in snapshot.violations if each.ref is None]:
        return [replace(unreadable(snapshot, each), violations=(each,)) for each in broken]
    # A misspelt key also leaves its field missing, and may leave a name dangling. Renaming it mends all of those.
    violations = sorted(snapshot.violations, key=lambda each: each.code != "unknown-field")
    findings = [_of_violation(snapshot, each) for each in violations]
    explained = {symptom for finding in findings for symptom in finding.symptoms}
    findings += _of_symptoms(snapshot, (each for each in snapshot.symptoms if each not in explained))
    troubled = {each.target for each in findings if each.violations or each.fault == "rejected"}
    rejections = {each.ref: each for each in reported_rejections(snapshot) if each.ref not in troubled}
    findings = _without_echoes(snapshot.graph, [*_of_symptoms(snapshot, rejections.values()), *findings])
    # A Ready pod's complaint about something outside matters only when nothing else was wrong.
    is_alone = not findings and not snapshot.workspace.changed_files
    quiet = _of_symptoms(snapshot, _last_errors(snapshot))
    findings += (each for each in quiet if is_alone or each.handling.candidates or each.target.kind in RUN_ONCE)
    causes = with_actions(snapshot, [finding for finding in findings if finding.fault != WAITS_ON_ANOTHER])
    left = _one_each(causes) or list(map(_stranded, findings)) or _after_a_complaint(snapshot)
    return [*left, *_behind_ready_pods(snapshot, left)]


def _of_violation(snapshot: Snapshot, violation: Violation) -> Finding:
    assert violation.ref is not None
    if violation.code == "forbidden":
        callers = {each.caller for each in refusals(snapshot.incident.evidence, "", snapshot.graph)}
        refused = tuple(each for each in snapshot.symptoms if each.ref in callers or each.code == "forbidden")
        return replace(forbidden(snapshot, violation), violations=(violation,), symptoms=refused)
    if violation.path and (item := snapshot.graph.sources.get(violation.ref)):
        invalid = InvalidField(snapshot, violation, item)
        finding = next(run_rules("violation", invalid, violation.code), invalid.finding())
    else:
        finding = Finding(violation.ref, violation.code, violation.message, (violation.message,)).handled(narrow=False)
    explained = tuple(each for each in snapshot.symptoms if _explains(snapshot.graph, violation, each))
    return replace(finding, violations=(violation,), symptoms=explained)


def _explains(graph: Graph, violation: Violation, symptom: Symptom) -> bool:
    holder = claim_source(graph, symptom.ref) if symptom.code == "claim-pending" else None
    if (holder[0].ref if holder else symptom.ref) != violation.ref:
        return False
    if violation.code in ("missing-object", "missing-key"):
        return symptom.code in BEFORE_START or (
            symptom.code == "not-ready" and not graph.sources[symptom.ref].runs_pods
        )
    if violation.code in ("unknown-port", "selects-nothing"):
        return symptom.code in ("no-endpoints", "unreachable", *PROBED)
    # The server refused this object, so what runs is an older one, and its troubles may be gone.
    return True


def _of_symptoms(snapshot: Snapshot, symptoms: Iterable[Symptom]) -> Iterator[Finding]:
    for symptom in symptoms:
        if finding := _of_symptom(snapshot, symptom):
            yield unless_drifted(snapshot, replace(finding, symptoms=(symptom,)))


def _of_symptom(snapshot: Snapshot, symptom: Symptom) -> Finding | None:
    item = snapshot.graph.sources.get(symptom.ref)
    if symptom.code == "claim-pending":
        return unbound_claim(snapshot.graph, symptom)
    if item is None:
        return _not_in_sources(snapshot, symptom)
    if item.kind == "Service" and not item.is_custom and symptom.code != "rejected":
        return unanswered(snapshot, item, symptom)
    if "PersistentVolumeClaims" in symptom.detail and any(each.code == "claim-pending" for each in snapshot.symptoms):
        return Finding(item.ref, WAITS_ON_ANOTHER, "it waits on its volume claim", (symptom.detail,))
    if symptom.code == "rejected":
        return located(item, symptom, f"the API server refuses {item.ref}")
    if (pod := containers(item)) and (symptom.pod or not item.is_custom):
        container = next((each for each in pod if each.name == symptom.container), pod[0])
        return _of_failure(Failure(snapshot, symptom, container))
    log = (line for each in snapshot.current.logs if each.pod == symptom.pod for line in lines_of(each.text))
    summary = f"the pods of {item.ref} fail" if symptom.pod else f"{item.ref} reports that it does not work"
    return replace(located(item, symptom, summary, *quoted(troubles(log, 3))), layer="unknown")


def _of_failure(failure: Failure) -> Finding | None:
    symptom = failure.symptom
    is_quiet = symptom.code == "logs-errors"
    # One error at the end of a log is too little to blame the rendering for.
    nearest = Clue.SPEC if is_quiet and not symptom.is_lasting else Clue.RENDERING
    readings: list[Finding] = list(run_rules("failure", failure, symptom.code, nearest))
    if any(_strengths(each) - {"guess"} for each in readings):
        readings.sort(key=lambda each: _strengths(each) == {"guess"})
    if not is_quiet or symptom.is_lasting or failure.workload.kind in RUN_ONCE:
        readings.append(unexplained(failure, *_complaints_of_callers(failure)))
    else:
        readings = list(_credible(failure, readings))
    if not readings:
        return None
    if readings[0].handling.abstention:
        # A complaint in the log may be noise, beside a fault that the evidence proves.
        readings.sort(key=lambda each: not each.is_provable)
    first, *others = (replace(each, symptoms=(symptom,)) for each in readings)
    rivals = tuple(each for each in others if each.fault != WAITS_ON_ANOTHER and not first.handling.abstention)
    return replace(first, rivals=rivals)


def _strengths(finding: Finding) -> set[Strength]:
    return {each.strength for each in finding.handling.candidates}


def _not_in_sources(snapshot: Snapshot, symptom: Symptom) -> Finding | None:
    """Another team's trouble in the same namespace is no finding, unless it is what was reported."""
    ref, incident = symptom.ref, snapshot.incident
    is_reported = ref == incident.target or re.search(
        rf"(?<![\w-]){re.escape(ref.name)}(?![\w-])", incident.description
    )
    has_own_trouble = snapshot.violations or not snapshot.sick.isdisjoint(snapshot.graph.sources)
    if symptom.code == "no-endpoints" or has_own_trouble or not is_reported:
        return None
    finding = Finding(ref, symptom.code, f"{ref} fails", (quote(symptom.detail),))
    reason = f"{ref} is not in the sources that were given"
    return finding.abstaining(reason, "Name its repository with --repo.", layer="unknown")


def _without_echoes(graph: Graph, findings: Sequence[Finding]) -> list[Finding]:
    """A route is not ready while its backend is not, nor a pod while the Secret that it waits for is not made."""
    troubled = {each.target for each in findings}

    def is_echo(finding: Finding) -> bool:
        item = graph.get(finding.target)
        if item is None or finding.violations or len(finding.symptoms) != 1:
            return False
        [symptom] = finding.symptoms
        if symptom.code in ("container-config", "mount-failed"):
            made = (each.target for each in references(item) if f'"{each.target.name}"' in symptom.detail)
            return any(graph.makers[ref].ref in troubled for ref in made if ref in graph.makers)
        is_a_report = item.is_custom and symptom.code == "not-ready" and not symptom.pod
        return is_a_report and any(ref in troubled - {item.ref} for ref in waited_on(graph, item, symptom.detail))

    return [each for each in findings if not is_echo(each)] or list(findings)


def _one_each(findings: Sequence[Finding]) -> list[Finding]:
    """Two callers of one broken Service report the same cause."""
    groups = multimap(((each.target, each.fault, each.summary, each.violations), each) for each in findings)
    return [
        replace(alike[0], symptoms=tuple(dict.fromkeys(symptom for each in alike for symptom in each.symptoms)))
        for alike in groups.values()
    ]


def _stranded(finding: Finding) -> Finding:
    reason = "what it waits on is down, and nothing in the sources explains that"
    return replace(finding, fault="dependency-down", layer="dependency").handled(abstention=reason)


def _after_a_complaint(snapshot: Snapshot) -> list[Finding]:
    """What is left to say when somebody complains, and nothing else was found."""
    incident = snapshot.incident
    if snapshot.workspace.changed_files or not (incident.description or incident.target):
        return []
    return list(suspicious_services(snapshot)) or list(_beyond_pods(snapshot)) or list(idle_selectors(snapshot.graph))


def _beyond_pods(snapshot: Snapshot) -> Iterator[Finding]:
    """Nodes, webhooks, disruption budgets and autoscalers: rules can name their faults, and none mends them."""
    incident = snapshot.incident
    for cause in diagnose_cluster(ClusterState(incident.evidence, incident.namespace, latest_time(incident.evidence))):
        is_in_sources = cause.target in snapshot.graph.sources
        if incident.target in (cause.target, *cause.affected) or (incident.target is None and is_in_sources):
            step = f"kubectl -n {incident.namespace} describe {str(cause.target).lower()}"
            finding = cause.handled(narrow=False, next_steps=(step,))
            if cause.layer == "manifest" and is_in_sources:
                yield replace(finding, symptoms=(Symptom(cause.target, "not-ready", cause.summary),))
            else:
                yield finding.abstaining("the cause is not in these sources", step, layer=cause.layer)


# The rest is about faults that no pod's status shows.


def _ready_containers(snapshot: Snapshot) -> Iterator[Container]:
    for item in snapshot.graph.sources.values():
        if snapshot.current.logs and item.ref not in snapshot.sick:
            yield from containers(item)


def _own_log(snapshot: Snapshot, container: Container) -> list[str]:
    """Without what its own TCP probes make it log. An init container's log is history."""
    is_knocked_on = any(container.get(probe, "tcpSocket") for probe in PROBES)
    log = [] if container.is_init else snapshot.log(container)
    return [line for line in log if not (is_knocked_on and is_hang_up(line))]


def _last_errors(snapshot: Snapshot) -> Iterator[Symptom]:
    """A pod stays Ready while it calls a wrong address, and a script goes on to exit 0 after a step has failed."""
    for container in _ready_containers(snapshot):
        lines, name = _own_log(snapshot, container)[-3:], container.name
        # A Job that went on after a failed call, and succeeded, has waited for what it needs.
        has_gone_on = container.workload.kind in RUN_ONCE and lines and not is_trouble(lines[-1])
        if any(is_hard_error(line) and not (has_gone_on and is_failed_call(line)) for line in lines):
            yield Symptom(container.workload.ref, "logs-errors", f"container {name} ends its log with errors", name)


def _credible(failure: Failure, readings: Sequence[Finding]) -> Iterator[Finding]:
    """Sound programs log errors too. So one counts if it leads to a field, or goes on and on."""
    is_lasting = sum(map(is_failed_call, failure.log[-12:])) >= 2
    for reading in readings:
        if reading.is_provable or (is_lasting and reading.layer != "application"):
            # It stays Ready whatever it is told, so a run cannot tell a right value from a wrong one.
            yield reading.handled(needs_evidence=True)


def _behind_ready_pods(snapshot: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
    """One fault shows in the log of each pod that a request passes, so only the likeliest reading is a finding.

    Errors near another finding are taken for its effect, unless that is only about the form of a file.
    """
    lasting = list(_lasting_errors(snapshot))
    causes = [each for each in findings if not each.violations or each.fault in BROKEN_LINKS]
    near = {ref for each in causes for ref in (each.target, *(symptom.ref for symptom in each.symptoms))}
    for _ in range(2 if lasting else 0):
        near |= {item.ref for item in related(snapshot.graph, near)}
    found = _of_symptoms(snapshot, (each for each in lasting if each.ref not in near))
    return sorted(found, key=lambda each: not each.handling.candidates)[:1]


def lasting_symptom(ref: Ref, container: str, pod: str = "", how: str = "keeps logging errors") -> Symptom:
    return Symptom(ref, "logs-errors", f"container {container} is Ready, and {how}", container, pod, is_lasting=True)


def _lasting_errors(snapshot: Snapshot) -> Iterator[Symptom]:
    """A Ready pod whose own work goes on failing is not healthy. Once sources are edited, the logs are history."""
    workspace, is_untried = snapshot.workspace, snapshot.current is snapshot.incident.evidence
    if workspace.changed_files and not (is_untried and workspace.original.violations):
        return
    for container in (each for each in _ready_containers(snapshot) if each.workload.kind not in RUN_ONCE):
        if _keeps_failing(snapshot, container):
            yield lasting_symptom(container.workload.ref, container.name)
        elif caller := _failing_caller(snapshot, container):
            how = f"{caller.workload.ref} keeps failing to use it"
            yield lasting_symptom(container.workload.ref, container.name, how=how)


def _keeps_failing(snapshot: Snapshot, container: Container) -> bool:
    log = records(_own_log(snapshot, container))[-_RECENT:]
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


def _failing_caller(snapshot: Snapshot, container: Container) -> Container | None:
    """A client that is not in the sources, and so gets no finding of its own."""
    graph = snapshot.graph
    foreign = (item for item in graph.workloads(container.workload.ref.namespace) if item.ref not in graph.sources)
    callers = (each for item in foreign for each in containers(item) if _keeps_failing(snapshot, each))
    return next((each for each in callers if container in called_by(graph, each)), None)


def _complaints_of_callers(failure: Failure) -> Iterator[str]:
    if failure.symptom.is_lasting and (caller := _failing_caller(failure.snapshot, failure.container)):
        last = next(line for line in reversed(failure.snapshot.log(caller)) if is_complaint(line) or is_failure(line))
        yield f"{caller.workload.ref}, which calls it, logs: {quote(last)}"
