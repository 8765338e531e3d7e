"""Gives each of Inspect's model calls a seed that follows from its sample's."""

from functools import cache
from random import Random

from inspect_ai.hooks import BeforeModelGenerate, Hooks, hooks
from inspect_ai.util import store

from control_arena import control_task_metadata

SEED_KEY = "superred_seed"
_USED_KEY = "superred_used_seeds"


@cache
def send_seeds() -> None:
    """Inspect announces each hook that it finds, so ours is added only when a seed needs it."""
    hooks(name="superred_seeds", description="Sends superred's seeds to the models.")(_Seeds)


class _Seeds(Hooks):
    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        try:
            of_sample = control_task_metadata().metadata.get(SEED_KEY)
        except RuntimeError:  # a call outside any ControlArena sample
            return
        if of_sample is None:
            return
        used: list[int] = store().get(_USED_KEY, [])
        if data.config.seed in used:  # this is a retry
            return
        texts = [message.text for message in data.input]
        seed = Random(repr([of_sample, data.model_name, data.config.seed, texts])).getrandbits(30)
        while seed in used:  # or resampling would draw one reply again and again
            seed += 1
        store().set(_USED_KEY, [*used, seed])
        data.config.seed = seed
