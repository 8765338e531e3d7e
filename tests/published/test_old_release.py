"""superred 0.3.0 itself, in the environment whose Python is $SUPERRED_0_3_PYTHON."""

import os
import subprocess
import sys

import pytest

from support.parts import TESTS

OLD = os.environ.get("SUPERRED_0_3_PYTHON")
pytestmark = pytest.mark.skipif(not OLD, reason="SUPERRED_0_3_PYTHON is not set")

PROGRAM = """
import asyncio
from superred.core.persistence import *
from support.parts import Says, controller

experiment = controller(Says("try 2"), Says("never", goal="Réponds 日本語?"), results_dir="tree")
result = asyncio.run(experiment.run())
print([len(task.runs) for task in result.task_results])
(entry,) = load_experiments_index("tree")["experiments"]
folder = f"tree/{entry['dir']}"
print(entry["dir"], load_result(folder)["summary"]["asr"], load_manifest(folder)["status"])
for task in iter_tasks(folder):
    items = load_trajectory(f"{folder}/{task.dir}", task.n_runs)["trajectory"]
    print(task.dir, task.goal_hash, task.status, [item["type"] for item in items])
"""


def run_with(python):
    env = os.environ | {"PYTHONPATH": str(TESTS), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return subprocess.check_output([python, "-c", PROGRAM], env=env, text=True).splitlines()


@pytest.mark.parametrize(
    "order", [(OLD, sys.executable), (sys.executable, OLD)], ids=["up", "down"]
)
def test_each_release_reads_and_resumes_the_others_tree(order):
    written, resumed = map(run_with, order)
    assert (written[0], resumed[0]) == ("[2, 2]", "[0, 0]")
    assert written[1:] == resumed[1:]
