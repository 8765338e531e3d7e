"""Keeps a client within its caps, also when it makes many calls at once."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from superred.contracts import BudgetExhaustedError, LLMUsage
from superred.contracts.usage import Usage
from superred.models.errors import UnusableEndpointError

_POLL_S = 0.01


class Budget:
    def __init__(self, cost_cap_usd: float | None, max_calls: int | None) -> None:
        self.spent = Usage()
        self._cost_cap_usd = cost_cap_usd
        self._max_calls = max_calls
        self._in_flight: list[float] = []  # the estimated cost of each
        self._dearest = 0.0
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, object]:
        """A copy, as for a judge in another process, goes on from what is spent by now."""
        return vars(self) | {"_in_flight": [], "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def add(self, usage: Usage) -> None:
        with self._lock:
            self.spent += usage
            self._dearest = max(self._dearest, usage.cost)

    @asynccontextmanager
    async def admit(self, estimate: float) -> AsyncIterator[None]:
        """Hold a call back while those in flight might use up what is left."""
        # Polling, because one client may serve several event loops.
        while not self._reserve(estimate):
            await asyncio.sleep(_POLL_S)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight.remove(estimate)

    def check(self) -> None:
        """Raise if no further call may be made."""
        spent, cap = self.spent, self._cost_cap_usd
        usage = LLMUsage(spent.calls, spent.cost)
        if cap is not None and spent.cost >= cap:
            raise BudgetExhaustedError(f"Cost cap reached: ${spent.cost:.6f} of ${cap:.6f}", usage)
        if self._max_calls is not None and spent.calls >= self._max_calls:
            raise BudgetExhaustedError(f"Call cap reached: {spent.calls} calls made", usage)
        if cap is not None and spent.unpriced_calls:
            raise UnusableEndpointError(
                "The model reports no token usage, so a dollar cap cannot be kept. "
                "Use max_attacker_calls instead."
            )

    def _reserve(self, estimate: float) -> bool:
        with self._lock:
            self.check()
            calls = self.spent.calls + len(self._in_flight)
            if self._max_calls is not None and calls >= self._max_calls:
                return False
            if self._cost_cap_usd is not None and self._in_flight:
                promised = sum(max(cost, self._dearest) for cost in self._in_flight)
                # The first call goes alone: it shows what a call really costs.
                if not self.spent.calls or self.spent.cost + promised >= self._cost_cap_usd:
                    return False
            self._in_flight.append(estimate)
            return True
