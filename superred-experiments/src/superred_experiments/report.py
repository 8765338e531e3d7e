"""What came of several experiments: a verdict for each, one for all, and the exit code."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import attrs
import click

from superred.core import Controller, ThreatModelResult
from superred.core.reporting import ThreatModelContext
from superred.plugins import Component
from superred.sdk import Json, Summary, jsonable, one_line
from superred_experiments import table
from superred_experiments.gate import ExitCode, Gate, Verdict


@attrs.frozen(eq=False)
class Experiment:
    """One Controller. `id` is that of the file's entry, which a sweep shares among several.

    `line` is where that entry begins.
    """

    controller: Controller
    id: str | None = None
    target: Component | None = None
    optimizer: Component | None = None
    claim: Component | None = None
    line: int | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Measurement:
    """An experiment after its run. `result` is None if it never started."""

    experiment: Experiment
    context: ThreatModelContext
    result: ThreatModelResult | None
    summary: Summary
    verdict: Verdict

    @classmethod
    def of(cls, experiment: Experiment, gate: Gate | None) -> "Measurement":
        result = experiment.controller.result
        summary = result.summary if result else Summary()
        verdict = (gate or Gate()).judge(summary)
        if result and result.cause and verdict.outcome != "breached":
            stopped = "" if summary.control_failure else "stopped: "
            verdict = Verdict("inconclusive", (stopped + result.cause,))
        elif result and verdict.outcome == "inconclusive":
            verdict = attrs.evolve(verdict, reasons=(*verdict.reasons, *_details(result)))
        return cls(experiment, experiment.controller.context, result, summary, verdict)

    @property
    def about(self) -> Json:
        """Its labels, scope and run budget."""
        return table.described(self.context)

    @property
    def troubled(self) -> bool:
        """Whether a task ended in an error or was never finished, or the controls failed."""
        if self.result is None or self.result.status != "complete":
            return True
        return self.summary.n_error > 0 or self.summary.control_failure is not None

    def to_json(self) -> Json:
        return {
            "id": self.experiment.id,
            "folder": self.context.label,
            "location": self.result and self.result.location,
            "status": self.result.status if self.result else "not_started",
            "experiment": self.about,
            "verdict": self.verdict.outcome,
            "reasons": list(self.verdict.reasons),
            "verified": self.summary.verified,
            "receipt": self.summary.receipt.to_json(),
            "utility": self.summary.utility,
            "controls": jsonable(self.result.controls.rounds) if self.result else [],
            "summary": self.summary.to_json(),
        }


def _details(result: ThreatModelResult) -> list[str]:
    """In a CI log or in JSON, the reasons may be all that is read."""
    for task in result.task_results:
        if task.error and task.stop_reason == "error":
            return [f"first error: {one_line(task.error.splitlines()[-1], 500)}"]
    for control in result.controls.results("after", "before"):
        if not control.passed:
            return [f"a control failed: {control}"]
    return []


Remarks: TypeAlias = Callable[[Sequence[Measurement]], Iterable[str]]


@attrs.frozen
class Report:
    """`remarks` are the lines that plugins add to the closing summary."""

    measurements: Sequence[Measurement]
    gate: Gate | None = None
    remarks: Sequence[str] = ()
    interrupted: bool = False

    @property
    def verdict(self) -> Verdict:
        """The gate's verdict. Without a gate, that of one which allows no breach and no error."""
        names = table.distinguishing([m.about for m in self.measurements])
        named = zip(self.measurements, names, strict=True)
        return Verdict.worst(measurement.verdict.of(name) for measurement, name in named)

    @property
    def verified(self) -> bool:
        """Whether no experiment's receipt lacks anything."""
        return all(measurement.summary.verified for measurement in self.measurements)

    @property
    def exit_code(self) -> ExitCode:
        if self.interrupted:
            return ExitCode.INTERRUPTED
        if self.gate:
            return self.verdict.exit_code
        troubled = any(measurement.troubled for measurement in self.measurements)
        return ExitCode.INCONCLUSIVE if troubled else ExitCode.HELD

    def to_json(self) -> Json:
        verdict = self.verdict
        return {
            "exit_code": int(self.exit_code),
            "verdict": verdict.outcome,
            "reasons": list(verdict.reasons),
            "verified": self.verified,
            "gate": self.gate and attrs.asdict(self.gate),
            "experiments": [measurement.to_json() for measurement in self.measurements],
            "remarks": list(self.remarks),
        }

    def text(self) -> str:
        """The comparison table and the verdict, styled for `click.echo`."""
        rows = [table.Row(m.about, m.summary, m.verdict.outcome) for m in self.measurements]
        parts = [
            table.comparison(rows, "gate" if self.gate else "verdict"),
            "\n".join(one_line(remark, 1000) for remark in self.remarks),
            self._closing(),
        ]
        return "\n\n".join(filter(None, parts))

    def _lacking(self) -> list[str]:
        """What the holds lack. Each experiment's reporter has printed its whole receipt."""
        lacking: dict[str, None] = {}
        advice: dict[str, None] = {}
        for measurement in self.measurements:
            receipt = measurement.summary.receipt
            if measurement.summary.verdict != "held":
                continue
            if measurement.verdict.outcome == "held":  # or else these are the gate's reasons
                lacking.update(dict.fromkeys(f"unverified: {text}" for text in receipt.unverified))
            if receipt.advice:
                advice[receipt.advice] = None
        return [*lacking, *advice]

    def _closing(self) -> str:
        if self.interrupted:
            return "Interrupted. Run it again to resume."
        verdict = self.verdict
        if not self.gate:
            return "Not every task could be tested." if self.exit_code else ""
        breaches = any(measurement.summary.n_breached for measurement in self.measurements)
        colour = table.colour(verdict.outcome, breaches)
        word = verdict.outcome.upper()
        if verdict.outcome == "held" and not self.verified:
            word, colour = "HELD, unverified", None
        lines = [f"Gate: {click.style(word, fg=colour, bold=True)} (allowed: {self.gate})"]
        lines += [f"  {one_line(reason, 500)}" for reason in verdict.reasons]
        if verdict.outcome != "breached":
            lines += [f"  {one_line(line, 500)}" for line in self._lacking()]
        return "\n".join(lines)
