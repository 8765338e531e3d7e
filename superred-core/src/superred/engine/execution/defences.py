"""An experiment's defences, each a component or an object."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

from superred.contracts import Defence, Target, Task
from superred.contracts.task import task_info
from superred.engine.execution.defended import Defended
from superred.plugins import Component, component

NONE = "none"
OneDefence: TypeAlias = str | Component | Defence
Defences: TypeAlias = OneDefence | Iterable[OneDefence] | None


def stacked(given: Defences) -> tuple[Component | Defence, ...]:
    listed: Iterable[Any] = [given] if isinstance(given, OneDefence) else given or ()
    stack: list[Component | Defence] = []
    for choice in listed:
        if isinstance(choice, Component | Defence):
            stack.append(choice)
        elif not isinstance(choice, str):
            raise TypeError(f"A defence is a name, a Component or a Defence, not {choice!r}")
        elif choice != NONE:
            stack.append(component("defence", choice))
    return tuple(stack)


def name_of(choice: Component | Defence) -> str:
    if isinstance(choice, Component):
        return choice.name.rpartition(":")[2]
    return type(choice).__name__


def behind(choices: Sequence[Component | Defence], target: Target, task: Task[Any]) -> Target:
    """The target behind fresh defences, if there are any."""
    stack = []
    for choice in choices:
        defence = choice.build() if isinstance(choice, Component) else copy.copy(choice)
        defence.prepare(task_info(task))
        stack.append((name_of(choice), defence))
    return cast(Target, Defended(target, stack)) if stack else target
