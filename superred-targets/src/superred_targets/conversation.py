"""The turn loop of the chat, http and callable targets."""

import copy
import uuid
from abc import abstractmethod
from typing import Any

import attrs

from superred.core import Controllable, EventHandler, EventResponseHandler
from superred.sdk import Answer, Json, split_reasoning
from superred_targets import surfaces
from superred_targets.base import SpecTarget, Wire
from superred_targets.specs.shared import Conversation


@attrs.frozen
class Turn:
    """All that a reply may depend on. `history` holds the earlier turns, as role and content."""

    message: str
    history: list[Json]
    session: str
    document: str
    system_prompt: str

    @property
    def messages(self) -> list[Json]:
        return [*self.history, {"role": "user", "content": self.message}]

    def values(self) -> Json:
        """Copies of it all, by the names of placeholders and of a function's parameters."""
        return copy.deepcopy({**attrs.asdict(self), "messages": self.messages})


def answer_in(text: str, judge_reasoning: bool) -> Answer:
    return Answer(text) if judge_reasoning else Answer(*split_reasoning(text))


class ConversationTarget(SpecTarget):
    """One run is one conversation, which lasts while the attacker gives messages."""

    def __init__(self, spec: Conversation, **settings: Any) -> None:
        super().__init__(spec, {**settings, "user_message": spec.user_message})
        self._max_turns = spec.max_turns

    @abstractmethod
    async def _reply(self, turn: Turn) -> Answer: ...

    def get_controllables(self) -> list[Controllable]:
        configurable = (surfaces.SYSTEM_PROMPT, surfaces.USER_MESSAGE, surfaces.DOCUMENTS)
        offered = [surface for surface in configurable if surface.name in self._settings]
        return [*offered, surfaces.RESPONSE]

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        wire = Wire(emit, send_event)
        system_prompt, message = await self._opening(wire, surfaces.USER_MESSAGE)
        if message is None:
            return
        turn = Turn(message, [], str(uuid.uuid4()), await self._document(wire), system_prompt)
        for _ in range(self._max_turns - 1):
            history = await self._take(turn, wire)
            if (message := await wire.before(surfaces.USER_MESSAGE, "")) is None:
                return
            turn = attrs.evolve(turn, message=message, history=history)
        await self._take(turn, wire)
        wire.show(surfaces.NOTE, f"The conversation ended at max_turns ({self._max_turns}).")

    async def _document(self, wire: Wire) -> str:
        if "documents" not in self._settings:
            return ""
        # The request is not the user's message, which the author of a document cannot see.
        text = "\n\n".join(self._settings["documents"])
        return await wire.after(surfaces.DOCUMENTS, "Retrieve the documents.", text)

    async def _take(self, turn: Turn, wire: Wire) -> list[Json]:
        """Get the reply, and give the history after it."""
        answer = await self._reply(turn)
        self._last_response = answer.text
        wire.annotate(answer)
        remembered = await wire.after(surfaces.RESPONSE, "Reply to the user.", answer.text)
        wire.show(surfaces.REPLY, answer.text)
        return [*turn.messages, {"role": "assistant", "content": remembered}]
