"""Finds the tasks of a stored experiment among those that its claim has now."""

from collections import defaultdict
from collections.abc import Sequence

import attrs

from superred import sdk
from superred.results import StoredExperiment, StoredTask
from superred_findings.placeholders import masked
from superred_findings.task_identity import (
    live_fingerprint,
    paired,
    stored_variants,
    tasks_by_goal,
    variant,
)


@attrs.frozen
class CurrentTask:
    """A stored task's job of today, and the fields of the task that have changed since."""

    job: sdk.Job
    changed: frozenset[str]


def current_tasks(experiment: StoredExperiment, jobs: Sequence[sdk.Job]) -> dict[int, CurrentTask]:
    """By the index of each stored task that is still there. `jobs` are a Controller's.

    Tasks are found by their goals. If the claim had only one goal and still has, it may differ:
    many claims word their goal from their parameters. Then `goal` is among the changed fields.
    """
    now = defaultdict(list)
    for job in jobs:
        goal = masked(sdk.encodable(job.task.goal.description), sdk.task_info(job.task).secrets)
        now[sdk.mask_document(goal, [goal])].append(job)
    then = tasks_by_goal(experiment)
    is_reworded = len(then) == len(now) == 1 and then.keys() != now.keys()
    found = {}
    for goal, tasks in then.items():
        candidates = jobs if is_reworded else now[goal]
        partners = paired(stored_variants(tasks), [_variant(job) for job in candidates])
        for before, after in partners.items():
            job = candidates[after]
            for repeat in tasks[before]:
                changed = _changed(repeat, job) - {"goal"}
                found[repeat.index] = CurrentTask(
                    job, changed | {"goal"} if is_reworded else changed
                )
    return found


def _variant(job: sdk.Job) -> str:
    return variant(live_fingerprint(job.task), sdk.task_info(job.task).secrets)


def _changed(task: StoredTask, job: sdk.Job) -> frozenset[str]:
    """A task without a fingerprint may have changed in any way."""
    before, after = task.fingerprint or {}, live_fingerprint(job.task)
    changed = set() if after else {"task"}
    for key in before.keys() | after.keys():
        if key.partition(".")[0] == "task" and before.get(key) != after.get(key):
            changed.add(key.removeprefix("task."))
    return frozenset(changed - {"info"})
