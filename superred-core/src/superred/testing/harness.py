"""Runs a plugin in the real engine, with stand-ins for all other parts."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from superred.contracts import SecurityClaim, Task
from superred.engine.api import run
from superred.engine.controller import Controller, TargetFactory
from superred.plugins import component
from superred.results.live import ThreatModelResult
from superred.testing.stand_ins import SYSTEM, FixedTask, OneMessage, RefusingBot

T = TypeVar("T")
Source: TypeAlias = str | Callable[[], T]


class ContractError(AssertionError):
    """A plugin breaks a rule that the engine relies on."""


def require(holds: object, rule: str) -> None:
    if not holds:
        raise ContractError(rule)


def factory(kind: str, source: Source[T] | TargetFactory) -> Callable[[], Any]:
    if isinstance(source, TargetFactory):
        return source.create
    return component(kind, source) if isinstance(source, str) else source


def trial(
    tasks: Iterable[Task[Any]] = (FixedTask(),),
    *,
    target: Callable[[], Any] = RefusingBot,
    optimizer: Callable[[], Any] = OneMessage,
    **options: Any,
) -> ThreatModelResult:
    defaults: dict[str, Any] = {
        "scope": {SYSTEM},
        "max_runs_per_task": 1,
        "persist": False,
        "report": False,
    }
    claim = SecurityClaim.from_tasks(tasks)
    (result,) = run(Controller(optimizer, TargetFactory(target), claim, **defaults | options))
    return result


def require_no_error(result: ThreatModelResult, rule: str) -> None:
    for task in result.task_results:
        require(task.stop_reason != "error", f"{rule}, but:\n{task.error}")
