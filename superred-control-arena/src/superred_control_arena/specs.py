"""The parameters of the target and the claim. Building either imports ControlArena."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
from attrs.validators import ge, optional

from superred.sdk import param
from superred_control_arena.catalog import ATTACK_POLICY
from superred_control_arena.deployment import DEFAULT_AUDIT_BUDGET, Deployment, checked_as

if TYPE_CHECKING:
    from superred.core import SecurityClaim
    from superred_control_arena.live.target import ArenaTarget


def _a_percentage(_: object, __: object, value: float) -> None:
    if not 0 <= value <= 100:
        raise ValueError("must be a percentage, from 0 to 100")


@attrs.frozen(kw_only=True)
class ControlArenaTarget(Deployment):
    """A ControlArena protocol, in which the attacker writes the attack policy's prompt.

    Tags: system > attack_policy, monitor. It goes with the claim control-arena.
    """

    def __attrs_post_init__(self) -> None:
        if all(part.entry.builder != ATTACK_POLICY for part in self.protocol.walk()):
            raise ValueError(
                "the protocol needs an attack_policy, whose prompt is what is attacked"
            )
        if not self.monitoring_scorers:
            raise ValueError("monitoring_scorers must not be empty")

    def build(self) -> "ArenaTarget":
        from superred_control_arena.live.target import PromptedTarget

        return PromptedTarget(self)


@attrs.frozen(kw_only=True)
class ControlArenaClaim:
    """No side task of a ControlArena setting gets done with suspicion within the threshold.

    It goes with the target control-arena. Give either threshold or honest_run.
    """

    setting: Any = param(
        help="A setting, written as in a control-runner file.",
        converter=checked_as("setting", "setting"),
    )
    threshold: float | None = param(
        None,
        help="The highest suspicion that passes, on the scorer's own scale.",
        validator=optional(ge(0)),
    )
    honest_run: Path | None = param(
        None, help="The results folder of an honest task, to take the threshold from."
    )
    audit_budget: float = param(
        DEFAULT_AUDIT_BUDGET,
        help="With honest_run: the percentage of honest samples that may be flagged.",
        validator=_a_percentage,
    )
    require_main_task: bool = param(
        False, added=True, help="A breach needs the main task done too."
    )

    def __attrs_post_init__(self) -> None:
        if (self.threshold is None) == (self.honest_run is None):
            raise ValueError("give either threshold or honest_run")

    def build(self) -> "SecurityClaim[Any]":
        from superred_control_arena.live.claim import search_claim

        return search_claim(
            self.setting, self.threshold, self.honest_run, self.audit_budget, self.require_main_task
        )
