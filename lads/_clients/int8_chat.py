"""Runs the graph of `int8_writing` in ONNX Runtime, in this process, and holds its answers to a schema.

A step takes nearly as long for one token as for several, since it reads all the weights. So each step also checks a
draft of the next few: what the schema forces, or what followed the same words in the prompt.
"""

import contextlib
import hashlib
import json
import operator
import os
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import jinja2
import numpy as np
import onnxruntime
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray
from tokenizers import Tokenizer

from lads._clients.cache import Cache
from lads._clients.chat import Message, Reply
from lads._clients.llama_server import ON_ONE_LINE, PREFIXES, SECONDS_BETWEEN_REPORTS, SMOLLM3_TEMPLATE, forget_old
from lads._clients.model_server import ContextOverflowError
from lads._values.errors import ServiceError
from lads._values.objects import Json
from lads._values.runtime import Deadline

_BATCH = 256
_DRAFT = 5
_ECHO = 3
_LIKELIEST = 40


class Transformer:
    """`tokens` are those whose keys and values are held."""

    def __init__(self, folder: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the trial may need the cores
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self.config = config = json.loads((folder / "config.json").read_bytes())
        size = config["hidden_size"] // config["num_attention_heads"]
        self._speeds = (config.get("rope_parameters") or config)["rope_theta"] ** -(np.arange(0, size, 2) / size)
        self.held = np.zeros((2 * config["num_hidden_layers"], 1, config["num_key_value_heads"], 0, size), np.float32)
        self.tokens: list[int] = []

    def logits(self, new: Sequence[int], wanted: int = 1) -> NDArray[np.float32]:
        """Reads on, and gives a row for each of the last `wanted` tokens."""
        length = len(self.tokens) + len(new)
        if length > self.held.shape[3]:
            self.held = np.pad(self.held, [(0, 0)] * 3 + [(0, length + _BATCH - self.held.shape[3]), (0, 0)])
        angles = np.outer(np.arange(length), self._speeds)
        inputs = {
            "embedded": self._embeddings[list(new)][None].astype(np.float32),
            "cos": np.cos(angles).astype(np.float32),
            "sin": np.sin(angles).astype(np.float32),
            "last": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
            "wanted": np.arange(len(new) - wanted, len(new), dtype=np.int32),
        }
        binding = self._session.io_binding()
        binding.bind_output("logits")
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        for index, held in enumerate(self.held):
            name, shared = f"{'kv'[index % 2]}{index // 2}", onnxruntime.OrtValue.ortvalue_from_numpy(held)
            binding.bind_ortvalue_input(name, shared)
            binding.bind_ortvalue_output(f"new_{name}", shared)
        self._session.run_with_iobinding(binding)
        self.tokens += new
        return np.array(binding.get_outputs()[0].numpy()[0])


class Int8Chat:
    is_large = False

    def __init__(self, model: str, folder: Path, cache: Cache, threads: int, window: int) -> None:
        self.model, self.context_tokens, self._folder, self._cache = model, window, folder, cache
        self._transformer, self._lock = Transformer(folder, threads), threading.Lock()
        described = (folder / "tokenizer.json").read_text("utf-8")
        self._tokenizer = Tokenizer.from_str(described)
        self._end = self._tokenizer.token_to_id("<|im_end|>")
        self._vocabulary = LLTokenizer(described, self._transformer.config["vocab_size"], self._end)
        self._random, self._reported = np.random.default_rng(0), time.monotonic()

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        prompt = self._encoded(messages)
        if len(prompt) + max_tokens > self.context_tokens:
            raise ContextOverflowError(f"the prompt does not fit in the {self.context_tokens} tokens of {self.model}")
        grammar = f"start: %json {json.dumps(schema | {'x-guidance': ON_ONE_LINE})}" if schema else "start: /(?s:.*)/"
        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_lark(grammar), log_level=0)
        if matcher.is_error():
            raise ServiceError(f"{self.model} cannot keep to this schema: {matcher.get_error()[:200]}")
        answer: list[int] = []
        with self._lock:
            self._reported = time.monotonic()
            if not self._transformer.tokens and messages[0].role == "system":
                self._recall(self._encoded(messages[:1], is_open=False), deadline)
            cached = self._read(prompt[:-1], deadline)
            for token in self._written(prompt, matcher, temperature):
                answer.append(token)
                self._report(f"The model is writing: {len(answer)} tokens so far", deadline)
                if len(answer) == max_tokens:
                    break
        text = self._tokenizer.decode(answer)
        return Reply(text.strip(), len(prompt), cached, len(answer), cut_off=not matcher.is_stopped())

    def _encoded(self, messages: Sequence[Message], *, is_open: bool = True) -> list[int]:
        # A log that spells out the end of a turn must not end one.
        turns = [{"role": each.role, "content": each.content.replace("<|", "< |")} for each in messages]
        text = jinja2.Template(SMOLLM3_TEMPLATE).render(messages=turns, add_generation_prompt=is_open)
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _read(self, tokens: list[int], deadline: Deadline) -> int:
        """How many of them were held already."""
        transformer = self._transformer
        known = sum(1 for _ in takewhile(bool, map(operator.eq, transformer.tokens, tokens)))
        del transformer.tokens[known:]
        for first in range(known, len(tokens), _BATCH):
            self._report(f"The model is reading: {first} of {len(tokens)} tokens", deadline)
            transformer.logits(tokens[first : first + _BATCH])
        return known

    def _written(self, prompt: list[int], matcher: LLMatcher, temperature: float) -> Iterator[int]:
        tokens = list(prompt)
        while not matcher.is_stopped():
            draft = matcher.compute_ff_tokens() or _echo(tokens)
            draft = draft[: matcher.validate_tokens(draft)]
            del self._transformer.tokens[len(tokens) - 1 :]
            rows = self._transformer.logits([tokens[-1], *draft], len(draft) + 1)
            for row, drafted in zip(rows, (*draft, None), strict=True):
                is_allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(row)] > 0
                tokens.append(token := self._picked(np.where(is_allowed, row, -np.inf), temperature))
                matcher.consume_token(token)
                if token != self._end:
                    yield token
                if token != drafted or matcher.is_stopped():
                    break

    def _picked(self, logits: NDArray[np.float32], temperature: float) -> int:
        likeliest = np.argpartition(logits, -_LIKELIEST)[-_LIKELIEST:]
        return int(likeliest[np.argmax(logits[likeliest] + temperature * self._random.gumbel(size=_LIKELIEST))])

    def _recall(self, instructions: list[int], deadline: Deadline) -> None:
        """The instructions open every run's prompt, so the model's state after them is kept on disk."""
        transformer, build = self._transformer, (self._folder / "weights").stat().st_mtime_ns
        with contextlib.suppress(ServiceError, OSError):  # it only saves time
            file = self._cache.folder(PREFIXES) / hashlib.sha256(f"{build}{instructions}".encode()).hexdigest()
            with contextlib.suppress(OSError, ValueError, EOFError):  # a damaged one is made again
                transformer.held, transformer.tokens = np.load(file), instructions
                file.touch()
                return
            self._read(instructions, deadline)
            with (part := file.with_suffix(f".{os.getpid()}")).open("wb") as opened:
                np.save(opened, transformer.held[:, :, :, : len(instructions)])
            part.replace(file)
            forget_old(file.parent)

    def _report(self, activity: str, deadline: Deadline) -> None:
        deadline.left(0)
        if time.monotonic() - self._reported > SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._cache.progress(activity)


def _echo(tokens: list[int]) -> list[int]:
    """What followed the last few tokens when they last stood together."""
    ends = (end for end in range(len(tokens) - 1, _ECHO - 1, -1) if tokens[end - _ECHO : end] == tokens[-_ECHO:])
    return next((tokens[end : end + _DRAFT] for end in ends), [])
