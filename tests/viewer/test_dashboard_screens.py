"""What the dashboard draws for a given state."""

import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred.core.reporting import TaskCompleteEvent, ThreatModelContext
from superred.sdk import TaskRow, Usage, UsageByRole, printable
from superred_viewer.dashboard.names import name
from superred_viewer.dashboard.screens import Screen
from superred_viewer.dashboard.state import Experiment, RunningTask, seconds_left

CONTEXT = ThreatModelContext(
    label="folder-0123abcd",
    attacker="playbook",
    target="chat",
    claim="leak",
    model=None,
    scope=("user_input",),
    max_runs_per_task=5,
)


def experiment(statuses=(), text="text", kept=False, usage=Usage(), **context):  # noqa: B008
    state = Experiment(replace(CONTEXT, **{"n_tasks": len(statuses) + 1} | context))
    state.started_at = time.monotonic() - 100
    for index, status in enumerate(statuses):
        facts = {"goal": text, "stop_reason": "done", "success": status == "success"}
        row = TaskRow(
            index=index,
            goal_hash="",
            status=status,
            cause=text,
            technique=text,
            usage=UsageByRole(target=usage),
            **facts,
        )
        if not kept:
            state.running[index] = RunningTask(text, time.monotonic() - 1000)
        unused = {"best_score": 0, "n_runs": 1, "cost_usd": 0}
        state.complete(
            TaskCompleteEvent(
                task_index=index, row=row, prompt=text, reply=text, kept=kept, **facts, **unused
            )
        )
    state.running[len(statuses)] = RunningTask(text)
    return state


def live(*experiments, width=140):
    return "\n".join(line.plain for line in Screen(experiments, width).live(40))


texts = st.text(max_size=120) | st.just("日本語" * 40) | st.just("\x1b[2J[/x]\n\t")
statuses = st.lists(st.sampled_from(["success", "failed", "error"]), max_size=6)
experiments = st.builds(experiment, statuses, texts, attacker=texts, target=texts)


@given(st.lists(experiments, min_size=1, max_size=12), st.integers(1, 200), st.integers(1, 60))
def test_any_state_fits_any_terminal_as_printable_lines(states, width, height):
    screen = Screen(states, width)
    lines = screen.live(height)
    assert len(lines) <= height
    for line in [*lines, *screen.summary()]:
        assert printable(line.plain) == line.plain
        assert "\n" not in line.plain
    if width >= 60:
        assert all(line.cell_len <= width or line.plain.startswith("Error") for line in lines)


@pytest.mark.parametrize(
    ("changes", "title", "names"),
    [
        ([{}], "leak · chat · user_input", ["playbook"]),
        ([{}, {"attacker": "baseline"}], "leak · chat · user_input", ["playbook", "baseline"]),
        (
            [{}, {"defence": "filter"}],
            "playbook · leak · chat · user_input",
            ["no defence", "behind filter"],
        ),
        ([{}, {"scope": ("a", "b")}], "playbook · leak · chat", ["user_input", "a+b"]),
        ([{}, {"claim": "docs", "scope": ("documents",)}], "playbook · chat", ["leak", "docs"]),
        (
            [{"target": "chat(model=x/small)"}, {"target": "chat(model=x/smart)"}],
            "playbook · leak · chat(model=x/…) · user_input",
            ["small", "smart"],
        ),
        (
            [{}, {"label": "folder-99999999"}],
            "leak · chat · user_input",
            ["playbook · 0123abcd", "playbook · 99999999"],
        ),
    ],
)
def test_rows_are_named_by_what_differs(changes, title, names):
    named = name([experiment(**change) for change in changes])
    assert named.title == f"{title} · up to 5 runs a task"
    assert list(named.of.values()) == names


def test_one_breach_in_a_thousand_is_not_rounded_away():
    state = experiment(["success"] + ["failed"] * 999)
    assert "<1% (<1-<1)" in live(state)
    assert Screen([state], 80).live(24)[1].spans[0].style == "red"


def test_a_task_that_tested_nothing_is_in_no_rate():
    state = experiment(["success"])
    row = {"goal": "", "goal_hash": "", "status": "failed", "stop_reason": "done"}
    state.add(TaskRow(index=9, doubt="nothing was injected", **row))
    assert "100% (21-100)" in live(state)
    assert "1 inconclusive" in live(state)


def test_an_unknown_cost_is_not_shown_as_zero():
    shown = live(experiment(["failed"], usage=Usage(calls=1, unpriced_calls=1)))
    assert "cost unknown" in shown
    assert "$0" not in shown


def test_kept_tasks_do_not_set_the_pace():
    assert seconds_left([experiment(["failed"] * 4, kept=True)]) is None


def test_time_left_allows_for_concurrency_and_is_no_less_than_any_rows():
    wide, narrow = (experiment(["failed"] * 4, n_tasks=12, concurrency=n) for n in (4, 1))
    assert seconds_left([wide]) == pytest.approx(2000, rel=0.05)
    assert seconds_left([wide, narrow]) == pytest.approx(8000, rel=0.05)


def test_running_experiments_are_the_last_to_give_up_their_rows():
    queued = [Experiment(replace(CONTEXT, attacker=f"queued-{n}")) for n in range(49)]
    shown = live(*queued, experiment(attacker="the-busy-one"), width=80)
    assert "\nthe-busy-one " in shown
    assert " more: " in shown
