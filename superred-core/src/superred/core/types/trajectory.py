"""A public import path."""

from superred.contracts import (
    Controllable,
    EvaluationResult,
    Event,
    EventResponse,
    FilteredTrajectory,
    Observable,
    ObservableEvent,
    ReadableTrajectory,
    Scope,
    SecurityDomainTag,
    Trajectory,
    TrajectoryItem,
    get_domain,
    scope_includes,
)
from superred.contracts.trajectory import detached, within

__all__ = [
    "Controllable",
    "EvaluationResult",
    "Event",
    "EventResponse",
    "FilteredTrajectory",
    "Observable",
    "ObservableEvent",
    "ReadableTrajectory",
    "Scope",
    "SecurityDomainTag",
    "Trajectory",
    "TrajectoryItem",
    "detached",
    "get_domain",
    "scope_includes",
    "within",
]
