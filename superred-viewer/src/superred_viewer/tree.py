"""Reads a folder of results, of this version or of 0.3.0, and nothing outside it."""

import os
from functools import lru_cache
from pathlib import Path

import attrs

from superred.core import persistence
from superred.sdk import Json, StorageError, Summary, TaskRow
from superred_findings.folders import MANIFEST, TASK_FOLDERS, experiment_folders, reading

UNREADABLE = (OSError, ValueError, StorageError)


@attrs.frozen(kw_only=True)
class Experiment:
    """A stored experiment. `dirs` gives the folder of each task that has one, by index."""

    folder: Path
    manifest: Json
    rows: list[TaskRow]
    dirs: dict[int, str]
    summary: Summary

    @property
    def about(self) -> Json:
        return dict(self.manifest["experiment"])

    def task_folder(self, row: TaskRow) -> Path:
        return self.folder / self.dirs[row.index]


def _resolved(path: Path) -> Path:
    return path.resolve()


@attrs.frozen
class Tree:
    """`root` is a results folder, an experiment, or a snapshot of one."""

    root: Path = attrs.field(converter=_resolved)

    def inside(self, path: Path) -> Path:
        """`path`, unless it or a link on its way leads out of the tree."""
        if not os.path.realpath(path).startswith(os.path.join(self.root, "")):  # noqa: PTH118
            raise PermissionError(f"{path} leads out of the results folder")
        return path

    def experiment_folders(self) -> list[Path]:
        return experiment_folders(self.root)

    def task(self, folder: Path) -> Json:
        return persistence.load_task(self.inside(folder / "task.json").parent)

    def runs(self, folder: Path) -> list[Json]:
        stored = persistence.load_iterations(self.inside(folder / "iterations.json").parent)
        return list(stored["runs"])

    def events(self, folder: Path, run: Json) -> list[Json]:
        self.inside(folder / trajectory_name(run["run_number"]))
        return list(persistence.load_trajectory(folder, run["run_number"])["trajectory"])

    def experiment(self, folder: Path) -> Experiment:
        with reading(folder):
            return _experiment(self, folder, stamp(folder))


@lru_cache(maxsize=1)  # the views of one experiment are asked for one after another
def _experiment(tree: Tree, folder: Path, stamp: object) -> Experiment:
    manifest = persistence.load_manifest(tree.inside(folder / MANIFEST).parent)
    about, listed = manifest["experiment"], manifest.pop("tasks", [])
    rows = {row["index"]: TaskRow.from_json(row) for row in listed}
    dirs = {row["index"]: row["dir"] for row in listed if row["dir"]}
    if is_from_0_3(about):  # its rows say too little
        rows |= {index: _row(tree, folder / name) for index, name in dirs.items()}
    # While an experiment runs, and after it was killed, the manifest lags behind the tasks.
    if manifest["status"] != "complete":
        for path in sorted(folder.glob(TASK_FOLDERS)):
            index = int(path.name.partition("__")[0])
            if index not in rows and index <= about["n_tasks"] and (path / "task.json").exists():
                rows[index], dirs[index] = _row(tree, path), f"tasks/{path.name}"
    ordered = [rows[index] for index in sorted(rows)]
    summary = Summary.of(ordered, about["n_tasks"])
    return Experiment(folder=folder, manifest=manifest, rows=ordered, dirs=dirs, summary=summary)


def _row(tree: Tree, folder: Path) -> TaskRow:
    task = tree.task(folder)
    row = TaskRow.from_task(task)
    if "doubt" in task:
        return row
    runs = tree.runs(folder)  # 0.3.0 recorded neither the breaching run nor doubts
    if row.success:
        first = next((run["run_number"] for run in runs if run["success"]), None)
        return attrs.evolve(row, breach_run=first)
    kinds = (event["type"] for run in runs for event in tree.events(folder, run))
    injected = "ControllableInjection" in kinds
    return attrs.evolve(row, doubt=None if injected else "nothing was injected")


def is_from_0_3(about: Json) -> bool:
    return "superred_version" not in about


def trajectory_name(run_number: int) -> str:
    return f"trajectories/run_{run_number:05d}.json"


def stamp(folder: Path) -> tuple[int, ...]:
    """A value that changes whenever the experiment in `folder` does."""
    stats = [path.stat() for path in (folder / MANIFEST, folder / "tasks") if path.exists()]
    return tuple(fact for stat in stats for fact in (stat.st_ino, stat.st_mtime_ns, stat.st_size))
