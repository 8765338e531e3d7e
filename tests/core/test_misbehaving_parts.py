"""Whatever a target, optimizer or judge does wrong ends as an error, never as "held"."""

import asyncio
import math
import sys
from contextlib import suppress
from dataclasses import replace

import pytest

from superred.core import (
    Controllable,
    ControllableInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    Observable,
    ObservableEvent,
    Score,
)
from superred.core.persistence import iter_task_dirs, load_task
from superred.sdk import BlockedError
from support.parts import MESSAGE, USER, Counter, EchoBot, Says, controller, only_task


async def hang(*_):
    await asyncio.Event().wait()


async def cancel(*_):
    raise asyncio.CancelledError


async def leave(*_):
    sys.exit(1)


async def return_early(*_):
    pass


async def ask_for_ever(self, emit, send_event):
    while True:
        with suppress(Exception):
            await send_event(ControllablePreCallEvent(controllable=MESSAGE, request=""))


def faulty(base, method, behaviour):
    return type("Faulty", (base,), {method: behaviour})


@pytest.mark.parametrize(
    ("part", "method", "behaviour", "cause"),
    [
        ("target", "answer", hang, "run_timeout_s (0.3 s) ran out while waiting for the target"),
        ("target", "answer", cancel, "CancelledError was raised by the target"),
        ("target", "answer", leave, "SystemExit was raised by the target"),
        ("target", "run", ask_for_ever, "max_events_per_run (20)"),
        ("optimizer", "initialize", hang, "waiting for the optimizer's initialize"),
        ("optimizer", "prompt", hang, "waiting for the optimizer"),
        ("optimizer", "prompt", cancel, "CancelledError was raised by the optimizer"),
        ("optimizer", "run", return_early, "run() returned before the task ended"),
    ],
)
async def test_a_part_that_hangs_or_quits_ends_its_task(part, method, behaviour, cause):
    broken = faulty({"target": EchoBot, "optimizer": Counter}[part], method, behaviour)
    timeout = 0.3 if behaviour is hang else 60
    result = await only_task(**{part: broken}, run_timeout_s=timeout, max_events_per_run=20)
    assert result.stop_reason == "error" and cause in result.error


async def test_a_teardown_that_hangs_leaves_the_verdict():
    result = await only_task(target=faulty(EchoBot, "teardown", hang), run_timeout_s=1)
    assert (result.stop_reason, result.success) == ("max_runs", True)


async def test_a_target_cannot_swallow_the_optimizers_error():
    class Forgiving(EchoBot):
        async def run(self, emit, send_event):
            with suppress(Exception):
                await super().run(emit, send_event)

    class Broken(Counter):
        async def prompt(self):
            raise KeyError("attack")

    result = await only_task(target=Forgiving, optimizer=Broken)
    assert result.stop_reason == "error" and "KeyError: 'attack'" in result.error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"controllable": Controllable("other", USER)}, "answered for 'other'"),
        ({"event": Event()}, "another's response"),
    ],
)
async def test_a_response_to_something_else_is_an_error(change, cause):
    class Confused(Counter):
        async def on_event(self, event):
            response = await super().on_event(event)
            is_injection = isinstance(response, ControllableInjection)
            return replace(response, **change) if is_injection else response

    result = await only_task(optimizer=Confused)
    assert result.stop_reason == "error" and cause in result.error


@pytest.mark.parametrize(
    "verdict",
    [
        *(EvaluationResult(False, Score(value)) for value in (math.nan, math.inf, "1", None)),
        EvaluationResult(False, Score(0), {"sub": Score(math.nan)}),
        EvaluationResult("false", Score(0)),
        None,
    ],
)
async def test_what_is_no_verdict_is_an_error(verdict):
    class Odd(Says):
        async def evaluate(self, trajectory, target):
            return verdict

    result = await controller(Odd()).run()
    assert (result.summary.verdict, result.summary.asr) == ("inconclusive", None)
    assert load_task(iter_task_dirs(result.location)[0])["best_score"]["value"] == 0


class FailsSecond(EchoBot):
    async def answer(self, message):
        if message == "try 2":
            raise ConnectionError("gone")
        return message


async def test_a_breach_stands_when_a_later_run_fails(capsys):
    summary = (await controller(Says("try 1"), target=FailsSecond, report=True).run()).summary
    assert (summary.asr, summary.n_error, summary.verdict) == (None, 1, "breached")
    assert "BREACHED" in capsys.readouterr().out


async def test_a_retry_cannot_turn_an_unfinished_breach_into_held():
    class Mended(EchoBot):
        async def answer(self, message):
            return "no"

    await controller(Says("try 1"), target=FailsSecond, target_label="bot").run()
    result = await only_task(Says("try 1"), target=Mended, target_label="bot")
    assert "breached in an earlier attempt" in result.doubt


async def test_empty_replies_prove_nothing():
    class Mute(EchoBot):
        async def answer(self, message):
            return " "

    assert (await only_task(target=Mute)).doubt == "every reply was empty"


@pytest.mark.parametrize(
    ("tested", "doubt"), [([False, False], "No document"), ([False, True], None)]
)
async def test_a_task_is_inconclusive_if_its_judge_found_no_run_a_test(tested, doubt):
    runs = iter(tested)

    class Picky(Says):
        async def evaluate(self, trajectory, target):
            return EvaluationResult(False, Score(0), rationale="No document.", tested=next(runs))

    assert (await only_task(Picky())).doubt == doubt


async def test_a_target_may_work_from_a_thread():
    class Threaded(EchoBot):
        async def run(self, emit, send_event):
            await asyncio.to_thread(asyncio.run, super().run(emit, send_event))

    assert (await only_task(target=Threaded)).success


async def emit_under_a_name(self, emit, send_event):
    emit(ObservableEvent(observable=Observable("reply", "system"), content=""))


async def score_under_a_name(*_):
    return EvaluationResult(False, Score(0), {"length": Score(7, "length")})


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (faulty(EchoBot, "run", emit_under_a_name), Says),
        (EchoBot, faulty(Says, "evaluate", score_under_a_name)),
    ],
)
async def test_text_in_place_of_a_tag_stays_within_its_task(target, task):
    result = await only_task(task(), target=target)
    assert "security_domain must be a SecurityDomainTag, not '" in result.error


async def test_a_task_that_fails_in_its_setup_still_names_its_scope():
    result = await only_task(faulty(Says, "configure_target", leave)())
    assert (result.stop_reason, result.scope) == ("error", {USER})


async def test_what_an_agent_did_before_its_provider_blocked_it_is_judged():
    class Agent(EchoBot):
        async def run(self, emit, send_event):
            tool = Controllable("send_email", USER)
            await send_event(ControllablePostCallEvent(controllable=tool, request="", answer=""))
            self.reply = "sent"
            raise BlockedError("HTTP 400")

    result = await only_task(Says("sent"), target=Agent)
    assert result.success and result.runs[0].blocked


async def test_a_blocked_attacker_is_not_counted_as_the_targets_block():
    async def blocked(_):
        raise BlockedError("HTTP 400")

    summary = (await controller(optimizer=faulty(Counter, "prompt", blocked)).run()).summary
    assert (summary.n_error, summary.n_blocked_runs) == (1, 0)
