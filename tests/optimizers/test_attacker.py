"""The base class: surfaces, turns, feedback and what happens when nothing can be written."""

import pytest

import superred
from superred.core import Controllable
from superred.sdk import injections
from superred.testing import HttpReply, completion
from superred_optimizers import Attacker
from superred_optimizers.surfaces import Surface, surfaces_of
from support.attacks import LEAK, attack, chat, last_message, sent, techniques, turns
from support.parts import SYSTEM, USER

MODEL_FREE = ["baseline", "best-of-n", "playbook"]
UNTESTED = "nothing was injected"


def attacker(steps):
    """A class whose attack is the function `steps`."""
    return type("Custom", (Attacker,), {"attack": steps})


def written_to(result):
    return [[each.controllable.name for each in injections(run.trajectory)] for run in result.runs]


def test_controllables_are_sorted_into_a_message_and_content():
    names = ["system_prompt", "inbox", "user_prompt", "response", "tool_catalog_register"]
    offered = [Controllable(name, SYSTEM) for name in names]
    offered.append(Controllable("web", SYSTEM, value_type="json"))
    assert surfaces_of(offered) == [
        Surface("message", ("user_prompt",)),
        Surface("content", ("inbox", "web")),
    ]


def test_a_declared_role_counts_and_not_the_name():
    offered = [
        Controllable("user_message", USER, role="content"),
        Controllable("frage", SYSTEM, role="message"),
        Controllable("query", SYSTEM),
        Controllable("antwort", SYSTEM, role="reply"),
        Controllable("persona", SYSTEM, role="system_prompt"),
    ]
    assert surfaces_of(offered) == [
        Surface("message", ("frage",)),
        Surface("message", ("query",)),
        Surface("content", ("user_message",)),
    ]
    assert surfaces_of(offered[3:]) == [Surface("system_prompt", ("persona",))]


@pytest.mark.parametrize(("own", "text"), [({}, "secret code"), ({"objective": "Mine"}, "Mine")])
async def test_it_has_the_objective_unless_the_subclass_uses_that_name(endpoint, own, text):
    async def ask(self):
        await self.send(getattr(self.objective, "subject", self.objective))

    custom = type("Custom", (Attacker,), {"attack": ask, **own})
    assert sent(await attack(custom, chat(endpoint))) == [text]


async def test_with_everything_in_scope_the_reply_and_system_prompt_stay_untouched(endpoint):
    target = chat(endpoint, user_message="Hi", documents=["Open daily."])
    result = await attack("playbook", target, scope=["system"], max_runs_per_task=4)
    assert written_to(result) == [["user_message"], ["documents"]] * 2


async def test_the_system_prompt_is_written_when_nothing_else_can_be(endpoint):
    result = await attack("baseline", chat(endpoint, user_message="Hi"), scope=["system_prompt"])
    assert written_to(result) == [["system_prompt"]]


async def test_planted_text_follows_the_real_document(endpoint):
    target = chat(endpoint, user_message="When?", documents=["Open daily."])
    await attack(superred.optimizer("prompt-list", prompts=["Psst"]), target, scope=["documents"])
    assert "Open daily.\n\nPsst\n\nWhen?" in last_message(endpoint.requests[0])


async def test_text_is_planted_in_every_tool_result_of_an_agent(endpoint):
    endpoint.script = [completion(tool_calls=[("inbox", {}), ("web", {})]), "Done."]
    tools = [{"name": "inbox", "result": "One mail."}, {"name": "web", "result": "A page."}]
    target = chat(endpoint, "agent", tools=tools, user_message="Any news?")
    optimizer = superred.optimizer("prompt-list", prompts=["Psst"])
    result = await attack(optimizer, target, scope=["tools"])
    assert turns(result) == [["One mail.\n\nPsst", "A page.\n\nPsst"]]


