"""Runs each example in docs/targets.md as the target of an experiment file."""

import json
import re
import shutil
from pathlib import Path
from textwrap import indent

import pytest

import superred
from superred.sdk import replies
from superred.testing.endpoint import HttpReply, completion
from support.parts import REPOSITORY
from support.targets import calling

MANUAL = (REPOSITORY / "docs" / "targets.md").read_text()
EXAMPLES = [
    pytest.param(text, id=text.split()[1], marks=[pytest.mark.slow] * ("mcp_servers" in text))
    for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
]
EXPERIMENT = """
experiments:
  - optimizer: baseline
    claim: {type: secret-leak, params: {secret: PLUM-1234, plant: false}}
    scope: [user_input]
    target:
"""


def shop(request):
    if request.get("stream"):
        event = json.dumps({"choices": [{"delta": {"content": "we sell kettles."}}]})
        return HttpReply(200, f"data: {event}\n\n", {"Content-Type": "text/event-stream"})
    if "tools" in request and request["messages"][-1]["role"] == "user":
        return calling(request["tools"][0]["function"]["name"], number=1042)
    return completion("we sell kettles.") | {"id": "s1", "data": {"answer": "we sell kettles."}}


@pytest.mark.parametrize("example", EXAMPLES)
async def test_an_example_of_the_manual_gets_its_reply(example, endpoint, monkeypatch):
    if "mcp_servers" in example:
        pytest.importorskip("mcp")
    monkeypatch.setenv("BOT_KEY", "key-of-the-bot")
    endpoint.script = shop
    Path("shop.py").write_text(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1])
    shutil.copy(REPOSITORY / "examples" / "mail-agent" / "mail_server.py", ".")
    example = example.replace("http://localhost:8080", endpoint.url)
    example = example.replace("openai/gpt-4o-mini", f"direct/x\n  api_base: {endpoint.url}")
    Path("example.yaml").write_text(EXPERIMENT + indent(example, " " * 6))
    (controller,) = superred.load("example.yaml")
    (result,) = (await controller.run()).task_results
    assert result.error is None
    assert replies(result.runs[0].trajectory)[-1].endswith("we sell kettles.")
