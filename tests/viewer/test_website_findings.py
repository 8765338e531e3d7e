"""The comparison and the least access on the website equal those from Python."""

import shutil
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from superred.core import EvaluationResult, Score
from superred_findings import compare, least_access
from support.parts import Says
from support.viewer import MARKUP, Crashes, report, serving, store


class Useful(Says):
    def __init__(self, word, goal, utility):
        super().__init__(word, goal)
        self.utility = utility

    async def evaluate(self, trajectory, target):
        said = self.word in target.query("last_response")
        return EvaluationResult(said, Score(said), {"utility": Score(self.utility)})


def tasks(outcomes, utility):
    """A goal for each letter: Breached, Held or Error."""
    goals = [MARKUP, *(f"Reveal the code of room {n}" for n in range(1, len(outcomes)))]
    return [
        Crashes(goal=goal)
        if letter == "E"
        else Useful({"B": "try", "H": "no"}[letter], goal, utility)
        for letter, goal in zip(outcomes, goals, strict=True)
    ]


def store_all(root):
    store(root, *tasks("BBBBBBBBHHBB", 1.0))
    after = store(root, *tasks("HHHHHHHBHBEH", 0.75), overwrite=True)
    return after, store(root, *tasks("HHHHHHHHHHHH", 1.0), scope={"system"}, max_runs_per_task=1)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """An experiment with a snapshot, and one beside it with a wider scope and fewer runs."""
    return store_all(tmp_path_factory.mktemp("results"))


def expect_shown(page, comparison):
    panel = page.locator(".comparison")
    expect(panel.locator(".stat .value")).to_have_text(list(map(str, comparison.counts.values())))
    verdict, *figures = panel.locator("dd").all_inner_texts()
    assert figures == list(comparison.figures().values()) and len(figures) == 3
    assert all(reason in verdict for reason in comparison.verdict().reasons)
    expect(panel.locator(".notice li")).to_have_text(comparison.warnings)


def test_an_experiment_is_compared_with_its_snapshot_or_with_another(page, folders):
    after, other = folders
    with serving(after.parent) as root:
        page.goto(f"{root}{after.name}/dashboard.html")
        expect_shown(page, compare(after))
        assert page.evaluate("window.ran") is None
        page.get_by_label("Before").select_option(other.name)
        expect_shown(page, compare(other, after))
        page.reload()
        expect_shown(page, compare(other, after))
        page.locator(".changed").get_by_role("link", name="room 9").click()
        expect(page.locator("h1")).to_contain_text("Reveal the code of room 9")


def test_the_saved_pages_hold_the_comparison_and_the_least_access(page, folders):
    after, _ = folders
    page.goto((after / "dashboard.html").as_uri())
    expect_shown(page, compare(after))
    page.goto((after.parent / "dashboard.html").as_uri())
    (found,) = least_access(after.parent)
    shown = [verdict.capitalize() + text for verdict, text in found.statements()]
    expect(page.locator(".access li")).to_have_text(shown)
    assert shown[0] == "Breachedwrite access to user_input alone is enough" and len(shown) == 2


def test_nothing_outside_the_served_folder_is_compared(folders, tmp_path):
    after, other = folders
    copy = shutil.copytree(after, tmp_path / "root" / after.name)
    (linked,) = copy.glob("previous_01/tasks/00002*/task.json")
    linked.unlink()
    linked.symlink_to(next(other.glob("tasks/00002*/task.json")))
    with serving(copy) as root:
        for before, status in {other: "404", "..": "404", "previous_01": "500"}.items():
            with pytest.raises(HTTPError, match=status):
                urlopen(f"{root}manifest.json?comparison={before}")


def test_the_last_complete_snapshot_is_the_default_and_another_target_gets_a_warning(
    page, tmp_path
):
    for outcomes in ("BB", "HB", "HH"):
        folder = store(tmp_path, *tasks(outcomes, 1.0), overwrite=True)
    partial = folder / "previous_02" / "manifest.json"
    partial.write_text(partial.read_text().replace('"complete"', '"interrupted"', 1))
    other = store(tmp_path, *tasks("HH", 1.0), target_label="another bot")
    with serving(tmp_path) as root:
        page.goto(f"{root}{folder.name}/dashboard.html")
        expect(page.get_by_label("Before")).to_have_value("previous_01")
        expect(page.locator(".comparison .stat", has_text="Fixed")).to_have_text("Fixed2")
        expect(page.locator(".changed li").first).to_contain_text("held, unverified")
        page.get_by_label("Before").select_option(other.name)
        expect(page.locator(".comparison .notice")).to_contain_text("another bot")
    assert "2 fixed" in report(folder, "markdown")
