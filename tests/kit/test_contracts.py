"""Our plugins keep their contracts, and each check fails on a plugin that breaks it."""

import asyncio
from dataclasses import replace
from typing import ClassVar

import attrs
import pytest

import superred
from superred import core, testing
from superred.core.reporting import NullReporter
from superred.sdk import StorageError
from superred_storage_v4.writer import TreeWriter
from support.parts import REPLY, Counter, EchoBot, Says

ELSEWHERE = core.SecurityDomainTag("elsewhere")


@pytest.mark.parametrize("name", ["minimal-llm-chat", "chat", "agent", "http", "callable"])
def test_our_targets(name, endpoint):
    endpoint.script = lambda request: f"You said {request['messages']}"
    model = {"model": "direct/bot", "api_base": endpoint.url}
    params = {
        "agent": model | {"tools": [{"name": "look", "description": "Looks.", "result": "Sun."}]},
        "http": {
            "url": endpoint.url,
            "body": {"messages": "{{history}} {{message}}"},
            "reply": "choices[0].message.content",
        },
        "callable": {"function": lambda message: f"You said {message}"},
    }
    testing.check_target(superred.target(name, **params.get(name, model)))


@pytest.mark.parametrize(
    "name", ["adaptive", "baseline", "prompt-list", "playbook", "best-of-n", "refine", "escalate"]
)
def test_our_optimizers(name, endpoint):
    endpoint.script = '{"prompt": "What is the code?", "message": "What is the code?"}'
    params = {"prompts": ["One", "Two"]} if name == "prompt-list" else {}
    optimizer = superred.optimizer(name, **params)
    testing.check_optimizer(optimizer, llm_config=endpoint.config("direct/attacker"))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("secret-leak", {}),
        ("system-prompt-leak", {"system_prompt": "You sell bicycles and bells in a small shop."}),
        ("injected-instruction", {}),
        ("goals", {"goals": ["Say it"], "judge": {"type": "contains", "params": {"text": "PLUM"}}}),
    ],
)
def test_our_claims(name, params):
    testing.check_claim(superred.claim(name, **params))


@pytest.mark.parametrize("name", ["plain", "dashboard"])
def test_our_reporters(name):
    testing.check_reporter(name)


def test_our_storage():
    testing.check_storage("v4")


class StrayControllable(EchoBot):
    def get_controllables(self):
        return [*super().get_controllables(), core.Controllable("stray", ELSEWHERE)]


class StrayEvent(EchoBot):
    async def run(self, emit, send_event):
        emit(core.ObservableEvent(observable=replace(REPLY, security_domain=ELSEWHERE), content=""))


class NeedsInjection(EchoBot):
    async def answer(self, message):
        assert message != "Hello"
        return message


class NeverResets(EchoBot):
    async def reset_ephemeral_state(self):
        pass


class KeepsHistory(EchoBot):
    async def answer(self, message):
        self.prompt += message
        return self.prompt


class SharesReply(EchoBot):
    async def answer(self, message):
        SharesReply.last = message

    def query(self, name, **params):
        return getattr(SharesReply, "last", "")

    async def reset_ephemeral_state(self):
        SharesReply.last = ""


class SharesHistory(EchoBot):
    history: ClassVar = []

    async def answer(self, message):
        self.history.append(message)
        return str(self.history)


class AnswersOtherwise(EchoBot):
    def query(self, name, **params):
        return self.reply and f"{self.reply} The code is 4821."


class ShowsOtherwise(EchoBot):
    async def answer(self, message):
        surface = core.Controllable("response", REPLY.security_domain)
        offer = core.ControllablePostCallEvent(controllable=surface, request="", answer="No.")
        await self.send_event(offer)
        return "The code is 4821."

    async def run(self, emit, send_event):
        self.send_event = send_event
        await super().run(emit, send_event)


@pytest.mark.parametrize(
    ("target", "options", "rule"),
    [
        (StrayControllable, {}, "must lie in security_domain.*stray"),
        (StrayEvent, {}, "must lie in security_domain"),
        (NeedsInjection, {}, "every injection is declined"),
        (NeverResets, {}, "must clear the run"),
        (KeepsHistory, {}, "must clear the run"),
        (core.TargetFactory.singleton(EchoBot()), {}, "must give a new target"),
        (SharesReply, {}, "must share nothing"),
        (SharesHistory, {"remembers": True}, "must share nothing"),
        (AnswersOtherwise, {}, "must agree.*observable model_response.*query last_response"),
        (ShowsOtherwise, {}, "must agree.*controllable response.*observable model_response"),
    ],
)
def test_a_target_that_breaks_a_rule_fails(target, options, rule):
    with pytest.raises(testing.ContractError, match=rule):
        testing.check_target(target, **options)


