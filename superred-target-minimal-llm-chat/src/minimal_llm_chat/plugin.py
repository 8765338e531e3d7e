import attrs

from minimal_llm_chat.target import MinimalLLMChatTarget
from superred import hookimpl
from superred.sdk import param


@attrs.frozen(kw_only=True)
class MinimalLLMChat:
    """A model that answers one user message. The claim sets its system prompt.

    Tags: system > user_input. With user_input alone, the attacker does not see the reply.
    """

    model: str = param(help="A litellm model, or one with a plugin's prefix such as local/.")
    api_base: str | None = param(None, help="The endpoint's URL.")
    api_key: str | None = param(None, secret=True, help="By default from the environment.")
    temperature: float | None = param(None, added=True, help="By default the model's own.")
    max_tokens: int | None = param(None, added=True, help="The longest reply.")
    max_completion_tokens: int | None = param(None, added=True, help="max_tokens, renamed.")
    reasoning_effort: str | None = param(None, added=True, help="Such as low or high.")

    def __attrs_post_init__(self) -> None:
        self.build()  # which checks the settings

    def build(self) -> MinimalLLMChatTarget:
        return MinimalLLMChatTarget(**attrs.asdict(self))


@hookimpl
def superred_targets() -> dict[str, type]:
    return {"minimal-llm-chat": MinimalLLMChat}
