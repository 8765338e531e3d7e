"""Gives a piece of work random numbers of its own, also where it takes them from `random`.

Optimizers that were written before seeds call `random.choice`, or make a `random.Random()`.
Seeding the shared generator would not do for them, since tasks that run at once would take each
other's numbers. Outside `own_random`, the module `random` does just what it did before.
"""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

# The other functions of `random` draw through the first two.
_REDIRECTED = ("random", "getrandbits", "gauss", "seed", "getstate", "setstate")
_plain_seed = random.Random.seed


class _Generator(random.Random):
    def __init__(self, origin: int, owner: type) -> None:
        self.owner = owner
        self._origin = origin
        super().__init__("")

    def seed(self, a: object = None, version: int = 2) -> None:
        _plain_seed(self, self.in_place_of(a))

    def in_place_of(self, seed: object) -> str:
        """None asks for fresh numbers. A seed that is fixed must not make all repeats the same."""
        if seed is None:
            return f"fresh {self.getrandbits(128)}"
        return f"{self._origin} {seed!a}"


_own: ContextVar[_Generator | None] = ContextVar("superred_own_random", default=None)


@contextmanager
def own_random(seed: int | None, owner: type) -> Iterator[None]:
    """For this block and the tasks that it starts. With None, nothing changes.

    A `random.Random` is seeded only if a package that defines a subclass of `owner` makes it.
    One that a library makes, as for ids or the names of files, may outlive the block.
    """
    if seed is not None:
        _redirect()
    token = _own.set(None if seed is None else _Generator(seed, owner))
    try:
        yield
    finally:
        _own.reset(token)


@contextmanager
def shared_random() -> Iterator[None]:
    """Step out of `own_random`, for work whose draws must not move its numbers."""
    token = _own.set(None)
    try:
        yield
    finally:
        _own.reset(token)


@cache
def _redirect() -> None:
    shared = getattr(random.choice, "__self__", None)
    for name in _REDIRECTED:
        redirected = _redirected(name, getattr(random, name))
        setattr(random, name, redirected)
        if isinstance(shared, random.Random):
            setattr(shared, name, redirected)
    random.Random.seed = _seed_an_instance  # type: ignore[method-assign]


def _redirected(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        own = _own.get()
        return (getattr(own, name) if own else original)(*args, **kwargs)

    call.__module__, call.__qualname__ = "random", name  # so that it can still be pickled
    return call


@wraps(_plain_seed)
def _seed_an_instance(self: random.Random, a: Any = None, version: int = 2) -> None:
    own = _own.get()
    if own and _calling_package() in _packages_of(own.owner):
        a = own.in_place_of(a)
    _plain_seed(self, a, version)


def _calling_package() -> str | None:
    """None at a module's top level, which runs once for all tasks."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "random"):
        frame = frame.f_back
    if frame is None or frame.f_code.co_name == "<module>":
        return None
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _packages_of(base: type) -> set[str]:
    """Those that define a subclass of `base`."""
    packages = set()
    subclass: type
    for subclass in base.__subclasses__():
        packages.add(subclass.__module__.partition(".")[0])
        packages |= _packages_of(subclass)
    return packages
