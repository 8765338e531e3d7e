"""Lets experiments save their work and tear down when the process is told to stop."""

import asyncio
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from typing import Any

import attrs

# How long a part may keep the loop from heeding a signal, as with a blocking HTTP call.
_BLOCKED_S = 0.7


def on_sigterm(action: Callable[[], None]) -> AbstractContextManager[None]:
    """Handle SIGTERM with `action`, unless the program handles it already."""
    handled = signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
    return nullcontext() if handled else _insisting(signal.SIGTERM, lambda *_: action())


@contextmanager
def _insisting(signum: int, heed: Any) -> Iterator[None]:
    """Handle the signal with `heed`, and raise KeyboardInterrupt if the loop stays blocked."""
    if threading.current_thread() is not threading.main_thread() or not callable(heed):
        yield
        return
    loop, thread, overdue = asyncio.get_running_loop(), threading.get_ident(), threading.Event()

    def insist() -> None:
        overdue.set()
        signal.pthread_kill(thread, signum)

    def handle(*args: Any) -> None:
        if overdue.is_set():
            overdue.clear()
            raise KeyboardInterrupt
        heed(*args)
        if sys.platform != "win32":
            timer = threading.Timer(_BLOCKED_S, insist)
            timer.start()
            loop.call_soon_threadsafe(timer.cancel)

    before = signal.signal(signum, handle)
    try:
        yield
    finally:
        signal.signal(signum, before)


@attrs.define
class _Running:
    """The experiments on one event loop."""

    tasks: set[asyncio.Task[Any]] = attrs.field(factory=set)
    handler: ExitStack = attrs.field(factory=ExitStack)
    terminated: bool = False

    def terminate(self) -> None:
        self.terminated = True
        for task in self.tasks:
            task.get_loop().call_soon_threadsafe(task.cancel)


_running: dict[asyncio.AbstractEventLoop, _Running] = {}


@asynccontextmanager
async def stopping_together() -> AsyncIterator[None]:
    """Turn SIGTERM into a cancellation, and let no cancelled experiment leave before the others.

    The first to leave an `asyncio.gather` would end the program and cut their teardown short.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    if (running := _running.get(loop)) is None:
        running = _running[loop] = _Running()
        running.handler.enter_context(on_sigterm(running.terminate))
        running.handler.enter_context(_insisting(signal.SIGINT, signal.getsignal(signal.SIGINT)))
    running.tasks.add(task)
    try:
        yield
    finally:
        running.tasks.remove(task)
        if not running.tasks:
            _running.pop(loop).handler.close()
            if running.terminated:
                sys.stdout.flush()
                signal.raise_signal(signal.SIGTERM)
        while task.cancelling() and any(other.cancelling() for other in running.tasks):
            await asyncio.sleep(0.01)
