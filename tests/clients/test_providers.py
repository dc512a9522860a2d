"""Each provider's own wire format, against a stand-in on loopback that answers as its API reference says."""

import contextlib
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler

import pytest
import stamina
from model_server import serving

from lads._api.settings import Settings
from lads._api.wiring import endpoint_of, escalated
from lads._clients.chat import ChatClient, Message, Reply
from lads._clients.model_server import PROVIDERS
from lads._values.errors import InputError, OutOfTimeError, ServiceError
from lads._values.runtime import Deadline

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydantic_ai")


def record(required, optional):
    properties = required | optional
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


READ = record({"tool": {"type": "string", "enum": ["read"]}}, {"line": {"type": "integer"}})
LOGS = record({"tool": {"type": "string", "enum": ["logs"]}}, {})
SCHEMA = record(
    {"cause": {"type": "string"}}, {"steps": {"type": "array", "items": {"anyOf": [READ, LOGS]}, "maxItems": 3}}
)
TURNS = [Message("system", "S"), Message("user", "U"), Message("assistant", "A"), Message("user", "V")]
TEXT = '{"cause": "x"}'

OPENAI = {
    "id": "chatcmpl-1",
    "object": "chat.completion",
    "created": 1,
    "model": "gpt-5",
    "choices": [
        {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": '{"cause":"x","steps":null}'}}
    ],
    "usage": {
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "total_tokens": 110,
        "prompt_tokens_details": {"cached_tokens": 60},
    },
}
ANTHROPIC = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-5",
    "content": [{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": TEXT}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10},
}
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}],
    "usageMetadata": {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 60,
        "candidatesTokenCount": 4,
        "thoughtsTokenCount": 6,
    },
    "modelVersion": "gemini-2.5-pro",
}


def bedrock(part, reason="end_turn"):
    usage = {"inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 10, "totalTokens": 110}
    return {"output": {"message": {"role": "assistant", "content": [part]}}, "stopReason": reason, "usage": usage}


CLAUDE_ON_BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
ANSWERS = {
    "openai:gpt-5": OPENAI,
    "azure:my-deployment": OPENAI,
    "anthropic:claude-sonnet-4-5": ANTHROPIC,
    "gemini:gemini-2.5-pro": GEMINI,
    CLAUDE_ON_BEDROCK: bedrock({"text": TEXT}),
}


@pytest.fixture(autouse=True)
def only_made_up_accounts(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "LADS_")):
            monkeypatch.delenv(name)
    for provider, (name, _) in PROVIDERS.items():
        monkeypatch.setenv(name, f"key-of-{provider}")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    with stamina.set_testing(True, attempts=10, cap=True):
        yield


@contextlib.contextmanager
def stand_in(*answers):
    """An answer is a status and a body, or None for one that never comes."""
    script, seen, closing = iter(answers), [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            if (answer := next(script)) is None:
                closing.wait()
                return
            self.send_response(answer[0])
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer[1]).encode())

    with serving(Handler) as url:
        try:
            yield url, seen
        finally:
            closing.set()


def client_of(model, url):
    key = os.environ.get(PROVIDERS[model.partition(":")[0]][0])
    return ChatClient(endpoint_of(Settings(model=model, base_url=url, api_key=key)))


def exchange(model, answer=None, path=""):
    with stand_in((200, answer or ANSWERS[model])) as (url, seen):
        client = client_of(model, url + path)
        reply = client.ask(TURNS, SCHEMA, 50, Deadline())
    assert (json.loads(reply.text), reply) == ({"cause": "x"}, Reply(reply.text, 100, 60, 10))
    assert (client.model, client.is_large, client.context_tokens >= 128_000) == (model, True, True)
    [request] = seen
    return request


def test_openai():
    path, headers, body = exchange("openai:gpt-5")
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer key-of-openai")
    assert body["max_completion_tokens"] > 50
    assert not {"max_tokens", "temperature"} & set(body)
    form = body["response_format"]["json_schema"]
    assert (form["strict"], form["schema"]["required"]) == (True, ["cause", "steps"])


@pytest.mark.parametrize(
    ("pasted", "route"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/openai/deployments/my-deployment/chat/completions?api-version=2024-10-21", None),
    ],
)
def test_azure(pasted, route):
    path, headers, body = exchange("azure:my-deployment", path=pasted)
    assert (path, body["response_format"]["json_schema"]["strict"]) == (route or pasted, True)
    assert headers["api-key"] == "key-of-azure" or (route and headers["Authorization"] == "Bearer key-of-azure")


