"""The `lads` command: its subcommands, and how it ends.

A command imports what does its work only once it runs, so that `lads --help` stays quick.
"""

import signal
import sys
import threading
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option, Typer

from lads._cli import bench, check, fix, generate, knowledge, options, servers, terminal
from lads._values.errors import LadsError, ServiceError

app = Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for command in (fix.fix, generate.generate, check.check, check.scan, fix.pr, servers.serve, servers.mcp, fix.undo):
    app.command()(command)
model = Typer(help="Keep a model up for many runs.", no_args_is_help=True)
model.command("serve")(servers.serve_model)
for name, group in {"bench": bench.app, "knowledge": knowledge.docs, "shots": knowledge.shots, "model": model}.items():
    app.add_typer(group, name=name)


@app.command()
@options.with_flags("model", "base_url", "ca_file", "trial", "kubeconfig", "offline")
def doctor(flags: options.Flags, output: options.Output = "text", live: options.Live = None) -> None:
    """Say what is installed, what is reachable, and how to mend the rest."""
    from lads._api.doctor import examine

    parts = list(examine(flags.settings(), live))
    if output == "json":
        terminal.print_json({"schema": 1, "parts": [asdict(part) for part in parts]})
    else:
        terminal.Printer().table((part.name, part.status, part.detail) for part in parts)
    raise Exit(ServiceError.exit_code if any(part.status == "broken" for part in parts) else 0)


@app.command(hidden=True)
def aiopslab() -> None:
    """The other end of lads.aiopslab.Agent."""
    from lads._api.aiopslab import serve

    serve(sys.stdin.buffer, sys.stdout.buffer)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        sys.stdout.write(f"lads {version('lads')}\n")
        raise Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn a Kubernetes incident into a minimal YAML fix, and prove it on a cluster."""
    import stamina

    stamina.instrumentation.set_on_retry_hooks([])
    terminal.take_over_warnings()


def _report_crash(error: BaseException | None) -> None:
    from lads._evidence.redaction.redactor import crash_report

    if error and not isinstance(error, SystemExit):
        terminal.verbatim(crash_report(error))
        terminal.error("this is a bug in lads. Please report it with the lines above.")


def run() -> None:
    threading.excepthook = lambda crash: _report_crash(crash.exc_value)
    # Leaving by an exception lets scratch namespaces and servers be cleaned up on the way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        app(prog_name="lads")
    except (LadsError, OSError) as error:
        terminal.error(str(error))
        sys.exit(error.exit_code if isinstance(error, LadsError) else ServiceError.exit_code)
    except Exception as error:
        _report_crash(error)
        sys.exit(ServiceError.exit_code)
