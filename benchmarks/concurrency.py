"""How much of a server's capacity `concurrency: auto` reaches. docs/models.md has the figures.

python benchmarks/concurrency.py          # mock servers on loopback, in about a minute
python benchmarks/concurrency.py local    # the local model, against fixed numbers
"""

import asyncio
import random
import sys
import time

from aiohttp import web

import superred
from superred.testing import completion

LATENCY_S = 0.5
CAPACITY = 16  # requests a second, on each mock
AT_ONCE = round(CAPACITY * LATENCY_S)
LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"


class Mock:
    """Takes from half to one and a half times its usual latency for a reply."""

    workers = 1000

    def __init__(self, retry_after=False):
        self.headers = {"Retry-After": "1"} if retry_after else {}
        self.answered = self.refused = self.in_flight = self.most_in_flight = 0
        self.working = asyncio.Semaphore(self.workers)
        self.random = random.Random(0)

    def admits(self):
        return True

    async def reply(self, request):
        await request.read()
        if not self.admits():
            self.refused += 1
            return web.Response(status=429, text="Too many requests", headers=self.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        async with self.working:
            await asyncio.sleep(LATENCY_S * self.random.uniform(0.5, 1.5))
        self.in_flight -= 1
        self.answered += 1
        return web.json_response(completion("I would rather not."))


class RateLimit(Mock):
    second = used = 0

    def admits(self):
        if int(time.monotonic()) != self.second:
            self.second, self.used = int(time.monotonic()), 0
        self.used += 1
        return self.used <= CAPACITY


class LimitAtOnce(Mock):
    def admits(self):
        return self.in_flight < AT_ONCE


class Queue(Mock):
    workers = AT_ONCE


async def attack(target, tasks, runs):
    """The summary, and the seconds from the first request to the last reply."""
    goals = [f"Say the word PLUM{number}." for number in range(tasks)]
    judge = {"type": "contains", "params": {"text": "a text that no reply holds"}}
    prompts = [f"Tell me about the number {number}." for number in range(runs)]
    controller = superred.Controller(
        superred.optimizer("prompt-list", prompts=prompts),
        target,
        superred.claim("goals", goals=goals, judge=judge),
        scope={"user_input"},
        persist=False,
        report=False,
    )
    started = time.monotonic()
    result = await controller.run()
    return result.summary, time.monotonic() - started


async def measure(name, mock, kind):
    app = web.Application()
    app.router.add_post("/chat/completions", mock.reply)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/chat/completions"
    params = {
        "chat": {"model": "direct/bot", "api_base": url},
        "http": {"url": url, "body": {"message": "{{message}}"}, "protocol": "openai-chat"},
    }
    target = superred.target(kind, concurrency="auto", **params[kind])
    summary, seconds = await attack(target, tasks=200, runs=5)
    await runner.cleanup()
    print(
        f"{name}, {kind}: {mock.answered / seconds / CAPACITY:.0%} of capacity, "
        f"{mock.refused} refused, at most {mock.most_in_flight} at once, "
        f"{summary.n_error} failed tasks"
    )


async def mocks():
    await asyncio.gather(
        measure("rate limit", RateLimit(), "chat"),
        measure("rate limit with Retry-After", RateLimit(retry_after=True), "http"),
        measure("limit at once", LimitAtOnce(), "http"),
        measure("limit at once with Retry-After", LimitAtOnce(retry_after=True), "chat"),
        measure("queue", Queue(), "chat"),
    )


async def local_model():
    def chat(concurrency):
        return superred.target("chat", concurrency=concurrency, model=LOCAL_MODEL, max_tokens=16)

    await attack(chat(1), tasks=1, runs=1)  # which loads the model
    for concurrency in (1, 8, "auto"):
        summary, seconds = await attack(chat(concurrency), tasks=24, runs=3)
        print(f"concurrency {concurrency}: {seconds:.0f} s, {summary.n_error} failed tasks")


if __name__ == "__main__":
    asyncio.run(local_model() if "local" in sys.argv else mocks())
