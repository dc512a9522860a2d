"""A model server: its address and key, what its errors mean, when to try again, and the schemas that it takes."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import httpx
import stamina

from lads._clients.network import is_loopback, trust
from lads._values.errors import InputError, OutOfTimeError, ServiceError, TemporaryError
from lads._values.objects import FieldPath, Json, lookup
from lads._values.runtime import Deadline

Result = TypeVar("Result")

PROVIDERS = {
    "openai": ("OPENAI_API_KEY", (".openai.com",)),
    "azure": ("AZURE_OPENAI_API_KEY", (".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com")),
    "anthropic": ("ANTHROPIC_API_KEY", (".anthropic.com",)),
    "gemini": ("GEMINI_API_KEY", (".googleapis.com",)),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", (".amazonaws.com",)),
}
"""Each with the variable that holds its key, and the hosts that may be sent that key."""

LOOKUP_SECONDS = 20.0
SLOW_SECONDS = 55.0
"""Gateways give up on an answer after a minute or more. The model may still be at work, so it is not asked again."""

_LONGEST_WAIT = 300.0
_OVERFLOW = re.compile(r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long", re.I)
_LARGEST_BOUND = 1500  # a grammar may repeat a rule fewer than 2,000 times
_NULL = {"type": "null"}
_LENGTHS = ("minLength", "maxLength")
_BOUNDS = (*_LENGTHS, "minItems", "maxItems")
_BEYOND_A_GRAMMAR = re.compile(r"\\|\(\?|[*+?}]\?")  # escapes, lookarounds, lazy repeats


class ContextOverflowError(ServiceError):
    """The prompt and its answer do not fit in the model's window. A shorter prompt may."""


class RefusedError(ServiceError):
    """The server understood the request and will not serve it as it stands."""


class UnauthorizedError(ServiceError):
    """The server does not accept the key."""


class _BusyError(TemporaryError):
    def __init__(self, message: str, wait: float) -> None:
        super().__init__(message)
        self.wait = wait


@dataclass(frozen=True)
class ModelEndpoint:
    """With no `provider`, the server at `base_url` speaks OpenAI's chat completions. A provider has its own address."""

    base_url: str | None
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    context_tokens: int | None = None
    profile: Literal["small", "large"] | None = None
    provider: str | None = None
    build: str | None = None
    """Set for the embedded model: what its saved prefixes depend on."""


def split_provider(model: str | None) -> tuple[str | None, str | None]:
    """`anthropic:NAME` names a provider. In `llama3:8b` the colon is part of the name."""
    provider, _, name = (model or "").strip().partition(":")
    return (provider.lower(), name) if name and provider.lower() in PROVIDERS else (None, model)


class ModelServer:
    def __init__(self, endpoint: ModelEndpoint) -> None:
        self.provider = endpoint.provider
        self.url = None if endpoint.base_url is None else _address(endpoint.base_url, self.provider)
        shown = self.url and self.url.copy_with(userinfo=b"", query=None)
        self.name = f"the model server at {shown}" if shown else f"the {self.provider} API"
        own, hosts = PROVIDERS.get(self.provider or "", ("", ()))
        if self.url and not self.url.host.endswith(hosts):  # the address may be left over in lads.toml
            own = ""
        self.key_variable = own if own and not endpoint.api_key else "LADS_API_KEY"
        self.key = (endpoint.api_key or (own and os.environ.get(own)) or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_variable} holds a line break or a character that is not ASCII. Copy it again")
        self.ca_file, self.trust = endpoint.ca_file, trust(endpoint.ca_file)
        self.takes_proxy = not (self.url and _is_local(self.url.host))

    def call(self, route: str, deadline: Deadline, patience: float = LOOKUP_SECONDS, body: Json | None = None) -> Any:
        """A route that begins with a slash is beside /v1, and any other is under it."""
        assert self.url
        path = self.url.path.removesuffix("/v1") + route if route.startswith("/") else f"{self.url.path}/{route}"
        path, _, query = path.partition("?")
        url = self.url.copy_with(path=path).copy_merge_params(query)
        seconds, headers = deadline.left(patience), {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            with httpx.Client(verify=self.trust, trust_env=self.takes_proxy, timeout=seconds) as client:
                response = client.request("GET" if body is None else "POST", url, json=body, headers=headers)
        except httpx.ReadTimeout as error:
            raise self.silence(seconds, patience) from error
        except (httpx.HTTPError, ValueError) as error:  # the latter is a proxy variable that httpx cannot use
            raise self.unreachable(error) from error
        try:
            answer = response.json()
        except (ValueError, RecursionError):
            answer = response.text
        if response.status_code != httpx.codes.OK:
            raise self.failure(response.status_code, answer)
        return answer

    def peek(self, route: str, deadline: Deadline) -> Any:
        with contextlib.suppress(ServiceError):
            return self.call(route, deadline, LOOKUP_SECONDS / 4)
        return None

    def silence(self, seconds: float, patience: float) -> ServiceError:
        if seconds < patience:
            return OutOfTimeError(f"the time limit passed while waiting for {self.name}")
        return ServiceError(f"{self.name} gave no answer in {seconds:g} seconds. Look at its log")

    def unreachable(self, error: BaseException) -> ServiceError:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__) and cause not in causes:
            causes.append(cause)
        said = self.quote(next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__))
        if "CERTIFICATE_VERIFY_FAILED" in said:
            return ServiceError(f"{self.name} is not trusted: {said}. Name its CA with --ca-file")
        cure = "Start it, or correct --base-url" if self.url else "Check the network and the proxy"
        return TemporaryError(f"cannot reach {self.name}: {said}. {cure}")

    def failure(self, status: int, body: Any, retry_after: float | None = None) -> ServiceError:
        complaint = self.quote(body)
        said = f"{self.name} answered HTTP {status}: {complaint}"
        if status in (401, 403):
            return UnauthorizedError(f"{said}. Set {self.key_variable} to a key that it accepts")
        if status != 429 and (status == 413 or _OVERFLOW.search(complaint)):
            return self.overflow(complaint)
        if status in (400, 422) or (status == 500 and re.search("schema|grammar", complaint, re.I)):
            return RefusedError(said)
        if retry_after or status == 429:
            when = f"in {retry_after:.0f} seconds" if retry_after else "later"
            return _BusyError(f"{said}. Try again {when}", retry_after or 10)
        if status == 408 or (status >= 500 and status != 501):
            return TemporaryError(f"{said}. Look at its log, or try again later")
        return ServiceError(
            f"{said}. Check --model" + ("" if self.provider else " and --base-url, which usually ends in /v1")
        )

    def overflow(self, detail: str) -> ContextOverflowError:
        return ContextOverflowError(f"the prompt is too long for {self.name}: {detail}")

    def quote(self, body: Any) -> str:
        """The message of an error, in any server's shape. Some repeat the key in it."""
        places: tuple[FieldPath, ...] = (
            *(("error", "message"), (0, "error", "message"), ("Error", "Message")),
            *(("error",), ("message",), ("detail",)),
        )
        text = str(next(filter(None, (lookup(body, place) for place in places)), body or ""))
        hidden = text.replace(self.key, "(the key)") if self.key else text
        return " ".join(hidden.split())[:500].rstrip(".") or "(nothing)"


