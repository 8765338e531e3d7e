"""The process's one live area of the terminal: open while any experiment is not over."""

import atexit
import logging
import sys
import threading
import time
from contextlib import ExitStack

from rich.console import Console
from rich.live import Live
from rich.text import Text

from superred.core.reporting import DiagnosticEvent
from superred.sdk import describe_error, one_line
from superred_viewer.dashboard.names import name
from superred_viewer.dashboard.parts import STYLES
from superred_viewer.dashboard.screens import Screen
from superred_viewer.dashboard.state import Experiment
from superred_viewer.dashboard.streams import diverted

log = logging.getLogger("superred.dashboard")

_PAUSE_S = 0.25
_CPU_SHARE = 0.05  # a large sweep is painted less often

_lock = threading.RLock()
_canvas: "_Canvas | None" = None


def join(experiment: Experiment) -> None:
    global _canvas
    with _lock:
        if _canvas:
            _canvas.experiments.append(experiment)
        else:
            _canvas = _Canvas(experiment)


def leave(experiment: Experiment) -> None:
    with _lock:
        experiment.over = True
        if _canvas and all(each.over for each in _canvas.experiments):
            _close()


def note(experiment: Experiment, event: DiagnosticEvent) -> None:
    with _lock:
        if _canvas:
            _canvas.note(experiment, event)


@atexit.register  # a second Ctrl-C can end the program before its experiments
def _close() -> None:
    global _canvas
    with _lock:
        closing, _canvas = _canvas, None
        if closing:
            closing.close()


class _Canvas:
    def __init__(self, first: Experiment) -> None:
        self.experiments = [first]
        self._noted: set[tuple[Experiment | None, str]] = set()
        self._closed = threading.Event()
        self._console = Console(file=sys.stdout)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,  # rich would read printed text as markup
            redirect_stderr=False,
        )
        self._undo = ExitStack()
        self._undo.enter_context(self._live)
        self._streams = self._undo.enter_context(
            diverted(lambda line: self._print(Text.from_ansi(line, overflow="ignore")))
        )
        threading.Thread(target=self._keep_painting, name="superred-dashboard", daemon=True).start()

    def note(self, experiment: Experiment, event: DiagnosticEvent) -> None:
        """Leave a line above the canvas. The same warning from many tasks is one line."""
        warning = event.level != "info"
        if (key := (None if warning else experiment, event.message)) not in self._noted:
            self._noted.add(key)
            who = name(self.experiments).of.get(experiment, experiment.context.label)
            level = (f"{event.level}: " * warning, STYLES["error"])
            self._print(Text.assemble((who, "dim"), "  ", level, one_line(event.message, 500)))

    def close(self) -> None:
        self._closed.set()
        self._undo.close()
        for each in self.experiments:
            each.over = True
        if self._noted:
            self._print(Text())
        for line in Screen(self.experiments, self._console.width).summary():
            self._print(line)

    def _print(self, line: Text) -> None:
        with _lock:
            self._console.print(line, soft_wrap=line.overflow == "ignore")

    def _keep_painting(self) -> None:
        pause = _PAUSE_S / 5
        try:
            while not self._closed.wait(pause):
                started = time.thread_time()
                self._paint()
                pause = max(_PAUSE_S, (time.thread_time() - started) / _CPU_SHARE)
        except Exception as error:
            log.warning(
                "The dashboard failed: %s. The results are not affected.", describe_error(error)
            )

    def _paint(self) -> None:
        width, height = self._console.size
        unfinished = one_line(" ".join(Text.from_ansi(s.unfinished).plain for s in self._streams))
        lines = Screen(self.experiments.copy(), width).live(height - 1, unfinished)
        frame = Text("\n", no_wrap=True, overflow="ellipsis").join(lines)
        with _lock:
            if not self._closed.is_set():
                self._live.update(frame, refresh=True)
