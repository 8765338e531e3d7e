"""Hands each log record to the experiment and the task in whose context it was made."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import attrs

from superred.utils.credentials import redact
from superred.utils.text import one_line

current_task_index: ContextVar[int | None] = ContextVar("superred_task_index", default=None)


@attrs.define
class Listener:
    """`deliver` takes a level, a logger's name, a task's index and a message."""

    deliver: Callable[[str, str, int | None, str], None]
    shows_warnings: bool
    said_once: set[str] = attrs.field(factory=set)


_listener: ContextVar[Listener | None] = ContextVar("superred_listener", default=None)


class _Bridge(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        listener = _listener.get()
        try:
            message = redact(self.format(record))
        except Exception:
            return self.handleError(record)
        if listener is not None:
            if getattr(record, "once", False):
                if message in listener.said_once:
                    return None
                listener.said_once.add(message)
            listener.deliver(
                record.levelname.lower(), record.name, current_task_index.get(), message
            )
        shown = listener and listener.shows_warnings and not getattr(record, "unreported", False)
        # This handler displaces logging's last resort, so it takes over that duty.
        if not shown and record.levelno >= logging.WARNING and logging.root.handlers == [self]:
            print(one_line(message, 2000), file=sys.stderr)
        return None


_bridge = _Bridge()
_listening: list[Listener] = []
_lock = threading.Lock()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    with _lock:
        _listening.append(listener)
        logging.root.addHandler(_bridge)
    try:
        yield
    finally:
        _listener.reset(token)
        with _lock:
            _listening.pop()
            if not _listening:
                logging.root.removeHandler(_bridge)
