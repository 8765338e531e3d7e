"""What a report's first page and the website's overview say of several experiments at once."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import superred_findings
from superred.results import SEVERITIES, StoredExperiment, Summary
from superred.sdk import counted
from superred_viewer.describing import last_result_at
from superred_viewer.reports.model import Changes


def next_step(summaries: Sequence[Summary], tally: Mapping[str, int], file: str | None) -> str:
    """`tally` has the breaches by severity."""
    for severity in reversed(SEVERITIES):
        if severity in tally:
            worst = counted(tally[severity], f"{severity} finding")
            replay = shlex.join(["superred", "replay", file or "FILE"])
            return f"Fix the {worst} first. To see whether a fix works, run: {replay}"
    if any(summary.doubts for summary in summaries):
        return "Remove the causes that kept tasks from being tested, and run the test again."
    for summary in summaries:
        if summary.verdict_text() == "held, unverified":
            return summary.receipt.advice or "Supply the evidence that is listed as not verified."
    if tally:
        return "Every finding is accepted. Check that the reasons still apply."
    return "Run the test again whenever the application changes."


def joint_receipt(summaries: Sequence[Summary]) -> list[tuple[str, str]]:
    """By title. A check that only some of the experiments have says how many."""
    checks: dict[str, Counter[str]] = defaultdict(Counter)
    for summary in summaries:
        checks["Not verified"].update(summary.receipt.unverified)
        checks["Verified"].update(summary.receipt.verified)
        checks["Taken on trust"].update(summary.receipt.trusted)
    lines = []
    for title, counts in checks.items():
        texts = []
        for text, count in counts.most_common():
            share = f" ({count} of {len(summaries)} experiments)"
            texts.append(text if count == len(summaries) else text + share)
        if texts:
            lines.append((title, "; ".join(texts)))
    n_judged = sum(summary.n_judged_runs for summary in summaries)
    n_breached = sum(summary.n_breached_runs for summary in summaries)
    return [*lines, ("Tried", f"{n_breached:,} of {counted(n_judged, 'judged run')} breached")]


def changes_in(experiment: StoredExperiment) -> Changes | None:
    """Since its last complete snapshot, if it has one."""
    with suppress(OSError, ValueError):  # a damaged past does not change today's verdict
        for name in experiment.snapshot_names:
            before = experiment.snapshot(name)
            if before.status == "complete":
                compared = superred_findings.compare(before, experiment)
                return Changes(
                    since=last_result_at(before),
                    counts=compared.counts,
                    warnings=tuple(compared.warnings),
                )
    return None


def joint_changes(each: Iterable[Changes | None]) -> Changes | None:
    """`each` has an item for every experiment."""
    counts: Counter[str] = Counter()
    warnings: dict[str, None] = {}
    times, n_left_out = [], 0
    for changes in each:
        if changes is None:
            n_left_out += 1
            continue
        counts.update(changes.counts)
        warnings |= dict.fromkeys(changes.warnings)
        times.append(changes.since)
    if not times:
        return None
    left_out = [f"This leaves out {counted(n_left_out, 'experiment')}."] if n_left_out else []
    return Changes(since=min(times), counts=dict(counts), warnings=(*left_out, *warnings))
