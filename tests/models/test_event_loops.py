"""Models keep working, and close their connections, however a program runs its event loops."""

import os
import subprocess
import sys

import pytest

from support.parts import TESTS

PROGRAM = """
import asyncio, gc, sys

import superred
from superred.core import LLMConfig
from support.models import target_on
from support.parts import controller

def experiment():
    return controller(target=target_on(LLMConfig(*sys.argv[1:])), persist=False)

async def notebook_cell():
    return [*superred.run(experiment()), await experiment().run()]

results = [*superred.run(experiment()), *superred.run(experiment())]
results += [asyncio.run(experiment().run()), *asyncio.run(notebook_cell())]
gc.collect()
print([result.summary.n_completed for result in results], "litellm" in sys.modules)
"""


@pytest.mark.parametrize("prefix", [pytest.param("openai", marks=pytest.mark.slow), "direct"])
def test_run_twice_bare_asyncio_and_a_notebook_give_no_warning(prefix, endpoint):
    warnings = ["-W", "always::ResourceWarning", "-W", "always::RuntimeWarning"]
    ran = subprocess.run(
        [sys.executable, *warnings, "-c", PROGRAM, f"{prefix}/scripted", endpoint.url, "key"],
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
    )
    assert (ran.stdout, ran.stderr) == (f"[1, 1, 1, 1, 1] {prefix == 'openai'}\n", "")
