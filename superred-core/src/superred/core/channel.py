"""A public import path."""

from superred.contracts import Event, EventChannel, EventEnvelope, EventResponse
from superred.contracts.channel import call_on

__all__ = ["Event", "EventChannel", "EventEnvelope", "EventResponse", "call_on"]
