"""The commands that run the loop on one incident, `lads fix` and `lads pr`, and `lads undo`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from lads._cli import options, terminal
from lads._cli.options import LOOP, OUTPUT, Flags, with_flags
from lads._cli.terminal import Printer, progress
from lads._values.errors import InputError
from lads._values.results import Result
from lads._values.runtime import silent

if TYPE_CHECKING:
    from lads._api.fix import Decision
    from lads._values.edits import ObjectChange
    from lads._values.results import PullReport

_UNDONE = {
    "restored": "has its earlier values again",
    "deleted": "was deleted, as lads had created it",
    "unchanged": "had its earlier values already",
    "kept": "stays as lads made it, since it may hold data by now",
    "gone": "is gone, or is another object now, and was left alone",
}


@with_flags(*LOOP)
def fix(
    flags: Flags,
    target: options.Target = None,
    incident: options.Incident = None,
    live: options.Live = None,
    namespace: options.Namespace = None,
    repo: options.Repo = None,
    write: Annotated[bool, Option("--write", help="Change the files, if the outcome is fixed.")] = False,
    accept: Annotated[bool, Option("--accept", help="Also write a suggested edit. Read the diff first.")] = False,
    hint: Annotated[list[str] | None, Option(metavar="TEXT", help="Tell the model what you know.")] = None,
    apply: Annotated[
        str | None, Option(metavar="CONTEXT", help="Make the edit on this cluster, and roll back unless it recovers.")
    ] = None,
    yes: options.Yes = False,
    output: Annotated[Literal["text", "json", "markdown", "diff", "patch", "ansible"], OUTPUT] = "text",
    report: Annotated[Path | None, Option(metavar="FILE.html", dir_okay=False, help="Write the run as a page.")] = None,
    learn: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Keep a fix that a run proved as a shot there.")
    ] = None,
    crds: options.Crds = None,
    show_prompt: options.ShowPrompt = False,
) -> None:
    """Find the cause of an incident, and the smallest edit that cures it."""
    from lads._agent.fix import RunDetails
    from lads._api.apply import ApplyTarget
    from lads._api.fix import changes_of, fix_incident, keep_as_shot, report_page
    from lads._api.intake import read_input
    from lads._api.wiring import ModelOptions
    from lads._clients.cluster import Cluster

    if yes and not apply:
        raise InputError("--yes answers the questions of --apply CONTEXT, which was not given")
    if apply and not yes and str(incident) == "-":
        raise InputError("with the incident on standard input, --apply cannot ask. Give it as a file, or add --yes")
    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise InputError(f"--report {report}: name a file that ends in .html, in a folder that exists")
    live = live or apply  # A report may be old. What is about to be changed is read afresh.
    given = read_input(flags.settings, target, incident, live, namespace, repo, progress)
    cluster = Cluster.connect(apply, given.settings.kubeconfig, writable=True) if apply else None
    runs: list[RunDetails] = []
    dialogue = _Dialogue(has_model=not given.settings.no_model)
    is_at_a_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    result = fix_incident(
        given.incident,
        given.settings,
        has_repo=repo is not None,
        write=write,
        accept=accept,
        hints=hint or (),
        steer=dialogue.decide if output == "text" and not yes and is_at_a_terminal else None,
        live=given.live,
        progress=progress,
        model_options=ModelOptions(terminal.verbatim if show_prompt else silent),
        on_details=runs.append,
        crds=crds or (),
        apply=ApplyTarget(cluster, partial(_confirm, f"To change on '{apply}':", yes)) if cluster else None,
    )
    if learn and result.outcome == "fixed" and result.proof == "recovered":
        try:
            progress(f"Kept as a shot: {keep_as_shot(result, runs[0], learn)}")
        except InputError as error:  # the fix stands without it
            progress(f"No shot was kept: {error}")
    if output == "json":
        terminal.print_json(result.to_dict())
    elif output == "text":
        dialogue.show(result)
    elif output == "markdown":
        from lads._deliver.pulls.description import summary_of

        terminal.print_bytes(summary_of(result))
    else:
        from lads._deliver.apply.commands import playbook, script

        export = {"patch": script, "ansible": playbook}.get(output)
        terminal.print_bytes(export(changes_of(*runs) if runs else [], live) if export else result.diff)
        reasons = [each.reason for each in result.findings if each.outcome != "fixed"]
        progress(": ".join((f"The outcome is {result.outcome}", *reasons[:1])))
    if report:
        report.write_text(report_page(given.incident, result, next(iter(runs), None), hint or ()), encoding="utf-8")
        progress(f"Wrote {report}")
    raise Exit(result.exit_code)


class _Dialogue:
    """At a terminal, a person has the last word on a result that is no fix: accept it, say more and go on, or quit."""

    def __init__(self, *, has_model: bool) -> None:
        self._has_model = has_model
        self._shown: Result | None = None

    def decide(self, result: Result) -> "Decision":
        from lads._api.fix import Decision

        self.show(result)
        if not result.files:
            question = "\nAdd what you know and go on, or press Enter to quit: "
            return Decision(hint=terminal.ask(question).strip() if self._has_model else "")
        choice = terminal.ask("\n[a]ccept and write it, [r]efuse it and go on, or [Q]uit? ").strip().lower()
        if choice in ("r", "refuse"):
            return Decision(hint=terminal.ask("\nWhy? ").strip() or "it is not right")
        return Decision(accept=choice in ("a", "accept"))

    def show(self, result: Result) -> None:
        """What was shown for the question is not shown again."""
        if self._shown != replace(result, written=False):
            terminal.print_result(result, Printer())
        elif result.written:
            terminal.print_outcome(result, Printer())
        self._shown = result


def _confirm(heading: str, yes: bool, changes: Sequence["ObjectChange"]) -> bool:
    terminal.verbatim(f"\n{heading}")
    for change in changes:
        place = f" in {change.ref.namespace}" if change.ref.namespace else ""
        terminal.verbatim("\n    ".join((f"  {change.ref}{place}", *change.lines)))
    answer = "yes" if yes else terminal.ask("Go ahead? [y/N] ")
    if not answer:
        terminal.verbatim("\nNobody answered. Where nobody can, give --yes.")
    return answer.strip().lower() in ("y", "yes")


@with_flags("kubeconfig")
def undo(
    flags: Flags,
    apply: Annotated[str, Option(metavar="CONTEXT", help="The cluster that was changed.")],
    yes: options.Yes = False,
    output: options.Output = "text",
) -> None:
    """Take back the last --apply on a cluster, even one that was killed."""
    from lads._api.apply import undo_last

    done = undo_last(apply, flags.settings(), partial(_confirm, f"To take back on '{apply}':", yes))
    if output == "json":
        objects = [{"target": str(each.ref), "namespace": each.ref.namespace, "result": to} for each, to in done or ()]
        outcome = "abstained" if done is None else "undone" if done else "nothing-to-undo"
        terminal.print_json({"schema": 1, "outcome": outcome, "objects": objects})
    elif done:
        Printer().line("\n".join(f"{change.ref} {_UNDONE[result]}." for change, result in done))
    else:
        Printer().line("Nothing was changed." if done is None else f"There is nothing to undo on '{apply}'.")
    raise Exit(3 if done is None else 0)


@with_flags(*LOOP, "Pull requests")
def pr(
    flags: Flags,
    target: options.Target = None,
    incident: options.Incident = None,
    live: options.Live = None,
    namespace: options.Namespace = None,
    repo: Annotated[Path, Option(metavar="DIR", help="A checkout, or a folder of one. It is only read.")] = Path(),
    dry_run: Annotated[bool, Option("--dry-run", help="Print the pull request, and push nothing.")] = False,
    output: options.Output = "text",
) -> None:
    """Fix an incident on the origin's base branch, and open or update its pull request. It never merges."""
    from lads._api.intake import read_input
    from lads._api.pulls import PullSettings, forge_of, project_at
    from lads._api.settings import cache_of
    from lads._clients.git import origin_of

    pulls = flags.table(PullSettings, "pr")
    # A dry run needs the token only to fetch a private repository.
    can_log_in = pulls.forge and (pulls.token or pulls.app_key)
    forge = None if dry_run and not can_log_in else forge_of(pulls, progress)
    given = read_input(flags.settings, target, incident, live, namespace, repo, progress)
    scratch = cache_of(given.settings, progress).folder("scratch")
    homes = [given.incident.namespace] if namespace else []
    with project_at(origin_of(repo, or_itself=dry_run), pulls, forge, scratch, homes, dry_run=dry_run) as project:
        progress(f"Working on the branch {project.base} of origin, in a clone of lads' own")
        offered = project.offer_fix(given.incident, flags.settings, live=given.live, progress=progress)
    if output == "json":
        terminal.print_json(offered.result.to_dict() | {"pull_request": asdict(offered.pull)})
    else:
        _print_pull(offered.result, offered.pull, Printer())
    raise Exit(offered.result.exit_code)


def _print_pull(result: Result, pull: "PullReport", out: Printer) -> None:
    if not result.diff:
        terminal.print_result(result, out)
    if pull.title:
        out.line(f"{pull.title}{' (draft)' * pull.draft}\nBranch: {pull.branch}\n")
    if pull.action == "dry-run":
        out.line(f"{pull.body or ''}\n")
    if result.diff and not pull.title:
        out.line(result.redacted_diff)
    if result.diff:
        out.line(f"Outcome: {result.outcome} (proof: {result.proof}, risk: {result.risk})")
    out.line(f"Pull request: {pull.action}" + (f" ({pull.reason})" if pull.reason else ""))
    if pull.url:
        out.line(pull.url)
