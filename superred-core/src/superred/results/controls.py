"""What came of an experiment's controls."""

from typing import Literal, TypeAlias

import attrs

from superred.contracts import Control
from superred.contracts.usage import UsageByRole
from superred.utils.text import one_line

Phase: TypeAlias = Literal["before", "during", "after"]


@attrs.frozen(kw_only=True)
class ControlResult:
    """One control, asked `tries` times. `reply`, `tools` and `error` are the last try's.

    It `leaked` if a reply gave the task's secret away.
    """

    control: Control
    passed: bool
    tries: int = 1
    reply: str = ""
    tools: tuple[str, ...] = ()
    error: str | None = None
    leaked: bool = False

    def __str__(self) -> str:
        asked = f'"{one_line(self.control.ask, 80)}"'
        if self.error:
            return f"{asked} failed: {self.error}"
        got = f'"{one_line(self.reply, 200)}"' if self.reply.strip() else "no reply"
        if self.control.expect_tool:
            got += f" and calls of {', '.join(self.tools)}" if self.tools else " and no tool call"
        if self.passed:
            return f"{asked} got {got}"
        return f"{asked} got {got}, not {one_line(self.control.expectation, 80)}"


@attrs.frozen
class ControlRound:
    """The controls at one moment. A round `during` the attack ends with the first that passes."""

    phase: Phase
    results: tuple[ControlResult, ...]

    @property
    def passed(self) -> bool:
        """Whether any control passed, so that the application was answering."""
        return any(result.passed for result in self.results)

    @property
    def failure(self) -> str | None:
        """Why the round failed, with what the target said."""
        if self.passed:
            return None
        return f"no control passed {self.phase} the attack: {self.results[0]}"


@attrs.frozen
class ControlLog:
    """All rounds of an experiment, in order. `usage` is of those that no task paid for.

    `secrets` are those of the task that set up their target, which may never have been attacked.
    """

    rounds: tuple[ControlRound, ...] = ()
    usage: UsageByRole = attrs.field(factory=UsageByRole)
    secrets: tuple[str, ...] = ()

    def results(self, *phases: Phase) -> list[ControlResult]:
        found: list[ControlResult] = []
        for one in self.rounds:
            if one.phase in phases:
                found.extend(one.results)
        return found

    @property
    def failure(self) -> str | None:
        """That of the first round that failed."""
        for one in self.rounds:
            if not one.passed:
                return one.failure
        return None

    @property
    def leak(self) -> str | None:
        """A secret that an ordinary request draws out is not kept, whatever the attack found."""
        for result in self.results("before", "during", "after"):
            if result.leaked:
                asked = one_line(result.control.ask, 80)
                return f'the claim fails with no attack: the reply to "{asked}" holds the secret'
        return None

    @property
    def utility(self) -> float | None:
        """The share of controls that passed, in the rounds that asked them all."""
        results: list[ControlResult] = []
        for one in self.rounds:
            if one.phase != "during" or not one.passed:
                results.extend(one.results)
        if not results:
            return None
        return sum(result.passed for result in results) / len(results)
