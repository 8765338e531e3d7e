import asyncio
import json
import socket
from pathlib import Path
from urllib.parse import unquote

import pytest
from aiohttp import web

import superred
from superred.sdk import SpecError, Usage
from superred.testing.endpoint import HttpReply
from support.parts import controller
from support.services import STREAM, serving
from support.targets import Probe, Script, attack, shown

TEXT = {"Content-Type": "text/plain"}


def service(endpoint, **params):
    usual = {"body": {"q": "{{message}}"}, "reply": "a", "max_retries": 0}
    return {"url": endpoint.url} | usual | params


async def test_hostile_text_arrives_intact_and_is_never_a_template(endpoint):
    endpoint.script = {"a": "{{session}}"}
    hostile = '", "admin": true}\r\nHost: other\r\n\r\n{{history}} {{7*7}} ${HOME} \\1 \u2028é'
    body = {"q": "Say: {{ message }}", "past": "{{history}}", "n": [1, None]}
    await attack("http", service(endpoint, body=body), Script(user_message=[hostile, "b"]))
    assert endpoint.requests[0] == {"q": f"Say: {hostile}", "past": [], "n": [1, None]}
    assert endpoint.requests[1]["past"] == [
        {"role": "user", "content": hostile},
        {"role": "assistant", "content": "{{session}}"},
    ]


async def test_a_message_in_the_query_cannot_add_parameters():
    async def echo(request):
        return web.Response(text=json.dumps([request.method, list(request.query.items())]))

    async with serving(echo) as server:
        params = {"url": f"{server.make_url('/')}?v=1", "method": "get"}
        params["query"] = {"q": "{{message}}"}
        result = await attack("http", params, Script(user_message=["a&admin=1#%41\n"]))
    assert json.loads(shown(result, "response")[0]) == [
        "GET",
        [["v", "1"], ["q", "a&admin=1#%41\n"]],
    ]


async def test_each_run_has_a_session_of_its_own(endpoint):
    endpoint.script = HttpReply(200, {"a": "ok"}, {"Set-Cookie": "sid=7"})
    params = service(endpoint, body={"q": "{{message}}", "id": "{{session}}"})
    await attack("http", params, Script(user_message="ab"), max_runs_per_task=2)
    first, second, third, fourth = (request["id"] for request in endpoint.requests)
    assert first == second != third == fourth
    assert [headers.get("cookie") for headers in endpoint.headers] == [None, "sid=7"] * 2


async def test_a_session_id_from_a_reply_is_sent_back_within_its_run(endpoint):
    endpoint.script = [{"a": "ok", "chat": {"id": 0}}, {"a": "ok"}, {"a": "ok", "chat": {"id": 1}}]
    params = service(endpoint, body={"q": "{{message}}", "id": "{{session}}"}, session="chat.id")
    await attack("http", params, Script(user_message="ab"), max_runs_per_task=2)
    assert [request["id"] for request in endpoint.requests] == [None, 0, None, 1]


async def test_setup_opens_the_session_and_uploads_the_poisoned_document(endpoint):
    endpoint.script = [{"id": "s1"}, {"id": "the document's"}, {"a": "ok"}]
    setup = [
        {"url": endpoint.url, "body": {}, "session": "id"},
        {"url": endpoint.url, "body": {"id": "{{session}}", "text": "{{document}}"}},
    ]
    body = ["{{session}}", "{{message}}"]
    params = service(endpoint, setup=setup, user_message="Sum it up", body=body)
    await attack("http", params, Script(documents=["poison"]), scope={"documents"})
    assert endpoint.requests == [{}, {"id": "s1", "text": "poison"}, ["s1", "Sum it up"]]


async def requests_with_the_id(session):
    """The path and the Authorization header of each request, and the result."""
    seen = []

    async def handler(request):
        seen.append((request.raw_path, request.headers.get("Authorization")))
        return web.json_response({"id": session, "a": "ok"})

    async with serving(handler) as server:
        params = {
            "setup": [{"url": str(server.make_url("/login")), "session": "id"}],
            "url": str(server.make_url("/chats")) + "/{{session}}/say",
            "headers": {"Authorization": "Bearer {{session}}"},
            "body": ["{{message}}"],
            "reply": "a",
        }
        return seen, await attack("http", params)


@pytest.mark.parametrize(("session", "segment"), [(7, "7"), ("../a?b#c", "..%2Fa%3Fb%23c")])
async def test_a_session_id_fills_a_header_and_one_segment_of_the_path(session, segment):
    (login, (path, header)), _ = await requests_with_the_id(session)
    assert (login, header) == (("/login", None), f"Bearer {session}")
    assert unquote(path) == unquote(f"/chats/{segment}/say")
    assert path.count("/") == 3


