"""A thread and an event loop for code that must not run on the experiment's own loop."""

import asyncio
import contextvars
import os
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


_Jobs = queue.SimpleQueue[Callable[[], object] | None]

# The last to be freed is the next to be taken, so that runs in a row get the same thread. A
# framework's `run_sync` keeps one event loop for each thread, and binds its client to the first.
_idle_threads: list[_Jobs] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_threads.clear)


def _take_thread() -> _Jobs:
    with suppress(IndexError):
        return _idle_threads.pop()
    jobs = _Jobs()
    threading.Thread(target=_serve, args=(jobs,), daemon=True).start()
    return jobs


def _serve(jobs: _Jobs) -> None:
    for job in iter(jobs.get, None):
        job()


class Worker:
    """One thread for a series of calls, since a connection may be bound to its thread.

    It is a daemon: a call that hangs does not delay Ctrl-C.
    """

    def __init__(self) -> None:
        self.busy = False
        self._jobs = _take_thread()
        self._context = contextvars.copy_context()

    async def call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        outcome: Future[T] = Future()
        self.busy = True
        call = partial(self._context.run, function, *args, **kwargs)
        self._jobs.put(partial(self._work, call, outcome))
        return await asyncio.wrap_future(outcome)

    def close(self, then: Callable[[], object]) -> None:
        """Call `then` once no call is running: at once, unless one was abandoned."""
        if self.busy:
            self._jobs.put(then)
            self._jobs.put(None)
        else:
            then()
            _idle_threads.append(self._jobs)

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
