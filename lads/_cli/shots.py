"""`lads shots`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from lads._cli import options, terminal
from lads._cli.incident_input import IncidentFile, Namespace, Repo, Target, read_input
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.errors import InputError

app = Typer(help="The worked examples that the model reads.", no_args_is_help=True)


@app.command()
@with_shared_flags
def add(
    flags: SharedFlags,
    target: Target = None,
    incident: IncidentFile = None,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="Your folder of shots: the first --shots unless set.")
    ] = None,
    live: options.Live = None,
    namespace: Namespace = None,
    repo: Repo = None,
) -> None:
    """Fix an incident and, if the fix is confirmed, save it as a redacted worked example. No source changes."""
    from lads._api.fix import add_shot

    given = read_input(flags, target=target, file=incident, live=live, namespace=namespace, repo=repo)
    folder = to or next(iter(given.settings.shots), None)
    if folder is None:
        raise InputError("name the folder for the shot with --to DIR")
    result, file = add_shot(
        given.incident, given.settings, folder, has_repo=repo is not None, live=given.live, progress=terminal.progress
    )
    if file is None:
        terminal.verbatim(f"lads: no shot was saved, since the outcome is {result.outcome} and not fixed")
        raise Exit(result.exit_code or 1)
    terminal.console().print(terminal.printable(str(file)), soft_wrap=True)
