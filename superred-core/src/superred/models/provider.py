"""What a provider of models is asked, and gives."""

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
