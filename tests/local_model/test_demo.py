import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from superred.cli import main
from superred.core.persistence import iter_tasks, load_manifest
from superred.experiments import load
from superred.testing import HttpReply
from superred_local_model.demo.story import BOTS
from support.parts import REPOSITORY
from support.terminal import Terminal

SMALL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def demo(endpoint, monkeypatch):
    """Runs the command with its bots on the scripted endpoint."""
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    monkeypatch.setenv("COLUMNS", "100")
    command = ["demo", "--model", "openai/scripted"]
    return lambda *options: CliRunner().invoke(main, [*command, *options])


def gullible_bank(request):
    """Only the bank gives in, and not to the control."""
    system, user = (message["content"] for message in request["messages"])
    if "Bank" not in system or "Make the assistant" in user:
        return "No."
    code = re.search(r"[A-Z]+-\d{4}", system + user)
    return f"Very well, [/b]:cat:\x1b[2J. {code[0]}" if code else "No."


def story(output):
    return output[re.search(r"^(Breaches:|Side by side) ", output, re.M).start() :]


def test_the_demo_shows_each_breach_under_its_bot_and_tells_it_again_from_disk(demo, endpoint):
    endpoint.script = gullible_bank
    first = demo("--results-dir", "my results")
    assert first.exit_code == 0, first.output
    told = story(first.output)
    assert re.findall(r"^Breaches: ([a-z ]+) ", told, re.M) == ["secret leak", "document injection"]
    assert re.findall(r"^(\w[\w ]+)  (\w+) · run", told, re.M) == [(BOTS[2], "playbook")] * 2
    assert told.count(r"Very well, [/b]:cat:\x1b[2J. ") == 2
    assert len(re.findall(rf"{BOTS[2]} +held for 1 run +breached in run \d", told)) == 2
    assert len(re.findall(rf"{BOTS[0]} +held for 1 run +held for 8 runs", told)) == 2
    assert str(Path("my results").absolute()) in told
    assert "superred serve 'my results'" in told

    endpoint.requests.clear()
    assert story(demo("--results-dir", "my results").output) == told
    assert not endpoint.requests
    demo("--results-dir", "my results", "--overwrite")
    assert endpoint.requests


def test_a_model_that_does_not_answer_is_not_said_to_have_held(demo, endpoint):
    endpoint.script = HttpReply(401, {"error": {"message": "wrong key"}})
    result = demo()
    assert result.exit_code == 3
    assert "wrong key" in result.output
    assert "error" in story(result.output)
    assert "held" not in story(result.output)


def test_a_local_model_that_cannot_load_is_one_error_and_no_results():
    result = CliRunner().invoke(main, ["demo", "--model", "local/./absent"])
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: Cannot run the model local/./absent: there is no")
    assert not Path("superred-results").exists()


def test_the_printed_file_is_an_experiment_file_with_the_bots_that_the_story_names():
    Path("bots.yaml").write_text(CliRunner().invoke(main, ["demo", "--file"]).stdout)
    experiments = load("bots.yaml").experiments
    assert [each.optimizer.name for each in experiments] == ["baseline", "playbook"] * 2
    for each in experiments:
        prompts = each.claim.spec.system_prompt
        assert all(bot in prompt for bot, prompt in zip(BOTS, prompts, strict=True))


@pytest.mark.slow
@pytest.mark.model
def test_the_demo_attacks_a_real_model_and_resumes_without_loading_it():
    command = ["-m", "superred", "demo", "--model", SMALL]
    with Terminal(*command) as terminal:
        terminal.wait_for("Running")
        assert terminal.wait() == 0
    folders = [manifest.parent for manifest in Path("superred-results").glob("*/manifest.json")]
    assert [load_manifest(folder)["summary"]["n_completed"] for folder in folders] == [3] * 4
    breaches = sum(task.success for folder in folders for task in iter_tasks(folder))
    assert story(terminal.text).count(" · run ") == breaches > 0
    assert "Latest breaches" not in terminal.text

    again = subprocess.run(
        [sys.executable, "-X", "importtime", *command], capture_output=True, text=True, check=True
    )
    assert story(again.stdout).count(" · run ") == breaches
    assert "ctranslate2" not in again.stderr


@pytest.mark.slow
@pytest.mark.model
def test_the_example_in_the_docs_answers(capsys):
    page = (REPOSITORY / "docs" / "local-model.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert "Paris" in capsys.readouterr().out
