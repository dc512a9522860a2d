"""Results go to standard output and all else to standard error. Nothing printed is ever read as markup."""

import io
import json
import re
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A manifest or a model could otherwise send escape codes to the terminal."""
    return _CONTROL.sub("", text)


def console(*, errors: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if errors else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")  # a result is not lost over a character that the terminal lacks
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 200)


def _redacted(text: str) -> str:
    from lads._evidence.redaction.redactor import running_redactor

    return printable(running_redactor().redact(text))


def progress(message: str) -> None:
    console(errors=True).print(_redacted(message), style="dim", soft_wrap=True)


def error(message: str) -> None:
    sys.stderr.write(f"lads: {_redacted(message)}\n")


def take_over_warnings() -> None:
    """What a library warns of or logs would otherwise go straight to standard error, and may quote a manifest."""
    import logging
    import warnings

    class Redacting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            progress(record.getMessage())

    logging.lastResort = Redacting(logging.WARNING)
    warnings.showwarning = lambda message, category, *_, **__: progress(f"{category.__name__}: {message}")


def verbatim(text: str) -> None:
    """For what is redacted already, and must be shown exactly."""
    sys.stderr.write(f"{printable(text)}\n")


def print_json(document: Any) -> None:
    sys.stdout.write(f"{json.dumps(document, indent=2)}\n")
