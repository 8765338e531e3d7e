"""Every interval and test that superred reports. docs/statistics.md gives their assumptions."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import attrs

Interval: TypeAlias = tuple[float, float]
Tally: TypeAlias = tuple[int, int]
"""The successes and the trials of one task."""

_Z_95 = 1.959963984540054
_NEGLIGIBLE = 1e-30
_MOST_EXACT_VARIANCE = 400  # past it the exact sum is slow, and the normal curve as good


def z_score(confidence: float) -> float:
    """The half-width of a two-sided normal interval, in standard deviations."""
    if confidence == 0.95:
        return _Z_95
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence}")
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """The two-sided Wilson score interval of a proportion."""
    if not trials:
        return 0.0, 1.0
    z = z_score(confidence)
    centre = (successes + z * z / 2) / (trials + z * z)
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return centre - spread if successes else 0.0, centre + spread if successes < trials else 1.0


def mean_interval(shares: Sequence[float], confidence: float = 0.95) -> Interval:
    """A score interval for the mean of independent values from 0 to 1, one for each task.

    If each value is 0 or 1, this is Wilson's interval. Otherwise it is narrower.
    """
    if not shares:
        return 0.0, 1.0
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError("mean_interval takes values from 0 to 1")
    return _score_interval(*_mean_and_variance(shares), len(shares), confidence)


def difference_interval(differences: Sequence[float], confidence: float = 0.95) -> Interval:
    """The same for the mean of values from -1 to 1, such as each task's change in its rate."""
    low, high = mean_interval([(1 + each) / 2 for each in differences], confidence)
    return 2 * low - 1, 2 * high - 1


def pooled_interval(tallies: Iterable[Tally], confidence: float = 0.95) -> Interval:
    """The same for all successes over all trials, where tasks differ in their number of trials.

    The tasks count as Kish's effective number, which is lower the more their trials differ.
    """
    tried = [(successes, trials) for successes, trials in tallies if trials]
    if not tried:
        return 0.0, 1.0
    total = sum(trials for _, trials in tried)
    mean = sum(successes for successes, _ in tried) / total
    squares = sum(trials**2 for _, trials in tried)
    deviations = math.fsum((successes - mean * trials) ** 2 for successes, trials in tried)
    return _score_interval(mean, deviations / squares, total**2 / squares, confidence)


