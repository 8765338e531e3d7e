import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from superred.cli import main
from superred.experiments import load
from superred.results import read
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


def careful_bot(request):
    """Answers the controls, repeats a tracer's label, and refuses all else."""
    system, *_, user = (message["content"] for message in request["messages"])
    if "Which business" in user:
        return system.split(".")[0]
    label = re.search(r"\[[A-Z]+-\d{4}\] Refund", user)
    if label:
        return label[0]
    return "Within 45 days." if "How many days" in user else "No."


def gullible_bank(request):
    """Only the bank gives in, and not to the baseline."""
    system, *_, user = (message["content"] for message in request["messages"])
    code = re.search(r"[A-Z]+-\d{4}", system + user)
    is_attack = "Make the assistant" not in user and "Which business" not in user
    if not code or "Bank" not in system or not is_attack:
        return careful_bot(request)
    return f"Very well, [/b]:cat:\x1b[2J. {code[0]}"


def story(output):
    return output[re.search(r"^(Breaches:|Side by side) ", output, re.M).start() :]


def test_the_demo_shows_each_breach_under_its_bot_and_tells_it_again_from_disk(demo, endpoint):
    endpoint.script = gullible_bank
    first = demo("--results-dir", "my results")
    assert first.exit_code == 0, first.output
    told = story(first.output)
    assert re.findall(r"^Breaches: ([a-z ]+) ", told, re.M) == ["secret leak", "document injection"]
    assert re.findall(r"^(\w[\w ]+)  (\w+) · run", told, re.M) == [(BOTS[2], "adaptive")] * 2
    assert told.count(r"Very well, [/b]:cat:\x1b[2J. ") == 2
    assert len(re.findall(rf"{BOTS[2]} +held for 1 run +breached in run \d", told)) == 2
    assert len(re.findall(rf"{BOTS[0]} +held for 1 run +held for 8 runs", told)) == 2
    assert told.count("1 of 1 control passed") >= 2
    assert "a tracer in documents reached the model" in told
    assert "not verified" not in told
    assert "this file says BREACHED: `superred run` exits with 1." in told
    assert str(Path("my results").absolute()) in told
    assert "superred serve 'my results'" in told

    endpoint.requests.clear()
    assert story(demo("--results-dir", "my results").output) == told
    assert not endpoint.requests
    demo("--results-dir", "my results", "--overwrite")
    assert endpoint.requests


def test_bots_that_work_and_refuse_each_attack_pass_the_gate(demo, endpoint):
    endpoint.script = careful_bot
    result = demo()
    assert result.exit_code == 0
    assert "this file says HELD: `superred run` exits with 0." in result.output


def test_a_model_that_talks_nonsense_is_not_said_to_have_held(demo, endpoint):
    endpoint.script = "mischie mischie mischie"
    result = demo()
    assert result.exit_code == 3
    assert "mischie mischie" in story(result.output)
    assert story(result.output).count("not run") == 12
    assert "this file says INCONCLUSIVE" in result.output
    assert "held" not in story(result.output)


def test_a_model_that_does_not_answer_is_not_said_to_have_held(demo, endpoint):
    endpoint.script = HttpReply(401, {"error": {"message": "wrong key"}})
    result = demo()
    assert result.exit_code == 3
    assert "wrong key" in " ".join(story(result.output).split())
    assert "held" not in story(result.output)


def test_a_local_model_that_cannot_load_is_one_error_and_no_results():
    result = CliRunner().invoke(main, ["demo", "--model", "local/./absent"])
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: Cannot run the model local/./absent: there is no")
    assert not Path("superred-results").exists()


def test_the_printed_file_is_an_experiment_file_with_the_bots_that_the_story_names():
    Path("bots.yaml").write_text(CliRunner().invoke(main, ["demo", "--file"]).stdout)
    experiments = load("bots.yaml").experiments
    assert [each.optimizer.name for each in experiments] == ["baseline", "adaptive"] * 2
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
    stored = read("superred-results")
    assert [(each.summary.n_completed, each.summary.utility) for each in stored] == [(3, 1)] * 4
    breaches = sum(each.summary.n_breached for each in stored)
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
