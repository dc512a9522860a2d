"""What a run is made of: arms, which are lads with some of its parts switched off, models, and tasks."""

import contextlib
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from lads._api.settings import Settings
from lads._api.wiring import ModelOptions, endpoint_of
from lads._bench.log import Exchange, Score, validated
from lads._clients.chat import ChatClient
from lads._clients.embedded_model import DEFAULT_MODEL
from lads._clients.kube_tools import Kubectl
from lads._clients.model_server import split_provider
from lads._values.errors import InputError
from lads._values.runtime import Progress, Techniques

Tier = Literal["precise", "symptoms", "vague"]


@dataclass(frozen=True)
class Arm:
    """`plain` is the baseline, which is not lads at all. `report` replaces the reporter's own words."""

    name: str
    techniques: Techniques = field(default_factory=Techniques)
    model: bool = True
    candidates: bool = True
    attempts: int | None = None
    report: Tier | None = None
    plain: bool = False

    def applied_to(self, settings: Settings) -> Settings:
        changes = {"no_model": not self.model, "no_candidates": not self.candidates}
        return settings.model_copy(update={**changes, "max_attempts": self.attempts or settings.max_attempts})


def _unaided(name: str, techniques: Techniques, attempts: int | None = None) -> Arm:
    """Code's candidates would mend most faults before the model is asked, and hide what a technique is worth."""
    return Arm(name, techniques, candidates=False, attempts=attempts)


_ALL = Techniques()
_BARE = Techniques(docs=False, shots=False, reasoning=False, feedback=False, probing=False)

FAMILIES: dict[str, tuple[Arm, ...]] = {
    "baselines": (Arm("lads"), Arm("no-model", model=False), _unaided("no-candidates", _ALL), Arm("plain", plain=True)),
    "paper": (
        _unaided("instructions", _BARE, 1),
        _unaided("rag", replace(_BARE, docs=True), 1),
        _unaided("few-shot", replace(_BARE, shots=True), 1),
        _unaided("chain-of-thought", replace(_BARE, reasoning=True), 1),
        _unaided("feedback", replace(_BARE, feedback=True)),
        _unaided("all", replace(_ALL, probing=False)),
    ),
    "microremed": (
        Arm("one-shot", replace(_ALL, feedback=False, probing=False), attempts=1),
        _unaided("sologen", replace(_ALL, feedback=False, probing=False), 1),
        *(_unaided(f"thinkremed-{retries}", _ALL, retries + 1) for retries in range(4)),
    ),
    "context": (
        _unaided("docs-only", replace(_ALL, neighbours=False)),
        _unaided("repo-only", replace(_ALL, docs=False)),
        _unaided("docs-and-repo", _ALL),
    ),
    "reports": (Arm("precise", report="precise"), Arm("symptoms", report="symptoms"), Arm("vague", report="vague")),
}
ARMS = {arm.name: arm for family in FAMILIES.values() for arm in family}


def arms_named(names: Sequence[str]) -> list[Arm]:
    """A name is an arm, a family, or `every`. Several may be joined with commas."""
    known = {**{name: (arm,) for name, arm in ARMS.items()}, **FAMILIES, "every": tuple(ARMS.values())}
    wanted = [part.strip().lower() for name in names for part in name.split(",") if part.strip()]
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"--arm: there is no arm called {unknown[0]!r}. Name any of: {', '.join(known)}")
    return list(dict.fromkeys(arm for name in wanted for arm in known[name]))


_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)


class ModelSpec(BaseModel):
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


def model_specs_named(specs: Sequence[str], settings: Settings) -> list[ModelSpec]:
    """With none named, the one model that `lads fix` would use."""
    found = [_model_spec(spec, settings) for spec in dict.fromkeys(specs)] or [_default(settings)]
    if len({each.title for each in found}) < len(found):
        raise InputError("--model: two models have one name. Tell them apart with ,label=…")
    return found


def _default(settings: Settings) -> ModelSpec:
    endpoint = None if settings.no_model else endpoint_of(settings)
    name = ChatClient(endpoint).model if endpoint else settings.model or DEFAULT_MODEL
    return ModelSpec(name=name, url=settings.base_url)


def _model_spec(spec: str, settings: Settings) -> ModelSpec:
    name, *options = (part.strip() for part in spec.split(","))
    pairs = [option.partition("=") for option in options if option]
    given = {key.strip().lower().replace("-", "_"): value.strip() for key, _, value in pairs}
    if unknown := given.keys() - ModelSpec.model_fields.keys():
        known = ", ".join(key.replace("_", "-") for key in ModelSpec.model_fields if key != "name")
        raise InputError(f"--model {name}: {min(unknown)}: the options are {known}. Repeat --model for each model")
    model = validated(ModelSpec, {"url": settings.base_url, **given, "name": name}, f"--model {name}")
    if model.key and not os.environ.get(model.key):
        raise InputError(f"--model {name}: key= names the variable that holds the key, and that one is not set")
    return model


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
    """One try at one task. The arm is already applied to `settings` and `model_options`.

    The runner counts tokens and keeps the prompts of whatever goes through `model_options`. The task runs the
    `stopwatch` round the agent's work, and not round the judge's. `judge` is the cluster of --judge, if one was named.
    `report` replaces the reporter's own words.
    """

    settings: Settings
    model_options: ModelOptions
    arm: Arm
    judge: Kubectl | None
    report: str | None
    progress: Progress
    stopwatch: Stopwatch = field(default_factory=Stopwatch)


@dataclass(kw_only=True)
class BenchTask(ABC):
    """One case of a suite. Several threads may try it at once."""

    name: str
    group: str
    expect: str
    """`abstain`, `healthy`, or any other word for a task that wants an answer, such as `fix`."""
    suite: str = ""
    set_number: int | None = None

    def takes(self, arm: Arm) -> bool:
        """Whether the arm means anything for this task. One that does not is passed over, and not counted."""
        return True

    @abstractmethod
    def attempt(self, setup: Setup) -> Score:
        """Runs the agent, and judges its answer. Any exception but a UsageError is logged as an `error`."""
