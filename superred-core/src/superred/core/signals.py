"""Lets experiments save their work and tear down when the process is told to stop."""

import asyncio
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

import attrs


@contextmanager
def on_sigterm(action: Callable[[], None]) -> Iterator[None]:
    """Handle SIGTERM with `action`, unless the program handles it already."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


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
