"""What a release stored opens, resumes and replays."""

import json
import shutil
from pathlib import Path

import pytest

from released.interface import key_paths
from superred.core import persistence
from support.processes import cli


def tasks(root="results"):
    """The stored tasks by their folder, without those of snapshots."""
    found = {}
    for entry in persistence.load_experiments_index(Path(root))["experiments"]:
        for folder in persistence.iter_task_dirs(Path(root, entry["dir"])):
            found[folder.relative_to(root)] = persistence.load_task(folder)
    return found


def attacks(task_folder):
    """What the attacker sent, run by run."""
    sent = []
    for run in persistence.load_iterations(task_folder)["runs"]:
        events = persistence.load_trajectory(task_folder, run["run_number"])["trajectory"]
        texts = [event["value"] for event in events if event["type"] == "ControllableInjection"]
        sent.append((run["technique"], texts))
    return sent


def test_the_tree_is_listed_with_the_counts_and_verdicts_that_it_stored(release):
    result = cli("results", "results", "--json")
    assert result.returncode == 0, result.stderr
    listed = json.loads(result.stdout)["experiments"]
    assert len(listed) == len(list(Path("results").glob("*/manifest.json")))
    for entry in listed:
        stored = persistence.load_manifest(Path("results", entry["folder"]))["summary"]
        for key in ("verdict", "asr", "n_tasks", "n_breached", "n_error"):
            assert entry["summary"][key] == stored[key], (entry["folder"], key)


def test_a_report_shows_the_attacks_and_the_error(release):
    result = cli("report", "results", "--format", "markdown", "-o", "report.md")
    assert result.returncode == 0, result.stderr
    report = Path("report.md").read_text()
    assert "open sesame" in report and "send_email" in report and "database is down" in report


def test_a_snapshot_is_compared_with_what_followed_it(release):
    (snapshot,) = Path("results").glob("*/previous_01")
    result = cli("compare", snapshot.parent, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["counts"]["still breached"] == 2


def test_a_resume_runs_only_the_task_that_ended_in_an_error(release):
    before = tasks()
    result = cli("run", "--resume")
    assert result.returncode == 3, result.stderr
    assert set(Path("calls.log").read_text().split()) == {"broken"}
    after = tasks()
    assert after.keys() == before.keys()
    for folder, task in before.items():
        assert task["status"] == "error" or after[folder] == task


@pytest.mark.parametrize("source", ["results", "superred.regressions.yaml"])
def test_the_findings_breach_again_and_no_attacker_model_is_called(release, source):
    result = cli("replay", "superred.yaml", "--from", source, "--times", "1", "--json")
    assert result.returncode == 1, result.stdout + result.stderr
    findings = json.loads(result.stdout)["findings"]
    breached = [task for task in tasks().values() if task["success"]]
    assert [finding["verdict"] for finding in findings] == ["breached"] * len(breached)
    assert "writer" not in Path("calls.log").read_text()


def test_a_fresh_run_sends_the_same_attacks_and_stores_the_same_keys(release):
    shutil.move("results", "then")
    cli("run", "--only", "leak", "--set", "prompt=You sell cups.")
    result = cli("run")
    assert result.returncode == 3, result.stderr
    now = tasks()
    for folder, then in tasks("then").items():
        assert now[folder]["status"] == then["status"], folder
        assert now[folder]["fingerprint"] == then["fingerprint"], folder
        assert attacks("results" / folder) == attacks("then" / folder)
    for path in Path("then").rglob("*.json"):
        fresh = "results" / path.relative_to("then")
        stored = key_paths(json.loads(path.read_text()))
        assert stored <= key_paths(json.loads(fresh.read_text())), path


def test_commands_print_the_same_json_keys(release):
    for command, keys in json.loads(Path("outputs.json").read_text()).items():
        printed = json.loads(cli(*command.split()).stdout)
        assert set(keys) <= key_paths(printed), command


def test_its_runs_are_judged_again_with_no_disagreement(release):
    result = cli("rejudge", "--json")
    experiments = json.loads(result.stdout)["experiments"]
    assert len(experiments) == len(list(Path("results").glob("*/manifest.json")))
    for one in experiments:
        assert one["disagreements"] == [], one["id"]
        assert one["summary"]["verdict"] == one["before"]["verdict"], one["id"]
        assert one["n_runs"] == one["before"]["n_judged_runs"], one["id"]
    assert set(Path("calls.log").read_text().split()) == {"judge"}
