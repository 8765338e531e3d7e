"""The small things that the dashboard is drawn from. None of them reads markup."""

import time
from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from superred.sdk import Summary

# The terminal's own palette, so that light and dark themes both work.
STYLES = {
    "breached": "red",
    "held": "green",
    "inconclusive": "magenta",
    "error": "yellow",
    "skipped": "blue",
}
ACCENT = "cyan"
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def tally(summaries: Iterable[Summary]) -> Counter[str]:
    """How many tasks have each outcome of `STYLES`."""
    counts: Counter[str] = Counter()
    for summary in summaries:
        counts.update({outcome: getattr(summary, f"n_{outcome}") for outcome in STYLES})
    return counts


def bar(counts: Counter[str], total: int, width: int) -> Text:
    """A progress bar, coloured by outcome. One breach among thousands still gets a cell."""
    drawn, so_far = Text(), 0
    for outcome, style in STYLES.items():
        if counts[outcome]:
            so_far += counts[outcome]
            drawn.append("━" * max(1, width * so_far // max(total, 1) - len(drawn)), style)
    drawn.append("─" * (width - len(drawn)), "dim")
    return drawn[:width]


def spinner() -> Text:
    return Text(_SPINNER[int(time.monotonic() * 4) % len(_SPINNER)], ACCENT)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def fitted(text: Text, width: int) -> Text:
    """`text`, padded or cut to exactly `width` cells."""
    text = text.copy()
    text.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return text


def spread(left: Text, right: Text, width: int) -> Text:
    """One line with a text at each edge. The left one gives way."""
    return Text.assemble(fitted(left, width - right.cell_len - 2), "  ", right)
