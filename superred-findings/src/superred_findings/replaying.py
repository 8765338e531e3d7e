"""Sends stored winning attacks to the target as it is now."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from superred.experiments import ExitCode, Verdict
from superred.sdk import Json, counted, one_line
from superred_findings.bench import Case, Experiments, cases_for, loaded, work_through
from superred_findings.finding import Finding, attack_lines
from superred_findings.sources import Source, gather
from superred_findings.terminal import COLOURS, coloured
from superred_findings.trial import Rate, Trial, repeat


@attrs.frozen
class Replayed:
    """One finding. `transcript` is that of the first run in which it breached again."""

    finding: Finding
    verdict: Verdict
    rate: Rate = Rate()
    transcript: Sequence[str] = ()

    @classmethod
    def of(cls, finding: Finding, trials: Sequence[Trial], times: int) -> "Replayed":
        rate = Rate.of(trials)
        if breach := next((trial for trial in trials if trial.outcome == "breached"), None):
            return cls(finding, Verdict("breached"), rate, breach.transcript)
        if rate.runs < times:
            return cls(finding, Verdict("inconclusive", (trials[-1].why,)), rate)
        return cls(finding, Verdict("held"), rate)

    def lines(self) -> list[str]:
        details = [
            *(one_line(reason, 500) for reason in self.verdict.reasons),
            *(self.transcript or attack_lines(self.finding.attack)),
        ]
        outcome = self.verdict.outcome
        head = [f"{coloured(outcome, outcome)}, {self.rate}", f"  {self.finding.breach}"]
        return [*head, *(f"    {line}" for line in details)]

    def to_json(self) -> Json:
        return {
            **attrs.asdict(self.finding),
            "verdict": self.verdict.outcome,
            "reasons": self.verdict.reasons,
            "rate": self.rate.to_json(),
        }


@attrs.frozen
class Replay:
    """`doubts` concern the findings as a whole, as when there are none.

    A gate's `max_asr` is a share of all tasks, so it cannot apply to the breached ones alone.
    """

    findings: Sequence[Replayed]
    doubts: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        doubted = [Verdict("inconclusive", (doubt,)) for doubt in self.doubts]
        own = [each.verdict.of(str(each.finding.breach)) for each in self.findings]
        return Verdict.worst([*own, *doubted])

    @property
    def exit_code(self) -> ExitCode:
        return self.verdict.exit_code

    def text(self) -> str:
        """Styled for `click.echo`."""
        counts = Counter[str](each.verdict.outcome for each in self.findings)
        tally = "".join(f", {counts[outcome]} {outcome}" for outcome in COLOURS if counts[outcome])
        word = coloured(self.verdict.outcome.upper(), self.verdict.outcome)
        closing = [
            f"Replay: {word} ({counted(len(self.findings), 'finding')}{tally})",
            *(f"  {one_line(doubt, 1000)}" for doubt in self.doubts),
        ]
        return "\n\n".join(map("\n".join, [*(each.lines() for each in self.findings), closing]))

    def to_json(self) -> Json:
        return {
            "exit_code": int(self.exit_code),
            "verdict": self.verdict.outcome,
            "reasons": self.verdict.reasons,
            "findings": [each.to_json() for each in self.findings],
        }


def replay(
    experiments: Experiments, source: Source = None, *, times: int = 5, **options: Any
) -> Replay:
    """Send each winning attack in `source` to the targets of `experiments`, so many `times`.

    `experiments` is a file, with the `options` of `superred.load`, or Controllers. `source` is a
    results folder, an experiment, a snapshot or a regression file: by default their own results.
    """
    if times < 1:
        raise ValueError(f"times must be at least 1, not {times}")
    controllers = loaded(experiments, options).controllers
    gathered = gather(controllers, source, partial=bool(options.get("only")))
    cases, gone = cases_for(gathered.findings, controllers)
    done = {each: Replayed(each, Verdict("inconclusive", (why,))) for each, why in gone.items()}

    async def work(case: Case) -> None:
        trials = await repeat(lambda: case.try_attack(case.finding.attack), times)
        done[case.finding] = Replayed.of(case.finding, trials, times)

    work_through(cases, work)
    return Replay([done[finding] for finding in gathered.findings], gathered.doubts)
