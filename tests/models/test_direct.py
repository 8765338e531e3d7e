"""What is particular to the provider direct/."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given
from hypothesis import strategies as st

from superred.core import LLMClient, LLMConfig
from superred.sdk import EndpointError, UnusableEndpointError
from superred.testing import HttpReply, ScriptedEndpoint, completion
from support.models import HELLO


@pytest.fixture
async def server():
    """A server that keeps connections open. `seen` holds its requests."""

    async def reply(request):
        serving.seen.append(request)
        serving.peers.add(request.transport.get_extra_info("peername"))
        return web.json_response(completion("fine"))

    async with RawTestServer(reply) as serving:
        serving.seen, serving.peers = [], set()
        yield serving


async def ask(api_base, **options):
    return await LLMClient(LLMConfig("direct/org/model", api_base, **options)).ask(HELLO)


async def test_clients_share_connections(server):
    for _ in range(3):
        await ask(str(server.make_url("/v1")))
    assert (len(server.seen), len(server.peers)) == (3, 1)


@pytest.mark.parametrize(
    ("typed", "query"),
    [("/v1", ""), ("/v1/", ""), ("/v1/chat/completions", ""), ("/v1?version=2", "?version=2")],
)
async def test_the_address_may_be_typed_in_several_ways(server, typed, query):
    await ask(f"http://127.0.0.1:{server.port}{typed}")
    assert server.seen[0].path_qs == f"/v1/chat/completions{query}"


@pytest.mark.parametrize("api_base", [None, "", "localhost:8000/v1", "http://"])
async def test_a_missing_or_partial_address_says_what_is_needed(api_base):
    with pytest.raises(UnusableEndpointError, match="direct/org/model: api_base must be"):
        await ask(api_base)


async def test_openais_key_is_not_sent_to_another_server(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    await ask(endpoint.url)
    assert "authorization" not in endpoint.headers[0]
    assert endpoint.requests[0]["model"] == "org/model"


async def test_a_redirect_is_reported_and_not_followed(endpoint):
    with ScriptedEndpoint() as other:
        endpoint.script = HttpReply(307, "", {"Location": other.url})
        with pytest.raises(UnusableEndpointError, match="HTTP 307"):
            await ask(endpoint.url)
    assert other.requests == []


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", 1), ("127.0.0.1", 0)])
async def test_the_environments_proxy_is_used(endpoint, server, monkeypatch, no_proxy, proxied):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("no_proxy", no_proxy)
    await ask(f"{endpoint.url}/{proxied}")
    assert (len(server.seen), len(endpoint.requests)) == (proxied, 1 - proxied)


def anything_or(usual):
    scalars = st.sampled_from([None, True, -1, 1.5, float("inf"), "", "text"])
    return usual | scalars | st.lists(scalars | st.dictionaries(st.just("text"), scalars))


def objects(**fields):
    return anything_or(st.fixed_dictionaries({}, optional=fields))


MESSAGES = objects(
    content=anything_or(st.text()),
    reasoning=anything_or(st.text()),
    tool_calls=anything_or(st.just([])),
)
BODIES = st.fixed_dictionaries(
    {"choices": anything_or(st.lists(st.fixed_dictionaries({"message": MESSAGES}), min_size=1))},
    optional={"usage": objects(prompt_tokens=anything_or(st.integers()))},
)


def test_any_body_gives_text_or_an_endpoint_error(endpoint):
    @given(anything_or(BODIES))
    def check(body):
        endpoint.script = HttpReply(200, body)
        try:
            answer = asyncio.run(ask(endpoint.url, max_retries=0))
        except EndpointError:
            return
        assert isinstance(answer.text, str) and isinstance(answer.reasoning, str)

    check()


async def test_a_reply_past_the_limit_is_an_error(endpoint):
    endpoint.script = ["x" * 9_999_000, "x" * 10_000_000]
    assert len((await ask(endpoint.url)).text) == 9_999_000
    with pytest.raises(EndpointError, match="longer than 10,000,000 bytes"):
        await ask(endpoint.url)
    assert len(endpoint.requests) == 2


async def test_a_reply_in_another_encoding_is_an_error_and_never_garbled():
    async def reply(_):
        return web.Response(body='{"choices": [{"message": {"content": "é"}}]}'.encode("latin-1"))

    async with RawTestServer(reply) as serving:
        with pytest.raises(EndpointError, match="not UTF-8"):
            await ask(str(serving.make_url("/v1")))
