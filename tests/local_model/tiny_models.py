"""Llama checkpoints that are small enough to make in a test. A token is one character."""

import json
import string
from itertools import pairwise

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models

VOCABULARY = ["<end>", *string.printable]
WIDTH, INNER, HEADS, KV_HEADS, LAYERS = 128, 64, 4, 2, 2
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "eos_token_id": 0,
    "hidden_size": WIDTH,
    "max_position_embeddings": 512,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "num_key_value_heads": KV_HEADS,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100,
    "vocab_size": WIDTH,
}
TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}"


def random_weights():
    random = np.random.default_rng(0)
    kv_width = WIDTH // HEADS * KV_HEADS
    shapes = {"model.embed_tokens": (WIDTH, WIDTH), "model.norm": WIDTH, "lm_head": (WIDTH, WIDTH)}
    for layer in range(LAYERS):
        for name, shape in {
            "input_layernorm": WIDTH,
            "post_attention_layernorm": WIDTH,
            "self_attn.q_proj": (WIDTH, WIDTH),
            "self_attn.k_proj": (kv_width, WIDTH),
            "self_attn.v_proj": (kv_width, WIDTH),
            "self_attn.o_proj": (WIDTH, WIDTH),
            "mlp.gate_proj": (INNER, WIDTH),
            "mlp.up_proj": (INNER, WIDTH),
            "mlp.down_proj": (WIDTH, INNER),
        }.items():
            shapes[f"model.layers.{layer}.{name}"] = shape
    return {name: random.normal("norm" in name, 0.1, shape) for name, shape in shapes.items()}


def alphabet_weights():
    """Continues the alphabet up to z, counts digits for ever, and answers nothing else."""
    weights = {name: 0 * value + ("norm" in name) for name, value in random_weights().items()}
    weights["model.embed_tokens"] = np.eye(WIDTH)
    for run in (string.ascii_lowercase, string.digits + "0"):
        for this, following in pairwise(run):
            weights["lm_head"][VOCABULARY.index(following), VOCABULARY.index(this)] = 2
    weights["lm_head"][0] = 1
    return weights


def write_checkpoint(
    folder, weights, *, shards=1, template=TEMPLATE, dtype=ml_dtypes.bfloat16, **config
):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(VOCABULARY)}, []))
    tokenizer.add_special_tokens(["<end>"])
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(folder / "tokenizer.json"))
    tensors = {f"{name}.weight": w.astype(dtype) for name, w in weights.items()}
    files = [f"model-{i}.safetensors" for i in range(shards)] if shards > 1 else []
    file_of = {name: files[i % shards] for i, name in enumerate(tensors) if files}
    for file in files:
        save_file({name: w for name, w in tensors.items() if file_of[name] == file}, folder / file)
    if files:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": file_of}))
    else:
        save_file(tensors, folder / "model.safetensors")
    return str(folder)


def reference_logits(weights, ids):
    """Llama's forward pass, as its paper gives it."""
    size, length = WIDTH // HEADS, len(ids)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def heads(x, name):
        split = (x @ weights[name].T).reshape(length, -1, size).transpose(1, 0, 2)
        return split.repeat(HEADS // len(split), axis=0)

    def rotate(x):
        angle = np.outer(np.arange(length), CONFIG["rope_theta"] ** -(np.arange(0, size, 2) / size))
        a, b = np.split(x, 2, axis=-1)
        cos, sin = np.cos(angle), np.sin(angle)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

    x = weights["model.embed_tokens"][ids]
    for layer in (f"model.layers.{number}" for number in range(LAYERS)):
        normed = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        scores = np.tril(np.exp(rotate(q) @ rotate(k).transpose(0, 2, 1) / size**0.5))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(length, -1)
        x = x + mixed @ weights[f"{layer}.self_attn.o_proj"].T
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (normed @ weights[f"{layer}.mlp.{part}_proj"].T for part in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[f"{layer}.mlp.down_proj"].T
    return norm(x, "model.norm") @ weights["lm_head"].T
