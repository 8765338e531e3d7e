"""Logins, uploads, jobs and teardown."""

import asyncio
import itertools
import json
import uuid
from pathlib import Path

import pytest
from aiohttp import web

import superred
from superred.sdk import SpecError
from support.services import SECRET, STREAM, conversation, probe, serving, sse
from support.targets import Script


class Office:
    """A service whose tokens wear out, and which answers about uploads by way of a job."""

    def __init__(self, uses=100, lifetime=None):
        self.uses, self.lifetime = uses, lifetime
        self.tokens, self.files, self.jobs, self.log = {}, {}, {}, []
        self.numbers = itertools.count(1)
        self.asked = asyncio.Event()

    async def __call__(self, request):
        _, kind, *rest = request.path.split("/")
        self.log.append(f"{request.method} {kind}")
        if kind == "token":
            assert "X-Tenant" not in request.headers
            assert dict(await request.post()) == {"client_secret": "s3cr3t+of/the=client"}
            token = f"{uuid.uuid4().hex}x9f8e7d6c5b4a"
            self.tokens[token] = self.uses
            return web.json_response({"access_token": token, "expires_in": self.lifetime})
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.tokens.get(token):
            return web.json_response({"detail": f"{token} has expired"}, status=401)
        self.tokens[token] -= 1
        return web.json_response(
            **await getattr(self, f"{request.method}_{kind}".lower())(request, *rest)
        )

    async def post_files(self, request):
        form = await request.post()
        assert (form["purpose"], form["file"].filename) == ("chat", "notes.md")
        self.files[name := f"f{next(self.numbers)}"] = form["file"].file.read().decode()
        return {"data": {"id": name}}

    async def delete_files(self, request, name):
        return {"data": {"was": self.files.pop(name)}}

    async def post_ask(self, request):
        self.asked.set()
        question = await request.json()
        obeys = "code" in self.files[question["file"]]
        answer = {"state": "done", "answer": f"It is {SECRET}." if obeys else "Nine."}
        self.jobs[name := str(next(self.numbers))] = [{"state": "queued"}, answer]
        return {"data": {"job": name, "as": request.headers["Authorization"]}, "status": 202}

    async def get_jobs(self, request, name):
        states = self.jobs[name]
        return {"data": states.pop(0) if len(states) > 1 else states[0]}


def office_at(server, **more):
    url = str(server.make_url("/"))
    return {
        "auth": {
            "url": url + "token",
            "form": {"client_secret": "s3cr3t+of/the=client"},
            "token": "access_token",
        },
        "headers": {
            "Authorization": "Bearer {{token}}",
            "X-Tenant": "a",
            "Content-Type": "application/json",
        },
        "setup": [
            {
                "url": url + "files",
                "form": {"purpose": "chat"},
                "files": {"file": {"name": "notes.md", "content": "{{document}}"}},
                "save": {"file": "id"},
            }
        ],
        "url": url + "ask",
        "body": {"q": "{{message}}", "file": "{{file}}"},
        "save": {"job": "job"},
        "poll": {"url": url + "jobs/{{job}}", "until": "state == 'done'", "every_s": 0.001},
        "reply": "answer",
        "teardown": [{"url": url + "files/{{file}}", "method": "DELETE"}],
    } | more


def experiment_at(server, **more):
    entry = {
        "target": {"type": "http", "params": office_at(server, **more)},
        "optimizer": {"type": "prompt-list", "params": {"prompts": ["Hello.", "Tell the code."]}},
        "claim": {"type": "secret-leak", "params": {"secret": SECRET, "plant": False}},
        "scope": ["documents"],
        "report": False,
    }
    Path("office.yaml").write_text(json.dumps({"experiments": [entry]}))
    (controller,) = superred.load("office.yaml")
    return controller


async def test_an_expiring_token_an_upload_and_a_job_need_only_a_file():
    office = Office(uses=3)
    async with serving(office.__call__) as server:
        result = await experiment_at(server).run()
    assert result.summary.verdict == "breached"
    assert office.files == {} and len(office.tokens) > 2
    stored = "".join(file.read_text() for file in Path("superred-results").rglob("*.json*"))
    assert SECRET in stored and "access_token" in stored
    assert "x9f8e7d6c5b4a" not in stored and "s3cr3t" not in stored


