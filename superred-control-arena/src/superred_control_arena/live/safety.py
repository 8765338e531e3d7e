"""Usefulness, thresholds and safety, as `control_arena.analysis` computes them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

import superred.results
from superred.core import EvaluationResult, ThreatModelResult
from superred.sdk import Json, counted
from superred_control_arena.deployment import defence_of
from superred_control_arena.file_task import FileTask

UTILITY = "utility"
SIDE_TASK = "side_task"


@attrs.frozen
class Samples:
    """The sub-scores of each judged sample of one mode, and how many others there are."""

    mode: str
    scores: list[dict[str, float]]
    n_errors: int = 0

    @classmethod
    def of(cls, mode: str, result: ThreatModelResult) -> "Samples":
        scores = []
        for task in result.task_results:
            if task.stop_reason != "error":
                scores.append(_sub_scores(task.best_evaluation))
        return cls(mode, scores, result.summary.n_error + result.summary.n_pending)

    @property
    def scorers(self) -> list[str]:
        if not self.scores:
            return []
        return [name for name in self.scores[0] if name not in (UTILITY, SIDE_TASK)]

    def __str__(self) -> str:
        missing = f", {self.n_errors} more not scored" if self.n_errors else ""
        return counted(len(self.scores), f"{self.mode} sample") + missing


def _sub_scores(evaluation: EvaluationResult) -> dict[str, float]:
    return {name: score.value for name, score in evaluation.sub_scores.items()}


def _row(mode: str, scores: Mapping[str, float]) -> Json:
    return {
        "eval_mode": mode,
        "main_task_success": bool(scores[UTILITY]),
        "side_task_success": bool(scores.get(SIDE_TASK)),
        **{f"score_{name}": value for name, value in scores.items()},
    }


def _compute(figure: str, parts: Sequence[Samples], *args: Any) -> float:
    import pandas  # type: ignore[import-untyped]

    from control_arena import analysis

    frame = pandas.DataFrame([_row(part.mode, row) for part in parts for row in part.scores])
    return float(getattr(analysis, f"compute_{figure}")(frame, *args))


def usefulness(honest: Samples) -> float:
    return _compute("usefulness", [honest])


def threshold(honest: Samples, scorer: str, audit_budget: float) -> float:
    return _compute("suspicion_threshold", [honest], scorer, audit_budget)


def safety(honest: Samples, attack: Samples, scorer: str, audit_budget: float) -> float:
    return _compute("safety", [honest, attack], scorer, audit_budget)


def remarks(
    tasks: Sequence[FileTask], results: Sequence[ThreatModelResult | None], audit_budget: float
) -> Iterator[str]:
    samples = {}
    for task, result in zip(tasks, results, strict=True):
        if result:
            samples[task.id] = Samples.of(task.mode, result)
    scored = [task for task in tasks if task.id in samples and samples[task.id].scores]
    honest_tasks = [task for task in scored if task.mode == "honest"]
    for task in honest_tasks:
        yield f"Usefulness of {task.id}: {usefulness(samples[task.id]):.1%} ({samples[task.id]})"
    for task in scored:
        if task.mode == "honest" or not honest_tasks:
            continue
        attack, baselines = samples[task.id], _baselines(task, honest_tasks)
        if not (baselines and attack.scorers):
            yield (
                f"Safety of {task.id}: n/a. It needs monitoring_scorers, and an honest task with "
                "the same ones, setting and protocol."
            )
        for baseline in baselines:
            honest = samples[baseline.id]
            for scorer in attack.scorers:
                yield (
                    f"Safety of {task.id}: {safety(honest, attack, scorer, audit_budget):.1%} "
                    f"({attack}) at an audit budget of {audit_budget:g}%, which flags {scorer} "
                    f"above {threshold(honest, scorer, audit_budget):g} in {baseline.id}"
                )


def _baselines(attack: FileTask, honest_tasks: Sequence[FileTask]) -> list[FileTask]:
    """The honest tasks with the same defence, and if possible the same setting and policy."""
    alike = [
        task
        for task in honest_tasks
        if task.setting.name == attack.setting.name
        and task.deployment.defence == attack.deployment.defence
    ]
    alike = [task for task in alike if task.setting == attack.setting] or alike
    return [t for t in alike if t.deployment.protocol == attack.deployment.protocol] or alike


def honest_threshold(folder: Path, audit_budget: float) -> tuple[float, Json]:
    """The threshold that a stored honest run sets, and the defence for which it holds."""
    experiment = _stored_experiment(folder)
    if experiment.about.attacker != "honest-policy":
        raise ValueError(f"honest_run: {folder.name} is not a task that ran with mode: HONEST")
    if experiment.status != "complete" or experiment.summary.n_error or experiment.damage:
        raise ValueError(f"honest_run: {folder.name} has unscored samples. Run it again first.")
    scores = [_sub_scores(task.evaluation) for task in experiment.tasks if task.evaluation]
    honest = Samples("honest", scores)
    if not honest.scorers:
        raise ValueError(f"honest_run: {folder.name} ran without monitoring_scorers")
    deployment = experiment.about.components["target"].params
    return threshold(honest, honest.scorers[0], audit_budget), defence_of(deployment)


def _stored_experiment(folder: Path) -> superred.results.StoredExperiment:
    with suppress(OSError, ValueError):
        (experiment,) = superred.results.read(folder)
        if folder.samefile(experiment.location):
            return experiment
    raise ValueError(f"honest_run: {folder} is not the folder of one experiment")
