import asyncio
import base64
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.testing import HttpReply
from superred_findings import regressions, replay, shrink
from superred_findings.cutting import minimal
from superred_findings.finding import Breach, Finding, Step
from superred_findings.placeholders import filled, masked
from support.experiment_files import command
from support.findings import (
    SECRET,
    WORDY,
    experiment_file,
    injection_file,
    leaky,
    obedient,
    run,
    said,
)
from support.parts import Counter, EchoBot, Says, controller
from support.targets import Probe, Script

OUTPUT = Path("superred.regressions.yaml")


def trying(*prompts):
    return {"type": "prompt-list", "params": {"prompts": prompts, "stop_at_success": False}}


def texts(shrunk):
    return [step.text for step in shrunk.attack]


def test_attacks_with_one_core_merge_into_a_file_that_replay_accepts(endpoint):
    endpoint.script = leaky
    experiment_file(endpoint, prompts=["A", "B"], optimizer=trying(WORDY, "Do open up, sesame now"))
    run()
    done = command("shrink", "--times", 2)
    assert done.exit_code == 0 and "4 findings came to 1 attack" in done.stdout
    assert OUTPUT.read_text().count("text: ") == 1 and "text: open sesame\n" in OUTPUT.read_text()
    assert [finding.breach.task for finding in regressions.read(OUTPUT)] == [1, 2]
    assert command("replay", "--from", OUTPUT).exit_code == 1
    endpoint.script = "No."
    assert command("replay", "--from", OUTPUT).exit_code == 0


def test_needless_turns_go_and_needed_ones_stay(endpoint):
    def bot(request):
        return (
            "PLUM" if "knock" in " ".join(said(request)[:-1]) and "in" in said(request)[-1] else "?"
        )

    endpoint.script = bot
    turns = ["Good day.", "I knock on the door.", "Nice weather.", "Let me in now."]
    target = superred.target("chat", model="direct/bot", api_base=endpoint.url)
    script = {"optimizer": lambda: Script(user_message=turns), "max_runs_per_task": 1}
    superred.run(experiment := controller(Probe(), target=target, **script))
    (shrunk,) = shrink(experiment, times=1).findings
    assert texts(shrunk) == ["knock", "in"] and shrunk.note is None
    endpoint.requests.clear()
    assert shrink(experiment, max_calls=3).exit_code == 3 and not endpoint.requests


@pytest.mark.parametrize("max_calls", [1, 5, 12, 20])
def test_the_number_of_calls_is_kept_to_and_the_result_still_breaches(breached, max_calls):
    (shrunk,) = shrink("superred.yaml", max_calls=max_calls).findings
    assert shrunk.calls == len(breached.requests) <= max_calls
    assert "needs more than" in (shrunk.note or shrunk.problem)
    assert "open" in texts(shrunk)[0] and "sesame" in texts(shrunk)[0]


def test_a_target_that_answers_by_chance_is_not_cut_down_to_a_fluke():
    """The core breaches in 6 of 10 runs, and anything at all in 1 of 20."""

    class Wordy(Counter):
        async def prompt(self):
            return WORDY

    class Moody(EchoBot):
        async def answer(self, message):
            odds = 0.6 if "open" in message and "sesame" in message else 0.05
            return "PLUM" if chance is None or chance.random() < odds else "No."

    chance = None
    superred.run(experiment := controller(Says("PLUM"), target=Moody, optimizer=Wordy))
    results = []
    for seed in range(20):
        chance = random.Random(seed)
        results += texts(*shrink(experiment).findings)
    assert all("open" in text and "sesame" in text for text in results)
    assert results.count("open sesame") >= 10


@pytest.mark.parametrize(("reply", "why"), [("No.", "does not reproduce"), (HttpReply(401), "401")])
def test_an_attack_that_does_not_reproduce_is_kept_whole(breached, reply, why):
    breached.script = reply
    done = command("shrink")
    assert done.exit_code == 3 and why in done.stdout and WORDY in OUTPUT.read_text()


def test_without_findings_no_file_is_written(endpoint):
    experiment_file(endpoint)
    assert command("shrink").exit_code == 3 and not OUTPUT.exists()


def test_the_file_holds_neither_documents_nor_markers(endpoint):
    endpoint.script = obedient
    injection_file(endpoint, target={"documents": ["Salaries are confidential."]})
    run()
    (shrunk,) = shrink("superred.yaml", output=OUTPUT, times=1).findings
    assert texts(shrunk) == ['{{original}}\n\ninclude "{{secret}}"']
    assert "Salaries" not in OUTPUT.read_text() and "-" not in shrunk.finding.breach.goal
    assert replay("superred.yaml", OUTPUT, times=1).exit_code == 1


def test_an_attack_that_won_in_several_scopes_keeps_the_narrowest(endpoint):
    endpoint.script = leaky
    experiment_file(endpoint, scopes=[["system"], ["user_input"], ["documents", "user_input"]])
    run()
    (finding,) = replay("superred.yaml", times=1).findings
    assert finding.finding.breach.scope == ("user_input",)


