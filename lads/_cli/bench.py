"""`lads bench`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from lads._cli import options, terminal
from lads._cli.options import LOOP, Flags, with_flags
from lads._cli.terminal import progress
from lads._values.errors import InputError, ServiceError
from lads._values.runtime import silent

if TYPE_CHECKING:
    from lads._bench.report import BenchReport

app = Typer(help="Compare models and techniques on cases with known answers.", no_args_is_help=True)
_LOG = Path("lads-bench.jsonl")


@app.command()
@with_flags(*LOOP)
def run(
    flags: Flags,
    suites: Annotated[
        list[str] | None, Argument(metavar="[SUITE]...", help="Folders of cases that you trust, or lads' own by name.")
    ] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME[,url=URL,…]", help="A model to compare.")] = None,
    arm: Annotated[list[str] | None, Option(metavar="NAME", help="An arm or a family: lads unless set.")] = None,
    case: Annotated[list[str] | None, Option(metavar="GLOB", help="Only these cases, this group or set-N.")] = None,
    subset: Annotated[bool, Option("--subset", help="Only the cases that the file of reports describes.")] = False,
    reports: Annotated[Path | None, Option(metavar="FILE", help="Other descriptions of cases, by tier.")] = None,
    judge: Annotated[str | None, Option(metavar="CONTEXT", help="A disposable cluster for answers and checks.")] = None,
    log: Annotated[Path, Option(metavar="FILE", help="Where results go. A log that exists is resumed.")] = _LOG,
    shard: Annotated[str, Option(metavar="I/N", help="Only this share of the cases.")] = "1/1",
    concurrency: Annotated[int, Option(min=1, max=256, metavar="N", help="How many cases to run at once.")] = 1,
    cache: Annotated[bool, Option(help="Replay the reply to a request that was made before.")] = True,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Tell each step.")] = False,
    output: options.Output = "text",
) -> None:
    """Try each case with each model in each arm, and judge the answers."""
    from lads._api.settings import cache_of
    from lads._api.wiring import escalated, require_consistent
    from lads._bench.arms import arms_named, model_specs_named
    from lads._bench.log import open_log
    from lads._bench.report import BenchReport
    from lads._bench.run import Runner, chosen, jobs_of, read_reports, read_suites, shard_of
    from lads._clients.kube_tools import kubectl_for

    settings, tiers = flags.settings(), read_reports(reports)
    require_consistent(settings)
    switched = ["no-model"] if settings.no_model else ["no-candidates"] if settings.no_candidates else []
    arms = arms_named([*(arm or ()), *switched] or ["lads"])
    models = model_specs_named(model or (), settings) if any(each.model for each in arms) else []
    larger = model_specs_named([settings.escalate_to], escalated(settings))[0] if settings.escalate_to else None
    tasks = chosen(read_suites(suites or ()), case or (), tiers if subset else None)
    if not jobs_of(tasks, models, arms, tiers):
        raise InputError("these arms apply to none of these cases. The arms of `reports` need --reports FILE")
    jobs = jobs_of(shard_of(tasks, shard), models, arms, tiers)
    with ExitStack() as stack:
        downloads = cache_of(settings, progress)
        kubectl = stack.enter_context(kubectl_for(downloads, judge, settings.kubeconfig)) if judge else None
        opened = stack.enter_context(open_log(log))
        runner = Runner(
            settings, opened, kubectl, larger, concurrency, cache, progress, progress if verbose else silent
        )
        runner.run(jobs, models)
    _print(BenchReport(opened.run), output)
    if any(opened.run.latest[job.key].score.verdict == "error" for job in jobs):
        progress("Some cases ended in an error. The same command tries those again")
        raise Exit(ServiceError.exit_code)


@app.command()
def report(
    logs: Annotated[list[Path] | None, Argument(metavar="[LOG]...", help="One run's logs, or their folder.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Where the page goes: beside the log unless set.")] = None,
    by_group: Annotated[bool, Option("--by-group", help="Add a line for each group of cases.")] = False,
    compare: Annotated[list[Path] | None, Option(metavar="LOG", help="An earlier run to compare with.")] = None,
    max_regressions: Annotated[int | None, Option(min=0, metavar="N", help="Exit 1 if more results got worse.")] = None,
    output: options.Output = "text",
) -> None:
    """Print a run's table, and write its page."""
    from lads._bench.log import read_run
    from lads._bench.report import BenchReport

    if max_regressions is not None and not compare:
        raise InputError("--max-regressions needs an earlier run. Name its log with --compare")
    logs = logs or [_LOG]
    made = BenchReport(read_run(logs), read_run(compare) if compare else None)
    page = html or (logs[0] / "report.html" if logs[0].is_dir() else logs[0].with_suffix(".html"))
    if page.suffix == ".jsonl" or page.resolve() in {log.resolve() for log in (*logs, *(compare or ()))}:
        raise InputError(f"the page would be written over the log {page}. Name another file with --html")
    _print(made, output, by_group=by_group)
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(made.page(), encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write {page}: {error.strerror}. Name another file with --html") from error
    progress(f"Wrote {page}")
    if made.comparison and max_regressions is not None and len(made.comparison.regressions) > max_regressions:
        raise Exit(1)


def _print(made: "BenchReport", output: str, *, by_group: bool = False) -> None:
    if output == "json":
        terminal.print_json(made.to_dict())
    else:
        sys.stdout.write(terminal.printable(made.text(by_group=by_group)))


@app.command()
@with_flags("offline")
def add(
    flags: Flags,
    incident: Annotated[Path, Option(metavar="FILE", help="The incident, as it was saved at the time.")],
    fix_commit: Annotated[str, Option(metavar="SHA", help="The commit that cured it.")],
    repo: Annotated[Path, Option(metavar="DIR", help="The repository that has the commit.")] = Path(),
    suite: Annotated[Path, Option(metavar="DIR", help="The folder of your cases.")] = Path("lads-cases"),
    name: Annotated[str | None, Option(help="The case's name: its namespace and commit unless set.")] = None,
    group: Annotated[str, Option(help="The group that reports count it in.")] = "history",
    check: Annotated[Path | None, Option(metavar="FILE", help="A Bash script that passes once it works.")] = None,
) -> None:
    """Make a case from an incident of your own, and the commit that cured it."""
    from lads._api.settings import cache_of, read_text
    from lads._bench.history import add_case
    from lads._evidence.incident_file import read_incident

    script, cache = read_text(check) if check else None, cache_of(flags.settings(), progress)
    folder = add_case(read_incident(incident, repo), fix_commit, suite, cache, name=name, group=group, check=script)
    sys.stdout.write(f"{folder}\n")
