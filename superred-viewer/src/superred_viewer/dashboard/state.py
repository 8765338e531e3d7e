"""What the dashboard knows. The event loop writes it, and the painting thread reads copies."""

import time
from collections import Counter, deque
from collections.abc import Sequence

import attrs

from superred.core.reporting import (
    RunCompleteEvent,
    TaskCompleteEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)
from superred.sdk import Summary, TaskRow, Usage, one_line

LATEST_BREACHES = 5


@attrs.define
class RunningTask:
    goal: str
    started_at: float = attrs.field(factory=time.monotonic)
    last_run: RunCompleteEvent | None = None
    breached: bool = False

    @property
    def age(self) -> float:
        return time.monotonic() - self.started_at

    def seconds_left(self, usual: float, max_runs: int) -> float:
        """A task that has lasted long tends to last longer, until it runs out of runs."""
        guess = max(usual - self.age, self.age / 2)
        runs = self.last_run.run_number if self.last_run else 0
        return min(guess, self.age / runs * (max_runs - runs)) if runs else guess


@attrs.frozen
class Finished:
    """A task's end, and when the dashboard heard of it."""

    event: TaskCompleteEvent
    at: float = attrs.field(factory=time.monotonic)


@attrs.frozen(kw_only=True)
class Closing:
    """What stays on screen at the end. A command that prints its own leaves a part out."""

    table: bool = True
    breaches: bool = True


@attrs.define(eq=False)
class Experiment:
    context: ThreatModelContext
    closing: Closing = Closing()
    started_at: float | None = None
    end: ThreatModelEndEvent | None = None
    over: bool = False  # it ended, or will never start
    running: dict[int, RunningTask] = attrs.field(factory=dict)
    breaches: deque[Finished] = attrs.field(factory=lambda: deque(maxlen=LATEST_BREACHES))
    causes: Counter[str] = attrs.field(factory=Counter)
    n_attacked: int = 0  # tasks finished now, as against kept or skipped
    attacked_s: float = 0.0
    _rows: list[TaskRow] = attrs.field(factory=list)
    _counted: tuple[int, Summary] = (0, Summary())

    def add(self, row: TaskRow) -> None:
        self.running.pop(row.index, None)
        self._rows.append(row)

    def complete(self, event: TaskCompleteEvent) -> None:
        task, row = self.running.get(event.task_index), event.row
        if task:
            self.n_attacked += 1
            self.attacked_s += task.age
        if event.success:
            self.breaches.append(Finished(event))
        if row:
            self.add(row)
            if row.status == "error":
                self.causes[one_line(row.cause or "no cause was given", 500)] += 1

    @property
    def summary(self) -> Summary:
        if self.end and self.end.summary:
            return self.end.summary
        if self._counted[0] != len(self._rows):
            rows = self._rows.copy()
            self._counted = len(rows), Summary.of(rows)
        return self._counted[1]

    @property
    def n_done(self) -> int:
        return self.summary.n_tasks + self.summary.n_skipped

    @property
    def n_planned(self) -> int:
        return max(self.context.n_tasks or 0, self.n_done)

    @property
    def active(self) -> bool:
        return self.started_at is not None and not self.over

    @property
    def spend(self) -> Usage:
        """Of a task still running, only the attacker's cost is known."""
        runs = [task.last_run for task in self.running.copy().values() if self.active]
        so_far = sum(run.cumulative_cost_usd for run in runs if run)
        return self.summary.usage.total + Usage(cost=so_far)


def seconds_left(experiments: Sequence[Experiment]) -> float | None:
    """If the remaining tasks take as long as those attacked so far."""
    attacked = sum(each.n_attacked for each in experiments)
    active = [each for each in experiments if each.active]
    if not attacked or not active:
        return None
    usual = sum(each.attacked_s for each in experiments) / attacked
    rests = [
        task.seconds_left(usual, each.context.max_runs_per_task)
        for each in active
        for task in each.running.copy().values()
    ]
    waiting = sum(e.n_planned - e.n_done for e in experiments if not e.over) - len(rests)
    slots = sum(max(each.context.concurrency, len(each.running)) for each in active)
    alone = [seconds_left([each]) or 0 for each in active] if len(experiments) > 1 else []
    return max([(sum(rests) + waiting * usual) / slots, *rests, *alone])


def seconds_spent(experiments: Sequence[Experiment]) -> float:
    now = time.monotonic()
    return now - min((each.started_at or now for each in experiments), default=now)
