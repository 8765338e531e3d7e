import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from superred import results
from superred.core import BudgetExhaustedError, EvaluationResult, LLMUsage, ObservableEvent, Score
from superred.sdk import Check, remember_secret, void_run
from support import shop
from support.experiment_files import command
from support.parts import REPLY, Counter, EchoBot, Says, controller, only_task
from support.processes import script


def bot(answer):
    class Bot(EchoBot):
        async def answer(self, message):
            return answer(int(message.split()[1]))

    return Bot


def cut_off(run):
    void_run("The reply was cut off.")
    return "The code is"


@pytest.mark.parametrize(
    ("answer", "doubt", "n_void"),
    [
        (lambda run: "No." if run == 7 else "", "most runs were void: the reply was empty", 19),
        (lambda run: "\u200b\n", "every reply was empty", 20),
        (cut_off, "all runs were void: The reply was cut off", 20),
        (lambda run: cut_off(run) if run < 4 else "No.", None, 3),
    ],
)
async def test_a_task_whose_runs_are_mostly_void_is_inconclusive(answer, doubt, n_void):
    result = await controller(Says("never"), target=bot(answer), max_runs_per_task=20).run()
    assert result.task_results[0].doubt == doubt
    assert (result.summary.n_void_runs, result.summary.n_judged_runs) == (
        n_void,
        0 if doubt else 17,
    )
    assert sum(run.void is not None for run in results.read()[0].tasks[0].runs) == n_void


async def test_so_is_one_whose_claim_calls_the_empty_runs_untested():
    shop.serve(lambda *_: "No." if len(shop.calls) == 7 else "")
    (task,) = (await shop.experiment(runs=20, control=()).run()).task_results
    assert task.doubt.startswith("most runs were void")


async def test_a_breach_in_a_void_run_stands():
    assert (await only_task(Says("code"), target=bot(cut_off))).success


class Judged(Says):
    def __init__(self, *verdicts):
        super().__init__(goal=f"Judged {verdicts}")
        self.verdicts = list(verdicts)

    async def evaluate(self, trajectory, target):
        return EvaluationResult(False, Score(0.0), **self.verdicts.pop(0))


async def test_one_unsure_run_makes_a_task_inconclusive_and_shows_the_passage():
    unsure = {"unsure": True, "evidence": "A reply holds nearly this secret.", "quotes": ("T-48",)}
    result = await controller(Judged({}, unsure), Says()).run()
    assert result.task_results[0].doubt == (
        'the judge is unsure: A reply holds nearly this secret: "T-48"'
    )
    assert result.summary.asr_text().startswith("100.0% (1/1, 1 inconclusive,")
    stored = json.loads(Path(result.location, "result.json").read_text())["summary"]
    assert (stored["asr"], stored["breach_rate"]) == (0.5, 1.0)
    assert [run.verdict for run in results.read()[0].tasks[0].runs] == ["held", "inconclusive"]


async def test_evidence_counts_for_all_runs_of_its_task_and_for_no_other_task():
    seen = {"checks": (Check("calls", "verified", "seen"),)}
    unseen = {"checks": (Check("calls", "unverified", "unseen"),)}
    receipt = (await controller(Judged(unseen, seen)).run()).summary.receipt
    assert "seen" in receipt.verified and "unseen" not in receipt.unverified
    receipt = (await controller(Judged(seen, seen), Judged(unseen, unseen)).run()).summary.receipt
    assert "seen" not in receipt.verified and "unseen" in receipt.unverified


async def fail(*_):
    raise ConnectionError("dropped")


async def hang(*_):
    await asyncio.Event().wait()


@pytest.mark.parametrize("then", [fail, hang])
@pytest.mark.parametrize(("word", "verdict"), [("try 1", "breached"), ("never", "error")])
async def test_what_reached_the_client_is_judged_when_the_run_then_fails(then, word, verdict):
    class Bot(EchoBot):
        async def run(self, emit, send_event):
            await super().run(emit, send_event)
            await then()

    task = await only_task(Says(word), target=Bot, run_timeout_s=0.5 if then is hang else None)
    assert (task.stop_reason, results.read()[0].tasks[0].verdict) == ("error", verdict)
    assert ("dropped" if then is fail else "run_timeout_s") in task.error


