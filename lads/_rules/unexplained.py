"""A failure that no rule knows: the lines, settings, changes and neighbours that may bear on it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.pods import Container, containers
from lads._rules.history import changes
from lads._rules.logs import (
    distinct,
    is_trouble,
    paths_in,
    quote,
    still_current,
)
from lads._rules.settings import Setting, addresses, resolve, settings, whole
from lads._rules.snapshot import Failure
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.objects import ABSENT

THIN_EVIDENCE = "thin-evidence"
_ONLY_REPORTS = re.compile(r"probe failed:\s*$|statuscode: 5\d\d")


def unexplained(failure: Failure, *known: str) -> Iterator[Finding]:
    workload, container, graph = failure.workload, failure.container, failure.graph
    linked, changed = linked_settings(failure), changes(graph, workload)[:4]
    errors = "\n".join(failure.errors)
    blamed = [
        each
        for each in changed
        if each.old is not ABSENT
        and (any(each.field == setting.field for setting in linked) or whole(str(each.new)).search(errors))
    ]
    # No list of words finds every complaint, so the last lines come too, whatever they say.
    last = distinct(still_current(failure.log), 2 if len(failure.errors) > 1 else 4)
    lines = distinct([*failure.errors[:-1][-3:], *last], 4)
    suspects = [
        *(setting.suspect for setting in linked[:3]),
        *(Suspect(each.field) for each in changed if each.new is not ABSENT),
    ]
    # A probe that only passes on what the log complains of would lead away from the cause.
    probe_only_reports = len(failure.errors) > 1 and _ONLY_REPORTS.search(failure.symptom.detail)
    facts = (*_complaints_of_the_called(failure), *known, *(each.fact for each in changed))
    finding = failure.finding(
        failure.symptom.code,
        f"{workload.ref} fails, for a reason that no rule knows",
        (Candidate((each.undo,), each.fact) for each in blamed),
        log=lines,
        facts=facts,
        suspects=suspects,
        narrow=False,
    )
    if probe_only_reports:
        finding = replace(
            finding, evidence=(f"container {container.name} reports that it is unwell", *finding.evidence[1:])
        )
    has_no_clue = (
        not failure.log
        and not changed
        and re.fullmatch(
            r"container \S+ exits with code (?!0$|12[67]$)\d+|only \d+ of .*|CrashLoopBackOff", failure.symptom.detail
        )
    )
    if has_no_clue:
        reason = "it fails, but there is no log, and nothing else points at a field"
        finding = replace(
            finding, fault=THIN_EVIDENCE, summary=f"{workload.ref} fails, and the evidence does not say why"
        )
        finding = finding.abstaining(reason, failure.command("logs", "--previous"), layer="unknown")
    yield replace(finding, layer="unknown")


def _quoted_tokens(failure: Failure) -> list[str]:
    """What the error lines quote: paths, flags, variable names and anything in quotes."""
    found = []
    for line in failure.errors:
        found += paths_in(line) + re.findall(r"(?<![\w-])--?[a-z][\w-]+|\b[A-Z][A-Z0-9]+_[A-Z0-9_]+\b", line)
        found += re.findall(r"""['"`]([^'"`\s]{2,60})['"`]""", line) + re.findall(
            r"([\w.-]+): (?:command )?not found", line
        )
    return list(dict.fromkeys(found))


def linked_settings(failure: Failure) -> list[Setting]:
    """Settings that the errors name or quote, those that they quote whole first."""
    tokens, errors = _quoted_tokens(failure), "\n".join(failure.errors)

    def strength(setting: Setting) -> int:
        is_quoted = len(setting.value) > 2 and "\n" not in setting.value and bool(whole(setting.value).search(errors))
        is_named = setting.kind != "argument" and bool(whole(setting.name).search(errors))
        return 2 * (is_quoted or is_named) + any(setting.mentions(token) for token in tokens)

    told = [each for each in settings(failure.graph, failure.container) if each.field.ref in failure.graph.sources]
    return sorted((each for each in told if strength(each)), key=lambda each: -strength(each))


def called_by(graph: Graph, container: Container) -> list[Container]:
    """The containers behind each Service that its settings name."""
    namespace = container.workload.ref.namespace
    services = (resolve(graph, each.host, namespace)[0] for each in addresses(settings(graph, container)))
    behind = {item.ref: item for service in services if service for item in graph.behind(service)}
    others = (item for ref, item in behind.items() if ref != container.workload.ref)
    return [each for item in others for each in containers(item) if not each.is_init]


def _complaints_of_the_called(failure: Failure) -> Iterator[str]:
    for other in called_by(failure.graph, failure.container)[:2]:
        whose = "" if other.workload.ref in failure.graph.sources else " and is not in these sources"
        for line in distinct([line for line in failure.snapshot.log(other)[-6:] if is_trouble(line)], 2):
            yield f"{other.workload.ref}, which it calls{whose}, logs: {quote(line)}"
