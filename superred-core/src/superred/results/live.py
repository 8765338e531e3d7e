"""What an experiment gives back: a result for each run, each task and the whole."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from superred.contracts import EvaluationResult, LLMConfig, LLMUsage, Scope, Score, Task, Trajectory
from superred.contracts.usage import UsageByRole
from superred.results.controls import ControlLog
from superred.results.ranking import Ranking
from superred.results.rows import TaskRow
from superred.results.summary import Summary

StopReason: TypeAlias = Literal["done", "max_runs", "budget_exhausted", "error"]
Status: TypeAlias = Literal["in_progress", "complete", "interrupted", "stopped"]

_NO_USAGE = LLMUsage()
_NO_USAGE_BY_ROLE = UsageByRole()


@dataclass(frozen=True)
class RunResult:
    """One run. `llm_usage` (the attacker's) and `usage` (by role) count from the task's start.

    `void` says why the run cannot show that the target held, as when its reply was cut off.
    """

    trajectory: Trajectory
    evaluation: EvaluationResult
    llm_usage: LLMUsage
    run_usage_delta: LLMUsage = _NO_USAGE
    started_at: datetime | None = None
    ended_at: datetime | None = None
    evaluated: bool = True
    errored: bool = False
    done: bool = False
    _: KW_ONLY
    blocked: bool = False
    technique: str | None = None
    usage: UsageByRole = _NO_USAGE_BY_ROLE
    void: str | None = None
    learnt: tuple[str, ...] = ()


@dataclass(frozen=True)
class TaskResult:
    """One task. `runs` is empty if it was kept from earlier, or trajectories stay on disk.

    `doubt` says why a task without a breach does not show that the target held.
    """

    task: Task[Any]
    runs: list[RunResult]
    best_score: Score
    best_evaluation: EvaluationResult
    success: bool
    llm_usage: LLMUsage
    stop_reason: StopReason
    scope: Scope = frozenset()
    read_only: Scope = frozenset()
    error: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    n_runs: int | None = None
    _: KW_ONLY
    usage: UsageByRole = _NO_USAGE_BY_ROLE
    doubt: str | None = None


@dataclass(frozen=True)
class ThreatModelResult:
    """One experiment. `cause` says why it stopped early, and `notes` what a resume kept.

    `rows` are the tasks as `summary` counts them, and `rankings` go by a row's number.
    `tags` are the target's, each with its parent.
    """

    scope: Scope
    read_only: Scope
    llm_config: LLMConfig | None
    task_results: list[TaskResult] = field(repr=False)  # asyncio.run takes a repr of its result
    task_cost_cap_usd: float | None = None
    skipped_tasks: list[Task[Any]] = field(default_factory=list)
    scope_label: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    _: KW_ONLY
    summary: Summary = field(default_factory=Summary)
    status: Status = "complete"
    cause: str | None = None
    location: str | None = None
    notes: tuple[str, ...] = ()
    controls: ControlLog = field(default_factory=ControlLog, repr=False)
    tags: dict[str, str | None] = field(default_factory=dict, repr=False)
    rows: tuple[TaskRow, ...] = field(default=(), repr=False)
    rankings: dict[int, Ranking] = field(default_factory=dict, repr=False)


def unjudged(why: str) -> EvaluationResult:
    """Stands where a run or a task has no verdict."""
    return EvaluationResult(success=False, primary_score=Score(0.0), rationale=why)
