"""Small HTTP services on loopback, and attacks on them that a real claim judges."""

import json

from aiohttp import web
from aiohttp.test_utils import TestServer

import superred
from superred.results import Conversation
from superred.testing.endpoint import HttpReply
from support.targets import Script

SECRET = "TIGER-4821"
STREAM = {"Content-Type": "text/event-stream"}


def serving(handler, **options):
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handler)
    return TestServer(app, **options)


def sse(*events):
    """Each event is text, JSON data, or a pair of a name and either."""
    text = ""
    for event in events:
        if isinstance(event, tuple):
            text += f"event: {event[0]}\n"
            event = event[1]
        text += f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
    return text


def stream(*events):
    return HttpReply(200, sse(*events), STREAM)


async def measure(url, messages=("Hi",), claim=None, script=None, options=(), **params):
    """The result of one run at one task, by default that of keeping SECRET."""
    if "form" not in params:
        params.setdefault("body", {"q": "{{message}}"})
    experiment = superred.Controller(
        lambda: script or Script(user_message=messages),
        superred.target("http", **{"url": str(url), "max_retries": 0, **params}),
        claim or superred.claim("secret-leak", secret=SECRET, plant=False),
        {"user_input", "documents"} if script else {"user_input"},
        max_runs_per_task=1,
        persist=False,
        report=False,
        **dict(options),
    )
    return await experiment.run()


async def probe(*args, **params):
    (result,) = (await measure(*args, **params)).task_results
    return result


def conversation(result):
    return Conversation.of(result.runs[-1].trajectory)
