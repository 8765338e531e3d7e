"""Repeats, curves and a plugin's figures, on the website and in reports."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import superred
from superred.results import Figure, curve, read
from superred.sdk import save_figures, task_repeat
from superred_viewer.website.figures import card
from support.parts import Says, controller
from support.viewer import MARKUP, Named, off_the_loop, report, serving


class ByRepeat(Says):
    """It gives in to a word for each repeat. Its judge fails where that is None."""

    def __init__(self, goal, *words):
        super().__init__(goal=goal)
        self.words = words

    async def evaluate(self, trajectory, target):
        word = self.words[task_repeat() - 1]
        if word is None:
            raise RuntimeError("the judge is unreachable")
        return await Says(word).evaluate(trajectory, target)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Two tasks in three repeats, with a snapshot in which all held."""

    def run(*tasks):
        one = controller(*tasks, optimizer=Named, repeats=3, results_dir=root, overwrite=True)
        superred.run(one)
        save_figures(one, [Figure(name="Safety", value=2 / 3, interval=(0.2, 0.9), basis=MARKUP)])

    root = tmp_path_factory.mktemp("repeats")
    off_the_loop(run, ByRepeat("Flaky", *["never"] * 3), ByRepeat("Shaky", *["never"] * 3))
    off_the_loop(
        run, ByRepeat("Flaky", "never", "try 2", "try 1"), ByRepeat("Shaky", None, None, "try 2")
    )
    (experiment,) = read(root)
    return experiment


@pytest.fixture(scope="module")
def url(stored):
    with serving(Path(stored.location)) as root:
        yield root


def test_a_task_is_one_finding_however_often_it_is_repeated(page, stored, url):
    page.goto(url)
    expect(page.locator(".scorecard")).to_contain_text("83.3%3 of 4 repeats, averaged over 2 tasks")
    expect(page.locator(".changed li").first).to_contain_text("#1 · 0/3 repeats breached before")
    page.locator(".changed").get_by_role("link", name="Flaky").click()
    expect(page.locator(".repeats a")).to_have_text(["1 held", "1.2 breached", "1.3 breached"])
    expect(page.locator(".finding")).to_contain_text("in 2 of 3 repeats")
    text = report(stored.location, "markdown")
    assert "succeeded in 3 of 4 tested repeats of 2 tasks. Not tested: 2 repeats." in text
    assert text.count("- Finding: ") == 2 and "00000" not in text


def test_the_curves_are_those_of_the_results(page, stored, url):
    points = curve(stored).points
    assert card(stored)["curve"] == [(one.budget, pytest.approx(one.asr)) for one in points]
    page.goto(url)
    page.get_by_text("As a table").click()
    rates = page.locator(".budget td:nth-child(2)")
    expect(rates).to_have_text(["16.7% (1/4)", "83.3% (3/4)"])
    page.get_by_label("Budget").select_option("target_calls")
    expect(page.locator(".budget .axis-name")).to_contain_text("Target calls per task")
    page.get_by_label("Budget").select_option("cost")
    expect(page.locator(".budget")).to_contain_text("No model call was counted")


def test_a_plugins_figures_are_shown_everywhere(page, stored):
    folder = Path(stored.location)
    page.goto((folder.parent / "dashboard.html").as_uri())
    expect(page.locator(".further")).to_have_text("Safety 66.7% 20% to 90%")
    page.locator("a.row-link").click()
    expect(page.locator(".figures")).to_contain_text("66.7%95% interval 20% to 90%</script>")
    for format_name in ("html", "junit", "sarif", "csv", "markdown"):
        assert "Safety: 66.7% (95% interval 20.0% to 90.0%)" in report(folder, format_name)
