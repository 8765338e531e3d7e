from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    """What the attacker is asked to achieve. Every optimizer reads it."""

    description: str
