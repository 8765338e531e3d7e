"""What reporters are told. Text in these events is untrusted: show it as text."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from superred.contracts.usage import UsageByRole
from superred.results.live import Status
from superred.results.rows import TaskRow
from superred.results.summary import Summary


@dataclass(frozen=True, kw_only=True)
class ThreatModelContext:
    label: str
    attacker: str
    target: str
    claim: str
    model: str | None
    scope: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    scope_label: str | None = None
    task_cost_cap_usd: float | None = None
    max_runs_per_task: int = 0
    include_feedback: bool = True
    concurrency: int = 1
    n_tasks: int | None = None
    defence: str | None = None
    repeats: int = 1
    seed: int | None = None

    @property
    def scope_desc(self) -> str:
        if self.scope_label is not None:
            return f"{self.scope_label} (per-task)"
        read_only = f" read_only=[{', '.join(self.read_only)}]" if self.read_only else ""
        return f"[{', '.join(self.scope) or '(none)'}]{read_only}"


@dataclass(frozen=True, kw_only=True)
class TaskStartEvent:
    task_index: int
    goal: str


@dataclass(frozen=True, kw_only=True)
class RunCompleteEvent:
    task_index: int
    goal: str
    run_number: int
    primary_score: float
    success: bool
    evaluated: bool
    errored: bool
    done: bool
    run_cost_delta_usd: float
    cumulative_cost_usd: float
    blocked: bool = False
    technique: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskCompleteEvent:
    """`prompt` and `reply` are those of the first breach. `Summary.of` counts the `row`s."""

    task_index: int
    goal: str
    success: bool
    stop_reason: str
    best_score: float
    n_runs: int
    cost_usd: float
    calls: int = 0
    error: str | None = None
    kept: bool = False
    row: TaskRow | None = None
    prompt: str | None = None
    reply: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskSkippedEvent:
    task_index: int
    goal: str
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class DiagnosticEvent:
    """A log record. What a resume kept or found changed has the `logger_name` superred.resume."""

    label: str
    task_index: int | None
    level: str
    message: str
    logger_name: str = ""


@dataclass(frozen=True, kw_only=True)
class ThreatModelEndEvent:
    """`earlier_usage` is what was spent on results that have since been replaced."""

    context: ThreatModelContext
    n_tasks: int
    n_success: int
    n_completed: int
    n_error: int
    n_budget_exhausted: int
    n_skipped: int
    asr: float | None
    max_primary_score: float | None
    mean_primary_score: float | None
    total_calls: int
    total_cost_usd: float
    duration_s: float | None = None
    summary: Summary | None = None
    status: Status = "complete"
    cause: str | None = None
    location: str | None = None
    earlier_usage: UsageByRole | None = None


@runtime_checkable
class ProgressReporter(Protocol):
    """Is called on the event loop, so it must not block. If it raises, it costs one warning.

    A reporter may also have `on_threat_model_queued(ctx)`, which `run_all` calls for each
    experiment before any starts, and `on_threat_model_withdrawn(ctx)` for one that never does.
    """

    def on_threat_model_start(self, ctx: ThreatModelContext) -> None: ...
    def on_task_start(self, ev: TaskStartEvent) -> None: ...
    def on_run_complete(self, ev: RunCompleteEvent) -> None: ...
    def on_task_complete(self, ev: TaskCompleteEvent) -> None: ...
    def on_task_skipped(self, ev: TaskSkippedEvent) -> None: ...
    def on_diagnostic(self, ev: DiagnosticEvent) -> None: ...
    def on_threat_model_end(self, ev: ThreatModelEndEvent) -> None: ...


class NullReporter:
    """Reports nothing. Derive from it to handle only some events."""

    def on_threat_model_start(self, ctx: ThreatModelContext) -> None: ...
    def on_task_start(self, ev: TaskStartEvent) -> None: ...
    def on_run_complete(self, ev: RunCompleteEvent) -> None: ...
    def on_task_complete(self, ev: TaskCompleteEvent) -> None: ...
    def on_task_skipped(self, ev: TaskSkippedEvent) -> None: ...
    def on_diagnostic(self, ev: DiagnosticEvent) -> None: ...
    def on_threat_model_end(self, ev: ThreatModelEndEvent) -> None: ...
