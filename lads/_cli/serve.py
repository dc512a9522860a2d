"""`lads serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lads._cli import forge_options, options
from lads._cli.shared_flags import SharedFlags, with_shared_flags
from lads._values.errors import InputError


@with_shared_flags
def serve(
    flags: SharedFlags,
    live: options.Live = None,
    namespace: Annotated[
        list[str] | None, Option("--namespace", "-n", help="A namespace to serve, in place of all.")
    ] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="A checkout whose origin holds the sources.")] = None,
    repo_url: Annotated[str | None, Option(metavar="URL", help="That repository, in place of --repo.")] = None,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="127.0.0.1:8080 unless set. Others need LADS_WEBHOOK_SECRET.")
    ] = None,
    state_dir: Annotated[Path | None, Option(metavar="DIR", help="Where the queue is kept.")] = None,
    scan_interval: Annotated[
        float | None, Option(metavar="SECONDS", help="Also scan the cluster this often, with no alert.")
    ] = None,
    forge: forge_options.Forge = None,
    forge_url: forge_options.ForgeUrl = None,
    project: forge_options.Project = None,
    base: forge_options.Base = None,
    environment: forge_options.Environment = None,
) -> None:
    """Run the bot: alerts come in on /webhook, and one pull request goes out for each cause."""
    from lads._api.pulls import PullSettings
    from lads._api.settings import load_table
    from lads._clients.git import Origin, origin_of
    from lads._deliver.bot import server
    from lads._deliver.bot.web import ServeSettings

    named = {"forge": forge, "forge_url": forge_url, "project": project}
    pulls = load_table(PullSettings, "pr", flags.config, **named, base=base, environment=environment)
    where = {"live": live, "namespaces": namespace, "repo_url": repo_url, "state_dir": state_dir}
    own = load_table(ServeSettings, "serve", flags.config, **where, listen=listen, scan_interval=scan_interval)
    if repo:
        origin = origin_of(repo)
    elif own.repo_url:
        origin = Origin(own.repo_url, own.repo_folder.strip("/"))
    else:
        raise InputError("name the repository with --repo-url URL, or a checkout of it with --repo DIR")
    server.serve(own, pulls, flags.settings, origin)
