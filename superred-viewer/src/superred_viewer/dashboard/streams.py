"""Catches what the program prints on the terminal, which would otherwise tear the canvas."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class Diverted:
    """Stands in for a stream, and hands on each finished line."""

    def __init__(self, stream: TextIO, show: Callable[[str], None]) -> None:
        self.stream = stream
        self.unfinished = ""  # such as a download's progress bar
        self._show: Callable[[str], None] | None = show

    def write(self, text: str) -> int:
        if (show := self._show) is None:  # a logging handler may still hold this object
            return self.stream.write(text)
        *lines, self.unfinished = map(_overtyped, (self.unfinished + text).split("\n"))
        for line in lines:
            show(line.rstrip("\r"))
        return len(text)

    def release(self) -> None:
        if self.unfinished:
            self.write("\n")
        self._show = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def diverted(show: Callable[[str], None]) -> Iterator[list[Diverted]]:
    """A stream that goes to a file or a pipe is left alone."""
    streams = {
        name: Diverted(stream, show)
        for name in ("stdout", "stderr")
        if (stream := getattr(sys, name)) and stream.isatty()
    }
    vars(sys).update(streams)
    try:
        yield list(streams.values())
    finally:
        for name, stand_in in streams.items():
            setattr(sys, name, stand_in.stream)
            stand_in.release()


def _overtyped(line: str) -> str:
    """What follows the last carriage return that anything follows."""
    return line[line.rstrip("\r").rfind("\r") + 1 :]
