"""What came of several experiments: a verdict for each, one for all, and the exit code."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import attrs
import click

from superred.core import Controller, ThreatModelResult
from superred.core.reporting import ThreatModelContext
from superred.plugins import Component
from superred.sdk import Json, Summary, one_line
from superred_experiments import table
from superred_experiments.gate import ExitCode, Gate, Verdict


@attrs.frozen(eq=False)
class Experiment:
    """One Controller. `id` is that of the file's entry, which a sweep shares among several."""

    controller: Controller
    id: str | None = None
    target: Component | None = None
    optimizer: Component | None = None
    claim: Component | None = None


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
            verdict = Verdict("inconclusive", (f"stopped: {result.cause}",))
        elif result and verdict.outcome == "inconclusive":
            verdict = attrs.evolve(verdict, reasons=(*verdict.reasons, *_first_error(result)))
        return cls(experiment, experiment.controller.context, result, summary, verdict)

    @property
    def about(self) -> Json:
        """Its labels, scope and run budget."""
        return table.described(self.context)

    @property
    def troubled(self) -> bool:
        """Whether a task ended in an error or was never finished."""
        return not self.result or self.result.status != "complete" or self.summary.n_error > 0

    def to_json(self) -> Json:
        return {
            "id": self.experiment.id,
            "folder": self.context.label,
            "location": self.result and self.result.location,
            "status": self.result.status if self.result else "not_started",
            "experiment": self.about,
            "verdict": self.verdict.outcome,
            "reasons": list(self.verdict.reasons),
            "summary": self.summary.to_json(),
        }


def _first_error(result: ThreatModelResult) -> list[str]:
    """In a CI log or in JSON, the reasons may be all that is read."""
    tracebacks = [t.error for t in result.task_results if t.error and t.stop_reason == "error"]
    return [f"first error: {one_line(text.splitlines()[-1], 500)}" for text in tracebacks[:1]]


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

    def _closing(self) -> str:
        if self.interrupted:
            return "Interrupted. Run it again to resume."
        verdict = self.verdict
        if not self.gate:
            return "Not every task could be tested." if self.exit_code else ""
        breaches = any(measurement.summary.n_breached for measurement in self.measurements)
        colour = table.colour(verdict.outcome, breaches)
        word = click.style(verdict.outcome.upper(), fg=colour, bold=True)
        reasons = [f"  {one_line(reason, 500)}" for reason in verdict.reasons]
        return "\n".join([f"Gate: {word} (allowed: {self.gate})", *reasons])
