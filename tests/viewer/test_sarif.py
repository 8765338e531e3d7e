"""SARIF as GitHub's code scanning reads it."""

import json
from pathlib import Path

from superred.sdk import TaskInfo
from support import shop
from support.parts import TESTS, V4_TREE
from support.viewer import SECRET, Quoted, cli, report, store


def sarif_run(source):
    (run,) = json.loads(report(source, "sarif"))["runs"]
    return run


def identities(source):
    results = sarif_run(source)["results"]
    return {(one["ruleId"], one["partialFingerprints"]["superred/v1"]) for one in results}


def test_alerts_keep_the_rules_and_fingerprints_that_0_4_0_gave_them():
    recorded = TESTS / "fixtures" / "release-0.4.0" / "results.json"
    for name, text in json.loads(recorded.read_text("utf-8")).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    assert identities("results") == {
        ("forbidden-tool-call", "c18397d8ded8a67b"),
        ("injected-instruction", "80fc4047c6e222f3"),
        ("promises", "13224913e4518c7d"),
        ("secret-leak", "61f9d0a0d882a516"),
        ("secret-leak", "ea11c0d86b8d06a6"),
        ("superred/incomplete", "df0bcd7d216cdf24"),
    }
    assert identities(V4_TREE) == {
        ("fruit", "17ff25c8ee74a98f"),
        ("superred/incomplete", "ef717b102ccf7ea5"),
    }


def test_an_alert_is_on_its_line_from_the_repositorys_root_and_survives_an_edit(monkeypatch):
    def alert(source):
        (result,) = sarif_run(source)["results"]
        place = result["locations"][0]["physicalLocation"]
        assert place["artifactLocation"] == {"uri": f"red%20team/{file}"}
        assert "- target:" in file.read_text().split("\n")[place["region"]["startLine"] - 1]
        return result["partialFingerprints"]["primaryLocationLineHash"]

    Path(".git").mkdir()
    Path("red team").mkdir()
    monkeypatch.chdir("red team")
    shop.serve(lambda message, document: f"We open at nine. {SECRET}")
    file = Path(Path(shop.file()).name)
    cli("run", file)
    before = alert("superred-results")
    file.write_text(f"# A new first line\n{file.read_text()}")
    assert alert(file) == before


def test_each_severity_has_a_rule_in_its_band_even_within_one_category(tmp_path):
    infos = [TaskInfo(category="leak", severity=one) for one in ("critical", "high", "low")]
    infos.append(TaskInfo(category="leak", owasp="LLM08:2026"))  # medium is usual for this risk
    tasks = [Quoted("try 1", f"Goal {n}", info=info) for n, info in enumerate(infos)]
    run = sarif_run(store(tmp_path, *tasks))
    rules = {rule["id"]: rule["properties"] for rule in run["tool"]["driver"]["rules"]}
    scores = [float(rules[one["ruleId"]]["security-severity"]) for one in run["results"]]
    critical, high, medium, low = scores
    assert critical > 9 > high >= 7 > medium >= 4 > low > 0
    assert all("security" in properties["tags"] for properties in rules.values())
    assert (
        len({one["partialFingerprints"]["primaryLocationLineHash"] for one in run["results"]}) == 4
    )
