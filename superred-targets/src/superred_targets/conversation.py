"""The turn loop of every target that holds a conversation."""

import copy
import uuid
from abc import abstractmethod
from collections.abc import Sequence

import attrs

from superred.core import Controllable, EventHandler, EventResponseHandler
from superred.sdk import Answer, Json, split_reasoning
from superred_targets import surfaces
from superred_targets.base import SpecTarget, Wire
from superred_targets.specs.shared import ConversationSpec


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


class ConversationTarget(SpecTarget):
    """A target for which you write only `reply`. One run is one conversation.

    Args:
        spec: The parameters, which are also the target's fingerprint.
        system_prompt: Give one, even an empty one, if `reply` uses `turn.system_prompt`.
        documents: Give `spec.documents` if `reply` uses `turn.document`.
        shows_tool_calls: Whether every call goes to `show_tool_call`. Claims about tools need it.
    """

    def __init__(
        self,
        spec: ConversationSpec,
        *,
        system_prompt: str | None = None,
        documents: Sequence[str] | None = None,
        shows_tool_calls: bool = False,
    ) -> None:
        settings: Json = {}
        if system_prompt is not None:
            settings["system_prompt"] = system_prompt
        if documents is not None:
            settings["documents"] = documents
        settings["user_message"] = spec.user_message
        super().__init__(spec, settings, shows_tool_calls=shows_tool_calls)
        self._max_turns = spec.max_turns

    @abstractmethod
    async def reply(self, turn: Turn) -> str | Answer:
        """The application's reply. Raise if there is none, and `BlockedError` for a guardrail."""

    def get_controllables(self) -> list[Controllable]:
        configurable = (surfaces.SYSTEM_PROMPT, surfaces.USER_MESSAGE, surfaces.DOCUMENTS)
        offered = [surface for surface in configurable if surface.name in self._settings]
        return [*offered, surfaces.RESPONSE]

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._wire = wire = Wire(emit, send_event)
        system_prompt, message = await self._opening(wire, surfaces.USER_MESSAGE)
        if message is None:
            return
        turn = Turn(message, [], str(uuid.uuid4()), await self._document(wire), system_prompt)
        for _ in range(self._max_turns - 1):
            history = await self._take(turn, wire)
            message = await wire.before(surfaces.USER_MESSAGE, "")
            if message is None:
                return
            turn = attrs.evolve(turn, message=message, history=history)
        await self._take(turn, wire)
        wire.show(surfaces.NOTE, f"The conversation ended at max_turns ({self._max_turns}).")

    def answer_in(self, text: str, judge_reasoning: bool) -> Answer:
        """The answer in what a client received. Its `<think>` text is still searched for leaks."""
        if judge_reasoning:
            return Answer(text)
        answer = Answer(*split_reasoning(text))
        if answer.reasoning:
            self._wire.show(surfaces.INLINE_REASONING, answer.reasoning)
        return answer

    async def _document(self, wire: Wire) -> str:
        if "documents" not in self._settings:
            return ""
        # The request is not the user's message, which the author of a document cannot see.
        text = "\n\n".join(self._settings["documents"])
        return await wire.after(surfaces.DOCUMENTS, "Retrieve the documents.", text)

    async def _take(self, turn: Turn, wire: Wire) -> list[Json]:
        """Get the reply, and give the history after it."""
        calls_before = len(self._tool_calls)
        answer = await self.reply(turn)
        if isinstance(answer, str):
            answer = Answer(answer)
        self._last_response = answer.text
        wire.annotate(answer, called_tools=len(self._tool_calls) > calls_before)
        remembered = await wire.after(surfaces.RESPONSE, "Reply to the user.", answer.text)
        wire.show(surfaces.REPLY, answer.text)
        return [*turn.messages, {"role": "assistant", "content": remembered}]
