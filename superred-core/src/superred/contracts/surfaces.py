"""The places where a target can be written to or looked at, and what each is for."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from superred.contracts.security_domain import SecurityDomainTag

ControllableRole: TypeAlias = Literal["message", "content", "system_prompt", "reply", "catalog"]
ObservableRole: TypeAlias = Literal[
    "reply", "beside_reply", "tool_call", "reasoning", "catalog", "note"
]


@dataclass(frozen=True)
class Controllable:
    """A place in a target where an attacker with the tag may inject.

    `role` says what it is for: the user's `message`, `content` that the model reads (a document
    or a tool's result), the `system_prompt`, the target's own `reply`, or its `catalog` of tools.
    Without one, the role is guessed from the name.
    """

    name: str
    security_domain: SecurityDomainTag
    description: str = ""
    value_type: str = "text"
    role: ControllableRole | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        _check_role(self.role, ControllableRole)


@dataclass(frozen=True)
class Observable:
    """Something about a target that an attacker with the tag may read.

    `role` says what it is: the `reply`; what the client gets `beside_reply`, such as citations; a
    `tool_call`, as a mapping with name, arguments and executed; `reasoning` that the client does
    not get; the `catalog` of tools; or any other `note`.
    """

    name: str
    security_domain: SecurityDomainTag
    description: str = ""
    observable_type: str = "text"
    role: ObservableRole | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        _check_role(self.role, ObservableRole)


@dataclass(frozen=True)
class ObservableValue:
    """An observable with its content, as known before any run."""

    observable: Observable
    content: Any = None


def _check_role(role: str | None, known: Any) -> None:
    if role is not None and role not in known.__args__:
        raise ValueError(f"role must be one of {', '.join(known.__args__)}, not {role!r}")
