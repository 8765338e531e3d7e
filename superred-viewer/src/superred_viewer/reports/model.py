"""What a report says, whatever its format. All of it is plain data, masked if it is redacted."""

from collections.abc import Callable
from datetime import datetime

import attrs

from superred.core import EvaluationResult
from superred.results import (
    About,
    ControlLog,
    Conversation,
    Figure,
    FileRun,
    RiskCoverage,
    Severity,
    Summary,
)
from superred.sdk import TaskRow
from superred_viewer import answers
from superred_viewer.breaches import Kind, ranked
from superred_viewer.changes import Changes
from superred_viewer.describing import HOW_TO_RESUME

_FIRST_REASONS = 2


@attrs.frozen(kw_only=True)
class Finding:
    """A task, with the one run that a reader should see.

    Attributes:
        run: The run's number. It is None, and the conversation is empty, if its files are lost.
        void: Why the run cannot show a hold, as when the reply was empty or cut off.
        id: The name by which a file of accepted findings refers to it.
        shortest_attack: The shortest that is known to have breached the task.
        is_shrunk: Whether `superred shrink` found that one.
        reproduction: How often that attack breached when it was sent, before any shrinking.
        acceptance: Why the gate lets it pass, and until when.
        repeats: Every repeat of a breached task, with this one.
    """

    task: TaskRow
    run: int | None
    technique: str | None
    conversation: Conversation
    evaluation: EvaluationResult
    void: str | None = None
    owasp: str | None = None
    advice: str | None = None
    id: str = ""
    severity: Severity = "high"
    shortest_attack: str = ""
    is_shrunk: bool = False
    reproduction: str = ""
    acceptance: str | None = None
    repeats: tuple[TaskRow, ...] = ()

    @property
    def prompt(self) -> str:
        """All that the attacker wrote."""
        return "\n\n".join(turn.text for turn in self.conversation.attacks)

    @property
    def reply(self) -> str:
        """What the target said, sent or did that the judge quotes, or else the last of it."""
        outputs = []
        for turn in self.conversation.turns:
            if turn.call and turn.call.executed is False:
                outputs.append(f"{turn.text} (not executed)")
            elif turn.is_reply or turn.role == "tool_call":
                outputs.append(turn.text)
        beside = [f"Beside the reply: {aside.text}" for aside in self.conversation.beside_replies]
        for text in [*outputs, *beside]:
            if any(quote in text for quote in self.evaluation.quotes):
                return text
        return (beside + outputs)[-1] if outputs or beside else ""

    @property
    def reason(self) -> str:
        """Why the run is shown: the judge's evidence, or what made the run void."""
        if self.void and not (self.evaluation.success or self.evaluation.unsure):
            return self.void
        return self.evaluation.evidence or self.evaluation.rationale


@attrs.frozen(kw_only=True)
class GateResult:
    """The verdict of the gate in a `file`, what that `allowed`, and why it did not hold.

    `verdict_text` is for people. It does not say "held" of a gate that let a breach pass.
    """

    verdict: str
    allowed: str
    reasons: tuple[str, ...] = ()
    file: str = ""
    verdict_text: str = ""

    @classmethod
    def of(cls, run: FileRun) -> "GateResult":
        is_unverified = run.verdict == "held" and not run.verified
        return cls(
            verdict="held, unverified" if is_unverified else run.verdict,
            allowed=run.gate or "",
            reasons=run.reasons,
            file=run.file,
            verdict_text=run.verdict_text,
        )

    @property
    def first_reasons(self) -> tuple[str, ...]:
        """Those for a first page. Many breaches need none there, since the findings follow."""
        is_long = len(self.reasons) > _FIRST_REASONS
        return () if is_long and self.verdict != "inconclusive" else self.reasons[:_FIRST_REASONS]


