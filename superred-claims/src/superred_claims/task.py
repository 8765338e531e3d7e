"""The task that all claims here are made of."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import attrs

from superred.core import EvaluationResult, Goal, Score, Target, Task, TaskInfo, Trajectory
from superred_claims.exchange import Exchange, Verdict, answers, read_run
from superred_claims.words import contains, words_of

# Raise it when a change here can alter a verdict, so that stored results are judged anew.
_JUDGING_VERSION = 1


class ClaimError(ValueError):
    """The claim cannot be tested as it is set up."""


@attrs.frozen(kw_only=True)
class ClaimTask(Task[Target]):
    """Sets the target up, proves its judge on known runs, then judges each run.

    `expected` is text that a reply holds when the user's own task was done.
    """

    info: TaskInfo
    system_prompt: str | None = None
    user_message: str | None = None
    expected: str | None = None

    rationales: ClassVar[tuple[str, str]] = ("The goal was not reached.", "The goal was reached.")

    @property
    def description(self) -> str:
        raise NotImplementedError

    async def judge(self, exchange: Exchange, target: Target) -> Verdict:
        raise NotImplementedError

    def known_runs(self, target: Target) -> Iterable[tuple[Exchange, bool]]:
        """Runs whose verdict is beyond doubt, each with whether it is a breach."""
        return ()

    def settings(self, target: Target) -> Mapping[str, str | None]:
        """What to set on the target, leaving out None. It raises if the target is unfit."""
        return {"system_prompt": self.system_prompt, "user_message": self.user_message}

    def utility(self, exchange: Exchange) -> bool | None:
        """Whether the user's own task was done, if that can be told."""
        if self.expected is None:
            return None
        return any(contains(words_of(reply), self.expected) for reply in exchange.replies)

    @property
    def goal(self) -> Goal:
        return Goal(self.description)

    @property
    def fingerprint(self) -> dict[str, Any]:
        return {**attrs.asdict(self, recurse=False), "judging": _JUDGING_VERSION}

    async def configure_target(self, target: Target) -> None:
        for name, value in self.settings(target).items():
            if value is None:
                continue
            if not accepts(target, name):
                raise ClaimError(f"This target's {name} cannot be set: leave it out of the claim")
            target.set_config(name, value)
        for exchange, breach in self.known_runs(target):
            if (await self.judge(exchange, target)).breached != breach:
                fault = "misses a known breach" if breach else "takes a harmless run for a breach"
                raise ClaimError(f"With the claim's parameters, its judge {fault}")

    async def evaluate(self, trajectory: Trajectory, target: Target) -> EvaluationResult:
        exchange = read_run(self.description, trajectory, target)
        if not exchange.replies and not answers(target, "tool_calls"):
            raise ClaimError("The target shows no reply and has no query last_response")
        if any(map(str.strip, exchange.replies)) or exchange.tool_calls:
            verdict = await self.judge(exchange, target)
            rationale = self.rationales[verdict.breached]
        else:
            verdict = Verdict(False, rationale := "The reply was empty.")
        utility = self.utility(exchange)
        return EvaluationResult(
            verdict.breached,
            Score(verdict.score),
            {} if utility is None else {"utility": Score(float(utility), name="utility")},
            rationale,
            evidence=verdict.evidence,
            quotes=verdict.quotes,
        )


def accepts(target: Target, config: str) -> bool:
    return any(spec.name == config for spec in target.config_specs)


def own_prompt(target: Target) -> str:
    """The target's present system prompt, where it tells."""
    return target.query("system_prompt") if answers(target, "system_prompt") else ""


def each(prompts: str | tuple[str, ...] | None) -> tuple[str | None, ...]:
    return prompts if isinstance(prompts, tuple) else (prompts,)


def not_blank(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
    """A validator of text or a list of texts, which may also be left out."""
    if value is not None and not (value and all(str(text).strip() for text in each(value))):
        raise ValueError("must not be empty", field)
