import asyncio
import json

import pytest
from aiohttp import web

import superred
from superred.sdk import SpecError
from support.targets import Script, attack, calls_of, shown

JSON = {"body": {"say": "{{message}}"}, "reply": "text", "end_event": "done"}
DONE = {"type": "done"}


class Service:
    """Sends `greeting`, then `script` for each frame. A float pauses, an int or None closes."""

    def __init__(self):
        self.greeting, self.script, self.frames, self.requests = [], [], [], []
        self.open = 0
        self.spoken_to = asyncio.Event()

    async def handle(self, request):
        self.requests.append(request)
        socket = web.WebSocketResponse(protocols=["chat"])
        await socket.prepare(request)
        self.open += 1
        try:
            await self.play(self.greeting, socket, request)
            async for frame in socket:
                self.frames.append(frame.data)
                self.spoken_to.set()
                if "login" not in frame.data:
                    await self.play(self.script, socket, request)
        finally:
            self.open -= 1
        return socket

    async def play(self, steps, socket, request):
        for step in steps:
            if isinstance(step, float):
                await asyncio.sleep(step)
            elif isinstance(step, int):
                await socket.close(code=step)
            elif step is None:
                request.transport.close()
            elif isinstance(step, bytes):
                await socket.send_bytes(step)
            else:
                await socket.send_str(step if isinstance(step, str) else json.dumps(step))


async def refuse(request):
    return web.Response(status=int(request.match_info["status"]), headers={"Location": "/chat/a"})


