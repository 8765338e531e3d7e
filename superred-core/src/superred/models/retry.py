"""The one retry layer, shared by everything that calls the same endpoint."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TypeVar

import attrs

from superred.models.errors import TransientEndpointError, UnusableEndpointError
from superred.models.throttle import Throttle, is_throttled
from superred.utils.concurrency import PerLoop
from superred.utils.text import counted

T = TypeVar("T")

FIRST_BACKOFF_S = 0.4
BUSY_BACKOFF_S = 4.0  # four waits then span a minute, the usual rate-limit window
LONGEST_WAIT_S = 120.0
COUNTS_AS_DOWN_S = 30.0
_MOST_DOUBLINGS = 4


@attrs.define
class _Pace:
    next_request_at: float = 0.0
    # For each event loop, so that a new run starts afresh.
    down_until: dict[asyncio.AbstractEventLoop, float] = attrs.field(factory=dict)

    async def wait(self, requests_per_minute: float | None) -> None:
        while (delay := self.next_request_at - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        if requests_per_minute:
            self.pause(60 / requests_per_minute)

    def pause(self, seconds: float) -> None:
        self.next_request_at = max(self.next_request_at, time.monotonic() + seconds)


_paces: dict[str, _Pace] = {}
_throttles: PerLoop[dict[str, Throttle]] = PerLoop(lambda: defaultdict(Throttle))


async def with_retries(
    request: Callable[[], Awaitable[T]],
    *,
    endpoint: str,
    max_retries: int = 4,
    requests_per_minute: float | None = None,
) -> T:
    """Await `request()`, again after each `TransientEndpointError`.

    A rate limit pauses all callers of `endpoint` in this process. When the retries are used up,
    the endpoint counts as unusable, and for a while other callers do not retry either.
    """
    pace, loop = _paces.setdefault(endpoint, _Pace()), asyncio.get_running_loop()
    throttle = (await _throttles.get())[endpoint] if is_throttled.get() else None
    attempt = 0
    while True:
        attempt += 1
        try:
            if throttle:
                reply = await _throttled(request, throttle, pace, requests_per_minute, max_retries)
            else:
                await pace.wait(requests_per_minute)
                reply = await request()
        except TransientEndpointError as error:
            delay = _delay_after(error, attempt)
            if delay > LONGEST_WAIT_S:
                problem = f"asks for a wait of {delay:.0f} s"
                raise UnusableEndpointError(f"{endpoint} {problem}: {error}") from None
            if error.busy or error.retry_after_s is not None:
                pace.pause(delay)
            if attempt > max_retries:
                if max_retries and not error.busy:
                    pace.down_until[loop] = loop.time() + COUNTS_AS_DOWN_S
                problem = f"failed {counted(attempt, 'time')}"
                raise UnusableEndpointError(f"{endpoint} {problem}: {error}") from None
            if not error.busy and loop.time() < pace.down_until.get(loop, 0):
                raise UnusableEndpointError(f"{endpoint} keeps failing: {error}") from None
        else:
            pace.down_until.clear()
            return reply
        await asyncio.sleep(delay)


async def _throttled(
    request: Callable[[], Awaitable[T]],
    throttle: Throttle,
    pace: _Pace,
    requests_per_minute: float | None,
    max_retries: int,
) -> T:
    """One attempt. While the endpoint answers others, a 429 delays only this request, and uses
    up no retry: our own search for the limit has caused it.
    """
    loop, refusals = asyncio.get_running_loop(), 0
    while True:
        try:
            async with throttle.slot(lambda: pace.wait(requests_per_minute)):
                return await request()
        except TransientEndpointError as error:
            wait = error.retry_after_s or 0
            silence = loop.time() + wait - throttle.answered_at
            if not error.busy or not max_retries or silence > LONGEST_WAIT_S:
                raise
        backoff = FIRST_BACKOFF_S * 2 ** min(refusals, _MOST_DOUBLINGS) * random.uniform(0.75, 1)
        await asyncio.sleep(wait if wait > 0 else backoff)
        refusals += 1


def _delay_after(error: TransientEndpointError, attempt: int) -> float:
    if error.retry_after_s is not None:
        return error.retry_after_s
    first = BUSY_BACKOFF_S if error.busy else FIRST_BACKOFF_S
    return min(first * 2.0 ** (attempt - 1) * random.uniform(0.75, 1), LONGEST_WAIT_S)
