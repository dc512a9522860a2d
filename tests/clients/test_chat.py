import asyncio
import datetime
import ipaddress
import json
import select
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler

import pytest
import stamina
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from model_server import HANG, HANG_UP, Raw, completion, scripted_model, serving

from lads._clients import chat, providers
from lads._clients.chat import ChatClient, Message, Reply
from lads._clients.model_server import ContextOverflowError, ModelEndpoint
from lads._clients.network import free_port
from lads._values.errors import InputError, OutOfTimeError, ServiceError
from lads._values.runtime import Deadline

SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "answer": {"type": "integer"}}}
TOO_LONG = "This model's maximum context length is 1024 tokens"
HELLO = [Message("system", "Be brief."), Message("user", "hello")]
LLAMA_CPP = {"/props": {"default_generation_settings": {"n_ctx": 32768}}}
STEP = {"type": "object", "properties": {"file": {"type": "string", "maxLength": 9}, "line": {"type": "integer"}}}
STEPS = {
    "type": "object",
    "properties": {"steps": {"type": "array", "maxItems": 3, "items": {"anyOf": [STEP | {"required": ["file"]}]}}},
}


@pytest.fixture(autouse=True)
def no_waiting():
    with stamina.set_testing(True, attempts=10, cap=True):
        yield


def ask(url, text="hello", seconds=None, **settings):
    return ChatClient(ModelEndpoint(url, **settings)).ask([Message("user", text)], SCHEMA, 50, Deadline.after(seconds))


def test_the_request_is_portable_and_the_reply_is_counted():
    with scripted_model([completion("{}", prompt_tokens_details={"cached_tokens": 60})]) as server:
        assert ask(server.url, api_key="key-123\n") == Reply("{}", 100, 60, 10, cut_off=False)
    [request] = server.requests
    assert (request["model"], request["max_tokens"], request["seed"]) == ("scripted", 50, 0)
    assert list(request["response_format"]["json_schema"]["schema"]["properties"]) == ["why", "answer"]
    assert server.headers[0]["Authorization"] == "Bearer key-123"


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_address_is_taken_as_people_paste_it(ending):
    with scripted_model(["{}"]) as server:
        assert ask(server.url.removesuffix("/v1") + ending).text == "{}"


@pytest.mark.parametrize("url", ["", "localhost:8000", "ftp://localhost", "http://localhost:port"])
def test_a_bad_address_is_bad_input(url):
    with pytest.raises(InputError, match="--base-url"):
        ChatClient(ModelEndpoint(url))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('<think>\n{"no"}</think>\n{}', "{}"),
        ("hm</think>{}", "{}"),
        ("<think>never ends", ""),
        ('{"a": "</think>"}', '{"a": "</think>"}'),
        (None, ""),
    ],
)
def test_thoughts_are_left_out(content, text):
    with scripted_model([completion(content)]) as server:
        assert ask(server.url).text == text


