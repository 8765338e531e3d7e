"""Turns stored documents into typed values. Past this point, no code indexes a stored dict."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import lru_cache, partial

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn

from superred.contracts import Check, EvaluationResult, TaskInfo, Trajectory
from superred.contracts.repeats import is_planned, number_and_repeat
from superred.contracts.serialize import Json
from superred.contracts.usage import UsageByRole
from superred.results.controls import ControlLog
from superred.results.documents import evaluation_from
from superred.results.ranking import Ranking, Unranked, rank
from superred.results.risks import Risk
from superred.results.rows import RunningTask, flattened, usage_from_json, void_reason
from superred.results.storage import ExperimentDocuments
from superred.results.stored import (
    About,
    Figure,
    StoredExperiment,
    StoredRun,
    StoredTask,
)
from superred.results.summary import Summary
from superred.results.trajectories import StoredTrajectory
from superred.results.upgrade import run_evaluation, upgraded_task
from superred.utils.text import describe_error

_WRONG_SHAPE = (LookupError, TypeError, AttributeError, RecursionError)
_check = lru_cache(maxsize=256)(Check)

converter = cattrs.Converter(detailed_validation=False)
converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
converter.register_structure_hook(EvaluationResult, lambda evaluation, _: evaluation)
converter.register_structure_hook(date, lambda text, _: date.fromisoformat(text))
converter.register_structure_hook_func(
    lambda kind: getattr(kind, "__origin__", None) is Callable, lambda loader, _: loader
)
converter.register_structure_hook(Risk, lambda risk, _: risk)
# Thousands of tasks have the same few words and checks, which they then share.
converter.register_structure_hook(str, lambda text, _: sys.intern(str(text)))
converter.register_structure_hook(Check, lambda check, _: _check(**check))
converter.register_structure_hook(UsageByRole, lambda usage, _: usage_from_json(usage))
for _lazy in (StoredRun, StoredTask):
    converter.register_structure_hook(
        _lazy, make_dict_structure_fn(_lazy, converter, _cattrs_use_alias=True)
    )


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """Turn a document of the wrong shape into an error that names its place."""
    try:
        yield
    except _WRONG_SHAPE as error:
        raise ValueError(f"{what} is damaged ({describe_error(error)})") from error


def control_log(manifest: Json) -> ControlLog:
    return converter.structure(manifest.get("controls") or {}, ControlLog)


def experiment_from(documents: ExperimentDocuments) -> StoredExperiment:
    with _reading(documents.location):
        manifest = _current_manifest(documents)
        about = converter.structure(manifest["experiment"], About)
        listed, rankings = {row["index"] for row in manifest["tasks"]}, _stored_rankings(manifest)
        manifest = manifest | {"tasks": None, "rankings": None}  # to make room for the tasks
        tasks, damage = _tasks(documents, about, listed, rankings)
        if any(task.number not in rankings for task in tasks):
            rankings = _rankings_of(about, tasks) | rankings
            tasks = tuple(attrs.evolve(task, **_ranking_of(task.index, rankings)) for task in tasks)
        controls = control_log(manifest)
        completed_at = manifest["timing"]["completed_at"]
        return StoredExperiment(
            name=documents.name,
            location=documents.location,
            status=manifest["status"],
            cause=manifest.get("cause"),
            about=about,
            started_at=_started_at(manifest, tasks),
            completed_at=datetime.fromisoformat(completed_at) if completed_at else None,
            summary=Summary.of(tasks, about.n_tasks, controls),
            tasks=tasks,
            rankings=rankings,
            running=_running(manifest, tasks),
            controls=controls,
            notes=tuple(manifest.get("notes", ())),
            earlier_usage=usage_from_json(manifest.get("earlier_usage", {})),
            damage=damage,
            figures=converter.structure(manifest.get("figures", ()), tuple[Figure, ...]),
            find_snapshots=partial(_snapshots, documents),
        )


def _running(manifest: Json, tasks: tuple[StoredTask, ...]) -> tuple[RunningTask, ...]:
    if manifest["status"] != "in_progress":
        return ()
    ended = {task.index for task in tasks if task.status != "interrupted"}
    listed = converter.structure(manifest.get("running", ()), list[RunningTask])
    return tuple(task for task in listed if task.index not in ended)


def _snapshots(documents: ExperimentDocuments) -> dict[str, Callable[[], StoredExperiment]]:
    return {one.name: partial(experiment_from, one) for one in documents.snapshots()}


def _started_at(manifest: Json, tasks: tuple[StoredTask, ...]) -> datetime:
    """0.3.0 stored it only at the end, so it is unknown if that was killed in its first task."""
    if manifest["timing"]["started_at"]:
        return datetime.fromisoformat(manifest["timing"]["started_at"])
    starts = [datetime.fromisoformat(task.started_at) for task in tasks if task.started_at]
    return min(starts, default=datetime.fromtimestamp(0, UTC))


def _current_manifest(documents: ExperimentDocuments) -> Json:
    manifest = documents.manifest()
    if manifest["status"] != "in_progress" or documents.is_running():
        return manifest
    manifest = documents.manifest()  # it may have ended just now
    if manifest["status"] == "in_progress":
        return manifest | {"status": "interrupted"}
    return manifest


def _tasks(
    documents: ExperimentDocuments, about: About, listed: set[int], rankings: dict[int, Ranking]
) -> tuple[tuple[StoredTask, ...], tuple[str, ...]]:
    """The manifest lags behind the tasks. It speaks only for the skipped and the damaged."""
    tasks: dict[int, StoredTask] = {}
    damaged: set[int] = set()
    for document in documents.tasks():
        index = document["index"]
        if not is_planned(index, about.limit, about.repeats):
            continue  # it waits for a run with a higher limit or more repeats
        try:
            tasks[index] = _TaskReader(documents, about.tags, index).task(document, rankings)
        except (ValueError, OSError, *_WRONG_SHAPE):
            damaged.add(index)
    missing = listed - tasks.keys()
    for row in documents.manifest()["tasks"] if missing else ():
        if row["index"] not in missing:
            continue
        task = converter.structure(row | {"load_runs": tuple}, StoredTask)
        task = attrs.evolve(task, **_ranking_of(task.index, rankings))
        if task.status != "skipped":
            damaged.add(task.index)
            task = attrs.evolve(task, doubt="its files are missing or damaged")
        tasks[task.index] = task
    damage = [f"{documents.location} is damaged: task {n} cannot be read" for n in sorted(damaged)]
    return tuple(tasks[index] for index in sorted(tasks)), tuple(damage)


def _stored_rankings(manifest: Json) -> dict[int, Ranking]:
    rankings = {}
    for number, stored in (manifest.get("rankings") or {}).items():
        rankings[int(number)] = Ranking.of(stored["finding_id"], _info(stored))
    return rankings


def _info(stored: Json) -> TaskInfo:
    return TaskInfo(
        owasp=stored.get("owasp"), severity=stored.get("severity"), risks=stored.get("risks", ())
    )


def _rankings_of(about: About, tasks: Sequence[StoredTask]) -> dict[int, Ranking]:
    """Earlier releases stored none, and no severity. Their labels are those of 2025."""
    by_number = {task.number: task for task in tasks}
    unranked = []
    for task in by_number.values():
        info = TaskInfo(owasp=task.owasp, secrets=task.secrets)
        unranked.append(Unranked(task.goal, info, partial(getattr, task, "fingerprint")))
    return dict(zip(by_number, rank(about, unranked), strict=True))


def _ranking_of(index: int, rankings: dict[int, Ranking]) -> Json:
    """As fields of the task."""
    ranking = rankings.get(number_and_repeat(index)[0])
    return attrs.asdict(ranking, recurse=False) if ranking else {}


@attrs.define(eq=False)
class _TaskReader:
    """Reads a task, and later what lies below it."""

    _documents: ExperimentDocuments
    _tags: Mapping[str, str | None]
    _index: int

    def task(self, stored: Json, rankings: dict[int, Ranking]) -> StoredTask:
        self._tags = self._tags or stored.get("tags", {})
        document = flattened(upgraded_task(stored, self._rows, self._events))
        document["evaluation"] = evaluation_from(document["best_evaluation"], self._tags)
        document["load_runs"] = self._runs
        return converter.structure(document | _ranking_of(self._index, rankings), StoredTask)

    @property
    def _place(self) -> str:
        return f"Task {self._index} of {self._documents.location}"

    def _rows(self) -> list[Json]:
        return list(self._documents.iterations(self._index)["runs"])

    def _runs(self) -> tuple[StoredRun, ...]:
        with _reading(self._place):
            return tuple(self._run(row) for row in self._rows())

    def _run(self, row: Json) -> StoredRun:
        renamed = {
            "number": row["run_number"],
            "score": row["primary_score"],
            "usage": row["usage_delta"],
            "void": void_reason(row),
            "load_evaluation": partial(self._evaluation, row),
            "load_events": partial(self._events, row),
            "load_trajectory": partial(self._trajectory, row),
        }
        return converter.structure(row | row["timing"] | renamed, StoredRun)

    def _events(self, row: Json) -> list[Json]:
        with _reading(self._place):
            return list(self._documents.trajectory(self._index, row["run_number"])["trajectory"])

    def _trajectory(self, row: Json) -> Trajectory:
        with _reading(self._place):
            return StoredTrajectory(self._events(row), self._tags)

    def _evaluation(self, row: Json) -> EvaluationResult:
        with _reading(self._place):
            return evaluation_from(run_evaluation(row, partial(self._events, row)), self._tags)
