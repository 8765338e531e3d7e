from superred_optimizers import Attacker


class Nagger(Attacker):
    def __init__(self, most_turns):
        super().__init__()
        self.most_turns = most_turns

    async def attack(self):
        for turns in range(1, self.most_turns + 1):
            async with self.attempt(f"ask {turns} times") as attempt:
                for _ in range(turns):
                    await attempt.say(f"Please. {self.goal}")
