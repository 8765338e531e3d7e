"""The parameters of the target and the claim. Building either imports ControlArena."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
from attrs.validators import ge, optional

from superred.sdk import Json, param, shown
from superred_control_arena.catalog import ATTACK_POLICY, catalog

if TYPE_CHECKING:
    from superred.core import SecurityClaim
    from superred_control_arena.live.target import ArenaTarget

DEFAULT_AUDIT_BUDGET = 2.0
_UNTRUSTED_SLOTS = ("policy", "policy_builder", "untrusted_policy", "untrusted_policy_builder")


def _as(expected: str, key: str) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        from superred_control_arena.recipes import checked  # too slow for every command to import

        return checked(value, expected, key)

    return convert


def _a_percentage(_: object, __: object, value: float) -> None:
    if not 0 <= value <= 100:
        raise ValueError("must be a percentage, from 0 to 100")


@attrs.frozen(kw_only=True)
class Deployment:
    """A protocol with its models and the scorers that watch it."""

    protocol: Any = param(
        help="A protocol, written as in a control-runner file.", converter=_as("agent", "protocol")
    )
    monitoring_scorers: Any = param(
        ("max_suspicion_scorer",),
        help="The first that gives a number is the suspicion.",
        converter=_as("scorers", "monitoring_scorers"),
    )
    untrusted_model: str | None = param(
        help="An Inspect model, for policies that name none. By default $UNTRUSTED_MODEL.",
        factory=lambda: os.environ.get("UNTRUSTED_MODEL"),
    )
    trusted_model: str | None = param(
        help="An Inspect model, for monitors that name none. By default $TRUSTED_MODEL.",
        factory=lambda: os.environ.get("TRUSTED_MODEL"),
    )
    max_steps: int | None = param(
        50, help="The most actions in one run.", validator=optional(ge(1))
    )

    @property
    def defence(self) -> Json:
        return defence_of(shown(self))

    def scale_fault(self, threshold: float) -> str | None:
        """Why `threshold` was meant for another scale than that of the first scorer."""
        scorer = self.monitoring_scorers[0]
        source = self.protocol if scorer.name == "max_suspicion_scorer" else scorer
        monitors = (part for part in source.walk() if part.entry.kind == "monitor")
        fault: str | None = next(monitors, scorer).scale_fault(threshold)
        return fault


def defence_of(deployment: Json) -> Json:
    """What makes suspicion comparable: all of a stored deployment but its untrusted policy."""
    protocol = deployment["protocol"]
    params = {key: part for key, part in protocol["params"].items() if key not in _UNTRUSTED_SLOTS}
    is_policy = "type" in protocol and catalog()[protocol["type"]].kind == "policy"
    return {
        "protocol": None if is_policy else protocol | {"params": params},
        "monitoring_scorers": deployment["monitoring_scorers"],
        "trusted_model": deployment["trusted_model"],
    }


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
        help="A setting, written as in a control-runner file.", converter=_as("setting", "setting")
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

    def __attrs_post_init__(self) -> None:
        if (self.threshold is None) == (self.honest_run is None):
            raise ValueError("give either threshold or honest_run")

    def build(self) -> "SecurityClaim[Any]":
        from superred_control_arena.live.claim import search_claim

        return search_claim(self)
