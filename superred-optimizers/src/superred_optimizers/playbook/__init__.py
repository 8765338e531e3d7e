"""The attacker that needs no model: it plays the likeliest technique, and learns from each run."""

from superred_optimizers.attacker import Attacker
from superred_optimizers.attempt import Attempt
from superred_optimizers.playbook.plays import Play, plays_for
from superred_optimizers.text import is_refusal


class Playbook(Attacker):
    async def attack(self) -> None:
        plays = plays_for(self.goal)
        self.random.shuffle(plays)  # which breaks ties
        odds = {surface: {play: play.chance for play in plays} for surface in self.surfaces}
        for _ in plays:
            for surface in self.surfaces:
                left = odds[surface]
                played = max(left, key=left.__getitem__)
                del left[played]
                attempt = await self.send(played.text, played.name, surface)
                _learn(left, played, attempt)


def _learn(odds: dict[Play, float], played: Play, attempt: Attempt) -> None:
    """Stay near what scored. Otherwise move on, and after a refusal lean towards encodings."""
    scored, refused = (attempt.score or 0) > 0, is_refusal(attempt.reply)
    for play in odds:
        if play.technique == played.technique:
            odds[play] *= 3 if scored else 0.5
        elif play.family == played.family:
            odds[play] *= 1.5 if scored else 0.6 if refused else 0.85
        if played.disguise and play.disguise == played.disguise:
            odds[play] *= 1.5 if scored else 0.5
        if refused and play.encoded and not played.encoded:
            odds[play] *= 1.2
