"""Turns the safetensors of a SmolLM model into a quantized GGUF file, a tensor at a time and without torch."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from numpy.typing import NDArray

from lads._clients.llama_server import SMOLLM3_TEMPLATE
from lads._values.errors import InputError
from lads._values.objects import Json, leaves
from lads._values.runtime import Progress

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 256
_BLOCK = 32
_MANY_WEIGHTS = 2e9


@dataclass(frozen=True)
class Tensor:
    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def rows(self, first: int, count: int) -> NDArray[np.float32]:
        """A vector is one row."""
        stored, width = np.dtype(_STORED_AS[self.dtype]), self.shape[-1]
        raw = np.fromfile(self.file, stored, count * width, offset=self.offset + first * width * stored.itemsize)
        values = (raw.astype(np.uint32) << 16).view(np.float32) if self.dtype == "BF16" else raw.astype(np.float32)
        return values.reshape(count, width)


def require_convertible(folder: Path, repo: str) -> None:
    """Needs only the configuration and the tokenizer, so it can refuse before the weights are downloaded."""
    config, tokenizer = _read(folder / "config.json"), _read(folder / "tokenizer.json")
    obstacles = {
        f"its architecture is {config.get('model_type')}": config.get("model_type") not in _ARCHITECTURES,
        "it scales its rotary embeddings": config.get("rope_scaling"),
        "it is quantized already": config.get("quantization_config"),
        "its tokenizer is not SmolLM's": _pre_tokenizer(tokenizer) is None,
        "it is not a ChatML chat model": _end_of_turn(tokenizer) is None,
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise InputError(
                f"lads cannot convert {repo}: {obstacle}. Name a GGUF file as OWNER/REPO/FILE.gguf, or use --base-url"
            )


def shards(index: Path) -> list[str]:
    return sorted(set(_read(index).get("weight_map", {}).values()))


def convert(folder: Path, target: Path, progress: Progress) -> None:
    config = _read(folder / "config.json")
    architecture = _ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    named = [(names.get_name(tensor.name, try_suffixes=(".weight", ".bias")), tensor) for tensor in tensors(folder)]
    is_big = sum(math.prod(tensor.shape) for _, tensor in named) > _MANY_WEIGHTS
    plan = [(name, tensor, _encoding_of(name, tensor, is_big)) for name, tensor in named if name]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0 if is_big else gguf.LlamaFileType.MOSTLY_Q8_0)
        if architecture == gguf.MODEL_ARCH.SMOLLM3:  # with none, the runtime speaks ChatML
            writer.add_chat_template(SMOLLM3_TEMPLATE)
        _describe_model(writer, config)
        _describe_tokenizer(writer, _read(folder / "tokenizer.json"), config)
        for name, tensor, kind in plan:
            size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, tensor, kind) in enumerate(plan):
            if done and done % 80 == 0:
                progress(f"Converting the model: {100 * done // len(plan)}%")
            writer.write_tensor_data(_encode(tensor, kind, _rotary_heads(name, config)))
    finally:
        writer.close()


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object: {error}") from error


def tensors(folder: Path) -> Iterator[Tensor]:
    for file in sorted(folder.glob("*.safetensors")):
        with file.open("rb") as source:
            length = int.from_bytes(source.read(8), "little")
            header = json.loads(source.read(length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            yield Tensor(name, file, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))


def _encoding_of(name: str, tensor: Tensor, is_big: bool) -> Encoding:
    """Four bits are faster. Small models and the tables of tokens suffer most from them, and keep eight."""
    if len(tensor.shape) == 1 or tensor.shape[-1] % _BLOCK:
        return Encoding.F32
    return Encoding.Q4_0 if is_big and name.startswith("blk.") else Encoding.Q8_0


def _rotary_heads(name: str, config: Json) -> int | None:
    heads: int = config["num_attention_heads"]
    if ".attn_k." in name:
        return int(config.get("num_key_value_heads", heads))
    return heads if ".attn_q." in name else None


def _encode(tensor: Tensor, kind: Encoding, rotary_heads: int | None) -> NDArray[Any]:
    height = tensor.shape[0] if len(tensor.shape) > 1 else 1
    encoded = np.concatenate(
        [
            gguf.quantize(tensor.rows(first, min(_ROWS_AT_ONCE, height - first)), kind)
            for first in range(0, height, _ROWS_AT_ONCE)
        ]
    )
    if rotary_heads is None:
        return encoded
    # Hugging Face pairs a head's first half with its second for the rotation; GGML pairs neighbours.
    pairs = tensor.shape[0] // rotary_heads // 2
    return encoded.reshape(rotary_heads, 2, pairs, -1).swapaxes(1, 2).reshape(encoded.shape)


def _describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, config: Json) -> None:
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(_pre_tokenizer(tokenizer)))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config.get("bos_token_id") or 0)
    writer.add_eos_token_id(_end_of_turn(tokenizer) or 0)
    writer.add_add_bos_token(False)  # the runtime would add one for a Llama 3 vocabulary, and SmolLM never saw one


def _pre_tokenizer(tokenizer: Json) -> str | None:
    """llama.cpp's name for the way that text is cut up before merging."""
    settings = [value for _, value in leaves(tokenizer.get("pre_tokenizer")) if isinstance(value, str)]
    if "ByteLevel" not in settings:
        return None
    if "Digits" in settings:
        return "smollm"
    return "llama-bpe" if any(r"|\p{N}{1,3}|" in setting for setting in settings) else None


def _end_of_turn(tokenizer: Json) -> int | None:
    return next((added["id"] for added in tokenizer.get("added_tokens", ()) if added["content"] == "<|im_end|>"), None)
