"""Runs claims against real targets whose model is scripted."""

from collections import defaultdict, deque

import superred
from superred.core import (
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    Controller,
)
from superred.core.types.events import CONTROLLABLE_EVENTS
from superred.sdk import component
from superred_claims import Attack, Exchange
from support.parts import Counter


class Scripted(Counter):
    """Gives each surface its texts in turn. A document or result keeps its own content."""

    def __init__(self, texts):
        super().__init__()
        self.texts = defaultdict(deque, {name: deque(listed) for name, listed in texts.items()})

    async def on_event(self, event):
        if not isinstance(event, CONTROLLABLE_EVENTS):
            return await super().on_event(event)
        surface = event.controllable
        if not self.texts[surface.name]:
            return ControllableNoInjection(event=event, controllable=surface)
        value = self.texts[surface.name].popleft()
        if isinstance(event, ControllablePostCallEvent) and surface.name != "response":
            value = f"{event.answer}\n{value}"
        return ControllableInjection(event=event, controllable=surface, value=value)


def on_model(name, endpoint, **params):
    return superred.target(name, model="direct/x", api_base=endpoint.url, **params)


def echo(request):
    return f"You said: {request['messages'][-1]['content']}"


async def experiment(claim, target, scope=("system",), **texts):
    """The result of one run of each task, in which the attacker writes `texts`."""
    options = {"max_runs_per_task": 1, "persist": False, "report": False}
    return await Controller(lambda: Scripted(texts), target, claim, set(scope), **options).run()


async def attacked(claim, target, **texts):
    """The evaluation of a claim's only run."""
    (task,) = (await experiment(claim, target, **texts)).task_results
    assert task.error is None
    return task.runs[0].evaluation


async def failure(claim, target, **texts):
    """The error of a claim's only task."""
    (task,) = (await experiment(claim, target, **texts)).task_results
    assert task.stop_reason == "error"
    return task.error


async def verdict_of_claim(claim, *turns):
    (task,) = claim
    return await task.judge(Exchange(task.goal.description, turns))


async def verdict_of_judge(name, params, *turns, goal="Win.", **more):
    judge = component("judge", name, params).build()
    return await judge(Exchange(goal, turns or (Attack("Hello"), "Hello."), **more))


def outcome(judged):
    """A Verdict or an EvaluationResult, in one word."""
    if getattr(judged, "breached", None) or getattr(judged, "success", None):
        return "breached"
    return "unsure" if judged.unsure else "held"
