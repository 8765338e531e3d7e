"""What serves a model: a plugin for its prefix, or else litellm."""

from functools import cache
from typing import Any, Protocol

import attrs

from superred.contracts import Prices
from superred.contracts.serialize import Json


@attrs.frozen(kw_only=True)
class ModelRequest:
    """One chat call. `model` has lost the provider's prefix; `params` only steer generation."""

    model: str
    messages: list[Json]
    params: Json = attrs.field(factory=dict)
    api_base: str | None = attrs.field(default=None, repr=False)
    api_key: str | None = attrs.field(default=None, repr=False)
    timeout_s: float = 300.0


class Provider(Protocol):
    """Serves the models of one prefix. One instance serves the process, on any event loop."""

    async def complete(self, request: ModelRequest) -> Any:
        """Make one attempt and give an OpenAI chat completion, as a dict.

        Raise an `EndpointError` on failure: the client does the retrying.
        """

    def prices(self, model: str) -> Prices | None:
        """What the model costs, if that is known."""


def provider_for(model: str) -> tuple[Provider, str]:
    """The provider of `model`, and the name under which it knows the model."""
    prefix, _, name = model.partition("/")
    if name and (provider := _plugin_provider(prefix)):
        return provider, name
    return _litellm_provider(), model


@cache
def _plugin_provider(prefix: str) -> Provider | None:
    from superred.plugins import component, registry

    if not registry().offers("model", prefix):
        return None
    provider: Provider = component("model", prefix).build()
    return provider


@cache
def _litellm_provider() -> Provider:
    from superred.models.litellm_provider import LiteLLM

    return LiteLLM()
