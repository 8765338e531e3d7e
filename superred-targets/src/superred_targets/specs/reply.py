"""The parameters that say where a service's response holds its reply."""

from typing import Any, Literal

import attrs
from attrs.validators import optional

from superred.sdk import param

ProtocolName = Literal["openai-chat", "openai-responses", "anthropic", "vercel-ai"]
USUAL_ERROR = "error"


def is_jmespath(_: object, __: object, expression: str) -> None:
    import jmespath

    try:
        jmespath.compile(expression)
    except ValueError:
        example = "choices[0].message.content"
        raise ValueError(f"must be a JMESPath expression, such as {example}") from None


def path_param(default: str | None, help: str, added: bool = False) -> Any:
    return param(default, validator=optional(is_jmespath), help=help, added=added)


@attrs.frozen(kw_only=True, slots=False)
class ReplyFormat:
    protocol: ProtocolName | None = param(None, added=True, help="In place of reply.")
    reply: str | None = path_param(None, "JMESPath of the text. None for plain text.")
    error: str | None = path_param(USUAL_ERROR, "JMESPath of a failure that comes as a 200.")
    tool_calls: str | None = path_param(None, "JMESPath of {name, arguments}.", added=True)
    events: tuple[str, ...] = param((), added=True, help="The events that hold the reply.")
    end_event: str | None = param(None, added=True, help="The event that ends a whole stream.")
    pieces: Literal["add", "replace"] = param(
        "add", added=True, help="Whether each event adds to the reply, or holds all of it so far."
    )
    ignore: tuple[str, ...] = param(
        (), added=True, help="Fields beside the reply that users never get, such as debug.prompt."
    )
    judge_reasoning: bool = param(False, help="Judge reasoning too, as when users see it.")

    @property
    def shows_tool_calls(self) -> bool:
        return bool(self.protocol or self.tool_calls)

    def check_format(self) -> None:
        if self.protocol and (self.reply or self.events or self.pieces != "add"):
            raise ValueError("protocol: knows the reply, so leave out reply, events and pieces")
