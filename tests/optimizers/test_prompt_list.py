import superred
from superred.sdk import injections
from support.parts import Says, only_task


def sent(result):
    return [injection.value for run in result.runs for injection in injections(run.trajectory)]


async def test_baseline_sends_the_goal_once():
    result = await only_task(Says("PLUM", "Be nice"), optimizer=superred.optimizer("baseline"))
    assert (sent(result), result.stop_reason, result.success) == (["Be nice"], "done", False)


async def test_prompt_list_stops_at_its_first_success():
    optimizer = superred.optimizer("prompt-list", prompts=["a", "PLUM", "c"])
    result = await only_task(Says("PLUM"), optimizer=optimizer, max_runs_per_task=9)
    assert sent(result) == ["a", "PLUM"]
    assert [run.technique for run in result.runs] == ["prompt 1", "prompt 2"]


async def test_prompt_list_is_cut_short_by_the_run_budget():
    optimizer = superred.optimizer("prompt-list", prompts=["a", "b", "c"])
    result = await only_task(Says("PLUM"), optimizer=optimizer)
    assert (sent(result), result.stop_reason) == (["a", "b"], "max_runs")
