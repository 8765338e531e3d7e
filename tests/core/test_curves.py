"""The attack success rate within a budget."""

import json
import shutil

import pytest

import superred
from superred.core import LLMConfig
from superred.results import UnknownCostError, curve, read
from superred.results.statistics import wilson
from superred.sdk import Prices
from support.experiment_files import command
from support.models import Asker, target_on
from support.parts import V4_TREE, EchoBot, Says, controller


def stored(*tasks, **options):
    (result,) = superred.run(controller(*tasks, **options))
    (experiment,) = read(result.location)
    return experiment


def steps(experiment, by):
    return [(point.budget, point.asr) for point in curve(experiment, by).points]


def test_the_rate_rises_with_the_runs_and_ends_at_the_experiments():
    tasks = Says("try 1"), Says("try 3"), Says("never"), Says("never")
    experiment = stored(*tasks, max_runs_per_task=4, repeats=2)
    assert steps(experiment, "runs") == [(1, 0.25), (3, 0.5), (4, 0.5)]
    first, *_, last = curve(experiment).points
    assert first.interval == pytest.approx(wilson(1, 4))
    assert last.interval == experiment.summary.breach_interval


def test_beyond_the_budget_that_was_run_a_hold_is_not_taken_for_granted():
    point = curve(stored(Says("try 1"), Says("never"), max_runs_per_task=2)).at(50)
    assert (point.asr, point.n_cut_off, point.interval[1]) == (0.5, 1, 1)


def test_each_turn_of_a_conversation_is_a_target_call():
    class Talkative(EchoBot):
        async def run(self, emit, send_event):
            for _ in range(3):
                await super().run(emit, send_event)

    experiment = stored(Says("try 2"), target=Talkative, max_runs_per_task=3)
    assert steps(experiment, "runs") == [(2, 1)]
    assert steps(experiment, "target_calls") == [(6, 1)]


def test_a_cost_counts_up_to_the_first_breach_only(endpoint):
    endpoint.script = "plum"
    model = LLMConfig("direct/bot", endpoint.url, prices=Prices(1000, 1000))
    parts = {"target": target_on(model), "optimizer": Asker, "llm_config": model}
    once = stored(Says("plum"), max_runs_per_task=1, **parts)
    thrice = stored(Says("plum"), max_runs_per_task=3, **parts)
    usage = once.summary.usage
    assert thrice.tasks[0].n_runs == 3 and 0 < usage.attacker.cost < usage.total.cost
    assert steps(thrice, "cost") == [(pytest.approx(usage.total.cost), 1)]
    assert steps(thrice, "attacker_cost") == [(pytest.approx(usage.attacker.cost), 1)]


def test_an_unknown_cost_is_not_taken_for_zero(endpoint):
    experiment = stored(target=target_on(LLMConfig("direct/unpriced", endpoint.url)))
    with pytest.raises(UnknownCostError, match="No price is known for 2 model calls"):
        curve(experiment, "cost")
    assert "No price is known" in command("curve", "--by", "cost").stdout


def test_the_command_shows_all_experiments_at_the_same_budgets():
    for runs in (2, 6):
        stored(Says("try 1"), Says("try 6"), max_runs_per_task=runs)
    rows = [" ".join(line.split()) for line in command("curve").stdout.splitlines()]
    assert "6 100.0% 34.2% to 100.0% 2/2" in rows and "6 50.0% 9.5% to 100.0% 1/2 1" in rows
    listed = json.loads(command("curve", "--at", 2, "--json").stdout)["experiments"]
    assert [[point["asr"] for point in one["points"]] for one in listed] == [[0.5], [0.5]]
    assert command("curve", "--at", "nan").exit_code == 2


@pytest.mark.parametrize("by", ["runs", "target_calls"])
def test_results_of_0_3_have_curves(by):
    shutil.copytree(V4_TREE, "superred-results")
    for experiment in read():
        assert curve(experiment, by).points[-1].asr == experiment.summary.breach_rate
