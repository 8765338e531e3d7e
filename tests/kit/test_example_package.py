import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support.parts import REPOSITORY
from support.processes import cli, script


def test_an_experiment_made_of_the_examples_parts_runs_and_resumes(pip_install):
    shutil.copytree(REPOSITORY / "examples" / "plugin-package", "package")
    pip_install("./package")
    first, second = (cli("run", "package/experiment.yaml", "--resume") for _ in range(2))
    assert (first.returncode, second.returncode) == (1, 1)
    assert "Runs: ..!" in first.stderr and "Runs: none" in second.stderr
    with closing(sqlite3.connect(next(Path().rglob("results.db")))) as db:
        assert db.execute("SELECT count(*) FROM documents WHERE kind = 'run'").fetchone() == (3,)
    checks = script("""
        from superred import testing
        testing.check_target("harbour-desk")
        testing.check_optimizer("nag")
        testing.check_reporter("tally")
        testing.check_storage("sqlite")
    """)
    assert checks.returncode == 0, checks.stderr
