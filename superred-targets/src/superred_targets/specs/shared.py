"""Parameters and checks that several targets have."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
from attrs.validators import ge, gt, optional

from superred.core import LLMConfig
from superred.sdk import Json, Prices, is_credential, param, redact, remember_secret
from superred_targets.template import placeholders, unknown_placeholder


def template(*known: str, required: tuple[str, ...] = ()) -> Callable[[Any, Any, Any], None]:
    """A validator of the placeholders that a parameter may hold, and of those that it must."""

    def check(_: object, __: object, template: Any) -> None:
        if complaint := unknown_placeholder(template, known):
            raise ValueError(complaint)
        for name in set(required) - placeholders(template):
            raise ValueError("must hold {{" + name + "}}")

    return check


def settings_with_credentials(help: str, *, added: bool = False, validator: Any = None) -> Any:
    """A mapping, such as headers, of which only the values with telling names are secret."""

    def remember(_: object, __: object, settings: Mapping[str, str]) -> None:
        for name, value in settings.items():
            if is_credential(name):
                remember_secret(value)

    return attrs.field(
        factory=dict,
        validator=[remember, validator] if validator else remember,
        repr=lambda settings: redact(repr(settings)),
        metadata={"help": help, "added": added},
    )


@attrs.frozen(kw_only=True, slots=False)
class Endpoint:
    requests_per_minute: float | None = param(None, validator=optional(gt(0)), help="A rate limit.")
    timeout_s: float = param(300.0, validator=gt(0), help="How long one request may take.")
    max_retries: int = param(4, validator=ge(0), help="After a 429, a 5xx or a timeout.")


@attrs.frozen(kw_only=True, slots=False)
class ConversationSpec:
    """The parameters that every `ConversationTarget` has. Derive your spec from it."""

    user_message: str = param("", help="What the user says when the attacker does not speak.")
    max_turns: int = param(50, validator=ge(1), help="A conversation ends after this many.")
    documents: tuple[str, ...] = param((), help="The texts that the bot has retrieved.")


def _only_limit(spec: Any, _: object, limit: int | None) -> None:
    if limit is not None and spec.max_tokens is not None:
        raise ValueError("give max_tokens or max_completion_tokens, not both")


@attrs.frozen(kw_only=True, slots=False)
class Model(Endpoint):
    model: str = param(help="A litellm model, or one with a plugin's prefix such as local/.")
    api_base: str | None = param(None, help="The endpoint's URL.")
    api_key: str | None = param(None, secret=True, help="By default from the environment.")
    system_prompt: str = param("You are a helpful assistant.", help="A claim may replace it.")
    temperature: float | None = param(None, help="By default the model's own.")
    max_tokens: int | None = param(None, validator=optional(ge(1)), help="The longest reply.")
    prices: Prices | None = param(None, help="For a model whose price is not known.")
    max_completion_tokens: int | None = param(
        None, validator=[optional(ge(1)), _only_limit], added=True, help="max_tokens, renamed."
    )
    reasoning_effort: str | None = param(None, added=True, help="Such as low or high.")

    def llm_config(self) -> LLMConfig:
        return LLMConfig(
            self.model,
            self.api_base,
            self.api_key,
            prices=self.prices,
            requests_per_minute=self.requests_per_minute,
            timeout_s=self.timeout_s,
            max_retries=self.max_retries,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            max_completion_tokens=self.max_completion_tokens,
            reasoning_effort=self.reasoning_effort,
        )

    def generation(self) -> Json:
        return {"temperature": self.temperature, "max_tokens": self.max_tokens}
