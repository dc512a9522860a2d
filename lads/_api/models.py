"""Which model the settings name, and a client for it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from lads._api.settings import Settings
from lads._clients.cache import Cache
from lads._clients.chat import ChatClient
from lads._clients.model_http import Endpoint, split_provider
from lads._values.runtime import Deadline

_KEYS = "model-keys"


def endpoint_of(settings: Settings) -> Endpoint | None:
    """The server or provider that the user named, if any."""
    provider, model = split_provider(settings.model)
    if not (settings.base_url or provider):
        return None
    key = settings.api_key.get_secret_value() if settings.api_key else _key_of_own_server(settings)
    url = settings.base_url or None
    return Endpoint(url, model, key, settings.ca_file, settings.context_tokens, settings.profile, provider)


def chat_of(settings: Settings, cache: Cache, stack: ExitStack, deadline: Deadline | None = None) -> ChatClient:
    """The user's server, or else the embedded model, which runs until `stack` closes."""
    from lads._clients.embedded_chat import EmbeddedChat
    from lads._clients.embedded_model import embedded_model

    if endpoint := endpoint_of(settings):
        return EmbeddedChat(endpoint, cache) if _key_of_own_server(settings) else ChatClient(endpoint, deadline)
    embedded = stack.enter_context(
        embedded_model(cache, settings.model, settings.threads, window=settings.context_tokens)
    )
    return EmbeddedChat(replace(embedded, profile=settings.profile or "small"), cache)


def escalated(settings: Settings) -> Settings:
    """The settings of the larger model. A key goes only to the server that it was set for."""
    first, model = split_provider(settings.model)[0], settings.escalate_to
    if first and not (settings.escalate_url or split_provider(model)[0]):
        model = f"{first}:{model}"
    is_same_provider = split_provider(model)[0] == first
    url = settings.escalate_url or (settings.base_url if is_same_provider else None)
    key = settings.escalate_api_key or (settings.api_key if is_same_provider and url == settings.base_url else None)
    larger = {"model": model, "base_url": url, "api_key": key, "profile": None, "context_tokens": None}
    return settings.model_copy(update=larger)


@contextmanager
def shared_model(settings: Settings, cache: Cache, port: int) -> Iterator[Endpoint]:
    """The embedded model for many runs. Its key is left where only this user's runs can read it."""
    from lads._clients.embedded_model import embedded_model

    key = settings.api_key.get_secret_value().strip() if settings.api_key else None
    with embedded_model(
        cache, settings.model, settings.threads, window=settings.context_tokens, port=port, key=key
    ) as endpoint:
        file = cache.folder(_KEYS) / str(port)
        try:
            if not key:  # the user's own key is not written down
                file.unlink(missing_ok=True)
                file.touch(0o600, exist_ok=False)
                file.write_text(str(endpoint.api_key))
            yield endpoint
        finally:
            file.unlink(missing_ok=True)


def _key_of_own_server(settings: Settings) -> str | None:
    local = re.match(r"\s*http://(?:127\.0\.0\.1|localhost):(\d+)(?:/|\s*$)", settings.base_url or "")
    try:
        return (settings.cache_dir / _KEYS / local[1]).read_text() if local else None
    except OSError:
        return None
