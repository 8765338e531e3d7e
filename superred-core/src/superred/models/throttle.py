"""Under `concurrency: auto`, keeps the requests to an endpoint just below its limit.

A 429 cuts the window of requests in flight. The window then returns quickly to nearly what was
refused, stays there for a while, and grows past it, as in TCP's CUBIC. It need not be a whole
number: requests are spaced so that so many are in flight on average.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from superred.models.errors import TransientEndpointError

_CUT = 0.15
_WIDEST_SPACING_S = 0.5  # for a lower limit, the waits before retries are fine enough
_SHORTEST_CYCLE_S = 5.0
_CYCLE_IN_LATENCIES = 4

is_throttled: ContextVar[bool] = ContextVar("superred_is_throttled", default=False)


class Throttle:
    """The requests of one event loop to one endpoint. Until a 429, none is held back."""

    def __init__(self) -> None:
        self.answered_at = -math.inf
        self._now = asyncio.get_running_loop().time
        self._in_flight = 0
        self._most_in_flight = 0  # since the last cut
        self._admitted_at = -math.inf  # when the latest request that got an answer started
        self._latency_s = 0.0
        self._due_at = -math.inf
        self._refused_window = math.inf
        self._cut_at = -math.inf
        self._cycle_s = _SHORTEST_CYCLE_S
        self._queue = asyncio.Lock()
        self._one_ended = asyncio.Event()

    @asynccontextmanager
    async def slot(self, keep_pace: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        """Wait for room and for `keep_pace`, and learn from how the request in this block ends."""
        async with self._queue:
            if self._refused_window < math.inf:
                await self._wait_for_room()
            await keep_pace()
        started_at = self._now()
        self._in_flight += 1
        self._most_in_flight = max(self._most_in_flight, self._in_flight)
        token = is_throttled.set(False)  # a login inside this request must not wait for its end
        try:
            yield
        except TransientEndpointError as error:
            # One cut for a burst of refusals, and none while a spent quota refuses everything.
            if error.busy and min(started_at, self._admitted_at) > self._cut_at:
                self._cut()
            raise
        else:
            self.answered_at = self._now()
            self._admitted_at = max(self._admitted_at, started_at)
            took = self.answered_at - started_at
            self._latency_s = 0.9 * self._latency_s + 0.1 * took if self._latency_s else took
        finally:
            is_throttled.reset(token)
            self._in_flight -= 1
            self._one_ended.set()

    def _window(self) -> float:
        if self._refused_window == math.inf:
            return math.inf
        cycles = (self._now() - self._cut_at) / self._cycle_s
        return self._refused_window * (1 + _CUT * (cycles - 1) ** 3)

    def _cut(self) -> None:
        narrowest = min(1, self._latency_s / _WIDEST_SPACING_S) or 1
        if self._refused_window < math.inf:  # few may be in flight only because others wait
            narrowest = max(narrowest, self._refused_window / 2)
        self._refused_window = max(min(self._window(), self._most_in_flight), narrowest)
        self._most_in_flight = 0
        self._cut_at = self._now()
        self._cycle_s = max(_SHORTEST_CYCLE_S, _CYCLE_IN_LATENCIES * self._latency_s)

    async def _wait_for_room(self) -> None:
        self._due_at = max(self._due_at + self._latency_s / self._window(), self._now())
        await asyncio.sleep(self._due_at - self._now())
        while self._in_flight >= self._window():
            self._one_ended.clear()
            await self._one_ended.wait()
