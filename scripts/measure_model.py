"""Measures how fast each runtime reads and writes with SmolLM3-3B, beside this machine's limit. Keep the cores quiet.

    python -m scripts.measure_model [--base-url URL --model NAME]

The URL is of one more OpenAI-compatible server with the same model, such as Ollama's.
"""

import argparse
import contextlib
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from lads._api.settings import cache_of, load_settings
from lads._clients.chat import Chat, ChatClient, Message
from lads._clients.embedded_model import embedded_model, int8_chat, usable_cores
from lads._clients.model_server import ModelEndpoint
from lads._values.runtime import Deadline, silent

TEXT = (Path(__file__).parents[1] / "docs" / "fixing.md").read_text()[:2000]
OPERATIONS_A_TOKEN = 5.6e9
ROUNDS = 3


def limit() -> float:
    """Tokens a second, if a token cost nothing but its int8 matrix products."""
    rows, depth, columns = 256, 2048, 11008
    weights = numpy_helper.from_array(np.ones((depth, columns), np.int8), "w")
    ends = [
        [helper.make_tensor_value_info(*each, None)] for each in (("x", TensorProto.UINT8), ("y", TensorProto.INT32))
    ]
    graph = helper.make_graph([helper.make_node("MatMulInteger", ["x", "w"], ["y"])], "product", *ends, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session, seconds = onnxruntime.InferenceSession(model.SerializeToString(), options), []
    for _ in range(30):
        started = time.perf_counter()
        session.run(None, {"x": np.ones((rows, depth), np.uint8)})
        seconds.append(time.perf_counter() - started)
    return 2 * rows * depth * columns / statistics.median(seconds) / OPERATIONS_A_TOKEN


def rates(chat: Chat, number: int) -> tuple[float, float]:
    """A number opens the prompt, so that only the template's few tokens can come from a cache."""
    messages = [Message("user", f"{number}. Explain this at length.\n{TEXT}")]
    opening = chat.ask([Message("user", "")], None, 1, Deadline()).prompt_tokens
    started = time.perf_counter()
    read = chat.ask(messages, None, 1, Deadline()).prompt_tokens - opening
    middle = time.perf_counter()
    written = chat.ask(messages, None, 32, Deadline()).completion_tokens
    return read / (middle - started), written / (time.perf_counter() - middle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url")
    parser.add_argument("--model")
    given, cache = parser.parse_args(), cache_of(load_settings(None), silent)
    with contextlib.ExitStack() as stack:
        chats: dict[str, Chat | None] = {
            "ONNX Runtime": int8_chat(cache, None, None, None),
            "llama.cpp": ChatClient(stack.enter_context(embedded_model(cache, None))),
            given.model: given.base_url and ChatClient(ModelEndpoint(given.base_url, given.model, profile="small")),
        }
        rounds = [{name: rates(chat, number) for name, chat in chats.items() if chat} for number in range(ROUNDS)]
    most = limit()
    print("| runtime | reads | writes | of the limit |\n| --- | --- | --- | --- |")
    for name in rounds[0]:
        reads, writes = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        print(f"| {name} | {reads:.1f} | {writes:.1f} | {reads / most:.0%} |")
    print(f"| the limit | {most:.1f} | | |")


if __name__ == "__main__":
    main()
