"""Finds what serves a model: a plugin for its prefix, or else litellm."""

from functools import cache

from superred.models.provider import Provider


def provider_for(model: str) -> tuple[Provider, str]:
    """The provider of `model`, and the name under which it knows the model."""
    prefix, _, name = model.partition("/")
    provider = _plugin_provider(prefix) if name else None
    if provider:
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
