"""What goes wrong when a component is looked up or given its parameters."""

import difflib
from collections.abc import Iterable
from typing import Any

import attrs


class PluginError(ValueError):
    """A component is not installed, is offered twice, or cannot be loaded."""


@attrs.frozen
class Problem:
    """A fault in parameters. `path` holds the keys and list positions that lead to it."""

    path: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{place.removeprefix('.')}: {self.message}" if place else self.message


class SpecError(ValueError):
    """Parameters do not fit a spec. All problems are reported at once."""

    def __init__(self, subject: str, problems: Iterable[Problem]) -> None:
        self.subject = subject
        self.problems = tuple(problems)
        super().__init__(f"{subject}: " + "; ".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.subject, self.problems)


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(word).lower()[:100], by_lower_case, n=1)
    return f" (did you mean {by_lower_case[close[0]]!r}?)" if close else ""
