"""The random stream of one task and repeat, from which each of its seeds is derived."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import attrs

from superred.contracts.repeats import number_and_repeat
from superred.contracts.serialize import digest

_SEEDS = 2**31 - 2**10  # every provider takes these, with room for a caller to count on from one


@attrs.define
class Stream:
    """It depends only on the experiment's `seed` and the task's `index`, never on other tasks."""

    seed: int | None
    index: int
    _drawn: Counter[int] = attrs.field(factory=Counter, init=False)

    def seed_for(self, purpose: object) -> int:
        return int(digest([self.seed, self.index, purpose]), 16) % _SEEDS

    def next_seed_for(self, purpose: object) -> int:
        """A new one each time. Draws for other purposes do not move it, whenever they come."""
        first = self.seed_for(purpose)
        self._drawn[first] += 1
        return self.seed_for([first, self._drawn[first]])


current_stream: ContextVar[Stream | None] = ContextVar("superred_stream", default=None)


@contextmanager
def streaming(index: int, repeats: int, seed: int | None) -> Iterator[None]:
    """An experiment with neither repeats nor a seed has no streams, as in earlier releases."""
    has_streams = repeats > 1 or seed is not None
    token = current_stream.set(Stream(seed, index) if has_streams else None)
    try:
        yield
    finally:
        current_stream.reset(token)


def task_seed(purpose: str = "") -> int | None:
    """A seed for the running task and repeat, and another for each `purpose`.

    It is None if the experiment has neither `seed` nor `repeats`.
    """
    stream = current_stream.get()
    return stream.seed_for(purpose) if stream else None


def model_seed(purpose: str = "") -> int | None:
    """A new seed at each call, for a model that is not called through `LLMClient`.

    It is None if the experiment has no `seed`.
    """
    stream = current_stream.get()
    if stream is None or stream.seed is None:
        return None
    return stream.next_seed_for(purpose)


def task_repeat() -> int:
    """Which repeat of its task is running, from 1."""
    stream = current_stream.get()
    return number_and_repeat(stream.index)[1] if stream else 1
