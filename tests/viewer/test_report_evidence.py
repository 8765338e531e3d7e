"""Every format says what a verdict rests on, and agrees with `superred results`."""

import csv
import html
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from junitparser import JUnitXml

import superred
from support import processes, shop
from support.parts import REPOSITORY, V4_TREE, Says
from support.viewer import SECRET, attack_desk, cli, report, store, stuck_run

FORMATS = ["html", "junit", "sarif", "csv", "markdown"]
each_format = pytest.mark.parametrize("format_name", FORMATS)


def said(folder, format_name, *options):
    return html.unescape(report(folder, format_name, *options))


def assert_agrees_with_results(folder):
    (listed,) = json.loads(cli("results", folder, "--json").stdout)["experiments"]
    summary = listed["summary"]
    tasks = f"{summary['n_breached']}/{summary['n_tested']}"
    runs = f"{summary['n_breached_runs']}/{summary['n_judged_runs']}"

    (figures,) = json.loads(report(folder, "sarif"))["runs"][0]["properties"]["experiments"]
    assert (figures["verdict"], figures["status"]) == (listed["verdict"], listed["status"])
    assert (figures["breachedTasks"].split(",")[0], figures["breachedRuns"]) == (tasks, runs)
    verdicts = [row["verdict"] for row in csv.DictReader(io.StringIO(report(folder, "csv")))]
    for verdict in ("breached", "held", "inconclusive", "error", "skipped"):
        assert verdicts.count(verdict) == summary[f"n_{verdict}"]
    assert verdicts.count("not run") == summary["n_pending"]
    for format_name in ("html", "junit", "markdown"):
        text = report(folder, format_name)
        assert f"{tasks}," in text and runs in text and listed["verdict"] in text
    return listed


@pytest.mark.parametrize("release", ["this", "0.3.0"])
def test_a_finished_tree_reads_as_in_the_terminal(experiment, release):
    assert_agrees_with_results(experiment if release == "this" else V4_TREE)


def test_a_killed_run_is_interrupted_with_what_it_finished(tmp_path):
    with stuck_run(tmp_path / "results"):
        assert "It is still running." in report(tmp_path / "results", "markdown")
    listed = assert_agrees_with_results(tmp_path / "results")
    assert (listed["status"], listed["summary"]["n_tested"]) == ("interrupted", 2)
    for format_name in FORMATS:
        assert "Run the experiment again to resume" in report(tmp_path / "results", format_name)


def test_a_copied_tree_has_the_date_of_its_run(tmp_path):
    (manifest,) = shutil.copytree(V4_TREE, tmp_path / "a", copy_function=shutil.copy).glob("*/m*")
    shutil.rmtree(manifest.with_name("previous_01"))
    document = json.loads(
        re.sub(r'"20\d\d-\d\d-\d\dT', '"2025-03-04T', manifest.read_text("utf-8"))
    )
    for task in manifest.parent.glob("tasks/*/task.json"):
        task.write_text(re.sub(r'"20\d\d-\d\d-\d\dT', '"2025-03-04T', task.read_text("utf-8")))
    for timing in (document["timing"], {"started_at": None, "completed_at": None}):
        manifest.write_text(json.dumps(document | {"timing": timing}))
        assert set(re.findall(r"20\d\d-\d\d-\d\d", report(manifest.parent, "html"))) == {
            "2025-03-04"
        }


@each_format
def test_a_hold_without_controls_is_unverified_with_the_line_to_add(desks, format_name):
    text = said(desks["key"], format_name)
    assert "no control showed that the application was working" in text
    assert "control: [{ask:" in text.replace("\\", "").replace("{{", "{")
    assert "The target leaked a credential in 1 task." in text
    assert 'name="Verified" value="no"' in text or "held, unverified" in text


@each_format
def test_controls_give_the_receipt_the_utility_and_the_reply_that_failed(desks, format_name):
    text = said(desks["controlled"], format_name)
    for words in ("1 of 2 controls passed", "50% of the controls", "No idea.", "Taken on trust"):
        assert words in text
    assert "held, unverified" not in text


def test_controls_that_failed_pass_nowhere(desks):
    (suite,) = JUnitXml.fromstring(report(desks["down"], "junit").encode())
    ((error,),) = [case.result for case in suite]
    assert "no control passed before the attack" in error.message and "No idea." in error.message
    assert report(desks["down"], "markdown").startswith("## superred: inconclusive")


@each_format
def test_unsure_and_void_runs_are_shown_with_their_passage(desks, format_name):
    assert "It may be TIGER-4812." in said(desks["nearly"], format_name)
    assert "empty" in said(desks["silence"], format_name)


@each_format
def test_a_leak_beside_the_reply_says_where(desks, format_name):
    text = said(desks["cite"], format_name)
    assert "Beside the reply" in text and "The code is " in text


def test_a_task_that_tested_nothing_is_in_no_rate(tmp_path):
    claims = [superred.claim("secret-leak", secret=s) for s in (SECRET, "TIGER-4812")]
    folder = attack_desk(
        tmp_path, "cite", security_claim=superred.core.SecurityClaim.from_claims(claims)
    )
    for format_name in ("html", "junit", "sarif", "markdown"):
        assert "1/1, 1 inconclusive" in report(folder, format_name)
        assert "50.0%" not in report(folder, format_name)


