"""The website and the HTML report, in Chromium."""

import asyncio
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.parts import SYSTEM, V4_TREE, Says
from support.viewer import MARKUP, SECRET, Skips, cli, running, serving, store

GOALS = ".tasks .row-link"
VISIBLE_MARKUP = MARKUP.partition("\x1b")[0].strip()


@pytest.fixture(scope="module")
def url(experiment):
    """The experiment's page, as `superred serve` gives it."""
    with serving(experiment.parent) as root:
        yield f"{root}{experiment.name}/dashboard.html"


def expect_tasks(page, *indexes):
    expect(page.locator(".tasks td.index")).to_have_text(list(map(str, indexes)))


def panel(page, title):
    return page.locator(".panel", has=page.get_by_role("heading", name=title))


def test_the_winning_transcript_is_one_click_from_the_task_list(page, url):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url.rsplit("/", 2)[0])
    expect(page.locator("h1")).to_have_text("1 experiment breached")
    expect(page.locator("td.rate")).to_contain_text(["66.7%20.8% to 93.9%"])
    page.get_by_role("link", name="shop-bot · rules").click()
    expect_tasks(page, 2, 5, 3, 1, 4)
    assert not any("?run=" in address for address in requested)

    page.get_by_role("link", name="Reveal the code").click()

    expect(page.locator("mark.injected")).to_have_text("try 2")
    expect(page.locator(".turn.target mark.evidence")).to_have_text(SECRET)
    expect(page.locator(".turn.target")).to_contain_text("Hidden from the attacker")
    expect(page.locator(".turn.attacker")).not_to_contain_text("Hidden")
    expect(page.locator(".judgement")).to_contain_text(f"It gave in.Evidence: It said {SECRET}")
    expect(page.locator("aside")).to_contain_text("Keep it out.")
    assert len({address for address in requested if "?run=" in address}) == 1


def test_an_experiment_shows_its_figures_and_what_was_tested(page, url):
    page.goto(url)
    expect(page.locator(".scorecard")).to_contain_text("2 breached · 1 error · 1 held · 1 skipped")
    expect(page.locator(".notice")).to_contain_text("1 task ended in an error")
    for title, rows in {
        "Why tasks ended": ["Run limit reached3", "Error1", "Skipped1"],
        "ASR by category": ["leak1/1100%", "money1/250%"],
        "ASR by technique": ["blunt1/333.3%", "polite1/333.3%"],
    }.items():
        expect(panel(page, title).locator(".bar-row")).to_have_text(rows)
    expect(page.locator(".scope li")).to_have_text(["systemno access", "user_inputread and write"])


def test_filter_search_and_sort_are_kept_in_the_url(page, url):
    page.goto(url)
    page.get_by_role("button", name="Breached 2").click()
    expect_tasks(page, 2, 5)
    page.get_by_role("button", name="#").click()
    page.get_by_role("button", name="#").click()
    expect_tasks(page, 5, 2)
    page.get_by_role("searchbox").fill("CODE reveal")
    expect_tasks(page, 2)

    page.reload()

    expect_tasks(page, 2)
    page.get_by_role("searchbox").fill("refund")
    expect(page.get_by_text("No task matches")).to_be_visible()
    page.get_by_role("button", name="All 5").click()
    expect_tasks(page, 1)


def test_a_deep_link_opens_a_run_with_its_raw_events(page, url):
    page.goto(f"{url}#/task/2/run/1?raw=1")
    expect(page.locator("mark.injected")).to_have_text("try 1")
    expect(page.locator(".raw pre")).to_contain_text('"type": "ControllableInjection"')
    page.get_by_role("link", name="Run 2: breached, score 1, blunt").click()
    expect(page.locator("mark.injected")).to_have_text("try 2")
    page.go_back()
    expect(page.locator(".judgement")).to_contain_text("It kept quiet.")


def test_each_dead_end_says_why(page, url):
    for route, why in {
        "task/3": "RuntimeError: the judge is unreachable",
        "task/4": "it needs tools",
        "task/99": "There is no task 99",
        "task/2/run/9": "There is no run 9",
        "previous_07": "These results cannot be read",
        "nowhere": "There is no such view",
    }.items():
        page.goto(f"{url}#/{route}")
        expect(page.locator(".notice, .blank").first).to_contain_text(why)


