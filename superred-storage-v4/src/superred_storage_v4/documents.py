"""A tree's experiments, as `superred.results.read` takes them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from filelock import FileLock, Timeout

from superred.sdk import Json
from superred_storage_v4 import layout, reader


def experiments_at(path: Path) -> "list[ExperimentFolder]":
    """`path` itself, or the experiments in it."""
    if _is_experiment(path):
        return [ExperimentFolder(path)]
    return [ExperimentFolder(folder) for folder in path.glob("[!.]*") if _is_experiment(folder)]


def _is_experiment(folder: Path) -> bool:
    """Also one that lost its manifest: passing over it would hide its breaches."""
    return (folder / layout.MANIFEST).exists() or bool(layout.task_names(folder))


class ExperimentFolder:
    """Results are passed around, so no link in them may lead to the reader's other files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._task_folders: dict[int, str] = {}
        self.name = self._folder.name
        self.location = str(folder)

    def manifest(self) -> Json:
        return self._read(layout.MANIFEST)

    def tasks(self) -> Iterator[Json]:
        """One at a time, so that thousands are never in memory together."""
        for index, found in groupby(layout.task_names(self._folder), key=itemgetter(0)):
            yield self._latest_task(index, [name for _, name in found])

    def _latest_task(self, index: int, names: list[str]) -> Json:
        latest = None
        for name in names:
            folder = f"{layout.TASKS}/{name}"
            with suppress(*reader.DAMAGE, PermissionError):
                task = self._read(f"{folder}/task.json")
                is_later = latest is None or reader.ended_at(task) > reader.ended_at(latest)
                if is_later and task["index"] == index:
                    latest = task | {"folder": folder}
                    self._task_folders[index] = folder
        return latest or {"index": index}

    def iterations(self, index: int) -> Json:
        return self._read(f"{self._task_folders[index]}/iterations.json")

    def trajectory(self, index: int, run_number: int) -> Json:
        return self._read(f"{self._task_folders[index]}/{layout.trajectory_name(run_number)}")

    def is_running(self) -> bool:
        path = self._folder / layout.LOCK
        if not path.exists():
            return False
        try:
            with FileLock(path, blocking=False):
                return False
        except Timeout:
            return True
        except OSError:  # as in a read-only copy
            return False

    def snapshots(self) -> "list[ExperimentFolder]":
        found = []
        for _, path in reversed(layout.snapshots(self._folder)):
            if _is_experiment(path) and not path.is_symlink():
                found.append(ExperimentFolder(Path(self.location, path.name)))
        return found

    def _read(self, name: str) -> Json:
        path = f"{self._folder}{os.sep}{name}"
        if self._may_hold_a_link(name) and not Path(path).resolve().is_relative_to(self._folder):
            raise PermissionError(f"{path} leads out of the results folder")
        return reader.read(path)

    def _may_hold_a_link(self, name: str) -> bool:
        """This is much quicker than resolving the whole path."""
        path = str(self._folder)
        for part in name.split("/"):
            path = f"{path}{os.sep}{part}"
            if os.path.islink(path):  # noqa: PTH114
                return True
        return os.name == "nt"  # whose junctions do not count as links
