"""`lads generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from lads._cli import options, terminal
from lads._cli.options import LOOP, OUTPUT, Flags, with_flags
from lads._cli.terminal import Printer
from lads._values.runtime import silent

if TYPE_CHECKING:
    from lads._values.results import Generation


@with_flags(*LOOP)
def generate(
    flags: Flags,
    intent: Annotated[str, Argument(metavar="INTENT", help="What you want, in your own words.")],
    chart: Annotated[Path | None, Option(metavar="DIR", help="The Helm chart to write values for.")] = None,
    values: Annotated[Path | None, Option(metavar="FILE", help="Values or manifests to change in place.")] = None,
    system: Annotated[
        Literal["redis", "dask", "ray"] | None, Option(case_sensitive=False, help="Write manifests for this system.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, and not to --values or the screen.")] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="A repository to change in place.")] = None,
    source: Annotated[str, Option(metavar="PATH", help="The overlay, release or folder in --repo.")] = ".",
    accept: Annotated[bool, Option("--accept", help="Write the result even if it is only suggested.")] = False,
    live: options.Live = None,
    namespace: Annotated[str, Option("--namespace", "-n", metavar="NAME", help="Where it will run.")] = "default",
    crds: options.Crds = None,
    budget: Annotated[str | None, Option(help="A cost a month, or totals such as cpu=4,memory=8Gi.")] = None,
    prices: Annotated[str | None, Option(help="For an hour of a core and of a GiB: cpu=0.04,memory=0.005.")] = None,
    output: Annotated[Literal["text", "json", "diff"], OUTPUT] = "text",
    show_prompt: options.ShowPrompt = False,
) -> None:
    """Write Helm values or manifests from an intent, and check that they meet it."""
    from lads._api.generate import GenerateArguments, generate
    from lads._api.wiring import ModelOptions
    from lads._clients.cluster import Cluster

    order = GenerateArguments(
        intent, chart, values, system or "", out, namespace, crds or (), budget, prices, repo, source, accept
    )
    settings = flags.settings(repo)
    cluster = Cluster.connect(live, settings.kubeconfig, writable=False) if live else None
    model_options = ModelOptions(terminal.verbatim if show_prompt else silent)
    result = generate(order, settings, live=cluster, progress=terminal.progress, model_options=model_options)
    if output == "json":
        terminal.print_json(result.to_dict())
    else:
        # With no file to write, standard output is the file, and the report keeps out of it.
        is_piped = output == "diff" or not (out or values)
        is_held_back = result.outcome == "suggested" and not accept
        if is_piped and not is_held_back:
            terminal.print_bytes(result.diff or result.content)
        _print_report(result, Printer(errors=is_piped), is_held_back=is_held_back)
    raise Exit(result.exit_code)


def _print_report(result: "Generation", out: Printer, *, is_held_back: bool) -> None:
    out.table(((each.status, f"{each.text}\n  {each.detail}") for each in result.requirements), "Requirements")
    out.table(((each.name, each.status, each.detail) for each in result.checks), "Checks")
    out.table(((each.feedback,) for each in result.attempts if not each.accepted), "Rejected")
    if is_held_back:
        out.line("Suggestion\n", "bold", result.redacted_content)
    if load := result.measurement:
        out.line(f"{load.load}: {load.per_second:g} a second, p50 {load.p50_ms:g} ms, p99 {load.p99_ms:g} ms")
    if (cost := result.footprint) and cost.monthly_cost:
        out.line(
            f"Up to {cost.pods} pods request {cost.cpu:g} CPU and {cost.memory_gib:g} GiB: {cost.monthly_cost:.2f} a "
            f"month, at {cost.cpu_price:g} a core-hour and {cost.memory_price:g} a GiB-hour"
        )
    facts = f"proof: {result.proof}, model calls: {result.usage.model_calls}, {result.usage.seconds:g} s"
    ending = f" Wrote {', '.join(result.files)}." if result.written else ""
    if result.reason:
        ending += f" {'But' if result.content and not is_held_back else 'Nothing was written:'} {result.reason}."
    ending += " To take it as it is, add --accept." * is_held_back
    out.line(f"\n{result.outcome} ({facts}).{ending}")
