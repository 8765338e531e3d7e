"""Evens out the inputs of each matrix, so that rounding them to int8 loses less.

A few features of a model's state are far larger than the rest. CTranslate2 rounds all of them with
one scale, which leaves the rest almost no bits. So a large feature is divided where it is made, and
multiplied back in the weights that read it: the same function, rounded better. The method is
SmoothQuant's (Xiao et al., 2023).
"""

from collections.abc import Mapping

import numpy as np

from superred_local_model.weights import Floats, Weights

# Within a layer, the modules that read what another makes, with nothing but products between.
_READERS = {
    "input_layernorm": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "post_attention_layernorm": ("mlp.gate_proj", "mlp.up_proj"),
    "mlp.up_proj": ("mlp.down_proj",),
}


class SmoothedWeights:
    def __init__(self, weights: Weights, layers: int, input_peaks: Mapping[str, Floats]) -> None:
        """`input_peaks` has, for each matrix, how large each feature of its input can get."""
        self._weights = weights
        self._output_divisors: dict[str, Floats] = {}
        self._input_factors: dict[str, Floats] = {}
        for number in range(layers):
            layer = f"model.layers.{number}"
            for maker, readers in _READERS.items():
                factors = _factors(input_peaks[f"{layer}.{readers[0]}"])
                self._output_divisors[f"{layer}.{maker}"] = factors
                for reader in readers:
                    self._input_factors[f"{layer}.{reader}"] = factors

    def read(self, module: str) -> Floats:
        tensor = self._weights.read(module)
        if module in self._input_factors:
            tensor *= self._input_factors[module]
        if module in self._output_divisors:
            outputs_last = tensor.T  # a view
            outputs_last /= self._output_divisors[module]
        return tensor


def _factors(peaks: Floats) -> Floats:
    """The square root shares a feature's excess evenly between the inputs and the weights."""
    typical = np.median(peaks)
    if typical == 0:
        return np.ones_like(peaks)
    factors: Floats = np.sqrt(np.maximum(peaks / typical, 1))
    return factors
