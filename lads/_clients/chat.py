"""One client for every model. It finds out what a server takes, so that callers ask all models in the same way."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, Protocol

from lads._clients.model_server import (
    ContextOverflowError,
    ModelEndpoint,
    ModelServer,
    RefusedError,
    UnauthorizedError,
    portable_schema,
    retrying,
    strict_schema,
    without_nulls,
)
from lads._values.errors import InputError, ServiceError, TemporaryError
from lads._values.objects import FieldPath, Json, lookup
from lads._values.runtime import Deadline

DEFAULT_CONTEXT_TOKENS = 4096
"""Assumed of a small model whose server does not tell: the least that Ollama gives a model."""

HOSTED_CONTEXT_TOKENS = 128_000
ANSWER_SECONDS = 1800.0

_LARGEST_SMALL_WINDOW = 8192
_FEWEST_LARGE_WEIGHTS = 7e9
_ROOM_TO_THINK, _MOST_ROOM_TO_THINK = 8000, 28_000
_CHARACTERS_A_TOKEN, _MOST_CHARACTERS_A_TOKEN = 3, 6
_WINDOW_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_NO_THINKING: Json = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
_OUT_OF_ROOM = re.compile(r"limit was reached|could not finish|higher max_", re.I)
_ABOUT_ROOM = re.compile(r"max(imum)?[_ ]?(completion|output|new)?[_ ]?tokens", re.I)
_ABOUT_FORM = re.compile(r"schema|response_format|grammar|structured|\btool|function", re.I)

Form = Literal["schema", "strict", "tool", "words"]
"""How a schema is sent: as it is, in OpenAI's strict form, as a tool that must be called, or only in the prompt."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Reply:
    """A count that the server does not report is 0."""

    text: str
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    cut_off: bool = False


class Chat(Protocol):
    """What the loop needs of a model. A benchmark puts its cache of replies behind this."""

    @property
    def model(self) -> str: ...

    @property
    def context_tokens(self) -> int: ...

    @property
    def is_large(self) -> bool:
        """Whether it can use a long brief, and may think before it answers."""

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply: ...


@dataclass(frozen=True)
class ChatRequest:
    model: str
    messages: Sequence[Message] = ()
    schema: Json | None = None
    form: Form = "schema"
    max_tokens: int = 1
    limit: str = "max_tokens"
    options: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Dialect:
    """What a server has been found to take. The first of `forms` is in use."""

    forms: tuple[Form, ...]
    thinking_tokens: int
    refused: frozenset[str] = frozenset()
    limit: str = "max_tokens"
    ignores_schemas: bool = False
    takes_system: bool = True


@dataclass(frozen=True)
class _Facts:
    """What a server tells of its model."""

    window: int = 0
    weights: int = 0
    runtime: Literal["llama.cpp", "ollama"] | None = None


