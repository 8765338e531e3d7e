"""Which stored experiments a path stands for."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from superred.results import StoredExperiment, read

Location: TypeAlias = str | os.PathLike[str]


def experiments_in(root: Path, storage: Any = None) -> list[StoredExperiment]:
    """There may be none. One that cannot be opened is an error, since it may hold breaches."""

    def refuse(location: str, error: Exception) -> None:
        raise ValueError(f"{location} cannot be read: {error}") from error

    try:
        return read(root, storage=storage, on_error=refuse)
    except FileNotFoundError:
        return []


def experiments_at(path: Path) -> list[StoredExperiment]:
    """Where a storage has no folder for each experiment, `RESULTS/NAME` still names one."""
    if path.exists():
        return experiments_in(path)
    for experiment in experiments_in(path.parent):
        if experiment.name == path.name:
            return [experiment]
    raise FileNotFoundError(f"There is no file or folder {path}")


def intact(experiment: StoredExperiment) -> StoredExperiment:
    """A task that cannot be read may be the one that was breached."""
    if experiment.damage:
        raise ValueError(experiment.damage[0])
    return experiment
