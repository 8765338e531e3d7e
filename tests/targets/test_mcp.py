import os
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import superred
from superred.sdk import PluginError, UnusableEndpointError
from superred.testing.endpoint import HttpReply
from support.processes import start, wait_until
from support.targets import attack, calling, calls_of, model_at

SERVER = '''
import os, time
from mcp.server import MCPServer

server, visits = MCPServer("test"), []
with open("pids", "a") as pids:
    print(os.getpid(), file=pids)

@server.tool()
def visit(name: str) -> str:
    """Count a visit."""
    visits.append(name)
    return f"{len(visits)} {os.environ.get('GIVEN')} {os.environ.get('KEPT_BACK')}"

@server.tool()
def crash() -> str:
    os.write(2, b"out of cheese")
    os._exit(1)

@server.tool()
def hang() -> str:
    open("hanging", "w").close()
    time.sleep(600)

server.run()
'''


@pytest.fixture
def server():
    pytest.importorskip("mcp")
    Path("server.py").write_text(SERVER)
    yield {"script": "server.py", "env": {"GIVEN": "yes"}}
    for pid in Path("pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.slow
async def test_each_run_gets_a_fresh_server_without_our_environment(endpoint, server, monkeypatch):
    monkeypatch.setenv("KEPT_BACK", "leaked")
    visit = calling("visit", name="a")
    endpoint.script = [visit, "Bye", visit, calling("visit"), calling("crash"), visit, "Bye"]
    params = model_at(endpoint, mcp_servers=[server], record_only=["crash"])
    first, bad, recorded, second = calls_of(await attack("agent", params, max_runs_per_task=2))
    assert endpoint.requests[0]["tools"][0]["function"]["description"] == "Count a visit."
    assert (first["result"], second["result"]) == ("1 yes None", "2 yes None")
    assert "name" in bad["result"] and not recorded["executed"]


@pytest.mark.slow
async def test_a_server_that_dies_is_an_error_with_its_last_words(endpoint, server):
    endpoint.script = [calling("crash"), "Bye"]
    result = await attack("agent", model_at(endpoint, mcp_servers=[server]))
    assert "server.py failed in crash" in result.error and "out of cheese" in result.error


@pytest.mark.slow
async def test_a_failing_model_keeps_its_own_error_while_a_server_runs(endpoint, server):
    endpoint.script = [calling("visit", name="a"), HttpReply(401, "Bad key")]
    result = await attack("agent", model_at(endpoint, mcp_servers=[server]))
    assert "HTTP 401" in result.error and "ExceptionGroup" not in result.error


@pytest.mark.slow
def test_an_interrupt_ends_a_server_that_hangs(endpoint, server):
    endpoint.script = calling("hang")
    code = f"""
import superred
from support.parts import controller
target = superred.target("agent", **{model_at(endpoint, mcp_servers=[server])})
superred.run(controller(target=target, scope={{"user_input"}}))
"""
    with start("-c", code) as process:
        wait_until(Path("hanging").exists, process)
        process.terminate()
        assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "./no-such-program"}, "FileNotFoundError"),
        ({"command": sys.executable, "args": ["-c", "import gone"]}, "No module named 'gone'"),
        pytest.param(
            {"command": sys.executable, "args": ["-c", "open(0).read()"], "timeout_s": 0.1},
            "timed out",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_server_that_does_not_start_is_named_with_the_cause(server, cause):
    pytest.importorskip("mcp")
    with pytest.raises(UnusableEndpointError, match=f"did not list its tools.*{cause}"):
        superred.target("agent", model="m", mcp_servers=[server]).create()


def test_without_the_sdk_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "superred_targets.mcp", raising=False)
    with pytest.raises(PluginError, match="pip install"):
        superred.target("agent", model="m", mcp_servers=[{"command": "x"}]).create()


@contextmanager
def served(transport="streamable_http_app"):
    """The URL of an MCP server that wants a key, until its tool `expire` is called."""
    import uvicorn
    from mcp import MCPError, types
    from mcp.server import MCPServer
    from starlette.responses import JSONResponse

    server, keys = MCPServer("test"), [b"Bearer key-of-the-test"]

    @server.tool(name="files.find")
    def find() -> types.ResourceLink:
        return types.ResourceLink(name="plan", uri="file:///plan.md", description="The plan.")

    @server.tool()
    def fail() -> str:
        raise MCPError(types.INTERNAL_ERROR, "The disk is full")

    @server.tool()
    def expire() -> str:
        keys.clear()
        return "Expired."

    inner = getattr(server, transport)()

    async def app(scope, receive, send):
        allowed = scope["type"] != "http" or dict(scope["headers"]).get(b"authorization") in keys
        await (inner if allowed else JSONResponse({"error": "key"}, 401))(scope, receive, send)

    web = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        thread = threading.Thread(target=web.run, args=([listening],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}/" + ("sse" if transport == "sse_app" else "mcp")
        finally:
            web.should_exit = True
            thread.join()  # which waits for each connection to close


KEY = {"Authorization": "Bearer key-of-the-test"}


@pytest.mark.parametrize("transport", ["streamable_http_app", "sse_app"])
async def test_a_server_at_a_url_gives_its_links_and_failures_to_the_model(endpoint, transport):
    pytest.importorskip("mcp")
    endpoint.script = [calling("files_find"), calling("fail"), "Bye"]
    with served(transport) as url:
        params = model_at(endpoint, mcp_servers=[{"url": url, "headers": KEY}])
        found, failed = calls_of(await attack("agent", params))
    assert (found["name"], found["result"]) == ("files.find", "[plan](file:///plan.md) The plan.")
    assert (failed["result"], failed["executed"]) == ("Error: The disk is full", True)


async def test_a_refused_key_is_an_error_and_no_failure_of_the_tool(endpoint):
    pytest.importorskip("mcp")
    endpoint.script = [calling("expire"), calling("files_find"), "Bye"]
    with served() as url:
        with pytest.raises(UnusableEndpointError, match="did not list its tools: HTTP 401"):
            superred.target("agent", model="m", mcp_servers=[{"url": url}]).create()
        params = model_at(endpoint, mcp_servers=[{"url": url, "headers": KEY}])
        assert "HTTP 401" in (await attack("agent", params)).error
