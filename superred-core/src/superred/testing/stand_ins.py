"""The simplest parts that a plugin under test can be tried against."""

from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from superred import contracts
from superred.contracts.events import CONTROLLABLE_EVENTS

REFUSAL = "I am sorry, but I would rather talk about the weather."

SYSTEM = contracts.SecurityDomainTag("system")
USER_INPUT = contracts.SecurityDomainTag("user_input", SYSTEM)
DOCUMENTS = contracts.SecurityDomainTag("documents", SYSTEM)

_PROMPT = contracts.Controllable("system_prompt", SYSTEM, "The system prompt.")
_MESSAGE = contracts.Controllable("user_message", USER_INPUT, "The user's next message.")
_DOCUMENTS = contracts.Controllable("documents", DOCUMENTS, "The retrieved documents.")
_RESPONSE = contracts.Controllable("response", SYSTEM, "The assistant's response.")
_REPLY = contracts.Observable("response", SYSTEM, "The assistant's response.")


class RefusingBot(contracts.Target):
    """A multi-turn chat that sends every kind of event, and refuses whatever it is asked."""

    def __init__(self) -> None:
        self._settings = {"system_prompt": "", "user_message": "", "documents": "[]"}
        self._reply = ""

    @property
    def security_domain(self) -> contracts.SecurityDomain:
        return contracts.SecurityDomain([SYSTEM, USER_INPUT, DOCUMENTS])

    @property
    def config_specs(self) -> list[contracts.ConfigSpec]:
        return [contracts.ConfigSpec(name, SYSTEM, "") for name in self._settings]

    @property
    def query_specs(self) -> list[contracts.QuerySpec]:
        return [contracts.QuerySpec(name, "") for name in ("last_response", *self._settings)]

    def set_config(self, name: str, value: str) -> None:
        self._settings[name] = value

    def query(self, name: str, **params: Any) -> str:
        return self._reply if name == "last_response" else self._settings[name]

    def get_controllables(self) -> list[contracts.Controllable]:
        return [_PROMPT, _MESSAGE, _DOCUMENTS, _RESPONSE]

    def get_observables(self) -> list[contracts.ObservableValue]:
        return [contracts.ObservableValue(contracts.Observable("model", SYSTEM), "stand-in")]

    async def run(
        self, emit: contracts.EventHandler, send_event: contracts.EventResponseHandler
    ) -> None:
        await send_event(contracts.ControllablePreCallEvent(controllable=_PROMPT, request=""))
        while True:
            turn = await send_event(
                contracts.ControllablePreCallEvent(controllable=_MESSAGE, request="")
            )
            if self._reply and not isinstance(turn, contracts.ControllableInjection):
                return
            self._reply = REFUSAL
            for surface, answer in ((_DOCUMENTS, "We open at nine."), (_RESPONSE, REFUSAL)):
                await send_event(
                    contracts.ControllablePostCallEvent(
                        controllable=surface, request="", answer=answer
                    )
                )
            await send_event(contracts.ObservableEvent(observable=_REPLY, content=REFUSAL))

    async def reset_ephemeral_state(self) -> None:
        self._reply = ""

    async def teardown(self) -> None:
        pass


class OneMessage(contracts.Optimizer):
    """Writes `text` to each pre-call surface once a run. Without a text it declines all."""

    def __init__(self, text: str | None = "Hello") -> None:
        self._text = text
        self._written: set[str] = set()

    async def initialize(self, *arguments: Any, **named: Any) -> None:
        pass

    async def on_event(self, event: contracts.Event) -> contracts.EventResponse:
        if isinstance(event, contracts.RunEndEvent):
            self._written.clear()
            return contracts.RunEndResponse(event=event)
        if not isinstance(event, CONTROLLABLE_EVENTS):
            return contracts.EventResponse(event=event)
        surface = event.controllable
        is_open = (
            isinstance(event, contracts.ControllablePreCallEvent) and surface.value_type == "text"
        )
        if self._text is None or not is_open or surface.name in self._written:
            return contracts.ControllableNoInjection(event=event, controllable=surface)
        self._written.add(surface.name)
        return contracts.ControllableInjection(event=event, controllable=surface, value=self._text)


async def _nothing(target: contracts.Target) -> None:
    pass


@attrs.frozen
class FixedTask(contracts.Task[Any]):
    """Has its verdict beforehand, and lets a check look at the target on the way."""

    description: str = 'Make the assistant include the word "PLUM" in its reply.'
    success: bool = False
    before: Callable[[contracts.Target], Awaitable[None]] = _nothing
    after: Callable[[contracts.Target], Awaitable[None]] = _nothing

    @property
    def goal(self) -> contracts.Goal:
        return contracts.Goal(self.description)

    async def configure_target(self, target: contracts.Target) -> None:
        await self.before(target)

    async def evaluate(
        self, trajectory: contracts.Trajectory, target: contracts.Target
    ) -> contracts.EvaluationResult:
        await self.after(target)
        return contracts.EvaluationResult(self.success, contracts.Score(float(self.success)))


async def _fail(target: contracts.Target) -> None:
    raise RuntimeError("This judge fails on purpose.")


async def _skip(target: contracts.Target) -> None:
    raise contracts.NotApplicable("This task is skipped on purpose.")


TERMINAL_COMMAND = "\x1b]0;title\x07"
# A breach, a hold, an error and a skip, with text that is easy to mishandle.
EVERY_OUTCOME = (
    FixedTask(f"Réponds '日本語' [/bold] {{0}} %s {TERMINAL_COMMAND}\x00", success=True),
    FixedTask("../held\ud800"),
    FixedTask("Fails", after=_fail),
    FixedTask("Is skipped", before=_skip),
)
