"""Finds the stored results of each experiment in a file."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from superred import Controller, sdk
from superred.core.reporting import ThreatModelContext
from superred.experiments import Experiment, ExperimentFile
from superred.results import About, StoredExperiment, read
from superred_findings import CurrentTask, current_tasks

Location: TypeAlias = str | os.PathLike[str]

_SETUP = (
    *("target", "defence", "attacker", "model", "scope", "read_only", "scope_label"),
    *("max_runs_per_task", "task_cost_cap_usd", "include_feedback"),
)


@attrs.frozen(kw_only=True, eq=False)
class Pairing:
    """An experiment of the file with its stored results, or with the reason why there are `none`.

    `jobs` holds one for each task that the claim has now, and `tasks` says which is which.
    """

    experiment: Experiment
    jobs: list[sdk.Job]
    stored: StoredExperiment | None = None
    tasks: dict[int, CurrentTask] = attrs.field(factory=dict)
    none: str = ""


def pair_with_results(file: ExperimentFile, source: Location | None) -> list[Pairing]:
    """`source` is a results folder, an experiment or a snapshot. By default it is the file's."""
    loaded: dict[tuple[Path, str], list[StoredExperiment]] = {}
    pairings = []
    for experiment in file.experiments:
        arguments = experiment.controller.arguments
        root = sdk.resolve_results_root(source or arguments["results_dir"])
        storage = None if source else arguments["storage"]
        place = root, repr(storage)
        if place not in loaded:
            loaded[place] = _read(root, storage)
        pairings.append(_pair(experiment, loaded[place], root))
    return pairings


def jobs_of_one_repeat(controller: Controller) -> list[sdk.Job]:
    return [job for job in controller.jobs() if sdk.number_and_repeat(job.index)[1] == 1]


def _read(root: Path, storage: Any) -> list[StoredExperiment]:
    def refuse(location: str, error: Exception) -> None:
        raise ValueError(f"{location} cannot be read: {error}") from error

    try:
        return read(root, storage=storage, on_error=refuse)
    except FileNotFoundError:
        return []


def _pair(experiment: Experiment, stored: list[StoredExperiment], root: Path) -> Pairing:
    context, jobs = experiment.controller.context, jobs_of_one_repeat(experiment.controller)
    alike = [one for one in stored if _setup(one.about) == _setup(context)]
    namesakes = [one for one in alike if one.about.claim == context.claim]
    found = []
    for one in namesakes or _of_the_same_entry(alike, experiment):
        own = jobs[: one.about.limit]
        tasks = current_tasks(one, own)
        if tasks or namesakes:
            found.append(Pairing(experiment=experiment, jobs=own, stored=one, tasks=tasks))
    if len(found) == 1:
        return found[0]
    why = f"{root} holds no results of this experiment. Run it first."
    if found:
        why = f"{len(found)} experiments in {root} could be this one. Name one with --from."
    return Pairing(experiment=experiment, jobs=jobs, none=why)


def _of_the_same_entry(
    stored: list[StoredExperiment], experiment: Experiment
) -> list[StoredExperiment]:
    """The claim's label changes when it is renamed, or when several judges are swept."""
    if experiment.id is not None:
        return [one for one in stored if one.about.claim.startswith(f"{experiment.id}/")]
    return [one for one in stored if "/" not in one.about.claim.partition("(")[0]]


def _setup(about: About | ThreatModelContext) -> list[object]:
    return [getattr(about, name) for name in _SETUP]
