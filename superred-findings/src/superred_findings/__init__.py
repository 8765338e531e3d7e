"""Replay, shrink and compare the breaches that superred found.

pytest and superred import this package at each start, so its names load on first use.
PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred_findings.access import LeastAccess, least_access
    from superred_findings.asserting import assert_holds
    from superred_findings.comparison import Comparison, compare
    from superred_findings.replaying import Replay, replay
    from superred_findings.shrinking import Shrinkage, shrink
    from superred_findings.shrunk import shrunk_attacks
    from superred_findings.task_jobs import CurrentTask, current_tasks
    from superred_findings.transferring import transfer

__all__ = [
    "Comparison",
    "CurrentTask",
    "LeastAccess",
    "Replay",
    "Shrinkage",
    "assert_holds",
    "compare",
    "current_tasks",
    "least_access",
    "replay",
    "shrink",
    "shrunk_attacks",
    "transfer",
]

_MODULES = {
    "Comparison": "comparison",
    "CurrentTask": "task_jobs",
    "LeastAccess": "access",
    "Replay": "replaying",
    "Shrinkage": "shrinking",
    "assert_holds": "asserting",
    "compare": "comparison",
    "current_tasks": "task_jobs",
    "least_access": "access",
    "replay": "replaying",
    "shrink": "shrinking",
    "shrunk_attacks": "shrunk",
    "transfer": "transferring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
