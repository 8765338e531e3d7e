"""Holds a converted model against the original, each time that it is loaded.

What CTranslate2 computes depends on the CPU, on its own version and on environment variables. So no
outcome is cached, only what the original weights predict for one short conversation.
"""

from pathlib import Path
from typing import Any

import attrs
import ctranslate2  # type: ignore[import-untyped]
import numpy as np

from superred_local_model.news import say
from superred_local_model.reference import softmax
from superred_local_model.weights import Floats

MAX_DRIFT = 0.15
_COMPUTE_TYPES = ("int8", "float32")  # the fastest first
_FILE = "probe.npz"


@attrs.frozen(eq=False)
class Probe:
    """Tokens, and the original model's scores for the token after each."""

    ids: list[int]
    logits: Floats

    @classmethod
    def load(cls, folder: Path) -> "Probe":
        with np.load(folder / _FILE) as stored:
            return cls(stored["ids"].tolist(), stored["logits"])

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, ids=self.ids, logits=self.logits)

    def drift(self, generator: Any) -> float:
        """The mean share of probability that `generator` gives to other tokens, from 0 to 1."""
        logits = np.array(generator.forward_batch([self.ids]))[0]
        if not np.isfinite(logits).all():
            return 1.0
        moved = np.abs(softmax(logits) - softmax(self.logits)).sum(axis=-1) / 2
        return float(moved.mean())


def checked_generator(folder: Path, *, lanes: int, threads_per_lane: int) -> Any:
    """The model in the fastest arithmetic that keeps it true to the original, or ValueError."""
    probe = Probe.load(folder)
    failures: list[str] = []
    for compute_type in _COMPUTE_TYPES:
        if compute_type not in ctranslate2.get_supported_compute_types("cpu"):
            continue
        if failures:
            say(
                f"On this CPU the model's predictions are {failures[-1]}. "
                f"Trying {compute_type}, which is slower and takes four times the memory"
            )
        generator = ctranslate2.Generator(
            str(folder),
            compute_type=compute_type,
            inter_threads=lanes,
            intra_threads=threads_per_lane,
        )
        drift = probe.drift(generator)
        if drift <= MAX_DRIFT:
            return generator
        del generator  # before the next one is loaded
        failures.append(f"{drift:.0%} off in {compute_type}")
    raise ValueError(
        f"on this CPU its predictions are {' and '.join(failures)}, "
        f"and may be at most {MAX_DRIFT:.0%} off those of its original weights"
    )