def retrying(call: Callable[[], Result], deadline: Deadline) -> Result:
    """Waits as long as the server asks, if there is that much time."""

    def wait(error: BaseException) -> bool | float:
        if isinstance(error, _BusyError):
            return error.wait <= deadline.left(_LONGEST_WAIT) and float(error.wait)
        return isinstance(error, TemporaryError)

    for attempt in stamina.retry_context(on=wait, attempts=4, timeout=None, wait_initial=0.5, wait_jitter=0.5):
        with attempt:
            result = call()
    return result


def _address(base_url: str, provider: str | None) -> httpx.URL:
    """Takes the address as people paste it: the bare host, the API's root, or the whole route."""
    advice = "--base-url must be an address such as http://localhost:8000/v1"
    try:
        url = httpx.URL(base_url.strip())
    except httpx.InvalidURL as error:
        raise InputError(advice) from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError(advice)
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return url.copy_with(path=path or ("/v1" if provider in (None, "openai") else "/"))


def _is_local(host: str) -> bool:
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:  # servers print the address that they listen on
            return True
    return is_loopback(host) or host.endswith(".localhost")


def portable_schema(schema: Json, *, lengths: bool = True) -> Json:
    """What llama.cpp's grammars can hold. Under a limit on a string's length, vLLM's forbid every escape in it."""

    def loosen(node: Json) -> Json:
        return {k: v for k, v in node.items() if not _is_beyond(k, v) and (lengths or k not in _LENGTHS)}

    return _rewritten(schema, loosen)


def strict_schema(schema: Json) -> Json:
    """OpenAI's strict form: every property is required, so an optional one may be null. Providers differ on bounds."""

    def tighten(node: Json) -> Json:
        if "maxItems" in node:
            node["description"] = f"{node.get('description', '')} At most {node['maxItems']}.".strip()
        node = {key: value for key, value in node.items() if key not in _BOUNDS}
        if "properties" not in node:
            return node
        properties = {
            name: each if name in node.get("required", ()) else {"anyOf": [*each.get("anyOf", [each]), _NULL]}
            for name, each in node["properties"].items()
        }
        return node | {"properties": properties, "required": list(properties), "additionalProperties": False}

    return _rewritten(portable_schema(schema), tighten)


def without_nulls(value: Any, schema: Json) -> Any:
    """Undoes `strict_schema` in a reply. A null stays where the schema requires the property, or does not know it."""
    forms = _forms(schema)
    if isinstance(value, list):
        items = {"anyOf": [form["items"] for form in forms if "items" in form]}
        return [without_nulls(item, items) for item in value]
    if not isinstance(value, dict):
        return value
    forms = [form for form in forms if "properties" in form and value.keys() <= form["properties"].keys()]
    return {
        name: without_nulls(each, {"anyOf": [form["properties"][name] for form in forms]})
        for name, each in value.items()
        if each is not None or all(name in form.get("required", ()) for form in forms)
    }


def _forms(schema: Json) -> list[Json]:
    return [form for each in schema["anyOf"] for form in _forms(each)] if "anyOf" in schema else [schema]


def _rewritten(schema: Json, rewrite: Callable[[Json], Json]) -> Json:
    node = dict(schema)
    if "properties" in node:
        node["properties"] = {name: _rewritten(each, rewrite) for name, each in node["properties"].items()}
    if "anyOf" in node:
        node["anyOf"] = [_rewritten(each, rewrite) for each in node["anyOf"]]
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            node[key] = _rewritten(node[key], rewrite)
    return rewrite(node)


def _is_beyond(key: str, value: Any) -> bool:
    if key == "pattern":
        return not (value.startswith("^") and value.endswith("$")) or _BEYOND_A_GRAMMAR.search(value) is not None
    return key in _BOUNDS and value > _LARGEST_BOUND
