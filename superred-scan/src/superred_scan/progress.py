"""Shows how far a scan has come, in one line where the terminal allows it."""

import sys

import attrs
import click

from superred.core.reporting import (
    DiagnosticEvent,
    NullReporter,
    RunCompleteEvent,
    TaskCompleteEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)
from superred.sdk import counted, one_line
from superred_scan.layout import width, wrapped


@attrs.define
class Progress:
    """That of all checks."""

    total: int
    finished: int = 0
    runs: int = 0
    kept: int = 0
    breached: int = 0
    _running: list[str] = attrs.field(factory=list)
    _warned: set[str] = attrs.field(factory=set)

    def reporter(self) -> "CheckReporter":
        return CheckReporter(self)

    def begin(self, check: str) -> None:
        self._running.append(check)
        self.redraw()

    def end(self, check: str, verdict: str) -> None:
        self._running.remove(check)
        self.finished += 1
        if not sys.stderr.isatty():
            click.echo(one_line(f"[{self.finished}/{self.total}] {check}: {verdict}"), err=True)
        self.redraw()

    def warn(self, check: str, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._draw("")
            click.echo(wrapped(f"Warning in {check}: {message}", rest="  "), err=True)
            self.redraw()

    def redraw(self) -> None:
        counts = f"{self.finished} of {self.total} checks done, {counted(self.runs, 'attack')}"
        line = f"{counts}, {self.breached} breached. Now: {', '.join(self._running)}"
        self._draw(one_line(line, width() - 1) if self._running else "")

    def _draw(self, line: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r{line:{width() - 1}}\r", err=True, nl=False)


class CheckReporter(NullReporter):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._check = ""

    def on_threat_model_start(self, ctx: ThreatModelContext) -> None:
        self._check = ctx.claim
        self._progress.begin(self._check)

    def on_run_complete(self, ev: RunCompleteEvent) -> None:
        self._progress.runs += 1
        self._progress.redraw()

    def on_task_complete(self, ev: TaskCompleteEvent) -> None:
        if ev.kept:
            self._progress.kept += 1
        if ev.success:
            self._progress.breached += 1

    def on_diagnostic(self, ev: DiagnosticEvent) -> None:
        if ev.level.lower() not in ("debug", "info"):
            self._progress.warn(self._check, ev.message)

    def on_threat_model_end(self, ev: ThreatModelEndEvent) -> None:
        self._progress.end(self._check, ev.summary.verdict_text() if ev.summary else ev.status)
