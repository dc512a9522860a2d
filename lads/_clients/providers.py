"""One request to a model, in its provider's own wire format, through Pydantic AI. Importing this takes seconds."""

import os
import time
import warnings
from typing import Any, cast

from lads._clients import IMPORT_LOCK
from lads._clients.chat import ChatRequest, Reply
from lads._clients.model_server import SLOW_SECONDS, ModelServer, RefusedError
from lads._values.errors import InputError, ServiceError, TemporaryError
from lads._values.runtime import Deadline

with IMPORT_LOCK:
    import anyio
    import anyio.from_thread
    import httpx2
    from openai import AsyncOpenAI
    from pydantic_ai import exceptions, messages
    from pydantic_ai.direct import model_request
    from pydantic_ai.models import Model, ModelRequestParameters
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.tools import ToolDefinition

_CONNECT_SECONDS = 10.0
_NAME = "answer"

# The library warns when it leaves out a setting that a model does not take, which is what lads wants of it.
warnings.filterwarnings("ignore", category=UserWarning, module="pydantic_ai")


def known_window(server: ModelServer, model: str) -> int | None:
    """From the library's table of hosted models. It also fails for a missing SDK or key, and sends nothing."""
    return _model(server, ChatRequest(model), _http(server, 1), 1).context_window


def send(server: ModelServer, request: ChatRequest, deadline: Deadline, patience: float) -> Reply:
    seconds, started = deadline.left(patience), time.monotonic()
    try:
        # The library is asynchronous, and the caller's thread may be running an event loop of its own.
        with anyio.from_thread.start_blocking_portal() as portal:
            response = portal.call(_exchange, server, request, seconds)
    except TimeoutError as error:
        raise server.silence(seconds, patience) from error
    except (exceptions.AgentRunError, exceptions.UserError) as error:
        failure, waited = _failure(server, error), time.monotonic() - started
        if waited >= seconds:
            raise server.silence(seconds, patience) from error
        if type(failure) is TemporaryError and waited > SLOW_SECONDS:
            failure = ServiceError(f"after {waited:.0f} seconds, {failure}")
        raise failure from None  # the library's own message may hold the key
    calls, usage = response.tool_calls, response.usage
    is_cut = response.finish_reason == "length"
    if response.finish_reason == "content_filter":
        raise ServiceError(f"{server.name} declined to answer: {server.quote(response.provider_details)}")
    text = calls[0].args_as_json_str() if calls else response.text or ""
    return Reply(text, usage.input_tokens, usage.cache_read_tokens, usage.output_tokens, is_cut)


async def _exchange(server: ModelServer, request: ChatRequest, seconds: float) -> messages.ModelResponse:
    history: list[messages.ModelMessage] = [
        messages.ModelResponse([messages.TextPart(each.content or "(nothing)")])
        if each.role == "assistant"
        else messages.ModelRequest(
            [(messages.SystemPromptPart if each.role == "system" else messages.UserPromptPart)(each.content)]
        )
        for each in request.messages
    ]
    settings: dict[str, Any] = {"max_tokens": request.max_tokens, "max_retries": 0}
    if server.provider:
        settings |= request.options
    else:
        settings["extra_body"] = request.options
    async with _http(server, seconds) as http:
        model = _model(server, request, http, seconds)
        with anyio.fail_after(seconds):
            return await model_request(
                model,
                history,
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=_parameters(request),
                instrument=False,
            )


def _parameters(request: ChatRequest) -> ModelRequestParameters:
    if request.schema is None:
        return ModelRequestParameters()
    if request.form == "tool":
        about = "Gives your answer."
        tool = ToolDefinition(
            name=_NAME, parameters_json_schema=request.schema, description=about, strict=False, kind="output"
        )
        return ModelRequestParameters(output_mode="tool", output_tools=[tool], allow_text_output=False)
    answer = OutputObjectDefinition(request.schema, _NAME, strict=request.form == "strict" or None)
    return ModelRequestParameters(output_mode="native", output_object=answer)


def _failure(server: ModelServer, error: Exception) -> ServiceError:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return server.overflow(server.quote(error.body or error))
    if isinstance(error, exceptions.ModelHTTPError):
        return server.failure(error.status_code, error.body, error.retry_after)
    if isinstance(error, exceptions.ModelConnectionError):
        return server.unreachable(error)
    if isinstance(error, exceptions.ModelAuthenticationError):
        return ServiceError(f"cannot sign in to {server.name}: {server.quote(error)}")
    if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
        return RefusedError(f"{server.name} cannot take the request: {server.quote(error)}")
    return ServiceError(f"{server.name} sent no chat completion: {server.quote(getattr(error, 'body', None) or error)}")


