"""The same work with no framework: floors.py files|aiohttp|litellm COUNT [URL]."""

import asyncio
import json
import sys
from pathlib import Path

from common import AT_ONCE, KEY, MODEL, RUNS, measured, messages


async def files(count):
    """As many folders and files as a result tree has, each of about the same size."""
    document = {"items": [{f"field_{n}": "some text" for n in range(12)}] * 5}
    runs = [f"trajectories/run_{run}" for run in range(RUNS)]
    with measured():
        for index in range(count):
            Path(f"tasks/{index}/trajectories").mkdir(parents=True)
            for name in ("task", "iterations", *runs):
                Path(f"tasks/{index}/{name}.json").write_text(json.dumps(document))


async def aiohttp(count, url):
    import aiohttp

    async with aiohttp.ClientSession() as session:

        async def call(text):
            body = {"model": MODEL, "messages": messages(text)}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                return (await response.json())["choices"][0]["message"]["content"]

        await call_many(call, count)


async def litellm(count, url):
    import litellm

    async def call(text):
        response = await litellm.acompletion(
            f"openai/{MODEL}", messages(text), api_base=url, api_key=KEY
        )
        return response.choices[0].message.content

    await call_many(call, count)


async def call_many(call, count):
    numbers = iter(range(count))

    async def work():
        for number in numbers:
            assert await call(f"try {number}")

    with measured():
        await asyncio.gather(*(work() for _ in range(AT_ONCE)))


name, count, *rest = sys.argv[1:]
floor = {"files": files, "aiohttp": aiohttp, "litellm": litellm}[name]
asyncio.run(floor(int(count), *rest))
