"""What is different from last time, in one experiment or in several."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import attrs

import superred_findings
from superred.results import StoredExperiment
from superred.sdk import StorageError
from superred_viewer.describing import last_result_at


@attrs.frozen(kw_only=True)
class Changes:
    """An experiment against its last complete snapshot, which ended at `since`.

    Attributes:
        counts: The tasks that are `newly breached`, `fixed`, `still breached`, `still held` and
            `not compared`.
        warnings: Why the counts may mislead.
        newly_breached: The categories of the tasks that are newly breached.
    """

    since: datetime
    counts: dict[str, int]
    warnings: tuple[str, ...] = ()
    newly_breached: tuple[str, ...] = ()

    def __str__(self) -> str:
        changed = ", ".join(f"{count:,} {name}" for name, count in self.counts.items() if count)
        return f"Since {self.since:%Y-%m-%d %H:%M %Z}: {changed or 'no tasks'}"


def changes_in(experiment: StoredExperiment) -> Changes | None:
    """Since its last complete snapshot, if it has one."""
    with suppress(OSError, ValueError, StorageError):  # a damaged past changes no verdict of today
        for name in experiment.snapshot_names:
            before = experiment.snapshot(name)
            if before.status == "complete":
                return _between(before, experiment)
    return None


def _between(before: StoredExperiment, after: StoredExperiment) -> Changes:
    compared = superred_findings.compare(before, after)
    new = [pair.row for pair in compared.pairs if pair.change == "newly breached"]
    # The counts alone would hide that a fix came of an outage, or a new breach of chance.
    reasons = [why for why in compared.verdict().reasons if not why.endswith("newly breached")]
    doubts = [f"{why[:1].upper()}{why[1:]}." for why in reasons]
    return Changes(
        since=last_result_at(before),
        counts=compared.counts,
        warnings=(*doubts, *compared.warnings),
        newly_breached=tuple(dict.fromkeys(task.category or after.about.claim for task in new)),
    )


def joint_changes(of_each: Sequence[Changes | None]) -> Changes | None:
    """`of_each` has an item for every experiment."""
    known = [changes for changes in of_each if changes]
    if not known:
        return None
    counts: Counter[str] = Counter()
    warnings, newly_breached = [], list[str]()
    if len(known) < len(of_each):
        warnings.append(f"Only {len(known):,} of {len(of_each):,} experiments are compared.")
    for changes in known:
        counts.update(changes.counts)
        warnings += changes.warnings
        newly_breached += changes.newly_breached
    return Changes(
        since=min(changes.since for changes in known),
        counts=dict(counts),
        warnings=tuple(dict.fromkeys(warnings)),
        newly_breached=tuple(dict.fromkeys(newly_breached)),
    )
