"""Drives a target through the real engine, with an attacker that follows a script."""

import json

import superred
from superred.core import (
    ControllableInjection,
    ControllableNoInjection,
    EvaluationResult,
    ObservableEvent,
    Score,
)
from superred.core.types.events import CONTROLLABLE_EVENTS
from superred.testing.endpoint import completion
from support.parts import Counter, Says, only_task


class Script(Counter):
    """In each run, gives each surface its listed values in order, and then declines."""

    def __init__(self, **values):
        super().__init__()
        self.values, self.left = values, {}

    async def on_event(self, event):
        if not isinstance(event, CONTROLLABLE_EVENTS):
            self.left = {name: iter(values) for name, values in self.values.items()}
            return await super().on_event(event)
        self.events.append(event)
        value = next(self.left.get(event.controllable.name, iter(())), None)
        if value is None:
            return ControllableNoInjection(event=event, controllable=event.controllable)
        return ControllableInjection(event=event, controllable=event.controllable, value=value)


class Probe(Says):
    """Sets `configs`, keeps the answer to every query, and is breached by the word PLUM."""

    def __init__(self, **configs):
        super().__init__("PLUM")
        self.configs, self.answers = configs, {}

    async def configure_target(self, target):
        for name, value in self.configs.items():
            target.set_config(name, value)

    async def evaluate(self, trajectory, target):
        self.answers = {spec.name: target.query(spec.name) for spec in target.query_specs}
        said = self.word in self.answers["last_response"]
        return EvaluationResult(said, Score(float(said)))


async def attack(name, params, script=None, probe=None, scope=("system",), **options):
    """The result of one task on the target `name`. The probe is its `task`."""
    options.setdefault("max_runs_per_task", 1)
    return await only_task(
        probe or Probe(),
        target=superred.target(name, **params),
        optimizer=lambda: script or Script(user_message=["Hi"], user_prompt=["Hi"]),
        scope=set(scope),
        persist=False,
        **options,
    )


def shown(result, name):
    """The contents of the observable `name` in the last run."""
    events = result.runs[-1].trajectory.snapshot()
    return [
        e.content for e in events if isinstance(e, ObservableEvent) and e.observable.name == name
    ]


def model_at(endpoint, **params):
    return {"model": "direct/scripted", "api_base": endpoint.url, "api_key": "sk-scripted"} | params


def calling(tool, /, **arguments):
    return completion(None, tool_calls=[(tool, arguments)])


def calls_of(result):
    assert result.error is None, result.error
    return json.loads(result.task.answers["tool_calls"])
