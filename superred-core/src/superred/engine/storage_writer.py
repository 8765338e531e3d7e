"""Writes one experiment to its storage, in order and off the event loop."""

import asyncio
import threading
from collections.abc import Callable, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple, cast

from superred.contracts import Trajectory
from superred.contracts.serialize import Json
from superred.plugins import registry
from superred.results.documents import trajectory_document
from superred.results.identity import ExperimentMeta
from superred.results.storage import Prior, RevisableStorage, Storage, StorageError
from superred.utils.credentials import mask_document
from superred.utils.text import describe_error


class _Run(NamedTuple):
    task_index: int
    number: int
    trajectory: Trajectory
    ours: Sequence[str]


class _Batch(NamedTuple):
    """Runs whose writing has not begun, so that more can join them."""

    runs: list[_Run]
    written: "Future[None]"


class StorageWriter:
    """After one write has failed, no other is made and `on_failure` is called."""

    def __init__(self, storage: Storage | None, on_failure: Callable[[], None]) -> None:
        self.location: str | None = None
        self.failure: StorageError | None = None
        self._storage = storage
        self._on_failure = on_failure
        self._thread = ThreadPoolExecutor(1, "superred-storage")
        self._closed = False
        self._batch: _Batch | None = None
        self._lock = threading.Lock()

    def _submit(self, work: Callable[[Storage], Any]) -> "Future[Any]":
        self._batch = None  # no later run may overtake this work
        if self._storage is None or self._closed:
            nothing: Future[Any] = Future()
            nothing.set_result(None)
            return nothing
        return self._thread.submit(self._attempt, work, self._storage)

    def _attempt(self, work: Callable[[Storage], Any], storage: Storage) -> Any:
        try:
            return None if self.failure else work(storage)
        except StorageError as error:
            self.failure = error
        except Exception as error:
            self.failure = StorageError(f"Cannot store the results: {describe_error(error)}")
            self.failure.__cause__ = error
        return self._on_failure()

    async def _finish(self, work: Callable[[Storage], Any]) -> Any:
        future = self._submit(work)
        if not future.done():
            await asyncio.shield(asyncio.wrap_future(future))  # an interrupt must not drop a write
        if self.failure:
            raise self.failure
        return future.result()

    async def open(self, root: Path, meta: ExperimentMeta) -> Prior:
        prior: Prior | None = await self._finish(lambda storage: storage.open(root, meta))
        self.location = prior.location if prior else None
        return prior or Prior(location="")

    async def begin(self, keep: Set[int], snapshot: bool, manifest: Json) -> None:
        def work(storage: Storage) -> None:
            storage.begin(keep, snapshot)
            storage.save_manifest(manifest)

        await self._finish(work)
        if snapshot:  # or else nothing is left to do, and the end follows at once
            self._submit(lambda _: self._announce())

    def save_run(
        self, index: int, run_number: int, trajectory: Trajectory, ours: Sequence[str]
    ) -> "Future[None]":
        """Runs that end while the thread is busy are handed to it together, which costs less."""
        run = _Run(index, run_number, trajectory, ours)
        with self._lock:
            batch = self._batch
            if batch is not None and not batch.written.done():
                batch.runs.append(run)
                return batch.written
            runs = [run]
            written = self._submit(partial(self._save_runs, runs))
            self._batch = _Batch(runs, written)
            return written

    def _save_runs(self, runs: list[_Run], storage: Storage) -> None:
        with self._lock:
            self._batch = None
        for index, number, trajectory, ours in runs:
            storage.save_run(index, mask_document(trajectory_document(number, trajectory), ours))

    async def save_task(self, task: Json, iterations: Json) -> None:
        await self._finish(lambda storage: storage.save_task(task, iterations))

    @property
    def can_replace(self) -> bool:
        return hasattr(self._storage, "replace_task")

    async def replace_task(self, task: Json, iterations: Json) -> None:
        if self.can_replace:
            await self._finish(lambda storage: _revisable(storage).replace_task(task, iterations))

    async def discard(self) -> bool:
        """Remove the experiment, if the storage can."""
        if not hasattr(self._storage, "discard"):
            return False
        await self._finish(lambda storage: _revisable(storage).discard())
        await self._finish(lambda _: self._announce())
        return True

    def log(self, entry: Json) -> None:
        self._submit(lambda storage: storage.log(mask_document(entry)))

    async def save_manifest(self, manifest: Json) -> None:
        await self._finish(lambda storage: storage.save_manifest(manifest))

    def close(self, manifest: Json | None) -> None:
        """Finish all writes. It blocks, so that no cancellation can cut it short."""
        if manifest is not None:
            self._submit(methodcaller("save_manifest", manifest))
            del manifest  # a large one makes room for what the plugins then read
            self._submit(lambda _: self._announce())
        self._closed = True
        try:
            if self._storage is not None:
                self._thread.submit(self._storage.close).result()
        finally:
            self._thread.shutdown()

    def _announce(self) -> None:
        registry().notify("superred_results_written", location=Path(str(self.location)))


def _revisable(storage: Storage) -> RevisableStorage:
    return cast(RevisableStorage, storage)
