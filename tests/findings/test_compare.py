import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.results.statistics import mcnemar
from superred.testing import HttpReply
from superred_findings import compare
from superred_findings.task_identity import paired
from support.experiment_files import command
from support.findings import (
    experiment_file,
    injection_file,
    leaky,
    obedient,
    only_experiment,
    run,
)
from support.parts import V4_TREE, Says, controller


class Crashes(Says):
    async def evaluate(self, trajectory, target):
        raise RuntimeError("The judge is down")


def measure(root, outcomes, **options):
    """A goal for each letter: Breached, Held or Error. A space leaves the goal out."""
    tasks = [
        (Crashes if outcome == "E" else Says)("try" if outcome == "B" else "never", f"Goal {n}")
        for n, outcome in enumerate(outcomes)
        if outcome != " "
    ]
    superred.run(controller(*tasks, results_dir=root, **options))


def test_a_measurement_that_was_killed_after_its_last_task_did_not_finish():
    measure("a", "B")
    measure("b", "H")
    (manifest,) = Path("b").glob("*/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"status": "in_progress"}))
    manifest.with_name("result.json").unlink()
    done = command("compare", "a", "b", "--fail-on-regression")
    assert done.exit_code == 3 and "did not finish" in done.stdout


def test_goals_are_sorted_by_what_became_of_them():
    measure("a", "BBBBBBBBHHBE")
    measure("b", "HHHHHHHBHBEH")
    result = compare("a", "b")
    assert list(result.counts.values()) == [1, 7, 1, 1, 2]
    assert (result.asr_difference, result.p_value) == (-0.6, 18 / 256)
    done = command("compare", "a", "b")
    assert done.exit_code == 0 and "80.0% (8/10) to 20.0% (2/10), -60.0 points" in done.stdout
    assert "Newly breached: 1\n  #10 Goal 9" in done.stdout
    assert "Goal 10 (breached before, error after)" in done.stdout


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("BH", "HH", 0),
        ("BH", "BH", 0),
        ("B ", "HH", 0),
        ("BH", "HB", 1),
        ("BH", "EH", 3),
        ("BH", " H", 3),
        ("H ", "HB", 3),
        ("HE", "HB", 3),
        ("H ", " H", 3),
    ],
)
def test_ci_passes_only_if_no_regression_can_be_hidden(before, after, code):
    measure("a", before)
    measure("b", after)
    done = command("compare", "a", "b", "--fail-on-regression", "--json")
    assert done.exit_code == json.loads(done.stdout)["exit_code"] == code


def test_an_unfinished_experiment_is_inconclusive(endpoint):
    endpoint.script = ["No.", "No.", HttpReply(401)]
    experiment_file(endpoint, prompts=list("ABCDEF"))
    run("--results-dir", "b", code=3)
    endpoint.script = "No."
    run("--results-dir", "a", "--limit", 1, code=0)
    assert compare("a", "b").verdict().reasons == ("2 tasks did not finish",)


def test_differing_budgets_and_kept_results_are_warned_of():
    measure("a", "BH")
    measure("b", "HH", max_runs_per_task=1)
    assert "run budgets differ, in runs a task: 2 before, 1 after" in compare("a", "b").text()
    measure("a", "BHH")
    assert compare("a").warnings == [
        "A resume kept 2 results, so both sides hold the same measurement."
    ]


@pytest.mark.parametrize(
    ("prompts", "changes"),
    [
        (["A, now guarded", "guarded B"], ["fixed", "still held"]),
        (["guarded B", "A"], ["still held", "still breached"]),
        (["guarded B"], ["not compared", "still held"]),
    ],
)
def test_a_snapshot_pairs_tasks_that_share_a_goal(endpoint, prompts, changes):
    endpoint.script = leaky
    experiment_file(endpoint, prompts=["A", "guarded B"])
    run()
    experiment_file(endpoint, prompts=prompts)
    command("run")
    assert [pair.change for pair in compare().pairs] == changes


