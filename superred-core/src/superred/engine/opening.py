"""Opens an experiment's storage, and settles what is kept and what is left to do."""

import attrs

from superred.contracts.repeats import is_planned
from superred.contracts.serialize import Json
from superred.engine.execution import Job, Outcome
from superred.engine.plan import Plan
from superred.engine.resume import (
    Fingerprints,
    Policy,
    Resumption,
    confirmed_tasks,
    resume,
    unfinished_breaches,
)
from superred.engine.scoreboard import Scoreboard
from superred.engine.storage_writer import StorageWriter
from superred.reporting import TaskCompleteEvent
from superred.results.documents import task_result
from superred.results.rows import TaskRow, usage_from_json
from superred.results.storage import Prior
from superred.utils.text import counted


@attrs.frozen
class Opening:
    """A job in `pending` has an outcome if resolving its scope has decided that already."""

    kept: list[TaskCompleteEvent]
    pending: list[tuple[Job, Outcome | None]]
    is_new: bool


async def open_experiment(
    plan: Plan, board: Scoreboard, writer: StorageWriter, prints: Fingerprints
) -> Opening:
    jobs = plan.jobs()
    prior = await writer.open(plan.root, plan.meta)
    manifest = prior.manifest or {}
    stored = {task["index"]: task for task in prior.tasks}
    resumed = Resumption()
    left_out: set[int] = set()  # they stay, for a run with a higher limit or more repeats
    failed: set[int] = set()
    if not _starts_afresh(plan, prior):
        breaches = unfinished_breaches(prior)
        runnable = [job for job, outcome in jobs if outcome is None]
        try:
            resumed = await resume(runnable, stored | breaches, prints, _policy(plan, manifest))
        finally:
            await prints.release(plan.shared_target)
        board.unfinished_breaches = {i: breaches[i] for i in breaches.keys() - resumed.outdated}
        left_out = {i for i in stored if not is_planned(i, plan.limit, plan.identity.repeats)}
        board.confirmed_left_out = left_out & confirmed_tasks(manifest)
        failed = {index for index, task in stored.items() if task["status"] == "error"}
    dropped = stored.keys() - resumed.kept.keys() - left_out
    board.earlier_usage = usage_from_json(manifest.get("earlier_usage", {}))
    for index in dropped:
        board.earlier_usage += TaskRow.from_task(stored[index]).usage
    board.notes = [*prior.notes, *resumed.notes]
    board.notes += _later_repeats_note(plan, [stored[index] for index in left_out])

    kept, pending = [], []
    for job, outcome in jobs:
        record = resumed.kept.get(job.index)
        if record:
            result = task_result(job.task, record, job.scope | job.read_only)
            kept.append(board.add(result, record, kept=True))
        else:
            pending.append((job, outcome))
    # Tasks that failed before go last, so that they cannot stop each attempt at the rest.
    pending.sort(key=lambda entry: entry[0].index in failed)

    skipped = {row["index"] for row in manifest.get("tasks", ()) if row["status"] == "skipped"}
    changing = bool(dropped or prior.notes) or any(job.index not in skipped for job, _ in pending)
    if manifest.get("controls") and plan.setup.controls:
        _carry_controls_over(board, manifest, unchanged=not changing)
    await writer.begin(resumed.kept.keys() | left_out, changing, board.manifest())
    return Opening(kept, pending, is_new=not (prior.manifest or prior.tasks or prior.notes))


def _later_repeats_note(plan: Plan, left_out: list[Json]) -> list[str]:
    """Lowering `repeats` must not hide a breach without a word."""
    repeats = plan.identity.repeats
    later = [task for task in left_out if not is_planned(task["index"], None, repeats)]
    if not later:
        return []
    breached = sum(task["success"] for task in later)
    return [
        f"Left out {counted(len(later), 'result')} of later repeats, {breached:,} of them "
        "breached. Raise repeats to count them again."
    ]


def _starts_afresh(plan: Plan, prior: Prior) -> bool:
    if plan.overwrite or not plan.remeasure:
        return plan.overwrite
    if prior.manifest is None:
        return True
    return prior.manifest["status"] == "complete" and not _same_revision(plan, prior.manifest)


def _same_revision(plan: Plan, manifest: Json) -> bool:
    return bool(plan.revision) and manifest["experiment"].get("revision") == plan.revision


def _policy(plan: Plan, manifest: Json) -> Policy:
    return Policy(
        revision=plan.revision,
        keeps_holds=not plan.remeasure or _same_revision(plan, manifest),
        confirmed=confirmed_tasks(manifest) if plan.setup.controls else None,
    )


def _carry_controls_over(board: Scoreboard, manifest: Json, unchanged: bool) -> None:
    """With nothing to attack, the controls that stood around the kept results still do."""
    from superred.results.converter import control_log  # cattrs is slow to import

    log = control_log(manifest)
    if unchanged and log.results("after") and not log.failure:
        board.controls.log = log
    else:
        board.earlier_usage += log.usage
