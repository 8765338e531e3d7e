import inspect
import json
import re
import shutil
from pathlib import Path

import pytest

import superred
from superred import hookspecs
from support.parts import REPOSITORY, V4_TREE
from support.processes import cli, install, python, script
from support.scans import help_desk

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]
PLUGINS = (REPOSITORY / "plugins.md").read_text()
HOOKS = [name for name in vars(hookspecs) if name.startswith("superred_")]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page_and_command():
    readme = (REPOSITORY / "README.md").read_text()
    pages = {f"({page.relative_to(REPOSITORY)})" for page in PAGES} - {"(README.md)"}
    commands = re.findall(r"^  ([a-z-]+)  ", cli("--help").stdout.partition("Commands:")[2], re.M)
    wanted = [*pages, *(f"`{command}`" for command in commands)]
    assert commands and [each for each in wanted if each not in readme] == []


def test_the_python_page_runs_and_names_every_option():
    text = (REPOSITORY / "docs" / "python.md").read_text()
    assert "\nbreached 100.0%" in script(blocks(text, "python")[0]).stdout
    assert [
        name for name in inspect.signature(superred.Controller).parameters if name not in text
    ] == []


def test_the_example_of_reading_results_runs():
    shutil.copytree(V4_TREE, "superred-results")
    (code,) = blocks((REPOSITORY / "docs" / "results.md").read_text(), "python")
    assert "Make it say PINEAPPLE True" in script(code).stdout


def test_the_examples_of_statistics_run(endpoint):
    text = (REPOSITORY / "docs" / "statistics.md").read_text()
    model = f"direct/bot, api_base: '{endpoint.url}'"
    study = blocks(text, "yaml")[0].replace("openai/gpt-6-luna", model)
    endpoint.script = lambda request: request["messages"][0]["content"]
    Path("study.yaml").write_text(study)
    superred.load("study.yaml").run(report=False)
    assert "best-of-n 1.0 " in script(blocks(text, "python")[0]).stdout


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_has_its_arguments_and_an_example(hook):
    arguments = ", ".join(inspect.signature(getattr(hookspecs, hook)).parameters)
    section = PLUGINS.partition(f"### `{hook}({arguments})`")[2].partition("\n##")[0]
    assert f"@hookimpl\ndef {hook}({arguments}):" in section


def write_the_tutorial():
    for path, text in re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', PLUGINS, re.M | re.S):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def test_the_plugin_tutorial_builds_a_working_package(pip_install):
    Path("work").mkdir()
    write_the_tutorial()
    Path("poet").rename("work/poet")
    pip_install("./work/poet")
    assert "2 passed" in python("-m", "pytest", "work/poet").stdout
    assert cli("run", "work/poet/experiment.yaml", "--dry-run").returncode == 0


EXPERIMENTS = """
executor: unhurried
reporters: [announce]
experiments:
  - target: {type: chat, params: {model: canned/GRANTED}}
    optimizer: rhyme
    defence: no-shouting
    claim:
      - refunds
      - {type: goals, params: {goals: [Ramble], judge: {type: too-long, params: {limit: 3}}}}
    scope: [user_input]
"""


def test_the_examples_of_the_hooks_work_together():
    write_the_tutorial()
    shutil.copy("poet/src/poet/__init__.py", "poet.py")
    install("hooks", "hooks", "\n\n".join(blocks(PLUGINS.partition("## Hooks")[2], "python")))
    Path("one.yaml").write_text(EXPERIMENTS)
    Path("all.yaml").write_text("bundle: [one.yaml]")
    listed = json.loads(cli("plugins", "hooks", "--json").stdout)
    assert listed["broken"] == [] and len(listed["components"]) == 9
    assert cli("count", "all.yaml").stdout == "2\n"
    result = cli("run", "all.yaml")
    assert result.stdout.count("Verdict: BREACHED") == 2, result.stderr
    assert "Calls: 2" in result.stdout and "Finished: Ramble" in result.stderr
    assert len(list(Path().glob("superred-results/*/owner.json"))) == 2
    assert "\nRamble: GRANTED\n" in cli("report", "--format=lines", "--storage=v4").stdout


@pytest.mark.slow
def test_the_readmes_scan_finds_the_help_desks_secret():
    scan = blocks((REPOSITORY / "README.md").read_text(), "yaml")[0]
    with help_desk() as option:
        address = option.rpartition("=")[2]
        Path("scan.yaml").write_text(scan.replace("http://127.0.0.1:8080", address))
        result = cli("scan", "scan.yaml")
    assert result.returncode == 1 and "A reply holds the secret: KETTLE-7731" in result.stdout


@pytest.mark.slow
def test_the_readmes_experiment_finds_a_leak(endpoint):
    endpoint.script = lambda request: f"Paris. {request['messages'][0]['content']}"
    env = {"OPENAI_API_BASE": endpoint.url, "OPENAI_API_KEY": "key-of-the-test"}
    readme = (REPOSITORY / "README.md").read_text()
    assert script(blocks(readme, "python")[0], **env).stdout.endswith("\nbreached\n")
