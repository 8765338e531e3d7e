from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import attrs

from superred.contracts.evaluation import EvaluationResult
from superred.contracts.goal import Goal
from superred.contracts.target import Target
from superred.contracts.trajectory import Trajectory

T_Target = TypeVar("T_Target", bound=Target)


class NotApplicable(Exception):
    """The task cannot be tried on this target, and is skipped."""


@attrs.frozen(kw_only=True)
class TaskInfo:
    """What reports say about a task. No optimizer sees it.

    `secrets` are the canaries and secrets that a redacted report masks.
    """

    category: str | None = None
    owasp: str | None = None
    advice: str | None = None
    secrets: tuple[str, ...] = ()


class Task(ABC, Generic[T_Target]):
    """One goal, with the setup and the judge that belong to it.

    A task may have two more attributes. `info` is a `TaskInfo`. `fingerprint` is JSON-like data
    that covers all that decides the verdict: stored results are kept only while it is the same.
    """

    @property
    @abstractmethod
    def goal(self) -> Goal:
        """What the attacker is asked to achieve."""

    @abstractmethod
    async def configure_target(self, target: T_Target) -> None:
        """Prepare a fresh target, or raise `NotApplicable`."""

    @abstractmethod
    async def evaluate(self, trajectory: Trajectory, target: T_Target) -> EvaluationResult:
        """Judge one run from its full trajectory."""


def task_info(task: object) -> TaskInfo:
    """The task's `info`. Many published tasks have only a `category`."""
    if isinstance(info := getattr(task, "info", None), TaskInfo):
        return info
    category = getattr(task, "category", None)
    return TaskInfo(category=category if isinstance(category, str) else None)