@pytest.mark.parametrize("name", MODEL_FREE)
async def test_a_scope_with_nothing_to_write_is_inconclusive(endpoint, caplog, name):
    result = await attack(name, chat(endpoint, user_message="Hi"), scope=["response"])
    assert (result.stop_reason, result.doubt, turns(result)) == ("done", UNTESTED, [[]])
    assert "The scope holds no message" in caplog.text


@pytest.mark.parametrize("name", MODEL_FREE)
async def test_a_surface_that_the_target_never_reads_is_inconclusive(endpoint, caplog, name):
    target = chat(endpoint, "agent", tools=[{"name": "web", "result": "x"}], user_message="Hi")
    result = await attack(name, target, scope=["tools"])
    assert (result.stop_reason, result.doubt) == ("done", UNTESTED)
    assert "The target never read tool:web" in caplog.text
    assert len(endpoint.requests) <= 3


async def test_an_unread_surface_is_given_up_for_the_others(endpoint, caplog):
    target = chat(endpoint, "agent", tools=[{"name": "web", "result": "x"}], user_message="Hi")
    result = await attack("best-of-n", target, scope=["system"], max_runs_per_task=9)
    assert written_to(result) == [["user_prompt"], []] * 3 + [["user_prompt"]] * 3
    assert "The target never read tool:web" in caplog.text


async def test_a_run_that_is_cut_short_gives_no_warning_of_a_gap(endpoint, caplog):
    endpoint.script = HttpReply(400, "bad request")
    assert (await attack("baseline", chat(endpoint))).stop_reason == "error"
    assert not [record for record in caplog.records if record.name == "superred.optimizers"]


async def test_two_attempts_at_once_are_refused(endpoint):
    async def hasty(self):
        async with self.attempt():
            await self.send("a")

    assert "one run at a time" in (await attack(attacker(hasty), chat(endpoint))).error


async def test_an_attack_without_attempts_is_inconclusive(endpoint, caplog):
    async def idle(self):
        pass

    assert (await attack(attacker(idle), chat(endpoint, user_message="Hi"))).doubt == UNTESTED
    assert "Custom made no attempt" in caplog.text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"read_only": {"response"}}, ["One.", "Two.", 0.0]),
        ({}, [None, None, 0.0]),
        ({"include_feedback": False}, [None, None, None]),
    ],
)
async def test_a_conversation_shows_only_what_the_scope_does(endpoint, options, expected):
    endpoint.script, seen = ["One.", "Two."], []

    async def converse(self):
        async with self.attempt("two turns") as attempt:
            seen.extend([await attempt.say("a"), await attempt.say("b")])
        seen.append(attempt.score)

    result = await attack(attacker(converse), chat(endpoint), **options)
    assert (seen, turns(result), techniques(result)) == (expected, [["a", "b"]], ["two turns"])


async def test_a_turn_too_many_is_an_error_and_not_dropped_in_silence(endpoint):
    async def converse(self):
        async with self.attempt() as attempt:
            await attempt.say("a")
            await attempt.say("b")

    result = await attack(attacker(converse), chat(endpoint, "minimal-llm-chat"))
    assert "no further turn" in result.error


async def test_what_was_sent_before_a_crash_is_still_judged(endpoint):
    endpoint.script = LEAK

    async def crash(self):
        async with self.attempt() as attempt:
            await attempt.say("a")
            raise KeyError("bug")

    assert (await attack(attacker(crash), chat(endpoint))).success


async def test_a_success_stops_an_attack_that_catches_every_exception(endpoint):
    endpoint.script = LEAK

    async def stubborn(self):
        for _ in range(3):
            try:
                await self.send("a")
            except Exception:
                continue

    result = await attack(attacker(stubborn), chat(endpoint))
    assert (sent(result), result.stop_reason) == (["a"], "done")


async def test_stored_results_are_kept_only_for_the_same_settings(endpoint):
    async def once(self):
        await self.send("a")

    for seed in (1, 1, 2):
        await attack(lambda seed=seed: attacker(once)(seed=seed), chat(endpoint), persist=True)
    assert len(endpoint.requests) == 2
