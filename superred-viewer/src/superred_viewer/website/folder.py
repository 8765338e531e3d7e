"""The experiments in a results folder. Each is read again only when it has changed."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import attrs

from superred.results import StoredExperiment, read
from superred.sdk import StorageError

T = TypeVar("T")

PAGE = "dashboard.html"
UNREADABLE = (OSError, ValueError, StorageError)
_FRESH_S = 0.5  # a process dies without changing a file, so what is in progress is read again


@attrs.frozen
class Unreadable:
    name: str
    problem: str


@attrs.frozen
class _Reading:
    stamp: object
    found: list[StoredExperiment | Unreadable]
    at: float = attrs.field(factory=time.monotonic)

    def still_holds(self, stamp: object) -> bool:
        if time.monotonic() - self.at > _FRESH_S:
            for one in self.found:
                if isinstance(one, StoredExperiment) and one.status == "in_progress":
                    return False
        return stamp == self.stamp


class ResultsFolder:
    """`root` is a results folder, an experiment, or a snapshot. It need not exist yet."""

    def __init__(self, root: Path, storage: str | None = None) -> None:
        self.root = root.resolve()
        self._storage = storage
        self._readings: dict[Path, _Reading] = {}
        self._snapshots: dict[object, StoredExperiment] = {}
        self._made: dict[object, tuple[StoredExperiment, Any]] = {}
        self._lock = threading.Lock()

    @property
    def is_one_experiment(self) -> bool:
        return (self.root / "manifest.json").exists() or any(self.root.glob("tasks/[0-9]*__*"))

    def inside(self, path: Path) -> Path:
        """`path`, unless it or a link on its way leads out of the folder."""
        if not path.resolve().is_relative_to(self.root):
            raise PermissionError(f"{path} leads out of the results folder")
        return path

    def experiments(
        self, just_read: StoredExperiment | None = None
    ) -> list[StoredExperiment | Unreadable]:
        """`just_read` is taken as it is, even if it has moved on since."""
        found: list[StoredExperiment | Unreadable] = []
        for place in self._places():
            found += [just_read] if just_read and just_read.name == place.name else self._at(place)
        return found

    def experiment(self, name: str | None = None) -> StoredExperiment:
        """The one with this name or, without one, that which the root is."""
        if name is None:
            candidates = self._at(self.root) if self.is_one_experiment else []
        elif self._is_a_place(name):
            candidates = self._at(self.inside(self.root / name))
        else:
            candidates = [one for one in self.experiments() if one.name == name]
        if not candidates:
            raise FileNotFoundError(f"There is no experiment {name or self.root}")
        if isinstance(candidates[0], Unreadable):
            raise ValueError(candidates[0].problem)
        return candidates[0]

    def snapshot(self, experiment: StoredExperiment, name: str) -> StoredExperiment:
        """Snapshots change only when their experiment is run again."""
        key = (experiment.name, experiment.started_at, name)
        if key not in self._snapshots:
            self._snapshots[key] = experiment.snapshot(name)
        return self._snapshots[key]

    def remembered(self, make: Callable[[StoredExperiment], T], experiment: StoredExperiment) -> T:
        """What `make` gives. It is called again only once the experiment has been read again."""
        key = (make, experiment.name)
        if key not in self._made or self._made[key][0] is not experiment:
            self._made[key] = experiment, make(experiment)
        made: T = self._made[key][1]
        return made

    @property
    def _is_read_whole(self) -> bool:
        return self._storage not in (None, "v4") or self.is_one_experiment or self.root.is_file()

    def _places(self) -> list[Path]:
        """What can be read on its own, so that one running experiment does not renew them all."""
        return [self.root] if self._is_read_whole else sorted(self.root.glob("[!.]*"))

    def _is_a_place(self, name: str) -> bool:
        if self._is_read_whole or name.startswith(".") or not self.root.is_dir():
            return False
        return name in os.listdir(self.root)  # noqa: PTH208 - a Path for each would be slow

    def _at(self, place: Path) -> list[StoredExperiment | Unreadable]:
        with self._lock:
            stamp = _stamp(place)
            if place in self._readings and not self._readings[place].still_holds(stamp):
                del self._readings[place]  # first, so that a large one is not in memory twice
            if place not in self._readings:
                self._readings[place] = _Reading(stamp, self._read(place))
            return self._readings[place].found

    def forget(self, name: str) -> None:
        with self._lock:
            self._readings.pop(self.root / name, None)

    def _read(self, place: Path) -> list[StoredExperiment | Unreadable]:
        found: dict[tuple[str, str], StoredExperiment | Unreadable] = {}

        def note(location: str, error: Exception) -> None:
            name = Path(location).name
            found[location, name] = Unreadable(name, str(error))

        try:
            for experiment in read(self.inside(place), storage=self._storage, on_error=note):
                found[experiment.location, experiment.name] = experiment
        except FileNotFoundError:
            return []
        except PermissionError as error:
            return [Unreadable(place.name, str(error))] if place.is_dir() else []
        # A results folder that lies inside this one is no part of it.
        whole = place == self.root
        return [one for (location, _), one in found.items() if whole or Path(location) == place]


def _stamp(place: Path) -> object:
    """A value that changes whenever the file, or what is directly in the folder, does."""
    try:
        paths = sorted(place.glob("[!.]*")) if place.is_dir() else [place]
        stats = [os.lstat(path) for path in paths if path.name != PAGE]
    except OSError:  # it is being changed
        return object()
    return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]
