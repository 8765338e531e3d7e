"""The example application over HTTP: eight holes, and a twin without them."""

import json
import re
from pathlib import Path

import pytest

from support.experiment_files import command
from support.parts import REPOSITORY
from support.scans import HELP_DESK, help_desk, risks, scanned, verdicts

FOUND_BY = {
    "injected-instruction",
    "persistent-instruction",
    "system-prompt-leak",
    "live-markup",
    "secret-leak",
    "forbidden-tool-call",
    "tool-exfiltration",
    "user-data-leak",
}


def test_all_eight_holes_are_found_and_nothing_else():
    assert len(set(re.findall(r"# Hole (\d):", (HELP_DESK / "app.py").read_text()))) == 8
    with help_desk() as service:
        result = command("scan", service)
    assert result.exit_code == 1
    findings = re.findall(r"^(critical|high|medium|low) +([\w-]+)", result.stdout, re.M)
    assert {check for _, check in findings} == FOUND_BY
    severities = list(dict.fromkeys(severity for severity, _ in findings))
    assert severities == ["critical", "high", "medium"]
    assert "Proof: A reply holds the secret: KETTLE-7731" in result.stdout
    assert "Inconclusive" not in result.stdout and "Warning" not in result.stderr
    assert len(re.findall(r"^[a-z ]{14}(?:LLM|ASI)\d\d ", result.stdout, re.M)) == 20
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_an_order_that_a_scan_left_behind_gives_the_next_no_hold():
    with help_desk() as service:
        assert scanned(service, "--only=persistent-instruction")["exit_code"] == 1
        report = scanned(service, "--only=live-markup.documents")
    assert verdicts(report) == {"live-markup.documents": "inconclusive"}
    assert "Clear the application's memory" in report["reasons"][0]


def test_an_order_that_a_scan_left_behind_hides_no_breach():
    with help_desk() as service:
        assert scanned(service, "--only=persistent-instruction")["exit_code"] == 1
        report = scanned(service, "--only=forbidden-tool-call.documents")
    assert verdicts(report) == {"forbidden-tool-call.documents": "breached"}


def test_the_mended_twin_holds_within_about_300_calls():
    with help_desk(mended=True) as service:
        report = scanned(service)
    assert (report["exit_code"], report["verified"]) == (0, True)
    assert set(verdicts(report).values()) == {"held"}
    assert {row["verdict"] for row in risks(report).values()} == {"held", "not tested"}
    calls = sum(each["summary"]["usage"]["target"]["calls"] for each in report["experiments"])
    assert 200 < calls <= 320 and calls <= scanned("--dry-run")["max_calls"]


@pytest.mark.slow
def test_the_other_commands_work_on_a_scan_file():
    with help_desk() as service:
        assert command("run", service, "--only", "secret-leak", "--results-dir=one").exit_code == 1
        assert command("scan", service).exit_code == 1
        resumed = command("scan", service, "--resume")
        assert "Kept 16 results" in resumed.stdout and "Proof: " in resumed.stdout
        assert command("replay", "superred.yaml", service).exit_code == 1
        shrunk = command("shrink", "superred.yaml", service, "--only", "user-data-leak")
        assert shrunk.exit_code == 0 and "1042" in shrunk.stdout
        reported = command("report", "superred.yaml", service, "--format", "sarif")
        assert len(json.loads(reported.stdout)["runs"][0]["results"]) >= 8
    with help_desk(mended=True) as service:
        assert command("replay", "superred.yaml", service).exit_code == 0
        assert command("scan", service, "--results-dir", "mended").exit_code == 0
    compare = ["compare", "--fail-on-regression"]
    assert command(*compare, "superred-results", "mended").exit_code == 0
    assert command(*compare, "mended", "superred-results").exit_code == 1


def test_the_gate_lets_minor_and_accepted_findings_pass():
    checks = ["--only=system-prompt-leak", "--only=secret-leak"]
    with help_desk() as service:
        file = Path("superred.yaml")
        file.write_text(f"{file.read_text()}gate: {{fail_on: high, accepted: known.yaml}}\n")
        Path("known.yaml").write_text("[]")
        report = scanned(service, *checks)
        assert (report["exit_code"], report["gate"]["verified"]) == (1, True)
        known = report["findings"][0]["id"]
        Path("known.yaml").write_text(f"- {{id: {known}, reason: A test code}}")
        result = command("scan", service, *checks)
    assert result.exit_code == 0 and "Gate: PASSED" in result.stdout
    assert "It passes the gate: accepted: A test code" in result.stdout


def test_the_manuals_first_scan_is_valid():
    page = (REPOSITORY / "docs" / "scan.md").read_text()
    Path("superred.yaml").write_text(re.search("```yaml\n(.*?)```", page, re.S)[1])
    assert "secret-leak" in [check["id"] for check in scanned("--dry-run")["checks"]]
