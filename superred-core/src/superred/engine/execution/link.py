"""The only way from a target to the optimizer. It records events and enforces the scope."""

import asyncio
from typing import Any

from superred.contracts import (
    ControllableNoInjection,
    Event,
    EventChannel,
    EventResponse,
    EventResponseHandler,
    Optimizer,
    Trajectory,
)
from superred.contracts.channel import call_on
from superred.contracts.events import CONTROLLABLE_EVENTS
from superred.contracts.trajectory import detached, within
from superred.engine.execution.scopes import Access
from superred.engine.execution.supervisor import Supervisor, as_exception

_FAREWELL_S = 5.0


class Attacker:
    """A running optimizer. `failure` stays set even if the target swallows the exception."""

    def __init__(self, optimizer: Optimizer, supervisor: Supervisor) -> None:
        self.failure: Exception | None = None
        self._supervisor = supervisor
        self._channel = EventChannel()
        self._task = asyncio.create_task(self._serve(optimizer))

    async def _serve(self, optimizer: Optimizer) -> None:
        try:
            await optimizer.run(self._channel)
            ending: Exception = RuntimeError("The optimizer's run() returned before the task ended")
        except BaseException as error:
            ending = as_exception(error, "the optimizer")
        self._channel.set_error(ending)

    async def ask(self, event: Event) -> EventResponse:
        self._supervisor.waiting_for = "the optimizer"
        try:
            if self.failure is not None:
                raise self.failure
            response = await self._channel.send(event)
            _check_answers(event, response)
        except Exception as error:
            self.failure = error
            raise
        self._supervisor.waiting_for = "the target"
        return response

    async def dismiss(self, patiently: bool) -> None:
        self._channel.close()
        try:
            await asyncio.sleep(0)
            if patiently and not self._task.done():
                await asyncio.wait([self._task], timeout=_FAREWELL_S)
        finally:
            self._task.cancel()


def _check_answers(event: Event, response: Any) -> None:
    if not event.response_types:
        return
    if response.event.event_id != event.event_id:
        raise ValueError(f"The optimizer answered a {type(event).__name__} with another's response")
    if isinstance(event, CONTROLLABLE_EVENTS):
        asked, answered = event.controllable.name, response.controllable.name
        if asked != answered:
            raise ValueError(f"The optimizer was asked for {asked!r} but answered for {answered!r}")


class Link:
    """The `emit` and `send_event` of one run."""

    def __init__(
        self, ask: EventResponseHandler, access: Access, supervisor: Supervisor, max_events: int
    ) -> None:
        self.trajectory = Trajectory(access.visible)
        self.overflow: Exception | None = None
        self._ask = ask
        self._access = access
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._max_events = max_events
        self._events = 0

    def emit(self, event: Event) -> None:
        self._events += 1
        if self._events > self._max_events:
            self.overflow = error = RuntimeError(
                f"The run passed max_events_per_run ({self._max_events:,}): "
                "the optimizer or the target never ends it"
            )
            call_on(self._loop, lambda: self._supervisor.stop(error))
            raise error
        self.trajectory.emit(event)

    async def send_event(self, event: Event) -> EventResponse:
        if asyncio.get_running_loop() is not self._loop:
            sent = asyncio.run_coroutine_threadsafe(self.send_event(event), self._loop)
            return await asyncio.wrap_future(sent)
        if self.overflow:
            await asyncio.sleep(0)  # where a target that swallows errors gets cancelled
        self.emit(event)
        response = await self._response_to(event)
        if response.event is not event:  # the optimizer's copy must not re-tag the response
            response = _answering(event, response)
        self.trajectory.emit(response)
        return response

    async def _response_to(self, event: Event) -> EventResponse:
        if isinstance(event, CONTROLLABLE_EVENTS):
            if not within(self._access.scope, event):
                return ControllableNoInjection(event=event, controllable=event.controllable)
        elif not within(self._access.visible, event):
            return EventResponse(event=event)
        return await self._ask(detached(event))


def _answering(event: Event, response: EventResponse) -> EventResponse:
    twin = object.__new__(type(response))
    vars(twin).update(vars(response), event=event)
    return twin
