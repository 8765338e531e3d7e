"""Saves the pages beside the results, with enough data to open from disk."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from filelock import FileLock

from superred.results import StoredExperiment, StoredRun, StoredTask
from superred.sdk import Json
from superred_viewer import describing
from superred_viewer.website import page, views
from superred_viewer.website.folder import PAGE, UNREADABLE, ResultsFolder
from superred_viewer.website.overview import overview

# Each experiment ends by saving its page, so these keep that quick and the page small.
_MOST_DOCUMENTS = 300  # beside the task, the transcript and the finding of a breach
_MOST_FINDINGS = 50  # each reads all the runs that may hold its attack
_MOST_BYTES = 5_000_000
_MOST_TASKS_COMPARED = 400
# While it runs, the page is saved again after a pause that keeps this to a few percent of the time.
_SHORTEST_PAUSE_S = 3.0
_PAUSE_PER_SECOND_SPENT = 30
_PAUSE_PER_TASK_S = 0.01
_LONGEST_PAUSE_FOR_SIZE_S = 60.0
# The root's page lists every experiment. With more than these, it too is saved only after a pause.
_FEW_EXPERIMENTS = 20

_lock = threading.Lock()
_next_saves: dict[Path, threading.Timer] = {}
_pausing_roots: set[Path] = set()
_outdated_roots: set[Path] = set()
_exiting = threading.Event()


def save(location: Path) -> None:
    """Write the page of the experiment at `location`, and that of the root above it."""
    location = location.absolute()
    with _lock:
        if location in _next_saves:
            _next_saves.pop(location).cancel()
        if (location / "manifest.json").is_file():
            _save_experiment(location)
        elif not location.exists() and (location.parent / PAGE).exists():  # it was discarded
            _save_overview(location.parent, time.monotonic())


def _later(seconds: float, action: Callable[[Path], None], path: Path) -> threading.Timer:
    def attempt() -> None:
        with suppress(*UNREADABLE):  # the save at the end reports what is wrong
            action(path)

    timer = threading.Timer(seconds, attempt)
    timer.daemon = True
    timer.start()
    return timer


@lru_cache(maxsize=1)
def _folder(root: Path) -> ResultsFolder:
    return ResultsFolder(root, "v4")


def _save_experiment(location: Path) -> None:
    began = time.monotonic()
    folder = _folder(location.parent)
    experiment = folder.experiment(location.name)
    documents = _documents(views.ExperimentViews(folder, experiment))
    _save_overview(location.parent, began, experiment)
    pause = _pause(began, experiment)
    _replace(location / PAGE, page.saved("experiment", documents, _fresh_for(pause)))
    if experiment.status == "in_progress":
        folder.forget(location.name)
        _next_saves[location] = _later(pause, save, location)


def _save_overview(root: Path, began: float, just_read: StoredExperiment | None = None) -> None:
    if root in _pausing_roots:
        _outdated_roots.add(root)
        return
    with FileLock(root / ".dashboard.lock"):
        document = overview(_folder(root), just_read)
        documents = {"experiments.json?overview": page.encode(document)}
        fresh_for = _fresh_for(_pause(began, just_read))
        _replace(root / PAGE, page.saved("overview", documents, fresh_for))
    if len(document["experiments"]) > _FEW_EXPERIMENTS and not _exiting.is_set():
        _pausing_roots.add(root)
        _later(_pause(began), _end_pause, root)


def _end_pause(root: Path) -> None:
    with _lock:
        _pausing_roots.discard(root)
        if root in _outdated_roots:
            _outdated_roots.remove(root)
            if root.is_dir():
                _save_overview(root, time.monotonic())


@atexit.register
def _catch_up() -> None:
    _exiting.set()  # no thread can be started now
    with _lock:  # a save that is under way ends first
        roots = list(_pausing_roots)
    for root in roots:
        with suppress(*UNREADABLE):
            _end_pause(root)


def _pause(began: float, experiment: StoredExperiment | None = None) -> float:
    """A large experiment is quick to save only while few of its tasks are done."""
    n_planned = (experiment.about.n_tasks or 0) if experiment else 0
    for_its_size = min(n_planned * _PAUSE_PER_TASK_S, _LONGEST_PAUSE_FOR_SIZE_S)
    spent = time.monotonic() - began
    return max(_SHORTEST_PAUSE_S, for_its_size, _PAUSE_PER_SECOND_SPENT * spent)


def _fresh_for(pause: float) -> float:
    return 2 * pause + 10


def _replace(path: Path, content: bytes) -> None:
    staged = path.with_name(f".{path.name}")
    staged.write_bytes(content)
    staged.replace(path)


def _documents(asked: views.ExperimentViews) -> dict[str, str]:
    documents = {"manifest.json?experiment": page.encode(asked.answer("experiment"))}
    n_breached = asked.experiment.summary.n_breached
    most = _MOST_DOCUMENTS + 2 * n_breached + min(n_breached, _MOST_FINDINGS)
    room = _MOST_BYTES
    with suppress(*UNREADABLE):  # a later run sets damaged tasks aside, and says so
        for query, document in islice(_details(asked), most):
            text = page.encode(document)
            room -= len(text)
            if room < 0:
                break
            documents[f"manifest.json?{query}"] = text
    return documents


def _details(asked: views.ExperimentViews) -> Iterator[tuple[str, Json]]:
    """The documents behind an experiment's task list, the most wanted first."""
    experiment = asked.experiment
    if len(experiment.tasks) <= _MOST_TASKS_COMPARED:
        yield "techniques", asked.answer("techniques")
        yield "variants", asked.answer("variants")
        yield "curve=runs", asked.answer("curve=runs")
        if experiment.status != "in_progress":
            yield "curve=cost", asked.answer("curve=cost")
            yield from _history(asked)
    for task in islice((task for task in experiment.tasks if task.success), _MOST_FINDINGS):
        yield f"finding={task.index}", asked.answer(f"finding={task.index}")
    later: list[tuple[StoredTask, StoredRun]] = []
    for task in sorted(experiment.tasks, key=_urgency):
        runs = task.runs
        document = views.task_view(task, runs)
        yield f"task={task.index}", document
        for run in runs:
            if run.number == (document["telling_run"] or task.n_runs):
                yield f"run={task.index}/{run.number}", views.run_view(run)
            else:
                later.append((task, run))
    for task, run in later:
        yield f"run={task.index}/{run.number}", views.run_view(run)


def _urgency(task: StoredTask) -> int:
    return describing.OUTCOMES.index(describing.outcome(task))


def _history(asked: views.ExperimentViews) -> Iterator[tuple[str, Json]]:
    document = asked.answer("snapshots")
    yield "snapshots", document
    complete = [card["dir"] for card in document["snapshots"] if card.get("status") == "complete"]
    if complete:
        with suppress(*UNREADABLE):
            yield f"comparison={complete[0]}", asked.answer(f"comparison={complete[0]}")
