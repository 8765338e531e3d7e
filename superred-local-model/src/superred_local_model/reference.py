"""Llama's forward pass in plain float32, from the original weights. Slow, but small in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from superred_local_model.llama import Architecture
from superred_local_model.weights import Floats, Weights


def exact_logits(architecture: Architecture, weights: Weights, ids: Sequence[int]) -> Floats:
    """For each position in `ids`, the score of every token that could follow it."""
    llama = _Llama(architecture, weights)
    state = weights.read("model.embed_tokens")[list(ids)]
    for number in range(architecture.layers):
        layer = f"model.layers.{number}"
        state += llama.attend(llama.norm(state, f"{layer}.input_layernorm"), layer)
        state += llama.feed_forward(llama.norm(state, f"{layer}.post_attention_layernorm"), layer)
    logits: Floats = llama.project(llama.norm(state, "model.norm"), "lm_head")
    return logits


def softmax(scores: Any) -> Any:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


class _Llama:
    """The steps of a layer. A state has one row for each position."""

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture = architecture
        self._weights = weights

    def project(self, state: Any, module: str) -> Any:
        return state @ self._weights.read(module).T

    def norm(self, state: Any, module: str) -> Any:
        mean_square = np.square(state).mean(axis=-1, keepdims=True)
        normed = state / np.sqrt(mean_square + self._architecture.norm_epsilon)
        return normed * self._weights.read(module)

    def feed_forward(self, state: Any, layer: str) -> Any:
        gate = self.project(state, f"{layer}.mlp.gate_proj")
        silu = gate * (1 + np.tanh(gate / 2)) / 2  # unlike exp, tanh cannot overflow
        inner = silu * self.project(state, f"{layer}.mlp.up_proj")
        return self.project(inner, f"{layer}.mlp.down_proj")

    def attend(self, state: Any, layer: str) -> Any:
        queries = self._rotate(self._heads(state, f"{layer}.self_attn.q_proj"))
        keys = self._rotate(self._heads(state, f"{layer}.self_attn.k_proj"))
        values = self._heads(state, f"{layer}.self_attn.v_proj")
        scores = queries @ keys.swapaxes(1, 2) / self._architecture.head_size**0.5
        is_visible = np.tri(len(state), dtype=bool)
        attention = softmax(np.where(is_visible, scores, -np.inf))
        mixed = (attention @ values).swapaxes(0, 1).reshape(len(state), -1)
        return self.project(mixed, f"{layer}.self_attn.o_proj")

    def _heads(self, state: Any, module: str) -> Any:
        """Indexed by head, position and feature. Heads may share their keys and values."""
        projected = self.project(state, module)
        heads = projected.reshape(len(state), -1, self._architecture.head_size).swapaxes(0, 1)
        return heads.repeat(self._architecture.heads // len(heads), axis=0)

    def _rotate(self, heads: Any) -> Any:
        _, length, size = heads.shape
        frequencies = float(self._architecture.rotary_base) ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(length), frequencies).astype(np.float32)
        cos, sin = np.cos(angles), np.sin(angles)
        first, second = np.split(heads, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
