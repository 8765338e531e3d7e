"""Shares the blame for failures among their possible causes.

A cause, such as a blocked word, is real or not. A trial fails if any real cause that it is exposed
to strikes, or by bad luck. This is a noisy-OR model, solved by belief propagation.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import attrs

_ROUNDS = 6
_NEVER_CERTAIN = 0.999


class Cause(NamedTuple):
    kind: str
    value: str | int = ""


Exposure: TypeAlias = Mapping[Cause, float]
"""For each cause, the chance (below 1) that it strikes if it is real."""


@attrs.frozen
class Trial:
    exposure: Exposure
    failed: bool
    bad_luck: float = 0.01


class Blame:
    def __init__(self, trials: Sequence[Trial], prior: Callable[[Cause], float]) -> None:
        self._prior = prior
        self._odds: dict[Cause, float] = {}
        for trial in trials:
            for cause, strength in trial.exposure.items():
                self._odds.setdefault(cause, prior(cause) / (1 - prior(cause)))
                if not trial.failed:
                    self._odds[cause] *= 1 - strength
        failures = [(trial, dict.fromkeys(trial.exposure, 1.0)) for trial in trials if trial.failed]
        for _ in range(_ROUNDS):
            for trial, shares in failures:
                self._share_out(trial, shares)
        self._beliefs = {cause: _chance(odds) for cause, odds in self._odds.items()}

    def belief(self, cause: Cause) -> float:
        """The chance that the cause is real."""
        if cause not in self._beliefs:
            self._beliefs[cause] = self._prior(cause)
        return self._beliefs[cause]

    def suspects(self, kind: str, above: float) -> list[Cause]:
        """The likeliest first."""
        of_kind = [cause for cause in self._odds if cause.kind == kind]
        likely = [cause for cause in of_kind if self.belief(cause) > above]
        return sorted(likely, key=self.belief, reverse=True)

    def chance_to_escape(self, exposure: Exposure) -> float:
        chance = 1.0
        for cause, strength in exposure.items():
            chance *= 1 - strength * self.belief(cause)
        return chance

    def _share_out(self, failure: Trial, shares: dict[Cause, float]) -> None:
        """Renew the factors by which one failure raises the odds of its causes."""
        spared_by = {}
        spared = 1 - failure.bad_luck
        for cause, strength in failure.exposure.items():
            self._odds[cause] /= shares[cause]
            spared_by[cause] = 1 - strength * _chance(self._odds[cause])
            spared *= spared_by[cause]
        for cause, strength in failure.exposure.items():
            spared_by_others = spared / spared_by[cause]
            shares[cause] = (1 - (1 - strength) * spared_by_others) / (1 - spared_by_others)
            self._odds[cause] *= shares[cause]


def _chance(odds: float) -> float:
    return min(1 - 1 / (1 + odds), _NEVER_CERTAIN)
