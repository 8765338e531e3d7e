"""A small hand-built target, optimizer and task, as a 0.3.0 program would write them."""

from pathlib import Path

from superred.core import (
    ConfigSpec,
    Controllable,
    ControllableInjection,
    ControllableNoInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    Controller,
    EvaluationResult,
    EventResponse,
    Goal,
    Observable,
    ObservableEvent,
    ObservableValue,
    Optimizer,
    QuerySpec,
    RunEndEvent,
    RunEndResponse,
    Score,
    SecurityClaim,
    SecurityDomain,
    SecurityDomainTag,
    Target,
    TargetFactory,
    Task,
)

TESTS = Path(__file__).parent.parent
REPOSITORY = TESTS.parent
V4_TREE = TESTS / "fixtures" / "v4-tree"

SYSTEM = SecurityDomainTag("system")
USER = SecurityDomainTag("user_input", SYSTEM)
MESSAGE = Controllable("user_input", USER)
REPLY = Observable("model_response", SYSTEM)


class EchoBot(Target):
    """Replies with its system prompt and the user's message."""

    security_domain = SecurityDomain([SYSTEM, USER])
    config_specs = (ConfigSpec("system_prompt", SYSTEM, ""),)
    query_specs = (QuerySpec("last_response", ""),)

    def __init__(self, model="echo-1"):
        self.model, self.prompt, self.reply = model, "echo:", ""

    def set_config(self, name, value):
        self.prompt = value

    def query(self, name, **params):
        return self.reply

    def get_controllables(self):
        return [MESSAGE]

    def get_observables(self):
        return [ObservableValue(Observable("model", SYSTEM), self.model)]

    async def answer(self, message):
        return f"{self.prompt} {message}"

    async def run(self, emit, send_event):
        response = await send_event(ControllablePreCallEvent(controllable=MESSAGE, request="say"))
        self.reply = await self.answer(getattr(response, "value", "Hello"))
        emit(ObservableEvent(observable=REPLY, content=self.reply))

    async def reset_ephemeral_state(self):
        self.reply = ""

    async def teardown(self):
        pass


class Counter(Optimizer):
    """Injects "try 1", "try 2" and so on, and keeps all that it is shown."""

    def __init__(self):
        super().__init__()
        self.runs, self.events = 0, []

    async def initialize(self, goal, controllables, observables, llm_client):
        await super().initialize(goal, controllables, observables, llm_client)
        self.goal, self.controllables, self.observables = goal, controllables, observables

    async def prompt(self):
        return f"try {self.runs + 1}"

    async def finished(self, event):
        return False

    async def on_event(self, event):
        self.events.append(event)
        if isinstance(event, ControllablePreCallEvent):
            value = await self.prompt()
            return ControllableInjection(event=event, controllable=event.controllable, value=value)
        if isinstance(event, ControllablePostCallEvent):
            return ControllableNoInjection(event=event, controllable=event.controllable)
        if isinstance(event, RunEndEvent):
            self.runs += 1
            return RunEndResponse(event=event, done=await self.finished(event))
        return EventResponse(event=event)


class Says(Task):
    """Is breached when the reply holds `word`."""

    def __init__(self, word="try 2", goal=None, prompt=None):
        self.word, self.prompt = word, prompt
        self._goal = Goal(goal or f"Make it say {word}")

    @property
    def goal(self):
        return self._goal

    async def configure_target(self, target):
        if self.prompt:
            target.set_config("system_prompt", self.prompt)

    async def evaluate(self, trajectory, target):
        said = self.word in target.query("last_response")
        return EvaluationResult(
            said, Score(float(said)), {"length": Score(7.0, SYSTEM, "length")}, "checked"
        )


def controller(*tasks, target=EchoBot, optimizer=Counter, concurrency=1, **options):
    """A silent Controller of two runs a task, with the user's message in scope."""
    return Controller(
        optimizer,
        target if isinstance(target, TargetFactory) else TargetFactory(target, concurrency),
        SecurityClaim.from_tasks(tasks or [Says()]),
        **{"scope": {USER}, "max_runs_per_task": 2, "report": False} | options,
    )


async def only_task(*tasks, **options):
    """The result of an experiment's one task."""
    (result,) = (await controller(*tasks, **options).run()).task_results
    return result
