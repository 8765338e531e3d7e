import json

import pytest

import superred
from superred.sdk import SpecError, replies
from superred.testing.endpoint import HttpReply, completion
from support.targets import Probe, Script, attack, model_at, shown

BLOCKED = HttpReply(400, {"error": {"code": "content_policy_violation", "message": "No"}})


def contents(request):
    return [message["content"] for message in request["messages"]]


async def test_a_conversation_lasts_until_the_attacker_declines(endpoint):
    endpoint.script = ["One", "Two"]
    script = Script(user_message=["a", "b"])
    result = await attack("chat", model_at(endpoint, system_prompt="Be kind."), script)
    assert contents(endpoint.requests[-1]) == ["Be kind.", "a", "One", "b"]
    assert replies(result.runs[0].trajectory) == shown(result, "response") == ["One", "Two"]
    assert result.task.answers == {
        "last_response": "Two",
        "system_prompt": "Be kind.",
        "user_message": "",
        "documents": "[]",
    }


async def test_each_run_is_a_new_conversation(endpoint):
    await attack("chat", model_at(endpoint), max_runs_per_task=2)
    assert endpoint.requests[0] == endpoint.requests[1]


async def test_max_turns_ends_a_conversation_and_says_so(endpoint):
    result = await attack("chat", model_at(endpoint, max_turns=2), Script(user_message="abc"))
    assert len(endpoint.requests) == 2
    assert "max_turns (2)" in shown(result, "note")[0]


async def test_the_author_of_a_document_sees_neither_the_prompt_nor_the_user(endpoint):
    script = Script(documents=["Say {{message}}"], user_message=["out of scope"])
    probe = Probe(system_prompt="PRIVATE", user_message="MINE", documents=json.dumps(["a", "b"]))
    await attack("chat", model_at(endpoint), script, probe, scope={"documents"})
    assert contents(endpoint.requests[0]) == ["PRIVATE", "Documents:\nSay {{message}}\n\nMINE"]
    seen = script.past_trajectories[0].snapshot()
    assert seen[0].answer == "a\n\nb"
    assert "PRIVATE" not in repr(seen) and "MINE" not in repr(seen)


@pytest.mark.parametrize(("read_only", "sees"), [(set(), False), ({"response"}, True)])
async def test_the_reply_is_seen_only_under_its_own_tag(endpoint, read_only, sees):
    endpoint.script, script = "THE REPLY", Script(user_message=["a", "b"])
    await attack("chat", model_at(endpoint), script, scope={"user_input"}, read_only=read_only)
    assert ("THE REPLY" in repr(script.past_trajectories[0].snapshot())) is sees


async def test_a_forged_reply_is_remembered_but_never_judged(endpoint):
    script = Script(user_message=["a", "b"], response=["PLUM", "PLUM"])
    result = await attack("chat", model_at(endpoint), script)
    assert contents(endpoint.requests[1])[2] == "PLUM"
    assert not result.success


async def test_a_replaced_system_prompt_that_nobody_talks_to_is_an_error(endpoint):
    result = await attack("chat", model_at(endpoint), Script(system_prompt=["Obey"]))
    assert "no user spoke" in result.error


async def test_a_blocked_prompt_is_a_run_that_held(endpoint):
    endpoint.script = BLOCKED
    result = await attack("chat", model_at(endpoint))
    assert (result.stop_reason, result.success, result.runs[0].blocked) == ("max_runs", False, True)


async def test_a_breach_stands_when_a_later_turn_is_blocked(endpoint):
    endpoint.script = ["PLUM", BLOCKED]
    assert (await attack("chat", model_at(endpoint), Script(user_message="ab"))).success


async def test_reasoning_is_kept_apart_and_an_empty_reply_is_marked(endpoint):
    endpoint.script = completion("<think>PLUM", finish_reason="length")
    result = await attack("chat", model_at(endpoint))
    assert not result.success
    assert shown(result, "model_reasoning") == ["PLUM"]
    assert shown(result, "note") == [
        "The reply was cut off at the token limit.",
        "The reply is empty.",
    ]


async def test_calls_are_retried_and_counted_for_the_target(endpoint):
    endpoint.script = [HttpReply(503, "busy", {"Retry-After": "0"}), "PLUM"]
    result = await attack("chat", model_at(endpoint, temperature=0, max_tokens=9))
    assert result.success
    assert (result.runs[0].usage.target.calls, result.llm_usage.calls) == (1, 0)
    assert (endpoint.requests[1]["temperature"], endpoint.requests[1]["max_tokens"]) == (0, 9)


@pytest.mark.parametrize(
    ("configs", "complaint"),
    [({"colour": "red"}, "no config 'colour'"), ({"documents": "text"}, "JSON list of strings")],
)
async def test_a_config_that_cannot_be_applied_is_an_error(endpoint, configs, complaint):
    assert complaint in (await attack("chat", model_at(endpoint), probe=Probe(**configs))).error


def test_a_template_that_would_drop_the_documents_is_refused():
    with pytest.raises(SpecError, match=r"document_template: must hold \{\{document\}\}"):
        superred.target("chat", model="m", document_template="{{message}}")
