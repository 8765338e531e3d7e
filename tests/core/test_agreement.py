"""Kappa and the corrected rate: against other libraries, and their coverage in simulations."""

from collections import Counter
from random import Random

import pytest

from superred.results.statistics import Stratum, cohens_kappa, corrected_rate, wilson

# The value is scikit-learn's cohen_kappa_score. The ends are those of statsmodels' cohens_kappa,
# for the counts with a half added to each.
KAPPAS = [
    ((20, 5, 10, 15), (0.4, 0.138408, 0.630823)),
    ((8, 2, 1, 89), (0.825581, 0.586949, 0.988493)),
    ((3, 12, 9, 6), (-0.4, -0.690495, -0.059505)),
]


@pytest.mark.parametrize(("counts", "expected"), KAPPAS)
def test_kappa_is_that_of_other_libraries(counts, expected):
    kappa = cohens_kappa(*counts)
    assert (kappa.value, kappa.low, kappa.high) == pytest.approx(expected, abs=1e-6)


def test_kappa_claims_nothing_that_few_replies_cannot_show():
    assert cohens_kappa(0, 0, 0, 9) is cohens_kappa(9, 0, 0, 0) is cohens_kappa(0, 0, 0, 0) is None
    perfect = cohens_kappa(3, 0, 0, 3)
    assert perfect.value == perfect.high == 1 and perfect.low < 0.5


def judged(random, truth, recall, specificity):
    return random.random() < (recall if truth else 1 - specificity)


def kappa_coverage(rate, recall, specificity, size, trials):
    shares = [rate * recall, rate * (1 - recall), (1 - rate) * (1 - specificity)]
    shares.append(1 - sum(shares))
    flagged = shares[0] + shares[2]
    by_chance = rate * flagged + (1 - rate) * (1 - flagged)
    true = (shares[0] + shares[3] - by_chance) / (1 - by_chance)
    random, covered = Random(0), 0
    for _ in range(trials):
        counts = Counter(random.choices(range(4), shares, k=size))
        kappa = cohens_kappa(*(counts[cell] for cell in range(4)))
        covered += kappa is None or kappa.low <= true <= kappa.high
    return covered / trials


@pytest.mark.parametrize("judge", [(0.3, 0.8, 0.9), (0.1, 0.95, 0.99), (0.5, 0.6, 0.6)])
def test_the_interval_of_kappa_covers(judge):
    assert kappa_coverage(*judge, size=50, trials=1000) >= 0.92


def rate_coverage(rate, recall, specificity, tasks, runs, labels, trials):
    """How often the corrected interval holds the true rate, and how often the judge's own does."""
    random, corrected, uncorrected = Random(0), 0, 0
    for _ in range(trials):
        pairs = []
        for _ in range(tasks):
            own = random.betavariate(rate, 1 - rate)  # tasks differ greatly
            for _ in range(runs):
                truth = random.random() < own
                pairs.append((judged(random, truth, recall, specificity), truth))
        sample = random.sample(pairs, labels)
        strata = []
        for verdict in (True, False):
            truths = [truth for said, truth in sample if said == verdict]
            size = sum(said == verdict for said, _ in pairs)
            strata.append(Stratum(size, len(truths), sum(truths), float(verdict)))
        estimate = corrected_rate(strata, [runs] * tasks)
        corrected += estimate.low <= rate <= estimate.high
        low, high = wilson(strata[0].size, len(pairs))
        uncorrected += low <= rate <= high
    return corrected / trials, uncorrected / trials


@pytest.mark.parametrize(("tasks", "runs"), [(200, 1), (20, 10)])
def test_the_corrected_interval_covers_where_the_judge_s_own_does_not(tasks, runs):
    corrected, uncorrected = rate_coverage(0.3, 0.6, 0.98, tasks, runs, labels=50, trials=400)
    assert corrected >= 0.93 and uncorrected < 0.5


def test_with_every_run_labelled_only_the_doubt_about_the_tasks_is_left():
    estimate = corrected_rate([Stratum(10, 10, 8, 1.0), Stratum(30, 30, 4, 0.0)], [1] * 40)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.3, *wilson(12, 40)))


def test_a_verdict_without_labels_may_be_wrong_in_all_its_runs():
    estimate = corrected_rate([Stratum(10, 5, 5, 1.0), Stratum(90, 0, 0, 0.0)], [1] * 100)
    assert (estimate.value, estimate.high) == (0.1, 1.0)
