"""Replays each target's findings on every target of a sweep."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs

from superred import Controller
from superred.experiments import RateCell, RateMatrix
from superred.results import TaskRate
from superred.sdk import counted
from superred_findings.finding import BEHIND, Finding, safe_label, target_label
from superred_findings.replaying import Replayed, replay_findings
from superred_findings.sources import Experiments, Source, experiment_file, gather

_NO_FINDINGS = "no findings"
_NO_SHARED_CLAIM = "no shared claim"
_MOST_NOTES = 10
_LEGEND = (
    "Each cell has how often the row's winning attacks breached the column's target, "
    "the 95% interval of that rate, and the number of tasks."
)


def transfer(
    experiments: Experiments, source: Source = None, *, times: int = 5, **options: Any
) -> RateMatrix:
    """Send each winning attack in `source` to all targets of `experiments` that have its claim.

    The arguments are those of `replay`. Rows are the targets on which the attacks were found.
    """
    if times < 1:
        raise ValueError(f"times must be at least 1, not {times}")
    file = experiment_file(experiments, options)
    gathered = gather(file.controllers, source, partial=bool(options.get("only")))
    names = {target_label(each.context): _readable(each) for each in file.controllers}
    tested = {(safe_label(each.context.claim), target_label(each.context)) for each in file}
    sent: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in gathered.findings:
        for target in names:
            if (finding.breach.claim, target) in tested:
                aimed = attrs.evolve(finding, breach=attrs.evolve(finding.breach, target=target))
                sent[finding.breach.target, target].append(aimed)
    # An attack that was found on several targets is sent once.
    distinct = list(dict.fromkeys(finding for own in sent.values() for finding in own))
    replayed = dict(zip(distinct, replay_findings(file, distinct, times), strict=True))
    origins = dict(names)
    for finding in gathered.findings:  # a source may hold findings on targets that the file lacks
        origins.setdefault(finding.breach.target, finding.breach.target)
    with_findings = {finding.breach.target for finding in gathered.findings}
    cells = {}
    for origin, row in origins.items():
        for target, column in names.items():
            cell = _cell([replayed[finding] for finding in sent[origin, target]])
            if origin in with_findings and not sent[origin, target]:
                cell = RateCell(note=_NO_SHARED_CLAIM)
            cells[row, column] = cell
    return RateMatrix(
        corner="found on / sent to",
        rows=list(origins.values()),
        columns=list(names.values()),
        cells=cells,
        notes=[_LEGEND, *_doubts(gathered.doubts, list(replayed.values()))],
    )


def is_complete(matrix: RateMatrix) -> bool:
    """Whether there were findings, and each was put to the test."""
    nothing_to_send = (_NO_FINDINGS, _NO_SHARED_CLAIM)
    notes = [cell.note for cell in matrix.cells.values() if cell.note not in nothing_to_send]
    return bool(notes) and not any(notes)


def _readable(controller: Controller) -> str:
    context = controller.context
    return context.target + (BEHIND + context.defence if context.defence else "")


def _cell(replayed: Sequence[Replayed]) -> RateCell:
    """The attacks on one task are alike, so the task is the unit of the interval."""
    if not replayed:
        return RateCell(note=_NO_FINDINGS)
    outcomes = []
    untested = 0
    for each in replayed:
        if each.verdict.outcome == "inconclusive":
            untested += 1
            continue
        breach = each.finding.breach
        task = breach.claim, breach.goal, breach.task
        outcomes += [(task, run < each.rate.breaches) for run in range(each.rate.runs)]
    note = f"{counted(untested, 'attack')} not tested" if untested else ""
    return RateCell(TaskRate.of(outcomes), note)


def _doubts(of_sources: Sequence[str], replayed: Sequence[Replayed]) -> list[str]:
    doubts = list(of_sources)
    for each in replayed:
        if each.verdict.outcome == "inconclusive":
            doubts += [f"not tested: {reason}" for reason in each.verdict.reasons]
        elif each.verdict.outcome == "held":
            doubts += [f"holds are unverified: {text}" for text in each.receipt.unverified]
    return [f"Note: {doubt.rstrip('.')}." for doubt in dict.fromkeys(doubts)][:_MOST_NOTES]
