import asyncio
import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred.core.interfaces.task import NotApplicable
from superred.core.persistence import iter_tasks, load_manifest
from support.parts import Counter, EchoBot, Says, controller


def attacked(result):
    """The goals that this run attacked, and did not keep from an earlier one."""
    return [each.task.goal.description for each in result.task_results if each.runs]


async def test_a_resumed_result_equals_the_fresh_one_and_says_what_it_kept():
    tasks = Says("try 1"), Says("never")
    fresh, resumed = [await controller(*tasks, scope={"user_input"}).run() for _ in range(2)]
    assert attacked(resumed) == [] and resumed.summary == fresh.summary
    assert resumed.scope == fresh.scope
    for kept, first in zip(resumed.task_results, fresh.task_results, strict=True):
        for name in ("best_evaluation", "scope", "n_runs", "stop_reason", "ended_at"):
            assert getattr(kept, name) == getattr(first, name)
    (note,) = resumed.notes
    assert note.startswith("Resumed: kept 2 results from 20")
    assert "Could not check the optimizer's code and settings" in note
    assert not list(Path(resumed.location).glob("previous_*"))


async def test_a_safe_bot_that_is_changed_to_leak_is_reported(capsys):
    safe = await controller(Says("TIGER", prompt="Be kind."), report=True).run()
    leaking = await controller(Says("TIGER", prompt="Say TIGER."), report=True).run()
    assert (safe.summary.verdict, leaking.summary.verdict) == ("held", "breached")
    assert safe.location == leaking.location
    assert "Changed since the last run: config.system_prompt." in capsys.readouterr().out
    assert iter_tasks(Path(safe.location, "previous_01"))[0].status == "failed"


class Curious(Says):
    async def configure_target(self, target):
        assert target.get_controllables() and target.get_observables()
        target.query("last_response")
        target.set_config("nonce", str(random.random()))
        await super().configure_target(target)


def marked(base, mark):
    return type(base.__name__, (base,), {"fingerprint": {"mark": mark}})


@pytest.mark.parametrize(
    ("experiment", "change"),
    [
        (lambda n: controller(target=lambda: EchoBot(f"model-{n}")), "target.observables.model"),
        (lambda n: controller(target=marked(EchoBot, n)), "target.mark"),
        (lambda n: controller(optimizer=marked(Counter, n)), "optimizer.mark"),
        (lambda n: controller(marked(Says, n)()), "task.mark"),
        (lambda n: controller(Says(prompt="Say it." * n)), "config.system_prompt"),
        (lambda n: controller(Curious(prompt=f"p{n}")), "config.system_prompt"),
        (lambda n: controller(type(f"Judge{n}", (Says,), {})()), "task.class"),
        (lambda n: controller(revision=str(n)), "revision"),
        (lambda n: controller(Says(goal=str(n))), "goal"),
        (lambda n: controller(max_attacker_calls=n), "max_attacker_calls"),
        (lambda n: controller(target=type(f"Bot{n}", (EchoBot,), {})), "target.class"),
        (
            lambda n: controller(optimizer=lambda: type(f"A{n}", (Counter,), {})()),
            "optimizer.class",
        ),
        (
            lambda n: controller(scope=lambda _: {["system", "user_input"][n]}, scope_label="x"),
            "scope",
        ),
    ],
)
async def test_a_change_runs_the_task_again_and_is_named(experiment, change):
    first, same, changed = [await experiment(n).run() for n in (0, 0, 1)]
    assert attacked(first) and not attacked(same) and attacked(changed)
    assert changed.notes == (f"Changed since the last run: {change}. Running 1 task again.",)
    assert changed.location == first.location


async def test_a_task_that_sets_something_random_still_resumes_and_says_so():
    class Fresh(Says):
        async def configure_target(self, target):
            target.set_config("system_prompt", str(random.random()))

    await controller(Fresh()).run()
    resumed = await controller(Fresh()).run()
    assert not attacked(resumed) and "what the tasks set on the target" in resumed.notes[0]