@pytest.mark.parametrize(
    ("pages", "tokens"),
    [
        ({"/v1/models": {"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 32768}]}}, 32768),
        ({"/props": {"default_generation_settings": {"n_ctx": 2048}}}, 2048),
        ({"/api/ps": {"models": [{"name": "m:latest", "context_length": 16384}]}}, 16384),
        ({"/v1/models": {"data": [{"id": "m", "context_length": 1_000_000}]}}, 1_000_000),
        ({"/api/ps": {"models": []}}, chat.DEFAULT_CONTEXT_TOKENS),
        ({"/props": "<html>"}, chat.HOSTED_CONTEXT_TOKENS),
    ],
)
def test_the_window_comes_from_the_server(pages, tokens):
    with scripted_model([], pages) as server:
        assert ChatClient(ModelEndpoint(server.url, "m")).context_tokens == tokens


def test_a_prompt_that_a_cold_ollama_cuts_is_noticed():
    pages = {"/api/ps": {"models": []}}

    def load(request):
        pages["/api/ps"] = {"models": [{"name": "m", "context_length": 2048}]}
        return completion("{}", prompt_tokens=2048)

    with scripted_model([load], pages) as server:
        client = ChatClient(ModelEndpoint(server.url, "m"))
        assert client.context_tokens == chat.DEFAULT_CONTEXT_TOKENS
        with pytest.raises(ContextOverflowError):
            client.ask([Message("user", "hello")], SCHEMA, 50, Deadline())


def test_only_what_a_grammar_cannot_hold_is_left_out_of_the_schema():
    kept = {"pattern": {"pattern": "^[0-9]+$"}, "a": {"maxLength": 200}, "b": {"const": {"pattern": "x"}}}
    lost = {"c": {"pattern": r"^\d$"}, "d": {"pattern": "[0-9]"}, "e": {"maxLength": 4000}}
    with scripted_model(["{}"], LLAMA_CPP) as server:
        ChatClient(ModelEndpoint(server.url, "m")).ask(HELLO, {"properties": kept | lost}, 50, Deadline())
    sent = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert sent == {"properties": kept | {name: {} for name in lost}}


def test_one_of_several_models_is_never_guessed():
    pages = {"/v1/models": {"data": [{"id": "a"}, {"id": "b"}]}}
    with scripted_model([], pages) as server, pytest.raises(InputError, match="--model: a, b"):
        ask(server.url)


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (Raw(404, {"error": {"message": "no such model", "code": 404}}), ServiceError, "no such model"),
        (Raw(401, {"error": "Unauthorized"}), ServiceError, "Unauthorized. Set LADS_API_KEY"),
        (Raw(401, {"error": {"message": "bad key: key-123"}}), ServiceError, "bad key"),
        (Raw(400, {"error": {"message": TOO_LONG}}), ContextOverflowError, "1024"),
        (Raw(500, {"error": {"message": "exceeds the available context size"}}), ContextOverflowError, "too long"),
        (completion("{}", prompt_tokens=8192), ContextOverflowError, "cut to 8192"),
        (completion(None, "content_filter"), ServiceError, "declined"),
        (Raw(200, "<html>sign in</html>"), ServiceError, "no chat completion"),
        (Raw(200, {"choices": []}), ServiceError, "no chat completion"),
    ],
)
def test_a_lasting_failure_is_explained_and_not_tried_again(reply, error, words):
    with scripted_model([reply]) as server, pytest.raises(error, match=words) as caught:
        ask(server.url, api_key="key-123")
    assert len(server.requests) == 1
    assert server.url in str(caught.value)
    assert "key-123" not in str(caught.value) + repr(ModelEndpoint(server.url, api_key="key-123"))


def test_a_passing_failure_is_tried_again():
    with scripted_model([Raw(529, "overloaded"), HANG_UP, Raw(429, {}), "{}"]) as server:
        assert ask(server.url).text == "{}"


def test_an_option_that_the_server_refuses_is_left_out():
    refusals = ["Unknown parameter: 'chat_template_kwargs'", "'max_tokens' is unsupported. Use 'max_completion_tokens'"]
    with scripted_model([*(Raw(400, {"error": {"message": text}}) for text in refusals), "{}"]) as server:
        assert ask(server.url).text == "{}"
    assert not {"chat_template_kwargs", "max_tokens"} & set(server.requests[-1])
    assert server.requests[-1]["max_completion_tokens"] == 50


def test_a_prompt_far_too_long_is_not_sent():
    with scripted_model([]) as server, pytest.raises(ContextOverflowError):
        ask(server.url, "word " * 2000, context_tokens=1000)
    assert not server.requests


def test_a_server_that_is_down_is_named_without_its_password():
    address = f"127.0.0.1:{free_port()}/v1"
    with pytest.raises(ServiceError, match=f"cannot reach the model server at http://{address}.*--base-url"):
        ask(f"http://user:hidden@{address}")


def test_a_server_that_hangs(monkeypatch):
    with scripted_model([HANG, HANG]) as server:
        with pytest.raises(OutOfTimeError):
            ask(server.url, seconds=0.5)
        monkeypatch.setattr(chat, "ANSWER_SECONDS", 0.5)
        with pytest.raises(ServiceError, match="gave no answer"):
            ask(server.url)
    assert len(server.requests) == 2


def test_loopback_is_never_reached_through_a_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with scripted_model(["{}"]) as server:
        assert ask(server.url).text == "{}"


def test_a_private_ca_is_trusted_only_when_named(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, hour = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(hours=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, encoding = tmp_path / "server.pem", serialization.Encoding.PEM
    private = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    pem.write_bytes(certificate.public_bytes(encoding) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with scripted_model(["{}"], tls=tls) as server:
        with pytest.raises(ServiceError, match="--ca-file"):
            ask(server.url)
        with pytest.raises(InputError, match="cannot read certificates"):
            ask(server.url, ca_file=tmp_path / "absent.pem")
        assert ask(server.url, ca_file=pem).text == "{}"


def refusal(message):
    return Raw(400, {"error": {"message": message}})


def ask_twice(quirk, schema=STEPS, pages=None, **settings):
    """The second reply, and each request that it took. By then the client knows the server."""
    with scripted_model([quirk] * 20, pages or {}) as server:
        client = ChatClient(ModelEndpoint(server.url, "m", **settings))
        client.ask(HELLO, schema, 50, Deadline())
        server.requests.clear()
        return client.ask(HELLO, schema, 50, Deadline()), server.requests


@pytest.mark.parametrize(
    ("pages", "settings", "is_large"),
    [
        ({}, {}, True),
        ({}, {"profile": "small"}, False),
        ({}, {"context_tokens": 8192}, False),
        (LLAMA_CPP, {}, True),
        (LLAMA_CPP | {"/v1/models": {"data": [{"id": "m", "meta": {"n_params": 3 * 10**9}}]}}, {}, False),
        (
            {"/api/ps": {"models": [{"name": "m", "context_length": 32768, "details": {"parameter_size": "3.2B"}}]}},
            {},
            False,
        ),
        ({"/api/ps": {"models": []}}, {"profile": "large"}, True),
    ],
)
def test_only_a_large_model_may_think(pages, settings, is_large):
    _, [request] = ask_twice("{}", pages=pages, **settings)
    assert (request["max_tokens"] > 50, "reasoning_effort" not in request) == (is_large, is_large)


def test_vllm_gets_no_limit_on_a_string():
    _, [request] = ask_twice("{}", pages={"/v1/models": {"data": [{"id": "m", "max_model_len": 8192}]}})
    assert ("maxLength" in str(request), "maxItems" in str(request)) == (False, True)


def test_a_server_that_wants_the_strict_form_gets_it_and_its_nulls_are_dropped():
    def quirk(sent):
        if not sent["response_format"]["json_schema"].get("strict"):
            return refusal("response_format.json_schema.strict: Field required")
        return {"steps": [{"file": "a", "line": None}, {"file": None, "line": 2}]}

    reply, [request] = ask_twice(quirk)
    assert json.loads(reply.text) == {"steps": [{"file": "a"}, {"file": None, "line": 2}]}
    steps, null = request["response_format"]["json_schema"]["schema"]["properties"]["steps"]["anyOf"]
    assert (null, "maxItems" in steps) == ({"type": "null"}, False)
    assert steps["items"]["anyOf"][0]["required"] == ["file", "line"]


def test_a_server_that_takes_no_response_format_is_made_to_call_a_tool():
    def quirk(sent):
        if "response_format" in sent:
            return refusal("This response_format type is unavailable now")
        reply = completion(None, "tool_calls")
        call = {"id": "1", "type": "function", "function": {"name": "answer", "arguments": '{"steps": []}'}}
        reply.body["choices"][0]["message"]["tool_calls"] = [call]
        return reply

    reply, [request] = ask_twice(quirk)
    assert (json.loads(reply.text), request["tool_choice"]) == ({"steps": []}, "required")


@pytest.mark.parametrize(
    "quirk",
    [
        lambda sent: refusal("no schema or tools here") if {"tools", "response_format"} & set(sent) else "{}",
        lambda sent: refusal("no schema") if "response_format" in sent else "Hello" if "tools" in sent else "{}",
        lambda sent: refusal("Request contains an invalid argument.") if "response_format" in sent else "{}",
        lambda sent: "{}" if "properties" in sent["messages"][-1]["content"] else "Hello",
    ],
)
def test_a_schema_that_is_refused_or_ignored_is_spelled_out(quirk):
    reply, [request] = ask_twice(quirk)
    assert (reply.text, '"maxLength":9' in request["messages"][-1]["content"]) == ("{}", True)


@pytest.mark.parametrize(
    ("profile", "is_refused", "complaint"),
    [
        ("small", lambda sent: "chat_template_kwargs" in sent, "chat_template is not supported for this tokenizer"),
        ("small", lambda sent: "reasoning_effort" in sent, "Reasoning is mandatory and cannot be disabled"),
        ("small", lambda sent: sent["messages"][0]["role"] == "system", "System role not supported"),
        ("large", lambda sent: "temperature" in sent, "'temperature' does not support 0 with this model"),
        ("large", lambda sent: sent["max_tokens"] > 4096, "max_tokens is too large: at most 4096"),
        ("large", lambda sent: sent["max_tokens"] > 1000, TOO_LONG),
    ],
)
def test_what_a_server_refuses_is_changed_and_the_schema_stays(profile, is_refused, complaint):
    reply, [request] = ask_twice(lambda sent: refusal(complaint) if is_refused(sent) else "{}", profile=profile)
    assert (reply.text, "response_format" in request, "Be brief" in str(request)) == ("{}", True, True)


def test_a_refusal_that_nothing_mends_is_reported_in_its_first_words():
    with scripted_model([refusal("no credit")]) as server, pytest.raises(ServiceError, match="400: no credit"):
        ask(server.url)


@pytest.mark.parametrize("profile", ["small", "large"])
@pytest.mark.parametrize(
    "starved",
    [completion("", "length"), completion('{"st', "length"), refusal("max_tokens or model output limit was reached")],
)
def test_a_model_whose_thoughts_take_all_the_room_gets_more(profile, starved):
    needed = {"small": 3000, "large": 20_000}[profile]
    reply, [_] = ask_twice(
        lambda sent: starved if sent["max_tokens"] < needed else "{}", profile=profile, context_tokens=64_000
    )
    assert (reply.text, reply.cut_off) == ("{}", False)


def test_an_answer_that_is_too_long_is_not_asked_for_again():
    reply, [request] = ask_twice(completion('{"why": "' + "word " * 50, "length"), profile="small")
    assert (reply.cut_off, request["max_tokens"], request["messages"][-1]["content"]) == (True, 50, "hello")


def test_retry_after_is_waited_for_if_there_is_time(monkeypatch):
    class Limited(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(429)
            self.send_header("Retry-After", "40")
            self.end_headers()

    waits = []
    with serving(Limited) as url, stamina.set_testing(False):
        monkeypatch.setattr(time, "sleep", waits.append)
        with pytest.raises(ServiceError, match="Try again in 40 seconds"):
            ask(url, model="m", seconds=30)
        assert not waits
        with pytest.raises(ServiceError):
            ask(url, model="m")
    assert waits == [40] * 3


@pytest.mark.parametrize("failure", [Raw(504, "Gateway Timeout"), HANG_UP])
def test_a_request_that_failed_for_being_slow_is_not_sent_again(monkeypatch, failure):
    monkeypatch.setattr(providers, "SLOW_SECONDS", 0)
    with scripted_model([failure, "{}"]) as server, pytest.raises(ServiceError, match="after"):
        ask(server.url)


def test_the_time_limit_holds_for_a_list_of_models_that_never_comes():
    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(OutOfTimeError):
        ChatClient(ModelEndpoint(f"http://127.0.0.1:{deaf.getsockname()[1]}"), Deadline.after(0.3)).served_models()


def test_an_openai_account_in_the_environment_goes_to_no_other_server(monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    with scripted_model(["{}", "{}"]) as server:
        ask(server.url)
        ask(server.url.replace("//", "//user:word@"))
    assert "private" not in str(server.headers)
    assert [each.get("Authorization") for each in server.headers] == [None, "Basic dXNlcjp3b3Jk"]


def test_a_caller_may_be_running_an_event_loop():
    async def caller(url):
        return ask(url).text

    with scripted_model(["{}"]) as server:
        assert asyncio.run(caller(server.url)) == "{}"


def test_a_socks_proxy_is_used(monkeypatch):
    def tunnel(listener, port):
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as upstream:
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                client.recv(512)
                client.sendall(answer)
            while readable := select.select([client, upstream], [], [], 30)[0]:
                if not (data := readable[0].recv(65536)):
                    break
                (upstream if readable[0] is client else client).sendall(data)

    with scripted_model(["{}"]) as server, socket.create_server(("127.0.0.1", 0)) as listener:
        port = int(server.url.split(":")[2].removesuffix("/v1"))
        threading.Thread(target=lambda: [tunnel(listener, port) for _ in range(2)], daemon=True).start()
        monkeypatch.setenv("http_proxy", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert ask("http://model.invalid/v1", model="scripted").text == "{}"
