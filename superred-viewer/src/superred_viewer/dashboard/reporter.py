"""Turns each experiment's events into its state on the shared canvas."""

import time
from contextvars import ContextVar

from superred.core.reporting import (
    DiagnosticEvent,
    RunCompleteEvent,
    TaskCompleteEvent,
    TaskSkippedEvent,
    TaskStartEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)
from superred.sdk import TaskRow, goal_hash
from superred_viewer.dashboard import canvas
from superred_viewer.dashboard.state import Closing, Experiment, RunningTask


class Dashboard:
    """A progress reporter. All experiments that run together share one canvas."""

    def __init__(self, *, table: bool = True, breaches: bool = True) -> None:
        self._closing = Closing(table=table, breaches=breaches)
        self._queued: list[Experiment] = []
        self._started: list[Experiment] = []
        # Task events name no experiment, but they come from the context in which it started.
        self._current: ContextVar[Experiment] = ContextVar("superred_dashboard_experiment")

    @property
    def _experiment(self) -> Experiment:
        return self._current.get(self._started[-1])

    def _dequeue(self, ctx: ThreatModelContext) -> Experiment:
        if not any(each.context == ctx for each in self._queued):
            self.on_threat_model_queued(ctx)
        return self._queued.pop([each.context for each in self._queued].index(ctx))

    def on_threat_model_queued(self, ctx: ThreatModelContext) -> None:
        experiment = Experiment(ctx, self._closing)
        self._queued.append(experiment)
        canvas.join(experiment)

    def on_threat_model_withdrawn(self, ctx: ThreatModelContext) -> None:
        canvas.leave(self._dequeue(ctx))

    def on_threat_model_start(self, ctx: ThreatModelContext) -> None:
        experiment = self._dequeue(ctx)
        self._started.append(experiment)
        self._current.set(experiment)
        experiment.started_at = time.monotonic()

    def on_task_start(self, ev: TaskStartEvent) -> None:
        self._experiment.running[ev.task_index] = RunningTask(ev.goal)

    def on_run_complete(self, ev: RunCompleteEvent) -> None:
        task = self._experiment.running.get(ev.task_index)
        if task:
            task.last_run = ev
            task.breached |= ev.success

    def on_task_complete(self, ev: TaskCompleteEvent) -> None:
        self._experiment.complete(ev)

    def on_task_skipped(self, ev: TaskSkippedEvent) -> None:
        self._experiment.add(
            TaskRow(
                index=ev.task_index,
                goal=ev.goal,
                goal_hash=goal_hash(ev.goal),
                status="skipped",
                stop_reason="skipped",
            )
        )

    def on_diagnostic(self, ev: DiagnosticEvent) -> None:
        if ev.logger_name == "superred.resume" or ev.level not in ("debug", "info"):
            canvas.note(self._experiment, ev)

    def on_threat_model_end(self, ev: ThreatModelEndEvent) -> None:
        self._experiment.end = ev
        canvas.leave(self._experiment)
