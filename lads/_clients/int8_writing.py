"""Turns the safetensors of a SmolLM model into an ONNX graph whose matrix products are all in 8-bit integers.

A CPU multiplies integers fastest when a whole row shares one scale. A few huge activations would then drown the rest,
so both sides of each product are first turned by a Hadamard matrix, which spreads them and leaves the product as it is.
"""

import json
import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lads._clients.gguf_writing import Tensor, tensors
from lads._values.objects import Json
from lads._values.runtime import Progress

_BLOCK = 128
_LARGEST_WEIGHT = 63  # AVX2 adds two products in 16 bits, which weights of 8 bits would overflow
_ROWS_AT_ONCE = 512
_PAGE = 4096
_ONNX_RUNTIME = "com.microsoft"


def convert(checkpoint: Path, file: Path, progress: Progress) -> None:
    """The graph and the tokenizer go beside `file`, and the graph knows it as `weights`."""
    target = file.parent
    config = json.loads((checkpoint / "config.json").read_bytes())
    weights = {each.name.removeprefix("model.").removesuffix(".weight"): each for each in tensors(checkpoint)}
    layers, table = config["num_hidden_layers"], weights["embed_tokens"]
    np.save(target / "embeddings.npy", np.concatenate([each.astype(np.float16) for each in _slices(table)]))
    for name in ("config.json", "tokenizer.json"):
        (target / name).write_bytes((checkpoint / name).read_bytes())
    with file.open("wb") as data:
        graph, state = _Graph(config, weights, data), "embedded"
        for layer in range(layers):
            if layer % 9 == 8:
                progress(f"Converting the model: {100 * layer // layers}%")
            state = graph.layer(state, layer)
        graph.logits(state, weights.get("lm_head", table))
    (target / "model.onnx").write_bytes(graph.serialized())


def _slices(tensor: Tensor) -> Iterator[NDArray[np.float32]]:
    height = tensor.shape[0]
    return (tensor.rows(first, min(_ROWS_AT_ONCE, height - first)) for first in range(0, height, _ROWS_AT_ONCE))


def _hadamard(width: int) -> NDArray[np.float32]:
    """The largest that cuts a row into whole blocks."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < math.gcd(width, _BLOCK):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]]) / np.float32(math.sqrt(2))
    return matrix


class _Graph:
    """Values go by their names. The large constants are written to `data`, which the runtime maps."""

    def __init__(self, config: Json, weights: dict[str, Tensor], data: BinaryIO) -> None:
        self._config, self._weights, self._data = config, weights, data
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = (f"value{number}" for number in count())

    def layer(self, state: str, index: int) -> str:
        def weight(name: str) -> Tensor:
            return self._weights[f"layers.{index}.{name}"]

        normed = self._norm(state, weight("input_layernorm"))
        query, key, value = self._products(normed, *(weight(f"self_attn.{name}_proj") for name in "qkv"))
        attended = self._attention(query, key, value, index)
        state = self._node("Add", state, *self._products(attended, weight("self_attn.o_proj")))
        normed = self._norm(state, weight("post_attention_layernorm"))
        gate, up = self._products(normed, weight("mlp.gate_proj"), weight("mlp.up_proj"))
        inner = self._node("Mul", self._node("QuickGelu", gate, alpha=1.0, domain=_ONNX_RUNTIME), up)
        return self._node("Add", state, *self._products(inner, weight("mlp.down_proj")))

    def logits(self, state: str, head: Tensor) -> None:
        normed = self._norm(self._node("Gather", state, "wanted", axis=1), self._weights["norm"])
        self._nodes.append(helper.make_node("Identity", self._products(normed, head), ["logits"]))

    def serialized(self) -> bytes:
        caches = [f"{side}{index}" for index in range(self._config["num_hidden_layers"]) for side in "kv"]
        inputs = {
            **dict.fromkeys(("embedded", "cos", "sin", *caches), TensorProto.FLOAT),
            **dict.fromkeys(("last", "length", "wanted"), TensorProto.INT32),
        }
        outputs = dict.fromkeys(("logits", *(f"new_{name}" for name in caches)), TensorProto.FLOAT)
        ends = ([helper.make_tensor_value_info(*each, None) for each in end.items()] for end in (inputs, outputs))
        graph = helper.make_graph(self._nodes, "model", next(ends), next(ends), self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_ONNX_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _norm(self, state: str, weight: Tensor) -> str:
        scale = self._constant(weight.rows(0, 1)[0])
        return self._node("SimplifiedLayerNormalization", state, scale, epsilon=self._config["rms_norm_eps"], axis=-1)

    def _attention(self, query: str, key: str, value: str, index: int) -> str:
        config, result = self._config, next(self._names)
        has_positions = config["model_type"] != "smollm3" or index % 4 != 3
        node = helper.make_node(
            "GroupQueryAttention",
            [query, key, value, f"k{index}", f"v{index}", "last", "length", *(("cos", "sin") if has_positions else ())],
            [result, f"new_k{index}", f"new_v{index}"],
            domain=_ONNX_RUNTIME,
            num_heads=config["num_attention_heads"],
            kv_num_heads=config["num_key_value_heads"],
            do_rotary=int(has_positions),
        )
        self._nodes.append(node)
        return result

    def _products(self, state: str, *weights: Tensor) -> list[str]:
        """Each token has one scale, and so has each of a weight's rows."""
        width = weights[0].shape[1]
        turn = _hadamard(width)
        blocks = self._node("Reshape", state, self._constant(np.array([-1, len(turn)])))
        turned = self._node("MatMul", blocks, self._constant(turn))
        turned = self._node("Reshape", turned, self._constant(np.array([1, -1, width])))
        largest = self._node("ReduceMax", self._node("Abs", turned), axes=[2])
        largest = self._node("Add", largest, self._constant(np.float32(1e-20)))
        step, zero = self._constant(np.float32(1 / 127)), self._constant(np.uint8(128))
        whole = self._node("QuantizeLinear", self._node("Div", turned, largest), step, zero)
        products = (
            self._node("MatMulIntegerToFloat", whole, values, step, scales, zero, domain=_ONNX_RUNTIME)
            for values, scales in (self._quantized(weight, turn) for weight in weights)
        )
        return [self._node("Mul", product, largest) for product in products]

    def _quantized(self, weight: Tensor, turn: NDArray[np.float32]) -> tuple[str, str]:
        values, scales = [], []
        for rows in _slices(weight):
            turned = (rows.reshape(-1, len(turn)) @ turn).reshape(rows.shape)
            scales.append(np.abs(turned).max(axis=1) / _LARGEST_WEIGHT + 1e-20)
            values.append(np.rint(turned / scales[-1][:, None]).astype(np.int8).T)
        stored = TensorProto(name=next(self._names), data_type=TensorProto.INT8, dims=weight.shape[::-1])
        stored.data_location = TensorProto.EXTERNAL
        offset = self._data.seek(-self._data.tell() % _PAGE, 1)
        length = self._data.write(np.concatenate(values, axis=1).tobytes())
        for key, value in {"location": "weights", "offset": offset, "length": length}.items():
            stored.external_data.add(key=key, value=str(value))
        self._constants.append(stored)
        return stored.name, self._constant(np.concatenate(scales))

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [name := next(self._names)], **attributes))
        return name
