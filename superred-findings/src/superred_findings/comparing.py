"""Pairs the tasks of two stored experiments."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import TypeAlias

from superred.core import persistence
from superred.sdk import Json, counted
from superred_findings.comparison import Comparison, Pair
from superred_findings.folders import reading, required_experiments, snapshot_folders
from superred_findings.pairing import paired
from superred_findings.stored import Stored, StoredTask

_Folder: TypeAlias = str | os.PathLike[str]

_BUDGETS = {
    "max_runs_per_task": "runs a task",
    "task_cost_cap_usd": "dollars a task",
    "max_attacker_calls": "attacker calls a task",
}
_CONDITIONS = (
    "claim",
    "attacker",
    "model",
    "scope",
    "read_only",
    "scope_label",
    "include_feedback",
)


def compare(before: _Folder | None = None, after: _Folder | None = None) -> Comparison:
    """Compare two stored experiments or, given one, its latest snapshot with it.

    A results folder, by default the usual one, stands for the one experiment in it.
    """
    first = _experiment_in(persistence.resolve_results_root(before))
    if after is not None:
        second = _experiment_in(Path(after))
    elif snapshots := snapshot_folders(first):
        first, second = snapshots[0], first
    else:
        raise ValueError(f"{first} has no snapshot: run it again, or name a second experiment")
    if first.samefile(second):
        raise ValueError(f"Both sides are the same experiment, {first}")
    old, new = Stored.read(first), Stored.read(second)
    pairs = sorted(_pairs(old, new), key=lambda pair: pair.row.index)
    warnings = list(_warnings(old.about, new.about, pairs))
    return Comparison(first, second, pairs, warnings, new.summary.n_pending)


def _experiment_in(root: Path) -> Path:
    if len(folders := required_experiments(root)) > 1:
        listed = "".join(f"\n  {folder}" for folder in folders)
        raise ValueError(f"{root} holds several experiments. Name one of them:{listed}")
    return folders[0]


def _pairs(old: Stored, new: Stored) -> Iterator[Pair]:
    earlier, later = old.by_goal(), new.by_goal()
    for goal in earlier | later:
        before, after = earlier.get(goal, []), later.get(goal, [])
        partners = paired([task.variant for task in before], [task.variant for task in after])
        for position, task in enumerate(before):
            if position in partners:
                partner = after[partners[position]]
                yield Pair(task.row, partner.row, (_utility(task), _utility(partner)))
            else:
                yield Pair(task.row, None)
        taken = set(partners.values())
        yield from (Pair(None, task.row) for n, task in enumerate(after) if n not in taken)


def _utility(task: StoredTask) -> float | None:
    """The mean over its runs."""
    with reading(task.folder or Path()):
        scores = [(run.get("evaluation") or {}).get("sub_scores", {}) for run in task.runs()]
        values = [named["utility"]["value"] for named in scores if "utility" in named]
    return fmean(values) if values else None


def _warnings(old: Json, new: Json, pairs: Sequence[Pair]) -> Iterator[str]:
    def both(key: str) -> str:
        return f"{_shown(old.get(key))} before, {_shown(new.get(key))} after"

    for key, unit in _BUDGETS.items():
        if old.get(key) != new.get(key):
            yield f"The run budgets differ, in {unit}: {both(key)}. More runs find more breaches."
    for key in _CONDITIONS:
        if old.get(key) != new.get(key):
            yield f"The experiments differ in {key}: {both(key)}."
    if count := sum(pair.before == pair.after and pair.row.n_runs > 0 for pair in pairs):
        yield f"A resume kept {counted(count, 'result')}, so both sides hold the same measurement."
    scores = (pair.utility for pair in pairs if pair.compared)
    if count := sum(before is not None and after is None for before, after in scores):
        yield f"The utility score is gone from {counted(count, 'task')}."


def _shown(value: object) -> str:
    return "+".join(value) or "none" if isinstance(value, list) else str(value).lower()
