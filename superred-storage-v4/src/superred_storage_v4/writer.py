"""Writes one experiment so that a kill at any moment leaves only whole, current results."""

import os
import shutil
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import count
from pathlib import Path
from zlib import crc32

from filelock import FileLock, Timeout

from superred.sdk import ExperimentMeta, Json, Prior, StorageError, counted
from superred_storage_v4 import documents, files, layout, reader, root_index

_READERS_HOLD_THE_LOCK_S = 0.2


class TreeWriter:
    def __init__(self) -> None:
        self._folder = self._scratch = Path()
        self._lock: FileLock | None = None
        self._tasks: dict[int, str] = {}  # folder names: a Path for each would weigh more
        self._checksums: dict[int, int] = {}  # of the runs so far, for each unfinished task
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
        damaged: list[str] = []
        self._tasks, self._checksums, self._staged, self._saved_now = {}, {}, {}, set()
        root_index.refuse_newer(root)
        reader.refuse_newer(folder / layout.RESULT)
        manifest = reader.intact_manifest(folder)
        for index, name in layout.task_names(folder):
            task = reader.intact_task(index, f"{folder}/{layout.TASKS}/{name}")
            if task is None:
                damaged.append(name)
            elif index not in tasks or reader.ended_at(task) > reader.ended_at(tasks[index]):
                tasks[index], self._tasks[index] = task, name
        notes = []
        if damaged:
            notes.append(
                f"Found {counted(len(damaged), 'damaged task')}, such as "
                f"{damaged[0]}. They are set aside in a snapshot and run again."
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
        present = {name for _, name in layout.task_names(folder)}
        if snapshot and present:
            self._snapshot()
        (folder / layout.RESULT).unlink(missing_ok=True)
        self._tasks = {index: name for index, name in self._tasks.items() if index in keep}
        stale = [folder / layout.TASKS / name for name in present - set(self._tasks.values())]
        if not self._tasks:  # all go in one rename, so that an overwrite never leaves some behind
            stale = [folder / layout.TASKS]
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
        folder = self._task_folder(index) if index in self._tasks else self._stage(index)
        content = files.encoded(run)
        files.write_bytes(f"{folder}/{layout.trajectory_name(run['run_number'])}", content)
        self._checksums[index] = crc32(content, self._checksums.get(index, 0))

    def _task_folder(self, index: int) -> Path:
        return self._folder / layout.TASKS / self._tasks[index]

    def save_task(self, task: Json, iterations: Json) -> None:
        index = task["index"]
        staged = self._stage(index)
        for name, content in self._task_files(task, iterations).items():
            files.write_bytes(f"{staged}/{name}", content)
        name = layout.task_dirname(index, task["goal"])
        os.rename(self._staged.pop(index), f"{self._folder}/{layout.TASKS}/{name}")  # noqa: PTH104
        self._tasks[index] = name
        self._saved_now.add(index)

    def replace_task(self, task: Json, iterations: Json) -> None:
        for name, content in self._task_files(task, iterations).items():
            self._replace(self._task_folder(task["index"]) / name, [content])

    def _task_files(self, task: Json, iterations: Json) -> dict[str, bytes]:
        """In the order of writing. The checksum lets a resume check the runs without parsing."""
        runs = files.encoded(iterations)
        checksum = crc32(runs, self._checksums.get(task["index"], 0))
        if task["status"] != "interrupted":
            self._checksums.pop(task["index"], None)
        return {"iterations.json": runs, "task.json": files.encoded(task | {"checksum": checksum})}

    def log(self, entry: Json) -> None:
        index, folders = entry["task_index"], [self._folder]
        if index in self._saved_now:  # a kept task shares its files with snapshots
            folders.append(self._task_folder(index))
        elif index is not None and index not in self._tasks:
            folders.append(Path(self._stage(index)))
        for folder in folders:
            (folder / layout.LOG).parent.mkdir(exist_ok=True)
            with (folder / layout.LOG).open("ab") as file:
                file.write(files.encoded(entry) + b"\n")

    def save_manifest(self, manifest: Json) -> None:
        self._replace(self._folder / layout.MANIFEST, self._manifest_pieces(manifest))
        root_index.update(self._folder, manifest)
        if manifest["status"] == "complete":
            final = ("schema_version", "experiment", "timing", "summary", "earlier_usage")
            result = files.encoded({key: manifest[key] for key in final})
            self._replace(self._folder / layout.RESULT, [result])

    def _manifest_pieces(self, manifest: Json) -> Iterator[bytes]:
        """Its JSON, a row at a time, so that a large one is never in memory twice."""
        head = {key: value for key, value in manifest.items() if key != "tasks"}
        head["snapshots"] = [path.name for _, path in layout.snapshots(self._folder)]
        yield files.encoded(head).removesuffix(b"}") + b', "tasks": ['
        for position, row in enumerate(manifest["tasks"]):
            if position:
                yield b", "
            name = self._tasks.get(row["index"])
            yield files.encoded(row | {"dir": name and f"{layout.TASKS}/{name}"})
        yield b"]}"

    def _replace(self, path: Path, pieces: Iterable[bytes]) -> None:
        staged = self._scratch_path()
        with staged.open("wb") as file:
            file.writelines(pieces)
        staged.replace(path)

    def discard(self) -> None:
        root = self._folder.parent
        self.close()
        with root_index.locked(root):
            shutil.rmtree(self._folder)
            remaining = root_index.current_entries(root)
            if remaining:
                root_index.write(root, remaining)
                return
            (root / layout.INDEX).unlink()
        _remove_if_unused(root)

    def close(self) -> None:
        if self._lock is not None and self._lock.is_locked:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._lock.release()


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
