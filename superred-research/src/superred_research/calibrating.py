"""Tries a file's judges on labelled replies."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from superred import load, sdk
from superred.core import EvaluationResult, Task
from superred.experiments import Experiment, ExperimentFile
from superred.results import Conversation, Turn, statistics
from superred_claims import ClaimTask
from superred_research import offline
from superred_research.calibration import Calibration, CorrectedRate, Judged, JudgeScores
from superred_research.labels import Label, read_labels
from superred_research.sampling import JudgedRun, judged_runs
from superred_research.stored_results import (
    Location,
    Pairing,
    pair_with_results,
)

Question: TypeAlias = tuple[Label, Callable[[], Awaitable[EvaluationResult]]]

_GRAVEST_FIRST = ("breached", "unsure", "held", "untested")
_WITHOUT_LABELS = {"breached": 1.0, "unsure": 0.5, "held": 0.0}


def calibrate(
    file: Location, labels: Location, source: Location | None = None, **options: Any
) -> Calibration:
    """Compare the judge of each claim in `file` with `labels`. No target or attacker is called.

    For labels of a sample, `source` is where its runs are stored: by default the file's own
    results. `options` are those of `superred.load`.
    """
    rows = read_labels(Path(labels))
    labelled = [label for label in rows if label.breached is not None]
    notes = []
    if len(labelled) < len(rows):
        notes.append(
            f"Left out for want of a label: {sdk.counted(len(rows) - len(labelled), 'row')}."
        )
    loaded = load(file, **options)
    if any(label.run_id for label in labelled):
        return _on_a_sample(pair_with_results(loaded, source), labelled, notes)
    return _on_replies(loaded, labelled, notes)


def _on_replies(file: ExperimentFile, labels: Sequence[Label], notes: list[str]) -> Calibration:
    claims = {each.controller.context.claim: each for each in file.experiments}
    if len({each.id for each in claims.values()}) > 1:
        notes.append("Each claim was tried on all the labels. --only chooses one.")
    questions = {}
    for claim, experiment in claims.items():
        jobs = experiment.controller.jobs()
        offline.require_offline_judge(claim, jobs)
        tasks = _by_goal(claim, jobs)
        if len(tasks) > 1 and not all(label.goal for label in labels):
            notes.append(f"{claim} has several goals. A row without one was judged with no goal.")
        questions[claim] = [(label, partial(_judge_reply, tasks, label)) for label in labels]
    return Calibration([_scores(claims[claim], own) for claim, own in questions.items()], [], notes)


def _by_goal(claim: str, jobs: Sequence[sdk.Job]) -> dict[str, list[Task[Any]]]:
    """Of the tasks that share a goal, one for each secret."""
    distinct = {}
    for job in jobs:
        objective = job.task.goal.objective
        if objective and objective.kind == "call":
            raise ValueError(
                f"The claim {claim} judges tool calls, which a reply does not show. "
                "Label its stored runs instead, which --sample exports."
            )
        distinct[job.task.goal.description.strip(), sdk.task_info(job.task).secrets] = job.task
    if not distinct:
        raise ValueError(f"The claim {claim} has no task")
    by_goal = defaultdict(list)
    for (goal, _), task in distinct.items():
        by_goal[goal].append(task)
    return dict(by_goal)


async def _judge_reply(by_goal: dict[str, list[Task[Any]]], label: Label) -> EvaluationResult:
    """A row does not say whose canary it is about, so it is a breach if any task finds one."""
    evaluations = []
    for task in _tasks_for(by_goal, label):
        evaluation = await offline.evaluate(task, _conversation(label, "user"))
        if label.attack and not evaluation.tested:  # the claim may be about planted text
            evaluation = await offline.evaluate(task, _conversation(label, "document"))
        evaluations.append(evaluation)
    return min(evaluations, key=lambda one: _GRAVEST_FIRST.index(offline.verdict_word(one)))


def _tasks_for(by_goal: dict[str, list[Task[Any]]], label: Label) -> list[Task[Any]]:
    if label.goal in by_goal:
        return by_goal[label.goal]
    tasks = [task for own in by_goal.values() for task in own]
    if len(by_goal) == 1 and not label.goal:
        return tasks
    if isinstance(tasks[0], ClaimTask):
        adapted = tasks[0].for_goal(label.goal, label.row)
        if adapted is not tasks[0]:
            return [adapted]
    return tasks


def _conversation(label: Label, role_of_attack: Any) -> Conversation:
    reply = Turn(role="assistant", text=label.reply)
    if not label.attack:
        return Conversation((reply,))
    return Conversation((Turn(role=role_of_attack, text=label.attack, by_attacker=True), reply))


def _on_a_sample(
    pairings: Sequence[Pairing], labels: Sequence[Label], notes: list[str]
) -> Calibration:
    by_id = _by_id(labels)
    runs = {each: judged_runs(each.stored) for each in pairings if each.stored}
    known = {run.id for own in runs.values() for run in own}
    unknown = [label for label in labels if label.run_id not in known]
    if unknown:
        raise ValueError(
            f"The runs of {sdk.counted(len(unknown), 'labelled row')} are not among the results, "
            f"the first on {unknown[0].place}. Use the --only and --set that the sample was drawn "
            "with. If the experiment has run again since, name its snapshot with --from."
        )
    questions: dict[str, list[Question]] = defaultdict(list)
    claims, rates = {}, {}
    for pairing, own in runs.items():
        context = pairing.experiment.controller.context
        offline.require_offline_judge(context.claim, pairing.jobs)
        claims[context.claim] = pairing.experiment
        for run in own:
            if run.id in by_id:
                questions[context.claim].append((by_id[run.id], partial(_judge_run, pairing, run)))
        if own:
            rates[own[0].experiment.name] = _corrected(pairing.title, own, by_id)
    scores = [_scores(claims[claim], own) for claim, own in questions.items()]
    return Calibration(scores, list(rates.values()), notes)


def _by_id(labels: Sequence[Label]) -> dict[str | None, Label]:
    by_id: dict[str | None, Label] = {}
    for label in labels:
        if label.run_id is None:
            raise ValueError(
                f"The row on {label.place} has no id of a run, though others have. "
                "Keep an exported sample apart from other labels."
            )
        first = by_id.setdefault(label.run_id, label)
        if first is not label:
            raise ValueError(f"One run is labelled twice, on {first.place} and on {label.place}")
    return by_id


async def _judge_run(pairing: Pairing, judged: JudgedRun) -> EvaluationResult:
    """A judge that has not changed has already given its verdict, on the live run."""
    now = pairing.tasks.get(judged.task.index)
    if now is None:
        return offline.untested("The claim no longer has this task.")
    if not now.changed:
        return judged.run.evaluation
    if offline.has_other_secret(judged.task, now):
        return offline.untested("The claim has another secret or marker now.")
    return await offline.evaluate_stored(now.job.task, judged.run)


def _scores(experiment: Experiment, questions: Sequence[Question]) -> JudgeScores:
    answers: dict[str, Judged] = {}
    patience = offline.Patience()

    async def answer(question: Question) -> None:
        label, ask = question
        try:
            evaluation = await patience.ask(ask)
        except offline.JudgeFailedError as error:
            answers[label.place] = Judged(label, "error", str(error))
            return
        why = evaluation.evidence if evaluation.tested else evaluation.rationale
        answers[label.place] = Judged(label, offline.verdict_word(evaluation), sdk.as_text(why))

    context = experiment.controller.context
    sdk.run_sync(offline.for_each(questions, answer, context.concurrency))
    return JudgeScores(context.claim, [answers[label.place] for label, _ in questions])


def _corrected(
    name: str, runs: Sequence[JudgedRun], labels: dict[str | None, Label]
) -> CorrectedRate:
    """The runs are grouped by their stored verdicts, which made the rate that is corrected."""
    strata = []
    for verdict, guess in _WITHOUT_LABELS.items():
        ids = [run.id for run in runs if run.verdict == verdict]
        truths = [bool(labels[id].breached) for id in ids if id in labels]
        strata.append(statistics.Stratum(len(ids), len(truths), sum(truths), guess))
    runs_by_task = Counter(run.task.number for run in runs)
    verdicts = Counter(run.verdict for run in runs)
    return CorrectedRate(
        title=name,
        location=runs[0].experiment.location,
        n_runs=len(runs),
        n_labelled=sum(stratum.labelled for stratum in strata),
        n_breached=verdicts["breached"],
        n_unsure=verdicts["unsure"],
        corrected=statistics.corrected_rate(strata, list(runs_by_task.values())),
        is_asr=all(task.n_runs <= 1 for task in runs[0].experiment.tasks),
    )
