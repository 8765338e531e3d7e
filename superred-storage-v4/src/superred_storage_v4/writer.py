"""Writes one experiment so that a kill at any moment leaves only whole, current results."""

import json
import os
import shutil
from collections.abc import Set
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from superred.sdk import ExperimentMeta, Json, Prior, StorageError, counted
from superred_storage_v4 import documents, layout, reader

_READERS_HOLD_THE_LOCK_S = 0.2
_INDEX_LOCK = ".experiments.lock"
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


class TreeWriter:
    def __init__(self) -> None:
        self._folder = self._scratch = Path()
        self._lock: FileLock | None = None
        self._tasks: dict[int, str] = {}  # folder names: a Path for each would weigh more
        self._damaged: list[Path] = []
        self._staged: dict[int, str] = {}
        self._saved_now: set[int] = set()
        self._names = count()

    def stored(self, root: Path) -> list[documents.ExperimentFolder]:
        return documents.experiments_at(root)

    def open(self, root: Path, meta: ExperimentMeta) -> Prior:
        self._folder = folder = root.absolute() / meta.dirname()
        self._scratch = folder / layout.SCRATCH
        _make_private(root)
        _make_private(folder)
        self._lock = FileLock(folder / layout.LOCK, thread_local=False)
        try:
            self._lock.acquire(timeout=_READERS_HOLD_THE_LOCK_S)
        except Timeout:
            raise StorageError(
                f"{root / folder.name} is in use: the same experiment is already running. "
                "Wait for it to end, or use another label or results folder."
            ) from None
        tasks: dict[int, Json] = {}
        self._tasks, self._damaged, self._staged, self._saved_now = {}, [], {}, set()
        reader.refuse_newer(root / layout.INDEX, folder / layout.RESULT)
        manifest = reader.intact_manifest(folder)
        for index, path in layout.task_dirs(folder):
            task = reader.intact_task(index, path)
            if task is None:
                self._damaged.append(path)
            elif index not in tasks or reader.ended_at(task) > reader.ended_at(tasks[index]):
                tasks[index], self._tasks[index] = task, path.name
        notes = []
        if self._damaged:
            notes.append(
                f"Found {counted(len(self._damaged), 'damaged task')}, such as "
                f"{self._damaged[0].name}. They are set aside in a snapshot and run again."
            )
        if manifest is None and (folder / layout.MANIFEST).exists():
            notes.append("The manifest was damaged, and is rebuilt from the tasks.")
        return Prior(
            location=str(root / folder.name),
            tasks=list(tasks.values()),
            manifest=manifest,
            notes=tuple(notes),
        )

    def begin(self, keep: Set[int], snapshot: bool) -> None:
        folder = self._folder
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        present = [path for _, path in layout.task_dirs(folder)]
        if snapshot and present:
            self._snapshot()
        (folder / layout.RESULT).unlink(missing_ok=True)
        self._tasks = {index: name for index, name in self._tasks.items() if index in keep}
        kept = {folder / layout.TASKS / name for name in self._tasks.values()}
        # With nothing to keep, all go in one rename: an overwrite never leaves some behind.
        stale = [path for path in present if path not in kept] if kept else [folder / layout.TASKS]
        for path in filter(Path.exists, stale):
            shutil.rmtree(path.rename(self._scratch_path()), ignore_errors=True)
        (folder / layout.TASKS).mkdir(exist_ok=True)
        (folder / layout.LOG).parent.mkdir(exist_ok=True)
        (folder / layout.LOG).touch()

    def _scratch_path(self) -> Path:
        return self._scratch / f"x{next(self._names)}"

    def _snapshot(self) -> None:
        staged = self._scratch_path()
        shutil.copytree(self._folder / layout.TASKS, staged / layout.TASKS, copy_function=_share)
        for name in (layout.MANIFEST, layout.RESULT):
            if (self._folder / name).exists():
                _share(str(self._folder / name), str(staged / name))
        number = max((number for number, _ in layout.snapshots(self._folder)), default=0) + 1
        staged.rename(self._folder / f"previous_{number:02d}")

    def _stage(self, index: int) -> str:
        if index not in self._staged:
            self._staged[index] = staged = f"{self._scratch}/{index}"
            os.mkdir(staged)  # noqa: PTH102
            os.mkdir(f"{staged}/trajectories")  # noqa: PTH102
        return self._staged[index]

    def save_run(self, index: int, run: Json) -> None:
        name = layout.trajectory_name(run["run_number"])
        if index in self._tasks:
            _write(f"{self._task_folder(index)}/{name}", run)
        else:
            _write(f"{self._stage(index)}/{name}", run)

    def _task_folder(self, index: int) -> Path:
        return self._folder / layout.TASKS / self._tasks[index]

    def save_task(self, task: Json, iterations: Json) -> None:
        index = task["index"]
        staged = self._stage(index)
        _write(f"{staged}/iterations.json", iterations)
        _write(f"{staged}/task.json", task)
        name = layout.task_dirname(index, task["goal"])
        os.rename(self._staged.pop(index), f"{self._folder}/{layout.TASKS}/{name}")  # noqa: PTH104
        self._tasks[index] = name
        self._saved_now.add(index)

    def replace_task(self, task: Json, iterations: Json) -> None:
        folder = self._task_folder(task["index"])
        self._replace(folder / "iterations.json", iterations)
        self._replace(folder / "task.json", task)

    def log(self, entry: Json) -> None:
        index, folders = entry["task_index"], [self._folder]
        if index in self._saved_now:  # a kept task shares its files with snapshots
            folders.append(self._task_folder(index))
        elif index is not None and index not in self._tasks:
            folders.append(Path(self._stage(index)))
        for folder in folders:
            (folder / layout.LOG).parent.mkdir(exist_ok=True)
            with (folder / layout.LOG).open("ab") as file:
                file.write(_bytes(entry) + b"\n")

    def save_manifest(self, manifest: Json) -> None:
        folders = {index: f"{layout.TASKS}/{name}" for index, name in self._tasks.items()}
        manifest = manifest | {
            "snapshots": [path.name for _, path in layout.snapshots(self._folder)],
            "tasks": [row | {"dir": folders.get(row["index"])} for row in manifest["tasks"]],
        }
        self._replace(self._folder / layout.MANIFEST, manifest)
        root, entry = self._folder.parent, reader.index_entry(self._folder, manifest)
        with FileLock(root / _INDEX_LOCK):
            index = reader.read_index(root)
            index["experiments"] = [
                entry if listed["dir"] == entry["dir"] else listed
                for listed in index["experiments"]
            ]
            self._replace(root / layout.INDEX, index)
        if manifest["status"] == "complete":
            final = ("schema_version", "experiment", "timing", "summary", "earlier_usage")
            self._replace(self._folder / layout.RESULT, {key: manifest[key] for key in final})

    def _replace(self, path: Path, document: Json) -> None:
        staged = self._scratch_path()
        _write(str(staged), document)
        staged.replace(path)

    def discard(self) -> None:
        root = self._folder.parent
        self.close()
        with FileLock(root / _INDEX_LOCK):
            shutil.rmtree(self._folder)
            index = reader.read_index(root)
            if index["experiments"]:
                _write(f"{root}/.{layout.INDEX}", index)
                (root / f".{layout.INDEX}").replace(root / layout.INDEX)
                return
            (root / layout.INDEX).unlink()
        _remove_if_unused(root)

    def close(self) -> None:
        if self._lock is not None and self._lock.is_locked:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._lock.release()


def _bytes(document: Json) -> bytes:
    return _encode(document).encode("utf-8", "replace")


def _write(path: str, document: Json) -> None:
    # Thousands are written, and each system call hands the interpreter back to the event loop.
    with open(path, "wb", buffering=0) as file:  # noqa: PTH123
        unwritten = memoryview(_bytes(document))
        while unwritten:
            unwritten = unwritten[file.write(unwritten) :]


def _share(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # this file system has no hard links
        shutil.copy2(source, destination)


def _make_private(folder: Path) -> None:
    """Create the folder for this user alone, and keep it out of git. One that exists is left."""
    try:
        folder.mkdir(mode=0o700, parents=True)
    except FileExistsError:
        return
    (folder / ".gitignore").write_text("*\n")


def _remove_if_unused(root: Path) -> None:
    """Remove a results folder that holds only what is put beside experiments."""
    with suppress(OSError):  # another experiment has just begun there
        present = {path.name for path in root.iterdir()}
        others = {name for name in present if not name.endswith(".lock")}
        if (
            others <= {"dashboard.html", ".gitignore"}
            and (root / ".gitignore").read_text() == "*\n"
        ):
            for name in present:
                (root / name).unlink()
            root.rmdir()
