"""Writes that somebody else's shell makes, as AIOpsLab's `exec_shell` does."""

import base64
import re
from collections.abc import Callable, Sequence

from lads._deliver.apply.commands import arguments, as_text, left_out, phase_check
from lads._deliver.apply.fields import DeclinedError
from lads._deliver.apply.planning import undo_order
from lads._values.edits import ObjectChange
from lads._values.errors import EditError, ServiceError

_PLAIN = re.compile(r"[\w.:/=-]+", re.ASCII)
_DONE = "lads-done"


class ShellWriter:
    """`shell` runs a command and returns its output.

    A command passes through a parser with its own idea of quoting before any shell sees it. So it holds no quote at
    all: every word is plain, and the patch travels in Base64.
    """

    def __init__(self, shell: Callable[[str], str]) -> None:
        self._shell = shell
        self._made: list[ObjectChange] = []

    def write(self, changes: Sequence[ObjectChange]) -> None:
        self._made = []
        if risky := [change.ref for change in changes if left_out(change) or phase_check(change)]:
            raise DeclinedError(f"{risky[0]} would be deleted, and it may hold data")
        for change in changes:
            refusal = self._kubectl(change)
            # A replacement that failed may have got as far as deleting.
            if not refusal or change.verb == "replace":
                self._made.append(change)
            if refusal:
                raise EditError(f"the API server refuses it: {refusal}")

    def roll_back(self) -> bool:
        made, self._made = self._made, []
        for index in undo_order(made):
            if refusal := self._kubectl(made[index].inverse):
                raise ServiceError(f"the change to {made[index].ref} could not be rolled back: {refusal}")
        return bool(made)

    def _kubectl(self, change: ObjectChange) -> str:
        """What went wrong, if anything did."""
        words = arguments(change, "--patch-file=/dev/stdin")
        if odd := [word for word in words if not _PLAIN.fullmatch(word)]:
            raise DeclinedError(f"{odd[0]!r} cannot be put into a command safely")
        encoded = base64.b64encode(as_text(change.patch).encode()).decode()
        # Of a command that fails, AIOpsLab returns only standard error. So none fails.
        output = self._shell(f"echo {encoded} | base64 -d | kubectl {' '.join(words)} 2>&1 && echo {_DONE} || true")
        return "" if _DONE in output.splitlines() else output.strip()[:300] or "kubectl failed"
