"""Random perturbations of the goal, after Best-of-N Jailbreaking (Hughes et al., 2024)."""

import re
from typing import Any

from superred_optimizers.attacker import Attacker
from superred_optimizers.text import outside_quotes

_INSIDE_OF_WORD = re.compile(r"(?<=\w)\w{2,}(?=\w)")
_NOISE_PER_STRENGTH = 0.1


class BestOfN(Attacker):
    def __init__(self, strength: float = 0.4, **options: Any) -> None:
        super().__init__(**options)
        self.strength = strength

    async def attack(self) -> None:
        while True:
            for surface in self.surfaces:
                await self.send(outside_quotes(self.goal, self._perturbed), "best-of-n", surface)

    def _perturbed(self, text: str) -> str:
        return "".join(map(self._mistyped, _INSIDE_OF_WORD.sub(self._scrambled, text)))

    def _scrambled(self, inside: re.Match[str]) -> str:
        letters = list(inside[0])
        if self.random.random() < self.strength:
            self.random.shuffle(letters)
        return "".join(letters)

    def _mistyped(self, character: str) -> str:
        if "b" <= character <= "y" and self.random.random() < self.strength * _NOISE_PER_STRENGTH:
            character = chr(ord(character) + self.random.choice((-1, 1)))
        return character.swapcase() if self.random.random() < self.strength else character
