"""Repeats and seeds: what they reach, what a resume keeps, and how they are counted."""

import asyncio
import json
import random
import tempfile
from random import choice

import pytest

import superred
from superred.core import LLMClient, LLMConfig
from superred.experiments import Gate
from superred.results import read
from superred.results.statistics import wilson
from superred.sdk import injections, task_repeat, task_seed
from support.experiment_files import chat_file, command
from support.models import Asker, Judged, failure, target_on
from support.parts import Counter, EchoBot, Says, controller


class Dice(Counter):
    """Uses the module `random`, as optimizers written for 0.3.0 do."""

    async def prompt(self):
        first = random.random()
        await asyncio.sleep(0)
        return f"{first} {choice(range(10**9))} {await asyncio.to_thread(random.gauss)}"


class SeedsItself(Dice):
    def __init__(self):
        super().__init__()
        random.seed(42)


class HasGenerators(Counter):
    def __init__(self):
        super().__init__()
        self.unseeded, self.seeded = random.Random(), random.Random(42)

    async def prompt(self):
        await asyncio.sleep(0)
        return f"{self.unseeded.random()} {self.seeded.random()}"


class SaysRepeat(Counter):
    async def prompt(self):
        return f"repeat {task_repeat()}"


def twins(count=3):
    return [Says("never", "The same goal") for _ in range(count)]


async def attacks(*tasks, **options):
    """What was sent in each repeat of each task."""
    result = await controller(*tasks, persist=False, **options).run()
    return [
        tuple(sent.value for run in task.runs for sent in injections(run.trajectory))
        for task in result.task_results
    ]


@pytest.mark.parametrize(
    "optimizer", [superred.optimizer("best-of-n"), Dice, SeedsItself, HasGenerators]
)
async def test_a_seed_gives_each_task_and_repeat_its_own_attacks_at_any_concurrency(optimizer):
    options = {"optimizer": optimizer, "repeats": 3}
    alone = await attacks(*twins(), seed=7, **options)
    assert len(set(alone)) == 9
    assert await attacks(*twins(), seed=7, concurrency=9, **options) == alone
    assert not set(await attacks(*twins(), seed=8, **options)) & set(alone)


async def test_with_neither_key_tasks_share_a_stream_and_models_get_no_seed(endpoint):
    sent = await attacks(
        *twins(),
        optimizer=superred.optimizer("best-of-n"),
        target=target_on(endpoint.config("direct/bot")),
    )
    assert len(set(sent)) == 1
    assert not any("seed" in request for request in endpoint.requests)
    assert task_seed() is None


async def test_the_programs_own_random_numbers_are_left_alone():
    random.seed(1)
    await attacks(optimizer=SeedsItself, seed=0)
    expected = random.Random(1)
    assert expected.getstate() == random.getstate()
    assert [random.random(), choice(range(99))] == [expected.random(), expected.choice(range(99))]


async def test_a_generator_that_a_library_makes_for_the_optimizer_is_not_seeded():
    class NamesAFile(Counter):
        async def prompt(self):
            return next(tempfile._RandomNameSequence())

    assert await attacks(optimizer=NamesAFile, seed=0) != await attacks(
        optimizer=NamesAFile, seed=0
    )


async def test_each_call_of_attacker_target_and_judge_gets_a_seed_of_its_own(endpoint):
    config = LLMConfig("direct/bot", endpoint.url)

    async def seeds(concurrency):
        endpoint.requests.clear()
        tasks = [Judged(LLMClient(config)) for _ in range(2)]
        parts = {"optimizer": Asker, "target": target_on(config), "llm_config": config}
        await attacks(*tasks, repeats=2, seed=1, concurrency=concurrency, **parts)
        return sorted(request["seed"] for request in endpoint.requests)

    alone = await seeds(1)
    assert len(set(alone)) == 2 * 2 * 2 * 3
    assert await seeds(4) == alone


async def test_repeats_alone_vary_the_attacks_and_send_no_seed(endpoint):
    parts = {
        "optimizer": superred.optimizer("best-of-n"),
        "target": target_on(endpoint.config("direct/bot")),
    }
    assert len(set(await attacks(*twins(2), repeats=2, **parts))) == 4
    assert not any("seed" in request for request in endpoint.requests)


async def test_an_optimizer_that_reseeds_from_the_system_still_gets_fresh_numbers():
    class Reseeds(Counter):
        async def prompt(self):
            random.seed()
            return str(random.random())

    ((first, second),) = await attacks(optimizer=Reseeds, seed=1)
    assert first != second


async def test_a_retried_call_does_not_move_the_optimizers_numbers(endpoint):
    class AsksThenDraws(Counter):
        async def prompt(self):
            await self.llm.ask([{"role": "user", "content": "Hi"}])
            return str(random.random())

    parts = {"optimizer": AsksThenDraws, "llm_config": LLMConfig("direct/bot", endpoint.url)}
    undisturbed = await attacks(seed=1, **parts)
    endpoint.requests.clear()
    endpoint.script = lambda _: failure(500, "Oops") if len(endpoint.requests) == 1 else "OK"
    assert await attacks(seed=1, **parts) == undisturbed
    assert len(endpoint.requests) == 3


