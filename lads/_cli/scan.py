"""`lads scan`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from lads._cli import options, terminal
from lads._values.objects import Json, Ref

if TYPE_CHECKING:
    from lads._api.scanning import Scan

_EXIT_CODES = {"healthy": 0, "unresolved": 1, "abstained": 3}
_LISTED = 8


def scan(
    live: Annotated[str, Option(metavar="CONTEXT", help="The cluster to read.")],
    namespace: Annotated[str, Option("--namespace", "-n", help="One namespace, in place of all.")] = "",
    save: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Save an incident file for each cause there.")
    ] = None,
    output: options.Output = options.Format.TEXT,
    kubeconfig: options.Kubeconfig = None,
    config: options.Config = None,
) -> None:
    """List what is wrong on a cluster, one cause at a time. It only reads, and never a Secret."""
    from lads._api import scanning
    from lads._api.settings import load_settings
    from lads._clients.cluster import Cluster

    cluster = Cluster.connect(live, load_settings(config, kubeconfig=kubeconfig).kubeconfig, writable=False)
    result = scanning.scan(cluster, namespace.strip().lower(), save)
    if output is options.Format.JSON:
        terminal.print_json(_document(result))
    else:
        _print(result)
    raise Exit(_EXIT_CODES[result.outcome])


def _document(result: "Scan") -> Json:
    def place(ref: Ref) -> Json:
        return {"target": str(ref), "namespace": ref.namespace}

    findings = [
        {
            **place(each.cause.target),
            "fault": each.cause.fault,
            "layer": each.cause.layer,
            "summary": each.cause.summary,
            "evidence": each.cause.evidence,
            "affected": [place(ref) for ref in each.cause.affected],
            "incident": each.incident and str(each.incident),
        }
        for each in result.findings
    ]
    return {
        "schema": 1,
        "outcome": result.outcome,
        "findings": findings,
        "starting": [place(ref) for ref in result.starting],
        "not_seen": sorted(result.not_seen),
    }


def _print(result: "Scan") -> None:
    from lads._cli.rendering import table

    out = terminal.console()
    for finding in result.findings:
        cause, home = finding.cause, finding.cause.target.namespace
        out.print(
            terminal.printable(f"{home}: {cause.summary}" if home else cause.summary), style="bold", soft_wrap=True
        )
        rows = [("Fault", f"{cause.fault} at {cause.target} (layer: {cause.layer})")]
        rows += [("" if index else "Evidence", line) for index, line in enumerate(cause.evidence)]
        rows += [("Affects", _names(cause.affected, home))] if cause.affected else []
        rows += [("Saved", str(finding.incident))] if finding.incident else []
        out.print(table(rows))
        out.print()
    if result.starting:
        out.print(f"Still starting: {_names(result.starting, '')}.", soft_wrap=True)
    if hidden := sorted(result.not_seen - {"Secret"}):
        out.print(f"Could not read, and so did not judge: {', '.join(hidden)}.", soft_wrap=True)
    count = len(result.findings)
    closing = {
        "healthy": "Nothing is wrong in what was read.",
        "abstained": "Nothing was found, but without its pods a cluster cannot be called healthy.",
        "unresolved": f"{count} cause{'s' * (count > 1)}.",
    }
    out.print(closing[result.outcome], style="bold", soft_wrap=True)


def _names(refs: Sequence[Ref], home: str) -> str:
    names = [str(ref) if ref.namespace in (home, "") else f"{ref} in {ref.namespace}" for ref in refs[:_LISTED]]
    return ", ".join(names) + (f" and {len(refs) - _LISTED} more" if len(refs) > _LISTED else "")
