"""Tells which task is which, when several share a goal and some have been edited since."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from superred.results import StoredExperiment, StoredTask
from superred.sdk import digest
from superred_findings.placeholders import holds_a_mask, masked

UNKNOWN = "-"

Repeats: TypeAlias = list[StoredTask]  # of one task


def tasks_by_goal(experiment: StoredExperiment) -> dict[str, list[Repeats]]:
    """Each goal has a placeholder for its marker word, which may change along with the task."""
    by_number = defaultdict(list)
    for task in experiment.tasks:
        by_number[task.number].append(task)
    groups = defaultdict(list)
    for _, repeats in sorted(by_number.items()):
        task = _best_known(repeats)
        groups[masked(task.goal, task.secrets)].append(repeats)
    return dict(groups)


def _best_known(repeats: Repeats) -> StoredTask:
    """A repeat that was skipped or cut short has stored less about its task."""
    return max(repeats, key=lambda task: len(task.fingerprint or ()))


def stored_variants(tasks: Sequence[Repeats]) -> list[str]:
    variants = []
    for task in map(_best_known, tasks):
        fingerprint = dict(task.fingerprint or {})
        if any(map(holds_a_mask, task.secrets)):  # then its digest cannot tell a secret
            fingerprint.pop("task.secret", None)
            fingerprint.pop("task.marker", None)
        variants.append(variant(fingerprint, task.secrets))
    return variants


def variant(fingerprint: Mapping[str, str], secrets: Sequence[str]) -> str:
    """A short digest of what is a task's own. Its secrets stay out, as they could be guessed."""
    secret_digests = {digest(secret) for secret in secrets}
    own = {}
    for key, value in fingerprint.items():
        of_the_task = key.partition(".")[0] in ("task", "config") and key != "task.info"
        if of_the_task and value not in secret_digests:
            own[key] = value
    return digest(own)[:8] if own else UNKNOWN


def live_fingerprint(task: object) -> dict[str, str]:
    """The task's own part of the fingerprint that its result would be stored with."""
    data = getattr(task, "fingerprint", None)
    if callable(data):
        data = data()
    if isinstance(data, Mapping):
        return {f"task.{key}": digest(value) for key, value in data.items()}
    return {} if data is None else {"task": digest(data)}


def paired(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """For the variants of the tasks with one goal, the position after of each position before.

    An unchanged task is found anywhere. An edited one is found by its position, but only if no
    task was added, removed or moved.
    """
    counts_before, counts_after = Counter(before), Counter(after)
    positions_after = defaultdict(list)
    for position, name in reversed(list(enumerate(after))):
        positions_after[name].append(position)
    unchanged = {}
    for position, name in enumerate(before):
        if name != UNKNOWN and counts_before[name] == counts_after[name]:
            unchanged[position] = positions_after[name].pop()
    if len(before) == len(after) and all(old == new for old, new in unchanged.items()):
        return {position: position for position in range(len(before))}
    return unchanged
