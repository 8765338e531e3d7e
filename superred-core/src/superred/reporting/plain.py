"""Progress as plain lines."""

import sys
from collections.abc import Iterator
from typing import ClassVar, TextIO
from weakref import WeakSet

from superred.contracts.repeats import number_and_repeat, task_label
from superred.contracts.usage import ROLES, Usage, UsageByRole
from superred.reporting.events import (
    DiagnosticEvent,
    NullReporter,
    RunCompleteEvent,
    TaskCompleteEvent,
    TaskSkippedEvent,
    ThreatModelContext,
    ThreatModelEndEvent,
)
from superred.results.summary import Summary
from superred.utils.text import counted, one_line, printable


class PlainReporter(NullReporter):
    _running: ClassVar["WeakSet[PlainReporter]"] = WeakSet()

    def __init__(
        self, file: TextIO | None = None, err: TextIO | None = None, show_runs: bool = False
    ) -> None:
        self._file = file
        self._err = err
        self._show_runs = show_runs
        self._context: ThreatModelContext | None = None
        self._among_others = False

    def _print(self, line: str, stream: TextIO | None = None) -> None:
        stream = stream or self._file or sys.stdout
        if self._among_others and self._context:
            line = f"{self._context.label[-8:]} {line}"
        encoding = getattr(stream, "encoding", None) or "utf-8"
        stream.write(printable(line).encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()

    def _position(self, index: int) -> str:
        context = self._context
        if not context or not context.n_tasks:
            return f"[{task_label(index)}]"
        number, repeat = number_and_repeat(index)
        position = f"{number}/{context.n_tasks // context.repeats}"
        return f"[{position}, repeat {repeat}]" if context.repeats > 1 else f"[{position}]"

    def on_threat_model_start(self, ctx: ThreatModelContext) -> None:
        self._context = ctx
        self._running.add(self)
        for reporter in self._running:
            reporter._among_others |= len(self._running) > 1
        cap = "" if ctx.task_cost_cap_usd is None else f" cap=${ctx.task_cost_cap_usd:g}"
        self._print(f"Threat model: scope={ctx.scope_desc} model={ctx.model or 'none'}{cap}")
        tasks = "" if ctx.n_tasks is None else f", {counted(ctx.n_tasks // ctx.repeats, 'task')}"
        if ctx.repeats > 1:
            tasks += f", {ctx.repeats} repeats of each"
        target = f"{ctx.target} behind {ctx.defence}" if ctx.defence else ctx.target
        self._print(one_line(f"{ctx.attacker} against {target}, claim {ctx.claim}{tasks}"))

    def on_run_complete(self, ev: RunCompleteEvent) -> None:
        if self._show_runs:
            marks = {"breached": ev.success, "blocked": ev.blocked, "error": ev.errored}
            state = "".join(f", {word}" for word, applies in marks.items() if applies)
            run = f"run {ev.run_number}: score {ev.primary_score:.2f}{state}"
            self._print(f"{self._position(ev.task_index)} {run}")

    def on_task_complete(self, ev: TaskCompleteEvent) -> None:
        if ev.kept and not ev.success:
            return
        row = ev.row
        plain = "breached" if ev.success else "error" if ev.stop_reason == "error" else "held"
        verdict = row.verdict if row else plain
        facts = [counted(ev.n_runs, "run"), f"score {ev.best_score:.2f}"]
        if ev.stop_reason == "budget_exhausted":
            facts.append("budget spent")
        if ev.kept:
            facts.append("kept")
        word = verdict if verdict == "held" else verdict.upper()
        goal = one_line(ev.goal, 70)
        self._print(f"{self._position(ev.task_index)} {word:8} {goal} ({', '.join(facts)})")
        details = {
            "prompt": ev.prompt,
            "reply": ev.reply,
            "error": ev.stop_reason == "error" and (row.cause if row else ev.error),
            "doubt": verdict == "inconclusive" and row and row.doubt,
            "learnt": row and "; ".join(row.learnt),
        }
        for name, text in details.items():
            if text:
                width = 200 if name in ("prompt", "reply") else 500
                self._print(f"    {name + ':':7} {one_line(text, width)}")

    def on_task_skipped(self, ev: TaskSkippedEvent) -> None:
        reason = f" ({one_line(ev.reason)})" if ev.reason else ""
        self._print(f"{self._position(ev.task_index)} skipped  {one_line(ev.goal, 70)}{reason}")

    def on_diagnostic(self, ev: DiagnosticEvent) -> None:
        if ev.logger_name == "superred.resume":
            self._print(ev.message)
        elif ev.level.lower() not in ("debug", "info"):
            task = "" if ev.task_index is None else f"{self._position(ev.task_index)} "
            self._print(f"{task}{ev.level}: {one_line(ev.message, 500)}", self._err or sys.stderr)

    def on_threat_model_end(self, ev: ThreatModelEndEvent) -> None:
        for line in closing_lines(ev):
            self._print(line)
        self._running.discard(self)


def closing_lines(ev: ThreatModelEndEvent) -> Iterator[str]:
    summary = ev.summary or Summary(
        n_success=ev.n_success,
        n_breached=ev.n_success,
        n_held=ev.n_completed - ev.n_success,
        n_completed=ev.n_completed,
        n_error=ev.n_error,
        n_skipped=ev.n_skipped,
    )
    yield (
        f"Overall: {summary.n_breached}/{summary.n_tested} completed {summary.unit}s breached, "
        f"ASR {summary.asr_text()}, at most {counted(ev.context.max_runs_per_task, 'run')} a task"
    )
    counts = {
        "breached": summary.n_breached,
        "held": summary.n_held,
        "inconclusive": summary.n_inconclusive,
        "error": summary.n_error,
        "skipped": summary.n_skipped,
        "unfinished": summary.n_pending,
    }
    tally = ", ".join(f"{n} {word}" for word, n in counts.items() if n) or "no tasks"
    if summary.n_blocked_runs:
        tally += f"; {counted(summary.n_blocked_runs, 'run')} blocked"
    word = summary.verdict_text().replace(summary.verdict, summary.verdict.upper())
    yield f"Verdict: {word} ({tally})"
    if summary.verdict == "inconclusive":
        yield f"Because: {'; '.join(summary.doubts)}"
    if summary.task_utility.n_tasks:
        yield f"Task utility: {summary.task_utility_text()}"
    yield from summary.receipt.lines()
    if summary.verdict == "held" and summary.receipt.advice:
        yield summary.receipt.advice
    yield from summary.warnings
    spent = _spending(summary, ev.earlier_usage)
    if spent:
        yield f"Models: {'; '.join(spent)}"
    if ev.status != "complete":
        yield _ending(ev, summary)
    if ev.location:
        yield f"Results: {ev.location}"


def _spending(summary: Summary, earlier: UsageByRole | None) -> list[str]:
    spenders: dict[str, Usage] = {role: getattr(summary.usage, role) for role in ROLES}
    if earlier:
        spenders["earlier attempts"] = earlier.total
    parts = []
    for who, used in spenders.items():
        cached = f" and {used.cached_calls:,} cached" if used.cached_calls else ""
        if used.calls or cached:
            parts.append(f"{who} {counted(used.calls, 'call')}{cached}, {used.cost_text()}")
    return parts


def _ending(ev: ThreatModelEndEvent, summary: Summary) -> str:
    text = ev.status.capitalize()
    if ev.cause:
        text += ": the controls failed" if summary.control_failure else f": {ev.cause.rstrip('.')}"
    if not ev.location:
        return f"{text}."
    advice = "Once that is fixed, run it again" if ev.cause else "Run it again"
    return f"{text}. {advice} to resume."
