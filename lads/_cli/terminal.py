"""Results go to standard output and all else to standard error. Nothing printed is ever read as markup."""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lads._values.results import Attempt, Cause, Result

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {
    **dict.fromkeys(("fixed", "healthy", "passed", "ok", "accepted"), "green"),
    **dict.fromkeys(("suggested", "abstained", "not-run", "later", "not accepted"), "yellow"),
    **dict.fromkeys(("unresolved", "failed", "broken"), "red"),
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_REASON_TITLES = {"fixed": "Confirmed", "healthy": "No fault", "suggested": "Not confirmed"}
_HOW_TO_WRITE = {"fixed": "add --write.", "suggested": "if you agree, add --accept."}


def printable(text: str) -> str:
    """A manifest or a model could otherwise send escape codes to the terminal."""
    return _CONTROL.sub("", text)


class Printer:
    """Lines and tables for people. Rich is slow to import, so it is loaded on first use."""

    def __init__(self, console: "Console | None" = None, *, errors: bool = False) -> None:
        from rich.console import Console

        stream = sys.stderr if errors else sys.stdout
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a result is not lost over a character that the terminal lacks
        self._console = console or Console(file=stream, width=None if stream.isatty() else 200)

    def line(self, text: str = "", style: str = "", then: str = "") -> None:
        """The style is not applied to `then`."""
        from rich.text import Text

        self._console.print(Text.assemble((printable(text), style), printable(then)), soft_wrap=True)

    def table(self, rows: Iterable[Sequence[str]], title: str = "") -> None:
        """With no rows, not even the title is printed."""
        from rich.padding import Padding
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 2))
        for row in rows:
            while len(grid.columns) < len(row):
                grid.add_column(overflow="fold", no_wrap=len(grid.columns) < len(row) - 1)
            grid.add_row(*(Text(printable(cell), style=_COLOURS.get(cell, "")) for cell in row))
        if grid.rows:
            if title:
                self.line(title, "bold")
            self._console.print(Padding(grid, (0, 0, 0, 2), expand=False))


def print_json(document: Any) -> None:
    sys.stdout.write(f"{json.dumps(document, indent=2)}\n")


def print_bytes(text: str) -> None:
    """For a file or a diff, whose bytes must not depend on the terminal."""
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def progress(message: str) -> None:
    Printer(errors=True).line(_redacted(message), "dim")


def error(message: str) -> None:
    verbatim(f"lads: {_redacted(message)}")


def verbatim(text: str) -> None:
    """For what is redacted already, and must be shown exactly."""
    sys.stderr.write(f"{printable(text)}\n")


def ask(question: str) -> str:
    """The line that was typed, with its line end. It is empty if nobody is there."""
    sys.stderr.write(question)
    sys.stderr.flush()
    return sys.stdin.readline() if sys.stdin else ""


def take_over_warnings() -> None:
    """What a library warns of or logs would otherwise go straight to standard error, and may quote a manifest."""
    import logging
    import warnings

    class Redacting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            progress(record.getMessage())

    logging.lastResort = Redacting(logging.WARNING)
    warnings.showwarning = lambda message, category, *_, **__: progress(f"{category.__name__}: {message}")


def _redacted(text: str) -> str:
    from lads._evidence.redaction.redactor import running_redactor

    return running_redactor().redact(text)


def print_result(result: Result, out: Printer) -> None:
    for cause in result.findings:
        _print_cause(cause, out)
    for line in printable(result.redacted_diff).splitlines():
        out.line(line, "bold" if line.startswith(("+++ ", "--- ", "diff ")) else _DIFF_COLOURS.get(line[:1], ""))
    if result.patch and not result.applied:
        out.line("\nPatch\n", "bold", result.patch.rstrip())
    out.table(
        ((each.name, each.status, each.detail) for each in result.checks), "\nChecks" if result.diff else "Checks"
    )
    probes = ((each.before, each.after, f"{each.probe}\n{each.detail}".strip()) for each in result.probes)
    out.table(probes, "\nProbes, before and after")
    out.table(map(_attempt_row, result.attempts), "\nAttempts")
    out.table(((citation,) for citation in result.citations), "\nThe model read")
    for note in result.notes:
        out.line(f"\n{note}")
    print_outcome(result, out)


def print_outcome(result: Result, out: Printer) -> None:
    facts = [f"proof: {result.proof}", f"risk: {result.risk}"] if result.diff else []
    facts += [f"model calls: {result.usage.model_calls}"] if result.usage.model_calls else []
    facts.append(f"{result.usage.seconds:g} s")
    action = ""
    if result.written:
        action = f" Wrote {', '.join(result.files)}."
    elif result.applied:
        action = " The cluster was changed, and no file was."
    elif result.patch and result.outcome == "fixed":
        action = " Nothing was changed: run what --output patch prints, or add --apply CONTEXT."
    elif not result.patch and result.outcome in _HOW_TO_WRITE:
        action = f" Nothing was written: {_HOW_TO_WRITE[result.outcome]}"
    out.line(f"\n{result.outcome}", f"bold {_COLOURS[result.outcome]}", f" ({', '.join(facts)}).{action}")


def _print_cause(cause: Cause, out: Printer) -> None:
    out.line(cause.target, "bold", f": {cause.summary}")
    rows = [("Fault", " at ".join(filter(None, (cause.fault, cause.location))))]
    rows += [("" if index else "Evidence", line) for index, line in enumerate(cause.evidence)]
    if cause.origin not in cause.evidence and not cause.summary.endswith(cause.origin):
        rows.append(("Why", cause.origin))
    rows.append((_REASON_TITLES.get(cause.outcome, "No edit"), cause.reason))
    out.table([*rows, *(("Next", step) for step in cause.next_steps)])
    out.line()


def _attempt_row(attempt: Attempt) -> tuple[str, ...]:
    from lads._values.edits import in_words

    lines = [*map(in_words, attempt.edits), *([] if attempt.accepted else [attempt.feedback])]
    return attempt.decided_by, "accepted" if attempt.accepted else "not accepted", "\n".join(lines)
