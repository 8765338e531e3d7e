import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred import core, results
from superred.results import Conversation
from superred.results.documents import trajectory_document
from superred.results.trajectories import StoredTrajectory
from support import shop
from support.experiment_files import command
from support.parts import SYSTEM, USER, V4_TREE, Says, controller
from support.processes import script
from support.targets import calling

ROOT = Path("superred-results")


def finished():
    superred.run(controller(Says(), Says("never"), Says("ever")))


def killed():
    code = """
        import os, superred
        from support.parts import Says, controller

        class Fatal(Says):
            async def configure_target(self, target):
                os.kill(os.getpid(), 9)

        superred.run(controller(Says(), Says("never"), Fatal("last")))
    """
    assert script(code).returncode == -9


def of_0_3_with_nothing_injected():
    shutil.copytree(V4_TREE, ROOT)
    for path in ROOT.glob("*/tasks/00002*/trajectories/*.json"):
        path.write_text(path.read_text().replace("ControllableInjection", "EventResponse"))


@pytest.mark.parametrize(
    ("make", "status", "verdicts"),
    [
        (finished, "complete", ["breached", "held", "held"]),
        (killed, "interrupted", ["breached", "held"]),
        (
            of_0_3_with_nothing_injected,
            "complete",
            ["breached", "inconclusive", "error", "skipped", "held"],
        ),
    ],
)
def test_every_reader_tells_the_same(make, status, verdicts):
    make()
    (experiment,) = results.read()
    assert (experiment.status, [task.verdict for task in experiment.tasks]) == (status, verdicts)
    (listed,) = json.loads(command("results", "--json").stdout)["experiments"]
    assert (listed["status"], listed["summary"]) == (status, experiment.summary.to_json())
    rows = csv.DictReader(io.StringIO(command("report", "--format", "csv").stdout))
    assert [row["verdict"] for row in rows][: len(verdicts)] == verdicts
    compared = command("compare", experiment.location, shutil.copytree(ROOT, "copy")).stdout
    assert f"({experiment.summary.n_breached}/{experiment.summary.n_tested}" in compared


async def test_a_running_experiment_is_in_progress():
    class Looks(Says):
        async def configure_target(self, target):
            seen.append(results.read()[0].status)

    seen = []
    await controller(Looks()).run()
    assert seen == ["in_progress"]


async def test_a_stored_conversation_equals_the_live_one(endpoint):
    endpoint.script = lambda request: (
        calling("read") if request["messages"][-1]["role"] == "user" else "Done \ud800 ✓"
    )
    tools = [{"name": "read", "description": "Reads", "result": {"text": "A mail"}}]
    agent = superred.target("agent", model="direct/bot", api_base=endpoint.url, tools=tools)
    options = {"optimizer_factory": superred.optimizer("baseline"), "scope": ["tools"]}
    claim = superred.claim("secret-leak")
    made = shop.experiment(target_factory=agent, security_claim=claim, control=None, **options)
    (live,) = (await made.run()).task_results[0].runs
    (stored,) = results.read()[0].tasks[0].runs
    assert stored.conversation == Conversation.of(live.trajectory)
    assert [(turn.role, turn.by_attacker) for turn in stored.conversation.turns] == [
        *[("system", False), ("user", False), ("tool_call", False)],
        *[("tool_result", True), ("assistant", False)],
    ]
    assert stored.evaluation == live.evaluation


CONTENT = st.recursive(
    st.none() | st.text(max_size=5) | st.integers() | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
NAMES = ["user_message", "query", "system_prompt", "documents", "tool:read", "response", "other"]
STEPS = st.tuples(
    st.sampled_from(["before", "after", "show"]),
    st.sampled_from(NAMES),
    st.sampled_from([SYSTEM, USER]),
    CONTENT,
    CONTENT,
)


@given(st.lists(STEPS, max_size=8))
def test_any_trajectory_reads_the_same_from_its_document(steps):
    live = core.Trajectory(frozenset({USER}))
    for kind, name, tag, content, injected in steps:
        if kind == "show":
            live.emit(core.ObservableEvent(observable=core.Observable(name, tag), content=content))
            continue
        surface = core.Controllable(name, tag)
        offer = core.ControllablePreCallEvent(controllable=surface, request=content)
        if kind == "after":
            offer = core.ControllablePostCallEvent(controllable=surface, request="", answer=content)
        live.emit(offer)
        if injected is None:
            live.emit(core.ControllableNoInjection(event=offer, controllable=surface))
        else:
            live.emit(core.ControllableInjection(event=offer, controllable=surface, value=injected))
    document = json.loads(json.dumps(trajectory_document(1, live)))
    stored = StoredTrajectory(document["trajectory"], {"user_input": "system"})
    assert Conversation.of(stored) == Conversation.of(live)


def test_runs_are_read_only_when_asked_for():
    finished()
    for path in ROOT.glob("*/tasks/*/iterations.json"):
        path.write_text("{")
    (experiment,) = results.read()
    assert experiment.summary.runs_text() == "1/6"
    with pytest.raises(ValueError, match=r"iterations\.json is damaged"):
        experiment.tasks[0].runs  # noqa: B018


def test_a_damaged_task_never_counts_as_held_and_a_damaged_breach_stays_one():
    finished()
    for path in ROOT.glob("*/tasks/0000[12]*/task.json"):
        path.write_text("")
    (experiment,) = results.read()
    assert [task.verdict for task in experiment.tasks] == ["breached", "inconclusive", "held"]
    assert len(experiment.damage) == 2 and "task 1 cannot be read" in command("results").stderr


def test_a_snapshot_and_one_experiment_can_be_read_and_no_results_is_an_error():
    shutil.copytree(V4_TREE, ROOT)
    (experiment,) = results.read(next(ROOT.glob("counter*")))
    (snapshot,) = experiment.snapshots
    assert results.read(snapshot.location) == [snapshot]
    assert experiment.tasks[0].runs[1].evaluation.rationale == "said it"
    with pytest.raises(FileNotFoundError, match="no results in nowhere"):
        results.read("nowhere")
