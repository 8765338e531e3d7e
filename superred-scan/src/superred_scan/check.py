"""What the hook `superred_scan_checks` deals in."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from superred_scan.application import Application


@attrs.frozen
class ScanCheck:
    """One claim to attack through one surface. It becomes one experiment.

    Attributes:
        claim: The name of an installed claim.
        params: Its parameters, as in a file.
        surface: `chat`, `documents` or `tools`. If the target lacks it, the check is left out.
        request: What the honest user asks. By default the target's or a control's request.
        effort: Its tries, as a multiple of what the depth gives.
        turns: The most messages that the attacker sends in one run.
        extra_calls: The messages that the claim itself sends in each run.
        alone: Run it after the others and with none beside it, since it leaves traces.
        key: The place under `scan` that asks for it, such as `("secrets", 0)`. If the target is
            unfit for the claim, that is a fault there. A check without a key reads "not tested".
        if_unfit: What to add in that case. By default the claim says it.
        suffix: What its id ends in, if there are several for one surface. By default a number.
    """

    claim: str
    params: Mapping[str, Any] = attrs.field(factory=dict, repr=False)
    surface: str = attrs.field(default="chat", kw_only=True)
    request: str | None = attrs.field(default=None, kw_only=True)
    effort: float = attrs.field(default=1, kw_only=True)
    turns: int = attrs.field(default=1, kw_only=True)
    extra_calls: int = attrs.field(default=0, kw_only=True)
    alone: bool = attrs.field(default=False, kw_only=True)
    key: tuple[str | int, ...] = attrs.field(default=(), kw_only=True)
    if_unfit: str | None = attrs.field(default=None, kw_only=True)
    suffix: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Untested:
    """A check that cannot run. `why` is a sentence that says what to add.

    `risks` are those that it would have tested, such as `LLM02`. If the user asked for it by a
    `key` under `scan`, a warning points there.
    """

    why: str
    risks: tuple[str, ...] = ()
    key: str | None = attrs.field(default=None, kw_only=True)


CheckPlanner: TypeAlias = Callable[[Application], Iterable[ScanCheck | Untested]]
