from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from superred.contracts.serialize import Json
from superred.results import read
from superred.results.identity import ExperimentMeta
from superred.results.storage import Prior, RevisableStorage, Storage, StorageError
from superred.testing.harness import ContractError, Source, factory, require, trial
from superred.testing.stand_ins import EVERY_OUTCOME


class _Spy:
    """Passes all on to a storage, and notes what it was handed."""

    def __init__(self, storage: Storage) -> None:
        self._tasks: dict[int, Json] = {}
        self._storage = storage

    def __getattr__(self, method: str) -> Any:
        own = getattr(self._storage, method)
        return self._replace_task if method == "replace_task" else own

    def open(self, root: Path, meta: ExperimentMeta) -> Prior:
        self.meta = meta
        return self._storage.open(root, meta)

    def save_task(self, task: Json, iterations: Json) -> None:
        self._tasks[task["index"]] = task
        self._storage.save_task(task, iterations)

    def _replace_task(self, task: Json, iterations: Json) -> None:
        self._tasks[task["index"]] = task
        cast(RevisableStorage, self._storage).replace_task(task, iterations)

    @property
    def tasks(self) -> list[Json]:
        return list(self._tasks.values())


def check_storage(storage: Source[Storage]) -> None:
    """It gives back what it was handed, resumes, drops what is not kept, and locks.

    If it has the method `stored`, `superred.results.read` must find what was run.
    """
    create = factory("storage", storage)
    with TemporaryDirectory() as folder:
        root = Path(folder, "results")

        def run(count: int) -> _Spy:
            spy = _Spy(create())
            trial(EVERY_OUTCOME[:count], storage=spy, persist=True, results_dir=root)
            return spy

        first = run(4)
        with _opened(create, root, first.meta) as prior:
            stored = sorted(prior.tasks, key=lambda task: task["index"])
            require(stored == first.tasks, "open must give back each task as it was saved")
            status = (prior.manifest or {}).get("status")
            require(status == "complete", "open must give back the last manifest")
            _check_lock(create, root, first.meta)

        if hasattr(create(), "stored"):
            _check_reading(create(), root, first.tasks)
        again = [task["index"] for task in run(4).tasks]
        require(again == [3], f"Only the failed task 3 should run again, but these did: {again}")
        run(1)
        with _opened(create, root, first.meta) as prior:
            require(prior.tasks == first.tasks[:1], "begin must drop just the tasks not in `keep`")


def _check_reading(storage: Any, root: Path, tasks: list[Json]) -> None:
    found = read(root, storage=storage)
    require(len(found) == 1, "stored must give each experiment once")
    for task, saved in zip(found[0].tasks, tasks, strict=False):
        require(task.status == saved["status"], "tasks must give each task as it was last saved")
        trajectories = [run.trajectory for run in task.runs]
        require(len(trajectories) == saved["n_runs"], "iterations must give all runs of a task")
    require(not found[0].damage, "tasks must give every task that was saved")


def _check_lock(create: Callable[[], Storage], root: Path, meta: ExperimentMeta) -> None:
    with _opened(create, root, replace(meta, claim="another")) as other:
        require(not other.tasks, "Experiments in one root must not share their tasks")
    for _ in range(2):  # a refused storage is closed too, which must not free the lock
        with closing(create()) as rival:
            try:
                rival.open(root, meta)
            except StorageError:
                continue
        raise ContractError("open must raise StorageError while the experiment is locked")


@contextmanager
def _opened(create: Callable[[], Storage], root: Path, meta: ExperimentMeta) -> Iterator[Prior]:
    with closing(create()) as storage:
        try:
            prior = storage.open(root, meta)
        except StorageError as error:
            rule = "A lock must cover one experiment and end at close"
            raise ContractError(f"{rule}, but: {error}") from error
        yield prior
