"""What a report says, whatever its format. All of it is plain data, masked if it is redacted."""

from collections.abc import Callable
from datetime import datetime, timedelta

import attrs

from superred.core import EvaluationResult
from superred.results import About, ControlLog, Conversation, Summary
from superred.sdk import TaskRow, counted
from superred_viewer.describing import HOW_TO_RESUME, limit_note

_PAUSE_BETWEEN_RUNS = timedelta(minutes=1)


@attrs.frozen(kw_only=True)
class Finding:
    """A task, with the one run that a reader should see.

    Attributes:
        run: The run's number. It is None, and the conversation is empty, if its files are lost.
        void: Why the run cannot show a hold, as when the reply was empty or cut off.
    """

    task: TaskRow
    run: int | None
    technique: str | None
    conversation: Conversation
    evaluation: EvaluationResult
    void: str | None = None
    owasp: str | None = None
    advice: str | None = None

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
        return (
            f"{self.task.n_breached_runs:,} of {counted(self.task.n_judged, 'judged run')} breached"
        )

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
    """The verdict of an experiment file's gate, what that `allowed`, and why it did not hold."""

    verdict: str
    allowed: str
    reasons: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Section:
    """One experiment.

    Attributes:
        subject: The target, its defence and the claim.
        attack: The attacker, the scope, and all else that sets it apart from the others.
        folder: The experiment's name in its storage.
        status: `in_progress`, `complete`, `stopped` (see `cause`) or `interrupted`.
        tasks: Those that have ended or were skipped.
        findings: One for each breached task, with its first breach.
        to_review: One for each task that has an unsure run, or too many void ones.
        damage: What could not be read.
        changes: What is different from last time, if there was one.
        replay: The command that sends its winning attacks again.
        line: Its place in the report's experiment file.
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

    @property
    def name(self) -> str:
        return f"{self.subject} · {self.attack}"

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
        file: The experiment file, if the report is of one. Only then can there be a `gate`.
    """

    version: str
    sections: tuple[Section, ...]
    redacted: bool = False
    file: str | None = None
    gate: GateResult | None = None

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
        """Experiments that ran together, or one right after another, count as one occasion."""
        by_start = sorted(self.sections, key=lambda section: section.started_at)
        count, busy_until = 1, by_start[0].last_result_at
        for section in by_start[1:]:
            if section.started_at - busy_until > _PAUSE_BETWEEN_RUNS:
                count += 1
            busy_until = max(busy_until, section.last_result_at)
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
