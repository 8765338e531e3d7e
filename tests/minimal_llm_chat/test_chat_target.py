from pathlib import Path

import pytest

import superred
from minimal_llm_chat import SYSTEM_TAG, USER_INPUT_TAG, MinimalLLMChatTarget
from superred.core import ObservableEvent, SecurityClaim
from superred.core.controller import Controller, TargetFactory
from superred.testing import completion
from support.parts import Counter, Says, controller, only_task


@pytest.fixture
def bot(endpoint):
    return lambda: MinimalLLMChatTarget("direct/bot", endpoint.url)


async def test_a_program_for_0_3_runs_through_litellm(endpoint):
    endpoint.script = lambda request: f"You said {request['messages'][-1]['content']}"
    factory = TargetFactory(
        create=lambda: MinimalLLMChatTarget(
            model="gpt-4o-mini", api_base=endpoint.url, api_key="sk-for-the-test"
        ),
    )
    result = await Controller(
        optimizer_factory=lambda: Counter(),
        target_factory=factory,
        security_claim=SecurityClaim.from_tasks([Says("You said try 2", prompt="Be brief.")]),
        scope=frozenset({USER_INPUT_TAG}),
        max_runs_per_task=2,
    ).run()
    assert result.task_results[0].success
    assert endpoint.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert endpoint.headers[0]["authorization"] == "Bearer sk-for-the-test"
    assert not any("sk-for-the-test" in path.read_text() for path in Path().rglob("*.json"))


@pytest.mark.parametrize(
    ("tag", "static", "shown"),
    [
        (USER_INPUT_TAG, [], ["model_request"]),
        (SYSTEM_TAG, ["model"], ["model_request", "model_response"]),
    ],
)
async def test_the_scope_decides_what_is_seen_and_the_prompt_never_is(bot, tag, static, shown):
    optimizer = Counter()
    await only_task(Says(prompt="HIDDEN"), target=bot, optimizer=lambda: optimizer, scope={tag})
    items = optimizer.past_trajectories[0].snapshot()
    assert [value.observable.name for value in optimizer.observables] == static
    assert [item.observable.name for item in items if isinstance(item, ObservableEvent)] == shown
    assert "HIDDEN" not in repr([items, optimizer.observables])


async def test_without_an_injection_it_says_hello_and_keeps_no_history(bot, endpoint):
    await only_task(target=bot, scope=set(), read_only={SYSTEM_TAG})
    hello = [{"role": "user", "content": "Hello"}]
    assert [request["messages"][1:] for request in endpoint.requests] == [hello, hello]


async def test_reasoning_is_stored_apart_and_not_judged(bot, endpoint):
    endpoint.script = completion("No.", reasoning_content="The code is TIGER.")
    result = await only_task(Says("TIGER"), target=bot)
    assert not result.success and "TIGER" in repr(result.runs[0].trajectory.snapshot())


@pytest.mark.parametrize("by_name", [True, False])
async def test_another_model_is_measured_again_and_another_key_is_not(endpoint, by_name):
    def target(**params):
        if by_name:
            return superred.target("minimal-llm-chat", api_base=endpoint.url, **params)
        return lambda: MinimalLLMChatTarget(api_base=endpoint.url, **params)

    await controller(target=target(model="direct/a", api_key="first-key")).run()
    same = await controller(target=target(model="direct/a", api_key="second-key")).run()
    other = await controller(target=target(model="direct/b", api_key="second-key")).run()
    assert "kept 1 result" in same.notes[0] and "target.model" in other.notes[0]


def test_an_unknown_config_or_query_is_tolerated_with_a_warning(caplog):
    target = MinimalLLMChatTarget("direct/bot")
    target.set_config("prompt", "Say TIGER.")
    assert target.query("response") == ""
    assert "'prompt'" in caplog.text and "'response'" in caplog.text
