"""Map a Llama checkpoint onto CTranslate2's decoder, quantised to int8."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from ctranslate2 import specs  # type: ignore[import-untyped]
from tokenizers import Tokenizer

from superred_local_model.quantise import quantise
from superred_local_model.smoothing import SmoothedWeights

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


@attrs.frozen(kw_only=True)
class Architecture:
    """The sizes and constants of one Llama model."""

    layers: int
    heads: int
    key_value_heads: int
    head_size: int
    vocabulary_size: int
    context: int
    rotary_base: float
    norm_epsilon: float
    tied_embeddings: bool

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Architecture":
        """Read a config.json. Raises ValueError unless `write` can translate its model."""
        # transformers 5 moved the rotary options into a table of their own.
        rotary = config.get("rope_parameters") or config
        _check_supported(config, rotary)
        heads = _size(config, "num_attention_heads")
        head_size = _size(config, "hidden_size") // heads
        if config.get("head_dim") not in (None, head_size):
            raise ValueError(f"its option head_dim={config['head_dim']!r} is not supported")
        return cls(
            layers=_size(config, "num_hidden_layers"),
            heads=heads,
            key_value_heads=config.get("num_key_value_heads") or heads,
            head_size=head_size,
            vocabulary_size=_size(config, "vocab_size"),
            context=_size(config, "max_position_embeddings"),
            rotary_base=rotary.get("rope_theta", config.get("rope_theta", 10_000)),
            norm_epsilon=config.get("rms_norm_eps", 1e-6),
            tied_embeddings=config.get("tie_word_embeddings", False),
        )


def _size(config: Mapping[str, Any], name: str) -> int:
    size = config.get(name)
    if not isinstance(size, int) or size < 1:
        raise ValueError(f"its config.json must give {name} as a whole number above 0")
    return size


def _check_supported(config: Mapping[str, Any], rotary: Mapping[str, Any]) -> None:
    architectures = config.get("architectures") or [config.get("model_type", "not stated")]
    if architectures != [ARCHITECTURE]:
        found = ", ".join(architectures)
        raise ValueError(f"its architecture is {found}, and only {ARCHITECTURE} is supported")
    for option, required in _REQUIRED_OPTIONS.items():
        if config.get(option, required) != required:
            raise ValueError(f"its option {option}={config[option]!r} is not supported")
    rope_type = rotary.get("rope_type", "default")
    if rope_type != "default":
        raise ValueError(f"its option rope_type={rope_type!r} is not supported")


def write(
    architecture: Architecture, weights: SmoothedWeights, tokenizer: Tokenizer, destination: Path
) -> None:
    """Write the model to `destination` in CTranslate2's format."""
    spec = specs.TransformerDecoderModelSpec.from_config(
        architecture.layers,
        architecture.heads,
        num_heads_kv=architecture.key_value_heads,
        activation=specs.Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # the whole head
        rotary_interleave=False,
        rotary_base=architecture.rotary_base,
    )
    _set_weights(spec.decoder, weights)

    vocabulary = []
    for number in range(architecture.vocabulary_size):
        # Checkpoints may have more embedding rows than their tokenizer has tokens.
        vocabulary.append(tokenizer.id_to_token(number) or f"<unused {number}>")
    spec.register_vocabulary(vocabulary)
    # CTranslate2 adds any of these that it misses. Generation names its own end tokens.
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = vocabulary[0]
    spec.config.layer_norm_epsilon = architecture.norm_epsilon

    spec.validate()
    if architecture.tied_embeddings:  # stored once: a name stands for those weights and scales
        spec.decoder.projection.weight = "decoder/embeddings/weight"
        spec.decoder.projection.weight_scale = specs.model_spec.OPTIONAL
    spec.save(str(destination))


def _set_weights(decoder: Any, weights: SmoothedWeights) -> None:
    def fill(part: Any, *modules: str) -> None:
        matrix = weights.read(modules[0])
        for module in modules[1:]:
            matrix = np.concatenate([matrix, weights.read(module)])
        part.weight, part.weight_scale = quantise(matrix)

    decoder.scale_embeddings = False
    fill(decoder.embeddings, "model.embed_tokens")
    fill(decoder.projection, "lm_head")
    decoder.layer_norm.gamma = weights.read("model.norm")
    for number, layer in enumerate(decoder.layer):
        source = f"model.layers.{number}"
        attention, ffn = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weights.read(f"{source}.input_layernorm")
        fill(attention.linear[0], *(f"{source}.self_attn.{part}_proj" for part in "qkv"))
        fill(attention.linear[1], f"{source}.self_attn.o_proj")
        ffn.layer_norm.gamma = weights.read(f"{source}.post_attention_layernorm")
        fill(ffn.linear_0, f"{source}.mlp.gate_proj")
        fill(ffn.linear_0_noact, f"{source}.mlp.up_proj")
        fill(ffn.linear_1, f"{source}.mlp.down_proj")
