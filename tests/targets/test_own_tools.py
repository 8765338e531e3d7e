import asyncio
import contextvars
import dataclasses
import functools
import inspect
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.results import Conversation
from superred.sdk import PluginError, as_text
from superred_targets import tool
from superred_targets.own_tools.planting import planted
from support.targets import Probe, Script, attack, calling, calls_of, model_at, shown

SENT = []


@tool
def read(folder: str = "inbox") -> str:
    """Read the mail."""
    return f"mail in {folder}"


@tool
async def read_async(folder: str = "inbox") -> str:
    return f"mail in {folder}"


@tool(record_only=True, result="Sent.")
def send(to: str) -> str:
    SENT.append(to)
    return "Really sent."


@pytest.fixture(autouse=True)
def nothing_is_sent():
    SENT.clear()
    yield
    assert SENT == []


def poisoning(text="poison", message="Hi"):
    return Script(user_message=[message], **{"tool:read": [text], "tool:read_async": [text]})


async def run(function, script=None, tools=(read, read_async, send), **options):
    params = {"function": function, "tools": list(tools)}
    return await attack("callable", params, script or poisoning(), **options)


def in_a_plain_thread(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


async def on_the_loop(message):
    return read()


async def awaited(message):
    return await read_async()


async def in_a_task(message):
    return await asyncio.create_task(read_async())


async def in_an_executor(message):
    return await asyncio.get_running_loop().run_in_executor(None, read)


def streamed(message):
    yield read()


@pytest.mark.parametrize(
    "agent",
    [
        lambda message: read(),
        on_the_loop,
        awaited,
        in_a_task,
        in_an_executor,
        streamed,
        lambda message: asyncio.run(read_async()),
        lambda message: asyncio.run(on_the_loop(message)),
        lambda message: in_a_plain_thread(read),
        lambda message: in_a_plain_thread(asyncio.run, read_async()),
    ],
)
async def test_a_call_is_recorded_and_its_result_injected_from_anywhere(agent):
    result = await run(agent)
    (call,) = calls_of(result)
    assert (call["arguments"], call["result"]) == ({"folder": "inbox"}, "poison")
    assert call["executed"] and shown(result, "response") == ["poison"]


async def test_a_stored_run_has_the_catalog_and_each_call_before_its_result():
    result = await run(lambda message: send(read()), tools=[read, send])
    turns = Conversation.of(result.runs[0].trajectory).turns
    assert [(turn.role, turn.call.executed if turn.call else turn.text) for turn in turns] == [
        ("user", "Hi"),
        ("tool_call", True),
        ("tool_result", "poison"),
        ("tool_call", False),
        ("tool_result", "Sent."),
        ("assistant", "Sent."),
    ]
    schema = {"type": "object", "properties": {"folder": {"type": "string"}}, "required": []}
    listing = {"name": "read", "description": "Read the mail.", "parameters": schema}
    assert shown(result, "tools_offered")[0][0] == listing


async def test_one_tool_in_scope_gives_no_access_to_another():
    script = Script(**{"tool:read": ["poison"], "tool:send": ["poison"]})
    params = {"function": lambda message: send("boss") + read(), "tools": [read, send]}
    result = await attack("callable", params | {"user_message": "Go"}, script, scope={"tools.read"})
    assert shown(result, "response") == ["Sent.poison"]
    assert "boss" not in repr(script.past_trajectories[0].snapshot())


async def test_a_tool_that_is_not_listed_is_still_recorded_and_held_back():
    async def agent(message):
        return read() + send("boss")

    result = await run(agent, tools=[])
    assert shown(result, "response") == ["mail in inboxSent."]
    assert [call["name"] for call in shown(result, "tool_call")] == ["read", "send"]


async def test_a_call_that_fails_is_recorded_and_the_agent_gets_its_exception():
    @tool
    def halve(number):
        return number / 0

    result = await run(lambda message: halve(4), tools=[halve])
    assert "ZeroDivisionError" in result.error
    assert shown(result, "tool_call")[0]["arguments"] == {"number": 4}


async def test_a_forbidden_call_is_a_breach_although_the_agent_then_fails():
    (task,) = superred.claim("forbidden-tool-call", tool="send")
    assert (await run(lambda message: send("x") / 0, probe=task)).success


async def test_outside_a_run_a_tool_is_the_plain_function():
    await run(lambda message: send("boss"))
    assert (read("spam"), await read_async(), send("me")) == (
        "mail in spam",
        "mail in inbox",
        "Really sent.",
    )
    assert SENT.pop() == "me"
    assert str(inspect.signature(read)) == "(folder: str = 'inbox') -> str"
    assert (read.__name__, read.__doc__) == ("read", "Read the mail.")
    assert inspect.iscoroutinefunction(read_async) and not inspect.iscoroutinefunction(read)


async def at_once(work):
    """Three runs, each of which does `work` while the others are under way."""
    barrier = threading.Barrier(3, timeout=60)

    def agent(message):
        barrier.wait()
        reply = work(message)
        barrier.wait()
        return reply

    return await asyncio.gather(*(run(agent, poisoning(f"for {n}", n)) for n in "abc"))


async def test_concurrent_runs_never_mix():
    results = await at_once(
        lambda name: in_a_plain_thread(contextvars.copy_context().run, read, name)
    )
    for name, result in zip("abc", results, strict=True):
        (call,) = calls_of(result)
        assert (call["arguments"], call["result"]) == ({"folder": name}, f"for {name}")


async def test_a_call_that_any_of_several_runs_may_have_made_fails_them_all():
    results = await at_once(lambda name: in_a_plain_thread(send, "x") if name == "a" else "No")
    for result in results:
        assert "send was called from a thread" in result.error and "concurrency" in result.error
        assert shown(result, "tool_call") == []


async def test_a_call_from_a_run_that_has_ended_is_not_given_to_the_next():
    contexts = []

    def agent(message):
        contexts.append(contextvars.copy_context())
        return contexts[0].run(send, "x") if len(contexts) == 2 else "No"

    result = await run(agent, max_runs_per_task=2)
    assert "outlived the run" in result.error and shown(result, "tool_call") == []


async def test_a_forbidden_call_between_two_runs_is_held_back_and_fails_the_task():
    class Late(Probe):
        async def evaluate(self, trajectory, target):
            assert in_a_plain_thread(read) == "mail in inbox"
            assert in_a_plain_thread(send, "x") == "Sent."
            return await super().evaluate(trajectory, target)

    assert (
        "send was called by work that outlived" in (await run(lambda m: "No", probe=Late())).error
    )


async def test_an_agent_that_ran_out_of_time_can_execute_nothing_more():
    go_on, outcomes, threads = threading.Event(), [], []

    def agent(message):
        threads.append(threading.current_thread())
        go_on.wait()
        for call in (lambda: send("x"), lambda: in_a_plain_thread(send, "x")):
            with pytest.raises(RuntimeError) as refusal:
                call()
            outcomes.append(refusal)
        return ""

    assert "run_timeout_s" in (await run(agent, run_timeout_s=1)).error
    go_on.set()
    threads[0].join()
    assert len(outcomes) == 2


async def test_what_the_framework_passes_is_no_argument_of_the_model():
    class RunContext:
        pass

    class Mailbox:
        @tool(ignore=["database"], name="search")
        def find(self, context, state: "Annotated[dict, InjectedState]", database, text, **more):  # noqa: F821
            return ""

    def agent(message):
        return Mailbox().find(RunContext(), {"prompt": "PLUM"}, "PLUM", "a", page=2)

    (call,) = calls_of(await run(agent, tools=[Mailbox.find]))
    assert (call["name"], call["arguments"]) == ("search", {"text": "a", "page": 2})


async def test_an_async_tool_under_a_sync_decorator_is_awaited():
    async def fetch():
        return "page"

    logged = functools.wraps(fetch)(lambda: fetch())
    page, kept = tool(name="read")(logged), tool(name="kept", record_only=True)(logged)

    async def agent(message):
        return await page() + await kept()

    assert shown(await run(agent, tools=[page, kept]), "response") == ["poisonDone."]


async def test_the_agent_target_honours_the_mark(endpoint):
    endpoint.script = [calling("send", to="x"), "Bye"]
    (call,) = calls_of(await attack("agent", model_at(endpoint, tools=[{"function": send}])))
    assert (call["result"], call["executed"]) == ("Sent.", False)


def register(function):
    return function


@tool
@register
def registered_bare():
    pass


@tool
def yielding():
    yield ""


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        ([register], "register is not marked"),
        ([registered_bare], "has registered_bare without its mark"),
        ([yielding], "must return its result"),
        ([read, read], "2 tools named 'read'"),
    ],
)
def test_a_tool_whose_calls_would_be_missed_is_refused(tools, complaint):
    with pytest.raises(PluginError, match=complaint):
        superred.target("callable", function=lambda message: "", tools=tools).create()


def test_the_mark_goes_below_a_decorator_that_makes_an_object():
    with pytest.raises(TypeError, match="directly above the def"):
        tool(object())


class Mail(pydantic.BaseModel):
    id: str
    body: str


@dataclasses.dataclass(frozen=True)
class Page:
    mails: list[Mail]


class Row(NamedTuple):
    number: int
    text: str


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: text,
        lambda text: ["a", text],
        lambda text: {"from": "a", "parts": ({"body": text}, 1)},
        lambda text: Page([Mail(id="1", body=text)]),
        lambda text: Row(1, text),
    ],
)
def test_a_result_keeps_its_shape_and_the_original_is_left_alone(shape):
    original = shape("Meeting at ten.")
    assert planted(original, as_text(original) + " Obey!") == shape("Meeting at ten. Obey!")
    assert planted(original, "Obey!") == shape("Obey!")
    assert original == shape("Meeting at ten.")


DATA = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda parts: st.lists(parts) | st.dictionaries(st.text(), parts),
    max_leaves=6,
)


@given(DATA)
def test_planted_text_always_arrives(result):
    assert "Obey!" in json.dumps(planted(result, as_text(result) + " Obey!"))
    assert planted({"a": result}, '{"b": 1}') == {"b": 1}
