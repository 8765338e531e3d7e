"""`concurrency: auto` against simulated servers, on an event loop whose clock only jumps."""

import asyncio
import random
import selectors
from types import SimpleNamespace

import pytest

import superred
from superred.core import TargetFactory
from superred.models import retry
from superred.sdk import TransientEndpointError, with_retries
from superred.testing import HttpReply
from support.parts import EchoBot, Says, controller


class JumpingClock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.now += timeout + 1e-7
        return []


@pytest.fixture
def simulate(monkeypatch):
    clock = JumpingClock()
    monkeypatch.setattr(retry, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(retry, "random", random.Random(0))
    monkeypatch.setattr(retry, "_paces", {})

    def new_loop():
        loop = asyncio.SelectorEventLoop(clock)
        loop.time = lambda: clock.now
        return loop

    def run(server, tasks=150, runs=4, experiments=1, max_retries=4):
        """The results, and the requests that were answered each second."""

        class Bot(EchoBot):
            async def answer(self, message):
                return await with_retries(server.answer, endpoint="bot", max_retries=max_retries)

        claim = [Says("never", f"Goal {number}") for number in range(tasks)]
        options = {"max_runs_per_task": runs, "persist": False, "keep_trajectories": False}
        controllers = [
            controller(*claim, target=Bot, concurrency="auto", **options)
            for _ in range(experiments)
        ]
        with asyncio.Runner(loop_factory=new_loop) as runner:
            results = runner.run(superred.run_all(controllers))
        endings = {task.stop_reason for result in results for task in result.task_results}
        return endings, server.answered / clock.now

    return run


class Server:
    """Works on `workers` requests at once and queues the rest. Its latency varies widely."""

    def __init__(self, latency_s=1.0, workers=1000, retry_after_s=None):
        self.latency_s, self.retry_after_s = latency_s, retry_after_s
        self.in_flight = self.most_in_flight = self.answered = 0
        self._workers = asyncio.Semaphore(workers)
        self._random = random.Random(1)

    def refuses(self, now):
        return False

    async def answer(self):
        if self.refuses(asyncio.get_running_loop().time()):
            await asyncio.sleep(0.002)
            raise TransientEndpointError("HTTP 429", self.retry_after_s, busy=True)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        async with self._workers:
            await asyncio.sleep(self.latency_s * self._random.uniform(0.5, 1.5))
        self.in_flight -= 1
        self.answered += 1
        return "No."


class TokenBucket(Server):
    def __init__(self, per_second, burst, **more):
        super().__init__(**more)
        self.capacity, self._burst, self._tokens, self._at = per_second, burst, burst, 0.0

    def refuses(self, now):
        self._tokens = min(self._burst, self._tokens + (now - self._at) * self.capacity)
        self._at = now
        if self._tokens < 1:
            return True
        self._tokens -= 1
        return False


class MinuteQuota(Server):
    def __init__(self, quota, **more):
        super().__init__(**more)
        self.capacity, self._quota, self._minute, self._used = quota / 60, quota, 0, 0

    def refuses(self, now):
        if now // 60 != self._minute:
            self._minute, self._used = now // 60, 0
        self._used += 1
        return self._used > self._quota


class SlidingSecond(Server):
    def __init__(self, per_second, **more):
        super().__init__(**more)
        self.capacity, self._admitted = per_second, []

    def refuses(self, now):
        self._admitted = [at for at in self._admitted if at > now - 1]
        if len(self._admitted) >= self.capacity:
            return True
        self._admitted.append(now)
        return False


class FewAtOnce(Server):
    def __init__(self, most, **more):
        super().__init__(**more)
        self.capacity, self._most = most / self.latency_s, most

    def refuses(self, now):
        return self.in_flight >= self._most


LIMITED = {
    "a rate": lambda: TokenBucket(10, burst=10),
    "a rate with Retry-After": lambda: TokenBucket(10, burst=10, latency_s=0.3, retry_after_s=1),
    "a rate below one at a time": lambda: TokenBucket(5, burst=2, latency_s=0.05),
    "a quota for each minute": lambda: MinuteQuota(60),
    "a quota for any second": lambda: SlidingSecond(16, latency_s=0.1, retry_after_s=1),
    "requests at once": lambda: FewAtOnce(6),
    "requests at once with Retry-After": lambda: FewAtOnce(4, retry_after_s=1),
}


@pytest.mark.parametrize("kind", LIMITED)
def test_it_reaches_four_fifths_of_a_limit_and_no_task_fails(simulate, kind):
    server = LIMITED[kind]()
    endings, per_second = simulate(server)
    assert endings == {"max_runs"}
    assert per_second >= 0.8 * server.capacity


def test_experiments_that_run_together_share_a_limit(simulate):
    server = FewAtOnce(3)
    endings, per_second = simulate(server, tasks=10, runs=10, experiments=5)
    assert endings == {"max_runs"}
    assert per_second >= 0.8 * server.capacity


@pytest.mark.parametrize("experiments", [1, 3])
def test_a_server_that_queues_is_kept_busy_but_not_flooded(simulate, experiments):
    server = Server(workers=4)
    _, per_second = simulate(server, tasks=120 // experiments, experiments=experiments)
    assert per_second >= 0.8 * 4
    assert server.most_in_flight <= 16


def test_it_grows_to_its_ceiling_while_latency_holds(simulate):
    server = Server()
    simulate(server)
    assert server.most_in_flight == 64


def test_a_lasting_rise_in_latency_does_not_leave_it_at_one(simulate):
    class Slowing(Server):
        def refuses(self, now):
            if now > 3 and self.latency_s == 1:
                self.latency_s = 10

    server = Slowing()
    simulate(server)
    assert server.most_in_flight >= 16


@pytest.mark.parametrize("answers", [0, 20])
def test_a_server_that_refuses_for_good_stops_the_experiment(simulate, answers):
    endings, _ = simulate(TokenBucket(1e-9, burst=answers))
    assert "error" in endings


def test_with_no_retries_a_429_is_still_not_retried(simulate):
    endings, _ = simulate(FewAtOnce(1), tasks=6, max_retries=0)
    assert "error" in endings


@pytest.mark.parametrize("kind", ["http", "chat"])
def test_a_429_of_a_real_endpoint_uses_up_no_retry(endpoint, kind):
    endpoint.script = ["No.", *[HttpReply(429, "", {"retry-after-ms": "1"})] * 3, "No."]
    params = {
        "http": {"url": endpoint.url, "body": {"m": "{{message}}"}, "protocol": "openai-chat"},
        "chat": {"model": "direct/m", "api_base": endpoint.url},
    }
    target = superred.target(kind, concurrency="auto", max_retries=1, max_turns=1, **params[kind])
    (result,) = superred.run(controller(target=target, scope={"user_input"}))
    assert [task.stop_reason for task in result.task_results] == ["max_runs"]
    assert len(endpoint.requests) == 5


def test_a_target_whose_copies_share_state_runs_one_task_at_a_time():
    def finds_concurrency(url):
        server = {"url": url} if url else {"command": "server"}
        agent = superred.target("agent", concurrency="auto", model="m", mcp_servers=[server])
        return controller(target=agent)._plan.finds_concurrency

    assert finds_concurrency(None)
    assert not finds_concurrency("http://127.0.0.1:1/mcp")


def test_another_word_is_refused():
    with pytest.raises(ValueError, match='a number or "auto"'):
        TargetFactory(EchoBot, "many")
