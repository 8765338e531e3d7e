"""What a storage backend does. It is handed JSON documents and decides only where they live."""

import os
from collections.abc import Iterable, Sequence, Set
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

import attrs

from superred.contracts.serialize import Json
from superred.results.identity import ExperimentMeta

DEFAULT_RESULTS_ROOT = "superred-results"


def resolve_results_root(results_dir: str | os.PathLike[str] | None = None) -> Path:
    """`results_dir`, else $SUPERRED_RESULTS_DIR, else ./superred-results."""
    if results_dir is None:
        results_dir = os.environ.get("SUPERRED_RESULTS_DIR") or DEFAULT_RESULTS_ROOT
    return Path(results_dir)


current_location: ContextVar[str | None] = ContextVar("superred_location", default=None)


def results_location() -> Path | None:
    """Where the running task's experiment is stored, for files that belong beside its results.

    It is None without a storage, and on a remote worker.
    """
    return Path(location) if (location := current_location.get()) else None


class StorageError(RuntimeError):
    """Results cannot be opened or written. Nothing more is spent."""


@attrs.frozen(kw_only=True)
class Prior:
    """What a storage holds of an experiment. `notes` tell the user of anything damaged."""

    location: str
    tasks: list[Json] = attrs.field(factory=list)
    manifest: Json | None = None
    notes: tuple[str, ...] = ()


class Storage(Protocol):
    """Stores one experiment. All calls come from one thread, which is not the event loop's.

    It may also have the methods of `ReadableStorage` and `RevisableStorage`.
    """

    def open(self, root: Path, meta: ExperimentMeta) -> Prior:
        """Lock the experiment, or raise `StorageError`, and read its intact tasks."""

    def begin(self, keep: Set[int], snapshot: bool) -> None:
        """Drop each task whose index is not in `keep`. With `snapshot`, preserve all first."""

    def save_run(self, index: int, run: Json) -> None:
        """Store a trajectory. It belongs to the results only once its task is saved."""

    def save_task(self, task: Json, iterations: Json) -> None:
        """Store a task whole or not at all."""

    def log(self, entry: Json) -> None:
        """Append a diagnostic."""

    def save_manifest(self, manifest: Json) -> None:
        """Replace the manifest. The status `complete` marks the experiment as finished."""

    def close(self) -> None:
        """Release the lock."""


class RevisableStorage(Protocol):
    """What a storage may add, so that what it holds is right at every moment."""

    def replace_task(self, task: Json, iterations: Json) -> None:
        """Store a task in place of the one with its index, which `save_task` stored.

        A task is saved at its first breach, so that no crash loses that, and a long one every few
        seconds. More runs may follow.
        """

    def discard(self) -> None:
        """Remove the experiment, which was new and tested nothing. `close` follows."""


class ExperimentDocuments(Protocol):
    """One stored experiment or snapshot, to be read from any thread."""

    @property
    def name(self) -> str:
        """`meta.dirname()`, or a snapshot's own name."""

    @property
    def location(self) -> str:
        """Where it is, as `open` named the place."""

    def manifest(self) -> Json:
        """The last that was saved."""

    def tasks(self) -> Iterable[Json]:
        """In any order. Of a damaged one, just its `index`."""

    def iterations(self, index: int) -> Json:
        """What was saved with the task."""

    def trajectory(self, index: int, run_number: int) -> Json:
        """What `save_run` was given."""

    def is_running(self) -> bool:
        """Whether a process holds the experiment's lock."""

    def snapshots(self) -> "Sequence[ExperimentDocuments]":
        """The newest first."""


class ReadableStorage(Protocol):
    """What a storage adds so that `superred.results.read`, and so reports, work on it."""

    def stored(self, root: Path) -> Sequence[ExperimentDocuments]:
        """The experiments at `root`, or none. It needs no `open`, and writes nothing."""
