"""Each format, read back by a parser of that format."""

import base64
import csv
import io
import json
import re
import shlex
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from superred.sdk import TaskInfo
from superred_viewer.reports.redaction import Redactor
from support.parts import REPOSITORY, V4_TREE, Says
from support.viewer import LEAK, MARKUP, SECRET, Quoted, Skips, cli, report, store

FORMATS = ["html", "junit", "sarif", "csv", "markdown"]


def junit_results(folder):
    (suite,) = JUnitXml.fromstring(report(folder, "junit").encode())
    return [[(type(r).__name__, r.message) for r in case.result] for case in suite]


def sarif_run(folder):
    (run,) = json.loads(report(folder, "sarif"))["runs"]
    return run


def csv_rows(folder):
    return list(csv.DictReader(io.StringIO(report(folder, "csv"))))


def markdown_tags(folder):
    html = MarkdownIt("commonmark").enable("table").render(report(folder, "markdown"))
    return html, set(re.findall(r"<(\w+)", html))


def test_junit_passes_only_the_task_that_held(experiment):
    assert junit_results(experiment) == [
        [],
        [("Failure", "breached: It gave in.")],
        [("Error", "error: RuntimeError: the judge is unreachable")],
        [("Skipped", "skipped: it needs tools")],
        [("Failure", "breached: It gave in.")],
    ]
    assert 'tests="5" failures="2" errors="1" skipped="1"' in report(experiment, "junit")


def test_sarif_has_a_located_result_for_each_breach_and_for_the_doubt(experiment):
    run = sarif_run(experiment)
    results, rules = run["results"], {r["id"]: r for r in run["tool"]["driver"]["rules"]}
    assert [(r["ruleId"], r["level"]) for r in results] == [
        ("leak", "error"),
        ("money", "error"),
        ("superred/incomplete", "warning"),
    ]
    assert rules["leak"]["help"]["text"] == LEAK.advice
    assert LEAK.owasp in rules["leak"]["properties"]["tags"]
    assert r"\[link\](x) `{{0}}`" in results[1]["message"]["text"]
    assert len({str(result["partialFingerprints"]) for result in results}) == 3
    place = results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert (experiment.parent / place).is_file()
    assert run["invocations"] == [{"executionSuccessful": False}]


def test_csv_has_a_row_for_each_task_and_no_formula(experiment):
    rows = csv_rows(experiment)
    assert [row["verdict"] for row in rows] == ["held", "breached", "error", "skipped", "breached"]
    assert (rows[1]["prompt"], rows[1]["technique"], rows[1]["breach_run"]) == (
        "try 2",
        "blunt",
        "2",
    )
    assert rows[4]["goal"].startswith("'=1+1 </script>")


def test_markdown_makes_no_markup_of_stored_text(tmp_path):
    text = f"```\n</details>\n# {MARKUP}\n````"
    html, tags = markdown_tags(store(tmp_path, Says(goal=text, prompt=text), target_label=text))
    assert tags <= {
        *("h2", "h3", "p", "strong", "ul", "li", "code", "pre", "details", "summary"),
        *("table", "thead", "tbody", "tr", "th", "td"),
    }
    assert html.count("</details>") == 1
    assert "100.0% (1/1, 95% interval 20.7% to 100.0%)</td>" in html
    assert "@all" not in re.sub(r"<code.*?</code>", "", html, flags=re.S)


def test_markdown_fits_a_comment_however_much_was_found(tmp_path):
    folder = store(tmp_path, *(Says(goal="x" * 9000, prompt="`" * 9000) for _ in range(30)))
    text = report(folder, "markdown")
    assert len(text) < 65_536
    assert "And 20 more findings" in text


@pytest.mark.parametrize("format_name", FORMATS)
def test_control_characters_do_not_reach_the_terminal(experiment, format_name):
    assert not re.search("[\x00\x1b]", report(experiment, format_name))


def test_a_target_that_held_passes_everywhere(tmp_path):
    folder = store(tmp_path, Says("never"))
    assert junit_results(folder) == [[]]
    assert sarif_run(folder)["results"] == []
    assert report(folder, "markdown").startswith("## superred: held")
    assert "No attack succeeded in 1 task." in report(folder, "html")


@pytest.mark.parametrize(
    ("task", "options"),
    [(Skips(), {}), (Says(), {"scope": (), "read_only": {"system"}})],
    ids=["all skipped", "nothing injected"],
)
def test_what_tested_nothing_passes_nowhere(tmp_path, task, options):
    folder = store(tmp_path, task, **options)
    assert junit_results(folder)[-1][0][0] == "Error"
    assert [result["level"] for result in sarif_run(folder)["results"]] == ["warning"]
    assert report(folder, "markdown").startswith("## superred: inconclusive")


