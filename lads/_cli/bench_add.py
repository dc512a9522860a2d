"""`lads bench add`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from lads._cli import options, terminal
from lads._values.errors import InputError


def add(
    incident: Annotated[Path, Option(metavar="FILE", help="The incident, as it was saved at the time.")],
    fix_commit: Annotated[str, Option(metavar="SHA", help="The commit that cured it.")],
    repo: Annotated[Path, Option(metavar="DIR", help="The repository that has the commit.")] = Path(),
    suite: Annotated[Path, Option(metavar="DIR", help="The folder of your cases.")] = Path("lads-cases"),
    name: Annotated[str | None, Option(help="The case's name: its namespace and commit unless set.")] = None,
    group: Annotated[str, Option(help="The group that reports count it in.")] = "history",
    check: Annotated[Path | None, Option(metavar="FILE", help="A Bash script that passes once it works.")] = None,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Make a case from an incident of your own, and the commit that cured it."""
    from lads._api.settings import load_settings
    from lads._api.wiring import cache_of
    from lads._bench.incidents.adding import add_case
    from lads._evidence.incident_file import read_incident
    from lads._sources.text import decode

    try:
        script = decode(check.read_bytes(), str(check)) if check else None
    except OSError as error:
        raise InputError(f"--check {check}: {error.strerror}") from error
    cache = cache_of(load_settings(config, offline=offline), terminal.progress)
    case = add_case(read_incident(incident, repo), fix_commit, suite, cache, name=name, group=group, check=script)
    for file in case.holding_secrets:
        terminal.progress(f"{file} seems to hold a secret, and was copied as it is. Look before you share the case")
    terminal.progress(f"A fix may change: {', '.join(case.may_change) or 'nothing but the syntax'}")
    if not script:
        terminal.progress("With no check.sh, only an edit that renders as the commit does will count as right")
    sys.stdout.write(f"{case.folder}\n")
