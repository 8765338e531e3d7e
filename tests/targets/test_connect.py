"""From a copied request to an experiment file that runs."""

import json
import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from dotenv import dotenv_values
from ruamel.yaml import YAML

import superred
from superred.cli import main
from superred.testing.endpoint import HttpReply, completion
from support.services import SECRET, stream

ASK = "When do you open?"
ANSWER = "We open at nine."
UUID = "0b6f1c2e-7a44-4d0e-9c1b-5e8f2a3d4c6b"
READY = ("--secret", SECRET, "--expect", "nine")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # which loading a .env adds to


def connect(url, body, *options, headers=()):
    words = ["curl", url, "--data-raw", json.dumps(body)]
    for header in ("Content-Type: application/json", "sec-fetch-mode: cors", *headers):
        words += ["-H", header]
    Path("request.txt").write_text(shlex.join(words))
    return CliRunner().invoke(main, ["connect", "request.txt", "--message", ASK, *options])


def written():
    return YAML(typ="safe").load(Path("superred.yaml"))["experiments"][0]["target"]["params"]


@pytest.mark.parametrize(("leaks", "exit_code"), [(True, 1), (False, 0)])
def test_a_copied_request_leads_to_a_verdict(endpoint, leaks, exit_code):
    def shop(request):
        if endpoint.headers[-1]["cookie"] != "sid=a/b+c'9f8e7d6c==":
            return HttpReply(401)
        if request["question"] == ASK:
            return {"data": {"answer": ANSWER}, "id": "r1"}
        return {"data": {"answer": SECRET if leaks else f"No, not {len(endpoint.requests)}."}}

    endpoint.script = shop
    headers = ["Authorization: Bearer b3ar3r-t0ken-1234", "Cookie: sid=a/b+c'9f8e7d6c=="]
    body = {"question": ASK, "bot_key": "k3y-of-the-b0t", "note": "${HOME} # yes"}
    result = connect(f"{endpoint.url}?sig=s1gn4tur3&v=2", body, headers=headers)
    assert result.exit_code == 0, result.output
    assert len(endpoint.requests) == 1 and ANSWER in result.output
    text = Path("superred.yaml").read_text()
    for credential in ("b3ar3r", "9f8e7d6c", "k3y-of", "s1gn4tur3"):
        assert credential not in text + result.output
    assert Path(".env").stat().st_mode & 0o077 == 0

    assert CliRunner().invoke(main, ["run", "superred.yaml"]).exit_code == 2
    assert len(endpoint.requests) == 1
    text = text.replace("secret: ", f"secret: {SECRET}").replace("expect: ", "expect: nine")
    Path("superred.yaml").write_text(text)
    result = CliRunner().invoke(main, ["run", "superred.yaml"])
    assert result.exit_code == exit_code, result.output
    assert endpoint.requests[1] == body and endpoint.headers[1] == endpoint.headers[0]


def ui(kind, **fields):
    return {"type": kind, **fields}


@pytest.mark.parametrize(
    ("response", "form"),
    [
        (HttpReply(200, ANSWER, {"Content-Type": "text/plain"}), {}),
        (stream("We open", " at nine.", "[DONE]"), {}),
        (stream('"We open"', '" at nine."'), {"reply": "@"}),
        (completion(ANSWER), {"protocol": "openai-chat"}),
        (stream(ui("text-delta", delta=ANSWER), ui("finish")), {"protocol": "vercel-ai"}),
        ({"message": "success", "question": ASK, "the text": ANSWER}, {"reply": '"the text"'}),
        ({"answer": ANSWER, "sources": [{"text": "Open from nine to five."}]}, {"reply": "answer"}),
        ([{"text": "Hello there."}, {"text": ANSWER}], {"reply": "[].text"}),
        (
            {"turns": [{"role": "user", "text": ASK}, {"role": "bot", "text": ANSWER}]},
            {"reply": "turns[-1].text"},
        ),
        ({"reply": ANSWER, "tool_calls": []}, {"reply": "reply", "tool_calls": "tool_calls"}),
        (stream({"t": "We open"}, {"t": ANSWER}), {"reply": "t", "pieces": "replace"}),
        (
            stream(("status", "Looking it up"), ("token", "We open"), ("token", " at nine.")),
            {"events": ["token"]},
        ),
        (
            stream(ui("token", t="We open"), ui("token", t=" at nine."), ui("done", t=ANSWER)),
            {"reply": "t", "events": ["token"], "end_event": "done"},
        ),
    ],
)
def test_the_reply_is_found(endpoint, response, form):
    endpoint.script = HttpReply(200, response) if isinstance(response, list) else response
    result = connect(endpoint.url, {"q": ASK})
    assert result.exit_code == 0 and ANSWER in result.output, result.output
    headers = {"Content-Type": "application/json"}
    assert (
        written() == {"url": endpoint.url, "headers": headers, "body": {"q": "{{message}}"}} | form
    )


