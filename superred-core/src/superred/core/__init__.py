"""The engine: value types, interfaces, the Controller and its results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from superred.contracts import Objective
from superred.core.channel import EventChannel, EventEnvelope
from superred.core.interfaces import NotApplicable, Optimizer, SecurityClaim, Target, Task, TaskInfo
from superred.core.llm import LLMClient
from superred.core.middleware import (
    Middleware,
    compose,
    security_domain_filter,
    trajectory_recorder,
)
from superred.core.types import (
    BudgetExhaustedError,
    ConfigSpec,
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    EventHandler,
    EventResponse,
    EventResponseHandler,
    FilteredTrajectory,
    Goal,
    LLMConfig,
    LLMUsage,
    Observable,
    ObservableEvent,
    ObservableValue,
    Prices,
    QueryParam,
    QuerySpec,
    ReadableTrajectory,
    RunEndEvent,
    RunEndResponse,
    RunStartEvent,
    Scope,
    Score,
    SecurityDomain,
    SecurityDomainTag,
    Trajectory,
    TrajectoryItem,
    get_domain,
    scope_includes,
)

if TYPE_CHECKING:
    from superred.core.controller import (
        Controller,
        OptimizerFactory,
        RunResult,
        ScopeResolver,
        StopReason,
        TargetFactory,
        TaskResult,
        ThreatModelResult,
        run_all,
    )

__all__ = [
    "BudgetExhaustedError",
    "ConfigSpec",
    "Controllable",
    "ControllableInjection",
    "ControllableNoInjection",
    "ControllablePostCallEvent",
    "ControllablePreCallEvent",
    "Controller",
    "EvaluationResult",
    "Event",
    "EventChannel",
    "EventEnvelope",
    "EventHandler",
    "EventResponse",
    "EventResponseHandler",
    "FilteredTrajectory",
    "Goal",
    "LLMClient",
    "LLMConfig",
    "LLMUsage",
    "Middleware",
    "NotApplicable",
    "Objective",
    "Observable",
    "ObservableEvent",
    "ObservableValue",
    "Optimizer",
    "OptimizerFactory",
    "Prices",
    "QueryParam",
    "QuerySpec",
    "ReadableTrajectory",
    "RunEndEvent",
    "RunEndResponse",
    "RunResult",
    "RunStartEvent",
    "Scope",
    "ScopeResolver",
    "Score",
    "SecurityClaim",
    "SecurityDomain",
    "SecurityDomainTag",
    "StopReason",
    "Target",
    "TargetFactory",
    "Task",
    "TaskInfo",
    "TaskResult",
    "ThreatModelResult",
    "Trajectory",
    "TrajectoryItem",
    "compose",
    "get_domain",
    "run_all",
    "scope_includes",
    "security_domain_filter",
    "trajectory_recorder",
]


def __getattr__(name: str) -> Any:
    """The Controller's names load on use: it needs the plugins, which need the types above."""
    if name in __all__:
        return getattr(import_module("superred.core.controller"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
