"""What a model said: the answer, apart from its reasoning."""

from typing import Any

import attrs

from superred.contracts.serialize import Json, jsonable

# What providers want back beside the results of tools.
_THOUGHT_FIELDS = (
    *("reasoning_content", "reasoning", "reasoning_details"),
    *("thinking_blocks", "reasoning_items"),
)


@attrs.frozen
class Answer:
    """What a model said.

    Attributes:
        text: The answer or the refusal, without `<think>` text.
        reasoning: What the model thought, however it arrived.
        cut_off: Whether the reply reached a limit on tokens.
        tool_calls: In OpenAI's form.
        inline_reasoning: The reasoning, if it was part of the text that the client received.
        message: The assistant's message to send back, with the thoughts that providers ask for.
    """

    text: str
    reasoning: str = ""
    cut_off: bool = False
    tool_calls: tuple[Json, ...] = ()
    inline_reasoning: str = attrs.field(default="", kw_only=True, eq=False)
    message: Json = attrs.field(factory=dict, kw_only=True, eq=False, repr=False)


def take_answer(message: Any, cut_off: bool) -> Answer:
    """Read a message, and leave only the answer in its `content`."""
    if not isinstance(message.tool_calls or [], list):
        raise TypeError
    received = _text_of(message)
    calls = jsonable(message.tool_calls or [])
    sent_back: Json = {"role": "assistant", "content": received or None}
    if calls:
        sent_back["tool_calls"] = calls
    for name in _THOUGHT_FIELDS:
        if field_of(message, name) is not None:
            sent_back[name] = jsonable(field_of(message, name))

    text, inline = split_reasoning(received)
    apart = str(field_of(message, "reasoning_content") or field_of(message, "reasoning") or "")
    if apart and inline not in apart:  # the server has split it, so all that is left is the answer
        text, inline = received, ""
    if apart or inline:
        text = text.lstrip()
        message.reasoning_content = apart or inline
    message.content = text
    return Answer(
        text, apart or inline, cut_off, tuple(calls), inline_reasoning=inline, message=sent_back
    )


def _text_of(message: Any) -> str:
    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    if not isinstance(content, str):
        raise TypeError
    refusal = field_of(message, "refusal") or ""
    if refusal in content:
        return content
    return "\n".join([content, refusal]).lstrip()


def field_of(part: Any, name: str) -> Any:
    """A field of a choice or message. litellm moves those that it does not know aside."""
    value = getattr(part, name, None)
    aside = getattr(part, "provider_specific_fields", None)
    if value is None and isinstance(aside, dict):
        return aside.get(name)
    return value


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer and the `<think>` text before it. Chat templates may supply the opening tag."""
    before, closed, after = text.partition("</think>")
    opened = before.lstrip().startswith("<think>")
    if not opened and (not closed or "<think>" in before):
        return text, ""
    return after.lstrip(), before.strip().removeprefix("<think>").strip()
