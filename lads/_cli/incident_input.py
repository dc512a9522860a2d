"""The incident that a command was given: words, a file, standard input, or an object on a live cluster."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lads._cli import terminal
from lads._cli.shared_flags import SharedFlags
from lads._values.errors import InputError

if TYPE_CHECKING:
    from lads._api.settings import Settings
    from lads._clients.cluster import Cluster
    from lads._values.incidents import Incident

Target = Annotated[
    str | None,
    Argument(metavar="[WORDS | KIND/NAME]", help="What is wrong, in quotes, or the object that is in trouble."),
]
IncidentFile = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="An incident, an alert, or any text, such as a log or a terminal; - for standard input.",
    ),
]
Namespace = Annotated[str | None, Option("--namespace", "-n", help="The namespace to look at.")]
Repo = Annotated[Path | None, Option(metavar="DIR", help="The repository that holds the sources.")]


@dataclass(frozen=True)
class Input:
    incident: "Incident"
    settings: "Settings"
    live: "Cluster | None"


def read_input(
    flags: SharedFlags,
    *,
    target: str | None,
    file: Path | None,
    live: str | None,
    namespace: str | None,
    repo: Path | None,
) -> Input:
    from lads._api.intake import given_incident, live_incident, told_incident, with_live_evidence
    from lads._clients.cluster import Cluster
    from lads._evidence.documents import MAX_BYTES, read_file
    from lads._kube.names import is_target

    if file is None:
        if target and os.path.isfile(target):  # noqa: PTH113 (Path raises on a long sentence)
            raise InputError(f"{target} is a file. Give it as --incident {target}")
        if not target or not (live or (repo and not is_target(target))):
            raise InputError(
                "give either --incident FILE, or KIND/NAME with --live CONTEXT, "
                "or what is wrong in quotes with --repo DIR or --live CONTEXT"
            )
        settings = flags.settings(repo)
        if not live:
            return Input(told_incident(target, repo, namespace), settings, None)
        cluster = Cluster.connect(live, settings.kubeconfig, writable=False)
        terminal.progress(
            f"Reading {f'{target} and what is round it' if is_target(target) else 'what runs'} from {live}"
        )
        incident = live_incident(cluster, target, namespace or "", repo)
        return Input(_announced(incident, namespace), settings, cluster)

    if str(file) == "-":
        data, name, folder = sys.stdin.buffer.read(MAX_BYTES + 1), "standard input", repo or Path()
    else:
        data, name, folder = read_file(file), str(file), file.parent
    incident = given_incident(data, name, folder, repo, target=target, namespace=namespace, has_live=bool(live))
    settings = flags.settings(incident.root)
    if not live:
        return Input(incident, settings, None)
    cluster = Cluster.connect(live, settings.kubeconfig, writable=False)
    if not incident.nothing_to_fix:
        terminal.progress(
            f"Reading {'what runs' if incident.is_guessed else f'the namespace {incident.namespace}'} from {live}"
        )
    incident = with_live_evidence(incident, cluster, may_move=not namespace)
    return Input(_announced(incident, namespace), settings, cluster)


def _announced(incident: "Incident", namespace: str | None) -> "Incident":
    if incident.is_guessed and not namespace:
        terminal.progress(f"Taking it to be about the namespace {incident.namespace}. Name another with -n")
    return incident