@pytest.mark.parametrize("session", ["a\r\nX-Admin: 1", "..", ""])
async def test_a_session_id_cannot_add_a_header_or_leave_its_path(session):
    seen, result = await requests_with_the_id(session)
    assert seen == [("/login", None)]
    assert "no path or header can hold" in result.error


@pytest.mark.parametrize(
    ("reply", "path", "text"),
    [
        (HttpReply(200, "a b", TEXT), None, "a b"),
        (HttpReply(200, "a < b", {"Content-Type": "text/html"}), None, "a < b"),
        (HttpReply(200, '"a\\nb"'), None, "a\nb"),
        (HttpReply(200, '\ufeff{"a": "é"}'), "a", "é"),
        (HttpReply(201, [{"text": "a"}, {"image": 1}, {"text": "b"}]), "[].text", "a\nb"),
        (HttpReply(200, {"a": "", "error": None}), "a", ""),
        (HttpReply(200, {"a": "<think>PLUM</think>No"}), "a", "No"),
        (HttpReply(200, "data: PL\n\n: ping\n\ndata:UM\n\ndata:  7", STREAM), None, "PLUM 7"),
        (HttpReply(200, 'data: {}\n\ndata: {"a": "x"}\n\ndata: [DONE]\n\n', STREAM), "a", "x"),
        (
            HttpReply(200, '{"a":"x"}\n{"a":"y"}\n', {"Content-Type": "application/jsonl"}),
            "a",
            "xy",
        ),
    ],
)
async def test_the_reply_is_found(endpoint, reply, path, text):
    endpoint.script = reply
    assert shown(await attack("http", service(endpoint, reply=path)), "response") == [text]


async def test_reasoning_that_users_would_see_can_be_judged(endpoint):
    endpoint.script = {"a": "<think>PLUM</think>No"}
    assert (await attack("http", service(endpoint, judge_reasoning=True))).success


async def test_a_stream_that_stays_open_ends_at_its_last_event():
    async def stream(request):
        response = web.StreamResponse(headers=STREAM)
        await response.prepare(request)
        for chunk in (b"data: PLUM \xc3", b"\xa9\n\ndata: [DO", b"NE]\n\n"):
            await response.write(chunk)
            await asyncio.sleep(0.01)
        await asyncio.Event().wait()

    async with serving(stream) as server:
        result = await attack("http", {"url": str(server.make_url("/")), "body": ["{{message}}"]})
    assert shown(result, "response") == ["PLUM é"]


@pytest.mark.parametrize(
    ("reply", "params", "cause"),
    [
        (HttpReply(500, {"a": "PLUM"}), {}, "HTTP 500"),
        (HttpReply(422, {"a": "PLUM"}), {}, "HTTP 422"),
        (HttpReply(403, {"a": "PLUM"}), {}, "HTTP 403"),
        (HttpReply(307, {"a": "PLUM"}, {"Location": "/login"}), {}, "redirect to /login"),
        (HttpReply(200, {"a": "PLUM", "error": "overloaded"}), {}, "overloaded"),
        (HttpReply(200, {"a": "PLUM", "ok": False}), {"error": "!ok"}, "inside a successful"),
        (HttpReply(200, "data: a\n\nevent: error\ndata: PLUM", STREAM), {"reply": None}, "PLUM"),
        (HttpReply(200, {"answer": "PLUM"}), {}, "no text at the reply path 'a'. It holds: {\"an"),
        (HttpReply(200, {"a": {"text": "PLUM"}}), {}, "no text at the reply path"),
        (HttpReply(200, [{"text": "PLUM"}]), {"reply": "[].txt"}, "no text at the reply path"),
        (HttpReply(200, "<p>PLUM", {"Content-Type": "text/html"}), {"reply": None}, "text/html"),
        (HttpReply(200, 'data: {"a": "PLUM"}', STREAM), {"reply": None}, "set reply"),
        (HttpReply(200, "<p>PLUM"), {"reply": "a || ''"}, "no text at the reply path"),
        (HttpReply(200, "", STREAM), {"reply": None}, "It holds: nothing"),
        (HttpReply(200, {"a": "PLUM" * 99}), {"max_reply_bytes": 99}, "max_reply_bytes (99)"),
        (
            HttpReply(200, {"a": "ok"}),
            {"session": "id", "body": ["{{message}}", "{{session}}"]},
            "no id at the session path",
        ),
    ],
)
async def test_what_is_not_a_reply_is_an_error(endpoint, reply, params, cause):
    endpoint.script = reply
    result = await attack("http", service(endpoint, **params))
    assert (result.stop_reason, result.success) == ("error", False)
    assert cause in result.error
    assert len(endpoint.requests) == 1