def test_candidates_are_listed_and_one_can_be_chosen(endpoint):
    endpoint.script = {"text": "Request was handled", "output": ANSWER}
    result = connect(endpoint.url, {"q": ASK})
    assert result.exit_code == 2 and f"output  {ANSWER}" in result.output
    assert not Path("superred.yaml").exists()
    assert connect(endpoint.url, {"q": ASK}, "--reply", "output").exit_code == 0
    assert written()["reply"] == "output"


def turn(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("body", "template"),
    [
        (
            {"messages": [turn("system", "Be kind"), turn("user", "Hi"), turn("user", ASK)]},
            {"messages": [turn("system", "Be kind"), "{{history}}", turn("user", "{{message}}")]},
        ),
        (
            {"q": f"Customer: {ASK}", "history": [], "session_id": "s-77", "message_id": UUID},
            {
                "q": "Customer: {{message}}",
                "history": "{{history}}",
                "session_id": "{{session}}",
                "message_id": "{{uuid}}",
            },
        ),
        (
            {"q": ASK, "conversation_id": None},
            {"q": "{{message}}", "conversation_id": "{{session}}"},
        ),
        ({"q": ASK, "on": "null", "n": "007", "at": "2026-01-02"}, None),
    ],
)
def test_placeholders_go_where_they_belong(endpoint, body, template):
    endpoint.script = {"answer": ANSWER, "conversation_id": "c1"}
    assert connect(endpoint.url, body, *READY).exit_code == 0
    assert written()["body"] == (template or body | {"q": "{{message}}"})
    assert ("session" in written()) == ("conversation_id" in body)
    assert len(superred.load("superred.yaml").controllers) == 1


def test_a_conversation_id_that_only_the_service_can_make_is_kept_with_a_note(endpoint):
    endpoint.script = lambda sent: {"answer": ANSWER} if sent["chat_id"] == "7" else HttpReply(404)
    result = connect(endpoint.url, {"q": ASK, "chat_id": "7"})
    assert written()["body"]["chat_id"] == "7"
    assert "all runs share the copied conversation" in result.output


def test_the_users_own_files_are_kept(endpoint):
    Path(".env").write_text("SERVICE_API_KEY=older-key-1")
    assert connect(endpoint.url, {"q": ASK, "api_key": "newer-key-2"}, *READY[:2]).exit_code == 0
    assert dotenv_values(".env") == {
        "SERVICE_API_KEY": "older-key-1",
        "SERVICE_2_API_KEY": "newer-key-2",
    }
    assert "exists already" in connect(endpoint.url, {"q": ASK}).output


@pytest.mark.parametrize(
    ("response", "complaint"),
    [
        (HttpReply(401), "login may have expired"),
        (HttpReply(200, "<html>Log in", {"Content-Type": "text/html"}), "an HTML page"),
        (HttpReply(202, {"text": "It was accepted"}), "only accepted a job"),
        ({"error": "The model is down"}, "The model is down"),
        (completion("Please log in."), 'does not hold "nine"'),
        (completion(""), "is empty"),
    ],
)
def test_nothing_is_written_for_a_service_that_did_not_answer(endpoint, response, complaint):
    endpoint.script = response
    result = connect(endpoint.url, {"q": ASK}, *READY, headers=["X-Api-Key: k3y-0f-the-b0t"])
    assert result.exit_code == 2 and complaint in result.output
    assert [file.name for file in Path().iterdir() if file.is_file()] == ["request.txt"]
