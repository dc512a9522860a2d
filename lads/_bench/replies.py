"""One model kept for many tasks, behind a cache of its replies, and a meter for each task."""

import contextlib
import hashlib
import json
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from lads._bench.records import Exchange
from lads._bench.tasks import Stopwatch
from lads._clients.chat import Chat, Message, Reply
from lads._values.errors import LadsError
from lads._values.objects import Json
from lads._values.runtime import Deadline


class SharedModel:
    """Started by the first task that needs it. `failure` is why it could not be, which no later task would change."""

    def __init__(self, connect: Callable[[], Chat], place: str, replies: Path | None) -> None:
        self._connect, self._starting = connect, threading.Lock()
        self._chat: Chat | None = None
        self.place, self.replies = place, replies
        self.failure: LadsError | None = None
        # The embedded model answers one request at a time. Queueing here keeps the wait out of a task's seconds.
        self.turns = threading.Semaphore(1 if place == "embedded" else 10_000)

    def chat(self) -> Chat:
        with self._starting:
            if self.failure:
                raise self.failure
            try:
                self._chat = self._chat or self._connect()
            except LadsError as error:
                self.failure = error
                raise
            return self._chat


class MeteredChat:
    """One task's use of the model. `waiting` is the time that it spent on the model's start, or in its queue."""

    def __init__(self, shared: SharedModel) -> None:
        self.shared = shared
        self.exchanges: list[Exchange] = []
        self.waiting = Stopwatch()

    @property
    def _chat(self) -> Chat:
        with self.waiting.running():
            return self.shared.chat()

    @property
    def model(self) -> str:
        return self._chat.model

    @property
    def context_tokens(self) -> int:
        return self._chat.context_tokens

    @property
    def is_large(self) -> bool:
        return self._chat.is_large

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        request = [self.shared.place, self.model, list(map(asdict, messages)), schema, max_tokens, temperature]
        name = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        file = self.shared.replies / f"{name}.json" if self.shared.replies else None
        reply = stored = _load(file)
        if reply is None:
            with contextlib.ExitStack() as turn:
                with self.waiting.running():
                    turn.enter_context(self.shared.turns)
                reply = self._chat.ask(messages, schema, max_tokens, deadline, temperature)
            _store(file, reply)
        self.exchanges.append(
            Exchange(
                prompt="\n".join(f"--- {message.role}\n{message.content}" for message in messages),
                reply=reply.text,
                prompt_tokens=reply.prompt_tokens,
                cached_tokens=reply.cached_tokens,
                completion_tokens=reply.completion_tokens,
                replayed=stored is not None,
            )
        )
        return reply


def _load(file: Path | None) -> Reply | None:
    try:
        return Reply(**json.loads(file.read_bytes())) if file else None
    except (OSError, ValueError, TypeError):
        return None


def _store(file: Path | None, reply: Reply) -> None:
    if file:
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as part:
            json.dump(asdict(reply), part)
        Path(part.name).replace(file)
