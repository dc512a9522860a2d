import contextlib
import json
import subprocess
import sys
from pathlib import Path

import httpx
import jsonschema
import pytest
import tiny_checkpoint

from lads._clients import embedded_chat
from lads._clients.cache import Cache
from lads._clients.chat import ChatClient, Message
from lads._clients.embedded_chat import EmbeddedChat
from lads._clients.embedded_model import embedded_model, is_downloaded
from lads._clients.model_server import ContextOverflowError
from lads._values.errors import InputError, ServiceError
from lads._values.runtime import Deadline

pytest_plugins = ["hub_server"]
pytestmark = pytest.mark.model

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
SEVEN = {"type": "object", "properties": {"n": {"const": 7}}, "required": ["n"], "additionalProperties": False}


@pytest.fixture
def empty(tmp_path):
    return Cache(tmp_path / "a cache")


def publish(hub, repo, architecture="smollm3"):
    config = tiny_checkpoint.configuration(architecture)
    hub.files |= {f"{repo}/{name}": body for name, body in tiny_checkpoint.files(config).items()}
    return config


def native(endpoint, route, **request):
    url = f"{endpoint.base_url.removesuffix('/v1')}/{route}"
    headers = {"Authorization": f"Bearer {endpoint.api_key}"}
    return httpx.post(url, json=request, headers=headers, trust_env=False, timeout=600).raise_for_status().json()


def weights_in(cache):
    [file] = cache.root.glob("models/*/*.gguf")
    return file


@pytest.mark.parametrize("architecture", ["llama", "smollm3"])
def test_a_converted_model_computes_what_its_checkpoint_defines(empty, stand_in_hub, architecture):
    config, prompt = publish(stand_in_hub, "acme/tiny", architecture), "the pod is not ready"
    with embedded_model(empty, "acme/tiny", threads=1) as endpoint:
        answer = native(
            endpoint, "completion", prompt=prompt, n_predict=1, n_probs=20, temperature=0, grammar='root ::= "a"'
        )
        assert ChatClient(endpoint).context_tokens == config["max_position_embeddings"]
    expected = tiny_checkpoint.next_token_logprobs(config, tiny_checkpoint.random_weights(config), [*prompt.encode()])
    assert answer["tokens_evaluated"] == len(prompt)
    likeliest = answer["completion_probabilities"][0]["top_logprobs"]
    found = {ord(entry["token"]): entry["logprob"] for entry in likeliest if "!" <= entry["token"] <= "~"}
    assert len(found) > 3
    assert found == pytest.approx({token: expected[token] for token in found}, abs=0.25)


def test_the_default_is_converted_once_where_no_quantized_file_is_served(empty, stand_in_hub):
    publish(stand_in_hub, SMOLLM3)
    assert not is_downloaded(empty, None)
    with embedded_model(empty, None, threads=1) as endpoint:
        turns = [{"role": role, "content": role[0].upper()} for role in ("system", "user", "assistant", "user")]
        rendered = native(endpoint, "apply-template", messages=turns)["prompt"]
        with pytest.raises(ContextOverflowError):
            ChatClient(endpoint).ask([Message("user", "x" * 600)], SEVEN, 1, Deadline())
    assert rendered.endswith(
        "/no_think\n\n## Custom Instructions\n\nS\n\n<|im_start|>user\nU<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\nA<|im_end|>\n<|im_start|>user\nU<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n"
    )
    assert is_downloaded(empty, "SmolLM3-3B")
    assert not [*empty.root.rglob("*.safetensors")]
    with embedded_model(Cache(empty.root, offline=True), SMOLLM3, threads=1) as again:
        assert again.model == "smollm3-3b"


def test_a_published_or_local_file_is_used_as_it_is_and_a_damaged_one_is_replaced(empty, stand_in_hub, tmp_path):
    publish(stand_in_hub, SMOLLM3)
    with embedded_model(empty, None, threads=1):
        content = weights_in(empty).read_bytes()
    weights_in(empty).write_bytes(content[:1000])
    assert not is_downloaded(empty, None)
    stand_in_hub.files = {"ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf": content, "acme/q/sub/x.gguf": content}
    (tmp_path / "My Model.gguf").write_bytes(content)
    for name in (None, "acme/q/sub/x.gguf", str(tmp_path / "My Model.gguf")):
        with embedded_model(empty, name, threads=1) as endpoint:
            assert EmbeddedChat(endpoint, empty).ask([Message("user", "hi")], SEVEN, 20, Deadline()).text == '{"n": 7}'
    assert (tmp_path / "My Model.gguf").read_bytes() == content


