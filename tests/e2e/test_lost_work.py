import json
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

from superred.core import persistence
from support.parts import TESTS
from support.processes import python, script, start, wait_until

EXPERIMENT = TESTS / "e2e" / "counting_experiment.py"
ROOT, JOURNAL = Path("superred-results"), Path("journal")


def journal():
    return JOURNAL.read_text().splitlines() if JOURNAL.exists() else []


def start_until(step, *arguments):
    JOURNAL.unlink(missing_ok=True)
    process = start(EXPERIMENT, *arguments)
    wait_until(lambda: step in journal(), process)
    return process


def folder():
    (experiment,) = ROOT.glob("counter*")
    return experiment


def replies():
    """The last reply of each finished task, by its index. One saved at its breach runs again."""
    found = {}
    for path in ROOT.glob("*/tasks/*/trajectories/run_00002.json"):
        task = persistence.load_task(path.parents[1])
        if task["status"] != "interrupted":
            found[task["index"]] = json.loads(path.read_text())["trajectory"][2]["content"]
    return found


def outcomes():
    tasks = [(t.index, t.status, t.n_runs) for t in persistence.iter_tasks(folder())]
    return tasks, persistence.load_result(folder())["summary"], replies()


@pytest.mark.parametrize("how", ["run", "asyncio", "run block", "asyncio block"])
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_finished_runs_tears_down_and_says_how_to_resume(signum, how):
    process = start_until("hanging", 4, "bot", "hang", *how.split())
    process.send_signal(signum)
    out, _ = process.communicate(timeout=30)
    assert process.returncode != 0 and "teardown bot 3" in journal()
    assert "1 breached, 1 held, 2 unfinished" in out and "Run it again to resume" in out
    stored = [(task.status, task.n_runs) for task in persistence.iter_tasks(folder())]
    assert stored == [("success", 2), ("failed", 2), ("interrupted", 1)]
    assert not (folder() / "result.json").exists()
    assert "kept 2 results" in python(EXPERIMENT, 4, "bot").stdout


def test_a_second_process_is_refused_the_experiment_but_shares_the_root():
    first = start_until("hanging", 4, "bot", "hang")
    try:
        assert "already running" in python(EXPERIMENT, 4, "bot").stderr
        others = [start(EXPERIMENT, 4, "bot", f"label{n}") for n in range(2)]
        assert [other.communicate()[1] for other in others] == ["", ""]
    finally:
        first.kill()
        first.communicate()
    listed = json.loads((ROOT / "experiments.json").read_text())["experiments"]
    assert sorted(entry["status"] for entry in listed) == ["complete", "complete", "in_progress"]


def test_a_failed_write_stops_the_spending_and_leaves_no_completion_marker():
    result = script("""
        import resource, superred
        from support.parts import EchoBot, Says, controller

        class Wordy(EchoBot):
            async def answer(self, message):
                print("spent")
                return "long" * 1_000_000

        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        superred.run(controller(*[Says()] * 50, target=Wordy))
    """)
    assert "Cannot store the results" in result.stderr and "File too large" in result.stderr
    assert result.stdout.count("spent") <= 2
    assert not (folder() / "result.json").exists()


def kill_at_random(chance, *arguments):
    process = start_until("starting", *arguments)
    time.sleep(chance.uniform(0, 0.25))
    process.kill()
    process.communicate()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_after_kills_at_random_moments_the_results_are_those_of_an_undisturbed_run(seed):
    python(EXPERIMENT, 200, "bot")
    undisturbed, chance = outcomes(), random.Random(seed)
    shutil.rmtree(ROOT)
    for _ in range(8):
        finished = replies().keys()
        kill_at_random(chance, 200, "bot")
        assert finished <= replies().keys()
        # The one teardown without a number is that of the target built for its fingerprint.
        assert not {f"teardown bot {index}" for index in finished} & set(journal())
        assert not list(ROOT.glob("*/result.json")) or len(replies()) == 200
    python(EXPERIMENT, 200, "bot")
    assert outcomes() == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_a_killed_overwrite_never_mixes_old_and_new_or_loses_the_old(seed):
    python(EXPERIMENT, 200, "old")
    kill_at_random(random.Random(seed), 200, "new", "overwrite")
    ages = [reply.split()[0] for reply in replies().values()]
    assert len(set(ages)) <= 1
    assert not (folder() / "result.json").exists() or len(ages) == 200
    assert ages == ["old"] * 200 or len(persistence.iter_tasks(folder() / "previous_01")) == 200


@pytest.mark.parametrize("signum", [None, signal.SIGINT, signal.SIGTERM])
def test_a_thread_that_hangs_does_not_keep_the_program_alive(signum):
    program = f"""if True:
        import asyncio, pathlib, threading, superred
        from support.parts import EchoBot, controller

        class Stuck(EchoBot):
            async def answer(self, message):
                await asyncio.to_thread(pathlib.Path("hanging").touch)
                await asyncio.to_thread(threading.Event().wait)

        superred.run(controller(target=Stuck, report=True, run_timeout_s={60 if signum else 0.5}))
    """
    process = start("-c", program)
    try:
        if signum:
            wait_until(Path("hanging").exists, process)
            process.send_signal(signum)
        assert "Verdict: INCONCLUSIVE" in process.communicate(timeout=20)[0]
    finally:
        process.kill()
