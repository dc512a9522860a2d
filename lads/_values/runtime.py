"""What a run is given: whom to tell of its progress, how long it may take, and which techniques it uses."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from lads._values.errors import OutOfTimeError

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The progress of a caller that wants none."""


@dataclass(frozen=True)
class Deadline:
    ends: float = math.inf

    @classmethod
    def after(cls, seconds: float | None) -> Self:
        return cls(math.inf if seconds is None else time.monotonic() + seconds)

    def left(self, at_most: float) -> float:
        """Seconds that the next wait may take."""
        remaining = self.ends - time.monotonic()
        if remaining <= 0:
            raise OutOfTimeError("the time limit has passed")
        return min(remaining, at_most)


@dataclass(frozen=True)
class Techniques:
    """The parts of the method that can be switched off, so that a benchmark can tell what each is worth."""

    docs: bool = True
    shots: bool = True
    reasoning: bool = True
    """Whether the model states the cause before it edits."""
    feedback: bool = True
    """Whether a retry is told why the last edit was rejected."""
    probing: bool = True
    neighbours: bool = True
    """Whether the model sees objects of the repository other than the one that fails."""
