"""`lads mcp`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lads._cli import options
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.errors import InputError

if TYPE_CHECKING:
    from lads._api.settings import Settings


@with_shared_flags
def mcp(
    flags: SharedFlags,
    repo: Annotated[Path | None, Option(metavar="DIR", help="The one folder that the tools may read.")] = None,
    live: options.Live = None,
    write: Annotated[bool, Option("--write", help="Let a confirmed edit be written to --repo.")] = False,
) -> None:
    """Give a coding agent lads' tools, as an MCP server on standard input and output."""
    if not (repo or (live and not write)):
        raise InputError("--write needs --repo DIR" if write else "give --repo DIR, --live CONTEXT or both")
    if repo and not repo.is_dir():
        raise InputError(f"--repo {repo}: no such folder")

    from lads._deliver.mcp.server import Powers, serve

    def settings() -> "Settings":
        loaded = flags.settings(repo)
        is_for_pods = flags.given["trial"] and "verify" not in loaded.model_fields_set
        return loaded.model_copy(update={"verify": "run"}) if is_for_pods else loaded

    serve(Powers(repo, live, write), settings)
