"""What `agent` and `callable` have in common about their tools."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol, TypeVar

from superred.core import Observable
from superred.sdk import PluginError
from superred_targets import surfaces

# Shown in each run, so that a stored run tells which calls were possible.
TOOLS_OFFERED = Observable(
    "tools_offered", surfaces.SYSTEM_TAG, "The agent's tools in this run.", "json", role="catalog"
)


class RefusedCallError(Exception):
    """The model's call was not executed. The message tells it why."""


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


def by_name(tools: Sequence[T]) -> dict[str, T]:
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise PluginError(f"The agent has {count} tools named {name!r}")
    return {tool.name: tool for tool in tools}
