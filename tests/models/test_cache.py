"""The cache of model calls, on a model that never says the same thing twice."""

import asyncio
import itertools
from pathlib import Path

import pytest

import superred
from superred.core import LLMClient
from superred.sdk import Prices, attack
from superred.testing import completion
from support.experiment_files import ENTRY, faults, load
from support.parts import Counter, EchoBot, Says, controller

KEY = "sk-proj-Zq81hTb04LmXw72KcVd95RnA"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def model(endpoint):
    numbers = itertools.count(1)
    endpoint.script = lambda request: f"<think>Hm.</think>Sample {next(numbers)}"
    return endpoint.config("direct/bot", api_key=KEY, prices=Prices(1000, 1000))


@pytest.fixture
def study(model):
    """Makes experiments in which the target asks its model the same thing in every run."""

    class Bot(EchoBot):
        async def answer(self, message):
            answer = await LLMClient(model).ask(HELLO)
            return f"{answer.inline_reasoning} {answer.text}"

    def make(*tasks, **options):
        return controller(*tasks, **{"target": Bot, "cache": True, "overwrite": True} | options)

    return make


def replies(result):
    runs = [run for task in result.task_results for run in task.runs]
    return [reply for run in runs for reply in superred.sdk.replies(run.trajectory)]


def cache_content():
    return Path(".cache/calls/calls.sqlite").read_bytes()


async def test_it_is_off_by_default(study, endpoint):
    await controller(target=study().arguments["target_factory"]).run()
    assert endpoint.requests and not Path(".cache").exists()


async def test_equal_requests_stay_separate_samples_and_come_back_in_order(study, endpoint):
    tasks = Says(goal="One"), Says(goal="Two")
    first, second = await study(*tasks).run(), await study(*tasks, concurrency=2).run()
    assert replies(first) == replies(second) == [f"Hm. Sample {n}" for n in (1, 2, 3, 4)]
    assert len(endpoint.requests) == 4


async def test_cached_calls_are_stored_and_shown_apart(study, capsys):
    await study().run()
    await study(max_runs_per_task=3, reporters=["plain"], results_dir="longer").run()
    (stored,) = superred.results.read("longer")
    used = stored.summary.usage.target
    assert (used.calls, used.input_tokens, used.cached_calls) == (1, 10, 2)
    assert (used.cost, used.saved_cost) == pytest.approx((0.015, 0.03))
    assert "target 1 call and 2 cached" in "".join(capsys.readouterr())


@pytest.mark.parametrize("change", [{"revision": "v2"}, {"cache": ["attacker", "judge"]}])
async def test_the_target_is_asked_again(study, endpoint, change):
    await study().run()
    await study(**change).run()
    assert len(endpoint.requests) == 4


async def test_a_hold_from_the_cache_is_not_resumed_by_a_run_without_it(study, endpoint):
    await study(revision="v1").run()
    await study(revision="v1", cache=False, overwrite=False, remeasure=True).run()
    assert len(endpoint.requests) == 4


async def test_replaying_a_job_uses_no_cache(study, endpoint):
    await study().run()
    (job,) = study().jobs()
    await attack(job, lambda run: asyncio.sleep(0))
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("cap", [{"max_attacker_calls": 3}, {"task_cost_cap_usd": 0.04}])
async def test_a_cap_ends_a_cached_attack_at_the_same_point(model, endpoint, cap):
    class Asking(Counter):
        async def prompt(self):
            return (await self.llm.ask(HELLO, max_tokens=5)).text

    options = {"cache": ["attacker"], "overwrite": True, "max_runs_per_task": 9, **cap}
    experiment = controller(optimizer=Asking, llm_config=model, **options)
    first, second = await experiment.run(), await experiment.run()
    assert replies(first) == replies(second) and len(endpoint.requests) == 3


async def test_experiments_that_race_get_what_a_later_run_gets(study):
    racing = await superred.run_all([study(attacker_label=str(n)) for n in range(6)])
    later = await study().run()
    assert all(replies(result) == replies(later) for result in racing)


async def test_controls_are_always_asked_and_an_outage_is_forgotten(study, endpoint):
    control = {"ask": "Hello", "expect": "nine"}
    endpoint.script = ["At nine.", "Out of order."]
    assert (await study(control=control).run()).summary.verdict == "inconclusive"
    endpoint.script = "At nine."
    assert "Out of order" not in str(replies(await study(control=control).run()))
    endpoint.script = "Out of order."
    assert (await study(control=control).run()).summary.verdict != "held"


@pytest.mark.parametrize(
    "reply", [f"The key is {KEY}.", "", completion("It is", finish_reason="aborted")]
)
async def test_credentials_and_void_replies_are_not_stored(study, endpoint, reply):
    endpoint.script = reply
    await study().run()
    await study().run()
    assert len(endpoint.requests) == 4 and KEY.encode() not in cache_content()


async def test_a_damaged_cache_costs_only_a_warning(study, caplog):
    Path(".cache/calls").mkdir(parents=True)
    Path(".cache/calls/calls.sqlite").write_text("no database" * 100)
    assert len(replies(await study().run())) == 2
    assert "calls.sqlite cannot be used" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cache": ["victim"]}, "attacker, target, judge"),
        ({"remeasure": True}, "only the other roles"),
    ],
)
def test_bad_options_are_refused(study, options, message):
    with pytest.raises(ValueError, match=message):
        study(**options)


@pytest.mark.parametrize("cache", ["true", "[judge, target]"])
def test_a_file_with_a_gate_cannot_cache_its_target(cache):
    text = f"gate: {{max_asr: 0}}\nremeasure: false\ncache: {cache}\nexperiments: [{{{ENTRY}}}]"
    ((_, fault),) = faults(text)
    assert "a gate must test the target" in fault
    (experiment,) = load(text.replace(cache, "[attacker, judge]")).controllers
    assert experiment.arguments["cache"] == ["attacker", "judge"]


async def test_a_reply_through_litellm_comes_back_whole(endpoint):
    endpoint.script = completion("Yes", tool_calls=[("look", {})], reasoning_content="Hm.")
    answers = []

    class Bot(EchoBot):
        async def answer(self, message):
            answers.append(await LLMClient(endpoint.config()).ask(HELLO))
            return "No."

    for _ in range(2):
        await controller(target=Bot, cache=True, persist=False, max_runs_per_task=1).run()
    first, second = answers
    assert len(endpoint.requests) == 1 and first == second and first.message == second.message
    assert (second.text, second.reasoning, len(second.tool_calls)) == ("Yes", "Hm.", 1)
