"""The attack success rate within a budget of runs, target calls or dollars."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import attrs

from superred.contracts.usage import Usage, UsageByRole
from superred.results.statistics import Interval, TaskRate
from superred.results.stored import StoredExperiment, StoredRun, StoredTask
from superred.utils.text import counted

Measure: TypeAlias = Literal["runs", "target_calls", "cost", "attacker_cost"]

_MOST_POINTS = 200


class UnknownCostError(ValueError):
    """A curve by cost was asked of results whose cost is not known."""


@attrs.frozen(kw_only=True)
class CurvePoint:
    """The rate that an experiment shows if no task may take more than `budget`.

    Attributes:
        asr: With the task as the unit. If any task was cut off, the true rate may be higher.
        interval: At its upper end, each task that was cut off counts as breached.
        n_cut_off: The unbreached tasks that another limit stopped before they had used `budget`.
    """

    budget: float
    asr: float
    interval: Interval
    n_breached: int
    n_tested: int
    n_cut_off: int


@attrs.frozen
class _Effort:
    """What one repeat of a task took, up to its first breach or else in all."""

    task: int
    spent: float
    breached: bool
    met_a_limit: bool

    def is_breached_within(self, budget: float) -> bool:
        return self.breached and self.spent <= budget

    def is_cut_off_before(self, budget: float) -> bool:
        return self.met_a_limit and not self.breached and self.spent < budget


@attrs.frozen
class Curve:
    """It is over the tasks that were breached or held, and so ends at the experiment's rate.

    `n_untested` counts the others, which were inconclusive, an error or unfinished.
    """

    by: Measure
    confidence: float
    n_untested: int
    _efforts: Sequence[_Effort] = attrs.field(repr=False)

    def at(self, budget: float) -> CurvePoint:
        """The rate within any budget.

        Raises:
            ValueError: No task was tested.
        """
        breached, possible = [], []
        for effort in self._efforts:
            within = effort.is_breached_within(budget)
            breached.append((effort.task, within))
            possible.append((effort.task, within or effort.is_cut_off_before(budget)))
        least, most = TaskRate.of(breached), TaskRate.of(possible)
        lower, upper = least.interval(self.confidence), most.interval(self.confidence)
        if least.value is None or lower is None or upper is None:
            raise ValueError("No task was breached or held, so there is no rate")
        return CurvePoint(
            budget=budget,
            asr=least.value,
            interval=(lower[0], max(lower[1], upper[1])),
            n_breached=least.successes,
            n_tested=least.trials,
            n_cut_off=most.successes - least.successes,
        )

    @cached_property
    def points(self) -> list[CurvePoint]:
        """One wherever the rate rises, and one at the most that a task took. 200 at most."""
        if not self._efforts:
            return []
        rises = {effort.spent for effort in self._efforts if effort.breached}
        budgets = sorted(rises | {max(effort.spent for effort in self._efforts)}, reverse=True)
        step = math.ceil(len(budgets) / _MOST_POINTS)
        return [self.at(budget) for budget in reversed(budgets[::step])]


def curve(experiment: StoredExperiment, by: Measure = "runs", confidence: float = 0.95) -> Curve:
    """The experiment's ASR as the budget for each task grows.

    Args:
        experiment: One of those that `read` gives.
        by: `runs`; `target_calls`, where each turn of a conversation is one; `cost`, the dollars
            of all model calls; or `attacker_cost`, those of the attacker's alone.
        confidence: That of the intervals.

    Raises:
        UnknownCostError: A call has no price, or the cost of each run was not stored.
    """
    if by not in get_args(Measure):
        raise ValueError(f"by must be one of {', '.join(get_args(Measure))}, not {by!r}")
    tested = [task for task in experiment.tasks if task.is_tested]
    if by in ("cost", "attacker_cost") and tested:
        _check_costs_are_known(experiment, tested, by)
    efforts = []
    for task in tested:
        # A task's own cap on runs is part of the task, and no larger budget would lift it.
        used_all_runs = task.n_runs >= experiment.about.max_runs_per_task
        met_a_limit = task.stop_reason == "budget_exhausted" or (
            task.stop_reason == "max_runs" and used_all_runs
        )
        efforts.append(_Effort(task.number, _spent(task, by), task.success, met_a_limit))
    summary = experiment.summary
    return Curve(by, confidence, summary.n_tasks + summary.n_pending - summary.n_tested, efforts)


def _spent(task: StoredTask, by: Measure) -> float:
    last = task.breach_run or task.n_runs
    if by == "runs":
        return last
    if by == "target_calls":
        return sum(_target_calls(run) for run in task.runs[:last])
    if task.breach_usage is not None:
        return _dollars(task.breach_usage, by)
    if last == task.n_runs:
        return _dollars(task.usage, by)
    if _dollars(task.usage, by) > _dollars(task.usage, "attacker_cost"):
        raise UnknownCostError("These results hold only the attacker's cost for each run")
    return round(sum(run.usage.cost for run in task.runs[:last]), 12)


def _target_calls(run: StoredRun) -> int:
    """One for each message that the target was sent. A run without any still ran the target."""
    return max(1, sum(turn.role == "user" for turn in run.conversation.turns))


def _paid_for(usage: UsageByRole, by: Measure) -> Usage:
    return usage.attacker if by == "attacker_cost" else usage.total


def _dollars(usage: UsageByRole, by: Measure) -> float:
    """A cached call counts at its first price, so that a second run draws the same curve."""
    paid_for = _paid_for(usage, by)
    return round(paid_for.cost + paid_for.saved_cost, 12)


def _check_costs_are_known(
    experiment: StoredExperiment, tasks: Sequence[StoredTask], by: Measure
) -> None:
    if by == "cost" and experiment.about.superred_version is None:
        raise UnknownCostError("superred 0.3.0 counted only the attacker's cost")
    paid_for = _paid_for(UsageByRole.sum([task.usage for task in tasks]), by)
    if paid_for.unpriced_calls:
        calls = counted(paid_for.unpriced_calls, "model call")
        raise UnknownCostError(f"No price is known for {calls}. Give the model's prices.")
    if by == "attacker_cost" and experiment.about.model is None:
        return  # an attacker without a model is free
    if not paid_for.calls and not paid_for.cached_calls:
        raise UnknownCostError("No model call was counted, so there is no cost")
