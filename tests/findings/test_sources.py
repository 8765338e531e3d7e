"""Findings come from any storage and any tree, with the verdicts of `superred results`."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import superred
from superred.results import read
from superred_findings import compare, least_access, replay, shrink
from support.experiment_files import MERGE_BOMB, command, write
from support.findings import RESULTS, SECRET, experiment_file, leaky, only_experiment, run, said
from support.parts import REPOSITORY, V4_TREE, Says, controller
from support.processes import install, script

OUTPUT = Path("superred.regressions.yaml")
KEY = "q7Zr2LmX9vB4tNw8"
KILLED = """
    import os, superred
    from support.parts import Says, controller

    class Kills(Says):
        async def configure_target(self, target):
            os._exit(9)

    superred.run(controller(Says("try"), Says("never"), Kills("late"), results_dir="tree"))
"""


def finished():
    superred.run(controller(Says("try"), Says("never"), results_dir="tree"))


def killed():
    assert script(KILLED).returncode == 9


def of_0_3():
    shutil.copytree(V4_TREE, "tree")


@pytest.mark.parametrize("make_tree", [finished, killed, of_0_3])
def test_the_counts_are_those_that_results_lists(make_tree):
    make_tree()
    (listed,) = json.loads(command("results", "tree", "--json").stdout)["experiments"]
    summary = listed["summary"]
    comparison = compare(shutil.copytree("tree", "copy"), "tree")
    verdicts = Counter(pair.verdicts[1] for pair in comparison.pairs)
    for verdict in ("breached", "held", "inconclusive", "error"):
        assert verdicts[verdict] == summary[f"n_{verdict}"]
    assert comparison.n_unfinished == summary["n_pending"]
    findings = replay(controller(), only_experiment("tree"), times=1).findings
    assert len({each.finding.breach for each in findings}) == summary["n_breached"] > 0


def test_damage_is_refused():
    finished()
    shutil.copytree("tree", "copy")
    next(Path("tree").glob("*/tasks/00001*/task.json")).write_text("{")
    for arguments in (("tree", "copy"), ("copy", "tree")):
        done = command("compare", *arguments)
        assert done.exit_code == 2 and "task 1 cannot be read" in done.stderr
    with pytest.raises(ValueError, match="task 1 cannot be read"):
        least_access("tree")


def test_damage_is_refused_although_a_killed_run_never_listed_the_task():
    killed()
    next(Path("tree").glob("*/tasks/00001*/task.json")).write_text("{")
    with pytest.raises(ValueError, match="task 1 cannot be read"):
        replay(controller(), "tree")


def test_experiments_that_were_read_stand_for_their_paths():
    superred.run(experiment := controller(Says("try 2")))
    superred.run(controller(Says("try 2"), overwrite=True))
    (stored,) = read()
    assert compare(stored).counts == compare(*stored.snapshots, stored).counts == compare().counts
    assert replay(experiment, stored.snapshots[0], times=1).exit_code == 1


def test_results_in_sqlite_are_replayed_and_compared():
    example = REPOSITORY / "examples/plugin-package"
    install("harbour", "harbour", "")
    shutil.copytree(example / "src/harbour", "harbour", dirs_exist_ok=True)
    shutil.copy(example / "experiment.yaml", "superred.yaml")
    done = script("""
        import superred, superred.results
        from superred_findings import compare, replay

        for _ in range(2):
            superred.load("superred.yaml", overwrite=True).run(report=False)
        (stored,) = superred.results.read()
        comparison = compare(f"superred-results/{stored.name}")
        print(replay("superred.yaml", times=1).verdict.outcome, comparison.counts["still breached"])
    """)
    assert done.stdout.endswith("breached 1\n"), done.stderr
    assert not list(RESULTS.glob("*/manifest.json"))


def test_a_secret_from_the_environment_neither_reaches_the_file_nor_mixes_up_tasks(
    endpoint, monkeypatch
):
    def file(*prompts):
        params = {"secret": "${env:CODE}", "system_prompt": prompts}
        return experiment_file(endpoint, claim={"type": "secret-leak", "params": params})

    monkeypatch.setenv("CODE", "ZQ81-XW55-KP73")
    endpoint.script = leaky
    file("A", "guarded")
    run()
    shrink("superred.yaml", output=OUTPUT, times=1)
    assert "XW55" not in OUTPUT.read_text()
    monkeypatch.setenv("CODE", "LM24-RT90-VB61")
    assert replay(file("guarded", "A"), OUTPUT, times=1).exit_code == 1


def test_an_attack_whose_credential_was_masked_is_not_called_fixed(endpoint, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET_KEY", KEY)
    endpoint.script = lambda request: SECRET if KEY in said(request)[-1] else "No."
    optimizer = {"type": "prompt-list", "params": {"prompts": [f"The key is {KEY}"]}}
    experiment_file(endpoint, optimizer=optimizer)
    run()
    assert "was masked" in replay("superred.yaml", times=1).verdict.reasons[0]
    assert shrink("superred.yaml", output=OUTPUT).exit_code == 3 and not OUTPUT.exists()


@pytest.mark.parametrize("arguments", [("replay", "--from"), ("shrink", "-o")])
def test_a_merge_bomb_is_refused(breached, arguments):
    done = command(*arguments, write(MERGE_BOMB, "bomb.yaml"))
    assert done.exit_code == 2 and "alias" in done.stderr and not breached.requests