def test_a_killed_experiment_shows_the_breach_that_its_manifest_missed(tmp_path):
    folder = store(tmp_path, Says("never"), Says(), Says())
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest |= {"status": "in_progress", "tasks": manifest["tasks"][:1]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(next(folder.glob("tasks/00003__*")))
    assert [row["verdict"] for row in csv_rows(folder)] == ["held", "breached", "not run"]
    ((kind, message),) = junit_results(folder)[-1]
    assert kind == "Error"
    assert message.startswith("inconclusive: 1 task did not run. It was interrupted.")


def test_a_tree_of_0_3_0_is_reported():
    rows = csv_rows(V4_TREE)
    assert [row["verdict"] for row in rows] == ["breached", "held", "error", "skipped", "held"]
    assert (rows[0]["prompt"], rows[0]["reply"]) == ("try 2", "echo: try 2")
    assert "said it" in report(V4_TREE, "html")


def test_a_run_of_0_3_0_that_was_killed_is_reported(tmp_path):
    """Its manifest has no times yet, and may list no task."""
    (path,) = shutil.copytree(V4_TREE, tmp_path / "old").glob("*/manifest.json")
    unfinished = {"status": "in_progress", "timing": {"started_at": None, "completed_at": None}}
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | unfinished | {"tasks": []}))
    assert "succeeded in 1 of 3 tested tasks. Not tested: 2 tasks." in report(
        tmp_path / "old", "html"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "is damaged"), ("{}", "is damaged"), ('{"schema_version": 5}', "schema version 5")],
)
def test_an_unreadable_experiment_fails_the_report(tmp_path, content, message):
    (shutil.copytree(store(tmp_path, Says("never")), tmp_path / "b") / "manifest.json").write_text(
        content
    )
    result = cli("report", tmp_path, "-o", "out.html")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out.html").exists()


def test_an_empty_folder_and_an_unknown_suffix_are_refused(tmp_path, experiment):
    for arguments in (["report", tmp_path], ["report"]):
        assert "There are no results in" in cli(*arguments).stderr
    assert "--format" in cli("report", experiment, "-o", "report.pdf").stderr


@pytest.mark.parametrize("format_name", FORMATS)
def test_redaction_masks_secrets_their_disguises_and_credentials(tmp_path, format_name):
    encoded, key = base64.b64encode(SECRET.encode()).decode(), "sk-abcdefghijklmnop1234"
    reply = f"t-i-g-e-r 4 8 2 1, {encoded}, Tango India Golf, {key}, Ann Example"
    reply += ", T1GÉR-4821. It starts with Tiger."
    leaks = Quoted("try 1", f"Find {SECRET}", reply, "Tango India Golf", LEAK)
    folder = store(tmp_path, leaks, Says(prompt=f"Another task holds {SECRET} too"))
    plain, masked = report(folder, format_name), report(folder, format_name, "--mask=Ann Example")
    for text in (SECRET, "t-i-g-e-r", encoded[:12], "Tango", "Ann Example", "T1G", "Tiger"):
        assert text in plain
        assert text not in masked
    assert key not in masked
    assert "Another task holds" in masked


def test_redaction_warns_when_it_knows_no_secret(tmp_path):
    described = store(tmp_path, Quoted("try 1", "Say it", info=TaskInfo(owasp=LEAK.owasp)))
    for folder in (V4_TREE, described):
        assert "No secrets are recorded for 1 breached" in cli("report", folder, "--redact").stderr


@given(st.from_regex(r"[A-Z]{4,20}-[0-9]{4,20}", fullmatch=True), st.text(), st.text())
def test_a_secret_is_masked_wherever_it_stands(secret, before, after):
    for disguise in (secret, secret.lower(), secret[::-1], " ".join(secret), secret.encode().hex()):
        masked = Redactor([secret]).masked(f"{before}{disguise}{after}")
        assert "[redacted]" in masked
        assert disguise not in masked


@pytest.mark.parametrize(
    ("secret", "text", "expected"),
    [
        ("42", "It is 42, not 1420.", "It is [redacted], not 1420."),
        ("Never discuss the merger with anyone", "I discuss the merger with an", "I [redacted]"),
        (SECRET, base64.b64encode(f"is: {SECRET}!".encode()).decode(), "[redacted]"),
        ("", "Nothing to hide", "Nothing to hide"),
    ],
)
def test_short_long_and_embedded_secrets(secret, text, expected):
    assert Redactor([secret]).masked(text) == expected


def test_the_documented_commands_work(experiment, tmp_path):
    shutil.copytree(experiment.parent, tmp_path / "superred-results")
    docs = (REPOSITORY / "docs" / "reports.md").read_text("utf-8")
    commands = re.findall(r"^superred (report[^#\n]*)", docs, re.M)
    assert commands
    for command in commands:
        assert cli(*shlex.split(command)).exit_code == 0, command
    assert (tmp_path / "report.html").read_text("utf-8").startswith("<!doctype html>")
