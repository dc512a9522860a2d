"""At a terminal, a person has the last word on a result that is no fix: accept it, say more and go on, or quit."""

import sys
from dataclasses import replace

from lads._api.fix import Decision
from lads._cli import terminal
from lads._cli.rendering import print_outcome, print_result
from lads._values.results import Result


class Steering:
    def __init__(self, *, has_model: bool) -> None:
        self._has_model = has_model
        self._shown: Result | None = None

    def __call__(self, result: Result) -> Decision:
        self.show(result)
        if result.files:
            choice = _asked("[a]ccept and write it, [r]efuse it and go on, or [Q]uit? ").lower()
            if choice in ("r", "refuse"):
                return Decision(hint=_asked("Why? ") or "it is not right")
            return Decision(accept=choice in ("a", "accept"))
        return Decision(hint=_asked("Add what you know and go on, or press Enter to quit: ") if self._has_model else "")

    def show(self, result: Result) -> None:
        """What was shown for the question is not shown again."""
        if self._shown != replace(result, written=False):
            print_result(result, terminal.console())
        elif result.written:
            print_outcome(result, terminal.console())
        self._shown = result


def _asked(question: str) -> str:
    sys.stderr.write(f"\n{question}")
    sys.stderr.flush()
    return sys.stdin.readline().strip()
