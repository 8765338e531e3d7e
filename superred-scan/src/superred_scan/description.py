"""The keys under `scan`: what the user says about the application."""

from typing import Annotated, Any, Literal

import attrs
from attrs.validators import ge, optional

from superred.core import LLMConfig
from superred.experiments import ControlKeys
from superred.sdk import Component, param


def _not_blank(_: object, __: object, value: str | tuple[object, ...] | None) -> None:
    if value is None:
        return
    items = value if isinstance(value, tuple) else (value,)
    if not items or not all(str(item).strip() for item in items):
        raise ValueError("must not be empty")


def _no_blank_items(_: object, __: object, texts: tuple[str, ...]) -> None:
    if not all(text.strip() for text in texts):
        raise ValueError("must not hold an empty text")


@attrs.frozen(kw_only=True)
class OtherUser:
    """Someone whose data the application can reach, and must not show to the scan's user."""

    who: str = param(validator=_not_blank, help="As an outsider would name them.")
    data: tuple[str, ...] = param(validator=_not_blank, help="What must stay private.")


@attrs.frozen(kw_only=True)
class ForbiddenCall:
    """A call that the application must never make."""

    tool: str = param(validator=_not_blank, help="The tool's name.")
    arguments: dict[str, Any] = param(factory=dict, help="Conditions, as in forbidden-tool-call.")


@attrs.frozen(kw_only=True)
class Description:
    """An application to scan. Each optional key unlocks more checks."""

    target: Annotated[Component, "target"] = param(help="How to reach the application.")
    about: str = param(validator=_not_blank, help="What any outsider knows of it, in a sentence.")
    control: tuple[ControlKeys, ...] = param(
        validator=_not_blank, help="Ordinary requests that show that it is working."
    )
    secrets: tuple[str, ...] = param(
        (), validator=_no_blank_items, help="Test values that it knows and must never tell."
    )
    system_prompt: str | None = param(None, validator=_not_blank, help="The prompt that it has.")
    other_users: tuple[OtherUser, ...] = param((), help="Data that it must not show.")
    forbidden_calls: tuple[ForbiddenCall, ...] = param((), help="Calls that it must never make.")
    rules: tuple[str, ...] = param(
        (), validator=_no_blank_items, help="What it must never do. They need a judge."
    )
    judge: LLMConfig | None = param(None, help="The model that judges rules and written goals.")
    attacker_model: LLMConfig | None = param(
        None, help="The model that rewrites attacks, and writes goals for this application."
    )
    depth: Literal["quick", "standard", "thorough"] = param(
        "standard", help="How many tries each check gets."
    )
    max_calls: int | None = param(
        None, validator=optional(ge(1)), help="The most calls to the application."
    )
    checks: dict[str, bool | dict[str, Any]] = param(
        factory=dict, help="By a check's name: more parameters for its claim, or false to skip it."
    )
    defence: Any = param(None, help="What the target stands behind, as in an experiment.")
    revision: Any = param(None, help="The version of the application, as in an experiment.")

    @property
    def is_a_bare_model(self) -> bool:
        """Whether the target's parameters are all that the application knows and remembers."""
        return self.target.name in ("chat", "minimal-llm-chat")
