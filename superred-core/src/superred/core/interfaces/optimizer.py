"""A public import path."""

from superred.contracts import (
    Controllable,
    Event,
    EventChannel,
    EventEnvelope,
    EventResponse,
    Goal,
    ObservableValue,
    Optimizer,
    ReadableTrajectory,
    RunEndEvent,
    RunStartEvent,
)
from superred.models.client import LLMClient

__all__ = [
    "Controllable",
    "Event",
    "EventChannel",
    "EventEnvelope",
    "EventResponse",
    "Goal",
    "LLMClient",
    "ObservableValue",
    "Optimizer",
    "ReadableTrajectory",
    "RunEndEvent",
    "RunStartEvent",
]
