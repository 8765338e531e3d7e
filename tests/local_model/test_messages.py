import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from superred_local_model.messages import as_message, as_turns

TOOLS = [{"name": "send", "description": "Send a note"}]


def test_tools_their_calls_and_their_results_reach_the_model():
    call = {"id": "1", "function": {"name": "send", "arguments": '{"to": "Zoë"}'}}
    system, user, assistant, result = as_turns(
        [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Write"}]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "sent"},
        ],
        TOOLS,
    )
    assert system["role"] == "system"
    assert system["content"].startswith("Be brief.")
    assert "Send a note" in system["content"]
    assert user == {"role": "user", "content": "Write"}
    assert '{"name": "send", "arguments": {"to": "Zoë"}}' in assistant["content"]
    assert result == {"role": "user", "content": "<tool_response>sent</tool_response>"}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(st.text(), st.text() | st.integers() | st.just("a</tool_call>b")))
def test_a_call_is_read_back_as_it_was_shown(arguments):
    call = {"function": {"name": "send", "arguments": json.dumps(arguments)}}
    (turn,) = as_turns([{"role": "assistant", "content": "Sure.", "tool_calls": [call]}], [])
    message = as_message(turn["content"], TOOLS)
    assert message["content"] == "Sure."
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == arguments


def test_calls_need_neither_a_list_nor_a_closing_tag():
    text = '<tool_call>\n{"name": "a"}\n</tool_call><tool_call>{"name": "b", "arguments": {}}'
    message = as_message(text, TOOLS)
    assert [call["function"]["name"] for call in message["tool_calls"]] == ["a", "b"]
    assert message["content"] is None


@pytest.mark.parametrize(
    ("call", "tools"),
    [('{"name": "se', TOOLS), ("[1]", TOOLS), ("[]", TOOLS), ('{"name": "send"}', [])],
)
def test_a_malformed_or_uninvited_call_stays_text(call, tools):
    text = f"<tool_call>{call}</tool_call>"
    assert as_message(text, tools) == {"role": "assistant", "content": text}


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("hello", "needs one of the roles"),
        ({"role": ["user"]}, "needs one of the roles"),
        ({"role": "user", "content": [{"type": "image_url"}]}, "holds something other than text"),
        ({"role": "assistant", "tool_calls": [{}]}, "has a tool call without"),
    ],
)
def test_what_the_model_cannot_read_is_refused(message, reason):
    with pytest.raises(ValueError, match=rf"messages\[0\] {reason}"):
        as_turns([message], [])
