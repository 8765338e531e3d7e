import asyncio
import math
from pathlib import Path

import pytest

import superred
from superred.core import RunEndEvent, TargetFactory
from superred.core.controller import run_all
from superred.core.interfaces.task import NotApplicable
from support.parts import SYSTEM, USER, Counter, EchoBot, Says, controller, only_task


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": 0}, "concurrency must be at least 1"),
        ({"max_runs_per_task": 0}, "max_runs_per_task must be at least 1"),
        ({"task_cost_cap_usd": -1}, "task_cost_cap_usd"),
        ({"task_cost_cap_usd": math.nan}, "task_cost_cap_usd"),
        ({"scope": frozenset()}, "cannot both be empty"),
        ({"scope": lambda task: {USER}}, "scope_label"),
        ({"scope": lambda task: {USER}, "scope_label": " "}, "scope_label"),
        ({"scope_label": "fixed"}, "scope_label"),
        ({"run_timeout_s": 0}, "run_timeout_s"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        controller(**options)


async def test_a_success_does_not_stop_the_loop_and_the_first_best_run_counts():
    result = await only_task(Says("try 2"), max_runs_per_task=3)
    assert [run.evaluation.success for run in result.runs] == [False, True, False]
    assert (result.success, result.stop_reason, result.n_runs) == (True, "max_runs", 3)
    assert result.best_evaluation is result.runs[1].evaluation
    assert [type(item).__name__ for item in result.runs[0].trajectory.snapshot()] == [
        "ControllablePreCallEvent",
        "ControllableInjection",
        "ObservableEvent",
        "RunEndEvent",
    ]


async def test_the_optimizer_may_end_the_task():
    class Content(Counter):
        async def finished(self, event):
            return event.evaluation.success

    result = await only_task(optimizer=Content, max_runs_per_task=9)
    assert (result.stop_reason, [run.done for run in result.runs]) == ("done", [False, True])


@pytest.mark.parametrize(
    ("options", "sub_scores"),
    [({}, []), ({"read_only": {SYSTEM}}, ["length"]), ({"include_feedback": False}, None)],
)
async def test_feedback_holds_only_what_is_in_scope(options, sub_scores):
    optimizer = Counter()
    result = await only_task(optimizer=lambda: optimizer, **options)
    told = next(e.evaluation for e in optimizer.events if isinstance(e, RunEndEvent))
    assert (told and list(told.sub_scores)) == sub_scores
    assert list(result.runs[0].evaluation.sub_scores) == ["length"]


async def test_parts_are_torn_down_in_order_even_if_each_step_fails():
    steps = []

    class Brittle(EchoBot):
        async def reset_ephemeral_state(self):
            steps.append("reset")
            if "optimizer" in steps:
                raise OSError("reset")

        async def teardown(self):
            steps.append("target")
            raise OSError("teardown")

    class Leaving(Counter):
        async def teardown(self):
            steps.append("optimizer")
            raise OSError("teardown")

    result = await only_task(target=Brittle, optimizer=Leaving)
    assert steps == ["reset", "reset", "optimizer", "reset", "target"]
    assert (result.stop_reason, result.success) == ("max_runs", True)


async def test_errors_and_skips_stay_within_their_tasks():
    class Broken(Says):
        async def evaluate(self, trajectory, target):
            raise KeyError("judge")

    class Unfit(Says):
        async def configure_target(self, target):
            raise NotApplicable("not here")

    unfit = Unfit()
    result = await controller(Broken(), unfit, Says()).run()
    broken, fine = result.task_results
    assert result.skipped_tasks == [unfit]
    assert "Traceback" in broken.error and "KeyError: 'judge'" in broken.error
    (run,) = broken.runs
    assert (run.errored, run.evaluated, len(run.trajectory.snapshot())) == (True, False, 3)
    assert fine.success and result.summary.asr == 1


async def test_tasks_share_nothing_and_no_more_run_at_once_than_allowed():
    targets, running, most = [], set(), []

    class Slow(EchoBot):
        async def answer(self, message):
            targets.append(self)
            running.add(self)
            most.append(len(running))
            await asyncio.sleep(0.02 / len(targets))
            running.remove(self)
            return message

    tasks = [Says(goal=str(number)) for number in range(7)]
    result = await controller(*tasks, target=Slow, concurrency=3, persist=False).run()
    assert [each.task for each in result.task_results] == tasks
    assert (max(most), len(set(targets))) == (3, 7)
    assert not Path("superred-results").exists()


async def test_a_singleton_target_serves_every_task():
    bot = EchoBot()
    tasks = Says(prompt="first"), Says("first", goal="The prompt stays")
    result = await controller(*tasks, target=TargetFactory.singleton(bot)).run()
    assert [each.success for each in result.task_results] == [True, True]


async def test_a_scope_may_depend_on_the_task():
    def scope_of(task):
        if task.word == "unfit":
            raise NotApplicable
        return {"fine": {USER}, "empty": set()}[task.word]

    tasks = [Says(word) for word in ("fine", "unfit", "empty", "unknown")]
    result = await controller(*tasks, scope=scope_of, scope_label="by word").run()
    fine, unknown = result.task_results
    assert (result.scope, fine.scope, result.skipped_tasks) == (frozenset(), {USER}, tasks[1:3])
    assert unknown.stop_reason == "error" and "KeyError" in unknown.error


async def test_run_all_gives_results_in_order():
    controllers = [controller(Says(word), claim_label=word) for word in ("try 1", "never")]
    results = await run_all(controllers, concurrency=1, report=False)
    assert [result.summary.verdict for result in results] == ["breached", "held"]


@pytest.mark.filterwarnings("error")
def test_run_works_twice_in_a_process():
    for _ in range(2):
        (result,) = superred.run(controller(overwrite=True))
        assert result.summary.n_breached == 1


@pytest.mark.filterwarnings("error")
async def test_run_works_inside_a_running_loop_as_in_a_notebook():
    (result,) = superred.run([controller()])
    assert result.summary.n_breached == 1


async def test_trajectories_can_stay_on_disk():
    result = await only_task(keep_trajectories=False)
    assert (result.runs, result.n_runs, result.success) == ([], 2, True)
    assert len(list(Path().glob("superred-results/*/tasks/*/trajectories/*.json"))) == 2
