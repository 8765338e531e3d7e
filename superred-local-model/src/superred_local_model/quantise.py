"""Rounds weights to int8, in a way that no CPU's integer product can overflow.

An x86 CPU without VNNI multiplies two neighbouring weights by inputs of up to 255, and adds the
two products in 16 bits. What does not fit is cut off in silence, and the model talks nonsense.
It always fits if the two weights add up to at most 128, which costs about half a bit of precision.
"""

import numpy as np
from numpy.typing import NDArray

from superred_local_model.weights import Floats

_LARGEST = 127  # rounding can add 1 to a pair's sum


def quantise(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """The rounded matrix, and the factor that each row was multiplied by. Overwrites `matrix`."""
    pair_sums = matrix[:, :-1:2] + matrix[:, 1::2]
    extent = np.maximum(_largest_in_rows(matrix), _largest_in_rows(pair_sums))
    extent = np.maximum(extent, 1e-20)  # a row may be all zeros
    scale = (_LARGEST / extent).astype(np.float32)
    matrix *= scale[:, np.newaxis]
    return np.rint(matrix, out=matrix).astype(np.int8), scale


def _largest_in_rows(matrix: Floats) -> Floats:
    largest: Floats = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    return largest
