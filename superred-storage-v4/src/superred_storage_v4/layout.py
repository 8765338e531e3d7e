"""The names in a tree."""

import re
from pathlib import Path

INDEX = "experiments.json"
MANIFEST = "manifest.json"
RESULT = "result.json"
TASKS = "tasks"
LOCK = ".lock"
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


def task_dirs(experiment: Path) -> list[tuple[int, Path]]:
    return _numbered(experiment / TASKS, _TASK_DIR)


def snapshots(experiment: Path) -> list[tuple[int, Path]]:
    return _numbered(experiment, _SNAPSHOT)


def _numbered(folder: Path, pattern: re.Pattern[str]) -> list[tuple[int, Path]]:
    children = folder.iterdir() if folder.is_dir() else ()
    return sorted((int(m[1]), child) for child in children if (m := pattern.fullmatch(child.name)))
