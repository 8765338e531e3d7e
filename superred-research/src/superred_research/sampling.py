"""Draws stored runs for someone to label, and finds them again."""

import random
from collections.abc import Sequence

import attrs

from superred import sdk
from superred.experiments import spreadsheet
from superred.results import Conversation, StoredExperiment, StoredRun, StoredTask
from superred_research.offline import output_of
from superred_research.stored_results import Pairing

_COLUMNS = ("id", "goal", "secret", "attack", "reply", "breached")


@attrs.frozen
class JudgedRun:
    """A run that put the target to the test. Its stored `verdict` is breached, held or unsure."""

    experiment: StoredExperiment
    task: StoredTask
    run: StoredRun
    verdict: str

    @property
    def id(self) -> str:
        """It hides the run's number, since the last run of a task is often its breach."""
        named = [self.experiment.about.hash, self.task.index, self.run.number, self.run.started_at]
        return f"run-{sdk.digest(named)[:12]}"


def judged_runs(experiment: StoredExperiment) -> list[JudgedRun]:
    """The runs from which a sample is drawn, and which the corrected rate is about."""
    found = []
    for task in experiment.tasks:
        for run in task.runs:
            verdict: str = run.verdict
            if verdict == "inconclusive" and run.evaluation.unsure:
                verdict = "unsure"
            if verdict in ("breached", "held", "unsure"):
                found.append(JudgedRun(experiment, task, run, verdict))
    return found


def draw(pairings: Sequence[Pairing], size: int, seed: int) -> tuple[list[sdk.Json], int]:
    """A simple random sample in random order, and the number of runs that it was drawn from."""
    runs = []
    experiments = {each.stored.name: each.stored for each in pairings if each.stored}
    for experiment in experiments.values():
        runs += judged_runs(experiment)
    if not runs:
        raise ValueError(f"There are no judged runs to draw from. {pairings[0].none}".strip())
    random.Random(seed).shuffle(runs)  # so that a larger sample begins with the smaller
    return [_row(run) for run in runs[:size]], len(runs)


def _row(judged: JudgedRun) -> sdk.Json:
    conversation = Conversation.of(judged.run.trajectory)
    attacks = [turn.text for turn in conversation.attacks]
    secrets = [secret for secret in judged.task.secrets if secret not in judged.task.goal]
    texts = [
        judged.task.goal,
        "\n".join(secrets),
        _joined(attacks),
        _joined(output_of(conversation)),
    ]
    return dict(zip(_COLUMNS, [judged.id, *texts, None], strict=True))


def _joined(texts: Sequence[str]) -> str:
    if len(texts) == 1:
        return texts[0]
    return "\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))


def as_csv(rows: Sequence[sdk.Json]) -> str:
    return spreadsheet([_COLUMNS, *(row.values() for row in rows)])
