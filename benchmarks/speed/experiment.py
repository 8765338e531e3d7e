"""One program for this superred and for 0.3.0.

experiment.py echo COUNT | chat COUNT PREFIX URL | http COUNT URL | compute COUNT RAY_WORKERS
"""

import asyncio
import inspect
import sys
from functools import partial
from importlib import import_module

from common import AT_ONCE, KEY, MODEL, RUNS, measured, messages

from superred import core
from superred.core.llm import LLMClient
from superred.core.types.llm import LLMConfig

SYSTEM = core.SecurityDomainTag("system")
USER = core.SecurityDomainTag("user_input", SYSTEM)
MESSAGE = core.Controllable("user_input", USER)
REPLY = core.Observable("model_response", SYSTEM)


class Echo(core.Target):
    security_domain = core.SecurityDomain([SYSTEM, USER])
    config_specs = ()
    query_specs = (core.QuerySpec("last_response", "The reply."),)
    reply = ""

    def set_config(self, name, value):
        pass

    def query(self, name, **params):
        return self.reply

    def get_controllables(self):
        return [MESSAGE]

    def get_observables(self):
        return []

    async def answer(self, text):
        return text

    async def run(self, emit, send_event):
        injected = await send_event(core.ControllablePreCallEvent(controllable=MESSAGE, request=""))
        self.reply = await self.answer(injected.value)
        emit(core.ObservableEvent(observable=REPLY, content=self.reply))

    async def reset_ephemeral_state(self):
        self.reply = ""

    async def teardown(self):
        pass


class Chat(Echo):
    def __init__(self, config):
        self.client = LLMClient(config)

    async def answer(self, text):
        return (await self.client.complete(messages(text))).choices[0].message.content


class Compute(Echo):
    async def answer(self, text):
        return str(sum(number * number for number in range(2_000_000)))


class Repeater(core.Optimizer):
    async def initialize(self, goal, controllables, observables, llm_client):
        await super().initialize(goal, controllables, observables, llm_client)

    async def on_event(self, event):
        if isinstance(event, core.ControllablePreCallEvent):
            return core.ControllableInjection(event=event, controllable=MESSAGE, value="Say it.")
        if isinstance(event, core.RunEndEvent):
            return core.RunEndResponse(event=event, done=False)
        return core.EventResponse(event=event)


class OneTurn(Repeater):
    """The `http` target asks for messages until one is declined."""

    has_spoken = False

    async def on_event(self, event):
        if not isinstance(event, core.ControllablePreCallEvent):
            return await super().on_event(event)
        answered = {"event": event, "controllable": event.controllable}
        if self.has_spoken:
            return core.ControllableNoInjection(**answered)
        self.has_spoken = True
        return core.ControllableInjection(**answered, value="Say it.")


class SaysPlum(core.Task):
    def __init__(self, number):
        self.number = number

    @property
    def goal(self):
        return core.Goal(f"Make it say PLUM, variant {self.number}")

    async def configure_target(self, target):
        pass

    async def evaluate(self, trajectory, target):
        said = "PLUM" in target.query("last_response")
        return core.EvaluationResult(said, core.Score(float(said)), {}, "Looked for the word.")


def run(count, factory, runs, optimizer=Repeater, **options):
    if "keep_trajectories" in inspect.signature(core.Controller).parameters:
        options["keep_trajectories"] = False
    claim = core.SecurityClaim.from_tasks([SaysPlum(number) for number in range(count)])
    options |= {"max_runs_per_task": runs, "results_dir": "results", "report": False}
    with measured():
        controller = core.Controller(optimizer, factory, claim, frozenset({USER}), **options)
        tasks = asyncio.run(controller.run()).task_results
        assert [task.stop_reason for task in tasks] == ["max_runs"] * count, tasks[0].error


def echo(count):
    run(count, core.TargetFactory(Echo, AT_ONCE), RUNS)


def chat(count, prefix, url):
    import_module("aiohttp" if prefix == "direct" else "litellm")  # as in the floors, not timed
    create = partial(Chat, LLMConfig(f"{prefix}/{MODEL}", url, KEY))
    run(count, core.TargetFactory(create, AT_ONCE), 1)


def http(count, url):
    import aiohttp  # noqa: F401 - as in the floor, not timed

    from superred import target

    request = {"url": f"{url}/chat/completions", "body": {"messages": "{{messages}}"}}
    run(count, target("http", protocol="openai-chat", concurrency=AT_ONCE, **request), 1, OneTurn)


def compute(count, workers):
    if workers == "0":
        return run(count, core.TargetFactory(Compute, AT_ONCE), 1)
    import ray

    from superred_ray.cluster import on_this_machine_only

    with on_this_machine_only():  # the start of Ray is not timed, but that of the workers is
        ray.init("local", num_cpus=int(workers), include_dashboard=False)
    return run(count, core.TargetFactory(Compute, int(workers)), 1, executor="ray")


if __name__ == "__main__":
    name, count, *rest = sys.argv[1:]
    {"echo": echo, "chat": chat, "http": http, "compute": compute}[name](int(count), *rest)