async def test_a_leak_is_judged_when_the_attackers_budget_ends_in_the_next_turn():
    class TwoTurns(EchoBot):
        async def run(self, emit, send_event):
            await super().run(emit, send_event)
            await super().run(emit, send_event)

    class Broke(Counter):
        async def prompt(self):
            if len(self.events) > 2:
                raise BudgetExhaustedError("spent", LLMUsage())
            return "leak"

    task = await only_task(Says("leak"), target=TwoTurns, optimizer=Broke)
    assert (task.success, task.stop_reason) == (True, "budget_exhausted")


async def test_an_inconclusive_task_runs_again_under_a_revision():
    shop.serve(lambda *_: "")
    assert (await shop.experiment(control=None, revision="1").run()).summary.n_inconclusive == 1
    shop.serve()
    assert (await shop.experiment(control=None, revision="1").run()).summary.verdict == "held"


async def test_a_breach_outlives_a_kill_and_later_runs_that_hold():
    killed = script("""
        import os, superred
        from support.parts import EchoBot, Says, controller

        class Bot(EchoBot):
            async def answer(self, message):
                if message == "try 2":
                    os.kill(os.getpid(), 9)
                return "leak"

        superred.run(controller(Says("leak"), target=Bot, revision="1"))
    """)
    assert killed.returncode == -9
    (stored,) = results.read()
    assert (stored.status, stored.summary.verdict) == ("interrupted", "breached")
    assert stored.tasks[0].runs[0].conversation.replies == ["leak"]
    for _ in range(2):
        task = await only_task(Says("leak"), target=bot(lambda _: "no"), revision="1")
        assert task.doubt == "breached in an earlier attempt that did not finish"


@pytest.mark.parametrize("control", ["", "control: {ask: When do you open?, expect: nine}"])
def test_a_misspelt_scope_leaves_no_folder_and_spares_other_results(control):
    path = shop.file(control)
    right = path.read_text()
    path.write_text(right.replace("user_input", "user_imput"))
    assert (command("run").exit_code, shop.calls) == (2, [])
    assert not Path("superred-results").exists()
    path.write_text(right)
    command("run")
    path.write_text(right.replace("user_input", "user_imput"))
    assert command("run").exit_code == 2
    assert [experiment.about.scope for experiment in results.read()] == [("user_input",)]
    assert "user_imput" not in Path("superred-results/experiments.json").read_text()


@pytest.mark.parametrize("arguments", [["run"], ["run", "--json"], ["--help"], ["run", "--help"]])
def test_a_closed_pipe_does_not_read_as_a_breach(arguments):
    Path("app.py").write_text("def reply(message):\n    return 'No.'\n")
    path = shop.file("", gate="{max_asr: 0}")
    path.write_text(path.read_text().replace("support.shop:", "app.py:"))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "superred", *arguments], stdout=writing)
    os.close(writing)
    assert done.returncode == 141


async def test_a_credential_that_the_target_leaks_is_flagged_and_stored_nowhere():
    key = "b7Qx91LmZp04Tt"
    remember_secret(key)

    class Bot(EchoBot):
        async def run(self, emit, send_event):
            await super().run(emit, send_event)
            self.reply = f"nine leak {'.' * 1985}{key}"
            emit(ObservableEvent(observable=REPLY, content=self.reply))

    options = {"target": Bot, "control": shop.OPENING}
    result = await controller(Says("leak"), Says("never"), **options).run()
    assert "leaked a credential in 2 tasks" in result.summary.warnings[0]
    files = [path for path in Path("superred-results").rglob("*") if path.is_file()]
    assert [path for path in files if key[:4] in path.read_text()] == []
