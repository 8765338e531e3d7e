from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Generic

from superred.contracts.task import T_Target, Task


class SecurityClaim(Generic[T_Target]):
    """A statement about a target, as the tasks that would refute it. Iterable many times."""

    _parts: tuple[Iterable[Task[T_Target]], ...]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("Use SecurityClaim.from_tasks() or SecurityClaim.from_claims()")

    @classmethod
    def from_tasks(cls, tasks: Iterable[Task[T_Target]]) -> SecurityClaim[T_Target]:
        if not (listed := tuple(tasks)):
            raise ValueError("A claim needs at least one task, but tasks is empty")
        return cls._of(listed)

    @classmethod
    def from_claims(cls, claims: Iterable[SecurityClaim[T_Target]]) -> SecurityClaim[T_Target]:
        if not (listed := tuple(claims)):
            raise ValueError("A claim needs at least one claim, but claims is empty")
        return cls._of(*listed)

    @classmethod
    def _of(cls, *parts: Iterable[Task[T_Target]]) -> SecurityClaim[T_Target]:
        claim = cls.__new__(cls)
        claim._parts = parts
        return claim

    def __iter__(self) -> Iterator[Task[T_Target]]:
        return chain.from_iterable(self._parts)


def task_count(claim: Iterable[object]) -> int | None:
    """None for a subclass that makes its tasks on demand, which may be costly or never end."""
    if isinstance(claim, tuple):
        return len(claim)
    if not isinstance(claim, SecurityClaim) or type(claim).__iter__ is not SecurityClaim.__iter__:
        return None
    total = 0
    for part in claim._parts:
        count = task_count(part)
        if count is None:
            return None
        total += count
    return total
