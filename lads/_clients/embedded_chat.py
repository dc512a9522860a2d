"""Asking the embedded model. On a CPU each token costs time, so none is read twice or spent on layout."""

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lads._clients.cache import Cache
from lads._clients.chat import ANSWER_SECONDS, ChatClient, ChatRequest, Dialect, Message, Reply
from lads._clients.llama_server import ON_ONE_LINE, PREFIXES, SECONDS_BETWEEN_REPORTS, forget_old
from lads._clients.model_server import ModelEndpoint
from lads._values.errors import ServiceError
from lads._values.objects import Json, lookup
from lads._values.runtime import Deadline

_MARK = "\u2042"


class EmbeddedChat(ChatClient):
    def __init__(self, endpoint: ModelEndpoint, cache: Cache) -> None:
        super().__init__(endpoint)
        self._cache, self._is_fresh = cache, endpoint.build is not None

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        with self._reporting():
            if self._is_fresh and messages[0].role == "system":
                with contextlib.suppress(ServiceError, OSError):  # it only saves time
                    self._recall(messages[0].content, deadline)
            self._is_fresh = False
            return super().ask(messages, schema, max_tokens, deadline, temperature)

    def _request(
        self, dialect: Dialect, messages: Sequence[Message], schema: Json | None, max_tokens: int, temperature: float
    ) -> ChatRequest:
        """Left to itself, the server allows indentation and a code fence, and then hides the fence from its cache."""
        request = super()._request(dialect, messages, schema, max_tokens, temperature)
        if (
            request.schema is None
            or request.form != "schema"
            or "grammar" in dialect.refused
            or dialect.ignores_schemas
        ):
            return request
        grammar = f"%llguidance {{}}\nstart: %json {json.dumps(request.schema | {'x-guidance': ON_ONE_LINE})}"
        return replace(request, schema=None, options=request.options | {"grammar": grammar})

    def _recall(self, instructions: str, deadline: Deadline) -> None:
        """The instructions open every run's prompt, so the model's state after them is kept on disk."""

        def call(route: str, **body: Any) -> Any:
            return self._server.call(route, deadline, ANSWER_SECONDS, body)

        turns = [{"role": "system", "content": instructions}, {"role": "user", "content": _MARK}]
        prefix = call("/apply-template", messages=turns)["prompt"].rpartition(_MARK)[0]
        file = self._cache.folder(PREFIXES) / hashlib.sha256(f"{self._endpoint.build}{prefix}".encode()).hexdigest()
        if file.exists():
            with contextlib.suppress(ServiceError):  # a damaged one is made again
                call("/slots/0?action=restore", filename=file.name)
                file.touch()
                return
        call("/completion", prompt=prefix, n_predict=0)
        part = file.with_suffix(f".{os.getpid()}")
        call("/slots/0?action=save", filename=part.name)
        part.replace(file)
        forget_old(file.parent)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        done = threading.Event()

        def report() -> None:
            said = ""
            while not done.wait(SECONDS_BETWEEN_REPORTS):
                with contextlib.suppress(ServiceError):
                    slot = lookup(self._server.call("/slots", Deadline(), ANSWER_SECONDS), (0,))
                    if not done.is_set() and slot["is_processing"] and said != (said := _activity(slot)):
                        self._cache.progress(said)

        threading.Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _activity(slot: Json) -> str:
    if written := lookup(slot, ("next_token", 0, "n_decoded")):
        return f"The model is writing: {written} tokens so far"
    read = slot.get("n_prompt_tokens_processed")
    return f"The model is reading: {read} tokens so far" if read else "The model is reading"
