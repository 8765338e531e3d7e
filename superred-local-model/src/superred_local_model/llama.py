"""Map a Llama checkpoint onto CTranslate2's decoder, quantised to int8."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, the type most checkpoints use)
import numpy as np
from ctranslate2 import specs  # type: ignore[import-untyped]
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

ARCHITECTURE = "LlamaForCausalLM"

# Options that change the arithmetic. Converted without them, a model would talk nonsense.
_REQUIRED_OPTIONS = {
    "attention_bias": False,
    "hidden_act": "silu",
    "mlp_bias": False,
    "quantization_config": None,
    "rope_interleaved": False,
    "rope_scaling": None,
}


def check_supported(config: Mapping[str, Any]) -> None:
    """Raise ValueError unless `convert` can translate the model that `config` describes."""
    architectures = config.get("architectures") or [config.get("model_type", "not stated")]
    if architectures != [ARCHITECTURE]:
        found = ", ".join(architectures)
        raise ValueError(f"its architecture is {found}, and only {ARCHITECTURE} is supported")
    for option, required in _REQUIRED_OPTIONS.items():
        if config.get(option, required) != required:
            raise ValueError(f"its option {option}={config[option]!r} is not supported")
    if (rope_type := _rope(config).get("rope_type", "default")) != "default":
        raise ValueError(f"its option rope_type={rope_type!r} is not supported")
    head_size = config["hidden_size"] // config["num_attention_heads"]
    if config.get("head_dim") not in (None, head_size):
        raise ValueError(f"its option head_dim={config['head_dim']!r} is not supported")


def convert(
    config: Mapping[str, Any], weights: Sequence[Path], tokenizer: Tokenizer, destination: Path
) -> None:
    """Write the safetensors files `weights` to `destination` in CTranslate2's format."""
    heads = config["num_attention_heads"]
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        num_heads_kv=config.get("num_key_value_heads") or heads,
        activation=specs.Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # the whole head
        rotary_interleave=False,
        rotary_base=_rope(config).get("rope_theta", 10_000),
    )
    _set_weights(spec.decoder, _weight_reader(weights), config.get("tie_word_embeddings", False))

    # Checkpoints may have more embedding rows than their tokenizer has tokens.
    vocabulary = [tokenizer.id_to_token(i) or f"<unused {i}>" for i in range(config["vocab_size"])]
    spec.register_vocabulary(vocabulary)
    # CTranslate2 adds any of these that it misses. Generation names its own end tokens.
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = vocabulary[0]
    spec.config.layer_norm_epsilon = config.get("rms_norm_eps", 1e-6)

    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(destination))


def _rope(config: Mapping[str, Any]) -> Mapping[str, Any]:
    # transformers 5 moved these options into a table of their own.
    return config.get("rope_parameters") or config


def _open(path: Path) -> Any:
    try:
        return safe_open(path, "numpy")
    except SafetensorError as error:
        raise ValueError(f"its {path.name} is damaged: {error}") from None


def _weight_reader(weights: Sequence[Path]) -> Callable[[str], Any]:
    shards = [_open(path) for path in weights]
    shard_of = {name: shard for shard in shards for name in shard.keys()}  # noqa: SIM118

    def read(module: str) -> Any:
        name = f"{module}.weight"
        if name not in shard_of:
            raise ValueError(f"its weights lack {name}")
        return shard_of[name].get_tensor(name).astype(np.float32)

    return read


def _set_weights(decoder: Any, read: Callable[[str], Any], tied_embeddings: bool) -> None:
    embeddings = read("model.embed_tokens")
    decoder.scale_embeddings = False
    decoder.embeddings.weight = embeddings
    decoder.projection.weight = embeddings if tied_embeddings else read("lm_head")
    decoder.layer_norm.gamma = read("model.norm")
    for number, layer in enumerate(decoder.layer):
        source = f"model.layers.{number}"
        attention, ffn = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = read(f"{source}.input_layernorm")
        attention.linear[0].weight = np.concatenate(
            [read(f"{source}.self_attn.{part}_proj") for part in "qkv"]
        )
        attention.linear[1].weight = read(f"{source}.self_attn.o_proj")
        ffn.layer_norm.gamma = read(f"{source}.post_attention_layernorm")
        ffn.linear_0.weight = read(f"{source}.mlp.gate_proj")
        ffn.linear_0_noact.weight = read(f"{source}.mlp.up_proj")
        ffn.linear_1.weight = read(f"{source}.mlp.down_proj")
