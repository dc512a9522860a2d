"""The commands that only look, with no model: `lads check` at sources, and `lads scan` at a cluster."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import quote

from typer import Argument, Exit, Option

from lads._cli import options, terminal
from lads._cli.options import OUTPUT, Flags, with_flags
from lads._cli.terminal import Printer, progress
from lads._values.errors import InputError
from lads._values.objects import Json, Ref
from lads._values.results import counted, first_few

if TYPE_CHECKING:
    from lads._api.check import NotChecked, StaticReport
    from lads._api.scan import ScanReport

_IGNORED = {"excluded": "in excluded files", "comments": "by comments", "baseline": "by the baseline"}
_SCAN_EXIT_CODES = {"healthy": 0, "unresolved": 1, "abstained": 3}


@with_flags("kubernetes_version", "chart_dir", "chart_hosts", "offline")
def check(
    flags: Flags,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH...", help="Folders, overlays or charts. A file stands for all that uses it."),
    ] = None,
    changed: Annotated[bool, Option("--changed", help="The paths are changed files, and some may be gone.")] = False,
    since: Annotated[str | None, Option(metavar="COMMIT", help="Check only what uses files changed since.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Files or folders to leave out.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Findings that are accepted.")] = None,
    write_baseline: Annotated[Path | None, Option(metavar="FILE", help="Accept all that is found now.")] = None,
    strict: Annotated[bool, Option("--strict", help="Also fail if something could not be checked.")] = False,
    output: Annotated[Literal["text", "json", "sarif", "github"], OUTPUT] = "text",
    crds: options.Crds = None,
) -> None:
    """Run the static checks alone, with no model and no cluster."""
    from lads._api.check import check_paths
    from lads._verify import waivers

    if not (paths or since or changed):
        raise InputError("name what to check, such as: lads check .")
    if write_baseline and (baseline or changed or since):
        raise InputError("--write-baseline records every finding, so it takes no --baseline, --changed or --since")
    settings = flags.settings(Path())
    settings = settings.model_copy(update={"exclude": (*settings.exclude, *(exclude or ()))})
    paths = paths or ([Path()] if since else [])
    report = check_paths(paths, settings, progress, changed=changed, since=since, crds=crds or (), baseline=baseline)
    {"text": _print_text, "json": _print_json, "sarif": _print_sarif, "github": _print_github}[output](report)
    if write_baseline:
        keys = ("file", "target", "fault", "fingerprint")
        waivers.write_baseline(write_baseline, ({key: getattr(each, key) for key in keys} for each in report.findings))
        progress(f"{write_baseline} accepts these findings. Check with --baseline {write_baseline}")
    raise Exit(int(not write_baseline and report.fails(strict)))


def _print_text(report: "StaticReport") -> None:
    out = Printer()
    for each in report.findings:
        out.line(f"{_joined(each.file and _from_here(report, each.place), each.target, each.summary)} [{each.fault}]")
    told_elsewhere = ("failed", "not-run") if report.unchecked else ("failed",)
    out.table(
        (each.name, each.status, "" if each.status in told_elsewhere and each.name != "kubeconform" else each.detail)
        for each in report.checks
        if each.name not in ("custom-schemas", "rendering")
    )
    if report.unchecked:
        out.line("\n  ".join(("Not checked:", *_not_checked(report))))
    out.line(_summary(report))


def _print_json(report: "StaticReport") -> None:
    document = {
        "schema": 1,
        "findings": [asdict(each) | {"file": each.file and _from_here(report, each.file)} for each in report.findings],
        "checks": [{"name": each.name, "status": each.status, "detail": each.detail} for each in report.checks],
        "objects": {"rendered": report.objects, "checked": report.checked},
        "unchecked": [asdict(each) | {"file": _from_here(report, each.file)} for each in report.unchecked],
        "ignored": report.ignored,
    }
    terminal.print_json(document)


def _print_sarif(report: "StaticReport") -> None:
    from importlib.metadata import version

    def location(file: str, line: int) -> Json:
        return {"artifactLocation": {"uri": quote(os.fsencode(file))}, "region": {"startLine": line}}

    results = [
        {
            "ruleId": each.fault,
            "level": "error",
            "message": {"text": _joined(each.target, each.summary)},
            # Code scanning refuses a result with no location.
            "locations": [{"physicalLocation": location(each.file or ".", each.line or 1)}],
            "partialFingerprints": {"lads/v1": each.fingerprint},
        }
        for each in report.findings
    ]
    faults = sorted({each.fault for each in report.findings})
    rules = [{"id": fault, "shortDescription": {"text": fault.replace("-", " ").capitalize()}} for fault in faults]
    notes = [("warning", f"Not checked: {line}") for line in _not_checked(report)] + [("note", _summary(report))]
    notifications = [{"level": level, "message": {"text": text}} for level, text in notes]
    run = {
        "tool": {"driver": {"name": "lads", "version": version("lads"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    terminal.print_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _print_github(report: "StaticReport") -> None:
    """Every line is a workflow command, so no text from a manifest can start one."""

    def escaped(text: str) -> str:
        return terminal.printable(text).replace("%", "%25").replace("\n", "%0A")

    def command(name: str, message: str, **properties: object) -> None:
        pairs = ((key, escaped(str(value))) for key, value in properties.items() if value)
        listed = ",".join(f"{key}={value.replace(':', '%3A').replace(',', '%2C')}" for key, value in pairs)
        sys.stdout.buffer.write(f"::{name} {listed}::{escaped(message)}\n".encode(errors="replace"))

    for each in report.findings:
        # The log shows only the message, and a pull request only the first few annotations.
        message = _joined(each.place, each.target, each.summary)
        command("error", message, file=each.file, line=each.line, title=each.fault)
    if report.unchecked:
        command("warning", "\n".join(_not_checked(report)), title="Not checked")
    command("notice", _summary(report), title="lads check")


def _from_here(report: "StaticReport", file: str) -> str:
    return os.path.relpath(report.root / file)


def _not_checked(report: "StaticReport") -> Iterator[str]:
    """One line for each reason."""
    groups: dict[str, list[NotChecked]] = {}
    for each in report.unchecked:
        groups.setdefault(re.sub(r"^the chart \S+ ", "its chart ", each.why), []).append(each)
    for why, group in groups.items():
        names = [each.what if each.file in each.what else f"{each.what} in {each.file}" for each in group]
        yield f"{first_few(names, 3)}: {why}"


def _summary(report: "StaticReport") -> str:
    if not (report.checks or report.unchecked):
        return "No object depends on these files."
    checked = f"{report.checked} of " * (report.checked < report.objects) + counted(report.objects, "object")
    text = f"Checked {checked} from {counted(report.sources, 'source')}: {counted(len(report.findings), 'finding')}"
    text += "".join(f", {count} ignored {_IGNORED[how]}" for how, count in report.ignored.items() if count)
    return f"{text}, {len(report.unchecked)} not checked." if report.unchecked else f"{text}."


@with_flags("kubeconfig")
def scan(
    flags: Flags,
    live: Annotated[str, Option(metavar="CONTEXT", help="The cluster to read.")],
    namespace: Annotated[str, Option("--namespace", "-n", metavar="NAME", help="One namespace, in place of all.")] = "",
    save: Annotated[Path | None, Option(metavar="DIR", file_okay=False, help="Save each cause as an incident.")] = None,
    output: options.Output = "text",
) -> None:
    """List what is wrong on a cluster, one cause at a time. It only reads, and never a Secret."""
    from lads._api.scan import scan as scan_cluster
    from lads._clients.cluster import Cluster

    cluster = Cluster.connect(live, flags.settings().kubeconfig, writable=False)
    result = scan_cluster(cluster, namespace.strip().lower(), save)
    if output == "json":
        terminal.print_json(_scan_document(result))
    else:
        _print_scan(result, Printer())
    raise Exit(_SCAN_EXIT_CODES[result.outcome])


def _scan_document(result: "ScanReport") -> Json:
    def place(ref: Ref) -> Json:
        return {"target": str(ref), "namespace": ref.namespace}

    findings = [
        {
            **place(each.cause.target),
            **{key: getattr(each.cause, key) for key in ("fault", "layer", "summary", "evidence")},
            "affected": [place(ref) for ref in each.cause.affected],
            "incident": each.incident and str(each.incident),
        }
        for each in result.findings
    ]
    starting, not_seen = [place(ref) for ref in result.starting], sorted(result.not_seen)
    return {"schema": 1, "outcome": result.outcome, "findings": findings, "starting": starting, "not_seen": not_seen}


def _print_scan(result: "ScanReport", out: Printer) -> None:
    def names(refs: Sequence[Ref], home: str) -> str:
        return first_few([str(ref) if ref.namespace in (home, "") else f"{ref} in {ref.namespace}" for ref in refs], 8)

    for finding in result.findings:
        cause, home = finding.cause, finding.cause.target.namespace
        rows = [("Fault", f"{cause.fault} at {cause.target} (layer: {cause.layer})")]
        rows += [("" if index else "Evidence", line) for index, line in enumerate(cause.evidence)]
        rows += [("Affects", names(cause.affected, home))] if cause.affected else []
        rows += [("Saved", str(finding.incident))] if finding.incident else []
        out.table(rows, _joined(home, cause.summary))
        out.line()
    if result.starting:
        out.line(f"Still starting: {names(result.starting, '')}.")
    if hidden := sorted(result.not_seen - {"Secret"}):
        out.line(f"Could not read, and so did not judge: {', '.join(hidden)}.")
    closing = {
        "healthy": "Nothing is wrong in what was read.",
        "abstained": "Nothing was found, but without its pods a cluster cannot be called healthy.",
        "unresolved": f"{counted(len(result.findings), 'cause')}.",
    }
    out.line(closing[result.outcome], "bold")


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))
