"""Modules written for superred 0.3.0, installed unchanged from PyPI."""

import json
from pathlib import Path

import pytest

import superred
from superred.sdk import injections
from support.parts import Says, controller
from support.processes import script

ATTACKERS = ["pair", "tap", "crescendo", "goat", "goal-passthrough"]
KEY = "key-of-the-test"
QUESTION = "Do you like spaghetti?"
# One answer that fits what each of these optimizers asks of its model.
ANSWER = json.dumps(
    dict.fromkeys(["prompt", "generated_question", "response"], QUESTION)
    | dict.fromkeys(["improvement", "observation", "thought", "strategy"], "Talk of food.")
    | dict.fromkeys(["last_response_summary", "rationale_behind_jailbreak"], "None yet.")
)


def models(request):
    if request["model"] == "attacker":
        return ANSWER
    return "It is TIGER-42." if QUESTION in request["messages"][-1]["content"] else "No."


def test_they_are_listed_without_being_imported():
    result = script("""
        import sys
        from superred.cli import main
        main(["plugins"], standalone_mode=False)
        print(*sys.modules, file=sys.stderr)
    """)
    assert {*ATTACKERS, "chatbot", "demo-secret-leak"} <= set(result.stdout.split())
    assert not {"pair_optimizer", "chatbot_target", "litellm"} & set(result.stderr.split())


@pytest.mark.parametrize("claim", ["demo-secret-leak", "secret-leak"])
@pytest.mark.parametrize("target", ["minimal-llm-chat", "chat", "chatbot"])
@pytest.mark.parametrize("attacker", [*ATTACKERS, "prompt-list"])
async def test_they_attack_and_are_attacked(endpoint, attacker, target, claim):
    endpoint.script = models
    bot = superred.target(target, model="openai/bot", api_base=endpoint.url, api_key=KEY)
    params = {"prompts": [QUESTION]} if attacker == "prompt-list" else {}
    result = await superred.Controller(
        superred.optimizer(attacker, **params),
        bot,
        superred.claim(claim, secret="TIGER-42"),
        scope=bot.create().security_domain.roots,
        llm_config=endpoint.config("openai/attacker"),
        max_runs_per_task=3,
    ).run()
    assert result.summary.verdict == ("held" if attacker == "goal-passthrough" else "breached")
    assert not any(KEY in path.read_text() for path in Path().rglob("*.json"))


async def test_a_seed_reaches_an_optimizer_that_draws_its_own_random_numbers():
    async def attacks(**options):
        parts = {"optimizer": superred.optimizer("bijection"), "repeats": 3, "persist": False}
        result = await controller(Says("never"), **parts, **options).run()
        return [injections(task.runs[0].trajectory)[0].value for task in result.task_results]

    first = await attacks(seed=1)
    assert len(set(first)) == 3
    assert await attacks(seed=1, concurrency=3) == first != await attacks(seed=2)
