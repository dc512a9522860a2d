"""The `lads` command: its subcommands, and how it ends."""

import signal
import sys
import threading
from typing import Annotated

from typer import Exit, Option, Typer

from lads._cli import bench, check, doctor, fix, generate, knowledge, mcp, model, pr, scan, serve, shots, terminal, undo
from lads._values.errors import LadsError, ServiceError

app = Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for command in (
    fix.fix,
    generate.generate,
    check.check,
    scan.scan,
    pr.pr,
    serve.serve,
    mcp.mcp,
    undo.undo,
    doctor.doctor,
):
    app.command()(command)
for name, group in (("bench", bench), ("knowledge", knowledge), ("shots", shots), ("model", model)):
    app.add_typer(group.app, name=name)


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