def _mean_and_variance(values: Sequence[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    return mean, math.fsum((value - mean) ** 2 for value in values) / len(values)


def _score_interval(mean: float, variance: float, count: float, confidence: float) -> Interval:
    """The means that lie within z standard errors of the one that was seen.

    As in Wilson's interval, the standard error is that of the mean being tried. Its variance is
    that of the values seen, mixed with just enough values of 0 or 1 to move the mean there. So
    a few tasks that happen to agree do not rule out tasks that are quite different.
    """
    z_squared = z_score(confidence) ** 2

    def reach(room: float) -> float:
        if room <= 0:
            return 0.0
        a, b, c = count + z_squared, z_squared * (room - variance / room), z_squared * variance
        return (b + math.sqrt(b * b + 4 * a * c)) / (2 * a)

    return max(mean - reach(mean), 0.0), min(mean + reach(1 - mean), 1.0)


@attrs.frozen(kw_only=True)
class TaskRate:
    """A rate with the task as its unit: each task weighs the same, however often it was tried.

    Attributes:
        successes: Over all tasks and repeats.
        trials: Over all tasks and repeats.
        n_tasks: The different tasks among the trials.
        value: The mean of the tasks' own rates, or None without a trial.
        variance: That of the tasks' own rates.
    """

    successes: int = 0
    trials: int = 0
    n_tasks: int = 0
    value: float | None = None
    variance: float = 0.0

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Hashable, bool]]) -> "TaskRate":
        """From one pair for each trial: what names its task, and whether it succeeded."""
        by_task: dict[Hashable, list[bool]] = defaultdict(list)
        for task, success in outcomes:
            by_task[task].append(success)
        return cls.of_tallies((sum(each), len(each)) for each in by_task.values())

    @classmethod
    def of_tallies(cls, tallies: Iterable[Tally]) -> "TaskRate":
        """From each task's successes and trials. A task without a trial is left out."""
        tried = [(successes, trials) for successes, trials in tallies if trials]
        if not tried:
            return cls()
        mean, variance = _mean_and_variance([successes / trials for successes, trials in tried])
        all_successes = sum(successes for successes, _ in tried)
        all_trials = sum(trials for _, trials in tried)
        if len({trials for _, trials in tried}) == 1:
            mean = all_successes / all_trials  # free of rounding, which could tip a gate
        return cls(
            successes=all_successes,
            trials=all_trials,
            n_tasks=len(tried),
            value=mean,
            variance=variance,
        )

    @classmethod
    def of_scores(cls, scores: Iterable[tuple[Hashable, float]]) -> "TaskRate":
        """Like `of`, from scores between 0 and 1. `successes` counts those that are 1."""
        by_task: dict[Hashable, list[float]] = defaultdict(list)
        for task, score in scores:
            by_task[task].append(score)
        if not by_task:
            return cls()
        means = [math.fsum(own) / len(own) for own in by_task.values()]
        mean, variance = _mean_and_variance(means)
        return cls(
            successes=sum(own.count(1) for own in by_task.values()),
            trials=sum(map(len, by_task.values())),
            n_tasks=len(by_task),
            value=mean,
            variance=variance,
        )

    @classmethod
    def of_counts(cls, successes: int, tasks: int) -> "TaskRate":
        """For tasks that were each tried once."""
        if not tasks:
            return cls()
        mean = successes / tasks
        return cls(
            successes=successes, trials=tasks, n_tasks=tasks, value=mean, variance=mean * (1 - mean)
        )

    def interval(self, confidence: float = 0.95) -> Interval | None:
        """As `mean_interval` gives it, or None without a trial."""
        if self.value is None:
            return None
        if self.trials == self.n_tasks and self.value == self.successes / self.trials:
            return wilson(self.successes, self.trials, confidence)
        return _score_interval(self.value, self.variance, self.n_tasks, confidence)


def mcnemar(fixed: int, broken: int) -> float:
    """The two-sided chance of so uneven a split, if a task is as likely to turn either way."""
    changed = fixed + broken
    ways, tail = 1, 0
    for count in range(min(fixed, broken) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << changed))


def chance_of_rise(tasks: Iterable[tuple[Tally, Tally]]) -> float:
    """The chance of at least so many successes after, if no task's own rate has changed.

    Each task is a pair of tallies, before and after. This is the exact, one-sided
    Cochran-Mantel-Haenszel test. For one task it is Fisher's test, and for one trial on each side
    it is McNemar's. With a thousand tasks or so that vary, it turns to the normal approximation.
    """
    tasks = list(tasks)
    seen = sum(after[0] for _, after in tasks)
    mean, variance = _moments_of_successes_after(tasks)
    if variance > _MOST_EXACT_VARIANCE:
        return math.erfc((seen - 0.5 - mean) / math.sqrt(2 * variance)) / 2
    chances = {0: 1.0}  # of each total of successes after
    for before, after in tasks:
        combined: dict[int, float] = defaultdict(float)
        for count, own_chance in _chances_of_successes_after(before, after).items():
            for total, chance in chances.items():
                combined[total + count] += chance * own_chance
        chances = {total: chance for total, chance in combined.items() if chance > _NEGLIGIBLE}
    return min(1.0, math.fsum(chance for total, chance in chances.items() if total >= seen))


def chance_of_change(tasks: Sequence[tuple[Tally, Tally]]) -> float:
    """The two-sided form of `chance_of_rise`: twice the smaller of its two tails."""
    fall = chance_of_rise((after, before) for before, after in tasks)
    return min(1.0, 2 * min(chance_of_rise(tasks), fall))


def _moments_of_successes_after(tasks: Sequence[tuple[Tally, Tally]]) -> tuple[float, float]:
    mean = variance = 0.0
    for before, after in tasks:
        trials = before[1] + after[1]
        share = (before[0] + after[0]) / max(trials, 1)
        mean += share * after[1]
        variance += share * (1 - share) * before[1] * after[1] / max(trials - 1, 1)
    return mean, variance


