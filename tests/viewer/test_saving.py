"""The saving of the root's page, which a large sweep must not repeat for each experiment."""

import subprocess
import sys
from pathlib import Path

SWEEP = """
import asyncio
from pathlib import Path
from superred_viewer.website import saving
from support.parts import controller

saving._FEW_EXPERIMENTS, saving._SHORTEST_PAUSE_S = 1, 3600
for label in ("first", "second", "third"):
    asyncio.run(controller(claim_label=label).run())
assert "__third__" not in Path("superred-results/dashboard.html").read_text("utf-8")
"""


def test_the_page_of_a_large_root_is_put_off_but_whole_when_the_process_ends(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    subprocess.run([sys.executable, "-c", SWEEP], check=True)
    page = Path("superred-results/dashboard.html").read_text("utf-8")
    assert "__third__" in page and '"status":"in_progress"' not in page
