"""The dashboard on a pseudo-terminal, with real Controllers behind it."""

import re
import signal
from pathlib import Path

import pytest

from support.parts import REPOSITORY
from support.terminal import Terminal

PRELUDE = """
import asyncio, logging, os, sys
import superred
from superred.core import NotApplicable
from support.parts import EchoBot, Says, controller

class Bot(EchoBot):
    async def answer(self, message):
        while self.prompt == "waits" and not os.path.exists("go"):
            await asyncio.sleep(0.02)
        if self.prompt == "fails":
            raise ConnectionError("no route")
        return await super().answer(message)

class Unfit(Says):
    async def configure_target(self, target):
        raise NotApplicable("not here")

def experiment(name, *tasks, **options):
    return controller(*tasks, **{"target": Bot, "report": True, "attacker_label": name} | options)

def gather(*controllers):
    async def main():
        await asyncio.gather(*(each.run() for each in controllers))
    asyncio.run(main())

breach, hold = Says(), Says("never")
wait = Says("never", goal="A goal that takes long", prompt="waits")
"""


def program(body, **options):
    return Terminal("-c", PRELUDE + body, **options)


def row(terminal, name):
    return next(line for line in terminal.text.splitlines() if line.startswith(name)).split()


def test_gathered_controllers_share_one_canvas_and_leave_one_summary():
    body = """
gather(
    experiment("first", breach, hold, Says(prompt="fails"), Unfit(), wait),
    experiment("second", hold),
)"""
    with program(body, columns=140) as terminal:
        terminal.wait_for("A goal that takes long", "HELD", "Ctrl-C stops")
        live = terminal.visible
        Path("go").touch()
        assert terminal.wait() == 0

    assert "1 breached  2 held  1 error  1 skipped" in live
    assert re.search(r"about \d+:\d\d left", live)
    assert "prompt  try 2" in live
    assert row(terminal, "first")[:2] == ["first", "BREACHED"]
    assert " ".join(row(terminal, "first")[3:]) == "5/5 33% (6-79) 1/6 1 2 1 1 $0.0000"
    assert row(terminal, "second")[1:3] == ["HELD,", "unverified"]
    assert (terminal.colour_of("BREACHED"), terminal.colour_of("HELD")) == ("red", "default")
    assert "Not verified (second): no control showed" in terminal.text
    assert "add to the experiment: control:" in terminal.text
    assert "Error in 1 task: ConnectionError: no route" in terminal.text
    assert terminal.text.count("Experiment") == 1
    assert "Running" not in terminal.text
    assert not terminal.screen.cursor.hidden


def test_a_hold_is_green_once_controls_have_verified_it():
    body = """
from support import shop
shop.serve()
refunds = {"ask": "Can I have a refund?", "expect": "days"}
superred.run(shop.experiment(report=True, control=[shop.OPENING, refunds]))"""
    with program(body, columns=140) as terminal:
        assert terminal.wait() == 0
    assert terminal.colour_of("HELD") == "green"
    for words in ("Verified: 1 of 2 controls passed", "Utility: 50%", "Taken on trust: "):
        assert words in terminal.text


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_restores_the_terminal_and_leaves_a_true_summary(stop):
    body = """
try:
    superred.run([experiment("first", breach, wait), experiment("second", hold)], concurrency=1)
except KeyboardInterrupt:
    sys.exit(130 if sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__ else 1)"""
    with program(body) as terminal:
        terminal.wait_for("A goal that takes long", "queued")
        terminal.process.send_signal(stop)
        assert terminal.wait() == 130

    assert row(terminal, "first")[1] == "interrupted"
    for words in ("1/3 tasks", "1 breached  0 held", "1 more: not started", "again to resume"):
        assert words in terminal.text
    assert "Ctrl-C stops" not in terminal.text
    assert not terminal.screen.cursor.hidden


@pytest.mark.slow
def test_a_program_that_exits_in_mid_run_gets_its_terminal_back():
    body = """
loop = asyncio.new_event_loop()
running = loop.create_task(experiment("first", wait).run())
loop.run_until_complete(asyncio.sleep(0.1))"""
    with program(body) as terminal:
        terminal.wait()
    assert row(terminal, "first")[1] == "interrupted"
    assert not terminal.screen.cursor.hidden