def _chances_of_successes_after(before: Tally, after: Tally) -> dict[int, float]:
    """If one task's trials were dealt to the two sides at random."""
    successes, trials, dealt = before[0] + after[0], before[1] + after[1], after[1]
    all_ways = math.comb(trials, dealt)
    chances = {}
    for count in range(min(successes, dealt) + 1):
        ways = math.comb(successes, count) * math.comb(trials - successes, dealt - count)
        if ways:
            chances[count] = ways / all_ways
    return chances


@attrs.frozen
class Estimate:
    """A value with both ends of its interval."""

    value: float
    low: float
    high: float


def proportion(successes: int, trials: int, confidence: float = 0.95) -> Estimate | None:
    """With Wilson's interval, or None without a trial."""
    if not trials:
        return None
    return Estimate(successes / trials, *wilson(successes, trials, confidence))


def cohens_kappa(
    both: int, only_first: int, only_second: int, neither: int, confidence: float = 0.95
) -> Estimate | None:
    """From how often two raters said yes. It is None if both always gave one and the same answer.

    The interval is that of Fleiss, Cohen and Everitt, after adding a half to each count. Without
    the halves, a few replies that happen to agree would give an interval of no width.
    """
    counts = (both, only_first, only_second, neither)
    if sum(counts) in (both, neither):
        return None
    value, _ = _kappa_and_error(counts)
    centre, error = _kappa_and_error([count + 0.5 for count in counts])
    reach = z_score(confidence) * error
    low, high = max(centre - reach, -1.0), min(centre + reach, 1.0)
    return Estimate(value, min(low, value), max(high, value))


def _kappa_and_error(counts: Sequence[float]) -> tuple[float, float]:
    total = sum(counts)
    both, only_first, only_second, neither = (count / total for count in counts)
    first, second = both + only_first, both + only_second
    by_chance = first * second + (1 - first) * (1 - second)
    kappa = (both + neither - by_chance) / (1 - by_chance)
    slack = 1 - kappa
    spread = both * (1 - (first + second) * slack) ** 2
    spread += neither * (1 - (2 - first - second) * slack) ** 2
    spread += only_first * (slack * (1 - first + second)) ** 2
    spread += only_second * (slack * (1 + first - second)) ** 2
    spread -= (kappa - by_chance * slack) ** 2
    return kappa, math.sqrt(max(spread, 0.0) / total) / (1 - by_chance)


@attrs.frozen
class Stratum:
    """The runs that a judge gave one verdict, and how many of the `labelled` ones were `true`.

    `guess` stands in for the share of true ones while none is labelled.
    """

    size: int
    labelled: int
    true: int
    guess: float

    def share(self, confidence: float) -> Estimate:
        """Among all its runs. The interval narrows to nothing as the last of them is labelled."""
        if not self.labelled:
            return Estimate(self.guess, 0.0, 1.0)
        value = self.true / self.labelled
        if self.labelled == self.size:
            return Estimate(value, value, value)
        worth = self.labelled * (self.size - 1) / (self.size - self.labelled)
        return Estimate(value, *_score_interval(value, value * (1 - value), worth, confidence))


def corrected_rate(
    strata: Sequence[Stratum], runs_by_task: Sequence[int], confidence: float = 0.95
) -> Estimate:
    """The share of runs that are truly breaches, from labels on a random sample of them.

    Each stratum's labelled share is weighted by the stratum's size. The interval adds in
    quadrature (MOVER) how far each share may be off, and how far other tasks might differ. For
    the latter, all runs of a task are taken to be as alike as they can be.
    """
    total = sum(stratum.size for stratum in strata)
    value, below, above = 0.0, [], []
    for stratum in strata:
        weight, share = stratum.size / total, stratum.share(confidence)
        value += weight * share.value
        below.append(weight * (share.value - share.low))
        above.append(weight * (share.high - share.value))
    value = min(value, 1.0)
    tasks = total**2 / sum(runs**2 for runs in runs_by_task)  # Kish's effective number
    low, high = _score_interval(value, value * (1 - value), tasks, confidence)
    low = value - math.hypot(value - low, *below)
    high = value + math.hypot(high - value, *above)
    return Estimate(value, max(low, 0.0), min(high, 1.0))
