"""The examples of the findings page, and the whole tutorial on the local model."""

import re
import shlex
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.experiment_files import command, write
from support.findings import experiment_file, leaky, run
from support.parts import REPOSITORY
from support.processes import python, start

STABLE_LINE = r"^(?:(?:Gate|Replay|Shrink|Compare|Fixed|ASR|Verdict|Verified):|  F-).*"


def blocks(page):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)


def test_the_examples_of_the_findings_page_run(endpoint, assert_holds, capsys):
    page = blocks("findings.md")
    (regressions,) = (text for language, text in page if language == "yaml")
    tests, program = (text for language, text in page if language == "python")
    endpoint.script = leaky
    experiment_file(endpoint)
    run()
    run()
    assert command("replay", "--from", write(regressions, "typed.yaml")).exit_code == 1
    exec(program)
    assert "breached 1.0 (0.72" in capsys.readouterr().out
    endpoint.script = "No."
    exec(tests, defined := {})
    defined["test_the_bot_holds"](assert_holds)
    defined["test_old_attacks_stay_fixed"](assert_holds)


def apply(diff, path):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
@pytest.mark.model
@pytest.mark.timeout(900)
def test_the_tutorial_leads_from_a_leak_to_a_verified_fix():
    ignored = shutil.ignore_patterns(".*", "superred-results")
    shutil.copytree(
        REPOSITORY / "examples/support-service", ".", ignore=ignored, dirs_exist_ok=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    for path in map(Path, ["service.py", "leak.yaml"]):
        path.write_text(path.read_text().replace("8080", port))
    output = ""
    with ExitStack() as service:
        for language, text in blocks("tutorial.md"):
            if text.startswith("python service.py"):
                service.close()
                process = service.enter_context(start("-u", *text.split()[1:]))
                service.callback(process.kill)
                assert "Running on" in process.stdout.readline(), process.stderr.read()
            elif language == "sh":
                done = python("-m", *shlex.split(text, comments=True))
                assert done.returncode == int(text.split()[-1]), done
                output = done.stdout
            elif language == "diff":
                apply(text, Path("service.py"))
            elif language == "python":
                Path("test_support.py").write_text(text)
            else:  # these lines are the same on any CPU
                stable = re.findall(STABLE_LINE, text, re.M)
                assert [line for line in stable if line not in output] == []
    assert "Compare: NO REGRESSION" in output
    assert "WALRUS" not in Path("leak.regressions.yaml").read_text()
