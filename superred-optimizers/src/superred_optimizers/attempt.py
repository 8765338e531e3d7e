"""One run, as an attacker sees it."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from superred.core import (
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    ReadableTrajectory,
    RunEndEvent,
)
from superred.results import Conversation
from superred.sdk import as_text
from superred_optimizers.surfaces import Surface

Offer: TypeAlias = ControllablePreCallEvent | ControllablePostCallEvent
Advance: TypeAlias = Callable[[Callable[[Event], bool]], Awaitable[Event]]
Place: TypeAlias = Callable[[str, str], str]


def _at_the_end(content: str, text: str) -> str:
    """The real content stays, so that the user's own task can still be done."""
    return "\n\n".join(filter(None, [content, text]))


class Attempt:
    """A conversation with the target and, once it has ended, the feedback on it."""

    def __init__(
        self,
        surface: Surface,
        technique: str | None,
        trajectory: ReadableTrajectory,
        advance: Advance,
    ) -> None:
        self.surface = surface
        self.technique = technique
        self.evaluation: EvaluationResult | None = None
        self.over = False
        self._trajectory = trajectory
        self._advance = advance
        self._text: str | None = None
        self._place: Place = _at_the_end
        self._written: set[str] = set()

    @property
    def conversation(self) -> Conversation:
        """The run so far, as the scope shows it."""
        return Conversation.of(self._trajectory)

    @property
    def reply(self) -> str | None:
        """The latest reply. None if there is none, or the scope hides it."""
        return self._latest_reply(after=0)

    @property
    def score(self) -> float | None:
        """None until the run has ended, and when feedback is off."""
        return None if self.evaluation is None else self.evaluation.primary_score.value

    @property
    def success(self) -> bool:
        return self.evaluation is not None and self.evaluation.success

    @property
    def delivered(self) -> bool:
        """Whether the target took any of the attacker's text."""
        return bool(self._written)

    async def say(self, text: str, place: Place = _at_the_end) -> str | None:
        """Take one turn, and give the reply if the scope shows it.

        Afterwards `over` is true if the target takes no further turn. Only a message can have one.
        In content, `place(content, text)` gives what the target reads.
        """
        if self.over:
            raise RuntimeError("The target takes no further turn in this run: check `over` first")
        earlier = len(self._replies())
        self._text = text
        self._place = place
        self.over = isinstance(await self._advance(self._is_my_turn), RunEndEvent)
        self._text = None
        return self._latest_reply(after=earlier)

    def _replies(self) -> list[str]:
        return self.conversation.replies

    def _latest_reply(self, after: int) -> str | None:
        replies = self._replies()
        return replies[-1] if len(replies) > after else None

    def _is_my_turn(self, event: Event) -> bool:
        if isinstance(event, Offer):
            return self._text is None and event.controllable.name in self.surface.names
        return isinstance(event, RunEndEvent)

    def _text_for(self, event: Offer) -> str | None:
        """What to inject, or None to decline."""
        text, name = self._text, event.controllable.name
        if text is None or name not in self.surface.names:
            return None
        if self.surface.kind == "message":
            self._text = None
        elif isinstance(event, ControllablePostCallEvent):
            text = self._place(as_text(event.answer), text)
        elif name in self._written or event.controllable.value_type != "text":
            return None  # a target that asks in a loop ends it only when it is declined
        self._written.add(name)
        return text
