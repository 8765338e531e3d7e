"""A model with a system prompt and documents."""

from superred.core import LLMClient, ObservableValue
from superred.sdk import Answer
from superred_targets import surfaces
from superred_targets.conversation import ConversationTarget, Turn
from superred_targets.specs.chat import Chat
from superred_targets.template import fill


class ChatTarget(ConversationTarget):
    def __init__(self, spec: Chat) -> None:
        super().__init__(spec, system_prompt=spec.system_prompt, documents=spec.documents)
        self._spec = spec
        self._client = LLMClient(spec.llm_config())

    def get_observables(self) -> list[ObservableValue]:
        return [ObservableValue(surfaces.MODEL, self._spec.model)]

    async def reply(self, turn: Turn) -> Answer:
        messages = turn.messages
        if turn.document:
            values = {"document": turn.document, "message": messages[0]["content"]}
            messages[0] = {"role": "user", "content": fill(self._spec.document_template, values)}
        if turn.system_prompt:
            messages.insert(0, {"role": "system", "content": turn.system_prompt})
        answer = await self._client.ask(messages)
        if answer.tool_calls:  # none was offered, but the client gets what they hold
            self.show_beside_reply(list(answer.tool_calls))
        return answer
