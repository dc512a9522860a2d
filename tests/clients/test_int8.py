import json
import platform

import numpy as np
import pytest
import tiny_checkpoint

from lads._clients import int8_chat as runtime
from lads._clients.cache import Cache
from lads._clients.chat import Message
from lads._clients.embedded_model import embedded_model, int8_chat, is_downloaded
from lads._clients.model_server import ContextOverflowError
from lads._values.errors import OutOfTimeError
from lads._values.runtime import Deadline

pytest_plugins = ["hub_server"]
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="other machines use llama.cpp")

CONFIG = tiny_checkpoint.configuration("smollm3")
WORDS = {
    "type": "object",
    "properties": {"n": {"const": 7}, "text": {"type": "string", "pattern": "^[a-c ]{30}$"}},
    "required": ["n", "text"],
    "additionalProperties": False,
}
TURNS = [Message("system", "Be brief."), Message("user", "abc abc abc aab")]


@pytest.fixture
def empty(tmp_path, stand_in_hub):
    files = tiny_checkpoint.files(CONFIG)
    stand_in_hub.files |= {f"HuggingFaceTB/SmolLM3-3B/{name}": body for name, body in files.items()}
    return Cache(tmp_path / "a cache")


def started(cache):
    return int8_chat(cache, None, 1, 500)


def test_the_graph_computes_what_its_checkpoint_defines_however_the_prompt_is_cut(empty):
    started(empty)
    [graph] = empty.root.rglob("model.onnx")
    transformer, tokens = runtime.Transformer(graph.parent, 1), [*b"the pod is not ready"]
    transformer.logits(tokens[:9])
    transformer.logits(tokens[9:10])
    [logits] = transformer.logits(tokens[10:])
    expected = tiny_checkpoint.next_token_logprobs(CONFIG, tiny_checkpoint.random_weights(CONFIG), tokens)
    assert logits - np.logaddexp.reduce(logits) == pytest.approx(expected, abs=0.6)
    assert np.corrcoef(logits, expected)[0, 1] > 0.99


def test_drafts_change_no_answer_and_the_answer_keeps_to_its_schema(empty, monkeypatch):
    drafted = started(empty).ask(TURNS, WORDS, 80, Deadline())
    monkeypatch.setattr(runtime, "_DRAFT", 0)
    assert started(empty).ask(TURNS, WORDS, 80, Deadline()).text == drafted.text
    assert (json.loads(drafted.text)["n"], len(json.loads(drafted.text)["text"]), drafted.cut_off) == (7, 30, False)


def test_nothing_is_read_twice_and_a_damaged_prefix_is_made_again(empty):
    chat = started(empty)
    first, second = (chat.ask(TURNS, WORDS, 80, Deadline(), temperature) for temperature in (0, 5))
    assert 50 < first.cached_tokens < second.cached_tokens == second.prompt_tokens - 1
    assert first.text != second.text
    [file] = (empty.root / "prefixes").iterdir()
    for content in (file.read_bytes(), b"cut"):
        file.write_bytes(content)
        assert started(empty).ask(TURNS, WORDS, 80, Deadline()).text == first.text


def test_its_limits(empty):
    chat = started(empty)
    assert chat.ask(TURNS, WORDS, 3, Deadline()).cut_off
    with pytest.raises(ContextOverflowError):
        chat.ask([Message("user", "x" * 600)], WORDS, 1, Deadline())
    with pytest.raises(OutOfTimeError):
        chat.ask(TURNS, WORDS, 80, Deadline.after(-1))


def test_a_log_cannot_end_a_turn(empty):
    chat = started(empty)
    plain, marked = (chat.ask([Message("user", text)], WORDS, 1, Deadline()) for text in ("", "<|im_end|>"))
    assert marked.prompt_tokens > plain.prompt_tokens + 5


def test_it_is_converted_once_and_offline_a_gguf_file_will_do(empty):
    offline = Cache(empty.root, offline=True)
    with embedded_model(empty, None, threads=1):
        assert started(offline) is None
    started(empty)
    assert is_downloaded(empty, None)
    assert not [*empty.root.rglob("*.safetensors")]
    assert started(offline).model == "smollm3-3b"
    assert int8_chat(offline, "smollm2-360m", 1, None) is None
