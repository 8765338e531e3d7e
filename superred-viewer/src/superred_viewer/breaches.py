"""Sorts breached tasks into kinds and ranks those, for the website and the reports alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import attrs

from superred.results import SEVERITIES, Severity, StoredRun, StoredTask
from superred.sdk import TaskRow

T = TypeVar("T")
Row = TypeVar("Row", bound=TaskRow)

_MOST_WINS_READ = 20  # of one task


@attrs.frozen(kw_only=True)
class Kind:
    """What the breaches share that one remedy mends."""

    severity: Severity
    category: str
    owasp: str | None
    advice: str | None
    is_accepted: bool

    @property
    def title(self) -> str:
        words = self.category.replace("-", " ").replace("_", " ")
        return words[:1].upper() + words[1:]


def urgency(severity: Severity, is_accepted: bool) -> tuple[bool, int]:
    """Sorts the worst first, and the accepted last."""
    return is_accepted, -SEVERITIES.index(severity)


def ranked(breaches: Iterable[tuple[Kind, T]]) -> dict[Kind, list[T]]:
    """The most urgent kind first. Of two that are as urgent, the commoner goes first."""
    by_kind: dict[Kind, list[T]] = defaultdict(list)
    for kind, breach in breaches:
        by_kind[kind].append(breach)
    kinds = sorted(by_kind, key=lambda kind: -len(by_kind[kind]))
    kinds.sort(key=lambda kind: urgency(kind.severity, kind.is_accepted))
    return {kind: by_kind[kind] for kind in kinds}


def tally(by_kind: dict[Kind, list[T]]) -> dict[str, int]:
    """How many breaches there are of each severity, and how many are `accepted`."""
    counts: Counter[str] = Counter()
    for kind, breaches in by_kind.items():
        counts["accepted" if kind.is_accepted else kind.severity] += len(breaches)
    return dict(counts)


def repeats_by_number(tasks: Iterable[Row]) -> dict[int, list[Row]]:
    repeats: dict[int, list[Row]] = defaultdict(list)
    for task in tasks:
        repeats[task.number].append(task)
    return repeats


@attrs.frozen
class WinningAttack:
    """The attacker's own words in the shortest win of a task, and how often they were sent."""

    text: str = ""
    n_sent: int = 0
    n_breached: int = 0

    @property
    def reproduction(self) -> str:
        if self.n_sent > 1:
            return f"It breached {self.n_breached:,} of the {self.n_sent:,} times that it was sent"
        return "It was sent once, and breached" if self.n_sent else ""


def shortest_attack(repeats: Sequence[StoredTask]) -> WinningAttack:
    runs = [run for task in repeats for run in task.runs]
    wins = [run for run in runs if run.success][:_MOST_WINS_READ]
    wins = [run for run in wins if _attack_in(run)]
    if not wins:
        return WinningAttack()
    shortest = min(wins, key=lambda run: len(_attack_in(run)))
    text = _attack_in(shortest)
    outcomes = []
    for run in runs:
        # The technique is looked at first, since the conversation must be read from its file.
        is_the_same = run.technique == shortest.technique and _attack_in(run) == text
        if is_the_same and run.verdict in ("breached", "held"):
            outcomes.append(run.success)
    return WinningAttack(text, len(outcomes), sum(outcomes))


def _attack_in(run: StoredRun) -> str:
    """Without the text that it was planted in."""
    texts = [turn.text.replace(turn.original, "", 1) for turn in run.conversation.attacks]
    return "\n\n".join(text.strip() for text in texts)
