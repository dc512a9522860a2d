"""From violations and symptoms to one finding for each cause, root causes first."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lads._kube.kinds import references
from lads._kube.neighbours import related, waited_on
from lads._kube.pods import RUN_ONCE, containers, replicas
from lads._kube.rbac import refusals
from lads._rules.history import unless_drifted
from lads._rules.logs import distinct, is_trouble, lines_of, quote
from lads._rules.mitigation import with_actions
from lads._rules.ready_pods import after_a_complaint, credible, in_logs, lasting_errors
from lads._rules.registry import Clue, readings_of, repair_of
from lads._rules.rejections import located, reported_rejections
from lads._rules.snapshot import Failure, Snapshot
from lads._rules.topics.calls import WAITS_ON_ANOTHER
from lads._rules.topics.ports import misdirected
from lads._rules.topics.rbac import forbidden
from lads._rules.topics.scheduling import claim_source, unbound_claim
from lads._rules.topics.syntax import unreadable
from lads._rules.unexplained import unexplained
from lads._values.edits import ObjectField
from lads._values.findings import Finding, Suspect
from lads._values.incidents import Symptom
from lads._values.objects import Ref
from lads._values.results import Violation

_LINKS = ("missing-object", "missing-key", "unknown-port", "selects-nothing")
_BEFORE_START = ("container-config", "mount-failed", "pods-refused", "unschedulable", "claim-pending")


def diagnose(snapshot: Snapshot) -> list[Finding]:
    if broken := [each for each in snapshot.violations if each.ref is None]:
        return [replace(unreadable(snapshot, each), violations=(each,)) for each in broken]
    # A misspelt key also leaves its field missing, and may leave a name dangling. Renaming it mends all of those.
    violations = sorted(snapshot.violations, key=lambda each: each.code != "unknown-field")
    findings = [_of_violation(snapshot, each) for each in violations]
    explained = {symptom for finding in findings for symptom in finding.symptoms}
    findings += (
        found for each in snapshot.symptoms if each not in explained and (found := _of_symptom(snapshot, each))
    )
    troubled = {each.target for each in findings if each.violations or each.fault == "rejected"}
    rejections = {each.ref: each for each in reported_rejections(snapshot) if each.ref not in troubled}
    findings = [*(found for each in rejections.values() if (found := _of_symptom(snapshot, each))), *findings]
    findings = _without_echoes(snapshot, findings)
    quiet = [found for each in in_logs(snapshot) if (found := _of_symptom(snapshot, each))]
    # A Ready pod's complaint about something outside matters only when nothing else was wrong.
    is_alone = not findings and not snapshot.workspace.changed_files
    findings += (each for each in quiet if is_alone or each.handling.candidates or each.target.kind in RUN_ONCE)
    causes = with_actions(snapshot, [finding for finding in findings if finding.fault != WAITS_ON_ANOTHER])
    left = _one_each(causes) or [_stranded(finding) for finding in findings]
    left = left or after_a_complaint(snapshot)
    return [*left, *_behind_ready_pods(snapshot, left)]


def _behind_ready_pods(snapshot: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
    """One fault shows in the log of each pod that a request passes, so only the likeliest reading is a finding.

    Errors near another finding are taken for its effect, unless that is only about the form of a file.
    """
    lasting = list(lasting_errors(snapshot))
    causes = [each for each in findings if not each.violations or each.fault in (*_LINKS, "forbidden")]
    near = {ref for each in causes for ref in (each.target, *(symptom.ref for symptom in each.symptoms))}
    for _ in range(2 if lasting else 0):
        near |= {item.ref for item in related(snapshot.graph, near)}
    found = filter(None, (_of_symptom(snapshot, each) for each in lasting if each.ref not in near))
    return sorted(found, key=lambda each: not each.handling.candidates)[:1]


def _without_echoes(snapshot: Snapshot, findings: Sequence[Finding]) -> list[Finding]:
    """A route is not ready while its backend is not, nor a pod while the Secret that it waits for is not made."""
    graph, troubled = snapshot.graph, {each.target for each in findings}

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


def _of_violation(snapshot: Snapshot, violation: Violation) -> Finding:
    if violation.code == "forbidden":
        callers = {each.caller for each in refusals(snapshot.incident.evidence, "", snapshot.graph)}
        finding, explained = (
            forbidden(snapshot, violation),
            [each for each in snapshot.symptoms if each.ref in callers or each.code == "forbidden"],
        )
    else:
        assert violation.ref is not None
        suspects = (Suspect(ObjectField(violation.ref, violation.path)),) if violation.path else ()
        finding = Finding(violation.ref, violation.code, violation.message, (violation.message,), suspects).handled(
            narrow=bool(suspects)
        )
        if suspects and (repair := repair_of(violation.code)):
            finding = repair(snapshot, snapshot.graph.sources[violation.ref], violation, finding)
        explained = [each for each in snapshot.symptoms if _explains(snapshot, violation, each)]
    return replace(finding, violations=(violation,), symptoms=tuple(explained))


def _explains(snapshot: Snapshot, violation: Violation, symptom: Symptom) -> bool:
    holder = claim_source(snapshot, symptom.ref) if symptom.code == "claim-pending" else None
    if (holder[0].ref if holder else symptom.ref) != violation.ref:
        return False
    if violation.code in ("missing-object", "missing-key"):
        return symptom.code in _BEFORE_START or (symptom.code == "not-ready" and not _has_pods(snapshot, symptom.ref))
    if violation.code in ("unknown-port", "selects-nothing"):
        return symptom.code in ("no-endpoints", "unreachable", "not-ready", "liveness-killed")
    # The server refused this object, so what runs is an older one, and its troubles may be gone.
    return True


def _has_pods(snapshot: Snapshot, ref: Ref) -> bool:
    return snapshot.graph.sources[ref].template_path is not None


def _of_symptom(snapshot: Snapshot, symptom: Symptom) -> Finding | None:
    item = snapshot.graph.sources.get(symptom.ref)
    if symptom.code == "claim-pending":
        found: Finding | None = unbound_claim(snapshot, symptom)
    elif item is None:
        found = _not_in_sources(snapshot, symptom)
    elif item.kind == "Service" and not item.is_custom and symptom.code != "rejected":
        found = _of_service(snapshot, symptom)
    elif "PersistentVolumeClaims" in symptom.detail and any(each.code == "claim-pending" for each in snapshot.symptoms):
        found = Finding(item.ref, WAITS_ON_ANOTHER, "it waits on its volume claim", (symptom.detail,))
    elif symptom.code != "rejected" and (pod := containers(item)) and (symptom.pod or not item.is_custom):
        container = next((each for each in pod if each.name == symptom.container), pod[0])
        found = _of_workload(Failure(snapshot, symptom, container))
    elif symptom.code == "rejected":
        found = located(item, symptom, f"the API server refuses {item.ref}")
    else:
        logs = (line for log in snapshot.current.logs if log.pod == symptom.pod for line in lines_of(log.text))
        facts = (f"log: {quote(line)}" for line in distinct([line for line in logs if is_trouble(line)], 3))
        summary = f"the pods of {item.ref} fail" if symptom.pod else f"{item.ref} reports that it does not work"
        found = replace(located(item, symptom, summary, *facts), layer="unknown")
    return found and unless_drifted(snapshot, replace(found, symptoms=(symptom,)))


def _of_workload(failure: Failure) -> Finding | None:
    is_quiet = failure.symptom.code == "logs-errors"
    # One error at the end of a log is too little to blame the rendering for.
    readings = readings_of(failure, Clue.SPEC if is_quiet and not failure.symptom.is_lasting else Clue.RENDERING)
    readings = [*credible(failure, readings)] if is_quiet else [*readings, *unexplained(failure)]
    if not readings:
        return None
    if readings[0].handling.abstention:
        # A complaint in the log may be noise, beside a fault that the evidence proves.
        readings.sort(key=lambda each: all(candidate.strength != "proven" for candidate in each.handling.candidates))
    first, *rivals = (replace(each, symptoms=(failure.symptom,)) for each in readings)
    return replace(
        first,
        rivals=() if first.handling.abstention else tuple(each for each in rivals if each.fault != WAITS_ON_ANOTHER),
    )


def _of_service(snapshot: Snapshot, symptom: Symptom) -> Finding | None:
    service = snapshot.graph.sources[symptom.ref]
    backends = snapshot.graph.behind(service)
    if any(each.ref == item.ref for each in snapshot.symptoms for item in backends):
        return None
    if backends and not any(map(replicas, backends)):
        reason = f"{backends[0].ref} is scaled to zero, and nothing says that this was not meant"
        steps = (f"kubectl -n {service.ref.namespace} scale {str(backends[0].ref).lower()} --replicas=1",)
        return Finding(
            backends[0].ref, "scaled-to-zero", f"{service.ref} has no pods behind it", (symptom.detail,)
        ).handled(abstention=reason, next_steps=steps)
    if symptom.code == "no-endpoints" and any(
        each.ref == item.ref for item in backends for each in snapshot.violations
    ):
        return None
    unknown = Finding(
        service.ref, symptom.code, f"{service.ref} does not answer", (symptom.detail,), layer="unknown"
    ).handled(narrow=False)
    return next(misdirected(snapshot, service, (symptom.detail,)), unknown)


def _not_in_sources(snapshot: Snapshot, symptom: Symptom) -> Finding | None:
    """Another team's trouble in the same namespace is no finding, unless it is what was reported."""
    is_reported = symptom.ref == snapshot.incident.target or re.search(
        rf"(?<![\w-]){re.escape(symptom.ref.name)}(?![\w-])", snapshot.incident.description
    )
    is_all_there_is = (
        not any(each.ref in snapshot.graph.sources for each in snapshot.symptoms) and not snapshot.violations
    )
    if symptom.code == "no-endpoints" or not (is_reported and is_all_there_is):
        return None
    reason = f"{symptom.ref} is not in the sources that were given"
    return Finding(
        symptom.ref, symptom.code, f"{symptom.ref} fails", (quote(symptom.detail),), layer="unknown"
    ).handled(abstention=reason, next_steps=("Name its repository with --repo.",))


def _stranded(finding: Finding) -> Finding:
    reason = "what it waits on is down, and nothing in the sources explains that"
    return replace(finding, fault="dependency-down", layer="dependency").handled(abstention=reason)


def _one_each(findings: Sequence[Finding]) -> list[Finding]:
    """Two callers of one broken Service report the same cause."""
    merged: dict[tuple[Ref, str, str, tuple[Violation, ...]], Finding] = {}
    for finding in findings:
        key = (finding.target, finding.fault, finding.summary, finding.violations)
        first = merged.setdefault(key, finding)
        merged[key] = replace(first, symptoms=tuple(dict.fromkeys((*first.symptoms, *finding.symptoms))))
    return list(merged.values())
