"""The table of experiments. On a narrow terminal it gives up the columns that say least."""

import textwrap
from collections.abc import Mapping, Sequence

import attrs
from rich.cells import cell_len
from rich.text import Text

from superred.sdk import Summary
from superred_viewer.dashboard import parts
from superred_viewer.dashboard.names import shortened
from superred_viewer.dashboard.state import Experiment, seconds_left

_GAP = 2
_BAR_WIDTH = 12
_ROOMY_NAME, _CRAMPED_NAME, _SHORTEST_NAME = 36, 26, 13


@attrs.frozen
class _Column:
    heading: str
    cells: list[Text]
    numeric: bool = True

    def aligned(self) -> list[Text]:
        cells = [Text(self.heading, "dim"), *self.cells]
        width = max(cell.cell_len for cell in cells)
        for cell in cells:
            cell.align("right" if self.numeric else "left", width)
        return cells


def table(
    experiments: Sequence[Experiment], names: Mapping[Experiment, str], width: int, fold: bool
) -> list[Text]:
    """A heading, and a line for each experiment. With `fold`, a long name runs over more lines."""
    labels = ["Experiment", *(names[each] for each in experiments)]
    longest = max(_SHORTEST_NAME, *map(cell_len, labels))
    columns = {column.heading: column.aligned() for column in _columns(experiments)}

    def room() -> int:
        return width - sum(cells[0].cell_len + _GAP for cells in columns.values())

    counts = parts.tally(each.summary for each in experiments)
    empty = [word.title() for word in ("skipped", "error") if not counts[word]]
    for wanted, dispensable in (
        (_ROOMY_NAME, [*empty, "Spend", "Progress"]),
        (
            _CRAMPED_NAME,
            ["Skipped", "Held", "Runs breached", "Inconclusive", "Tasks", "Error", "Breached"],
        ),
    ):
        for heading in dispensable:
            if room() < min(longest, wanted):
                columns.pop(heading, None)

    name_width = max(room(), _SHORTEST_NAME)
    lines = []
    for number, (label, *cells) in enumerate(zip(labels, *columns.values(), strict=True)):
        folded = textwrap.wrap(label, name_width, subsequent_indent="  ")
        first, *rest = folded if fold else [shortened(label, name_width)]
        name = parts.fitted(Text(first, "" if number else "dim"), name_width)
        lines += [Text(" " * _GAP).join([name, *cells]), *map(Text, rest)]
    return lines


def _columns(experiments: Sequence[Experiment]) -> list[_Column]:
    counts = [parts.tally([each.summary]) for each in experiments]
    bars = [
        parts.bar(count, each.n_planned, _BAR_WIDTH)
        for each, count in zip(experiments, counts, strict=True)
    ]
    outcomes = []
    for word, style in parts.STYLES.items():
        if word != "inconclusive" or any(count[word] for count in counts):
            outcomes.append(_Column(word.title(), [_count(count[word], style) for count in counts]))
    return [
        _Column("Status", [status(each) for each in experiments], numeric=False),
        _Column("Progress", bars, numeric=False),
        _Column("Tasks", [Text(f"{each.n_done}/{each.n_planned}") for each in experiments]),
        _Column("ASR (95% CI)", [_asr(each.summary) for each in experiments], numeric=False),
        _Column("Runs breached", [Text(each.summary.runs_text()) for each in experiments]),
        *outcomes,
        _Column("Spend", [Text(each.spend.cost_text()) for each in experiments]),
    ]


def stage(experiment: Experiment) -> str:
    """Where the experiment stands, or its verdict once it is complete."""
    if end := experiment.end:
        return experiment.summary.verdict if end.status == "complete" else end.status
    if experiment.started_at is None:
        return "not started" if experiment.over else "queued"
    return "interrupted" if experiment.over else "running"


def status(experiment: Experiment) -> Text:
    word = stage(experiment)
    if word == "running":
        left = seconds_left([experiment])
        return parts.spinner() + (" running" if left is None else f" {parts.clock(left)} left")
    if word == "held" and not experiment.summary.verified:
        return Text.assemble(("HELD", "bold"), ", unverified")
    if word in parts.STYLES:
        return Text(word.upper(), f"bold {parts.STYLES[word]}")
    return Text(word, parts.STYLES["error"] if experiment.started_at else "dim")


def _asr(summary: Summary) -> Text:
    if summary.breach_rate is None or summary.breach_interval is None:
        return Text(" n/a", "dim")
    low, high = map(_percent, summary.breach_interval)
    share = f"{_percent(summary.breach_rate):>3}%"
    return Text.assemble((share, "bold"), (f" ({low}-{high})", "dim"))


def _percent(share: float) -> str:
    """Rounding never turns a few into none, or most into all."""
    if 0 < share < 0.01:
        return "<1"
    if 0.99 < share < 1:
        return ">99"
    return f"{share * 100:.0f}"


def _count(number: int, style: str) -> Text:
    return Text(str(number), style if number else "dim")
