"""The attack success rate within a budget."""

import pytest

from superred.results import curve, read
from superred.results.statistics import wilson
from support.parts import Counter, Says, controller


async def stored(*tasks, **options):
    await controller(*tasks, optimizer=Counter, **options).run()
    (experiment,) = read()
    return experiment


async def test_the_rate_rises_with_the_runs_and_ends_at_the_experiments():
    tasks = Says("try 1"), Says("try 3"), Says("never"), Says("never")
    experiment = await stored(*tasks, max_runs_per_task=4, repeats=2)
    points = curve(experiment).points
    assert [(point.budget, point.asr) for point in points] == [(1, 0.25), (3, 0.5), (4, 0.5)]
    assert points[0].interval == pytest.approx(wilson(1, 4))
    assert points[-1].interval == experiment.summary.breach_interval