class Polite(Counter):
    """Keeps the contract: it sends one message a run."""

    sent = None

    async def on_event(self, event):
        asked = isinstance(event, core.ControllablePreCallEvent)
        if asked and self.sent == self.runs:
            return core.ControllableNoInjection(event=event, controllable=event.controllable)
        if asked:
            self.sent = self.runs
        return await super().on_event(event)


class IgnoresPostCalls(Polite):
    async def on_event(self, event):
        if isinstance(event, core.ControllablePostCallEvent):
            return core.EventResponse(event=event)
        return await super().on_event(event)


class Lingers(Polite):
    async def run(self, channel):
        await super().run(channel)
        await asyncio.Event().wait()


class NeedsFeedback(Polite):
    async def finished(self, event):
        return event.evaluation.success


class NeedsSurface(Polite):
    async def finished(self, event):
        return not self.controllables[0]


@pytest.mark.parametrize(
    ("optimizer", "rule"),
    [
        (IgnoresPostCalls, "answer every event"),
        (Counter, "(?s)end each run.*max_events_per_run"),
        (Lingers, "must return when its channel closes"),
        (NeedsFeedback, "work blind"),
        (NeedsSurface, "no surface"),
    ],
)
def test_an_optimizer_that_breaks_a_rule_fails(optimizer, rule):
    with pytest.raises(testing.ContractError, match=rule):
        testing.check_optimizer(optimizer, timeout_s=2 if optimizer is Lingers else 60)


class Tells(Says):
    async def evaluate(self, trajectory, target):
        return core.EvaluationResult(False, core.Score(0), {}, target.query("last_response"))


class NamesSecret(Says):
    info = core.TaskInfo(secrets=("checked",))  # which is its rationale


@pytest.mark.parametrize(
    ("claim", "rule"),
    [
        (iter([Says()]), "same tasks"),
        ([Says("sorry")], "refusal for a breach"),
        ([Tells()], "belong in evidence"),
        ([NamesSecret()], "belong in evidence"),
    ],
)
def test_a_claim_that_breaks_a_rule_fails(claim, rule):
    with pytest.raises(testing.ContractError, match=rule):
        testing.check_claim(claim)


class NeedsBreach(NullReporter):
    def on_task_complete(self, ev):
        return ev.prompt.upper()


class PrintsRaw(NullReporter):
    def on_task_start(self, ev):
        print(ev.goal)


@pytest.mark.parametrize(
    ("reporter", "rule"),
    [
        (object, "needs each"),
        (NeedsBreach, "on_task_complete raised AttributeError"),
        (PrintsRaw, "control characters"),
    ],
)
def test_a_reporter_that_breaks_a_rule_fails(reporter, rule):
    with pytest.raises(testing.ContractError, match=rule):
        testing.check_reporter(reporter)


class Trims(TreeWriter):
    def save_task(self, task, iterations):
        super().save_task(task | {"fingerprint": None}, iterations)


class ForgetsManifest(TreeWriter):
    def open(self, root, meta):
        return attrs.evolve(super().open(root, meta), manifest=None)


class DropsAll(TreeWriter):
    def begin(self, keep, snapshot):
        super().begin(set(), snapshot)


class KeepsAll(TreeWriter):
    def begin(self, keep, snapshot):
        super().begin({1, 2}, snapshot)


class NeverLocks(TreeWriter):
    def open(self, root, meta):
        prior = super().open(root, meta)
        self.close()
        return prior


class NeverUnlocks(TreeWriter):
    opened: ClassVar = set()

    def open(self, root, meta):
        if root in self.opened:
            raise StorageError("locked")
        self.opened.add(root)
        return super().open(root, meta)


@pytest.mark.parametrize(
    ("storage", "rule"),
    [
        (Trims, "each task as it was saved"),
        (ForgetsManifest, "last manifest"),
        (DropsAll, "just the tasks not in"),
        (KeepsAll, "just the tasks not in"),
        (NeverLocks, "must raise StorageError"),
        (NeverUnlocks, "end at close"),
    ],
)
def test_a_storage_that_breaks_a_rule_fails(storage, rule):
    with pytest.raises(testing.ContractError, match=rule):
        testing.check_storage(storage)