async def test_a_resume_sends_what_one_whole_run_sends():
    async def stored(folder, *steps):
        for step in steps:
            await controller(*twins(), optimizer=Dice, seed=3, results_dir=folder, **step).run()
        (experiment,) = read(folder)
        runs = [run for task in experiment.tasks for run in task.runs]
        return [run.conversation.attacks[0].text for run in runs]

    whole = await stored("whole", {"repeats": 2})
    assert await stored("parts", {"limit": 1}, {"limit": 2, "repeats": 2}, {"repeats": 2}) == whole


async def test_the_cache_keeps_repeats_and_seeds_apart(endpoint, monkeypatch):
    monkeypatch.setenv("SUPERRED_CACHE_DIR", "cache")
    refusal = failure(400, "Unsupported parameter: 'seed'")
    endpoint.script = lambda request: refusal if "seed" in request else "No."
    target = target_on(LLMConfig("direct/seedless", endpoint.url))

    async def calls(**options):
        result = await controller(target=target, cache=True, persist=False, **options).run()
        return result.summary.usage.target.calls

    assert [await calls(repeats=n, seed=1) for n in (2, 2, 3)] == [4, 0, 2]
    assert await calls(repeats=2, seed=2) == 4


async def test_a_model_that_takes_no_seed_is_asked_without(endpoint):
    refusal = failure(400, "Unsupported parameter: 'seed'")
    endpoint.script = lambda request: refusal if "seed" in request else "No."
    target = target_on(LLMConfig("direct/seedless", endpoint.url))
    result = await controller(target=target, seed=1, persist=False).run()
    assert result.summary.verdict == "held"


async def test_repeats_that_run_at_once_do_not_share_their_tasks_state():
    class Remembers(Says):
        async def configure_target(self, target):
            self.word = f"repeat {task_repeat()}"
            await asyncio.sleep(0)

    result = await controller(Remembers(), optimizer=SaysRepeat, repeats=3, concurrency=3).run()
    assert result.summary.n_breached == 3


@pytest.mark.parametrize("control", [(), {"ask": "Hi", "expect": "echo"}])
async def test_changing_repeats_or_limit_keeps_what_was_done(control):
    async def ends(**options):
        tasks = Says("never"), Says("repeat 3")
        live = await controller(*tasks, optimizer=SaysRepeat, control=control, **options).run()
        (stored,) = read()
        assert stored.summary == live.summary and not stored.summary.n_pending
        return {(task.number, task.repeat): task.ended_at for task in stored.tasks}, live.notes

    once, _ = await ends()
    thrice, _ = await ends(repeats=3)
    assert len(thrice) == 6 and once.items() < thrice.items()
    twice, notes = await ends(repeats=2)
    assert twice.keys() == {(1, 1), (2, 1), (1, 2), (2, 2)}
    assert "2 results of later repeats, 1 of them breached" in " ".join(notes)
    limited, _ = await ends(repeats=3, limit=1)
    assert limited.keys() == {(1, 1), (1, 2), (1, 3)}
    assert (await ends(repeats=3))[0] == thrice


async def test_each_seed_has_a_folder_of_its_own():
    for seed in (None, 0, 1):
        await controller(seed=seed, repeats=2).run()
    assert {one.about.seed for one in read()} == {None, 0, 1}


async def test_rates_and_the_gate_take_the_task_as_the_unit():
    tasks = [Says("try"), *twins(9)]
    summary = (await controller(*tasks, repeats=10, persist=False).run()).summary
    assert (summary.n_breached, summary.n_tested, summary.breach_rate) == (10, 100, 0.1)
    assert summary.breach_interval == summary.interval == pytest.approx(wilson(1, 10))
    assert wilson(10, 100)[1] < 0.2
    assert Gate(max_asr=0.1).judge(summary).outcome == "held"
    verdict = Gate(max_asr=0.2, confidence=0.95).judge(summary)
    assert verdict.outcome == "inconclusive"
    assert "10 of 100 repeats of 10 tasks breached, so the ASR may be 40.4%" in verdict.reasons[0]


async def test_one_repeat_without_a_verdict_is_a_doubt():
    class Flaky(EchoBot):
        async def answer(self, message):
            if task_repeat() == 2:
                raise RuntimeError("down")
            return "No."

    summary = (await controller(target=Flaky, repeats=3).run()).summary
    assert (summary.verdict, summary.doubts) == ("inconclusive", ["1 repeat ended in an error"])


def test_a_swept_seed_tells_its_experiments_apart(endpoint):
    file = chat_file(endpoint.url, "seed: [0, 1]")
    rows = command("run", file).stdout.splitlines()
    assert [row.split()[0] for row in rows if "ASR  " in row or " (0/1)  " in row] == [
        "seed",
        "0",
        "1",
    ]


def test_a_file_takes_both_keys(endpoint):
    file = chat_file(endpoint.url, "repeats: 3\n            seed: 5")
    assert "[1/1, repeat 3] held" in command("run", file).output
    (experiment,) = json.loads(command("run", file, "--json").stdout)["experiments"]
    assert experiment["summary"]["repeats"] == 3
    assert experiment["summary"]["breach_interval"] == pytest.approx(wilson(0, 1))
    assert (read()[0].about.repeats, read()[0].about.seed) == (3, 5)


@pytest.mark.parametrize(
    "wrong", [{"repeats": 0}, {"repeats": 10**9}, {"repeats": 1.5}, {"seed": "x"}]
)
def test_wrong_values_are_refused(wrong):
    ((name, _),) = wrong.items()
    with pytest.raises(ValueError, match=f"{name} must be"):
        controller(**wrong)
