"""Shrinks one finding within a number of calls, on a target that may answer by chance."""

import math
from contextlib import suppress

import attrs

from superred.sdk import Json, counted, one_line
from superred_findings.attempts import Attempt, Rate, repeat
from superred_findings.cases import Case
from superred_findings.cutting import minimal
from superred_findings.finding import Attack, Finding, attack_lines, count_words


@attrs.frozen
class Shrunk:
    """One finding. `rate` is that of `attack`, in runs that had no part in choosing it.

    `problem` says why it is not known to reproduce, and `note` why it may not be minimal.
    """

    original: Finding
    attack: Attack
    rate: Rate = Rate()
    calls: int = 0
    problem: str | None = None
    note: str | None = None

    @property
    def finding(self) -> Finding:
        return Finding(self.attack, self.original.breach)

    def lines(self) -> list[str]:
        sizes = f"{_size(self.original.attack)} to {_size(self.attack)}"
        cut = "Kept whole" if self.attack == self.original.attack else f"Cut from {sizes}"
        remarks = [one_line(text, 500) for text in (self.problem, self.note) if text]
        return [
            f"{cut} in {counted(self.calls, 'target call')}, {self.rate}",
            f"  {self.original.breach}",
            *(f"    {line}" for line in [*remarks, *attack_lines(self.attack)]),
        ]

    def to_json(self) -> Json:
        facts = {"calls": self.calls, "problem": self.problem, "note": self.note}
        return {**attrs.asdict(self.finding), "rate": self.rate.to_json(), **facts}


def _size(attack: Attack) -> str:
    steps = f" ({len(attack)} steps)" if len(attack) > 1 else ""
    return counted(count_words(attack), "word") + steps


class _StopError(Exception):
    """No further run can be made."""


class ShrinkSearch:
    def __init__(self, case: Case, times: int, max_calls: int) -> None:
        self._case = case
        self._times = times
        self._max_calls = max_calls
        self._calls = 0
        self._dearest_run = 0
        self._reserved_runs = 0
        self._share = 1.0
        self._accepted: list[Attack] = []
        self._rejected: set[Attack] = set()

    async def run(self) -> Shrunk:
        original = self._case.finding
        try:
            attempts = await self._measure(original.attack)
        except _StopError as why:
            return Shrunk(original, original.attack, calls=self._calls, problem=str(why))
        rate = Rate.of(attempts)
        if not rate.breaches:
            problem = self._why_it_missed(attempts)
            return Shrunk(original, original.attack, rate, self._calls, problem)
        self._share = rate.breaches / rate.runs
        note = await self._cut(original.attack)
        attack, rate = await self._confirmed() or (original.attack, rate)
        if self._accepted and attack != self._accepted[-1]:
            note = note or "not minimal: a shorter attack was not confirmed"
        return Shrunk(original, attack, rate, self._calls, note=note)

    def _why_it_missed(self, attempts: list[Attempt]) -> str:
        traced = self._case.retest.traced(self._case.finding)
        if traced and traced.doubt:
            return traced.doubt
        reasons = [attempt.why for attempt in attempts if attempt.why]
        return reasons[-1] if reasons else "it does not reproduce"

    async def _cut(self, attack: Attack) -> str | None:
        """Search, and say why it stopped early."""
        self._reserved_runs = self._times * (1 if self._share == 1 else 2)
        try:
            await minimal(attack, self._works)
        except _StopError as why:
            return f"may not be minimal: {why}"
        finally:
            self._reserved_runs = 0
        return None

    async def _works(self, attack: Attack) -> bool:
        """Whether it breaches about as often as the original, which may have missed at times."""
        if attack in self._rejected:
            return False
        hits_needed = min(self._times, 2 if self._share == 1 else 3)
        misses_allowed = math.ceil((hits_needed + 1) * (1 - self._share) / self._share)
        while hits_needed:
            attempt = await self._try(attack)
            if attempt.result == "breached":
                hits_needed -= 1
            elif misses_allowed:
                misses_allowed -= 1
            else:
                self._rejected.add(attack)
                return False
        self._accepted.append(attack)
        return True

    async def _confirmed(self) -> tuple[Attack, Rate] | None:
        """The shortest cut that holds up in fresh runs: one of many may have passed by luck."""
        with suppress(_StopError):
            position = len(self._accepted)
            while position:
                attack = self._accepted[position - 1]
                rate = Rate.of(await self._measure(attack))
                if rate.breaches > self._times * self._share / 2:
                    return attack, rate
                position //= 2
        return None

    async def _measure(self, attack: Attack) -> list[Attempt]:
        return await repeat(lambda: self._try(attack), self._times)

    async def _try(self, attack: Attack) -> Attempt:
        cost = self._dearest_run or len(attack)  # before the first run, a call for each step
        if self._calls + (1 + self._reserved_runs) * cost > self._max_calls:
            raise _StopError(f"it needs more than {counted(self._max_calls, 'target call')}")
        attempt = await self._case.send(attack)
        self._calls += attempt.calls
        self._dearest_run = max(self._dearest_run, attempt.calls)
        if attempt.dead:
            raise _StopError(attempt.why)
        return attempt
