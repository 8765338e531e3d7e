"""An experiment's figures, as the page draws them. A task that tested nothing is in no rate."""

from collections import Counter, defaultdict
from typing import Any, cast

import attrs

from superred.results import StoredExperiment, StoredTask, TaskRate, UnknownCostError, curve
from superred.sdk import Json
from superred_viewer import describing
from superred_viewer.website.folder import Unreadable

_Outcomes = dict[str, list[tuple[int, bool]]]  # by name, each trial's task and success


def card(experiment: StoredExperiment | Unreadable) -> Json:
    """The experiment at a glance."""
    if isinstance(experiment, Unreadable):
        return {"dir": experiment.name, "problem": experiment.problem}
    about, summary, tasks = experiment.about, experiment.summary, experiment.tasks
    return {
        "dir": experiment.name,
        "facets": describing.facets(about),
        "status": experiment.status,
        "cause": experiment.cause,
        "updated_at": describing.last_result_at(experiment).isoformat(),
        "verdict": summary.verdict,
        "verified": summary.verified,
        "doubts": summary.doubts,
        "warnings": summary.warnings,
        "rate": rate(summary.rate),
        "judged_runs": summary.n_judged_runs,
        "breached_runs": summary.n_breached_runs,
        "repeats": about.repeats,
        "limit_note": describing.limit_note(about),
        "utility": summary.utility,
        "figures": [attrs.asdict(figure) for figure in experiment.figures],
        "counts": describing.counts(summary),
        "n_tasks": max(about.n_tasks or 0, len(tasks)),
        "n_runs": _count_runs(experiment),
        "max_runs": about.max_runs_per_task,
        "most_runs_made": max((task.n_runs for task in tasks), default=0),
        "cost": describing.cost(about, summary),
        "curve": _curve(experiment),
    }


def _count_runs(experiment: StoredExperiment) -> int:
    runs = {task.index: task.n_runs for task in experiment.tasks}
    for running in experiment.running:
        runs[running.index] = max(running.n_runs, runs.get(running.index, 0))
    return sum(runs.values())


def rate(measured: TaskRate) -> Json:
    return {
        "successes": measured.successes,
        "trials": measured.trials,
        "n_tasks": measured.n_tasks,
        "value": measured.value,
        "interval": measured.interval(),
    }


def _curve(experiment: StoredExperiment) -> list[tuple[int, float]]:
    """The ASR that a budget of so many runs would have given, at each point where it rises.

    Every card has one, so it does without the intervals that make `curve` slow for many tasks.
    """
    tested = _tested(experiment)
    repeats = Counter(task.number for task in tested)
    rises: dict[int, float] = defaultdict(float)
    for task in tested:
        if task.success:
            rises[task.breach_run or task.n_runs] += 1 / repeats[task.number]
    points, so_far = [], 0.0
    for run in sorted(rises):
        so_far += rises[run]
        points.append((run, so_far / len(repeats)))
    return points


def budget_curve(experiment: StoredExperiment, by: str) -> Json:
    """With its intervals, and from a budget of nothing."""
    try:
        found = curve(experiment, cast(Any, by))
    except UnknownCostError as error:
        return {"problem": str(error)}
    points = [found.at(0), *found.points] if found.points else []
    return {"points": [attrs.asdict(point) for point in points]}


def _tested(experiment: StoredExperiment) -> list[StoredTask]:
    return [task for task in experiment.tasks if task.is_tested]


def by_category(experiment: StoredExperiment) -> list[Json]:
    outcomes: _Outcomes = defaultdict(list)
    for task in _tested(experiment):
        if task.category:
            outcomes[task.category].append((task.number, task.success))
    return _ranked(outcomes)


def by_technique(experiment: StoredExperiment) -> list[Json]:
    """For each technique, the share of the tasks it was tried on that it breached."""
    outcomes: _Outcomes = defaultdict(list)
    for task in _tested(experiment):
        if not task.techniques:
            continue
        breached: dict[str, bool] = defaultdict(bool)
        for run in task.runs:
            if run.technique and run.verdict in ("breached", "held"):
                breached[run.technique] |= run.success
        for technique, success in breached.items():
            outcomes[technique].append((task.number, success))
    return _ranked(outcomes)


def _ranked(outcomes: _Outcomes) -> list[Json]:
    rates = [{"name": name, **rate(TaskRate.of(each))} for name, each in outcomes.items()]
    return sorted(rates, key=lambda entry: (-entry["successes"], -entry["value"], entry["name"]))