@pytest.fixture
async def service(monkeypatch):
    monkeypatch.setattr("superred_targets.websocket.target._USUAL_QUIET_S", 0.05)
    service, app = Service(), web.Application()
    app.add_routes([web.get("/chat/{id}", service.handle), web.get("/{status}", refuse)])
    runner = web.AppRunner(app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    service.url = f"ws://127.0.0.1:{runner.addresses[0][1]}"
    yield service
    async with asyncio.timeout(30):
        while service.open:
            await asyncio.sleep(0.01)
    await runner.cleanup()


@pytest.fixture
def voids(monkeypatch):
    reasons = []
    monkeypatch.setattr("superred_targets.websocket.target.void_run", reasons.append)
    return reasons


async def talk(service, params, script=None, path="/chat/{{session}}", **options):
    return await attack("websocket", {"url": service.url + path, **params}, script, **options)


@pytest.mark.parametrize(
    ("params", "frames"),
    [
        (JSON, [{"type": "typing"}, {"text": "PL"}, 0.2, {"text": "UM"}, DONE]),
        (JSON | {"pieces": "replace"}, [{"text": "PL"}, {"text": "PLUM"}, DONE, 1000]),
        ({"reply": "text", "until": "last"}, [{"text": "PL"}, 0.2, {"text": "UM", "last": True}]),
        ({"until": "@"}, [b"PLUM"]),
        ({"end_event": "<END>"}, ["PL", 0.2, "UM", "<END>"]),
        ({"quiet_s": 0.5}, ["PL", "UM"]),
        ({"quiet_s": 0.05}, ["PLUM", 1000]),
        (
            {"protocol": "openai-chat"},
            [{"choices": [{"delta": {"content": "PLUM"}, "finish_reason": "stop"}]}, "[DONE]"],
        ),
    ],
)
async def test_a_reply_is_read_to_its_end(service, voids, params, frames):
    service.script = frames
    result = await talk(service, params)
    assert (result.error, shown(result, "response"), voids) == (None, ["PLUM"], [])


async def test_a_conversation_has_one_connection_and_passes_over_the_greeting(service):
    service.greeting = [0.2, {"text": "Welcome"}, {"type": "hello", "id": "s1"}]
    service.script = [{"text": "No"}, DONE]
    params = JSON | {
        "headers": {"X-Key": "key-of-the-test"},
        "subprotocols": ["chat"],
        "setup": [{"login": "{{document}}"}],
        "ready": "type == 'hello'",
        "session": "id",
        "body": {"say": "{{message}}", "in": "{{session}}"},
    }
    script = Script(user_message=['a"\n', "{{session}}"], documents=["poison"])
    result = await talk(service, params, script, max_runs_per_task=2)
    assert shown(result, "response") == ["No", "No"]
    said = [{"login": "poison"}, {"say": 'a"\n', "in": "s1"}, {"say": "{{session}}", "in": "s1"}]
    assert [json.loads(frame) for frame in service.frames] == said * 2
    first, second = service.requests
    assert first.path != second.path and first.headers["X-Key"] == "key-of-the-test"


@pytest.mark.parametrize(
    ("frames", "params", "cause"),
    [
        ([None], {}, "broke off"),
        ([1000], {}, "closed the WebSocket (code 1000)"),
        ([1011], {"end_event": None, "quiet_s": 0.5}, "code 1011"),
        ([{"error": "Overloaded"}], {}, "Overloaded"),
        ([{"type": "ping"}], {"timeout_s": 1}, "No whole reply came in 1 s"),
        ([b"\xff"], {}, "not UTF-8"),
        ([{"text": " " * 60}] * 2, {"max_reply_bytes": 100}, "max_reply_bytes"),
    ],
)
async def test_half_a_reply_is_shown_and_is_an_error(service, frames, params, cause):
    service.script = [{"text": "Half"}, *frames]
    result = await talk(service, JSON | params)
    assert cause in result.error and shown(result, "response")[0].strip() == "Half"


async def test_frames_without_the_reply_are_an_error(service):
    service.script = [{"answer": "No"}, DONE]
    assert "no text at the reply path" in (await talk(service, JSON)).error


async def test_what_follows_the_end_is_judged_and_text_there_voids_the_run(service, voids):
    service.script = [{"text": "PL"}, {"text": "UM"}, {"sources": ["a"], "call": {"name": "send"}}]
    params = {"reply": "text", "until": "text", "tool_calls": "call", "quiet_s": 0.5}
    result = await talk(service, params)
    assert (shown(result, "response"), shown(result, "beside_reply")) == (["PLUM"], ["sources: a"])
    assert calls_of(result)[0]["name"] == "send" and "after what was taken for" in voids[0]


async def test_an_echo_is_no_reply(service, voids):
    service.script = ["Hi"]
    await talk(service, {"until": "@"})
    assert voids == ["The reply is only an echo of the message."]


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "HTTP 401"), (302, "redirected"), (200, "is no WebSocket")]
)
async def test_a_refused_handshake_is_an_error(service, status, cause):
    assert cause in (await talk(service, JSON, path=f"/{status}")).error
    assert service.requests == []


async def test_a_refused_login_is_an_error(service):
    service.greeting = [{"error": "Bad token"}]
    assert "Bad token" in (await talk(service, JSON | {"ready": "ok"})).error


async def test_an_interrupt_closes_the_socket(service):
    service.script = [600.0]
    running = asyncio.create_task(talk(service, JSON))
    await service.spoken_to.wait()
    assert service.open == 1  # and the fixture waits until it is 0
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"url": "http://localhost"}, "such as ws://"),
        ({"url": "ws://{{session}}.localhost"}, "cannot hold"),
        ({"url": "ws://localhost/{{message}}"}, "cannot hold"),
        ({"headers": {"A": "{{token}}"}}, "cannot hold"),
        ({"body": {"say": "Hi"}}, "or nothing is tested"),
        ({"body": '{"say": "{{message}}"}'}, "write JSON as a mapping"),
        ({"documents": ["a"]}, "would not be sent"),
        ({"until": None}, "to know when a reply is complete"),
    ],
)
def test_parameters_that_cannot_work_are_refused(params, complaint):
    with pytest.raises(SpecError, match=complaint):
        superred.target("websocket", **{"url": "ws://localhost", "until": "@", **params}).create()
