"""--apply and --yes. Neither is a setting: nothing but the command line may let lads change a cluster."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lads._cli import terminal

if TYPE_CHECKING:
    from lads._values.edits import ObjectChange

Yes = Annotated[bool, Option("--yes", "-y", help="With --apply, do not ask before each change.")]


def is_at_a_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def agreed(heading: str, yes: bool, changes: Sequence["ObjectChange"]) -> bool:
    terminal.verbatim(f"\n{heading}")
    for change in changes:
        place = f" in {change.ref.namespace}" if change.ref.namespace else ""
        terminal.verbatim("\n    ".join((f"  {change.ref}{place}", *change.lines)))
    if yes:
        return True
    sys.stderr.write("Go ahead? [y/N] ")
    sys.stderr.flush()
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        terminal.verbatim("\nNobody answered. Where nobody can, give --yes.")
    return answer.strip().lower() in ("y", "yes")
