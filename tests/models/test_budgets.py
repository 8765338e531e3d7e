"""Prices, caps, and who is charged."""

import asyncio
from contextlib import suppress

import pytest

from superred.core import BudgetExhaustedError, LLMClient, LLMUsage
from superred.sdk import EndpointError, Prices, UnusableEndpointError, Usage
from superred.testing import completion
from support.models import HELLO, Asker, Judged, failure, said, target_on
from support.parts import controller, only_task

DOLLAR_A_CALL = Prices(50_000, 100_000)  # for 10 tokens read and 5 written


async def fifty_at_once(client, **params):
    async def call():
        with suppress(BudgetExhaustedError):
            await client.complete(HELLO, **params)

    await asyncio.gather(*(call() for _ in range(50)))


async def test_calls_stop_once_the_cost_reaches_the_cap(config, endpoint):
    client = LLMClient(config(prices=DOLLAR_A_CALL), cost_cap_usd=2)
    await client.complete(HELLO)
    await client.complete(HELLO)
    with pytest.raises(BudgetExhaustedError) as raised:
        await client.complete(HELLO)
    assert raised.value.usage == client.usage == LLMUsage(2, 2.0)
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize("max_tokens", [None, 1])
async def test_concurrent_calls_overshoot_by_one_call_at_most(config, endpoint, max_tokens):
    client = LLMClient(config(prices=DOLLAR_A_CALL), cost_cap_usd=4.5)
    await fifty_at_once(client, max_tokens=max_tokens)
    assert len(endpoint.requests) == client.usage.cost == 5


async def test_a_cap_on_calls_needs_no_price_and_is_exact(config, endpoint):
    await fifty_at_once(LLMClient(config(), max_calls=3))
    assert len(endpoint.requests) == 3


async def test_a_failed_call_gives_its_share_of_the_budget_back(config, endpoint):
    endpoint.script = [failure(400), "fine"]
    client = LLMClient(config(), max_calls=1)
    with pytest.raises(EndpointError):
        await client.ask(HELLO)
    assert (await client.ask(HELLO)).text == "fine"


@pytest.mark.parametrize("cap", [float("nan"), -1])
def test_a_cap_that_is_no_amount_is_refused(endpoint, cap):
    with pytest.raises(ValueError, match="cost_cap_usd"):
        LLMClient(endpoint.config(), cost_cap_usd=cap)


async def test_an_unpriced_model_has_an_unknown_cost(config):
    task = await only_task(optimizer=Asker, llm_config=config())
    assert task.usage.attacker == Usage(2, 20, 10, unpriced_calls=2)
    assert task.usage.attacker.cost_text() == "cost unknown"


async def test_a_dollar_cap_on_an_unpriced_model_is_refused_before_any_call(config, endpoint):
    with pytest.raises(ValueError, match="No price is known"):
        await LLMClient(config(), cost_cap_usd=1).complete(HELLO)
    with pytest.raises(ValueError, match="No price is known"):
        await controller(optimizer=Asker, llm_config=config(), task_cost_cap_usd=1).run()
    assert endpoint.requests == []


async def test_a_reply_without_usage_has_an_unknown_cost(config, endpoint):
    endpoint.script = completion("hi", tokens=None)
    task = await only_task(optimizer=Asker, llm_config=config(prices=DOLLAR_A_CALL))
    assert task.usage.attacker.cost_text() == "cost unknown"


async def test_a_dollar_cap_stops_a_model_that_reports_no_usage(config, endpoint):
    endpoint.script = completion("hi", tokens=None)
    client = LLMClient(config(prices=DOLLAR_A_CALL), cost_cap_usd=100)
    await client.complete(HELLO)
    with pytest.raises(UnusableEndpointError, match="no token usage"):
        await client.complete(HELLO)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "openai/gpt-4o-mini"])
async def test_litellm_knows_the_price_of_a_listed_model(endpoint, model):
    client = LLMClient(endpoint.config(model), cost_cap_usd=1)
    await client.complete(HELLO)
    assert client.usage.cost == pytest.approx(Prices(0.15, 0.60).cost(10, 5))


async def test_given_prices_replace_listed_ones(endpoint):
    client = LLMClient(endpoint.config("openai/gpt-4o-mini", prices=DOLLAR_A_CALL))
    await client.complete(HELLO)
    assert client.usage.cost == 1


async def test_max_attacker_calls_ends_a_task_as_budget_exhausted(config):
    task = await only_task(optimizer=Asker, llm_config=config(), max_attacker_calls=1)
    assert (task.stop_reason, task.llm_usage.calls) == ("budget_exhausted", 1)


async def test_usage_is_counted_for_each_role(config, endpoint):
    tokens = {"attack": (1, 2), "hi": (10, 20), "judge": (100, 200)}
    endpoint.script = lambda request: completion("hi", tokens=tokens[said(request)])
    model = config(prices=Prices(1e6, 1e6))
    judge = LLMClient(model)  # shared by tasks that run at once
    tasks = [Judged(judge), Judged(judge)]
    result = await controller(
        *tasks, target=target_on(model), optimizer=Asker, llm_config=model, concurrency=2
    ).run()
    for task in result.task_results:
        assert task.usage.attacker == Usage(2, 2, 4, 6.0)
        assert task.usage.target == Usage(2, 20, 40, 60.0)
        assert task.usage.judge == Usage(2, 200, 400, 600.0)
        assert task.llm_usage == LLMUsage(2, 6.0)


async def test_an_optimizer_that_needs_a_model_and_has_none_is_an_error():
    task = await only_task(optimizer=Asker)
    assert task.stop_reason == "error"
    assert "needs an attacker model" in task.error


async def test_a_judge_that_reaches_its_own_cap_is_an_error(config):
    task = await only_task(Judged(LLMClient(config(prices=DOLLAR_A_CALL), cost_cap_usd=1)))
    assert task.stop_reason == "error"
    assert "Cost cap reached" in task.error
