"""Tells tasks with the same goal apart, by what the target was set up with."""

import os
import re
from collections import defaultdict
from itertools import zip_longest

from superred.results import StoredExperiment, StoredTask
from superred.sdk import one_line

_MOST_READ = 2000
_SHARED_SHOWN = 40
_MARKER = re.compile(r"\b[A-Z]{2,20}-\d+")  # goals that differ only in it look the same


def variants(experiment: StoredExperiment) -> dict[int, str]:
    """By task number, the first passage in which a task differs from the others with its goal."""
    by_goal: dict[str, dict[int, StoredTask]] = defaultdict(dict)
    for task in experiment.tasks[:_MOST_READ]:
        if task.n_runs:
            by_goal[_MARKER.sub("", task.goal)].setdefault(task.number, task)
    found: dict[int, str] = {}
    for tasks in by_goal.values():
        if len(tasks) > 1:
            passages = _first_difference([_setting(task) for task in tasks.values()])
            found |= dict(zip(tasks, passages, strict=False))
    return found


def _setting(task: StoredTask) -> list[str]:
    """What its first run held that came from neither the attacker nor the model; its secrets."""
    texts = []
    for run in task.runs[:1]:
        for turn in run.conversation.turns:
            if turn.role in ("system", "user", "document", "tool_result"):
                texts.append(turn.original if turn.by_attacker else turn.text)
    return [*texts, *(f"Secret: {secret}" for secret in task.secrets if secret not in task.goal)]


def _first_difference(settings: list[list[str]]) -> list[str]:
    for texts in zip_longest(*settings, fillvalue=""):
        if len(set(texts)) > 1:
            shared = os.path.commonprefix(texts)  # noqa: RUF071 - these are no paths
            start = max(len(shared) - _SHARED_SHOWN, 0)
            return [one_line(f"…{text[start:]}" if start else text, 160) for text in texts]
    return []
