"""Counts the calls that a module makes to litellm itself, so that their cost is not shown as 0."""

import sys
import threading
from collections.abc import Callable
from typing import Any

_COUNTED = "superred_counted"
_lock = threading.Lock()
_watching = False
_imported_by_us = False


def importing_for_ourselves() -> None:
    global _imported_by_us
    _imported_by_us = True


def watch_litellm(on_call: Callable[[], None]) -> None:
    """Have `on_call` run before each request, once litellm is loaded.

    If a module has loaded it since the last look, it did so to call it, and that counts as a call.
    """
    global _watching
    litellm = sys.modules.get("litellm")
    if _watching or not hasattr(litellm, "acompletion"):  # another thread may be importing it
        return
    from litellm import input_callback
    from litellm.integrations.custom_logger import CustomLogger

    class Counter(CustomLogger):
        def log_pre_api_call(self, model: Any, messages: Any, kwargs: Any) -> None:
            if not kwargs.get(_COUNTED):  # some providers announce a call twice
                kwargs[_COUNTED] = True
                on_call()

    with _lock:
        if _watching:
            return
        input_callback.append(Counter())
        _watching = True
    if not _imported_by_us:
        on_call()
