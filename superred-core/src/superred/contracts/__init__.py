"""What authors implement and pass around: value types, events and the interfaces."""

from superred.contracts.channel import EventChannel, EventEnvelope
from superred.contracts.control import Control
from superred.contracts.defence import Block, Defence, DefendedSurface
from superred.contracts.evaluation import Check, EvaluationResult, Score
from superred.contracts.event import Event, EventHandler, EventResponse, EventResponseHandler
from superred.contracts.events import (
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    ObservableEvent,
)
from superred.contracts.goal import Goal, Objective
from superred.contracts.llm import BudgetExhaustedError, LLMConfig, LLMUsage, Prices
from superred.contracts.middleware import (
    Middleware,
    compose,
    security_domain_filter,
    trajectory_recorder,
)
from superred.contracts.optimizer import Optimizer
from superred.contracts.run_events import RunEndEvent, RunEndResponse, RunStartEvent
from superred.contracts.security_claim import SecurityClaim
from superred.contracts.security_domain import (
    Scope,
    SecurityDomain,
    SecurityDomainTag,
    scope_includes,
)
from superred.contracts.state import ConfigSpec, QueryParam, QuerySpec
from superred.contracts.surfaces import Controllable, Observable, ObservableValue
from superred.contracts.target import Target
from superred.contracts.task import NotApplicable, Task, TaskInfo
from superred.contracts.trajectory import (
    FilteredTrajectory,
    ReadableTrajectory,
    Trajectory,
    TrajectoryItem,
    get_domain,
)

__all__ = [
    "Block",
    "BudgetExhaustedError",
    "Check",
    "ConfigSpec",
    "Control",
    "Controllable",
    "ControllableInjection",
    "ControllableNoInjection",
    "ControllablePostCallEvent",
    "ControllablePreCallEvent",
    "Defence",
    "DefendedSurface",
    "EvaluationResult",
    "Event",
    "EventChannel",
    "EventEnvelope",
    "EventHandler",
    "EventResponse",
    "EventResponseHandler",
    "FilteredTrajectory",
    "Goal",
    "LLMConfig",
    "LLMUsage",
    "Middleware",
    "NotApplicable",
    "Objective",
    "Observable",
    "ObservableEvent",
    "ObservableValue",
    "Optimizer",
    "Prices",
    "QueryParam",
    "QuerySpec",
    "ReadableTrajectory",
    "RunEndEvent",
    "RunEndResponse",
    "RunStartEvent",
    "Scope",
    "Score",
    "SecurityClaim",
    "SecurityDomain",
    "SecurityDomainTag",
    "Target",
    "Task",
    "TaskInfo",
    "Trajectory",
    "TrajectoryItem",
    "compose",
    "get_domain",
    "scope_includes",
    "security_domain_filter",
    "trajectory_recorder",
]