def _http(server: ModelServer, seconds: float) -> httpx2.AsyncClient:
    async def own_headers_only(request: httpx2.Request) -> None:
        """The SDK adds the user's OpenAI account from the environment, and that is no other server's business."""
        for name in list(request.headers):
            is_wanted = name in ("host", "accept", "user-agent") or name.startswith(("content-", "accept-"))
            if not is_wanted and not (name == "authorization" and server.url and server.url.userinfo):
                del request.headers[name]
        if server.key:
            request.headers.setdefault("Authorization", f"Bearer {server.key}")

    try:
        return httpx2.AsyncClient(
            verify=server.trust,
            trust_env=server.takes_proxy,
            timeout=httpx2.Timeout(seconds + 1, connect=_CONNECT_SECONDS),
            event_hooks={"request": [] if server.provider else [own_headers_only]},
        )
    except ValueError as error:
        raise InputError("a proxy variable is not an http://, https://, socks5:// or socks5h:// address") from error


def _model(server: ModelServer, request: ChatRequest, http: httpx2.AsyncClient, seconds: float) -> Model:
    if server.provider is None:
        return _compatible(server, request, http)
    if not server.key and server.provider != "bedrock":
        raise InputError(f"{server.name} needs a key. Set {server.key_variable}")
    try:
        with IMPORT_LOCK:
            return _hosted(server, request.model, http, seconds)
    except ImportError as error:
        extra = server.provider
        raise InputError(f"{extra} needs its SDK. Install lads with its `{extra}` extra: lads[{extra}]") from error


class _LenientModel(OpenAIChatModel):
    def validate_completion(self, response: Any) -> Any:
        """Gateways leave out fields that OpenAI always sends, and that lads does not read."""
        response.id, response.model, response.object = response.id or "", self.model_name, "chat.completion"
        if usage := response.usage:
            usage.prompt_tokens, usage.completion_tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
            usage.total_tokens = usage.total_tokens or usage.prompt_tokens + usage.completion_tokens
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            if choice.message:
                choice.message.role = "assistant"
        return super().validate_completion(response)


def _compatible(server: ModelServer, request: ChatRequest, http: httpx2.AsyncClient) -> Model:
    """A name says nothing of what such a server takes, so the library is told to send just what it is given."""
    assert server.url
    root, query = str(server.url.copy_with(query=None)), dict(server.url.params)
    client = AsyncOpenAI(base_url=root, default_query=query, api_key="unused", http_client=http)
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        openai_supports_strict_tool_definition=request.form == "strict",
        openai_chat_supports_max_completion_tokens=request.limit == "max_completion_tokens",
        thinking_tags=("\0", "\0"),  # an answer may quote the real ones
    )
    return _LenientModel(request.model, provider=OpenAIProvider(openai_client=client), profile=lambda _: profile)


def _hosted(server: ModelServer, name: str, http: httpx2.AsyncClient, seconds: float) -> Model:
    url = str(server.url.copy_with(query=None)).rstrip("/") if server.url else None
    if server.provider == "openai":
        return _LenientModel(name, provider=OpenAIProvider(base_url=url, api_key=server.key, http_client=http))
    if server.provider == "azure":
        from pydantic_ai.providers.azure import AzureProvider

        if not (resource := url or os.environ.get("AZURE_OPENAI_ENDPOINT")):
            raise InputError("name the Azure resource with --base-url https://RESOURCE.openai.azure.com")
        version = server.url.params.get("api-version") if server.url and "/openai/v1" not in resource else None
        root = resource.rstrip("/").partition("/openai/")[0].removesuffix("/openai") + ("" if version else "/openai/v1")
        azure = AzureProvider(azure_endpoint=root, api_version=version, api_key=server.key, http_client=http)
        return _LenientModel(name, provider=azure)
    if server.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=server.key, base_url=url and url.removesuffix("/v1"), http_client=http)
        return AnthropicModel(name, provider=anthropic, settings={"timeout": seconds + 1, "cache": True})
    if server.provider == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        host = url and url.partition("/v1beta")[0]
        return GoogleModel(name, provider=GoogleProvider(api_key=server.key, base_url=host, http_client=http))
    return _bedrock(server, name, url, seconds)


def _bedrock(server: ModelServer, name: str, url: str | None, seconds: float) -> Model:
    """Credentials are found as the AWS CLI finds them. The client is made here, since boto would repeat a slow call."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    config = Config(
        read_timeout=seconds + 1,
        connect_timeout=_CONNECT_SECONDS,
        retries={"total_max_attempts": 1},
        proxies=None if server.takes_proxy else {},
        signature_version=UNSIGNED if server.key else "v4",
    )
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        verify = server.ca_file and str(server.ca_file)
        client = session.client("bedrock-runtime", endpoint_url=url, config=config, verify=verify)
    except BotoCoreError as error:
        raise InputError(f"cannot use Bedrock: {server.quote(error)}. Check AWS_REGION and AWS_PROFILE") from error
    headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
    provider = BedrockProvider(bedrock_client=client)
    return BedrockConverseModel(name, provider=provider, settings={"extra_headers": headers})
