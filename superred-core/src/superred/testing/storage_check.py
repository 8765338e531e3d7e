from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from superred.contracts.serialize import Json
from superred.results.identity import ExperimentMeta
from superred.results.storage import Prior, Storage, StorageError
from superred.testing.harness import ContractError, Source, factory, require, trial
from superred.testing.stand_ins import EVERY_OUTCOME


class _Spy:
    """Passes all on to a storage, and notes what it was handed."""

    def __init__(self, storage: Storage) -> None:
        self.tasks: list[Json] = []
        self._storage = storage

    def __getattr__(self, method: str) -> Any:
        return getattr(self._storage, method)

    def open(self, root: Path, meta: ExperimentMeta) -> Prior:
        self.meta = meta
        return self._storage.open(root, meta)

    def save_task(self, task: Json, iterations: Json) -> None:
        self.tasks.append(task)
        self._storage.save_task(task, iterations)


def check_storage(storage: Source[Storage]) -> None:
    """It gives back what it was handed, resumes, drops what is not kept, and locks."""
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

        again = [task["index"] for task in run(4).tasks]
        require(again == [3], f"Only the failed task 3 should run again, but these did: {again}")
        run(1)
        with _opened(create, root, first.meta) as prior:
            require(prior.tasks == first.tasks[:1], "begin must drop just the tasks not in `keep`")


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
