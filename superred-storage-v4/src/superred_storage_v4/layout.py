"""The names in a tree."""

import os
import re
from pathlib import Path

INDEX = "experiments.json"
MANIFEST = "manifest.json"
RESULT = "result.json"
TASKS = "tasks"
LOCK = ".lock"
INDEX_LOCK = ".experiments.lock"
LOG = "logs/diagnostics.log"
# Holds all that is half-written or half-deleted, so that one rename makes each change visible.
SCRATCH = ".scratch"

_TASK_DIR = re.compile(r"(\d+)__.*")
_SNAPSHOT = re.compile(r"previous_(\d+)")


def task_dirname(index: int, goal: str) -> str:
    slug = re.sub(r"[^a-z0-9._-]", "_", goal.strip().lower())[:50].strip("_")
    return f"{index:05d}__{slug or 'task'}"


def trajectory_name(run_number: int) -> str:
    return f"trajectories/run_{run_number:05d}.json"


def task_names(experiment: Path) -> list[tuple[int, str]]:
    """The index and name of each task folder. A Path for each of thousands would be slow."""
    return _numbered(experiment / TASKS, _TASK_DIR)


def snapshots(experiment: Path) -> list[tuple[int, Path]]:
    return [(number, experiment / name) for number, name in _numbered(experiment, _SNAPSHOT)]


def _numbered(folder: Path, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
    names = os.listdir(folder) if folder.is_dir() else ()  # noqa: PTH208
    return sorted((int(found[1]), name) for name in names if (found := pattern.fullmatch(name)))
