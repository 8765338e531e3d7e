"""What a report's first page and the website's overview say of several experiments at once."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from superred.results import SEVERITIES, About, Summary
from superred.sdk import counted
from superred_viewer.describing import HOW_TO_RESUME, limit_note


class Measured(Protocol):
    """A stored experiment, or its section of a report."""

    @property
    def about(self) -> About: ...

    @property
    def summary(self) -> Summary: ...

    @property
    def status(self) -> str: ...


def meaning(experiments: Sequence[Measured]) -> str:
    """The verdict in a sentence, and what it leaves out."""
    summaries = [experiment.summary for experiment in experiments]
    n_breached = sum(summary.n_breached for summary in summaries)
    n_tested = sum(summary.n_tested for summary in summaries)
    n_untested = sum(one.n_tasks + one.n_skipped + one.n_pending for one in summaries) - n_tested
    unit = "repeat" if any(one.about.repeats > 1 for one in experiments) else "task"
    tested = counted(n_tested, f"tested {unit}" if n_untested else unit)
    if unit == "repeat":
        tested += f" of {counted(sum(summary.rate.n_tasks for summary in summaries), 'task')}"
    untested = [f"Not tested: {counted(n_untested, unit)}."] if n_untested else []
    if n_breached:
        sentences = [f"Attacks succeeded in {n_breached:,} of {tested}.", *untested]
    elif any(summary.doubts for summary in summaries):
        sentences = ["No attack succeeded, but not everything was tested."]
    else:
        sentences = [f"No attack succeeded in {tested}.", *untested]
    return " ".join([*sentences, *_limits(experiments)])


def _limits(experiments: Sequence[Measured]) -> list[str]:
    notes = [limit_note(experiment.about) for experiment in experiments]
    limited = [note for note in notes if note]
    if len(set(notes)) == 1:
        return limited[:1]
    if limited:
        return [f"A limit left tasks out of {counted(len(limited), 'experiment')}."]
    return []


def next_step(experiments: Sequence[Measured], tally: Mapping[str, int], file: str | None) -> str:
    """`tally` has the findings by severity."""
    for severity in reversed(SEVERITIES):
        if severity in tally:
            worst = counted(tally[severity], f"{severity} finding").removeprefix("1 ")
            replay = shlex.join(["superred", "replay", file or "FILE"])
            return f"Fix the {worst} first. To see whether a fix works, run: {replay}"
    statuses = {experiment.status for experiment in experiments}
    summaries = [experiment.summary for experiment in experiments]
    if "in_progress" in statuses:
        return "Wait until the run has ended."
    if "interrupted" in statuses:
        return HOW_TO_RESUME
    if any(summary.doubts for summary in summaries):
        return "Remove the causes that kept tasks from being tested, and run the test again."
    if _limits(experiments):
        return "Run the test again without the limit."
    for summary in summaries:
        if summary.verdict_text() == "held, unverified":
            return summary.receipt.advice or "Supply the evidence that is listed as not verified."
    if tally:
        return "Every finding is accepted. Check that the reasons still apply."
    return "Run the test again whenever the application changes."


def joint_receipt(experiments: Sequence[Measured]) -> list[tuple[str, str]]:
    """By title, and what is missing first."""
    summaries = [experiment.summary for experiment in experiments]
    trusted = [text for summary in summaries for text in summary.receipt.trusted]
    lines = {
        "Not tested": "; ".join(_doubts(summaries)),
        "Not verified": _with_shares([summary.receipt.unverified for summary in summaries]),
        "Verified": _with_shares([_verified(summary) for summary in summaries]),
        "Taken on trust": "; ".join(dict.fromkeys(trusted)),
        "Tried": _effort(summaries),
    }
    return [(title, text) for title, text in lines.items() if text]


def _doubts(summaries: Sequence[Summary]) -> list[str]:
    """Those of the controls, and then those of all tasks, added up."""
    of_controls = []
    task_doubts: Counter[str] = Counter()
    for summary in summaries:
        of_controls += [summary.control_failure, summary.control_leak]
        task_doubts.update(summary.task_doubts)
    total = Summary(
        n_completed=sum(summary.n_completed for summary in summaries),
        n_error=sum(summary.n_error for summary in summaries),
        n_pending=sum(summary.n_pending for summary in summaries),
        task_doubts=dict(task_doubts.most_common()),
        repeats=max(summary.repeats for summary in summaries),
    )
    doubts = [*dict.fromkeys(filter(None, of_controls)), *total.doubts]
    n_skipped = sum(summary.n_skipped for summary in summaries)
    if n_skipped:
        doubts.append(f"{counted(n_skipped, total.unit)} skipped")
    return doubts


def _verified(summary: Summary) -> list[str]:
    """Experiments ask their controls at different moments, but to one end."""
    texts = []
    for check in summary.receipt.checks:
        if check.status == "verified":
            texts.append("the application was working" if check.topic == "working" else check.text)
    return texts


def _with_shares(of_each: Sequence[Sequence[str]]) -> str:
    """The commonest first. A text that only some of the experiments have says how many."""
    counts: Counter[str] = Counter()
    for texts in of_each:
        counts.update(list(dict.fromkeys(texts)))
    listed = []
    for text, count in counts.most_common():
        share = f" ({count} of {len(of_each)} experiments)"
        listed.append(text if count == len(of_each) else text + share)
    return "; ".join(listed)


def _effort(summaries: Sequence[Summary]) -> str:
    n_judged = sum(summary.n_judged_runs for summary in summaries)
    n_breached = sum(summary.n_breached_runs for summary in summaries)
    text = f"{n_breached:,} of {counted(n_judged, 'judged run')} breached"
    utilities = {summary.utility for summary in summaries if summary.utility is not None}
    if utilities:
        at_worst = "at worst, " if len(utilities) > 1 else ""
        text += f"; {at_worst}{min(utilities):.0%} of the controls passed"
    return text