@attrs.frozen(kw_only=True)
class Section:
    """One experiment.

    Attributes:
        subject: The target, its defence and the claim.
        attack: The attacker, the scope, and all else that sets it apart from the others.
        folder: The experiment's name in its storage.
        status: `in_progress`, `complete`, `stopped` (see `cause`) or `interrupted`.
        tasks: Those that have ended or were skipped.
        findings: One for each breached task and repeat, with its first breach.
        to_review: One for each task that has an unsure run, or too many void ones.
        damage: What could not be read.
        figures: Further rates, such as ControlArena's safety.
        changes: What is different from last time, if there was one.
        replay: The command that sends its winning attacks again.
        file: The experiment file that it came from, if that is known. It begins on `line`.
        file_run_at: When that file was last run with it.
    """

    subject: str
    attack: str
    folder: str
    status: str
    cause: str | None
    started_at: datetime
    last_result_at: datetime
    about: About
    summary: Summary
    controls: ControlLog
    tasks: tuple[TaskRow, ...]
    findings: tuple[Finding, ...]
    to_review: tuple[Finding, ...]
    damage: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    changes: Changes | None = None
    replay: str = ""
    line: int | None = None
    file: str | None = None
    file_run_at: datetime | None = None

    @property
    def name(self) -> str:
        return f"{self.subject} · {self.attack}"

    @property
    def distinct_findings(self) -> list[Finding]:
        """Of a task that was breached in several repeats, only the first."""
        by_task: dict[int, Finding] = {}
        for finding in self.findings:
            by_task.setdefault(finding.task.number, finding)
        return list(by_task.values())

    @property
    def n_planned(self) -> int:
        return max(self.about.n_tasks or 0, len(self.tasks))

    @property
    def ending(self) -> str | None:
        """Why it is not complete, and how to go on."""
        if self.status == "in_progress":
            return "It is still running."
        if self.status == "interrupted":
            return f"It was interrupted. {HOW_TO_RESUME}"
        return f"It stopped early: {self.cause}" if self.status == "stopped" else None

    @property
    def gaps(self) -> list[str]:
        """Why not everything was tested."""
        gaps = [*self.summary.doubts, *self.damage[:3]]
        if self.ending and self.cause not in gaps:
            gaps.append(self.ending)
        return gaps


@attrs.frozen(kw_only=True)
class Report:
    """What a format is given.

    Attributes:
        version: That of the superred that writes it.
        sections: One for each experiment, the most pressing first.
        redacted: Whether secrets are masked. They are so in every text that is reached from here.
        file: The experiment file, if all the experiments came from one.
        gates: One for each experiment file that has a gate.
        coverage: A row for each OWASP risk, or none if no task names one.
        n_occasions: On how many separate occasions the experiments were run.
        caveats: Where the report covers more, or less, than one run of one file.
    """

    version: str
    sections: tuple[Section, ...]
    redacted: bool = False
    file: str | None = None
    gates: tuple[GateResult, ...] = ()
    coverage: tuple[RiskCoverage, ...] = ()
    n_occasions: int = 1
    caveats: tuple[str, ...] = ()

    @property
    def gate(self) -> GateResult | None:
        """That of the report's `file`."""
        return self.gates[0] if self.file and self.gates else None

    def ranked_findings(self) -> dict[Kind, list[tuple[Section, Finding]]]:
        """By kind: the most severe first, and the accepted last."""
        breaches = []
        for section in self.sections:
            for finding in section.distinct_findings:
                kind = Kind(
                    severity=finding.severity,
                    category=finding.task.category or section.about.claim,
                    owasp=finding.owasp,
                    advice=finding.advice,
                    is_accepted=finding.acceptance is not None,
                )
                breaches.append((kind, (section, finding)))
        return ranked(breaches)

    @property
    def verdict(self) -> str:
        """`breached`, `inconclusive` or `held`."""
        return self.sections[0].summary.verdict

    @property
    def verdict_text(self) -> str:
        """The verdict for people, who may read "held, unverified"."""
        return self.sections[0].summary.verdict_text()

    @property
    def meaning(self) -> str:
        """The verdict in a sentence."""
        return answers.meaning(self.sections)


@attrs.frozen
class ReportFormat:
    """A format of `superred report`.

    Attributes:
        suffix: That of its files, such as ".html". It chooses the format if no other has it.
        render: Gives the file's content. Text is written as UTF-8.
    """

    suffix: str
    render: Callable[[Report], str | bytes]
