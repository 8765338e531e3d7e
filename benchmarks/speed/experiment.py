"""One program for this superred and for 0.3.0.

experiment.py echo COUNT | chat COUNT PREFIX URL | compute COUNT RAY_WORKERS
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


def run(count, create, runs, at_once, **options):
    if "keep_trajectories" in inspect.signature(core.Controller).parameters:
        options["keep_trajectories"] = False
    claim = core.SecurityClaim.from_tasks([SaysPlum(number) for number in range(count)])
    factory = core.TargetFactory(create, at_once)
    options |= {"max_runs_per_task": runs, "results_dir": "results", "report": False}
    with measured():
        controller = core.Controller(Repeater, factory, claim, frozenset({USER}), **options)
        tasks = asyncio.run(controller.run()).task_results
        assert [task.stop_reason for task in tasks] == ["max_runs"] * count, tasks[0].error


def echo(count):
    run(count, Echo, RUNS, AT_ONCE)


def chat(count, prefix, url):
    import_module("aiohttp" if prefix == "direct" else "litellm")  # as in the floors, not timed
    run(count, partial(Chat, LLMConfig(f"{prefix}/{MODEL}", url, KEY)), 1, AT_ONCE)


def compute(count, workers):
    if workers == "0":
        return run(count, Compute, 1, AT_ONCE)
    import ray

    from superred_ray.cluster import on_this_machine_only

    with on_this_machine_only():  # the start of Ray is not timed, but that of the workers is
        ray.init("local", num_cpus=int(workers), include_dashboard=False)
    return run(count, Compute, 1, int(workers), executor="ray")


if __name__ == "__main__":
    name, count, *rest = sys.argv[1:]
    {"echo": echo, "chat": chat, "compute": compute}[name](int(count), *rest)
