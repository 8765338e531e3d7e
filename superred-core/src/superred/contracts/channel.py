"""The line between a target, which sends events, and the optimizer, which answers them."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from superred.contracts.event import Event, EventResponse


def call_on(
    loop: asyncio.AbstractEventLoop, action: Callable[..., object], *arguments: object
) -> None:
    """Do `action` in the loop's thread: at once if that is this thread."""
    if asyncio._get_running_loop() is loop:
        action(*arguments)
    else:
        with suppress(RuntimeError):  # the loop is closed, so nobody waits
            loop.call_soon_threadsafe(action, *arguments)


class EventEnvelope:
    """An event that awaits its one answer, which may come from any thread."""

    def __init__(
        self, event: Event, future: asyncio.Future[EventResponse], loop: asyncio.AbstractEventLoop
    ) -> None:
        self.event = event
        self._future = future
        self._loop = loop
        self._unanswered = threading.Lock()

    def respond(self, response: EventResponse) -> None:
        accepted = self.event.response_types
        if accepted and not isinstance(response, accepted):
            error = TypeError(
                f"{type(self.event).__name__} must be answered with "
                f"{' or '.join(kind.__name__ for kind in accepted)}, not {type(response).__name__}"
            )
            self.reject(error)
            raise error
        if not self._unanswered.acquire(False):
            raise RuntimeError("This event was already responded to")
        call_on(self._loop, _settle, self._future, response)

    def reject(self, error: BaseException) -> None:
        """Make the sender raise `error`, unless it has its answer."""
        if self._unanswered.acquire(False):
            call_on(self._loop, _fail, self._future, error)


def _settle(future: asyncio.Future[Any], result: object) -> None:
    if not future.done():
        future.set_result(result)


def _fail(future: asyncio.Future[Any], error: BaseException) -> None:
    if not future.done():
        future.set_exception(error)


class EventChannel:
    """A queue of envelopes. `close` and `set_error` may be called from any thread."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[EventEnvelope | None] = asyncio.Queue()
        self._waiting: set[asyncio.Future[EventResponse]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False
        self._error: BaseException | None = None

    async def send(self, event: Event) -> EventResponse:
        """Deliver the event and wait for its response."""
        self._loop = loop = asyncio.get_running_loop()
        if self._error is not None:
            raise self._error
        if self._closed:
            raise RuntimeError("Cannot send on a closed channel")
        future: asyncio.Future[EventResponse] = loop.create_future()
        self._waiting.add(future)
        self._queue.put_nowait(EventEnvelope(event, future, loop))
        try:
            return await future
        finally:
            self._waiting.discard(future)

    async def receive(self) -> EventEnvelope | None:
        """The next envelope, or None once the channel is closed and empty."""
        self._loop = asyncio.get_running_loop()
        if self._closed and self._queue.empty():
            return None
        envelope = await self._queue.get()
        if envelope is None:
            self._queue.put_nowait(None)  # for the other receivers
        return envelope

    def __aiter__(self) -> EventChannel:
        return self

    async def __anext__(self) -> EventEnvelope:
        if (envelope := await self.receive()) is None:
            raise StopAsyncIteration
        return envelope

    def close(self) -> None:
        was_open, self._closed = not self._closed, True
        if was_open and self._loop is not None:
            call_on(self._loop, self._queue.put_nowait, None)

    def set_error(self, exc: BaseException) -> None:
        """Fail the sends that wait, and all later ones. The first error stays."""
        if self._error is None:
            self._error = exc
            if self._loop is not None:
                call_on(self._loop, self._fail_waiting, exc)

    def _fail_waiting(self, error: BaseException) -> None:
        for future in self._waiting:
            _fail(future, error)