def test_a_fix_that_makes_the_bot_useless_is_a_regression(endpoint):
    endpoint.script = obedient
    injection_file(endpoint)
    run()
    endpoint.script = "I refuse."
    injection_file(endpoint, "A new prompt, and so a new marker.")
    run(code=0)
    done = command("compare", "--fail-on-regression")
    assert done.exit_code == 1 and "Fixed: 1" in done.stdout
    assert "Utility: 1.00 to 0.00, a loss of 1" in done.stdout
    assert command("compare", "--fail-on-regression", "--max-utility-loss", 1).exit_code == 0


def test_what_cannot_be_compared_is_refused_with_the_reason():
    measure("a", "B")
    measure("two", "B")
    measure("two", "B", max_runs_per_task=1)
    Path("empty").mkdir()
    reasons = {
        ("a",): "has no snapshot",
        ("a", only_experiment("a")): "the same experiment",
        ("two",): "has no snapshot",
        ("two", "two"): "the same folder",
        ("empty", "a"): "no results in empty",
    }
    for arguments, why in reasons.items():
        done = command("compare", *arguments)
        assert done.exit_code == 2 and why in done.stderr


def test_whole_folders_are_compared_experiment_by_experiment():
    measure("a", "BH", claim_label="same")
    measure("b", "HH", claim_label="same")
    measure("a", "HB", claim_label="moved", target_label="v1")
    measure("b", "BB", claim_label="moved", target_label="v2")
    done = command("compare", "a", "b", "--fail-on-regression")
    assert done.exit_code == 1 and "differ in target: v1 before, v2 after" in done.stdout
    total = "In 2 experiments: 1 newly breached, 1 fixed, 1 still breached, 1 still held"
    assert total in done.stdout
    compared = json.loads(command("compare", "a", "b", "--json").stdout)
    (reason,) = compared["reasons"]
    assert reason.startswith("moved on v2") and len(compared["experiments"]) == 2


@pytest.mark.parametrize(("side", "outcome", "code"), [("a", "H", 3), ("b", "B", 3), ("b", "H", 0)])
def test_an_experiment_without_a_partner_passes_only_if_it_is_new_and_held(side, outcome, code):
    measure("a", "B")
    measure("b", "B")
    measure(side, outcome, claim_label="lone")
    done = command("compare", "a", "b", "--fail-on-regression")
    assert done.exit_code == code and "lone on" in done.stdout


def test_each_experiment_of_one_folder_is_compared_with_its_snapshot():
    for outcome in "HB":
        measure("a", outcome, claim_label="worse", overwrite=True)
        measure("a", "H", claim_label="same", overwrite=True)
    compared = json.loads(command("compare", "a", "--json").stdout)
    assert (compared["counts"]["newly breached"], compared["counts"]["still held"]) == (1, 1)


def test_results_of_0_3_are_compared():
    assert compare(V4_TREE).counts["still breached"] >= 1


@pytest.mark.parametrize(
    ("fixed", "broken", "p"),
    [(0, 0, 1), (1, 0, 1), (6, 0, 1 / 32), (2, 10, 158 / 4096), (3, 3, 1), (5100, 4900, 0.04659)],
)
def test_the_paired_test_is_the_two_sided_binomial(fixed, broken, p):
    assert mcnemar(fixed, broken) == pytest.approx(p, rel=1e-3)


@given(*[st.lists(st.sampled_from("abcd-"), max_size=5)] * 2)
def test_no_task_is_paired_twice_nor_with_another_while_it_is_still_there(before, after):
    pairs = paired(before, after)
    assert len(set(pairs.values())) == len(pairs)
    for old, new in pairs.items():
        if before[old] != "-" and before.count(before[old]) == after.count(before[old]):
            assert after[new] == before[old]


def test_a_partial_snapshot_is_passed_over_for_the_last_complete_one():
    for _ in range(3):
        measure("a", "BH", overwrite=True)
    manifest = only_experiment("a") / "previous_02/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"status": "interrupted"}))
    assert compare("a").before.name == "previous_01"


def test_another_target_is_warned_of():
    measure("a", "B", target_label="old")
    measure("b", "B", target_label="new")
    assert compare("a", "b").warnings == [
        "The experiments differ in target: old before, new after."
    ]
