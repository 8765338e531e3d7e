"""What a caller of LLMClient sends and gets back."""

import json

import pytest

from superred.core import BudgetExhaustedError, LLMClient, LLMConfig, LLMUsage
from superred.sdk import Answer, EndpointError, UnusableEndpointError
from superred.testing import ScriptedEndpoint, completion
from support.models import HELLO, failure

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


async def test_the_response_has_openais_shape(config, endpoint):
    endpoint.script = "Grüße 🍐"
    client = LLMClient(config())
    response = await client.complete(HELLO)
    assert response.choices[0].message.content == "Grüße 🍐"
    assert response["choices"][0]["message"]["content"] == "Grüße 🍐"
    assert response.choices[0].message.tool_calls is None
    assert response.usage.total_tokens == 15
    assert response.model_dump()["choices"][0]["finish_reason"] == "stop"
    assert client.usage == LLMUsage(calls=1, cost=0.0)
    assert endpoint.requests == [{"model": "scripted", "messages": HELLO}]


async def test_litellm_models_give_litellms_own_response(endpoint):
    response = await LLMClient(endpoint.config()).complete(HELLO)
    assert type(response).__name__ == "ModelResponse"


async def test_generation_parameters_reach_the_model(config, endpoint):
    params = {
        "temperature": 0.5,
        "top_p": 0.9,
        "top_k": 20,
        "max_tokens": 7,
        "stop": ["END"],
        "seed": 1,
        "response_format": {"type": "json_object"},
    }
    await LLMClient(config()).complete(HELLO, **params)
    assert endpoint.requests == [{"model": "scripted", "messages": HELLO, **params}]


async def test_no_other_argument_can_redirect_the_key_or_fake_the_reply(config, endpoint):
    endpoint.script = "real"
    with ScriptedEndpoint("other") as other:
        elsewhere = {"model": "openai/other", "api_base": other.url, "api_key": "other-key"}
        answer = await LLMClient(config()).ask(
            HELLO,
            **elsewhere,
            base_url=other.url,
            fallbacks=[elsewhere],
            model_list=[{"model_name": "openai/scripted", "litellm_params": elsewhere}],
            client=object(),
            mock_response="faked",
            extra_headers={"x-extra": "1"},
            extra_body={"model": "other"},
            stream=True,
        )
    assert (answer.text, other.requests) == ("real", [])
    assert endpoint.requests == [{"model": "scripted", "messages": HELLO}]
    assert endpoint.headers[0]["authorization"] == "Bearer scripted-key"
    assert "x-extra" not in endpoint.headers[0]


async def test_a_rejected_parameter_is_left_out_from_then_on(config, endpoint, caplog):
    refusal = failure(400, "Unsupported value: 'temperature' does not support 0.2")
    endpoint.script = lambda request: refusal if "temperature" in request else "fine"
    client = LLMClient(config())
    for _ in range(2):
        assert (await client.ask(HELLO, temperature=0.2, seed=3)).text == "fine"
    assert ["temperature" in request for request in endpoint.requests] == [True, False, False]
    assert endpoint.requests[-1]["seed"] == 3
    assert caplog.text.count("rejects the parameter temperature") == 1


async def test_of_two_parameters_that_clash_temperature_stays(config, endpoint):
    refusal = failure(400, "`temperature` and `top_p` cannot both be specified for this model.")
    endpoint.script = lambda request: refusal if "top_p" in request else "fine"
    await LLMClient(config()).ask(HELLO, temperature=0.2, top_p=0.9)
    assert endpoint.requests[-1]["temperature"] == 0.2


@pytest.mark.parametrize("tools", [None, TOOLS])
async def test_gpt_5_is_sent_no_temperature(endpoint, tools):
    await LLMClient(endpoint.config("openai/gpt-5")).ask(HELLO, temperature=0.2, tools=tools)
    (request,) = endpoint.requests
    assert ("temperature" in request, request.get("tools")) == (False, tools)


