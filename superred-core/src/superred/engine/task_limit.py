"""How many tasks of an experiment run at once: a number, or what `concurrency: auto` finds.

The automatic limit follows latency alone. A server that answers 429 needs no more than that:
the throttle queues the requests that it would refuse, and their wait counts as latency.
"""

import asyncio
import math

import attrs

from superred.utils.concurrency import PerLoop

MOST_TASKS = 64
_TOLERATED_SLOWDOWN = 2.0
_FEWEST_SAMPLES = 3


class FixedLimit:
    """Each of up to `most` workers attacks one task at a time."""

    def __init__(self, most: int) -> None:
        self.most = most

    async def admit(self, worker: int) -> None:
        """Wait until the worker of this number, counted from 0, may take a task."""

    def note_start(self, task: int) -> None:
        pass

    def note_run(self, task: int, calls_so_far: int) -> None:
        pass

    def note_end(self, task: int) -> None:
        pass

    def lift(self) -> None:
        """No task is left to take, so let the waiting workers end."""


@attrs.define
class _Service:
    """What the experiments on one target share, so that none takes the others' load for usual."""

    usual_latency_s: float = math.inf
    limits: list["AutoLimit"] = attrs.Factory(list)


_services: PerLoop[dict[object, _Service]] = PerLoop(dict)


class AutoLimit(FixedLimit):
    """Doubles while latency holds, and settles where latency is twice the usual."""

    def __init__(self, service: _Service) -> None:
        super().__init__(MOST_TASKS)
        self._limit = 1
        self._service = service
        self._now = asyncio.get_running_loop().time
        self._running: dict[int, tuple[float, int]] = {}  # each task's last time and calls
        self._latencies: list[float] = []
        self._changed = asyncio.Event()
        self._is_lifted = False
        service.limits.append(self)

    @classmethod
    async def sharing(cls, service: object) -> "AutoLimit":
        """A limit for an experiment on `service`, which others of this event loop may name too."""
        return cls((await _services.get()).setdefault(service, _Service()))

    async def admit(self, worker: int) -> None:
        while worker >= self._limit and not self._is_lifted:
            self._changed.clear()
            await self._changed.wait()

    def note_start(self, task: int) -> None:
        self._running[task] = self._now(), 0

    def note_run(self, task: int, calls_so_far: int) -> None:
        since, calls_before = self._running[task]
        self._running[task] = self._now(), calls_so_far
        self._latencies.append((self._now() - since) / max(1, calls_so_far - calls_before))
        if len(self._latencies) >= max(_FEWEST_SAMPLES, 2 * len(self._running)):
            self._adjust(max(sum(self._latencies) / len(self._latencies), 1e-6))
            self._latencies.clear()

    def note_end(self, task: int) -> None:
        del self._running[task]

    def lift(self) -> None:
        self._is_lifted = True
        self._changed.set()

    def _adjust(self, latency_s: float) -> None:
        service = self._service
        has_load_to_shed = any(len(limit._running) > 1 for limit in service.limits)
        if latency_s < service.usual_latency_s or not has_load_to_shed:
            service.usual_latency_s = latency_s
        slowdown = latency_s / service.usual_latency_s
        self._limit = max(1, round(len(self._running) * _TOLERATED_SLOWDOWN / slowdown))
        self._changed.set()
