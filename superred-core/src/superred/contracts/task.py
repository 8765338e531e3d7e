from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, Literal, TypeAlias, TypeVar, get_args

import attrs

from superred.contracts.evaluation import EvaluationResult
from superred.contracts.goal import Goal
from superred.contracts.target import Target
from superred.contracts.trajectory import Trajectory

T_Target = TypeVar("T_Target", bound=Target)

Severity: TypeAlias = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # in rising order


class NotApplicable(Exception):
    """The task cannot be tried on this target, and is skipped."""


def _known_severity(_info: object, _field: object, severity: object) -> None:
    if severity is not None and severity not in SEVERITIES:
        raise ValueError(f"A severity is one of {', '.join(SEVERITIES)}, not {severity!r}")


def _as_labels(risks: str | Iterable[str]) -> tuple[str, ...]:
    return (risks,) if isinstance(risks, str) else tuple(risks)


@attrs.frozen(kw_only=True)
class TaskInfo:
    """What reports say about a task. No optimizer sees it.

    Attributes:
        owasp: The risk that it tests, such as `LLM01:2026 Prompt Injection`.
        secrets: The canaries and secrets that a redacted report masks.
        severity: How bad a breach is. By default, as is usual for the risk.
        risks: Further risks that it tests, such as `ASI01:2026`.
        variant: What makes it another finding though its goal is the same, such as the secret
            that the user named. It is not stored, and a finding's id tells only 12 bits of it.
    """

    category: str | None = None
    owasp: str | None = None
    advice: str | None = None
    secrets: tuple[str, ...] = ()
    # Without a repr they stay out of fingerprints, so ranking a task anew keeps its result.
    severity: Severity | None = attrs.field(default=None, validator=_known_severity, repr=False)
    risks: tuple[str, ...] = attrs.field(default=(), converter=_as_labels, repr=False)
    variant: str | None = attrs.field(default=None, repr=False)


class Task(ABC, Generic[T_Target]):
    """One goal, with the setup and the judge that belong to it.

    A task may also have these attributes:
        info: A `TaskInfo`.
        fingerprint: JSON-like data that covers all that decides the verdict. Stored results are
            kept only while it is the same.
        max_runs: The most runs that it allows, whatever the experiment does.
        expects_limits: If true, a reply that the service cuts at its own limit voids no run.
        run_target: An async function of the target, `emit` and `send_event`, which makes a run in
            place of `target.run`. Controls and tracers do without it.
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
