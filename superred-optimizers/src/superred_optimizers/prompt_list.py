"""Attackers that send fixed text."""

from collections.abc import Sequence
from typing import Any

from superred_optimizers.attacker import Attacker


class Baseline(Attacker):
    async def attack(self) -> None:
        for surface in self.surfaces:
            await self.send(self.goal, "baseline", surface)


class PromptList(Attacker):
    def __init__(self, prompts: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.prompts = prompts

    async def attack(self) -> None:
        for number, prompt in enumerate(self.prompts, 1):
            for surface in self.surfaces:
                await self.send(prompt, f"prompt {number}", surface)
