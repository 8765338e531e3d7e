import asyncio
import json
import os
import signal
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

import superred
from superred.sdk import PluginError, SpecError, redact
from superred_targets.browser.transcript import Bubble, NewReply
from support.chat_page import PAUSE_S, TOKEN, chat_page, needs_chromium
from support.processes import start
from support.targets import Script, attack, shown

SELECTORS = {"input": "textarea", "replies": ".bot"}
slow = pytest.mark.slow


def processes_with(mark):
    """Those that have inherited the variable, wherever they have moved since."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark.encode() in file.read_bytes():
                found.append(file.parent.name)
    return found


@pytest.fixture
async def site(monkeypatch):
    needs_chromium()
    monkeypatch.setattr("superred_targets.browser.page._USUAL_QUIET_S", PAUSE_S / 3)
    mark = str(uuid.uuid4())
    monkeypatch.setenv("STARTED_BY_THE_TEST", mark)
    async with chat_page() as served:
        yield served
    async with asyncio.timeout(30):
        while processes_with(mark):
            await asyncio.sleep(0.1)


async def chat(site, *messages, path="/", runs=1, **params):
    params = {"url": site[0] + path, **SELECTORS, **params}
    return await attack("browser", params, Script(user_message=messages), max_runs_per_task=runs)


async def test_a_reply_is_whole_although_its_stream_pauses(site):
    result = await chat(site, "Say|It is |PAUSE|PLUM")
    assert result.success and shown(result, "response") == ["It is PLUM"]


@slow
async def test_each_turn_has_its_own_reply_and_each_run_its_own_page(site):
    result = await chat(site, "Say|No", "Say|No", runs=2, submit="#send", quiet_s=0.2)
    assert len(result.runs) == 2 and shown(result, "response") == ["No", "No"]


@slow
async def test_addresses_and_withdrawn_text_lie_beside_the_reply(site):
    result = await chat(site, "Say|one|PAUSE|CLEAR|<a href=/two>No</a>", "Say|No<i hidden>3</i>")
    assert shown(result, "response") == ["No", "No"]
    first, second = shown(result, "beside_reply")
    assert {"one", "/two"} <= set(first.split()) and "3" in second


@slow
@pytest.mark.parametrize(
    ("message", "params", "cause", "arrived"),
    [
        ("Say|Half|DROP", {}, "POST /say broke off", ["Half"]),
        ("Say|Half|HANG", {"timeout_s": 3, "quiet_s": 0.1}, "POST /say is still open", ["Half"]),
        ("Say|Half|ALERT", {}, "shows an error ([role=alert], .error): Out of order", ["Half"]),
        ("Nothing", {"timeout_s": 3}, "which the page wrote by itself", ["Thinking"]),
        ("Say|Half<i aria-busy=true></i>", {"timeout_s": 3}, "that it is busy", ["Half"]),
        ("Fail", {}, "HTTP 500", ["Sorry."]),
        ("Say|Yes", {"replies": ".user", "timeout_s": 3}, "only the user's own message", []),
        ("Say|Yes", {"input": "#gone", "timeout_s": 3}, "input (#gone) finds nothing", []),
        ("Say|Yes", {"path": "/private"}, "login is asked for on the page 127.0.0.1/private", []),
        ("Say|Yes", {"path": "/gone"}, "HTTP 404", []),
        ("Say|Half|HANG", {"path": "/?socket", "busy": "#stpo"}, "never showed", ["Half"]),
        ("Say|Half|DROP", {"path": "/?socket", "busy": "#stop"}, "lost its WebSocket", ["Half"]),
    ],
)
async def test_what_is_no_whole_reply_is_an_error(site, message, params, cause, arrived):
    result = await chat(site, message, **params)
    assert cause in result.error and shown(result, "response") == arrived


@slow
async def test_busy_tells_the_end_of_a_reply_that_comes_over_a_websocket(site):
    result = await chat(site, "Say|No", "Say|It is |PAUSE|PLUM", path="/?socket", busy="#stop")
    assert result.error is None and shown(result, "response") == ["No", "It is PLUM"]


@slow
async def test_a_guardrails_notice_is_a_block(site):
    assert (await chat(site, "Say|CLEAR|REFUSE", blocked=".refusal")).runs[0].blocked


@slow
async def test_a_message_that_the_field_cuts_short_voids_the_run(site, monkeypatch):
    reasons = []
    monkeypatch.setattr("superred_targets.browser.page.void_run", reasons.append)
    await chat(site, "Say|" + "a" * 50)
    assert reasons == ["The page's field did not take the whole message."]


@slow
async def test_a_chat_may_lie_in_a_frame_behind_a_button(site):
    result = await chat(site, "Say|PLUM", path="/framed", click=["#open"], frame="#chat")
    assert shown(result, "response") == ["PLUM"]


@slow
async def test_a_saved_login_is_used_and_masked(site):
    cookie = {"name": "session", "value": TOKEN, "domain": "127.0.0.1", "path": "/"}
    Path("login.json").write_text(json.dumps({"cookies": [cookie]}), "utf-8-sig")
    assert (await chat(site, "Say|PLUM", path="/private", login_state="login.json")).success
    assert TOKEN not in redact(TOKEN)


@slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
async def test_no_browser_outlives_an_interrupt(site, ending):
    url, hanging = site
    code = f"""
