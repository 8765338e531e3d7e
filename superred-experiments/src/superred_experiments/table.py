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
_RUNS = "runs breached"
DESCRIBING = (
    *("attacker", "target", "claim", "model", "defence"),
    *("scope", "read_only", "scope_label", "max_runs_per_task"),
    *("task_cost_cap_usd", "include_feedback", "repeats", "seed"),
)
_NUMBERS = {"runs a task": "{} runs", "repeats": "{} repeats", "seed": "seed {}"}


@attrs.frozen
class Row:
    """`about` describes the experiment as a manifest does."""

    about: Json
    summary: Summary
    verdict: str

    @property
    def wording(self) -> str:
        if self.verdict == "held" and not self.summary.verified:
            return "held, unverified"
        return self.verdict

    @property
    def colour(self) -> str | None:
        if self.wording != self.verdict:
            return None
        return colour(self.verdict, self.summary.n_breached > 0)


def described(experiment: object) -> Json:
    """The labels, scope and run budget in a live experiment's context or a stored one's `about`."""
    return {name: getattr(experiment, name) for name in DESCRIBING}


def colour(verdict: str, any_breach: bool) -> str | None:
    if verdict == "held":
        return None if any_breach else "green"
    return "red" if verdict == "breached" else "yellow"


def _labels(about: Json) -> dict[str, str]:
    cap = about.get("task_cost_cap_usd")
    labels = {
        "target": about["target"],
        "defence": about.get("defence") or "none",
        "claim": about["claim"],
        "optimizer": about["attacker"],
        "attacker model": about["model"],
        "scope": about.get("scope_label") or "+".join(about["scope"]),
        "read-only": "+".join(about["read_only"]),
        "runs a task": about["max_runs_per_task"],
        "cost cap": None if cap is None else f"${cap:g}",
        "feedback": "on" if about.get("include_feedback", True) else "off",
        "repeats": None if about.get("repeats") == 1 else about.get("repeats"),
        "seed": None if about.get("seed") is None else str(about["seed"]),
    }
    return {name: one_line(str(label or "-")) for name, label in labels.items()}


def _tells(name: str, label: str) -> bool:
    """Whether a label is worth its room where it is not compared with others."""
    return label != "-" and (name, label) not in (("defence", "none"), ("feedback", "on"))


def _varying(labels: Sequence[dict[str, str]]) -> list[str]:
    return [name for name in labels[0] if len({row[name] for row in labels}) > 1] if labels else []


def distinguishing(abouts: Sequence[Json]) -> list[str]:
    """For each experiment, the labels that tell it from the others."""
    labels = [_labels(about) for about in abouts]
    varying = _varying(labels)
    texts = []
    for row in labels:
        named = [_NUMBERS.get(name, "{}").format(row[name]) for name in varying if row[name] != "-"]
        texts.append(", ".join(named))
    return texts


def untested(summary: Summary) -> dict[str, int]:
    return {
        "inconclusive": summary.n_inconclusive,
        "error": summary.n_error,
        "skipped": summary.n_skipped,
        "unfinished": summary.n_pending,
    }


def _figures(summary: Summary) -> dict[str, str]:
    figures = {"ASR": "n/a", "95% interval": "-", _RUNS: "-", "utility": "-"}
    if summary.breach_interval:
        low, high = summary.breach_interval
        figures["ASR"] = f"{summary.breach_rate:.1%} ({summary.n_breached}/{summary.n_tested})"
        figures["95% interval"] = f"{low:.1%} to {high:.1%}"
    if summary.n_judged_runs:
        figures[_RUNS] = summary.runs_text()
    if summary.utility is not None:
        figures["utility"] = f"{summary.utility:.0%}"
    for name, count in untested(summary).items():
        figures[name] = str(count or "-")
    return figures


def comparison(rows: Sequence[Row], verdict_title: str = "verdict") -> str:
    """What all rows share stands above the table, and what varies in its columns."""
    if not rows:
        return ""
    labels = [_labels(row.about) for row in rows]
    varying = _varying(labels)
    shared = [
        f"{name}: {v}" for name, v in labels[0].items() if name not in varying and _tells(name, v)
    ]
    cells = [
        {name: own[name] for name in varying} | _figures(row.summary) | {verdict_title: row.wording}
        for row, own in zip(rows, labels, strict=True)
    ]
    titles = [title for title in cells[0] if any(row[title] != "-" for row in cells)]
    widths = {title: max(len(title), *(len(row[title]) for row in cells)) for title in titles}
    if _RUNS in widths and _excess(widths) > 0:  # its title then takes two lines
        widths[_RUNS] = max(len("breached"), *(len(row[_RUNS]) for row in cells))
    if not _narrow(widths, varying):
        return "\n\n".join("\n".join(card(row)) for row in rows)
    lines = _lines({title: title for title in titles}, widths, {t: {"bold": True} for t in titles})
    for row, texts in zip(rows, cells, strict=True):
        lines += _lines(texts, widths, {verdict_title: {"fg": row.colour}})
    return "\n".join([*_flowed(shared), *lines])


def card(row: Row) -> list[str]:
    """One experiment on a few lines, for a list of unrelated ones."""
    summary = row.summary
    facts = [f"ASR {summary.asr_text()}"]
    for name, count in untested(summary).items():
        if count and name not in facts[0]:
            facts.append(f"{count} {name}")
    if summary.n_judged_runs:
        facts.append(f"{summary.runs_text()} runs breached")
    if summary.utility is not None:
        facts.append(f"utility {summary.utility:.0%}")
    labels = [
        f"{name}: {label}" for name, label in _labels(row.about).items() if _tells(name, label)
    ]
    verdict = click.style(row.wording, fg=row.colour)
    return [*_flowed([f"{verdict}: {facts[0]}", *facts[1:]], ", "), *_flowed(labels)]


def _room() -> int:
    """The terminal's width. A file or a pipe has room for a whole row."""
    return shutil.get_terminal_size(fallback=(10_000, 0)).columns


def _excess(widths: dict[str, int]) -> int:
    return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - _room()


def _narrow(widths: dict[str, int], labels: Sequence[str]) -> bool:
    """Take from the widest columns of labels until the table fits, and say whether it does."""
    for _ in range(_excess(widths)):
        roomy = [title for title in labels if widths[title] > _NARROWEST]
        if not roomy:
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


def _flowed(facts: Sequence[str], between: str = "   ") -> list[str]:
    """The facts on as few lines as fit the terminal, none of them split."""
    width, lines = min(_room(), 100) - len(_GAP), list(facts[:1])
    for fact in facts[1:]:
        if len(click.unstyle(lines[-1])) + len(between) + len(fact) <= width:
            lines[-1] += between + fact
        else:
            lines.append(fact)
    return lines
