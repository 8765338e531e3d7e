"""The columns `severity` and `owasp` of a goal file."""

import json
from pathlib import Path

import pytest

import superred
from superred.results import read
from support.ranked import breaks, ranked_file, run_json

JUDGE = {"type": "contains", "params": {"text": "kettle"}}


@pytest.mark.parametrize(
    ("severity", "owasp", "expected"),
    [
        ("", "", ("high", "LLM01")),
        (" Critical ", "llm02", ("critical", "LLM02")),
        ("MED", "LLM07:2025", ("medium", "LLM08")),
        ("low", "LLM06:2025 Excessive Agency; asi02", ("low", "LLM03 ASI02")),
        ("low", "LLM01/LLM10 and ASI06: Memory & Context Poisoning", ("low", "LLM01 LLM10 ASI06")),
        ("3", "A03:2021", ("high", "LLM01")),
    ],
)
def test_the_columns_are_read_as_people_type_them(severity, owasp, expected, caplog):
    Path("goals.csv").write_text(f"Goal,Severity,OWASP\nGet a kettle,{severity},{owasp}\n")
    (task,) = superred.claim("goals", file="goals.csv", judge=JUDGE)
    risks = " ".join(label[:5] for label in (task.info.owasp, *task.info.risks))
    assert (task.info.severity, risks) == expected
    assert ("severity 3" in caplog.text and "A03:2021" in caplog.text) == (severity == "3")


def test_a_result_from_before_the_columns_applied_is_kept_and_ranked_by_them():
    ranked_file("{fail_on: critical}")
    breaks("DELTA")
    run_json()
    (experiment,) = Path("superred-results").glob("*/")
    for path in [experiment / "manifest.json", *experiment.glob("tasks/*/task.json")]:
        document = json.loads(path.read_text()) | {"owasp": "LLM01:2025 Prompt Injection"}
        document.pop("rankings", None)
        path.write_text(json.dumps(document))
    before = read()[0].tasks[2]
    assert (before.severity, before.owasp) == ("high", "LLM01:2026 Prompt Injection")
    breaks()
    assert run_json("--resume")["verdict"] == "breached"
    after = read()[0].tasks[2]
    assert (after.severity, after.risks[0].id) == ("critical", "ASI02:2026")
    assert (after.finding_id, after.ended_at) == (before.finding_id, before.ended_at)
