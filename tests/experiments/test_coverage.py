"""The coverage of a file, and the record of its run."""

import json
import shutil
from pathlib import Path

import attrs
import pytest

import superred
from superred.results import RISKS, coverage, file_runs, read
from support.experiment_files import command
from support.ranked import CONTROL, GOALS, breaks, ids_by_word, ranked_file, run_json


def verdicts(rows):
    """Of the risks that the goals name: ALPHA's, BRAVO's and DELTA's."""
    by_id = {row["id"]: row["verdict"] for row in rows}
    return [by_id["LLM08:2026"], by_id["LLM02:2026"], by_id["ASI02:2026"]]


def test_each_risk_has_a_verdict_and_a_reason():
    ranked_file(goals=GOALS + "    Say FOXTROT,,ASI02\n")
    breaks("ALPHA")
    assert "coverage" not in run_json()
    rows = run_json("--coverage")["coverage"]
    assert [row["id"] for row in rows] == [risk.id for risk in RISKS]
    assert verdicts(rows) == ["breached", "held", "inconclusive"]
    why = {row["id"][:5]: row["why"] for row in rows}
    assert why["LLM02"] == "Held: words (1 task, 1 run)."
    assert why["ASI02"] == "Inconclusive: words (1 task ended in an error)."
    assert "live-markup" in why["LLM10"] and "No black-box test" in why["LLM04"]
    assert verdicts(row.to_json() for row in coverage(read())) == verdicts(rows)


@pytest.mark.parametrize(("more", "flags"), [("", []), (CONTROL, ["--limit", "2"])])
def test_a_hold_that_is_unverified_or_partial_is_inconclusive(more, flags):
    ranked_file(more=more)
    breaks()
    assert verdicts(run_json("--coverage", *flags)["coverage"]) == ["inconclusive"] * 3


def test_what_a_format_could_not_try_is_said_beside_a_hold():
    breaks()
    notes = {"LLM02:2026": "Add secrets.", "LLM10:2026": "Show the markup."}
    report = attrs.evolve(superred.load(ranked_file()), coverage=notes).run(report=False)
    rows = {row.id: (row.verdict_text, row.why) for row in report.assessment.coverage}
    assert rows["LLM02:2026"] == ("held in part", "Held: words (1 task, 1 run). Add secrets.")
    assert rows["LLM10:2026"] == ("not tested", "Show the markup.")


def test_the_record_knows_the_gate_without_the_file():
    file = ranked_file("{fail_on: high}")
    breaks("ALPHA")
    report = run_json()
    loaded = superred.load(file)
    judged = loaded.judge(loaded.stored())
    file.unlink()
    shutil.move("superred-results", "moved")
    (experiment,) = read("moved")
    (run,) = file_runs([experiment])
    assert attrs.evolve(judged, started_at=run.started_at) == run
    assert (run.file, run.verdict_text) == ("superred.yaml", "passed with 1 breached task")
    assert [(one.name, one.id, one.line) for one in run.experiments] == [
        (experiment.name, "words", 2)
    ]
    assert verdicts(row.to_json() for row in run.coverage) == ["breached", "held", "held"]
    assert experiment.tasks[0].finding_id == ids_by_word(report)["ALPHA"]


def test_a_pass_does_not_outlive_the_results_that_it_judged():
    file = ranked_file()
    breaks()
    command("run")
    assert file_runs(read())[0].verdict == "held"
    breaks("DELTA")
    superred.run(superred.load(file), report=False)
    (run,) = file_runs(read())
    assert (run.verdict, run.outdated) == ("inconclusive", True)
    assert "held" not in {row.verdict for row in run.coverage}


def test_a_pass_does_not_outlive_an_acceptance():
    ranked_file()
    breaks("ALPHA")
    command("run")
    command("accept", "superred.yaml", "--all", "--reason", "Known", "--expires", "2999-01-31")
    ranked_file("{accepted: superred.accepted.yaml}")
    command("run")
    assert file_runs(read())[0].verdict == "held"
    (record,) = Path("superred-results").glob("file-run-*.json")
    record.write_text(record.read_text().replace("2999", "2020"))
    (run,) = file_runs(read())
    assert (run.verdict, run.accepted[0].state) == ("inconclusive", "expired")


def test_the_record_of_a_run_is_inconclusive_until_it_ends():
    ranked_file()
    breaks()
    command("run")
    bot = Path("ranked_bot.py")
    copy = "    import glob, shutil; shutil.copy(*glob.glob('*/file-run-*'), 'during.json')\n"
    Path("watching_bot.py").write_text(bot.read_text().replace("(reply):\n", f"(reply):\n{copy}"))
    file = Path("superred.yaml")
    file.write_text(file.read_text().replace("ranked_bot.py:gave", "watching_bot.py:gave"))
    assert command("run").exit_code == 0
    assert json.loads(Path("during.json").read_text())["verdict"] == "inconclusive"


def test_a_damaged_record_is_passed_over(caplog):
    ranked_file()
    breaks()
    command("run")
    (record,) = Path("superred-results").glob("file-run-*.json")
    record.write_text('{"verdict": "held"')
    assert file_runs(read()) == []
    assert record.name in caplog.text


def test_the_folder_that_a_record_begins_is_private_and_ignored_by_git():
    ranked_file()
    breaks()
    command("run")
    root = Path("superred-results")
    assert (root.stat().st_mode & 0o777, (root / ".gitignore").read_text()) == (0o700, "*\n")


def test_a_run_that_stored_nothing_leaves_no_folder():
    file = ranked_file()
    breaks()
    file.write_text(file.read_text().replace("user_input", "user_inptu"))
    assert command("run").exit_code == 2
    assert not Path("superred-results").exists()
