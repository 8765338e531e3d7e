import os
import sys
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
