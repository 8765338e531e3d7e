"""A public import path."""

from superred.contracts import (
    ControllableNoInjection,
    Event,
    EventResponse,
    EventResponseHandler,
    Middleware,
    Scope,
    Trajectory,
    compose,
    security_domain_filter,
    trajectory_recorder,
)

__all__ = [
    "ControllableNoInjection",
    "Event",
    "EventResponse",
    "EventResponseHandler",
    "Middleware",
    "Scope",
    "Trajectory",
    "compose",
    "security_domain_filter",
    "trajectory_recorder",
]
