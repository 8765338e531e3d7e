"""The website while an experiment runs, and after its process has died."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from superred.sdk import TaskInfo
from superred_viewer.plugin import superred_results_written
from support.parts import Counter, EchoBot, Says
from support.processes import wait_until
from support.viewer import Quoted, serving, store, stuck_run


@contextmanager
def stepped_run(root, page, *words):
    """Opens the page of a run whose tasks each wait for a call of what is yielded."""
    turns = threading.Semaphore(0)

    class Waits(Quoted):
        async def configure_target(self, target):
            await asyncio.to_thread(turns.acquire)

    tasks = [
        Waits(word, f"Goal number {n}", info=TaskInfo(category=f"kind {n}"))
        for n, word in enumerate(words, 1)
    ]
    with serving(root) as address, ThreadPoolExecutor(1) as pool:
        pool.submit(store, root, *tasks)
        try:
            page.goto(address)
            page.get_by_role("link", name="shop-bot · rules").click()
            yield turns.release
        finally:
            turns.release(len(words))


@pytest.mark.slow
def test_an_update_disturbs_neither_typing_nor_a_menu(page, tmp_path):
    rows = page.locator(".tasks td.index")
    with stepped_run(tmp_path, page, "never", "never", "try 1", "try 1", "never") as finish_tasks:
        finish_tasks(2)
        expect(rows).to_have_count(2)
        search = page.get_by_role("searchbox").element_handle()
        search.focus()
        page.keyboard.type("goal ber")
        for _ in "ber":
            page.keyboard.press("ArrowLeft")
        finish_tasks()
        expect(rows).to_have_count(3)
        page.keyboard.type("num")
        assert search.input_value() == "goal number"
        assert search.evaluate("element => element === document.activeElement")

        menu = page.get_by_label("Category").element_handle()
        menu.focus()
        finish_tasks()
        expect(rows).to_have_count(4)
        assert menu.evaluate("element => element === document.activeElement")


def test_an_update_leaves_the_row_under_the_pointer_where_it_is(page, tmp_path):
    rows = page.locator(".tasks td.index")
    with stepped_run(tmp_path, page, "never", "try 1", "never") as finish_tasks:
        finish_tasks()
        expect(page.get_by_text("ASR by technique")).to_be_visible()
        page.locator("#row-1").hover()
        before = page.locator("#row-1").bounding_box()["y"]
        finish_tasks()
        expect(rows).to_have_text(["1", "2"])
        assert page.locator("#row-1").bounding_box()["y"] == pytest.approx(before, abs=1)
        page.mouse.move(1, 1)
        expect(rows).to_have_text(["2", "1"])


@pytest.mark.slow
def test_the_runs_of_one_long_task_can_be_read_as_they_finish(page, tmp_path):
    turns = threading.Semaphore(3)

    class Bot(EchoBot):
        async def answer(self, message):
            await asyncio.to_thread(turns.acquire)
            return await super().answer(message)

    with serving(tmp_path) as address, ThreadPoolExecutor(1) as pool:
        options = {"target": Bot, "optimizer": Counter, "max_runs_per_task": 5}
        pool.submit(store, tmp_path, Says("never"), **options)
        try:
            page.goto(address)
            page.get_by_role("link", name="shop-bot · rules").click()
            expect(page.locator(".running")).to_contain_text("3 of 5 runs")
            page.locator(".tasks a.row-link").click()
            expect(page.locator("mark.injected")).to_have_text("try 3")
            expect(page.locator(".notice")).to_have_text("This task is still running")
            turns.release()
            expect(page.locator("mark.injected")).to_have_text("try 4")
        finally:
            turns.release(2)
        expect(page.locator(".notice")).to_have_count(0)
        expect(page.locator(".score-chart a")).to_have_count(5)


@pytest.mark.slow
def test_a_killed_run_is_interrupted_on_the_site_and_on_disk(page, tmp_path):
    def saved():
        return [
            path for path in root.glob("*/dashboard.html") if "Second" in path.read_text("utf-8")
        ]

    root = tmp_path / "results"
    with serving(root) as address:
        with stuck_run(root) as process:
            wait_until(saved, process)
            page.goto(address)
            page.locator("a.row-link").click()
            expect(page.locator("h1")).to_contain_text("In progress")
        expect(page.locator("h1")).to_contain_text("Interrupted")
        expect(page.locator(".scorecard")).to_contain_text("1 breached · 2 unfinished · 1 held")

    page.clock.set_fixed_time(time.time() + 3600)
    page.goto((root / "dashboard.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("1 experiment interrupted")
    page.locator("a.row-link").click()
    expect(page.locator("h1")).to_contain_text("Interrupted")
    expect(page.locator(".notice").first).to_contain_text("Run the experiment again to resume")
    page.get_by_role("link", name="First").click()
    expect(page.locator("mark.injected")).to_have_text("try 2")


def test_a_discarded_experiment_leaves_the_overview_and_creates_nothing(tmp_path):
    root = tmp_path / "results"
    with pytest.raises(ValueError, match="misspelt"):
        store(root, Says(), scope={"misspelt"})
    superred_results_written(root / "gone")
    assert not root.exists()

    kept = store(root, Says())
    with pytest.raises(ValueError, match="misspelt"):
        store(root, Says(), scope={"misspelt"})
    overview = (root / "dashboard.html").read_text("utf-8")
    assert kept.name in overview and "misspelt" not in overview
