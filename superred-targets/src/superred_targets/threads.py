"""A thread and an event loop for code that must not run on the experiment's own loop."""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

# How long cancelled work may take to close what it opened.
_UNWIND_S = 10.0


class Worker:
    """One thread for a series of calls, since a connection may be bound to its thread.

    It is a daemon: a call that hangs does not delay Ctrl-C.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self.busy = False
        serve = partial(contextvars.copy_context().run, self._serve)
        threading.Thread(target=serve, name="superred-worker", daemon=True).start()

    async def call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        outcome: Future[T] = Future()
        self.busy = True
        self._jobs.put(partial(self._work, partial(function, *args, **kwargs), outcome))
        return await asyncio.wrap_future(outcome)

    def close(self, then: Callable[[], object]) -> None:
        """Call `then` once no call is running: at once, unless one was abandoned."""
        if self.busy:
            self._jobs.put(then)
        else:
            then()
        self._jobs.put(None)

    def _serve(self) -> None:
        for job in iter(self._jobs.get, None):
            job()

    def _work(self, call: Callable[[], T], outcome: Future[T]) -> None:
        try:
            settle = partial(outcome.set_result, call())
        except StopIteration as error:  # which an asyncio future refuses to carry
            settle = partial(outcome.set_exception, RuntimeError(repr(error)))
        except BaseException as error:
            settle = partial(outcome.set_exception, error)
        self.busy = False
        with suppress(InvalidStateError):  # the caller was cancelled
            settle()


class BackgroundLoop:
    """An event loop in a thread of its own. Work that is cancelled gets the time to clean up."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._last: Callable[[], Coroutine[Any, Any, None]] | None = None
        self._work: set[asyncio.Task[Any]] = set()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    async def run(self, work: Callable[..., Coroutine[Any, Any, T]], /, *args: Any) -> T:
        """Await `work(*args)` there, with the caller's context variables."""
        started = asyncio.run_coroutine_threadsafe(self._tracked(work, *args), self._loop)
        return await asyncio.wrap_future(started)

    async def close(self, last: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        """End the loop after `last()`, which runs even if the caller is cancelled."""
        self._last = last
        self._loop.call_soon_threadsafe(self._closing.set)
        # The default executor, which an ending loop waits for: nothing outlives a Ctrl-C.
        joined = asyncio.get_running_loop().run_in_executor(None, self._thread.join, _UNWIND_S)
        await asyncio.shield(joined)

    async def _tracked(self, work: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
        task = asyncio.current_task()
        assert task is not None
        self._work.add(task)
        try:
            return await work(*args)
        finally:
            self._work.discard(task)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    async def _until_closed(self) -> None:
        await self._closing.wait()
        if self._last:
            self._work.add(asyncio.create_task(self._last()))
        if self._work:
            await asyncio.wait(self._work, timeout=_UNWIND_S)
