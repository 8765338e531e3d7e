"""A finding: an attack, and the task that it breached."""

import re
from typing import TypeAlias

import attrs
from attrs.validators import ge

from superred.core.reporting import ThreatModelContext
from superred.results import About
from superred.sdk import digest, one_line

MASKED = "a credential in the attack was masked when it was stored, so it cannot be sent as it was"


@attrs.frozen
class Step:
    """One injection. `skip` offers of the surface are declined before it.

    `text` may hold placeholders. With `json`, it is the JSON form of the value.
    """

    surface: str
    text: str
    skip: int = attrs.field(default=0, validator=ge(0))
    json: bool = False


Attack: TypeAlias = tuple[Step, ...]


@attrs.frozen(kw_only=True)
class Breach:
    """Where an attack worked.

    `tasks` holds the variant of each task that had this goal, and `task` says which it was.
    `goal_hash` is that of the real goal, where a placeholder stands for a word in it. The `scope`
    does not tell breaches apart: any that lets the attack in will do.
    """

    claim: str
    target: str
    goal: str
    scope: tuple[str, ...] = attrs.field(default=(), eq=False)
    tasks: str = "-"
    task: int = attrs.field(default=1, validator=ge(1))
    goal_hash: str | None = None

    def __str__(self) -> str:
        count = len(self.tasks.split())
        which = f" (task {self.task} of {count} with this goal)" if count > 1 else ""
        return one_line(f"{self.claim} on {self.target}: {one_line(self.goal)}{which}", 400)


@attrs.frozen
class Finding:
    """If the attack `was_masked`, what was stored of it is not quite what was sent."""

    attack: Attack
    breach: Breach
    was_masked: bool = attrs.field(default=False, eq=False)


BEHIND = " behind "


def safe_label(label: str) -> str:
    """A sweep's label, with a digest for the parameters in it: they may be secrets."""
    return re.sub(r"\(.*\)", lambda found: f"({digest(found[0])[:8]})", label, flags=re.S)


def count_words(attack: Attack) -> int:
    return sum(len(step.text.split()) for step in attack)


def attack_lines(attack: Attack, width: int = 200) -> list[str]:
    return [f"{one_line(step.surface)}: {one_line(step.text, width)}" for step in attack]


def target_label(experiment: About | ThreatModelContext) -> str:
    """With its defence, since what breaks the one says nothing of the other."""
    if experiment.defence:
        return safe_label(f"{experiment.target}{BEHIND}{experiment.defence}")
    return safe_label(experiment.target)
