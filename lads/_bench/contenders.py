"""The models that a run compares, as `--model NAME[,KEY=VALUE…]` names them."""

import os
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from lads._api.settings import Settings
from lads._api.wiring import endpoint_of
from lads._bench.records import Exchange
from lads._clients.chat import ChatClient
from lads._clients.embedded_model import DEFAULT_MODEL
from lads._clients.model_server import split_provider
from lads._values.errors import InputError

_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


class Contender(BaseModel):
    """`key` names the variable that holds the server's key. Prices are for a million tokens, or for an hour."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(min_length=1)
    url: str | None = None
    key: str | None = None
    label: str | None = None
    size: float | None = Field(default=None, gt=0)
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    hour_price: float | None = Field(default=None, ge=0)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def place(self) -> str:
        """Where it is served, without any credentials that the address holds."""
        return re.sub(r"[^/]*@|[?#].*", "", self.url) if self.url else split_provider(self.name)[0] or "embedded"

    @property
    def billions(self) -> float | None:
        found = _SIZE.search(self.name)
        return self.size or (float(found[1]) / (1 if found[2] in "bB" else 1000) if found else None)

    def applied_to(self, settings: Settings) -> Settings:
        key = SecretStr(os.environ[self.key]) if self.key else None
        is_same_provider = split_provider(self.name)[0] == split_provider(settings.model)[0]
        own_key = settings.api_key if self.url == settings.base_url and is_same_provider else None
        return settings.model_copy(update={"model": self.name, "base_url": self.url, "api_key": key or own_key})

    def cost(self, exchanges: Sequence[Exchange], seconds: float | None) -> float | None:
        prices = (self.input_price, self.output_price, self.hour_price)
        if prices == (None, None, None) or (self.hour_price and seconds is None):
            return None
        read, written, hour = (price or 0 for price in prices)
        tokens = sum(each.prompt_tokens * read + each.completion_tokens * written for each in exchanges)
        return tokens / 1e6 + (seconds or 0) * hour / 3600


def contenders_named(specs: Sequence[str], settings: Settings) -> list[Contender]:
    """With none named, the one model that `lads fix` would use."""
    found = [_contender(spec, settings) for spec in dict.fromkeys(specs)] or [_default(settings)]
    if len({each.title for each in found}) < len(found):
        raise InputError("--model: two models have one name. Tell them apart with ,label=…")
    return found


def _default(settings: Settings) -> Contender:
    endpoint = None if settings.no_model else endpoint_of(settings)
    name = ChatClient(endpoint).model if endpoint else settings.model or DEFAULT_MODEL
    return Contender(name=name, url=settings.base_url)


def _contender(spec: str, settings: Settings) -> Contender:
    name, *options = (part.strip() for part in spec.split(","))
    pairs = [option.partition("=") for option in options if option]
    given = {key.strip().lower().replace("-", "_"): value.strip() for key, _, value in pairs}
    try:
        contender = Contender.model_validate({"url": settings.base_url, **given, "name": name})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        known = ", ".join(key.replace("_", "-") for key in Contender.model_fields if key != "name")
        is_unknown = first["type"] == "extra_forbidden"
        problem = f"the options are {known}. Repeat --model for each model" if is_unknown else first["msg"]
        raise InputError(f"--model {name}: {first['loc'][0]}: {problem}") from None
    if contender.key and not os.environ.get(contender.key):
        raise InputError(
            f"--model {name}: key= takes the name of a variable that holds the key, and that one is not set"
        )
    return contender