class ChatClient:
    """Holds no connection, so it needs no closing and threads may share it. `deadline` limits its look-ups."""

    def __init__(self, endpoint: ModelEndpoint, deadline: Deadline | None = None) -> None:
        self._endpoint, self._deadline = endpoint, deadline or Deadline()
        self._server = ModelServer(endpoint)

    def served_models(self) -> list[str]:
        """A provider is not asked, and only what it needs on this machine is checked."""
        if self._server.provider:
            self._find_facts()
            return [self.model]
        listing = retrying(lambda: self._server.call("models", self._deadline), self._deadline)
        return [str(entry["id"]) for entry in _entries(listing, "data") if "id" in entry]

    def require_reachable(self) -> None:
        """Not every server lists its models, so any answer will do but a refusal of the key."""
        try:
            self.served_models()
        except (TemporaryError, UnauthorizedError):
            raise
        except ServiceError:
            return

    @cached_property
    def model(self) -> str:
        if self._endpoint.model:
            return ":".join(filter(None, (self._endpoint.provider, self._endpoint.model)))
        names = self.served_models()
        if not names:
            raise ServiceError(f"{self._server.name} lists no model. Load one there, or name one with --model")
        if len(names) > 1:
            raise InputError(f"{self._server.name} has several models. Name one with --model: {', '.join(names[:12])}")
        return names[0]

    @property
    def context_tokens(self) -> int:
        return self._window or (HOSTED_CONTEXT_TOKENS if self.is_large else DEFAULT_CONTEXT_TOKENS)

    @cached_property
    def is_large(self) -> bool:
        if self._endpoint.profile:
            return self._endpoint.profile == "large"
        if 0 < self._facts.weights < _FEWEST_LARGE_WEIGHTS:
            return False
        return self._window > _LARGEST_SMALL_WINDOW if self._window else not self._facts.runtime

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        """`max_tokens` is for the answer, without thoughts. The caller checks that the answer keeps to `schema`."""
        from lads._clients import providers

        if self._window and _length(messages) > self._window * _MOST_CHARACTERS_A_TOKEN:
            raise self._server.overflow(f"it holds {self._window} tokens")
        dialect, spent, tried = self._dialect, Reply(""), set[Dialect]()
        refusal: ServiceError | None = None
        while True:
            tried.add(dialect)
            request = self._request(dialect, messages, schema, max_tokens, temperature)
            try:
                reply = retrying(partial(providers.send, self._server, request, deadline, ANSWER_SECONDS), deadline)
            except (RefusedError, ContextOverflowError) as error:
                other = _mended(dialect, request, error, max_tokens)
                if other is None and isinstance(error, RefusedError):
                    refusal, other = refusal or error, _plainer(dialect, request)
                if other is None or other in tried:
                    raise refusal or error from None
                dialect = other
                continue
            spent = _sum(spent, replace(reply, text=_without_thoughts(reply.text)))
            roomier = _roomier(dialect)
            if spent.cut_off and len(spent.text) < max_tokens and roomier not in tried:  # thoughts took the room
                if self._room(roomier, messages, max_tokens) > request.max_tokens:
                    dialect = roomier
                    continue
            elif request.schema and request.form == "tool" and not spent.cut_off and "{" not in spent.text:
                dialect = replace(dialect, forms=("words",))
                continue
            break
        self._require_whole_prompt(reply)
        if schema is not None and not spent.cut_off:
            text, is_kept = _read(spent.text, schema)
            spent, dialect = replace(spent, text=text), dialect if is_kept else replace(dialect, ignores_schemas=True)
        self._dialect = dialect
        return spent

    def _request(
        self, dialect: Dialect, messages: Sequence[Message], schema: Json | None, max_tokens: int, temperature: float
    ) -> ChatRequest:
        form, options = dialect.forms[0], {"temperature": temperature}
        if not self._server.provider:
            options |= ({} if temperature else {"seed": 0}) | ({} if self.is_large else _NO_THINKING)
        if schema is not None and (form == "words" or dialect.ignores_schemas):
            spelled = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
            words = f"{messages[-1].content}\n\nAnswer with one JSON object that keeps to this schema: {spelled}"
            messages = [*messages[:-1], replace(messages[-1], content=words)]
        if not dialect.takes_system and len(messages) > 1 and messages[0].role == "system":
            messages = [Message("user", f"{messages[0].content}\n\n{messages[1].content}"), *messages[2:]]
        if schema is None or form == "words":
            schema = None
        elif form == "strict":
            schema = strict_schema(schema)
        else:
            schema = portable_schema(schema, lengths=bool(self._facts.runtime))
        taken = {name: value for name, value in options.items() if name not in dialect.refused}
        room = self._room(dialect, messages, max_tokens)
        return ChatRequest(self._endpoint.model or self.model, messages, schema, form, room, dialect.limit, taken)

    def _room(self, dialect: Dialect, messages: Sequence[Message], max_tokens: int) -> int:
        free = self.context_tokens - _length(messages) // _CHARACTERS_A_TOKEN
        return max(max_tokens, min(max_tokens + dialect.thinking_tokens, free))

    def _require_whole_prompt(self, reply: Reply) -> None:
        """Ollama cuts a long prompt down to its window, and answers as if nothing had happened."""
        if self._facts.runtime == "ollama" and not self._facts.window:
            self._facts = self._find_facts()  # it tells only of a model that a request has made it load
        if self._facts.window and reply.prompt_tokens >= self._facts.window:
            raise self._server.overflow(f"it was cut to {self._facts.window} tokens")

    @cached_property
    def _dialect(self) -> Dialect:
        forms: tuple[Form, ...] = ("schema", "strict", "tool", "words")
        if self._server.provider:
            forms = ("strict" if self._server.provider in ("openai", "azure") else "schema", "tool", "words")
        return Dialect(forms, _ROOM_TO_THINK if self.is_large else 0)

    @property
    def _window(self) -> int:
        return self._endpoint.context_tokens or self._facts.window

    @cached_property
    def _facts(self) -> _Facts:
        return self._find_facts()

    def _find_facts(self) -> _Facts:
        if self._server.provider:
            from lads._clients import providers

            return _Facts(providers.known_window(self._server, str(self._endpoint.model)) or 0)
        names, peek = (self.model, f"{self.model}:latest"), self._server.peek
        listed = _entries(peek("models", self._deadline), "data")
        entry = next((entry for entry in listed if entry.get("id") in names), {})
        if window := max(_count(entry, (key,)) for key in _WINDOW_KEYS):
            return _Facts(window)
        if window := _count(peek("/props", self._deadline), ("default_generation_settings", "n_ctx")):
            return _Facts(window, _count(entry, ("meta", "n_params")), "llama.cpp")
        if isinstance(lookup(loaded := peek("/api/ps", self._deadline), ("models",)), list):
            entry = next((entry for entry in _entries(loaded, "models") if entry.get("name") in names), {})
            size = re.fullmatch(r"(\d+\.?\d*)([MB])", str(lookup(entry, ("details", "parameter_size"))))
            weights = float(size[1]) * (1e9 if size[2] == "B" else 1e6) if size else 0
            return _Facts(_count(entry, ("context_length",)), int(weights), "ollama")
        return _Facts()


