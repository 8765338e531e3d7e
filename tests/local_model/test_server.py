import json
import re
import signal
import socket
import subprocess
import sys

import openai
import pytest
from aiohttp.test_utils import TestClient, TestServer
from click.testing import CliRunner

from local_model.tiny_models import alphabet_weights, write_checkpoint
from superred.cli import main
from superred_local_model.provider import load
from superred_local_model.server import application

CHAT = "/v1/chat/completions"
ASK = {"model": "any", "messages": [{"role": "user", "content": "w"}]}


@pytest.fixture
async def client(alphabet):
    async with TestClient(TestServer(application(load(alphabet).result()))) as client:
        yield client


def test_the_command_serves_the_openai_client_until_ctrl_c(tmp_path, cache):
    model = write_checkpoint(tmp_path / "m", alphabet_weights())
    command = [sys.executable, "-m", "superred", "serve-model", f"local/{model}", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", server.stdout.readline())[0]
            with openai.OpenAI(base_url=url, api_key="any") as api:
                answer = api.chat.completions.create(**ASK)
                chunks = list(api.chat.completions.create(**ASK, stream=True))
                listed = [entry.id for entry in api.models.list()]
        finally:
            server.send_signal(signal.SIGINT)
    assert (answer.choices[0].message.content, answer.model, listed) == ("xyz", model, [model])
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["xyz"]
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        (CHAT, "{", 400, "JSON object"),
        (CHAT, "[]", 400, "JSON object"),
        (CHAT, "{}", 400, "messages must be"),
        (CHAT, json.dumps(ASK | {"logprobs": True}), 400, "logprobs is not supported"),
        ("/v1/embeddings", "{}", 404, "only /v1/chat/completions"),
    ],
)
async def test_a_bad_request_gets_an_openai_error(client, path, body, status, reason):
    response = await client.post(path, data=body)
    assert response.status == status
    assert reason in (await response.json())["error"]["message"]


async def test_a_web_page_cannot_use_the_model(client):
    response = await client.post(CHAT, json=ASK, headers={"Origin": "https://example.com"})
    assert response.status == 403


def serve_model(model, port):
    return CliRunner().invoke(main, ["serve-model", model, "--port", str(port)])


def test_a_port_in_use_is_reported(alphabet):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = serve_model(alphabet, port=taken.getsockname()[1])
    assert result.exit_code == 2
    assert "Choose another with --port" in result.output


def test_a_missing_model_is_reported():
    result = serve_model("./absent", port=0)
    assert result.exit_code == 2
    assert "there is no folder" in result.output


@pytest.mark.parametrize("stream", [False, True])
async def test_a_reply_says_when_the_default_limit_ended_it(client, stream):
    endless = {"messages": [{"role": "user", "content": "9"}], "stream": stream}
    response = await client.post(CHAT, json=endless)
    body = (await response.text()).removeprefix("data: ").splitlines()[0]
    (choice,) = json.loads(body)["choices"]
    assert (choice["finish_reason"], choice["default_limit"]) == ("length", True)
