"""What a kind of suite gives the runner, and what it gets from it."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from lads._api.settings import Settings
from lads._api.wiring import Asking
from lads._bench.arms import Arm
from lads._bench.records import Score
from lads._clients.kube_tools import Kubectl
from lads._values.errors import InputError
from lads._values.runtime import Progress


class UsageError(InputError):
    """No task of a suite can run with these flags, so the run stops."""


@dataclass
class Stopwatch:
    seconds: float = 0.0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds += time.monotonic() - started


@dataclass(frozen=True)
class Setup:
    """One try at one task. The arm is already applied to `settings` and `asking`.

    The runner counts tokens and keeps the prompts of whatever goes through `asking`. The task runs the `stopwatch`
    round the agent's work, and not round the judge's. `judge` is the cluster of --judge, if one was named.
    """

    settings: Settings
    asking: Asking
    arm: Arm
    judge: Kubectl | None
    reports: Mapping[str, Mapping[str, str]]
    progress: Progress
    stopwatch: Stopwatch = field(default_factory=Stopwatch)


class Task(Protocol):
    """One case of a suite. Several threads may try it at once."""

    @property
    def name(self) -> str: ...

    @property
    def group(self) -> str: ...

    @property
    def expect(self) -> str:
        """`abstain`, `healthy`, or any other word for a task that wants an answer, such as `fix`."""

    def takes(self, arm: Arm) -> bool:
        """Whether the arm means anything for this task. One that does not is passed over, and not counted."""

    def attempt(self, setup: Setup) -> Score:
        """Runs the agent, and judges its answer. Any exception but a UsageError is logged as an `error`."""
