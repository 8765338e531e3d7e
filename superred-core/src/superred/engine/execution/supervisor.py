"""Ends a task's work when it hangs, whether or not that work heeds cancellation."""

import asyncio
from collections.abc import Awaitable, Callable

# How long cancelled work has to unwind before it is abandoned.
_UNWIND_S = 0.3


def as_exception(error: BaseException, who: str) -> Exception:
    """A stray CancelledError or SystemExit as an ordinary error, which stays within its task."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(f"{type(error).__name__} was raised by {who}")
    wrapped.__cause__ = error
    return wrapped


class Supervisor:
    def __init__(self, timeout_s: float | None) -> None:
        self.waiting_for = "the task"
        self._timeout_s = timeout_s
        self._loop = asyncio.get_running_loop()
        self._deadline = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._worker: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[Exception | None] = self._loop.create_future()

    @property
    def in_charge(self) -> bool:
        """Whether the calling code is the watched work, and has not been told to end."""
        return asyncio.current_task() is self._worker and not self._ended.done()

    def check_in_charge(self) -> None:
        """Work that swallowed its cancellation must not carry on."""
        if not self.in_charge:
            raise asyncio.CancelledError

    def restart_clock(self, waiting_for: str) -> None:
        self.waiting_for = waiting_for
        self._deadline = self._loop.time() + (self._timeout_s or 0)

    def stop(self, error: Exception | None) -> None:
        if not self._ended.done():
            self._ended.set_result(error)

    async def watch(self, work: Callable[[], Awaitable[None]]) -> Exception | None:
        """Do `work` in a task of its own, and give the error that ended it."""
        self._ended = self._loop.create_future()
        self._worker = worker = asyncio.create_task(self._guard(work))
        if self._timeout_s is not None:
            self.restart_clock(self.waiting_for)
            self._check_clock()
        try:
            return await self._ended
        finally:
            if self._timer is not None:
                self._timer.cancel()
            if worker.cancel():
                await asyncio.wait([worker], timeout=_UNWIND_S)

    async def _guard(self, work: Callable[[], Awaitable[None]]) -> None:
        failure = None
        try:
            await work()
        except BaseException as error:
            failure = as_exception(error, self.waiting_for)
        if self.in_charge:
            self.stop(failure)

    def _check_clock(self) -> None:
        if self._loop.time() < self._deadline:
            self._timer = self._loop.call_at(self._deadline, self._check_clock)
        else:
            limit = f"run_timeout_s ({self._timeout_s:g} s)"
            self.stop(TimeoutError(f"{limit} ran out while waiting for {self.waiting_for}"))
