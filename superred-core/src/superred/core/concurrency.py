"""Helpers for work that outlives one call: threads, and resources bound to an event loop."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but a call that hangs delays neither Ctrl-C nor other calls."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except StopIteration as error:  # which an asyncio future refuses to carry
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)


class PerLoop(Generic[T]):
    """One resource for each event loop, such as a connection pool, closed as the loop ends."""

    def __init__(self, create: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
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
            await self._close(self._open.pop(loop)[0])
