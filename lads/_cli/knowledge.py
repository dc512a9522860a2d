"""What the model reads: `lads knowledge` for docs, and `lads shots` for worked examples."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from lads._cli import options, terminal
from lads._cli.options import LOOP, Flags, with_flags
from lads._cli.terminal import Printer, progress
from lads._values.errors import InputError

if TYPE_CHECKING:
    from lads._knowledge.knowledge import Knowledge

docs = Typer(help="The docs that the model reads.", no_args_is_help=True)
shots = Typer(help="The worked examples that the model reads.", no_args_is_help=True)


@docs.command()
@with_flags("qdrant_url", "offline")
def add(
    flags: Flags,
    source: Annotated[str, Argument(metavar="PATH|GIT-URL", help="Markdown, reStructuredText or text files.")],
) -> None:
    """Index docs or runbooks, or bring them up to date."""
    added = _knowledge(flags).add(source)
    for skipped in added.skipped:
        progress(f"Passed over: {skipped}")
    counts = f"{added.new} new, {added.changed} changed, {added.deleted} deleted, {added.unchanged} unchanged"
    Printer().line(f"{added.origin}: {added.passages} passages. Files: {counts}.")


@docs.command()
@with_flags("kubernetes_version", "qdrant_url", "offline")
def search(
    flags: Flags,
    query: Annotated[list[str], Argument(metavar="QUERY...", help="An error message, or any words.")],
    limit: Annotated[int, Option(min=1, metavar="N", help="How many passages to show.")] = 5,
    output: options.Output = "text",
) -> None:
    """Show what a query finds."""
    passages = _knowledge(flags).search(" ".join(query), limit)
    if output == "json":
        terminal.print_json({"schema": 1, "passages": [asdict(passage) for passage in passages]})
        return
    for each in passages:
        Printer().line(f"{each.title} ({each.source}, score {each.score:.2f})", "bold", f"\n{each.text}\n")


def _knowledge(flags: Flags) -> "Knowledge":
    from lads._api.settings import cache_of
    from lads._api.wiring import knowledge_of

    settings = flags.settings()
    return knowledge_of(settings, cache_of(settings, progress))


@shots.command("add")
@with_flags(*LOOP)
def add_a_shot(
    flags: Flags,
    target: options.Target = None,
    incident: options.Incident = None,
    to: Annotated[Path | None, Option(metavar="DIR", help="Where it goes: the first --shots unless set.")] = None,
    live: options.Live = None,
    namespace: options.Namespace = None,
    repo: options.Repo = None,
) -> None:
    """Fix an incident and, if the fix is confirmed, save it as a redacted worked example. No source changes."""
    from lads._api.fix import add_shot
    from lads._api.intake import read_input

    given = read_input(flags.settings, target, incident, live, namespace, repo, progress)
    folder = to or next(iter(given.settings.shots), None)
    if folder is None:
        raise InputError("name the folder for the shot with --to DIR")
    result, file = add_shot(given, folder, has_repo=repo is not None, progress=progress)
    if file is None:
        terminal.error(f"no shot was saved, since the outcome is {result.outcome} and not fixed")
        raise Exit(result.exit_code or 1)
    Printer().line(str(file))


@shots.command()
@with_flags()
def export(flags: Flags) -> None:
    """Print the redacted conversations that led to a proven fix, one JSON line each, for tuning a model."""
    from lads._agent.trajectories import proven
    from lads._api.settings import cache_of

    lines = [f"{json.dumps(each)}\n" for each in proven(cache_of(flags.settings(), progress))]
    terminal.print_bytes("".join(lines))
    progress(f"Proven conversations: {len(lines)}")
