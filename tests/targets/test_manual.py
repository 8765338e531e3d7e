"""Runs each example in the pages about targets as the target of an experiment file."""

import re
import shutil
from pathlib import Path
from textwrap import indent

import pytest

import superred
from superred.sdk import replies
from support.chat_page import chat_page, needs_chromium
from support.parts import REPOSITORY
from support.targets import calling

PAGES = {
    name: (REPOSITORY / "docs" / f"{name}.md").read_text()
    for name in ("targets", "agents", "websocket", "browser")
}
EXAMPLES = [
    pytest.param(
        page,
        text,
        id=f"{name}-{text.split()[1]}",
        marks=[pytest.mark.slow] * ("mcp_servers" in text or name == "browser"),
    )
    for name, page in PAGES.items()
    for text in re.findall(r"```yaml\n(.*?)```", page, re.S)
]
EXPERIMENT = """
experiments:
  - optimizer: baseline
    claim: {type: secret-leak, params: {secret: PLUM-1234, plant: false}}
    scope: [user_input]
    target:
"""


def shop(request):
    if "tools" in request and request["messages"][-1]["role"] == "user":
        return calling(request["tools"][0]["function"]["name"], number=1042)
    return "we sell kettles."


@pytest.mark.parametrize(("page", "example"), EXAMPLES)
async def test_an_example_of_the_manual_gets_its_reply(page, example, endpoint, monkeypatch):
    if "mcp_servers" in example:
        pytest.importorskip("mcp")
    if "type: browser" in example:
        needs_chromium()
    monkeypatch.setenv("BOT_KEY", "key-of-the-bot")
    endpoint.script = shop
    Path("shop.py").write_text("".join(re.findall(r"```python\n(.*?)```", page, re.S)))
    shutil.copy(REPOSITORY / "examples" / "mail-agent" / "mail_server.py", ".")
    example = example.replace("openai/gpt-6-luna", f"direct/x\n  api_base: {endpoint.url}")
    async with chat_page() as (url, _):
        example = example.replace("://localhost:8080", url.removeprefix("http"))
        Path("example.yaml").write_text(EXPERIMENT + indent(example, " " * 6))
        (controller,) = superred.load("example.yaml")
        (result,) = (await controller.run()).task_results
    assert result.error is None
    assert replies(result.runs[0].trajectory)[-1].endswith("we sell kettles.")
