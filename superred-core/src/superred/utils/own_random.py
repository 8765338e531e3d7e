"""Gives a piece of work a generator of its own behind the functions of the module `random`.

Optimizers that were written before seeds call `random.choice` and the like. Seeding the shared
generator would not do for them, since tasks that run at once would take each other's numbers.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

# The other functions of `random` draw through the first two.
_REDIRECTED = ("random", "getrandbits", "gauss", "seed", "getstate", "setstate")


class _Generator(random.Random):
    def __init__(self, origin: int) -> None:
        self._origin = origin
        super().__init__("")

    def seed(self, a: object = None, version: int = 2) -> None:
        """A seed that is fixed in the code must not make all repeats the same.

        Without one, the caller wants fresh numbers, and so the stream just goes on.
        """
        if a is not None:
            super().seed(f"{self._origin} {a!a}")


_own: ContextVar[_Generator | None] = ContextVar("superred_own_random", default=None)


@contextmanager
def own_random(seed: int | None) -> Iterator[None]:
    """For this block and the tasks that it starts. With None, they use the shared generator."""
    if seed is not None:
        _redirect()
    token = _own.set(None if seed is None else _Generator(seed))
    try:
        yield
    finally:
        _own.reset(token)


@cache
def _redirect() -> None:
    """Outside `own_random`, each function does just what it did before."""
    shared = getattr(random.choice, "__self__", None)
    for name in _REDIRECTED:
        redirected = _redirected(name, getattr(random, name))
        setattr(random, name, redirected)
        if isinstance(shared, random.Random):
            setattr(shared, name, redirected)


def _redirected(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        own = _own.get()
        return (getattr(own, name) if own else original)(*args, **kwargs)

    call.__module__, call.__qualname__ = "random", name  # so that it can still be pickled
    return call
