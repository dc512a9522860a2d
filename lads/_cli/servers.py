"""The commands that run until they are stopped: `lads serve`, `lads mcp` and `lads model serve`."""

import os
import socket
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from lads._cli import options
from lads._cli.options import LOOP, Flags, with_flags
from lads._cli.terminal import progress
from lads._values.errors import InputError

if TYPE_CHECKING:
    from lads._api.settings import Settings

_WATCH_SECONDS = 5


@with_flags(*LOOP, "Pull requests", "Bot")
def serve(
    flags: Flags,
    live: options.Live = None,
    namespace: Annotated[
        list[str] | None, Option("--namespace", "-n", metavar="NAME", help="A namespace to serve, in place of all.")
    ] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="A checkout whose origin holds the sources.")] = None,
) -> None:
    """Run the bot: alerts come in on /webhook, and one pull request goes out for each cause."""
    from lads._api.pulls import PullSettings
    from lads._clients.git import GitOrigin, origin_of
    from lads._deliver.bot import server
    from lads._deliver.bot.web import ServeSettings

    pulls = flags.table(PullSettings, "pr")
    own = flags.table(ServeSettings, "serve", live=live, namespaces=namespace)
    if repo:
        origin = origin_of(repo)
    elif own.repo_url:
        origin = GitOrigin(own.repo_url, own.repo_folder.strip("/"))
    else:
        raise InputError("name the repository with --repo-url URL, or a checkout of it with --repo DIR")
    server.serve(own, pulls, flags.settings, origin)


@with_flags(*LOOP)
def mcp(
    flags: Flags,
    repo: Annotated[Path | None, Option(metavar="DIR", help="The one folder that the tools may read.")] = None,
    live: options.Live = None,
    write: Annotated[bool, Option("--write", help="Let a confirmed edit be written to --repo.")] = False,
) -> None:
    """Give a coding agent lads' tools, as an MCP server on standard input and output."""
    if not (repo or (live and not write)):
        raise InputError("--write needs --repo DIR" if write else "give --repo DIR, --live CONTEXT or both")
    if repo and not repo.is_dir():
        raise InputError(f"--repo {repo}: no such folder")

    from lads._deliver.mcp.server import Permissions, serve

    def settings() -> "Settings":
        loaded = flags.settings(repo)
        is_for_pods = flags.given["trial"] and "verify" not in loaded.model_fields_set
        return loaded.model_copy(update={"verify": "run"}) if is_for_pods else loaded

    serve(Permissions(repo, live, write), settings)


@with_flags("model", "offline")
def serve_model(
    flags: Flags,
    more: Annotated[list[str] | None, Argument(metavar="[-- VLLM-FLAGS]", help="Passed to `vllm serve`.")] = None,
    runtime: Annotated[
        Literal["auto", "vllm", "embedded"], Option(case_sensitive=False, help="auto is vLLM where there is a GPU.")
    ] = "auto",
    host: Annotated[str, Option(metavar="ADDRESS", help="Beyond loopback needs vLLM and LADS_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help="Where to listen.")] = 8000,
) -> None:
    """Serve a model until interrupted: with vLLM on a GPU, and with the embedded runtime elsewhere."""
    from lads._clients.programs import has_gpu

    settings = flags.settings()
    is_vllm = runtime == "vllm" or (runtime == "auto" and has_gpu())
    if host not in ("127.0.0.1", "localhost") and not (is_vllm and settings.api_key):
        cure = "Set LADS_API_KEY" if is_vllm else "The embedded runtime serves loopback only"
        raise InputError(f"--host {host} would let anybody use the model. {cure}")
    if more and not is_vllm:
        raise InputError(f"{more[0]} is for vLLM, and the embedded runtime would be used. Name the model with --model")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}. Name another with --port") from error
    if is_vllm:
        _become_vllm(settings, host, port, more or [])
    else:
        _serve_embedded(settings, port)


def _become_vllm(settings: "Settings", host: str, port: int, more: list[str]) -> None:
    from lads._clients.embedded_model import DEFAULT_MODEL, hub_name
    from lads._clients.programs import serve_command

    name = settings.model or DEFAULT_MODEL
    argv = serve_command(hub_name(name), name, host, port, more)
    environment = {"VLLM_NO_USAGE_STATS": "1", **os.environ}
    if settings.api_key:  # not as a flag, which every user of the machine could read
        environment["VLLM_API_KEY"] = settings.api_key.get_secret_value()
    if settings.offline:
        environment["HF_HUB_OFFLINE"] = "1"
    progress(f"Starting vLLM. Once it is up, use --base-url http://{host}:{port}/v1 --model {name}")
    os.execve(argv[0], argv, environment)


def _serve_embedded(settings: "Settings", port: int) -> None:
    from lads._api.settings import cache_of
    from lads._api.wiring import shared_model
    from lads._clients.chat import ChatClient

    with shared_model(settings, cache_of(settings, progress), port) as endpoint:
        progress("Serving until interrupted. Give these flags to any other command:")
        sys.stdout.write(f"--base-url {endpoint.base_url} --model {endpoint.model}\n")
        sys.stdout.flush()
        client = ChatClient(endpoint)
        while True:
            time.sleep(_WATCH_SECONDS)
            client.require_reachable()
