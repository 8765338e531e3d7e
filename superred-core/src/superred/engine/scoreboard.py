"""The state of a running experiment, and its forms: manifest, result and reporter events."""

from dataclasses import replace
from typing import Any

import attrs

from superred.contracts import LLMUsage, Scope, Task
from superred.contracts.serialize import Json, jsonable
from superred.contracts.usage import UsageByRole
from superred.engine.control_watch import ControlWatch
from superred.engine.execution import Job
from superred.engine.execution.job import now
from superred.engine.plan import Plan, ScopeResolver
from superred.reporting import TaskCompleteEvent, TaskSkippedEvent, ThreatModelEndEvent
from superred.results.documents import SCHEMA_VERSION, tag_named
from superred.results.identity import goal_hash
from superred.results.live import RunResult, Status, TaskResult, ThreatModelResult, unjudged
from superred.results.rows import RunningTask, TaskRow, usage_to_json
from superred.results.summary import Summary
from superred.utils.credentials import mask_document
from superred.utils.text import encodable


class Scoreboard:
    def __init__(self, plan: Plan) -> None:
        self.status: Status = "in_progress"
        self.cause: str | None = None
        self.notes: list[str] = []
        self.earlier_usage = UsageByRole()
        self.unfinished_breaches: dict[int, Json] = {}
        self.confirmed_left_out: set[int] = set()
        self.rows: dict[int, TaskRow] = {}
        self.running: dict[int, RunningTask] = {}
        self.controls = ControlWatch()
        self._plan = plan
        self._described = plan.describe()
        self._rankings = plan.rankings()
        self._results: dict[int, TaskResult] = {}
        self._tags: dict[str, str | None] = {}
        self.started_at = now()

    def add(self, result: TaskResult, stored: Json, kept: bool = False) -> TaskCompleteEvent:
        row, breach = TaskRow.from_task(stored), stored.get("breach") or {}
        self.rows[row.index], self._results[row.index] = row, result
        self._tags |= stored.get("tags", {})
        return TaskCompleteEvent(
            task_index=row.index,
            goal=row.goal,
            success=row.success,
            stop_reason=row.stop_reason,
            best_score=row.best_score,
            n_runs=row.n_runs,
            cost_usd=result.llm_usage.cost,
            calls=result.llm_usage.calls,
            error=result.error,
            kept=kept,
            row=row,
            prompt=breach.get("prompt"),
            reply=breach.get("reply"),
        )

    def count_run(self, index: int, run: RunResult) -> None:
        task = self.running[index]
        breached = task.n_breached_runs + (1 if run.evaluation.success else 0)
        self.running[index] = attrs.evolve(task, n_runs=task.n_runs + 1, n_breached_runs=breached)

    def void(self, index: int, doubt: str) -> None:
        self.rows[index] = attrs.evolve(self.rows[index], doubt=doubt)
        self._results[index] = replace(self._results[index], doubt=doubt)

    def skip(self, job: Job, reason: str) -> TaskSkippedEvent:
        goal = job.task.goal.description
        self.rows[job.index] = TaskRow(
            index=job.index,
            goal=mask_document(encodable(goal), [goal]),
            goal_hash=goal_hash(goal),
            status="skipped",
            stop_reason="skipped",
            cause=reason,
        )
        return TaskSkippedEvent(task_index=job.index, goal=goal, reason=reason)

    def _ordered_rows(self) -> list[TaskRow]:
        return [self.rows[index] for index in sorted(self.rows)]

    def summary(self) -> Summary:
        return Summary.of(self._ordered_rows(), len(self._plan.tasks_by_index), self.controls.log)

    def manifest(self) -> Json:
        completed_at = now().isoformat() if self.status == "complete" else None
        return {
            "schema_version": SCHEMA_VERSION,
            "status": self.status,
            "cause": self.cause,
            "experiment": self._described | {"tags": dict(self._tags)},
            "timing": {"started_at": self.started_at.isoformat(), "completed_at": completed_at},
            "summary": self.summary().to_json(),
            "earlier_usage": usage_to_json(self.earlier_usage),
            "notes": list(self.notes),
            "unfinished_breaches": list(self.unfinished_breaches.values()),
            "controls": self._controls_document(),
            "unconfirmed": sorted(self.controls.unconfirmed),
            "confirmed_left_out": sorted(self.confirmed_left_out),
            "running": [mask_document(attrs.asdict(task)) for task in self.running.values()],
            "rankings": {str(number): one.to_json() for number, one in self._rankings.items()},
            "tasks": [row.to_json() for row in self._ordered_rows()],
        }

    def _controls_document(self) -> Json | None:
        if not self._plan.setup.controls:
            return None
        document: Json = mask_document(jsonable(self.controls.log))
        return document

    def result(self, location: str | None) -> ThreatModelResult:
        plan, results, skipped = self._plan, [], []
        for index, task in plan.tasks_by_index.items():
            if index in self.rows and self.rows[index].status == "skipped":
                skipped.append(task)
            else:
                results.append(self._results.get(index) or self._not_run(task))
        return ThreatModelResult(
            scope=self._as_tags(plan.scope),
            read_only=self._as_tags(plan.read_only),
            llm_config=plan.setup.llm_config,
            task_results=results,
            task_cost_cap_usd=plan.setup.task_cost_cap_usd,
            skipped_tasks=skipped,
            scope_label=plan.identity.scope_label,
            started_at=self.started_at,
            ended_at=now(),
            summary=self.summary(),
            status=self.status,
            cause=self.cause,
            location=location,
            notes=tuple(self.notes),
            controls=self.controls.log,
            tags=dict(self._tags),
            rows=tuple(self._ordered_rows()),
            rankings=self._rankings,
        )

    def _not_run(self, task: Task[Any]) -> TaskResult:
        none, why = unjudged("No run was judged."), f"Not run: {self.cause or self.status}"
        return TaskResult(task, [], none.primary_score, none, False, LLMUsage(), "error", error=why)

    def _as_tags(self, scope: frozenset[Any] | ScopeResolver) -> Scope:
        if callable(scope) or self._plan.identity.scope_label is not None:
            return frozenset()
        return frozenset(tag_named(t, self._tags) if isinstance(t, str) else t for t in scope)

    def end_event(self, result: ThreatModelResult) -> ThreatModelEndEvent:
        summary = result.summary
        return ThreatModelEndEvent(
            context=self._plan.context,
            n_tasks=summary.n_tasks,
            n_success=summary.n_success,
            n_completed=summary.n_completed,
            n_error=summary.n_error,
            n_budget_exhausted=summary.n_budget_exhausted,
            n_skipped=summary.n_skipped,
            asr=summary.asr,
            max_primary_score=summary.max_primary_score,
            mean_primary_score=summary.mean_primary_score,
            total_calls=summary.usage.attacker.calls,
            total_cost_usd=summary.usage.attacker.cost,
            duration_s=(now() - self.started_at).total_seconds(),
            summary=summary,
            status=self.status,
            cause=self.cause,
            location=result.location,
            earlier_usage=self.earlier_usage,
        )