def test_anthropic():
    path, headers, body = exchange("anthropic:claude-sonnet-4-5")
    assert path.partition("?")[0] == "/v1/messages"
    assert (headers["x-api-key"] or headers["Authorization"]).removeprefix("Bearer ") == "key-of-anthropic"
    assert [turn["role"] for turn in body["messages"]] == ["user", "assistant", "user"]
    form = body["output_config"]["format"]
    assert (form["type"], "maxItems" in form["schema"]["properties"]["steps"]) == ("json_schema", False)


def test_gemini():
    path, headers, body = exchange("gemini:gemini-2.5-pro")
    assert (path, headers["x-goog-api-key"]) == ("/v1beta/models/gemini-2.5-pro:generateContent", "key-of-gemini")
    assert [turn["role"] for turn in body["contents"]] == ["user", "model", "user"]
    assert body["generationConfig"]["responseMimeType"] == "application/json"
    assert body["generationConfig"]["responseJsonSchema"]["required"] == ["cause"]


def test_bedrock_with_a_key():
    path, headers, body = exchange(CLAUDE_ON_BEDROCK)
    assert path == "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse"
    assert (headers["Authorization"], body["system"][0]) == ("Bearer key-of-bedrock", {"text": "S"})
    assert json.loads(body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"])["required"] == ["cause"]


def test_bedrock_with_aws_credentials_and_a_model_that_has_only_tools(monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-too")
    call = {"toolUse": {"toolUseId": "1", "name": "answer", "input": {"cause": "x"}}}
    _, headers, body = exchange("bedrock:amazon.nova-pro-v1:0", bedrock(call, "tool_use"))
    assert "/eu-west-1/bedrock/aws4_request" in headers["Authorization"]
    assert body["toolConfig"]["toolChoice"] in ({"any": {}}, {"tool": {"name": "answer"}})


@pytest.mark.parametrize("model", ANSWERS)
def test_an_overload_is_tried_again_a_wrong_key_is_named_and_a_slow_request_is_sent_once(model):
    provider = model.partition(":")[0]
    busy, denied = ({"message": text, "error": {"message": text}} for text in ("busy", f"bad key-of-{provider}"))
    with stand_in((503, busy), (200, ANSWERS[model]), (403, denied), None) as (url, seen):
        client = client_of(model, url)
        assert "cause" in client.ask(TURNS, SCHEMA, 50, Deadline()).text
        with pytest.raises(ServiceError, match=r"bad \(the key\). Set LADS_API_KEY"):
            client.ask(TURNS, SCHEMA, 50, Deadline())
        with pytest.raises(OutOfTimeError):
            client.ask(TURNS, SCHEMA, 50, Deadline.after(1.5))
    assert len(seen) == 4


def test_a_providers_own_key_goes_to_its_own_address_and_not_to_base_url(monkeypatch):
    model = "anthropic:claude-sonnet-4-5"
    with stand_in((200, ANTHROPIC)) as (url, seen):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        ChatClient(endpoint_of(Settings(model=model))).ask(TURNS, SCHEMA, 50, Deadline())
        with pytest.raises(InputError, match="LADS_API_KEY"):
            ChatClient(endpoint_of(Settings(model=model, base_url=url))).ask(TURNS, SCHEMA, 50, Deadline())
    assert ["key-of-anthropic" in str(headers) for _, headers, _ in seen] == [True]


def test_what_a_provider_lacks_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.models.google", None)
    monkeypatch.delenv("OPENAI_API_KEY")
    for model, cure in {"gemini:g": r"lads\[gemini\]", "openai:g": "OPENAI_API_KEY", "azure:g": "--base-url"}.items():
        with pytest.raises(InputError, match=cure):
            client_of(model, None).require_reachable()


@pytest.mark.parametrize(
    ("first", "larger", "wanted"),
    [
        ({"base_url": "http://localhost/v1"}, "llama3:70b", (None, "http://localhost/v1", "first")),
        ({"base_url": "http://localhost/v1"}, "anthropic:big", ("anthropic", None, None)),
        ({"model": "openai:little"}, "anthropic:big", ("anthropic", None, None)),
        ({"model": "openai:little"}, "big", ("openai", None, "first")),
    ],
)
def test_a_key_goes_only_where_it_was_set_for(first, larger, wanted):
    endpoint = endpoint_of(escalated(Settings(**first, api_key="first", escalate_to=larger)))
    assert (endpoint.provider, endpoint.base_url, endpoint.api_key) == wanted
