"""The path for faults that no rule knows: link the log's words to fields, and hand that slice to the model."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lads._diagnosis.complaints import complaints_of_callers
from lads._diagnosis.elsewhere import probably_elsewhere
from lads._diagnosis.excerpts import excerpt
from lads._diagnosis.history import changes
from lads._diagnosis.leads import leads
from lads._diagnosis.logs import distinct, quote, still_current
from lads._diagnosis.mentions import linked_settings
from lads._diagnosis.neighbourhood import complaints_of_the_called, settings_of_the_called
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import mounts, settings, whole
from lads._graph.pods import PROBES, containers, spec_path
from lads._values.edits import ObjectField
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.paths import ABSENT

THIN_EVIDENCE = "thin-evidence"
_ONLY_REPORTS = re.compile(r"probe failed:\s*$|statuscode: 5\d\d")


def unexplained(trouble: Trouble) -> Iterator[Finding]:
    workload, container, graph = trouble.workload, trouble.container, trouble.graph
    linked, changed = linked_settings(trouble), changes(graph, workload)[:4]
    errors = "\n".join(trouble.errors)
    blamed = [
        each
        for each in changed
        if each.old is not ABSENT
        and (any(each.field == setting.field for setting in linked) or whole(str(each.new)).search(errors))
    ]
    # No list of words finds every complaint, so the last lines come too, whatever they say.
    last = distinct(still_current(trouble.log), 2 if len(trouble.errors) > 1 else 4)
    lines = distinct([*trouble.errors[:-1][-3:], *last], 4)
    suspects = [
        *(setting.suspect for setting in linked[:3]),
        *(Suspect(each.field) for each in changed if each.new is not ABSENT),
    ]
    context = [
        container.field(key)
        for key in (
            "image",
            "command",
            "args",
            "workingDir",
            "env",
            "ports",
            "volumeMounts",
            "securityContext",
            "lifecycle",
        )
    ]
    # A probe that only passes on what the log complains of would draw the model away from the cause.
    probe_only_reports = len(trouble.errors) > 1 and _ONLY_REPORTS.search(trouble.symptom.detail)
    if not probe_only_reports:
        context += [container.field(probe) for probe in PROBES if probe[:-5] in trouble.symptom.detail.lower()]
    context += [setting.field for setting in settings(graph, container) if setting.field.ref != workload.ref]
    context += [ObjectField(workload.ref, mount.volume_path) for mount in mounts(graph, container) if mount.volume_path]
    context += [
        ObjectField(workload.ref, (*spec_path(workload), key))
        for key in (
            "securityContext",
            "dnsPolicy",
            "hostNetwork",
            "automountServiceAccountToken",
            "affinity",
            "topologySpreadConstraints",
        )
    ]
    context += [
        other.field(key)
        for other in containers(workload)
        if other.path != container.path
        for key in ("command", "args", "env", "ports", "volumeMounts")
    ]
    context += settings_of_the_called(trouble)
    facts = (*complaints_of_the_called(trouble), *complaints_of_callers(trouble), *(each.fact for each in changed))
    finding = trouble.finding(
        trouble.symptom.code,
        f"{workload.ref} fails, for a reason that no rule knows",
        (Candidate((each.undo,), each.fact) for each in blamed),
        log=lines,
        facts=facts,
        suspects=suspects,
        context=dict.fromkeys(context),
        narrow=False,
    )
    if probe_only_reports:
        finding = replace(
            finding, evidence=(f"container {container.name} reports that it is unwell", *finding.evidence[1:])
        )
    has_no_clue = (
        not trouble.log
        and not changed
        and re.fullmatch(
            r"container \S+ exits with code (?!0$|12[67]$)\d+|only \d+ of .*|CrashLoopBackOff", trouble.symptom.detail
        )
    )
    if has_no_clue:
        reason = "it fails, but there is no log, and nothing else points at a field"
        finding = replace(
            finding, fault=THIN_EVIDENCE, summary=f"{workload.ref} fails, and the evidence does not say why"
        )
        finding = finding.abstaining(reason, trouble.command("logs", "--previous"), layer="unknown")
    yield replace(
        finding,
        layer="unknown",
        leads=leads(trouble, linked),
        excerpt=excerpt(trouble, [quote(line) for line in lines], facts),
        otherwise=probably_elsewhere(trouble),
    )
