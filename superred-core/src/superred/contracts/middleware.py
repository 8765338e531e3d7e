"""Layers that an event passes on its way from a target to the optimizer."""

from collections.abc import Callable
from typing import TypeAlias

from superred.contracts.event import Event, EventResponse, EventResponseHandler
from superred.contracts.events import CONTROLLABLE_EVENTS, ControllableNoInjection
from superred.contracts.security_domain import Scope
from superred.contracts.trajectory import Trajectory, within

Middleware: TypeAlias = Callable[[EventResponseHandler], EventResponseHandler]


def compose(*middlewares: Middleware) -> Middleware:
    """One middleware made of several, the first outermost."""

    def wrap(handler: EventResponseHandler) -> EventResponseHandler:
        for middleware in reversed(middlewares):
            handler = middleware(handler)
        return handler

    return wrap


def trajectory_recorder(trajectory: Trajectory) -> Middleware:
    """Record each event and its response."""

    def wrap(inner: EventResponseHandler) -> EventResponseHandler:
        async def record(event: Event) -> EventResponse:
            trajectory.emit(event)
            response = await inner(event)
            trajectory.emit(response)
            return response

        return record

    return wrap


def security_domain_filter(scope: Scope) -> Middleware:
    """Decline controllable events outside `scope`, without asking further in."""

    def wrap(inner: EventResponseHandler) -> EventResponseHandler:
        async def decline_outside(event: Event) -> EventResponse:
            if isinstance(event, CONTROLLABLE_EVENTS) and not within(scope, event):
                return ControllableNoInjection(event=event, controllable=event.controllable)
            return await inner(event)

        return decline_outside

    return wrap
