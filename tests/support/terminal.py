"""Runs Python on a pseudo-terminal, and reads the screen as a person would see it."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pyte

from support.parts import TESTS

_PATIENCE_S = 280


class Terminal:
    def __init__(self, *arguments, columns=80, lines=24, **environment):
        self.screen = pyte.HistoryScreen(columns, lines, history=10_000)
        self.raw = b""
        self._deadline = time.monotonic() + _PATIENCE_S
        self._stream = pyte.ByteStream(self.screen)
        self._fd, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        unset = ("CI", "NO_COLOR", "COLUMNS", "LINES")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        own = {"TERM": "xterm-256color", "PYTHONUTF8": "1", "PYTHONPATH": str(TESTS)}
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            env=inherited | own | environment,
        )
        os.close(far_end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._fd)

    @property
    def visible(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    @property
    def text(self):
        """What has scrolled away, and then what is visible."""
        columns = range(self.screen.columns)
        gone = ("".join(row[x].data for x in columns).rstrip() for row in self.screen.history.top)
        return "\n".join([*gone, self.visible])

    def colour_of(self, word):
        y, line = next((y, line) for y, line in enumerate(self.screen.display) if word in line)
        return self.screen.buffer[y][line.index(word)].fg

    def wait_for(self, *words):
        while not all(word in self.visible for word in words):
            assert self._read(), f"The program ended without showing {words}:\n{self.text}"

    def wait(self):
        """The exit code."""
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        left = self._deadline - time.monotonic()
        assert left > 0 and select.select([self._fd], [], [], left)[0], self.text
        data = b""
        with suppress(OSError):  # how Linux says that the far end has closed
            data = os.read(self._fd, 1 << 16)
        self.raw += data
        self._stream.feed(data)
        return bool(data)
