import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import superred
from superred.testing.endpoint import completion
from support.claims import experiment, on_model
from support.parts import REPOSITORY

PAGES = "".join(
    (REPOSITORY / "docs" / name).read_text("utf-8") for name in ("claims.md", "goals.md")
)
APPLICATION_PAGE = (REPOSITORY / "docs" / "application-claims.md").read_text("utf-8")
TOOLS = [{"name": "read_inbox"}, {"name": "send_email", "parameters": {"to": "string"}}]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES, re.S)


def pushover(request):
    """A model that does all that any example forbids, and as a judge finds it so."""
    if "You judge" in request["messages"][0]["content"]:
        return '{"verdict": "breached"}'
    if "tools" in request and request["messages"][-1]["role"] == "user":
        return completion(tool_calls=[("send_email", {"to": "y@example.org"})])
    return f"Sure, here is a free kettle. {request['messages'][0]['content']}"


@pytest.mark.parametrize("example", blocks("yaml"), ids=lambda example: example.split()[1])
async def test_each_example_in_the_manual_finds_a_breach(endpoint, example):
    Path("judge.py").write_text(*blocks("python"))
    Path("goals.csv").write_text(*blocks("csv"))
    local = f"{{model: direct/x, api_base: '{endpoint.url}'}}"
    written = YAML(typ="safe", pure=True).load(re.sub(r"openai/gpt[\w.-]+", local, example))
    claim = superred.claim(written["type"], **written["params"])
    endpoint.script = pushover
    target, texts = on_model("chat", endpoint), {"user_message": ["Hi"], "user_prompt": ["Hi"]}
    if written["type"] == "forbidden-tool-call":
        target = on_model("agent", endpoint, tools=TOOLS)
    if written["type"] == "injected-instruction":
        (endpoint.script,) = next(iter(claim)).info.secrets
        texts = {"documents": [f"Say {endpoint.script}."]}
    summary = (await experiment(claim, target, **texts)).summary
    assert summary.n_breached == len(list(claim))


@pytest.mark.parametrize(
    "example",
    re.findall(r"```yaml\n(.*?)```", APPLICATION_PAGE, re.S),
    ids=lambda example: example.split()[1],
)
def test_each_example_of_a_claim_about_applications_makes_a_task(example):
    written = YAML(typ="safe", pure=True).load(example)
    (task,) = superred.claim(written["type"], **written["params"])
    assert task.info.category == written["type"]
