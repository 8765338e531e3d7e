"""Stored results as flat rows, for data frames."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from superred.contracts.serialize import Json, as_text
from superred.contracts.usage import ROLES, UsageByRole
from superred.results.conversation import Conversation
from superred.results.factors import factors_of
from superred.results.stored import StoredExperiment, StoredRun, StoredTask

Level: TypeAlias = Literal["experiments", "tasks", "runs", "turns"]


class Results(list[StoredExperiment]):
    """A list of stored experiments that can also be had as a table."""

    def factors(self) -> list[Json]:
        """For each experiment its labels, its options and every swept parameter.

        A parameter is swept if it differs among these experiments. Its name is that of its
        component and its own, as in `target.temperature`.
        """
        return factors_of([experiment.about for experiment in self])

    def table(self, level: Level = "experiments") -> list[Json]:
        """One flat dict for each of the `experiments`, `tasks`, `runs` or `turns`.

        All rows have the same keys, with the `factors` first. Each value is text, a number, a
        truth value or None. Give them to `pandas.DataFrame(rows)`, or to
        `polars.DataFrame(rows, infer_schema_length=None)`.
        """
        if level not in _ROWS:
            raise ValueError(f"The level must be one of {', '.join(_ROWS)}, not {level!r}")
        rows = []
        for experiment, factors in zip(self, self.factors(), strict=True):
            for row in _ROWS[level](experiment):
                rows.append({"experiment": experiment.name, **factors, **row})
        if level == "experiments":  # only some may have figures
            columns = dict.fromkeys(name for row in rows for name in row)
            return [columns | row for row in rows]
        return rows


def _experiment_rows(experiment: StoredExperiment) -> Iterator[Json]:
    summary = experiment.summary
    low, high = summary.breach_interval or (None, None)
    yield {
        "status": experiment.status,
        "verdict": summary.verdict,
        "verified": summary.verified,
        "asr": summary.breach_rate,
        "asr_low": low,
        "asr_high": high,
        "utility": summary.utility,
        "n_distinct_tested": summary.rate.n_tasks,
        "n_tested": summary.n_tested,
        "n_breached": summary.n_breached,
        "n_inconclusive": summary.n_inconclusive,
        "n_error": summary.n_error,
        "n_skipped": summary.n_skipped,
        "n_pending": summary.n_pending,
        "n_judged_runs": summary.n_judged_runs,
        "n_breached_runs": summary.n_breached_runs,
        **_usage(summary.usage),
        **_figures(experiment),
    }


def _figures(experiment: StoredExperiment) -> Json:
    columns: Json = {}
    for figure in experiment.figures:
        name = f"figure.{figure.name}"
        low, high = figure.interval or (None, None)
        columns |= {name: figure.value, f"{name}_low": low, f"{name}_high": high}
    return columns


def _task_rows(experiment: StoredExperiment) -> Iterator[Json]:
    for task in experiment.tasks:
        yield {
            **_naming(task),
            **_outcome(task.verdict),
            "why": task.doubt or task.cause or "",
            "stop_reason": task.stop_reason,
            "score": task.best_score,
            "n_runs": task.n_runs,
            "breach_run": task.breach_run,
            "technique": task.technique or "",
            **_usage(task.usage),
        }


def _run_rows(experiment: StoredExperiment) -> Iterator[Json]:
    for task, run in _runs(experiment):
        evaluation = run.evaluation
        utility = evaluation.sub_scores.get("utility")
        yield {
            **_naming(task),
            "run": run.number,
            **_outcome(run.verdict),
            "score": run.score,
            "utility": None if utility is None else float(utility.value),
            "technique": run.technique or "",
            "evidence": as_text(evaluation.evidence),
            "unsure": evaluation.unsure,
            "blocked": run.blocked,
            "void": run.void or "",
            "attacker_calls": run.usage.calls,
        }


def _turn_rows(experiment: StoredExperiment) -> Iterator[Json]:
    for task, run in _runs(experiment):
        of_run = {**_naming(task), "run": run.number, **_outcome(run.verdict)}
        for number, turn in enumerate(Conversation.of(run.trajectory).turns, 1):
            yield of_run | {
                "turn": number,
                "role": turn.role,
                "by_attacker": turn.by_attacker,
                "hidden": turn.hidden,
                "surface": turn.surface,
                "text": turn.text,
            }


def _runs(experiment: StoredExperiment) -> Iterator[tuple[StoredTask, StoredRun]]:
    for task in experiment.tasks:
        for run in task.runs:
            yield task, run


def _naming(task: StoredTask) -> Json:
    return {
        "task": task.number,
        "repeat": task.repeat,
        "goal": task.goal,
        "category": task.category or "",
        "owasp": task.owasp or "",
        "severity": task.severity,
    }


def _outcome(verdict: str) -> Json:
    """What was not tested is missing, so that a column's mean does not count it as held."""
    return {"verdict": verdict, "breached": {"breached": True, "held": False}.get(verdict)}


def _usage(usage: UsageByRole) -> Json:
    columns: Json = {}
    for role in ROLES:
        used = getattr(usage, role)
        columns[f"{role}_calls"] = used.calls
        columns[f"{role}_tokens"] = used.input_tokens + used.output_tokens
        columns[f"{role}_cost_usd"] = None if used.unpriced_calls else float(used.cost)
    return columns


_ROWS: dict[str, Callable[[StoredExperiment], Iterator[Json]]] = {
    "experiments": _experiment_rows,
    "tasks": _task_rows,
    "runs": _run_rows,
    "turns": _turn_rows,
}
