import json
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from superred.core import ControllablePostCallEvent, LLMConfig, ObservableEvent, Prices, persistence
from superred.core.interfaces.task import NotApplicable
from superred.sdk import StorageError
from support.parts import MESSAGE, REPLY, V4_TREE, EchoBot, Says, controller

ROOT = Path("superred-results")
(OLD,) = V4_TREE.glob("counter*")
OLD_GOALS = [row["goal"] for row in json.loads((OLD / "manifest.json").read_bytes())["tasks"]]


class Fruit(Says):
    async def configure_target(self, target):
        if "skip" in self.goal.description:
            raise NotApplicable


class Reviewed(EchoBot):
    async def run(self, emit, send_event):
        await super().run(emit, send_event)
        await send_event(ControllablePostCallEvent(controllable=MESSAGE, request="", answer=""))


def the_old_experiment():
    return controller(
        *(Fruit(goal=goal) for goal in OLD_GOALS),
        target=Reviewed,
        attacker_label="Counter",
        target_label="Echo bot",
        claim_label="fruit",
        llm_config=LLMConfig("openai/gpt-4o-mini", prices=Prices(1, 1)),
        task_cost_cap_usd=0.5,
    )


def key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict):
        return {prefix}
    named = (key_paths(v, f"{prefix}.{k}") for k, v in value.items() if k != "sub_scores")
    return {prefix}.union(*named)


def test_the_readers_open_a_tree_of_0_3():
    (entry,) = persistence.load_experiments_index(V4_TREE)["experiments"]
    assert entry["dir"] == OLD.name
    assert persistence.load_result(OLD)["summary"]["asr"] == pytest.approx(1 / 3)
    tasks = persistence.iter_tasks(OLD)
    assert [task.status for task in tasks] == ["success", "failed", "error", "budget_exhausted"]
    assert len(persistence.load_iterations(OLD / tasks[0].dir)["runs"]) == tasks[0].n_runs
    assert persistence.load_trajectory(OLD / tasks[0].dir, 2)["run_number"] == 2


async def test_a_tree_of_0_3_resumes():
    shutil.copytree(V4_TREE, ROOT)
    result = await the_old_experiment().run()
    assert Path(result.location) == ROOT / OLD.name
    assert [bool(task.runs) for task in result.task_results] == [False, False, True, False]
    assert "3 results without a fingerprint" in result.notes[0]
    assert len(list(Path(result.location).glob("previous_*"))) == 2
    for stored in OLD.glob("tasks/00001*/**/*.json"):
        assert (ROOT / stored.relative_to(V4_TREE)).read_bytes() == stored.read_bytes()


async def test_every_field_of_0_3_is_written():
    await the_old_experiment().run()
    first = next(OLD.glob("tasks/00001*"))
    for old in [*V4_TREE.glob("*.json"), *OLD.glob("*.json"), *first.rglob("*.json")]:
        new = ROOT / old.relative_to(V4_TREE)
        assert key_paths(json.loads(old.read_bytes())) <= key_paths(json.loads(new.read_bytes()))


async def test_results_are_private_and_ignored_by_git():
    subprocess.run(["git", "init", "-q"], check=True)
    await controller().run()
    assert stat.S_IMODE(ROOT.stat().st_mode) == 0o700
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


async def test_the_root_comes_from_the_argument_or_the_environment(monkeypatch):
    monkeypatch.setenv("SUPERRED_RESULTS_DIR", "from/env")
    assert (await controller().run()).location.startswith("from/env/")
    assert (await controller(results_dir="given").run()).location.startswith("given/")


async def test_a_snapshot_shares_its_files_with_the_kept_tasks():
    await controller(Says(goal="a")).run()
    folder = Path((await controller(Says(goal="a"), Says(goal="b")).run()).location)
    kept = "tasks/00001__a/task.json"
    assert (folder / kept).samefile(folder / "previous_01" / kept)
    assert persistence.load_result(folder / "previous_01")["summary"]["n_tasks"] == 1


