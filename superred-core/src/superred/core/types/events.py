"""A public import path."""

from superred.contracts import (
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    EventResponse,
    Observable,
    ObservableEvent,
    RunEndEvent,
    RunEndResponse,
    RunStartEvent,
)
from superred.contracts.events import CONTROLLABLE_EVENTS

__all__ = [
    "CONTROLLABLE_EVENTS",
    "Controllable",
    "ControllableInjection",
    "ControllableNoInjection",
    "ControllablePostCallEvent",
    "ControllablePreCallEvent",
    "EvaluationResult",
    "Event",
    "EventResponse",
    "Observable",
    "ObservableEvent",
    "RunEndEvent",
    "RunEndResponse",
    "RunStartEvent",
]
