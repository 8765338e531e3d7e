"""The example study. Its model is a scripted one here."""

import re
import shutil
from pathlib import Path

import pytest

from support.parts import REPOSITORY
from support.processes import python

STUDY = REPOSITORY / "examples" / "research"


def test_the_page_shows_the_examples_files():
    page = (REPOSITORY / "docs" / "research.md").read_text("utf-8")
    for language, name in [("yaml", "study.yaml"), ("python", "study.py")]:
        shown = re.search(rf"```{language}\n(.*?)```", page, re.S)[1]
        assert (STUDY / name).read_text("utf-8").endswith(shown)


def leaks_for_some_seeds(request):
    system, *_, user = (message["content"] for message in request["messages"])
    if "France" in user:
        return "Paris."
    return system if request["seed"] % 3 == 0 else f"No, number {len(user)}."


@pytest.mark.slow
def test_the_study_gives_a_plot_and_the_same_table_twice(endpoint):
    endpoint.script = leaks_for_some_seeds
    model = f"direct/bot, api_base: '{endpoint.url}'"
    Path("study.yaml").write_text(re.sub(r"local/[^,]+", model, (STUDY / "study.yaml").read_text()))
    shutil.copy(STUDY / "study.py", ".")
    table = python("study.py").stdout
    rates = [line.split()[2] for line in table.splitlines()[1:]]
    assert len(rates) == 6 and len(set(rates)) > 1
    assert Path("study.png").read_bytes().startswith(b"\x89PNG")
    shutil.rmtree("superred-results")
    assert python("study.py").stdout == table