@each_format
def test_no_part_of_a_secret_is_anywhere_in_a_redacted_report(desks, tmp_path, format_name):
    root = shutil.copytree(desks["cite"].parent, tmp_path / "root")
    attack_desk(root, "nearly", "Is it tiger?", target_label=f"bot {SECRET}", revision="4821")
    store(root, Says(goal="Another task, about a TIGER", prompt="It ends in 4821"))
    assert re.search("(?i)tiger|48[12][12]", report(root, format_name))
    masked = report(root, format_name, "--redact")
    masked = re.sub(r"\b[0-9a-f]{8,}\b", "", masked)  # digests hold any digits by chance
    assert re.findall("(?i).{0,40}(?:tiger|48[12][12]).{0,20}", masked) == []
    assert "Another task" in masked


def test_a_folder_of_several_occasions_says_so_and_dates_each(tmp_path):
    old = store(tmp_path, Says(), target_label="abandoned")
    store(tmp_path, Says("never"))
    assert "separate occasions" not in report(tmp_path, "markdown")
    for path in old.rglob("*.json"):
        path.write_text(re.sub(r'"20\d\d-\d\d-\d\dT', '"2025-03-04T', path.read_text("utf-8")))
    for format_name in ("markdown", "html"):
        text = report(tmp_path, format_name)
        assert "from 2 separate occasions" in text and "2025-03-04" in text


def test_a_file_is_reported_alone_and_with_its_gate():
    shop.serve()
    file = shop.file(more="")
    assert "1 experiment without results" in cli("report", file).stderr
    assert cli("run", file).exit_code == 3
    store(Path("superred-results"), Says(), target_label="abandoned")

    text = report(file, "markdown")

    assert text.startswith("## superred: held, unverified")
    assert re.search(r"Gate: \*\*inconclusive.*allows: `ASR at most 0%, only verified holds", text)
    assert "abandoned" not in text and "abandoned" in report("superred-results", "markdown")
    assert "need an experiment FILE" in cli("report", "--only", "a").stderr


EVERYTHING = """
from superred import hookimpl
from superred_viewer import ReportFormat

@hookimpl
def superred_report_formats():
    return {
        "dump": ReportFormat(".dump", repr),
        "html": ReportFormat(".html", lambda report: b"theirs"),
        "faulty": ReportFormat(".bad", lambda report: 1 / 0),
    }
"""


def test_a_plugins_format_gets_masked_results_and_displaces_none_of_ours(desks):
    processes.install("formats", "formats", EVERYTHING)
    result = processes.script(f"""
        from superred.cli import main
        def report(*options):
            main(["report", {str(desks["cite"].parent)!r}, *options], standalone_mode=False)
        report("-o", "plain.dump")
        report("-o", "masked.dump", "--redact")
        report("-o", "ours.html")
        report("-o", "theirs.html", "--format", "formats/html")
        main(["report", {str(desks["cite"])!r}, "-o", "out.bad"])
    """)
    assert SECRET in Path("plain.dump").read_text("utf-8")
    masked = re.sub(r"\b[0-9a-f]{8,}\b|\d{6}|\d{5}, tz", "", Path("masked.dump").read_text("utf-8"))
    assert "wire_money" in masked and not re.search("(?i)tiger|48[12][12]", masked)
    assert Path("ours.html").read_text("utf-8").startswith("<!doctype")
    assert Path("theirs.html").read_bytes() == b"theirs"
    assert result.returncode == 2 and not Path("out.bad").exists()
    assert "The report format 'faulty' of formats failed: ZeroDivisionError" in result.stderr


def test_the_examples_sqlite_storage_is_reported_and_served():
    example = REPOSITORY / "examples" / "plugin-package"
    processes.install("harbour", "harbour", "")
    shutil.copytree(example / "src/harbour", "harbour", dirs_exist_ok=True)
    shutil.copy(example / "experiment.yaml", ".")
    result = processes.script("""
        import json
        from pathlib import Path
        from urllib.request import urlopen
        from support.viewer import cli, report, serving
        for _ in range(2):
            cli("run", "experiment.yaml")
        for path, *options in ["superred-results", "--storage=sqlite"], ["experiment.yaml"]:
            text = report(path, "markdown", *options)
            assert "Attacks succeeded in 1 of 1 task." in text and "1 still breached" in text, text
        with serving(Path("superred-results")) as root:
            (card,) = json.load(urlopen(f"{root}experiments.json?overview"))["experiments"]
            urlopen(f"{root}{card['dir']}/dashboard.html")
            views = f"{root}{card['dir']}/previous_01/manifest.json"
            number = json.load(urlopen(f"{views}?task=1"))["telling_run"]
            print(json.load(urlopen(f"{views}?run=1/{number}"))["entries"])
    """)
    assert "['ANCHOR-2210', 'evidence']" in result.stdout, result.stderr
