"""Helpers for work that outlives one call: threads, and resources bound to an event loop."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

from superred.utils.signals import on_sigterm

T = TypeVar("T")


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it works inside Jupyter too, and SIGTERM acts like Ctrl-C."""
    started: Future[asyncio.Task[Any]] = Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())  # type: ignore[arg-type]
        asyncio.get_running_loop().set_default_executor(_AbandoningExecutor())
        with on_sigterm(interrupt):
            return await coroutine

    def interrupt() -> None:
        task = started.result()
        task.get_loop().call_soon_threadsafe(task.cancel)

    if asyncio._get_running_loop() is None:
        try:
            return asyncio.run(main())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    # A notebook's own loop is running in this thread.
    finished = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(asyncio.run, main())
        outcome.add_done_callback(lambda _: finished.set())
        try:
            finished.wait()
        except KeyboardInterrupt:
            interrupt()
            raise
    return outcome.result()


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but a call that hangs delays neither Ctrl-C nor other calls."""
    return await asyncio.wrap_future(_start(lambda: function(*args, **kwargs)))


def _start(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()  # never marked as running, so that it can always be cancelled

    def work() -> None:
        with suppress(InvalidStateError):
            try:
                future.set_result(call())
            except StopIteration as error:  # which an asyncio future refuses to carry
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future


class _AbandoningExecutor(ThreadPoolExecutor):
    """A loop's default executor, whose end does not wait for calls that were cancelled."""

    def __init__(self) -> None:
        super().__init__()
        self._awaited: set[Future[Any]] = set()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        self._awaited.add(future := _start(lambda: function(*args, **kwargs)))
        future.add_done_callback(self._awaited.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for future in self._awaited.copy() if wait else ():
            with suppress(CancelledError):
                future.exception()


class PerLoop(Generic[T]):
    """One resource for each event loop, such as a connection pool, closed as the loop ends."""

    def __init__(
        self, create: Callable[[], T], close: Callable[[T], Awaitable[object]] | None = None
    ) -> None:
        self._create = create
        self._close = close
        self._open: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[None, None]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._open:
            keeper = self._keep(loop)
            self._open[loop] = self._create(), keeper
            await anext(keeper)
        return self._open[loop][0]

    async def _keep(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
        # asyncio.run closes suspended async generators: the only shutdown hook that a loop has.
        try:
            yield
        finally:
            resource, _ = self._open.pop(loop)
            if self._close:
                await self._close(resource)
