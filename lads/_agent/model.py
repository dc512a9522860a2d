"""The one door to the model, and its profile. All that passes is redacted, counted and, on request, shown."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from lads._clients.chat import Chat, Message
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.knowledge import Knowledge
from lads._values.edits import Shot
from lads._values.objects import Json, Location
from lads._values.results import Usage
from lads._values.runtime import Deadline, Progress, Techniques
from lads._verify.dependencies import Checks

if TYPE_CHECKING:
    from jinja2 import Environment

CHARACTERS_A_TOKEN = 3
"""YAML and logs take more tokens than prose does."""


@dataclass(frozen=True)
class Profile:
    """What a model is shown, and what it is trusted with. Sizes are in characters."""

    is_large: bool
    brief: int
    observation: int
    """One tool's result, or the feedback on one edit."""
    answer_tokens: int
    looks: int
    """Turns that it may spend on tools."""
    edit_form: Literal["search", "line"]


# On a CPU every token of the prompt is paid for in seconds.
SMALL = Profile(is_large=False, brief=4200, observation=1800, answer_tokens=320, looks=0, edit_form="line")
LARGE = Profile(is_large=True, brief=16_000, observation=8000, answer_tokens=4000, looks=6, edit_form="search")


class Model:
    """`connect` is called when the model is first needed, so a fault that code can mend starts none.

    `larger` is the model to turn to when this one has failed. `transcripts` holds each conversation as it was sent.
    """

    def __init__(
        self,
        connect: Callable[[], Chat],
        redactor: Redactor,
        deadline: Deadline,
        show: Progress,
        techniques: Techniques,
        larger: "Model | None" = None,
        *,
        is_embedded: bool = False,
    ) -> None:
        self._connect, self._deadline, self._show, self._is_embedded = connect, deadline, show, is_embedded
        self.redactor, self.techniques, self.larger = redactor, techniques, larger
        self.transcripts: list[list[Message]] = []
        self._usage = Usage()

    @functools.cached_property
    def _client(self) -> Chat:
        return self._connect()

    @functools.cached_property
    def profile(self) -> Profile:
        profile, window = LARGE if self._client.is_large else SMALL, self.window
        return replace(
            profile,
            brief=min(profile.brief, window // 3),
            observation=min(profile.observation, window // 10),
            answer_tokens=min(profile.answer_tokens, self._client.context_tokens // 5),
            looks=profile.looks * self.techniques.probing,
        )

    @property
    def is_large(self) -> bool:
        """Known without starting the embedded model."""
        return not self._is_embedded and self.profile.is_large

    @property
    def window(self) -> int:
        """In characters."""
        return self._client.context_tokens * CHARACTERS_A_TOKEN

    @property
    def usage(self) -> Usage:
        """With that of the larger model."""
        return _sum(self._usage, self.larger.usage) if self.larger else self._usage

    def ask(self, messages: Sequence[Message], schema: Json, temperature: float = 0) -> str:
        sent = [replace(message, content=self.redactor.redact(message.content)) for message in messages]
        form = _with_redacted_choices(schema, self.redactor)
        earlier = next((each for each in self.transcripts if each == sent[: len(each)]), [])
        self._show("\n".join(f"--- {message.role}\n{message.content}" for message in sent[len(earlier) :]))
        self._show(f"--- schema\n{json.dumps(form, ensure_ascii=False)}")
        reply = self._client.ask(sent, form, self.profile.answer_tokens, self._deadline, temperature)
        answer = Message("assistant", self.redactor.redact(reply.text))
        self._show(f"--- reply\n{answer.content}")
        self.transcripts = [*(each for each in self.transcripts if each is not earlier), [*sent, answer]]
        spent = Usage(self._client.model, 1, reply.prompt_tokens, reply.cached_tokens, reply.completion_tokens)
        self._usage = _sum(self._usage, spent)
        return reply.text


@dataclass(frozen=True, kw_only=True)
class Dependencies(Checks):
    """All that a run works with: the checks, the model and what it is told."""

    model: Model | None
    knowledge: Knowledge
    shots: Callable[[bool], Sequence[Shot]]
    """The team's, and on request the bundled ones."""
    last_commit: Callable[[Location], str | None]
    use_candidates: bool
    max_attempts: int


def _with_redacted_choices(schema: Json, redactor: Redactor) -> Json:
    def clean(node: object) -> object:
        if isinstance(node, dict):
            return {redactor.redact(key): clean(child) for key, child in node.items()}
        if isinstance(node, list):
            return list(map(clean, node))
        return redactor.redact(node) if isinstance(node, str) else node

    return {key: clean(child) for key, child in schema.items()}


def _sum(first: Usage, second: Usage) -> Usage:
    return Usage(
        ", then ".join(dict.fromkeys(filter(None, (first.model, second.model)))) or None,
        first.model_calls + second.model_calls,
        first.prompt_tokens + second.prompt_tokens,
        first.cached_tokens + second.cached_tokens,
        first.completion_tokens + second.completion_tokens,
    )


@functools.cache
def _templates() -> "Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("lads._agent"), trim_blocks=True, undefined=jinja2.StrictUndefined
    )


def prompt(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.txt").render(values).strip()
