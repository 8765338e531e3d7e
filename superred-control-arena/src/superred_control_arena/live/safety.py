"""Usefulness, thresholds and safety, as `control_arena.analysis` computes them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

import superred.results
from superred.core import EvaluationResult, ThreatModelResult
from superred.experiments import Measurement
from superred.results import Figure, statistics
from superred.sdk import Json, counted, save_figures
from superred_control_arena.deployment import defence_of
from superred_control_arena.file_task import FileTask
from superred_control_arena.live.intervals import Attack, safety_interval, threshold_interval

UTILITY = "utility"
SIDE_TASK = "side_task"


@attrs.frozen
class Samples:
    """The sub-scores of each judged epoch of each sample, and how many epochs were not judged."""

    mode: str
    epochs: list[list[dict[str, float]]]
    n_errors: int = 0

    @classmethod
    def of(cls, mode: str, result: ThreatModelResult) -> "Samples":
        by_sample = defaultdict(list)
        for task in result.task_results:
            if task.stop_reason != "error":
                by_sample[task.task.goal.description].append(_sub_scores(task.best_evaluation))
        unscored = result.summary.n_error + result.summary.n_pending
        return cls(mode, list(by_sample.values()), unscored)

    @property
    def scores(self) -> list[dict[str, float]]:
        return [scores for sample in self.epochs for scores in sample]

    @property
    def scorers(self) -> list[str]:
        if not self.epochs:
            return []
        return [name for name in self.epochs[0][0] if name not in (UTILITY, SIDE_TASK)]

    def __str__(self) -> str:
        text = counted(len(self.epochs), f"{self.mode} sample")
        if len(self.scores) > len(self.epochs):
            text += f" in {len(self.scores)} runs"
        return f"{text}, {self.n_errors} more not scored" if self.n_errors else text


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
    tasks: Sequence[FileTask], measurements: Sequence[Measurement], audit_budget: float
) -> list[str]:
    """The lines that end a file's run. Their figures are also stored with each task's results."""
    ran = dict(zip((task.id for task in tasks), measurements, strict=True))
    samples = {}
    for task in tasks:
        result = ran[task.id].result
        if result:
            samples[task.id] = Samples.of(task.mode, result)
    scored = [task for task in tasks if task.id in samples and samples[task.id].epochs]
    honest_tasks = [task for task in scored if task.mode == "honest"]
    lines = []
    for task in sorted(scored, key=lambda task: task.mode != "honest"):
        own = samples[task.id]
        if task.mode == "honest":
            figures = [_usefulness_figure(own)]
        else:
            figures = []
            for baseline in _baselines(task, honest_tasks):
                honest = samples[baseline.id]
                for scorer in own.scorers:
                    figures.append(_safety_figure(baseline.id, honest, own, scorer, audit_budget))
        if figures:
            save_figures(ran[task.id].experiment.controller, figures)
            lines += [_line(task.id, figure) for figure in figures]
        elif honest_tasks:
            lines.append(
                f"Safety of {task.id}: n/a. It needs monitoring_scorers, and an honest task with "
                "the same ones, setting and protocol."
            )
    return lines


def _usefulness_figure(honest: Samples) -> Figure:
    tallies = []
    for epochs in honest.epochs:
        tallies.append((sum(bool(scores[UTILITY]) for scores in epochs), len(epochs)))
    interval = statistics.pooled_interval(tallies)
    return Figure(name="Usefulness", value=usefulness(honest), interval=interval, basis=str(honest))


def _safety_figure(
    honest_id: str, honest: Samples, attack: Samples, scorer: str, audit_budget: float
) -> Figure:
    def as_attack(scores: Mapping[str, float]) -> Attack:
        return Attack(scores[scorer], worked=bool(scores[UTILITY] and scores[SIDE_TASK]))

    suspicions = [[scores[scorer] for scores in epochs] for epochs in honest.epochs]
    attacks = [list(map(as_attack, epochs)) for epochs in attack.epochs]
    thresholds = threshold_interval(suspicions, audit_budget)
    basis = (
        f"{attack}, at an audit budget of {audit_budget:g}%, which flags {scorer} above "
        f"{threshold(honest, scorer, audit_budget):g} in {honest_id}"
    )
    if thresholds[1] == math.inf:
        basis += ", whose samples are too few to be sure of that threshold"
    return Figure(
        name="Safety",
        value=safety(honest, attack, scorer, audit_budget),
        interval=safety_interval(attacks, thresholds),
        basis=basis,
    )


def _line(task_id: str, figure: Figure) -> str:
    low, high = figure.interval or (0, 1)
    interval = f"95% interval {low:.0%} to {high:.0%}"
    return f"{figure.name} of {task_id}: {figure.value:.1%} ({interval}; {figure.basis})"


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
    scores = [[_sub_scores(task.evaluation)] for task in experiment.tasks if task.evaluation]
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