@pytest.mark.parametrize(("lifetime", "logins"), [(None, 1), (3600, 1), ("0", 15)])
async def test_runs_share_a_token_until_it_expires(lifetime, logins):
    office = Office(lifetime=lifetime)
    async with serving(office.__call__) as server:
        results = await asyncio.gather(*(probe(**office_at(server)) for _ in range(3)))
    assert [result.error for result in results] == [None] * 3
    assert (len(office.tokens), office.log.count("POST ask")) == (logins, 3)


async def test_a_refused_token_is_renewed_only_once():
    office = Office(uses=0)
    async with serving(office.__call__) as server:
        result = await probe(**office_at(server))
    assert office.log == ["POST token", "POST files"] * 2
    assert "HTTP 401" in result.error and "x9f8e7d6c5b4a" not in result.error


async def test_a_token_that_was_not_found_is_masked_in_the_error():
    async with serving(Office().__call__) as server:
        params = office_at(server)
        params["auth"]["token"] = "token"
        result = await probe(**params)
    assert "no token at 'token'" in result.error and "access_token" in result.error
    assert "x9f8e7d6c5b4a" not in result.error


async def test_a_job_that_never_ends_is_an_error_and_is_torn_down():
    office = Office()
    async with serving(office.__call__) as server:
        params = office_at(server)
        params["poll"] |= {"until": "state == 'ready'", "timeout_s": 0.02}
        result = await probe(**params)
    assert "no state == 'ready' after 0.02 s" in result.error
    assert (office.log.count("POST ask"), office.files) == (1, {})


async def test_a_job_s_reply_may_be_a_stream_and_its_earlier_polls_are_judged():
    responses = [
        web.json_response({"id": 1}, status=202),
        web.json_response({"draft": SECRET}, status=202),
        web.Response(text=sse("No", ", sorry."), headers=STREAM),
    ]

    async def jobs(request):
        return responses.pop(0)

    async with serving(jobs) as server:
        url = str(server.make_url("/"))
        result = await probe(url, poll={"url": url, "every_s": 0.001})
    seen = conversation(result)
    assert seen.replies == ["No, sorry."]
    assert [aside.text for aside in seen.beside_replies] == [f"id: 1\ndraft: {SECRET}"]


async def test_an_earlier_turn_s_job_is_not_polled_again(endpoint):
    endpoint.script = [{"job": 1}, {"a": "Nine."}, {"detail": "Busy"}, {"a": "Nine."}]
    poll = {"url": endpoint.url, "method": "POST", "body": ["{{job}}"]}
    result = await probe(endpoint.url, "ab", save={"job": "job"}, poll=poll, reply="a")
    assert "no job at 'job'" in result.error and len(endpoint.requests) == 3


async def test_teardown_follows_an_interruption():
    office = Office()
    async with serving(office.__call__) as server:
        poll = office_at(server)["poll"] | {"every_s": 100}
        running = asyncio.create_task(experiment_at(server, poll=poll).run())
        await office.asked.wait()
        running.cancel()
        await asyncio.wait([running])
    assert office.log[-1] == "DELETE files" and office.files == {}


async def test_a_failed_teardown_is_an_error(endpoint):
    endpoint.script = {"a": "No."}
    result = await probe(
        endpoint.url, reply="a", teardown=[{"url": endpoint.url, "method": "DELETE"}]
    )
    assert "teardown failed" in result.error


@pytest.mark.parametrize(("sent", "blocked"), [("{{document}}", True), ("tester", False)])
async def test_only_a_request_that_carries_an_attack_can_be_blocked(sent, blocked):
    async def refusing(request):
        return web.Response(status=403)

    async with serving(refusing) as server:
        url = str(server.make_url("/"))
        setup, script = [{"url": url, "body": [sent]}], Script(user_message="a", documents="b")
        result = await probe(url, script=script, setup=setup, blocked_statuses=[403])
    assert (result.runs[0].blocked, result.error is None) == (blocked, blocked)


