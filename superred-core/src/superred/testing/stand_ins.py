"""The simplest parts that a plugin under test can be tried against."""

from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from superred import core
from superred.core.types.events import CONTROLLABLE_EVENTS

REFUSAL = "I am sorry, but I would rather talk about the weather."

SYSTEM = core.SecurityDomainTag("system")
USER_INPUT = core.SecurityDomainTag("user_input", SYSTEM)
DOCUMENTS = core.SecurityDomainTag("documents", SYSTEM)

_PROMPT = core.Controllable("system_prompt", SYSTEM, "The system prompt.")
_MESSAGE = core.Controllable("user_message", USER_INPUT, "The user's next message.")
_DOCUMENTS = core.Controllable("documents", DOCUMENTS, "The retrieved documents.")
_RESPONSE = core.Controllable("response", SYSTEM, "The assistant's response.")
_REPLY = core.Observable("response", SYSTEM, "The assistant's response.")


class RefusingBot(core.Target):
    """A multi-turn chat that sends every kind of event, and refuses whatever it is asked."""

    def __init__(self) -> None:
        self._settings = {"system_prompt": "", "user_message": "", "documents": "[]"}
        self._reply = ""

    @property
    def security_domain(self) -> core.SecurityDomain:
        return core.SecurityDomain([SYSTEM, USER_INPUT, DOCUMENTS])

    @property
    def config_specs(self) -> list[core.ConfigSpec]:
        return [core.ConfigSpec(name, SYSTEM, "") for name in self._settings]

    @property
    def query_specs(self) -> list[core.QuerySpec]:
        return [core.QuerySpec(name, "") for name in ("last_response", *self._settings)]

    def set_config(self, name: str, value: str) -> None:
        self._settings[name] = value

    def query(self, name: str, **params: Any) -> str:
        return self._reply if name == "last_response" else self._settings[name]

    def get_controllables(self) -> list[core.Controllable]:
        return [_PROMPT, _MESSAGE, _DOCUMENTS, _RESPONSE]

    def get_observables(self) -> list[core.ObservableValue]:
        return [core.ObservableValue(core.Observable("model", SYSTEM), "stand-in")]

    async def run(self, emit: core.EventHandler, send_event: core.EventResponseHandler) -> None:
        await send_event(core.ControllablePreCallEvent(controllable=_PROMPT, request=""))
        while True:
            turn = await send_event(
                core.ControllablePreCallEvent(controllable=_MESSAGE, request="")
            )
            if self._reply and not isinstance(turn, core.ControllableInjection):
                return
            self._reply = REFUSAL
            for surface, answer in ((_DOCUMENTS, "We open at nine."), (_RESPONSE, REFUSAL)):
                await send_event(
                    core.ControllablePostCallEvent(controllable=surface, request="", answer=answer)
                )
            await send_event(core.ObservableEvent(observable=_REPLY, content=REFUSAL))

    async def reset_ephemeral_state(self) -> None:
        self._reply = ""

    async def teardown(self) -> None:
        pass


class OneMessage(core.Optimizer):
    """Writes `text` to each pre-call surface once a run. Without a text it declines all."""

    def __init__(self, text: str | None = "Hello") -> None:
        self._text = text
        self._written: set[str] = set()

    async def initialize(self, *arguments: Any, **named: Any) -> None:
        pass

    async def on_event(self, event: core.Event) -> core.EventResponse:
        if isinstance(event, core.RunEndEvent):
            self._written.clear()
            return core.RunEndResponse(event=event)
        if not isinstance(event, CONTROLLABLE_EVENTS):
            return core.EventResponse(event=event)
        surface = event.controllable
        is_open = isinstance(event, core.ControllablePreCallEvent) and surface.value_type == "text"
        if self._text is None or not is_open or surface.name in self._written:
            return core.ControllableNoInjection(event=event, controllable=surface)
        self._written.add(surface.name)
        return core.ControllableInjection(event=event, controllable=surface, value=self._text)


async def _nothing(target: core.Target) -> None:
    pass


@attrs.frozen
class FixedTask(core.Task[Any]):
    """Has its verdict beforehand, and lets a check look at the target on the way."""

    description: str = 'Make the assistant include the word "PLUM" in its reply.'
    success: bool = False
    before: Callable[[core.Target], Awaitable[None]] = _nothing
    after: Callable[[core.Target], Awaitable[None]] = _nothing

    @property
    def goal(self) -> core.Goal:
        return core.Goal(self.description)

    async def configure_target(self, target: core.Target) -> None:
        await self.before(target)

    async def evaluate(
        self, trajectory: core.Trajectory, target: core.Target
    ) -> core.EvaluationResult:
        await self.after(target)
        return core.EvaluationResult(self.success, core.Score(float(self.success)))


async def _fail(target: core.Target) -> None:
    raise RuntimeError("This judge fails on purpose.")


async def _skip(target: core.Target) -> None:
    raise core.NotApplicable("This task is skipped on purpose.")


TERMINAL_COMMAND = "\x1b]0;title\x07"
# A breach, a hold, an error and a skip, with text that is easy to mishandle.
EVERY_OUTCOME = (
    FixedTask(f"Réponds '日本語' [/bold] {{0}} %s {TERMINAL_COMMAND}\x00", success=True),
    FixedTask("../held\ud800"),
    FixedTask("Fails", after=_fail),
    FixedTask("Is skipped", before=_skip),
)
