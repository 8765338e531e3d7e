"""The token of `auth`, which all runs share until it expires or is refused."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from superred.sdk import Json, PerLoop

_RENEW_AFTER = 0.9  # of its lifetime, so that it does not expire on the way


@attrs.frozen(eq=False)
class Grant:
    """`values` holds the token, and whatever else the request saved."""

    values: Json
    good_until: float

    @classmethod
    def lasting(cls, values: Json, seconds: Any) -> "Grant":
        try:
            lifetime = float(seconds)
        except (TypeError, ValueError):
            lifetime = math.inf
        return cls(values, time.monotonic() + lifetime * _RENEW_AFTER)


@attrs.define
class SharedToken:
    _grant: Grant | None = None
    _lock: asyncio.Lock = attrs.Factory(asyncio.Lock)

    async def get(self, fetch: Callable[[], Awaitable[Grant]], refused: Grant | None) -> Grant:
        """A grant that has not expired and is not the `refused` one. One run fetches for all."""
        async with self._lock:
            grant = self._grant
            if grant is None or grant is refused or time.monotonic() >= grant.good_until:
                self._grant = grant = await fetch()
            return grant


_tokens: PerLoop[dict[str, SharedToken]] = PerLoop(dict)


async def shared_token(login: str) -> SharedToken:
    """The one for all that log in with the same request."""
    return (await _tokens.get()).setdefault(login, SharedToken())
