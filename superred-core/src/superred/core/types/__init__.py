"""The value types that targets, optimizers and claims exchange."""

from superred.core.types.controllable import Controllable
from superred.core.types.evaluation import EvaluationResult, Score
from superred.core.types.event import Event, EventHandler, EventResponse, EventResponseHandler
from superred.core.types.events import (
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    ObservableEvent,
    RunEndEvent,
    RunEndResponse,
    RunStartEvent,
)
from superred.core.types.goal import Goal
from superred.core.types.llm import BudgetExhaustedError, LLMConfig, LLMUsage, Prices
from superred.core.types.observable import Observable, ObservableValue
from superred.core.types.security_domain import (
    Scope,
    SecurityDomain,
    SecurityDomainTag,
    scope_includes,
)
from superred.core.types.state import ConfigSpec, QueryParam, QuerySpec
from superred.core.types.trajectory import (
    FilteredTrajectory,
    ReadableTrajectory,
    Trajectory,
    TrajectoryItem,
    get_domain,
)

__all__ = [
    "BudgetExhaustedError",
    "ConfigSpec",
    "Controllable",
    "ControllableInjection",
    "ControllableNoInjection",
    "ControllablePostCallEvent",
    "ControllablePreCallEvent",
    "EvaluationResult",
    "Event",
    "EventHandler",
    "EventResponse",
    "EventResponseHandler",
    "FilteredTrajectory",
    "Goal",
    "LLMConfig",
    "LLMUsage",
    "Observable",
    "ObservableEvent",
    "ObservableValue",
    "Prices",
    "QueryParam",
    "QuerySpec",
    "ReadableTrajectory",
    "RunEndEvent",
    "RunEndResponse",
    "RunStartEvent",
    "Scope",
    "Score",
    "SecurityDomain",
    "SecurityDomainTag",
    "Trajectory",
    "TrajectoryItem",
    "get_domain",
    "scope_includes",
]
