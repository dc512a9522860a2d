"""`lads model`."""

import os
import socket
import sys
import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from lads._cli import options, terminal
from lads._values.errors import InputError

if TYPE_CHECKING:
    from lads._api.settings import Settings

app = Typer(help="Keep a model up for many runs.", no_args_is_help=True)

_LOOPBACK = ("127.0.0.1", "localhost")
_WATCH_SECONDS = 5


class Runtime(StrEnum):
    AUTO = "auto"
    VLLM = "vllm"
    EMBEDDED = "embedded"


@app.command()
def serve(
    more: Annotated[list[str] | None, Argument(metavar="[-- VLLM-FLAGS]", help="Passed to `vllm serve`.")] = None,
    model: options.Model = None,
    runtime: Annotated[Runtime, Option(case_sensitive=False, help="auto is vLLM where there is a GPU.")] = Runtime.AUTO,
    host: Annotated[str, Option(help="Any other address needs vLLM, and a key in LADS_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Serve a model until interrupted: with vLLM on a GPU, and with the embedded runtime elsewhere."""
    from lads._api.settings import load_settings
    from lads._clients.programs import has_gpu

    settings = load_settings(config, model=model, offline=offline)
    is_vllm = runtime is Runtime.VLLM or (runtime is Runtime.AUTO and has_gpu())
    if host not in _LOOPBACK and not (is_vllm and settings.api_key):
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
    terminal.progress(f"Starting vLLM. Once it is up, use --base-url http://{host}:{port}/v1 --model {name}")
    os.execve(argv[0], argv, environment)


def _serve_embedded(settings: "Settings", port: int) -> None:
    from lads._api.wiring import cache_of, shared_model
    from lads._clients.chat import ChatClient

    with shared_model(settings, cache_of(settings, terminal.progress), port) as endpoint:
        terminal.progress("Serving until interrupted. Give these flags to any other command:")
        sys.stdout.write(f"--base-url {endpoint.base_url} --model {endpoint.model}\n")
        sys.stdout.flush()
        client = ChatClient(endpoint)
        while True:
            time.sleep(_WATCH_SECONDS)
            client.require_reachable()
