"""`lads pr`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from lads._cli import forge_options, options, terminal
from lads._cli.incident_input import IncidentFile, Namespace, Target, read_input
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.results import PullReport

if TYPE_CHECKING:
    from lads._values.results import Result


@with_shared_flags
def pr(
    flags: SharedFlags,
    target: Target = None,
    incident: IncidentFile = None,
    live: options.Live = None,
    namespace: Namespace = None,
    repo: Annotated[Path, Option(metavar="DIR", help="A checkout, or a folder of one. It is only read.")] = Path(),
    forge: forge_options.Forge = None,
    forge_url: forge_options.ForgeUrl = None,
    project: forge_options.Project = None,
    base: forge_options.Base = None,
    environment: forge_options.Environment = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the pull request, and push nothing.")] = False,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Fix an incident on the origin's base branch, and open or update its pull request. It never merges."""
    from lads._api.pulls import PullSettings, forge_of, project_at
    from lads._api.settings import load_table
    from lads._api.wiring import cache_of
    from lads._clients.git import origin_of

    named = {"forge": forge, "forge_url": forge_url, "project": project}
    pulls = load_table(PullSettings, "pr", flags.config, **named, base=base, environment=environment)
    # A dry run needs the token only to fetch a private repository.
    can_log_in = pulls.forge and (pulls.token or pulls.app_key)
    host = None if dry_run and not can_log_in else forge_of(pulls, terminal.progress)
    given = read_input(flags, target=target, file=incident, live=live, namespace=namespace, repo=repo)
    scratch = cache_of(given.settings, terminal.progress).folder("scratch")
    homes = [given.incident.namespace] if namespace else []
    with project_at(origin_of(repo, or_itself=dry_run), pulls, host, scratch, homes, dry_run=dry_run) as opened:
        terminal.progress(f"Working on the branch {opened.base} of origin, in a clone of lads' own")
        offered = opened.offer_fix(given.incident, flags.settings, live=given.live, progress=terminal.progress)
    if output is options.Format.JSON:
        terminal.print_json(offered.result.to_dict() | {"pull_request": asdict(offered.pull)})
    else:
        _print(offered.result, offered.pull)
    raise Exit(offered.result.exit_code)


def _print(result: "Result", pull: PullReport) -> None:
    from lads._cli.rendering import print_result

    out = terminal.console()
    if not result.diff:
        print_result(result, out)
    lines = [f"{pull.title}{' (draft)' * pull.draft}", f"Branch: {pull.branch}", ""] if pull.title else []
    lines += [pull.body or "", ""] if pull.action == "dry-run" else []
    lines += [result.redacted_diff] if result.diff and not pull.title else []
    lines += [f"Outcome: {result.outcome} (proof: {result.proof}, risk: {result.risk})"] if result.diff else []
    lines.append(
        f"Pull request: {pull.action}" + f" ({pull.reason})" * bool(pull.reason) + f"\n{pull.url}" * bool(pull.url)
    )
    out.print(terminal.printable("\n".join(lines)), soft_wrap=True)