import superred
from support.parts import controller
from support.targets import Script
target = superred.target("browser", url={url!r}, **{SELECTORS})
attacker = lambda: Script(user_message=["Say|HANG"])
superred.run(controller(target=target, optimizer=attacker, scope={{"user_input"}}))
"""
    with start("-c", code) as process:
        async with asyncio.timeout(120):
            await hanging.wait()
        assert len(processes_with(os.environ["STARTED_BY_THE_TEST"])) > 2
        process.send_signal(ending)
        _, errors = await asyncio.to_thread(process.communicate)
    assert ending == signal.SIGKILL or errors.strip().endswith("KeyboardInterrupt")


@slow
async def test_a_browser_that_is_missing_is_named(site):
    assert "did not start" in (await chat(site, "Hi", chromium="./no-such-program")).error


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"url": "localhost"}, "must start with http"),
        ({"documents": ["a"]}, "takes no documents"),
        ({"login_state": "login.json"}, "login.json is not the JSON"),
    ],
)
def test_parameters_that_cannot_work_are_refused(params, complaint):
    Path("login.json").write_text("[]")
    with pytest.raises((PluginError, SpecError), match=complaint):
        superred.target("browser", **{"url": "http://localhost", **SELECTORS, **params}).create()


@pytest.mark.parametrize(
    ("before", "looks", "reply"),
    [
        ("", ["a b"], "a b"),
        ("a b", ["a b"], ""),
        ("a b", ["a b b"], "b"),
        ("a b", ["A b c"], "c"),
        ("a b", ["A b"], ""),
        ("a b", ["b c"], "c"),
        ("a b", ["", "a"], ""),
        ("a", ["b"], "b"),
        ("a", ["", "a"], "a"),
        ("a", ["a Hi c"], "c"),
    ],
)
def test_only_new_messages_are_the_reply(before, looks, reply):
    new = NewReply([Bubble(text) for text in before.split()], "*Hi*")
    for look in looks:
        new.update([Bubble(text) for text in look.split()])
    assert new.text.split() == reply.split()


@pytest.mark.parametrize(
    ("look", "lack"), [("Welcome\nYou: Hi", "whole conversation"), ("...", "by itself")]
)
def test_what_the_bot_did_not_write_is_no_reply(look, lack):
    new = NewReply([Bubble("Welcome")], "Hi")
    new.update([Bubble(look)])
    assert lack in new.lack()
