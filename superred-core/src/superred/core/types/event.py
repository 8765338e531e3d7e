"""A public import path."""

from superred.contracts import (
    Event,
    EventHandler,
    EventResponse,
    EventResponseHandler,
    SecurityDomainTag,
)

__all__ = ["Event", "EventHandler", "EventResponse", "EventResponseHandler", "SecurityDomainTag"]