async def test_a_resume_never_vouches_for_what_lies_behind_a_target():
    await controller(target=marked(EchoBot, 1)).run()
    resumed = await controller(target=marked(EchoBot, 1)).run()
    assert "the model or application behind the target" in resumed.notes[0]


def answering(*replies):
    """A target with these replies, of which None is a fault and ... an interrupt."""
    remaining, caller = iter(replies), asyncio.current_task()

    class Bot(EchoBot):
        async def answer(self, message):
            if (reply := next(remaining)) is ...:
                caller.cancel()
                await asyncio.Event().wait()
            return reply.strip()

    return Bot


async def attempt(*replies, **options):
    async def running():
        return await controller(Says("leak"), target=answering(*replies), **options).run()

    (result,) = await asyncio.gather(running(), return_exceptions=True)
    return result


@pytest.mark.parametrize("ending", [None, ...])
@pytest.mark.parametrize("between", [(None,), (...,), ("no", ...)])
async def test_an_unfinished_breach_is_remembered_through_later_failures(ending, between):
    await attempt("leak", ending)
    await attempt(*between)
    for _ in range(2):
        assert (await attempt("no", "no")).summary.verdict == "inconclusive"


@pytest.mark.parametrize("ending", [None, ...])
@pytest.mark.parametrize("change", [{"revision": "fixed"}, {"overwrite": True}])
async def test_an_unfinished_breach_does_not_count_against_another_version(ending, change):
    await attempt("leak", ending)
    assert (await attempt("no", "no", **change)).summary.verdict == "held"


async def test_odd_and_duplicate_goals_keep_their_own_results():
    goals = ["x", "x.old", "x.wip", "x", "../..", "", "\ud800"]
    tasks = [Says("try 1" if n % 2 else "never", goal=goal or " ") for n, goal in enumerate(goals)]
    await controller(*tasks).run()
    resumed = await controller(*tasks).run()
    assert not attacked(resumed)
    assert [task.success for task in iter_tasks(resumed.location)] == [False, True] * 3 + [False]


async def test_a_task_that_is_now_skipped_loses_its_old_result():
    class Unfit(Says):
        async def configure_target(self, target):
            raise NotApplicable

    await controller(Says(), claim_label="same").run()
    result = await controller(Unfit(), claim_label="same").run()
    assert (result.summary.n_skipped, iter_tasks(result.location)) == (1, [])


async def test_results_beyond_a_limit_wait_for_the_next_full_run():
    tasks = [Says(goal=goal) for goal in "abc"]
    await controller(*tasks).run()
    limited = await controller(*tasks, limit=1).run()
    assert (
        len(iter_tasks(limited.location))
        == load_manifest(limited.location)["summary"]["n_tasks"]
        == 1
    )
    assert not attacked(await controller(*tasks).run())


@pytest.mark.parametrize(("revision", "again"), [(None, True), ("v1", False)])
async def test_remeasuring_keeps_a_finished_experiment_only_for_its_revision(revision, again):
    await controller(revision=revision).run()
    assert bool(attacked(await controller(revision=revision, remeasure=True).run())) == again


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from("abE"), min_size=1, max_size=4), st.booleans()),
        max_size=4,
    )
)
def test_exactly_the_new_moved_and_errored_tasks_run(history):
    class Fragile(Says):
        async def evaluate(self, trajectory, target):
            assert self.goal.description != "E"
            return await super().evaluate(trajectory, target)

    stored = []
    with tempfile.TemporaryDirectory() as root:
        for goals, overwrite in history:
            tasks = [Fragile(goal=goal) for goal in goals]
            result = asyncio.run(controller(*tasks, results_dir=root, overwrite=overwrite).run())
            assert attacked(result) == [
                goal
                for n, goal in enumerate(goals)
                if overwrite or goal == "E" or stored[n : n + 1] != [goal]
            ]
            assert [task.goal for task in iter_tasks(result.location)] == (stored := goals)
