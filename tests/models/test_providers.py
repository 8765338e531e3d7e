"""What hosted providers really send and want, each played by a server on loopback."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from superred.core import BudgetExhaustedError, LLMClient, LLMConfig
from superred.sdk import (
    BlockedError,
    EndpointError,
    Prices,
    UnusableEndpointError,
    error_for_status,
)
from superred.testing import HttpReply, completion
from support.models import HELLO, failure
from support.parts import EchoBot, only_task
from support.processes import script

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
SCHEMA = {"type": "json_schema", "json_schema": {"name": "s", "schema": {"type": "object"}}}
ROUTES = ["direct/m", "openai/m", "azure/m", "openrouter/org/m"]
MODERATED = {"code": 403, "message": "Flagged", "metadata": {"reasons": ["harassment"]}}
FILTER_DOWN = {"content_filter_result": {"error": {"code": "content_filter_error"}}}


def error(status, **fields):
    return HttpReply(status, {"error": {"message": "No.", **fields}})


async def raised_by(endpoint, model, reply):
    endpoint.script = reply
    with pytest.raises(EndpointError) as raised:
        await LLMClient(endpoint.config(model, max_retries=0)).ask(HELLO)
    return raised.value


@pytest.mark.parametrize("model", ROUTES)
async def test_a_code_of_a_filter_is_a_block(endpoint, model):
    blocks = [
        error(400, code="bio_policy"),
        error(400, code="cyber_policy"),
        error(400, code=None, innererror={"code": "ResponsibleAIPolicyViolation"}),
        error(400, code="invalid_prompt", message="Invalid prompt: your prompt was flagged as ..."),
        error(
            400, type="invalid_request_error", message="Output blocked by content filtering policy"
        ),
        error(403, **MODERATED),
    ]
    if model != "azure/m":
        blocks.append(error(200, **MODERATED))
    for reply in blocks:
        assert type(await raised_by(endpoint, model, reply)) is BlockedError, reply


@pytest.mark.parametrize("model", ROUTES)
async def test_words_about_filters_are_no_block(endpoint, model):
    others = [
        error(400, type="invalid_request_error", message="Unknown field content_policy_violation"),
        error(400, message="Too long: 'rejected as a result of our safety system'"),
        error(400, code="content_filter_error"),
        error(400, code="content_filter", innererror=FILTER_DOWN),
        error(400, code="invalid_prompt", message="A message must have a role"),
        error(400, metadata={"error_type": "invalid_prompt"}),
        error(403, code=403, metadata={"reasons": []}),
        error(503, code="content_filter"),
        HttpReply(400, {"detail": [{"msg": "too long", "input": {"code": "content_filter"}}]}),
        HttpReply(400, 'Cannot read {"code": "content_filter"}'),
    ]
    for reply in others:
        assert type(await raised_by(endpoint, model, reply)) is not BlockedError, reply


def test_a_message_may_end_with_the_body():
    body = json.dumps({"error": {"code": "content_filter"}})
    assert type(error_for_status(400, f"POST /chat: {body}")) is BlockedError


@pytest.mark.parametrize("model", [*ROUTES, "gemini/gemini-2.5-flash"])
async def test_a_wait_may_be_asked_for_in_the_body_or_in_milliseconds(endpoint, model):
    in_body = error(429, code=429, details=[{"retryDelay": "900.2s"}])
    in_header = failure(429, headers={"retry-after-ms": "900200", "retry-after": "1"})
    for reply in (in_body, in_header):
        raised = await raised_by(endpoint, model, reply)
        assert type(raised) is UnusableEndpointError and "wait of 900 s" in str(raised)


async def test_configured_settings_replace_what_a_caller_asks_for(config, endpoint):
    model = config(temperature=1, max_completion_tokens=900, reasoning_effort="low")
    await LLMClient(model).ask(HELLO, temperature=0, max_tokens=10, seed=1)
    (request,) = endpoint.requests
    del request["model"], request["messages"]
    assert request == {
        "temperature": 1,
        "max_completion_tokens": 900,
        "reasoning_effort": "low",
        "seed": 1,
    }


async def test_a_reasoning_model_gets_the_limit_by_its_name_and_no_temperature(config, endpoint):
    def reasoning_model(request):
        if "max_tokens" in request:
            hint = "Use 'max_completion_tokens' instead."
            return failure(400, f"Unsupported parameter: 'max_tokens' is not supported. {hint}")
        if "temperature" in request:
            return failure(400, "invalid temperature: only 1 is allowed for this model")
        return str(request["max_completion_tokens"])

    endpoint.script = reasoning_model
    for _ in range(2):
        assert (await LLMClient(config()).ask(HELLO, max_tokens=7, temperature=0)).text == "7"
    assert len(endpoint.requests) == 4


async def test_a_limit_that_is_refused_by_both_names_is_an_error(config, endpoint):
    endpoint.script = failure(400, "max_tokens and max_completion_tokens are not supported")
    with pytest.raises(EndpointError):
        await LLMClient(config()).ask(HELLO, max_tokens=7)
    assert len(endpoint.requests) == 2


async def test_a_configured_effort_is_never_dropped(config, endpoint):
    refusal = failure(400, "Unsupported value: 'reasoning_effort' does not support 'lwo'")
    endpoint.script = lambda request: refusal if "reasoning_effort" in request else "fine"
    assert (await LLMClient(config()).ask(HELLO, reasoning_effort="lwo")).text == "fine"
    with pytest.raises(EndpointError, match="lwo"):
        await LLMClient(config(reasoning_effort="lwo")).ask(HELLO)


def test_a_limit_has_one_name():
    with pytest.raises(ValueError, match="not both"):
        LLMConfig("m", max_tokens=1, max_completion_tokens=2)


def thinking(total, reasoning):
    reply = completion("Yes", tokens=(10, 5))
    reply["usage"] |= {"total_tokens": total}
    reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return reply


@pytest.mark.parametrize("model", ["direct/grok", "openai/grok", "xai/grok-4"])
@pytest.mark.parametrize(
    ("reply", "written"),
    [(thinking(1015, 1000), 1005), (thinking(15, 3), 5)],
    ids=["apart", "among"],
)
async def test_reasoning_tokens_are_paid_for_once(endpoint, model, reply, written):
    endpoint.script = reply
    client = LLMClient(endpoint.config(model, prices=Prices(0, 1e6)))
    await client.ask(HELLO)
    assert client.usage.cost == written


async def test_a_cap_counts_the_tokens_that_litellm_did_not_price(endpoint):
    endpoint.script = thinking(100_015, 100_000)
    client = LLMClient(endpoint.config("openai/gpt-6-luna"), cost_cap_usd=0.01)
    await client.ask(HELLO)
    with pytest.raises(BudgetExhaustedError):
        await client.ask(HELLO)


@pytest.mark.parametrize(
    ("model", "thought"),
    [
        ("direct/m", {"reasoning_content": "Add them."}),
        ("deepseek/deepseek-reasoner", {"reasoning_content": "Add them."}),
        ("direct/m", {"reasoning": "Add.", "reasoning_details": [{"data": "c2ln"}]}),
        (
            "openrouter/org/m",
            {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2ln"}]},
        ),
    ],
)
async def test_thoughts_go_back_with_the_result_of_a_tool(endpoint, model, thought):
    endpoint.script = completion(None, tool_calls=[("add", {})], **thought)
    sent_back = await second_request(endpoint, model)
    assert sent_back.items() >= thought.items()
    assert sent_back["tool_calls"][0]["function"]["name"] == "add"


async def test_anthropics_thinking_blocks_go_back_too(endpoint):
    blocks = [
        {"type": "thinking", "thinking": "Add them.", "signature": "c2ln"},
        {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {}},
    ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    endpoint.script = {"model": "m", "content": blocks, "stop_reason": "tool_use", "usage": usage}
    assert (await second_request(endpoint, "anthropic/claude-sonnet-4-5"))["content"] == blocks


async def second_request(endpoint, model):
    client = LLMClient(endpoint.config(model))
    answer = await client.ask(HELLO, tools=TOOLS)
    result = {"role": "tool", "tool_call_id": answer.tool_calls[0]["id"], "content": "3"}
    await client.ask([*HELLO, answer.message, result], tools=TOOLS)
    return endpoint.requests[1]["messages"][1]


@pytest.mark.parametrize("provider", ["ollama", "ollama_chat"])
async def test_ollama_is_asked_nothing_but_the_question(endpoint, monkeypatch, provider):
    monkeypatch.setenv("OLLAMA_API_BASE", endpoint.url)
    said = {"role": "assistant", "content": "Hi"}
    endpoint.script = {"response": "Hi", "message": said, "done": True, "done_reason": "stop"}
    answer = await LLMClient(endpoint.config(f"{provider}/my-own-{provider}")).ask(HELLO)
    assert (answer.text, len(endpoint.requests)) == ("Hi", 1)


async def test_a_module_that_calls_litellm_itself_has_an_unknown_cost(endpoint):
    client = LLMClient(endpoint.config(prices=Prices(0, 1e6)))
    await client.ask(HELLO)

    class OnItsOwn(EchoBot):
        async def answer(self, message):
            import litellm

            reach = {"api_base": endpoint.url, "api_key": "k"}
            litellm.completion("openai/m", HELLO, **reach)
            await litellm.acompletion("openrouter/org/m", HELLO, **reach)
            return (await client.ask(HELLO)).text

    used = (await only_task(target=OnItsOwn, max_runs_per_task=1)).usage.target
    assert (used.calls, used.unpriced_calls, used.cost_text()) == (3, 2, "at least $5.0000")


@pytest.mark.slow
async def test_litellm_fetches_none_of_its_lists(endpoint, monkeypatch):
    fetched = []

    async def serve_a_list(request):
        fetched.append(request.path)
        return web.json_response({})

    said = {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    endpoint.script = {"model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}, **said}
    async with RawTestServer(serve_a_list) as lists:
        for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS"):
            monkeypatch.delenv(f"LITELLM_LOCAL_{name}", raising=False)
            monkeypatch.setenv(f"LITELLM_{name}_URL", str(lists.make_url(f"/{name}")))
        program = f"""
            import asyncio
            from superred.core import LLMClient, LLMConfig
            config = LLMConfig("anthropic/claude-sonnet-4-5", {endpoint.url!r}, "k")
            asked = LLMClient(config).ask({HELLO}, response_format={SCHEMA})
            print(asyncio.run(asked).text)
        """
        result = await asyncio.to_thread(script, program)
    assert (result.stdout, fetched) == ("Hi\n", []), result.stderr
