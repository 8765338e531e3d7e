"""A tree's experiments, as `superred.results.read` takes them."""

import os
from collections.abc import Iterable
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

    def tasks(self) -> Iterable[Json]:
        latest: dict[int, Json] = {}
        damaged: set[int] = set()
        for index, name in layout.task_names(self._folder):
            folder = f"{layout.TASKS}/{name}"
            try:
                task = self._read(f"{folder}/task.json")
                if index in latest and reader.ended_at(task) <= reader.ended_at(latest[index]):
                    continue
                if task["index"] != index:
                    raise ValueError("another task's")
            except (*reader.DAMAGE, PermissionError):
                damaged.add(index)
                continue
            latest[index] = task | {"folder": folder}
            self._task_folders[index] = folder
        return [*latest.values(), *({"index": index} for index in damaged - latest.keys())]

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
        if not os.path.realpath(path).startswith(f"{self._folder}{os.sep}"):
            raise PermissionError(f"{path} leads out of the results folder")
        return reader.read(path)
