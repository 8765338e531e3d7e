"""A public import path."""

from superred.engine.controller import (
    DEFAULT_MAX_RUNS_PER_TASK,
    Controller,
    OptimizerFactory,
    Reporting,
    TargetFactory,
    run_all,
)
from superred.engine.plan import ScopeResolver
from superred.results.live import RunResult, StopReason, TaskResult, ThreatModelResult

__all__ = [
    "DEFAULT_MAX_RUNS_PER_TASK",
    "Controller",
    "OptimizerFactory",
    "Reporting",
    "RunResult",
    "ScopeResolver",
    "StopReason",
    "TargetFactory",
    "TaskResult",
    "ThreatModelResult",
    "run_all",
]
