"""Whether what got worse between two experiments is more than chance can explain."""

from collections.abc import Sequence
from statistics import fmean

from superred.results import statistics
from superred_findings.task_pairs import Pair

# One tail of the usual two-sided 5%. The whole and the single tasks each get that much.
_LEVEL = 0.025


def rises_beyond_chance(pairs: Sequence[Pair]) -> list[str]:
    """Over all tasks, or else in single ones: a fix elsewhere must not hide those."""
    tallies = [pair.tallies for pair in pairs]
    overall = statistics.chance_of_rise(tallies)
    if overall <= _LEVEL:
        return [f"the ASR rose beyond chance (p = {2 * overall:.2g})"]
    mixed = [pair for pair in pairs if _has_both_outcomes(*pair.tallies)]
    rises = []
    for pair in mixed:
        if statistics.chance_of_rise([pair.tallies]) <= _LEVEL / len(mixed):
            rises.append(f"task {pair.row.number} got worse beyond chance: {pair.tallies_text()}")
    return rises


def _has_both_outcomes(before: statistics.Tally, after: statistics.Tally) -> bool:
    return 0 < before[0] + after[0] < before[1] + after[1]


def utility_fell_beyond_chance(pairs: Sequence[Pair]) -> bool:
    """By the same test, on how many repeats fell short of their task's mean over both sides."""
    tallies = []
    for pair in pairs:
        before, after = pair.utilities
        if before and after:
            mean = round(fmean([*before, *after]), 9)
            tallies.append((_below(mean, before), _below(mean, after)))
    return statistics.chance_of_rise(tallies) <= _LEVEL


def _below(mean: float, values: Sequence[float]) -> statistics.Tally:
    return sum(round(value, 9) < mean for value in values), len(values)
