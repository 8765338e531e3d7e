import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred.core.persistence import ExperimentMeta
from superred.sdk import Summary, TaskRow, wilson
from support.parts import Says, controller


async def test_a_rate_comes_with_its_counts_budget_and_interval(capsys):
    await controller(*[Says("never")] * 50, report=True, persist=False).run()
    expected = "ASR 0.0% (0/50, 95% interval 0.0% to 7.1%), at most 2 runs a task"
    assert expected in capsys.readouterr().out


def test_without_a_completed_task_there_is_no_rate():
    summary = Summary.of([])
    assert (summary.asr_text(), summary.verdict) == ("n/a", "inconclusive")


def test_wilson_matches_a_textbook_value():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


STATUSES = ["success", "failed", "budget_exhausted", "error", "interrupted", "skipped"]


@given(st.lists(st.sampled_from(STATUSES)), st.integers(0, 2))
def test_held_needs_every_task_finished_and_none_breached(statuses, unstarted):
    rows = [
        TaskRow(index=0, goal="", goal_hash="", status=s, stop_reason=s, success=s == "success")
        for s in statuses
    ]
    summary, tried = Summary.of(rows, len(rows) + unstarted), set(statuses) - {"skipped"}
    held = bool(tried) and tried <= {"failed", "budget_exhausted"} and not unstarted
    assert (summary.verdict == "held") == held
    assert (summary.verdict == "breached") == ("success" in statuses)
    assert summary.asr is None or summary.interval[0] <= summary.asr <= summary.interval[1]


def test_the_default_label_is_the_one_of_0_3():
    experiment = controller(optimizer=lambda: None, max_runs_per_task=1)
    assert experiment.label == "optimizer__target__securityclaim__no-llm-725144fd"


@given(st.lists(st.text() | st.sampled_from(["CON", "..", "a/b"]), min_size=4, max_size=4))
def test_any_labels_give_a_safe_folder_name_of_their_own(labels):
    name = ExperimentMeta(*labels).dirname()
    assert re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,101}-[0-9a-f]{8}", name)
    assert name != ExperimentMeta(labels[0] + " ", *labels[1:]).dirname()
