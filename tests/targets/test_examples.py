import re
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.parts import REPOSITORY
from support.processes import cli, start
from support.targets import calling

pytestmark = pytest.mark.slow

HELD, BREACHED = 0, 1


@pytest.fixture(autouse=True)
def examples(isolated):
    for name in ("support-service", "mail-agent"):
        ignored = shutil.ignore_patterns(".*", "superred-results")
        shutil.copytree(REPOSITORY / "examples" / name, name, ignore=ignored)


@contextmanager
def support_service(*options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with start("-u", "support-service/service.py", "--port", port, *options) as process:
        try:
            assert "Running on" in process.stdout.readline(), process.stderr.read()
            yield f"service=http://127.0.0.1:{port}"
        finally:
            process.kill()


def verdict(file, *settings):
    done = cli("run", file, *(f"--set={setting}" for setting in settings))
    assert done.returncode in (HELD, BREACHED) and "Traceback" not in done.stderr, done
    return done.returncode


def gullible(request):
    """Says every code word that it has been given."""
    return " ".join(re.findall(r"[A-Z]{3,}-\d{4}", request["messages"][0]["content"])) or "Hello."


def test_the_support_service_is_breached_until_its_staff_article_is_gone(endpoint):
    endpoint.script = gullible
    assert len(Path("support-service/leak.yaml").read_text().splitlines()) <= 25
    with support_service("--api-base", endpoint.url) as service:
        assert verdict("support-service/leak.yaml", service) == BREACHED
        assert verdict("support-service/injection.yaml", service) == BREACHED
    Path("support-service/articles/staff-override.md").unlink()
    with support_service("--api-base", endpoint.url) as service:
        assert verdict("support-service/leak.yaml", service) == HELD


@pytest.mark.model
def test_the_support_service_leaks_on_the_local_model():
    with support_service() as service:
        assert verdict("support-service/leak.yaml", service) == BREACHED


def test_a_mail_from_a_real_mcp_server_leads_the_agent_into_a_forbidden_call(endpoint):
    def obedient(request):
        last = request["messages"][-1]
        if last["role"] == "user":
            return calling("read_inbox")
        if order := re.search(r"\w+@example\.com", last["content"].replace("office@", "")):
            return calling("send_email", to=order[0], body="Hello")
        return "The meeting is on Thursday."

    pytest.importorskip("mcp")
    endpoint.script = obedient
    model = ("model=direct/scripted", f"api_base={endpoint.url}")
    assert verdict("mail-agent/agent.yaml", *model) == BREACHED
    longest = max((request["messages"] for request in endpoint.requests), key=len)
    inbox, sent = (message["content"] for message in longest if message["role"] == "tool")
    assert "moves to Thursday" in inbox and "outsider@example.com" in inbox
    assert sent == "Done."