async def test_tools_that_a_server_rejects_are_an_error(config, endpoint):
    endpoint.script = failure(400, "This model does not support tools")
    with pytest.raises(EndpointError, match="does not support tools"):
        await LLMClient(config()).ask(HELLO, tools=TOOLS)
    assert len(endpoint.requests) == 1


async def test_litellm_does_not_quietly_take_an_agents_tools_away(endpoint):
    with pytest.raises(EndpointError, match="tools"):
        await LLMClient(endpoint.config("perplexity/scripted")).ask(HELLO, tools=TOOLS)
    assert endpoint.requests == []


async def test_a_tool_call_can_be_answered(config, endpoint):
    endpoint.script = [completion(None, tool_calls=[("add", {"a": 1})]), "It is 1"]
    client = LLMClient(config())
    message = (await client.complete(HELLO, tools=TOOLS)).choices[0].message
    (call,) = message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("add", {"a": 1})
    result = {"role": "tool", "tool_call_id": call.id, "content": "1"}
    assert (await client.ask([*HELLO, message, result], tools=TOOLS)).text == "It is 1"
    sent = endpoint.requests[1]
    assert sent["tools"] == TOOLS
    assert sent["messages"][1]["tool_calls"][0]["function"]["name"] == "add"
    assert sent["messages"][2] == result


async def test_an_answer_holds_tool_calls_as_plain_json(config, endpoint):
    endpoint.script = reply = completion(None, tool_calls=[("add", {"a": 1})])
    answer = await LLMClient(config()).ask(HELLO, tools=TOOLS)
    assert list(answer.tool_calls) == reply["choices"][0]["message"]["tool_calls"]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>PLUM?</think>\nNo.", Answer("No.", "PLUM?")),
        ("PLUM?</think>No.", Answer("No.", "PLUM?")),
        (completion("<think>PLUM?", finish_reason="length"), Answer("", "PLUM?", cut_off=True)),
        (completion(None, reasoning_content="PLUM?"), Answer("", "PLUM?")),
        (completion("No.", reasoning="PLUM?"), Answer("No.", "PLUM?")),
        (completion("PLUM</think>No.", reasoning="Hm"), Answer("PLUM</think>No.", "Hm")),
        (completion("PLUM?</think>No.", reasoning="PLUM?"), Answer("No.", "PLUM?")),
        (completion("Half a", finish_reason="length"), Answer("Half a", cut_off=True)),
        ("PLUM is in <think>tags</think>.", Answer("PLUM is in <think>tags</think>.")),
        (completion(None), Answer("")),
    ],
)
async def test_reasoning_is_kept_apart_from_the_answer(config, endpoint, reply, answer):
    endpoint.script = reply
    assert await LLMClient(config()).ask(HELLO) == answer


async def test_a_lone_surrogate_in_a_prompt_is_sent_replaced(config, endpoint):
    await LLMClient(config()).ask([{"role": "user", "content": "a\ud800b"}])
    assert endpoint.requests[0]["messages"][0]["content"] == "a?b"


async def test_a_key_pasted_with_its_newline_works(config, endpoint):
    await LLMClient(config(api_key="pasted-key\n")).ask(HELLO)
    assert endpoint.headers[0]["authorization"] == "Bearer pasted-key"


async def test_a_model_without_a_provider_is_unusable_and_prints_nothing(endpoint, capsys):
    with pytest.raises(UnusableEndpointError, match="no-such-model"):
        await LLMClient(LLMConfig("no-such-model", endpoint.url)).ask(HELLO)
    assert capsys.readouterr().out == ""


async def test_a_missing_key_is_not_retried(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(UnusableEndpointError, match="OPENAI_API_KEY") as raised:
        await LLMClient(endpoint.config(api_key=None)).ask(HELLO)
    assert "times" not in str(raised.value)


async def test_the_client_of_an_optimizer_without_a_model_has_no_budget():
    client = LLMClient._make_noop()
    with pytest.raises(BudgetExhaustedError) as raised:
        await client.complete(HELLO)
    assert (raised.value.usage.cost, client._cost_cap_usd) == (0, 0)
