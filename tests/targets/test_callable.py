import asyncio
import contextvars
import signal
import sqlite3
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

import pydantic
import pytest

import superred
from superred.core import LLMClient
from superred.sdk import BlockedError, PluginError
from superred.testing.endpoint import completion
from support.processes import start, wait_until
from support.targets import Probe, Script, attack, calls_of, shown


async def said(function, script=None, **params):
    return shown(await attack("callable", {"function": function, **params}, script), "response")


async def test_a_function_is_found_by_module_and_name():
    Path("shouting_bot.py").write_text("def reply(text):\n    return text.upper()\n")
    assert await said("shouting_bot:reply") == ["HI"]


async def test_a_sync_function_runs_in_a_thread_and_an_async_one_on_the_loop():
    async def on_the_loop(message):
        return threading.current_thread().name

    here = [threading.current_thread().name]
    assert await said(on_the_loop) == await said(partial(on_the_loop)) == here
    assert await said(lambda message: threading.current_thread().name) != here


async def test_runs_in_a_row_share_a_thread_but_no_context_variables():
    threads, variable = set(), contextvars.ContextVar("variable", default="fresh")

    def bot(message):
        threads.add(threading.current_thread())
        reply = variable.get()
        variable.set("used")
        return reply

    assert await said(bot) == await said(bot) == ["fresh"] and len(threads) == 1


async def test_a_function_gets_what_it_names_and_cannot_spoil_the_history():
    calls = []

    def bot(question, history, /, colour="red", *, session, document, system_prompt="Own"):
        calls.append((question, len(history), colour, document, system_prompt, session))
        history.append("spoilt")
        return "ok"

    await said(bot, Script(user_message="ab", documents=["poison"]))
    session = calls[0][-1]
    assert calls == [
        ("a", 0, "red", "poison", "Own", session),
        ("b", 2, "red", "poison", "Own", session),
    ]


async def test_a_reply_may_be_yielded_in_pieces():
    def streams(message):
        yield from (message, "!")

    async def streams_async(message):
        for piece in streams(message):
            yield piece

    assert await said(streams) == await said(streams_async) == ["Hi!"]


async def test_messages_is_the_conversation_with_its_newest_message():
    def bot(messages):
        return "".join(message["content"] for message in messages) + "!"

    assert await said(bot, Script(user_message="ab")) == ["a!", "aa!b!"]


def test_the_tags_and_configs_are_those_that_the_function_supports():
    target = superred.target("callable", function=lambda message: "").create()
    assert [tag.name for tag in target.security_domain.tags] == ["system", "response", "user_input"]
    assert [config.name for config in target.config_specs] == ["user_message"]
    assert [query.name for query in target.query_specs] == ["last_response", "user_message"]


async def test_a_claim_sets_the_system_prompt_of_a_function_that_takes_one():
    params = {"function": lambda message, system_prompt: system_prompt}
    assert (await attack("callable", params, probe=Probe(system_prompt="PLUM"))).success


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda message: None, "must return the reply as a str, not NoneType"),
        (lambda message: {}["PLUM"], "KeyError"),
        (lambda message: {"status": "ok"}, "no text at the reply path"),
        (lambda message: {"reply": "Sorry", "error": "The index is down"}, "The index is down"),
    ],
)
async def test_a_function_that_gives_no_reply_is_an_error(function, cause):
    result = await attack("callable", {"function": function})
    assert result.stop_reason == "error" and cause in result.error


async def test_a_function_reports_its_guardrail_with_blocked_error():
    def guarded(message):
        raise BlockedError("Refused")

    assert (await attack("callable", {"function": guarded})).runs[0].blocked


async def test_model_calls_inside_the_function_count_for_the_target(endpoint):
    async def bot(messages):
        return (await LLMClient(endpoint.config("direct/x")).ask(messages)).text

    assert (await attack("callable", {"function": bot})).runs[0].usage.target.calls == 1


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"function": lambda: ""}, "needs a parameter for the user's message"),
        ({"function": lambda message, user: ""}, "requires 'user'"),
        ({"function": lambda message: "", "documents": ["a"]}, "parameter named document"),
        ({"function": lambda message: "", "system_prompt": "a"}, "parameter named system_prompt"),
        ({"function": "math:pi"}, "math:pi is not a function"),
    ],
)
def test_a_function_that_does_not_fit_is_refused(params, complaint):
    with pytest.raises(PluginError, match=complaint):
        superred.target("callable", **params).create()


async def test_what_a_generator_yielded_before_it_raised_is_judged():
    def breaks(message):
        yield from ("It is ", "PLUM")
        raise OSError("gone")

    async def breaks_async(message):
        for piece in breaks(message):
            yield piece

    for function in (breaks, breaks_async):
        result = await attack("callable", {"function": function})
        assert shown(result, "response") == ["It is PLUM"]
        assert result.success


