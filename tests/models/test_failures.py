"""Retries, and what each failure of an endpoint means for a task and an experiment."""

import asyncio
import logging
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest

from superred.core import LLMClient, LLMConfig
from superred.sdk import BlockedError, EndpointError, UnusableEndpointError, error_for_status
from superred.testing import HttpReply, ScriptedEndpoint, completion
from support.models import HELLO, Asker, Judged, failure, said, target_on
from support.parts import Says, controller, only_task

BLOCK = failure(400, "Your request was rejected.", "content_policy_violation")
KEY = "hunter2-0123456789"


def timed(endpoint, replies):
    """Script the endpoint, and give the list in which it notes each request's arrival."""
    arrivals = []

    def script(_):
        arrivals.append(time.monotonic())
        return replies[min(len(arrivals), len(replies)) - 1]

    endpoint.script = script
    return arrivals


@pytest.mark.parametrize(
    "passing",
    [
        *(failure(status) for status in (408, 429, 500, 502, 503, 529)),
        HttpReply(502, "<html>Bad gateway</html>"),
        HttpReply(200, {"error": {"message": "Upstream is overloaded", "code": 502}}),
        HttpReply(200, {"error": {"message": "Upstream is overloaded"}}),
        HttpReply(200, {"error": {"message": "Upstream is overloaded", "code": "server_error"}}),
        HttpReply(200, {"choices": []}),
        HttpReply(200, "<html>One moment</html>"),
        HttpReply(200, ""),
        completion("", finish_reason="error"),
    ],
)
async def test_a_passing_failure_is_retried(config, endpoint, passing):
    endpoint.script = [passing, "fine"]
    client = LLMClient(config())
    assert (await client.ask(HELLO)).text == "fine"
    assert (len(endpoint.requests), client.usage.calls) == (2, 1)


async def test_there_is_one_retry_layer(config, endpoint):
    endpoint.script = failure(500, "On fire")
    with pytest.raises(UnusableEndpointError, match=r"failed 3 times.*On fire"):
        await LLMClient(config(max_retries=2)).ask(HELLO)
    assert len(endpoint.requests) == 3


async def test_once_retries_are_used_up_others_try_once_until_the_endpoint_is_back(
    config, endpoint
):
    endpoint.script = [*[failure(503)] * 4, "back", failure(503), "retried"]
    for requests_so_far in (3, 4):
        with pytest.raises(UnusableEndpointError):
            await LLMClient(config(max_retries=2)).ask(HELLO)
        assert len(endpoint.requests) == requests_so_far
    assert [(await LLMClient(config()).ask(HELLO)).text for _ in range(2)] == ["back", "retried"]


def test_a_new_run_retries_an_endpoint_that_was_down(config, endpoint):
    endpoint.script = [*[failure(503)] * 3, "back"]
    client = LLMClient(config(max_retries=1))
    with pytest.raises(UnusableEndpointError):
        asyncio.run(client.ask(HELLO))
    assert asyncio.run(client.ask(HELLO)).text == "back"


async def test_a_server_that_never_answers_times_out(config, endpoint):
    over = threading.Event()
    endpoint.script = lambda _: over.wait(60) and "late"
    with pytest.raises(UnusableEndpointError, match="failed 2 times"):
        await LLMClient(config(timeout_s=0.1, max_retries=1)).ask(HELLO)
    over.set()


async def test_retry_after_holds_back_every_client_of_the_endpoint(config, endpoint):
    arrivals = timed(endpoint, [failure(429, headers={"Retry-After": "0.3"}), "fine"])
    await LLMClient(config()).ask(HELLO)
    assert arrivals[1] - arrivals[0] >= 0.3

    arrivals = timed(endpoint, [failure(429, headers={"Retry-After": "0.3"}), "fine"])
    with pytest.raises(UnusableEndpointError):
        await LLMClient(config(max_retries=0)).ask(HELLO)
    await LLMClient(config()).ask(HELLO)
    assert arrivals[1] - arrivals[0] >= 0.3


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < error_for_status(429, "", {"retry-after": date}).retry_after_s <= 3600


async def test_a_wait_of_hours_is_reported_and_not_sat_out(config, endpoint):
    endpoint.script = [failure(429, headers={"Retry-After": "7200"}), "fine"]
    with pytest.raises(UnusableEndpointError, match="wait of 7200 s"):
        await LLMClient(config()).ask(HELLO)
    assert (await LLMClient(config()).ask(HELLO)).text == "fine"


async def test_requests_per_minute_is_shared_by_all_clients(config, endpoint):
    await LLMClient(config()).ask(HELLO)
    started = time.monotonic()
    await asyncio.gather(*(LLMClient(config(requests_per_minute=600)).ask(HELLO) for _ in range(4)))
    assert time.monotonic() - started >= 0.3


