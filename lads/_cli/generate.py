"""`lads generate`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from lads._cli import options, terminal
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.runtime import silent

if TYPE_CHECKING:
    from lads._values.results import Generation


class System(StrEnum):
    REDIS = "redis"
    DASK = "dask"
    RAY = "ray"


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    DIFF = "diff"


@with_shared_flags
def generate(
    flags: SharedFlags,
    intent: Annotated[str, Argument(help="What you want, in your own words.")],
    chart: Annotated[Path | None, Option(metavar="DIR", help="The Helm chart to write values for.")] = None,
    values: Annotated[
        Path | None, Option(metavar="FILE", help="Values, or manifests, to change: in place unless --out is given.")
    ] = None,
    system: Annotated[System | None, Option(case_sensitive=False, help="Write manifests for this system.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The file to write. Without one, it is printed.")] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="A repository to change in place.")] = None,
    source: Annotated[str, Option(metavar="PATH", help="The overlay, release or folder in --repo.")] = ".",
    accept: Annotated[bool, Option("--accept", help="Write the result even if it is only suggested.")] = False,
    live: options.Live = None,
    namespace: Annotated[str, Option("--namespace", "-n", help="Where it will be deployed.")] = "default",
    crds: Annotated[list[Path] | None, Option(metavar="PATH", help="CRDs to check custom resources against.")] = None,
    budget: Annotated[str | None, Option(help="A cost a month, or totals such as cpu=4,memory=8Gi.")] = None,
    prices: Annotated[str | None, Option(help="For an hour of a core and of a GiB: cpu=0.04,memory=0.005.")] = None,
    output: Annotated[
        Format, Option("--output", "-o", case_sensitive=False, help="The form of the result.")
    ] = Format.TEXT,
    show_prompt: options.ShowPrompt = False,
) -> None:
    """Write Helm values or manifests from an intent, and check that they meet it."""
    from lads._api import generating
    from lads._api.wiring import Asking
    from lads._clients.cluster import Cluster

    settings = flags.settings(repo)
    result = generating.generate(
        generating.Order(
            intent,
            chart,
            values,
            system.value if system else "",
            out,
            namespace,
            crds or (),
            budget,
            prices,
            repo,
            source,
            accept,
        ),
        settings,
        live=Cluster.connect(live, settings.kubeconfig, writable=False) if live else None,
        progress=terminal.progress,
        asking=Asking(terminal.verbatim if show_prompt else silent),
    )
    if output is Format.JSON:
        terminal.print_json(result.to_dict())
    else:
        # With no file to write, standard output is the file, and the report keeps out of it.
        is_piped = output is Format.DIFF or not (out or values)
        is_held_back = result.outcome == "suggested" and not accept
        if is_piped and not is_held_back:
            sys.stdout.buffer.write((result.diff or result.content).encode(errors="surrogateescape"))
        _report(result, errors=is_piped, is_held_back=is_held_back)
    raise Exit(result.exit_code)


def _report(result: "Generation", *, errors: bool, is_held_back: bool) -> None:
    from lads._cli.rendering import table

    out, cost, load = terminal.console(errors=errors), result.footprint, result.measurement
    sections: dict[str, list[tuple[str, ...]]] = {
        "Requirements": [(each.status, f"{each.text}\n  {each.detail}") for each in result.requirements],
        "Checks": [(each.name, each.status, each.detail) for each in result.checks],
        "Rejected": [(each.feedback,) for each in result.attempts if not each.accepted],
    }
    for title, rows in sections.items():
        if rows:
            out.print(title, style="bold")
            out.print(table(rows))
    if is_held_back:
        out.print("Suggestion", style="bold")
        out.print(terminal.printable(result.redacted_content), soft_wrap=True)
    if load:
        out.print(f"{load.load}: {load.per_second:g} a second, p50 {load.p50_ms:g} ms, p99 {load.p99_ms:g} ms")
    if cost and cost.monthly_cost:
        out.print(
            f"Up to {cost.pods} pods request {cost.cpu:g} CPU and {cost.memory_gib:g} GiB: {cost.monthly_cost:.2f} a "
            f"month, at {cost.cpu_price:g} a core-hour and {cost.memory_price:g} a GiB-hour",
            soft_wrap=True,
        )
    facts = f"proof: {result.proof}, model calls: {result.usage.model_calls}, {result.usage.seconds:g} s"
    ending = f" Wrote {', '.join(result.files)}." if result.written else ""
    if result.reason:
        ending += f" {'But' if result.content and not is_held_back else 'Nothing was written:'} {result.reason}."
    ending += " To take it as it is, add --accept." * is_held_back
    out.print(terminal.printable(f"\n{result.outcome} ({facts}).{ending}"), soft_wrap=True)
