"""The last lines of the summary: what the verdicts rest on, and how to go on."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from rich.text import Text

from superred.sdk import counted, one_line, printable
from superred_viewer.dashboard import parts
from superred_viewer.dashboard.state import Experiment
from superred_viewer.dashboard.table import stage

_MOST_OF_A_KIND = 3
_RESUME = "Finished tasks are saved. Run it again to resume."
_STYLES = {
    "Inconclusive": parts.STYLES["inconclusive"],
    "Stopped": parts.STYLES["error"],
    "Warning": parts.STYLES["error"],
    "Not verified": "bold",
}

Note = tuple[str, str]  # a title and a text


def closing_notes(experiments: Sequence[Experiment], names: Mapping[Experiment, str]) -> list[Text]:
    ended = [each for each in experiments if each.end]
    lines: list[Text] = []
    for notes_of in (_why_no_verdict, _receipt, _warnings):
        lines += _merged(ended, names, notes_of)
    return [*lines, *_advice(ended), *_how_to_go_on(experiments)]


def _why_no_verdict(experiment: Experiment) -> list[Note]:
    word = stage(experiment)
    if experiment.end is None or word not in ("inconclusive", "stopped"):
        return []
    return [(word.title(), experiment.end.cause or "; ".join(experiment.summary.doubts))]


def _receipt(experiment: Experiment) -> list[Note]:
    summary = experiment.summary
    receipt = summary.receipt
    notes = []
    if summary.verdict == "held":  # a breach needs no evidence, and a doubt was given above
        notes.append(("Verified", "; ".join(receipt.verified)))
        notes.append(("Not verified", "; ".join(receipt.unverified)))
        notes.append(("Taken on trust", "; ".join(receipt.trusted)))
    if summary.utility is not None and summary.utility < 1:
        notes.append(("Utility", f"{summary.utility:.0%} of the controls passed"))
    if summary.n_void_runs or summary.n_unsure_runs or summary.n_blocked_runs:
        notes.append(("Tried", receipt.effort))
    return [note for note in notes if note[1]]


def _warnings(experiment: Experiment) -> list[Note]:
    return [("Warning", warning) for warning in experiment.summary.warnings]


def _merged(
    experiments: Sequence[Experiment],
    names: Mapping[Experiment, str],
    notes_of: Callable[[Experiment], list[Note]],
) -> Iterator[Text]:
    """What several experiments share is said once."""
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in experiments:
        for title, text in notes_of(each):
            holders[title][one_line(text, 500)].append(names[each])
    for title, by_text in holders.items():
        for text, named in list(by_text.items())[:_MOST_OF_A_KIND]:
            who = named[0] if len(named) == 1 else counted(len(named), "experiment")
            label = f"{title} ({who}): " if len(names) > 1 else f"{title}: "
            yield Text.assemble((label, _STYLES.get(title, "dim")), text)
        if len(by_text) > _MOST_OF_A_KIND:
            yield Text(f"and {len(by_text) - _MOST_OF_A_KIND} more, in `superred results`", "dim")


def _advice(experiments: Sequence[Experiment]) -> list[Text]:
    for each in experiments:
        if each.summary.verdict == "held" and each.summary.receipt.advice:
            return [Text(each.summary.receipt.advice)]
    return []


def _how_to_go_on(experiments: Sequence[Experiment]) -> Iterator[Text]:
    folders = []
    for each in experiments:
        if each.end and each.end.location:
            folders.append(os.path.abspath(each.end.location))  # noqa: PTH100
    stages = set(map(stage, experiments))
    if not stages <= {*parts.STYLES, "stopped"}:
        yield Text("Interrupted.", parts.STYLES["error"]) + (f" {_RESUME}" if folders else "")
    elif "stopped" in stages and folders:
        yield Text(_RESUME)
    if folders:
        folder = printable(os.path.commonpath(folders))
        yield Text.assemble(("Results: ", "dim"), folder, overflow="ignore")  # to be copied
