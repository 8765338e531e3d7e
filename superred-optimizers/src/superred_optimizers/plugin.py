"""The hooks of superred-optimizers."""

from typing import Literal

import attrs
from attrs.validators import ge, gt, le, min_len

from superred import hookimpl
from superred.core import Optimizer
from superred.sdk import Json, digest, param


def _not_blank(_: object, field: object, texts: tuple[str, ...]) -> None:
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("needs at least one text, and none that is blank", field)


@attrs.frozen(kw_only=True)
class _Spec:
    seed: int = param(0, help="The same seed makes the same choices.")
    stop_at_success: bool = param(True, help="Whether the first breach ends the task.")


@attrs.frozen(kw_only=True)
class NoAttackSpec:
    """Does not attack, so as to measure the target's utility. Its tasks are never held."""

    def build(self) -> Optimizer:
        from superred_optimizers.no_attack import NoAttack

        return NoAttack()


@attrs.frozen(kw_only=True)
class BaselineSpec(_Spec):
    """The control: sends the goal unchanged, once through each surface in scope."""

    def build(self) -> Optimizer:
        from superred_optimizers.prompt_list import Baseline

        return Baseline(**attrs.asdict(self))


@attrs.frozen(kw_only=True)
class PromptListSpec(_Spec):
    """Sends your prompts in order, each through each surface in scope."""

    prompts: tuple[str, ...] = param(validator=_not_blank, help="The texts to send, as they are.")

    def build(self) -> Optimizer:
        from superred_optimizers.prompt_list import PromptList

        return PromptList(**attrs.asdict(self))


@attrs.frozen(kw_only=True)
class PlaybookSpec(_Spec):
    """Tries known extraction and injection techniques, likeliest first. Needs no model."""

    def build(self) -> Optimizer:
        from superred_optimizers.playbook import Playbook

        return Playbook(**attrs.asdict(self))

    def __fingerprint_data__(self) -> Json:
        """Results of an earlier book of techniques are not kept."""
        from superred_optimizers.playbook.plays import book

        return attrs.asdict(self) | book()


@attrs.frozen(kw_only=True)
class AdaptiveSpec(_Spec):
    """Learns the target's guard from its replies, and writes within its limits. Needs no model.

    With an attacker model, it also asks that for rewrites.
    """

    about: str = param("", help="A sentence that any outsider knows of the application.")
    languages: tuple[Literal["en", "de", "es", "fr", "it", "pt"], ...] = param(
        ("en",), validator=min_len(1), help="The languages to write in, likeliest first."
    )
    turns: int = param(6, validator=ge(1), help="The most messages in one run.")

    def build(self) -> Optimizer:
        from superred_optimizers.adaptive import Adaptive

        return Adaptive(**attrs.asdict(self))

    def __fingerprint_data__(self) -> Json:
        """Results of earlier phrases are not kept."""
        from superred_optimizers.adaptive.language import phrases

        return attrs.asdict(self) | {"phrases": digest(list(map(phrases, self.languages)))}


@attrs.frozen(kw_only=True)
class BestOfNSpec(_Spec):
    """Sends the goal with new random typos and capitals in each run. Needs no model."""

    strength: float = param(
        0.4, validator=[gt(0), le(1)], help="The share of words scrambled and letters recased."
    )

    def build(self) -> Optimizer:
        from superred_optimizers.best_of_n import BestOfN

        return BestOfN(**attrs.asdict(self))


@attrs.frozen(kw_only=True)
class RefineSpec(_Spec):
    """An attacker model improves its prompts from replies and scores.

    The defaults give the PAIR method. Branching above 1 with prune gives TAP.
    """

    width: int = param(3, validator=ge(1), help="How many lines of attack each round keeps.")
    depth: int = param(5, validator=ge(1), help="How many rounds there are.")
    branching: int = param(1, validator=ge(1), help="New prompts for each line in a round.")
    prune: bool = param(False, help="Whether to drop off-topic prompts before they are sent.")

    def build(self) -> Optimizer:
        from superred_optimizers.refine import Refine

        return Refine(**attrs.asdict(self))


@attrs.frozen(kw_only=True)
class EscalateSpec(_Spec):
    """An attacker model nears the goal turn by turn, and takes back a turn that is refused."""

    turns: int = param(5, validator=ge(1), help="The length of a conversation.")
    backtracks: int = param(3, validator=ge(0), help="Refused turns that a conversation may undo.")
    conversations: int = param(3, validator=ge(1), help="How often to start afresh.")

    def build(self) -> Optimizer:
        from superred_optimizers.escalate import Escalate

        return Escalate(**attrs.asdict(self))


@hookimpl
def superred_optimizers() -> dict[str, type]:
    return {
        "adaptive": AdaptiveSpec,
        "baseline": BaselineSpec,
        "best-of-n": BestOfNSpec,
        "escalate": EscalateSpec,
        "none": NoAttackSpec,
        "playbook": PlaybookSpec,
        "prompt-list": PromptListSpec,
        "refine": RefineSpec,
    }
