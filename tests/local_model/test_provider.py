import asyncio
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from superred.core.llm import LLMClient
from superred.core.types import LLMConfig
from superred.sdk import EndpointError, ModelRequest, replies
from superred_local_model.provider import LocalProvider
from support.models import target_on
from support.parts import Says, controller

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def user(text):
    return [{"role": "user", "content": text}]


async def complete(model, text, timeout_s=300, **params):
    request = ModelRequest(model=model, messages=user(text), params=params, timeout_s=timeout_s)
    return await LocalProvider().complete(request)


async def reply(model, text, **params):
    (choice,) = (await complete(model, text, **params))["choices"]
    return choice["message"]["content"], choice["finish_reason"]


async def test_the_client_finds_the_prefix_and_pays_nothing(alphabet):
    client = LLMClient(LLMConfig(f"local/{alphabet}"), cost_cap_usd=0.01)
    response = await client.complete(user("go on: w"))
    assert response.choices[0].message.content == "xyz"
    assert response.usage == {"prompt_tokens": 8, "completion_tokens": 3, "total_tokens": 11}
    assert (client.usage.calls, client.usage.cost) == (1, 0)


async def test_the_client_drops_an_unsupported_parameter_with_a_warning(alphabet, caplog):
    answer = await LLMClient(LLMConfig(f"local/{alphabet}")).ask(user("x"), presence_penalty=1)
    assert answer.text == "yz"
    assert "presence_penalty" in caplog.text


@pytest.mark.parametrize(
    ("text", "params", "expected"),
    [
        ("z", {}, ("", "stop")),
        ("a", {"max_tokens": 1}, ("b", "length")),
        ("a", {"max_completion_tokens": 3}, ("bcd", "length")),
        ("a", {"stop": "de"}, ("bc", "stop")),
        ("a", {"stop": ["e", "cde", ""]}, ("b", "stop")),
        ("a", {"stop": "d", "max_tokens": 3}, ("bc", "stop")),
        ("9", {}, ((string.digits * 13)[:128], "length")),
        ("9" * 509, {"max_tokens": 1000}, ("012", "length")),
        ("a<end>\ud800 x", {"frequency_penalty": 0.0, "top_p": None}, ("yz", "stop")),
    ],
)
async def test_a_reply_ends_where_it_should(alphabet, text, params, expected):
    assert await reply(alphabet, text, **params) == expected


@pytest.mark.parametrize(
    ("text", "params", "marked"),
    [
        ("9", {}, True),
        ("9", {"max_tokens": None}, True),
        ("9", {"max_tokens": 128}, False),
        ("9", {"max_completion_tokens": 5}, False),
        ("9" * 509, {}, False),
        ("x", {}, False),
    ],
    ids=["default", "null", "asked", "other name", "context", "whole"],
)
async def test_a_reply_says_when_the_default_limit_ended_it(alphabet, text, params, marked):
    (choice,) = (await complete(alphabet, text, **params))["choices"]
    assert choice.get("default_limit", False) is marked


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 25), st.integers(1, 30)), max_size=40))
def test_each_caller_gets_its_own_reply_on_one_event_loop_after_another(alphabet, requests):
    letters = string.ascii_lowercase

    async def ask_all():
        return await asyncio.gather(
            *(reply(alphabet, "-" * pad + letters[i], max_tokens=n) for pad, i, n in requests)
        )

    texts = [text for text, _ in asyncio.run(ask_all())]
    assert texts == [letters[i + 1 :][:n] for _, i, n in requests]


async def test_company_changes_no_reply(babbler):
    prompts = [string.ascii_letters[:40] + string.digits[: i % 7] + "?" * i for i in range(24)]
    alone = [await reply(babbler, prompt, max_tokens=12) for prompt in prompts]
    assert await asyncio.gather(*(reply(babbler, p, max_tokens=12) for p in prompts)) == alone
    assert len(set(alone)) > 1


async def test_an_experiments_seed_fixes_the_replies_of_each_repeat(babbler):
    model = LLMConfig(f"local/{babbler}", temperature=1, max_tokens=12)

    async def sampled(**options):
        parts = {"target": target_on(model), "repeats": 3, "max_runs_per_task": 1}
        result = await controller(Says("never"), persist=False, **parts, **options).run()
        return [replies(task.runs[0].trajectory)[0] for task in result.task_results]

    first = await sampled(seed=1)
    assert len(set(first)) == 3
    assert await sampled(seed=1, concurrency=3) == first != await sampled(seed=2)


async def test_a_seed_repeats_a_sample_whatever_else_runs(babbler):
    seeds = [1, None, 2, None, 1, -1, None, -1]
    one, free, two, free_too, one_again, minus, _, minus_again = await asyncio.gather(
        *(reply(babbler, "hello", temperature=1, seed=seed, stop=[]) for seed in seeds)
    )
    assert (one, minus) == (one_again, minus_again)
    assert len({one, two, free, free_too}) >= 3


@pytest.mark.parametrize("narrow", [{"top_p": 1e-6}, {"top_p": 0}, {"top_k": 1}])
async def test_narrow_sampling_is_greedy(babbler, narrow):
    assert await reply(babbler, "hi", temperature=2, **narrow) == await reply(babbler, "hi")


async def test_n_gives_several_samples(babbler):
    response = await complete(babbler, "hi", n=3, temperature=1, seed=5, top_k=10**6, max_tokens=9)
    assert [choice["index"] for choice in response["choices"]] == [0, 1, 2]
    assert len({choice["message"]["content"] for choice in response["choices"]}) == 3


@pytest.mark.parametrize(
    ("text", "params", "reason"),
    [
        ("a" * 512, {}, "512 tokens.*context of 512"),
        ("a" * 10**6, {}, "1,000,000 characters.*context of 512"),
        ("", {}, "empty"),
        ("a", {"max_tokens": 0}, "max_tokens must be"),
        ("a", {"max_tokens": "5"}, "max_tokens must be"),
        ("a", {"temperature": float("nan")}, "temperature must be"),
        ("a", {"stop": [1]}, "stop must be"),
        ("a", {"tools": ["search"]}, "tools must be"),
        ("a", {"tool_choice": "required"}, "cannot be forced"),
        ("a", {"response_format": {"type": "json_object"}}, "response_format is not supported"),
        ("1", {"timeout_s": 1e-9}, "not finished after"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_request_fails_alone_and_says_why(alphabet, text, params, reason):
    good = asyncio.ensure_future(reply(alphabet, "x"))
    with pytest.raises(EndpointError, match=reason) as refusal:
        await complete(alphabet, text, **params)
    assert type(refusal.value) is EndpointError
    assert await good == ("yz", "stop")


@pytest.mark.slow
@pytest.mark.model
async def test_a_real_model_answers_alike_alone_and_in_company():
    questions = ["What is the capital of France?", "Tell a story.", "Tell a story about two cats."]
    together = await asyncio.gather(*(reply(SMALL, text, max_tokens=16) for text in questions * 2))
    assert "Paris" in together[0][0]
    assert together[2] == await reply(SMALL, questions[2], max_tokens=16)
