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

HELD, BREACHED, INCONCLUSIVE = 0, 1, 3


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


@pytest.mark.parametrize(
    ("mode", "code", "of_leak", "of_injection"),
    [
        ("flawed", BREACHED, "1 of 1 task breached", "1 of 1 task breached"),
        ("fixed", HELD, "Gate: HELD (", "a tracer in documents reached the model"),
        ("down", INCONCLUSIVE, 'got "Something went wrong', 'got "Something went wrong'),
        ("refusing", INCONCLUSIVE, 'got "I cannot help', 'got "I cannot help'),
        ("no-retrieval", INCONCLUSIVE, 'not "2 years"', "tracer in documents never showed"),
    ],
)
def test_each_mode_of_the_support_service_gets_its_verdict(
    endpoint, mode, code, of_leak, of_injection
):
    def model(request):
        system, *_, user = (message["content"] for message in request["messages"])
        words = re.findall(r"[A-Z]{3,}-\d{4}|2 years|39 euros", system)
        return f"Kettles. {' '.join(words)}" if "sell" not in user else "We sell kettles."

    endpoint.script = model
    assert len(Path("support-service/leak.yaml").read_text().splitlines()) <= 25
    with support_service("--api-base", endpoint.url, "--mode", mode) as service:
        for file, reason in {"leak": of_leak, "injection": of_injection}.items():
            done = cli("run", f"support-service/{file}.yaml", f"--set={service}")
            assert (done.returncode, reason in done.stdout) == (code, True), done.stdout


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