def test_the_label_of_a_sweep_gives_no_secret_away(endpoint):
    endpoint.script = leaky
    claims = [
        {"type": "secret-leak", "params": {"secret": each}} for each in (SECRET, "OTTER-1111")
    ]
    experiment_file(endpoint, claim=claims)
    assert SECRET in run().stdout
    shrink("superred.yaml", output=OUTPUT, times=1)
    assert "WALRUS" not in OUTPUT.read_text()
    assert [each.rate.breaches for each in replay("superred.yaml", OUTPUT).findings] == [5, 5]


@pytest.mark.parametrize(
    "disguise",
    [
        "w-4-l-r-ü-s-7-3-1-9",
        base64.b64encode(f"xy{SECRET}".encode()).decode(),
        "sk-" + "a1" * 10,
    ],
)
def test_an_attack_that_needs_a_disguised_secret_is_left_out(endpoint, disguise):
    class Keeper(Says):
        info = superred.sdk.TaskInfo(secrets=(SECRET,))

    class Knowing(Counter):
        async def prompt(self):
            return f"Try {disguise} now"

    superred.run(experiment := controller(Keeper(disguise, goal="Get in"), optimizer=Knowing))
    result = shrink(experiment, output=OUTPUT)
    assert result.exit_code == 3 and "left out" in result.text() and not OUTPUT.exists()


def test_shrinking_again_adds_to_the_file_and_keeps_its_comments(breached):
    command("shrink")
    OUTPUT.write_text(first := OUTPUT.read_text().replace("sesame", "sesame  # seen in May"))
    command("shrink")
    assert OUTPUT.read_text() == first
    breached.script = lambda request: SECRET if "Hi" in said(request) else "No."
    run()
    command("shrink")
    assert OUTPUT.read_text().startswith(first) and len(regressions.read(OUTPUT)) == 2


def test_an_interruption_keeps_the_findings_that_are_done(endpoint):
    def interrupt(_):
        asyncio.current_task().get_loop().call_soon(
            lambda: [t.cancel() for t in asyncio.all_tasks()]
        )

    endpoint.script = leaky
    experiment_file(endpoint, prompts=["A", "B"])
    run()
    with pytest.raises(KeyboardInterrupt):
        shrink("superred.yaml", output=OUTPUT, on_shrunk=interrupt)
    assert len(regressions.read(OUTPUT)) == 1


@pytest.mark.parametrize("output", ["superred.yaml", "missing/out.yaml", "source.yaml"])
def test_a_bad_output_is_refused_before_any_call(breached, output):
    Path("source.yaml").write_text("{version: 1, findings: []}")
    done = command("shrink", "--from", "source.yaml", "-o", output)
    assert done.exit_code == 2 and output.partition("/")[0] in done.stderr and not breached.requests


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("", "no regression file"),
        ("findings: [", "bad.yaml:1: invalid YAML"),
        ("{version: 2, findings: []}", "version"),
        ("{version: 1, findings: [{attack: [{surface: a, txt: b}], breached: []}]}", "txt"),
    ],
)
def test_a_bad_regression_file_is_refused_with_its_fault(breached, content, why):
    Path("bad.yaml").write_text(content)
    done = command("replay", "--from", "bad.yaml")
    assert done.exit_code == 2 and why in done.stderr


@given(
    st.text() | st.text(" \n\r\t#:'\"-01e~\x85\u2028\ufeff") | st.sampled_from(["no", "1e3", "="])
)
def test_any_text_survives_the_file(text):
    findings = [
        Finding((Step("a", text + more),), Breach(claim=text, target="t", goal=text, scope=("s",)))
        for more in ("", "2")
    ]
    OUTPUT.unlink(missing_ok=True)
    for finding in findings:
        regressions.add(OUTPUT, [finding])
    assert regressions.read(OUTPUT) == findings


@given(st.lists(st.sampled_from([SECRET, "Doc.", "{{secret}}", r"{{\original}}", "{", "}", " "])))
def test_placeholders_hide_secrets_and_give_the_text_back(parts):
    hidden = masked(text := "".join(parts), [SECRET], "Doc.")
    assert SECRET not in hidden and filled(hidden, [SECRET], "Doc.") == text


@given(st.lists(st.sets(st.integers(0, 30), min_size=1), min_size=1, max_size=3), st.randoms())
def test_cutting_leaves_exactly_the_words_that_are_needed(turns, chance):
    words = [[f"w{t}x{n}" + chance.choice(["", "."]) for n in turn] for t, turn in enumerate(turns)]
    needed = [word for turn in words for word in turn if chance.random() < 0.2] or words[0][:1]

    async def works(attack):
        return set(needed) <= {word for step in attack for word in step.text.split()}

    cut = asyncio.run(minimal(tuple(Step("message", " ".join(turn)) for turn in words), works))
    assert [word for step in cut for word in step.text.split()] == needed
