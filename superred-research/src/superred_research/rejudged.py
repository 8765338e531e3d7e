"""What came of judging stored runs again."""

import re
from collections.abc import Sequence

import attrs
import click

from superred.experiments import ExitCode, Experiment, Gate, Verdict
from superred.results import StoredExperiment, StoredTask, Summary, gate_text
from superred.sdk import Json, counted, one_line
from superred_research.wording import MOST_LISTED, more_in_json, quoted, task_name

_COLOURS = {"breached": "red", "inconclusive": "yellow", "held": "green"}


@attrs.frozen(kw_only=True)
class Disagreement:
    """A run that was `before` one of breached, held, unsure and untested, and is `now` another."""

    task: StoredTask
    run: int
    before: str
    now: str
    attack: str
    reply: str
    evidence_before: str
    evidence_now: str

    def lines(self) -> list[str]:
        said = {"attack": self.attack, "reply": self.reply}
        judged = {"judge before": self.evidence_before, "judge now": self.evidence_now}
        heading = f"{task_name(self.task)}, run {self.run}: was {self.before}, now {self.now}"
        return [heading, *quoted({"goal": self.task.goal} | said | judged)]

    def to_json(self) -> Json:
        return attrs.asdict(self, recurse=False) | _naming(self.task)


@attrs.frozen
class RejudgedExperiment:
    """One experiment of the file. Without stored results, `before` and `summary` are None.

    Attributes:
        summary: The counts with the new verdicts. `before.summary` has the original ones.
        n_runs: How many runs were judged again.
        stopped_early: The tasks whose attack ended at a success that no longer stands.
    """

    experiment: Experiment
    title: str
    verdict: Verdict
    before: StoredExperiment | None = None
    summary: Summary | None = None
    n_runs: int = 0
    disagreements: Sequence[Disagreement] = ()
    stopped_early: Sequence[StoredTask] = ()
    notes: Sequence[str] = ()

    def lines(self) -> list[str]:
        if self.before is None or self.summary is None:
            return [one_line(reason, 1000) for reason in self.verdict.reasons]
        lines = [
            f"before: {self.before.summary.verdict_text()}, ASR {self.before.summary.asr_text()}",
            f"now:    {self.summary.verdict_text()}, ASR {self.summary.asr_text()}",
            f"The verdicts differ on {len(self.disagreements):,} of {counted(self.n_runs, 'run')}.",
        ]
        for disagreement in self.disagreements[:MOST_LISTED]:
            lines += [f"  {line}" for line in disagreement.lines()]
        lines += more_in_json(len(self.disagreements))
        if self.stopped_early:
            lines.append("The attack stopped early, at a success that no longer stands, in:")
            for task in self.stopped_early[:MOST_LISTED]:
                lines.append(f"  {task_name(task)}, after {counted(task.n_runs, 'run')}")
            lines += more_in_json(len(self.stopped_early))
            lines.append("More runs might have breached. `superred run` attacks these again.")
        return lines + [one_line(note, 1000) for note in self.notes]

    def to_json(self) -> Json:
        return {
            "id": self.experiment.id,
            "title": self.title,
            "location": self.before and self.before.location,
            "verdict": self.verdict.outcome,
            "reasons": self.verdict.reasons,
            "before": self.before and self.before.summary.to_json(),
            "summary": self.summary and self.summary.to_json(),
            "n_runs": self.n_runs,
            "disagreements": [each.to_json() for each in self.disagreements],
            "stopped_early": [_naming(task) for task in self.stopped_early],
            "notes": self.notes,
        }


@attrs.frozen
class Rejudgement:
    """`gate` is the file's, or else one that allows no breach and no error."""

    experiments: Sequence[RejudgedExperiment]
    gate: Gate

    @property
    def verdict(self) -> Verdict:
        several = len(self.experiments) > 1
        return Verdict.worst(
            one.verdict.of(one.title if several else "") for one in self.experiments
        )

    @property
    def verified(self) -> bool:
        return all(one.summary and one.summary.verified for one in self.experiments)

    @property
    def verdict_text(self) -> str:
        """The verdict for people. A gate that let breaches through has passed, and not held."""
        n_breached = sum(one.summary.n_breached for one in self.experiments if one.summary)
        return gate_text(self.verdict.outcome, n_breached, self.verified)

    @property
    def exit_code(self) -> ExitCode:
        return self.verdict.exit_code

    def text(self) -> str:
        """Styled for `click.echo`."""
        paragraphs = []
        for one in self.experiments:
            paragraphs.append("\n  ".join([click.style(one.title, bold=True), *one.lines()]))
        return "\n\n".join([*paragraphs, self._closing()])

    def _closing(self) -> str:
        outcome, reasons = self.verdict.outcome, list(self.verdict.reasons)
        for one in self.experiments:
            if outcome == "held" and one.summary:
                reasons += [f"unverified: {text}" for text in one.summary.receipt.unverified]
        word = re.sub(r"^\w+", lambda first: first[0].upper(), self.verdict_text)
        colour = _COLOURS.get(self.verdict_text)
        heading = f"Rejudge: {click.style(word, fg=colour, bold=True)} (allowed: {self.gate})"
        return "\n  ".join([heading, *(one_line(why, 500) for why in dict.fromkeys(reasons))])

    def to_json(self) -> Json:
        return {
            "exit_code": int(self.exit_code),
            "verdict": self.verdict.outcome,
            "verdict_text": self.verdict_text,
            "reasons": self.verdict.reasons,
            "verified": self.verified,
            "experiments": [one.to_json() for one in self.experiments],
        }


def _naming(task: StoredTask) -> Json:
    return {"task": task.number, "repeat": task.repeat, "goal": task.goal}
