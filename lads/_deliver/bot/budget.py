"""A limit on the model's tokens in any 24 hours. What code can mend goes on when it is reached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lads._clients.chat import Chat, Message, Reply
from lads._deliver.bot.metrics import Metrics
from lads._deliver.bot.store import Store
from lads._values.errors import ServiceError
from lads._values.objects import Json
from lads._values.runtime import Deadline

_CHARACTERS_A_TOKEN = 4


class BudgetSpentError(ServiceError):
    """The model is not asked until older calls are a day old."""


@dataclass(frozen=True)
class Budget:
    store: Store
    metrics: Metrics
    daily_tokens: int

    def metered(self, connect: Callable[[], Chat]) -> Chat:
        self.require_tokens()
        return _Metered(connect(), self)

    def require_tokens(self) -> None:
        if (spent := self.store.spent_in_a_day()) >= self.daily_tokens:
            raise BudgetSpentError(
                f"it needs the model, which has used {spent} tokens in 24 hours (daily_tokens is {self.daily_tokens})"
            )


@dataclass(frozen=True)
class _Metered:
    """Each call is charged at once, so that a run which is killed has paid too."""

    chat: Chat
    budget: Budget

    @property
    def model(self) -> str:
        return self.chat.model

    @property
    def context_tokens(self) -> int:
        return self.chat.context_tokens

    @property
    def is_large(self) -> bool:
        return self.chat.is_large

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        self.budget.require_tokens()
        reply = self.chat.ask(messages, schema, max_tokens, deadline, temperature)
        estimate = (len(reply.text) + sum(len(each.content) for each in messages)) // _CHARACTERS_A_TOKEN
        tokens = reply.prompt_tokens + reply.completion_tokens or estimate
        self.budget.store.spend(tokens)
        self.budget.metrics.tokens.inc(tokens)
        return reply