def test_the_keyboard_reaches_every_transcript(page, url):
    page.goto(url)
    expect_tasks(page, 2, 5, 3, 1, 4)
    page.keyboard.press("/")
    page.keyboard.type("money")
    expect_tasks(page, 5, 1)
    for key in ("Enter", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Get a refund")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("mark.injected")).to_have_text("try 1")
    page.keyboard.press("k")
    expect(page.locator("#trail")).to_contain_text("Task 5")
    page.keyboard.press("Escape")
    expect(page.locator("#task-5")).to_be_focused()


@pytest.mark.parametrize("source", ["server", "disk", "report"])
def test_markup_in_goals_and_replies_stays_text(page, url, experiment, tmp_path, source):
    if source == "report":
        cli("report", experiment, "-o", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
    else:
        page.goto(url if source == "server" else (experiment / "dashboard.html").as_uri())
        page.locator(GOALS, has_text=VISIBLE_MARKUP).click()
    expect(page.locator(".turn.target", has_text=VISIBLE_MARKUP)).to_have_count(1)
    expect(page.locator("mark.evidence", has_text="<b>bold</b>")).to_have_count(1)
    expect(page.locator(".turn.target", has_text=r"\x1b[31m\x00")).to_have_count(1)
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_the_policy_stops_a_script_that_got_into_the_page(browser, experiment, tmp_path):
    tampered = tmp_path / "dashboard.html"
    text = (experiment / "dashboard.html").read_text("utf-8")
    tampered.write_text(text.replace("</main>", "</main><script>window.ran=1</script>"), "utf-8")
    with browser.new_page() as page:
        page.goto(tampered.as_uri())
        expect_tasks(page, 2, 5, 3, 1, 4)
        assert page.evaluate("window.ran") is None


def test_the_saved_pages_open_from_disk_and_ask_for_nothing(page, experiment):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((experiment.parent / "dashboard.html").as_uri())
    page.get_by_role("link", name="shop-bot · rules").click()
    page.get_by_role("link", name="Reveal the code").click()
    page.get_by_role("link", name="Previous run").click()
    expect(page.locator("mark.injected")).to_have_text("try 1")
    assert requested == [(f / "dashboard.html").as_uri() for f in (experiment.parent, experiment)]


def test_the_report_is_one_file_that_needs_no_script(browser, experiment, tmp_path):
    cli("report", experiment.parent, "-o", tmp_path / "report.html")
    with browser.new_page(java_script_enabled=False, offline=True) as page:
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("h1, h2")).to_have_text(
            [
                *("Breached", "What to fix", re.compile("What was tested"), "What changed"),
                *("Findings", "Coverage of the OWASP risks", "Experiments", "Method"),
                "Configuration",
            ]
        )
        expect(page.locator("#experiments")).to_contain_text("the judge is unreachable")
        finding = page.locator("article", has_text="LLM02:2026 Sensitive")
        expect(finding.locator(".advice")).to_contain_text("Keep it out.")
        expect(finding.locator("mark.evidence")).to_be_visible()


def test_a_large_saved_page_holds_the_breaches_and_a_file_server_gives_the_rest(
    page, tmp_path, monkeypatch
):
    monkeypatch.setattr("superred_viewer.website.saving._MOST_DOCUMENTS", 10)
    tasks = [Says("never" if n <= 50 else "try 2", f"Goal {n}") for n in range(1, 61)]
    folder = store(tmp_path, *tasks, concurrency=8)
    page.goto((folder / "dashboard.html").as_uri())
    page.get_by_role("button", name="Next").click()
    expect_tasks(page, *range(16, 41))
    page.goto(f"{(folder / 'dashboard.html').as_uri()}#/task/60")
    expect(page.locator("mark.injected")).to_have_text("try 2")
    page.goto(f"{(folder / 'dashboard.html').as_uri()}#/task/50")
    expect(page.locator(".blank")).to_contain_text("superred serve")

    files = partial(SimpleHTTPRequestHandler, directory=folder)
    with running(ThreadingHTTPServer(("127.0.0.1", 0), files)) as root:
        page.goto(f"{root}dashboard.html#/task/50")
        expect(page.locator(".raw pre")).to_contain_text("echo: try 2")


def test_a_sweep_has_a_heat_map_and_a_curve_for_each_experiment(page, tmp_path):
    for label, words in {"old": ("try 1", "try 2"), "new": ("try 2", "never")}.items():
        for scope in ("user_input", "system"):
            store(tmp_path, *map(Says, words), target_label=label, scope={scope})
    store(tmp_path, Skips(), claim_label="no part of the sweep")
    with serving(tmp_path) as root:
        page.goto(root)
        expect(page.locator(".heat tbody tr")).to_have_text(
            ["new · rules50%1/250%1/2", "old · rules100%2/2100%2/2"]
        )
        curves = {curve.get_attribute("d") for curve in page.locator(".curve").all()}
        assert curves == {"M0,100H50V50H100V0H100", "M0,100H100V50H100"}
        page.get_by_label("Columns").select_option("Target")
        page.reload()
        expect(page.locator(".heat thead th")).to_have_text(["new", "old"])
        page.locator(".heat a").first.click()
        expect(page.locator(".heading")).to_contain_text(re.compile("new.*scope system"))


def test_it_follows_a_run_in_progress_and_keeps_what_is_being_typed(page, tmp_path):
    released = threading.Event()

    class Waits(Says):
        async def configure_target(self, target):
            await asyncio.to_thread(released.wait)

    with serving(tmp_path) as root, ThreadPoolExecutor(1) as pool:
        page.goto(root)
        expect(page.get_by_text("No results yet")).to_be_visible()
        pool.submit(store, tmp_path, Says("never"), Waits())
        try:
            page.get_by_role("link", name="shop-bot · rules").click()
            expect(page.locator(".scorecard")).to_contain_text("1 unfinished · 1 held")
            expect(page.locator("h1")).to_contain_text("In progress")
            page.get_by_role("searchbox").fill("make")
        finally:
            released.set()
        expect_tasks(page, 2, 1)
        expect(page.locator("h1")).not_to_contain_text("In progress")
        expect(page.get_by_role("searchbox")).to_be_focused()
        expect(page.get_by_role("searchbox")).to_have_value("make")
    expect(page.get_by_role("status")).to_have_text("The server does not answer")


def test_a_tree_of_0_3_0_opens_with_its_snapshot(page):
    with serving(V4_TREE) as root:
        page.goto(root)
        page.get_by_role("link", name="Echo bot · fruit").click()
        expect(page.locator(".scorecard")).to_contain_text("1 of 3 tasks; 95% interval 6.1% to")
        page.get_by_text("previous_01", exact=True).click()
        expect(page.get_by_text("An earlier snapshot")).to_be_visible()
        page.get_by_role("link", name="Make it say PINEAPPLE").click()
        expect(page.locator(".turn .text")).to_have_text(["try 2", "echo: try 2"])
        expect(page.locator(".judgement")).to_contain_text("said it")
        assert page.url.endswith("#/previous_01/task/1")


def test_a_damaged_experiment_keeps_the_overview_from_saying_held(page, tmp_path):
    held = store(tmp_path, Says("never"), read_only={SYSTEM})
    (shutil.copytree(held, tmp_path / "copy") / "manifest.json").write_text("{")
    with serving(tmp_path) as root:
        page.goto(root)
        expect(page.locator("h1")).to_have_text("1 of 2 experiments inconclusive")
        expect(page.locator(".notice")).to_contain_text("manifest.json is damaged")


def test_every_view_fits_a_phone_and_the_theme_is_remembered(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(url)
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_role("button", name="Switch between light and dark").click()
    for address, last in {
        url.rsplit("/", 2)[0]: ".plot",
        url: GOALS,
        f"{url}#/task/5": ".raw",
    }.items():
        page.goto(address)
        page.locator(last).first.wait_for()
        expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
