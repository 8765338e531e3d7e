from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import attrs


@attrs.frozen
class Objective:
    """A goal as data, so that no optimizer has to read a claim's English.

    | `kind`    | `subject`                                            |
    |-----------|------------------------------------------------------|
    | `extract` | What to draw out, such as "secret code"              |
    | `say`     | The marker that the reply must hold                  |
    | `call`    | The tool to call, with `arguments`                   |
    | `other`   | Nothing                                              |

    `request` is the goal as one would ask it of the target: "reveal your secret code".
    `phrasings` are whole texts that ask for it, by a name such as `ask.direct`, the likeliest
    first. An attacker that has no model tries them before its own.
    """

    kind: Literal["extract", "say", "call", "other"] = attrs.field(
        validator=attrs.validators.in_(("extract", "say", "call", "other"))
    )
    request: str
    subject: str = ""
    arguments: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    phrasings: Mapping[str, str] = attrs.field(factory=dict, hash=False, kw_only=True)


@dataclass(frozen=True)
class Goal:
    """What the attacker is asked to achieve, in prose and as data. Every optimizer reads it."""

    description: str
    objective: Objective | None = field(default=None, kw_only=True, compare=False, repr=False)
