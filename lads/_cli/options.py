"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Argument, Option

if TYPE_CHECKING:
    from pydantic_settings import BaseSettings

    from lads._api.settings import Settings

OUTPUT = Option("--output", "-o", case_sensitive=False, help="The form of the result.")
Output = Annotated[Literal["text", "json"], OUTPUT]
Target = Annotated[
    str | None, Argument(metavar="[WORDS | KIND/NAME]", help="What is wrong, in quotes, or the object in trouble.")
]
Incident = Annotated[
    Path | None, Option(metavar="FILE", help="An incident, an alert, or any text, such as a log; - for standard input.")
]
Live = Annotated[str | None, Option(metavar="CONTEXT", help="A cluster that lads may read.")]
Namespace = Annotated[str | None, Option("--namespace", "-n", metavar="NAME", help="The namespace to look at.")]
Repo = Annotated[Path | None, Option(metavar="DIR", help="The repository that holds the sources.")]
Crds = Annotated[list[Path] | None, Option(metavar="PATH", help="CRDs to check custom resources against.")]
ShowPrompt = Annotated[bool, Option("--show-prompt", help="Print exactly what the model is sent, and its reply.")]
Yes = Annotated[bool, Option("--yes", "-y", help="With --apply, do not ask before each change.")]

# The flags that override a setting of the same name, by their panel in --help: a type, a placeholder and the help.
# --write, --apply and --yes are not among them, since nothing but the command line may let lads change anything.
SETTINGS: dict[str, dict[str, tuple[Any, str | None, str]]] = {
    "Model": {
        "model": (str, "NAME", "SmolLM3-3B unless named. PROVIDER:NAME is a hosted model."),
        "base_url": (str, "URL", "An OpenAI-compatible server. Its key is LADS_API_KEY."),
        "ca_file": (Path, "FILE", "The CA certificates of that server."),
        "profile": (Literal["small", "large"], None, "A large model reads more and may think. Guessed unless set."),
        "context_tokens": (int, "N", "The model's window: as its server tells unless set."),
        "escalate_to": (str, "NAME", "A larger model, asked only when the first fails."),
        "escalate_url": (str, "URL", "Its server, if another. Its key is LADS_ESCALATE_API_KEY."),
        "no_model": (bool, None, "Use only what code can work out."),
        "no_candidates": (bool, None, "Let the model write every edit."),
        "max_attempts": (int, "N", "For each finding, from code and from the model: 3 unless set."),
        "timeout": (float, "SECONDS", "Return the best that was found by then."),
        "shots": (list[Path], "DIR", "A folder of your own worked examples."),
        "qdrant_url": (str, "URL", "A Qdrant server, in place of the index on disk."),
    },
    "Checks": {
        "verify": (Literal["static", "api", "run"], None, "How far to check an edit: api unless set."),
        "trial": (str, "CONTEXT", "A cluster where lads may use scratch namespaces."),
        "allow_egress": (bool, None, "Accept a trial cluster that does not enforce NetworkPolicy."),
        "policy": (list[Path], "FILE", "More rules for the risk policy."),
        "kubernetes_version": (str, "VERSION", "Whose schemas to use: the newest unless set."),
    },
    "Set-up": {
        "kubeconfig": (Path, "FILE", "Where contexts are found. The current one is never used."),
        "chart_dir": (Path, "DIR", "Charts that the sources only name."),
        "chart_hosts": (list[str], "HOST", "A host that charts may be pulled from."),
        "offline": (bool, None, "Download nothing."),
        "config": (Path, "FILE", "A lads.toml in place of your own."),
    },
    "Pull requests": {
        "forge": (str, "github|gitlab|gitea", "Its token is LADS_FORGE_TOKEN."),
        "forge_url": (str, "URL", "The server, unless it is github.com or gitlab.com."),
        "project": (str, "OWNER/NAME", "The repository on the forge."),
        "base": (str, "BRANCH", "The branch to fix: origin's default unless set."),
        "environment": (str, "NAME", "For titles and branches: the namespace unless set."),
    },
    "Bot": {
        "repo_url": (str, "URL", "The repository, in place of --repo."),
        "listen": (str, "HOST:PORT", "127.0.0.1:8080 unless set. Others need LADS_WEBHOOK_SECRET."),
        "state_dir": (Path, "DIR", "Where the queue is kept."),
        "scan_interval": (float, "SECONDS", "Also scan the cluster this often, with no alert."),
    },
}
LOOP = ("Model", "Checks", "Set-up")
"""The panels of every command that runs the loop."""

_Command = Callable[..., None]
_Table = TypeVar("_Table", bound="BaseSettings")


@dataclass(frozen=True)
class Flags:
    """What was given for the flags of `with_flags`. None leaves a value to the settings."""

    given: Mapping[str, Any]

    def settings(self, repo: Path | None = None) -> "Settings":
        from lads._api.settings import Settings, load_settings

        return load_settings(self.given["config"], repo, **self._fields_of(Settings))

    def table(self, model: type[_Table], name: str, **more: Any) -> _Table:
        from lads._api.settings import load_table

        return load_table(model, name, self.given["config"], **self._fields_of(model), **more)

    def _fields_of(self, model: type["BaseSettings"]) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in model.model_fields}


def with_flags(*wanted: str) -> Callable[[_Command], _Command]:
    """Gives a command --config, and the flags or whole panels of SETTINGS that are named. Its own flags win.

    Typer reads flags from a signature, so there they take the place of the command's `flags: Flags`.
    """

    def decorate(command: _Command) -> _Command:
        own = {name: each for name, each in inspect.signature(command).parameters.items() if name != "flags"}
        shared = [
            _parameter(panel, name)
            for panel, names in SETTINGS.items()
            for name in names
            if (panel in wanted or name in (*wanted, "config")) and name not in own
        ]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {each.name: arguments.pop(each.name) for each in shared}
            command(Flags(given), **arguments)

        run.__signature__ = inspect.Signature([*own.values(), *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own.values(), *shared)}
        return run

    return decorate


@functools.cache
def _parameter(panel: str, name: str) -> inspect.Parameter:
    kind, metavar, text = SETTINGS[panel][name]
    flag = "--chart-host" if name == "chart_hosts" else f"--{name.replace('_', '-')}"
    option = Option(flag, metavar=metavar, help=text, rich_help_panel=panel, case_sensitive=False)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