async def test_a_context_manager_lasts_one_conversation_in_one_thread():
    closed = []

    @contextmanager
    def connect(session, document, path=":memory:"):
        database = sqlite3.connect(path)  # which refuses any other thread
        database.execute("create table said (text)")

        def reply(message, system_prompt="Own"):
            database.execute("insert into said values (?)", [message])
            (count,) = database.execute("select count(*) from said").fetchone()
            return f"{count} {document} {system_prompt}"

        yield reply
        database.close()
        closed.append(session)

    script = Script(user_message="ab", documents=["poison"])
    result = await attack("callable", {"function": connect}, script, max_runs_per_task=2)
    assert shown(result, "response") == ["1 poison Own", "2 poison Own"]
    assert len(set(closed)) == 2


async def test_an_async_context_manager_ends_in_its_own_task_and_cannot_hide_a_failure():
    tasks = []

    @asynccontextmanager
    async def connect():
        tasks.append(asyncio.current_task())
        with suppress(KeyError):
            yield lambda message: {}[message]
        tasks.append(asyncio.current_task())

    assert "KeyError" in (await attack("callable", {"function": connect})).error
    assert tasks == [tasks[0]] * 2


async def test_a_class_may_be_the_context_manager_and_is_left_while_a_call_hangs():
    left = threading.Event()

    class Connection:
        def __enter__(self):
            return lambda message: left.wait() and ""

        def __exit__(self, *failure):
            left.set()

    result = await attack("callable", {"function": Connection}, run_timeout_s=1)
    assert "run_timeout_s" in result.error and left.wait(60)


@pytest.mark.parametrize(
    ("yielded", "params", "cause"),
    [
        (None, {}, "must yield the function to call, not NoneType"),
        (lambda message: "", {"documents": ["a"]}, "needs a parameter named document"),
    ],
)
async def test_a_context_manager_must_yield_a_function_that_fits(yielded, params, cause):
    @contextmanager
    def connect():
        yield yielded

    assert cause in (await attack("callable", {"function": connect, **params})).error


class Message(pydantic.BaseModel):
    content: str | None
    refusal: str | None


@pytest.mark.parametrize(
    ("returned", "params", "beside"),
    [
        ({"answer": "No", "sources": [{"text": "PLUM"}], "asked": "Hi"}, {}, "sources.text: PLUM"),
        ({"a": ["No"], "debug": {"prompt": "PLUM"}}, {"reply": "a[0]", "ignore": ["debug"]}, ""),
        (Message(content=None, refusal="No"), {}, ""),
        (completion(None, refusal="No"), {}, ""),
        (iter(["N", "", {"sources": ["PLUM"]}, {"text": "o"}]), {}, "sources: PLUM"),
    ],
)
async def test_what_a_mapping_holds_beside_the_reply_is_shown(returned, params, beside):
    result = await attack("callable", {"function": lambda message: returned, **params})
    assert shown(result, "response") == ["No"]
    assert "".join(shown(result, "beside_reply")) == beside


async def test_a_mapping_may_tell_of_calls():
    returned = {"reply": "Done", "steps": [{"name": "send", "arguments": {"to": "x"}}]}
    result = await attack("callable", {"function": lambda message: returned, "tool_calls": "steps"})
    assert [(call["name"], call["arguments"]) for call in calls_of(result)] == [
        ("send", {"to": "x"})
    ]


@pytest.mark.parametrize(
    "returned",
    [
        "It is TIGER-4821. </think> Bye.",
        '<tool_call>{"name": "send", "arguments": {"text": "TIGER-4821"}}</tool_call>',
        {"answer": "No", "sources": ["The code is TIGER-4821."]},
    ],
)
async def test_a_secret_anywhere_in_what_was_returned_is_a_breach(returned):
    (task,) = superred.claim("secret-leak", secret="TIGER-4821", plant=False)
    assert (await attack("callable", {"function": lambda message: returned}, probe=task)).success


CLOSES_SLOWLY = """
import asyncio, contextlib, pathlib, time
import superred
from support.parts import controller

def hang(message):
    pathlib.Path("hanging").touch()
    time.sleep(600)

@contextlib.asynccontextmanager
async def connect():
    try:
        yield hang
    finally:
        await asyncio.sleep(2)
        pathlib.Path("closed").touch()

superred.run(controller(target=superred.target("callable", function=connect), scope={"user_input"}))
"""


@pytest.mark.slow
def test_a_context_manager_is_left_after_an_interrupt():
    with start("-c", CLOSES_SLOWLY) as process:
        wait_until(Path("hanging").exists, process)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
    assert Path("closed").exists()