def _mended(dialect: Dialect, request: ChatRequest, error: ServiceError, answer_tokens: int) -> Dialect | None:
    """The dialect without what the server's complaint names."""
    said = str(error).partition(": ")[2]  # less the server's address
    if _OUT_OF_ROOM.search(said):
        return _roomier(dialect)
    if isinstance(error, RefusedError):
        if "max_completion_tokens" in said and dialect.limit == "max_tokens":
            return replace(dialect, limit="max_completion_tokens")
        if named := {name for name in request.options if re.search(rf"\b{name}\b", said, re.I)}:
            return replace(dialect, refused=dialect.refused | named)
        if request.schema is not None and _ABOUT_FORM.search(said):
            return replace(dialect, forms=dialect.forms[1:])
        if dialect.takes_system and re.search(r"\bsystem\b|developer instruction|roles must alternate", said, re.I):
            return replace(dialect, takes_system=False)
    extra = request.max_tokens - answer_tokens
    if extra and (isinstance(error, ContextOverflowError) or _ABOUT_ROOM.search(said)):
        return replace(dialect, thinking_tokens=extra // 2 if extra > _ROOM_TO_THINK // 2 else 0)
    return None


def _plainer(dialect: Dialect, request: ChatRequest) -> Dialect | None:
    """For a complaint that names nothing: first no option, then no schema."""
    if request.options:
        return replace(dialect, refused=dialect.refused.union(request.options))
    return None if request.schema is None else replace(dialect, forms=("words",))


def _roomier(dialect: Dialect) -> Dialect:
    room = _ROOM_TO_THINK if dialect.thinking_tokens < _ROOM_TO_THINK else _MOST_ROOM_TO_THINK
    return replace(dialect, thinking_tokens=room)


def _read(text: str, schema: Json) -> tuple[str, bool]:
    """The answer without the nulls that stand for absent properties, and whether the server kept to its shape."""
    import jsonschema

    try:
        sent = json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{"), 0))[0]
        answer = without_nulls(sent, schema)
    except (ValueError, RecursionError):
        return text, False
    is_kept = jsonschema.Draft202012Validator(portable_schema(schema, lengths=False)).is_valid(answer)
    return text if answer == sent else json.dumps(answer, ensure_ascii=False), is_kept


def _without_thoughts(text: str) -> str:
    """Some templates open the thought themselves, so only its end is sure to be in the reply."""
    text = text.strip()
    if not text.startswith("{") and (text.startswith("<think>") or "</think>" in text):
        return text.partition("</think>")[2].strip()
    return text


def _sum(earlier: Reply, reply: Reply) -> Reply:
    counts = ("prompt_tokens", "cached_tokens", "completion_tokens")
    return replace(reply, **{name: getattr(earlier, name) + getattr(reply, name) for name in counts})


def _length(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)


def _entries(answer: Any, key: str) -> list[Json]:
    found = lookup(answer, (key,))
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _count(answer: Any, path: FieldPath) -> int:
    found = lookup(answer, path)
    return found if isinstance(found, int) and found > 0 else 0