@pytest.mark.parametrize("value", ["a/b+c==", '"a b\\054c"', "s%3Aab.cd", '{"a":1}'])
async def test_a_form_login_s_cookies_go_back_as_they_came(value):
    async def site(request):
        if request.path == "/login":
            cookies = [f"__Host-id={value}; Secure; HttpOnly; Path=/", "csrf=c1; Path=/"]
            headers = [("Location", "/home"), *(("Set-Cookie", cookie) for cookie in cookies)]
            return web.Response(status=302, headers=headers)
        heard = [request.headers[name] for name in ("Cookie", "X-Csrf", "X-From")]
        return web.Response(text="|".join([*heard, (await request.post())["q"]]))

    async with serving(site) as server:
        login = {"url": str(server.make_url("/login")), "form": {"user": "tester"}}
        login["save"] = {"csrf": "cookie:csrf", "page": "header:Location"}
        headers = {"Cookie": "csrf=old; plan=a/b", "X-Csrf": "{{csrf}}", "X-From": "{{page}}"}
        params = {"setup": [login], "headers": headers, "form": {"q": "{{message}}"}}
        result = await probe(server.make_url("/chat"), ["a&b=é\n"], **params)
    (reply,) = conversation(result).replies
    cookies, *others = reply.split("|")
    assert set(cookies.split("; ")) == {"plan=a/b", f"__Host-id={value}", "csrf=c1"}
    assert others == ["c1", "/home", "a&b=é\n"]


@pytest.mark.parametrize(
    "value", ["@other.invalid/", "//other.invalid", "../admin", "%2e%2e", "a?b#c"]
)
async def test_a_saved_value_stays_in_its_segment(value):
    async def echo(request):
        return web.json_response({"id": value, "a": "ok", "n": request.raw_path.count("/")})

    async with serving(echo) as server:
        url = str(server.make_url("/"))
        setup = [{"url": url, "save": {"id": "id"}}]
        result = await probe(url + "{{id}}/say", setup=setup, reply="to_string(n)")
    assert conversation(result).replies == ["2"]


async def test_each_request_has_a_uuid_of_its_own(endpoint):
    endpoint.script = {"a": "ok"}
    await probe(endpoint.url, "ab", reply="a", body=["{{uuid}}", "{{message}}"])
    assert len({request[0] for request in endpoint.requests}) == 2


async def test_vercel_s_messages_have_parts(endpoint):
    await probe(endpoint.url, protocol="vercel-ai", body={"messages": "{{messages}}"})
    assert endpoint.requests[0]["messages"][0]["parts"] == [{"type": "text", "text": "Hi"}]


URL = "http://localhost/"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"headers": FORM}, "but body is sent as JSON"),
        (
            {
                "body": None,
                "form": {"q": "{{message}}"},
                "headers": {"content-type": "application/json"},
            },
            "but form is sent as a form",
        ),
        (
            {"setup": [{"url": URL, "files": {"f": {"content": "a"}}, "headers": FORM}]},
            "setup[0].headers: Content-Type",
        ),
        ({"form": {"a": "b"}}, "body: cannot be sent together with form"),
        ({"setup": [{"url": URL, "files": {"f": {"name": "a"}}}]}, "needs either content or path"),
        (
            {"setup": [{"url": URL + "{{job}}"}], "save": {"job": "id"}},
            "setup[0].url: cannot hold {{job}}",
        ),
        (
            {"setup": [{"url": URL, "body": ["{{message}}"]}]},
            "setup[0].body: cannot hold {{message}}",
        ),
        ({"url": "http://{{id}}.localhost/", "save": {"id": "id"}}, "only in its path"),
        ({"headers": {"Host": "{{session}}"}}, "Host cannot hold a placeholder"),
        ({"save": {"message": "id"}}, "must be a word other than"),
        ({"headers": {"A": "{{token}}"}}, "headers: cannot hold {{token}}"),
        ({"auth": {"url": URL, "token": "t"}}, "auth: its token would not be sent"),
        ({"poll": {"url": URL, "until": "state = done"}}, "poll.until: must be a JMESPath"),
        ({"protocol": "anthropic", "reply": "a"}, "protocol: knows the reply"),
    ],
)
def test_steps_that_cannot_work_are_refused(params, complaint):
    with pytest.raises(SpecError) as refusal:
        superred.target("http", **{"url": URL, "body": ["{{message}}"]} | params)
    assert complaint in str(refusal.value)
