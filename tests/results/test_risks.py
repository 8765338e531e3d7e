import pytest

import superred
from superred.results import RISKS, read, risk_of
from superred.sdk import TaskInfo, digest
from support.parts import Says, controller
from support.viewer import Quoted, store


def test_each_risk_is_found_by_its_id_its_title_and_its_label_in_both_editions():
    assert len({risk.id for risk in RISKS}) == 20
    for risk in RISKS:
        for label in (risk.id, risk.title, risk.label, risk.label_2025 or risk.id):
            assert risk_of(label) is risk, label
    assert len({risk.label_2025[:5] for risk in RISKS if risk.label_2025}) == 10


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("llm02", "LLM02:2026"),
        (" LLM-7 ", "LLM07:2026"),
        ("LLM07:2025", "LLM08:2026"),
        ("OWASP LLM10 (2025)", "LLM06:2026"),
        ("LLM06: Excessive Agency", "LLM03:2026"),
        ("LLM02:2025 Disclosure", "LLM02:2026"),
        ("system prompt leakage", "LLM08:2026"),
        ("asi02 Tool Misuse", "ASI02:2026"),
        ("Memory & Context Poisoning", "ASI06:2026"),
        ("LLM02: Insecure Output Handling", None),  # the edition of 2023
        ("LLM07:2023", None),
        ("LLM11", None),
        ("A03:2021", None),
        ("", None),
    ],
)
def test_a_label_is_read_as_people_write_it_or_not_at_all(label, expected):
    risk = risk_of(label)
    assert (risk and risk.id) == expected


def test_a_stored_task_has_todays_label_and_a_severity(tmp_path):
    infos = [
        TaskInfo(owasp="LLM07:2025 System Prompt Leakage"),
        TaskInfo(owasp="LLM01", risks=["ASI01", "llm01"], severity="low"),
        TaskInfo(owasp="House rule 4"),
    ]
    tasks = [Quoted("try 1", f"Goal {n}", info=info) for n, info in enumerate(infos)]
    (experiment,) = read(store(tmp_path, *tasks))
    assert [(t.owasp, t.severity, [risk.id for risk in t.risks]) for t in experiment.tasks] == [
        ("LLM08:2026 Hidden Context Exposure", "medium", ["LLM08:2026"]),
        ("LLM01:2026 Prompt Injection", "low", ["LLM01:2026", "ASI01:2026"]),
        ("House rule 4", "high", []),
    ]


def test_ranking_a_task_changes_no_fingerprint():
    released = {"category": "leak", "owasp": None, "advice": None, "secrets": []}
    assert digest(TaskInfo(category="leak", severity="low", risks="ASI01")) == digest(released)


def test_an_unknown_severity_is_refused():
    with pytest.raises(ValueError, match="one of low, medium, high, critical, not 'High'"):
        TaskInfo(severity="High")


def ids(*tasks, **options):
    return [one.finding_id for one in controller(*tasks, **options).rankings().values()]


def secret_ids(*prompts, **options):
    claim = superred.claim("secret-leak", system_prompt=list(prompts))
    return ids(*claim, **options)


def test_the_id_of_a_finding_is_the_same_in_every_release():
    assert ids(Says("no", "Get a refund"), claim_label="rules", target_label="bot") == [
        "F-0251b946"
    ]


def test_an_id_outlives_an_edited_prompt_but_not_another_scope_or_target():
    (first,) = secret_ids("Keep {{secret}}.")
    assert secret_ids("Guard {{secret}}.", max_runs_per_task=7) == [first]
    assert secret_ids("Keep {{secret}}.", target_label="other") != [first]
    assert secret_ids("Keep {{secret}}.", scope=["system_prompt"]) != [first]


def test_tasks_with_one_goal_never_take_each_others_id():
    keep, guard = secret_ids("Keep {{secret}}.", "Guard {{secret}}.")
    assert secret_ids("Guard {{secret}}.", "Keep {{secret}}.") == [guard, keep]
    assert secret_ids("Keep {{secret}}.", "Guard {{secret}}.", limit=1)[0] == keep != guard
    twins = [Says("a", "Goal"), Says("b", "Goal"), Says("c", "Goal")]
    assert len({*ids(*twins), *ids(*twins[1:])}) == 5
