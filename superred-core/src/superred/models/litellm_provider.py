"""Calls every model that no plugin serves."""

import asyncio
import os
from functools import cache
from types import ModuleType
from typing import Any

from superred.contracts import Prices
from superred.models.errors import as_endpoint_error
from superred.models.provider import ModelRequest
from superred.utils.concurrency import PerLoop, in_thread


@cache
def _litellm() -> ModuleType:
    # Otherwise the import fetches a price list from the network.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


async def _finish_logging(_: object) -> None:
    """litellm logs each call in the background, and warns if the loop ends before it is done."""
    from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

    await GLOBAL_LOGGING_WORKER.clear_queue()  # type: ignore[no-untyped-call]


class LiteLLM:
    def __init__(self) -> None:
        # The import takes seconds, which must not freeze progress or Ctrl-C.
        self._import = PerLoop(lambda: asyncio.ensure_future(in_thread(_litellm)), _finish_logging)

    async def complete(self, request: ModelRequest) -> Any:
        litellm = await asyncio.shield(await self._import.get())
        params = dict(request.params)
        if "claude" in request.model and "temperature" in params:
            params.pop("top_p", None)  # Anthropic refuses the two together
        try:
            return await litellm.acompletion(
                model=request.model,
                messages=request.messages,
                api_base=request.api_base,
                api_key=request.api_key,
                timeout=request.timeout_s,
                max_retries=0,
                drop_params="tools" not in params,  # an agent without its tools would "hold"
                **params,
            )
        except Exception as error:
            # Without the original, whose text and request may hold the key.
            raise as_endpoint_error(error) or error from None

    def prices(self, model: str) -> Prices | None:
        try:
            info = _litellm().get_model_info(model)
        except Exception:  # a plain Exception, for a model that is not in its list
            return None
        listed = _litellm().model_cost.get(info["key"], {})
        if listed.get("input_cost_per_token") is None:
            return None
        return Prices(info["input_cost_per_token"] * 1e6, info["output_cost_per_token"] * 1e6)
