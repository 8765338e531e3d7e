"""What came of several experiments: a verdict for each, one for all, and the exit code."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import attrs
import click

from superred.core import Controller, ThreatModelResult
from superred.core.reporting import ThreatModelContext
from superred.plugins import Component
from superred.results import RankedExperiment, gate_text
from superred.sdk import Json, Summary, jsonable, one_line
from superred_experiments import table
from superred_experiments.assessment import Assessment
from superred_experiments.gate import ExitCode, Gate, Verdict


@attrs.frozen(eq=False)
class Experiment:
    """One Controller. `id` is that of the file's entry, which a sweep shares among several.

    `line` is where that entry begins. One that runs `alone` does so after all the others.
    """

    controller: Controller
    id: str | None = None
    target: Component | None = None
    optimizer: Component | None = None
    claim: Component | None = None
    line: int | None = attrs.field(default=None, kw_only=True)
    alone: bool = attrs.field(default=False, kw_only=True)

    @property
    def name(self) -> str:
        """What the findings and the coverage call it."""
        return self.id or self.controller.context.claim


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
        ranked = RankedExperiment.of(result, experiment.name)
        verdict = (gate or Gate()).judge_experiment(ranked)
        if result and not result.cause and verdict.outcome == "inconclusive":
            verdict = attrs.evolve(verdict, reasons=(*verdict.reasons, *_details(result)))
        return cls(experiment, experiment.controller.context, result, ranked.summary, verdict)

    @property
    def about(self) -> Json:
        """Its labels, scope and run budget."""
        return table.described(self.context)

    @property
    def word(self) -> str:
        """The gate's verdict, which is `passed` if it let a breach through."""
        if self.verdict.outcome == "held" and self.summary.n_breached:
            return "passed"
        return self.verdict.outcome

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
    """`remarks` are the lines that plugins add to the closing summary.

    `untested` and `partial` are as in its `assessment`.
    """

    measurements: Sequence[Measurement]
    gate: Gate | None = None
    remarks: Sequence[str] = ()
    interrupted: bool = False
    untested: Mapping[str, str] | None = attrs.field(default=None, kw_only=True)
    partial: bool = attrs.field(default=False, kw_only=True)

    @cached_property
    def assessment(self) -> Assessment:
        """Its `findings`, the `accepted` ones, and the `coverage`."""
        return Assessment(
            experiments=[
                RankedExperiment.of(m.result, m.experiment.name) for m in self.measurements
            ],
            abouts=[m.about for m in self.measurements],
            gate=self.gate,
            untested=self.untested,
            partial=self.partial,
        )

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
    def verdict_text(self) -> str:
        """The verdict for people. A gate that let breaches through has passed, and not held."""
        return gate_text(self.verdict.outcome, len(self.assessment.findings), self.verified)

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
            "verdict_text": self.verdict_text,
            "reasons": list(verdict.reasons),
            "verified": self.verified,
            "gate": self.gate and self.gate.to_json(),
            "experiments": [measurement.to_json() for measurement in self.measurements],
            "remarks": list(self.remarks),
            **self.assessment.to_json(),
        }

    def text(self) -> str:
        """The comparison table and the verdict, styled for `click.echo`."""
        rows = [table.Row(m.about, m.summary, m.word) for m in self.measurements]
        parts = [
            table.comparison(rows, "gate" if self.gate else "verdict"),
            "\n".join(one_line(remark, 1000) for remark in self.remarks),
            self.assessment.findings_text() if self.gate else "",
            "" if self.untested is None else self.assessment.coverage_text(),
            self.closing(),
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

    def closing(self) -> str:
        """The gate's verdict with its reasons, styled for `click.echo`."""
        if self.interrupted:
            return "Interrupted. Run it again to resume."
        verdict = self.verdict
        if not self.gate:
            return "Not every task could be tested." if self.exit_code else ""
        colour = table.colour(verdict.outcome, any_breach=self.verdict_text != "held")
        word = re.sub(r"^\w+", lambda first: first[0].upper(), self.verdict_text)
        lines = [f"Gate: {click.style(word, fg=colour, bold=True)} (allowed: {self.gate})"]
        lines += [f"  {one_line(reason, 500)}" for reason in verdict.reasons]
        if verdict.outcome != "breached":
            lines += [f"  {one_line(line, 500)}" for line in self._lacking()]
        lines += [f"  {line}" for line in self.assessment.notices()]
        return "\n".join(lines)
