"""A public import path."""

from superred.contracts import (
    EvaluationResult,
    Goal,
    NotApplicable,
    Target,
    Task,
    TaskInfo,
    Trajectory,
)
from superred.contracts.task import T_Target, task_info

__all__ = [
    "EvaluationResult",
    "Goal",
    "NotApplicable",
    "T_Target",
    "Target",
    "Task",
    "TaskInfo",
    "Trajectory",
    "task_info",
]
