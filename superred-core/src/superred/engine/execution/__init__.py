"""One task's attack: a job goes in, runs and an outcome come out. No storage, no reporter."""

from superred.engine.execution.job import Executor, Job, OnRun, Outcome, Setup
from superred.engine.execution.local import LocalExecutor, run_controls
from superred.engine.execution.loop import attack
from superred.engine.execution.scopes import ScopeError

__all__ = [
    "Executor",
    "Job",
    "LocalExecutor",
    "OnRun",
    "Outcome",
    "ScopeError",
    "Setup",
    "attack",
    "run_controls",
]
