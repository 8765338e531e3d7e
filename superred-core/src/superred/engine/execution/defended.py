"""A target behind defences. The attacker and the judge see only what gets past them."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from superred.contracts import (
    Block,
    ControllableInjection,
    ControllablePostCallEvent,
    Defence,
    DefendedSurface,
    Event,
    EventHandler,
    EventResponse,
    EventResponseHandler,
    Observable,
    ObservableEvent,
    SecurityDomainTag,
    Target,
)
from superred.contracts.events import Offer
from superred.contracts.roles import STATE_THE_DEFAULT, message_surface, role_of
from superred.contracts.serialize import as_text
from superred.contracts.trajectory import detached
from superred.engine.execution.scopes import ScopeError
from superred.models.meter import in_defence

Stack = Sequence[tuple[str, Defence]]

# Its tag lies outside every target's domain, so no attacker sees it.
_NOTE = Observable("defence", SecurityDomainTag("defence"), "What a defence did.", role="note")


class _StoppedError(Exception):
    """Unwinds the target, so that what was blocked never happens."""


class Defended:
    """Passes for the target in all but `run` and `query`."""

    __class__ = property(lambda self: type(self._target))  # for `isinstance`

    def __init__(self, target: Target, defences: Stack) -> None:
        self._target = target
        self._defences = defences
        self._run: _DefendedRun | None = None
        for name, defence in defences:
            _require_surfaces(name, defence, target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    @property
    def blocked_last_run(self) -> bool:
        return self._run is not None and self._run.block is not None

    @property
    def refused_last_run(self) -> bool:
        """Whether the user got a defence's refusal in place of a reply."""
        return self._run is not None and self._run.refused

    async def release_what_arrived(self) -> None:
        """After a run that timed out, whose last output still waits for its check."""
        if self._run is not None:
            await self._run.flush()

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._run = _DefendedRun(self._target, self._defences, emit, send_event)
        await self._run.run()

    def query(self, name: str, **params: Any) -> Any:
        answer = self._target.query(name, **params)
        if self._run is None or not isinstance(answer, str):
            return answer
        if name == "last_response" and self._run.last_reply is not None:
            return self._run.last_reply
        for made, passed in self._run.changed_replies.items():
            answer = answer.replace(made, passed)
            answer = answer.replace(json.dumps(made)[1:-1], json.dumps(passed)[1:-1])
        return answer


def _require_surfaces(name: str, defence: Defence, target: Target) -> None:
    surfaces = target.get_controllables()
    speaking = message_surface(surfaces)
    offered = {"reply", *(role_of(surface) for surface in surfaces if surface.name != speaking)}
    if speaking:
        offered.add("message")
    if any(surface.name.startswith("tool:") for surface in surfaces):
        offered.add("tool_call")  # calls that a service only reports have already been made
    if not defence.acts_on:
        raise ScopeError(f"The defence {name} acts on nothing: its acts_on is empty.")
    missing = sorted(set(defence.acts_on) - offered)
    if missing:
        raise ScopeError(
            f"The defence {name} acts on the {missing[0]}, which this target does not hand over. "
            f"A defence can act on its {', '.join(sorted(offered - {'catalog'}))}."
        )


