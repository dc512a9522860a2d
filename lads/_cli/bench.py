"""`lads bench`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from lads._cli import options, terminal
from lads._cli.bench_add import add
from lads._cli.bench_report import DEFAULT_LOG, print_summary, report
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.errors import InputError, ServiceError
from lads._values.runtime import silent

app = Typer(help="Compare models and techniques on cases with known answers.", no_args_is_help=True)


@app.command()
@with_shared_flags
def run(
    flags: SharedFlags,
    suites: Annotated[
        list[str] | None,
        Argument(metavar="[SUITE]...", help="Folders of cases that you trust, or lads' own by name: cases unless set."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME[,url=URL,…]", help="A model to compare. Repeat it for each.", rich_help_panel="Model"),
    ] = None,
    arm: Annotated[
        list[str] | None, Option(metavar="NAME", help="An arm, or a family of arms: lads unless set.")
    ] = None,
    case: Annotated[list[str] | None, Option(metavar="GLOB", help="Only these cases, this group or set-N.")] = None,
    subset: Annotated[bool, Option("--subset", help="Only the cases that the file of reports describes.")] = False,
    reports: Annotated[Path | None, Option(metavar="FILE", help="Other descriptions of cases, by tier.")] = None,
    judge: Annotated[
        str | None, Option(metavar="CONTEXT", help="A disposable cluster, where answers and each check.sh are run.")
    ] = None,
    log: Annotated[Path, Option(metavar="FILE", help="Where results go. A log that exists is resumed.")] = DEFAULT_LOG,
    shard: Annotated[str | None, Option(metavar="I/N", help="Only this share of the cases.")] = None,
    concurrency: Annotated[int, Option(min=1, max=256, metavar="N", help="How many cases to run at once.")] = 1,
    cache: Annotated[bool, Option(help="Replay the reply to a request that was made before.")] = True,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Tell each step.")] = False,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Try each case with each model in each arm, and judge the answers."""
    from lads._api.wiring import cache_of, escalated, require_consistent
    from lads._bench import planning
    from lads._bench.arms import arms_named
    from lads._bench.contenders import contenders_named
    from lads._bench.provenance import sitting_of
    from lads._bench.run_log import open_log
    from lads._bench.running import Runner
    from lads._bench.suites import read_suites
    from lads._clients.kube_tools import kubectl_for

    settings, tiers = flags.settings(), planning.read_reports(reports)
    require_consistent(settings)
    switched = ["no-model"] if settings.no_model else ["no-candidates"] if settings.no_candidates else []
    arms = arms_named([*(arm or ()), *switched] or ["lads"])
    contenders = contenders_named(model or (), settings) if any(each.model for each in arms) else []
    larger = contenders_named([settings.escalate_to], escalated(settings))[0] if settings.escalate_to else None
    tasks = planning.chosen(read_suites(suites or ["cases"]), case or (), tiers if subset else None)
    if not planning.jobs_of(tasks, contenders, arms, tiers):
        raise InputError("these arms apply to none of these cases. The arms of `reports` need --reports FILE")
    jobs = planning.jobs_of(planning.shard_of(tasks, shard), contenders, arms, tiers)
    with ExitStack() as stack:
        downloads = cache_of(settings, terminal.progress)
        kubectl = stack.enter_context(kubectl_for(downloads, judge, settings.kubeconfig)) if judge else None
        opened = stack.enter_context(open_log(log))
        opened.begin(sitting_of(settings, contenders, larger, concurrency, has_judge=bool(judge)))
        detail = terminal.progress if verbose else silent
        Runner(settings, opened, kubectl, tiers, larger, concurrency, cache, terminal.progress, detail).run(jobs)
    print_summary(opened.run, output)
    if any(opened.run.latest[job.key].score.verdict == "error" for job in jobs):
        terminal.progress("Some cases ended in an error. The same command tries those again")
        raise Exit(ServiceError.exit_code)


app.command()(report)
app.command()(add)
