"""Finds the stored results of each experiment in a file."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from superred import sdk
from superred.core.reporting import ThreatModelContext
from superred.experiments import Experiment, ExperimentFile
from superred.results import About, StoredExperiment, read
from superred_findings import CurrentTask, current_tasks
from superred_research.wording import title

Location: TypeAlias = str | os.PathLike[str]

_LABELS = ("target", "defence", "attacker", "model", "scope", "scope_label")
_OPTIONS = ("read_only", "max_runs_per_task", "task_cost_cap_usd", "include_feedback", "seed")


@attrs.frozen(kw_only=True, eq=False)
class Pairing:
    """An experiment of the file with its stored results, or with the reason why there are `none`.

    `jobs` holds one for each task that the claim has now, and `tasks` says which is which.
    """

    experiment: Experiment
    title: str
    jobs: list[sdk.Job]
    stored: StoredExperiment | None = None
    tasks: dict[int, CurrentTask] = attrs.field(factory=dict)
    none: str = ""


def pair_with_results(file: ExperimentFile, source: Location | None) -> list[Pairing]:
    """`source` is a results folder, an experiment or a snapshot. By default it is the file's."""
    loaded: dict[tuple[Path, str], list[StoredExperiment]] = {}
    options = _options_that_differ(file)
    pairings = []
    for experiment in file.experiments:
        arguments = experiment.controller.arguments
        root = sdk.resolve_results_root(source or arguments["results_dir"])
        storage = None if source else arguments["storage"]
        place = root, repr(storage)
        if place not in loaded:
            loaded[place] = _read(root, storage)
        unpaired = Pairing(
            experiment=experiment,
            title=title(experiment.controller.context, options),
            jobs=experiment.controller.jobs(),
        )
        pairings.append(_paired(unpaired, loaded[place], root))
    for (root, _), stored in loaded.items():
        if source and stored and Path(stored[0].location).resolve() == root.resolve():
            return _for_one_experiment(pairings, stored[0])
    return pairings


def _options_that_differ(file: ExperimentFile) -> list[str]:
    """Among experiments whose titles would otherwise be the same."""
    alike = defaultdict(list)
    for controller in file.controllers:
        alike[title(controller.context)].append(controller.context)
    differing = []
    for name in _OPTIONS:
        if any(len({getattr(one, name) for one in own}) > 1 for own in alike.values()):
            differing.append(name)
    return differing


def _read(root: Path, storage: Any) -> list[StoredExperiment]:
    def refuse(location: str, error: Exception) -> None:
        raise ValueError(f"{location} cannot be read: {error}") from error

    try:
        return read(root, storage=storage, on_error=refuse)
    except FileNotFoundError:
        return []


def _paired(pairing: Pairing, stored: list[StoredExperiment], root: Path) -> Pairing:
    context = pairing.experiment.controller.context
    alike = [one for one in stored if _setup(one.about) == _setup(context)]
    found = [_with(pairing, one) for one in alike if one.about.claim == context.claim]
    if not found:
        found = [_with(pairing, one) for one in _of_the_same_entry(alike, pairing.experiment)]
        found = [one for one in found if _shares_a_goal(one)]
    if len(found) == 1:
        return found[0]
    why = (
        f"{root} holds no results of this experiment. Run it first, or name its folder with --from."
    )
    if found:
        why = f"{len(found)} experiments in {root} could be this one. Name one with --from."
    return attrs.evolve(pairing, none=why)


def _for_one_experiment(pairings: list[Pairing], stored: StoredExperiment) -> list[Pairing]:
    """An experiment that is named by its folder may come from a program, with other labels."""
    matching = [pairing for pairing in pairings if pairing.stored]
    if matching:
        return matching
    by_claim = {}
    for pairing in pairings:
        paired = attrs.evolve(_with(pairing, stored), title=title(stored.about))
        if _shares_a_goal(paired):
            by_claim[pairing.experiment.controller.context.claim] = paired
    if not by_claim:
        raise ValueError(f"No claim of the file has any of the goals of {stored.location}")
    return list(by_claim.values())


def _with(pairing: Pairing, stored: StoredExperiment) -> Pairing:
    jobs = pairing.jobs[: stored.about.limit]
    return attrs.evolve(pairing, jobs=jobs, stored=stored, tasks=current_tasks(stored, jobs))


def _shares_a_goal(pairing: Pairing) -> bool:
    return any("goal" not in task.changed for task in pairing.tasks.values())


def _of_the_same_entry(
    stored: list[StoredExperiment], experiment: Experiment
) -> list[StoredExperiment]:
    """The claim's label changes when it is renamed, or when several judges are swept."""
    if experiment.id is not None:
        return [one for one in stored if one.about.claim.startswith(f"{experiment.id}/")]
    return [one for one in stored if "/" not in one.about.claim.partition("(")[0]]


def _setup(about: About | ThreatModelContext) -> list[object]:
    return [getattr(about, name) for name in (*_LABELS, *_OPTIONS)]