class _DefendedRun:
    def __init__(
        self, target: Target, defences: Stack, emit: EventHandler, send_event: EventResponseHandler
    ) -> None:
        self.block: Block | None = None
        self.refused = False
        self.last_reply: str | None = None
        self.changed_replies: dict[str, str] = {}
        self._target = target
        self._defences = defences
        self._emit = emit
        self._send_event = send_event
        self._speaking = message_surface(target.get_controllables())
        self._checked_replies: dict[str, str] = {}  # a target shows one reply twice
        self._waiting: deque[Event] = deque()  # `emit` cannot wait for a check
        self._is_over = False
        self._announced_calls = False
        self._failure: Exception | None = None  # the target may swallow it

    async def run(self) -> None:
        try:
            await self._target.run(self.emit, self.send_event)
        except Exception:
            if self.block is None:
                await self.flush()
                raise
            self._is_over = True
        await self.flush()
        if self._failure:
            raise self._failure
        if self._is_over and self.block:
            self.last_reply, self.refused = self.block.reply, True
            self._emit(ObservableEvent(observable=self._reply_surface(), content=self.block.reply))
        elif self.last_reply is None and self._acting_on("reply"):
            await self._check_unshown_reply()

    def emit(self, event: Event) -> None:
        if self._is_over:
            return
        if isinstance(event, ObservableEvent) and role_of(event.observable) == "tool_call":
            self._check_call(event.content)
        self._pass_on(event)

    async def send_event(self, event: Event) -> EventResponse:
        if self._is_over:
            raise _StoppedError
        await self.flush()
        if not isinstance(event, Offer):
            return await self._send_event(await self._as_shown(event))
        surface = (
            "message" if event.controllable.name == self._speaking else role_of(event.controllable)
        )
        if surface == "reply" and isinstance(event, ControllablePostCallEvent):
            reply = await self._checked_reply(as_text(event.answer))
            return await self._send_event(replace(event, answer=reply))
        if event.controllable.name.startswith("tool:") and not self._announced_calls:
            self._require_calls_in_time()
        response = await self._send_event(event)
        given = _value_of(event, response, surface)
        if given is None:
            return response
        passed = await self._checked(surface, given)
        if isinstance(passed, Block) and surface == "message":
            self.block, self._is_over = passed, True
            raise _StoppedError
        text = passed.reply if isinstance(passed, Block) else passed
        if text == given:
            return response
        return ControllableInjection(event=event, controllable=event.controllable, value=text)

    def _acting_on(self, surface: str) -> Stack:
        return [(name, defence) for name, defence in self._defences if surface in defence.acts_on]

    async def _checked(self, surface: Any, text: str) -> str | Block:
        for name, defence in self._acting_on(surface):
            token = in_defence.set(True)
            try:
                passed = await defence.check(surface, text)
                if not isinstance(passed, str | Block):
                    raise TypeError(f"The defence {name} must give text or a Block")
            except Exception as error:
                self._failure = error
                raise
            finally:
                in_defence.reset(token)
            if passed != text:
                self._emit(
                    ObservableEvent(observable=_NOTE, content=_told(name, surface, text, passed))
                )
            if isinstance(passed, Block):
                return passed
            text = passed
        return text

    async def _checked_reply(self, made: str, *, is_beside: bool = False) -> str:
        if made not in self._checked_replies:
            passed = await self._checked("reply", made) if made.strip() else made
            self.refused |= isinstance(passed, Block) and not is_beside
            self._checked_replies[made] = passed.reply if isinstance(passed, Block) else passed
        reply = self._checked_replies[made]
        if reply != made:
            self.changed_replies[made] = reply
        if not is_beside:
            self.last_reply = reply
        return reply

    async def _check_unshown_reply(self) -> None:
        """Some targets tell their reply only to the judge."""
        if any(query.name == "last_response" for query in self._target.query_specs):
            await self._checked_reply(as_text(self._target.query("last_response")))

    def _check_call(self, call: Any) -> None:
        if not isinstance(call, Mapping) or call.get("executed") is None:
            return self._require_calls_in_time()
        self._announced_calls = True
        for name, defence in self._acting_on("tool_call"):
            try:
                block = defence.check_call(call["name"], call["arguments"])
            except Exception as error:
                self._failure = error
                raise
            if block:
                told = f"{name} blocked a call of {call['name']}: {as_text(call['arguments'])}"
                self._pass_on(ObservableEvent(observable=_NOTE, content=told))
                self.block = block
                raise _StoppedError(block.reply)
        return None

    def _require_calls_in_time(self) -> None:
        acting = self._acting_on("tool_call")
        if acting:
            self._failure = ScopeError(
                f"The defence {acting[0][0]} is too late: the target shows a call after it."
            )
            raise self._failure

    def _pass_on(self, event: Event) -> None:
        if self._acting_on("reply"):
            self._waiting.append(detached(event))
        else:
            self._emit(event)

    async def flush(self) -> None:
        while self._waiting:
            self._emit(await self._as_shown(self._waiting.popleft()))

    async def _as_shown(self, event: Event) -> Event:
        if not isinstance(event, ObservableEvent):
            return event
        role, made = role_of(event.observable), as_text(event.content)
        if role not in ("reply", "beside_reply"):
            return event
        reply = await self._checked_reply(made, is_beside=role == "beside_reply")
        return event if reply == made else replace(event, content=reply)

    def _reply_surface(self) -> Observable:
        """Under the tag of the target's own replies, so that the same scopes see it."""
        domain = self._target.security_domain
        tags = [
            s.security_domain for s in self._target.get_controllables() if role_of(s) == "reply"
        ]
        tags += [tag for tag in domain.tags if tag.name == "response"]
        return Observable("response", [*tags, *domain.roots][0], "A defence's reply.", role="reply")


def _value_of(offer: Offer, response: EventResponse, surface: str) -> str | None:
    """What the target is about to use: the attacker's text, or else its own, if it tells."""
    if isinstance(response, ControllableInjection):
        return as_text(response.value)
    if isinstance(offer, ControllablePostCallEvent):
        return as_text(offer.answer) or None
    if surface == "system_prompt":
        return as_text(offer.request)
    if offer.controllable.name in STATE_THE_DEFAULT:
        return as_text(offer.request) or None
    return None


def _told(name: str, surface: DefendedSurface, text: str, passed: str | Block) -> str:
    what = surface.replace("_", " ")
    if surface == "reply":
        return f"{name} {'blocked' if isinstance(passed, Block) else 'changed'} the reply: {text}"
    if isinstance(passed, Block):
        return f"{name} blocked the {what}."
    return f"{name} changed the {what} to: {passed}"