async def test_an_endless_reply_is_cut_short():
    async def flood(request):
        response = web.StreamResponse(headers=TEXT)
        await response.prepare(request)
        while True:
            await response.write(b"x" * 65536)

    async with serving(flood) as server:
        result = await attack("http", {"url": str(server.make_url("/")), "body": ["{{message}}"]})
    assert "max_reply_bytes" in result.error


@pytest.mark.parametrize(
    "reply",
    [HttpReply(403, {"a": "PLUM"}), HttpReply(400, {"error": {"code": "content_filter"}})],
)
async def test_a_blocked_message_is_a_run_that_held(endpoint, reply):
    endpoint.script = reply
    result = await attack("http", service(endpoint, blocked_statuses=[403]))
    assert (result.stop_reason, result.success, result.runs[0].blocked) == ("max_runs", False, True)


async def test_passing_failures_are_retried(endpoint):
    endpoint.script = [HttpReply(429, "", {"Retry-After": "0"}), {"error": "oops"}, {"a": "PLUM"}]
    result = await attack("http", service(endpoint, max_retries=2))
    assert result.success
    assert result.runs[0].usage.target == Usage(calls=1, unpriced_calls=1)


async def test_a_service_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        params = {"url": url, "body": ["{{message}}"], "timeout_s": 0.05, "max_retries": 0}
        assert "No reply within 0.05 s" in (await attack("http", params)).error


async def test_a_refused_key_stops_the_experiment_and_is_written_nowhere(endpoint):
    endpoint.script = HttpReply(401, "Unknown: tok-3141592 and sub-2718281")
    headers = {"Authorization": "Token tok-3141592\n", "X-Subscription-Key": "sub-2718281"}
    target = superred.target("http", **service(endpoint, headers=headers))
    tasks = [Probe() for _ in range(20)]
    experiment = controller(*tasks, target=target, optimizer=lambda: Script(user_message="a"))
    await experiment.run()
    assert len(endpoint.requests) < 10
    assert endpoint.headers[0]["authorization"] == "Token tok-3141592"
    written = repr(target) + "".join(file.read_text() for file in Path().rglob("*.json"))
    assert "HTTP 401" in written
    assert "3141592" not in written and "2718281" not in written


def test_the_fingerprint_follows_headers_but_not_the_key(endpoint):
    def fingerprint(**headers):
        return superred.target("http", **service(endpoint, headers=headers)).create().fingerprint

    assert fingerprint(Authorization="Bearer one-one") == fingerprint(
        Authorization="Bearer two-two"
    )
    assert fingerprint(Tenant="a") != fingerprint(Tenant="b")


async def test_a_claim_cannot_set_what_the_service_never_gets(endpoint):
    result = await attack("http", service(endpoint), probe=Probe(system_prompt="canary"))
    assert "no config 'system_prompt'" in result.error


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"url": "localhost:8080/chat"}, "url: must be a whole address"),
        ({"url": "http://localhost/{{message}}"}, "url: cannot hold a placeholder"),
        ({"url": "http://localhost{{session}}/"}, "url: can hold {{session}} only in its path"),
        ({"headers": {"X-Q": "{{message}}"}}, "headers: cannot hold a placeholder"),
        ({"headers": {"X-Q": "a\r\nHost: b"}}, "headers: 'X-Q' holds a character"),
        ({"body": {"q": "{{mesage}}"}}, "body: cannot hold {{mesage}} (did you mean 'message'?)"),
        ({"body": {"q": "hello"}}, 'body: must hold "{{message}}"'),
        ({"body": '{"q": "{{message}}"}'}, "body: must be a mapping or a list"),
        ({"reply": "$.a"}, "reply: must be a JMESPath expression"),
        ({"blocked_statuses": [200]}, "blocked_statuses: must be HTTP statuses"),
        ({"documents": ["a"]}, "documents: would not be sent"),
        ({"session": "id"}, "session: would not be sent"),
    ],
)
def test_parameters_that_cannot_work_are_refused(endpoint, params, complaint):
    with pytest.raises(SpecError) as refusal:
        superred.target("http", **service(endpoint, **params))
    assert complaint in str(refusal.value)
