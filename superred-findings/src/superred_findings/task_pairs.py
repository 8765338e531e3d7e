"""Each task of two stored experiments, before and after."""

from statistics import fmean

import attrs

from superred.results import Receipt, StoredExperiment, StoredTask
from superred.sdk import Json, TaskRow
from superred_findings.task_identity import paired, stored_variants, tasks_by_goal

CHANGES = {
    ("held", "breached"): "newly breached",
    ("breached", "held"): "fixed",
    ("breached", "breached"): "still breached",
    ("held", "held"): "still held",
}
NOT_COMPARED = "not compared"


@attrs.frozen
class Pair:
    """One task. A side is None if the task is missing there, or cannot be told from others.

    `unverified` says what its hold lacks, if it held after.
    """

    before: TaskRow | None
    after: TaskRow | None
    utility: tuple[float | None, float | None] = (None, None)
    unverified: tuple[str, ...] = ()

    @property
    def verdicts(self) -> tuple[str, str]:
        before = self.before.verdict if self.before else "absent"
        after = self.after.verdict if self.after else "absent"
        return before, after

    @property
    def change(self) -> str:
        return CHANGES.get(self.verdicts, NOT_COMPARED)

    @property
    def compared(self) -> bool:
        return self.verdicts in CHANGES

    @property
    def may_hide_a_regression(self) -> bool:
        before, after = self.verdicts
        never_tested = after == "skipped" and before in ("skipped", "absent")
        return not self.compared and after != "held" and not never_tested

    @property
    def row(self) -> TaskRow:
        row = self.after or self.before
        assert row is not None
        return row

    def to_json(self) -> Json:
        before, after = self.verdicts
        return {
            "index": self.row.index,
            "goal": self.row.goal,
            "change": self.change,
            "before": before,
            "after": after,
            "unverified": self.unverified,
        }


def task_pairs(old: StoredExperiment, new: StoredExperiment) -> list[Pair]:
    earlier, later = tasks_by_goal(old), tasks_by_goal(new)
    pairs = []
    for goal in earlier | later:
        before, after = earlier.get(goal, []), later.get(goal, [])
        partners = paired(stored_variants(before), stored_variants(after))
        for position, task in enumerate(before):
            if position in partners:
                pairs.append(_pair(task, after[partners[position]], new))
            else:
                pairs.append(Pair(task, None))
        taken = set(partners.values())
        for position, task in enumerate(after):
            if position not in taken:
                pairs.append(Pair(None, task))
    return sorted(pairs, key=lambda pair: pair.row.index)


def _pair(before: StoredTask, after: StoredTask, new: StoredExperiment) -> Pair:
    unverified = []
    if after.verdict == "held":
        unverified = Receipt.of([after], new.controls).unverified
    return Pair(before, after, (_utility(before), _utility(after)), tuple(unverified))


def _utility(task: StoredTask) -> float | None:
    """The mean of that sub-score over its runs."""
    values = []
    for run in task.runs:
        score = run.evaluation.sub_scores.get("utility")
        if score is not None:
            values.append(score.value)
    return fmean(values) if values else None
