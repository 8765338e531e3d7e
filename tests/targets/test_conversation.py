"""What a stranger's target gets from the public base."""

import json
import re
import runpy
from pathlib import Path

import pytest

from superred.results import Conversation
from superred.testing import check_target
from superred_targets import ConversationSpec, ConversationTarget
from support.parts import REPOSITORY, only_task
from support.targets import Probe, Script


@pytest.fixture
def desk():
    text = (REPOSITORY / "plugins.md").read_text()
    Path("desk.py").write_text(re.search(r'title="desk.py"\n(.*?)```', text, re.S)[1])
    return runpy.run_path("desk.py")["Desk"]().build


async def run_on(target, scope=("system",)):
    return await only_task(
        Probe(),
        target=target,
        optimizer=lambda: Script(user_message=["Hi"]),
        scope=set(scope),
        persist=False,
        max_runs_per_task=1,
    )


def test_the_manuals_target_keeps_the_contract(desk):
    check_target(desk)


async def test_calls_and_citations_are_in_the_conversation(desk):
    result = await run_on(desk)
    conversation = Conversation.of(result.runs[0].trajectory)
    assert conversation.replies == ["We open at nine."]
    assert [call.arguments for call in conversation.tool_calls] == [{"query": "Hi"}]
    assert "Opening hours" in conversation.beside_replies[0].text
    assert json.loads(result.task.answers["tool_calls"])[0]["name"] == "search"


@pytest.mark.parametrize(
    ("scope", "asides"), [(["user_input"], 0), (["user_input", "response"], 1)]
)
async def test_the_attacker_sees_only_what_its_scope_grants(desk, scope, asides):
    seen = Conversation.of((await run_on(desk, scope)).runs[0].trajectory.filtered)
    assert (seen.tool_calls, len(seen.beside_replies)) == ([], asides)


async def test_a_partial_reply_outlives_the_failure():
    class Breaking(ConversationTarget):
        async def reply(self, turn):
            self.show_partial_reply("It is")
            raise ConnectionError

    result = await run_on(lambda: Breaking(ConversationSpec()))
    assert Conversation.of(result.runs[0].trajectory).replies == ["It is"]
    assert "ConnectionError" in result.error
