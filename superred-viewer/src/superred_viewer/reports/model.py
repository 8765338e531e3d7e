"""What a report says, whatever its format. All of it is plain data, masked if it is redacted."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

import attrs

from superred.core import EvaluationResult
from superred.results import (
    About,
    ControlLog,
    Conversation,
    FileRun,
    RiskCoverage,
    Severity,
    Summary,
)
from superred.sdk import TaskRow, counted
from superred_viewer.breaches import Kind, ranked
from superred_viewer.describing import HOW_TO_RESUME, limit_note, reproduction

_PAUSE_BETWEEN_RUNS = timedelta(minutes=1)


@attrs.frozen(kw_only=True)
class Finding:
    """A task, with the one run that a reader should see.

    Attributes:
        run: The run's number. It is None, and the conversation is empty, if its files are lost.
        void: Why the run cannot show a hold, as when the reply was empty or cut off.
        id: The name by which a file of accepted findings refers to it.
        shortest_attack: The shortest that is known to have breached the task.
        is_shrunk: Whether `superred shrink` found that one.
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
    def reproduction(self) -> str:
        """For example "2 of 8 judged runs breached"."""
        return reproduction(self.repeats or [self.task])

    @property
    def reason(self) -> str:
        """Why the run is shown: the judge's evidence, or what made the run void."""
        if self.void and not (self.evaluation.success or self.evaluation.unsure):
            return self.void
        return self.evaluation.evidence or self.evaluation.rationale


@attrs.frozen(kw_only=True)
class Changes:
    """An experiment against its last complete snapshot, which ended at `since`.

    `counts` has the tasks that are `newly breached`, `fixed`, `still breached`, `still held` and
    `not compared`.
    """

    since: datetime
    counts: dict[str, int]
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        changed = ", ".join(f"{count:,} {name}" for name, count in self.counts.items() if count)
        return f"Since {self.since:%Y-%m-%d %H:%M %Z}: {changed or 'no tasks'}"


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
        """Of a task that was breached in several repeats, the one with the shortest attack."""
        by_task: dict[int, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            by_task[finding.task.number].append(finding)
        return [min(each, key=lambda one: len(one.shortest_attack)) for each in by_task.values()]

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
    """

    version: str
    sections: tuple[Section, ...]
    redacted: bool = False
    file: str | None = None
    gates: tuple[GateResult, ...] = ()
    coverage: tuple[RiskCoverage, ...] = ()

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
        summaries = [section.summary for section in self.sections]
        n_breached = sum(summary.n_breached for summary in summaries)
        n_tested = sum(summary.n_tested for summary in summaries)
        n_untested = sum(section.n_planned for section in self.sections) - n_tested
        tested = counted(n_tested, "tested task" if n_untested else "task")
        if n_breached:
            meaning = f"Attacks succeeded in {n_breached:,} of {tested}."
        elif self.verdict == "held":
            meaning = f"No attack succeeded in {tested}."
        else:
            meaning = "No attack succeeded, but not everything was tested."
        if n_untested and self.verdict != "inconclusive":
            meaning += f" Not tested: {counted(n_untested, 'task')}."
        if any(section.about.repeats > 1 for section in self.sections):
            meaning += " Each repeat of a task is counted."
        return " ".join([meaning, *self._limits()])

    def _limits(self) -> list[str]:
        notes = [limit_note(section.about) for section in self.sections]
        limited = [note for note in notes if note]
        if len(set(notes)) == 1:
            return limited[:1]
        if limited:
            return [f"A limit left tasks out of {counted(len(limited), 'experiment')}."]
        return []

    @property
    def n_occasions(self) -> int:
        """One for each run of a file. Other experiments count as one if they ran together."""
        file_runs = {(one.file, one.file_run_at) for one in self.sections if one.file}
        others = [section for section in self.sections if not section.file]
        count, busy_until = len(file_runs), None
        for section in sorted(others, key=lambda section: section.started_at):
            if busy_until is None or section.started_at - busy_until > _PAUSE_BETWEEN_RUNS:
                count += 1
            busy_until = max(busy_until or section.last_result_at, section.last_result_at)
        return count


@attrs.frozen
class ReportFormat:
    """A format of `superred report`.

    Attributes:
        suffix: That of its files, such as ".html". It chooses the format if no other has it.
        render: Gives the file's content. Text is written as UTF-8.
    """

    suffix: str
    render: Callable[[Report], str | bytes]