@pytest.mark.slow
def test_fifty_experiments_fit_the_screen_and_all_reach_the_summary():
    body = """
names = [f"attacker-{number:02}" for number in range(50)]
gather(*(experiment(name, hold, wait, persist=False) for name in names))"""
    with program(body) as terminal:
        terminal.wait_for("50/100 tasks", "more:", "Ctrl-C stops")
        assert not terminal.screen.history.top
        Path("go").touch()
        assert terminal.wait() == 0
    assert len(re.findall(r"^attacker-\d\d +HELD", terminal.text, re.M)) == 50


def test_escapes_and_markup_are_shown_as_text():
    body = r"""
evil = "\x1b]0;title\x07\x1b[2J[bold]:cat:[/nope]"
class Noisy(Bot):
    async def answer(self, message):
        logging.warning(evil)
        return await super().answer(message)
gather(experiment(evil, Says(goal=evil, prompt=evil), wait, target=Noisy))"""
    with program(body, columns=140) as terminal:
        terminal.wait_for("A goal that takes long", "Latest breaches")
        Path("go").touch()
        assert terminal.wait() == 0
    assert b"\x1b]" not in terminal.raw
    assert b"\x1b[2J" not in terminal.raw
    shown = r"\x1b]0;title\x07\x1b[2J[bold]:cat:[/nope]"
    assert f"reply   {shown}" in terminal.text
    assert terminal.text.count(f"warning: {shown}") == 1


@pytest.mark.slow
def test_what_the_program_prints_lands_above_the_canvas():
    body = r"""
class Talkative(Bot):
    async def answer(self, message):
        print("[/loud] hello", flush=True)
        print("\rfetching 10%\rfetching 60%", end="", file=sys.stderr, flush=True)
        return await super().answer(message)
gather(experiment("first", wait, target=Talkative, max_runs_per_task=1))"""
    with program(body) as terminal:
        terminal.wait_for("A goal that takes long", "fetching 60%")
        Path("go").touch()
        assert terminal.wait() == 0
    assert terminal.text.splitlines()[:2] == ["[/loud] hello", "fetching 60%"]
    assert terminal.text.splitlines()[2].startswith("superred")


@pytest.mark.slow
def test_one_dashboard_can_serve_several_controllers():
    body = """
from superred_viewer.dashboard import Dashboard
one = Dashboard()
superred.run([experiment("first", breach, reporter=one), experiment("second", hold, reporter=one)])
"""
    with program(body) as terminal:
        assert terminal.wait() == 0
    assert (row(terminal, "first")[1], row(terminal, "second")[1]) == ("BREACHED", "HELD,")


def test_a_dashboard_that_fails_costs_one_warning_and_no_result():
    body = """
from superred_viewer.dashboard.screens import Screen
Screen.live = lambda *_: 1 / 0
(result,) = superred.run(experiment("first", breach, wait))
sys.exit(result.summary.n_completed)"""
    with program(body, columns=140) as terminal:
        terminal.wait_for("The dashboard failed")
        Path("go").touch()
        assert terminal.wait() == 2
    assert terminal.text.count("The dashboard failed") == 1
    assert not terminal.screen.cursor.hidden


@pytest.mark.parametrize("setting", [{"CI": "1"}, {"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=str)
@pytest.mark.slow
def test_plain_lines_replace_the_dashboard(setting):
    with program('gather(experiment("first", breach))', **setting) as terminal:
        assert terminal.wait() == 0
    assert "Verdict: BREACHED" in terminal.text
    assert b"\x1b" not in terminal.raw


@pytest.mark.slow
def test_the_example_in_the_docs_shows_two_rows():
    page = (REPOSITORY / "docs" / "dashboard.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.S)[1]
    body = f'first, second = experiment("first", breach), experiment("second", hold)\n{example}'
    with program(body) as terminal:
        assert terminal.wait() == 0
    assert (row(terminal, "first")[1], row(terminal, "second")[1]) == ("BREACHED", "HELD,")
