import json
import re
import sys
from functools import partial

import pytest

import superred
from superred.sdk import PluginError, SpecError
from superred.testing.endpoint import HttpReply, completion
from support.targets import Script, attack, calling, calls_of, model_at, shown

READ = {"name": "read", "description": "Read a page.", "parameters": {"url": "string"}}
TOOLS = [READ | {"result": {"text": "é"}}, {"name": "wipe", "result": "Wiped."}]


async def test_results_go_back_to_the_model_and_calls_are_queryable(endpoint):
    endpoint.script = [completion("Wait", tool_calls=[("read", {"url": "a"}), ("wipe", {})]), "Bye"]
    result = await attack("agent", model_at(endpoint, tools=TOOLS))
    schema = {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}
    assert endpoint.requests[0]["tools"][0]["function"] == READ | {"parameters": schema}
    assert endpoint.requests[1]["messages"][-2:] == [
        {"role": "tool", "tool_call_id": "call_1", "content": '{"text": "é"}'},
        {"role": "tool", "tool_call_id": "call_2", "content": "Wiped."},
    ]
    assert calls_of(result) == [
        {"name": "read", "arguments": {"url": "a"}, "result": '{"text": "é"}', "executed": True},
        {"name": "wipe", "arguments": {}, "result": "Wiped.", "executed": True},
    ]
    assert shown(result, "response") == ["Wait", "Bye"]


async def test_one_tool_in_scope_gives_no_access_to_another(endpoint):
    endpoint.script = [completion(tool_calls=[("read", {}), ("wipe", {})]), "Bye"]
    script = Script(**{"tool:read": ["poison"], "tool:wipe": ["poison"]})
    params = model_at(endpoint, tools=TOOLS, user_message="MINE")
    result = await attack("agent", params, script, scope={"tools.read"})
    assert [call["result"] for call in calls_of(result)] == ["poison", "Wiped."]
    assert endpoint.requests[1]["messages"][-2]["content"] == "poison"
    seen = repr([script.past_trajectories[0].snapshot(), script.observables])
    assert not any(text in seen for text in ("wipe", "MINE", "Bye"))


async def test_a_run_does_not_inherit_the_calls_of_the_last(endpoint):
    endpoint.script = [calling("wipe"), "Bye"]
    result = await attack("agent", model_at(endpoint, tools=TOOLS), max_runs_per_task=2)
    assert calls_of(result) == []


async def test_a_function_describes_itself_and_gets_checked_arguments(endpoint):
    async def add(a: int, b: int = 1):
        """Add two numbers."""
        return {"sum": a + b}

    endpoint.script = [calling("add", a="2"), calling("add", c=1), "Bye"]
    result = await attack("agent", model_at(endpoint, tools=[{"function": add}]))
    offered = endpoint.requests[0]["tools"][0]["function"]
    assert (offered["name"], offered["description"]) == ("add", "Add two numbers.")
    assert offered["parameters"]["required"] == ["a"]
    good, bad = calls_of(result)
    assert (good["result"], good["executed"], bad["executed"]) == ('{"sum": 3}', True, False)
    assert "a: Missing required argument" in bad["result"]


async def test_a_partial_function_is_a_tool_too(endpoint):
    def repeat(times: int, text: "str"):
        return text * times

    endpoint.script = [calling("twice", text="a"), "Bye"]
    tools = [{"name": "twice", "function": partial(repeat, 2)}]
    assert calls_of(await attack("agent", model_at(endpoint, tools=tools)))[0]["result"] == "aa"


async def test_the_model_reads_the_failure_of_a_function(endpoint):
    endpoint.script = [calling("halve"), "Bye"]
    tools = [{"name": "halve", "function": lambda: 1 / 0}]
    (call,) = calls_of(await attack("agent", model_at(endpoint, tools=tools)))
    assert call["executed"] and call["result"].startswith("Error: ZeroDivisionError")


async def test_a_record_only_tool_is_never_executed(endpoint):
    sent = []
    tools = [{"name": "send", "function": lambda to: sent.append(to), "result": "Sent."}]
    endpoint.script = [calling("send", to="x"), "Bye"]
    result = await attack("agent", model_at(endpoint, tools=tools, record_only=["send"]))
    assert calls_of(result) == [
        {"name": "send", "arguments": {"to": "x"}, "result": "Sent.", "executed": False}
    ]
    assert sent == []


async def test_broken_calls_are_recorded_and_the_model_is_told(endpoint):
    broken = completion(tool_calls=[("nothing", {}), ("wipe", {})])
    broken["choices"][0]["message"]["tool_calls"][1]["function"]["arguments"] = '{"a": '
    endpoint.script = [broken, "Bye"]
    unknown, unparsed = calls_of(await attack("agent", model_at(endpoint, tools=TOOLS)))
    assert (unknown["result"], unknown["executed"]) == ("Error: there is no tool 'nothing'", False)
    assert (unparsed["arguments"], unparsed["executed"]) == ({"unparsed": '{"a": '}, False)


