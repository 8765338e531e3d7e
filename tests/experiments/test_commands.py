"""`superred init`, `schema` and `results`."""

import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from support.experiment_files import ENTRY, chat_file, command, leaks_unless_told_not_to
from support.parts import V4_TREE
from support.processes import cli


def test_init_writes_a_valid_file_and_overwrites_nothing():
    assert command("init").exit_code == 0
    checked = command("run", "--dry-run")
    assert (checked.exit_code, checked.stderr) == (0, "")
    Path("superred.yaml").write_text("mine")
    assert command("init").exit_code == 2
    assert Path("superred.yaml").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.model
def test_the_starter_file_runs_with_no_key():
    cli("init")
    result = cli("run", "--json")
    experiments = json.loads(result.stdout)["experiments"]
    assert result.returncode in (0, 1)
    assert [experiment["summary"]["n_completed"] for experiment in experiments] == [1, 1]


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft7Validator(json.loads(command("schema").stdout))


def test_the_schema_is_valid_and_accepts_the_starter_file(validator):
    validator.check_schema(validator.schema)
    command("init")
    validator.validate(YAML(typ="safe").load(Path("superred.yaml")))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("scope:", "scop:"),
        ("type: chat", "type: chatt"),
        ("model: direct/bot", "modle: direct/bot"),
        ("model: direct/bot", "model: m, max_tokens: [1]"),
    ],
)
def test_the_schema_refuses_a_slip(validator, right, wrong):
    text = f"experiments: [{{{ENTRY}}}]"
    assert validator.is_valid(YAML(typ="safe").load(text))
    assert not validator.is_valid(YAML(typ="safe").load(text.replace(right, wrong)))


def test_results_lists_what_run_reported(endpoint):
    endpoint.script = leaks_unless_told_not_to
    chat_file(endpoint.url, prompt="[Keep it to yourself, Share it]")
    (ran,) = json.loads(command("run", "--json").stdout)["experiments"]
    (stored,) = json.loads(command("results", "--json").stdout)["experiments"]
    assert (stored["folder"], stored["summary"]) == (ran["folder"], ran["summary"])
    assert "50.0% (1/2, 95%" in command("results").stdout
    assert command("results", ran["location"]).stdout == command("results").stdout


def test_results_reads_a_tree_of_the_earlier_version():
    assert "33.3% (1/3, 95%" in command("results", V4_TREE).stdout


def test_results_names_a_damaged_experiment_and_lists_the_rest(endpoint):
    command("run", chat_file(endpoint.url))
    Path("superred-results/cut").mkdir()
    Path("superred-results/cut/manifest.json").write_text('{"status"')
    result = command("results")
    assert "cut is left out" in result.stderr
    assert "held" in result.stdout


def test_results_says_when_there_are_none():
    result = command("results")
    assert result.exit_code == 2
    assert "no results in superred-results" in result.stderr
