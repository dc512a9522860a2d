"""`lads fix`."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from lads._cli import options, terminal
from lads._cli.confirming import Yes, agreed, is_at_a_terminal
from lads._cli.incident_input import IncidentFile, Namespace, Repo, Target, read_input
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.errors import InputError
from lads._values.runtime import silent

if TYPE_CHECKING:
    from lads._agent.fix import Trail
    from lads._values.edits import ObjectChange


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    DIFF = "diff"
    PATCH = "patch"
    ANSIBLE = "ansible"


@with_shared_flags
def fix(
    flags: SharedFlags,
    target: Target = None,
    incident: IncidentFile = None,
    live: options.Live = None,
    namespace: Namespace = None,
    repo: Repo = None,
    write: Annotated[bool, Option("--write", help="Change the files, if the outcome is fixed.")] = False,
    accept: Annotated[
        bool, Option("--accept", help="Change the files also if the outcome is suggested. Read the diff first.")
    ] = False,
    hint: Annotated[list[str] | None, Option(metavar="TEXT", help="Tell the model what you know.")] = None,
    apply: Annotated[
        str | None, Option(metavar="CONTEXT", help="Make the edit on this cluster, and roll back unless it recovers.")
    ] = None,
    yes: Yes = False,
    output: Annotated[
        Format, Option("--output", "-o", case_sensitive=False, help="The form of the result.")
    ] = Format.TEXT,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", dir_okay=False, help="Also write the run as a page to read.")
    ] = None,
    crds: Annotated[list[Path] | None, Option(metavar="PATH", help="CRDs to check custom resources against.")] = None,
    show_prompt: options.ShowPrompt = False,
) -> None:
    """Find the cause of an incident, and the smallest edit that cures it."""
    from lads._api.apply import Apply
    from lads._api.fix import changes_of, fix_incident
    from lads._api.wiring import Asking
    from lads._cli.steering import Steering
    from lads._clients.cluster import Cluster

    if yes and not apply:
        raise InputError("--yes answers the questions of --apply CONTEXT, which was not given")
    if apply and not yes and str(incident) == "-":
        raise InputError(
            "with the incident on standard input, --apply cannot ask. Give the incident as a file, or --yes"
        )
    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise InputError(f"--report {report}: name a file that ends in .html, in a folder that exists")
    # A report may be old. What is about to be changed is read afresh.
    live = live or apply
    given = read_input(flags, target=target, file=incident, live=live, namespace=namespace, repo=repo)
    cluster = Cluster.connect(apply, given.settings.kubeconfig, writable=True) if apply else None
    trails: list[Trail] = []
    steering = Steering(has_model=not given.settings.no_model)
    result = fix_incident(
        given.incident,
        given.settings,
        has_repo=repo is not None,
        write=write,
        accept=accept,
        hints=hint or (),
        steer=steering if output is Format.TEXT and not yes and is_at_a_terminal() else None,
        live=given.live,
        progress=terminal.progress,
        asking=Asking(terminal.verbatim if show_prompt else silent),
        follow=trails.append,
        crds=crds or (),
        apply=Apply(cluster, partial(agreed, f"To change on '{apply}':", yes)) if cluster else None,
    )
    if output is Format.JSON:
        terminal.print_json(result.to_dict())
    elif output is Format.TEXT:
        steering.show(result)
    elif output is Format.MARKDOWN:
        from lads._deliver.pulls.description import summary_of

        sys.stdout.buffer.write(summary_of(result).encode())
    else:
        text = (
            result.diff
            if output is Format.DIFF
            else _for_a_cluster(output, changes_of(*trails) if trails else [], live)
        )
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        reasons = [each.reason for each in result.findings if each.outcome != "fixed"]
        terminal.progress(": ".join((f"The outcome is {result.outcome}", *reasons[:1])))
    if report:
        from lads._api.report import report_page

        report.write_text(report_page(given.incident, result, next(iter(trails), None), hint or ()), encoding="utf-8")
        terminal.progress(f"Wrote {report}")
    raise Exit(result.exit_code)


def _for_a_cluster(output: Format, changes: list["ObjectChange"], context: str | None) -> str:
    from lads._deliver.apply.commands import playbook, script

    return script(changes, context) if output is Format.PATCH else playbook(changes, context)
