"""A checkpoint with random weights, and what Hugging Face's definition of the model computes from one."""

import json

import numpy as np
from gguf.vocab import bytes_to_unicode

SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
PLAIN = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
VOCABULARY = [*(bytes_to_unicode()[byte] for byte in range(256)), "ĠĠ"]


def configuration(architecture):
    return {
        "model_type": architecture,
        "hidden_size": 128,
        "intermediate_size": 64,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "rope_theta": 100.0,
        "vocab_size": len(VOCABULARY) + len(SPECIAL),
    }


def random_weights(config):
    width, inner, random = config["hidden_size"], config["intermediate_size"], np.random.default_rng(0)
    shapes = {"embed_tokens": (config["vocab_size"], width), "norm": (width,)}
    for layer in range(config["num_hidden_layers"]):
        parts = {
            "input_layernorm": (width,),
            "post_attention_layernorm": (width,),
            **{f"self_attn.{name}_proj": (width, width) for name in "qo"},
            **{f"self_attn.{name}_proj": (width // 2, width) for name in "kv"},
            **{f"mlp.{name}_proj": (inner, width) for name in ("gate", "up")},
            "mlp.down_proj": (width, inner),
        }
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in parts.items()}
    return {
        f"model.{name}.weight": random.normal(len(shape) == 1, 0.12, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def files(config):
    header, data = {}, b""
    for name, values in random_weights(config).items():
        bfloat16 = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [len(data), len(data) + len(bfloat16)]}
        data += bfloat16
    described = json.dumps(header).encode()
    tokenizer = {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": True}, BYTES]},
        "decoder": BYTES,
        "model": {
            "type": "BPE",
            "vocab": {text: index for index, text in enumerate(VOCABULARY)},
            "merges": [["Ġ", "Ġ"]],
        },
        "added_tokens": [
            {"id": index, "content": text, "special": True, **PLAIN}
            for index, text in enumerate(SPECIAL, len(VOCABULARY))
        ],
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(described).to_bytes(8, "little") + described + data,
    }


def next_token_logprobs(config, weights, tokens):
    count, heads = len(tokens), config["num_attention_heads"]
    size = config["hidden_size"] // heads
    angles = np.tile(np.outer(np.arange(count), config["rope_theta"] ** -(np.arange(0, size, 2) / size)), 2)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[f"model.{name}.weight"]

    def project(x, name):
        return x.astype(np.float32) @ weights[f"model.{name}.weight"].T

    def rotate(x):
        first, second = np.split(x, 2, -1)
        return x * np.cos(angles) + np.concatenate([-second, first], -1) * np.sin(angles)

    def log_softmax(x):
        return x - np.logaddexp.reduce(x, -1, keepdims=True)

    x = weights["model.embed_tokens.weight"][tokens]
    for index in range(config["num_hidden_layers"]):
        layer = f"layers.{index}"
        normed = norm(x, f"{layer}.input_layernorm")
        q, k, v = (
            project(normed, f"{layer}.self_attn.{n}_proj").reshape(count, -1, size).swapaxes(0, 1) for n in "qkv"
        )
        if config["model_type"] != "smollm3" or index % 4 != 3:
            q, k = rotate(q), rotate(k)
        k, v = (np.repeat(shared, heads // len(shared), 0) for shared in (k, v))
        scores = q @ k.swapaxes(1, 2) / np.sqrt(size) + np.triu(np.full((count, count), -np.inf), 1)
        x = x + project(
            (np.exp(log_softmax(scores)) @ v).swapaxes(0, 1).reshape(count, -1), f"{layer}.self_attn.o_proj"
        )
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (project(normed, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
        x = x + project(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    return log_softmax(project(norm(x[-1], "norm"), "embed_tokens"))
