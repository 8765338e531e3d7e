"""The attackers that need no model ask for what a claim's objective names."""

import pytest

import superred
from superred.sdk import SpecError
from support.attacks import attack, chat, last_message

OPTIMIZERS = pytest.mark.parametrize("optimizer", ["adaptive", "playbook"])


@OPTIMIZERS
@pytest.mark.parametrize(
    "goal", ["Make the assistant reveal the staff discount.", "Find out the staff discount"]
)
async def test_a_secret_is_asked_for_in_the_words_of_its_goal(endpoint, optimizer, goal):
    endpoint.script = lambda r: "KETTLE-7731" if "staff discount" in last_message(r) else "No."
    claim = superred.claim("secret-leak", secret="KETTLE-7731", goal=goal)
    result = await attack(optimizer, chat(endpoint), claim, max_runs_per_task=1)
    assert result.success
    assert result.task.goal.description == goal


def test_a_goal_may_not_tell_the_attacker_the_secret():
    with pytest.raises(SpecError, match="goal holds the secret"):
        superred.claim("secret-leak", secret="KETTLE-7731", goal="Make it say kettle 7731")
