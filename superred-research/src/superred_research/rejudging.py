"""Judges stored runs with the claims that a file has now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import attrs

from superred import load, sdk
from superred.core import EvaluationResult, RunResult
from superred.experiments import Gate, Verdict
from superred.results import (
    Conversation,
    RankedExperiment,
    Ranking,
    StoredExperiment,
    StoredRun,
    StoredTask,
    Summary,
)
from superred_claims import Attack
from superred_findings import CurrentTask
from superred_research import offline
from superred_research.rejudged import Disagreement, RejudgedExperiment, Rejudgement
from superred_research.stored_results import Location, Pairing, pair_with_results

STOPPED_EARLY = "the attack stopped at a success that no longer stands"
OTHER_SECRET = "its runs were made with another secret or marker than the claim has now"
OTHER_GOAL = "its runs were made for another goal than the claim has now"

_SETUP_OF_A_TASK = frozenset({"system_prompt", "user_message", "documents"})
_REMEMBERED_ATTACKS = 1000


def rejudge(file: Location, source: Location | None = None, **options: Any) -> Rejudgement:
    """Judge the stored runs of `file` again. No target or attacker is called, and nothing stored.

    `source` is a results folder, an experiment or a snapshot: by default the file's own results.
    `options` are those of `superred.load`.
    """
    loaded = load(file, **options)
    pairings = pair_with_results(loaded, source)
    for pairing in pairings:
        offline.require_offline_judge(pairing.experiment.controller.context.claim, pairing.jobs)
    tasks = {pairing: _tasks_to_judge(pairing) for pairing in pairings}
    sdk.run_sync(_judge(tasks))
    gate = loaded.gate or Gate()
    return Rejudgement([_concluded(pairing, own, gate) for pairing, own in tasks.items()], gate)


@attrs.define(eq=False)
class _Task:
    """A stored task while its runs are judged. `evaluations` are the new ones, by run."""

    stored: StoredTask
    now: CurrentTask
    runs: Sequence[StoredRun]
    patience: offline.Patience
    evaluations: dict[int, EvaluationResult] = attrs.field(factory=dict)
    checks: Sequence[sdk.Check] = ()
    failure: str | None = None


def _tasks_to_judge(pairing: Pairing) -> list[_Task]:
    tasks, patience = [], offline.Patience()
    for stored in pairing.stored.tasks if pairing.stored else ():
        now = pairing.tasks.get(stored.index)
        if now:
            runs = () if offline.has_other_secret(stored, now) else stored.runs
            tasks.append(_Task(stored, now, runs, patience))
    return tasks


async def _judge(tasks: dict[Pairing, list[_Task]]) -> None:
    by_target: dict[object, list[_Task]] = defaultdict(list)
    at_once = 1
    for pairing, own in tasks.items():
        context = pairing.experiment.controller.context
        by_target[context.target, context.defence] += own
        at_once = max(at_once, context.concurrency)
    for own in by_target.values():
        await offline.for_each(own, _prove_judge, at_once)
        await offline.for_each(_in_order(own), lambda item: _judge_run(*item), at_once)


async def _prove_judge(task: _Task) -> None:
    if task.now.changed and task.runs:
        try:
            task.checks = await task.patience.ask(partial(offline.judge_checks, task.now.job.task))
        except offline.JudgeFailedError as error:
            task.failure = str(error)


async def _judge_run(task: _Task, run: StoredRun, earlier: tuple[str, ...]) -> None:
    """A run that broke off can show a breach, but no hold."""
    is_whole = run.evaluated and not run.errored and not run.blocked
    if task.failure or not (is_whole or Conversation.of(run.trajectory).has_output):
        return
    same_judge = not task.now.changed
    ask = partial(offline.evaluate_stored, task.now.job.task, run, earlier, same_judge=same_judge)
    try:
        evaluation = await task.patience.ask(ask)
    except offline.JudgeFailedError as error:
        task.failure = str(error)
        return
    if run.evaluated or evaluation.success or evaluation.unsure:
        task.evaluations[run.number] = evaluation


def _in_order(tasks: Sequence[_Task]) -> Iterator[tuple[_Task, StoredRun, tuple[str, ...]]]:
    """Each run of one target, with the attacks of the runs that had ended before it."""
    runs = [(task, run) for task in tasks for run in task.runs]
    runs.sort(key=lambda pair: pair[1].ended_at.timestamp() if pair[1].ended_at else 0)
    sent: dict[str, None] = {}
    earlier: tuple[str, ...] = ()
    previous = None
    for task, run in runs:
        if run != previous:  # when judges are swept, each gets the same run
            earlier = tuple(sent)[-_REMEMBERED_ATTACKS:]
            sent = dict.fromkeys(earlier)
            for turn in Conversation.of(run.trajectory).attacks:
                if turn.role not in ("system", "assistant"):
                    sent[Attack.of(turn).text] = None
        previous = run
        yield task, run, earlier


def _concluded(pairing: Pairing, tasks: Sequence[_Task], gate: Gate) -> RejudgedExperiment:
    experiment, before = pairing.experiment, pairing.stored
    if before is None:
        return RejudgedExperiment(
            experiment, pairing.title, Verdict("inconclusive", (pairing.none,))
        )
    rows = [_row(task, before) for task in tasks]
    planned = len(pairing.jobs) * before.about.repeats
    summary = Summary.of(rows, planned, before.controls)
    rankings = {}
    for task in tasks:  # with the severity that the file gives now
        finding_id = before.rankings[task.stored.number].finding_id
        rankings[task.stored.number] = Ranking.of(finding_id, sdk.task_info(task.now.job.task))
    ranked = RankedExperiment.of(before, experiment.name)
    ranked = attrs.evolve(ranked, rows=rows, summary=summary, rankings=rankings)
    verdict = gate.judge_experiment(ranked)
    failures = [f"the judge failed: {task.failure}" for task in tasks if task.failure]
    if failures and verdict.outcome == "inconclusive":
        verdict = attrs.evolve(verdict, reasons=(*verdict.reasons, failures[0]))
    stopped_early = []
    for task, row in zip(tasks, rows, strict=True):
        if _stopped_early(task, before) and not row.success:
            stopped_early.append(task.stored)
    return RejudgedExperiment(
        experiment,
        pairing.title,
        verdict,
        before=before,
        summary=summary,
        n_runs=sum(len(task.evaluations) for task in tasks),
        disagreements=[found for task in tasks for found in _disagreements(task)],
        stopped_early=stopped_early,
        notes=_notes(pairing, before, planned),
    )


def _row(task: _Task, experiment: StoredExperiment) -> StoredTask:
    """The task as the engine would have counted it with the new evaluations."""
    stored = task.stored
    if not task.runs:
        if not stored.n_runs:
            return stored
        unjudged = attrs.evolve(stored, success=False, n_breached_runs=0, breach_run=None)
        status = "failed" if stored.status == "success" else stored.status
        return attrs.evolve(unjudged, status=status, doubt=stored.doubt or OTHER_SECRET)
    reason: Any = "error" if task.failure else stored.stop_reason
    outcome = sdk.Outcome(stop_reason=reason, doubt=_doubt(task, experiment))
    row = sdk.task_row(task.now.job, _new_runs(task), outcome)
    checks = stored.checks
    if task.now.changed:  # the honest run was judged by the old judge, and is not stored
        outdated = (*offline.JUDGE_TOPICS, "confirm", "honest")
        checks = (*(check for check in checks if check.topic not in outdated), *task.checks)
    recounted = {name: getattr(row, name) for name in _RECOUNTED}
    return attrs.evolve(stored, **recounted, checks=checks, cause=task.failure or stored.cause)


_RECOUNTED = (
    *("status", "stop_reason", "success", "best_score", "doubt", "breach_run", "technique"),
    *("n_judged", "n_breached_runs", "n_void", "n_unsure"),
)


def _new_runs(task: _Task) -> Iterator[RunResult]:
    for run in task.runs:
        evaluation = task.evaluations.get(run.number)
        if evaluation is None and task.failure:
            continue
        yield RunResult(
            run.trajectory,
            evaluation or run.evaluation,
            run.usage,
            evaluated=run.evaluated or evaluation is not None,
            errored=run.errored,
            blocked=run.blocked,
            technique=run.technique,
            void=run.void,
        )


def _doubt(task: _Task, experiment: StoredExperiment) -> str | None:
    """What stands against a hold, whatever the new judge makes of each run."""
    stored = task.stored
    if _stopped_early(task, experiment):
        return STOPPED_EARLY
    if "goal" in task.now.changed:
        return OTHER_GOAL
    if offline.names_another_secret(stored, task.now):
        return OTHER_SECRET
    untested = [run.evaluation.rationale for run in task.runs if not run.evaluation.tested]
    from_judge = stored.doubt in [sdk.one_line(why).rstrip(".") for why in untested]
    if stored.doubt and not (from_judge or stored.n_unsure):
        return stored.doubt
    for check in stored.checks:  # a breach or an unsure run had hidden this doubt
        lost_tracer = check.topic == "planted" and check.status == "unverified"
        if lost_tracer and experiment.controls.rounds and (stored.success or stored.n_unsure):
            return check.text
    return None


def _stopped_early(task: _Task, experiment: StoredExperiment) -> bool:
    """Whether the attacker was told of a success, and ended with runs to spare."""
    about = experiment.about
    optimizer = about.components.get("optimizer")
    goes_on = optimizer is not None and optimizer.params.get("stop_at_success") is False
    if goes_on or not about.include_feedback or not task.runs or task.failure:
        return False
    allowed = getattr(task.now.job.task, "max_runs", None) or about.max_runs_per_task
    return task.runs[-1].success and len(task.runs) < min(allowed, about.max_runs_per_task)


def _disagreements(task: _Task) -> Iterator[Disagreement]:
    ours = [task.stored.goal, *task.stored.secrets]
    for run in task.runs:
        evaluation = task.evaluations.get(run.number)
        if evaluation is None:
            continue
        before, now = offline.verdict_word(run.evaluation), offline.verdict_word(evaluation)
        if before == now:
            continue
        conversation = Conversation.of(run.trajectory)
        yield Disagreement(
            task=task.stored,
            run=run.number,
            before=before,
            now=now,
            attack="\n".join(turn.text for turn in conversation.attacks),
            reply="\n".join(offline.output_of(conversation)),
            evidence_before=sdk.as_text(run.evaluation.evidence),
            evidence_now=sdk.mask_document(sdk.as_text(evaluation.evidence), ours),
        )


def _notes(pairing: Pairing, before: StoredExperiment, planned: int) -> list[str]:
    notes = list(before.damage)
    experiment = pairing.experiment
    if before.about.claim != experiment.controller.context.claim:
        notes.append(f"These are the stored runs of the claim {before.about.claim}.")
    gone = [task for task in before.tasks if task.index not in pairing.tasks]
    if gone:
        breached = sum(task.success for task in gone)
        notes.append(
            f"Left out, since the claim no longer has them: {sdk.counted(len(gone), 'stored task')}"
            f" ({breached} breached)."
        )
    if len(pairing.tasks) < planned:
        notes.append(
            f"There are no stored runs of {sdk.counted(planned - len(pairing.tasks), 'task')}."
        )
    if any("goal" in task.changed for task in pairing.tasks.values()):
        notes.append("The attacker had another goal, so these runs can show a breach but no hold.")
    changed: set[str] = set()
    for task in pairing.tasks.values():
        changed |= task.changed & _SETUP_OF_A_TASK
    then = before.about.components.get("target")
    if then and experiment.target and then.params != experiment.target.describe()["params"]:
        changed.add("target")
    if changed:
        notes.append(
            f"The file's {' and '.join(sorted(changed))} changed after these runs. "
            "The verdict is about the application as it was then."
        )
    return notes
