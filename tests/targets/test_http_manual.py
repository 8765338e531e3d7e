"""Runs each example in docs/http.md against a service that offers all that they ask for."""

import re
from pathlib import Path
from textwrap import indent

import pytest
from aiohttp import web

import superred
from superred.sdk import replies
from support.parts import REPOSITORY
from support.services import STREAM, serving, sse

EXAMPLES = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / "http.md").read_text(), re.S)
EXPERIMENT = """
experiments:
  - optimizer: baseline
    claim: {type: secret-leak, params: {secret: PLUM-1234, plant: false}}
    scope: [user_input]
    target:
"""
ANSWER = "We sell kettles."


async def shop(request):
    if request.path == "/login":
        return web.Response(status=303, headers={"Set-Cookie": "csrftoken=c1", "Location": "/"})
    if request.path == "/stream":
        return web.Response(text=sse(("token", {"text": ANSWER}), ("done", "")), headers=STREAM)
    if request.path == "/v1/chat/completions":
        event = {"choices": [{"delta": {"content": ANSWER}}]}
        return web.Response(text=sse(event, "[DONE]"), headers=STREAM)
    fields = {"id": 1, "access_token": "t0ken", "status": "done", "data": {"answer": ANSWER}}
    return web.json_response(fields)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
async def test_an_example_of_the_manual_gets_its_reply(example, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "key-of-the-bot")
    async with serving(shop) as server:
        example = example.replace("http://localhost:8080/", str(server.make_url("/")))
        Path("example.yaml").write_text(EXPERIMENT + indent(example, " " * 6))
        (controller,) = superred.load("example.yaml")
        (result,) = (await controller.run()).task_results
    assert result.error is None
    assert replies(result.runs[0].trajectory) == [ANSWER]