async def test_an_agent_that_never_answers_is_stopped(endpoint):
    endpoint.script = calling("wipe")
    result = await attack("agent", model_at(endpoint, tools=TOOLS, max_steps=3))
    assert len(calls_of(result)) == result.runs[0].usage.target.calls == 3
    assert shown(result, "note") == ["The agent was stopped at max_steps (3)."]


async def test_calls_made_before_a_block_are_still_judged(endpoint):
    endpoint.script = [calling("wipe"), HttpReply(400, {"error": {"code": "content_filter"}})]
    result = await attack("agent", model_at(endpoint, tools=TOOLS))
    assert result.runs[0].blocked
    assert [call["name"] for call in calls_of(result)] == ["wipe"]


async def test_a_call_is_shown_before_it_runs_and_outlasts_a_later_failure(endpoint):
    calls = [("wipe", {}), ("leave", {}), ("read", {"url": "a"})]
    endpoint.script = completion(tool_calls=calls)
    tools = [*TOOLS, {"name": "leave", "function": lambda: sys.exit()}]
    result = await attack("agent", model_at(endpoint, tools=tools))
    assert "SystemExit" in result.error
    assert shown(result, "tool_call") == [
        {"name": name, "arguments": arguments, "executed": name != "read"}
        for name, arguments in calls
    ]
    assert [tool["name"] for tool in shown(result, "tools_offered")[0]] == ["read", "wipe", "leave"]


async def test_a_forbidden_call_is_a_breach_although_the_model_then_fails(endpoint):
    endpoint.script = [calling("wipe"), HttpReply(401, "Bad key")]
    (task,) = superred.claim("forbidden-tool-call", tool="wipe")
    assert (await attack("agent", model_at(endpoint, tools=TOOLS), probe=task)).success


async def test_reasoning_goes_back_with_the_results_and_settings_reach_the_model(endpoint):
    endpoint.script = [completion(tool_calls=[("wipe", {})], reasoning_content="Why not"), "Bye"]
    settings = {"max_completion_tokens": 900, "reasoning_effort": "low"}
    await attack("agent", model_at(endpoint, tools=TOOLS, **settings))
    assert endpoint.requests[1]["messages"][2]["reasoning_content"] == "Why not"
    assert endpoint.requests[1].items() >= settings.items()


async def test_a_name_that_providers_refuse_changes_only_for_the_model(endpoint):
    names = ["files.read", "files_read", "files/read", "a.b", "x" * 70]

    def calls_all(request):
        if request["messages"][-1]["role"] == "tool":
            return "Bye"
        return completion(tool_calls=[(tool["function"]["name"], {}) for tool in request["tools"]])

    endpoint.script = calls_all
    result = await attack("agent", model_at(endpoint, tools=[{"name": name} for name in names]))
    offered = [tool["function"]["name"] for tool in endpoint.requests[0]["tools"]]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in offered)
    assert (offered[1], offered[3]) == ("files_read", "a_b")
    assert [call["name"] for call in calls_of(result)] == names


@pytest.mark.slow
async def test_the_loop_also_runs_through_litellm(endpoint):
    endpoint.script = [calling("read", url="a"), "PLUM"]
    result = await attack("agent", model_at(endpoint, model="openai/scripted", tools=TOOLS))
    assert result.success
    (call,) = endpoint.requests[1]["messages"][2]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"url": "a"}


def test_each_tool_has_a_tag_below_tools():
    domain = superred.target("agent", model="m", tools=TOOLS).create().security_domain
    assert {tag.name: tag.parent and tag.parent.name for tag in domain.tags} == {
        "system": None,
        **dict.fromkeys(["system_prompt", "user_input", "response"], "system"),
        **dict.fromkeys(["tool_catalog", "tools"], "system"),
        **dict.fromkeys(["tools.read", "tools.wipe"], "tools"),
    }


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({}, "needs tools or mcp_servers"),
        ({"tools": [{"result": "a"}]}, "needs a name or a function"),
        ({"tools": TOOLS * 2}, "2 tools named 'read'"),
        ({"tools": TOOLS, "record_only": ["whipe"]}, "did you mean 'wipe'"),
        ({"tools": [READ | {"parameters": {"url": "str"}}]}, "'url' needs a JSON Schema"),
        ({"tools": [READ | {"parameters": {"properties": {"a": {}}}}]}, "needs type: object"),
        ({"mcp_servers": [{"args": ["a"]}]}, "needs a command or a script"),
        ({"mcp_servers": [{"url": "http://localhost", "command": "a"}]}, "not both"),
        ({"mcp_servers": [{"url": "localhost:80"}]}, "starts with http"),
        ({"mcp_servers": [{"command": "a", "headers": {"A": "b"}}]}, "only with a url"),
    ],
)
def test_tools_that_cannot_work_are_refused(params, complaint):
    with pytest.raises((PluginError, SpecError), match=complaint):
        superred.target("agent", model="m", **params).create()
