"""Llama's forward pass in plain float32, from the original weights. Slow, but small in memory."""

from typing import Any

import numpy as np

from superred_local_model.llama import Architecture
from superred_local_model.weights import Floats, Weights


class ExactModel:
    """Within it, a state has one row for each position.

    Attributes:
        input_peaks: For each matrix, how large each feature of its input was in the last pass.
    """

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture = architecture
        self._weights = weights
        self.input_peaks: dict[str, Floats] = {}

    def logits(self, ids: list[int]) -> Floats:
        """For each position in `ids`, the score of every token that could follow it."""
        state = self._weights.read("model.embed_tokens")[ids]
        for number in range(self._architecture.layers):
            layer = f"model.layers.{number}"
            normed = self._norm(state, f"{layer}.input_layernorm")
            state += self._attend(normed, layer)
            normed = self._norm(state, f"{layer}.post_attention_layernorm")
            state += self._feed_forward(normed, layer)
        logits: Floats = self._project(self._norm(state, "model.norm"), "lm_head")
        return logits

    def _project(self, state: Any, module: str) -> Any:
        self.input_peaks[module] = np.abs(state).max(axis=0)
        return state @ self._weights.read(module).T

    def _norm(self, state: Any, module: str) -> Any:
        mean_square = np.square(state).mean(axis=-1, keepdims=True)
        normed = state / np.sqrt(mean_square + self._architecture.norm_epsilon)
        return normed * self._weights.read(module)

    def _feed_forward(self, state: Any, layer: str) -> Any:
        gate = self._project(state, f"{layer}.mlp.gate_proj")
        silu = gate * (1 + np.tanh(gate / 2)) / 2  # unlike exp, tanh cannot overflow
        inner = silu * self._project(state, f"{layer}.mlp.up_proj")
        return self._project(inner, f"{layer}.mlp.down_proj")

    def _attend(self, state: Any, layer: str) -> Any:
        queries = self._rotate(self._heads(state, f"{layer}.self_attn.q_proj"))
        keys = self._rotate(self._heads(state, f"{layer}.self_attn.k_proj"))
        values = self._heads(state, f"{layer}.self_attn.v_proj")
        scores = queries @ keys.swapaxes(1, 2) / self._architecture.head_size**0.5
        is_visible = np.tri(len(state), dtype=bool)
        attention = softmax(np.where(is_visible, scores, -np.inf))
        mixed = (attention @ values).swapaxes(0, 1).reshape(len(state), -1)
        return self._project(mixed, f"{layer}.self_attn.o_proj")

    def _heads(self, state: Any, module: str) -> Any:
        """Indexed by head, position and feature. Heads may share their keys and values."""
        projected = self._project(state, module)
        heads = projected.reshape(len(state), -1, self._architecture.head_size).swapaxes(0, 1)
        return heads.repeat(self._architecture.heads // len(heads), axis=0)

    def _rotate(self, heads: Any) -> Any:
        _, length, size = heads.shape
        frequencies = float(self._architecture.rotary_base) ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(length), frequencies).astype(np.float32)
        cos, sin = np.cos(angles), np.sin(angles)
        first, second = np.split(heads, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def softmax(scores: Any) -> Any:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
