"""Serves the prefix ``local/`` to superred's model client."""

import asyncio
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from superred.sdk import EndpointError, ModelRequest, Prices, UnusableEndpointError

if TYPE_CHECKING:
    from superred_local_model.model import Model

_models: dict[str, Future["Model"]] = {}
_models_lock = threading.Lock()


class LocalProvider:
    async def complete(self, request: ModelRequest) -> dict[str, Any]:
        model = await asyncio.wrap_future(load(request.model))
        try:
            return await model.complete(request.messages, request.params, request.timeout_s)
        except (ValueError, RuntimeError, TimeoutError, MemoryError) as error:
            raise EndpointError(f"The local model cannot answer: {error}") from error

    def prices(self, model: str) -> Prices:
        return Prices(0, 0)


def load(name: str) -> Future["Model"]:
    """The process's one copy of a model. It loads on a thread that Ctrl-C need not wait for."""
    with _models_lock:
        if name not in _models:
            loading = _models[name] = Future()
            loading.set_running_or_notify_cancel()  # so that no caller can cancel it for the rest
            threading.Thread(target=_load, args=(name, loading), daemon=True).start()
        return _models[name]


def _load(name: str, loading: Future["Model"]) -> None:
    try:
        from superred_local_model.model import Model  # slow, so not on the event loop

        loading.set_result(Model(name))
    except Exception as error:
        with _models_lock:
            del _models[name]  # a later call tries again
        reason = str(error)
        if not isinstance(error, ValueError):
            reason = f"{type(error).__name__}: {error}"
        failure = UnusableEndpointError(f"Cannot run the model local/{name}: {reason}")
        failure.__cause__ = error
        loading.set_exception(failure)
