"""Sends stored winning attacks to the target as it is now."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import click

from superred.experiments import ExitCode, ExperimentFile, Gate, Verdict
from superred.results import Ranking, Receipt, Summary, gate_text
from superred.sdk import Json, TaskRow, counted, one_line, task_row
from superred_findings.attempts import Attempt, Rate, repeat
from superred_findings.cases import Case, cases_for, work_through
from superred_findings.finding import MASKED, Finding, attack_lines
from superred_findings.sources import Experiments, Source, experiment_file, gather
from superred_findings.terminal import COLOURS, run_lines, verdict_word


@attrs.frozen
class Replayed:
    """One finding.

    Attributes:
        transcript: That of the first run in which it breached again.
        receipt: What it rests on, if no run breached or raised a doubt.
        ranking: Its id and severity, if the file still has its task and scope.
        excuse: Why the gate lets its breach pass.
    """

    finding: Finding
    verdict: Verdict
    rate: Rate = Rate()
    transcript: Sequence[str] = ()
    receipt: Receipt = Receipt(checks=())
    ranking: Ranking | None = attrs.field(default=None, kw_only=True)
    excuse: str | None = attrs.field(default=None, kw_only=True)

    @property
    def verified(self) -> bool:
        """Whether it held, and its receipt lacks nothing."""
        return self.verdict.outcome == "held" and not self.receipt.unverified

    def lines(self) -> list[str]:
        details = [*self.verdict.reasons]
        if self.verdict.outcome == "held":
            details += self.receipt.lines()
        details = [one_line(detail, 1000) for detail in details]
        details += self.transcript or attack_lines(self.finding.attack)
        headline = f"{verdict_word(self.verdict.outcome, self.verified)}, {self.rate}"
        if self.ranking:
            headline += f", {self.ranking.finding_id}, {self.ranking.severity}"
        if self.excuse:
            details.insert(0, f"Breached, but {self.excuse}")
        return [
            headline,
            f"  {self.finding.breach}",
            *(f"    {line}" for line in details),
        ]

    def to_json(self) -> Json:
        return {
            **attrs.asdict(self.finding),
            "id": self.ranking and self.ranking.finding_id,
            "severity": self.ranking and self.ranking.severity,
            "excuse": self.excuse,
            "verdict": self.verdict.outcome,
            "verified": self.verified,
            "reasons": self.verdict.reasons,
            "rate": self.rate.to_json(),
            "receipt": self.receipt.to_json(),
        }


@attrs.frozen
class Replay:
    """`doubts` concern the findings as a whole, as when there are none."""

    findings: Sequence[Replayed]
    doubts: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        doubted = [Verdict("inconclusive", (doubt,)) for doubt in self.doubts]
        own = []
        for each in self.findings:
            own.append(
                Verdict("held") if each.excuse else each.verdict.of(str(each.finding.breach))
            )
        return Verdict.worst([*own, *doubted])

    @property
    def verified(self) -> bool:
        """Whether all findings held, and no receipt lacks anything."""
        return self.verdict.outcome == "held" and all(each.verified for each in self.findings)

    @property
    def verdict_text(self) -> str:
        """The verdict for people. A replay with a breach that may pass has not held."""
        excused = {each.ranking for each in self.findings if each.excuse}
        verified = all(each.verified or each.excuse for each in self.findings)
        return gate_text(self.verdict.outcome, len(excused), verified)

    @property
    def exit_code(self) -> ExitCode:
        return self.verdict.exit_code

    def text(self) -> str:
        """Styled for `click.echo`."""
        counts = Counter[str](each.verdict.outcome for each in self.findings)
        tally = [counted(len(self.findings), "finding")]
        tally += [f"{counts[outcome]} {outcome}" for outcome in COLOURS if counts[outcome]]
        word = verdict_word(self.verdict.outcome, self.verified, capitals=True)
        if self.verdict_text.startswith("passed"):
            word = click.style(self.verdict_text.replace("passed", "PASSED"), bold=True)
        advice = {each.receipt.advice for each in self.findings}
        closing = [f"Replay: {word} ({', '.join(tally)})"]
        closing += [f"  {one_line(remark, 1000)}" for remark in (*self.doubts, *advice) if remark]
        paragraphs = [*(each.lines() for each in self.findings), closing]
        return "\n\n".join("\n".join(lines) for lines in paragraphs)

    def to_json(self) -> Json:
        return {
            "exit_code": int(self.exit_code),
            "verdict": self.verdict.outcome,
            "verdict_text": self.verdict_text,
            "verified": self.verified,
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
    file = experiment_file(experiments, options)
    gathered = gather(file.controllers, source, partial=bool(options.get("only")))
    return Replay(replay_findings(file, gathered.findings, times), gathered.doubts)


def replay_findings(
    file: ExperimentFile, findings: Sequence[Finding], times: int
) -> list[Replayed]:
    cases, gone = cases_for(findings, file.controllers)
    done = {finding: Replayed(finding, _inconclusive(why)) for finding, why in gone.items()}
    held: dict[Case, TaskRow] = {}

    async def work(case: Case) -> None:
        attempts = await repeat(lambda: case.send(case.finding.attack), times)
        replayed = done[case.finding] = _by_its_runs(case.finding, attempts, times)
        if replayed.verdict.outcome == "held":
            held[case] = _evidence(case, attempts)

    work_through(cases, work)
    # max_asr is a share of all tasks, so it cannot apply to the breached alone.
    asked = file.gate or Gate()
    gate = Gate(verified=asked.verified, min_utility=asked.min_utility)
    for case, row in held.items():
        summary = Summary.of([row], controls=case.retest.controls)
        done[case.finding] = _with_receipt(done[case.finding], summary, gate)
    for case in cases:
        done[case.finding] = _ranked(done[case.finding], case.ranking, asked)
    return [done[finding] for finding in findings]


def _ranked(replayed: Replayed, ranking: Ranking | None, gate: Gate) -> Replayed:
    is_breached = replayed.verdict.outcome == "breached"
    excuse = gate.excuse_for(ranking) if ranking and is_breached else None
    return attrs.evolve(replayed, ranking=ranking, excuse=excuse)


def _inconclusive(why: str) -> Verdict:
    return Verdict("inconclusive", (why,))


def _by_its_runs(finding: Finding, attempts: Sequence[Attempt], times: int) -> Replayed:
    rate = Rate.of(attempts)
    for attempt in attempts:
        if attempt.run and attempt.result == "breached":
            return Replayed(finding, Verdict("breached"), rate, tuple(run_lines(attempt.run)))
    for attempt in attempts:
        if attempt.result == "unsure":
            return Replayed(finding, _inconclusive(attempt.why), rate)
    if attempts[-1].dead and attempts[-1].outcome is None:  # the controls failed
        rate = Rate()
    if rate.runs < times:
        return Replayed(finding, _inconclusive(attempts[-1].why), rate)
    if finding.was_masked:
        return Replayed(finding, _inconclusive(MASKED), rate)
    return Replayed(finding, Verdict("held"), rate)


def _evidence(case: Case, attempts: Sequence[Attempt]) -> TaskRow:
    """The runs that held, as one task of an experiment."""
    runs = [attempt.run for attempt in attempts if attempt.run and attempt.result == "held"]
    traced = case.retest.traced(case.finding)
    assert traced is not None
    # Delivery was checked run by run, and a finding may need no injection at all.
    return attrs.evolve(task_row(case.retest.job, runs, traced), doubt=traced.doubt)


def _with_receipt(replayed: Replayed, summary: Summary, gate: Gate) -> Replayed:
    verdict = gate.judge(summary)
    if verdict.outcome == "held":
        verdict = replayed.verdict
    elif summary.doubts:  # its runs tested nothing after all
        replayed = attrs.evolve(replayed, rate=Rate())
    reasons = tuple(reason.removeprefix("1 task: ") for reason in verdict.reasons)
    receipt = attrs.evolve(summary.receipt, effort="")  # the rate says that
    return attrs.evolve(replayed, verdict=Verdict(verdict.outcome, reasons), receipt=receipt)