def test_other_users_can_neither_query_the_server_nor_see_its_key(empty, stand_in_hub):
    publish(stand_in_hub, "acme/tiny")
    with embedded_model(empty, "acme/tiny", threads=1) as endpoint:
        root = endpoint.base_url.removesuffix("/v1")
        routes = [("GET", "/slots"), ("GET", "/props"), ("POST", "/completion"), ("POST", "/v1/chat/completions")]
        statuses = {httpx.request(method, root + path, json={}, trust_env=False).status_code for method, path in routes}
        commands = b""
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                commands += file.read_bytes()
    assert (statuses, root.startswith("http://127.0.0.1:")) == ({401}, True)
    assert endpoint.api_key.encode() not in commands


def test_instructions_are_read_once_for_all_runs_and_a_damaged_copy_is_made_again(empty, stand_in_hub):
    publish(stand_in_hub, "acme/tiny")

    def cached_after_reading():
        with embedded_model(empty, "acme/tiny", threads=1) as endpoint:
            turns = [Message("system", "Be brief. " * 5), Message("user", "hi")]
            reply = EmbeddedChat(endpoint, empty).ask(turns, SEVEN, 20, Deadline())
        [file] = (empty.root / "prefixes").iterdir()
        assert (reply.text, reply.cached_tokens >= 50) == ('{"n": 7}', True)
        return file, file.stat().st_ino

    file, made = cached_after_reading()
    assert cached_after_reading() == (file, made)
    file.write_bytes(b"cut")
    assert cached_after_reading()[0].stat().st_size > 3


def test_eight_processes_at_once_prepare_the_model_once(empty, stand_in_hub):
    publish(stand_in_hub, "acme/tiny")
    script = (
        "import pathlib, sys; from lads._clients import cache, embedded_model\n"
        "with embedded_model.embedded_model(cache.Cache(pathlib.Path(sys.argv[1])), 'acme/tiny', 1): pass"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script, empty.root]) for _ in range(8)]
    assert [run.wait() for run in runs] == [0] * 8
    assert stand_in_hub.downloads.count(("acme/tiny/model.safetensors", 0)) == 1


def test_another_architecture_is_refused_before_its_weights_are_fetched(empty, stand_in_hub):
    publish(stand_in_hub, "acme/other", "mamba")
    with pytest.raises(InputError, match="architecture is mamba"), embedded_model(empty, "acme/other"):
        pass
    assert all(name.endswith(".json") for name, _ in stand_in_hub.downloads)


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("llama3:8b", InputError, "smollm3-3b.*--base-url"),
        ("./absent.gguf", InputError, "no model file"),
        ("junk.gguf", ServiceError, "could not load junk"),
        ("smollm2-135m", ServiceError, "--offline"),
    ],
)
def test_a_model_that_cannot_be_had(empty, tmp_path, monkeypatch, name, error, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk.gguf").write_text("<html>sign in</html>")
    with pytest.raises(error, match=words), embedded_model(Cache(empty.root, offline=True), name):
        pass


def test_a_real_model_makes_sense_and_keeps_to_a_schema(cache, monkeypatch):
    monkeypatch.setattr(embedded_chat, "SECONDS_BETWEEN_REPORTS", 0.1)
    said = []
    properties = {
        "city": {"type": "string", "maxLength": 20},
        "why": {"type": "string", "maxLength": 5},
        "code": {"type": "string", "pattern": "^[0-9]{2}Mi$"},
        "beyond": {"type": "array", "items": {"anyOf": [SEVEN, {"enum": [1]}]}, "maxItems": 1, "uniqueItems": True},
        "action": {"anyOf": [{"const": "zq"}, {"enum": [17, "xk"]}]},
    }
    schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    with embedded_model(cache, "smollm2-360m", threads=1) as endpoint:
        question = [Message("user", "What is the capital of France? Answer in JSON.")]
        client = EmbeddedChat(endpoint, Cache(cache.root, progress=said.append))
        first = client.ask(question, schema, 120, Deadline())
        second = client.ask(
            [*question, Message("assistant", first.text), Message("user", "Again.")], SEVEN, 20, Deadline()
        )
    answer = json.loads(first.text)
    assert second.cached_tokens > first.prompt_tokens
    assert any(line.startswith("The model is writing") for line in said)
    jsonschema.validate(answer, schema)
    assert list(answer) == list(properties)
    assert answer["city"] == "Paris"
