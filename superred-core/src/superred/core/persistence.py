"""Reads v4 result trees, through the storage plugin named `v4`."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from superred.contracts.serialize import Json
from superred.results.documents import SCHEMA_VERSION
from superred.results.identity import ExperimentMeta, goal_hash
from superred.results.rows import TaskRow
from superred.results.storage import DEFAULT_RESULTS_ROOT, resolve_results_root

__all__ = [
    "DEFAULT_RESULTS_ROOT",
    "SCHEMA_VERSION",
    "ExperimentMeta",
    "TaskView",
    "goal_hash",
    "iter_task_dirs",
    "iter_tasks",
    "load_experiments_index",
    "load_iterations",
    "load_manifest",
    "load_result",
    "load_task",
    "load_trajectory",
    "resolve_results_root",
]

_Folder: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class TaskView:
    """A stored task in a few values. `dir` is relative to the experiment's folder."""

    index: int
    goal: str
    goal_hash: str
    dir: str
    status: str
    success: bool
    stop_reason: str
    best_score: float
    n_runs: int
    calls: int
    cost: float
    error: str | None
    started_at: str | None
    ended_at: str | None


@cache
def _tree() -> Any:
    from superred.plugins import registry

    return registry().find("storage", "v4").spec.reader()


def _read(folder: _Folder, name: str) -> Json:
    document: Json = _tree().read(Path(folder, name))
    return document


def load_experiments_index(results_root: _Folder) -> Json:
    """The experiments in a results folder. A missing or damaged index is rebuilt from them."""
    index: Json = _tree().read_index(Path(results_root))
    return index


def load_manifest(experiment_dir: _Folder) -> Json:
    return _read(experiment_dir, "manifest.json")


def load_result(experiment_dir: _Folder) -> Json:
    """The final figures. An experiment that has not finished has none."""
    return _read(experiment_dir, "result.json")


def load_task(task_dir: _Folder) -> Json:
    return _read(task_dir, "task.json")


def load_iterations(task_dir: _Folder) -> Json:
    return _read(task_dir, "iterations.json")


def load_trajectory(task_dir: _Folder, run_number: int) -> Json:
    return _read(task_dir, f"trajectories/run_{run_number:05d}.json")


def iter_task_dirs(experiment_dir: _Folder) -> list[Path]:
    """The folders of an experiment's tasks, in order. A skipped task has none."""
    folders: list[Path] = _tree().current_task_dirs(Path(experiment_dir))
    return folders


def iter_tasks(experiment_dir: _Folder) -> list[TaskView]:
    return [_view(folder, load_task(folder)) for folder in iter_task_dirs(experiment_dir)]


def _view(folder: Path, task: Json) -> TaskView:
    row = TaskRow.from_task(task)
    return TaskView(
        index=row.index,
        goal=row.goal,
        goal_hash=row.goal_hash,
        dir=f"tasks/{folder.name}",
        status=row.status,
        success=row.success,
        stop_reason=row.stop_reason,
        best_score=row.best_score,
        n_runs=row.n_runs,
        calls=row.usage.attacker.calls,
        cost=row.usage.attacker.cost,
        error=task["error"],
        started_at=row.started_at,
        ended_at=row.ended_at,
    )
