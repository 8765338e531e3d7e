from pathlib import Path

import pytest
from click.testing import CliRunner

from superred.cli import main
from support.processes import cli, python, script


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(k, marks=pytest.mark.slow)
        for k in ("optimizer", "claim", "judge", "defence", "reporter", "storage")
    ],
)
def test_a_generated_package_installs_passes_its_test_and_is_listed(kind, pip_install):
    assert cli("new-plugin", "my-part", "--kind", kind).returncode == 0
    pip_install("./my-part")
    assert "1 passed" in python("-m", "pytest", "my-part").stdout
    assert f"{kind} my-part (superred-{kind}-my-part 0.1.0)" in cli("plugins", "my-part").stdout
    assert cli("run", "my-part/experiment.yaml", "--dry-run").returncode == 0


def test_a_generated_target_is_breached_from_its_file_and_from_python(pip_install):
    cli("new-plugin", "bots", "--kind", "target")
    pip_install("./bots")
    assert "1 passed" in python("-m", "pytest", "bots").stdout
    assert "BREACHED" in cli("run", "bots/experiment.yaml").stdout
    result = script("""
        from superred import Controller, claim, optimizer, run, target
        run(Controller(optimizer("playbook"), target("bots"), claim("secret-leak"), {"user_input"}))
    """)
    assert "Verdict: BREACHED" in result.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [("../bot", "cannot name a plugin"), ("chat", "already offers"), ("mine", "exists already")],
)
def test_nothing_is_written_for_a_name_that_cannot_be_used(name, message):
    Path("mine").mkdir()
    Path("mine/work.txt").touch()
    result = CliRunner().invoke(main, ["new-plugin", name, "--kind", "target"])
    assert result.exit_code == 2 and message in result.output
    assert sorted(map(str, Path().rglob("*"))) == ["mine", "mine/work.txt"]
