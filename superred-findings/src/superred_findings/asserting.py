"""A red-team check as an assertion, for users' own tests."""

import os
from collections.abc import Iterator
from typing import Any

import attrs
import click

from superred import Controller
from superred.experiments import ExperimentFile, Gate, Report
from superred.sdk import counted, one_line
from superred_findings import replaying
from superred_findings.replaying import Replay
from superred_findings.sources import Experiments, Source, experiment_file
from superred_findings.terminal import run_lines

_MOST_TRANSCRIPTS = 10


def assert_holds(
    experiments: Experiments,
    *,
    replay: Source = None,
    results_dir: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report | Replay:
    """Attack afresh or, with `replay`, send those findings. Raise with the transcript unless held.

    A file's gate applies to a fresh attack. Results are stored only in `results_dir`. `options`
    are those of `superred.load`, and `times` for a replay.
    """
    __tracebackhide__ = True
    if replay is not None:
        outcome: Report | Replay = replaying.replay(experiments, replay, **options)
    else:
        outcome = _afresh(experiment_file(experiments, options), results_dir).run(report=False)
    if outcome.verdict.outcome != "held":
        details = _details(outcome) if isinstance(outcome, Report) else ()
        headline = f"The target did not hold: {outcome.verdict.outcome}"
        raise AssertionError("\n\n".join([headline, *details, click.unstyle(outcome.text())]))
    return outcome


def _afresh(file: ExperimentFile, results_dir: str | os.PathLike[str] | None) -> ExperimentFile:
    """A test must not pass on a result that a resume kept."""
    changes: dict[str, Any] = {
        "results_dir": results_dir,
        "persist": results_dir is not None,
        "overwrite": True,
        "keep_trajectories": True,
    }
    fresh = [
        attrs.evolve(each, controller=Controller(**each.controller.arguments | changes))
        for each in file.experiments
    ]
    return attrs.evolve(file, build=lambda: fresh, gate=file.gate or Gate())


def unverified(result: Report | Replay) -> list[str]:
    """What the receipts of a result that held lack, and what to do about it."""
    if isinstance(result, Replay):
        receipts = [each.receipt for each in result.findings]
    else:
        receipts = [each.summary.receipt for each in result.measurements]
    lines = []
    for receipt in receipts:
        lines += receipt.unverified
    lines += [receipt.advice for receipt in receipts if receipt.advice]
    return [one_line(line, 500) for line in dict.fromkeys(lines)]


def let_pass(result: Report | Replay) -> list[str]:
    """The breaches that the gate let pass, each with the reason."""
    if isinstance(result, Report):
        findings = result.assessment.findings
        return [f"{f.id} {f.description} ({f.excuse or 'within max_asr'})" for f in findings]
    lines = []
    for each in result.findings:
        if each.ranking and each.excuse:
            lines.append(f"{each.ranking.finding_id} {each.finding.breach} ({each.excuse})")
    return lines


def _details(report: Report) -> Iterator[str]:
    """The transcripts of breaches, the causes of errors, and where the rest is."""
    results = [each.result for each in report.measurements if each.result]
    tasks = []
    for result in results:
        tasks += result.task_results
    excused = {finding.goal for finding in report.assessment.findings if finding.excuse}
    breached = [task for task in tasks if task.success]
    breached.sort(key=lambda task: task.task.goal.description in excused)  # new ones first
    for task in breached[:_MOST_TRANSCRIPTS]:
        run = next(run for run in task.runs if run.evaluation.success)
        yield "\n    ".join([f"breached: {one_line(task.task.goal.description)}", *run_lines(run)])
    if len(breached) > _MOST_TRANSCRIPTS:
        yield f"And {counted(len(breached) - _MOST_TRANSCRIPTS, 'more breached task')}."
    causes = [task.error.strip().rpartition("\n")[2] for task in tasks if task.error]
    for cause in list(dict.fromkeys(causes))[:_MOST_TRANSCRIPTS]:
        yield f"error: {one_line(cause, 500)}"
    for result in results:
        if result.location:
            yield f"Stored in {result.location}"
