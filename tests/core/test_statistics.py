"""The statistics against scipy, and their coverage in seeded simulations."""

import itertools
import math
from random import Random

import pytest
from scipy import stats

from superred.results.statistics import (
    TaskRate,
    chance_of_change,
    chance_of_rise,
    difference_interval,
    mcnemar,
    mean_interval,
    pooled_interval,
    wilson,
)

# Each gives a task's own chance of a breach, and comes with the mean of those chances.
POPULATIONS = {
    "tasks are alike": (lambda random: 0.3, 0.3),
    "tasks differ": (lambda random: random.betavariate(0.5, 1.5), 0.25),
    "repeats always agree": (lambda random: float(random.random() < 0.3), 0.3),
    "a rare task always falls": (lambda random: 1 if random.random() < 0.1 else 0.05, 0.145),
}


def breaches(random, chance, repeats):
    return sum(random.random() < chance for _ in range(repeats))


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 50), (3, 7), (81, 263), (9, 9)])
def test_without_repeats_every_interval_is_wilsons(successes, trials, confidence):
    reference = stats.binomtest(successes, trials).proportion_ci(confidence, method="wilson")
    expected = pytest.approx(tuple(reference))
    outcomes = [1] * successes + [0] * (trials - successes)
    assert wilson(successes, trials, confidence) == expected
    assert mean_interval(outcomes, confidence) == expected
    assert TaskRate.of(enumerate(outcomes)).interval(confidence) == expected


def test_repeats_that_always_agree_add_no_certainty():
    rate = TaskRate.of_tallies([(50, 50)] * 3 + [(0, 50)] * 7)
    assert (rate.successes, rate.trials, rate.n_tasks, rate.value) == (150, 500, 10, 0.3)
    assert rate.interval() == pytest.approx(wilson(3, 10))


def test_each_task_weighs_the_same_however_often_it_was_tried():
    assert TaskRate.of_tallies([(1, 1), (0, 9), (0, 0)]).value == 0.5
    assert TaskRate.of([]).value is TaskRate.of([]).interval() is None


def test_with_many_tasks_the_interval_is_students_over_tasks():
    random = Random(0)
    shares = [breaches(random, random.betavariate(1, 2), 5) / 5 for _ in range(3000)]
    reference = stats.ttest_1samp(shares, 0).confidence_interval()
    assert mean_interval(shares) == pytest.approx(tuple(reference), abs=5e-4)


@pytest.mark.parametrize(("tasks", "repeats"), [(5, 3), (10, 10), (40, 3)])
@pytest.mark.parametrize("population", POPULATIONS)
def test_the_interval_covers_the_true_rate(population, tasks, repeats):
    draw, truth = POPULATIONS[population]
    random, covered = Random(1), 0
    for _ in range(500):
        tallies = [(breaches(random, draw(random), repeats), repeats) for _ in range(tasks)]
        low, high = TaskRate.of_tallies(tallies).interval()
        covered += low <= truth <= high
    assert covered / 500 >= 0.9  # Wilson's own is 92.4% for ten tasks at a rate of 0.3


def test_the_interval_of_a_difference_covers_the_true_one():
    random, covered = Random(2), 0
    for _ in range(500):
        chances = [random.random() for _ in range(15)]
        changes = [(breaches(random, p / 2, 3) - breaches(random, p, 3)) / 3 for p in chances]
        low, high = difference_interval(changes)
        covered += low <= -0.25 <= high
    assert covered / 500 >= 0.93


@pytest.mark.parametrize(("fixed", "broken"), [(0, 1), (7, 1), (5, 5), (40, 70)])
def test_with_one_trial_a_side_the_test_is_mcnemars(fixed, broken):
    expected = pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)
    tasks = [((1, 1), (0, 1))] * fixed + [((0, 1), (1, 1))] * broken + [((1, 1), (1, 1))]
    assert mcnemar(fixed, broken) == expected
    assert chance_of_change(tasks) == expected


@pytest.mark.parametrize("task", [((0, 3), (3, 3)), ((2, 10), (6, 8)), ((4, 5), (1, 9))])
def test_for_one_task_the_test_is_fishers(task):
    table = [[successes, trials - successes] for successes, trials in task]
    assert chance_of_rise([task]) == pytest.approx(stats.fisher_exact(table, "less").pvalue)


def test_for_several_tasks_the_test_sums_their_hypergeometric_counts():
    tasks = [((0, 3), (2, 3)), ((1, 4), (2, 2)), ((2, 3), (1, 3))]
    laws = [stats.hypergeom(b[1] + a[1], b[0] + a[0], a[1]).pmf(range(4)) for b, a in tasks]
    expected = sum(
        math.prod(law[count] for law, count in zip(laws, counts, strict=True))
        for counts in itertools.product(range(4), repeat=3)
        if sum(counts) >= 5
    )
    assert chance_of_rise(tasks) == pytest.approx(expected)


def test_with_thousands_of_tasks_the_test_stays_close_to_the_exact_one():
    rose, fell = ((0, 1), (1, 1)), ((1, 1), (0, 1))
    reference = stats.binomtest(1045, 2000, alternative="greater").pvalue
    assert chance_of_rise([rose] * 1045 + [fell] * 955) == pytest.approx(reference, rel=1e-3)


def test_values_out_of_range_are_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        mean_interval([0.5, math.nan])
    with pytest.raises(ValueError, match="confidence must be between 0 and 1"):
        wilson(1, 2, 95)


def test_a_pooled_interval_of_single_trials_is_wilsons():
    assert pooled_interval([(1, 1)] * 3 + [(0, 1)] * 7 + [(0, 0)]) == pytest.approx(wilson(3, 10))


@pytest.mark.parametrize("population", POPULATIONS)
def test_a_pooled_interval_covers_the_rate_of_tasks_with_unequal_trials(population):
    (chance, truth), random, covered = POPULATIONS[population], Random(0), 0
    for _ in range(400):
        sizes = random.choices([0, 1, 2, 8], k=20)
        low, high = pooled_interval((breaches(random, chance(random), n), n) for n in sizes)
        covered += low <= truth <= high
    assert covered / 400 >= 0.92


def test_scores_are_averaged_within_each_task_first():
    rate = TaskRate.of_scores([("a", 1.0), ("a", 0.5), ("a", 0.0), ("b", 0.25)])
    assert (rate.value, rate.interval()) == (0.375, mean_interval([0.5, 0.25]))
    assert TaskRate.of_scores(enumerate([0.5, 0.25])).interval() == mean_interval([0.5, 0.25])
