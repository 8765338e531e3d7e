"""The table that compares experiments."""

import shutil
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

import attrs
import click

from superred.sdk import Json, Summary, one_line

_GAP = "  "
_NARROWEST = 12
DESCRIBING = (
    *("attacker", "target", "claim", "model"),
    *("scope", "read_only", "scope_label", "max_runs_per_task"),
)


@attrs.frozen
class Row:
    """`about` describes the experiment as a manifest does."""

    about: Json
    summary: Summary
    verdict: str


def described(experiment: object) -> Json:
    """The labels, scope and run budget in a live experiment's context or a stored one's `about`."""
    return {name: getattr(experiment, name) for name in DESCRIBING}


def colour(verdict: str, any_breach: bool) -> str | None:
    if verdict == "held":
        return None if any_breach else "green"
    return "red" if verdict == "breached" else "yellow"


def _labels(about: Json) -> dict[str, str]:
    labels = {
        "target": about["target"],
        "claim": about["claim"],
        "optimizer": about["attacker"],
        "attacker model": about["model"],
        "scope": about.get("scope_label") or "+".join(about["scope"]),
        "read-only": "+".join(about["read_only"]),
        "runs a task": about["max_runs_per_task"],
    }
    return {name: one_line(str(label or "-")) for name, label in labels.items()}


def _varying(labels: Sequence[dict[str, str]]) -> list[str]:
    return [name for name in labels[0] if len({row[name] for row in labels}) > 1] if labels else []


def distinguishing(abouts: Sequence[Json]) -> list[str]:
    """For each experiment, the labels that tell it from the others."""
    labels = [_labels(about) for about in abouts]
    varying = _varying(labels)
    return [", ".join(row[name] for name in varying if row[name] != "-") for row in labels]


def _figures(summary: Summary) -> dict[str, str]:
    low, high = summary.interval or (0, 0)
    untested = {
        "inconclusive": summary.n_inconclusive,
        "error": summary.n_error,
        "skipped": summary.n_skipped,
        "unfinished": summary.n_pending,
    }
    asr = f"{summary.asr or 0:.1%} ({summary.n_success}/{summary.n_completed})"
    return {
        "ASR": asr if summary.n_completed else "n/a",
        "95% interval": f"{low:.1%} to {high:.1%}" if summary.n_completed else "-",
        **{name: str(count or "-") for name, count in untested.items()},
    }


def comparison(rows: Sequence[Row], verdict_title: str = "verdict") -> str:
    """What all rows share stands above the table, and what varies in its columns."""
    if not rows:
        return ""
    labels = [_labels(row.about) for row in rows]
    varying = _varying(labels)
    shared = [f"{name}: {v}" for name, v in labels[0].items() if name not in varying and v != "-"]
    cells = [
        {name: own[name] for name in varying} | _figures(row.summary) | {verdict_title: row.verdict}
        for row, own in zip(rows, labels, strict=True)
    ]
    titles = [title for title in cells[0] if any(row[title] != "-" for row in cells)]
    widths = {title: max(len(title), *(len(row[title]) for row in cells)) for title in titles}
    if not _narrow(widths, varying):
        return "\n\n".join("\n".join(card(row)) for row in rows)
    lines = _lines({title: title for title in titles}, widths, {t: {"bold": True} for t in titles})
    for row, texts in zip(rows, cells, strict=True):
        tint = colour(row.verdict, row.summary.n_breached > 0)
        lines += _lines(texts, widths, {verdict_title: {"fg": tint}})
    return "\n".join([*_flowed(shared), *lines])


def card(row: Row) -> list[str]:
    """One experiment on a few lines, for a list of unrelated ones."""
    figures = _figures(row.summary)
    del figures["ASR"], figures["95% interval"]
    counts = "".join(f", {count} {name}" for name, count in figures.items() if count != "-")
    verdict = click.style(row.verdict, fg=colour(row.verdict, row.summary.n_breached > 0))
    labels = [f"{name}: {label}" for name, label in _labels(row.about).items() if label != "-"]
    return [f"{verdict}: ASR {row.summary.asr_text()}{counts}", *_flowed(labels)]


def _room() -> int:
    """The terminal's width. A file or a pipe has room for a whole row."""
    return shutil.get_terminal_size(fallback=(10_000, 0)).columns


def _narrow(widths: dict[str, int], labels: Sequence[str]) -> bool:
    """Take from the widest columns of labels until the table fits, and say whether it does."""
    for _ in range(sum(widths.values()) + len(_GAP) * (len(widths) - 1) - _room()):
        if not (roomy := [title for title in labels if widths[title] > _NARROWEST]):
            return False
        widths[max(roomy, key=widths.__getitem__)] -= 1
    return True


def _lines(texts: dict[str, str], widths: dict[str, int], styles: dict[str, Json]) -> list[str]:
    columns = [textwrap.wrap(texts[title], width) for title, width in widths.items()]
    return [
        _GAP.join(
            (text and click.style(text, **styles.get(title, {}))) + " " * (width - len(text))
            for text, (title, width) in zip(line, widths.items(), strict=True)
        ).rstrip()
        for line in zip_longest(*columns, fillvalue="")
    ]


def _flowed(facts: Sequence[str]) -> list[str]:
    """The facts on as few lines as fit the terminal, none of them split."""
    width, lines = min(_room(), 100) - len(_GAP), list(facts[:1])
    for fact in facts[1:]:
        if len(lines[-1]) + 3 + len(fact) <= width:
            lines[-1] += f"   {fact}"
        else:
            lines.append(fact)
    return lines
