"""Reads a checkpoint's tensors one at a time, so that the whole model is never in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, the type most checkpoints use)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

Floats = NDArray[np.float32]


class Weights:
    def __init__(self, files: Sequence[Path], *, tied_embeddings: bool) -> None:
        self._tied_embeddings = tied_embeddings
        self._file_of: dict[str, Path] = {}
        for path in files:
            with _open(path) as file:
                self._file_of.update(dict.fromkeys(file.keys(), path))

    def read(self, module: str) -> Floats:
        if module == "lm_head" and self._tied_embeddings:
            module = "model.embed_tokens"
        name = f"{module}.weight"
        if name not in self._file_of:
            raise ValueError(f"its weights lack {name}")
        # Opened anew each time: all that was read stays in memory while a file is open.
        with _open(self._file_of[name]) as file:
            stored = file.get_tensor(name)
        tensor: Floats = stored.astype(np.float32)
        if not np.isfinite(tensor).all():
            raise ValueError(f"its {name} holds values that are not finite numbers")
        return tensor


def _open(path: Path) -> Any:
    try:
        return safe_open(path, "numpy")
    except SafetensorError as error:
        raise ValueError(f"its {path.name} is damaged: {error}") from None
