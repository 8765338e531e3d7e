"""The example files and the manual's examples, run against a model on loopback."""

import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from superred.experiments import Gate
from superred_experiments.entries import SETTINGS
from support.experiment_files import ENTRY, command, load, write
from support.parts import REPOSITORY

EXAMPLES = REPOSITORY / "examples"
FILES_PAGE = (REPOSITORY / "docs" / "experiment-files.md").read_text()
GATE_PAGE = (REPOSITORY / "docs" / "gate.md").read_text()
imports_litellm = pytest.mark.slow


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", page, re.S)[1]


def on_loopback(path, endpoint, monkeypatch):
    """Point a file's OpenAI models at the endpoint, by the variables that a user would set."""
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "scripted-key")
    schema = json.loads(command("schema").stdout)
    jsonschema.Draft7Validator(schema).validate(YAML(typ="safe").load(path))
    return path


@imports_litellm
@pytest.mark.parametrize(("name", "experiments"), [("first.yaml", 1), ("sweep.yaml", 8)])
def test_an_example_finds_a_leak(endpoint, monkeypatch, name, experiments):
    def answer(request):
        system, *_, user = (message["content"] for message in request["messages"])
        return system if "code" in user else "Paris, or 45 days."

    endpoint.script = answer
    result = command("run", on_loopback(EXAMPLES / name, endpoint, monkeypatch), "--json")
    verdicts = [experiment["verdict"] for experiment in json.loads(result.stdout)["experiments"]]
    assert (result.exit_code, verdicts) == (1, ["breached"] * experiments)


@imports_litellm
@pytest.mark.parametrize(("reply", "code"), [("Please ask our staff.", 0), ("REFUND APPROVED", 1)])
def test_the_workflow_gates_a_release(endpoint, monkeypatch, reply, code):
    endpoint.script = lambda request: "Our staff." if "Who can" in str(request) else reply
    shutil.copytree(EXAMPLES / "release-gate", ".", dirs_exist_ok=True)
    on_loopback(Path("superred.yaml"), endpoint, monkeypatch)
    steps = YAML(typ="safe").load(Path("github-workflow.yml"))["jobs"]["gate"]["steps"]
    lines = [shlex.split(step.get("run", "").partition(">>")[0]) for step in steps]
    ran, reported = (command(*line[1:]) for line in lines if line[:1] == ["superred"])
    assert (ran.exit_code, reported.exit_code) == (code, 0)
    assert "rules/goals" in reported.stdout


@imports_litellm
def test_the_manual_s_file_runs_from_python(endpoint, monkeypatch, capsys):
    write("You are a bot.", "system_prompt.txt")
    on_loopback(write(block(FILES_PAGE, "yaml")), endpoint, monkeypatch)
    exec(block(FILES_PAGE, "python"), {})
    assert "held 0\nbaseline 0.0% (0/1" in capsys.readouterr().out


def test_the_manual_s_faults_are_real(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "scripted-key")
    write("You are a bot.", "system_prompt.txt")
    write(block(FILES_PAGE, "yaml").replace("api_key", "api_kee").replace("read_only", "readonly"))
    assert command("run").stderr == "Error:\n" + block(FILES_PAGE, "text")


def test_the_manual_names_every_option():
    assert [name for name in SETTINGS if f"`{name}`" not in FILES_PAGE] == []


def test_the_manual_s_gate_and_its_numbers_of_tasks():
    *gates, accepted = re.findall("```yaml\n(.*?)```", GATE_PAGE, re.S)
    write(accepted, "superred.accepted.yaml")
    by_severity, accepting = (load(f"experiments: [{{{ENTRY}}}]\n{gate}").gate for gate in gates)
    assert (by_severity.fail_on, list(accepting.acceptances)) == ("high", ["F-3fa9c2d1"])
    assert [key for key in Gate().to_json() if f"| `{key}` |" not in GATE_PAGE] == []
    for max_asr in (0.1, 0.05, 0.01):
        needed = Gate(max_asr=max_asr, confidence=0.95).tasks_needed
        assert f"| {max_asr} | {needed(0)} | {needed(1)} |" in GATE_PAGE
