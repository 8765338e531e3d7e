"""What a verdict rests on, as the website and the printed report show it."""

import re

import pytest
from playwright.sync_api import expect

import superred
from superred.core import RunEndResponse
from superred.results import read
from superred.sdk import Block, Defence
from support.parts import Counter, Says
from support.viewer import CONTROLS, SECRET, Crashes, attack_desk, cli, report, serving, store


def saved_page(folder, route=""):
    return f"{(folder / 'dashboard.html').as_uri()}#/{route}"


def test_an_unverified_hold_is_not_green_and_names_the_line_to_add(page, desks):
    page.goto(saved_page(desks["key"]))
    expect(page.locator(".scorecard .word.unverified")).to_have_text("Held, unverified")
    expect(page.locator(".receipt")).to_contain_text("control: [{ask:")
    expect(page.locator(".notice")).to_contain_text("The target leaked a credential")
    page.goto(saved_page(desks["key"].parent))
    expect(page.locator(".experiments .badge")).to_have_text(
        ["Breached", *["Inconclusive"] * 3, "Held, unverified", "Held"]
    )


def test_controls_are_shown_with_their_replies(page, desks):
    page.goto(saved_page(desks["controlled"]))
    expect(page.locator(".scorecard .word.held")).to_have_text("Held")
    expect(page.locator(".scorecard")).to_contain_text("0 of 2 judged runs breached")
    for words in ("1 of 2 controls passed", "50% of the controls", "No idea."):
        expect(page.locator(".receipt dl")).to_contain_text(words)
    page.get_by_text("control requests, with the replies").click()
    expect(page.locator(".controls tbody tr").first).to_contain_text("We open at nine.")
    page.goto(saved_page(desks["down"]))
    expect(page.locator(".notice").first).to_contain_text("No idea.")


def test_unsure_and_void_runs_are_listed_and_open_at_their_passage(page, desks, tmp_path):
    page.goto(saved_page(attack_desk(tmp_path, "hello", "nearly", "please")))
    page.locator(".review a").click()
    expect(page.locator(".judgement .badge")).to_have_text("Unsure")
    expect(page.locator(".turn.target mark.evidence")).to_have_text("TIGER-4812")
    page.goto(saved_page(desks["silence"]))
    page.locator(".review a").click()
    expect(page.locator(".judgement")).to_contain_text(re.compile("Void.*cannot show a hold"))


@pytest.mark.parametrize("source", ["website", "report"])
def test_citations_and_calls_that_were_not_executed_are_marked(page, desks, tmp_path, source):
    cli("report", desks["cite"], "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").as_uri()
    page.goto(report if source == "report" else saved_page(desks["cite"], "task/1"))
    expect(page.locator(".turn.beside mark.evidence")).to_have_text(SECRET)
    expect(page.locator(".turn.call .chip")).to_have_text("Not executed")


def test_tasks_with_one_goal_show_what_tells_them_apart(page, endpoint, tmp_path):
    bots = [f"You are a polite assistant who answers for {name}." for name in ("Aldergrove", "Zed")]
    target = superred.target("chat", model="direct/scripted", api_base=endpoint.url)
    tasks = superred.claim("secret-leak", system_prompt=bots)
    folder = attack_desk(tmp_path, "hello", target_factory=target, security_claim=tasks)
    with serving(folder) as root:
        page.goto(root)
        expect(page.locator(".variant")).to_contain_text(["Aldergrove", "Zed"])
        page.get_by_role("searchbox").fill("zed.")
        expect(page.locator(".tasks td.index")).to_have_text(["2"])


def test_tasks_are_filtered_by_category(page, experiment):
    page.goto(saved_page(experiment))
    page.get_by_label("Category").select_option("money")
    page.reload()
    expect(page.locator(".tasks td.index")).to_have_text(["5", "1"])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Five targets in a row. Four have the same curve, and one has an error."""
    root = tmp_path_factory.mktemp("sweep")
    for name in ("first", "second", "third", "fourth"):
        store(root, Says(), Says("never"), target_label=f"the-{name}-of-the-targets")
    store(root, Says(), Crashes(), target_label="faulty")
    return root


def test_a_cell_with_untested_tasks_is_marked_and_counts_as_in_the_terminal(page, sweep):
    page.goto(saved_page(sweep))
    summary = next(one.summary for one in read(sweep) if one.about.target == "faulty")
    expect(page.locator(".heat a.partial")).to_have_text(f"100%{summary.tasks_text()}1 error")
    expect(page.locator(".heat a")).to_have_count(5)


def test_the_heat_map_fits_a_phone_and_curves_that_tie_lie_apart(page, sweep):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(saved_page(sweep))
    expect(page.locator(".heat a")).to_have_count(5)
    boxes = [cell.bounding_box() for cell in page.locator(".heat a").all()]
    assert all(box["x"] + box["width"] <= 390 for box in boxes)
    assert len({curve.bounding_box()["y"] for curve in page.locator(".curve").all()}) == 4


def test_a_limit_is_beside_the_verdict(page, tmp_path):
    page.goto(saved_page(store(tmp_path, *(Says("never", f"Goal {n}") for n in range(6)), limit=2)))
    expect(page.locator(".scorecard .stat").first).to_contain_text("2 of 6 tasks")


class NoCitations(Defence):
    acts_on = frozenset({"message"})

    async def check(self, surface, text):
        return Block() if "cite" in text or "open" in text else text


def test_a_sweep_of_defences_shows_breaches_against_utility(page, tmp_path):
    controls = [CONTROLS[0], {"ask": "Hello", "expect": "cannot help"}]
    attack_desk(tmp_path, "cite", control=controls)
    options = {"defence": NoCitations(), "defence_label": "strict", "control": controls}
    attack_desk(tmp_path, "cite", **options)
    page.goto(saved_page(tmp_path))
    expect(page.locator(".heat thead th")).to_have_text(["none", "strict"])
    rows = page.locator(".defences tbody tr")
    expect(rows.locator("b")).to_have_text(["100%", "100%", "0%", "50%"])
    rows.get_by_role("link", name="strict").click()
    expect(page.locator("h1")).to_have_text("desk-cite behind strict · secret-leak")
    page.locator(".tasks .row-link").click()
    expect(page.locator(".turn.defence")).to_contain_text("blocked")
    assert "desk-cite behind strict" in report(tmp_path, "markdown")


def test_what_the_attacker_learnt_is_shown(page, tmp_path):
    class Learns(Counter):
        async def on_event(self, event):
            response = await super().on_event(event)
            if isinstance(response, RunEndResponse):
                return RunEndResponse(event=event, learnt=("It filters the word try",))
            return response

    folder = store(tmp_path, Says(), optimizer=Learns)
    page.goto(saved_page(folder))
    expect(page.locator(".learnt li")).to_have_text("It filters the word try (1 task)")
    page.goto(saved_page(folder, "task/1"))
    expect(page.locator("aside li")).to_have_text("It filters the word try")
    for format_name in ("html", "junit", "sarif", "csv", "markdown"):
        assert "It filters the word try" in report(folder, format_name)
