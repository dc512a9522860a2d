"""What `lads check` found: for people, for programs, for code scanning and for GitHub Actions."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from urllib.parse import quote

from lads._api.check import NotChecked, Report
from lads._cli import terminal

_NAMED = 3
_IGNORED = {"excluded": "in excluded files", "comments": "by comments", "baseline": "by the baseline"}


def _text(report: Report) -> None:
    from lads._cli.rendering import table

    out = terminal.console()

    def say(line: str) -> None:
        out.print(terminal.printable(line), soft_wrap=True)

    for each in report.findings:
        place = each.file and _from_here(report, each.place)
        say(f"{': '.join(filter(None, (place, each.target, each.summary)))} [{each.fault}]")
    if ran := [each for each in report.checks if each.name not in ("custom-schemas", "rendering")]:
        is_told = ("failed", "not-run") if report.unchecked else ("failed",)
        out.print(
            table((e.name, e.status, "" if e.status in is_told and e.name != "kubeconform" else e.detail) for e in ran)
        )
    if report.unchecked:
        say("Not checked:")
    for line in _grouped(report):
        say(f"  {line}")
    say(_summary(report))


def _json(report: Report) -> None:
    terminal.print_json(
        {
            "schema": 1,
            "findings": [asdict(e) | {"file": e.file and _from_here(report, e.file)} for e in report.findings],
            "checks": [{"name": each.name, "status": each.status, "detail": each.detail} for each in report.checks],
            "objects": {"rendered": report.objects, "checked": report.checked},
            "unchecked": [asdict(each) | {"file": _from_here(report, each.file)} for each in report.unchecked],
            "ignored": report.ignored,
        }
    )


def _sarif(report: Report) -> None:
    from importlib.metadata import version

    # Code scanning refuses a result with no location.
    results = [
        {
            "ruleId": each.fault,
            "level": "error",
            "message": {"text": ": ".join(filter(None, (each.target, each.summary)))},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(os.fsencode(each.file or "."))},
                        "region": {"startLine": each.line or 1},
                    }
                }
            ],
            "partialFingerprints": {"lads/v1": each.fingerprint},
        }
        for each in report.findings
    ]
    faults = sorted({each.fault for each in report.findings})
    rules = [{"id": fault, "shortDescription": {"text": fault.replace("-", " ").capitalize()}} for fault in faults]
    notes = [("warning", f"Not checked: {line}") for line in _grouped(report)] + [("note", _summary(report))]
    notifications = [{"level": level, "message": {"text": text}} for level, text in notes]
    run = {
        "tool": {"driver": {"name": "lads", "version": version("lads"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    terminal.print_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _github(report: Report) -> None:
    """Every line is a workflow command, so no text from a manifest can start one."""

    def command(name: str, message: str, **properties: object) -> None:
        pairs = ((key, _escaped(str(value))) for key, value in properties.items() if value)
        listed = ",".join(f"{key}={value.replace(':', '%3A').replace(',', '%2C')}" for key, value in pairs)
        sys.stdout.buffer.write(f"::{name} {listed}::{_escaped(message)}\n".encode(errors="replace"))

    for each in report.findings:
        # The log shows only the message, and a pull request only the first few annotations.
        message = ": ".join(filter(None, (each.place, each.target, each.summary)))
        command("error", message, file=each.file, line=each.line, title=each.fault)
    if report.unchecked:
        command("warning", "\n".join(_grouped(report)), title="Not checked")
    command("notice", _summary(report), title="lads check")


def _escaped(text: str) -> str:
    return terminal.printable(text).replace("%", "%25").replace("\n", "%0A")


def _from_here(report: Report, file: str) -> str:
    return os.path.relpath(report.root / file)


def _grouped(report: Report) -> Iterator[str]:
    """One line for each reason."""
    groups: dict[str, list[NotChecked]] = {}
    for each in report.unchecked:
        groups.setdefault(re.sub(r"^the chart \S+ ", "its chart ", each.why), []).append(each)
    for why, group in groups.items():
        names = [each.what if each.file in each.what else f"{each.what} in {each.file}" for each in group[:_NAMED]]
        more = f" and {len(group) - _NAMED} more" if len(group) > _NAMED else ""
        yield f"{', '.join(names)}{more}: {why}"


def _summary(report: Report) -> str:
    if not (report.checks or report.unchecked):
        return "No object depends on these files."
    checked = f"{report.checked} of " * (report.checked < report.objects) + _counted(report.objects, "object")
    text = f"Checked {checked} from {_counted(report.sources, 'source')}: {_counted(len(report.findings), 'finding')}"
    text += "".join(f", {count} ignored {_IGNORED[how]}" for how, count in report.ignored.items() if count)
    return f"{text}, {len(report.unchecked)} not checked." if report.unchecked else f"{text}."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


PRINTERS: dict[str, Callable[[Report], None]] = {"text": _text, "json": _json, "sarif": _sarif, "github": _github}
