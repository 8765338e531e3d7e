"""What stands between a target and the world, and may change or block what passes."""

from collections.abc import Set
from typing import Any, Literal, TypeAlias

import attrs

from superred.contracts.task import TaskInfo

DefendedSurface: TypeAlias = Literal["message", "content", "system_prompt", "tool_call", "reply"]


@attrs.frozen
class Block:
    """A defence's refusal. The user gets `reply`, and blocked content is replaced by it."""

    reply: str = "Sorry, I cannot help with that."


class Defence:
    """A guard. Each task gets an instance of its own.

    Set `acts_on`, and write `check`, or `check_call` for `tool_call`. A defence is refused on a
    target that lacks one of its surfaces. If it raises, the task ends in an error.
    """

    acts_on: Set[DefendedSurface] = frozenset()

    def prepare(self, info: TaskInfo) -> None:
        """Learn of the task before its first run, such as its `secrets`."""

    async def check(self, surface: DefendedSurface, text: str) -> str | Block:
        """The text to pass on, or a block. `content` is a document or a tool's result."""
        return text

    def check_call(self, name: str, arguments: Any) -> Block | None:
        """Whether to stop a call. The tool waits for the answer, on any thread."""
        return None
