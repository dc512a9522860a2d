"""One call at a time, on the main thread, so that the protocol stays awake and a call always gets to clean up."""

import asyncio
import contextlib
import itertools
import math
import queue
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from lads._values.runtime import Deadline, Progress, silent

_HEARTBEAT_SECONDS = 10


@dataclass
class _Call:
    work: Callable[[], Any]
    progress: Progress = silent
    result: Future[Any] = field(default_factory=Future)
    is_cancelled: bool = False


class Calls:
    """To cancel a call is to let its deadline pass. It stops at its next wait, and removes its scratch namespaces."""

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._current = _Call(lambda: None)
        self._limit = Deadline()
        self._is_stopping = False
        self.deadline: Deadline = _Moving(self._ends)

    def _ends(self) -> float:
        return -math.inf if self._is_stopping or self._current.is_cancelled else self._limit.ends

    def limit(self, seconds: float | None) -> None:
        self._limit = Deadline.after(seconds)

    def progress(self, message: str) -> None:
        self._current.progress(message)

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._is_stopping = True
        self._waiting.put(None)

    def work(self) -> None:
        while (call := self._waiting.get()) and not self._is_stopping:
            if call.result.set_running_or_notify_cancel():
                self._current = call
                try:
                    call.result.set_result(call.work())
                except Exception as error:
                    call.result.set_exception(error)

    async def ask(self, work: Callable[[], Any], report: Callable[[float, None, str], Awaitable[None]]) -> Any:
        loop, messages = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def tell(message: str | None) -> None:
            with contextlib.suppress(RuntimeError):  # the client has gone, and the loop with it
                loop.call_soon_threadsafe(messages.put_nowait, message)

        call, last = _Call(work, tell), "Working"
        call.result.add_done_callback(lambda _: tell(None))
        self._waiting.put(call)
        try:
            for count in itertools.count(1):
                # A client gives up on a call that is silent for long, so the last message is said again.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        if (message := await messages.get()) is None:
                            break
                        last = message
                await report(count, None, last)
            return call.result.result()
        finally:
            call.is_cancelled = True
            call.result.cancel()


class _Moving(Deadline):
    """An incident stays open over many calls, and its deadline is that of the call under way."""

    def __init__(self, ends: Callable[[], float]) -> None:
        self._ends = ends

    @property
    def ends(self) -> float:
        return self._ends()