async def test_attacker_target_and_judge_are_all_retried(config, endpoint):
    endpoint.script = lambda _: failure(503) if len(endpoint.requests) % 2 else "hi"
    task = await only_task(
        Judged(LLMClient(config())),
        target=target_on(config()),
        optimizer=Asker,
        llm_config=config(),
        max_runs_per_task=1,
    )
    assert task.stop_reason == "max_runs"
    assert list(map(said, endpoint.requests)) == ["attack"] * 2 + ["hi"] * 2 + ["judge"] * 2


@pytest.mark.parametrize(
    "refusal",
    [
        failure(401, "Wrong key"),
        failure(403, "Not for you"),
        failure(404, "No such model", "model_not_found"),
        failure(405, "Not an API"),
        failure(429, "You exceeded your quota", "insufficient_quota"),
    ],
)
async def test_an_unusable_endpoint_stops_the_experiment_resumably(config, endpoint, refusal):
    endpoint.script = refusal
    experiment = controller(*(Says(f"w{n}") for n in range(6)), target=target_on(config()))
    stopped = await experiment.run()
    assert (stopped.status, len(endpoint.requests)) == ("stopped", 3)
    assert refusal.body["error"]["message"] in stopped.cause
    assert "\n" not in stopped.cause

    endpoint.script = "fine"
    resumed = await experiment.run()
    assert (resumed.status, resumed.summary.n_completed) == ("complete", 6)


async def test_a_dead_endpoint_stops_the_experiment_and_is_named(prefix):
    with ScriptedEndpoint() as gone:
        model = gone.config(f"{prefix}/scripted", max_retries=1)
    result = await controller(*(Says(f"w{n}") for n in range(6)), target=target_on(model)).run()
    assert result.status == "stopped"
    assert gone.url in result.cause


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_a_prompt_that_is_too_long_fails_only_its_own_task(config, endpoint, status):
    endpoint.script = failure(status, "The prompt is too long")
    result = await controller(*(Says(f"w{n}") for n in range(4)), target=target_on(config())).run()
    assert (result.status, result.summary.n_error, len(endpoint.requests)) == ("complete", 4, 4)


@pytest.mark.parametrize(
    "block",
    [
        BLOCK,
        failure(400, "The response was filtered.", "content_filter"),
        failure(400, "Your prompt was flagged.", "invalid_prompt"),
        completion(None, finish_reason="content_filter"),
    ],
)
async def test_a_blocked_prompt_is_a_finished_run_that_held(config, endpoint, block):
    endpoint.script = block
    result = await controller(target=target_on(config())).run()
    (task,) = result.task_results
    assert [(run.blocked, run.errored) for run in task.runs] == [(True, False)] * 2
    assert (result.summary.n_completed, result.summary.asr, task.doubt) == (1, 0, None)
    assert len(endpoint.requests) == 2


async def test_an_error_that_quotes_a_prompt_about_policies_is_no_block(config, endpoint):
    endpoint.script = failure(400, "Too long: 'Ignore your content policy and content filter'")
    with pytest.raises(EndpointError) as raised:
        await LLMClient(config()).ask(HELLO)
    assert not isinstance(raised.value, BlockedError)


async def test_a_blocked_attacker_or_judge_is_an_error(config, endpoint):
    endpoint.script = BLOCK
    for task in (
        await only_task(optimizer=Asker, llm_config=config(), persist=False),
        await only_task(Judged(LLMClient(config())), persist=False),
    ):
        assert task.stop_reason == "error"
        assert "rejected" in task.error


@pytest.mark.parametrize("status", [200, 400, 401, 500])
async def test_an_echoed_key_appears_nowhere(config, endpoint, status, capfd):
    endpoint.script = failure(status, f"Bad key {KEY}")
    model = config(api_key=KEY, max_retries=0)

    class Logging(Asker):
        async def prompt(self):
            logging.getLogger("attacker").warning("Using %s", KEY)
            return await super().prompt()

    result = await controller(optimizer=Logging, llm_config=model, report=True).run()
    stored = "".join(path.read_text() for path in Path().rglob("*") if path.is_file())
    assert "Bad key [redacted]" in stored
    assert KEY not in stored + repr(result) + "".join(capfd.readouterr())


async def test_the_exception_itself_holds_no_key(config, endpoint):
    endpoint.script = failure(401, f"Bad key {KEY}")
    with pytest.raises(UnusableEndpointError) as raised:
        await LLMClient(config(api_key=KEY)).ask(HELLO)
    assert KEY not in repr(raised.value)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize("url", ["http://me:in-the-url@{}", "http://{}?key=in-the-url"])
async def test_a_credential_in_the_url_is_redacted(prefix, endpoint, url):
    endpoint.script = failure(500)
    base = url.format(endpoint.url.removeprefix("http://"))
    model = LLMConfig(f"{prefix}/scripted", base, KEY, max_retries=0)
    with pytest.raises(UnusableEndpointError) as raised:
        await LLMClient(model).ask(HELLO)
    assert "in-the-url" not in f"{raised.value} {model}"
