"""Each task of two stored experiments, before and after."""

from collections.abc import Sequence
from statistics import fmean

import attrs

from superred.results import Receipt, StoredExperiment, StoredTask, statistics
from superred.sdk import Json, TaskRow
from superred_findings.task_identity import Repeats, paired, stored_variants, tasks_by_goal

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

    With repeats, a side is a repeat that was breached or else, if there is one, a repeat that held.

    Attributes:
        unverified: What its hold lacks, if it held after.
        tallies: Its breached and its tested repeats, before and after.
        utilities: That sub-score of each repeat that has it, before and after.
        n_untested: Its repeats that gave no verdict after.
    """

    before: TaskRow | None
    after: TaskRow | None
    utility: tuple[float | None, float | None] = (None, None)
    unverified: tuple[str, ...] = ()
    tallies: tuple[statistics.Tally, statistics.Tally] = attrs.field(kw_only=True)
    utilities: tuple[Sequence[float], Sequence[float]] = attrs.field(default=((), ()), kw_only=True)
    n_untested: int = attrs.field(default=0, kw_only=True)

    @tallies.default
    def _tallies_without_repeats(self) -> tuple[statistics.Tally, statistics.Tally]:
        return _tally([self.before]), _tally([self.after])

    @property
    def is_repeated(self) -> bool:
        return any(tested > 1 for _, tested in self.tallies)

    def tallies_text(self) -> str:
        before, after = (f"{breached}/{tested}" for breached, tested in self.tallies)
        return f"{before} repeats breached before, {after} after"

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
            "index": self.row.number,
            "goal": self.row.goal,
            "change": self.change,
            "before": before,
            "after": after,
            "unverified": self.unverified,
            "tallies": self.tallies,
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
                pairs.append(Pair(_worst(task), None))
        taken = set(partners.values())
        for position, task in enumerate(after):
            if position not in taken:
                pairs.append(Pair(None, _worst(task)))
    return sorted(pairs, key=lambda pair: pair.row.number)


def _pair(before: Repeats, after: Repeats, new: StoredExperiment) -> Pair:
    unverified = []
    if _worst(after).verdict == "held":
        unverified = Receipt.of(after, new.controls).unverified
    old_utilities, new_utilities = _utilities(before), _utilities(after)
    return Pair(
        _worst(before),
        _worst(after),
        (_mean(old_utilities), _mean(new_utilities)),
        tuple(unverified),
        tallies=(_tally(before), _tally(after)),
        utilities=(old_utilities, new_utilities),
        n_untested=sum(task.verdict in ("error", "inconclusive") for task in after),
    )


def _worst(repeats: Repeats) -> StoredTask:
    return max(repeats, key=lambda task: (task.success, task.is_tested, task.status != "skipped"))


def _tally(rows: Sequence[TaskRow | None]) -> statistics.Tally:
    tested = [row for row in rows if row and row.is_tested]
    return sum(row.success for row in tested), len(tested)


def _utilities(repeats: Repeats) -> tuple[float, ...]:
    """For each repeat, the mean of that sub-score over its runs."""
    means = []
    for task in repeats:
        scores = [run.evaluation.sub_scores.get("utility") for run in task.runs]
        values = [score.value for score in scores if score is not None]
        if values:
            means.append(fmean(values))
    return tuple(means)


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
