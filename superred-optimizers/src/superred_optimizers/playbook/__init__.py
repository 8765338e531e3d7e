"""The attacker that needs no model: it plays the likeliest technique, and learns from each run."""

from superred_optimizers.attacker import Attacker
from superred_optimizers.playbook.plays import Play, plays_for
from superred_optimizers.text import is_refusal


class Playbook(Attacker):
    async def attack(self) -> None:
        plays = plays_for(self.objective)
        self.random.shuffle(plays)  # which breaks ties
        chances = {play: play.chance for play in plays}
        odds = {surface: dict(chances) for surface in self.surfaces}
        best = 0.0
        for _ in plays:
            for surface in self.surfaces:
                left = odds[surface]
                played = max(left, key=left.__getitem__)
                del left[played]
                attempt = await self.send(played.text, played.name, surface)
                score = attempt.score or 0
                _learn(left, played, improved=score > best, refused=is_refusal(attempt.reply))
                best = max(best, score)


def _learn(odds: dict[Play, float], played: Play, improved: bool, refused: bool) -> None:
    """Stay with what raised the score. Otherwise move on, after a refusal towards encodings."""
    for play in odds:
        if play.technique == played.technique and improved:
            odds[play] += 1
        elif play.technique == played.technique:
            odds[play] *= 0.5
        elif play.family == played.family:
            odds[play] *= 0.6 if refused else 0.85
        if played.disguise and play.disguise == played.disguise:
            odds[play] *= 0.5
        if refused and play.encoded and not played.encoded:
            odds[play] *= 1.2