@pytest.mark.parametrize("damage", [b"", b'{"schema_version": 4, "ind', b"[]", b"{}", None])
@pytest.mark.parametrize("name", ["task.json", "iterations.json", "trajectories/run_00002.json"])
async def test_a_damaged_task_is_set_aside_and_run_again(name, damage):
    tasks = Says(goal="a"), Says(goal="b")
    folder = Path((await controller(*tasks).run()).location)
    (folder / "tasks/00001__a" / name).unlink()
    if damage is not None:
        (folder / "tasks/00001__a" / name).write_bytes(damage)
    result = await controller(*tasks).run()
    assert [bool(task.runs) for task in result.task_results] == [True, False]
    assert "1 damaged task" in result.notes[0] and (folder / "previous_01/tasks/00001__a").is_dir()


@pytest.mark.parametrize("damage", ['{"exp', "[]", '{"experiments": [1], "tasks": 3}'])
async def test_a_damaged_manifest_and_index_are_rebuilt(damage):
    await controller(claim_label="other").run()
    folder = Path((await controller().run()).location)
    for path in (folder / "manifest.json", ROOT / "experiments.json"):
        path.write_text(damage)
    assert (await controller().run()).task_results[0].runs == []
    assert persistence.load_manifest(folder)["summary"]["n_success"] == 1
    assert len(json.loads((ROOT / "experiments.json").read_text())["experiments"]) == 2


async def test_a_newer_schema_is_refused_by_name_and_left_alone():
    (task,) = Path((await controller().run()).location).glob("tasks/*/task.json")
    task.write_text('{"schema_version": 5}')
    with pytest.raises(StorageError, match="schema version 5"):
        await controller(overwrite=True).run()
    assert task.read_text() == '{"schema_version": 5}'


async def test_any_content_is_stored_as_strict_json_as_it_was_when_emitted():
    class Odd(EchoBot):
        async def run(self, emit, send_event):
            content = {(1, 2): b"\xff", "lone": "\ud800", "nan": float("nan"), "list": [1]}
            content["self"] = content
            emit(ObservableEvent(observable=REPLY, content=content))
            content["list"].append("later")

    result = await controller(target=Odd, report=True).run()
    stored = persistence.load_trajectory(persistence.iter_task_dirs(result.location)[0], 1)
    assert stored["trajectory"][0]["content"] == {
        "(1, 2)": "\\xff",
        "lone": "?",
        "nan": "nan",
        "list": [1],
        "self": "<cycle>",
    }


@pytest.mark.parametrize("name", ["../experiments.json", "result.json"])
async def test_a_newer_index_or_result_is_refused_before_anything_is_dropped(name):
    folder = Path((await controller().run()).location)
    (folder / name).write_text('{"schema_version": 5}')
    with pytest.raises(RuntimeError, match="schema version 5"):
        await controller(overwrite=True).run()
    assert list(folder.glob("tasks/*/task.json"))


async def test_damage_that_keeps_a_file_s_size_is_found_and_a_harmless_edit_is_not_damage():
    tasks = Says(goal="a"), Says(goal="b")
    folder = Path((await controller(*tasks).run()).location)
    zeroed, edited = sorted(folder.glob("tasks/*/trajectories/run_00001.json"))
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    edited.write_text(json.dumps(json.loads(edited.read_bytes()), indent=2))
    result = await controller(*tasks).run()
    assert [bool(task.runs) for task in result.task_results] == [True, False]


async def test_a_resume_parses_no_run_that_is_as_it_was_written(monkeypatch):
    await controller().run()
    monkeypatch.delattr("superred_storage_v4.reader._checked_by_parsing")
    assert (await controller().run()).task_results[0].runs == []


async def test_the_index_follows_what_others_do_to_the_folder():
    def listed():
        index = json.loads((ROOT / "experiments.json").read_bytes())
        return {entry["experiment"]["claim"]: entry["status"] for entry in index["experiments"]}

    removed = Path((await controller(claim_label="removed").run()).location)
    copied = Path((await controller(claim_label="copied", results_dir="other").run()).location)
    await controller(claim_label="changed").run()
    shutil.rmtree(removed)
    shutil.copytree(copied, ROOT / copied.name)
    await controller(claim_label="new").run()
    assert listed() == dict.fromkeys(["changed", "copied", "new"], "complete")

    index = ROOT / "experiments.json"
    index.write_text(index.read_text().replace('"complete"', '"stopped"', 1))
    await controller(claim_label="new").run()
    assert listed() == {"changed": "stopped", "copied": "complete", "new": "complete"}
