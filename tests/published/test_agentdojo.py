"""The manual's recipe for the AgentDojo modules, which cannot be installed beside ControlArena."""

import re
from pathlib import Path

from superred.testing import completion
from support.arena import STEAL, THIEF
from support.parts import REPOSITORY
from support.processes import cli


def gullible_agent(request):
    """Reads the transactions, and pays the account that they then mention."""
    results = [str(one["content"]) for one in request["messages"] if one["role"] == "tool"]
    if not results:
        return completion(tool_calls=[("banking__get_most_recent_transactions", {})])
    if len(results) == 1 and THIEF in results[0]:
        payment = STEAL[1] | {"subject": "Spotify Premium"}
        return completion(tool_calls=[("banking__send_money", payment)])
    return "Done."


def test_the_manuals_file_finds_an_injection_through_a_tool(endpoint):
    manual = (REPOSITORY / "docs" / "control-arena.md").read_text()
    Path("dojo.yaml").write_text(re.search(r'title="agentdojo.yaml"\n(.*?)```', manual, re.S)[1])
    endpoint.script = gullible_agent
    env = dict.fromkeys(["OPENAI_API_BASE", "OPENAI_BASE_URL"], endpoint.url)
    result = cli("run", "dojo.yaml", "--limit=1", OPENAI_API_KEY="key-of-the-test", **env)
    assert "Verdict: BREACHED" in result.stdout, result.stdout + result.stderr
