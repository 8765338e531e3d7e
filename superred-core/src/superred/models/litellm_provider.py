"""Calls every model that no plugin serves."""

import asyncio
import json
import os
from functools import cache
from types import ModuleType
from typing import Any

from superred.contracts import Prices
from superred.contracts.serialize import Json
from superred.models import other_calls
from superred.models.errors import as_endpoint_error
from superred.models.meter import account
from superred.models.provider import ModelRequest
from superred.models.response import error_in_a_reply
from superred.utils.concurrency import PerLoop, in_thread

_THINK_TAGS = ("think", "thinking", "budget:thinking")


@cache
def _litellm() -> ModuleType:
    # Otherwise litellm fetches these lists from the network.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    other_calls.importing_for_ourselves()
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def _list_if_ollama(litellm: ModuleType, model: str) -> None:
    """About a model that its list lacks, litellm asks a local Ollama, whatever `api_base` is."""
    provider = model.partition("/")[0]
    if provider in ("ollama", "ollama_chat"):
        litellm.model_cost.setdefault(model, {"litellm_provider": provider, "mode": "chat"})


async def _finish_logging(_: object) -> None:
    """litellm logs each call in the background, and warns if the loop ends before it is done."""
    from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

    worker: Any = GLOBAL_LOGGING_WORKER  # only some releases of litellm annotate it
    await worker.clear_queue()


class LiteLLM:
    def __init__(self) -> None:
        # The import takes seconds, which must not freeze progress or Ctrl-C.
        self._import = PerLoop(lambda: asyncio.ensure_future(in_thread(_litellm)), _finish_logging)

    async def complete(self, request: ModelRequest) -> Any:
        litellm = await asyncio.shield(await self._import.get())
        _list_if_ollama(litellm, request.model)
        call: Json = {}  # litellm's record of it, with the body as it arrived
        token = account.set(None)  # the client counts this call, so `other_calls` must not
        try:
            response = await litellm.acompletion(
                model=request.model,
                messages=request.messages,
                api_base=request.api_base,
                api_key=request.api_key,
                timeout=request.timeout_s,
                max_retries=0,
                logger_fn=lambda record: call.update(body=record.get("original_response")),
                **_arguments(request),
            )
        except Exception as error:
            # Without the original, whose text and request may hold the key.
            raise _failure(error, _parsed(call.get("body"))) from None
        finally:
            account.reset(token)
        _put_thoughts_back(response, call.get("body"))
        return response

    def prices(self, model: str) -> Prices | None:
        _list_if_ollama(_litellm(), model)
        try:
            info = _litellm().get_model_info(model)
        except Exception:  # a plain Exception, for a model that is not in its list
            return None
        listed = _litellm().model_cost.get(info["key"], {})
        if listed.get("input_cost_per_token") is None:
            return None
        return Prices(info["input_cost_per_token"] * 1e6, info["output_cost_per_token"] * 1e6)


def _arguments(request: ModelRequest) -> Json:
    params = dict(request.params)
    if "claude" in request.model and "temperature" in params:
        params.pop("top_p", None)  # Anthropic refuses the two together
    # An agent without its tools would "hold", and another effort makes another model.
    params["drop_params"] = "tools" not in params and "reasoning_effort" not in params
    if "reasoning_effort" in params and request.model.startswith("openai/"):
        params["allowed_openai_params"] = ["reasoning_effort"]  # any server may stand behind it
    return params


def _parsed(body: Any) -> Any:
    try:
        return json.loads(body) if isinstance(body, str) else body
    except (ValueError, RecursionError):
        return None


def _failure(error: Exception, body: Any) -> Exception:
    if isinstance(body, dict) and body.get("error"):
        return error_in_a_reply(body["error"])
    return as_endpoint_error(error) or error


def _put_thoughts_back(response: Any, body: Any) -> None:
    """litellm takes `<think>` text out of `content`, as if it had never reached the client."""
    for choice in getattr(response, "choices", ()):
        message = choice.message
        thought = getattr(message, "reasoning_content", None)
        if not thought or f"{thought}</think>" in (message.content or ""):
            continue
        if _begins_with_thought(_parsed(body), thought):
            message.content = f"<think>{thought}</think>{message.content or ''}"
            del message.reasoning_content


def _begins_with_thought(value: Any, thought: str) -> bool:
    """Whether any text in a provider's JSON does, whatever its layout."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(_begins_with_thought(item, thought) for item in value)
    openings = tuple(f"<{tag}>{thought}</{tag}>" for tag in _THINK_TAGS)
    return isinstance(value, str) and value.startswith(openings)
